//! The pass `matrix`. `tests/recordings.rs` checks what the loops that it keeps compute.

mod common;

use common::{Outcome, Sandbox, repository};
use waveport::{GroupRecord, Manifest};

fn groups(program: &str, flags: &str) -> Vec<GroupRecord> {
    let sandbox = Sandbox::with(&[]);
    let mut command = sandbox.command(&format!("compile -o out --passes matrix {flags}"));
    Outcome::of(command.arg(repository().join(program))).expect(0);
    let manifest: Manifest = serde_json::from_value(sandbox.json("out/manifest.json")).unwrap();
    manifest.files.into_iter().flat_map(|file| file.groups).collect()
}

#[test]
fn the_recorded_loops_are_kept_and_reach_matrix_instructions() {
    let groups = groups("tests/recordings/matrix_kept.cu", "--emit object");
    assert!(groups.len() >= 4);
    for group in groups {
        assert!(matches!(&group.remarks[..], [remark] if remark.applied), "{:?}", group.remarks);
        let multiplies = |kernel: &waveport::Instruction| kernel.loop_counts.unwrap().matrix > 0;
        assert!(group.instructions.iter().all(multiplies), "{}", group.name);
    }
}

/// Each kernel's line has `//~ WORDS`, which its remark must have too.
#[test]
fn a_loop_that_cannot_be_kept_says_why() {
    let program = "tests/programs/matrix/not_kept.cu";
    let remarks: Vec<_> = groups(program, "--emit hip").into_iter().flat_map(|group| group.remarks).collect();
    let text = std::fs::read_to_string(repository().join(program)).unwrap();
    let cases = text.lines().filter_map(|line| {
        let (head, words) = line.split_once("//~ ")?;
        Some((head.split_once("void ")?.1.split('(').next()?, words))
    });
    assert_eq!(cases.clone().count(), remarks.len(), "{remarks:#?}");
    for (kernel, words) in cases {
        let remark =
            remarks.iter().find(|remark| remark.message.starts_with(&format!("`{kernel}`"))).unwrap();
        assert!(!remark.applied && remark.message.contains(words), "{}", remark.message);
    }
}

/// The loop has 16 `ldmatrix`, and their addresses lie a constant apart from the first of each operand.
#[test]
fn a_kept_loop_fetches_the_rows_of_each_operand_once() {
    let sandbox = Sandbox::with(&[]);
    let mut command = sandbox.command("compile -o out --emit asm");
    Outcome::of(command.arg(repository().join("benches/inputs/hgemm_mma.cu"))).expect(0);
    let assembly = sandbox.read("out/hgemm_mma.gfx942.s");
    let kept = assembly.split("\n.LBB").find(|block| block.contains("v_smfmac")).unwrap();
    let trip = kept.split("s_cbranch").next().unwrap();
    assert_eq!(["v_smfmac", "ds_bpermute"].map(|mnemonic| trip.matches(mnemonic).count()), [32, 4]);
}

/// The third warp has no other beside it.
#[test]
fn hundreds_of_unrolled_products_become_calls_with_the_same_results() {
    let sandbox = Sandbox::with(&[("a.cu", include_str!("programs/matrix/unrolled.cu"))]);
    sandbox.run("compile a.cu -o out --passes none --emit asm").expect(0);
    assert_eq!(sandbox.read("out/a.gfx942.s").matches("v_mfma").count(), 2);
    sandbox.run("verify a.cu --passes none").expect(0);
}
