//! The five stages, for one translation unit.

use super::dumps::Dumps;
use super::tries::{Build, Kept, Tries};
use super::{Workspace, output};
use crate::codegen::Compiled;
use crate::diagnostics::{Diagnostic, leniency};
use crate::instruction::{CodeObjectKernels, record_assumptions};
use crate::lowering::Lowering;
use crate::parse::{Parsed, parse_unit};
use crate::project::File;
use crate::timings::Step;
use crate::toolchain::joined;
use crate::{Milestone, graph, hazards, nvidia, worker};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use waveport_facts::Program;
use waveport_ir::{
    CodeObject, EditSet, FileRole, Finding, FindingId, FusionGraph, Group, GroupId, GroupRecord, KernelId,
    Module, Severity, Stage, verify_graph, verify_module,
};
use waveport_passes::Pass;

/// All that comes of a unit. It goes from the worker to its parent, and into the cache.
#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub groups: Vec<GroupRecord>,
    /// The parent writes this, and then lists it in `code_objects`.
    pub code: Vec<Compiled>,
    pub code_objects: Vec<CodeObject>,
    pub bundle: Option<String>,
}

struct Task<'a> {
    workspace: &'a Workspace<'a>,
    file: &'a File,
    dumps: Dumps<'a>,
    outcome: Outcome,
}

type Stopped = Vec<Finding>;

pub fn compile(workspace: &Workspace<'_>, file: &File) -> Outcome {
    if file.role == FileRole::Host && workspace.options.is_for_nvidia() {
        return Outcome::default();
    }
    if file.role == FileRole::Host {
        return Outcome { findings: workspace.check_host_code(file), ..Outcome::default() };
    }
    let dumps = Dumps::new(workspace.options, file);
    let mut task = Task { workspace, file, dumps, outcome: Outcome::default() };
    let stopped = task.run_stages().err().unwrap_or_default();
    task.outcome.findings.extend(stopped.into_iter().chain(task.dumps.into_findings()));
    task.outcome
}

fn completed(stage: Stage) {
    worker::reach(Milestone::Stage(stage));
}

impl Task<'_> {
    fn run_stages(&mut self) -> Result<(), Stopped> {
        let last = self.workspace.options.stage;
        let module = match self.parse() {
            Err(errors) if self.workspace.options.is_for_nvidia() => {
                self.outcome.findings.extend(nvidia::unparsed(errors));
                return self.finish_for_nvidia(&Program::of(&Module::default()), &FusionGraph::default());
            }
            parsed => parsed?,
        };
        completed(Stage::Parse);
        if last == Stage::Parse {
            return Ok(());
        }
        let tries = Tries::new(self.workspace, self.file, &module, self.passes());
        let graph = tries.first_graph();
        completed(Stage::Graph);
        if last == Stage::Graph {
            return self.record_graph(&module, &graph);
        }
        let Kept { graph, lowering, edits, builds } = tries.run(graph).map_err(|cause| self.fault(cause))?;
        self.record_graph(&module, &graph)?;
        self.record_lowering(&module, &graph, lowering);
        completed(Stage::Lowering);
        let is_over = last == Stage::Lowering || self.workspace.options.is_for_nvidia();
        let builds = if is_over { Vec::new() } else { tries.finish(builds) };
        // The exact port shows the hazards as the user wrote them, but is not worth compiling for that alone.
        let exact_bitcode = tries.exact_bitcode().filter(|_| !is_over);
        self.find_hazards(&module, exact_bitcode);
        self.apply(edits)?;
        if is_over {
            return self.finish_for_nvidia(tries.program(), &graph);
        }
        if exact_bitcode.is_none() {
            self.find_hazards(&module, builds.first().and_then(|it| Some(&it.bitcode.as_ref().ok()?.0[..])));
        }
        if self.workspace.options.only_checks {
            self.outcome.findings.extend(self.workspace.check_host_code(self.file));
        }
        let compiled = self.record_code(&module, &graph, builds);
        self.complete_unless_failed(Stage::CodegenAndJit, &compiled);
        if last != Stage::CodegenAndJit {
            self.build_instructions(tries.program(), &graph, &compiled)?;
            self.check_launches(&module);
        }
        drop(tries);
        self.outcome.code = compiled.into_iter().map(Arc::unwrap_or_clone).collect();
        Ok(())
    }

    /// The last two stages, if the targets are NVIDIA's and code is asked for.
    fn finish_for_nvidia(&mut self, program: &Program<'_>, graph: &FusionGraph) -> Result<(), Stopped> {
        let (module, options) = (program.module, self.workspace.options);
        if !options.is_for_nvidia() || !options.generates_code() {
            return Ok(());
        }
        let (compiled, findings) = nvidia::compile(self.workspace, self.file, module);
        self.outcome.findings.extend(findings);
        self.complete_unless_failed(Stage::CodegenAndJit, &compiled);
        graph.groups.iter().for_each(|group| self.dumps.codegen(module, group, &compiled));
        if options.stage != Stage::CodegenAndJit {
            self.build_instructions(program, graph, &compiled)?;
        }
        self.outcome.code = compiled.into_iter().map(Arc::unwrap_or_clone).collect();
        Ok(())
    }

    fn check_launches(&mut self, module: &Module) {
        for &target in &self.workspace.options.targets {
            let static_lds = |kernel: KernelId| {
                let mut instructions = self.outcome.groups.iter().flat_map(|group| &group.instructions);
                let own = instructions
                    .find(|it| it.target == target && Some(&it.symbol) == module[kernel].symbol.as_ref());
                own.map_or(0, |instruction| instruction.resources.lds_bytes)
            };
            let findings = waveport_passes::check_launches(module, target, static_lds);
            self.outcome.findings.extend(findings);
        }
    }

    /// No pass gives a finding, so `check` runs none.
    fn passes(&self) -> Vec<Pass> {
        let options = self.workspace.options;
        if self.file.is_verbatim || options.only_checks { Vec::new() } else { options.selected_passes() }
    }

    /// The targets are sorted, so the first has 64 lanes if any has. Its hazards include the others'.
    fn find_hazards(&mut self, module: &Module, bitcode: Option<&[u8]>) {
        let (workspace, target) = (self.workspace, self.workspace.options.targets[0]);
        let found = bitcode.map(|bitcode| hazards::find(workspace, self.file, module, target, bitcode));
        self.outcome.findings.extend(found.unwrap_or_default());
    }

    fn complete_unless_failed(&self, stage: Stage, compiled: &[Arc<Compiled>]) {
        if !compiled.is_empty() || !self.workspace.options.generates_code() {
            completed(stage);
        }
    }

    fn fault(&self, cause: impl std::fmt::Display) -> Stopped {
        vec![Finding::internal(&self.file.name, cause)]
    }

    fn parse(&mut self) -> Result<Module, Stopped> {
        let (workspace, file) = (self.workspace, self.file);
        let Workspace { options, root, .. } = workspace;
        let with_syntax = !self.passes().is_empty();
        let parsed = workspace.timings.time(Step::Libclang, || {
            workspace.with_clang(file, options.targets[0], |flags| {
                let place =
                    [joined("-I", &root.join(crate::project::INCLUDE_DIR)), root.join(&file.output).into()];
                let flags = flags.iter().filter(|flag| !flag.as_encoded_bytes().starts_with(b"-I")).cloned();
                let command: Vec<_> = [workspace.toolchain.clang.clone().into()]
                    .into_iter()
                    .chain(flags)
                    .chain(place)
                    .collect();
                parse_unit(&command, workspace.project, root, file, with_syntax)
            })
        });
        let Parsed { mut module, findings } = parsed.map_err(|errors| {
            let mut findings = workspace.findings(FindingId::CompileError, &errors, file);
            // The exact port is all that was asked for, and it may build where the header exists.
            if !options.generates_code() && findings.iter().all(|it| it.id == FindingId::MissingHeader) {
                findings.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
            }
            findings
        })?;
        module.configurable |= !file.flags.defines.is_empty();
        self.outcome.findings.extend(findings);
        if cfg!(debug_assertions) {
            verify_module(&module).map_err(|cause| self.fault(format!("parse broke the IR: {cause}")))?;
        }
        self.dumps.parse(&module);
        Ok(module)
    }

    fn record_graph(&mut self, module: &Module, graph: &FusionGraph) -> Result<(), Stopped> {
        if cfg!(debug_assertions) {
            verify_graph(module, graph)
                .map_err(|cause| self.fault(format!("graph broke the IR: {cause}")))?;
        }
        self.dumps.graph(module, graph);
        let record = |group: &Group| graph::record(module, graph, group);
        self.outcome.groups = graph.groups.iter().map(record).collect();
        Ok(())
    }

    fn record_lowering(&mut self, module: &Module, graph: &FusionGraph, lowering: Lowering) {
        graph.groups.iter().for_each(|group| self.dumps.lowering(module, group, &lowering));
        let records = self.outcome.groups.iter_mut();
        records.zip(lowering.groups).for_each(|(record, lowered)| record.remarks = lowered.remarks);
    }

    fn apply(&self, edits: EditSet) -> Result<(), Stopped> {
        if edits.edits().is_empty() {
            return Ok(());
        }
        self.file.lowering.get_or_init(|| edits);
        output::write_file(&self.workspace.root, self.file).map_err(|finding| vec![*finding])
    }

    /// A target that fails does not stop the others.
    fn record_code(
        &mut self,
        module: &Module,
        graph: &FusionGraph,
        builds: Vec<Build>,
    ) -> Vec<Arc<Compiled>> {
        let options = self.workspace.options;
        let (mut compiled, mut all_warnings) = (Vec::new(), String::new());
        // Code that was built only to be measured counts for nothing here.
        for Build { bitcode, code, .. } in builds.into_iter().take(options.built_targets().len()) {
            match bitcode {
                Ok((_, warnings)) => all_warnings += &(warnings + "\n"),
                Err(findings) => self.outcome.findings.extend(findings),
            }
            match code.filter(|_| options.generates_code()).transpose() {
                Ok(code) => compiled.extend(code),
                Err(findings) => self.outcome.findings.extend(findings),
            }
        }
        self.heed(&all_warnings);
        graph.groups.par_iter().for_each(|group| self.dumps.codegen(module, group, &compiled));
        compiled
    }

    /// Runs last, since it moves the lines that clang's messages refer to.
    fn heed(&mut self, warnings: &str) {
        let (Workspace { project, root, .. }, file) = (self.workspace, self.file);
        for warning in Diagnostic::warnings(warnings, leniency::NEVER_RETURNS_A_VALUE) {
            let message =
                "this function ends without a value: nvcc's code returns, and clang's may crash or hang";
            let (location, advice) =
                (warning.location(project, root, file), "return a value, or make the function void");
            self.outcome.findings.push(Finding::new(
                FindingId::MissingReturn,
                Severity::Warning,
                location,
                message,
                advice,
            ));
        }
        let port = (!file.is_verbatim && !warnings.trim().is_empty()).then(|| file.port().ok()).flatten();
        if let Some(Ok(edits)) =
            port.and_then(|port| leniency::pragmas(&port, warnings)).map(|it| EditSet::new(vec![it]))
        {
            file.pragmas.get_or_init(|| edits);
        }
    }

    fn build_instructions(
        &mut self,
        program: &Program<'_>,
        graph: &FusionGraph,
        compiled: &[Arc<Compiled>],
    ) -> Result<(), Stopped> {
        let (module, timings) = (program.module, self.workspace.timings);
        for compiled in compiled {
            let kernels = timings
                .time(Step::Instruct, || CodeObjectKernels::read(compiled)?.with_counts())
                .map_err(|it| self.fault(it))?;
            let groups = &mut self.outcome.groups;
            groups.par_iter_mut().zip(&graph.groups).for_each(|(record, group)| {
                record
                    .instructions
                    .extend(timings.time(Step::Instruct, || kernels.instructions(module, group)));
            });
            for instruction in timings.time(Step::Instruct, || kernels.other_instructions(module, graph)) {
                let is_same = |record: &GroupRecord| {
                    record.instructions.iter().any(|it| it.symbol == instruction.symbol)
                };
                let index = groups.iter().position(is_same).unwrap_or_else(|| {
                    let mut record = GroupRecord::default();
                    record.name = graph::group_name(GroupId(groups.len() as u32), &instruction.kernel);
                    record.kernels = vec![instruction.kernel.clone()];
                    groups.push(record);
                    groups.len() - 1
                });
                groups[index].instructions.push(instruction);
            }
        }
        record_assumptions(program, graph, &mut self.outcome.groups);
        self.outcome.groups.iter().for_each(|record| self.dumps.instructions(record));
        self.complete_unless_failed(Stage::BuildInstruction, compiled);
        Ok(())
    }
}
