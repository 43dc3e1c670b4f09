//! What each kind of job does, through the library's interface.

use super::API_VERSION;
use super::examples::examples;
use super::job::{Event, JobCache};
use super::refusal::Refusal;
use super::request::Source;
use super::verdict::{Checked, Summary};
use crate::review::{self, Layout, Measurements, Review, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use waveport::{
    Cache, FindingId, Milestone, Options, Passes, PortedText, Report, RunOptions, RunOutcome, Target,
    Verdict, VerifyOptions,
};

/// With this macro, a port launches the kernels that it would have fused one by one.
const NO_FUSION: &str = "WP_NO_FUSION";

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
    is_edited: bool,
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

    pub fn export(&self, source: &Source, verdict: Option<Summary>) -> Done {
        let Ported { texts, mut review, is_edited, .. } = self.compile(source, source.edited.as_deref())?;
        let unverified =
            || review::Verdict { words: "The edit has not been verified.".to_owned(), has_failed: false };
        review.verdict = verdict.map(|verdict| verdict.for_export()).or_else(|| is_edited.then(unverified));
        // The edit is the port, and not a file that the user has.
        let _ = std::fs::remove_file(hip_name(source));
        let zip = review::export(&review, &texts, &Layout::flat(&self.folder))?.zip;
        Ok(fields([json!({"zip": BASE64_STANDARD.encode(zip)})]))
    }

    pub fn recompile(&self, source: &Source) -> Done {
        let mut ported = self.compile(source, source.edited.as_deref())?;
        let is_compiled = ported.report.manifest().files.iter().any(|file| !file.code_objects.is_empty());
        let checked = if is_compiled { self.verify(source, &mut ported)? } else { Checked::not_compiled() };
        let success = !ported.report.has_errors() && !checked.has_failed();
        let more = json!({"success": success, "compiled": is_compiled, "verified": checked.agrees(), "verification": checked});
        Ok(ported.result(source, more))
    }

    pub fn measure_examples(&self, names: &[String], target: Target) -> Done {
        let mut files = Vec::new();
        for example in examples().iter().filter(|it| names.iter().any(|name| name == it.name)) {
            files.push(write(example.name, "cu", example.cuda_code.as_bytes())?);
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
        let cuda = source.saved(&source.cuda, source.file.as_deref());
        let options = self.options(&[write(&source.name, "cu", &cuda)?], source.target, "port");
        let port = waveport::compile_with_progress(&options, |progress| match progress.reached {
            &Milestone::Stage(stage) => Event::Stage { stage }.send(),
            Milestone::Pass(pass) => Event::Pass { pass: pass.clone() }.send(),
            _ => {}
        })?;
        let (texts, measurements) = (port.texts()?, Measurements::take(&options, port.manifest()));
        let own = texts.iter().find(|text| text.output == hip_name(source));
        let own_text = own.map(|own| &own.text[..]);
        let edited = edited.map(|edited| source.saved(edited, own_text));
        // An editor changes the line ends of a text that nobody has touched.
        let is_changed =
            |edited: &Vec<u8>| own_text.is_none_or(|own| text::shown(own) != text::shown(edited));
        let Some(edited) = edited.filter(is_changed) else {
            let review = Review::new(port.manifest(), &texts, &measurements);
            return Ok(Ported { report: port, texts, review, is_edited: false });
        };
        let rechecked = self.rechecked(source, &port, own_text.unwrap_or_default())?;
        let report = self.compile_hip(source, &edited)?;
        let mut texts = report.texts()?;
        for text in texts.iter_mut().filter(|text| text.output == hip_name(source)) {
            text.original = own.and_then(|own| own.original.clone());
        }
        let review =
            Review::new(port.manifest(), &texts, &measurements.of_edit(report.manifest(), rechecked));
        Ok(Ported { report, texts, review, is_edited: true })
    }

    fn compile_hip(&self, source: &Source, text: &[u8]) -> Result<Report, Refusal> {
        let mut options = self.options(&[write(&source.name, "hip", text)?], source.target, "edit");
        options.check_hip = true;
        Ok(waveport::compile(&options)?)
    }

    /// The kinds of the port's findings that its HIP alone shows too, so that an edit which lacks them has mended them.
    fn rechecked(&self, source: &Source, port: &Report, hip: &[u8]) -> Result<Vec<FindingId>, Refusal> {
        if port.manifest().findings.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.compile_hip(source, hip)?.manifest().findings.iter().map(|finding| finding.id).collect())
    }

    fn verify(&self, source: &Source, ported: &mut Ported) -> Result<Checked, Refusal> {
        let (cuda, mut comparison) = (format!("{}.cu", source.name), VerifyOptions::default());
        let hip = ported.texts.iter().find(|text| text.output == hip_name(source));
        comparison.hip = vec![write(&source.name, "hip", hip.map_or(&[], |hip| &hip.text))?.into()];
        [comparison.relative_tolerance, comparison.absolute_tolerance] = source.tolerances;
        comparison.compare_output = source.compare_output;
        let mut options = self.options(std::slice::from_ref(&cuda), source.target, "verify");
        let mut verification = waveport::verify(&options, &RunOptions::default(), &comparison)?;
        let agrees = |verdict: &Verdict| matches!(verdict, Verdict::Agree { .. });
        // A fused kernel keeps its members from running, and an edit of one must show all the same.
        let has_fused = ported.review.has_fused_kernel() && !verification.unverified_kernels.is_empty();
        if agrees(&verification.verdict) && has_fused {
            options.defines.push(NO_FUSION.to_owned());
            let unfused = waveport::verify(&options, &RunOptions::default(), &comparison)?;
            if !agrees(&unfused.verdict) {
                let note = "this shows where the fused kernels run one by one, as they do for some arguments";
                return Ok(Checked::of(unfused, &comparison, ported.is_edited).with_note(note));
            }
            verification.unverified_kernels.retain(|kernel| unfused.unverified_kernels.contains(kernel));
        }
        // What a wrong program did is no figure of a port.
        if let Some(after) = verification.port.as_ref().filter(|_| agrees(&verification.verdict)) {
            ported.review.add_runs(&cuda, self.run(&cuda, source.target, Passes::None)?.as_ref(), after);
        }
        Ok(Checked::of(verification, &comparison, ported.is_edited))
    }

    fn run(&self, file: &str, target: Target, passes: Passes) -> Result<Option<RunOutcome>, Refusal> {
        let mut options = self.options(&[file.to_owned()], target, "run");
        options.passes = passes;
        Ok(waveport::run(&options, &RunOptions::default())?.outcome)
    }
}

impl Ported {
    fn result(self, source: &Source, more: Value) -> Map<String, Value> {
        let texts = self.texts.iter().map(|it| (&it.output, text::decoded(&it.text)));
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

fn write(stem: &str, ending: &str, text: &[u8]) -> std::io::Result<String> {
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
