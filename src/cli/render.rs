//! What the commands print. A closed pipe ends the printing, not the program.

use annotate_snippets::{Annotation, AnnotationKind, Level, Origin, Renderer, Snippet};
use indicatif::{ProgressBar, ProgressStyle};
use std::collections::HashSet;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;
use waveport::internal::Tally;
use waveport::{Error, Finding, Location, Manifest, Milestone, Options, Report, Severity, Stage, internal};

const TICK: Duration = Duration::from_millis(120);

/// Prints a line to standard error, with colours only on a terminal that wants them.
pub fn say(line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

/// Writes to standard output. A full disk is an error, since whoever reads the file would take it for whole.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut output = std::io::stdout().lock();
    match output.write_all(text.as_ref()).and_then(|()| output.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(Error::io(Path::new("standard output"))),
    }
}

pub fn json(value: &impl serde::Serialize) -> Result<(), Error> {
    print(serde_json::to_string_pretty(value).unwrap_or_default() + "\n")
}

/// The bar shows only on a terminal.
pub fn with_progress_bar(options: &Options) -> Result<Report, Error> {
    let style = |template| ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style("{spinner} reading headers"));
    if !bar.is_hidden() {
        bar.enable_steady_tick(TICK);
    }
    let counting = style("[{bar:30}] {pos}/{len} {wide_msg}").progress_chars("=> ");
    let report = internal::compile_and_note(options, &|progress| {
        bar.set_style(counting.clone());
        bar.set_length(progress.total as u64);
        bar.set_message(progress.file.to_owned());
        bar.inc(u64::from(*progress.reached == Milestone::End));
    });
    bar.finish_and_clear();
    report
}

pub fn with_spinner<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(message);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(TICK);
    }
    let result = work();
    spinner.finish_and_clear();
    result
}

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) {
    findings.into_iter().for_each(|finding| say(format_args!("{}\n", rendered(finding))));
}

/// Notes are about speed, and are left to `check` and the manifest.
pub fn errors_and_warnings(all: &[Finding]) {
    findings(all.iter().filter(|finding| finding.severity != Severity::Note));
}

fn rendered(finding: &Finding) -> String {
    let Finding { location, id, severity, message, advice, .. } = finding;
    let level = match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level.primary_title(message).id(id.to_string());
    let group = match location.line {
        0 => title.element(Origin::path(&location.file)),
        _ => title.element(snippet(location, AnnotationKind::Primary, None)),
    };
    Renderer::styled().render(&[group.element(Level::HELP.message(advice))])
}

/// The line of `location`, with its place marked.
pub fn snippet<'a>(
    location: &'a Location,
    kind: AnnotationKind,
    label: Option<&'a str>,
) -> Snippet<'a, Annotation<'a>> {
    let line = &location.source_line;
    let offset =
        |column: usize| line.char_indices().nth(column.saturating_sub(1)).map_or(line.len(), |(at, _)| at);
    let marked = kind.span(offset(location.column)..offset(location.column + location.length)).label(label);
    Snippet::source(line).path(&location.file).line_start(location.line).annotation(marked)
}

/// Each at its group's first launch. Groups that share a kernel repeat what is said of it, and that is left out.
pub fn remarks(manifest: &Manifest) {
    for file in &manifest.files {
        let mut said = HashSet::new();
        for group in &file.groups {
            let place = group.launches.first().unwrap_or(&file.source);
            for remark in group.remarks.iter().filter(|it| said.insert((&it.pass, &it.message))) {
                let verdict = if remark.applied { "applied" } else { "not applied" };
                say(format_args!("{place}: {} {verdict}: {}", remark.pass, remark.message));
            }
        }
    }
}

pub fn timings(steps: &[(&str, Duration)], elapsed: Duration) {
    let total: Duration = steps.iter().map(|(_, time)| time).sum();
    for (step, time) in steps.iter().filter(|(_, time)| !time.is_zero()) {
        say(format_args!(
            "{step:<28}{:>9.3} s {:>5.1}%",
            time.as_secs_f64(),
            100.0 * time.div_duration_f64(total)
        ));
    }
    say(format_args!(
        "{:<28}{:>9.3} s, in {:.3} s elapsed",
        "all threads",
        total.as_secs_f64(),
        elapsed.as_secs_f64()
    ));
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn summary(tally: &Tally, options: &Options, elapsed: Duration) {
    let graded = |severity| tally.findings.iter().filter(|finding| finding.severity == severity).count();
    let (files, objects) = (counted(tally.files, "file"), tally.code_objects);
    let mut done = match &options.dump_dir {
        _ if options.compare => match tally.differences {
            0 => format!("{} is up to date", options.output.display()),
            count => format!("{} would change in {}", counted(count, "file"), options.output.display()),
        },
        Some(folder) if options.stage < Stage::CodegenAndJit => {
            format!("took {files} through {}, with dumps in {}", options.stage, folder.display())
        }
        _ if objects == 0 => format!("ported {files} to {}", options.output.display()),
        _ => format!(
            "ported {files} and built {} in {}",
            counted(objects, "code object"),
            options.output.display()
        ),
    };
    if let removed @ 1.. = tally.removed {
        done += &format!(", and removed {}", counted(removed, "stale output"));
    }
    let (errors, warnings) =
        (counted(graded(Severity::Error), "error"), counted(graded(Severity::Warning), "warning"));
    let usage = tally.cache_usage;
    let cached = [(usage.results, "unit"), (usage.kernels, "kernel piece")];
    let cached = cached.into_iter().filter(|(counts, _)| counts.hits > 0).map(|(counts, noun)| {
        format!(", {} of {} cached", counts.hits, counted((counts.hits + counts.misses) as usize, noun))
    });
    let cached: String = cached.collect();
    let limit = match tally.is_fixed {
        true => "",
        false => {
            "; clang did not run, so the port lacks the fixes that need types, and its results may differ from CUDA's: \
             `waveport compile --passes none`, without `--emit hip`, makes them"
        }
    };
    say(format_args!("{done}: {errors}, {warnings} ({:.2} s{cached}){limit}", elapsed.as_secs_f64()));
}
