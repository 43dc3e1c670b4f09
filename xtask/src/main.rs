//! Derives a table of API names from CUDA's and HIP's headers, and prints it.

mod headers;
mod matching;

use anyhow::{Result, ensure};
use clap::Parser;
use headers::{Names, declared_names};
use matching::Matcher;
use std::collections::BTreeMap;

/// Pairs that no rule finds, and likenesses that mislead.
const EXCEPTIONS: &str = include_str!("exceptions.tsv");

#[derive(Parser)]
struct Args {
    /// A CUDA include folder. Give one for each version; the first that declares a name decides its kind
    #[arg(long, required = true)]
    cuda: Vec<String>,
    /// The folder that holds ROCm's `include`
    #[arg(long)]
    rocm: String,
    #[arg(long, default_value = "clang++-22")]
    clang: String,
}

const CUDA_HEADERS: &[&str] =
    &["cuda_runtime.h", "cuda.h", "cuda_profiler_api.h", "cuComplex.h", "math_constants.h", "nvrtc.h"];
const HIP_HEADERS: &[&str] =
    &["hip/hip_runtime.h", "hip/hip_complex.h", "hip/hip_math_constants.h", "hip/hiprtc.h"];

fn is_cuda_api(name: &str) -> bool {
    let name = name.strip_prefix("make_").unwrap_or(name);
    let continues =
        |prefix, next: fn(char) -> bool| name.strip_prefix(prefix).is_some_and(|it| it.starts_with(next));
    let is_guard = name.ends_with("_H") || name.ends_with("_H_");
    !is_guard
        && (["cuda", "CU", "nvrtc", "NVRTC_"].iter().any(|prefix| name.starts_with(prefix))
            || continues("cu", char::is_uppercase))
}

fn main() -> Result<()> {
    let args = Args::parse();
    let hip_flags =
        "-x hip --cuda-host-only -nogpulib -D__AMDGCN_WAVEFRONT_SIZE=64".split(' ').map(String::from);
    let hip_flags: Vec<_> = hip_flags.chain([format!("--rocm-path={}", args.rocm)]).collect();
    let hip = declared_names(&args.clang, &hip_flags, HIP_HEADERS)?;
    let mut cuda = Names::new();
    for folder in args.cuda.iter().rev() {
        cuda.extend(declared_names(&args.clang, &[format!("-I{folder}")], CUDA_HEADERS)?);
    }
    let rows = EXCEPTIONS.lines().filter(|line| !line.starts_with('#'));
    let exceptions: BTreeMap<_, _> = rows.filter_map(|line| line.split_once('\t')).collect();
    let matcher = Matcher::new(&hip);

    println!("# CUDA's runtime and driver API. Derived from the headers by xtask: see docs/development.md.");
    for (name, kind) in cuda.iter().filter(|(name, _)| is_cuda_api(name)) {
        let unversioned =
            ["_v1", "_v2", "_enum"].iter().fold(&**name, |name, end| name.trim_end_matches(end));
        let counterpart = match exceptions.get(name.as_str()).or(exceptions.get(unversioned)) {
            Some(&listed) => listed,
            None => matcher.counterpart(name, kind).unwrap_or("-"),
        };
        ensure!(counterpart == "-" || hip.contains_key(counterpart), "HIP does not declare {counterpart}");
        println!("{name}\t{counterpart}");
    }
    Ok(())
}
