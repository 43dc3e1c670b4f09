//! Reports what the passes make of a body of CUDA: `cargo bench --bench passes -- [-I DIR] PROGRAM_DIR...`.
//!
//! Every figure is a count from compiled code. The status is 1 if a kernel spills more than in the exact port.

mod support;

use clap::Parser;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::ExitCode;
use support::makefile::makefile_flags;
use support::{manifest, measure};
use waveport::{FileRecord, Resources};
use waveport_passes::PASSES;

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    corpus: support::Corpus,
    /// As for waveport. With one pass, the changes are that pass's alone
    #[arg(long, default_value = "default")]
    passes: String,
    /// How many reasons to list for each pass
    #[arg(long, default_value_t = 5)]
    reasons: usize,
    /// Print every remark too
    #[arg(long)]
    remarks: bool,
}

/// Instructions that a pass aims at, by the starts of their names.
const FAMILIES: &[(&str, &[&str])] = &[
    ("instructions", &[""]),
    ("global loads", &["global_load", "flat_load"]),
    ("barriers", &["s_barrier"]),
    ("waits", &["s_wait"]),
    ("compare-and-swaps", &["global_atomic_cmpswap", "flat_atomic_cmpswap"]),
    ("permutes through the LDS", &["ds_bpermute", "ds_permute", "ds_swizzle"]),
];

type Counts = Vec<(&'static str, u64)>;

/// One compiled kernel, with the passes that changed it.
struct Kernel {
    name: String,
    passes: BTreeSet<String>,
    /// `None` for one that the exact port lacks, such as a fused kernel.
    before: Option<Counts>,
    after: Counts,
    /// Under `--passes none`: its own, or the most of its group's kernels.
    spills_before: u32,
    spills: u32,
}

#[derive(Default)]
struct Program {
    name: String,
    launches: usize,
    kernels: Vec<Kernel>,
    /// By pass: whether it applied, the message, and the launches that it is about.
    remarks: BTreeMap<String, BTreeMap<(bool, String), BTreeSet<String>>>,
    lost_files: Vec<String>,
}

fn spills(resources: Resources) -> u32 {
    resources.spilled_vgprs + resources.spilled_sgprs
}

/// By symbol.
fn counts(output: &Path, file: &FileRecord) -> BTreeMap<String, Counts> {
    let assembly = file.code_objects.first().map(|it| output.join(&it.path).with_extension("s"));
    let assembly = assembly.and_then(|it| std::fs::read_to_string(it).ok()).unwrap_or_default();
    let count = |kernel: &waveport::Instruction| {
        let code = assembly
            .split_once(&format!("\n{}:", kernel.symbol))
            .and_then(|it| it.1.split(".Lfunc_end").next());
        let lines = code.unwrap_or_default().lines().filter_map(|line| line.strip_prefix('\t'));
        let names: Vec<_> = lines.filter(|it| it.starts_with(char::is_alphabetic)).collect();
        let members = |starts: &[&str]| {
            names.iter().filter(|name| starts.iter().any(|it| name.starts_with(it))).count()
        };
        let mut counts: Counts =
            FAMILIES.iter().map(|(family, starts)| (*family, members(starts) as u64)).collect();
        let Resources { vgprs, lds_bytes, .. } = kernel.resources;
        let resources =
            [("vector registers", vgprs), ("spills", spills(kernel.resources)), ("LDS bytes", lds_bytes)];
        counts.extend(resources.map(|(name, count)| (name, u64::from(count))));
        (kernel.symbol.clone(), counts)
    };
    file.groups.iter().flat_map(|group| &group.instructions).map(count).collect()
}

fn run_program(folder: &Path, args: &Args) -> Program {
    let (folder, scratch) = (folder.canonicalize().unwrap(), tempfile::tempdir().unwrap());
    let mut program =
        Program { name: folder.file_name().unwrap().display().to_string(), ..Program::default() };
    let flags = makefile_flags(&folder, &args.corpus.include);
    let build = |name: &str, passes: &str| {
        let (mut waveport, output) = (support::common::waveport(), scratch.path().join(name));
        waveport.args([
            "compile",
            "-j1",
            "--emit",
            "object,asm",
            "--arch",
            &args.corpus.arch,
            "--passes",
            passes,
        ]);
        measure(flags.give(&mut waveport).arg(&folder).arg("-o").arg(&output));
        output.join("manifest.json").exists().then(|| (manifest(&output).files, output))
    };
    let Some(((exact, exact_output), (files, output))) =
        build("exact", "none").zip(build("lowered", &args.passes))
    else {
        return program;
    };
    for (exact, file) in exact.iter().zip(&files).filter(|(exact, _)| !exact.code_objects.is_empty()) {
        program.lost_files.extend(file.code_objects.is_empty().then(|| file.source.clone()));
        let (before, after) = (counts(&exact_output, exact), counts(&output, file));
        let originals = || exact.groups.iter().flat_map(|group| &group.instructions);
        let mut kernels = BTreeMap::new();
        for group in &file.groups {
            program.launches += group.launches.len();
            for remark in &group.remarks {
                let of_pass = program.remarks.entry(remark.pass.clone()).or_default();
                of_pass
                    .entry((remark.applied, remark.message.clone()))
                    .or_default()
                    .extend(group.launches.iter().cloned());
            }
            for compiled in &group.instructions {
                // A pass may add a parameter, which changes the symbol.
                let own = originals()
                    .find(|it| it.symbol == compiled.symbol)
                    .or_else(|| originals().find(|it| it.kernel == compiled.kernel));
                let members = originals()
                    .filter(|it| group.kernels.contains(&it.kernel))
                    .map(|it| spills(it.resources));
                let kernel = kernels.entry(&compiled.symbol).or_insert_with(|| Kernel {
                    name: format!("{}: {}", file.source, compiled.kernel),
                    passes: BTreeSet::new(),
                    before: own.map(|it| before[&it.symbol].clone()),
                    after: after[&compiled.symbol].clone(),
                    spills_before: own.map(|it| spills(it.resources)).or(members.max()).unwrap_or(0),
                    spills: spills(compiled.resources),
                });
                kernel.passes.extend(group.remarks.iter().filter(|it| it.applied).map(|it| it.pass.clone()));
            }
        }
        program.kernels.extend(kernels.into_values());
    }
    program
}

/// Without the names and numbers that tell one kernel's remark from another's.
fn kind_of(message: &str) -> String {
    let outside: Vec<_> = message.split('`').step_by(2).collect();
    let is_number = |word: &str| word.starts_with(|first: char| first.is_ascii_digit());
    outside
        .join("…")
        .split(' ')
        .map(|word| if is_number(word) { "N" } else { word })
        .collect::<Vec<_>>()
        .join(" ")
}

fn report(pass: &str, programs: &[Program], args: &Args) {
    let remarks = || {
        programs
            .iter()
            .flat_map(|it| it.remarks.get(pass).into_iter().flatten().map(move |remark| (it, remark)))
    };
    let applied = || remarks().filter(|(_, ((applied, _), _))| *applied);
    let launches: BTreeSet<_> = applied().flat_map(|(_, (_, launches))| launches).collect();
    let changed: BTreeSet<_> = applied().map(|(program, _)| &program.name).collect();
    let kernels: Vec<_> =
        programs.iter().flat_map(|it| &it.kernels).filter(|it| it.passes.contains(pass)).collect();
    println!(
        "\n{pass}: changed {} kernels at {} launch sites in {} programs",
        kernels.len(),
        launches.len(),
        changed.len()
    );

    let pairs: Vec<_> = kernels.iter().filter_map(|it| Some((it.before.as_ref()?, &it.after))).collect();
    let same = pairs.iter().filter(|(before, after)| before == after).count();
    if same > 0 {
        println!("  every count stays the same in {same} kernels");
    }
    for (index, (name, _)) in pairs.first().into_iter().flat_map(|it| it.0.iter().enumerate()) {
        let values = || pairs.iter().map(|(before, after)| (before[index].1, after[index].1));
        let (before, after) = values().fold((0, 0), |sums, it| (sums.0 + it.0, sums.1 + it.1));
        let (fewer, more) =
            (values().filter(|it| it.1 < it.0).count(), values().filter(|it| it.1 > it.0).count());
        if fewer + more > 0 {
            println!("  {name}: {before} -> {after} (fewer in {fewer} kernels, more in {more})");
        }
    }

    let mut reasons = BTreeMap::<_, usize>::new();
    for (_, ((_, message), _)) in remarks().filter(|(_, ((applied, _), _))| !applied) {
        *reasons.entry(kind_of(message)).or_default() += 1;
    }
    let mut reasons = Vec::from_iter(reasons);
    reasons.sort_by_key(|it| std::cmp::Reverse(it.1));
    reasons.iter().take(args.reasons).for_each(|(reason, count)| println!("  {count:5} × {reason}"));
    for (program, ((applied, message), _)) in remarks().filter(|_| args.remarks) {
        println!("    {} {}: {message}", if *applied { '+' } else { '-' }, program.name);
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    assert!(!args.corpus.arch.contains(','), "give one target");
    let programs: Vec<_> = support::pool().install(|| {
        args.corpus.programs.par_iter().with_max_len(1).map(|it| run_program(it, &args)).collect()
    });
    let kernels = || programs.iter().flat_map(|it| &it.kernels);
    let (built, launches) =
        (programs.iter().filter(|it| !it.kernels.is_empty()), programs.iter().map(|it| it.launches));
    println!(
        "{}: {} kernels and {} launch sites in {} programs",
        args.corpus.arch,
        kernels().count(),
        launches.sum::<usize>(),
        built.count()
    );
    println!(
        "A pass's counts are over the kernels that it changed, and include what other passes did to them."
    );
    PASSES.iter().for_each(|pass| report(pass.name, &programs, &args));

    let worse: Vec<_> = kernels().filter(|it| it.spills > it.spills_before).collect();
    let lost: Vec<_> = programs.iter().flat_map(|it| &it.lost_files).collect();
    println!(
        "\n{} kernels spill more than under --passes none, and {} files no longer compile",
        worse.len(),
        lost.len()
    );
    worse.iter().for_each(|it| println!("  {}: {} -> {}", it.name, it.spills_before, it.spills));
    lost.iter().for_each(|file| println!("  {file}"));
    if worse.is_empty() && lost.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
