//! `waveport verify`.

use super::run::{ProgramArgs, explain, warn};
use super::{FAILURE, render};
use crate::launches::{self, Verified};
use std::path::PathBuf;
use std::process::ExitCode;
use waveport::{Error, Finding, Verdict, VerifyOptions};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  waveport verify main.cu kernels.cu -- 1024
  waveport verify reduce.cu --rtol 0           # not even rounding may differ
  waveport verify main.cu --hip main.hip       # check a port made by hand
  waveport verify kernels.cu --launches-template > launches.toml
  waveport verify kernels.cu --launches launches.toml    # kernels that have no main")]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// Check the program made of these files, in place of waveport's own port
    #[arg(long, value_name = "FILE", num_args = 1..)]
    hip: Vec<PathBuf>,
    /// How far a floating-point element may be off, as a share of the reference's value [default: by rounding alone]
    #[arg(long, value_name = "X", value_parser = tolerance)]
    rtol: Option<f64>,
    /// How far it may be off besides
    #[arg(long, value_name = "X", value_parser = tolerance)]
    atol: Option<f64>,
    /// Give both runs this file as their standard input [default: none]
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Launch the kernels as this TOML file says, in place of a main
    #[arg(long, value_name = "FILE", conflicts_with_all = ["arguments", "stdin"])]
    launches: Option<PathBuf>,
    /// Print a file to start from, made from the kernels' parameters, and verify nothing
    #[arg(long, conflicts_with_all = ["launches", "hip"])]
    launches_template: bool,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0)
        .ok_or("expected a number that is not negative")
}

fn unbuilt(findings: &[Finding]) -> ExitCode {
    render::errors_and_warnings(findings);
    ExitCode::from(FAILURE)
}

pub fn run(args: Args) -> Result<ExitCode, Error> {
    let ((options, mut execution), mut comparison) = (args.program.into_parts(), VerifyOptions::default());
    (execution.stdin, comparison.hip) = (args.stdin, args.hip);
    (comparison.relative_tolerance, comparison.absolute_tolerance) =
        (args.rtol.unwrap_or(0.0), args.atol.unwrap_or(0.0));
    comparison.exact = args.rtol.or(args.atol).is_some();
    if args.launches_template {
        return match launches::template(&options)? {
            Ok(template) => render::print(template).map(|()| ExitCode::SUCCESS),
            Err(findings) => Ok(unbuilt(&findings)),
        };
    }
    let Verified { verification, expectations } = match &args.launches {
        None => {
            Verified { verification: waveport::verify(&options, &execution, &comparison)?, expectations: 0 }
        }
        Some(path) => match launches::verify(path, &options, &execution, &comparison)? {
            Ok(verified) => verified,
            Err(findings) => return Ok(unbuilt(&findings)),
        },
    };
    render::errors_and_warnings(&verification.findings);
    verification.unset_reads.iter().for_each(warn);
    match (verification.verdict, verification.port) {
        (Verdict::Agree { transfers, bytes, rounding, .. }, Some(port)) => {
            if !verification.unverified_kernels.is_empty() {
                let kernels = verification.unverified_kernels.join("`, `");
                render::say(format_args!(
                    "warning: these kernels never ran, and are not verified: `{kernels}`"
                ));
            }
            let (transfers, bytes) = (render::counted(transfers, "transfer"), render::counted(bytes, "byte"));
            let (target, status) = (options.targets[0], port.exit_code);
            render::say(format_args!(
                "the {target} port agrees with the reference: {transfers} of {bytes} in all, exit status {status}"
            ));
            rounding.into_iter().for_each(render::say);
            if expectations > 0 {
                render::say(format_args!(
                    "it leaves {} as expected",
                    render::counted(expectations, "buffer")
                ));
            }
            return Ok(ExitCode::SUCCESS);
        }
        (Verdict::Differ(explanation) | Verdict::Inconclusive(explanation), _) => explain(&explanation),
        _ => {}
    }
    verification.flaws.iter().for_each(warn);
    Ok(ExitCode::from(FAILURE))
}
