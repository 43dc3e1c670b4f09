//! Stands in for nvcc. CUDA files are ported and compiled here; the host's compiler takes the others, and links.

mod cuda;
mod invocation;
mod link;
mod options;

pub(super) use cuda::module_text;

use super::Toolkit;
use crate::cuda_release::DEFAULT_CAPABILITY;
use crate::project::command;
use crate::toolchain::Toolchain;
use crate::{CudaRelease, Error, Finding, files};
use invocation::{Invocation, Language, Phase, Question};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use tempfile::TempDir;

const HELP: &str = "Usage: nvcc [OPTION]... FILE...

Ports CUDA to HIP, compiles it and links it, with the options of NVIDIA's nvcc in all their spellings.
Those that change results are honoured, and one that is unknown is an error.
`waveport toolkit --help` says how to choose the GPU.
";
const ARCHITECTURES: [u32; 16] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 120];

/// Why a command ends early.
pub enum Stop {
    Error(Error),
    /// A step has failed, and has said why. This is the exit status.
    Failed(u8),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// Does what nvcc does with these arguments. `report` is given the findings of each CUDA file.
pub fn run(arguments: Vec<OsString>, report: &dyn Fn(&[Finding])) -> Result<(), Stop> {
    run_with(Toolkit::find()?, with_environment(arguments)?, report)
}

pub(super) fn run_with(
    toolkit: Toolkit,
    words: Vec<String>,
    report: &dyn Fn(&[Finding]),
) -> Result<(), Stop> {
    let invocation = Invocation::parse(words)?;
    if let Some(question) = invocation.question {
        print(answer(question, toolkit.config.cuda_release).as_bytes());
        return Ok(());
    }
    let nvcc = Nvcc {
        invocation,
        toolkit,
        toolchain: Toolchain::find()?,
        scratch: files::scratch_folder()?,
        report,
    };
    nvcc.describe_toolkit();
    nvcc.build()
}

fn with_environment(arguments: Vec<OsString>) -> Result<Vec<String>, Error> {
    let from = |variable: &str| {
        let words = command::split(&std::env::var(variable).unwrap_or_default());
        words.map_err(|error| Error::Usage(format!("{variable}: {error}")))
    };
    let refuse = |word: OsString| Error::Usage(format!("`{}` is not UTF-8", word.display()));
    let own =
        arguments.into_iter().map(|word| word.into_string().map_err(refuse)).collect::<Result<_, _>>()?;
    Ok([from("NVCC_PREPEND_FLAGS")?, own, from("NVCC_APPEND_FLAGS")?].concat())
}

fn answer(question: Question, release: CudaRelease) -> String {
    match question {
        Question::Help => HELP.to_owned(),
        // Build systems know nvcc by its first line, and take the release from the fourth.
        Question::Version => format!(
            "nvcc: NVIDIA (R) Cuda compiler driver\nThis is waveport, which stands in for it and is not NVIDIA's\n\
             Built for AMD's GPUs\nCuda compilation tools, release {release}, V{release}.0\nBuild waveport_{}\n",
            env!("CARGO_PKG_VERSION")
        ),
        Question::Architectures(start) => ARCHITECTURES.map(|number| format!("{start}{number}\n")).concat(),
    }
}

/// A closed pipe ends the printing, not the program.
fn print(bytes: &[u8]) {
    let _ = std::io::stdout().write_all(bytes);
}

struct Nvcc<'a> {
    invocation: Invocation,
    toolkit: Toolkit,
    toolchain: Toolchain,
    scratch: TempDir,
    report: &'a dyn Fn(&[Finding]),
}

/// One source file, and where what is made of it goes.
struct Compilation<'a> {
    source: &'a Path,
    /// `None` is standard output.
    output: Option<PathBuf>,
    /// The target of its dependencies.
    target: String,
    /// Where they go if they are written on the side.
    depfile: Option<PathBuf>,
}

impl Nvcc<'_> {
    fn build(&self) -> Result<(), Stop> {
        let Invocation { inputs, phase, output, .. } = &self.invocation;
        let languages =
            inputs.iter().map(|input| self.invocation.language_of(input)).collect::<Result<Vec<_>, _>>()?;
        let fault = if inputs.is_empty() {
            Some("there is no input file")
        } else if *phase <= Phase::Compile && output.is_some() && languages.iter().flatten().count() > 1 {
            Some("-o names one file, so there must be one source unless they are linked")
        } else if output
            .as_deref()
            .and_then(files::id)
            .is_some_and(|id| inputs.iter().any(|input| files::id(input) == Some(id)))
        {
            Some("the output would overwrite an input")
        } else {
            None
        };
        if let Some(fault) = fault {
            return Err(Error::Usage(fault.to_owned()).into());
        }
        let mut objects = Vec::new();
        for (index, (source, language)) in inputs.iter().zip(languages).enumerate() {
            let Some(language) = language else {
                objects.push(source.clone());
                continue;
            };
            let compilation = self.plan(source, index);
            match language {
                Language::Cuda => self.compile_cuda(&compilation)?,
                _ => self.compile_for_host(&compilation, language)?,
            }
            objects.extend(compilation.output);
        }
        if *phase > Phase::Compile { self.link(objects) } else { Ok(()) }
    }

    fn plan<'a>(&self, source: &'a Path, index: usize) -> Compilation<'a> {
        let Invocation { phase, output, output_folder, dependencies, .. } = &self.invocation;
        let named = |ending| {
            output_folder.join(Path::new(source.file_name().unwrap_or_default()).with_extension(ending))
        };
        let given_or = |ending| output.clone().unwrap_or_else(|| named(ending));
        let own_output = match *phase {
            Phase::Dependencies => dependencies.file.clone().or(output.clone()),
            Phase::Preprocess => output.clone(),
            Phase::Text => Some(given_or("ptx")),
            Phase::Image(ending) => Some(given_or(ending)),
            Phase::Compile => Some(given_or("o")),
            _ => Some(self.scratch.path().join(format!("{index}.o"))),
        };
        let product = if *phase == Phase::Dependencies { named("o") } else { given_or("o") };
        Compilation {
            source,
            output: own_output,
            target: dependencies.target.clone().unwrap_or_else(|| files::display(&product)),
            depfile: dependencies
                .with_object
                .then(|| dependencies.file.clone().unwrap_or_else(|| product.with_extension("d"))),
        }
    }

    fn compile_for_host(&self, compilation: &Compilation<'_>, language: Language) -> Result<(), Stop> {
        let Invocation { phase, dependencies, preprocessor, standard, host_flags, .. } = &self.invocation;
        let mut compiler = self.host_compiler("gcc");
        let system = if dependencies.with_system { "" } else { "M" };
        match phase {
            Phase::Dependencies => compiler.arg(format!("-M{system}")),
            Phase::Preprocess => compiler.arg("-E"),
            Phase::Text | Phase::Image(_) => {
                return Err(Error::Usage(format!(
                    "{} has no device code; -x cu compiles it as CUDA",
                    compilation.source.display()
                ))
                .into());
            }
            _ => compiler.arg("-c"),
        };
        if let Some(depfile) = &compilation.depfile {
            compiler.args([&format!("-M{system}D"), "-MF"]).arg(depfile);
        }
        if *phase == Phase::Dependencies || compilation.depfile.is_some() {
            compiler
                .args(["-MT", &compilation.target])
                .args(dependencies.with_phony_targets.then_some("-MP"));
        }
        let (capability, CudaRelease { major, minor }) =
            (self.capability()?, self.toolkit.config.cuda_release);
        compiler.args(["-x", if language == Language::C { "c" } else { "c++" }, "-D__NVCC__"]);
        compiler.args([format!("-D__CUDACC_VER_MAJOR__={major}"), format!("-D__CUDACC_VER_MINOR__={minor}")]);
        compiler.args(["-D__CUDACC_VER_BUILD__=0", &format!("-DWP_CAPABILITY={capability}")]);
        compiler.args(
            standard.iter().filter(|_| language == Language::Cxx).map(|standard| format!("-std={standard}")),
        );
        compiler
            .args(host_flags)
            .args(preprocessor)
            .arg("-I")
            .arg(self.toolkit.path("include"))
            .arg(compilation.source);
        compiler.args(compilation.output.iter().flat_map(|output| [Path::new("-o"), output]));
        self.execute(&mut compiler)
    }

    /// The compute capability that the command's files are told of.
    fn capability(&self) -> Result<u32, Error> {
        let options = self.options(Path::new(""));
        let words = options.command.clone().unwrap_or_default();
        let build = command::read(words, Path::new(""), &options, &mut Default::default());
        Ok(build
            .map_err(|error| Error::Usage(error.to_string()))?
            .flags
            .capability
            .unwrap_or(DEFAULT_CAPABILITY))
    }

    /// `-ccbin` names the compiler, or the folder that holds it under its usual name.
    fn host_compiler(&self, usual_name: &str) -> Command {
        let chosen = self
            .invocation
            .host_compiler
            .clone()
            .or_else(|| std::env::var_os("NVCC_CCBIN").map(PathBuf::from));
        Command::new(match chosen {
            Some(folder) if folder.is_dir() => folder.join(usual_name),
            Some(program) => program,
            None => usual_name.into(),
        })
    }

    /// CMake finds the toolkit's folders in these lines.
    fn describe_toolkit(&self) {
        let root = self.toolkit.root.display();
        self.trace(&format!("_HERE_={root}/bin"));
        self.trace(&format!("TOP={root}"));
        self.trace(&format!("NVVMIR_LIBRARY_DIR={root}/nvvm/libdevice"));
        self.trace(&format!("PATH={}", std::env::var("PATH").unwrap_or_default()));
        self.trace(&format!("INCLUDES=\"-I{root}/include\""));
        self.trace(&format!("LIBRARIES={}", quoted(&self.library_folder_flag())));
    }

    fn library_folder_flag(&self) -> String {
        format!("-L{}", self.toolkit.path("lib64").display())
    }

    fn trace(&self, line: &str) {
        if self.invocation.is_verbose || self.invocation.is_dry_run {
            let _ = writeln!(std::io::stderr(), "#$ {line}");
        }
    }

    fn execute(&self, command: &mut Command) -> Result<(), Stop> {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        self.trace(&words.map(|word| quoted(&word.to_string_lossy())).collect::<Vec<_>>().join(" "));
        if self.invocation.is_dry_run {
            return Ok(());
        }
        let status: ExitStatus = command.status().map_err(Error::io(command.get_program().as_ref()))?;
        if status.success() { Ok(()) } else { Err(Stop::Failed(status.code().map_or(1, |code| code as u8))) }
    }
}

fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "+,-./:=_".contains(letter));
    if is_plain { word.to_owned() } else { shlex::try_quote(word).unwrap_or(word.into()).into_owned() }
}
