//! The invariants that each stage may rely on.

use crate::{EditError, EditSet, FileId, FusionGraph, KernelId, LaunchId, Lowered, Module, Span};
use petgraph::visit::EdgeRef;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum VerifyError {
    #[error("{0:?} lies outside its file")]
    BadSpan(Span),
    #[error("{0} does not exist")]
    UnknownKernel(KernelId),
    #[error("{0} is in {1} groups")]
    NotInOneGroup(LaunchId, usize),
    #[error("{0} is defined but in no group")]
    Ungrouped(KernelId),
    #[error("{0} must run before {1}, but its group comes later")]
    Misordered(LaunchId, LaunchId),
    #[error("{0} may not be edited")]
    NotEditable(FileId),
    #[error(transparent)]
    Edit(#[from] EditError),
}

pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    let kernel_spans = module.kernels.iter().flat_map(|kernel| [&kernel.span, &kernel.name_span]);
    for span in kernel_spans.chain(module.launches.iter().map(|launch| &launch.span)) {
        let text = module.files.get(span.file.0 as usize).and_then(|file| file.text.get(span.range.clone()));
        text.ok_or_else(|| VerifyError::BadSpan(span.clone()))?;
    }
    let mut launched = module.launches.iter().filter_map(|launch| launch.kernel);
    match launched.find(|kernel| kernel.0 as usize >= module.kernels.len()) {
        Some(kernel) => Err(VerifyError::UnknownKernel(kernel)),
        None => Ok(()),
    }
}

pub fn verify_graph(module: &Module, graph: &FusionGraph) -> Result<(), VerifyError> {
    for launch in module.launch_ids() {
        let count = graph.groups.iter().filter(|group| group.launches.contains(&launch)).count();
        if count != 1 {
            return Err(VerifyError::NotInOneGroup(launch, count));
        }
    }
    let grouped = |kernel| graph.groups.iter().any(|group| group.kernels.contains(&kernel));
    if let Some(kernel) = module.kernel_ids().find(|&kernel| module[kernel].is_defined && !grouped(kernel)) {
        return Err(VerifyError::Ungrouped(kernel));
    }
    let position = |launch| graph.groups.iter().position(|group| group.launches.contains(&launch));
    for edge in graph.dependences.edge_references() {
        let (earlier, later) = (graph.dependences[edge.source()], graph.dependences[edge.target()]);
        if position(earlier) > position(later) {
            return Err(VerifyError::Misordered(earlier, later));
        }
    }
    Ok(())
}

pub fn verify_lowered(module: &Module, lowered: &Lowered) -> Result<(), VerifyError> {
    for id in lowered.edits.iter().map(|edit| edit.file).collect::<std::collections::BTreeSet<_>>() {
        let file = module.files.get(id.0 as usize).filter(|file| file.editable);
        let file = file.ok_or(VerifyError::NotEditable(id))?;
        let edits = lowered.edits.iter().filter(|edit| edit.file == id).map(|edit| edit.edit.clone());
        EditSet::new(edits.collect())?.apply(&file.text)?;
    }
    Ok(())
}
