//! Where the parts of a launch and of a kernel are written, and where new code can stand beside them.

use super::MAIN_FILE;
use super::source::Source;
use std::ops::Range;
use waveport_facts::text::Place;
use waveport_ir::syntax::{Kind, NodeId, Origin};
use waveport_ir::{Kernel, Launch, Span};
use waveport_port::{Lexer, TokenKind};

pub struct LaunchText {
    /// From its start to the bracket before its arguments.
    pub head: Span,
    /// The kernel's template arguments, as far as they are given.
    pub template_arguments: Span,
    /// What stands between the chevrons.
    pub configuration: Span,
    pub has_arguments: bool,
    /// After its semicolon.
    pub end: Place,
    /// At the top level of the file, ahead of the function that it is in.
    pub declarations_place: Place,
    /// At the top level of the file, where everything that it uses has been declared.
    pub definitions_place: Place,
}

pub struct KernelText {
    /// Outermost first. An unnamed one is empty.
    pub namespaces: Vec<String>,
    pub name: String,
    /// `template <...>`, or empty.
    pub header: Span,
    pub template_parameters: Vec<String>,
    pub parameters: Span,
    /// The default arguments within those two, each from its `=` on.
    pub defaults: Vec<Range<usize>>,
    pub body: Span,
    /// Ahead of the definition and of the comments above it.
    pub place_before: Place,
    /// Whether its launch deduces or adds something, so that a function with its signature has to take the arguments.
    pub needs_signature: bool,
}

impl LaunchText {
    /// `None` unless the launch is plain text.
    pub fn read(source: Source<'_>, launch: &Launch) -> Option<Self> {
        let (text, span, file) = (source.text, &launch.span, launch.span.file);
        let (tokens, start) = (text.tokens_in(span), |index| text.start(file, index));
        let open = text.partner(file, tokens.end.checked_sub(1)?)?;
        let is_triple =
            |first: usize, sign: &str| (first..first + 3).all(|index| text.token(file, index) == sign);
        let chevrons = tokens.clone().find(|&index| is_triple(index, "<"))?;
        let arguments =
            (tokens.start..chevrons).find(|&index| text.token(file, index) == "<").unwrap_or(chevrons);
        let roots = source.syntax.nodes.iter().filter(|node| node.parent.is_none());
        let root = roots.filter_map(|node| node.span.as_ref()).find(|root| root.contains(span))?;
        let head = Span { file, range: span.range.start..start(open) };
        let is_plain = source.syntax[launch.node?].origin == Origin::Plain
            && chevrons + 6 < open
            && is_triple(open - 3, ">")
            && text.token(file, tokens.end) == ";"
            && text.directives_in(&head).next().is_none()
            && text.is_read_with((file, start(tokens.end)), span.start())
            && text.is_read_with(root.start(), span.start());
        // The main file's kernels may be defined further down. A header has an include guard to stay within.
        let definitions = match text.branch_around(root.start()) {
            _ if file != MAIN_FILE => place_after(source, root).1,
            Some(branch) => branch.end.min(source.module[file].text.len()),
            None => source.module[file].text.len(),
        };
        is_plain.then(|| Self {
            head,
            template_arguments: Span { file, range: start(arguments)..start(chevrons) },
            configuration: Span { file, range: start(chevrons + 3)..text.end(file, open - 4) },
            has_arguments: open + 2 < tokens.end,
            end: (file, text.end(file, tokens.end)),
            declarations_place: place_before(source, root),
            definitions_place: (file, definitions),
        })
    }
}

impl KernelText {
    /// Those by which the template names its own instance, with their brackets.
    pub fn own_template_arguments(&self) -> String {
        if self.template_parameters.is_empty() {
            String::new()
        } else {
            format!("<{}>", self.template_parameters.join(", "))
        }
    }

    /// The error says why its body cannot be moved to a function, in words that follow its name.
    pub fn read(source: Source<'_>, launch: &Launch, kernel: &Kernel) -> Result<Self, &'static str> {
        const BY_MACRO: &str = "is defined by a macro";
        let (syntax, text) = (source.syntax, source.text);
        let declaration = kernel.declaration.ok_or(BY_MACRO)?;
        let pattern = syntax[declaration].template.unwrap_or(declaration);
        let node = syntax[pattern].definition.ok_or(BY_MACRO)?;
        let body = syntax.body(node).filter(|&body| syntax[body].origin == Origin::Plain);
        let body = body.and_then(|body| syntax[body].span.clone());
        let (whole, body) = syntax[node].span.as_ref().zip(body).ok_or(BY_MACRO)?;
        if !whole.contains(&kernel.name_span) {
            return Err("is a specialisation of its template");
        }
        let (file, open) = (whole.file, text.tokens_in(&kernel.name_span).end);
        let close =
            text.partner(file, open).filter(|&close| close > open && !kernel.name_span.range.is_empty());
        let (close, signature) =
            (close.ok_or(BY_MACRO)?, Span { file, range: whole.range.start..body.range.start });
        if !text.bytes(&body).ends_with(b"}") || text.token(file, open.wrapping_sub(2)) == "::" {
            return Err("is defined by a macro, or outside its namespace");
        }
        if text.directives_in(&signature).next().is_some() {
            return Err("has a directive among its parameters");
        }

        let (name, namespaces) = (syntax.name(node), namespaces_of(source, node));
        let mut namesakes = source.program.outer_named(name).to_vec();
        namesakes.retain(|&other| namespaces_of(source, other) == namespaces);
        let is_same = |&other: &NodeId| {
            syntax[other].declaration.is_some_and(|id| id == pattern || syntax[id].template == Some(pattern))
        };
        if !namesakes.iter().all(is_same)
            || syntax[node].parent.is_some_and(|id| syntax[id].kind != Kind::Namespace)
        {
            return Err("is overloaded, or a member of a class");
        }

        let parts =
            |kind: Kind| syntax[node].children.iter().copied().filter(move |&id| syntax[id].kind == kind);
        let mut header = Span { file, range: whole.range.start..whole.range.start };
        if let Some(last) = parts(Kind::TemplateParameter).next_back().and_then(|id| syntax[id].span.as_ref())
        {
            let after = text.tokens_in(last).end;
            if text.token(file, after) != ">" || !text.bytes(whole).starts_with(b"template") {
                return Err(BY_MACRO);
            }
            header.range.end = text.end(file, after);
        }
        let all_parameters = || parts(Kind::TemplateParameter).chain(parts(Kind::Parameter));
        let given = launch.arguments.iter().filter(|argument| !argument.text.is_empty()).count();
        let needs_signature = kernel.is_templated || given < kernel.parameters.len();
        if needs_signature {
            if text.tokens(&signature).any(|token| token == "...")
                || all_parameters().any(|id| syntax.name(id).is_empty())
            {
                return Err("has a pack of parameters, or one without a name");
            }
            let has_default = |&other: &NodeId| {
                let code =
                    syntax[other].span.as_ref().filter(|&span| span != whole).map(|span| text.bytes(span));
                code.is_some_and(|code| !code.ends_with(b"}") && code.contains(&b'='))
            };
            let (start, site) = (whole.start(), launch.span.start());
            if namesakes.iter().any(has_default)
                || !text.is_before(start, site)
                || !text.is_read_with(start, site)
            {
                return Err(
                    "gets its defaults or its template arguments from a declaration that is not its definition",
                );
            }
        }
        let default = |parameter: NodeId| {
            let span = syntax[parameter].span.as_ref()?;
            let sign = text.tokens_in(span).find(|&index| text.token(file, index) == "=")?;
            Some(text.end(file, sign - 1)..span.range.end)
        };
        Ok(Self {
            namespaces,
            name: name.to_owned(),
            header,
            template_parameters: parts(Kind::TemplateParameter)
                .map(|id| syntax.name(id).to_owned())
                .collect(),
            parameters: Span { file, range: text.end(file, open)..text.start(file, close) },
            defaults: all_parameters().filter_map(default).collect(),
            body,
            place_before: place_before(source, whole),
            needs_signature,
        })
    }
}

/// `extern "C"` is no namespace.
fn namespaces_of(source: Source<'_>, node: NodeId) -> Vec<String> {
    let syntax = source.syntax;
    let is_namespace = |&outer: &NodeId| {
        syntax[outer].kind == Kind::Namespace
            && syntax[outer].span.as_ref().is_none_or(|span| !source.text.bytes(span).starts_with(b"extern"))
    };
    let mut names: Vec<_> =
        syntax.ancestors(node).filter(is_namespace).map(|id| syntax.name(id).to_owned()).collect();
    names.reverse();
    names
}

/// Just after the code or the directive that precedes a declaration. Specifiers that clang leaves out of the
/// declaration's span, such as `extern "C"` or an empty macro, stay with it.
fn place_before(source: Source<'_>, declaration: &Span) -> Place {
    let (text, file, bytes) = (source.text, declaration.file, &source.module[declaration.file].text);
    let first = text.index_at(declaration.start());
    let last = (0..first).rfind(|&index| matches!(text.token(file, index), ";" | "{" | "}" | ")"));
    let start = last.map_or(0, |index| text.end(file, index));
    // The table of directives leaves out an include guard's, so the text is read again.
    let (mut place, mut ends_line) = (start, last.is_some());
    for token in Lexer::new(&bytes[start..declaration.range.start]) {
        match token.kind {
            TokenKind::Newline if std::mem::take(&mut ends_line) => place = start + token.end(),
            _ if bytes[start + token.start()] == b'#' => ends_line = true,
            _ => ends_line &= token.is_trivia() || text.token_at((file, start + token.start())).is_none(),
        }
    }
    (file, place)
}

/// After a declaration, and the semicolon that may end it.
pub fn place_after(source: Source<'_>, declaration: &Span) -> Place {
    let (text, file, next) = (source.text, declaration.file, source.text.tokens_in(declaration).end);
    line_end_after(
        source,
        (file, if text.token(file, next) == ";" { text.end(file, next) } else { declaration.range.end }),
    )
}

/// Past a comment that ends the line, if there is nothing else.
pub fn line_end_after(source: Source<'_>, (file, at): Place) -> Place {
    let rest = &source.module[file].text[at..];
    let line = &rest[..memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len())];
    let tail = line.trim_ascii();
    (
        file,
        if tail.is_empty() || tail.starts_with(b"//") && !tail.ends_with(b"\\") {
            at + line.len()
        } else {
            at
        },
    )
}
