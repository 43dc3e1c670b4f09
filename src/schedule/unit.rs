//! The five stages, for one translation unit.

use super::dumps::Dumps;
use super::{Workspace, output};
use crate::codegen::{self, Compiled};
use crate::diagnostics::{Diagnostic, leniency};
use crate::instruction::CodeObjectKernels;
use crate::parse::{Parsed, parse_unit};
use crate::project::File;
use crate::timings::Step;
use crate::toolchain::joined;
use crate::{graph, hazards, lowering};
use rayon::prelude::*;
use waveport_ir::{
    CodeObject, EditSet, FileId, FileRole, Finding, FindingId, FusionGraph, Group, GroupId, GroupRecord,
    KernelId, Module, Severity, Stage, Target, verify_graph, verify_module,
};

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub groups: Vec<GroupRecord>,
    pub code_objects: Vec<CodeObject>,
}

struct Task<'a> {
    workspace: &'a Workspace<'a>,
    file: &'a File,
    dumps: Dumps<'a>,
    compiled_targets: Vec<Target>,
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
    let mut task = Task { workspace, file, dumps, compiled_targets: Vec::new(), outcome: Outcome::default() };
    let stopped = task.run_stages().err().unwrap_or_default();
    output::remove_stale_code(workspace.options, file, &task.compiled_targets);
    task.outcome.findings.extend(stopped.into_iter().chain(task.dumps.into_findings()));
    task.outcome
}

impl Task<'_> {
    fn run_stages(&mut self) -> Result<(), Stopped> {
        let last = self.workspace.options.stage;
        let module = self.parse()?;
        if last == Stage::Parse {
            return Ok(());
        }
        let graph = self.graph(&module)?;
        if last == Stage::Graph {
            return Ok(());
        }
        self.lower(&module, &graph)?;
        if last == Stage::Lowering || self.workspace.options.is_for_nvidia() {
            return Ok(());
        }
        if self.workspace.options.only_checks {
            self.outcome.findings.extend(self.workspace.check_host_code(self.file));
        }
        let compiled = self.generate_code(&module, &graph);
        if last == Stage::CodegenAndJit {
            return Ok(());
        }
        self.build_instructions(&module, &graph, &compiled)?;
        self.check_launches(&module);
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

    fn fault(&self, cause: impl std::fmt::Display) -> Stopped {
        vec![Finding::internal(&self.file.name, cause)]
    }

    fn parse(&mut self) -> Result<Module, Stopped> {
        let (workspace, file) = (self.workspace, self.file);
        let Workspace { options, root, .. } = workspace;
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
                parse_unit(&command, workspace.project, root, file)
            })
        });
        let Parsed { mut module, findings } = parsed.map_err(|errors| {
            let mut findings = workspace.findings(FindingId::CompileError, &errors, file);
            if options.is_for_nvidia() {
                return crate::nvidia::unparsed(findings);
            }
            // The exact port is all that was asked for, and it may build where the header exists.
            if !options.generates_code() && findings.iter().all(|it| it.id == FindingId::MissingHeader) {
                findings.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
            }
            findings
        })?;
        module.configurable |= !options.defines.is_empty();
        self.outcome.findings.extend(findings);
        if cfg!(debug_assertions) {
            verify_module(&module).map_err(|cause| self.fault(format!("parse broke the IR: {cause}")))?;
        }
        self.dumps.parse(&module);
        Ok(module)
    }

    fn graph(&mut self, module: &Module) -> Result<FusionGraph, Stopped> {
        let graph = self.workspace.timings.time(Step::Graph, || graph::build(module));
        if cfg!(debug_assertions) {
            verify_graph(module, &graph)
                .map_err(|cause| self.fault(format!("graph broke the IR: {cause}")))?;
        }
        self.dumps.graph(module, &graph);
        let record = |group: &Group| {
            let mut record = GroupRecord::default();
            record.name.clone_from(&group.name);
            record.kernels = group.kernels.iter().map(|&id| module[id].name.clone()).collect();
            record.launches = group.launches.iter().map(|&id| module[id].location.to_string()).collect();
            record
        };
        self.outcome.groups = graph.groups.iter().map(record).collect();
        Ok(graph)
    }

    fn lower(&mut self, module: &Module, graph: &FusionGraph) -> Result<(), Stopped> {
        let passes =
            if self.file.is_verbatim { Vec::new() } else { self.workspace.options.selected_passes() };
        let (dumps, timings) = (&self.dumps, self.workspace.timings);
        let lower = |group| {
            let mut trace = dumps.lowering(module, group);
            timings.time(Step::Lower, || {
                lowering::lower(module, group, &passes, |pass, it| trace.after(pass.name, it))
            })
        };
        let lowered: Vec<_> = graph.groups.par_iter().map(lower).collect();
        let lowered =
            lowered.into_iter().collect::<Result<Vec<_>, _>>().map_err(|cause| self.fault(cause))?;
        // Only the unit's own file is editable.
        let edits = lowering::edits_of(FileId(0), &lowered).map_err(|cause| self.fault(cause))?;
        if !edits.edits().is_empty() {
            self.file.lowering.get_or_init(|| edits);
            output::write_file(&self.workspace.root, self.file).map_err(|finding| vec![*finding])?;
        }
        self.outcome
            .groups
            .iter_mut()
            .zip(lowered)
            .for_each(|(record, lowered)| record.remarks = lowered.remarks);
        Ok(())
    }

    /// A target that fails does not stop the others.
    fn generate_code(&mut self, module: &Module, graph: &FusionGraph) -> Vec<Compiled> {
        let (workspace, file) = (self.workspace, self.file);
        let options = workspace.options;
        // The targets are sorted, so the first has 64 lanes if any has. Its hazards include the others'.
        let first = options.targets[0];
        let for_target = |&target: &Target| match codegen::bitcode(workspace, file, target) {
            Ok((bitcode, warnings)) => {
                let hazards =
                    (target == first).then(|| hazards::find(workspace, file, module, target, &bitcode));
                let code =
                    options.generates_code().then(|| codegen::compile(workspace, file, target, bitcode));
                (warnings, hazards.unwrap_or_default(), code.transpose())
            }
            Err(findings) => (String::new(), Vec::new(), Err(findings)),
        };
        let results: Vec<_> = options.built_targets().par_iter().map(for_target).collect();
        let (mut compiled, mut all_warnings) = (Vec::new(), String::new());
        for (warnings, hazards, result) in results {
            all_warnings += &(warnings + "\n");
            self.outcome.findings.extend(hazards);
            match result {
                Ok(code) => compiled.extend(code),
                Err(findings) => self.outcome.findings.extend(findings),
            }
        }
        self.heed(&all_warnings);
        for compiled in &compiled {
            self.compiled_targets.push(compiled.target);
            match workspace
                .timings
                .time(Step::Write, || output::write_code(workspace.options, file, compiled))
            {
                Ok(code_object) => self.outcome.code_objects.extend(code_object),
                Err(finding) => self.outcome.findings.push(*finding),
            }
        }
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
        module: &Module,
        graph: &FusionGraph,
        compiled: &[Compiled],
    ) -> Result<(), Stopped> {
        let timings = self.workspace.timings;
        for compiled in compiled {
            let kernels = timings
                .time(Step::Instruct, || CodeObjectKernels::read(compiled))
                .map_err(|it| self.fault(it))?;
            let groups = &mut self.outcome.groups;
            groups.par_iter_mut().zip(&graph.groups).for_each(|(record, group)| {
                record
                    .instructions
                    .extend(timings.time(Step::Instruct, || kernels.instructions(module, group)));
            });
            for instruction in timings.time(Step::Instruct, || kernels.other_instructions(module)) {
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
        self.outcome.groups.iter().for_each(|record| self.dumps.instructions(record));
        Ok(())
    }
}
