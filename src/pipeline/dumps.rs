//! Each stage's dump: `FILE/STAGE.*` for a unit as a whole, and `FILE/GROUP/STAGE.*` for a group.

use crate::codegen::Compiled;
use crate::graph::Graphviz;
use crate::lowering::Lowering;
use crate::process::Step;
use crate::project::write_text;
use crate::toolchain::Workspace;
use serde::Serialize;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use waveport_ir::flow::Flow;
use waveport_ir::{
    Edit, EditSet, FileEdit, Finding, FusionGraph, Group, GroupRecord, Lowered, Module, Printed, Span,
    is_code_of,
};

pub struct Dumps<'a> {
    /// `None` if no dumps were asked for.
    folder: Option<PathBuf>,
    workspace: &'a Workspace<'a>,
    failure: Mutex<Option<Finding>>,
}

impl<'a> Dumps<'a> {
    pub fn new(folder: Option<&Path>, workspace: &'a Workspace<'a>) -> Self {
        let file = workspace.unit();
        let name = file.output.with_file_name(file.path.file_name().unwrap_or_default());
        Self { folder: folder.map(|folder| folder.join(name)), workspace, failure: Mutex::new(None) }
    }

    pub fn into_findings(self) -> Option<Finding> {
        self.failure.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn write<T: AsRef<[u8]>>(&self, name: impl Display, contents: impl FnOnce() -> T) {
        let Some(folder) = &self.folder else { return };
        let (path, source) = (folder.join(name.to_string()), &self.workspace.unit().name);
        if let Err(finding) =
            self.workspace.timings.time(Step::Write, || write_text(&path, contents().as_ref(), source))
        {
            self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(*finding);
        }
    }

    fn write_json(&self, name: impl Display, value: &impl Serialize) {
        self.write(name, || serde_json::to_vec_pretty(value).unwrap_or_default());
    }

    pub fn parse(&self, module: &Module) {
        self.write("parse.txt", || module.to_string());
        self.write_json("parse.json", module);
    }

    /// All that the passes read. Only a dump needs the flows this early.
    pub fn passes_input(&self, module: &Module, flows: impl FnOnce() -> &'a [Flow]) {
        self.write("passes.ir", || waveport_ir::text_form::print(module, flows()));
    }

    pub fn graph(&self, module: &Module, graph: &FusionGraph) {
        self.write("graph.txt", || Printed(module, graph).to_string());
        self.write("graph.dot", || Graphviz(module, graph).to_string());
        self.write_json("graph.json", graph);
    }

    /// The group as it is before any pass, and after each.
    pub fn lowering(&self, module: &Module, group: &Group, lowering: &Lowering) {
        let steps = lowering.steps.iter().map(|(pass, groups)| (pass.name, &groups[group.id.0 as usize]));
        let mut so_far = Lowered::default();
        for (count, (pass, step)) in [("input", &Lowered::default())].into_iter().chain(steps).enumerate() {
            self.write(format_args!("{}/lowering.{count}-{pass}.txt", group.name), || {
                so_far.extend(step.clone());
                let heading = format!("{}\n{}\n", Printed(module, group), Printed(module, &so_far));
                [heading.into_bytes(), group_text(module, group, std::slice::from_ref(&so_far))].concat()
            });
        }
    }

    pub fn codegen(&self, module: &Module, group: &Group, lowered: &[Lowered], compiled: &[Compiled]) {
        let name = |ending: &str| format!("{}/codegen-and-jit.{ending}", group.name);
        self.write(name("hip"), || group_text(module, group, lowered));
        for Compiled { target, generated, .. } in compiled {
            let is_ours =
                |symbol: &&String| group.kernels.iter().any(|&id| is_code_of(module, &module[id], symbol));
            let symbols = || generated.accesses.keys().filter(is_ours);
            self.write(name(&format!("{target}.ll")), || {
                let starts = |line: &str, symbol: &str| {
                    line.starts_with("define") && line.contains(&format!("@{symbol}("))
                };
                symbols().map(|it| excerpt(&generated.llvm, |line| starts(line, it), "}")).collect::<String>()
            });
            self.write(name(&format!("{target}.s")), || {
                let starts =
                    |line: &str, symbol: &str| line.split_once(':').is_some_and(|(label, _)| label == symbol);
                symbols()
                    .map(|it| excerpt(&generated.assembly, |line| starts(line, it), ".Lfunc_end"))
                    .collect::<String>()
            });
        }
    }

    pub fn instructions(&self, group: &GroupRecord) {
        let name = |ending| format!("{}/build-instruction.{ending}", group.name);
        self.write(name("txt"), || group.instructions.iter().map(ToString::to_string).collect::<String>());
        self.write_json(name("json"), &group.instructions);
    }
}

/// The group's kernels and launches, with those of the edits that fall inside them.
fn group_text(module: &Module, group: &Group, lowered: &[Lowered]) -> Vec<u8> {
    let text = |span: &Span| {
        let start = span.range.start;
        let is_inside = |FileEdit { file, edit }: &&FileEdit| {
            *file == span.file && start <= edit.range.start && edit.range.end <= span.range.end
        };
        let moved = lowered.iter().flat_map(|lowered| &lowered.edits).filter(is_inside).map(
            |FileEdit { edit, .. }| {
                Edit::replace(edit.range.start - start..edit.range.end - start, edit.replacement.clone())
            },
        );
        let edited = EditSet::new(moved.collect()).and_then(|edits| edits.apply(module.text(span)));
        [edited.unwrap_or_default(), b"\n".to_vec()].concat()
    };
    let spans = group
        .kernels
        .iter()
        .map(|&id| &module[id].span)
        .chain(group.launches.iter().map(|&id| &module[id].span));
    spans.map(text).collect::<Vec<_>>().join(&b'\n')
}

/// The lines from the first that `starts` accepts, up to and with the next that begins with `end`.
fn excerpt(text: &str, starts: impl Fn(&str) -> bool, end: &str) -> String {
    let mut is_over = false;
    let lines = text.split_inclusive('\n').skip_while(|line| !starts(line));
    lines.take_while(|line| !std::mem::replace(&mut is_over, line.starts_with(end))).collect()
}
