//! The emitted HIP of every test program and example. Adding a `.cu` file adds its snapshot.

mod common;

use common::{Outcome, TARGETS, assert_snapshot, stock_clang, tree, waveport};
use rayon::prelude::*;
use std::path::Path;
use std::sync::Mutex;
use tempfile::TempDir;

/// Programs that must port without an error.
const PORTABLE: [&str; 4] =
    ["examples/kernels", "tests/programs/conformance", "tests/programs/fusion", "tests/programs/port"];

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

#[test]
fn stock_clang_builds_every_port_for_host_and_device() {
    for folder in PORTABLE {
        let (output, outcome) = compile(folder, &["--emit", "hip"]);
        outcome.expect(0);
        units(&output).par_iter().for_each(|(name, _)| {
            let mut clang = stock_clang("gfx942");
            clang.current_dir(output.path()).args([
                "-O1",
                "-I",
                "include",
                "-c",
                name,
                "-o",
                &format!("{name}.o"),
            ]);
            Outcome::of(&mut clang).expect(0);
        });
    }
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
