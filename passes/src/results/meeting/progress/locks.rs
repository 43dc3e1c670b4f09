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
//! A lock that cannot be rewritten is left for the check `spin-lock` to judge.

use super::sections::{Form, Section};
use super::waits::{Waits, may_wait};
use crate::results::meeting::contents::{Contents, loop_body};
use crate::results::token::Token;
use crate::results::{Fixed, Problem};
use waveport_facts::Program;
use waveport_ir::syntax::{NodeId, TypeKind};
use waveport_ir::{FileId, FindingId, Repair, Severity, Span};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    if !may_wait(program) {
        return;
    }
    let contents = Contents::of_all(program);
    for section in without_overlaps(program, Waits::of(&contents).sections) {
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
        fixed.problems.extend(program.syntax[section.first].span.clone().map(|span| Problem {
            id: FindingId::SpinLock,
            severity: Severity::Note,
            span,
            message: message.to_owned(),
            advice: "an atomic or a compare-and-swap loop is faster than a lock".to_owned(),
        }));
    }
}

/// Within a turn there is one lane, so a section inside another needs nothing. Two that cross become one.
fn without_overlaps(program: &Program<'_>, mut sections: Vec<Section>) -> Vec<Section> {
    let syntax = program.syntax;
    sections.sort_by_key(|section| (section.first, std::cmp::Reverse(section.end(syntax))));
    let mut kept: Vec<Section> = Vec::new();
    for section in sections {
        match kept.last_mut().filter(|outer| outer.holds(syntax, section.first)) {
            Some(outer) if outer.holds(syntax, section.end(syntax)) => {}
            Some(outer) => (outer.last, outer.form) = (section.last, section.form.max(Form::Turns)),
            None => kept.push(section),
        }
    }
    kept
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
    let span = Span { file: beside.file, range: range.clone() };
    let count =
        |start: &str| program.text.directives_in(&span).filter(|line| line.name.starts_with(start)).count();
    if count("if") != count("endif") || count("if") == 0 && count("el") != 0 {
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
