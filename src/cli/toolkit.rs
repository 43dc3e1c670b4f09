//! `waveport toolkit` and `waveport nvcc`.

use super::args::{Architectures, CudaArgs, architectures, by_name, passes};
use super::{FAILURE, render};
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use waveport::internal::nvcc::{self, Stop};
use waveport::internal::{Device, Toolkit, ToolkitConfig, nvrtc};
use waveport::{Error, FindingId};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  waveport toolkit ~/cuda-amd --arch gfx942     # executables for AMD, linked with ROCm
  waveport toolkit ~/cuda-cpu --device cpu      # executables that run on the CPU device
  export CUDA_HOME=~/cuda-cpu PATH=~/cuda-cpu/bin:$PATH; make && make test")]
pub struct Args {
    /// An empty folder, or a toolkit to bring up to date
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The GPUs to compile for; native is those of this machine
    #[arg(long, value_delimiter = ',', default_value = "gfx942", value_parser = architectures())]
    arch: Vec<Architectures>,
    /// What the executables run their kernels on
    #[arg(long, default_value = "amd", value_parser = by_name::<Device>())]
    device: Device,
    #[command(flatten)]
    cuda: CudaArgs,
    /// The lowering passes: none, default, or a list of names
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "default")]
    passes: Vec<String>,
    /// Leave out the findings with this id
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = by_name::<FindingId>(), hide_possible_values = true)]
    allow: Vec<FindingId>,
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    let config = ToolkitConfig {
        targets: args.arch.concat(),
        device: args.device,
        cuda_arch: args.cuda.cuda_arch,
        cuda_release: args.cuda.cuda_version,
        passes: passes(args.passes),
        allowed: args.allow,
    };
    let toolkit = Toolkit::create(&args.folder, config)?;
    let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
    let root = quoted(&toolkit.root);
    render::say(format_args!(
        "to build with this toolkit, run:\n  export CUDA_HOME={root} CUDA_PATH={root} PATH={root}/bin:\"$PATH\""
    ));
    if let Some(stubs) = toolkit.stubs() {
        let stubs = quoted(&stubs);
        render::say(format_args!(
            "  export LD_LIBRARY_PATH={stubs}\"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\""
        ));
    }
    Ok(ExitCode::SUCCESS)
}

/// Answers a running program that has called NVRTC.
pub fn nvrtc() -> Result<ExitCode, Error> {
    let mut request = Vec::new();
    std::io::stdin().read_to_end(&mut request).map_err(Error::io("standard input".as_ref()))?;
    match nvrtc::answer(&request) {
        Ok(answer) => render::print(&answer).map(|()| ExitCode::SUCCESS),
        Err(log) => render::print(&log).map(|()| ExitCode::from(FAILURE)),
    }
}

pub fn nvcc(arguments: Vec<OsString>) -> ExitCode {
    match nvcc::run(arguments, &render::errors_and_warnings) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Stop::Failed(status)) => ExitCode::from(status),
        Err(Stop::Error(error)) => {
            render::say(format_args!("nvcc: error: {error}"));
            ExitCode::from(FAILURE)
        }
    }
}
