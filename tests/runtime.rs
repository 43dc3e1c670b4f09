//! The runtime crate on the CPU device, the bundles that it loads, and `waveport devices`.

mod common;
#[path = "../crates/runtime/tests/suite/mod.rs"]
mod suite;

use common::{Outcome, Sandbox, repository, tool, waveport};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use suite::assert_refused;
use waveport_runtime::formats::code_object;
use waveport_runtime::{Argument, Device, ErrorKind, Module, Shape};

/// Compiled once for all the tests.
fn compiled() -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("runtime-suite");
        let _ = std::fs::remove_dir_all(&folder);
        let inputs =
            std::fs::read_to_string(repository().join("crates/runtime/tests/suite/inputs.txt")).unwrap();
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
    let spread = module.kernel("spread").unwrap();
    let [first, second] = [0, 1].map(|index| floats.pointer(index).unwrap());
    for arguments in [[&floats as &dyn Argument, &floats], [&floats, &second], [&first, &second]] {
        let twice = spread.launch(Shape::new(1, 1), &arguments);
        assert_refused(twice, ErrorKind::Argument, "compiled for distinct buffers, and argument 1 (`out`");
    }
}

/// Each block either gives what the exact port gives, or is refused. `launch-bounds` would hide the larger ones.
#[test]
fn a_rewritten_kernel_takes_only_blocks_that_it_is_right_for() {
    let sandbox = Sandbox::with(&[("k.cu", include_str!("runtime/rewritten.cu"))]);
    sandbox.run("compile k.cu -o exact --passes none").expect(0);
    sandbox.run("compile k.cu -o out --arch gfx942,sm_90 --disable-pass launch-bounds").expect(0);
    let device = cpu("gfx942").unwrap();
    let [exact, rewritten] = ["exact", "out"].map(|it| device.load(sandbox.path(it)).unwrap());
    let values = || device.upload(&Vec::from_iter(0..1024)).unwrap();
    let run = |module: &Module, name: &str, grid: u32, block: [u32; 2]| {
        let values = values();
        module.kernel(name)?.launch(Shape::new(grid, block), &[&values]).and_then(|()| values.download())
    };
    let cases = [
        ("spelled", 2, [32, 1], [16, 1], "blocks of [32, 1, 1], and"),
        ("mirror", 1, [48, 1], [128, 1], "exceeds the 64"),
        ("total", 1, [256, 1], [96, 1], "blocks of [128, 1, 1] or [256, 1, 1], and"),
        ("rows", 1, [32, 3], [16, 2], "blocks of [32, any, 1], and"),
        ("columns", 1, [32, 1], [16, 1], "blocks of [32, 1, 1], and"),
    ];
    for (name, grid, fine, wrong, part) in cases {
        assert_eq!(
            run(&rewritten, name, grid, fine).unwrap(),
            run(&exact, name, grid, fine).unwrap(),
            "{name}"
        );
        assert_refused(run(&rewritten, name, grid, wrong), ErrorKind::Shape, part);
    }

    let fused = rewritten.instructions().iter().find(|it| it.is_fused).unwrap();
    assert_refused(rewritten.kernel_of(fused), ErrorKind::Name, "launch the kernels that it was made from");
    assert_refused(rewritten.kernel(&fused.kernel), ErrorKind::Name, "is a fused kernel");
    assert_eq!(run(&rewritten, "twice", 1, [3, 1]).unwrap()[..4], [0, 2, 4, 3]);
    assert!(sandbox.read("out/k.sm_90.ptx").contains(&fused.kernel));
}

#[test]
fn a_code_object_that_points_outside_itself_is_refused() {
    let whole = std::fs::read(compiled().join("vector_add.gfx942.hsaco")).unwrap();
    assert_eq!(code_object::read(&whole).unwrap().kernels.len(), 1);
    let number = |at: usize| usize::from_le_bytes(whole[at..at + 8].try_into().unwrap());
    // The machine, and a high byte of the second segment's offset and of the second section's.
    for at in [18, number(32) + 56 + 8 + 4, number(40) + 64 + 24 + 4] {
        let mut damaged = whole.clone();
        damaged[at] ^= 1;
        assert!(code_object::read(&damaged).is_err(), "{at}");
    }
}

#[test]
fn a_path_that_the_cpu_device_cannot_be_told_costs_it_no_buffer() {
    let (sandbox, device) = (Sandbox::with(&[]), cpu("gfx942").unwrap());
    let (link, kept) = (sandbox.path("").join(OsStr::from_bytes(b"\xff")), device.upload(&[7]).unwrap());
    std::os::unix::fs::symlink(compiled(), &link).unwrap();
    assert_refused(device.load(link).unwrap().kernel("reverse"), ErrorKind::Load, "UTF-8");
    assert_eq!(kept.download().unwrap(), [7]);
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

#[test]
fn a_placeholder_for_nvidia_s_library_is_no_driver() {
    let sandbox = Sandbox::with(&[("empty.cpp", "")]);
    let mut clang = Command::new(tool("clang"));
    Outcome::of(clang.current_dir(sandbox.path("")).args(["-shared", "empty.cpp", "-o", "libcuda.so"]))
        .expect(0);
    let listed = Outcome::of(waveport().arg("devices").env("LD_LIBRARY_PATH", sandbox.path(""))).expect(0);
    assert!(listed.stdout.contains("is no driver, since it has no cuInit"), "{}", listed.stdout);
}
