//! The text that some code depends on, and whether another build of the port could read it differently.
//!
//! The analyses see one build. The emitted text has to be right under other `-D` values and for other targets too.

use super::source::{Piece, Source, contains, words_in};
use std::collections::{BTreeMap, BTreeSet};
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
    /// The code itself first.
    pub pieces: Vec<Piece>,
    pub declarations: BTreeSet<NodeId>,
}

impl Dependencies {
    /// `names` is more code, which no file spells, such as the arguments of a template.
    pub fn of(source: &Source<'_>, side: Side, code: Vec<Piece>, names: &str) -> Self {
        let mut reach = Self { pieces: code, ..Self::default() };
        let operators = source.declarations.keys().copied().filter(|it| it.starts_with("operator"));
        let mut pending: Vec<_> =
            words_in(names.as_bytes()).chain(operators.filter(|_| side == Side::Device)).collect();
        for next in 0.. {
            while let Some(word) = pending.pop() {
                if reach.words.insert(word.to_owned()) {
                    reach.follow(source, side, word, &mut pending);
                }
            }
            let Some(piece) = reach.pieces.get(next) else { break };
            pending.extend(words_in(source.bytes(piece)));
        }
        reach
    }

    fn follow<'a>(&mut self, source: &'a Source<'_>, side: Side, word: &str, pending: &mut Vec<&'a str>) {
        let syntax = &source.module.syntax;
        pending.extend(source.defines.get(word).into_iter().flat_map(|value| words_in(value.as_bytes())));
        pending.extend((word == "assert" && side == Side::Device).then_some("NDEBUG"));
        self.pieces.extend(source.macros.get(word).into_iter().flatten().map(|it| it.body.clone()));
        for &node in source.declarations.get(word).into_iter().flatten() {
            let Some(piece) = source.piece_of(node) else { continue };
            let space = syntax[node].declaration.map(|it| syntax[it].space);
            let is_reachable = match (&syntax[node].kind, space, side) {
                (Kind::Function, Some(Space::Kernel), _)
                | (Kind::Function, Some(Space::Device), Side::Host) => false,
                // A method takes its space from the class, and a constexpr function serves both sides.
                (Kind::Function, Some(Space::Host), Side::Device) => {
                    words_in(source.bytes(&piece))
                        .take(8)
                        .any(|it| it == "constexpr" || it == "__device__" || source.is_macro(it))
                        && word != "main"
                }
                _ => true,
            };
            if is_reachable && self.declarations.insert(node) {
                self.pieces.push(piece);
            }
        }
    }

    /// The macros that have to keep their values, with those. Or else what may differ in a way that cannot be checked.
    /// `around` is text that is part of every build in question.
    pub fn settings(
        &self,
        source: &Source<'_>,
        side: Side,
        around: &[Piece],
    ) -> Result<BTreeMap<String, String>, String> {
        let is_optional = |(text, bytes): &Piece| {
            let branch = source.texts[*text].branch_around(bytes);
            branch.is_some_and(|it| {
                !around.iter().any(|(other, bytes)| other == text && contains(&it.bytes, bytes))
            })
        };
        for (text, bytes) in &self.pieces {
            let text = &source.texts[*text];
            if let Some(directive) = text.directives_in(bytes.clone()).find(|it| text.keyword(it) != "pragma")
            {
                return Err(format!("code with `#{}` in it", text.keyword(directive)));
            }
        }
        for &node in &self.declarations {
            let name = source.module.syntax.name(node);
            if source.piece_of(node).is_some_and(|piece| has_rival(source, name, &piece, is_optional(&piece)))
            {
                return Err(format!("`{name}`, which `#if` chooses"));
            }
        }
        let mut settings = BTreeMap::new();
        for word in self.words.iter().filter(|word| source.is_macro(word)) {
            let definitions = source.macros.get(word).map_or(&[][..], Vec::as_slice);
            let given = source.defines.get(word);
            let differ =
                definitions.iter().any(|it| source.bytes(&it.body) != source.bytes(&definitions[0].body));
            let varies = match side {
                // The host's values are looked at when the program runs, so only what may be a call matters.
                Side::Host => differ && definitions.iter().any(|it| may_call(source.bytes(&it.body))),
                Side::Device => {
                    differ || given.is_some() || definitions.iter().any(|it| is_optional(&it.body))
                }
            };
            if varies {
                let value = (side == Side::Device).then(|| numeric_value(source, word)).flatten();
                settings.insert(word.clone(), value.ok_or(format!("`{word}`, which `#if` or `-D` chooses"))?);
            }
        }
        Ok(settings)
    }
}

fn may_call(code: &[u8]) -> bool {
    code.contains(&b'(') && words_in(code).next().is_some()
}

/// Whether the name also stands where it is read only if this declaration is not, and could be declared there.
fn has_rival(source: &Source<'_>, name: &str, (own, bytes): &Piece, is_in_branch: bool) -> bool {
    let syntax = &source.module.syntax;
    let is_optional_file = |index: usize| {
        let is_optional = |text: &super::source::FileText<'_>| {
            text.includes_of(&source.texts[index]).any(|it| text.branch_around(&it.bytes).is_some())
        };
        source.texts.iter().any(is_optional)
    };
    if !is_in_branch && !is_optional_file(*own) {
        return false;
    }
    let is_read = |place: &Piece| {
        let mut pieces = syntax.ids().filter_map(|it| source.piece_of(it));
        pieces.any(|(text, bytes)| text == place.0 && contains(&place.1, &bytes))
    };
    source.texts.iter().enumerate().any(|(index, text)| {
        let whole = (index != *own && is_optional_file(index)).then_some(0..text.port.len());
        let others = text.branches.iter().map(|it| it.bytes.clone()).chain(whole);
        let mut others = others.filter(|it| index != *own || !contains(it, bytes)).map(|it| (index, it));
        others.any(|other| words_in(source.bytes(&other)).any(|word| word == name) && !is_read(&other))
    })
}

/// What a macro stands for in the build that was analysed, if that is arithmetic on numbers and other macros.
fn numeric_value(source: &Source<'_>, name: &str) -> Option<String> {
    let syntax = &source.module.syntax;
    let definitions = source.macros.get(name).map_or(&[][..], Vec::as_slice);
    let is_used = |body: &Piece| {
        let mut places = syntax.nodes.iter().filter_map(|node| node.spelled_at);
        places.any(|(file, at)| {
            body.1.contains(&at) && source.piece(&waveport_ir::Span { file, range: at..at }).0 == body.0
        })
    };
    let used: Vec<_> = definitions.iter().filter(|it| is_used(&it.body)).collect();
    let value = match (&used[..], source.defines.get(name), definitions) {
        ([], Some(value), _) => value.as_bytes(),
        (&[only], ..) | ([], None, [only]) if !only.takes_arguments => source.bytes(&only.body),
        _ => return None,
    };
    let value = str::from_utf8(value).ok()?.trim();
    let is_plain = !value.is_empty() && !value.contains([',', '\\', '"', '\'', '\n', '#']);
    let is_numeric = words_in(value.as_bytes()).all(|it| source.is_macro(it) && is_number(source, it, 8));
    (is_plain && is_numeric && !source.undefined.contains(name)).then(|| value.to_owned())
}

fn is_number(source: &Source<'_>, name: &str, depth: usize) -> bool {
    let bodies = source.macros.get(name).into_iter().flatten().map(|it| source.bytes(&it.body));
    let mut words = bodies.chain(source.defines.get(name).map(String::as_bytes)).flat_map(words_in);
    depth > 0 && words.all(|it| source.is_macro(it) && is_number(source, it, depth - 1))
}
