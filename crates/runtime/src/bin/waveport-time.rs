//! Times compiled kernels on a GPU. Unlike `waveport`, it needs no LLVM.

use clap::Parser;
use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use waveport_runtime::timing::{self, Options, Times};
use waveport_runtime::{Device, ErrorKind};

/// Times the launches of a launch file in several builds of the same kernels, and checks that their results agree
#[derive(Parser)]
#[command(
    name = "waveport-time",
    version,
    after_help = "Example:
  waveport compile kernels.cu -o exact --arch native --passes none
  waveport compile kernels.cu -o tuned --arch native
  waveport-time launches.toml exact tuned -o times.json
  waveport compile kernels.cu -o tuned --arch native --gpu-times times.json"
)]
struct Args {
    /// The launch file, as for `waveport verify --launches`
    #[arg(value_name = "LAUNCHES")]
    launches: PathBuf,
    /// Output folders of `waveport compile`, the exact port's first
    #[arg(value_name = "DIR", required = true)]
    builds: Vec<PathBuf>,
    /// Write the times here, for `waveport compile --gpu-times`
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// gpu, amd:N or nvidia:N; cpu compares the results and times nothing
    #[arg(long, value_name = "NAME", default_value = "gpu")]
    device: String,
    /// How often each variant runs before it is timed
    #[arg(long, value_name = "N", default_value_t = Options::default().warm_up)]
    warm_up: u32,
    /// How often it is timed
    #[arg(long, value_name = "N", default_value_t = Options::default().repeats, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    repeats: u32,
    /// How far a floating-point element may be off, as a share of its value [default: by rounding alone]
    #[arg(long, value_name = "X")]
    rtol: Option<f64>,
    /// How far it may be off besides
    #[arg(long, value_name = "X")]
    atol: Option<f64>,
}

fn main() -> ExitCode {
    let Err(error) = run(Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    let kind = error.downcast_ref().map(waveport_runtime::Error::kind);
    ExitCode::from(if matches!(kind, Some(ErrorKind::Mismatch | ErrorKind::Device)) { 1 } else { 2 })
}

fn run(args: Args) -> Result<(), Box<dyn Error>> {
    if let Some(path) = &args.output
        && path.metadata().is_ok_and(|found| found.len() > 0)
        && Times::read(path).is_err()
    {
        return Err(
            format!("{} is not a file of times; choose another name, or remove it", path.display()).into()
        );
    }
    let mut options = Options::default();
    (options.warm_up, options.repeats) = (args.warm_up, args.repeats);
    options.tolerance = args.rtol.or(args.atol).map(|_| (args.rtol.unwrap_or(0.0), args.atol.unwrap_or(0.0)));
    let times = timing::measure(&Device::open(&args.device)?, &args.launches, &args.builds, &options)?;
    if let Some(path) = &args.output {
        let written = std::fs::write(path, serde_json::to_string_pretty(&times)? + "\n");
        written.map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
    }
    Ok(print(&times, &mut std::io::stdout())?)
}

fn print(times: &Times, out: &mut impl Write) -> std::io::Result<()> {
    writeln!(out, "The results agree on {} ({}).", times.gpu, times.architecture)?;
    for group in &times.groups {
        writeln!(out, "\nlaunch {}: {}", group.launch, group.kernels.join(", "))?;
        for variant in &group.variants {
            let figures = variant.time.map_or("not timed".to_owned(), |time| {
                let (median, lower, upper) = (time.median, time.lower_quartile, time.upper_quartile);
                format!(
                    "{median:>9.1} µs, quartiles {lower:.1} to {upper:.1}, {:.0} GB/s",
                    group.bandwidth(time)
                )
            });
            writeln!(out, "  {:<32} {figures}", format!("{} ({variant})", variant.build))?;
        }
    }
    Ok(())
}
