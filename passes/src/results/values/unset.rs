//! Local variables that may be read before they are set. nvcc passes some value along. clang assumes that the path
//! is never run, and so drops the test that leads away from it.

use super::Fixed;
use super::written::is_generic;
use crate::results::token::Token;
use waveport_facts::host::is_assignment;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId, Space, TypeId, TypeKind};
use waveport_ir::{FileId, FindingId, Repair};

/// Clearing a larger object costs too much, unless an unset part of it is passed on.
pub const LARGEST: u64 = 256;

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    for variable in program.device_nodes().iter().copied().filter(|&node| starts_unset(program, node)) {
        let reads = program.unset_reads(variable);
        if reads.is_empty() {
            continue;
        }
        // In plain arithmetic and in a store, an unset value is just some value for clang too.
        let passed_on = reads.iter().find(|&&read| is_passed_on(program, read));
        if passed_on.is_none() && program.syntax.type_of(variable).bytes > Some(LARGEST) {
            continue;
        }
        let repair = initialise(program, variable).or_else(|| assign_after(program, variable));
        if let (None, Some(&read)) = (&repair, passed_on) {
            let message = "this variable may not be set here, and its declaration cannot be rewritten";
            let advice = "give it a value where it is declared";
            fixed.refuse(program, read, FindingId::UndefinedValue, message, advice);
        }
        fixed.repairs.extend(repair);
    }
}

/// Whether a value, a copy of it or a result of it goes to a function, a `return`, or an operator that a fix may make a call of.
pub fn is_passed_on(program: &Program<'_>, read: NodeId) -> bool {
    let (syntax, mut is_passed) = (program.syntax, false);
    let uses = |variable: NodeId| {
        let is_local = matches!(syntax[variable].kind, Kind::Variable | Kind::Name);
        syntax[variable].declaration.filter(|_| is_local).map_or(Vec::new(), |it| program.uses(it).to_vec())
    };
    flood([read], |value| {
        let (operand, Some(user)) = program.context(program.selected(value)) else { return Vec::new() };
        match (&syntax[user].kind, &syntax[user].children[..]) {
            (Kind::Call { .. } | Kind::Return, _) => is_passed = true,
            (Kind::Binary(operator), _)
                if matches!(operator.trim_end_matches('='), "/" | "%" | "<<" | ">>") =>
            {
                is_passed = true
            }
            (Kind::Binary(operator), &[target, _]) if is_assignment(operator) => {
                return if operand == target { Vec::new() } else { uses(syntax.stripped(target)) };
            }
            (Kind::Variable, _) => return uses(user),
            (Kind::Binary(_) | Kind::Unary(_) | Kind::Cast | Kind::Conditional, _) => return vec![user],
            _ => {}
        }
        Vec::new()
    });
    is_passed
}

fn starts_unset(program: &Program<'_>, variable: NodeId) -> bool {
    let syntax = program.syntax;
    let node = &syntax[variable];
    let is_local = node.kind == Kind::Variable
        && node.parent.is_some_and(|parent| syntax[parent].kind == Kind::Declarations)
        && node.declaration.is_some_and(|it| !syntax[it].is_static && syntax[it].space == Space::Host);
    let is_default = |value: NodeId| {
        syntax[value].kind == (Kind::Call { arguments: 0 }) && syntax[value].starts_at == node.spelled_at
    };
    let has_braces = || Token::name_of(program, variable).is_some_and(|name| name.next().word() == "{");
    is_local
        && program.starts_blank(node.ty)
        && syntax.type_of(variable).bytes.is_some()
        && program.initialiser(variable).is_none_or(|value| is_default(value) && !has_braces())
}

/// Whether braces clear it. They would run a constructor, even an empty one.
fn is_plain_data(program: &Program<'_>, ty: TypeId) -> bool {
    match program.syntax[ty].kind {
        TypeKind::Array(element, _) => is_plain_data(program, element),
        kind => kind != TypeKind::Record { is_plain_data: false },
    }
}

/// In another instance or build, a variable may be of a class, and one whose constructor does set it.
fn has_one_type(program: &Program<'_>, variable: NodeId) -> bool {
    !is_generic(program, variable) && program.is_fixed(variable)
}

fn zero(program: &Program<'_>, variable: NodeId, is_in_macro: bool) -> &'static str {
    match program.syntax.type_of(variable).kind {
        _ if is_in_macro || !has_one_type(program, variable) => "{}",
        TypeKind::Bool => "false",
        TypeKind::Integer { .. } | TypeKind::Float | TypeKind::Pointer(_) => "0",
        _ => "{}",
    }
}

fn initialise(program: &Program<'_>, variable: NodeId) -> Option<(FileId, Repair)> {
    let mut last = Token::name_of(program, variable)?;
    let is_argument =
        last.enclosing().is_some_and(|(open, _)| open.word() == "(" && open.previous().is_macro());
    while matches!(last.next().word(), "[" | "(" | "__attribute__") {
        last = last.next().closing()?;
    }
    let can_have_value = matches!(last.next().word(), ";" | ",")
        && !is_argument
        && !program.is_jumped_over(variable)
        && is_plain_data(program, program.syntax[variable].ty);
    let value = zero(program, variable, last.definition.is_some());
    can_have_value.then(|| (last.file, Repair::insert(last.end(), format!(" = {value}"))))
}

/// For a declaration that a macro writes, or that a `goto` or a `case` jumps over, or whose class has a constructor.
fn assign_after(program: &Program<'_>, variable: NodeId) -> Option<(FileId, Repair)> {
    let syntax = program.syntax;
    let statement = syntax[variable].parent?;
    let (span, around) = (syntax[statement].span.as_ref()?, syntax[statement].parent?);
    let next = Token::in_code(program, span.file, span.range.end);
    let end = [next.previous(), next].into_iter().find(|token| token.word() == ";")?.end();
    let does_more = |&other: &NodeId| {
        syntax[other].kind != Kind::Declarations
            && syntax[other].kind != Kind::Empty
            && syntax[other]
                .span
                .as_ref()
                .is_some_and(|it| it.range.start < end && span.range.start < it.range.end)
    };
    let is_alone = matches!(syntax[around].kind, Kind::Block | Kind::Case | Kind::Label)
        && syntax[around].span.as_ref().is_some_and(|outer| outer.range.start < span.range.start)
        && !syntax[around].children.iter().any(does_more);
    let name = syntax.name(variable);
    let clear = format!(" __builtin_memset((void *)&{name}, 0, sizeof {name});");
    let text = match syntax.type_of(variable).kind {
        TypeKind::Array(..) | TypeKind::Record { .. } if has_one_type(program, variable) => clear,
        _ if !is_plain_data(program, syntax[variable].ty) => return None,
        TypeKind::Array(..) => clear,
        _ => format!(" {name} = {};", zero(program, variable, false)),
    };
    is_alone.then(|| (span.file, Repair::insert(end, text)))
}
