//! Derives a table of API names from CUDA's and HIP's headers, and prints it.

mod adapters;
mod apis;
mod headers;
mod matching;

use anyhow::{Context, Result, ensure};
use apis::APIS;
use clap::Parser;
use headers::{Kind, Names, declared_names, dump};
use matching::Matcher;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// Pairs that no rule finds, and likenesses that mislead.
const EXCEPTIONS: &str = include_str!("exceptions.tsv");

#[derive(Parser)]
struct Args {
    /// The table to print: api, cublas, cufft, cusolver, cusparse or nvtx
    #[arg(default_value = "api")]
    table: String,
    /// A further include folder, for a library that is not installed with CUDA or with ROCm
    #[arg(short = 'I')]
    include: Vec<String>,
    /// A CUDA include folder. Give one for each version; the first that declares a name decides its kind
    #[arg(long, required = true)]
    cuda: Vec<String>,
    /// The folder that holds ROCm's `include`
    #[arg(long)]
    rocm: String,
    /// Where to write the header of adapters, for cublas, cusolver and cusparse
    #[arg(long)]
    adapters: Option<PathBuf>,
    #[arg(long, default_value = "clang++-22")]
    clang: String,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let api = APIS.iter().find(|api| api.name == args.table).context("there is no such table")?;
    let ours = concat!(env!("CARGO_MANIFEST_DIR"), "/../include").to_owned();
    let includes: Vec<_> = args.include.iter().chain([&ours]).map(|folder| format!("-I{folder}")).collect();
    let hip_flags =
        "-x hip --cuda-host-only -nogpulib -D__AMDGCN_WAVEFRONT_SIZE=64".split(' ').map(String::from);
    let hip_flags: Vec<_> =
        hip_flags.chain([format!("--rocm-path={}", args.rocm)]).chain(includes.clone()).collect();
    let mut hip = declared_names(&args.clang, &hip_flags, api.hip_headers)?;
    // ROCm 7 has dropped hipBLAS's versioned names.
    hip.retain(|name, _| !(api.is_library() && name.contains("_v2")));
    let mut cuda = Names::new();
    for folder in args.cuda.iter().rev() {
        let flags = [&[format!("-I{folder}")], &includes[..]].concat();
        cuda.extend(declared_names(&args.clang, &flags, api.cuda_headers)?);
    }
    cuda.retain(|name, kind| api.owns(name, kind));
    ensure!(!cuda.is_empty(), "the headers of {} were not found", api.title);
    let rows = EXCEPTIONS.lines().filter(|line| !line.starts_with('#'));
    let exceptions: BTreeMap<_, _> = rows.filter_map(|line| line.split_once('\t')).collect();
    let matcher = Matcher::new(&hip);
    let declarations = dump(&args.clang, &hip_flags, api.hip_headers, &["-E", "-P"])?;
    let declarations = Vec::from_iter(declarations.split_whitespace()).join(" ");
    // The support header adapts some functions itself.
    let is_handwritten = |function| matches!(hip.get(&adapters::name(function)), Some(Kind::Function(_)));
    let mut adapted = BTreeSet::new();

    println!("# {}. Derived from the headers by xtask: see docs/development.md.", api.title);
    for (name, kind) in &cuda {
        let unversioned =
            ["_v1", "_v2", "_enum"].iter().fold(&**name, |name, end| name.trim_end_matches(end));
        // The support header for NVTX declares some names as they are.
        if api.is_library() && hip.contains_key(name) {
            continue;
        }
        let counterpart = match exceptions.get(name.as_str()).or(exceptions.get(unversioned)) {
            Some(&listed) => listed,
            None => matcher.counterpart(&name.replace("_v2_64", "_64"), kind).unwrap_or("-"),
        };
        ensure!(counterpart == "-" || hip.contains_key(counterpart), "HIP does not declare {counterpart}");
        let has_status = || declarations.contains(&format!("Status_t {counterpart}("));
        if api.is_adapted() && is_handwritten(counterpart) {
            println!("{name}\t{}", adapters::name(counterpart));
        } else if api.is_adapted() && has_status() {
            println!("{name}\t{}", adapters::name(counterpart));
            adapted.insert(counterpart);
        } else {
            println!("{name}\t{counterpart}");
        }
    }
    if let Some(path) = &args.adapters {
        std::fs::write(path, adapters::header(api, &declarations, &adapted)?)?;
    }
    Ok(())
}
