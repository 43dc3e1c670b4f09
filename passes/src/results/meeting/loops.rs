//! `loop-trips`: the lanes of a loop in which threads meet start each trip together.
//!
//! ```text
//! while (true) {                            for (; true; wp_converge()) { wp_converge();
//!   if (lane == 0) row = next();              if (lane == 0) row = next();
//!   row = __shfl_sync(~0u, row, 0);           row = wp_shfl_sync(~0u, row, 0);
//!   if (lane == 0) out[row] = 1;              if (lane == 0) out[row] = 1;
//! }                                         }
//! ```
//!
//! LLVM would send the other lanes from the last test straight to the shuffle. That makes an inner loop, which they go
//! round without lane 0. The same comes of merging the loop with one that starts it, or the end of one branch with
//! the code before the loop. None of that can happen once every trip has one first block and one last, which LLVM
//! may not copy. A counted loop has both already: its counter lives in the first, and its test moves to the last.

use super::Analyses;
use super::contents::{Contents, goto_label, is_within, jump_target, loop_body, own_nodes, repeats};
use crate::results::token::Token;
use crate::results::{Fixed, Problem};
use waveport_facts::Program;
use waveport_facts::host::{Access, is_assignment};
use waveport_ir::syntax::{Kind, NodeId, Space, TypeKind};
use waveport_ir::{FileId, FindingId, Repair, Severity};

pub fn run<'a>(analyses: &'a Analyses<'a>, fixed: &mut Fixed) {
    let (program, contents) = (analyses.program, analyses.contents());
    let syntax = program.syntax;
    for function in contents.functions() {
        for node in own_nodes(syntax, function) {
            let (start, marker) = match syntax[node].kind {
                _ if repeats(syntax, node) && contents.holds(node).meeting && !is_counted(contents, node) => {
                    (node, mark_loop(program, node))
                }
                Kind::Goto => match goto_label(program, node).filter(|&label| label < node) {
                    Some(label)
                        if (label.0..node.0).any(|between| contents.holds(NodeId(between)).meeting) =>
                    {
                        (label, mark_label(program, label))
                    }
                    _ => continue,
                },
                // LLVM turns a function that calls itself last into a loop.
                Kind::Call { .. } if contents.bodies(node).contains(&function) => (
                    function,
                    syntax.body(function).and_then(|body| mark_start(program, body)).map(|mark| vec![mark]),
                ),
                _ => continue,
            };
            match marker {
                Some(repairs) => {
                    repairs.into_iter().for_each(|(file, repair)| super::add(fixed, file, [repair]))
                }
                None => fixed.problems.extend(syntax[start].span.clone().map(|span| Problem {
                    id: FindingId::HiddenByMacro,
                    severity: Severity::Error,
                    span,
                    message: "threads meet in this loop, and a macro hides where its trips start".to_owned(),
                    advice: "write the loop's keyword and braces out".to_owned(),
                })),
            }
        }
    }
}

/// Whether the loop has a counter that each trip steps and its test reads.
fn is_counted(contents: &Contents<'_>, cycle: NodeId) -> bool {
    let (program, syntax) = (contents.program, contents.program.syntax);
    let Some(body) = loop_body(syntax, cycle) else { return true };
    let header: Vec<_> = syntax[cycle].children.iter().copied().filter(|&part| part != body).collect();
    if syntax[cycle].kind == Kind::RangeFor {
        return true;
    }
    // LLVM cannot move such a test to the end of the trip.
    if header.iter().any(|&part| contents.holds(part).meeting) {
        return false;
    }
    let continues =
        |node: NodeId| syntax[node].kind == Kind::Continue && jump_target(syntax, node) == Some(cycle);
    let is_in_every_trip = |step: NodeId| match syntax
        .ancestors(step)
        .find(|&outer| !matches!(&syntax[outer].kind, Kind::Binary(operator) if operator == ","))
    {
        Some(outer) if outer == body => {
            syntax[body].kind == Kind::Block && !syntax.descendants(body).any(continues)
        }
        Some(outer) => outer == cycle && step > *header.first().unwrap_or(&step),
        None => false,
    };
    let is_counter = |name: NodeId| {
        let Some(variable) = syntax[name].declaration.filter(|_| syntax[name].kind == Kind::Name) else {
            return false;
        };
        let is_own_number = !syntax[variable].is_static
            && syntax[variable].space == Space::Host
            && matches!(
                syntax[syntax[variable].ty].kind,
                TypeKind::Integer { .. } | TypeKind::Pointer(_) | TypeKind::Other
            );
        let mut is_stepped = false;
        for &other in program.uses(variable).iter().filter(|_| is_own_number) {
            let is_in_body = is_within(syntax, other, body);
            match program.access(other) {
                Access::Updated(step) if is_in_every_trip(step) => is_stepped = true,
                Access::Assigned(value)
                    if syntax.descendants(value).any(|part| syntax[part].declaration == Some(variable))
                        && syntax[value].parent.is_some_and(is_in_every_trip) =>
                {
                    is_stepped = true
                }
                Access::Updated(_) | Access::Assigned(_) if !is_in_body => {}
                Access::Read => {}
                _ => return false,
            }
        }
        is_stepped
    };
    let is_test = |&&part: &&NodeId| match &syntax[part].kind {
        Kind::Binary(operator) => !is_assignment(operator) && operator != ",",
        kind => *kind == Kind::Implicit,
    };
    header.iter().filter(is_test).flat_map(|&test| syntax.descendants(test)).any(is_counter)
}

/// Marks where each trip starts and where it ends. A `while` has no place for the latter, so it becomes a `for`.
fn mark_loop(program: &Program<'_>, cycle: NodeId) -> Option<Vec<(FileId, Repair)>> {
    let (keyword, body) = (Token::first_of(program, cycle)?, loop_body(program.syntax, cycle)?);
    let here = |repair: Repair| (keyword.file, repair);
    if keyword.word() == "do" {
        let test = keyword.after(body).filter(|word| word.word() == "while")?.ahead(2);
        return Some(vec![
            mark_start(program, body)?,
            here(Repair::insert(test.offset()?, "wp_converge(), ")),
        ]);
    }
    let (open, inside) = (keyword.ahead(1).expect("(")?, keyword.ahead(2));
    let close = inside.find(")")?.offset()?;
    if let Some(word) = keyword.expect("while") {
        return Some(vec![
            here(Repair::replace(word, "for")),
            here(Repair::replace(open, "(; ")),
            mark_test(program, cycle, inside)?,
            here(Repair::insert(close, "; wp_converge()")),
        ]);
    }
    let test = inside.find(";")?.ahead(1);
    let separator = if test.find(";")?.ahead(1).word() == ")" { "" } else { "," };
    Some(vec![
        mark_test(program, cycle, test)?,
        here(Repair::insert(close, format!("{separator} wp_converge()"))),
    ])
}

/// An endless loop keeps its test, so that clang still sees that it does not end.
fn mark_test(program: &Program<'_>, cycle: NodeId, test: Token<'_>) -> Option<(FileId, Repair)> {
    let syntax = program.syntax;
    if syntax[cycle].children.iter().any(|&part| syntax[part].kind == Kind::Variable) {
        let value = test.find("=")?.ahead(1);
        let end = value.find(";").or(value.find(")"))?;
        return Some((test.file, Repair::wrap(value.offset()?..end.offset()?, "(wp_converge(), ", ")")));
    }
    let is_endless = test.word() == ";" || matches!(test.word(), "true" | "1") && test.ahead(1).word() == ")";
    let in_body = loop_body(syntax, cycle).filter(|_| is_endless).and_then(|body| mark_start(program, body));
    let marker = if test.word() == ";" { "wp_converge(), true" } else { "wp_converge(), " };
    in_body.or(Some((test.file, Repair::insert(test.offset()?, marker))))
}

fn mark_start(program: &Program<'_>, body: NodeId) -> Option<(FileId, Repair)> {
    let start = Token::first_of(program, body)?;
    let repair = match start.expect("{") {
        Some(brace) => Repair::insert(brace.end, " wp_converge();"),
        None => Repair::wrap(start.extent(body)?, "{ wp_converge(); ", " }"),
    };
    Some((start.file, repair))
}

/// The jumps back join at the label, and the trip starts after it.
fn mark_label(program: &Program<'_>, label: NodeId) -> Option<Vec<(FileId, Repair)>> {
    let name = Token::first_of(program, label)?;
    let is_in_block =
        program.syntax[label].parent.is_some_and(|parent| program.syntax[parent].kind == Kind::Block);
    let range = name.offset()?..name.ahead(1).expect(":")?.end;
    let marker = Repair::wrap(range, "if (false) { ", " wp_converge(); } wp_converge();");
    let braces = if is_in_block { None } else { Some(Repair::wrap(name.extent(label)?, "{ ", " }")) };
    Some(braces.into_iter().chain([marker]).map(|repair| (name.file, repair)).collect())
}
