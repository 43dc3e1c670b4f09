//! Every `NAME.cu` that has a `NAME.expected` beside it must print that under `waveport run`.

mod common;

use common::{Outcome, repository, waveport};
use libtest_mimic::{Arguments, Trial};
use std::path::{Path, PathBuf};

/// One target of each wavefront width.
const BOTH_WIDTHS: &[&str] = &["gfx942", "gfx1100"];
const FOLDERS: [(&str, &[&str]); 3] =
    [("conformance", BOTH_WIDTHS), ("port", BOTH_WIDTHS), ("fusion", &["gfx942"])];

/// These are listed as ignored; `--ignored` runs them.
const NOT_YET_PORTED: &[&str] = &[
    "bf16_pair_arithmetic",
    "cache_hint_streaming_axpy",
    "cg_labeled_partition_reduce",
    "cg_subtile_ballot_scan",
    "cub_warp_reduce_default_width",
    "directed_rounding_conversions",
    "dynamic_shared_func_attribute",
    "float2_complex_operators",
    "histogram_scoped_half_atomics",
    "particles_float3_operators",
    "ptx_borrow_modular_add",
    "ptx_carry_chain_mul_wide",
    "ptx_laneid_lanemask_rank",
    "ptx_lop3_prmt_bitfields",
    "ptx_shfl_predicated_scan",
    "simd_bytes_dp4a",
];

fn prints_what_is_expected(source: &Path, target: &str) {
    let outcome = Outcome::of(waveport().arg("run").arg(source).args(["--arch", target])).expect(0);
    assert_eq!(outcome.stdout, std::fs::read_to_string(source.with_extension("expected")).unwrap());
}

fn programs(folder: &str) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(repository().join("tests/programs").join(folder).to_str().unwrap());
    let sources = glob::glob(&format!("{folder}/**/*.cu")).unwrap().map(Result::unwrap);
    sources.filter(|source| source.with_extension("expected").exists()).collect()
}

fn main() {
    let mut trials = Vec::new();
    for (folder, targets) in FOLDERS {
        for source in programs(folder) {
            let name = source.file_stem().unwrap().to_str().unwrap();
            for target in targets {
                let source = source.clone();
                let trial = Trial::test(format!("{folder}::{name}::{target}"), move || {
                    prints_what_is_expected(&source, target);
                    Ok(())
                });
                trials.push(trial.with_ignored_flag(NOT_YET_PORTED.contains(&name)));
            }
        }
    }
    assert!(!trials.is_empty(), "no programs were found");
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
