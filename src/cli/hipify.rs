//! `waveport hipify`, which is also what a link named `hipify-perl` runs.

use super::{FAILURE, render};
use clap::Parser;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use waveport::internal::{HipifiedPort, hipify, write_file};
use waveport::{Error, Finding, Options};

/// Port files as hipify-perl does, with CUDA's results. Each option takes one dash or two
#[derive(Parser)]
#[command(
    name = "waveport hipify",
    version,
    after_help = "Examples:
  waveport hipify kernel.cu > kernel.hip
  waveport hipify -inplace src/*.cu src/*.cuh    # keeps each original as FILE.prehip"
)]
pub struct Args {
    /// Without -inplace or -o, their ports go to standard output
    #[arg(value_name = "FILE", required = true)]
    inputs: Vec<PathBuf>,
    /// Write the port here
    #[arg(short, long = "o", value_name = "FILE", conflicts_with = "inplace")]
    output: Option<PathBuf>,
    /// Replace each file, and keep the original as FILE.prehip
    #[arg(long)]
    inplace: bool,
    /// Print no warnings
    #[arg(long)]
    quiet_warnings: bool,
    /// Print how much of each file changes
    #[arg(long)]
    print_stats: bool,
    /// Write no port
    #[arg(long)]
    no_output: bool,
    /// Both -no-output and -print-stats
    #[arg(long)]
    examine: bool,
    /// Pass over the files in these folders
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    exclude_dirs: Vec<PathBuf>,
    /// Pass over these files
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    exclude_files: Vec<PathBuf>,
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// The C++ standard
    #[arg(long, value_name = "NAME")]
    std: Option<String>,
    /// hipify-perl's options for what is always done
    #[arg(long, hide = true, alias = "cuda-kernel-execution-syntax", action = clap::ArgAction::Count)]
    experimental: u8,
}

pub fn run(arguments: Vec<OsString>) -> Result<ExitCode, Error> {
    let args = Args::parse_from(
        [OsString::from("hipify")].into_iter().chain(arguments.into_iter().map(with_two_dashes)),
    );
    let inputs: Vec<_> = args.inputs.iter().filter(|input| !args.excludes(input)).collect();
    if args.output.is_some() && inputs.len() > 1 {
        return Err(Error::Usage("-o takes one input; -inplace replaces several".to_owned()));
    }
    if let Some(folder) = inputs.iter().find(|input| input.is_dir()) {
        return Err(Error::Usage(format!(
            "{} is a folder: name its files, or use `waveport compile`",
            folder.display()
        )));
    }
    if inputs.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    let mut options = Options::new(inputs, "");
    (options.include_dirs, options.defines) = (args.include.clone(), args.define.clone());
    options.standard = args.std.clone().unwrap_or(options.standard);
    let mut result = hipify(&options)?;
    if let Some(output) = &args.output
        && result.sources.iter().any(|source| is_within(source, output))
    {
        return Err(Error::Usage(format!("-o would overwrite the input {}", output.display())));
    }
    result.findings.retain(|finding| finding.is_error() || !args.quiet_warnings);
    render::errors_and_warnings(&result.findings);
    let has_errors = result.findings.iter().any(Finding::is_error);
    for port in &result.ports {
        if args.print_stats || args.examine {
            let (edits, calls) =
                (render::counted(port.edits, "edit"), render::counted(port.calls.len(), "CUDA function"));
            render::say(format_args!("info: {}: {edits}, {calls}", port.path.display()));
            port.calls.iter().for_each(|name| render::say(format_args!("  {name}")));
        }
        // A port with errors may lack fixes, and so must not take its source's place.
        if !(args.no_output || args.examine || args.inplace && has_errors) {
            args.write(port)?;
        }
    }
    Ok(if has_errors { ExitCode::from(FAILURE) } else { ExitCode::SUCCESS })
}

fn with_two_dashes(word: OsString) -> OsString {
    let is_long = |text: &&str| {
        let name = text.strip_prefix('-').and_then(|rest| rest.split('=').next()).unwrap_or_default();
        name.len() > 1 && name.starts_with(|first: char| first.is_ascii_lowercase())
    };
    word.to_str().filter(is_long).map(|text| format!("-{text}").into()).unwrap_or(word)
}

/// Whether `path` is `other`, or lies under it.
fn is_within(path: &Path, other: &Path) -> bool {
    path.canonicalize()
        .ok()
        .zip(other.canonicalize().ok())
        .is_some_and(|(path, other)| path.starts_with(other))
}

impl Args {
    fn excludes(&self, input: &Path) -> bool {
        self.exclude_dirs.iter().chain(&self.exclude_files).any(|excluded| is_within(input, excluded))
            || self.exclude_files.iter().any(|name| input.ends_with(name))
    }

    fn write(&self, HipifiedPort { path, text, .. }: &HipifiedPort) -> Result<(), Error> {
        if !self.inplace {
            return self.output.as_ref().map_or_else(
                || render::print(text),
                |output| write_file(output, text).map_err(Error::io(output)),
            );
        }
        keep_original(path, text)?;
        write_file(path, text).map_err(Error::io(path))
    }
}

/// Copies a file to `FILE.prehip` before its port replaces it. If that holds another text, from an earlier call, the
/// copy is `FILE.2.prehip`, and so on.
fn keep_original(path: &Path, port: &[u8]) -> Result<(), Error> {
    let original = fs::read(path).map_err(Error::io(path))?;
    for number in 1.. {
        let mut copy = path.as_os_str().to_owned();
        copy.push(if number == 1 { ".prehip".to_owned() } else { format!(".{number}.prehip") });
        if Path::new(&copy).symlink_metadata().is_err() {
            fs::copy(path, &copy).map_err(Error::io(copy.as_ref()))?;
            break;
        }
        if original == port || fs::read(&copy).is_ok_and(|kept| kept == original) {
            break;
        }
    }
    Ok(())
}
