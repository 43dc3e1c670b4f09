//! Keeps the strings of macros that cannot be given the text beside the argument, since it is expanded on the way.
//!
//! ```text
//! #define LANES warpSize              #define LANES WP_WARP_SIZE
//!                                     #define WP_AS_WRITTEN_LANES warpSize
//! puts(XSTR(LANES));                  puts(XSTR(WP_AS_WRITTEN_LANES));
//! ```

use super::{Edits, Macro, Use, sites, span_of};
use crate::results::{Fixed, Problem};
use waveport_facts::text::Definition;
use waveport_facts::{Program, flood};
use waveport_ir::{FileId, FindingId, Repair, Severity, Span};
use waveport_port::{Lexer, TokenKind, line_end, name_counterpart};

const PREFIX: &str = "WP_AS_WRITTEN_";

pub fn keep(program: &Program<'_>, macros: &[Macro<'_>], edits: &Edits<'_>) -> Fixed {
    let (text, mut fixed) = (&program.text, Fixed::default());
    let has_edit = |name: &str| {
        let reached = text.expanded(text.defines(name).flat_map(Definition::free_words));
        reached.into_iter().chain([name]).flat_map(|word| text.defines(word)).any(|it| edits.touch(&it.span))
    };
    let mut twinned = Vec::new();
    for (index, site) in sites(macros).filter(|&(index, _)| macros[index].is_rigid) {
        let used = &macros[index];
        for (&position, argument) in used.spelled.iter().filter_map(|it| Some((it, site.arguments.get(*it)?)))
        {
            let Some(span) = span_of(argument) else { continue };
            let is_expanded = hands_on(macros, used, position).next().is_some();
            let is_twinned = |word: &str| is_expanded && has_edit(word);
            let names = argument.iter().filter(|token| !token.is_parameter()).map(|token| token.word());
            let names: Vec<_> = names.filter(|word| is_twinned(word)).collect();
            if names.is_empty() && !edits.touch(&span) {
                continue;
            }
            let is_shown_twice = !names.is_empty() && used.stringifies(position);
            if is_shown_twice || !only_becomes_string(macros, index, position) {
                fixed.problems.push(Problem {
                    id: FindingId::HiddenByMacro,
                    severity: Severity::Error,
                    span,
                    message: format!(
                        "`{}` makes a string of this, which would show the port's text",
                        used.name
                    ),
                    advice: "write the string out, or make it with a macro that does nothing else".to_owned(),
                });
                continue;
            }
            let written = as_written(&(edits.originals)(&span), is_expanded, is_twinned);
            fixed.repairs.push((span.file, Repair::replace(span.range, written)));
            twinned.extend(names);
        }
    }
    let within = |name| text.defines(name).flat_map(Definition::free_words).filter(|word| has_edit(word));
    for name in flood(twinned, within) {
        fixed.repairs.extend(twin(program, name, edits, &has_edit));
    }
    fixed
}

/// The uses of other macros in a macro's body that spell one of its parameters, each with that argument's position.
fn hands_on<'m, 'p>(
    macros: &'m [Macro<'p>],
    outer: &'m Macro<'p>,
    position: usize,
) -> impl Iterator<Item = (usize, usize, &'m Use<'p>)> {
    let inside = sites(macros).filter(|(_, site)| outer.holds(site.name));
    inside.flat_map(move |(inner, site)| {
        let has_parameter = move |at: &usize| {
            site.arguments
                .get(*at)
                .is_some_and(|all| all.iter().any(|it| it.word() == outer.parameters[position]))
        };
        macros[inner].spelled.iter().copied().filter(has_parameter).map(move |at| (inner, at, site))
    })
}

fn only_becomes_string(macros: &[Macro<'_>], index: usize, position: usize) -> bool {
    let onward = |(outer, position): (usize, usize)| {
        hands_on(macros, &macros[outer], position).map(|(inner, at, _)| (inner, at))
    };
    flood([(index, position)], onward).into_iter().all(|(index, position)| {
        let (own, name) = (&macros[index], macros[index].parameters[position]);
        let handed = hands_on(macros, own, position).flat_map(|(_, at, site)| &site.arguments[at]);
        let starts: Vec<_> = handed.map(|token| token.start()).collect();
        let mut uses = own.body().filter(|token| token.word() == name);
        uses.all(|token| {
            let is_pasted = token.previous().word() == "##" || token.next().word() == "##";
            !is_pasted && (token.previous().word() == "#" || starts.contains(&token.start()))
        })
    })
}

/// The port's name for one of the macros that nvcc expands to a number, such as `__CUDA_ARCH__`.
fn version_macro(name: &str) -> Option<&'static str> {
    let ported = name_counterpart(name.as_bytes())?.replacement?;
    let is_version = name.ends_with("_VERSION") && name.matches('_').count() == 1 || name.contains("_VER_");
    (is_version || name.starts_with("__CUDA_ARCH")).then_some(ported)
}

fn as_written(original: &[u8], is_expanded: bool, is_twinned: impl Fn(&str) -> bool) -> String {
    let word = |token: waveport_port::Token| {
        let word = String::from_utf8_lossy(&original[token.range()]);
        if let Some(version) = version_macro(&word).filter(|_| is_expanded) {
            return version.to_owned();
        }
        let prefix = if token.kind == TokenKind::Identifier && is_twinned(&word) { PREFIX } else { "" };
        format!("{prefix}{word}")
    };
    Lexer::new(original).map(word).collect()
}

/// Defines a second macro wherever the first is defined. Until then, as under `-D`, it stands for the first.
fn twin(
    program: &Program<'_>,
    name: &str,
    edits: &Edits<'_>,
    is_twinned: &dyn Fn(&str) -> bool,
) -> Vec<(FileId, Repair)> {
    let lines = |file: FileId, body: &str| {
        let newline = line_end(&program.module[file].text);
        format!("#undef {PREFIX}{name}{newline}#define {PREFIX}{name}{body}{newline}")
    };
    let own = program.text.definitions(name).iter().filter_map(|definition| {
        let Span { file, range } = &definition.span;
        let line = program.text.directives(*file).iter().find(|line| line.range.end == range.end)?;
        let body = if definition.is_undef {
            format!(" {name}")
        } else {
            as_written(&(edits.originals)(&definition.span), true, |word| {
                !definition.has_parameter(word) && is_twinned(word)
            })
        };
        Some((*file, Repair::insert(line.range.start, lines(*file, &body))))
    });
    let first = (FileId(0), Repair::insert(program.text.top(), lines(FileId(0), &format!(" {name}"))));
    own.chain(program.text.is_from_outside(name).then_some(first)).collect()
}
