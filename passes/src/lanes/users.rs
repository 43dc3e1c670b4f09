//! The code that a kernel runs, the kernels that run a function, and the proofs that need both syntax and flow.

use super::Plan;
use super::trees::Failure;
use crate::Unit;
use std::collections::BTreeSet;
use waveport_facts::device::BlockShape;
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::KernelId;
use waveport_ir::flow::Flow;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space};

#[derive(Clone, Copy)]
pub struct Kernels<'a> {
    pub unit: Unit<'a>,
    pub program: &'a Program<'a>,
}

impl<'a> Kernels<'a> {
    pub fn of(unit: &Unit<'a>) -> Self {
        Self { unit: *unit, program: unit.program }
    }

    /// The other kernels that share a fused kernel with it.
    pub fn fused_with(self, family: &Family) -> impl Iterator<Item = Family> {
        let is_own = |kernel: &KernelId| family.instances.contains(kernel);
        let groups = self.unit.graph.groups.iter().filter(move |group| group.kernels.iter().any(is_own));
        let others: BTreeSet<_> =
            groups.flat_map(|group| &group.kernels).filter(|kernel| !is_own(kernel)).collect();
        others.into_iter().filter_map(move |&kernel| self.program.family(kernel))
    }

    /// One for each instance.
    pub fn flows(self, family: &Family) -> Vec<&'a Flow> {
        let module = self.unit.module;
        let is_known =
            |flow: &Flow| module.kernels.iter().any(|kernel| kernel.symbol.as_ref() == Some(&flow.symbol));
        // Other instances of a template may be among these, which only makes a proof harder.
        let mangled = format!("{}{}I", family.name.len(), family.name);
        let is_own = |flow: &&Flow| {
            family.instances.iter().any(|&kernel| module[kernel].symbol.as_ref() == Some(&flow.symbol))
                || self.program.is_template(family) && !is_known(flow) && flow.symbol.contains(&mangled)
        };
        self.unit.flows().iter().filter(is_own).collect()
    }

    /// The kernel, and the definitions of the user's functions that it may call, as they are written.
    pub fn functions(self, family: &Family) -> Vec<NodeId> {
        let (program, syntax) = (self.program, self.program.syntax);
        let (mut found, mut next) = (vec![family.definition], 0);
        while let Some(&function) = found.get(next) {
            next += 1;
            for node in syntax.descendants(function) {
                let named = match (&syntax[node].kind, &syntax[node].declaration) {
                    (Kind::Member, None) => program.named(program.word_at(node)),
                    (_, declaration) => declaration.as_slice(),
                };
                for &callee in named.iter().filter(|&&it| syntax[it].kind == Kind::Function) {
                    // A template comes before its instances, and so stands for them.
                    let root = program.root(callee);
                    for definition in [&[root], program.relatives(root)]
                        .concat()
                        .into_iter()
                        .filter_map(|it| syntax[it].definition)
                    {
                        let is_seen =
                            |&node: &NodeId| syntax[node].spelled_at == syntax[definition].spelled_at;
                        found.extend((!found.iter().any(is_seen)).then_some(definition));
                    }
                }
            }
        }
        found
    }

    /// Fails unless the flow, which is of one build, stands for all.
    pub fn check_fixed(self, family: &Family) -> Result<(), Obstacle> {
        let (program, syntax) = (self.program, self.program.syntax);
        program.check_one_body(family)?;
        if program.is_template(family) {
            let varies = |names: Vec<NodeId>| names.into_iter().any(|it| !self.has_fixed_arguments(it));
            if program.calls_of(family.root).is_err()
                || program.names_of_instances(family.root).is_none_or(varies)
            {
                return Err("may have other instances in another file or build".to_owned());
            }
        }
        let has_twin = |function: NodeId| {
            program.has_unseen_use(syntax.name(function), None) && function != family.definition
        };
        match self
            .functions(family)
            .into_iter()
            .find(|&it| !program.is_fixed(it) || program.text.is_configurable() && has_twin(it))
        {
            Some(function) => {
                Err(format!("runs `{}`, which may differ in another build", syntax.name(function)))
            }
            None => Ok(()),
        }
    }

    /// Of the name of a template's instance.
    fn has_fixed_arguments(self, name: NodeId) -> bool {
        let (program, syntax) = (self.program, self.program.syntax);
        let arguments = syntax[name].children.iter().filter(|&&child| syntax[child].kind != Kind::Candidate);
        syntax[name].span.as_ref().is_none_or(|span| !program.text_varies(span))
            && arguments.copied().all(|argument| program.is_fixed(argument))
    }

    /// Proves that no result of a shuffle down from beyond its row is used. Says whether that rests on block shapes.
    pub fn prove_trees(self, family: &Family) -> Result<bool, Obstacle> {
        let plans: Vec<_> = self.flows(family).into_iter().map(Plan::of).collect();
        let failure = |shape: BlockShape| plans.iter().find_map(|plan| plan.survey(shape).failure);
        self.check_fixed(family)?;
        let shapes = match failure(BlockShape::UNKNOWN) {
            None => return Ok(false),
            Some(Failure::HiddenCode) => return Err("calls code that could not be looked into".to_owned()),
            Some(_) => BlockShape::all_of(self.program, family)?,
        };
        match shapes.iter().find_map(|&shape| failure(shape)) {
            None => Ok(true),
            Some(Failure::Used) if shapes.contains(&BlockShape::UNKNOWN) => {
                Err("has a block whose shape is not known".to_owned())
            }
            Some(Failure::Used) => Err("may use the result in other lanes than the first".to_owned()),
            Some(_) => Err("has loops that could not be followed".to_owned()),
        }
    }

    /// Every kernel that can run a function, in any file and build.
    pub fn running(self, function: NodeId) -> Result<Vec<Family>, Obstacle> {
        let (program, syntax) = (self.program, self.program.syntax);
        let root_of =
            |function: NodeId| syntax[function].declaration.map(|declaration| program.root(declaration));
        let (mut pending, mut seen) = (vec![root_of(function)], BTreeSet::<DeclarationId>::new());
        let mut families = Vec::new();
        while let Some(root) = pending.pop() {
            let root = root.ok_or("runs a function that is used outside any kernel")?;
            let about = |cause| format!("runs `{}`, which {cause}", syntax[root].name);
            if !seen.insert(root) {
                continue;
            }
            if syntax[root].space != Space::Kernel {
                let calls = program.calls_of(root).map_err(about)?;
                let caller = |call: NodeId| root_of(syntax.function_around(call)?);
                pending.extend(calls.into_iter().map(caller));
                continue;
            }
            let mut all = self.unit.module.kernel_ids().filter_map(|kernel| program.family(kernel));
            let family = all.find(|it| it.root == root).ok_or_else(|| about("is not known".to_owned()))?;
            families.push(family);
        }
        Ok(families)
    }

    /// Of all blocks that can run a function.
    pub fn shapes(self, families: &[Family]) -> Result<BTreeSet<BlockShape>, Obstacle> {
        let of = |family: &Family| {
            let shared = |cause| format!("shares the code with `{}`, which {cause}", family.name);
            BlockShape::all_of(self.program, family)
                .map_err(|cause| if families.len() > 1 { shared(cause) } else { cause })
        };
        Ok(families.iter().map(of).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}
