//! Wraps the loop, and hands its layout to each operation and helper.
//!
//! Outside such a loop `wp_layout` names CUDA's layout, so a macro or a helper stays right for its other users.

use super::operations::{Load, Operations, Role};
use super::variables::Moved;
use crate::lanes::{PlacedEdit, indentation, place};
use waveport_facts::{Obstacle, Program};
use waveport_ir::syntax::{Kind, NodeId, Origin};
use waveport_ir::{Edit, FileId, Span};

const LAYOUT: &str = "wp_layout";
const FUNCTION_NAMES: [&str; 3] = ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"];
const CANNOT_ENCLOSE: &str = "has the loop in a form that cannot be enclosed";

pub fn all(
    program: &Program<'_>,
    cycle: NodeId,
    operations: &Operations,
    moved: &[Moved<'_>],
) -> Result<Vec<PlacedEdit>, Obstacle> {
    let mut edits = enclose(program, cycle, moved)?;
    for &call in &operations.library_calls {
        let callee = callee_text(program, call).ok_or("has an operation whose text cannot be found")?;
        let is_in_macro = program.syntax[call].origin != Origin::Plain;
        if is_in_macro && loads_right(program, operations, call)? {
            edits.extend(
                mark_macro_as_right(program, call).ok_or("loads a right operand in the midst of a macro")?,
            );
        }
        let layout = if is_in_macro { LAYOUT.to_owned() } else { layout_for(program, operations, call)? };
        let argument = format!("{layout}, ");
        edits.push((callee.file, Edit::insert(callee.arguments_start, argument)));
    }
    for (&call, &helper) in &operations.helper_calls {
        edits.push(append_argument(program, call, &layout_for(program, operations, call)?)?);
        let name = program.syntax.name(helper);
        edits.push(
            add_parameter(program, helper).map_err(|cause| format!("has one in `{name}`, which {cause}"))?,
        );
    }
    Ok(edits)
}

/// A library function's name and template arguments, as they stand in the code or in a macro.
pub struct CalleeText<'a> {
    pub text: &'a [u8],
    file: FileId,
    arguments_start: usize,
}

pub fn callee_text<'a>(program: &Program<'a>, call: NodeId) -> Option<CalleeText<'a>> {
    let syntax = program.syntax;
    let name = syntax.stripped(*syntax[call].children.first()?);
    let (file, start) = syntax[name].spelled_at?;
    let rest = program.module[file].text.get(start..)?;
    let text = &rest[..memchr::memchr(b'(', rest)?];
    let is_whole = waveport_facts::text::words_in(text)
        .any(|word| Some(word) == program.library_callee(call))
        && !text.iter().any(|byte| b";)#\n".contains(byte));
    is_whole.then_some(CalleeText { text, file, arguments_start: start + text.len() + 1 })
}

fn layout_for(program: &Program<'_>, operations: &Operations, call: NodeId) -> Result<String, Obstacle> {
    let is_right = loads_right(program, operations, call)?;
    Ok(if is_right { format!("wp_right_operands({LAYOUT})") } else { LAYOUT.to_owned() })
}

/// Four matrices are a left operand, unless the call or the macro in the loop says otherwise.
fn loads_right(program: &Program<'_>, operations: &Operations, call: NodeId) -> Result<bool, Obstacle> {
    let loads_four = |role| {
        let is_here = |load: &&Load| program.place(load.call_in_loop) == program.place(call);
        let mut loads = operations.loads.iter().filter(is_here);
        loads.any(|load| load.registers == Some(4) && operations.role_of(load.variable) == Some(role))
    };
    match (loads_four(Role::Left), loads_four(Role::Right)) {
        (true, true) => Err("loads four matrices of both operands in one call or macro".to_owned()),
        (_, is_right) => Ok(is_right),
    }
}

/// A macro's text may serve left operands too, so its use gets a block with a layout of its own.
fn mark_macro_as_right(program: &Program<'_>, call: NodeId) -> Option<[PlacedEdit; 2]> {
    let (syntax, text) = (program.syntax, &program.text);
    let place @ (file, start) = program.place(call).filter(|&place| !text.is_macro_argument(place))?;
    let is_from_macro = |node: &NodeId| program.place(*node) == Some(place);
    let statement = syntax.ancestors(call).take_while(is_from_macro).last()?;
    let is_all_of_macro = matches!(syntax[statement].kind, Kind::Do | Kind::Block)
        && syntax[syntax[statement].parent?].children.iter().filter(|part| is_from_macro(part)).count() == 1;
    let name = text.token_at(place).filter(|&name| text.token(file, name + 1) == "(")?;
    let end = text.partner(file, name + 1)? + 1;
    (is_all_of_macro && text.token(file, end) == ";").then(|| {
        [
            (file, Edit::insert(start, "{ WP_RIGHT_OPERANDS; ")),
            (file, Edit::insert(text.end(file, end), " }")),
        ]
    })
}

/// Whether a statement can start after a token.
fn ends_head_or_statement(program: &Program<'_>, file: FileId, index: usize) -> bool {
    let text = &program.text;
    let is_head =
        |open: usize| matches!(text.token(file, open.wrapping_sub(1)), "if" | "constexpr" | "for" | "while");
    match text.token(file, index) {
        ")" => text.partner(file, index).is_some_and(is_head),
        token => matches!(token, "{" | "}" | ";" | "else"),
    }
}

fn is_pragma_macro<'a>(program: &Program<'a>, token: &'a str) -> bool {
    let words = program.text.expanded([token]);
    words.contains("_Pragma") && words.iter().all(|&word| word == "_Pragma" || program.text.is_macro(word))
}

fn argument_for(variable: &Moved<'_>) -> String {
    let name = variable.name;
    match (variable.registers, variable.role) {
        (None, _) => name.to_owned(),
        (Some(count), Role::Sum) => format!("wp_sums<{count}>({name})"),
        (Some(_), Role::Left) => format!("wp_left({name})"),
        (Some(_), Role::Right) => format!("wp_right({name})"),
    }
}

fn enclose(program: &Program<'_>, cycle: NodeId, moved: &[Moved<'_>]) -> Result<Vec<PlacedEdit>, Obstacle> {
    let ((file, mut range), text) = (place(program, cycle)?, &program.text);
    // The loop becomes a lambda's body.
    if text.may_have_token(&Span { file, range: range.clone() }, &FUNCTION_NAMES) {
        return Err("uses its own name in the loop".to_owned());
    }
    let mut before = text.index_at((file, range.start)).wrapping_sub(1);
    if is_pragma_macro(program, text.token(file, before)) {
        range.start = text.start(file, before);
        before = before.wrapping_sub(1);
    }
    let after = text.index_at((file, range.end));
    let end = match (text.token(file, after.wrapping_sub(1)), text.token(file, after)) {
        ("}" | ";", _) => range.end,
        (_, ";") => text.end(file, after),
        _ => return Err(CANNOT_ENCLOSE.to_owned()),
    };
    if !ends_head_or_statement(program, file, before) {
        return Err(CANNOT_ENCLOSE.to_owned());
    }
    let gap = Span { file, range: text.end(file, before)..range.start };
    let directives: Vec<_> = text.directives_in(&gap).collect();
    let pragma = directives.iter().rev().take_while(|directive| directive.name == "pragma").last();
    let source = &program.module[file].text;
    let (indent, line_end) = (indentation(source, range.start), waveport_port::line_end(source).as_bytes());
    let head = &b"wp_keeping_sums(WP_KEPT_LOOP {"[..];
    let opening = match pragma {
        Some(pragma) => {
            let own_indent = indentation(source, pragma.range.start);
            Edit::insert(pragma.range.start - own_indent.len(), [indent, head, line_end].concat())
        }
        None => Edit::insert(range.start, [head, line_end, indent].concat()),
    };
    let tail = format!("}}, {});", moved.iter().map(argument_for).collect::<Vec<_>>().join(", "));
    Ok(vec![(file, opening), (file, Edit::insert(end, [line_end, indent, tail.as_bytes()].concat()))])
}

fn append_argument(program: &Program<'_>, call: NodeId, argument: &str) -> Result<PlacedEdit, Obstacle> {
    let (file, range) = place(program, call)?;
    let arguments = program.syntax.arguments(call);
    let has_defaults =
        arguments.iter().any(|&given| program.place(given).is_none_or(|place| !range.contains(&place.1)));
    if has_defaults || program.module[file].text[range.end - 1] != b')' {
        return Err(format!("calls `{}` with a default argument", program.callee_name(call)));
    }
    let comma = if arguments.is_empty() { "" } else { ", " };
    Ok((file, Edit::insert(range.end - 1, format!("{comma}{argument}"))))
}

/// The parameter changes the function's symbol and type, so nothing may know it by either.
fn add_parameter(program: &Program<'_>, helper: NodeId) -> Result<PlacedEdit, &'static str> {
    let (syntax, text) = (program.syntax, &program.text);
    let root = program.root(syntax[helper].declaration.ok_or("has no name")?);
    let header = program.header(helper).ok_or("is written in a macro")?;
    let words = text.expanded(text.tokens(&header));
    let is_inline =
        ["inline", "__forceinline__", "__inline__", "template"].iter().any(|word| words.contains(word));
    if !is_inline && program.check_private(root).is_err() {
        return Err("is neither inline nor `static`");
    }
    let is_called = |&name: &NodeId| {
        let (callee, call) = program.context(program.whole_name(name));
        call.is_some_and(|call| {
            matches!(syntax[call].kind, Kind::Call { .. }) && syntax[call].children[0] == callee
        })
    };
    let is_only_called =
        program.relatives(root).iter().flat_map(|&relative| program.uses(relative)).all(is_called);
    if !is_only_called || program.declaring(root).len() != 1 || program.has_rival(&syntax[root].name) {
        return Err("is declared twice, or is used for more than calls");
    }
    let (file, name) = program.plain_token(helper).ok_or("is written in a macro")?;
    let close = text.partner(file, name + 1).filter(|&close| close > name).ok_or("is written in a macro")?;
    if matches!(text.token(file, close - 1), "void" | "..." | ".") {
        return Err("can take no more parameters");
    }
    let comma = if close == name + 2 { "" } else { ", " };
    Ok((
        file,
        Edit::insert(text.start(file, close), format!("{comma}wp_matrix_layout {LAYOUT} = ::{LAYOUT}")),
    ))
}
