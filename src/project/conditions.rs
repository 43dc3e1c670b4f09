//! Settles the tests in `#if` whose outcome under nvcc depends on the units that include a file.

use super::discover::{Source, are_read_by_others, closure};
use super::inputs::Language;
use std::cell::LazyCell;

/// What the units that include a file have in common.
#[derive(Clone, Copy)]
struct Includers {
    are_hip: bool,
    lack_driver_header: bool,
    /// Whether any of them has a warp operation that was ported. Only a file that asks for AMD is told.
    port_warps: bool,
}

pub fn settle(sources: &mut [Source]) {
    if !sources.iter().any(|source| source.port.identity.depends_on_units()) {
        return;
    }
    let is_read = are_read_by_others(sources);
    let is_unit = |&index: &usize| {
        sources[index].language() != Language::Header && (!is_read[index] || sources[index].port.has_main)
    };
    let mut includers: Vec<Option<Includers>> = vec![None; sources.len()];
    for unit in (0..sources.len()).filter(is_unit) {
        let files = closure(sources, unit, |_| true);
        let is_hip = sources[unit].origin.is_verbatim || sources[unit].port.identity.is_hip;
        let lacks_driver_header = !files.iter().any(|&file| may_define_driver_macros(&sources[file]));
        let ports_warps = files.iter().any(|&file| sources[file].port.headers.contains("waveport/warp.h"));
        // A header for HIP that a CUDA unit includes under an `#if` belongs to another back end.
        let are_compiled =
            LazyCell::new(|| closure(sources, unit, |include| is_hip || !include.is_conditional));
        for file in files {
            let first = Includers { are_hip: true, lack_driver_header: true, port_warps: false };
            let all = includers[file].get_or_insert(first);
            all.port_warps |=
                ports_warps && sources[file].port.identity.asks_for_amd() && are_compiled.contains(&file);
            all.are_hip &= is_hip;
            all.lack_driver_header &= lacks_driver_header;
        }
    }
    for (source, includers) in sources.iter_mut().zip(includers) {
        let keeps_tests = source.port.identity.is_hip || includers.is_some_and(|all| all.are_hip);
        if keeps_tests
            && source.port.identity.asks_for_amd()
            && let Some(text) = source.editable_text()
        {
            source.port.report_amd_tests(&source.name, &text, includers.is_some_and(|all| all.port_warps));
        }
        match includers {
            Some(Includers { are_hip: true, .. }) => source.port.keep_hip_tests(),
            Some(Includers { lack_driver_header: true, .. }) => source.port.unset_driver_macros(),
            _ => {}
        }
    }
}

/// `CUDA_VERSION` comes from `cuda.h`, which the runtime's header does not include.
fn may_define_driver_macros(source: &Source) -> bool {
    #[rustfmt::skip]
    const WITHOUT_DRIVER: &[&str] = &[
        "cuda_runtime", "cuda_fp", "cuda_bf16", "cuda_profiler_api", "cuda_pipeline", "cuComplex", "cooperative_groups",
        "hip/", "sys/",
    ];
    let may_include_driver = |header: &str| {
        let is_library =
            header.contains('/') || ["cu", "nv", "npp", "nccl"].iter().any(|start| header.starts_with(start));
        is_library && !WITHOUT_DRIVER.iter().any(|start| header.starts_with(start))
    };
    let mut libraries =
        source.port.includes.iter().zip(&source.targets).filter(|(_, target)| target.is_none());
    source.port.identity.defines_driver_macro
        || !source.build.forced_includes.is_empty()
        || source.build.flags.defines.iter().any(|define| define.starts_with("CUDA_VERSION"))
        || libraries.any(|(include, _)| may_include_driver(&include.spelling))
}
