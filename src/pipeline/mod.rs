//! The way of one translation unit through the five stages. This runs in a worker process.

mod dumps;
mod summary;
mod unit;

pub use summary::{Summary, summarise};

use crate::codegen::{self, Compiled};
use crate::lowering::Rulings;
use crate::parse::Port;
use crate::process::Milestone;
use crate::project::Tuning;
use serde::{Deserialize, Serialize};
use std::ops::ControlFlow;
use std::path::Path;
use unit::{Stop, Unit};
use waveport_ir::{Finding, GroupRecord, Stage};

/// All that comes of a unit.
#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub groups: Vec<GroupRecord>,
    pub tuning: Tuning,
    pub code: Vec<Compiled>,
}

/// `exact` is the port with every unit's repairs, before any pass.
pub fn compile(exact: &Port<'_>, dump_dir: Option<&Path>, progress: &dyn Fn(Milestone)) -> Outcome {
    let mut unit = Unit::new(exact, codegen::back_end(exact.workspace.settings), dump_dir, progress);
    let stop = run_stages(&mut unit).err();
    unit.into_outcome(stop)
}

fn run_stages(unit: &mut Unit<'_>) -> Result<(), Stop> {
    let module = unit.parse()?;
    unit.complete(Stage::Parse)?;

    let program = unit.facts(&module);
    let survey = unit.survey(&program);
    let mut graph = unit.graph(&program, &survey, &Rulings::default())?;
    let mut rulings = Rulings::of_slowdowns(&module, &graph, &unit.settings.slowdowns);
    if !rulings.cuts.is_empty() {
        graph = unit.graph(&program, &survey, &rulings)?;
    }
    unit.complete(Stage::Graph)?;

    // Try, measure, keep: what leaves a group worse than the exact port is ruled out for the next try.
    let kept = loop {
        let lowering = unit.lower(&program, &survey, &graph, &rulings)?;
        let attempt = unit.generate(&module, lowering)?;
        match unit.judge(&module, &graph, &attempt, &mut rulings) {
            ControlFlow::Break(()) => break attempt,
            ControlFlow::Continue(Stage::Graph) => graph = unit.graph(&program, &survey, &rulings)?,
            ControlFlow::Continue(_) => {}
        }
    };
    unit.keep(&module, &graph, &kept, &rulings);
    unit.complete(Stage::Lowering)?;

    unit.finish_code(&module, &graph, &kept)?;
    unit.complete(Stage::CodegenAndJit)?;

    unit.build_instructions(&program, &graph, &kept)?;
    unit.complete(Stage::BuildInstruction)
}
