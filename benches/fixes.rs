//! Reports what the fixes for CUDA's results cost: `cargo bench --bench fixes -- [-I DIR] PROGRAM_DIR...`.
//!
//! Every figure is a count from compiled code or from the ported text. The status is 1 if the instructions grow by more
//! than the target, or if a file no longer compiles.

mod support;

use clap::Parser;
use rayon::prelude::*;
use similar::{ChangeTag, TextDiff};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use support::makefile::makefile_flags;
use support::{manifest, measure};
use waveport::{FileRecord, Manifest};

const TARGET_GROWTH: f64 = 0.02;

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    corpus: support::Corpus,
    /// Keep the ports in this directory
    #[arg(long)]
    keep: Option<PathBuf>,
}

struct Kernel {
    name: String,
    before: u32,
    after: u32,
}

impl Kernel {
    fn growth(&self) -> f64 {
        f64::from(self.after) / f64::from(self.before)
    }
}

#[derive(Default)]
struct Program {
    kernels: Vec<Kernel>,
    lines: usize,
    changed_lines: usize,
    lost_files: Vec<String>,
}

/// The instructions of each kernel, by its name.
fn instructions(file: &FileRecord) -> BTreeMap<&str, u32> {
    let kernels = file.groups.iter().flat_map(|group| &group.instructions);
    kernels.filter_map(|kernel| Some((kernel.kernel.as_str(), kernel.counts.as_ref()?.total))).collect()
}

fn builds(manifest: &Manifest, file: &FileRecord) -> bool {
    !file.code_objects.is_empty()
        && !manifest.findings.iter().any(|finding| finding.is_error() && finding.location.file == file.source)
}

fn run_program(folder: &Path, scratch: &Path, args: &Args) -> Option<Program> {
    let folder = folder.canonicalize().unwrap();
    let (name, flags) = (folder.file_name()?.display(), makefile_flags(&folder, &args.corpus.include));
    let build = |side: &str, options: &[&str]| {
        let (output, mut waveport) = (scratch.join(format!("{name}.{side}")), support::common::waveport());
        waveport.args(["compile", "-j1", "--arch", &args.corpus.arch, "--passes", "none"]).args(options);
        measure(flags.give(&mut waveport).arg(&folder).arg("-o").arg(&output));
        output.join("manifest.json").exists().then(|| (manifest(&output), output))
    };
    let no_fixes: Vec<_> =
        waveport_passes::results::fix_names().flat_map(|name| ["--disable-fix", name]).collect();
    let (before, unfixed) = build("unfixed", &no_fixes)?;
    let (after, fixed) = build("fixed", &[])?;

    let mut program = Program::default();
    for file in &after.files {
        let read = |output: &Path| {
            String::from_utf8_lossy(&std::fs::read(output.join(&file.output)).unwrap_or_default())
                .into_owned()
        };
        let (old_text, new_text) = (read(&unfixed), read(&fixed));
        let difference = TextDiff::from_lines(&old_text, &new_text);
        program.lines += old_text.lines().count();
        program.changed_lines +=
            difference.iter_all_changes().filter(|line| line.tag() == ChangeTag::Insert).count();
        let Some(old) = before.files.iter().find(|old| old.source == file.source) else { continue };
        program
            .lost_files
            .extend((builds(&before, old) && !builds(&after, file)).then(|| file.source.clone()));
        let old_counts = instructions(old);
        for (kernel, after) in instructions(file) {
            if let Some(&before) = old_counts.get(kernel) {
                program.kernels.push(Kernel { name: format!("{name}: {kernel}"), before, after });
            }
        }
    }
    Some(program)
}

fn main() -> ExitCode {
    let (args, temporary) = (Args::parse(), tempfile::tempdir().unwrap());
    let scratch = args.keep.as_deref().unwrap_or(temporary.path());
    let each = args.corpus.programs.par_iter().with_max_len(1);
    let programs: Vec<_> =
        support::pool().install(|| each.filter_map(|folder| run_program(folder, scratch, &args)).collect());
    let mut kernels: Vec<_> = programs.iter().flat_map(|program| &program.kernels).collect();
    assert!(!kernels.is_empty(), "no kernel was compiled");
    kernels.sort_by(|a, b| b.growth().total_cmp(&a.growth()));

    let growth =
        (kernels.iter().map(|kernel| kernel.growth().ln()).sum::<f64>() / kernels.len() as f64).exp() - 1.0;
    let (more, fewer) = (
        kernels.iter().filter(|kernel| kernel.after > kernel.before),
        kernels.iter().filter(|kernel| kernel.after < kernel.before),
    );
    println!("{}: {} kernels in {} programs", args.corpus.arch, kernels.len(), programs.len());
    println!(
        "instructions: {:+.2}% in the geometric mean; more in {} kernels, fewer in {}",
        100.0 * growth,
        more.count(),
        fewer.count()
    );
    kernels
        .iter()
        .take(10)
        .for_each(|kernel| println!("  {} -> {} {}", kernel.before, kernel.after, kernel.name));

    let sum = |count: fn(&Program) -> usize| programs.iter().map(count).sum::<usize>();
    let edited = sum(|program| usize::from(program.changed_lines > 0));
    println!(
        "lines changed or added: {} of {}, in {edited} programs",
        sum(|program| program.changed_lines),
        sum(|program| program.lines)
    );
    let lost: Vec<_> = programs.iter().flat_map(|program| &program.lost_files).collect();
    println!("{} files no longer compile", lost.len());
    lost.iter().for_each(|file| println!("  {file}"));
    if growth <= TARGET_GROWTH && lost.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
