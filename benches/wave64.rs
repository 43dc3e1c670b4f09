//! What the passes gain over a plain hand port, as counts from the assembly for gfx942. None of it is GPU time.
//!
//! Stock clang compiles both sides, so the gain is in the emitted source. It fails if a target is missed.

#[path = "../tests/common/assembly.rs"]
mod assembly;
#[path = "../tests/common/mod.rs"]
mod common;

use assembly::Assembly;
use common::{Sandbox, repository};
use std::process::ExitCode;

const TARGET: &str = "gfx942";

/// HIP's names, and HIP's own shuffles at width 32.
fn by_hand(cuda: &str) -> String {
    let renamed = cuda.replace("cuda_runtime.h", "hip/hip_runtime.h").replace("cuda", "hip");
    renamed.replace("warpSize", "32").replace("_sync(FULL, v, offset)", "(v, offset, 32)")
}

/// The plain hand port, and waveport's with the default passes.
fn both_ports(name: &str) -> [Assembly; 2] {
    let cuda = std::fs::read_to_string(repository().join("benches/inputs").join(name)).unwrap();
    let sandbox = Sandbox::with(&[("input.cu", &cuda), ("by_hand/input.hip", &by_hand(&cuda))]);
    sandbox.run(&format!("compile input.cu -o out --emit hip --arch {TARGET}")).expect(0);
    ["by_hand", "out"].map(|folder| Assembly::of(&sandbox.path(folder), "input.hip", TARGET))
}

fn main() -> ExitCode {
    let (warps, pressure) = (both_ports("warp_kernels.cu"), both_ports("register_pressure.cu"));
    let instructions = warps.each_ref().map(|it| it.mnemonics("").count());
    let rows = [
        (
            "`warp_kernels.cu`: `ds_bpermute`, `ds_permute` and `ds_swizzle`",
            warps.each_ref().map(|it| it.crossbar_moves("")),
            11,
        ),
        ("`warp_kernels.cu`: all instructions", instructions, instructions[0] * 3 / 4),
        (
            "`register_pressure.cu`: spilled registers",
            pressure.each_ref().map(Assembly::spilled_registers),
            0,
        ),
    ];
    println!("| Count on {TARGET} | Plain port | waveport | At most |\n|---|---|---|---|");
    for (what, [plain, ported], most) in rows {
        println!("| {what} | {plain} | {ported} | {most}{} |", if ported > most { ": missed" } else { "" });
    }
    ExitCode::from(u8::from(rows.iter().any(|&(_, [_, ported], most)| ported > most)))
}
