//! `barrier-counters`: a kernel with named barriers or large tiles starts by clearing their counters.
//!
//! NVIDIA's GPUs have those counters in hardware. The port's are in shared memory, which starts with any contents.

use super::{define_for_unit, families, start_with};
use crate::results::{Fixed, Problem};
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId};
use waveport_ir::{FindingId, Severity};

const HEADER: &str = "waveport/named_barriers.h";

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    if !syntax.ids().any(|node| needs_counters(program, node)) {
        return;
    }
    fixed.repairs.push(define_for_unit(program, "WP_RESETS_BARRIERS"));
    for family in families(program) {
        let reach = program.reach(&family);
        if reach.opaque.is_none() && !reach.nodes.iter().any(|&node| needs_counters(program, node)) {
            continue;
        }
        match start_with(program, &family, |_| Some("wp_reset_barriers()".to_owned())) {
            Some(repairs) => {
                fixed.repairs.extend(repairs.into_iter().map(|(file, repair)| (file, repair.needing(HEADER))))
            }
            None => fixed.problems.extend(program.header(family.definition).map(|span| {
                Problem {
                    id: FindingId::HiddenByMacro,
                    severity: Severity::Error,
                    span,
                    message: "this kernel has to clear its barriers first, and a macro hides where it starts"
                        .to_owned(),
                    advice: "write the kernel's braces out".to_owned(),
                }
            })),
        }
    }
}

fn needs_counters(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let is_large_tile = |rest: &str| {
        let digits = rest.split(|character: char| !character.is_ascii_digit()).next();
        digits.and_then(|size| size.parse::<u32>().ok()).is_some_and(|size| size > 32)
    };
    matches!(syntax[node].kind, Kind::Call { .. } | Kind::Parameter)
        && (matches!(program.library_callee(node), Some("wp_barrier_sync_count" | "wp_barrier_arrive_count"))
            || syntax.type_of(node).name.split("thread_block_tile<").skip(1).any(is_large_tile))
}
