//! Gives a kernel the launch bounds that its launches imply.
//!
//! Without bounds HIP assumes 1,024 threads a block, which caps a thread's registers and causes spills.
//!
//! ```text
//! static __global__ void step(float *x)        static __global__ void __launch_bounds__(256) step(float *x)
//! step<<<blocks, 256>>>(x);                    step<<<blocks, 256>>>(x);
//! ```
//!
//! A launch above the bound fails, so the pass needs to know every launch of every build.

use crate::{Cost, Pass, Unit};
use waveport_ir::{Edit, FileEdit, Group, KernelId, Lowered, Module, Remark};

pub(crate) const PASS: Pass = Pass { name: "launch-bounds", run, cost: Cost::HINT };

const HIP_DEFAULT_BOUND: u32 = 1024;

fn run(&Unit { module, .. }: &Unit<'_>, group: &Group) -> Lowered {
    let mut lowered = Lowered::default();
    for &id in &group.kernels {
        let kernel = &module[id];
        let bound = largest_block(module, id);
        let message = match bound {
            Ok(threads) => {
                let edit =
                    Edit::insert(kernel.name_span.range.start, format!("__launch_bounds__({threads}) "));
                lowered.edits.push(FileEdit { file: kernel.name_span.file, edit });
                format!("`{}` never has more than {threads} threads a block", kernel.name)
            }
            Err(reason) => format!("`{}` {reason}", kernel.name),
        };
        lowered.remarks.push(Remark::new(PASS.name, bound.is_ok(), message));
    }
    lowered
}

fn largest_block(module: &Module, id: KernelId) -> Result<u32, &'static str> {
    let kernel = &module[id];
    let is_written_out = || {
        let (text, name) = (&module[kernel.name_span.file].text, &kernel.name_span.range);
        let is_qualified = text[..name.start].trim_ascii_end().ends_with(b"::");
        !is_qualified
            && text[name.end..].trim_ascii_start().starts_with(b"(")
            && kernel.span.range.start < name.start
    };
    let obstacles = [
        (kernel.has_launch_bounds, "has launch bounds of its own"),
        (!kernel.is_internal, "is not `static`, so another file may launch it"),
        (kernel.address_escapes, "has its address taken, so not every launch is known"),
        (kernel.is_templated, "is a template, whose instances share one text"),
        (!module[kernel.name_span.file].editable, "is in a file that other files may include"),
        (module.configurable, "may be launched differently under other macro definitions"),
        (!kernel.is_defined || !is_written_out(), "is not defined in plain text under its own name"),
    ];
    if let Some((_, reason)) = obstacles.into_iter().find(|(holds, _)| *holds) {
        return Err(reason);
    }
    let launches = module.launches.iter().filter(|launch| launch.kernel == Some(id));
    let blocks: Option<Vec<u32>> = launches.map(|launch| launch.block.count()).collect();
    match blocks.ok_or("has a launch whose block size is not a constant")?.into_iter().max() {
        None | Some(0) => Err("is never launched"),
        Some(HIP_DEFAULT_BOUND..) => Err("needs HIP's default bound of 1024 threads"),
        Some(threads) => Ok(threads),
    }
}
