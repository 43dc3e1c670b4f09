//! Functions whose end is reached with no `return`. clang takes such a path for one that is never run.

use super::Fixed;
use super::written::is_generic;
use crate::results::token::Token;
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, TypeId, TypeKind};
use waveport_ir::{FindingId, Repair};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    // On the host g++ is no kinder, except that it does not optimise unless nvcc is told to.
    let never_returns = |&function: &NodeId| {
        syntax[function].kind == Kind::Function
            && syntax.name(function) != "main"
            && !program.is_superseded(function)
            && syntax.descendants(function).all(|node| syntax[node].kind != Kind::Return)
            && syntax[function].span.as_ref().is_some_and(|span| {
                !program.text.tokens(span).any(|word| word == "return" || word == "throw")
            })
    };
    for function in program.device_nodes().iter().copied().chain(syntax.ids().filter(never_returns)) {
        let Some((body, result)) =
            result_type(program, function).and_then(|ty| Some((syntax.body(function)?, ty)))
        else {
            continue;
        };
        if syntax[result].kind == TypeKind::Void || !program.may_complete(body) {
            continue;
        }
        let open = Token::first_of(program, body).filter(|open| open.word() == "{");
        let repair = open.and_then(|open| {
            let close = closing_brace(program, body, open)?;
            let value = value(program, function, result, open)?;
            let repair = insertion(program, open, close, &format!("return {value};"));
            Some((
                close.file,
                if value.starts_with("wp_") { repair.needing("waveport/no_result.h") } else { repair },
            ))
        });
        if repair.is_none() && syntax[result].kind != TypeKind::Other {
            let message =
                "this function may end without returning a value, and no `return` can be added for it";
            let advice = "return a value on every path, or make the function void";
            fixed.refuse(program, function, FindingId::MissingReturn, message, advice);
        }
        fixed.repairs.extend(repair);
    }
}

fn result_type(program: &Program<'_>, function: NodeId) -> Option<TypeId> {
    let syntax = program.syntax;
    let is_own_return =
        |&node: &NodeId| syntax[node].kind == Kind::Return && syntax.function_around(node) == Some(function);
    let returned =
        || syntax.descendants(function).filter(is_own_return).find_map(|it| syntax[it].children.first());
    match syntax[function].kind {
        // With no instance, a type that a template leaves open may yet be void.
        Kind::Function => syntax[syntax[function].declaration?]
            .result
            .filter(|&ty| syntax[ty].kind != TypeKind::Other || returned().is_some()),
        Kind::Lambda => returned().map(|&value| syntax[value].ty),
        _ => None,
    }
}

/// Brackets need not pair up across the branches of an `#if`, so in the code clang's span decides.
fn closing_brace<'p>(program: &'p Program<'p>, body: NodeId, open: Token<'p>) -> Option<Token<'p>> {
    let span = program.syntax[body].span.as_ref()?;
    let last = Token::in_code(program, span.file, span.range.end).previous();
    if open.definition.is_none() && last.word() == "}" { Some(last) } else { open.closing() }
}

fn value(program: &Program<'_>, function: NodeId, result: TypeId, open: Token<'_>) -> Option<String> {
    let ty = &program.syntax[result];
    let mut named_types = program.syntax[function]
        .children
        .iter()
        .filter(|&&part| program.syntax[part].kind == Kind::Reference);
    let may_differ = named_types.any(|&name| !program.is_fixed(name))
        || program.header(function).is_some_and(|span| program.text_varies(&span));
    let is_generic =
        is_generic(program, program.syntax.body(function)?) || open.definition.is_some() || may_differ;
    let header: Vec<_> = open
        .previous()
        .backwards()
        .map(Token::word)
        .take_while(|word| !matches!(*word, ";" | "{" | "}"))
        .collect();
    let before_parameters = header.rsplit(|&word| word == "(").next().unwrap_or_default();
    let is_deduced = (program.syntax[function].kind == Kind::Lambda || before_parameters.contains(&"auto"))
        && !header.contains(&"->");
    let is_number = matches!(ty.kind, TypeKind::Bool | TypeKind::Integer { .. } | TypeKind::Float);
    match ty.kind {
        _ if is_deduced => is_number.then(|| format!("({})0", ty.name)),
        TypeKind::Bool if !is_generic => Some("false".to_owned()),
        _ if is_number && !is_generic => Some("0".to_owned()),
        TypeKind::Reference(_) | TypeKind::Record { is_plain_data: false } => {
            Some("wp_no_result()".to_owned())
        }
        _ => Some("{}".to_owned()),
    }
}

/// On a line of its own if the brace is, and indented as the body's first line is.
fn insertion(program: &Program<'_>, open: Token<'_>, close: Token<'_>, statement: &str) -> Repair {
    let text = &program.module[close.file].text;
    let indentation = |token: Token<'_>| {
        let blanks =
            text[..token.start()].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        Some(token.start() - blanks..token.start()).filter(|range| text[..range.start].ends_with(b"\n"))
    };
    let Some(line) = indentation(close).filter(|_| close.definition.is_none()) else {
        return Repair::insert(close.start(), format!("{statement} "));
    };
    let indent = program.text.slice(close.file, &indentation(open.next()).unwrap_or(line.clone()));
    let line_end = if text[..line.start].ends_with(b"\r\n") { "\r\n" } else { "\n" };
    Repair::insert(line.start, format!("{indent}{statement}{line_end}"))
}
