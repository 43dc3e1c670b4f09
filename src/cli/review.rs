//! `--report` and `--export` of `waveport compile`.

use super::render;
use crate::review::{self, Layout, Measurements, Review};
use crate::web;
use std::path::{Path, PathBuf};
use waveport::internal::{refuse_source, write_file};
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
    /// Refuses, before anything is compiled, a path that cannot be written or must not be.
    pub fn check(&self, options: &Options) -> Result<(), Error> {
        let mut taken: Vec<_> = ["manifest.json", "compile_commands.json", ".waveport.json"]
            .map(|name| options.output.join(name))
            .into_iter()
            .chain([options.output.clone()])
            .chain(options.inputs.iter().chain(&options.compile_commands).chain(&options.depfile).cloned())
            .map(|path| identity(&path))
            .collect();
        for (option, path) in [("--report", &self.report), ("--export", &self.export)] {
            let Some(path) = path else { continue };
            let wrong =
                |reason| Err(Error::Usage(format!("{option} cannot write {}: {reason}", path.display())));
            refuse_source(option, Some(path))?;
            refuse_source(option, Some(&identity(path)))?;
            if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
                return wrong("it is a folder");
            }
            if taken.contains(&identity(path)) {
                return wrong("the run has another use for it");
            }
            taken.push(identity(path));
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
            write("export", path, &review::export(&review, &texts, &Layout::of(options, &texts))?)?;
        }
        self.report.as_ref().map_or(Ok(()), |path| write("report", path, web::report(review).as_bytes()))
    }
}

fn write(what: &str, path: &Path, bytes: &[u8]) -> Result<(), Error> {
    write_file(path, bytes).map_err(Error::io(path))?;
    render::say(format_args!("wrote the {what} to {}", path.display()));
    Ok(())
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}
