//! The source, target and pass options that the commands share.

use super::render;
use bytesize::ByteSize;
use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;
use strum::VariantNames;
use waveport::internal::{CACHE_LIMIT, MEMORY_LIMIT, TIME_LIMIT, native_targets};
use waveport::{Cache, FindingId, Options, Passes, Target, Times};

/// Lets clap list and check the names of an enum that does not depend on clap.
pub fn by_name<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

/// Gives a second dash to the options that nvcc spells with one, since clap would read them as several letters.
pub fn with_nvcc_spellings(words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut words: Vec<_> = words.collect();
    if words
        .get(1)
        .is_some_and(|command| ["compile", "check", "run", "verify"].iter().any(|name| command == name))
    {
        for word in words.iter_mut().take_while(|word| *word != "--") {
            if let Some(text) =
                word.to_str().filter(|text| matches!(text.split('=').next(), Some("-std" | "-fmad")))
            {
                *word = format!("-{text}").into();
            }
        }
    }
    words
}

/// What one name stands for. Behind this name, clap does not take it for a group of values.
pub type Architectures = Vec<Target>;

pub fn architectures() -> impl TypedValueParser<Value = Architectures> {
    let names = PossibleValuesParser::new(Target::VARIANTS.iter().chain(&["native"]));
    names.try_map(|name| name.parse().map_or_else(|_| native_targets(), |it| Ok(vec![it])))
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// For people
    #[value(alias = "table")]
    Text,
    /// On standard output
    Json,
}

#[derive(clap::Args)]
pub struct CacheArgs {
    /// The cache's folder [default: waveport in the user's cache folder]
    #[arg(long, value_name = "DIR", env = "WAVEPORT_CACHE_DIR", global = true)]
    cache_dir: Option<PathBuf>,
    /// Evict from the cache beyond this size
    #[arg(long, value_name = "SIZE", env = "WAVEPORT_CACHE_LIMIT", global = true, default_value_t = ByteSize(CACHE_LIMIT))]
    pub cache_limit: ByteSize,
}

impl CacheArgs {
    pub fn cache(&self) -> Cache {
        self.cache_dir.clone().map_or(Cache::User, Cache::Folder)
    }
}

/// What the sources are told of the GPU and of CUDA.
#[derive(clap::Args)]
pub struct CudaArgs {
    /// The value of __CUDA_ARCH__, such as sm_70 [default: that of the build's -arch or -gencode, or sm_90]
    #[arg(long, value_name = "sm_NN", value_parser = waveport::internal::capability)]
    pub cuda_arch: Option<u32>,
    /// The release that CUDA's version macros report
    #[arg(long, value_name = "X.Y", default_value_t)]
    pub cuda_version: waveport::CudaRelease,
}

#[derive(clap::Args)]
pub struct SourceArgs {
    /// The GPUs to compile for; native is those of this machine
    #[arg(long, value_delimiter = ',', default_value = "gfx942", value_parser = architectures())]
    arch: Vec<Architectures>,
    /// Compile this instance of a kernel template too, such as 'kernel<float>'
    #[arg(long, value_name = "INSTANCE")]
    instantiate: Vec<String>,
    /// The lowering passes: none, default, or a list of names
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "default")]
    passes: Vec<String>,
    /// Leave a pass out
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    disable_pass: Vec<String>,
    /// Leave out one of the fixes that keep CUDA's results
    #[arg(long, value_name = "NAME", value_delimiter = ',', hide = true)]
    disable_fix: Vec<String>,
    /// State that the inputs are all the code that is ever linked with them, so that passes may tune any kernel
    #[arg(long)]
    whole_program: bool,
    /// Whether a multiply and an add may contract into one operation
    #[arg(long, value_name = "BOOL", default_value = "true", action = clap::ArgAction::Set)]
    fmad: bool,
    /// Let passes change the order of floating-point sums
    #[arg(long)]
    reassociate: bool,
    /// Drop the passes and fusions that made kernels slower, by this file from waveport-time
    #[arg(long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Times::read))]
    gpu_times: Vec<Times>,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Take each file's -I, -D and standard from this compile_commands.json, or the one in this folder
    #[arg(short = 'p', long, value_name = "FILE")]
    compile_commands: Option<PathBuf>,
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// The C++ standard
    #[arg(long, value_name = "c++NN", default_value = "c++17")]
    std: String,
    #[command(flatten)]
    cuda: CudaArgs,
    /// Pass over the files in input directories that match, as in .gitignore
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Leave out the findings with this id
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = by_name::<FindingId>(), hide_possible_values = true)]
    allow: Vec<FindingId>,
    /// Give up on a file when one step takes this long for each target, or all of them ten times as long
    #[arg(long, value_name = "SECONDS", default_value_t = TIME_LIMIT.as_secs())]
    time_limit: u64,
    /// Give up on a file for which a process needs more memory than this
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(MEMORY_LIMIT))]
    memory_limit: ByteSize,
    #[command(flatten)]
    cache: CacheArgs,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
}

pub fn passes(names: Vec<String>) -> Passes {
    match names.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["default"] => Passes::Default,
        ["none"] => Passes::None,
        _ => Passes::Only(names),
    }
}

impl SourceArgs {
    pub fn options(self, inputs: Vec<PathBuf>, output: PathBuf) -> Options {
        for folder in self.include.iter().filter(|folder| !folder.is_dir()) {
            render::say(format_args!("warning: -I names {}, which is not a folder", folder.display()));
        }
        let mut options = Options::new(inputs, output);
        (options.exclude, options.compile_commands) = (self.exclude, self.compile_commands);
        (options.targets, options.instantiate) = (self.arch.concat(), self.instantiate);
        (options.passes, options.disabled_passes) = (passes(self.passes), self.disable_pass);
        (options.cuda_arch, options.cuda_release) = (self.cuda.cuda_arch, self.cuda.cuda_version);
        options.whole_program = self.whole_program;
        (options.disabled_fixes, options.gpu_times) = (self.disable_fix, self.gpu_times);
        (options.fmad, options.reassociate) = (self.fmad, self.reassociate);
        (options.include_dirs, options.defines, options.standard) = (self.include, self.define, self.std);
        options.cache = if self.no_cache { Cache::Off } else { self.cache.cache() };
        options.cache_limit = self.cache.cache_limit.0;
        (options.time_limit, options.memory_limit) =
            (Duration::from_secs(self.time_limit), self.memory_limit.0);
        (options.allowed, options.jobs) = (self.allow, self.jobs);
        options
    }
}
