//! Steps a force-directed graph layout on any device, and compares it with the same steps in plain Rust.
//!
//! ```sh
//! waveport compile crates/runtime/examples/kernels -o out --arch gfx942    # or sm_90, or both
//! cargo run -p waveport-runtime --example force_layout -- out cpu    # or gpu
//! ```

use bytemuck::{Pod, Zeroable};
use std::error::Error;
use std::path::Path;
use waveport_runtime::{Device, Shape};

const COUNT: u32 = 200;
const BLOCK: u32 = 64;
const STEPS: usize = 50;
const SOFTENING: f32 = 0.01;
/// A device contracts multiplies and adds, and Rust does not.
const TOLERANCE: f32 = 1e-3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    position: [f32; 3],
    velocity: [f32; 3],
    mass: f32,
}
const _: () = assert!(size_of::<Node>() == 28);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Physics {
    repulsion: f32,
    stiffness: f32,
    rest_length: f32,
    damping: f32,
    time_step: f32,
}

const PHYSICS: Physics =
    Physics { repulsion: 0.5, stiffness: 2.0, rest_length: 1.0, damping: 0.9, time_step: 0.05 };

/// A ring, with a chord to the seventh node on each side.
fn neighbours(node: u32) -> [u32; 4] {
    [1, 7, COUNT - 7, COUNT - 1].map(|ahead| (node + ahead) % COUNT)
}

fn start(node: u32) -> Node {
    let position = [37, 61, 83].map(|stride| (node * stride % 211) as f32 / 21.0 - 5.0);
    Node { position, velocity: [0.0; 3], mass: 1.0 + (node % 3) as f32 / 2.0 }
}

fn step_in_rust(nodes: &[Node]) -> Vec<Node> {
    let step = |(index, node): (u32, &Node)| {
        let mut force = [0.0f32; 3];
        let mut push = |other: &Node, strength: &dyn Fn(f32) -> f32| {
            let apart = [0, 1, 2].map(|axis| node.position[axis] - other.position[axis]);
            let strength = strength(apart.iter().map(|it| it * it).sum::<f32>() + SOFTENING);
            (0..3).for_each(|axis| force[axis] += strength * apart[axis]);
        };
        for other in nodes {
            push(other, &|squared| PHYSICS.repulsion * node.mass * other.mass / (squared * squared.sqrt()));
        }
        for other in neighbours(index) {
            let spring =
                |squared: f32| PHYSICS.stiffness * (PHYSICS.rest_length - squared.sqrt()) / squared.sqrt();
            push(&nodes[other as usize], &spring);
        }
        let Physics { damping, time_step, .. } = PHYSICS;
        let velocity =
            [0, 1, 2].map(|axis| (node.velocity[axis] + force[axis] / node.mass * time_step) * damping);
        let position = [0, 1, 2].map(|axis| node.position[axis] + velocity[axis] * time_step);
        Node { position, velocity, mass: node.mass }
    };
    (0..).zip(nodes).map(step).collect()
}

/// The largest difference in any field. A NaN is larger than all.
fn largest_difference(a: &[Node], b: &[Node]) -> f32 {
    let (a, b): (&[f32], &[f32]) = (bytemuck::cast_slice(a), bytemuck::cast_slice(b));
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap_or_default()
}

pub fn run(device: &Device, folder: &Path) -> Result<(), Box<dyn Error>> {
    let step = device.load(folder)?.kernel("step_layout")?;
    let initial: Vec<_> = (0..COUNT).map(start).collect();
    let first_edge = device.upload(&Vec::from_iter((0..=COUNT).map(|node| 4 * node)))?;
    let edges = device.upload(&Vec::from_iter((0..COUNT).flat_map(neighbours)))?;
    let (mut nodes, mut next) = (device.upload(&initial)?, device.zeros::<Node>(initial.len())?);

    let shape = Shape::new(COUNT.div_ceil(BLOCK), BLOCK).with_shared_bytes(BLOCK * size_of::<Node>() as u32);
    let stream = device.stream()?;
    let began = stream.record()?;
    for _ in 0..STEPS {
        step.launch_on(&stream, shape, &[&next, &nodes, &first_edge, &edges, &COUNT, &PHYSICS])?;
        std::mem::swap(&mut nodes, &mut next);
    }
    let time = stream.record()?.since(&began)?;

    let (result, reference) =
        (nodes.download()?, (0..STEPS).fold(initial.clone(), |it, _| step_in_rust(&it)));
    let (moved, error) = (largest_difference(&result, &initial), largest_difference(&result, &reference));
    println!("{STEPS} steps of {COUNT} nodes took {time:.2?} on {}", device.info().name);
    println!("they moved by up to {moved:.2}, and differ from the reference by at most {error:.1e}");
    if error <= TOLERANCE { Ok(()) } else { Err(format!("that is more than {TOLERANCE}").into()) }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, device] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: force_layout OUTPUT_FOLDER cpu|gpu|amd:N|nvidia:N".into());
    };
    run(&Device::open(device)?, Path::new(folder))
}
