//! Launches the vector add, the matmul and the reduction of `examples/kernels` on any device, and checks each.
//!
//! ```sh
//! waveport compile examples/kernels -o out --arch gfx942      # or sm_90, or both
//! cargo run -p waveport-runtime --example basics -- out cpu    # or gpu
//! ```

use std::error::Error;
use std::path::Path;
use waveport_runtime::{Device, Shape};

fn check<T: PartialEq>(name: &str, result: &[T], expected: impl Fn(usize) -> T) -> Result<(), String> {
    let wrong = result.iter().enumerate().filter(|&(index, value)| *value != expected(index)).count();
    println!("{name}: {wrong} of {} results are wrong", result.len());
    if wrong == 0 { Ok(()) } else { Err(format!("{name} is wrong")) }
}

pub fn run(device: &Device, folder: &Path) -> Result<(), Box<dyn Error>> {
    let module = device.load(folder)?;
    // Small integers, so that every sum is exact.
    const SIDE: usize = 96;
    let [a, b] = [7, 5].map(|period| Vec::from_iter((0..SIDE * SIDE).map(|index| (index % period) as f32)));
    let (device_a, device_b, c) = (device.upload(&a)?, device.upload(&b)?, device.zeros::<f32>(a.len())?);

    let count = a.len() as u32;
    let shape = Shape::new(count.div_ceil(256), 256);
    module.kernel("vector_add")?.launch(shape, &[&c, &device_a, &device_b, &count])?;
    check("vector_add", &c.download()?, |index| a[index] + b[index])?;

    let side = SIDE as u32;
    module
        .kernel("matmul")?
        .launch(Shape::new([side / 16; 2], [16, 16]), &[&c, &device_a, &device_b, &side])?;
    let product =
        |index: usize| (0..SIDE).map(|k| a[index / SIDE * SIDE + k] * b[k * SIDE + index % SIDE]).sum();
    check("matmul", &c.download()?, product)?;

    // This launch's shape is a constant in the source, so the instruction has it.
    let row_sums = module.kernel("row_sums")?;
    let shape = row_sums.instruction().shape()?;
    let rows = Vec::from_iter((0..shape.grid[0] * shape.block[0]).map(|index| (index * 7 % 13) as i32));
    let sums = device.zeros::<i32>(rows.len() / 32)?;
    row_sums.launch(shape, &[&sums, &device.upload(&rows)?])?;
    Ok(check("row_sums", &sums.download()?, |row| rows[32 * row..][..32].iter().sum())?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, device] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: basics OUTPUT_FOLDER cpu|gpu|amd:N|nvidia:N".into());
    };
    run(&Device::open(device)?, Path::new(folder))
}
