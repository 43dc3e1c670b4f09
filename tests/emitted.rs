//! The emitted HIP of every test program and example. Adding a `.cu` file adds its snapshot.

mod common;

use common::{Outcome, TARGETS, assert_snapshot, stock_clang, tree, waveport};
use rayon::prelude::*;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use tempfile::TempDir;

const EXAMPLES: &str = "examples/kernels";
/// Programs that must port without an error.
const PORTABLE: [&str; 4] =
    [EXAMPLES, "tests/programs/conformance", "tests/programs/fusion", "tests/programs/port"];
const RUNTIME: &str = "hip/hip_runtime.h";

fn compile(input: impl AsRef<Path>, flags: &[&str]) -> (TempDir, Outcome) {
    // In turn, so that two tests of one folder share its results through the cache.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let output = tempfile::tempdir().unwrap();
    let outcome =
        Outcome::of(waveport().arg("compile").arg(input.as_ref()).arg("-o").arg(output.path()).args(flags));
    (output, outcome)
}

fn units(output: &TempDir) -> Vec<(String, String)> {
    let units = tree(output.path()).into_iter().filter(|(name, _)| name.ends_with(".hip"));
    units.map(|(name, text)| (name, String::from_utf8(text).unwrap())).collect()
}

fn clang_in(folder: &TempDir) -> Command {
    let mut clang = stock_clang("gfx942");
    clang.current_dir(folder.path()).args(["-O1", "-I", "include"]);
    clang
}

#[test]
fn the_port_of_every_program_matches_its_snapshot() {
    for folder in PORTABLE.into_iter().chain(["tests/programs/hazards"]) {
        let (output, _) = compile(folder, &["--emit", "hip"]);
        let units = units(&output);
        assert!(!units.is_empty(), "{folder}");
        for (name, text) in units {
            let group = Path::new(folder).file_name().unwrap().display();
            assert_snapshot(&format!("hip/{group}"), name.trim_end_matches(".hip"), &text);
        }
    }
}

/// Each is built in one step, exactly as hipcc would.
#[test]
fn stock_clang_builds_the_examples_in_full() {
    let (output, outcome) = compile(EXAMPLES, &["--emit", "hip"]);
    outcome.expect(0);
    units(&output).par_iter().for_each(|(name, _)| {
        Outcome::of(clang_in(&output).args(["-c", name, "-o", &format!("{name}.o")])).expect(0);
    });
}

/// Reading HIP's runtime header is most of a build, so each side has it precompiled. `run_programs` generates and
/// links the host's code.
#[test]
fn stock_clang_accepts_every_port_for_host_and_device() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("runtime.h"), format!("#include <{RUNTIME}>")).unwrap();
    let sides = [("--offload-device-only", "-c"), ("--offload-host-only", "-fsyntax-only")];
    sides.par_iter().for_each(|&(side, _)| {
        let emit = ["-S", "-Xclang", "-emit-pch", "-fpch-instantiate-templates", "runtime.h", "-o"];
        Outcome::of(clang_in(&folder).arg(side).args(emit).arg(folder.path().join(side))).expect(0);
    });
    let outputs = PORTABLE.into_iter().filter(|&it| it != EXAMPLES).map(|folder| {
        let (output, outcome) = compile(folder, &["--emit", "hip"]);
        outcome.expect(0);
        output
    });
    let outputs: Vec<_> = outputs.collect();
    let ports: Vec<_> =
        outputs.iter().flat_map(|it| units(it).into_iter().map(move |unit| (it, unit))).collect();
    ports.par_iter().with_max_len(1).for_each(|(output, (name, text))| {
        assert!(text.contains(RUNTIME), "{name}");
        for (side, action) in sides {
            let mut clang = clang_in(output);
            clang.args([side, "-Xclang", "-include-pch", "-Xclang"]).arg(folder.path().join(side));
            Outcome::of(clang.args([action, name, "-o", &format!("{name}.o")])).expect(0);
        }
    });
}

#[test]
fn one_text_serves_every_target() {
    let program = "tests/programs/port/warp_operations.cu";
    let (alone, _) = compile(program, &["--emit", "hip", "--arch", "gfx1100"]);
    let (all, outcome) = compile(program, &["--arch", &TARGETS.join(",")]);
    outcome.expect(0);
    assert_eq!(units(&alone), units(&all));
    for target in TARGETS {
        let code = &tree(all.path())[&format!("warp_operations.{target}.hsaco")];
        let name = format!("amdgcn-amd-amdhsa--{target}");
        assert!(
            code.starts_with(b"\x7fELF") && code.windows(name.len()).any(|bytes| bytes == name.as_bytes())
        );
    }
}

#[test]
fn porting_a_port_changes_nothing() {
    let exact = ["--emit", "hip", "--passes", "none"];
    for folder in PORTABLE {
        let (once, _) = compile(folder, &exact);
        let input = common::Sandbox::with(&[]);
        units(&once).iter().for_each(|(name, text)| input.write(&name.replace(".hip", ".cu"), text));
        let (twice, _) = compile(input.path(""), &exact);
        units(&once).iter().zip(units(&twice)).for_each(|(once, twice)| assert_eq!(*once, twice));
    }
}
