//! What is known of each pair of neighbouring launches before any group is chosen.
//!
//! The cheap questions come first, so that a unit is compiled for its flows only if two launches may well fuse.

use super::buffers::Buffers;
use super::gap::Gap;
use super::member::{Member, Written};
use super::source::{Input, Source};
use super::{Refusal, emit, refusal};
use std::collections::BTreeMap;
use waveport_facts::Program;
use waveport_facts::host::{self, Block};
use waveport_ir::flow::Flow;
use waveport_ir::syntax::{Kind, NodeId, Space};
use waveport_ir::{Cause, LaunchId};

pub struct Request<'a, 'r> {
    pub program: &'r Program<'r>,
    /// These two are costly, and are called only if some launches may fuse.
    pub inputs: &'r dyn Fn() -> Option<Vec<Input<'a>>>,
    pub flows: &'r dyn Fn() -> &'r [Flow],
    /// The text of [`HEADER`](super::HEADER), and of the support headers that it includes.
    pub support_texts: &'r [&'r str],
    pub is_for_nvidia: bool,
    /// Whether floating-point results may change.
    pub reassociate: bool,
}

/// A pair of neighbours goes by its later launch.
#[derive(Default)]
pub struct Survey<'a> {
    pub buffers: Buffers,
    /// The pairs that no group can hold.
    pub refusals: BTreeMap<LaunchId, Refusal>,
    /// The other pairs.
    pub(super) gaps: BTreeMap<LaunchId, Gap>,
    pub(super) members: BTreeMap<LaunchId, Member>,
    pub(super) blocks: BTreeMap<NodeId, Block>,
    pub(super) inputs: Vec<Input<'a>>,
    pub(super) is_for_nvidia: bool,
    pub(super) reassociate: bool,
}

impl<'a> Survey<'a> {
    /// For a unit in which nothing is to fuse. Its kernels are known by their signatures alone.
    pub fn of_signatures(program: &Program<'_>) -> Self {
        Self { buffers: Buffers::of(program, &BTreeMap::new()), ..Self::default() }
    }

    pub fn of(request: &Request<'a, '_>) -> Self {
        let (program, module) = (request.program, request.program.module);
        let mut survey = Self {
            is_for_nvidia: request.is_for_nvidia,
            reassociate: request.reassociate,
            ..Self::default()
        };
        let mut pairs = Vec::new();
        for later in
            module.launch_ids().skip(1).filter(|&id| module[id].function == module[id.previous()].function)
        {
            match shared_block(program, later) {
                Ok(block) => pairs.push((later, block)),
                Err(refusal) => drop(survey.refusals.insert(later, refusal)),
            }
        }
        if let Some(inputs) = (!pairs.is_empty()).then(request.inputs).flatten() {
            let source = Source::new(program, &inputs);
            let objection = unit_wide_objection(source, request.support_texts);
            for (later, block) in pairs {
                match objection
                    .clone()
                    .map_or_else(|| survey.examine(source, request.flows, later, block), Err)
                {
                    Ok(gap) => drop(survey.gaps.insert(later, gap)),
                    Err(refusal) => drop(survey.refusals.insert(later, refusal)),
                }
            }
            survey.inputs = inputs;
        }
        survey.buffers = Buffers::of(program, &survey.members);
        survey
    }

    fn examine<'r>(
        &mut self,
        source: Source<'_>,
        flows: &dyn Fn() -> &'r [Flow],
        later: LaunchId,
        block: NodeId,
    ) -> Result<Gap, Refusal> {
        let sites = &*self.blocks.entry(block).or_insert_with(|| Block::read(source.program, block));
        let gap = Gap::before(source, sites, later)?;
        let new = [later.previous(), later].into_iter().filter(|id| !self.members.contains_key(id));
        for written in new.map(|id| Written::read(source, id)).collect::<Result<Vec<_>, _>>()? {
            let (id, site) = (written.id, sites.sites[&written.id].clone());
            self.members.insert(id, Member::analyse(source, written, site, block, flows())?);
        }
        Ok(gap)
    }
}

fn shared_block(program: &Program<'_>, later: LaunchId) -> Result<NodeId, Refusal> {
    let (module, syntax) = (program.module, program.syntax);
    let block_of = |id: LaunchId| Some(host::statement_of(syntax, module[id].node?)?.1);
    let Some(block) = block_of(later).filter(|&block| block_of(later.previous()) == Some(block)) else {
        let reason = "they are not statements of one block, so one may run without the other";
        return Err(refusal(Cause::ControlFlow, reason));
    };
    let file = module[later].span.file;
    if module[later.previous()].span.file != file || !module[file].editable {
        return Err(refusal(Cause::Text, "they are in a file that other files may include"));
    }
    let is_pattern = |node: NodeId| {
        matches!(syntax[node].kind, Kind::Function | Kind::Record)
            && syntax[node].children.iter().any(|&child| syntax[child].kind == Kind::TemplateParameter)
    };
    let is_on_device = |node: NodeId| {
        syntax[node].kind == Kind::Function
            && syntax[node].declaration.is_some_and(|function| syntax[function].space != Space::Host)
    };
    if syntax.ancestors(block).any(|outer| is_pattern(outer) || is_on_device(outer)) {
        let reason = "they are in device code, or in a template that this file does not use";
        return Err(refusal(Cause::NotUnderstood, reason));
    }
    Ok(block)
}

fn unit_wide_objection(source: Source<'_>, support_texts: &[&str]) -> Option<Refusal> {
    if let Some(call) = host::inspects_graphs(source.program) {
        let reason = format!("they may be captured in a graph, whose nodes `cuda{call}` would show");
        return Some(refusal(Cause::HostEffect, reason));
    }
    let name = emit::clashing_macro(source, support_texts)?;
    Some(refusal(Cause::Text, format!("the macro `{name}` would change the fused code")))
}
