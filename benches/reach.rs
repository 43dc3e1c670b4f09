//! Counts the files that reach a gfx942 code object, beside hipify-perl and clang:
//! `cargo bench --bench reach -- [-I DIR] PROGRAM_DIR...`.

mod support;

use clap::Parser;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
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

#[derive(Default)]
struct Flags {
    include: Vec<PathBuf>,
    defines: Vec<String>,
    is_cpp20: bool,
}

/// Reads the assignments outside `ifeq`, and runs nothing.
fn makefile_flags(program: &Path) -> Flags {
    let text = fs::read_to_string(program.join("Makefile")).unwrap_or_default().replace("\\\n", " ");
    let (mut variables, mut flags, mut depth) = (HashMap::<String, String>::new(), Flags::default(), 0);
    for line in text.lines().filter_map(|line| line.split('#').next()) {
        depth += i32::from(line.trim_start().starts_with("if")) - i32::from(line.trim() == "endif");
        let expand = |text: String, (name, value): (&String, &String)| {
            text.replace(&format!("$({name})"), value).replace(&format!("${{{name}}}"), value)
        };
        let line = variables.iter().fold(if depth == 0 { line.to_owned() } else { String::new() }, expand);
        if let Some((name, value)) = line.split_once('=') {
            variables.insert(
                name.trim_end_matches([':', '?', ' ', '\t']).trim().to_owned(),
                value.trim().to_owned(),
            );
        }
        let line = line.replace("-I ", "-I").replace("-D ", "-D").replace("=-", "= -");
        for word in line.split_whitespace().filter(|word| !word.contains('$')) {
            flags
                .include
                .extend(word.strip_prefix("-I").and_then(|folder| program.join(folder).canonicalize().ok()));
            flags.defines.extend(word.starts_with("-D").then(|| word.replace('\\', "")));
            flags.is_cpp20 |= word.ends_with("std=c++20");
        }
    }
    flags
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
    let (scratch, mut flags) = (scratch.path(), makefile_flags(&program));
    flags.include.extend(args.include.iter().map(|folder| folder.canonicalize().unwrap()));
    let standard = if flags.is_cpp20 { "c++20" } else { "c++17" };
    let mut waveport = support::common::waveport();
    waveport.args(["compile", "-j1", "--std", standard]).arg(&program).arg("-o").arg(scratch.join("out"));
    measure(waveport.args(&flags.defines).args(flags.include.iter().flat_map(|it| [Path::new("-I"), it])));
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
            clang.arg(format!("-std={standard}")).args(&flags.defines);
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
