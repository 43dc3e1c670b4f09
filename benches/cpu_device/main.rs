//! Times the CPU device beside the same loops in C at `-O2`: `cargo bench --bench cpu_device`.

#[path = "../../tests/common/mod.rs"]
mod common;

use common::{Outcome, repository, tool, waveport};
use std::process::Command;

struct Measured<'a> {
    name: &'a str,
    cpu_seconds: f64,
    elapsed_seconds: f64,
    checksum: &'a str,
}

fn measurements(printed: &str) -> Vec<Measured<'_>> {
    let rows = printed.lines().filter_map(|line| line.split('\t').collect::<Vec<_>>().try_into().ok());
    rows.map(|[name, cpu, elapsed, checksum]: [&str; 4]| Measured {
        name,
        cpu_seconds: cpu.parse().unwrap(),
        elapsed_seconds: elapsed.parse().unwrap(),
        checksum,
    })
    .collect()
}

fn main() {
    let (folder, scratch) = (repository().join("benches/cpu_device"), tempfile::tempdir().unwrap());
    let peer = scratch.path().join("loops");
    let mut clang = Command::new(tool("clang"));
    Outcome::of(clang.args(["-O2", "-x", "c"]).arg(folder.join("loops.c")).arg("-o").arg(&peer)).expect(0);
    let in_c = Outcome::of(&mut Command::new(peer)).expect(0).stdout;

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!(
        "{:<20}{:<9}{:>8}{:>10}{:>12}{:>10}{:>14}",
        "", "target", "workers", "C, ms", "device, ms", "CPU time", "elapsed time"
    );
    for (target, workers) in [("gfx942", 1), ("gfx942", cores), ("gfx1100", 1)] {
        let mut run = waveport();
        run.arg("run").arg(folder.join("kernels.cu")).args(["--arch", target, "-j", &workers.to_string()]);
        let printed = Outcome::of(&mut run).expect(0).stdout;
        for (device, c) in measurements(&printed).into_iter().zip(measurements(&in_c)) {
            assert_eq!((device.name, device.checksum), (c.name, c.checksum), "the results differ");
            println!(
                "{:<20}{target:<9}{workers:>8}{:>10.3}{:>12.3}{:>9.1}x{:>13.1}x",
                device.name,
                1e3 * c.elapsed_seconds,
                1e3 * device.elapsed_seconds,
                device.cpu_seconds / c.cpu_seconds,
                device.elapsed_seconds / c.elapsed_seconds,
            );
        }
        println!("peak memory beyond the program's buffers: {} MiB\n", printed.lines().last().unwrap());
    }
}
