//! Has every unit of a program note its errors, if one of them asks for the last error.

use super::discover::{Source, are_read_by_others, closure};
use super::inputs::Language;

/// It notes the errors of the runtime's calls and of launches.
const HEADER: &str = "waveport/launch_api.h";
/// A capture counts since HIP refuses some calls during one, which must not pass in silence.
const ASKING: [&str; 3] = ["cudaGetLastError", "cudaPeekAtLastError", "cudaStreamBeginCapture"];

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
    for unit in callers {
        let source = &mut sources[unit];
        let is_linked_with_asker = has_asker_without_main || !source.port.has_main && !askers.is_empty();
        if is_linked_with_asker || source.build.is_linked_unseen {
            source.port.headers.insert(HEADER);
        }
    }
}
