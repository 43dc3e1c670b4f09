//! `parent-kernels`: in a file with launches from the device, the host waits only for the kernels that may make them.
//!
//! Each of those starts with `WP_START_PARENT(name)`, which enters it in a list. Any other kernel then runs beside the
//! host as it does in CUDA, and so may wait for it. If one of them cannot be named, the host waits for all.

use super::{families, own_name, start_with};
use crate::results::meeting::Analyses;
use crate::results::{Fixed, define_for_unit};
use std::collections::BTreeSet;
use waveport_facts::Program;

/// What `waveport/device_launches.h` gives kernels that needs the host to have prepared the queue.
const USE_THE_QUEUE: [&str; 5] =
    ["device_launch", "hipMemcpyAsync", "hipMemsetAsync", "wp_getLastError", "wp_peekAtLastError"];

pub fn launches_from_device(program: &Program<'_>) -> bool {
    const HEADER: &[u8] = b"waveport/device_launches.h";
    let has_header = |text: &[u8]| memchr::memmem::find(text, HEADER).is_some();
    USE_THE_QUEUE.iter().chain(&["WP_DEVICE_LAUNCH"]).any(|word| program.text.has_word(word))
        && program.module.files.iter().any(|file| has_header(&file.text))
}

pub fn run(analyses: &Analyses<'_>, fixed: &mut Fixed) {
    let program = analyses.program;
    if !launches_from_device(program) {
        return;
    }
    let syntax = program.syntax;
    let uses = syntax.ids().filter(|&node| USE_THE_QUEUE.contains(&syntax.name(node)));
    let users: BTreeSet<_> = uses.filter_map(|node| program.outermost_function(node)).collect();
    let (mut repairs, mut has_others) = (Vec::new(), false);
    for family in families(program) {
        let reach = program.reach(&family);
        let uses_queue = reach.nodes.iter().any(|node| users.contains(node));
        if !uses_queue && reach.opaque.is_none() && !reach.varies {
            has_others = true;
            continue;
        }
        let start =
            |definition| Some(format!("WP_START_PARENT({})", own_name(program, &family, definition)?));
        let Some(starts) = start_with(program, &family, start) else { return };
        repairs.extend(
            starts.into_iter().map(|(file, start)| (file, start.needing("waveport/device_launches.h"))),
        );
    }
    if has_others {
        fixed.repairs.extend(repairs);
        fixed.repairs.push(define_for_unit(program, "WP_PARENTS_ARE_LISTED"));
    }
}
