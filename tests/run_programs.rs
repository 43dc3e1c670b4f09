//! Every `NAME.cu` that has a `NAME.expected` beside it must print that under `waveport run`.

mod common;

use common::{Outcome, repository, waveport};
use libtest_mimic::{Arguments, Trial};
use std::path::{Path, PathBuf};

/// One target of each wavefront width.
const WIDE: &str = "--arch=gfx942";
const NARROW: &str = "--arch=gfx1100";
const EXACT: &str = "--passes=none";
const FOLDERS: [(&str, &[&str]); 9] = [
    ("conformance", &[WIDE, NARROW, EXACT]),
    ("results", &[WIDE, NARROW, EXACT]),
    ("port", &[WIDE, NARROW]),
    ("libraries", &[WIDE]),
    ("builds", &[WIDE]),
    ("fusion", &[WIDE]),
    ("textures", &[WIDE]),
    ("sync", &[WIDE]),
    ("matrix", &[WIDE]),
];

/// Those that the program's `// nvcc:` line names.
fn other_files(source: &Path) -> Vec<PathBuf> {
    let text = std::fs::read_to_string(source).unwrap_or_default();
    let words = text.lines().filter_map(|line| line.strip_prefix("// nvcc:")).flat_map(str::split_whitespace);
    words.filter(|word| word.ends_with(".cu")).map(|file| source.with_file_name(file)).collect()
}

fn prints_what_is_expected(source: &Path, flag: &str) {
    let outcome =
        Outcome::of(waveport().arg("run").arg(source).args(other_files(source)).args(flag.split(' ')))
            .expect(0);
    assert_eq!(outcome.stdout, std::fs::read_to_string(source.with_extension("expected")).unwrap());
}

/// The examples check their own results.
fn examples_pass() {
    for name in common::tree(&repository().join("examples/kernels")).into_keys() {
        let outcome = Outcome::of(waveport().arg("run").arg(format!("examples/kernels/{name}"))).expect(0);
        assert!(outcome.stdout.starts_with("0 of "), "{name}: {}", outcome.stdout);
    }
}

fn programs(folder: &str) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(repository().join("tests/programs").join(folder).to_str().unwrap());
    let sources = glob::glob(&format!("{folder}/**/*.cu")).unwrap().map(Result::unwrap);
    sources.filter(|source| source.with_extension("expected").exists()).collect()
}

fn main() {
    let mut trials = Vec::new();
    for (folder, flags) in FOLDERS {
        for source in programs(folder) {
            let name = source.file_stem().unwrap().to_str().unwrap();
            for flag in flags {
                let source = source.clone();
                let trial = Trial::test(format!("{folder}::{name}::{flag}"), move || {
                    prints_what_is_expected(&source, flag);
                    Ok(())
                });
                trials.push(trial);
            }
        }
    }
    assert!(!trials.is_empty(), "no programs were found");
    trials.push(Trial::test("examples", || {
        examples_pass();
        Ok(())
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
