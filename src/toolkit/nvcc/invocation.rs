//! What a command line of nvcc asks for.

use super::options::{Effect, Spelled, Takes, recognise};
use crate::Error;
use crate::cuda_release::capability;
use crate::project::command::{forwarded_words, response_file, split_list};
use std::collections::VecDeque;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

/// The last step. Of several that a command names, the earliest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Dependencies,
    Preprocess,
    Text,
    /// With the ending of its file.
    Image(&'static str),
    Compile,
    Archive,
    DeviceLink,
    #[default]
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Cuda,
    C,
    Cxx,
}

#[derive(Default)]
pub struct Dependencies {
    pub with_system: bool,
    /// Whether each compilation writes them on the side.
    pub with_object: bool,
    pub with_phony_targets: bool,
    pub file: Option<PathBuf>,
    pub target: Option<String>,
}

/// What is to be printed in place of any work.
#[derive(Clone, Copy)]
pub enum Question {
    Help,
    Version,
    Architectures(&'static str),
}

#[derive(Default)]
pub struct Invocation {
    pub question: Option<Question>,
    pub phase: Phase,
    /// Whether `-dlink` is given, as it may be beside `-lib`.
    pub asks_for_device_link: bool,
    pub skips_device_link: bool,
    pub inputs: Vec<PathBuf>,
    language: Option<Language>,
    pub output: Option<PathBuf>,
    pub output_folder: PathBuf,
    /// nvcc's own options that decide what a CUDA file means.
    pub meaning: Vec<String>,
    /// The host compiler's spelling of those that its preprocessor needs.
    pub preprocessor: Vec<String>,
    pub standard: Option<String>,
    pub host_flags: Vec<String>,
    pub host_compiler: Option<PathBuf>,
    pub archiver: Option<PathBuf>,
    pub archiver_flags: Vec<String>,
    /// In the order of the command, with the libraries among them.
    pub linker_flags: Vec<String>,
    pub dependencies: Dependencies,
    pub keeps_port: bool,
    pub keep_folder: PathBuf,
    /// One, unless the command asks for more: Make gives each command one core. `None` is one for each core.
    pub threads: Option<NonZeroUsize>,
    pub hides_warnings: bool,
    pub is_verbose: bool,
    pub is_dry_run: bool,
    pub runs: bool,
    pub run_arguments: Vec<String>,
}

fn wrong(message: impl ToString) -> Error {
    Error::Usage(message.to_string())
}

impl Invocation {
    pub fn parse(words: Vec<String>) -> Result<Self, Error> {
        let mut invocation = Self { threads: Some(NonZeroUsize::MIN), ..Self::default() };
        let (mut words, mut option_files) = (VecDeque::from(words), 0);
        let (mut unknown, mut forwards_unknown) = (None, false);
        while let Some(word) = words.pop_front() {
            let option = recognise(&word).or_else(|| {
                let value = Some(word.strip_prefix('@')?);
                Some(Spelled {
                    name: "options-file",
                    takes: Takes::Value,
                    effect: Effect::OptionsFile,
                    value,
                })
            });
            let Some(option) = option else {
                if word.starts_with('-') {
                    invocation.add_host_flags(vec![word.clone()]);
                    unknown.get_or_insert(word);
                } else {
                    invocation.inputs.push(word.into());
                }
                continue;
            };
            let value = value_of(option, &mut words)?;
            match option.effect {
                Effect::ForwardUnknown => forwards_unknown = true,
                Effect::OptionsFile => {
                    for name in split_list(&value).iter().rev() {
                        let inside = response_file(Path::new(name), option_files).map_err(wrong)?;
                        inside.into_iter().rev().for_each(|word| words.push_front(word));
                        option_files += 1;
                    }
                }
                _ => invocation.apply(option, value).map_err(wrong)?,
            }
        }
        match unknown.filter(|_| !forwards_unknown) {
            Some(word) => Err(wrong(format!(
                "unknown option `{word}`; if it is the host compiler's, put -Xcompiler before it"
            ))),
            None => Ok(invocation),
        }
    }

    fn apply(&mut self, option: Spelled<'_>, value: String) -> io::Result<()> {
        let name = option.name;
        let spelled =
            if option.takes == Takes::Nothing { format!("--{name}") } else { format!("--{name}={value}") };
        match option.effect {
            Effect::Stop(phase) => {
                self.phase = self.phase.min(phase);
                self.asks_for_device_link |= phase == Phase::DeviceLink;
            }
            Effect::Compile { is_relocatable } => {
                self.phase = self.phase.min(Phase::Compile);
                self.meaning.push(format!("-rdc={is_relocatable}"));
            }
            Effect::Meaning => {
                check_architecture(name, &value)?;
                self.meaning.push(spelled);
            }
            Effect::Preprocessor(flag) => {
                self.preprocessor
                    .extend(split_list(&value).into_iter().flat_map(|item| [flag.to_owned(), item]));
                self.meaning.push(spelled);
            }
            Effect::DefaultStream => {
                self.preprocessor.extend(
                    (value == "per-thread").then(|| "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1".to_owned()),
                );
                self.meaning.push(spelled);
            }
            Effect::DeviceDebug => self.meaning.push("-D__CUDACC_DEBUG__".to_owned()),
            Effect::Standard => self.standard = Some(value),
            Effect::Language => {
                self.language = Some(match &value[..] {
                    "c" => Language::C,
                    "c++" => Language::Cxx,
                    _ => Language::Cuda,
                })
            }
            Effect::Output => self.output = Some(value.into()),
            Effect::OutputFolder => self.output_folder = value.into(),
            Effect::Optimisation => self.host_flags.push(format!("-O{value}")),
            Effect::HostFlag(flag) => self.host_flags.push(format!("{flag}{value}")),
            Effect::HostFlags => self.add_host_flags(forwarded_words(&value)?),
            Effect::HostCompiler => self.host_compiler = Some(value.into()),
            Effect::Archiver => self.archiver = Some(value.into()),
            Effect::ArchiverFlags => self.archiver_flags.extend(forwarded_words(&value)?),
            Effect::LinkerFlags => self
                .linker_flags
                .extend(forwarded_words(&value)?.into_iter().flat_map(|flag| ["-Xlinker".to_owned(), flag])),
            // This is the one option of NVIDIA's assembler that changes a result.
            Effect::AssemblerFlags if value.contains("fmad") && value.contains("false") => {
                self.meaning.push("--fmad=false".to_owned())
            }
            Effect::Library => {
                self.linker_flags.extend(split_list(&value).iter().map(|name| format!("-l{name}")))
            }
            Effect::LibraryFolder => {
                self.linker_flags.extend(split_list(&value).iter().map(|path| format!("-L{path}")))
            }
            Effect::Shared => self.linker_flags.push("-shared".to_owned()),
            Effect::NoDeviceLink => self.skips_device_link = true,
            Effect::Dependencies { with_system, with_object } => {
                (self.dependencies.with_system, self.dependencies.with_object) = (with_system, with_object);
                self.phase = if with_object { self.phase } else { Phase::Dependencies };
            }
            Effect::DependencyFile => self.dependencies.file = Some(value.into()),
            Effect::DependencyTarget => self.dependencies.target = Some(value),
            Effect::PhonyTargets => self.dependencies.with_phony_targets = true,
            Effect::Keep => self.keeps_port = true,
            Effect::KeepFolder => self.keep_folder = value.into(),
            Effect::Threads => {
                let count = value
                    .parse()
                    .map_err(|_| io::Error::other(format!("--threads takes a number, not `{value}`")))?;
                self.threads = NonZeroUsize::new(count);
            }
            Effect::NoWarnings => {
                self.hides_warnings = true;
                self.host_flags.push("-w".to_owned());
            }
            Effect::Verbose => self.is_verbose = true,
            Effect::DryRun => self.is_dry_run = true,
            Effect::Run => self.runs = true,
            Effect::RunArguments => self.run_arguments.extend(forwarded_words(&value)?),
            Effect::Help => self.question = Some(Question::Help),
            Effect::Version => self.question = Some(Question::Version),
            Effect::List(start) => self.question = Some(Question::Architectures(start)),
            Effect::Refused => {
                return Err(io::Error::other(format!(
                    "--{name} is not supported: it has no counterpart for AMD's GPUs"
                )));
            }
            Effect::None | Effect::AssemblerFlags | Effect::ForwardUnknown | Effect::OptionsFile => {}
        }
        Ok(())
    }

    /// The host's compiler never reads a CUDA file, so its flags for dependencies count as nvcc's own.
    fn add_host_flags(&mut self, flags: Vec<String>) {
        let mut flags = flags.into_iter();
        while let Some(flag) = flags.next() {
            match &flag[..] {
                "-MD" | "-MMD" => {
                    (self.dependencies.with_object, self.dependencies.with_system) = (true, flag == "-MD")
                }
                "-MP" => self.dependencies.with_phony_targets = true,
                "-MF" => self.dependencies.file = flags.next().map(PathBuf::from),
                "-MT" | "-MQ" => self.dependencies.target = flags.next(),
                _ if flag.starts_with("-Wl,") || flag.starts_with("-l") || flag.starts_with("-L") => {
                    self.linker_flags.push(flag)
                }
                _ => self.host_flags.push(flag),
            }
        }
    }

    /// `None` for an input of the linker.
    pub fn language_of(&self, input: &Path) -> Result<Option<Language>, Error> {
        let name = input.file_name().unwrap_or_default().to_string_lossy();
        match (name.rsplit_once('.').map(|(_, ending)| ending), self.language) {
            (Some("o" | "obj" | "lo" | "a" | "lib" | "so"), _) => Ok(None),
            _ if name.contains(".so.") => Ok(None),
            (_, Some(language)) => Ok(Some(language)),
            (Some("cu" | "hip"), _) => Ok(Some(Language::Cuda)),
            (Some("c"), _) => Ok(Some(Language::C)),
            (Some("cc" | "cpp" | "cxx" | "c++" | "C"), _) => Ok(Some(Language::Cxx)),
            _ => Err(wrong(format!(
                "{} is no source, object or library; -x names a language",
                input.display()
            ))),
        }
    }
}

/// Empty for an option that takes none.
fn value_of(option: Spelled<'_>, rest: &mut VecDeque<String>) -> Result<String, Error> {
    let name = option.name;
    if option.takes == Takes::Nothing {
        return Ok(String::new());
    }
    let value = option.value.map(str::to_owned).or_else(|| rest.pop_front());
    match (value, option.takes) {
        (None, _) => Err(wrong(format!("--{name} needs a value"))),
        (Some(value), Takes::OneOf(allowed)) if !allowed.contains(&&value[..]) => {
            Err(wrong(format!("--{name} takes {}, not `{value}`", allowed.join(" or "))))
        }
        (Some(value), _) => Ok(value),
    }
}

fn check_architecture(option: &str, value: &str) -> io::Result<()> {
    let items = split_list(value);
    let named = match option {
        "gpu-architecture" if !matches!(value, "native" | "all" | "all-major") => value,
        "generate-code" => items.iter().find_map(|item| item.strip_prefix("arch=")).unwrap_or_default(),
        _ => return Ok(()),
    };
    capability(named)
        .map(drop)
        .map_err(|expected| io::Error::other(format!("--{option}={value}: {expected}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::command::split;

    fn parse(command: &str) -> Result<Invocation, String> {
        Invocation::parse(split(command).unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn each_tool_gets_its_own_flags() {
        let command = r#"-dc a.cu -O2 -Xcompiler ,\"-g\",-MMD -Ia,b -lm,z -Xlinker -rpath,/x -fPIC --forward-unknown-opts"#;
        let invocation = parse(command).unwrap();
        assert_eq!(invocation.phase, Phase::Compile);
        assert_eq!(invocation.meaning, ["-rdc=true", "--include-path=a,b"]);
        assert_eq!(invocation.preprocessor, ["-I", "a", "-I", "b"]);
        assert_eq!(invocation.host_flags, ["-O2", "-g", "-fPIC"]);
        assert_eq!(invocation.linker_flags, ["-lm", "-lz", "-Xlinker", "-rpath", "-Xlinker", "/x"]);
        assert!(invocation.dependencies.with_object);
    }

    #[test]
    fn no_option_is_dropped_in_silence() {
        let cases = [
            ("-fPIC", "unknown option `-fPIC`"),
            ("--ftz=yes", "--ftz takes true or false"),
            ("-m32", "--machine takes 64"),
            ("-arch=gfx942", "such as sm_80"),
            ("-gencode code=sm_80", "such as sm_80"),
            ("-optix-ir", "not supported"),
            ("-o", "needs a value"),
            ("-optf /absent", "/absent"),
        ];
        for (command, message) in cases {
            assert!(parse(command).err().is_some_and(|error| error.contains(message)), "{command}");
        }
    }
}
