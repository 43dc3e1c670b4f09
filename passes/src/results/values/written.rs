//! Finds the text that a node was made from, in the code or in a `#define`.
//!
//! clang tells only where a node's first token is written. So an expression in a macro cannot be wrapped, and is
//! repaired at one token, in a way that leaves the precedence of all around it as it is.

use crate::results::token::Token;
use std::ops::Range;
use waveport_facts::Program;
use waveport_facts::text::{is_word, nesting};
use waveport_ir::syntax::{Kind, NodeId, Origin, Syntax};
use waveport_ir::{FileId, Repair, Span};

/// Puts a call of a function around some bytes. It is kept apart from a word such as `return` before it.
pub fn call_around(program: &Program<'_>, file: FileId, range: Range<usize>, function: &str) -> Repair {
    let touches_word = program.module[file].text[..range.start].last().is_some_and(u8::is_ascii_alphanumeric);
    let function = format!("{}{function}", if touches_word { " " } else { "" });
    let first = Token::in_code(program, file, range.start);
    let has_brackets = first.start() == range.start
        && first.word() == "("
        && first.closing().is_some_and(|last| last.end() == range.end);
    // A comma between the brackets would be an operator no more.
    let is_one_operand = || first.closing().and_then(Token::enclosing).is_some_and(|(_, commas)| commas == 0);
    if has_brackets && is_one_operand() {
        Repair::wrap(range, function, "")
    } else {
        Repair::wrap(range, format!("{function}("), ")")
    }
}

/// The code around a node, widened to the uses of macros that it is in.
fn surroundings(program: &Program<'_>, node: NodeId) -> Option<Span> {
    let (text, Span { file, mut range }) = (&program.text, program.syntax[node].span.clone()?);
    for at in [range.start, range.end] {
        for open in text.brackets_around(file, text.index_at((file, at))) {
            let bracket = Token::in_code(program, file, text.start(file, open));
            if bracket.previous().is_macro() {
                range.start = range.start.min(bracket.previous().start());
                range.end = range.end.max(bracket.closing().map_or(0, Token::end));
            }
        }
    }
    // A node that ends in the argument of one macro, which another's body calls, ends at the start of the outer one.
    let last = Token::in_code(program, file, range.end);
    if last.start() == range.end && last.is_macro() {
        let close = Some(last.next()).filter(|open| open.word() == "(").and_then(Token::closing);
        range.end = close.unwrap_or(last).end();
    }
    Some(Span { file, range })
}

/// The tokens that a node can have been made from: those of its code, and of the macros that it may use.
fn sources<'p>(program: &'p Program<'p>, node: NodeId) -> Vec<Token<'p>> {
    let (text, Some(span)) = (&program.text, surroundings(program, node)) else { return Vec::new() };
    let first = Token::in_code(program, span.file, span.range.start);
    let code = first.onwards().take_while(|token| token.start() < span.range.end);
    let definitions = text.expanded(text.tokens(&span)).into_iter().flat_map(|word| text.definitions(word));
    let bodies = definitions.map(|definition| Token::in_body(program, definition));
    code.chain(bodies.flat_map(Token::onwards)).collect()
}

/// Where an operand of `whole` may start, among the tokens that `fits` accepts. That is one token, unless a macro or
/// a macro's parameter supplies the operand's start. Then it is every such word.
pub fn starts_of<'p>(
    program: &'p Program<'p>,
    whole: NodeId,
    operand: NodeId,
    fits: impl Fn(Token<'p>) -> bool,
) -> Vec<Token<'p>> {
    if let Some(exact) = Token::first_of(program, operand).filter(|&token| fits(token)) {
        return vec![exact];
    }
    let is_librarys = program.syntax[operand].starts_at.is_none();
    let may_supply =
        |token: &Token<'_>| token.is_parameter() || token.is_macro() || is_librarys && is_word(token.word());
    sources(program, whole).into_iter().filter(may_supply).filter(|&token| fits(token)).collect()
}

/// The bytes that are this expression and nothing else, so that text can be put around them.
pub fn exact_span<'p>(program: &'p Program<'p>, node: NodeId) -> Option<&'p Span> {
    let syntax = program.syntax;
    let span = syntax[node].span.as_ref().filter(|span| !span.range.is_empty())?;
    let overlaps = |other: NodeId| {
        syntax[other].span.as_ref().is_some_and(|other| {
            other.file == span.file
                && other.range.start < span.range.end
                && span.range.start < other.range.end
        })
    };
    // Macros give a node the span of their whole use, which then holds more than the node.
    let inner = std::iter::once(node).chain(syntax.ancestors(node));
    for (child, parent) in inner.zip(syntax.ancestors(node)) {
        let outer = syntax[parent].span.as_ref()?;
        let is_transparent = syntax[parent].kind == Kind::Implicit || is_conversion_call(program, parent);
        let shared_ends = usize::from(outer.range.start == span.range.start)
            + usize::from(outer.range.end == span.range.end);
        let is_in_one_argument = syntax[node].origin == Origin::MacroArgument;
        // The name of an `operator()` or an `operator[]` spans its arguments.
        let is_operator =
            matches!(syntax[parent].kind, Kind::Call { .. }) && syntax.name(parent).starts_with("operator");
        let siblings = if is_operator && syntax.arguments(parent).contains(&child) {
            syntax.arguments(parent)
        } else {
            &syntax[parent].children
        };
        let has_neighbour = siblings.iter().any(|&sibling| sibling != child && overlaps(sibling));
        let starts_elsewhere =
            outer.range.start == span.range.start && syntax[parent].starts_at != syntax[node].starts_at;
        if !is_transparent && !is_in_one_argument && (shared_ends == 2 || has_neighbour || starts_elsewhere) {
            return None;
        }
        if shared_ends == 0 {
            break;
        }
    }
    (is_balanced(program, span) && !repeats_argument(program, node)).then_some(span)
}

/// A constructor that is called with no text of its own.
fn is_conversion_call(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    matches!((&syntax[node].kind, &syntax[node].children[..]), (Kind::Call { arguments: 1 }, &[only])
        if syntax[only].starts_at == syntax[node].starts_at)
}

/// Whether a span has both halves of each bracket, and lies within one argument of a macro.
fn is_balanced(program: &Program<'_>, span: &Span) -> bool {
    let first = Token::in_code(program, span.file, span.range.start);
    let is_argument = first.enclosing().is_some_and(|(open, _)| open.previous().is_macro());
    let mut depth = 0;
    let stays_inside = program.text.tokens(span).all(|word| {
        depth += nesting(word);
        depth > 0 || depth == 0 && !(is_argument && word == ",")
    });
    stays_inside && depth == 0 && !program.has_branches(span)
}

/// Whether a node starts and ends in a macro's argument, but has tokens of the macro's own, as `x * x` has.
fn repeats_argument(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let (Origin::MacroArgument, Some(span)) = (syntax[node].origin, &syntax[node].span) else { return false };
    let mut parts =
        syntax[syntax.stripped(node)].children.iter().filter_map(|&part| syntax[part].span.as_ref());
    let mut end = span.range.start;
    let is_operation =
        matches!(syntax[syntax.stripped(node)].kind, Kind::Binary(_) | Kind::Conditional | Kind::Subscript);
    is_operation
        && !parts.all(|part| {
            let follows = end <= part.range.start && part.range.end <= span.range.end;
            end = part.range.end;
            follows
        })
}

/// Whether a node is in a template or in an instance of one, so that other instances may give it other types.
pub fn is_generic(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let has_parameters =
        |scope: NodeId| syntax[scope].children.iter().any(|&it| syntax[it].kind == Kind::TemplateParameter);
    program.instance_around(node).is_some()
        || syntax
            .ancestors(node)
            .any(|scope| matches!(syntax[scope].kind, Kind::Function | Kind::Record) && has_parameters(scope))
}

/// Whether two expressions are written alike, apart from brackets and implicit conversions.
pub fn is_same(syntax: &Syntax, one: NodeId, other: NodeId) -> bool {
    let (one, other) = (&syntax[syntax.stripped(one)], &syntax[syntax.stripped(other)]);
    (&one.kind, one.declaration, one.value) == (&other.kind, other.declaration, other.value)
        && one.children.len() == other.children.len()
        && one.children.iter().zip(&other.children).all(|(&one, &other)| is_same(syntax, one, other))
}
