//! `matrix-calls`: where a kernel unrolls hundreds of PTX's matrix products, each becomes a call.
//!
//! Written out, they would take many times the instruction cache, and LLVM would need minutes for one kernel.

use super::Analyses;
use super::contents::{Contents, loop_body};
use super::progress::define_for_unit;
use crate::results::Fixed;
use rustc_hash::FxHashMap;
use waveport_ir::syntax::{Kind, NodeId, Syntax};

/// A product takes about 250 bytes, and the cache has 64 KiB.
const MOST_PRODUCTS: u64 = 256;
/// For an unrolled loop whose bounds come from an outer one.
const LIKELY_TRIPS: u64 = 4;

pub fn run(analyses: &Analyses<'_>, fixed: &mut Fixed) {
    let (program, syntax) = (analyses.program, analyses.program.syntax);
    if !program.text.has_word("wp_ptx") || !program.text.has_word("mma") {
        return;
    }
    let mut counts = FxHashMap::default();
    let mut kernels =
        program.module.kernels.iter().filter_map(|kernel| syntax.definition(kernel.declaration?));
    if kernels.any(|kernel| products(analyses.contents(), kernel, &mut counts) > MOST_PRODUCTS) {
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
        let copies = syntax.ancestors(call).map(|outer| unrolled_trips(syntax, outer));
        total = total.saturating_add(copies.fold(each, u64::saturating_mul));
    }
    counts.insert(function, total);
    total
}

/// 1 unless the node is a `for` under a `#pragma`.
fn unrolled_trips(syntax: &Syntax, cycle: NodeId) -> u64 {
    let has_pragma = syntax[cycle].parent.is_some_and(|outer| syntax[outer].kind == Kind::OtherStatement);
    if syntax[cycle].kind != Kind::For || !has_pragma {
        return 1;
    }
    let last_value = |part: NodeId| syntax[*syntax[part].children.last()?].value;
    let count = || {
        let header: Vec<_> =
            syntax[cycle].children.iter().filter(|&&it| Some(it) != loop_body(syntax, cycle)).collect();
        let &[&start, &test, &step] = &header[..] else { return None };
        let distance = last_value(test)?.abs_diff(last_value(*syntax[start].children.first()?)?);
        Some(distance.div_ceil(last_value(step).unwrap_or(1).unsigned_abs().max(1)))
    };
    count().unwrap_or(LIKELY_TRIPS).max(1)
}
