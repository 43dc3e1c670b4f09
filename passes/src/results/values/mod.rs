//! Fixes for code to which nvcc gives a value that clang does not.

mod aliasing;
mod argument_order;
mod contraction;
mod conversions;
mod members;
mod operators;
mod overflow;
mod overlaps;
mod printed;
mod recursion;
mod resets;
mod restricts;
mod returns;
mod rotations;
mod start_up;
mod storage;
mod truth;
mod unset;
pub(super) mod written;

pub use overlaps::{pairs_of, with_one_buffer};

use super::{Fix, Fixed, Habit, unrepairable};
use rustc_hash::FxHashSet;
use waveport_facts::Program;
use waveport_facts::host::is_assignment;
use waveport_ir::syntax::{Kind, NodeId};

type Run = fn(&Program<'_>, &mut Fixed);

pub const FIXES: &[Fix<Run>] = &[
    Fix { name: "shifts", run: operators::guard_shifts },
    Fix { name: "divisions", run: operators::guard_divisions },
    Fix { name: "products", run: operators::wrap_products },
    Fix { name: "sums", run: operators::wrap_sums },
    Fix { name: "rounded-products", run: contraction::run },
    Fix { name: "conversions", run: conversions::run },
    Fix { name: "unset-values", run: unset::run },
    Fix { name: "unset-members", run: members::run },
    Fix { name: "missing-returns", run: returns::run },
    Fix { name: "aliasing", run: aliasing::run },
    Fix { name: "false-restrict", run: restricts::run },
    Fix { name: "stack", run: recursion::run },
    Fix { name: "bools", run: truth::run },
    Fix { name: "shared-alignment", run: storage::align_shared },
    Fix { name: "host-constants", run: storage::share_constants },
    Fix { name: "start-up", run: start_up::run },
    Fix { name: "resets", run: resets::run },
    Fix { name: "printf", run: printed::run },
    Fix { name: "argument-order", run: argument_order::run },
];

/// The definitions of the functions that another unit can call.
fn open_functions<'p>(program: &'p Program<'p>) -> impl Iterator<Item = NodeId> {
    let syntax = program.syntax;
    syntax.ids().filter(move |&function| {
        syntax[function].kind == Kind::Function
            && syntax[function]
                .declaration
                .is_some_and(|named| !syntax[named].is_internal && syntax[named].definition == Some(function))
    })
}

/// Notes what tells whether the run has all of the program's units.
fn note_links(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let name = |node| syntax.name(node).to_owned();
    fixed.habits.extend(open_functions(program).map(name).map(Habit::Defines));
    // A method that is pure, defaulted or deleted needs no definition.
    let is_due = |&node: &NodeId| {
        let words = syntax[node].span.iter().flat_map(|span| program.text.tokens(span));
        !matches!(words.last(), Some("0" | "default" | "delete"))
    };
    // A constructor is called without being named.
    let uses = syntax.ids().filter(|&node| syntax[node].kind != Kind::Function);
    let named: FxHashSet<_> = uses.filter_map(|node| syntax[node].declaration).collect();
    let is_needed = |&node: &NodeId| {
        syntax[node].kind == Kind::Function
            && calls_other_unit(program, node)
            && syntax[node].declaration.is_some_and(|function| named.contains(&function))
    };
    fixed.habits.extend(syntax.ids().filter(is_needed).filter(is_due).map(name).map(Habit::Needs));
}

/// Whether a node calls or launches a function of the user's that another unit defines.
fn calls_other_unit(program: &Program<'_>, call: NodeId) -> bool {
    let syntax = program.syntax;
    syntax[call]
        .declaration
        .is_some_and(|callee| syntax[callee].is_users && syntax.definition(callee).is_none())
}

/// The text of an expression on one line, if writing it a second time changes nothing.
fn repeatable(program: &Program<'_>, node: NodeId) -> Option<String> {
    let syntax = program.syntax;
    let has_effect = |part: NodeId| match &syntax[part].kind {
        Kind::Unary(operator) => operator == "++" || operator == "--",
        Kind::Binary(operator) => is_assignment(operator),
        Kind::Call { .. } => {
            syntax[part].span.is_some()
                && syntax.name(part) != "operator[]"
                && !syntax.name(part).starts_with("__get")
        }
        _ => false,
    };
    written::exact_span(program, node)?;
    let text = program.spelling(node);
    (!syntax.descendants(node).any(has_effect) && !text.contains("//")).then_some(text)
}
