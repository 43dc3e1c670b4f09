//! Times waveport beside hipify-perl and clang: `cargo bench --bench compile_speed -- DIR`.

mod support;

use clap::Parser;
use rayon::prelude::*;
use std::fs;
use std::path::{Path, PathBuf};
use support::{JOBS, Measured, copy_sources, hipify, manifest, measure, peer_clang};
use waveport::FileRole;

#[derive(Parser)]
struct Args {
    /// A directory of CUDA
    #[arg(default_value = "tests/programs")]
    directory: PathBuf,
    /// Compile only every Nth file to a code object. Files with CUB or Thrust are all compiled
    #[arg(long, default_value = "1")]
    every: usize,
    /// Time only the generated file of heavy kernels
    #[arg(long)]
    heavy: bool,
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    scratch: tempfile::TempDir,
}

/// A translation unit that both sides compile, and the peer's time for it.
struct Unit {
    path: PathBuf,
    peer_seconds: f64,
}

const SOURCE_ONLY: [&str; 4] = ["--passes", "none", "--emit", "hip"];

const HEAVY_KERNELS: usize = 16;

fn median_of_five(run: impl Fn() -> Measured) -> Measured {
    let mut runs: Vec<_> = (0..5).map(|_| run()).collect();
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    runs.swap_remove(2)
}

/// Unrolled stencils, each of a thousand or more instructions. `weight` is in one kernel alone.
fn heavy_file(weight: &str) -> String {
    let kernel = |number: usize| {
        let weight = if number == HEAVY_KERNELS / 2 { weight } else { "0.5f" };
        format!(
            "__global__ void stencil{number}(const float *in, float *out, int n) {{
                float sum = {number};
                _Pragma(\"unroll\") for (int y = 0; y < 8; y++)
                    _Pragma(\"unroll\") for (int x = 0; x < 12; x++)
                        sum = sum * {weight} + in[threadIdx.x + y * n + x] / (sum + x + 1);
                out[threadIdx.x] = sum;
            }}\n"
        )
    };
    (0..HEAVY_KERNELS).map(kernel).collect()
}

impl Bench {
    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Writes into an empty folder, and finds nothing in the cache but precompiled headers.
    fn waveport(&self, input: &str, flags: &[&str]) -> Measured {
        for folder in ["out", "cache/store-v1/results", "cache/store-v1/kernels"] {
            let _ = fs::remove_dir_all(self.path(folder));
        }
        let before = self.hits();
        let measured = self.rebuild(input, flags);
        assert_eq!(self.hits(), before, "the cache has kept results");
        measured
    }

    /// Of units, and of pieces of heavy modules.
    fn hits(&self) -> [u64; 2] {
        let mut stats = support::common::waveport();
        stats.args(["cache", "stats", "--format", "json", "--cache-dir"]).arg(self.path("cache"));
        let stats: serde_json::Value = serde_json::from_slice(&stats.output().unwrap().stdout).unwrap();
        ["results", "kernels"].map(|kind| stats[kind]["hits"].as_u64().unwrap())
    }

    /// Leaves the output and the cache as the last run did.
    fn rebuild(&self, input: &str, flags: &[&str]) -> Measured {
        let mut command = support::common::waveport();
        command.current_dir(self.scratch.path()).args([
            "compile",
            input,
            "-o",
            "out",
            "--cache-dir",
            "cache",
        ]);
        measure(command.args((!flags.contains(&"-j1")).then(|| format!("-j{JOBS}"))).args(flags))
    }

    fn median_of_five(&self, input: &str) -> Measured {
        median_of_five(|| self.waveport(input, &SOURCE_ONLY))
    }

    /// A tree in which only `units` are compiled. The other `.cu` files stay only if something includes them.
    fn subset(&self, name: &str, units: &[&Path], copies: usize) {
        let _ = fs::remove_dir_all(self.path(name));
        let mut command = support::common::waveport();
        command.current_dir(self.scratch.path()).args(["compile", "cuda", "-o", "listing"]).args(SOURCE_ONLY);
        measure(&mut command);
        let files = manifest(&self.path("listing")).files;
        let folders: Vec<_> = units.iter().filter_map(|unit| unit.parent()).collect();
        for copy in 0..copies {
            let root = self.path(name).join(copy.to_string());
            copy_sources(&self.path("cuda"), &root);
            for file in &files {
                let path = Path::new(&file.source).strip_prefix("cuda").unwrap_or(Path::new(&file.source));
                let is_near = folders.iter().any(|folder| path.starts_with(folder));
                let is_unit = file.role != FileRole::Included || !is_near && file.source.ends_with(".cu");
                if is_unit && !units.contains(&path) {
                    let _ = fs::remove_file(root.join(path));
                }
            }
        }
    }

    fn source_only(&self, directory: &Path) {
        let files = copy_sources(directory, &self.path("hipified"));
        let ours = self.median_of_five("cuda");
        let peer = measure(hipify().arg("-inplace").args(&files));
        println!("Source only, {} files", files.len());
        println!("  hipify-perl in one process {:.2} s, waveport {:.3} s", peer.seconds, ours.seconds);
        println!(
            "  {:.0} times (target 100); {:.0} times in CPU time",
            peer.seconds / ours.seconds,
            peer.cpu_seconds / ours.cpu_seconds
        );
    }

    /// The peer ports one file and compiles it. Its headers were ported beforehand, at no cost to it.
    fn peer(&self, units: &[PathBuf]) -> Vec<Unit> {
        let compile = |path: &PathBuf| {
            let ported = self.path("hipified").join(path);
            let port = measure(hipify().arg(self.path("cuda").join(path)));
            let build = measure(&mut peer_clang(&ported));
            build.succeeded.then(|| Unit { path: path.clone(), peer_seconds: port.seconds + build.seconds })
        };
        support::pool().install(|| units.par_iter().with_max_len(1).filter_map(compile).collect())
    }

    /// Returns the units that were timed.
    fn code_objects(&self, title: &str, target: &str, candidates: &[PathBuf]) -> Vec<Unit> {
        let mut units = self.peer(candidates);
        if units.is_empty() {
            println!("{title}: the peer compiles none of {} files", candidates.len());
            return units;
        }
        // Only files that both sides compile count.
        let cold = loop {
            self.subset("subset", &units.iter().map(|unit| &*unit.path).collect::<Vec<_>>(), 1);
            let _ = fs::remove_dir_all(self.path("cache"));
            let cold = self.waveport("subset/0", &[]);
            let built: Vec<_> = manifest(&self.path("out"))
                .files
                .into_iter()
                .filter(|it| !it.code_objects.is_empty())
                .collect();
            let count = units.len();
            units.retain(|unit| {
                built.iter().any(|file| Path::new(&file.source) == Path::new("subset/0").join(&unit.path))
            });
            match count - units.len() {
                0 => break cold,
                failed => println!("  left out {failed} files that only the peer compiles"),
            }
        };
        let warm = self.waveport("subset/0", &[]);
        // As if the peer's jobs were packed perfectly.
        let peer = units.iter().map(|unit| unit.peer_seconds).sum::<f64>() / JOBS as f64;
        println!("{title}, {} files (of {} tried)\n  peer {peer:.1} s", units.len(), candidates.len());
        println!(
            "  waveport {:.1} s: {:.2} times (target {target}), peak {:.0} MiB",
            warm.seconds,
            peer / warm.seconds,
            warm.peak_mib
        );
        println!("  with an empty cache {:.1} s: {:.2} times", cold.seconds, peer / cold.seconds);
        let before = self.hits()[0];
        let unchanged = median_of_five(|| self.rebuild("subset/0", &[]));
        println!(
            "  unchanged {:.3} s: {:.0} times (target 100), with {} of {} units from the cache",
            unchanged.seconds,
            peer / unchanged.seconds,
            (self.hits()[0] - before) / 5,
            units.len()
        );
        units
    }

    fn heavy(&self) {
        fs::write(self.path("heavy.cu"), heavy_file("0.5f")).unwrap();
        assert!(self.waveport("heavy.cu", &[]).succeeded);
        let (serial, cold) = (self.waveport("heavy.cu", &["-j1"]), self.waveport("heavy.cu", &[]));
        fs::write(self.path("heavy.cu"), heavy_file("0.25f")).unwrap();
        let before = self.hits()[1];
        let edited = self.rebuild("heavy.cu", &[]);
        println!("One file of {HEAVY_KERNELS} heavy kernels");
        println!(
            "  one job {:.2} s, {JOBS} jobs {:.2} s: {:.2} times, with {:.2} cores busy",
            serial.seconds,
            cold.seconds,
            serial.seconds / cold.seconds,
            cold.cpu_seconds / cold.seconds
        );
        let again = HEAVY_KERNELS as u64 - (self.hits()[1] - before);
        println!(
            "  after an edit to one {:.2} s, with {again} through the back end (target 1)",
            edited.seconds
        );
    }

    fn scaling(&self, units: &[Unit]) {
        let report = |title: &str, one: Measured, ten: Measured| {
            println!(
                "{title}: {:.3} s, then {:.3} s: {:.1} times (target at most 11)",
                one.seconds,
                ten.seconds,
                ten.seconds / one.seconds
            );
            println!("  peak memory {:.0} MiB, then {:.0} MiB", one.peak_mib, ten.peak_mib);
        };
        for copy in 0..10 {
            copy_sources(&self.path("cuda"), &self.path("tenfold").join(copy.to_string()));
        }
        report(
            "Ten times the files, source only",
            self.median_of_five("tenfold/0"),
            self.median_of_five("tenfold"),
        );
        let some: Vec<_> =
            units.iter().step_by(units.len().div_ceil(20).max(1)).map(|unit| &*unit.path).collect();
        self.subset("subset", &some, 10);
        self.waveport("subset/0", &[]);
        let title = format!("Ten times {} files, to code objects", some.len());
        report(&title, self.waveport("subset/0", &[]), self.waveport("subset", &[]));
    }

    /// The device units, split by whether they or a header beside them names CUB or Thrust.
    fn units(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let files = manifest(&self.path("out")).files;
        let names_library = |source: &str| {
            let text = String::from_utf8_lossy(&fs::read(self.path(source)).unwrap_or_default()).into_owned();
            text.lines().any(|line| {
                line.starts_with("#include") && (line.contains("cub/") || line.contains("thrust/"))
            })
        };
        let users: Vec<_> = files.iter().filter(|file| names_library(&file.source)).collect();
        let units = files.iter().filter(|file| file.role == FileRole::Device);
        let (with, without): (Vec<_>, Vec<_>) = units.partition(|unit| {
            let is_beside = |other: &str| Path::new(other).parent() == Path::new(&unit.source).parent();
            users
                .iter()
                .any(|it| it.source == unit.source || it.role == FileRole::Included && is_beside(&it.source))
        });
        let paths = |files: Vec<&waveport::FileRecord>| {
            files
                .iter()
                .filter_map(|file| Path::new(&file.source).strip_prefix("cuda").ok())
                .map(Path::to_owned)
                .collect()
        };
        (paths(without), paths(with))
    }
}

fn main() {
    let args = Args::parse();
    let bench = Bench { scratch: tempfile::tempdir().unwrap() };
    bench.heavy();
    if args.heavy {
        return;
    }
    copy_sources(&args.directory, &bench.path("cuda"));
    bench.source_only(&args.directory);
    let (plain, with_libraries) = bench.units();
    let plain: Vec<_> = plain.into_iter().step_by(args.every.max(1)).collect();
    bench.code_objects("Code objects with CUB or Thrust", "above 1", &with_libraries);
    let timed = bench.code_objects("Code objects without", "3", &plain);
    bench.scaling(&timed);
}
