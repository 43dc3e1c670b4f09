//! The text that some code depends on, and the macros that must keep their values for that code to stay the same.

use super::{Definition, Place, words_in};
use crate::Program;
use std::collections::{BTreeMap, BTreeSet};
use waveport_ir::Span;
use waveport_ir::syntax::{Kind, NodeId, Space};

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Host,
    Device,
}

/// Names are followed by their spelling alone, which can only find too much.
#[derive(Default)]
pub struct Dependencies {
    pub words: BTreeSet<String>,
    /// The code itself comes first.
    pub pieces: Vec<Span>,
    pub declarations: BTreeSet<NodeId>,
}

impl Dependencies {
    /// `names` is more code, which no file spells, such as the arguments of a template.
    pub fn of(program: &Program<'_>, side: Side, code: Vec<Span>, names: &str) -> Self {
        let mut found = Self { pieces: code, ..Self::default() };
        let operators = program.outer.keys().copied().filter(|name| name.starts_with("operator"));
        let mut pending: Vec<_> =
            words_in(names.as_bytes()).chain(operators.filter(|_| side == Side::Device)).collect();
        for next in 0.. {
            while let Some(word) = pending.pop() {
                if found.words.insert(word.to_owned()) {
                    found.follow(program, side, word, &mut pending);
                }
            }
            let Some(piece) = found.pieces.get(next) else { break };
            pending.extend(words_in(program.text.bytes(piece)));
        }
        found
    }

    fn follow<'a>(&mut self, program: &Program<'a>, side: Side, word: &str, pending: &mut Vec<&'a str>) {
        let (syntax, text) = (program.syntax, &program.text);
        pending.extend(text.given(word).into_iter().flat_map(|value| words_in(value.as_bytes())));
        // A build that keeps the assertions runs code that this one does not show.
        if word == "assert" && side == Side::Device && text.given("NDEBUG").is_some() {
            pending.push("NDEBUG");
        }
        self.pieces.extend(text.defines(word).map(|definition| definition.span.clone()));
        for &node in program.outer_named(word) {
            let Some(span) = &syntax[node].span else { continue };
            let space = syntax[node].declaration.map(|declaration| syntax[declaration].space);
            let is_reachable = match (&syntax[node].kind, space, side) {
                (Kind::Function, Some(Space::Kernel), _)
                | (Kind::Function, Some(Space::Device), Side::Host) => false,
                // A method takes its space from the class, and a constexpr function serves both sides.
                (Kind::Function, Some(Space::Host), Side::Device) => {
                    let is_mark = |word| matches!(word, "constexpr" | "__device__") || text.is_macro(word);
                    word != "main" && words_in(text.bytes(span)).take(8).any(is_mark)
                }
                _ => true,
            };
            if is_reachable && self.declarations.insert(node) {
                self.pieces.push(span.clone());
            }
        }
    }

    /// Each macro that another build could change, and the value that it has in this one. The error names what may
    /// differ in a way that no value can pin down. Only the builds that read `site` count.
    pub fn settings(
        &self,
        program: &Program<'_>,
        side: Side,
        site: Place,
    ) -> Result<BTreeMap<String, String>, String> {
        let text = &program.text;
        let mut directives = self.pieces.iter().flat_map(|piece| text.directives_in(piece));
        if let Some(directive) = directives.find(|directive| directive.name != "pragma") {
            return Err(format!("code with `#{}` in it", directive.name));
        }
        for &node in &self.declarations {
            let name = program.syntax.name(node);
            if program.place(node).is_some_and(|place| !text.is_read_with(place, site))
                && program.has_rival(name)
            {
                return Err(format!("`{name}`, which `#if` chooses"));
            }
        }
        let may_call = |definition: &Definition<'_>| {
            let code = text.bytes(&definition.span);
            code.contains(&b'(') && words_in(code).next().is_some()
        };
        let mut settings = BTreeMap::new();
        for word in &self.words {
            let value = match side {
                // The host's values are looked at when the program runs, so only what may be a call matters.
                Side::Host if text.definitions_differ(word) && text.defines(word).any(may_call) => None,
                Side::Device if program.is_redefinable_at(word, site) => numeric_value(program, word),
                _ => continue,
            };
            let value = value.ok_or_else(|| format!("`{word}`, which `#if` or `-D` chooses"))?;
            settings.insert(word.clone(), value.to_owned());
        }
        Ok(settings)
    }
}

/// What a macro stands for in this build, if that is arithmetic on numbers and other macros.
fn numeric_value<'a>(program: &Program<'a>, name: &str) -> Option<&'a str> {
    let (text, definitions) = (&program.text, program.text.definitions(name));
    let is_used = |definition: &&Definition<'a>| {
        definition.placed_body().any(|(_, place)| program.spelled.contains(&place))
    };
    let used: Vec<_> = definitions.iter().filter(is_used).collect();
    let value = match (&used[..], text.given(name), definitions) {
        _ if definitions.iter().any(|definition| definition.is_undef) => return None,
        ([], Some(value), _) => value,
        (&[only], ..) | ([], None, [only]) if only.parameters.is_none() => {
            str::from_utf8(text.bytes(&only.span)).ok()?
        }
        _ => return None,
    };
    let is_plain = !value.trim().is_empty() && !value.contains([',', '\\', '"', '\'', '\n', '#']);
    (is_plain && words_in(value.as_bytes()).all(|word| text.is_numeric(word))).then(|| value.trim())
}
