//! Counts the files that reach a gfx942 code object, beside hipify-perl and clang:
//! `cargo bench --bench reach -- [-I DIR] PROGRAM_DIR...`.

mod support;

use clap::Parser;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use support::makefile::makefile_flags;
use support::{hipify, manifest, measure, peer_clang};
use waveport::{FileRole, Finding, FindingId, Manifest};

#[derive(Parser)]
struct Args {
    /// One directory for each program. A Makefile in it gives its -I, -D and -std flags
    programs: Vec<PathBuf>,
    /// For every program
    #[arg(short = 'I')]
    include: Vec<PathBuf>,
    /// Leave the peer out
    #[arg(long)]
    alone: bool,
    #[arg(long, hide = true)]
    bench: bool,
}

/// What became of one translation unit.
struct Unit {
    name: String,
    /// The program's first error, if waveport built no code object.
    failure: Option<Finding>,
    needs_absent_header: bool,
    peer_builds: bool,
}

/// The peer's copy of a file keeps the file's own path, under the scratch folder.
fn mirrored(scratch: &Path, path: impl AsRef<Path>) -> PathBuf {
    scratch.join("peer").join(path.as_ref().strip_prefix("/").unwrap())
}

fn run_program(program: &Path, args: &Args) -> (Vec<Unit>, Vec<Finding>) {
    let (program, scratch) = (program.canonicalize().unwrap(), tempfile::tempdir().unwrap());
    let (scratch, flags) = (scratch.path(), makefile_flags(&program, &args.include));
    let mut waveport = support::common::waveport();
    measure(flags.give(waveport.args(["compile", "-j1"])).arg(&program).arg("-o").arg(scratch.join("out")));
    if !scratch.join("out").exists() {
        return Default::default();
    }
    let Manifest { files, findings, .. } = manifest(&scratch.join("out"));
    let mut units = Vec::new();
    for file in files.iter().filter(|file| file.role == FileRole::Device) {
        let errors = || findings.iter().filter(|it| it.is_error() && file.code_objects.is_empty());
        let is_in_header = |it: &&Finding| {
            files.iter().any(|other| other.source == it.location.file && other.role == FileRole::Included)
        };
        let own =
            || errors().filter(|it| it.location.file == file.source).chain(errors().filter(is_in_header));
        let absent = own().find(|it| it.id == FindingId::MissingHeader);
        let failure = absent.or(own().next()).cloned();
        assert_eq!(
            failure.is_some(),
            file.code_objects.is_empty(),
            "{} failed without a finding",
            file.source
        );
        units.push(Unit {
            name: file.source.clone(),
            failure,
            needs_absent_header: absent.is_some(),
            peer_builds: false,
        });
    }
    if !args.alone && units.iter().any(|unit| !unit.needs_absent_header) {
        let ported = files.iter().filter(|file| file.role != FileRole::Host).map(|file| {
            let copy = mirrored(scratch, &file.source);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(&copy, fs::read(&file.source).unwrap()).unwrap();
            copy
        });
        measure(hipify().arg("-inplace").args(ported));
        for unit in units.iter_mut().filter(|unit| !unit.needs_absent_header) {
            let mut clang = peer_clang(&mirrored(scratch, &unit.name));
            clang.arg(format!("-std={}", flags.standard())).args(&flags.defines);
            clang.args(flags.include.iter().flat_map(|folder| ["-I".into(), mirrored(scratch, folder)]));
            unit.peer_builds = measure(&mut clang).succeeded;
        }
    }
    (units, findings)
}

fn main() {
    let args = Args::parse();
    let results: Vec<_> = support::pool()
        .install(|| args.programs.par_iter().with_max_len(1).map(|it| run_program(it, &args)).collect());
    let units: Vec<_> = results.iter().flat_map(|(units, _)| units).collect();
    let show = |finding: &Finding| format!("[{}] {}: {}", finding.id, finding.location, finding.message);
    for (unit, finding) in units.iter().filter_map(|unit| Some((unit, unit.failure.as_ref()?))) {
        println!("{} {}", if unit.needs_absent_header { "left out" } else { "failed" }, show(finding));
    }
    let hazards =
        [FindingId::SpinLock, FindingId::WarpWait, FindingId::DivergentSync, FindingId::PartialBarrier];
    let findings = results.iter().flat_map(|(_, findings)| findings);
    let hazards: BTreeSet<_> = findings
        .filter(|it| hazards.contains(&it.id))
        .map(|it| format!("{} {}", it.severity, show(it)))
        .collect();
    hazards.iter().for_each(|hazard| println!("{hazard}"));

    let counted: Vec<_> = units.iter().filter(|unit| !unit.needs_absent_header).collect();
    println!(
        "{} files, and {} left out for a header that is absent",
        counted.len(),
        units.len() - counted.len()
    );
    let report = |name: &str, built: usize| {
        println!("{name}: {built} ({:.1}%)", 100.0 * built as f64 / counted.len().max(1) as f64)
    };
    report("waveport", counted.iter().filter(|unit| unit.failure.is_none()).count());
    if !args.alone {
        report("hipify-perl and clang", counted.iter().filter(|unit| unit.peer_builds).count());
    }
}
