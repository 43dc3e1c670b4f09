//! `matrix-calls`: where a kernel unrolls hundreds of PTX's matrix products, each becomes a call.
//!
//! Written out, they would take many times the instruction cache, and LLVM would need minutes for one kernel.

use super::Analyses;
use super::contents::Contents;
use crate::results::{Fixed, define_for_unit};
use rustc_hash::FxHashMap;
use waveport_ir::syntax::{Kind, NodeId, Syntax};

/// A product takes about 250 bytes, and the cache has 64 KiB.
const MOST_PRODUCTS: u64 = 256;

pub fn run(analyses: &Analyses<'_>, fixed: &mut Fixed) {
    let program = analyses.program;
    if !program.text.has_word("wp_ptx") || !program.text.has_word("mma") {
        return;
    }
    let mut counts = FxHashMap::default();
    let is_compiled =
        |&function: &NodeId| !program.syntax.body(function).is_some_and(|it| program.is_superseded(it));
    let mut functions = program.device_entries().into_iter().filter(is_compiled);
    if functions.any(|function| products(analyses.contents(), function, &mut counts) > MOST_PRODUCTS) {
        fixed.repairs.push(define_for_unit(program, "WP_MATRIX_CALLS"));
    }
}

/// How many a function has once it is inlined and unrolled. `counts` holds those of the functions that were seen.
fn products(contents: &Contents<'_>, function: NodeId, counts: &mut FxHashMap<NodeId, u64>) -> u64 {
    let (program, syntax) = (contents.program, contents.program.syntax);
    if let Some(&count) = counts.get(&function) {
        return count;
    }
    // A recursive call finds this.
    counts.insert(function, 0);
    let mut total = 0_u64;
    for call in syntax.descendants(function).filter(|&node| matches!(syntax[node].kind, Kind::Call { .. })) {
        let in_callees = contents.bodies(call).iter().map(|&callee| products(contents, callee, counts)).max();
        let each = in_callees.unwrap_or(u64::from(program.library_callee(call) == Some("mma")));
        let copies = syntax.ancestors(call).filter_map(|outer| unrolled_trips(syntax, outer));
        total = total.saturating_add(copies.fold(each, u64::saturating_mul));
    }
    counts.insert(function, total);
    total
}

/// The first value, the bound and the step of a `for` under a `#pragma`.
fn unrolled(syntax: &Syntax, cycle: NodeId) -> Option<(NodeId, NodeId, u64)> {
    let has_pragma = syntax[cycle].parent.is_some_and(|outer| syntax[outer].kind == Kind::OtherStatement);
    let (Kind::For, true, &[start, test, step, _]) =
        (&syntax[cycle].kind, has_pragma, &syntax[cycle].children[..])
    else {
        return None;
    };
    let last = |part: NodeId| syntax[part].children.last().copied();
    let step = syntax[last(step)?].value.map_or(1, i64::unsigned_abs);
    Some((last(last(start)?)?, last(test)?, step.max(1)))
}

/// A loop that starts at an outer one's counter is taken to cover one step of that.
fn unrolled_trips(syntax: &Syntax, cycle: NodeId) -> Option<u64> {
    let (start, bound, step) = unrolled(syntax, cycle)?;
    let distance = match (syntax[start].value, syntax[bound].value) {
        (Some(start), Some(bound)) => start.abs_diff(bound),
        _ => {
            let counter = syntax[syntax[syntax.stripped(start)].declaration?].definition?;
            unrolled(syntax, syntax.ancestors(counter).nth(1)?)?.2
        }
    };
    Some(distance.div_ceil(step).max(1))
}
