//! `waveport verify`.

use super::run::{ProgramArgs, explain, report};
use super::{FAILURE, render};
use crate::run::{Program, Streams, Tolerance, Verdict, compare};
use crate::{Error, Options, Passes, Target};
use std::fs::File;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use waveport_sim::Config;

/// Its wavefronts have 32 lanes, so a warp there is a wavefront and needs no porting.
const REFERENCE: Target = Target::Gfx1100;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  waveport verify main.cu kernels.cu -- 1024
  waveport verify reduce.cu --rtol 1e-5        # floating-point atomics add in another order
  waveport verify main.cu --hip main.hip       # check a port made by hand")]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// Check the program made of these files, in place of waveport's own port
    #[arg(long, value_name = "FILE", num_args = 1..)]
    hip: Vec<PathBuf>,
    /// How far a floating-point element may be off, as a share of the reference's value
    #[arg(long, value_name = "X", default_value = "0", value_parser = tolerance)]
    rtol: f64,
    /// How far it may be off besides
    #[arg(long, value_name = "X", default_value = "0", value_parser = tolerance)]
    atol: f64,
    /// Give both runs this file as their standard input [default: none]
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0)
        .ok_or("expected a number that is not negative")
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    let (options, mut config, arguments) = args.program.into_parts();
    let input = || args.stdin.as_deref().map(|path| File::open(path).map_err(Error::io(path))).transpose();
    let inputs = [input()?, input()?];
    // With one block at a time, atomics happen in the same order in both runs.
    config.workers = Some(NonZeroUsize::MIN);
    let mut reference_config = Config::new(REFERENCE);
    (reference_config.workers, reference_config.lds_bytes) = (config.workers, config.lds_bytes);

    let reference_options = Options { targets: vec![REFERENCE], passes: Passes::None, ..options.clone() };
    let port_options = if args.hip.is_empty() { options } else { Options { inputs: args.hip, ..options } };
    let (reference, port) =
        rayon::join(|| Program::build(&reference_options), || Program::build(&port_options));
    let (mut reference, port) = (reference?, port?);
    // What is worth a warning in the reference is the same in the port, or does not concern it.
    reference.findings.retain(|finding| reference.program.is_none() && !port.findings.contains(finding));
    let (Some(reference), Some(port)) = (report(reference), report(port)) else {
        return Ok(ExitCode::from(FAILURE));
    };

    // One after the other, because both may write the same files.
    let [reference_input, port_input] = inputs;
    let target = config.target;
    let expected =
        reference.run(reference_config, &arguments, Streams::Recorded { input: reference_input })?;
    let found = port.run(config, &arguments, Streams::Recorded { input: port_input })?;
    match compare(&expected, &found, Tolerance { relative: args.rtol, absolute: args.atol })? {
        Verdict::Agree { transfers, bytes } => {
            let (transfers, bytes) = (render::counted(transfers, "transfer"), render::counted(bytes, "byte"));
            let status = found.exit_code();
            render::say(format_args!(
                "the {target} port agrees with the reference: {transfers} of {bytes} in all, exit status {status}"
            ));
            Ok(ExitCode::SUCCESS)
        }
        Verdict::Differ(mut explanation) => {
            if let Some(line) = expected.last_line().filter(|_| !expected.status.success()) {
                explanation = explanation.note(format!("the reference last printed: {line}"));
            }
            explain(&explanation);
            Ok(ExitCode::from(FAILURE))
        }
    }
}
