//! Times waveport beside hipify-perl and clang: `cargo bench --bench compile_speed -- [-I DIR] DIR`.

mod support;

use clap::Parser;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use support::common::{stock_clang, tool};
use support::{JOBS, Measured, copy_sources, hipify, manifest, measure, peer_clang};
use waveport::FileRole;

#[derive(Parser)]
struct Args {
    /// A directory of CUDA
    #[arg(default_value = "tests/programs")]
    directory: PathBuf,
    /// A folder of headers, as a path within that directory
    #[arg(short = 'I')]
    include_dirs: Vec<PathBuf>,
    /// Compile only every Nth file to a code object
    #[arg(long, default_value = "1")]
    every: usize,
    /// Also time a generated file of heavy kernels, and ten times the files
    #[arg(long)]
    scaling: bool,
    /// Time nothing, and check that the output is the same without the shortcuts
    #[arg(long, conflicts_with = "scaling")]
    identity: bool,
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    scratch: tempfile::TempDir,
    include_dirs: Vec<PathBuf>,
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

/// What a generated tree has many of.
#[derive(Clone, Copy, PartialEq)]
enum Many {
    Headers,
    Kernels,
    Launches,
    UnitsAndHeaders,
}

fn write_many(what: Many, count: usize, folder: &Path) {
    let each = |text: &dyn Fn(usize) -> String| (0..count).map(text).collect::<String>();
    let kernel = |n| format!("__global__ void k{n}(float4 *p, float x) {{ p[threadIdx.x].x += x * {n}; }}\n");
    let unit = |n| format!("#include \"all.h\"\n{}", kernel(n));
    let mut files = BTreeMap::from([("all.h".to_owned(), String::new())]);
    if matches!(what, Many::Headers | Many::UnitsAndHeaders) {
        let header = |n| format!("#pragma once\n__device__ inline float4 f{n}(float4 x) {{ return x; }}\n");
        files.extend((0..count).map(|n| (format!("{n}.h"), header(n))));
        files.insert("all.h".to_owned(), each(&|n| format!("#include \"{n}.h\"\n")));
    }
    files.extend(
        (0..if what == Many::UnitsAndHeaders { count } else { 1 }).map(|n| (format!("{n}.cu"), unit(n))),
    );
    if what == Many::Kernels {
        files.insert("0.cu".to_owned(), each(&kernel));
    } else if what == Many::Launches {
        let launches = each(&|n| format!("k0<<<4, 64>>>(p, {n});\n"));
        files.insert("0.cu".to_owned(), format!("{}void start(float4 *p) {{\n{launches}}}\n", kernel(0)));
    }
    fs::create_dir_all(folder).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
}

fn report_growth(title: &str, one: Measured, ten: Measured) {
    println!(
        "{title}: {:.3} s, then {:.3} s: {:.1} times (target at most 12)",
        one.seconds,
        ten.seconds,
        ten.seconds / one.seconds
    );
    println!("  peak memory {:.0} MiB, then {:.0} MiB", one.peak_mib, ten.peak_mib);
}

impl Bench {
    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// For the copy of the tree in the folder `root`.
    fn include_flags(&self, root: &str) -> Vec<String> {
        let folders = self.include_dirs.iter().map(|folder| self.path(root).join(folder));
        folders.filter(|folder| folder.is_dir()).map(|folder| format!("-I{}", folder.display())).collect()
    }

    fn forget_results(&self) {
        for kind in ["results", "summaries", "kernels"] {
            let folder = self.path("cache/store-v1").join(kind);
            let _ = fs::remove_dir_all(&folder);
            assert!(!folder.exists(), "the cache has kept its {kind}");
        }
    }

    /// Writes into an empty folder, and finds nothing in the cache but precompiled headers.
    fn waveport(&self, input: &str, flags: &[&str]) -> Measured {
        let _ = fs::remove_dir_all(self.path("out"));
        self.forget_results();
        // Two units of one run may share a piece of machine code, so only whole results count.
        let before = self.hits()[0];
        let measured = self.rebuild(input, flags);
        assert_eq!(self.hits()[0], before, "the cache has kept results");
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
        measure(&mut self.command(input, flags))
    }

    fn command(&self, input: &str, flags: &[&str]) -> Command {
        let mut command = support::common::waveport();
        command.current_dir(self.scratch.path()).env("WAVEPORT_CACHE_DIR", self.path("cache"));
        command.args(["compile", input, "-o", "out"]);
        command.args(self.include_flags(input));
        command.args((!flags.contains(&"-j1")).then(|| format!("-j{JOBS}"))).args(flags);
        command
    }

    fn median_of_five(&self, input: &str) -> Measured {
        median_of_five(|| self.waveport(input, &SOURCE_ONLY))
    }

    /// A tree in which only `units` are compiled. The other `.cu` files stay only if something includes them.
    fn subset(&self, name: &str, units: &[&Path], copies: usize) {
        let _ = fs::remove_dir_all(self.path(name));
        for copy in 0..copies {
            let input = format!("{name}/{copy}");
            copy_sources(&self.path("cuda"), &self.path(&input));
            // A file becomes a unit once the one that included it is gone.
            loop {
                self.waveport(&input, &SOURCE_ONLY);
                let mut others = manifest(&self.path("out")).files;
                others.retain(|file| {
                    let path = Path::new(&file.source).strip_prefix(&input);
                    file.role != FileRole::Included && path.is_ok_and(|path| !units.contains(&path))
                });
                if others.is_empty() {
                    break;
                }
                others.iter().for_each(|file| fs::remove_file(self.path(&file.source)).unwrap());
            }
        }
    }

    fn source_only(&self, directory: &Path) {
        let files = copy_sources(directory, &self.path("hipified"));
        let ours = self.median_of_five("cuda");
        let port_share =
            |job: usize| measure(hipify().arg("-inplace").args(files.iter().skip(job).step_by(JOBS)));
        let shares: Vec<_> = support::pool().install(|| (0..JOBS).into_par_iter().map(port_share).collect());
        // As if the peer's files were dealt out perfectly.
        let peer = shares.iter().map(|share| share.seconds).sum::<f64>() / JOBS as f64;
        println!("Source only, {} files\n  peer {peer:.2} s", files.len());
        println!("  waveport {:.3} s: {:.0} times (target 100)", ours.seconds, peer / ours.seconds);
    }

    /// Each file as a Makefile would have it compiled, host and device: by the toolkit, and by clang once it is ported.
    fn make(&self, units: &[Unit]) {
        assert!(measure(support::common::waveport().arg("toolkit").arg(self.path("toolkit"))).succeeded);
        let time_each = |root: &str, compiler: &(dyn Fn() -> Command + Sync)| -> Vec<_> {
            let compile = |unit: &Unit| {
                let source = self.path(root).join(&unit.path);
                let mut command = compiler();
                command
                    .args(self.include_flags(root))
                    .args(["-O3", "-c", "-o"])
                    .arg(source.with_extension("o"));
                Some(measure(command.arg(source))).filter(|run| run.succeeded).map(|run| run.seconds)
            };
            support::pool().install(|| units.par_iter().with_max_len(1).map(compile).collect())
        };
        let nvcc = || {
            let mut nvcc = Command::new(self.path("toolkit/bin/nvcc"));
            nvcc.env("WAVEPORT_CACHE_DIR", self.path("cache"));
            nvcc
        };
        let peer = time_each("hipified", &|| stock_clang("gfx942"));
        let _ = fs::remove_dir_all(self.path("cache"));
        for state in ["with an empty cache", "a second time", "with precompiled headers"] {
            let pairs: Vec<_> =
                peer.iter().zip(time_each("cuda", &nvcc)).filter_map(|(peer, ours)| peer.zip(ours)).collect();
            let (peer, ours) = pairs.iter().fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
            let [peer, ours] = [peer, ours].map(|seconds| seconds / JOBS as f64);
            println!("Objects as under Make {state}, {} files\n  peer {peer:.1} s", pairs.len());
            println!("  waveport {ours:.1} s: {:.2} times (target 3)", peer / ours);
            self.forget_results();
        }
    }

    /// The peer ports one file and compiles it. Its headers were ported beforehand, at no cost to it.
    fn peer(&self, units: &[PathBuf]) -> Vec<Unit> {
        let compile = |path: &PathBuf| {
            let ported = self.path("hipified").join(path);
            let port = measure(hipify().arg(self.path("cuda").join(path)));
            let build = measure(peer_clang(&ported).args(self.include_flags("hipified")));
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
        // The layers that only one file needs are built when a second run asks for them.
        self.waveport("subset/0", &[]);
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
            "  unchanged {:.3} s: {:.0} times (target 1000), with {} of {} units from the cache",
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
        for copy in 0..10 {
            copy_sources(&self.path("cuda"), &self.path("tenfold").join(copy.to_string()));
        }
        report_growth(
            "Ten times the files, source only",
            self.median_of_five("tenfold/0"),
            self.median_of_five("tenfold"),
        );
        let some: Vec<_> =
            units.iter().step_by(units.len().div_ceil(20).max(1)).map(|unit| &*unit.path).collect();
        self.subset("subset", &some, 10);
        (0..2).for_each(|_| _ = self.waveport("subset/0", &[]));
        let title = format!("Ten times {} files, to code objects", some.len());
        report_growth(&title, self.waveport("subset/0", &[]), self.waveport("subset", &[]));
        let kinds = [
            (Many::Headers, "headers", &[][..]),
            (Many::Kernels, "kernels", &[]),
            (Many::Launches, "launches", &[]),
            (Many::UnitsAndHeaders, "units and their headers", &SOURCE_ONLY),
        ];
        for (many, what, flags) in kinds {
            let [one, ten] = [200, 2000].map(|count| {
                let name = format!("{count} {what}");
                write_many(many, count, &self.path(&name));
                self.waveport(&name, flags)
            });
            report_growth(&format!("Ten times 200 {what}"), one, ten);
        }
    }

    /// Whether any output depends on a precompiled header, on a shared reading, on the cache or on the built-in lld.
    fn identity(&self, units: &[PathBuf]) {
        self.subset("subset", &units.iter().map(|unit| &**unit).collect::<Vec<_>>(), 1);
        let output = || {
            let files = support::common::tree(&self.path("out"));
            fs::remove_dir_all(self.path("out")).unwrap();
            files
        };
        // The layers that only one file needs are built when a second run asks for them.
        self.waveport("subset/0", &["--emit", "hip"]);
        self.waveport("subset/0", &[]);
        let usual = output();
        measure(
            self.command("subset/0", &[])
                .env("WAVEPORT_NO_SHORTCUTS", "1")
                .env("WAVEPORT_LLD", tool("lld"))
                .env_remove("WAVEPORT_CACHE_DIR")
                .arg("--no-cache"),
        );
        let plain = output();
        let names: BTreeSet<_> = usual.keys().chain(plain.keys()).collect();
        let differing: Vec<_> = names.iter().filter(|&&name| usual.get(name) != plain.get(name)).collect();
        let objects = names.iter().filter(|name| name.ends_with(".hsaco")).count();
        println!(
            "Without shortcuts: {} units, {objects} code objects, {} files in all",
            units.len(),
            names.len()
        );
        assert!(differing.is_empty(), "these differ: {differing:#?}");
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
    let bench = Bench { scratch: tempfile::tempdir().unwrap(), include_dirs: args.include_dirs };
    copy_sources(&args.directory, &bench.path("cuda"));
    if args.identity {
        bench.waveport("cuda", &SOURCE_ONLY);
    } else {
        bench.source_only(&args.directory);
    }
    let (plain, with_libraries) = bench.units();
    let sample = |units: Vec<PathBuf>| Vec::from_iter(units.into_iter().step_by(args.every.max(1)));
    if args.identity {
        return bench.identity(&[sample(plain), sample(with_libraries)].concat());
    }
    bench.code_objects("Code objects with CUB or Thrust", "3", &sample(with_libraries));
    let timed = bench.code_objects("Code objects without", "5", &sample(plain));
    if !timed.is_empty() {
        bench.make(&timed);
    }
    if args.scaling {
        bench.heavy();
        bench.scaling(&timed);
    }
}
