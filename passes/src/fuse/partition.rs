//! Grows each group from its first launch, for as long as the next one can join it.
//!
//! The cheap questions come first, so that a unit is compiled for its flows only if two launches may well fuse.

use super::emit::{self, Instance, Run};
use super::member::{Member, Written};
use super::plan::plan;
use super::source::Source;
use super::{BufferUse, Fused, Refusal, Request, buffer_name, refusal};
use std::collections::BTreeMap;
use waveport_facts::host::{self, Block, Effects};
use waveport_ir::syntax::{Kind, NodeId, Space};
use waveport_ir::{Cause, FileId, LaunchId, Module};

/// Each launch that is held back takes room on the host's stack.
const MOST_MEMBERS: usize = 100;

fn before(launch: LaunchId) -> LaunchId {
    LaunchId(launch.0 - 1)
}

pub fn fuse(request: &Request<'_>) -> Fused {
    let (module, mut fused) = (request.module, Fused::default());
    // From here on a pair of neighbours goes by its later launch.
    let pairs = module.launch_ids().skip(1).filter(|&it| module[it].function == module[before(it)].function);
    let pairs = sift(&mut fused, pairs, |it| shared_block(request, it));
    let source =
        (!pairs.is_empty()).then(|| Some(Source::new(request.program, (request.inputs)()?))).flatten();
    let Some(source) = &source else { return fused };

    let mut blocks = BTreeMap::new();
    for &block in pairs.values() {
        blocks.entry(block).or_insert_with(|| Block::read(request.program, block));
    }
    let (clash, inspection) =
        (emit::clashing_macro(source, request.support_texts), host::inspects_graphs(request.program));
    let gaps = sift(&mut fused, pairs.keys().copied(), |later| {
        let block = &blocks[&pairs[&later]];
        if block.sites[&later].stream != block.sites[&before(later)].stream {
            return Err(refusal(Cause::Stream, "they may be on different streams"));
        }
        if let Some(call) = inspection {
            let reason = format!("they may be captured in a graph, whose nodes `cuda{call}` would show");
            return Err(refusal(Cause::HostEffect, reason));
        }
        let effects = super::gap::between(source, block, before(later), later)?;
        let clashes = |name| refusal(Cause::Text, format!("the macro `{name}` would change the fused code"));
        clash.map_or(Ok(effects), |name| Err(clashes(name)))
    });

    let both = |later: LaunchId| [before(later), later];
    let mut written = BTreeMap::new();
    for id in gaps.keys().copied().flat_map(both) {
        written.entry(id).or_insert_with(|| Written::read(source, id));
    }
    let legible = sift(&mut fused, gaps.keys().copied(), |later| {
        let [earlier, later] = both(later).map(|it| written[&it].as_ref().map_err(Refusal::clone));
        Ok([earlier?, later?])
    });
    let mut members = BTreeMap::new();
    for (later, written) in legible.iter().flat_map(|(later, pair)| pair.map(|it| (later, it))) {
        let site = &blocks[&pairs[later]].sites[&written.id];
        members
            .entry(written.id)
            .or_insert_with(|| Member::analyse(source, request.program, written, site, (request.flows)()));
    }
    let understood = sift(&mut fused, legible.keys().copied(), |later| {
        let [earlier, member] = both(later).map(|it| members[&it].as_ref().map_err(Refusal::clone));
        Ok(Pair { block: &blocks[&pairs[&later]], members: [earlier?, member?], effects: &gaps[&later] })
    });
    let analysed =
        members.iter().filter_map(|(&id, member)| Some((id, buffers(module, member.as_ref().ok()?))));
    fused.buffers = analysed.collect();

    let runs = grow(request, source, &understood, &mut fused.refusals);
    fused.groups = emit::write(source, &runs, request.is_for_nvidia);
    fused
}

/// Keeps the pairs that pass a test, and the reasons of the others.
fn sift<T>(
    fused: &mut Fused,
    pairs: impl Iterator<Item = LaunchId>,
    test: impl Fn(LaunchId) -> Result<T, Refusal>,
) -> BTreeMap<LaunchId, T> {
    pairs
        .filter_map(|it| Some((it, test(it).map_err(|refusal| fused.refusals.insert(it, refusal)).ok()?)))
        .collect()
}

fn shared_block(request: &Request<'_>, later: LaunchId) -> Result<NodeId, Refusal> {
    let (module, syntax) = (request.module, &request.module.syntax);
    if let Some(reason) = request.cuts.get(&later) {
        return Err(refusal(Cause::Measured, reason));
    }
    let block_of = |id: LaunchId| Some(host::statement_of(syntax, module[id].node?)?.1);
    let block = block_of(later).filter(|&it| block_of(before(later)) == Some(it));
    let block = block.ok_or_else(|| {
        refusal(Cause::ControlFlow, "they are not statements of one block, so one may run without the other")
    })?;
    let is_own = [before(later), later].iter().all(|&it| module[it].span.file == FileId(0));
    if !is_own || !module.files[0].editable {
        return Err(refusal(Cause::Text, "they are in a file that other files may include"));
    }
    let is_pattern = |node: NodeId| {
        let is_scope = matches!(syntax[node].kind, Kind::Function | Kind::Record);
        is_scope && syntax[node].children.iter().any(|&it| syntax[it].kind == Kind::TemplateParameter)
    };
    let is_on_device = |node: NodeId| {
        syntax[node].kind == Kind::Function
            && syntax[node].declaration.is_some_and(|it| syntax[it].space != Space::Host)
    };
    match syntax.ancestors(block).any(|it| is_pattern(it) || is_on_device(it)) {
        true => Err(refusal(
            Cause::NotUnderstood,
            "they are in device code, or in a template that this file does not use",
        )),
        false => Ok(block),
    }
}

struct Pair<'a> {
    block: &'a Block,
    members: [&'a Member<'a>; 2],
    effects: &'a Effects,
}

/// The instances of a template share one text, so they are grouped alike or not at all.
fn grow<'a>(
    request: &Request<'_>,
    source: &Source<'_>,
    pairs: &BTreeMap<LaunchId, Pair<'a>>,
    refusals: &mut BTreeMap<LaunchId, Refusal>,
) -> Vec<Run<'a>> {
    let module = request.module;
    let twins = |id: LaunchId| {
        module.launch_ids().filter(|&it| module[it].span == module[id].span).collect::<Vec<_>>()
    };
    let mut runs: Vec<Run<'a>> = Vec::new();
    for &id in pairs.keys().filter(|&&id| twins(id).into_iter().find(|it| pairs.contains_key(it)) == Some(id))
    {
        let instances = twins(id);
        let is_regular = instances.iter().all(|it| pairs.contains_key(it))
            && instances.iter().map(|&it| before(it)).eq(twins(before(id)));
        let open = runs
            .last()
            .filter(|run| run.instances[0].members.last().is_some_and(|it| it.written.id == before(id)));
        let extend = |(index, later): (usize, &LaunchId)| {
            let pair = &pairs[later];
            let mut members = open.map_or(vec![pair.members[0]], |run| run.instances[index].members.clone());
            members.push(pair.members[1]);
            let gaps: Vec<_> = members[1..].iter().map(|it| pairs[&it.written.id].effects).collect();
            check_waits(source, &gaps)?;
            if members.len() > MOST_MEMBERS {
                return Err(refusal(Cause::Limit, format!("a group has at most {MOST_MEMBERS} launches")));
            }
            let plan = plan(source, pair.block, &members, request.is_for_nvidia)?;
            let (checks_errors, waits) =
                (gaps.iter().any(|it| it.checks_errors), gaps.iter().any(|it| !it.waits.is_empty()));
            Ok(Instance { members, plan, checks_errors, waits })
        };
        let grown = match is_regular {
            true => instances.iter().enumerate().map(extend).collect::<Result<Vec<_>, _>>(),
            false => Err(refusal(
                Cause::Text,
                "they are in a template, another instance of which keeps them apart",
            )),
        };
        match grown {
            Ok(instances) => {
                runs.truncate(runs.len() - usize::from(open.is_some()));
                runs.push(Run { instances });
            }
            Err(refusal) => {
                refusals.extend(
                    instances.into_iter().filter(|it| pairs.contains_key(it)).map(|it| (it, refusal.clone())),
                );
            }
        }
    }
    runs
}

/// After a wait, the host may look at what a kernel has written.
fn check_waits(source: &Source<'_>, gaps: &[&Effects]) -> Result<(), Refusal> {
    match gaps.iter().skip_while(|gap| gap.waits.is_empty()).find_map(|gap| gap.uses_memory) {
        Some(node) => {
            let code = source.quote(node);
            let reason = format!("the host waits and then uses `{code}`, which a kernel could reach");
            Err(refusal(Cause::HostEffect, reason).about(code))
        }
        None => Ok(()),
    }
}

fn buffers(module: &Module, member: &Member<'_>) -> Vec<BufferUse> {
    let buffer = |access: &waveport_facts::device::Access| {
        Some(BufferUse {
            name: buffer_name(module, member, &access.base)?,
            reads: access.reads,
            writes: access.writes,
        })
    };
    member.behaviour.accesses.iter().filter_map(buffer).collect()
}
