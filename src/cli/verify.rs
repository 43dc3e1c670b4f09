//! `waveport verify`.

use super::run::{ProgramArgs, explain};
use super::{FAILURE, render};
use std::path::PathBuf;
use std::process::ExitCode;
use waveport::{Error, Verdict, VerifyOptions};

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
    let ((options, mut execution), mut comparison) = (args.program.into_parts(), VerifyOptions::default());
    (execution.stdin, comparison.hip) = (args.stdin, args.hip);
    (comparison.relative_tolerance, comparison.absolute_tolerance) = (args.rtol, args.atol);
    let verification = waveport::verify(&options, &execution, &comparison)?;
    render::errors_and_warnings(&verification.findings);
    match (verification.verdict, verification.port) {
        (Verdict::Agree { transfers, bytes, .. }, Some(port)) => {
            let (transfers, bytes) = (render::counted(transfers, "transfer"), render::counted(bytes, "byte"));
            let (target, status) = (options.targets[0], port.exit_code);
            render::say(format_args!(
                "the {target} port agrees with the reference: {transfers} of {bytes} in all, exit status {status}"
            ));
            return Ok(ExitCode::SUCCESS);
        }
        (Verdict::Differ(explanation) | Verdict::Inconclusive(explanation), _) => explain(&explanation),
        _ => {}
    }
    Ok(ExitCode::from(FAILURE))
}
