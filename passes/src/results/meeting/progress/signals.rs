//! The single operations by which threads signal to each other and look for signals.

use crate::results::meeting::contents::operand_types;
use waveport_facts::Program;
use waveport_facts::host::is_assignment;
use waveport_ir::syntax::{Kind, NodeId, TypeKind};

/// A call at one of the support headers' barriers for part of a block.
#[derive(Clone, Copy, PartialEq)]
pub enum PhaseCall {
    Arrives,
    Waits,
}

pub fn phase_call(program: &Program<'_>, call: NodeId) -> Option<PhaseCall> {
    let is_on_barrier = || {
        operand_types(program.syntax, call).any(|ty| {
            ["wp_cuda::barrier<", "wp_cuda::latch<", "wp_cuda::pipeline<"]
                .iter()
                .any(|class| ty.contains(class))
                && !ty.contains("thread_scope_thread")
        })
    };
    match program.library_callee(call)? {
        "wp_barrier_sync_count" | "wp_mbarrier_test_wait" | "wp_mbarrier_test_wait_parity" => {
            Some(PhaseCall::Waits)
        }
        "wp_barrier_arrive_count" | "wp_mbarrier_arrive" | "wp_mbarrier_arrive_and_drop" => {
            Some(PhaseCall::Arrives)
        }
        "wait" | "wait_parity" | "try_wait" | "arrive_and_wait" | "producer_acquire" | "consumer_wait" => {
            is_on_barrier().then_some(PhaseCall::Waits)
        }
        "arrive" | "arrive_and_drop" | "count_down" | "producer_commit" | "consumer_release" => {
            is_on_barrier().then_some(PhaseCall::Arrives)
        }
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Signal {
    /// Reads memory in a way that sees other threads' writes.
    Reads,
    /// Tries to take a lock.
    Tries,
    /// Draws a number that no other thread gets.
    Counts,
    /// Any other write. It may release a lock.
    Writes,
    /// Waits until an atomic has changed.
    AwaitsChange,
    AcquiresSemaphore,
    ReleasesSemaphore,
}

impl Signal {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Reads | Self::AwaitsChange | Self::AcquiresSemaphore)
    }
}

/// What a node does, and the expression for the memory that it does it to.
pub fn signal(program: &Program<'_>, node: NodeId) -> Option<(Signal, NodeId)> {
    let syntax = program.syntax;
    let first = *syntax[node].children.first()?;
    match &syntax[node].kind {
        Kind::Binary(operator) if is_assignment(operator) => Some((Signal::Writes, first)),
        Kind::Unary(operator) if operator == "++" || operator == "--" => Some((Signal::Writes, first)),
        Kind::Implicit => {
            let source = syntax.type_of(first);
            let is_load = source.is_volatile && !syntax.type_of(node).is_volatile;
            (is_load && !matches!(source.kind, TypeKind::Array(..))).then_some((Signal::Reads, first))
        }
        Kind::Call { .. } => signal_of_call(program, node),
        _ => None,
    }
}

fn signal_of_call(program: &Program<'_>, call: NodeId) -> Option<(Signal, NodeId)> {
    let (syntax, name) = (program.syntax, program.library_callee(call)?);
    let arguments = syntax.arguments(call);
    let has_type = |part: &str| operand_types(syntax, call).any(|ty| ty.contains(part));
    let constant =
        |operands: &[NodeId], index: usize| operands.get(index).and_then(|&operand| syntax[operand].value);
    let is_used = !program.is_discarded(call);
    let update = |operation: &str, operands: &[NodeId]| match (
        operation,
        constant(operands, 0),
        constant(operands, 1),
    ) {
        ("Add" | "fetch_add" | "Or" | "fetch_or", Some(0), _) => Signal::Reads,
        ("CAS", Some(expected), Some(desired)) if expected == desired => Signal::Reads,
        _ if !is_used => Signal::Writes,
        ("CAS" | "Exch" | "exchange" | "Or" | "fetch_or", Some(_), _) | ("test_and_set", ..) => Signal::Tries,
        ("compare_exchange_weak" | "compare_exchange_strong", _, Some(_)) => Signal::Tries,
        ("Add" | "fetch_add" | "Inc", ..) => Signal::Counts,
        _ => Signal::Writes,
    };
    if let Some(operation) = name.trim_start_matches("wp_").strip_prefix("atomic") {
        let (address, operands) = arguments.split_first()?;
        return Some((
            update(operation.trim_end_matches("_block").trim_end_matches("_system"), operands),
            *address,
        ));
    }
    let callee = *syntax[call].children.first()?;
    let is_method = syntax[syntax.stripped(callee)].kind == Kind::Member;
    let object = if is_method { callee } else { *arguments.first()? };
    let signal = match name {
        "acquire" if has_type("semaphore<") => Signal::AcquiresSemaphore,
        "try_acquire" if has_type("semaphore<") => Signal::Tries,
        "release" if has_type("semaphore<") => Signal::ReleasesSemaphore,
        _ if !has_type("::atomic") || syntax.type_of(call).name.contains("::atomic") => return None,
        "wait" => Signal::AwaitsChange,
        _ if matches!(name, "load" | "test") || name.starts_with("operator ") => Signal::Reads,
        _ => update(name, arguments),
    };
    Some((signal, object))
}
