//! What each of a unit's macros may expand to, in any `#if` branch.

use crate::tokens::{Lexed, Tokens, nesting};
use rustc_hash::FxHashMap;

/// The words that decide whether device code may need a declaration.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Marks {
    pub kernel: bool,
    pub device: bool,
    pub host: bool,
    pub constant: bool,
    pub constexpr: bool,
    /// It declares a type or a namespace, or opens or closes a brace for the code around it.
    pub structure: bool,
    /// It has a `;` or a brace.
    pub statement: bool,
}

impl Marks {
    fn of_keyword(word: &[u8]) -> Self {
        Self {
            kernel: word == b"__global__",
            device: matches!(
                word,
                b"__global__" | b"__device__" | b"__constant__" | b"__shared__" | b"__managed__"
            ),
            host: word == b"__host__",
            constant: matches!(word, b"const" | b"constexpr"),
            constexpr: matches!(word, b"constexpr" | b"consteval"),
            structure: matches!(
                word,
                b"struct" | b"class" | b"union" | b"enum" | b"typedef" | b"using" | b"namespace"
            ),
            statement: matches!(word, b";" | b"{" | b"}"),
        }
    }

    pub fn with(self, other: Self) -> Self {
        Self {
            kernel: self.kernel || other.kernel,
            device: self.device || other.device,
            host: self.host || other.host,
            constant: self.constant || other.constant,
            constexpr: self.constexpr || other.constexpr,
            structure: self.structure || other.structure,
            statement: self.statement || other.statement,
        }
    }
}

#[derive(Default)]
pub struct Macro<'a> {
    pub takes_arguments: bool,
    /// Of all its definitions.
    pub words: Vec<&'a [u8]>,
    pub marks: Marks,
}

pub struct Macros<'a>(FxHashMap<&'a [u8], Macro<'a>>);

impl<'a> Macros<'a> {
    pub fn of(files: &'a [Lexed<'a>]) -> Self {
        const DEEPEST_NESTING: usize = 16;
        let mut macros = Self(FxHashMap::default());
        let directives = files.iter().flat_map(|file| file.directives.iter().map(|it| file.tokens_of(it)));
        directives.filter(|tokens| tokens.word(0) == b"define").for_each(|tokens| macros.define(tokens));
        for _ in 0..DEEPEST_NESTING {
            let expand =
                |it: &Macro<'_>| it.words.iter().fold(it.marks, |all, word| all.with(macros.marks(word)));
            let marks: Vec<_> = macros.0.values().map(expand).collect();
            macros.0.values_mut().zip(marks).for_each(|(it, marks)| it.marks = marks);
        }
        macros
    }

    fn define(&mut self, tokens: Tokens<'a>) {
        let entry = self.0.entry(tokens.word(1)).or_default();
        let takes_arguments = tokens.word(2) == b"(" && tokens.touches_next(1);
        let start = if takes_arguments { tokens.closing(2).map_or(2, |close| close + 1) } else { 2 };
        let body = (start..tokens.len()).map(|index| tokens.word(index));
        entry.takes_arguments |= takes_arguments;
        entry.marks.structure |= body.clone().map(nesting).sum::<i32>() != 0;
        entry.words.extend(body);
    }

    pub fn get(&self, word: &[u8]) -> Option<&Macro<'a>> {
        self.0.get(word)
    }

    /// A keyword keeps its own, though a branch for plain C++ may define it away.
    pub fn marks(&self, word: &[u8]) -> Marks {
        Marks::of_keyword(word).with(self.get(word).map(|it| it.marks).unwrap_or_default())
    }
}
