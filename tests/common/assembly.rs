//! Counts in the assembly that stock clang makes of a port.

use super::common::{Outcome, stock_clang};
use std::path::Path;

pub struct Assembly(String);

impl Assembly {
    /// `output` is the folder that holds the port and its `include`.
    pub fn of(output: &Path, file: &str, target: &str) -> Self {
        let mut clang = stock_clang(target);
        clang.current_dir(output).args(["-O3", "--cuda-device-only", "-S", "-I", "include", "-o", "-", file]);
        Self(Outcome::of(&mut clang).expect(0).stdout)
    }

    /// Of each function whose symbol has this in it. Waits and no-ops count.
    pub fn mnemonics<'a>(&'a self, function: &'a str) -> impl Iterator<Item = &'a str> {
        let functions = self.0.split("; -- Begin function ").skip(1);
        let chosen =
            functions.filter(move |it| it.lines().next().is_some_and(|symbol| symbol.contains(function)));
        let code = chosen.flat_map(|it| it.lines().take_while(|line| !line.starts_with(".Lfunc_end")));
        code.filter_map(mnemonic)
    }

    /// Of the loop that has matrix instructions, without the blocks that call the product by shuffles.
    #[allow(dead_code, reason = "only matrix code has such a loop")]
    pub fn matrix_loop(&self) -> Vec<&str> {
        let blocks: Vec<_> = self.0.split("\n.L").flat_map(|it| it.split("\n; %bb.")).collect();
        let header =
            blocks.iter().filter(|block| block.contains("mfma")).find_map(|block| loop_header(block));
        let is_fast = |block: &&str| loop_header(block) == header && !block.contains("s_swappc");
        assert!(header.is_some(), "no loop has a matrix instruction");
        blocks.into_iter().filter(is_fast).flat_map(str::lines).filter_map(mnemonic).collect()
    }

    /// The moves between lanes that pass through the LDS crossbar.
    pub fn crossbar_moves(&self, function: &str) -> usize {
        let is_move =
            |it: &&str| ["ds_bpermute", "ds_permute", "ds_swizzle"].iter().any(|start| it.starts_with(start));
        self.mnemonics(function).filter(is_move).count()
    }

    /// Of the kernel that the program launches, which is the tuned twin where there is one.
    #[allow(dead_code, reason = "only the benchmark counts spills")]
    pub fn spilled_registers(&self) -> usize {
        let kernels = self.0.split("  - .agpr_count:").skip(1);
        let launched = kernels.max_by_key(|metadata| metadata.contains("_tuned")).unwrap();
        launched
            .lines()
            .filter_map(|line| line.split_once("gpr_spill_count:")?.1.trim().parse::<usize>().ok())
            .sum()
    }
}

fn mnemonic(line: &str) -> Option<&str> {
    let word = line.strip_prefix('\t')?.split_whitespace().next()?;
    word.starts_with(|first: char| first.is_ascii_lowercase()).then_some(word)
}

/// The label that starts the innermost loop around a block, from clang's comments.
fn loop_header(block: &str) -> Option<&str> {
    match block.split_once("in Loop: Header=") {
        Some((_, rest)) => rest.split_whitespace().next(),
        None => block.split(':').next().filter(|_| block.contains("Loop Header")),
    }
}
