//! Times a launch through this crate beside the same launch through cudarc, on the first NVIDIA GPU.
//!
//! ```sh
//! waveport compile examples/kernels/vector_add.cu -o out --arch sm_90
//! cargo bench -p waveport-runtime --bench launch_cost -- "$PWD/out/vector_add.sm_90.ptx"
//! ```
#![allow(unsafe_code, reason = "cudarc's launches")]

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg, result};
use std::error::Error;
use std::ffi::CString;
use std::path::Path;
use std::time::Instant;
use waveport_runtime::{Device, Shape};

/// Few enough to fit the driver's queue, so that the host's cost is timed and not the GPU's.
const LAUNCHES: u32 = 500;
const ROUNDS: usize = 201;
const COUNT: usize = 256;
const TARGET: f64 = 1.1;

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let ptx = std::env::args()
        .skip(1)
        .find(|it| it.ends_with(".ptx"))
        .ok_or("usage: launch_cost VECTOR_ADD.ptx")?;
    let (ones, count) = ([1.0f32; COUNT], COUNT as i32);

    let device = Device::open("nvidia")?;
    let kernel = device.load(Path::new(&ptx).with_file_name("manifest.json"))?.kernel("vector_add")?;
    let (input, sum, stream) = (device.upload(&ones)?, device.zeros::<f32>(COUNT)?, device.stream()?);
    let shape = Shape::new(1, COUNT as u32);
    let mut ours = || Ok(kernel.launch_on(&stream, shape, &[&sum, &input, &input, &count])?);

    let context = CudaContext::new(0)?;
    // SAFETY: each buffer is used on one stream. The tracking would add events to each of cudarc's launches.
    unsafe { context.disable_event_tracking() };
    let (symbol, bare_stream) = (&kernel.instruction().symbol, context.new_stream()?);
    let function = context.load_module(cudarc::nvrtc::Ptx::from_file(&ptx))?.load_function(symbol)?;
    let (bare_input, mut bare_sum) = (bare_stream.clone_htod(&ones)?, bare_stream.alloc_zeros::<f32>(COUNT)?);
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (COUNT as u32, 1, 1), shared_mem_bytes: 0 };
    let mut builder = || {
        let mut launch = bare_stream.launch_builder(&function);
        // SAFETY: these are the kernel's parameters, and each buffer has `count` elements.
        unsafe { launch.arg(&mut bare_sum).arg(&bare_input).arg(&bare_input).arg(&count).launch(config) }?;
        Ok(())
    };

    let raw_module = result::module::load(CString::new(ptx.as_str())?)?;
    // SAFETY: the module has just been loaded.
    let raw_function = unsafe { result::module::get_function(raw_module, CString::new(symbol.as_str())?) }?;
    let raw_sum = device.zeros::<f32>(COUNT)?;
    let pointers = [raw_sum.pointer(0)?, input.pointer(0)?];
    let [to, from] = pointers.each_ref().map(|pointer| std::ptr::from_ref(pointer).cast_mut().cast());
    let mut raw = || {
        let (LaunchConfig { grid_dim, block_dim, .. }, stream) = (config, bare_stream.cu_stream());
        let arguments = &mut [to, from, from, (&raw const count).cast_mut().cast()];
        // SAFETY: as above.
        Ok(unsafe { result::launch_kernel(raw_function, grid_dim, block_dim, 0, stream, arguments) }?)
    };

    // They take turns, each going first in a third of the rounds.
    let ways: [&mut dyn FnMut() -> Outcome; 3] = [&mut ours, &mut builder, &mut raw];
    let mut times = [const { Vec::new() }; 3];
    for way in (0..ROUNDS).flat_map(|round| (0..3).map(move |turn| (round + turn) % 3)) {
        device.synchronize()?;
        let start = Instant::now();
        (0..LAUNCHES).try_for_each(|_| ways[way]())?;
        times[way].push(start.elapsed() / LAUNCHES);
    }
    if [sum.download()?, bare_stream.clone_dtoh(&bare_sum)?, raw_sum.download()?] != [[2.0; COUNT]; 3] {
        return Err("a kernel did not run".into());
    }

    times.iter_mut().for_each(|times| times.sort());
    println!("{}: the host's time for a launch, median of {ROUNDS} rounds of {LAUNCHES}", device.info().name);
    for (name, own) in
        ["waveport-runtime", "cudarc's launch_builder", "cudarc's launch_kernel"].iter().zip(&times)
    {
        let [low, median, high] = [1, 2, 3].map(|quarter| own[ROUNDS * quarter / 4]);
        let ratio = times[0][ROUNDS / 2].div_duration_f64(median);
        println!(
            "{name:<26}{median:>9.2?} (quartiles {low:.2?}, {high:.2?}); the crate takes {ratio:.3} times this"
        );
    }
    println!("the target is at most {TARGET}");
    Ok(())
}
