//! `wait-limits`: a wait that may hold up whoever it waits for stops the program in the end.
//!
//! ```text
//! while (!*flag) {}             { wp_wait_limit wp_wait; while (!*flag) { wp_wait.poll(); } }
//! ```
//!
//! The other fixes and the checks go by what the unit shows. It may not show that two pointers lead to one flag, or
//! the shape of the block, or that the flag is the host's to set.

use super::answers::answers_to;
use super::elections::Election;
use super::parents::launches_from_device;
use super::places::Place;
use super::sections::Form;
use super::signals::{PhaseCall, Signal, phase_call, signal};
use super::spins::awaited_by;
use super::waits::{Awaited, Waits};
use crate::results::meeting::Analyses;
use crate::results::meeting::contents::{is_within, loop_body, operand_types, repeats};
use crate::results::meeting::variation::Variation;
use crate::results::token::Token;
use crate::results::{Fixed, define_for_unit};
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, Space, TypeKind};
use waveport_ir::{FileId, FindingId, Repair};

pub fn run<'a>(analyses: &'a Analyses<'a>, fixed: &mut Fixed) {
    let (program, Some(waits)) = (analyses.program, analyses.waits()) else { return };
    let (syntax, holds_up_host) = (program.syntax, launches_from_device(program));
    if holds_up_host || syntax.ids().any(|call| may_hold_up_lanes_without_limit(waits, call)) {
        fixed.repairs.push(define_for_unit(program, "WP_LIMITS_ALL_WAITS"));
    }
    let looks_outside = |cycle: NodeId| {
        waits.signals_in(cycle).any(|(_, signal, place)| {
            matches!(signal, Signal::Reads | Signal::Tries) && !place.is_shared(program)
        })
    };
    for cycle in syntax.ids().filter(|&node| repeats(syntax, node)) {
        let Some(function) = syntax.function_around(cycle).filter(|&it| waits.is_device_code(it)) else {
            continue;
        };
        let is_needed = holds_up_host && looks_outside(cycle)
            || match awaited_by(waits, cycle) {
                Some(Awaited::Flag(_)) => may_hold_up_lanes(waits, cycle, function),
                other => other.is_some(),
            };
        if is_needed && !has_limit_of_its_own(waits, cycle) {
            // `loop-trips` rewrites the head of a loop in which threads meet.
            let in_head =
                || limit_in_head(program, cycle).filter(|_| !analyses.contents().holds(cycle).meeting);
            let Some(repairs) = limit(program, cycle).or_else(in_head) else {
                let message = "this wait may never end on an AMD GPU, and a macro or an `#if` keeps the port from counting its trips";
                let advice = "write the loop's keyword and its body in one place";
                fixed.refuse(program, cycle, FindingId::HiddenByMacro, message, advice);
                continue;
            };
            fixed.repairs.extend(
                repairs.into_iter().map(|(file, repair)| (file, repair.needing("waveport/wait_limit.h"))),
            );
        }
    }
}

/// The support headers take a wait on an object of the system's scope to be for the host, unless they are told otherwise.
fn may_hold_up_lanes_without_limit(waits: &Waits<'_>, call: NodeId) -> bool {
    let (program, syntax) = (waits.program, waits.program.syntax);
    let is_wait = phase_call(program, call) == Some(PhaseCall::Waits)
        || matches!(signal(program, call), Some((Signal::AwaitsChange | Signal::AcquiresSemaphore, _)));
    let has_narrower_scope =
        |ty: &str| ["thread_scope_block", "thread_scope_device"].iter().any(|scope| ty.contains(scope));
    is_wait
        && operand_types(syntax, call).any(|ty| ty.contains("wp_cuda::") && !has_narrower_scope(ty))
        && syntax.function_around(call).is_some_and(|function| {
            waits.is_device_code(function) && may_hold_up_lanes(waits, call, function)
        })
}

/// A wait that holds up nobody may rightly last for hours, as a kernel's does that serves the host.
fn may_hold_up_lanes(waits: &Waits<'_>, wait: NodeId, function: NodeId) -> bool {
    let syntax = waits.program.syntax;
    // A helper does not show what its callers write.
    if syntax[function].declaration.is_none_or(|name| syntax[name].space != Space::Kernel) {
        return true;
    }
    let is_seen_by_others = |place: Place| {
        let variable = &syntax[place.name];
        let is_own_value = matches!(
            syntax[variable.ty].kind,
            TypeKind::Bool | TypeKind::Integer { .. } | TypeKind::Float | TypeKind::Enum
        );
        variable.kind == Kind::Field || variable.is_static || variable.space != Space::Host || !is_own_value
    };
    let is_split = waits.variations.of_choices_up_to(wait, function) > Variation::None
        || waits.varies(wait)
        || waits.is_reached_apart(wait, function);
    let election = Election::around(waits, wait);
    is_split
        && answers_to(waits, wait, &is_seen_by_others, |holds| holds.barrier)
            .iter()
            .any(|answer| !election.is_some_and(|election| election.covers(waits, answer.write)))
}

/// The fix `locks` takes such a loop apart, and its header counts the trips.
fn has_limit_of_its_own(waits: &Waits<'_>, cycle: NodeId) -> bool {
    let syntax = waits.program.syntax;
    let is_rewritten = |&pausing: &NodeId| is_within(syntax, pausing, cycle);
    waits.sections.iter().any(|section| section.form == Form::Retries && section.first == cycle)
        || waits
            .paused
            .iter()
            .any(|paused| paused.section.holds(syntax, cycle) && paused.loops.iter().any(is_rewritten))
}

fn limit(program: &Program<'_>, cycle: NodeId) -> Option<Vec<(FileId, Repair)>> {
    let syntax = program.syntax;
    let (keyword, body) = (Token::first_of(program, cycle)?, loop_body(syntax, cycle)?);
    let start = Token::first_of(program, body).filter(|start| start.is_beside(keyword))?;
    let poll = match start.expect("{") {
        Some(brace) => Repair::insert(brace.end, " wp_wait.poll();"),
        None => Repair::wrap(start.expect(";").or_else(|| start.extent(body))?, "{ wp_wait.poll(); ", " }"),
    };
    // A `#pragma` belongs to the statement around its loop.
    let hinted = syntax[cycle].parent.filter(|&parent| syntax[parent].kind == Kind::OtherStatement);
    let mut extent = keyword.extent(hinted.unwrap_or(cycle))?;
    extent.end = extent.end.max(poll.range().end);
    keyword.has_whole_conditions(extent.clone()).then_some(
        [Repair::wrap(extent, "{ wp_wait_limit wp_wait; ", " }"), poll]
            .map(|repair| (keyword.file, repair))
            .into(),
    )
}

/// For a `while` whose body is written elsewhere.
fn limit_in_head(program: &Program<'_>, cycle: NodeId) -> Option<Vec<(FileId, Repair)>> {
    let keyword = Token::first_of(program, cycle)?;
    let (word, open) = (keyword.expect("while")?, keyword.next().expect("(")?);
    let close = keyword.next().closing()?.offset()?;
    let repairs = [
        Repair::replace(word, "for"),
        Repair::replace(open.clone(), "(wp_wait_limit wp_wait; "),
        Repair::insert(close, "; wp_wait.poll()"),
    ];
    keyword
        .has_whole_conditions(open.start..close)
        .then(|| repairs.map(|repair| (keyword.file, repair)).into())
}
