//! Finds a file's `#include` lines and `__has_include` tests, and the place where the port can add its own.

use super::lexer::{BYTE_ORDER_MARK, Lexer, TokenKind, line_end, without_splices};
use super::markers::Frozen;
use super::port::Port;
use super::scopes::Scopes;
use super::tokens::{Directive, Lexed};
use super::{conditions, tables};
use std::collections::BTreeSet;
use std::ops::Range;
use waveport_ir::{Edit, FindingId, Location, Severity};

#[derive(Clone, Debug)]
pub struct Include {
    /// With `/` between its folders.
    pub spelling: String,
    /// The bytes between the delimiters.
    pub range: Range<usize>,
    pub line_end: usize,
    /// Whether the text has another spelling, which only Windows accepts.
    pub is_misspelled: bool,
    /// Whether it is the operand of `__has_include`.
    pub is_probe: bool,
    /// If a macro names the header, its line. The spelling is then empty until clang has told it.
    pub computed_on_line: Option<usize>,
    pub is_angled: bool,
    pub is_conditional: bool,
    /// Whether it stands inside braces, where its file cannot take new includes.
    pub is_nested: bool,
    pub follows_code: bool,
    /// Whether only the include guard and other includes come before it.
    pub is_leading: bool,
    /// Whether it stands in a region that is not ported.
    pub is_frozen: bool,
}

pub fn find(lexed: &Lexed<'_>, scopes: &Scopes<'_>, port: &mut Port<'_>) -> Vec<Include> {
    let (mut includes, guard) = (Vec::new(), guard_length(lexed));
    for (count, directive) in lexed.directives.iter().enumerate() {
        let tokens = lexed.tokens_of(directive);
        match (tokens.word(0), tokens.word(1)) {
            (b"include", [b'<', name @ .., b'>'] | [b'"', name @ .., b'"']) => includes.push(Include {
                spelling: String::from_utf8_lossy(&without_splices(name)).replace('\\', "/"),
                is_misspelled: name.contains(&b'\\'),
                is_probe: false,
                computed_on_line: None,
                range: tokens.range(1).start + 1..tokens.range(1).end - 1,
                line_end: directive.line_end,
                is_angled: tokens.word(1).starts_with(b"<"),
                is_conditional: directive.is_conditional,
                is_nested: !scopes.is_top_level(directive.position),
                follows_code: directive.position > 0,
                is_leading: directive.position == 0
                    && count == guard + includes.len()
                    && includes.last().is_none_or(|last: &Include| last.is_leading),
                is_frozen: port.frozen().touches(&tokens.range(1)),
            }),
            (b"include", _) if tokens.is_identifier(1) => {
                let message = "the header that this macro names is not followed".to_owned();
                let advice = "if it holds CUDA, include it by name or give its folder as an input";
                port.report(FindingId::HiddenByMacro, Severity::Warning, tokens.range(1), message, advice);
                includes.push(Include {
                    spelling: String::new(),
                    is_misspelled: false,
                    is_probe: false,
                    computed_on_line: Some(
                        Location::line_starts(&lexed.text()[..tokens.range(1).start]).count(),
                    ),
                    range: tokens.range(1),
                    line_end: directive.line_end,
                    is_angled: false,
                    // Units may give the macro different values.
                    is_conditional: true,
                    is_nested: !scopes.is_top_level(directive.position),
                    follows_code: directive.position > 0,
                    is_leading: false,
                    is_frozen: false,
                });
            }
            _ => {}
        }
    }
    includes.extend(lexed.directives.iter().flat_map(|directive| probed(lexed, directive, port.frozen())));
    includes
}

/// A header of the user's that `__has_include` asks for has to be in the port, under the name that is asked for.
fn probed<'a>(
    lexed: &'a Lexed<'_>,
    directive: &'a Directive,
    frozen: &'a Frozen,
) -> impl Iterator<Item = Include> {
    let tokens = lexed.tokens_of(directive);
    let probes = matches!(tokens.word(0), b"if" | b"elif").then(|| conditions::probes(tokens));
    probes.into_iter().flatten().filter_map(move |probe| {
        let operand = tokens.range(probe.start + 1).start..tokens.range(probe.end - 1).end;
        let ([b'<', name @ .., b'>'] | [b'"', name @ .., b'"']) = &tokens.text[operand.clone()] else {
            return None;
        };
        // CUDA's own headers are renamed with the rest of the condition.
        let spelling = str::from_utf8(name).ok().filter(|name| tables::header(name).is_none())?;
        (!spelling.contains('\\')).then(|| Include {
            spelling: spelling.to_owned(),
            range: operand.start + 1..operand.end - 1,
            line_end: directive.line_end,
            is_misspelled: false,
            is_probe: true,
            computed_on_line: None,
            is_angled: tokens.text[operand.start] == b'<',
            is_conditional: true,
            is_nested: false,
            follows_code: directive.position > 0,
            is_leading: false,
            is_frozen: frozen.touches(&operand),
        })
    })
}

/// How many directives open the include guard, which may be a `#pragma once`.
fn guard_length(lexed: &Lexed<'_>) -> usize {
    let is_once = |it: &Directive| it.position == 0 && lexed.tokens_of(it).word(1) == b"once";
    if lexed.has_guard { 2 } else { usize::from(lexed.directives.first().is_some_and(is_once)) }
}

/// Whether a second `#include` of this text reads nothing.
pub fn is_guarded(text: &[u8]) -> bool {
    guard_length(&Lexed::new(text)) > 0
}

/// The top of a file: after its opening comment and its include guard, before any of the user's macros.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prologue {
    offset: usize,
    newline: &'static str,
    precedes_code: bool,
}

impl Prologue {
    pub fn find(lexed: &Lexed<'_>, frozen: &Frozen) -> Self {
        let text = lexed.text();
        let guard = lexed.directives[..guard_length(lexed)].last();
        let file_start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let after_guard = guard.map(|directive| directive.line_end);
        let start =
            after_guard.filter(|&end| end < text.len() && !frozen.touches(&(end..end))).unwrap_or(file_start);
        let (mut line_start, mut paragraph_start, mut line_is_blank) = (start, start, true);
        let mut precedes_code = false;
        for token in Lexer::new(&text[start..]) {
            match token.kind {
                TokenKind::Space => {}
                TokenKind::Comment if frozen.touches(&(start + token.start()..start + token.end())) => break,
                TokenKind::Comment => line_is_blank = false,
                TokenKind::Newline => {
                    line_start = start + token.end();
                    paragraph_start = if line_is_blank { line_start } else { paragraph_start };
                    line_is_blank = true;
                }
                _ => {
                    precedes_code = text[start + token.start()] != b'#';
                    break;
                }
            }
        }
        // A comment just above code describes that code, and stays with it.
        Self {
            offset: if precedes_code { paragraph_start } else { line_start },
            newline: line_end(text),
            precedes_code,
        }
    }

    pub fn after(self, include: &Include) -> Self {
        Self { offset: include.line_end, precedes_code: false, ..self }
    }

    /// The place in a port after its lines that include HIP's runtime and the support headers, and those headers.
    pub fn of_port(port: &[u8]) -> (Self, BTreeSet<String>) {
        let lexed = Lexed::new(port);
        let included = |directive: &Directive| match lexed.tokens_of(directive).word(1) {
            [b'<', name @ .., b'>'] | [b'"', name @ .., b'"'] => str::from_utf8(name).unwrap_or_default(),
            _ => "",
        };
        let (mut place, mut headers) = (Self::find(&lexed, &Frozen::default()), BTreeSet::new());
        if let Some(runtime) =
            lexed.directives.iter().find(|directive| included(directive) == "hip/hip_runtime.h")
        {
            place = Self { offset: runtime.line_end, precedes_code: false, ..place };
        }
        for directive in &lexed.directives {
            if directive.line_end > place.offset && port[place.offset..].starts_with(b"#include <waveport/") {
                headers.insert(included(directive).to_owned());
                place.offset = directive.line_end;
            }
        }
        (place, headers)
    }

    pub fn offset(self) -> usize {
        self.offset
    }

    /// Adds the support headers that a port lacks.
    pub fn extend_port(port: &[u8], headers: BTreeSet<&str>) -> Option<Edit> {
        headers.first()?;
        let (place, present) = Self::of_port(port);
        let lacking = headers.into_iter().filter(|&header| !present.contains(header));
        place.insert(&lacking.map(|header| format!("<{header}>")).collect::<Vec<_>>())
    }

    /// Each header has its delimiters.
    pub fn insert(self, headers: &[String]) -> Option<Edit> {
        self.insert_lines(headers.iter().map(|header| format!("#include {header}")))
    }

    pub fn insert_lines(self, lines: impl Iterator<Item = String>) -> Option<Edit> {
        let lines: String = lines.map(|line| line + self.newline).collect();
        let gap = if self.precedes_code { self.newline } else { "" };
        (!lines.is_empty()).then(|| Edit::insert(self.offset, lines + gap))
    }
}
