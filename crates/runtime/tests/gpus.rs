//! The back ends for GPUs. Each test needs something that not every machine has, so each is ignored until it is named.
//! `WAVEPORT_KERNELS` is the compiled suite; `scripts/test-runtime.sh` makes it and runs them.

mod suite;

use std::path::PathBuf;
use suite::assert_refused;
use waveport_runtime::{Device, ErrorKind, Shape};

/// The listing agrees with the device that it names.
fn the_gpu_is_listed(device: &str) {
    let (gpus, info) = (waveport_runtime::gpus(), Device::open(device).unwrap().info().clone());
    println!("{gpus:?}");
    assert!(gpus.found.contains(&info) && info.memory_bytes > 0 && info.compute_units > 0);
}

fn open(name: &str) -> (Device, PathBuf) {
    let folder = std::env::var_os("WAVEPORT_KERNELS").expect("WAVEPORT_KERNELS names the compiled suite");
    (Device::open(name).unwrap(), folder.into())
}

/// Loads `vector_add` with no manifest, from the file with each ending.
fn bare_code_is_checked_and_runs(device: &str, endings: &[&str]) {
    let (device, folder) = open(device);
    let own = |ending: &str| {
        folder.join(format!("vector_add.{}", ending.replace("ARCH", &device.info().architecture)))
    };
    for path in endings.iter().map(|ending| own(ending)) {
        let add = device.load(&path).unwrap().kernel("vector_add").unwrap();
        let (ones, sum) = (device.upload(&[1f32; 3]).unwrap(), device.zeros::<f32>(3).unwrap());
        add.launch(Shape::new(1, 8), &[&sum, &ones, &ones, &2]).unwrap();
        assert_eq!(sum.download().unwrap(), [2.0, 2.0, 0.0]);
        let wide = add.launch(Shape::new(1, 8), &[&sum, &ones, &ones, &2u64]);
        assert_refused(wide, ErrorKind::Argument, "argument 4 of `vector_add` has 4 bytes");

        let (cut, bytes) = (tempfile::NamedTempFile::new().unwrap(), std::fs::read(path).unwrap());
        std::fs::write(&cut, &bytes[..bytes.len() * 3 / 4]).unwrap();
        assert_refused(
            device.load(&cut).and_then(|it| it.kernel("vector_add")),
            ErrorKind::Load,
            "cannot load",
        );
    }
    let foreign = if device.info().architecture == "gfx90a" { "gfx1100" } else { "gfx90a" };
    assert_refused(
        device.load(folder.join(format!("vector_add.{foreign}.hsaco"))),
        ErrorKind::Load,
        "it has code for",
    );
}

mod nvidia {
    super::suite::tests!(super::open("nvidia"), ignore = "needs an NVIDIA GPU");

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn the_gpu_is_listed() {
        super::the_gpu_is_listed("nvidia");
    }

    #[test]
    #[ignore = "needs an NVIDIA GPU"]
    fn bare_code_is_checked_and_runs() {
        super::bare_code_is_checked_and_runs("nvidia", &["ARCH.ptx"]);
    }
}

#[cfg(feature = "rocm")]
mod amd {
    super::suite::tests!(super::open("amd"), ignore = "needs an AMD GPU, or the CPU device's HIP library");

    #[test]
    #[ignore = "needs an AMD GPU, or the CPU device's HIP library"]
    fn the_gpu_is_listed() {
        super::the_gpu_is_listed("amd");
    }

    #[test]
    #[ignore = "needs an AMD GPU, or the CPU device's HIP library"]
    fn bare_code_is_checked_and_runs() {
        super::bare_code_is_checked_and_runs("amd", &["ARCH.hsaco", "hipfb"]);
    }
}

#[cfg(feature = "rocm")]
#[test]
#[ignore = "needs HIP_VISIBLE_DEVICES=-1"]
fn real_hip_reports_that_there_is_no_device() {
    let statement =
        "no AMD GPU: hipGetDeviceCount returned hipErrorNoDevice (100); HIP_VISIBLE_DEVICES is \"-1\"";
    assert_refused(Device::open("amd:0"), ErrorKind::NoDevice, statement);
    let gpus = waveport_runtime::gpus();
    assert!(gpus.notes[0].starts_with(statement), "{gpus:?}");
}
