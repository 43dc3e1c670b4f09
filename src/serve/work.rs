//! What each kind of job does, through the library's interface.

use super::API_VERSION;
use super::examples::examples;
use super::job::{Event, JobCache};
use super::refusal::Refusal;
use super::request::Source;
use super::verdict::Checked;
use crate::review::{self, Layout, Measurements, Review};
use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use waveport::{
    Cache, Milestone, Options, Passes, PortedText, Report, RunOptions, RunOutcome, Target, VerifyOptions,
};

type Done = Result<Map<String, Value>, Refusal>;

/// The working folder of a job. Its files have plain names, so findings and the cache's keys do too.
pub struct Bench {
    folder: PathBuf,
    cache: JobCache,
}

/// A pasted file's port, or its edit if it has one.
struct Ported {
    report: Report,
    texts: Vec<PortedText>,
    review: Review,
}

impl Bench {
    pub fn enter(scratch: &Path, cache: JobCache) -> Result<Self, Refusal> {
        let folder = scratch.join("sources");
        std::fs::create_dir(&folder)?;
        std::env::set_current_dir(&folder)?;
        Ok(Self { folder, cache })
    }

    pub fn port(&self, source: &Source) -> Done {
        Ok(self.compile(source, None)?.result(source, json!({})))
    }

    pub fn export(&self, source: &Source) -> Done {
        let Ported { texts, review, .. } = self.compile(source, source.edited.as_deref())?;
        // The edit is the port, and not a file that the user has.
        let _ = std::fs::remove_file(hip_name(source));
        let zip = review::export(&review, &texts, &Layout::flat(&self.folder))?.zip;
        Ok(fields([json!({"zip": BASE64_STANDARD.encode(zip)})]))
    }

    pub fn recompile(&self, source: &Source) -> Done {
        let mut ported = self.compile(source, source.edited.as_deref())?;
        let is_compiled = ported.report.manifest().files.iter().any(|file| !file.code_objects.is_empty());
        let checked =
            if is_compiled { self.verify(source, &mut ported.review)? } else { Checked::not_compiled() };
        let success = !ported.report.has_errors() && !checked.has_failed();
        let more = json!({"success": success, "compiled": is_compiled, "verified": checked.agrees(), "verification": checked});
        Ok(ported.result(source, more))
    }

    pub fn measure_examples(&self, names: &[String], target: Target) -> Done {
        let mut files = Vec::new();
        for example in examples().iter().filter(|it| names.iter().any(|name| name == it.name)) {
            files.push(write(example.name, "cu", example.cuda_code)?);
        }
        let options = self.options(&files, target, "port");
        let report = waveport::compile(&options)?;
        let manifest = report.manifest();
        let mut review = Review::new(manifest, &report.texts()?, &Measurements::take(&options, manifest));
        let runs = files.par_iter().map(|file| {
            Ok((file, self.run(file, target, Passes::None)?, self.run(file, target, Passes::Default)?))
        });
        for (file, before, after) in runs.collect::<Result<Vec<_>, Refusal>>()? {
            after.inspect(|after| review.add_runs(file, before.as_ref(), after));
        }
        review.take_details();
        let result =
            json!({"kernel_names": names, "arch": target, "findings": manifest.findings, "review": review});
        Ok(fields([json!({"api_version": API_VERSION}), result]))
    }

    fn options(&self, files: &[String], target: Target, output: &str) -> Options {
        let mut options = Options::new(files, self.folder.with_file_name(output));
        options.cache = self.cache.folder.clone().map_or(Cache::User, Cache::Folder);
        (options.targets, options.cache_limit) = (vec![target], self.cache.limit);
        options
    }

    fn compile(&self, source: &Source, edited: Option<&str>) -> Result<Ported, Refusal> {
        let options = self.options(&[write(&source.name, "cu", &source.cuda)?], source.target, "port");
        let port = waveport::compile_with_progress(&options, |progress| match progress.reached {
            &Milestone::Stage(stage) => Event::Stage { stage }.send(),
            Milestone::Pass(pass) => Event::Pass { pass: pass.clone() }.send(),
            _ => {}
        })?;
        let (texts, measurements) = (port.texts()?, Measurements::take(&options, port.manifest()));
        let own = texts.iter().find(|text| text.output == hip_name(source));
        let Some(edited) = edited.filter(|edited| own.is_none_or(|own| own.text != edited.as_bytes())) else {
            return Ok(Ported {
                review: Review::new(port.manifest(), &texts, &measurements),
                report: port,
                texts,
            });
        };
        let report =
            waveport::compile(&self.options(&[write(&source.name, "hip", edited)?], source.target, "edit"))?;
        let mut texts = report.texts()?;
        for text in texts.iter_mut().filter(|text| text.output == hip_name(source)) {
            text.original = own.and_then(|own| own.original.clone());
        }
        let review = Review::new(port.manifest(), &texts, &measurements.of_edit(report.manifest()));
        Ok(Ported { report, texts, review })
    }

    fn verify(&self, source: &Source, review: &mut Review) -> Result<Checked, Refusal> {
        let (cuda, mut comparison) = (format!("{}.cu", source.name), VerifyOptions::default());
        comparison.hip =
            vec![write(&source.name, "hip", source.edited.as_deref().unwrap_or_default())?.into()];
        [comparison.relative_tolerance, comparison.absolute_tolerance] = source.tolerances;
        comparison.compare_output = source.compare_output;
        let options = self.options(std::slice::from_ref(&cuda), source.target, "verify");
        let verification = waveport::verify(&options, &RunOptions::default(), &comparison)?;
        // What a wrong program did is no figure of a port.
        if let (waveport::Verdict::Agree { .. }, Some(after)) = (&verification.verdict, &verification.port) {
            review.add_runs(&cuda, self.run(&cuda, source.target, Passes::None)?.as_ref(), after);
        }
        Ok(Checked::of(verification, &comparison))
    }

    fn run(&self, file: &str, target: Target, passes: Passes) -> Result<Option<RunOutcome>, Refusal> {
        let mut options = self.options(&[file.to_owned()], target, "run");
        options.passes = passes;
        Ok(waveport::run(&options, &RunOptions::default())?.outcome)
    }
}

impl Ported {
    fn result(self, source: &Source, more: Value) -> Map<String, Value> {
        let texts = self.texts.iter().map(|it| (&it.output, String::from_utf8_lossy(&it.text)));
        let mut headers: BTreeMap<_, _> = texts.collect();
        let result = json!({
            "api_version": API_VERSION,
            "success": !self.report.has_errors(),
            "kernel_name": source.name,
            "arch": source.target,
            "hip_code": headers.remove(&hip_name(source)),
            "support_headers": headers.keys().map(|path| path.display().to_string()).collect::<Vec<_>>(),
            "findings": self.report.manifest().findings,
            "review": self.review,
        });
        fields([result, more])
    }
}

fn hip_name(source: &Source) -> PathBuf {
    format!("{}.hip", source.name).into()
}

fn write(stem: &str, ending: &str, text: &str) -> std::io::Result<String> {
    let name = format!("{stem}.{ending}");
    std::fs::write(&name, text).map(|()| name)
}

fn fields(objects: impl IntoIterator<Item = Value>) -> Map<String, Value> {
    objects
        .into_iter()
        .filter_map(|it| if let Value::Object(fields) = it { Some(fields) } else { None })
        .flatten()
        .collect()
}
