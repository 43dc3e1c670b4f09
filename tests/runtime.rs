//! The runtime crate on the CPU device, the bundles that it loads, and `waveport devices`.

mod common;
#[path = "../runtime/tests/suite/mod.rs"]
mod suite;

use common::{Outcome, Sandbox, repository, tool, waveport};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use suite::assert_refused;
use waveport_runtime::{Device, ErrorKind, Shape};

/// Compiled once for all the tests.
fn compiled() -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("runtime-suite");
        let _ = std::fs::remove_dir_all(&folder);
        let inputs = std::fs::read_to_string(repository().join("runtime/tests/suite/inputs.txt")).unwrap();
        Outcome::of(waveport().arg("compile").args(inputs.lines()).arg("-o").arg(&folder)).expect(0);
        folder
    });
    FOLDER.clone()
}

fn cpu(architecture: &str) -> Result<Device, waveport_runtime::Error> {
    Device::open_cpu(env!("CARGO_BIN_EXE_waveport"), architecture)
}

mod on_the_cpu_device {
    super::suite::tests!((super::cpu("gfx942").unwrap(), super::compiled()));
}

#[test]
fn a_fault_is_an_error_with_a_line_and_the_device_goes_on() {
    let device = cpu("gfx1100").unwrap();
    assert_eq!(device.info().wavefront_size, 32);
    let scale = device.load(compiled()).unwrap().kernel("scale<int>").unwrap();
    let values = device.upload(&[3]).unwrap();
    let fault = scale.launch(Shape::new(1, 2), &[&values, &1]);
    assert_refused(fault.clone(), ErrorKind::Device, "outside any allocation");
    assert_refused(fault, ErrorKind::Device, "thread (1, 0, 0))\n  at kernels.hip:");
    scale.launch(Shape::new(1, 1), &[&values, &5]).unwrap();
    assert_eq!(values.download().unwrap(), [15]);

    let foreign = cpu("gfx1100").unwrap().upload(&[3]).unwrap();
    assert_refused(scale.launch(Shape::new(1, 1), &[&foreign, &5]), ErrorKind::Argument, "of another device");
}

#[test]
fn what_a_pass_added_is_supplied_and_what_it_assumed_is_checked() {
    let (device, port) =
        (cpu("gfx942").unwrap(), std::fs::read_to_string(compiled().join("kernels.hip")).unwrap());
    assert!(port.contains("unsigned wp_threads") && port.contains("__restrict__ out"), "{port}");
    let module = device.load(compiled()).unwrap();
    let (values, floats) = (device.zeros::<i32>(7).unwrap(), device.zeros::<f32>(4).unwrap());
    module.kernel("count_up").unwrap().launch(Shape::new(2, 3), &[&values, &10]).unwrap();
    assert_eq!(values.download().unwrap(), [10, 11, 12, 13, 14, 15, 0]);
    let twice = module.kernel("spread").unwrap().launch(Shape::new(1, 1), &[&floats, &floats]);
    assert_refused(twice, ErrorKind::Argument, "compiled for distinct buffers, and argument 1 (`out`");
}

#[test]
fn what_cannot_be_opened_or_loaded_says_why() {
    assert_refused(Device::open("tpu"), ErrorKind::NoDevice, "is not one of");
    assert_refused(Device::open("nvidia:999"), ErrorKind::NoDevice, "CUDA_VISIBLE_DEVICES is");
    assert_refused(Device::open_cpu("/no/such/program", "gfx942"), ErrorKind::NoDevice, "named by WAVEPORT");
    assert_refused(cpu("sm_90"), ErrorKind::NoDevice, "`sm_90` is not one of waveport's AMD targets");

    let device = cpu("gfx942").unwrap();
    let sandbox =
        Sandbox::with(&[("k.cu", "__global__ void k() {}"), ("new/manifest.json", r#"{"version": 2}"#)]);
    sandbox.run("compile k.cu -o text --emit hip --passes none").expect(0);
    assert_refused(device.load(sandbox.path("text")), ErrorKind::Load, "with `object` in `--emit`");
    assert_refused(device.load(sandbox.path("new")), ErrorKind::Load, "it has version 2");
    assert_refused(device.load(sandbox.path("")), ErrorKind::Load, "manifest.json: No such file");
    let bare = compiled().join("vector_add.gfx942.hsaco");
    assert_refused(device.load(bare), ErrorKind::Load, "load the output folder");
}

#[test]
fn a_bundle_holds_each_code_object_as_clang_s_bundler_finds_it() {
    let sandbox = Sandbox::with(&[("k.cu", "__global__ void k(int *p) { *p = 1; }")]);
    sandbox.run("compile k.cu -o out --arch gfx942,gfx1100").expect(0);
    let clang = Path::new(tool("clang")).canonicalize().unwrap();
    for target in ["gfx942", "gfx1100"] {
        let mut bundler = Command::new(clang.with_file_name("clang-offload-bundler"));
        bundler.current_dir(sandbox.path("")).args([
            "--unbundle",
            "--type=o",
            "--input=out/k.hipfb",
            "--output=got",
        ]);
        Outcome::of(bundler.arg(format!("--targets=hipv4-amdgcn-amd-amdhsa--{target}"))).expect(0);
        let read = |name: &str| std::fs::read(sandbox.path(name)).unwrap();
        assert!(read("got") == read(&format!("out/k.{target}.hsaco")), "{target}");
    }
    sandbox.write("k.cu", "__global__ void k(int *p) { *p = ; }");
    sandbox.run("compile k.cu -o out --arch gfx942,gfx1100").expect(1);
    assert!(!sandbox.path("out/k.hipfb").exists());
}

#[test]
fn an_instance_needs_a_template() {
    let sandbox = Sandbox::with(&[("k.cu", "template <class T> void host(T) {}\n__global__ void k() {}")]);
    for (instance, part) in
        [("host<int>", "no input defines a kernel template `host`"), ("k", "is not an instance")]
    {
        let outcome = sandbox.run(&format!("compile k.cu -o out --instantiate {instance}")).expect(2);
        assert!(outcome.stderr.contains(part), "{}", outcome.stderr);
    }
}

#[test]
fn devices_are_listed_whatever_is_missing() {
    let devices = |arguments: &[&str]| {
        let hidden = [("CUDA_VISIBLE_DEVICES", "-1"), ("WAVEPORT_LLD", "/no/such/lld")];
        Outcome::of(waveport().arg("devices").args(arguments).envs(hidden)).expect(0).stdout
    };
    let report: serde_json::Value = serde_json::from_str(&devices(&["--format", "json"])).unwrap();
    assert_eq!(report["devices"][0], serde_json::to_value(cpu("gfx942").unwrap().info()).unwrap());
    assert_eq!(report["toolchain"][0]["path"], tool("clang"));
    assert!(report["toolchain"][1]["path"].is_null());
    let text = devices(&[]);
    let parts = [
        "waveport CPU device",
        "no NVIDIA GPU: ",
        "CUDA_VISIBLE_DEVICES is \"-1\"",
        "/no/such/lld (named by",
    ];
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}
