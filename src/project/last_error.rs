//! Has every unit of a program note its errors, if one of them asks for the last error.

use super::discover::{Source, are_read_by_others, closure};
use super::inputs::Language;
use crate::support;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;
use waveport_port::{hide_driver_errors, is_driver_function};

/// It notes the errors of the runtime's calls and of launches.
const HEADER: &str = "waveport/launch_api.h";
const ALLOCATIONS: &str = "waveport/allocations.h";
/// A capture counts since HIP refuses some calls during one, which must not pass in silence.
const ASKING: [&str; 7] = [
    "cudaGetLastError",
    "cudaPeekAtLastError",
    "cudaStreamBeginCapture",
    "cudaStreamBeginCaptureToGraph",
    "cuStreamBeginCapture",
    "cuStreamBeginCapture_v2",
    "cuStreamBeginCaptureToGraph",
];

/// The functions of HIP's that a support header wraps, each with that header.
static WRAPPED: LazyLock<HashMap<&[u8], &str>> = LazyLock::new(|| {
    let lists = [
        ("waveport/last_error_calls.h", HEADER),
        ("waveport/last_error.h", HEADER),
        (ALLOCATIONS, ALLOCATIONS),
    ];
    let wrapped = |(list, header)| {
        let lines = support::text(list).unwrap_or_default().lines().filter(|line| line.starts_with("WP_"));
        lines.filter_map(move |line| Some((line.split(['(', ',', ')']).nth(1)?.as_bytes(), header)))
    };
    lists.into_iter().flat_map(wrapped).collect()
});

pub fn is_wrapped(function: &str) -> bool {
    WRAPPED.contains_key(function.as_bytes())
}

pub fn keep_across_units(sources: &mut [Source]) {
    let is_read = are_read_by_others(sources);
    let is_unit = |&index: &usize| {
        !sources[index].origin.is_verbatim && !is_read[index] && sources[index].language() != Language::Header
    };
    let (mut askers, mut callers) = (Vec::new(), Vec::new());
    for unit in (0..sources.len()).filter(is_unit) {
        let files = closure(sources, unit, |_| true);
        let mut calls = files.iter().flat_map(|&file| &sources[file].port.apis);
        if calls.clone().any(|call| ASKING.contains(&call.as_str())) {
            askers.push(unit);
        } else if calls.any(|call| call.starts_with("cuda"))
            || files.iter().any(|&file| sources[file].port.has_launch)
        {
            callers.push(unit);
        }
    }
    // Two units that each have a `main` are two programs.
    let has_asker_without_main = askers.iter().any(|&unit| !sources[unit].port.has_main);
    let has_main = sources.iter().any(|source| source.port.has_main);
    // The files of another run may ask.
    let is_part = !has_main || sources.iter().any(|it| it.build.is_merged);
    let may_ask = is_part || !askers.is_empty() || sources.iter().any(|source| source.build.is_linked_unseen);
    sources
        .iter_mut()
        .filter(|source| !source.origin.is_verbatim)
        .for_each(|source| wrap_addresses(source, may_ask));
    if may_ask {
        sources.iter_mut().for_each(keep_driver_apart);
    }
    for unit in callers {
        let source = &mut sources[unit];
        let is_linked_with_asker = has_asker_without_main || !source.port.has_main && !askers.is_empty();
        let has_calls = || source.port.apis.iter().any(|call| call.starts_with("cuda"));
        if is_linked_with_asker || source.build.is_linked_unseen || is_part && has_calls() {
            source.port.headers.insert(HEADER);
        }
    }
}

fn keep_driver_apart(source: &mut Source) {
    if source.port.apis.iter().any(|call| is_driver_function(call.as_bytes()))
        && let Some(text) = source.editable_text()
    {
        hide_driver_errors(&mut source.port, &text);
    }
}

/// A call through a pointer would reach HIP's own function, and pass the support header by.
fn wrap_addresses(source: &mut Source, may_ask: bool) {
    let port = &mut source.port;
    let values: HashSet<_> = port.values.iter().collect();
    for edit in port.edits.iter_mut().filter(|edit| values.contains(&edit.range)) {
        if let Some(&header) = WRAPPED.get(&edit.replacement[..]).filter(|&&it| may_ask || it == ALLOCATIONS)
        {
            edit.replacement = [b"WP_WRAPPED(", &edit.replacement[..], b")"].concat();
            port.headers.insert(header);
        }
    }
}
