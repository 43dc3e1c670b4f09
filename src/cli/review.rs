//! `--report` and `--export` of `waveport compile`.

use super::render;
use crate::review::{self, Layout, Measurements, Review};
use crate::web;
use std::path::{Path, PathBuf};
use waveport::internal::write_file;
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
    /// The endings set the two apart from each other, from the sources and from every output.
    pub fn check(&self) -> Result<(), Error> {
        let cases = [("--report", &self.report, &["html", "htm"][..]), ("--export", &self.export, &["zip"])];
        for (option, path, endings) in cases {
            let Some(path) = path else { continue };
            let wrong = |reason: &str| {
                Err(Error::Usage(format!("{option} cannot write {}: {reason}", path.display())))
            };
            if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
                return wrong("it is a folder");
            }
            let behind_links = path.canonicalize().unwrap_or(path.clone());
            if !behind_links
                .extension()
                .is_some_and(|it| endings.iter().any(|ending| it.eq_ignore_ascii_case(ending)))
            {
                return wrong(&format!("the file's name must end in .{}", endings[0]));
            }
        }
        Ok(())
    }

    pub fn write(&self, options: &Options, report: &Report) -> Result<(), Error> {
        if self.report.is_none() && self.export.is_none() {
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

fn write(what: &str, path: &Path, bytes: &[u8]) -> Result<(), Error> {
    write_file(path, bytes).map_err(Error::io(path))?;
    render::say(format_args!("wrote the {what} to {}", path.display()));
    Ok(())
}
