//! Fixes that keep which lanes and threads meet at a warp operation or a barrier.

mod agreement;
mod analyses;
mod apart;
mod collisions;
mod contents;
mod digits;
mod groups;
mod implicit;
mod leavers;
mod loops;
mod matrix_calls;
mod progress;
mod skippers;
mod statements;
mod trail;
mod variation;
mod winners;

pub use analyses::Analyses;
pub use contents::{Contents, is_loop, is_within, jump_target};
pub use variation::{Variation, Variations, tests};

use super::{Fix, Fixed};
use waveport_ir::{FileId, Repair};

type Run = for<'a> fn(&'a Analyses<'a>, &mut Fixed);

pub const FIXES: &[Fix<Run>] = &[
    Fix { name: "loop-trips", run: loops::run },
    Fix { name: "leavers-first", run: leavers::run },
    Fix { name: "joined-barriers", run: progress::joins::run },
    Fix { name: "meeting-check", run: apart::run },
    Fix { name: "whole-blocks", run: skippers::run },
    Fix { name: "contested-stores", run: winners::run },
    Fix { name: "barrier-counters", run: progress::counters::run },
    Fix { name: "locks", run: progress::locks::run },
    Fix { name: "warps-apart", run: progress::warps_apart::run },
    Fix { name: "wait-limits", run: progress::limits::run },
    Fix { name: "parent-kernels", run: progress::parents::run },
    Fix { name: "matrix-calls", run: matrix_calls::run },
];

fn add(fixed: &mut Fixed, file: FileId, repairs: impl IntoIterator<Item = Repair>) {
    fixed.repairs.extend(repairs.into_iter().map(|repair| (file, repair.needing("waveport/meeting.h"))));
}
