//! `whole-blocks`: a block-wide algorithm of CUB's that some threads may skip first finds out who is there.
//!
//! ```text
//! if (i >= n) return;                if (i >= n) return;
//! sum = Reduce(storage).Sum(x);      sum = Reduce(storage).wp_of_those_present().Sum(x);
//! Sort(storage).Sort(keys);          (wp_syncthreads_of_whole_block(), Sort(storage).Sort(keys));
//! ```
//!
//! CUB asks for every thread, but programs get away with less where the shared memory of the absent does no harm.

use super::Analyses;
use super::contents::{Meeting, is_within, jump_target, meeting, operand_types, own_nodes, repeats};
use super::variation::{Variation, Variations};
use crate::results::token::Token;
use crate::results::{Fixed, Problem};
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId};
use waveport_ir::{FileId, FindingId, Repair, Severity};

/// Which threads an algorithm cannot do without.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    /// It can leave the absent out.
    None,
    /// A thread's result comes from those before it.
    Earlier,
    All,
}

pub fn run<'a>(analyses: &'a Analyses<'a>, fixed: &mut Fixed) {
    let (program, syntax) = (analyses.program, analyses.program.syntax);
    if !["wp_cub", "hipcub"].iter().any(|word| program.text.has_word(word)) {
        return;
    }
    let calls = syntax.ids().filter(|&call| !program.is_superseded(call));
    for (call, needs) in calls.filter_map(|call| Some((call, needs(program, call)?))) {
        if !may_be_skipped(analyses, call) {
            continue;
        }
        match repair(program, call, needs) {
            Some((file, repair)) => fixed.repairs.push((file, repair.needing("waveport/whole_block.h"))),
            None => fixed.problems.extend(syntax[call].span.clone().map(|span| Problem {
                id: FindingId::HiddenByMacro,
                severity: Severity::Error,
                span,
                message:
                    "some threads may skip this block-wide algorithm, and a macro hides its call".to_owned(),
                advice: "write the call out, or let every thread reach it".to_owned(),
            })),
        }
    }
}

/// `None` unless the node calls a block-wide algorithm in which threads pass values to each other.
fn needs(program: &Program<'_>, call: NodeId) -> Option<Needs> {
    let syntax = program.syntax;
    let method = syntax.stripped(*syntax[call].children.first()?);
    if syntax[method].kind != Kind::Member || meeting(program, call) != Some(Meeting::Barrier) {
        return None;
    }
    let class = operand_types(syntax, call).next().filter(|class| class.contains("cub"))?;
    let is = |name: &str| class.split('<').next().is_some_and(|own| own.ends_with(name));
    let arguments = syntax.arguments(call);
    let has_no_total = match (program.callee_name(call), arguments) {
        ("InclusiveSum" | "ExclusiveSum", [_, _]) | ("InclusiveScan" | "ExclusiveScan", [_, _, _]) => true,
        // The last is the operator, or else the total or a callback, which follow the operator.
        ("ExclusiveScan", &[_, _, initial, _]) => syntax.type_of(initial).class.is_none(),
        (name, _) => name == "FlagHeads" || name.starts_with("SubtractLeft"),
    };
    match () {
        _ if is("BlockLoad") || is("BlockStore") => class.contains("TRANSPOSE").then_some(Needs::All),
        _ if is("wp_cub::BlockReduce") || class.contains("reduction_by_warps") => Some(Needs::None),
        _ if has_no_total => Some(Needs::Earlier),
        _ => Some(Needs::All),
    }
}

/// Whether some threads of a block may come to a node without the others.
pub fn may_be_skipped<'a>(analyses: &'a Analyses<'a>, node: NodeId) -> bool {
    let (program, contents, variations) = (analyses.program, analyses.contents(), analyses.variations());
    let syntax = program.syntax;
    let callers = |inner: NodeId| {
        let function = syntax.function_around(inner);
        syntax.ids().filter(move |&call| function.is_some_and(|it| contents.bodies(call).contains(&it)))
    };
    flood([node], callers).into_iter().any(|site| may_be_skipped_in_function(program, variations, site))
}

fn may_be_skipped_in_function(program: &Program<'_>, variations: &Variations<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let Some(function) = syntax.function_around(node) else { return false };
    let passes_it_by = |jump: NodeId| {
        let left = match syntax[jump].kind {
            Kind::Return | Kind::Goto => Some(function),
            Kind::Break | Kind::Continue => jump_target(syntax, jump),
            _ => None,
        };
        let is_in_one_loop =
            || syntax.ancestors(jump).any(|outer| repeats(syntax, outer) && is_within(syntax, node, outer));
        left.is_some_and(|left| is_within(syntax, node, left)) && (jump < node || is_in_one_loop())
    };
    let mut places = own_nodes(syntax, function).filter(|&jump| passes_it_by(jump)).chain([node]);
    places.any(|place| variations.of_choices_up_to(place, function) > Variation::None)
}

fn repair(program: &Program<'_>, call: NodeId, needs: Needs) -> Option<(FileId, Repair)> {
    let method = program.syntax.stripped(*program.syntax[call].children.first()?);
    let name = Token::name_of(program, method).filter(|name| name.word() == program.callee_name(call))?;
    if needs == Needs::None {
        let name = if name.previous().word() == "template" { name.previous() } else { name };
        return Some((name.file, name.prefixed("wp_of_those_present().")));
    }
    let first = Token::first_of(program, call).filter(|first| first.is_beside(name))?;
    let extent = first.offset()?..name.find("(")?.closing()?.end();
    let check = if needs == Needs::All { "whole_block" } else { "first_threads" };
    Some((name.file, Repair::wrap(extent, format!("(wp_syncthreads_of_{check}(), "), ")")))
}
