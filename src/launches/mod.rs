//! Verifies kernels that have no `main`. A launch file says how to call them, and waveport writes the program.

mod program;
mod template;

use program::{Api, Program};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;
use waveport::{
    Emit, Error, Explanation, Finding, Instruction, Location, Manifest, Options, Passes, RunOptions, Verdict,
    Verification, VerifyOptions,
};
use waveport_runtime::formats::launch_file::{LaunchFile, Tolerance};

/// The kernels' files do not compile, for these reasons.
pub type Unbuilt = Vec<Finding>;

pub struct Verified {
    pub verification: Verification,
    /// How many buffers were compared with an expected file.
    pub expectations: usize,
}

/// A launch file to start from, for all the kernels that the inputs define.
pub fn template(options: &Options) -> Result<Result<String, Unbuilt>, Error> {
    let bench = Bench::new(options)?;
    let manifest =
        match bench.compile(Program::naming(&bench.sources(&options.inputs), &options.instantiate))? {
            Ok(manifest) => manifest,
            Err(findings) => return Ok(Err(findings)),
        };
    template::of(kernels(&manifest)).map(Ok).ok_or_else(|| {
        Error::Usage("the inputs have no kernel; name a template's instance with --instantiate".to_owned())
    })
}

/// Runs the launches with CUDA's meaning and as ported, and compares every buffer.
pub fn verify(
    path: &Path,
    options: &Options,
    execution: &RunOptions,
    comparison: &VerifyOptions,
) -> Result<Result<Verified, Unbuilt>, Error> {
    let in_file = |fault: String| Error::Usage(format!("{}: {fault}", path.display()));
    let bytes = fs::read(path).map_err(|error| in_file(error.to_string()))?;
    let file = LaunchFile::parse(&crate::review::text::shown(&bytes), path).map_err(in_file)?;
    let bench = Bench::new(options)?;
    let names: Vec<_> = file.launches.iter().map(|launch| launch.kernel.clone()).collect();
    let manifest = match bench.compile(Program::naming(&bench.sources(&options.inputs), &names))? {
        Ok(manifest) => manifest,
        Err(findings) => return Ok(Err(findings)),
    };
    let kernels: Vec<_> = kernels(&manifest).collect();
    let launching =
        |inputs: &[PathBuf], api| Program::launching(&bench.sources(inputs), &file, &kernels, api);

    let program = launching(&options.inputs, Api::Cuda).map_err(in_file)?;
    let options = bench.options_for(&program)?;
    let (mut execution, mut comparison) = (execution.clone(), comparison.clone());
    if !comparison.hip.is_empty() {
        let program = launching(&comparison.hip, Api::Hip).map_err(in_file)?;
        comparison.hip = bench.inputs_for(&program, &comparison.hip)?;
    }
    for (name, buffer) in &file.buffers {
        bench.write(&program::input_name(name), &buffer.contents.bytes)?;
    }
    execution.arguments = vec![bench.scratch.path().into()];
    let mut verification = waveport::verify(&options, &execution, &comparison)?;
    bench.blame(&program, &verification.findings).map_err(in_file)?;

    let expectations = file.buffers.values().filter(|buffer| buffer.expected.is_some()).count();
    if expectations > 0 && matches!(verification.verdict, Verdict::Agree { .. }) {
        let mut port = options;
        if !comparison.hip.is_empty() {
            port.inputs.clone_from(&comparison.hip);
        }
        if let Some(mismatch) = bench.first_mismatch(&file, &port, execution, tolerance(&comparison))? {
            verification.verdict = Verdict::Differ(mismatch);
        }
    }
    bench.speak_of_the_users_files(&mut verification);
    Ok(Ok(Verified { verification, expectations }))
}

fn tolerance(comparison: &VerifyOptions) -> Tolerance {
    let (relative, absolute) = (comparison.relative_tolerance, comparison.absolute_tolerance);
    if comparison.exact { Tolerance::Given { relative, absolute } } else { Tolerance::Rounding }
}

fn kernels(manifest: &Manifest) -> impl Iterator<Item = &Instruction> {
    manifest.files.iter().flat_map(|file| &file.groups).flat_map(|group| &group.instructions)
}

/// The folder that holds the written program and its data.
struct Bench<'a> {
    options: &'a Options,
    scratch: TempDir,
    here: PathBuf,
}

impl<'a> Bench<'a> {
    fn new(options: &'a Options) -> Result<Self, Error> {
        if options.compile_commands.is_some() {
            return Err(Error::Usage(
                "a launch file cannot go with -p; give the kernels' -I and -D yourself".to_owned(),
            ));
        }
        for input in &options.inputs {
            fs::File::open(input).map_err(Error::io(input))?;
        }
        let scratch = tempfile::tempdir().map_err(Error::io(&std::env::temp_dir()))?;
        Ok(Self { options, scratch, here: std::env::current_dir().map_err(Error::io(Path::new(".")))? })
    }

    /// The inputs that the program includes, so that it sees their `static` kernels and their templates.
    fn sources(&self, inputs: &[PathBuf]) -> Vec<PathBuf> {
        inputs.iter().filter(|input| !is_host_unit(input)).map(|input| self.here.join(input)).collect()
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf, Error> {
        let path = self.scratch.path().join(name);
        fs::write(&path, bytes).map_err(Error::io(&path)).map(|()| path)
    }

    /// The program, and those of the inputs that it does not include.
    fn inputs_for(&self, program: &Program, inputs: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
        let own = self.write(program.file_name(), program.text().as_bytes())?;
        Ok([own].into_iter().chain(inputs.iter().filter(|input| is_host_unit(input)).cloned()).collect())
    }

    fn options_for(&self, program: &Program) -> Result<Options, Error> {
        let mut options = self.options.clone();
        (options.inputs, options.instantiate) = (self.inputs_for(program, &self.options.inputs)?, Vec::new());
        Ok(options)
    }

    /// The manifest has each kernel's parameters.
    fn compile(&self, program: Program) -> Result<Result<Manifest, Unbuilt>, Error> {
        let mut options = self.options_for(&program)?;
        (options.output, options.emit, options.passes) =
            (self.scratch.path().join("out"), vec![Emit::Object], Passes::None);
        let manifest = waveport::compile(&options)?.manifest().clone();
        if manifest.files.iter().any(|file| !file.code_objects.is_empty()) {
            return Ok(Ok(manifest));
        }
        self.blame(&program, &manifest.findings).map_err(Error::Usage)?;
        let mut findings = manifest.findings;
        findings.iter_mut().for_each(|finding| self.shorten(&mut finding.location));
        Ok(Err(findings))
    }

    fn is_written(&self, location: &Location) -> bool {
        Path::new(&location.file).starts_with(&self.scratch)
    }

    /// If all errors are in the written program, they are the fault of what it was written from.
    fn blame(&self, program: &Program, findings: &[Finding]) -> Result<(), String> {
        let errors = || findings.iter().filter(|finding| finding.is_error());
        let fault = errors().find_map(|error| program.fault_at(error.location.line, &error.message));
        fault.filter(|_| errors().all(|error| self.is_written(&error.location))).map_or(Ok(()), Err)
    }

    /// Runs the port once more, so that it saves its buffers.
    fn first_mismatch(
        &self,
        file: &LaunchFile,
        port: &Options,
        mut execution: RunOptions,
        tolerance: Tolerance,
    ) -> Result<Option<Explanation>, Error> {
        execution.arguments.push("save".into());
        let mut port = port.clone();
        // With one block at a time, atomics happen in the order that was verified.
        port.jobs = Some(std::num::NonZeroUsize::MIN);
        waveport::run(&port, &execution)?;
        for (name, buffer) in &file.buffers {
            let Some(expected) = &buffer.expected else { continue };
            let path = self.scratch.path().join(program::result_name(name));
            if let Some(words) = expected.mismatch(&fs::read(&path).map_err(Error::io(&path))?, tolerance) {
                let mut explanation = Explanation::default();
                explanation.title = format!("the buffer `{name}` is not as expected: {words}");
                explanation
                    .notes
                    .push("the port agrees with the reference, so the CUDA gives this too".to_owned());
                return Ok(Some(explanation));
            }
        }
        Ok(None)
    }

    /// The written program is gone by the time that anyone reads of it.
    fn speak_of_the_users_files(&self, verification: &mut Verification) {
        let Verification { findings, verdict, unset_reads, flaws, .. } = verification;
        findings.retain(|finding| finding.is_error() || !self.is_written(&finding.location));
        findings.iter_mut().for_each(|finding| self.shorten(&mut finding.location));
        let explanation = match verdict {
            Verdict::Differ(explanation) | Verdict::Inconclusive(explanation) => Some(explanation),
            _ => None,
        };
        for Explanation { places, .. } in unset_reads.iter_mut().chain(flaws).chain(explanation) {
            places.retain(|place| !self.is_written(&place.location));
            places.iter_mut().for_each(|place| self.shorten(&mut place.location));
        }
    }

    fn shorten(&self, location: &mut Location) {
        if let Ok(inside) = Path::new(&location.file).strip_prefix(&self.here) {
            location.file = inside.display().to_string();
        }
    }
}

fn is_host_unit(input: &Path) -> bool {
    let ending = input.extension().unwrap_or_default();
    ["c", "cc", "cpp", "cxx", "c++"].iter().any(|host| ending.eq_ignore_ascii_case(host))
}
