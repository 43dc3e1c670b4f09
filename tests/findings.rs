//! Findings as the user's terminal shows them. Each file in `tests/findings` has a snapshot.

mod common;

use common::{Outcome, Sandbox, assert_snapshot, repository, tree, waveport};
use rayon::prelude::*;
use strum::VariantArray;
use waveport::FindingId;

#[test]
fn every_fixture_matches_its_snapshot() {
    let folder = repository().join("tests/findings");
    let names: Vec<_> =
        tree(&folder).into_keys().filter_map(|name| Some(name.strip_suffix(".cu")?.to_owned())).collect();
    let compile = |name: &String| {
        let output = tempfile::tempdir().unwrap();
        let mut command = waveport();
        Outcome::of(
            command.current_dir(&folder).args(["compile", &format!("{name}.cu"), "-o"]).arg(output.path()),
        )
    };
    for (name, outcome) in names.iter().zip(names.par_iter().map(compile).collect::<Vec<_>>()) {
        let (findings, _summary) = outcome.stderr.trim_end().rsplit_once('\n').unwrap_or_default();
        assert!(findings.contains(&format!("[{}]", name.replace('_', "-"))), "{name}: {}", outcome.stderr);
        assert_snapshot("findings", name, &format!("{findings}\nexit status {:?}", outcome.status.unwrap()));
    }
}

#[test]
fn every_id_is_documented() {
    let manual = std::fs::read_to_string(repository().join("docs/findings.md")).unwrap();
    for id in FindingId::VARIANTS {
        assert!(manual.contains(&format!("### `{id}`")), "{id}");
    }
}

#[test]
fn a_bad_file_never_stops_the_others() {
    let sandbox = Sandbox::with(&[
        ("in/good.cu", "__global__ void k() {}"),
        ("in/binary.cu", "\x7fELF\0\0"),
        ("in/truncated.cu", "__global__ void k() { if ("),
        ("in/cycle.cu", "#include \"cycle.h\"\n"),
        ("in/cycle.h", "#include \"cycle.h\"\n"),
        ("in/assembly.cu", "__global__ void k() { asm volatile(\"v_nonsense\"); }"),
        // LLVM cannot select this for gfx942, and calls its fatal-error handler.
        (
            "in/fatal.cu",
            "extern \"C\" __device__ int lane() __asm(\"llvm.nvvm.read.ptx.sreg.laneid\");\n\
            __global__ void k(int *p) { *p = lane(); }",
        ),
    ]);
    sandbox.run("compile in absent.cu -o out").expect(1);
    let manifest = sandbox.json("out/manifest.json");
    let findings = manifest["findings"].as_array().unwrap().iter();
    let mut found: Vec<_> = findings
        .map(|it| format!("{} {}", it["file"].as_str().unwrap(), it["id"].as_str().unwrap()))
        .collect();
    found.dedup();
    let expected = [
        "absent.cu unreadable-input",
        "in/assembly.cu codegen-error",
        "in/binary.cu unreadable-input",
        "in/cycle.h compile-error",
        "in/fatal.cu codegen-error",
        "in/truncated.cu compile-error",
    ];
    assert_eq!(found, expected);
    assert!(sandbox.path("out/good.gfx942.hsaco").exists() && sandbox.path("out/truncated.hip").exists());
}

#[test]
fn a_missing_header_is_an_error_but_leaves_the_text_of_the_port() {
    let sandbox = Sandbox::with(&[("a.cu", "#include <absent.h>\nint x = cudaSuccess;\n")]);
    assert!(
        sandbox.run("compile a.cu -o out --emit hip").expect(1).stderr.starts_with("error[missing-header]")
    );
    assert!(sandbox.read("out/a.hip").ends_with("int x = hipSuccess;\n"));
}
