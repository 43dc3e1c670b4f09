//! Seeded random kernels, ported with the passes on warps, against the exact port on 32-lane wavefronts.
//!
//! `WAVEPORT_SEED` picks another program, and `WAVEPORT_KERNELS` a larger one.

#[path = "../common/mod.rs"]
mod common;
mod kernels;

use common::{Sandbox, TARGETS};
use rayon::prelude::*;

fn setting<T: std::str::FromStr>(name: &str, default: T) -> T {
    std::env::var(name).ok().and_then(|it| it.parse().ok()).unwrap_or(default)
}

#[test]
fn random_kernels_keep_their_results_on_every_target() {
    let (seed, count) = (setting("WAVEPORT_SEED", 1), setting("WAVEPORT_KERNELS", 8));
    let program = kernels::program(seed, count);
    let sandbox = Sandbox::with(&[("random.cu", &program)]);
    let flags = "--passes cross-lane,widen --reassociate";

    let manifest = sandbox
        .run(&format!("compile random.cu --whole-program -o out --emit hip --format json {flags}"))
        .expect(0)
        .stdout;
    assert!(!manifest.contains("does not compile"), "seed {seed}:\n{manifest}");
    let ported = sandbox.read("out/random.hip");
    for sign in ["waveport/cross_lane.h", "wp_trees_end_in_first_lane", "wp_scan_warp", "wp_widen"] {
        assert!(ported.contains(sign), "seed {seed} does not test {sign}:\n{program}\n{manifest}");
    }
    TARGETS.par_iter().for_each(|target| {
        let outcome = sandbox.run(&format!("verify random.cu --whole-program --arch {target} {flags}"));
        assert_eq!(outcome.status, Some(0), "seed {seed} on {target}:\n{ported}\n{}", outcome.stderr);
    });
}
