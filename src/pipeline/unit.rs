//! The steps of the pipeline: each calls a stage, checks and dumps its result, and adds to the unit's outcome.

use super::Outcome;
use super::dumps::Dumps;
use crate::codegen::{BackEnd, Build};
use crate::instruction::{self, CodeObjectKernels};
use crate::lowering::{self, Lowering, Rulings, judge};
use crate::parse::{self, Port};
use crate::process::{Milestone, Step, tasks};
use crate::project::{File, Tuning};
use crate::settings::{Purpose, Settings, Vendor};
use crate::toolchain::Workspace;
use crate::{files, graph, support};
use std::cell::{LazyCell, OnceCell};
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;
use waveport_facts::Program;
use waveport_ir::{Finding, FusionGraph, Group, KernelId, Module, Stage, verify_graph, verify_module};
use waveport_passes::fuse::{self, Survey};
use waveport_passes::{FUSE, Pass};

/// Why a unit goes no further. No finding means that it has reached the last stage that was asked for.
pub type Stop = Vec<Finding>;

pub struct Unit<'a> {
    exact: &'a Port<'a>,
    workspace: &'a Workspace<'a>,
    pub settings: &'a Settings,
    back_end: &'a dyn BackEnd,
    passes: Vec<Pass>,
    /// For each file of the module, its index in the project.
    files: Vec<usize>,
    exact_builds: OnceCell<Vec<Build>>,
    dumps: Dumps<'a>,
    progress: &'a dyn Fn(Milestone),
    outcome: Outcome,
}

/// One lowering of the unit.
pub struct Attempt<'a> {
    lowering: Lowering,
    tuning: Tuning,
    /// `None` if no pass changed the text.
    tuned: Option<Port<'a>>,
    /// Of the tuned port. Empty if there is none, or if it needs no code.
    builds: Vec<Build>,
}

impl<'a> Unit<'a> {
    pub fn new(
        exact: &'a Port<'a>,
        back_end: &'a dyn BackEnd,
        dump_dir: Option<&Path>,
        progress: &'a dyn Fn(Milestone),
    ) -> Self {
        let (workspace, settings) = (&exact.workspace, exact.workspace.settings);
        // No pass gives a finding, so `check` runs none.
        let is_tuned = !workspace.unit().is_verbatim && settings.purpose != Purpose::Check;
        Self {
            exact,
            workspace,
            settings,
            back_end,
            passes: settings.passes().filter(|_| is_tuned).collect(),
            files: Vec::new(),
            exact_builds: OnceCell::new(),
            dumps: Dumps::new(dump_dir, workspace),
            progress,
            outcome: Outcome::default(),
        }
    }

    pub fn into_outcome(mut self, stop: Option<Stop>) -> Outcome {
        self.outcome.findings.extend(stop.into_iter().flatten().chain(self.dumps.into_findings()));
        self.outcome
    }

    pub fn complete(&self, stage: Stage) -> Result<(), Stop> {
        (self.progress)(Milestone::Stage(stage));
        if stage == self.settings.stage { Err(Stop::new()) } else { Ok(()) }
    }

    pub fn parse(&mut self) -> Result<Module, Stop> {
        let parsed = match parse::parse(self.exact) {
            Ok(parsed) => parsed,
            Err(errors) => {
                self.outcome.findings.extend(self.back_end.unparsed(errors)?);
                self.passes.clear();
                return Ok(Module::default());
            }
        };
        if cfg!(debug_assertions) {
            verify_module(&parsed.module)
                .map_err(|cause| self.workspace.fault(format!("parse broke the IR: {cause}")))?;
        }
        self.outcome.findings.extend(parsed.findings);
        self.files = parsed.files;
        self.dumps.parse(&parsed.module);
        if !self.passes.is_empty() {
            self.dumps.passes_input(&parsed.module, || self.exact.flows());
        }
        Ok(parsed.module)
    }

    pub fn facts<'m>(&self, module: &'m Module) -> Program<'m> {
        self.workspace.timings.time(Step::Facts, || Program::of(module))
    }

    /// The facts that the graph is built from.
    pub fn survey<'m>(&self, program: &Program<'m>) -> Survey<'m>
    where
        'a: 'm,
    {
        if self.passes.iter().all(|pass| pass.name != FUSE) {
            return Survey::of_signatures(program);
        }
        let (exact, unit) = (self.exact, self.workspace.unit());
        let input = |file: &'a File| {
            Some(fuse::Input {
                path: files::display(&file.output),
                original: file.original().ok()?,
                exact_port: &file.exact_port,
            })
        };
        let support_texts: Vec<_> =
            support::closure([fuse::HEADER]).into_iter().filter_map(support::text).collect();
        let request = fuse::Request {
            program,
            inputs: &|| self.workspace.project.files_of(unit).into_iter().map(input).collect(),
            flows: &|| exact.flows(),
            support_texts: &support_texts,
            is_for_nvidia: self.settings.vendor == Vendor::Nvidia,
            reassociate: self.settings.reassociate,
        };
        self.workspace.timings.time(Step::Graph, || Survey::of(&request))
    }

    pub fn graph(
        &mut self,
        program: &Program<'_>,
        survey: &Survey<'_>,
        rulings: &Rulings,
    ) -> Result<FusionGraph, Stop> {
        let module = program.module;
        let graph = self.workspace.timings.time(Step::Graph, || graph::build(program, survey, &rulings.cuts));
        if cfg!(debug_assertions) {
            verify_graph(module, &graph)
                .map_err(|cause| self.workspace.fault(format!("graph broke the IR: {cause}")))?;
        }
        self.dumps.graph(module, &graph);
        self.outcome.groups = graph.groups.iter().map(|group| graph::record(module, &graph, group)).collect();
        Ok(graph)
    }

    pub fn lower(
        &self,
        program: &Program<'_>,
        survey: &Survey<'_>,
        graph: &FusionGraph,
        rulings: &Rulings,
    ) -> Result<Lowering, Stop> {
        let exact = self.exact;
        let unit = waveport_passes::Unit {
            module: program.module,
            program,
            graph,
            survey,
            targets: &self.settings.targets,
            fmad: self.workspace.unit().flags.fmad,
            reassociate: self.settings.reassociate,
            lowered: &[],
            spilling: &rulings.spilling,
            verdicts: &Default::default(),
            flows: &|| exact.flows(),
        };
        let has_run = |pass: &Pass| (self.progress)(Milestone::Pass(pass.name.to_owned()));
        let lowering = self
            .workspace
            .timings
            .time(Step::Lower, || lowering::lower(unit, &self.passes, rulings, has_run));
        lowering.map_err(|cause| self.workspace.fault(cause))
    }

    pub fn generate(&self, module: &Module, lowering: Lowering) -> Result<Attempt<'a>, Stop> {
        let workspace = self.workspace;
        let tuning = lowering
            .tuning(module, &workspace.project, &self.files)
            .map_err(|cause| workspace.fault(cause))?;
        let tuned = (!tuning.is_empty()).then(|| workspace.tuned(&tuning).map(Port::new));
        let tuned = tuned.transpose().map_err(|cause| workspace.fault(cause))?;
        let needs_code = self.back_end.is_measured() || self.settings.generates_code();
        let builds = tuned
            .iter()
            .filter(|_| needs_code)
            .flat_map(|port| self.back_end.generate(port, module))
            .collect();
        Ok(Attempt { lowering, tuning, tuned, builds })
    }

    /// Most units never need these beside their tuned ones.
    fn exact_builds(&self, module: &Module) -> &[Build] {
        self.exact_builds.get_or_init(|| self.back_end.generate(self.exact, module))
    }

    /// Keeps the attempt, or adds to the rulings and names the stage to go back to.
    pub fn judge(
        &self,
        module: &Module,
        graph: &FusionGraph,
        attempt: &Attempt<'_>,
        rulings: &mut Rulings,
    ) -> ControlFlow<(), Stage> {
        let mut harms: Vec<(&Group, judge::Harm)> = Vec::new();
        for (index, build) in attempt.builds.iter().enumerate() {
            let exact = || self.exact_builds(module)[index].code.as_ref();
            let Some(code) = &build.code else {
                if exact().is_some() {
                    return ControlFlow::Continue(rulings.give_up(graph, "the edited code does not compile"));
                }
                continue;
            };
            let Some(after) = CodeObjectKernels::read(code).ok().filter(|_| self.back_end.is_measured())
            else {
                continue;
            };
            let before = LazyCell::new(|| CodeObjectKernels::read(exact()?).ok());
            for group in &graph.groups {
                if harms.iter().all(|(harmed, _)| harmed.id != group.id) {
                    let before = || Some(before.as_ref()?.instructions(module, group));
                    let harm =
                        judge::group(&attempt.lowering, group, &after.instructions(module, group), before);
                    harms.extend(harm.map(|harm| (group, harm)));
                }
            }
        }
        let spilling = if harms.is_empty() { self.awaited_spills(module, attempt) } else { Vec::new() };
        rulings.rule(graph, &attempt.lowering, harms, spilling)
    }

    /// The kernels that spill on some target, among those that a pass waits for.
    fn awaited_spills(&self, module: &Module, attempt: &Attempt<'_>) -> Vec<KernelId> {
        let awaited: BTreeSet<_> =
            attempt.lowering.groups.iter().flat_map(|lowered| &lowered.waits_for_spills).collect();
        if awaited.is_empty() {
            return Vec::new();
        }
        let builds = if attempt.tuned.is_some() { &attempt.builds } else { self.exact_builds(module) };
        let objects: Vec<_> =
            builds.iter().filter_map(|build| CodeObjectKernels::read(build.code.as_ref()?).ok()).collect();
        awaited
            .into_iter()
            .copied()
            .filter(|&kernel| objects.iter().any(|object| object.spills(module, kernel)))
            .collect()
    }

    pub fn keep(&mut self, module: &Module, graph: &FusionGraph, kept: &Attempt<'_>, rulings: &Rulings) {
        for ((group, lowered), record) in
            graph.groups.iter().zip(&kept.lowering.groups).zip(&mut self.outcome.groups)
        {
            self.dumps.lowering(module, group, &kept.lowering);
            record.remarks =
                rulings.remark_on_cut(group).into_iter().chain(lowered.remarks.clone()).collect();
        }
        self.outcome.tuning.clone_from(&kept.tuning);
    }

    /// Takes the code and the findings of the port that was kept.
    pub fn finish_code(
        &mut self,
        module: &Module,
        graph: &FusionGraph,
        kept: &Attempt<'_>,
    ) -> Result<(), Stop> {
        if self.settings.generates_code() {
            for index in 0..self.settings.targets.len() {
                // Where the tuned port fails, so does the exact one, and its messages are about the user's own code.
                let tuned = kept.builds.get(index).filter(|build| build.code.is_some());
                let Build { code, findings } =
                    tuned.unwrap_or_else(|| &self.exact_builds(module)[index]).clone();
                self.outcome.code.extend(code);
                self.outcome.findings.extend(findings);
            }
        }
        // The exact port shows the hazards as the user wrote them, but is not worth compiling for that alone.
        let checked = kept.tuned.as_ref().filter(|_| !self.exact.has_bitcode()).unwrap_or(self.exact);
        self.outcome.findings.extend(self.back_end.check(checked, module));
        if self.settings.purpose == Purpose::Check {
            self.outcome.findings.extend(self.workspace.check_host_code());
        }
        let (dumps, code, lowered) = (&self.dumps, &self.outcome.code, &kept.lowering.groups);
        tasks(&graph.groups, |group| dumps.codegen(module, group, lowered, code));
        let has_failed = self.settings.generates_code() && self.outcome.code.is_empty();
        if has_failed { Err(self.check_launches(module)) } else { Ok(()) }
    }

    pub fn build_instructions(
        &mut self,
        program: &Program<'_>,
        graph: &FusionGraph,
        kept: &Attempt<'_>,
    ) -> Result<(), Stop> {
        let (workspace, Outcome { code, groups, .. }) = (self.workspace, &mut self.outcome);
        let built = workspace
            .timings
            .time(Step::Instruct, || instruction::build(program, graph, &kept.lowering.groups, code, groups));
        built.map_err(|cause| workspace.fault(cause))?;
        groups.iter().for_each(|record| self.dumps.instructions(record));
        let findings = self.check_launches(program.module);
        self.outcome.findings.extend(findings);
        Ok(())
    }

    fn check_launches(&self, module: &Module) -> Vec<Finding> {
        instruction::check_launches(module, &self.settings.targets, &self.outcome.groups)
    }
}
