//! `locks`: a lane that has taken a lock reaches its release, although the lanes beside it still want the lock.
//!
//! ```text
//! while (atomicCAS(m, 0, 1)) {}     for (wp_retries wp_lock; wp_lock.go_on(); wp_converge()) if (wp_lock.is_waiting) {
//! ++*total;                           if (atomicCAS(m, 0, 1)) { {} } else { wp_lock.is_waiting = false;
//! atomicExch(m, 0);                   ++*total; atomicExch(m, 0); } }
//!
//! lock(m); ++*total; unlock(m);     wp_in_turns([&] { lock(m); ++*total; unlock(m); });
//! ```
//!
//! A lane that waits for a flag [pauses](super::pauses). What cannot be rewritten is left for the checks to judge.

use super::sections::{Form, Section, without_overlaps};
use super::waits::{Awaited, Waits};
use crate::results::meeting::Analyses;
use crate::results::meeting::contents::loop_body;
use crate::results::token::Token;
use crate::results::{Fixed, Problem};
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, Space, TypeKind};
use waveport_ir::{FileId, FindingId, Repair, Severity};

pub fn run<'a>(analyses: &'a Analyses<'a>, fixed: &mut Fixed) {
    let (program, Some(waits)) = (analyses.program, analyses.waits()) else { return };
    let note = |id, node: NodeId, message: &str, advice: &str| {
        let (span, message, advice) =
            (program.syntax[node].span.clone()?, message.to_owned(), advice.to_owned());
        Some(Problem { id, severity: Severity::Note, span, message, advice })
    };
    for section in without_overlaps(program.syntax, waits.sections.clone()) {
        let Some((file, repairs)) = rewrite(program, section) else { continue };
        fixed.repairs.extend(repairs.into_iter().map(|repair| (file, repair.needing("waveport/locks.h"))));
        let message = match section.form {
            Form::Retries => {
                "the lanes of a wavefront now retry this wait together, so that each that passes can reach its release"
            }
            _ => {
                "the lanes of a wavefront now take this lock and release it one after another, which takes up to 64 times as long"
            }
        };
        let advice = "an atomic or a compare-and-swap loop is faster than a lock";
        fixed.problems.extend(note(FindingId::SpinLock, section.first, message, advice));
    }
    for paused in &waits.paused {
        fixed.repairs.extend(
            paused.repairs.iter().map(|repair| (paused.file, repair.clone().needing("waveport/pauses.h"))),
        );
        let message = "a lane that has to wait here now pauses while those beside it go on, which takes a ballot for each look";
        let advice = "where all threads can reach one __syncthreads(), that is faster";
        fixed.problems.extend(
            paused.loops.iter().filter_map(|&cycle| note(FindingId::WarpWait, cycle, message, advice)),
        );
    }
    fixed
        .repairs
        .extend(waits.earlier_writers.iter().filter_map(|&statement| join_after(program, statement)));
    fixed.problems.extend(program.syntax.ids().filter_map(|function| out_of_sight(waits, function)));
}

fn join_after(program: &Program<'_>, statement: NodeId) -> Option<(FileId, Repair)> {
    let syntax = program.syntax;
    let code = Token::first_of(program, syntax[statement].parent?)?;
    Some((
        code.file,
        Repair::insert(code.extent(statement)?.end, " wp_converge();").needing("waveport/meeting.h"),
    ))
}

/// Neither the fixes nor the checks follow a call through a pointer, or one from another file.
fn out_of_sight(waits: &Waits<'_>, function: NodeId) -> Option<Problem> {
    let (program, syntax) = (waits.program, waits.program.syntax);
    let wait = waits.left_open_by(function).find(|wait| wait.is_split && !wait.is_elected)?;
    let (name, span) = (syntax[function].declaration?, program.header(function)?);
    let is_called = |&user: &NodeId| {
        let (callee, call) = program.context(program.whole_name(user));
        call.is_some_and(|call| {
            matches!(syntax[call].kind, Kind::Call { .. }) && !syntax.arguments(call).contains(&callee)
        })
    };
    let is_in_header = |&node: &NodeId| program.place(node).is_some_and(|(file, _)| file != FileId(0));
    let is_for_others = span.file == FileId(0) && program.declaring(name).iter().any(is_in_header);
    let is_hidden =
        program.uses(name).iter().any(|user| syntax[*user].kind == Kind::Name && !is_called(user))
            || program.text.may_have_token(&span, &["virtual", "override"])
            || is_for_others && program.uses(name).is_empty();
    (is_hidden && syntax[name].space != Space::Kernel).then(|| Problem {
        id: if matches!(wait.awaited, Awaited::Lock(_)) { FindingId::SpinLock } else { FindingId::WarpWait },
        severity: Severity::Error,
        span,
        message: "this function waits for another thread, and is called through a pointer or from another file, where \
                  the port cannot keep that thread running"
            .to_owned(),
        advice: "call it by its name from the kernel's file, or allow this if only one thread of a block calls it".to_owned(),
    })
}

fn rewrite(program: &Program<'_>, section: Section) -> Option<(FileId, Vec<Repair>)> {
    let syntax = program.syntax;
    let function = syntax.function_around(section.first)?;
    let code = Token::first_of(program, syntax.body(function)?)?;
    // A section that one macro's body holds is rewritten there.
    let in_macro = || Token::first_of(program, section.first).filter(|start| start.is_in_macro());
    let extent =
        |beside: Token<'_>| Some(beside.extent(section.first)?.start..beside.extent(section.last)?.end);
    let (beside, range) =
        [Some(code), in_macro()].into_iter().flatten().find_map(|beside| Some((beside, extent(beside)?)))?;
    if !beside.has_whole_conditions(range.clone()) {
        return None;
    }
    let repairs = match section.form {
        Form::Retries => retry_together(program, section.first, beside, range.end)?,
        Form::TurnsToEnd => {
            vec![Repair::wrap(
                range,
                format!("return wp_in_turns([&]{} {{ ", result_type(program, function)?),
                " });",
            )]
        }
        Form::Turns => vec![Repair::wrap(range, "wp_in_turns([&] { ", " });")],
    };
    Some((beside.file, repairs))
}

fn retry_together(
    program: &Program<'_>,
    cycle: NodeId,
    beside: Token<'_>,
    end: usize,
) -> Option<Vec<Repair>> {
    let keyword = Token::first_of(program, cycle).filter(|keyword| keyword.is_beside(beside))?;
    let (word, body) = (keyword.expect("while")?, loop_body(program.syntax, cycle)?);
    let after_test = keyword.ahead(2).find(")")?.ahead(1);
    let pause = after_test.expect(";").or_else(|| beside.extent(body))?;
    let head = "for (wp_retries wp_lock; wp_lock.go_on(); wp_converge()) if (wp_lock.is_waiting) { ";
    Some(vec![
        Repair::wrap(word.start..end, head, " } }"),
        Repair::replace(word, "if"),
        Repair::wrap(pause, "{ ", " } else { wp_lock.is_waiting = false;"),
    ])
}

/// What a lambda needs so that its `return`s convert as the function's do.
fn result_type(program: &Program<'_>, function: NodeId) -> Option<String> {
    let syntax = program.syntax;
    let declaration = syntax[function].declaration.map(|name| &syntax[name]);
    let is_generic = declaration.is_some_and(|name| name.template.is_some())
        || program.instance_around(function).is_some();
    match declaration.and_then(|name| name.result).map(|result| &syntax[result]) {
        Some(result) if matches!(result.kind, TypeKind::Reference(_)) => None,
        Some(result) if !is_generic && result.kind != TypeKind::Other => {
            Some(format!("() -> {}", result.name))
        }
        _ => Some(String::new()),
    }
}
