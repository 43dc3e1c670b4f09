//! The command line.

mod args;
mod cache;
mod check;
mod compile;
mod devices;
mod hipify;
mod render;
mod review;
mod run;
mod sarif;
mod serve;
mod toolkit;
mod verify;

use clap::{CommandFactory, Parser, Subcommand};
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use waveport::{Error, internal};

/// Some input has an error, or a comparison fails.
const FAILURE: u8 = 1;
/// The call is wrong, or the toolchain is missing.
const WRONG_CALL: u8 = 2;

/// Compiles CUDA into HIP that keeps CUDA's results on AMD's 64-lane wavefronts
#[derive(Parser)]
#[command(
    name = "waveport",
    version,
    after_help = "Examples:
  waveport setup                     # once, unless ROCm is installed
  waveport check kernels             # what cannot be ported faithfully?
  waveport compile kernels -o out    # HIP and code objects for gfx942
  waveport run main.cu               # on the CPU device
  waveport verify main.cu            # does the port compute what the CUDA does?
  waveport toolkit ~/cuda-amd        # an nvcc for a project's own build
  waveport serve                     # all of this on a local web page"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Port and compile files or directories
    Compile(Box<compile::Args>),
    /// Report what cannot be ported faithfully, and write nothing
    Check(Box<check::Args>),
    /// Port, build and run a whole program on the CPU device
    Run(Box<run::Args>),
    /// Compare a program's port with a reference that has 32-lane wavefronts
    Verify(Box<verify::Args>),
    /// Make a folder shaped like CUDA's, with which a project builds by its own Makefile or CMake
    Toolkit(toolkit::Args),
    /// Port, compile and link, with nvcc's options
    #[command(disable_help_flag = true)]
    Nvcc,
    /// Port files as hipify-perl does, with its options
    #[command(disable_help_flag = true)]
    Hipify,
    /// List the CPU device, the GPUs and the parts of the toolchain
    Devices(devices::Args),
    #[command(name = waveport_runtime::formats::wire::COMMAND, hide = true)]
    CpuDevice { version: u32 },
    /// Show or clear the cache
    Cache(cache::Args),
    /// Port, edit and verify on a local web page
    Serve(serve::Args),
    #[command(name = crate::serve::JOB_COMMAND, hide = true)]
    ServeJob,
    /// Fetch ROCm's headers and device libraries into a per-user folder, unless ROCm is installed
    Setup {
        /// Fetch NVRTC and CUDA's headers too, for NVIDIA's targets, unless NVRTC is installed
        #[arg(long)]
        nvrtc: bool,
    },
    /// Print a script that completes waveport's arguments in a shell
    #[command(after_help = "Examples:
  waveport completions bash > ~/.local/share/bash-completion/completions/waveport
  waveport completions zsh > ~/.zfunc/_waveport
  waveport completions fish > ~/.config/fish/completions/waveport.fish")]
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    // The tools that waveport stands in for follow none of clap's rules.
    let result = if let Some(words) = arguments_of("nvcc", "nvcc") {
        Ok(toolkit::nvcc(words))
    } else if let Some(words) = arguments_of("hipify-perl", "hipify") {
        hipify::run(words)
    } else if std::env::args_os().next().is_some_and(|name| name == internal::nvrtc::NAME) {
        toolkit::nvrtc()
    } else {
        run(Cli::parse_from(args::with_nvcc_spellings(std::env::args_os())).command)
    };
    result.unwrap_or_else(|error| {
        render::say(format_args!("error: {error}"));
        ExitCode::from(WRONG_CALL)
    })
}

fn run(command: Command) -> Result<ExitCode, Error> {
    match command {
        Command::Toolkit(args) => toolkit::run(args),
        Command::Nvcc => Ok(toolkit::nvcc(Vec::new())),
        Command::Hipify => hipify::run(Vec::new()),
        Command::Compile(args) => compile::run(*args),
        Command::Check(args) => check::run(*args),
        Command::Run(args) => run::run(*args),
        Command::Verify(args) => verify::run(*args),
        Command::Devices(args) => devices::run(args),
        Command::CpuDevice { version } => internal::serve_cpu_device(version).map(|()| ExitCode::SUCCESS),
        Command::Serve(args) => serve::run(args),
        Command::ServeJob => crate::serve::do_job().map(|()| ExitCode::SUCCESS),
        Command::Cache(args) => cache::run(args),
        Command::Setup { nvrtc } => setup(nvrtc),
        Command::Completions { shell } => completions(shell),
    }
}

/// The arguments of another tool that waveport stands in for, if it is called by that name or with that subcommand.
fn arguments_of(program: &str, subcommand: &str) -> Option<Vec<OsString>> {
    let mut words = std::env::args_os();
    let is_called = Path::new(&words.next()?).ends_with(program) || words.next()? == subcommand;
    is_called.then(|| words.collect())
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode, Error> {
    // The generator would offer the hidden subcommands too, and panic on a closed pipe.
    let (all, mut script) = (Cli::command(), Vec::new());
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("waveport").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    clap_complete::generate(shell, &mut command, "waveport", &mut script);
    render::print(script).map(|()| ExitCode::SUCCESS)
}

fn setup(with_nvrtc: bool) -> Result<ExitCode, Error> {
    let found = internal::setup(|message| render::say(message))?;
    let parts = [
        ("clang", &found.clang),
        ("lld", &found.lld),
        ("ROCm", &found.rocm.root),
        ("device libraries", &found.rocm.device_libraries),
    ];
    parts.into_iter().for_each(|(part, path)| render::say(format_args!("{part}: {}", path.display())));
    if with_nvrtc {
        let nvrtc = internal::setup_nvrtc(|message| render::say(message))?;
        render::say(format_args!("NVRTC: {}", nvrtc.library.display()));
    }
    Ok(ExitCode::SUCCESS)
}
