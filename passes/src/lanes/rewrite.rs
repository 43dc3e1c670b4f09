//! The two edits of the passes on warps, which keep the user's own code as the fallback.

use std::ops::{Range, RangeInclusive};
use waveport_facts::{Obstacle, Program};
use waveport_ir::syntax::{Kind, NodeId, Origin};
use waveport_ir::{Edit, FileId};

pub type PlacedEdit = (FileId, Edit);

fn line_start(text: &[u8], at: usize) -> usize {
    memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1)
}

pub fn indentation(text: &[u8], at: usize) -> &[u8] {
    let line = &text[line_start(text, at)..];
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

/// Of a node that starts in plain text, in a file that may be edited.
pub fn place(program: &Program<'_>, node: NodeId) -> Result<(FileId, Range<usize>), Obstacle> {
    let span = program.syntax[node].span.clone().filter(|_| program.syntax[node].origin == Origin::Plain);
    let span = span.ok_or("has that code in a macro")?;
    if !program.module[span.file].editable {
        return Err("has that code in a file that other files may include".to_owned());
    }
    Ok((span.file, span.range))
}

/// Puts a line first in a function's body.
pub fn prepend(program: &Program<'_>, function: NodeId, line: &str) -> Result<PlacedEdit, Obstacle> {
    let body = program.syntax.body(function).ok_or("has no body")?;
    let (file, range) = place(program, body)?;
    let text = &program.module[file].text;
    let first = program.syntax[body]
        .children
        .iter()
        .find_map(|&child| program.place(child))
        .map_or(range.start, |place| place.1);
    let lead = match line_start(text, first) > range.start {
        true => [b"\n", indentation(text, first)].concat(),
        false => b" ".to_vec(),
    };
    // A comment after the brace stays on its line.
    let rest = &text[range.start + 1..];
    let rest = rest[..memchr::memchr2(b'\r', b'\n', rest).unwrap_or(0)].as_ref();
    let comment = if rest.trim_ascii().starts_with(b"//") && !rest.ends_with(b"\\") { rest.len() } else { 0 };
    Ok((file, Edit::insert(range.start + 1 + comment, [&lead[..], line.as_bytes()].concat())))
}

/// Makes some statements run only if `replacement` returns false.
pub fn unless(
    program: &Program<'_>,
    statements: &RangeInclusive<NodeId>,
    replacement: &str,
) -> Result<PlacedEdit, Obstacle> {
    let (syntax, mut first, mut last) = (program.syntax, *statements.start(), *statements.end());
    let has_pragma = syntax[first].kind == Kind::OtherStatement;
    if let (true, &[inner]) = (has_pragma, &syntax[first].children[..]) {
        (first, last) = (inner, inner);
    }
    let ((file, head), (last_file, tail)) = (place(program, first)?, place(program, last)?);
    let text = &program.module[file].text;
    let unclear = || "has that code in a form that cannot be enclosed".to_owned();
    let end = match text[tail.end - 1] {
        _ if last_file != file => return Err(unclear()),
        b';' | b'}' => tail.end,
        _ => text.len() - text[tail.end..].trim_ascii_start().strip_prefix(b";").ok_or_else(unclear)?.len(),
    };
    let (indent, newline) = (indentation(text, head.start), &b"\n"[..]);
    let (start, lead) = if has_pragma {
        let pragma = line_start(text, line_start(text, head.start).saturating_sub(1));
        let directive = text[pragma..].trim_ascii_start().strip_prefix(b"#").ok_or_else(unclear)?;
        let is_only = program.place(*statements.start()).is_none_or(|place| place.1 >= pragma);
        (directive.trim_ascii_start().starts_with(b"pragma") && is_only)
            .then_some((pragma, indent))
            .ok_or_else(unclear)?
    } else {
        (head.start, &b""[..])
    };
    let enclosing = syntax
        .ancestors(first)
        .filter_map(|outer| program.place(outer))
        .map(|place| indentation(text, place.1));
    let outer = enclosing
        .filter(|outer| indent.starts_with(outer))
        .map(<[u8]>::len)
        .find(|&width| width < indent.len());
    let deeper = outer.map_or(&b"    "[..], |outer| &indent[outer..]);

    let mut edited =
        [lead, b"if (!", replacement.as_bytes(), b") {", newline, if has_pragma { b"" } else { indent }]
            .concat();
    for line in text[start..end].split_inclusive(|&byte| byte == b'\n') {
        let is_flush = line.starts_with(b"#") || line.trim_ascii().is_empty();
        edited.extend([if is_flush { b"" } else { deeper }, line].concat());
    }
    edited.extend([newline, indent, b"}"].concat());
    Ok((file, Edit::replace(start..end, edited)))
}

/// Turns `function(value)` into `name(function, value, extra)`.
pub fn wrap_call(
    program: &Program<'_>,
    call: NodeId,
    name: &str,
    extra: &str,
) -> Result<Vec<PlacedEdit>, Obstacle> {
    let syntax = program.syntax;
    let ((file, whole), (_, callee)) = (place(program, call)?, place(program, syntax[call].children[0])?);
    let text = &program.module[file].text;
    let open = text.len() - text[callee.end..].trim_ascii_start().len();
    // A comma would end the macro's argument.
    if text.get(open) != Some(&b'(') || text[whole.end - 1] != b')' || text[whole.clone()].contains(&b',') {
        return Err("has that code in a form that cannot be enclosed".to_owned());
    }
    let edits = [
        Edit::insert(whole.start, format!("{name}(")),
        Edit::replace(callee.end..open + 1, ", "),
        Edit::insert(whole.end - 1, format!(", {extra}")),
    ];
    Ok(edits.into_iter().map(|edit| (file, edit)).collect())
}
