//! `--report` and `--export` of `waveport compile`.

use super::render;
use crate::review::{self, Layout, Measurements, Review};
use crate::web;
use std::path::{Path, PathBuf};
use waveport::internal::{FORCE_ADVICE, refuse_foreign, write_file};
use waveport::{Error, Options, Report};

#[derive(clap::Args)]
pub struct ReviewArgs {
    /// Write a web page that shows the port: sources side by side, findings, fusion and figures
    #[arg(long, value_name = "FILE.html", conflicts_with_all = ["check", "stage"])]
    report: Option<PathBuf>,
    /// Write a zip for a pull request: the originals, the port, a diff and a report
    #[arg(long, value_name = "FILE.zip", conflicts_with_all = ["check", "stage"])]
    export: Option<PathBuf>,
}

impl ReviewArgs {
    /// Fails early, before any time is spent on compiling.
    pub fn check(&self, force: bool) -> Result<(), Error> {
        if let Some(path) = &self.report {
            check_destination("--report", path, &["html", "htm"], |bytes| force || web::is_report(bytes))?;
        }
        if let Some(path) = &self.export {
            check_destination("--export", path, &["zip"], |bytes| force || review::is_export(bytes))?;
        }
        Ok(())
    }

    pub fn is_wanted(&self) -> bool {
        self.report.is_some() || self.export.is_some()
    }

    pub fn write(&self, options: &Options, report: &Report) -> Result<(), Error> {
        if !self.is_wanted() {
            return Ok(());
        }
        let texts = report.texts()?;
        let measurements = render::with_spinner("compiling with --passes none, to compare", || {
            Measurements::take(options, report.manifest())
        });
        let review = Review::new(report.manifest(), &texts, &measurements);
        if let Some(path) = &self.export {
            let layout =
                render::with_spinner("making the diff", || Layout::of(options, report.manifest(), &texts))?;
            let export = review::export(&review, &texts, &layout)?;
            export.warnings.iter().for_each(|warning| render::say(format_args!("warning: {warning}")));
            write("export", path, &export.zip)?;
        }
        self.report.as_ref().map_or(Ok(()), |path| write("report", path, web::report(review).as_bytes()))
    }
}

/// The endings set the two apart from each other, from the sources and from every output.
fn check_destination(
    option: &str,
    path: &Path,
    endings: &[&str],
    may_replace: impl Fn(&[u8]) -> bool,
) -> Result<(), Error> {
    let wrong =
        |reason: &str| Err(Error::Usage(format!("{option} cannot write {}: {reason}", path.display())));
    if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return wrong("it is a folder");
    }
    let behind_links = path.canonicalize().unwrap_or(path.to_owned());
    let ending = behind_links.extension().unwrap_or_default();
    if !endings.iter().any(|wanted| ending.eq_ignore_ascii_case(wanted)) {
        return wrong(&format!("the file's name must end in .{}", endings[0]));
    }
    refuse_foreign(option, path, may_replace, FORCE_ADVICE)
}

fn write(what: &str, path: &Path, bytes: &[u8]) -> Result<(), Error> {
    write_file(path, bytes).map_err(Error::io(path))?;
    render::say(format_args!("wrote the {what} to {}", path.display()));
    Ok(())
}
