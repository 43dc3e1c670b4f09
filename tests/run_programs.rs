//! Every `NAME.cu` that has a `NAME.expected` beside it must print that under `waveport run`.

mod common;

use common::{Outcome, repository, waveport};
use libtest_mimic::{Arguments, Trial};
use std::path::{Path, PathBuf};

/// One target of each wavefront width.
const BOTH_WIDTHS: &[&str] = &["gfx942", "gfx1100"];
const FOLDERS: [(&str, &[&str]); 3] =
    [("conformance", BOTH_WIDTHS), ("port", BOTH_WIDTHS), ("fusion", &["gfx942"])];

fn prints_what_is_expected(source: &Path, target: &str) {
    let outcome = Outcome::of(waveport().arg("run").arg(source).args(["--arch", target])).expect(0);
    assert_eq!(outcome.stdout, std::fs::read_to_string(source.with_extension("expected")).unwrap());
}

fn programs(folder: &str) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(repository().join("tests/programs").join(folder).to_str().unwrap());
    let sources = glob::glob(&format!("{folder}/**/*.cu")).unwrap().map(Result::unwrap);
    sources.filter(|source| source.with_extension("expected").exists()).collect()
}

fn main() {
    let mut trials = Vec::new();
    for (folder, targets) in FOLDERS {
        for source in programs(folder) {
            let name = source.file_stem().unwrap().to_str().unwrap();
            for target in targets {
                let source = source.clone();
                let trial = Trial::test(format!("{folder}::{name}::{target}"), move || {
                    prints_what_is_expected(&source, target);
                    Ok(())
                });
                trials.push(trial);
            }
        }
    }
    assert!(!trials.is_empty(), "no programs were found");
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
