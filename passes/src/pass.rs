//! What a pass is, and what it may look at.

use waveport_facts::Program;
use waveport_ir::flow::Flow;
use waveport_ir::{FusionGraph, Group, Lowered, Module, Target};

/// The pass that writes fused groups. The graph has such groups only if it is selected.
pub const FUSE: &str = "fuse";

#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub name: &'static str,
    /// Any pass may be dropped for a group, so it must be right whatever the later ones do.
    pub run: fn(&Unit<'_>, &Group) -> Lowered,
    pub cost: Cost,
    /// A header of its own that changes every kernel of a unit, so that it goes for all groups or for none.
    pub unit_wide_header: Option<&'static str>,
}

impl Pass {
    pub const fn new(name: &'static str, run: fn(&Unit<'_>, &Group) -> Lowered, cost: Cost) -> Self {
        Self { name, run, cost, unit_wide_header: None }
    }
}

/// How a pass can leave a kernel worse, which decides when that is measured.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// The share of the occupancy, in percent, that its gain is worth. New spills are never worth it.
    pub worth: u32,
    /// Whether it may raise the LDS that a block needs.
    pub grows_lds: bool,
}

impl Cost {
    /// For a pass that only informs the compiler.
    pub const HINT: Self = Self { worth: 0, grows_lds: false };
    /// For a pass that removes work for certain.
    pub const SAVING: Self = Self { worth: 25, grows_lds: false };
}

/// One translation unit.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub module: &'a Module,
    /// What holds of the module in every build.
    pub program: &'a Program<'a>,
    pub graph: &'a FusionGraph,
    /// The facts that the graph was built from.
    pub survey: &'a crate::fuse::Survey<'a>,
    /// Sorted, so the first has 64 lanes if any has.
    pub targets: &'a [Target],
    pub fmad: bool,
    /// Whether floating-point sums may change their order.
    pub reassociate: bool,
    /// What the earlier passes did to each group of the graph.
    pub lowered: &'a [Lowered],
    /// Those of the kernels that passes wait for which have spilled in an earlier try.
    pub spilling: &'a [waveport_ir::KernelId],
    pub verdicts: &'a crate::Verdicts,
    pub flows: &'a (dyn Fn() -> &'a [Flow] + Sync),
}

impl<'a> Unit<'a> {
    /// Each kernel of the exact port, for the first target. Empty if it does not compile.
    ///
    /// The first call runs clang, so ask the syntax first whether there is anything to gain.
    pub fn flows(&self) -> &'a [Flow] {
        (self.flows)()
    }

    pub fn earlier(&self, group: &Group) -> &'a Lowered {
        &self.lowered[group.id.0 as usize]
    }
}
