//! Tells, from the tokens around a name, whether the user declares it there.
//!
//! This has to work in every `#if` branch and without headers, so it cannot ask clang. Mistaking a use for a
//! declaration leaves a CUDA name in the port, which clang or the wavefront-width check then reports.

use super::scopes::ScopeKind;
use super::tokens::Tokens;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    Function,
    /// A variable, a parameter, an enumerator or an alias.
    Value,
    /// The definition of a class or an enumeration.
    Type,
}

fn is_builtin_type(word: &[u8]) -> bool {
    matches!(
        word,
        b"auto"
            | b"bool"
            | b"char"
            | b"double"
            | b"float"
            | b"int"
            | b"long"
            | b"short"
            | b"signed"
            | b"unsigned"
            | b"void"
            | b"size_t"
    ) || word.ends_with(b"_t") && (word.starts_with(b"int") || word.starts_with(b"uint"))
}

fn is_qualifier(word: &[u8]) -> bool {
    matches!(
        word,
        b"const"
            | b"constexpr"
            | b"volatile"
            | b"static"
            | b"extern"
            | b"inline"
            | b"mutable"
            | b"register"
            | b"typedef"
            | b"typename"
            | b"friend"
            | b"virtual"
            | b"explicit"
            | b"struct"
            | b"class"
            | b"union"
            | b"enum"
            | b"__restrict"
            | b"__restrict__"
            | b"__host__"
            | b"__device__"
            | b"__global__"
            | b"__shared__"
            | b"__constant__"
            | b"__managed__"
            | b"__forceinline__"
            | b"__inline__"
    )
}

/// A keyword that an expression or a type can follow.
pub fn is_leading_keyword(word: &[u8]) -> bool {
    is_qualifier(word)
        || matches!(
            word,
            b"return"
                | b"else"
                | b"case"
                | b"do"
                | b"goto"
                | b"throw"
                | b"new"
                | b"delete"
                | b"sizeof"
                | b"operator"
                | b"using"
                | b"namespace"
                | b"public"
                | b"private"
                | b"protected"
                | b"and"
                | b"or"
                | b"not"
                | b"xor"
                | b"bitand"
                | b"bitor"
                | b"co_return"
                | b"co_yield"
        )
}

pub fn declared_at(tokens: Tokens<'_>, index: usize, scope: ScopeKind) -> Option<Declared> {
    let (previous, next) = (tokens.before(index), tokens.after(index));
    let is_assigned = next == b"=" && tokens.word(index + 2) != b"=";
    match (previous, next) {
        (b"struct" | b"class" | b"union" | b"enum", b"{" | b":") => return Some(Declared::Type),
        (b"using", b"=") => return Some(Declared::Value),
        (b"{" | b",", b"," | b"}" | b"=") if scope == ScopeKind::Enum => return Some(Declared::Value),
        (b"[" | b",", _) if is_assigned && is_capture(tokens, index) => return Some(Declared::Value),
        (b"}", b";") if scope != ScopeKind::Block => return Some(Declared::Value),
        (_, b">") if is_builtin_type(previous) => return Some(Declared::Value),
        (_, b";" | b"," | b")" | b"[" | b"(" | b"{" | b":") => {}
        _ if is_assigned => {}
        _ => return None,
    }
    let is_indirection = |at| matches!(tokens.word(at), b"*" | b"&");
    let last = (0..index).rfind(|&at| !is_indirection(at) && !is_qualifier(tokens.word(at)))?;
    let is_indirect = (last..index).any(is_indirection);
    let follows_type = match tokens.word(last) {
        word if is_builtin_type(word) => true,
        b"," => continues_declaration(tokens, last),
        // In a function, this is a call after a macro that needs no semicolon.
        _ if next == b"(" && scope == ScopeKind::Block => false,
        b">" => tokens.touches_next(last.wrapping_sub(1)) && starts_declaration(tokens, last, scope),
        word if !tokens.is_identifier(last) || is_leading_keyword(word) => false,
        // `a * warpSize` is a product far more often than a pointer.
        _ if is_indirect => tokens.word(index) != b"warpSize" && starts_declaration(tokens, last, scope),
        _ => true,
    };
    let is_function = next == b"(" && scope != ScopeKind::Block;
    follows_type.then_some(if is_function { Declared::Function } else { Declared::Value })
}

fn is_capture(tokens: Tokens<'_>, index: usize) -> bool {
    enclosing_bracket(tokens, index).is_some_and(|open| tokens.word(open) == b"[")
}

/// Whether the name that ends at `last`, template arguments and all, stands where a declaration can start.
fn starts_declaration(tokens: Tokens<'_>, last: usize, scope: ScopeKind) -> bool {
    let mut first = last;
    loop {
        if tokens.word(first) == b">" {
            let Some(open) = tokens.opening_angle(first) else { return false };
            first = open.wrapping_sub(1);
        }
        if tokens.before(first) != b"::" || !tokens.is_identifier(first.wrapping_sub(2)) {
            break;
        }
        first -= 2;
    }
    match tokens.before(first) {
        b"" | b";" | b"{" | b"}" => true,
        b":" => scope == ScopeKind::Class,
        b"(" | b"," => scope != ScopeKind::Block && !is_in_initialiser(tokens, first),
        word => is_qualifier(word),
    }
}

fn is_in_initialiser(tokens: Tokens<'_>, index: usize) -> bool {
    let outermost = std::iter::successors(Some(index), |&at| enclosing_bracket(tokens, at)).last();
    statement_before(tokens, outermost.unwrap_or(index)).any(|at| tokens.word(at) == b"=")
}

/// The tokens before `index` at its own level of brackets, nearest first, back to the statement's start.
fn statement_before(tokens: Tokens<'_>, index: usize) -> impl Iterator<Item = usize> {
    // Keeps a file of one endless statement from taking quadratic time.
    const LONGEST_STATEMENT: usize = 2000;
    let previous = move |&at: &usize| match tokens.before(at) {
        b"" | b";" | b"{" | b"(" | b"[" => None,
        b"}" if tokens.word(at) != b"," => None,
        b")" | b"]" | b"}" => tokens.opening(at - 1),
        _ => Some(at - 1),
    };
    std::iter::successors(Some(index), previous).skip(1).take(LONGEST_STATEMENT)
}

/// The `(` or `[` around a token, within its statement.
pub fn enclosing_bracket(tokens: Tokens<'_>, index: usize) -> Option<usize> {
    let first = statement_before(tokens, index).last().unwrap_or(index);
    matches!(tokens.before(first), b"(" | b"[").then(|| first - 1)
}

/// Whether the token is inside `template <…>`.
pub fn is_template_parameter(tokens: Tokens<'_>, index: usize) -> bool {
    open_angle(tokens, index).is_some_and(|open| tokens.before(open) == b"template")
}

fn open_angle(tokens: Tokens<'_>, index: usize) -> Option<usize> {
    let mut depth = 0;
    statement_before(tokens, index).find(|&at| {
        let is_shift = [at.wrapping_sub(1), at].into_iter().any(|first| {
            tokens.touches_next(first) && tokens.word(first) == b"<" && tokens.after(first) == b"<"
        });
        depth += i32::from(tokens.word(at) == b">") - i32::from(tokens.word(at) == b"<" && !is_shift);
        depth < 0
    })
}

/// Whether the comma separates the declarators of a statement such as `int a = 1, b;`.
fn continues_declaration(tokens: Tokens<'_>, comma: usize) -> bool {
    let Some(start) = statement_before(tokens, comma).last() else { return false };
    let is_statement = match tokens.before(start) {
        b"(" => tokens.word(start.wrapping_sub(2)) == b"for",
        other => other != b"[",
    };
    let is_label = |at| tokens.word(at) == b":" || tokens.after(at) == b":";
    let Some(first) = (start..comma).find(|&at| !is_qualifier(tokens.word(at)) && !is_label(at)) else {
        return false;
    };
    let starts_with_type = match tokens.after(first) {
        b"*" | b"&" => is_builtin_type(tokens.word(first)),
        _ => {
            tokens.is_identifier(first)
                && tokens.is_identifier(first + 1)
                && !is_leading_keyword(tokens.word(first))
        }
    };
    // A `:` starts a constructor's initialisers, and `<<<` a launch's configuration.
    let is_other_list = statement_before(tokens, comma).any(|at| {
        (tokens.word(at) == b":" && tokens.before(at) == b"(")
            || (0..3).all(|step| tokens.word(at + step) == b"<")
    });
    is_statement && starts_with_type && !is_other_list && open_angle(tokens, comma).is_none()
}
