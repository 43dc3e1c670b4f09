//! `waveport-time` as far as it goes without a GPU, and `compile --gpu-times` with times that one gave.

mod common;

use common::review::embedded;
use common::{Sandbox, repository};
use waveport_runtime::timing::{self, Options, Times};
use waveport_runtime::{Device, Error, ErrorKind};

fn input(name: &str) -> String {
    std::fs::read_to_string(repository().join("tests/programs/timing").join(name)).unwrap()
}

/// The launch file at a size for the CPU device.
fn small_launches() -> String {
    input("launches.toml").replace("16777216", "512").replace("65536", "2").replace("131072", "4")
}

#[test]
fn every_variant_runs_and_is_compared_and_the_cpu_device_times_none() {
    let sandbox = Sandbox::with(&[("steps.cu", &input("steps.cu"))]);
    sandbox.run("compile steps.cu -o exact --passes none").expect(0);
    sandbox.run("compile steps.cu -o tuned").expect(0);
    let device = Device::open_cpu(env!("CARGO_BIN_EXE_waveport"), "gfx942").unwrap();
    let measure = |launches: String| -> Result<Times, Error> {
        sandbox.write("launches.toml", launches);
        let builds = ["exact", "tuned"].map(|name| sandbox.path(name));
        timing::measure(&device, sandbox.path("launches.toml"), &builds, &Options::default())
    };
    let groups = measure(small_launches()).unwrap().groups;
    let variants = |group: &timing::Group| (group.kernels.join(" "), group.variants.len());
    let expected = [
        ("evaluate clamp", 3),
        ("evaluate", 2),
        ("clamp", 2),
        ("tabulate archive", 3),
        ("tabulate", 2),
        ("archive", 2),
    ];
    assert_eq!(
        Vec::from_iter(groups.iter().map(variants)),
        expected.map(|(names, count)| (names.to_owned(), count))
    );
    assert!(groups.iter().flat_map(|group| &group.variants).all(|variant| variant.time.is_none()));

    let wrong = measure(small_launches().replace("slope = 3", "slope = \"x\"")).unwrap_err();
    assert_eq!(wrong.to_string(), "launch 1 of `evaluate`: `line.slope` cannot take this string");

    // The CPU device runs the folder's HIP, so an edit shows.
    sandbox.write("tuned/steps.hip", sandbox.read("tuned/steps.hip").replace("offsets[1]", "offsets[0]"));
    let mismatch = measure(small_launches()).unwrap_err();
    assert_eq!(mismatch.kind(), ErrorKind::Mismatch, "{mismatch}");
}

#[test]
fn the_fusion_that_was_slower_is_dropped_and_the_report_has_the_times() {
    let sandbox = Sandbox::with(&[("steps.cu", &input("steps.cu")), ("times.json", &input("times.json"))]);
    let gpu = Times::read(sandbox.path("times.json")).unwrap().gpu;
    let compile = "compile steps.cu -o out --gpu-times times.json";
    let said = sandbox.run(&format!("{compile} --arch sm_90 --remarks --report out.html")).expect(0);
    let port = sandbox.read("out/steps.cu");
    assert!(port.contains("fused_evaluate_clamp") && !port.contains("fused_tabulate_archive"), "{port}");
    assert!((said.stdout + &said.stderr).contains(&format!("µs on {gpu}, and ")));
    assert_eq!(embedded(&sandbox.read("out.html"), "review-data")["times"][0]["gpu"], gpu);

    assert!(sandbox.run(compile).expect(2).stderr.contains("--arch has no target for sm_90"));
    sandbox.write("times.json", r#"{"version": 2}"#);
    assert!(sandbox.run(compile).expect(2).stderr.contains("it has version 2"));
}
