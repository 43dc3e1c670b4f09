//! Finds warps that take different branches, and wait at a `__syncthreads()` in each.
//!
//! Both vendors' barriers count warps or wavefronts wherever these wait, so it is enough to give each warp a wavefront.

use super::sections::following;
use crate::results::meeting::Analyses;
use crate::results::meeting::contents::{Contents, is_within};
use crate::results::meeting::variation::{Variation, Variations, tests};
use waveport_facts::Program;
use waveport_facts::device::Builtin;
use waveport_ir::syntax::{Kind, NodeId};

/// An `if` or a `switch` that does so.
pub struct Roles {
    pub choice: NodeId,
    /// Whether it goes by `threadIdx.y`, and so parts no wavefront if a row is made of whole ones.
    pub is_by_rows: bool,
}

pub fn find<'a>(analyses: &'a Analyses<'a>) -> Vec<Roles> {
    let (program, syntax, contents) = (analyses.program, analyses.program.syntax, analyses.contents());
    let mut choices: Vec<_> = syntax.ids().filter(|&node| has_rival_barriers(contents, node)).collect();
    choices.retain(|&choice| !analyses.joins().iter().any(|join| is_within(syntax, choice, join.choice)));
    let roles = |choice: NodeId| {
        let variations = analyses.variations();
        let reads = |axis| {
            let is_axis = |node| matches!(program.builtin(node), Some((Builtin::ThreadIdx, Some(own), _)) if own == axis);
            tests(syntax, choice).into_iter().any(|test| program.inputs_of(test).any(is_axis))
        };
        let is_by_rows = reads(1) && !reads(0);
        let is_by_warps = variations.of_choice(choice) == Variation::Warps
            && !keeps_wavefronts_whole(program, variations, choice);
        (is_by_rows || is_by_warps).then_some(Roles { choice, is_by_rows })
    };
    choices.into_iter().filter_map(roles).collect()
}

fn has_rival_barriers(contents: &Contents<'_>, choice: NodeId) -> bool {
    let syntax = contents.program.syntax;
    let waits = |statement: &NodeId| contents.holds(*statement).barrier;
    let last_of = |branch: NodeId| syntax[branch].children.last().map(|&last| &syntax[last].kind);
    match (&syntax[choice].kind, &syntax[choice].children[..]) {
        (Kind::If, [_, taken, otherwise]) => waits(taken) && waits(otherwise),
        (Kind::If, [_, taken]) => {
            waits(taken)
                && last_of(*taken) == Some(&Kind::Return)
                && following(syntax, choice).iter().any(waits)
        }
        (Kind::Switch, [.., body]) => syntax[*body].children.iter().filter(|&part| waits(part)).count() > 1,
        _ => false,
    }
}

/// Whether a choice seems to go by groups of 64 threads. If it does not after all, the hazard checks give an error.
pub fn keeps_wavefronts_whole(program: &Program<'_>, variations: &Variations<'_>, choice: NodeId) -> bool {
    let syntax = program.syntax;
    let cuts_between_wavefronts = |node: NodeId, among: Variation| {
        let (Kind::Binary(operator), &[left, right]) = (&syntax[node].kind, &syntax[node].children[..])
        else {
            return None;
        };
        let (operand, wavefront) = (syntax[right].value?, if among == Variation::Warps { 2 } else { 64 });
        match operator.as_str() {
            _ if variations.of_node(left) != among => None,
            "<" | ">=" | "/" => Some(operand % wavefront == 0),
            ">>" => Some(operand >= i64::from(wavefront.ilog2())),
            _ => None,
        }
    };
    let keeps_whole = |test: NodeId| {
        let cuts: Vec<_> = program
            .inputs_of(test)
            .filter_map(|node| cuts_between_wavefronts(node, Variation::ThreadNumber))
            .collect();
        cuts_between_wavefronts(syntax.stripped(test), Variation::Warps) == Some(true)
            || !cuts.is_empty() && !cuts.contains(&false)
    };
    variations.of_choice(choice) == Variation::Warps && tests(syntax, choice).into_iter().all(keeps_whole)
}
