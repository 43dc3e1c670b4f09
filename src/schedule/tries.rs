//! Try, measure, keep: lowers a unit, compiles it, and takes back what left a group worse than the exact port.
//!
//! This happens whatever is emitted, so that the HIP is the same text with or without code objects.

use super::{Workspace, output};
use crate::codegen::{self, Compiled};
use crate::instruction::CodeObjectKernels;
use crate::lowering::{self, Lessons, Lowering, judge};
use crate::parse::flow::{self, Wanted};
use crate::project::File;
use crate::timings::Step;
use crate::worker::spread;
use crate::{files, graph, support};
use std::sync::{Arc, OnceLock};
use waveport_facts::Program;
use waveport_ir::flow::Flow;
use waveport_ir::{EditSet, Finding, FusionGraph, Group, Instruction, Module, Target};
use waveport_passes::fuse as fusion;
use waveport_passes::{Pass, Unit};

/// The last has none of the passes that did harm, so it needs no measuring.
const MOST_TRIES: usize = 3;

/// The bitcode and clang's warnings.
pub type Bitcode = Result<(Vec<u8>, String), Vec<Finding>>;

/// One text of the unit, compiled for one target.
#[derive(Clone)]
pub struct Build {
    pub bitcode: Bitcode,
    /// `None` if there is no bitcode, or no machine code was asked for.
    pub code: Option<Result<Arc<Compiled>, Vec<Finding>>>,
}

impl Build {
    fn progress(&self) -> usize {
        usize::from(self.bitcode.is_ok()) + usize::from(matches!(self.code, Some(Ok(_))))
    }

    fn kernels(&self) -> Option<CodeObjectKernels<'_>> {
        CodeObjectKernels::read(self.code.as_ref()?.as_ref().ok()?).ok()
    }
}

pub struct Kept {
    pub graph: FusionGraph,
    pub lowering: Lowering,
    pub edits: EditSet,
    /// Empty if the text was not compiled.
    pub builds: Vec<Build>,
}

impl Kept {
    fn explained(mut self, lessons: &Lessons) -> Self {
        for (group, lowered) in self.graph.groups.iter().zip(&mut self.lowering.groups) {
            lowered.remarks.splice(..0, lessons.remark_on_cut(group));
        }
        self
    }
}

pub struct Tries<'a> {
    workspace: &'a Workspace<'a>,
    file: &'a File,
    module: &'a Module,
    program: Program<'a>,
    passes: Vec<Pass>,
    /// For the first target.
    exact_bitcode: OnceLock<Bitcode>,
    flows: OnceLock<Vec<Flow>>,
    exact_builds: OnceLock<Vec<Build>>,
}

impl<'a> Tries<'a> {
    pub fn new(workspace: &'a Workspace<'a>, file: &'a File, module: &'a Module, passes: Vec<Pass>) -> Self {
        let (exact_bitcode, flows, exact_builds) = Default::default();
        let program = Program::of(module);
        Self {
            workspace,
            file,
            module,
            program: if workspace.options.merge { program.among_unseen_units() } else { program },
            passes,
            exact_bitcode,
            flows,
            exact_builds,
        }
    }

    pub fn program(&self) -> &Program<'a> {
        &self.program
    }

    /// The exact port's bitcode, if something has needed it.
    pub fn exact_bitcode(&self) -> Option<&[u8]> {
        Some(&self.exact_bitcode.get()?.as_ref().ok()?.0)
    }

    fn first_bitcode(&self) -> &Bitcode {
        let Self { workspace, file, .. } = self;
        self.exact_bitcode.get_or_init(|| codegen::bitcode(workspace, file, workspace.options.targets[0]))
    }

    fn flows(&self) -> &[Flow] {
        self.flows.get_or_init(|| {
            let Ok((bitcode, _)) = self.first_bitcode() else { return Vec::new() };
            self.workspace
                .timings
                .time(Step::Hazards, || flow::flows(bitcode, Wanted::Always))
                .unwrap_or_default()
        })
    }

    fn with_unit<T>(&self, graph: &FusionGraph, work: impl FnOnce(Unit<'_>) -> T) -> T {
        let options = self.workspace.options;
        work(Unit {
            module: self.module,
            program: &self.program,
            graph,
            targets: &options.targets,
            fmad: self.file.flags.fmad,
            reassociate: options.reassociate,
            lowered: &[],
            verdicts: &Default::default(),
            flows: &|| self.flows(),
        })
    }

    pub fn first_graph(&self) -> FusionGraph {
        self.graph(&Lessons::default())
    }

    fn graph(&self, lessons: &Lessons) -> FusionGraph {
        let Self { workspace, file, module, .. } = *self;
        let input = |file: &'a File| {
            Some(fusion::Input {
                path: files::display(&file.output),
                original: file.original().ok()?,
                exact_port: &file.exact_port,
            })
        };
        let inputs = || workspace.project.files_of(file).into_iter().map(input).collect();
        let support_texts: Vec<_> =
            support::closure([fusion::HEADER]).into_iter().filter_map(support::text).collect();
        let (defines, is_for_nvidia) = (&file.flags.defines, workspace.options.is_for_nvidia());
        let request = fusion::Request {
            module,
            program: &self.program,
            inputs: &inputs,
            flows: &|| self.flows(),
            defines,
            support_texts: &support_texts,
            is_for_nvidia,
            cuts: &lessons.cuts,
        };
        let fuses = self.passes.iter().any(|pass| pass.name == waveport_passes::FUSE);
        let mut fused = if fuses { fusion::fuse(&request) } else { fusion::Fused::default() };
        if lessons.given_up.is_some() {
            fused.groups.clear();
        }
        workspace.timings.time(Step::Graph, || graph::build(module, fused))
    }

    /// Leaves the exact port staged.
    pub fn run(&self, mut graph: FusionGraph) -> Result<Kept, String> {
        let options = self.workspace.options;
        let mut lessons = Lessons::default();
        for count in 1.. {
            let lower = |unit: Unit<'_>| {
                lowering::lower(unit, &self.passes, |group, pass| lessons.objection(group, pass))
            };
            let lowering = self.workspace.timings.time(Step::Lower, || self.with_unit(&graph, lower));
            let lowering = lowering.map_err(|cause| cause.to_string())?;
            let steps: Vec<_> = lowering.steps.iter().flat_map(|(_, groups)| groups).collect();
            let edits = lowering::combined_edits(&self.module.files[0].text, &steps);
            let edits = edits.map_err(|cause| cause.to_string())?;
            let mut kept = Kept { graph, lowering, edits, builds: Vec::new() };
            if kept.edits.edits().is_empty() || options.is_for_nvidia() {
                return Ok(kept.explained(&lessons));
            }
            kept.builds = self.build_edited(&kept.edits)?;
            let cuts = lessons.cuts.len();
            if self.is_broken(&kept.builds) {
                lessons.give_up(&kept.graph, "the edited code does not compile");
            } else {
                let harms = self.harms(&kept);
                match harms.first() {
                    None => return Ok(kept.explained(&lessons)),
                    Some((_, harm)) if count >= MOST_TRIES => lessons.give_up(&kept.graph, &harm.reason),
                    Some(_) => lessons.learn(&kept.lowering, harms, count + 1 == MOST_TRIES),
                }
            }
            graph = if lessons.cuts.len() == cuts { kept.graph } else { self.graph(&lessons) };
        }
        unreachable!("giving up leaves no edits")
    }

    fn build(&self, target: Target, bitcode: Bitcode, with_code: bool) -> Build {
        let input = bitcode.as_ref().ok().filter(|_| with_code);
        let code = input
            .map(|(it, _)| codegen::compile(self.workspace, self.file, target, it.clone()).map(Arc::new));
        Build { bitcode, code }
    }

    fn build_edited(&self, edits: &EditSet) -> Result<Vec<Build>, String> {
        let Self { workspace, file, module, .. } = self;
        let exact = &module.files[0].text;
        let stage = |text: &[u8]| {
            output::write(&workspace.root.join(&file.output), text, &file.name).map_err(|it| it.message)
        };
        workspace.stage_support(lowering::included_headers(edits))?;
        stage(&edits.apply(exact).map_err(|cause| cause.to_string())?)?;
        let build = |&target: &Target| self.build(target, codegen::bitcode(workspace, file, target), true);
        let builds = spread(&workspace.options.targets, build);
        stage(exact).map(|()| builds)
    }

    fn build_exact(&self, targets: &[Target], with_code: bool) -> Vec<Build> {
        let build = |&target: &Target| {
            let bitcode = match target == targets[0] {
                true => self.first_bitcode().clone(),
                false => codegen::bitcode(self.workspace, self.file, target),
            };
            self.build(target, bitcode, with_code)
        };
        spread(targets, build)
    }

    fn exact_builds(&self) -> &[Build] {
        self.exact_builds.get_or_init(|| self.build_exact(&self.workspace.options.targets, true))
    }

    /// The builds of what was kept. A failure is the exact port's too, whose messages have the right places.
    pub fn finish(&self, builds: Vec<Build>) -> Vec<Build> {
        let options = self.workspace.options;
        match self.exact_builds.get() {
            Some(exact) if builds.is_empty() => exact.clone(),
            None if builds.is_empty() => self.build_exact(options.built_targets(), options.generates_code()),
            None => builds,
            Some(exact) => {
                let choose = |(mut build, exact): (Build, &Build)| {
                    match build.progress() {
                        0 => build = exact.clone(),
                        1 if exact.progress() == 1 => build.code.clone_from(&exact.code),
                        _ => {}
                    }
                    build
                };
                builds.into_iter().zip(exact).map(choose).collect()
            }
        }
    }

    fn is_broken(&self, builds: &[Build]) -> bool {
        let fails = builds.iter().any(|build| build.progress() < 2);
        fails && builds.iter().zip(self.exact_builds()).any(|(it, exact)| it.progress() < exact.progress())
    }

    fn harms<'b>(&self, kept: &'b Kept) -> Vec<(&'b Group, judge::Harm)> {
        let mut harms: Vec<(&Group, judge::Harm)> = Vec::new();
        for (index, build) in kept.builds.iter().enumerate() {
            let Some(kernels) = build.kernels() else { continue };
            let exact = std::cell::LazyCell::new(|| self.exact_builds()[index].kernels());
            for group in &kept.graph.groups {
                let harm = |after: &Instruction| {
                    let costs = kept.lowering.applied(group.id, after.is_fused).map(|pass| pass.cost);
                    let cost = judge::together(costs).filter(|&cost| judge::is_at_risk(after, cost))?;
                    judge::harm(after, &exact.as_ref()?.instructions(self.module, group), cost)
                };
                let found = kernels.instructions(self.module, group).iter().find_map(harm);
                if harms.iter().all(|(other, _)| other.id != group.id) {
                    harms.extend(found.map(|harm| (group, harm)));
                }
            }
        }
        harms
    }
}
