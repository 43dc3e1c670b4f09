//! What a tensor-core GEMM costs on gfx942, beside one that is written for it. These are counts from the assembly, and
//! none of them is GPU time.
//!
//! Stock clang compiles every side. It fails if a target is missed.

#[path = "../tests/common/assembly.rs"]
#[allow(dead_code, reason = "this benchmark counts only in loops")]
mod assembly;
#[path = "../tests/common/mod.rs"]
mod common;

use assembly::Assembly;
use common::{Sandbox, repository};
use std::process::ExitCode;

const TARGET: &str = "gfx942";
/// For each instruction that the kernels use, from AMD's matrix instruction calculator.
const CYCLES: [(&str, usize); 2] = [("v_mfma_f32_16x16x16_f16", 16), ("v_smfmac_f32_16x16x32_f16", 16)];
const MOST_CYCLES: usize = 512;

/// For one wavefront and one trip of the loop, which is a step of 32 in depth.
struct Counts {
    vector: usize,
    cycles: usize,
    spills: usize,
}

impl Counts {
    fn of(assembly: &Assembly) -> Self {
        let mnemonics = assembly.matrix_loop();
        let cycles =
            |mnemonic: &str| CYCLES.iter().find(|it| it.0 == mnemonic).expect("its cycles are known").1;
        Self {
            vector: mnemonics.iter().filter(|it| !it.starts_with("s_")).count(),
            cycles: mnemonics.iter().filter(|it| it.contains("mfma")).map(|it| cycles(it)).sum(),
            spills: assembly.spilled_registers(),
        }
    }

    fn print(&self, code: &str, target: &str) {
        println!("| {code} | {} | {} | {} | {target} |", self.vector, self.cycles, self.spills);
    }
}

fn ported(name: &str, passes: &str) -> Counts {
    let cuda = std::fs::read_to_string(repository().join("benches/inputs").join(name)).unwrap();
    let sandbox = Sandbox::with(&[("input.cu", &cuda)]);
    sandbox.run(&format!("compile input.cu -o out --emit hip --arch {TARGET} --passes {passes}")).expect(0);
    Counts::of(&Assembly::of(&sandbox.path("out"), "input.hip", TARGET))
}

fn main() -> ExitCode {
    println!("| Code | Vector instructions | Matrix cycles | Spills | Target |\n|---|---|---|---|---|");
    let native = Assembly::of(&repository().join("benches/inputs"), "hgemm_native.hip", TARGET);
    Counts::of(&native).print("`hgemm_native.hip`", "");
    let mut has_missed = false;
    for (name, most) in [("hgemm_wmma.cu", 160), ("hgemm_mma.cu", 210)] {
        let kept = ported(name, "default");
        let is_missed = kept.vector > most || kept.cycles > MOST_CYCLES || kept.spills > 0;
        let target = format!("{most}, {MOST_CYCLES} and 0{}", if is_missed { ": missed" } else { "" });
        kept.print(&format!("`{name}`"), &target);
        ported(name, "none").print("The same with `--passes none`", "");
        has_missed |= is_missed;
    }
    ExitCode::from(u8::from(has_missed))
}
