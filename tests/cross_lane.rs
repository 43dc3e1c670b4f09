//! The passes `cross-lane` and `widen`: their edits and remarks, their results, and the instructions that they give.

#[path = "common/assembly.rs"]
mod assembly;
mod common;

use assembly::Assembly;
use common::{Sandbox, assert_snapshot, repository, tree};
use std::collections::BTreeSet;

fn programs() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    tree(&repository().join("tests/programs/lanes"))
        .iter()
        .for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

/// Ports into `out`, and returns each remark with whether it tells of a change.
fn port(sandbox: &Sandbox, name: &str, flags: &str) -> Vec<(bool, String)> {
    sandbox.run(&format!("compile {name}.cu -o out --emit hip {flags}")).expect(0);
    let manifest: waveport::Manifest = serde_json::from_str(&sandbox.read("out/manifest.json")).unwrap();
    let remarks = manifest.files.into_iter().flat_map(|it| it.groups).flat_map(|it| it.remarks);
    let mut seen = BTreeSet::new();
    remarks.map(|it| (it.applied, it.message)).filter(|it| seen.insert(it.clone())).collect()
}

/// The remarks, and what changed from the exact port.
fn before_and_after(sandbox: &Sandbox, name: &str, remarks: &[(bool, String)]) -> String {
    sandbox.run(&format!("compile {name}.cu -o exact --passes none")).expect(0);
    let [before, after] = ["exact", "out"].map(|folder| sandbox.read(&format!("{folder}/{name}.hip")));
    let lines = remarks
        .iter()
        .map(|(applied, text)| format!("{} {text}\n", if *applied { "did: " } else { "kept:" }));
    lines
        .chain([similar::TextDiff::from_lines(&before, &after).unified_diff().context_radius(1).to_string()])
        .collect()
}

#[test]
fn trees_and_scans_take_their_cheaper_forms_only_where_no_result_changes() {
    let (sandbox, flags) = (programs(), "--whole-program --passes cross-lane");
    let remarks = port(&sandbox, "trees_and_scans", flags);
    assert_snapshot("lanes", "trees_and_scans", &before_and_after(&sandbox, "trees_and_scans", &remarks));
    for (_, remark) in remarks.iter().filter(|it| it.1.starts_with("`keep_")) {
        assert!(!remark.contains("` takes "), "{remark}");
    }
    sandbox.run(&format!("verify trees_and_scans.cu --rtol 0 {flags}")).expect(0);

    // CDNA keeps a swizzle for each word that crosses the rows, where RDNA has permlane.
    let [cdna, rdna] =
        ["gfx942", "gfx1100"].map(|it| Assembly::of(&sandbox.path("out"), "trees_and_scans.hip", it));
    let crossbar_moves = [
        ("tree_in_header", 1, 0),
        ("tree_in_macros", 2, 0),
        ("tree_of_pairs", 2, 0),
        ("tree_of_tile", 0, 0),
        ("scan_in_template", 0, 0),
        ("scan_written_out", 0, 0),
        ("sum_of_group", 0, 0),
        ("differences", 0, 0),
        ("keep_tree_in_every_lane", 4, 0),
        ("keep_unknown_source", 1, 1),
    ];
    for (kernel, on_cdna, on_rdna) in crossbar_moves {
        assert!(cdna.mnemonics(kernel).count() > 0, "{kernel}");
        assert_eq!(
            (cdna.crossbar_moves(kernel), rdna.crossbar_moves(kernel)),
            (on_cdna, on_rdna),
            "{kernel}"
        );
    }
    // The hardware permutes the other operand of these, which the CPU device cannot see.
    let is_reversed_dpp = |it: &&str| it.contains("rev_") && it.ends_with("_dpp");
    assert_eq!(cdna.mnemonics("").chain(rdna.mnemonics("")).find(is_reversed_dpp), None);
}

#[test]
fn only_whole_two_level_reductions_are_widened_and_floats_only_on_request() {
    let sandbox = programs();
    let widened = |remarks: &[(bool, String)]| -> Vec<String> {
        remarks.iter().filter(|it| it.0).map(|it| it.1.split('`').nth(1).unwrap().to_owned()).collect()
    };
    let integers = ["sum_in_helper", "sum_by_template", "greatest_in_all_threads"];
    assert_eq!(widened(&port(&sandbox, "two_levels", "--whole-program --passes widen")), integers);

    let flags = "--whole-program --passes widen --reassociate";
    let remarks = port(&sandbox, "two_levels", flags);
    assert_eq!(widened(&remarks), [&integers[..], &["float_least_of_rows"]].concat());
    assert_snapshot("lanes", "two_levels", &before_and_after(&sandbox, "two_levels", &remarks));
    sandbox.run(&format!("verify two_levels.cu --rtol 0 {flags}")).expect(0);

    let assembly = Assembly::of(&sandbox.path("out"), "two_levels.hip", "gfx942");
    let moves = ["sum_in_helper", "greatest_in_all", "float_least", "keep_three"]
        .map(|it| assembly.crossbar_moves(it));
    assert_eq!(moves, [2, 0, 0, 10]);
}

const TREE: &str = "__global__ void tree(float *x) {
  float v = x[threadIdx.x];
  for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d);
  if (threadIdx.x % 32 == 0) x[threadIdx.x] = v;
  MORE
}
";

#[test]
fn what_another_file_or_build_could_break_is_kept() {
    let launch = "int main() { tree<<<1, 64>>>(nullptr); }";
    let cases = [
        ("", "", "another file may launch it"),
        ("\n#ifdef ALL\nx[threadIdx.x] = v;\n#endif\n", launch, "which may differ in another build"),
        (
            "x[99] = 7 - __float_as_int(__shfl_xor_sync(~0u, x[threadIdx.x], 1));",
            launch,
            "LLVM would fold wrongly",
        ),
        (
            "x[64 + threadIdx.x] = __shfl_xor_sync(~0u, v, 1); x[threadIdx.x] = blockIdx.x * threadIdx.x - ((int *)x)[64 + threadIdx.x];",
            launch,
            "LLVM would fold wrongly",
        ),
        (
            "x[threadIdx.x] = threadIdx.y + ~__float_as_int(__shfl_xor_sync(~0u, v, 1));",
            launch,
            "LLVM would fold wrongly",
        ),
    ];
    for (more, rest, reason) in cases {
        let sandbox = Sandbox::with(&[("tree.cu", &(TREE.replace("MORE", more) + rest))]);
        let closed = if rest.is_empty() { "" } else { " --whole-program" };
        let remarks = port(&sandbox, "tree", &format!("--passes cross-lane{closed}"));
        assert!(remarks.iter().any(|(applied, text)| !applied && text.contains(reason)), "{remarks:?}");
        assert!(!sandbox.read("out/tree.hip").contains("wp_trees_end_in_first_lane"));
    }
}
