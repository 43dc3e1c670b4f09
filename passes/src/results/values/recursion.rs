//! Device code whose stack the AMD compiler cannot size: functions that call themselves, and calls through pointers
//! or of virtual functions. Their frames are larger than on NVIDIA's GPUs, and nothing stops an overflow.

use super::{Fixed, calls_other_unit};
use crate::results::token::Token;
use crate::results::{Habit, define_for_unit};
use rustc_hash::FxHashMap;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId, Space, Syntax, TypeKind};
use waveport_ir::{FileId, Repair};

/// The header leaves room for this much in any case.
const FEW_LOCAL_BYTES: u64 = 1024;
/// Up to this limit, HIP gives all the stack that the header asks for.
const SMALL_LIMIT: i64 = 8 << 10;
const HEADER: &str = "waveport/recursion.h";

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let include = |header| (FileId(0), Repair::insert(0, "").needing(header));
    // A template that names itself makes new instances, and a kernel that does so makes a launch.
    let may_recur = |&function: &NodeId| !program.is_superseded(function) && !is_kernel(syntax, function);
    let callees = |function| program.functions_named_in(function).filter(may_recur);
    let is_recursive = |function| flood(callees(function), callees).contains(&function);
    let uses_other_device_code = |node: NodeId| {
        calls_other_unit(program, node)
            && syntax[node]
                .declaration
                .is_some_and(|it| syntax[it].kind == Kind::Function && syntax[it].space != Space::Host)
    };
    if program.device_nodes().iter().any(|&node| is_indirect_call(program, node))
        || program.device_entries().into_iter().filter(may_recur).any(is_recursive)
    {
        fixed.repairs.push(include(HEADER));
        fixed.habits.insert(Habit::NeedsStack);
        let bytes = local_bytes(program);
        if bytes > FEW_LOCAL_BYTES {
            fixed.repairs.push(define_for_unit(program, &format!("WP_LOCAL_BYTES {bytes}")));
        }
        let calls_indirectly =
            |function| syntax.descendants(function).any(|node| is_indirect_call(program, node));
        let in_cycles = || {
            let functions =
                program.device_nodes().iter().copied().filter(|&node| syntax.body(node).is_some());
            let functions =
                functions.filter(|&node| matches!(syntax[node].kind, Kind::Function | Kind::Lambda));
            functions
                .filter(may_recur)
                .filter(|&function| is_recursive(function) || calls_indirectly(function))
        };
        if syntax.ids().any(|node| sets_large_limit(program, node))
            && let Some(checks) =
                in_cycles().map(|function| check_depth(program, function)).collect::<Option<Vec<_>>>()
        {
            fixed.repairs.extend(checks.into_iter().chain([define_for_unit(program, "WP_STACK_IS_CHECKED")]));
        }
    } else if syntax.ids().any(uses_other_device_code) {
        // The launch is what raises the limit.
        let repairs = vec![include("waveport/launch.h")];
        fixed.contingent.push(([Habit::NeedsStack].into(), Fixed { repairs, ..Fixed::default() }));
    }
}

fn sets_large_limit(program: &Program<'_>, call: NodeId) -> bool {
    let syntax = program.syntax;
    matches!(syntax.arguments(call), &[limit, bytes] if syntax.name(call).ends_with("SetLimit")
        && syntax.name(syntax.stripped(limit)) == "hipLimitStackSize"
        && syntax[bytes].value.is_none_or(|bytes| bytes > SMALL_LIMIT))
}

/// `None` for a function that has no room for the check. The launch then stops the program if the stack may be too small.
fn check_depth(program: &Program<'_>, function: NodeId) -> Option<(FileId, Repair)> {
    let body = Token::first_of(program, program.syntax.body(function)?)?;
    let check = Repair::insert(body.expect("{")?.end, " WP_CHECK_STACK;").needing(HEADER);
    Some((body.file, check))
}

fn is_kernel(syntax: &Syntax, function: NodeId) -> bool {
    syntax[function].declaration.is_some_and(|named| syntax[named].space == Space::Kernel)
}

fn is_indirect_call(program: &Program<'_>, call: NodeId) -> bool {
    let syntax = program.syntax;
    if !matches!(syntax[call].kind, Kind::Call { .. }) {
        return false;
    }
    // An override need not repeat the word, so any method of that name counts.
    let says_virtual = |&method: &NodeId| {
        let head = program.header(method).or_else(|| syntax[method].span.clone());
        head.is_some_and(|span| program.text.may_have_token(&span, &["virtual", "override", "final"]))
    };
    match syntax[call].declaration.map(|callee| &syntax[callee]) {
        Some(callee) if callee.kind == Kind::Function => {
            program.text.has_word("virtual")
                && program.named(&callee.name).iter().flat_map(|&it| program.declaring(it)).any(says_virtual)
        }
        _ => syntax[call].children.first().is_some_and(|&callee| {
            let is_member_pointer =
                matches!(&syntax[syntax.stripped(callee)].kind, Kind::Binary(it) if it.ends_with('*'));
            !syntax.arguments(call).contains(&callee)
                && (is_member_pointer || matches!(syntax.type_of(callee).kind, TypeKind::Pointer(_)))
        }),
    }
}

/// At most what the arrays and structs of one kernel and of its callees take, each once. CUDA adds that to the limit itself.
fn local_bytes(program: &Program<'_>) -> u64 {
    let syntax = program.syntax;
    let mut frames = FxHashMap::<_, u64>::default();
    for &node in program.device_nodes().iter().filter(|&&node| syntax[node].kind == Kind::Variable) {
        let ty = syntax.type_of(node);
        let is_local = syntax[node]
            .declaration
            .is_some_and(|it| !syntax[it].is_static && syntax[it].space == Space::Host);
        if let Some(function) = program.outermost_function(node)
            && is_local
            && matches!(ty.kind, TypeKind::Array(..) | TypeKind::Record { .. })
        {
            *frames.entry(function).or_default() += ty.bytes.unwrap_or(0);
        }
    }
    let (kernels, helpers): (Vec<_>, Vec<_>) =
        frames.into_iter().partition(|frame| is_kernel(syntax, frame.0));
    kernels.iter().map(|frame| frame.1).max().unwrap_or(0) + helpers.iter().map(|frame| frame.1).sum::<u64>()
}
