//! `T{1}` sets the first element of CUDA's vector, and every element of HIP's, however the type is named.

use super::names::Names;
use super::need::elements;
use super::rewrite::is_pasted_vector;
use super::{Vectors, runs};
use crate::tokens::{Lexed, Tokens};
use waveport_ir::{Finding, FindingId, Location};

/// The words that name no vector, whatever the program declares.
const OTHER_TYPES: &str = "bool char short int long unsigned signed float double dim3 half __half __half_raw __nv_bfloat16 \
    __nv_bfloat16_raw string atomic vector array complex unique_ptr shared_ptr optional lock_guard thread mt19937 \
    mt19937_64 default_random_engine ifstream ofstream istringstream stringstream uniform_real_distribution \
    uniform_int_distribution normal_distribution device_vector host_vector size_t ptrdiff_t uintptr_t int8_t int16_t \
    int32_t int64_t uint8_t uint16_t uint32_t uint64_t cudaError_t cudaStream_t";
/// Braces after these hold statements or enumerators, or copy their value, which HIP's vectors refuse.
const NO_TYPES: &str = "else do try return const noexcept mutable enum namespace struct class union";

fn has(list: &str, word: &[u8]) -> bool {
    list.split(' ').any(|listed| listed.as_bytes() == word)
}

fn is_zero(word: &[u8]) -> bool {
    word == b"nullptr"
        || word.iter().all(|byte| b"0.fFuUlL".contains(byte)) && matches!(word.first(), Some(b'0' | b'.'))
}

/// Whether a macro pastes together what may be a vector's name, in a place where a type can stand.
pub(super) fn pastes_type(tokens: Tokens<'_>, index: usize) -> bool {
    let after = index + 3;
    let is_followed_like_type = tokens.is_identifier(after)
        || matches!(tokens.word(after), b"" | b"{" | b">")
        || tokens.word(index.wrapping_sub(3)) == b"using";
    is_pasted_vector(tokens, index, Vectors::ALL) && is_followed_like_type
}

/// Whether the value of a `-D` option names a vector type.
pub fn define_names_vector(define: &str) -> bool {
    let mut words = define.split(|letter: char| letter != '_' && !letter.is_alphanumeric()).skip(1);
    words.any(|word| !Vectors::of_type(word.as_bytes()).is_empty())
}

/// For a unit with a vector type that stays HIP's, as a macro pastes it or `-D` names it: an error at the first list
/// of one value in each file whose type the tokens do not show.
pub fn refuse_broadcasts(names: &[&str], texts: &[Vec<u8>]) -> Vec<Option<Finding>> {
    let files: Vec<_> = texts.iter().map(|text| Lexed::new(text)).collect();
    let known = Names::of(&files.iter().flat_map(runs).collect::<Vec<_>>());
    let refuse = |(file, name): (&Lexed<'_>, &&str)| {
        let list = runs(file).find_map(|tokens| {
            (0..tokens.len()).find(|&open| known.may_broadcast(tokens, open)).map(|open| tokens.range(open))
        })?;
        Some(Finding::error(
            FindingId::HiddenByMacro,
            Location::in_text(*name, file.text(), list),
            "if this is a vector that a macro pastes together or `-D` names, HIP puts the value in every element",
            "write the vector's whole name in the source, or initialise with `=` or parentheses",
        ))
    };
    files.iter().zip(names).map(refuse).collect()
}

impl Names<'_> {
    /// Whether the token opens a list of one value for a type that the tokens do not show.
    pub fn may_broadcast(&self, tokens: Tokens<'_>, open: usize) -> bool {
        let Some(last) = open.checked_sub(1).filter(|_| tokens.word(open) == b"{") else { return false };
        let follows_type = match tokens.word(last) {
            b")" => tokens.opening(last).is_some_and(|start| {
                let is_macro = tokens.before(start).iter().all(|byte| !byte.is_ascii_lowercase())
                    && tokens.is_identifier(start.wrapping_sub(1));
                (is_macro || tokens.before(start) == b"decltype")
                    && tokens.word(start.wrapping_sub(2)) != b"->"
            }),
            word => word == b">" || tokens.is_identifier(last) && !has(NO_TYPES, word),
        };
        follows_type && holds_one_value(tokens, open) && !self.is_plain_to_see(tokens, last)
    }

    /// `last` ends a type, or names a variable or a member that is being initialised.
    fn is_plain_to_see(&self, tokens: Tokens<'_>, last: usize) -> bool {
        let previous = last.wrapping_sub(1);
        if !tokens.is_identifier(last) {
            return self.is_known_type(tokens, last);
        }
        match tokens.word(previous) {
            b"*" | b"&" if self.is_known_type(tokens, previous.wrapping_sub(1)) => true,
            b"auto" | b"enum" | b"class" | b"struct" | b"namespace" => true,
            b">" | b")" if self.is_known_type(tokens, previous) => true,
            _ if tokens.is_identifier(previous) && self.is_known_type(tokens, previous) => true,
            _ => self.is_known_type(tokens, last) || self.is_known_variable(tokens, tokens.word(last)),
        }
    }

    /// Whether the type that ends at a token is no vector, or a vector by its own name.
    fn is_known_type(&self, tokens: Tokens<'_>, last: usize) -> bool {
        let name = match tokens.word(last) {
            b">" => tokens.opening_angle(last).map_or(&b""[..], |open| tokens.before(open)),
            word => word,
        };
        let is_class =
            self.classes.contains(name) && !self.parameters.contains(name) && self.vector(name).is_empty();
        has(OTHER_TYPES, name) || is_class || !Vectors::of_type(name).is_empty()
    }

    /// Whether the file declares a name, and each time as a pointer or with a known type.
    fn is_known_variable(&self, tokens: Tokens<'_>, name: &[u8]) -> bool {
        let is_declaration = |&index: &usize| {
            let is_after_type = matches!(tokens.before(index), b">" | b"*" | b")")
                || tokens.is_identifier(index - 1) && !has(NO_TYPES, tokens.before(index));
            tokens.word(index) == name
                && is_after_type
                && matches!(tokens.after(index), b";" | b"," | b"{" | b"=")
        };
        let mut declarations = (1..tokens.len()).filter(is_declaration).peekable();
        declarations.peek().is_some()
            && declarations.all(|index| tokens.before(index) == b"*" || self.is_known_type(tokens, index - 1))
    }
}

fn holds_one_value(tokens: Tokens<'_>, open: usize) -> bool {
    let mut depth = 0;
    let is_statement = |index: usize| {
        depth += crate::tokens::nesting(tokens.word(index));
        (depth == 0 || depth == 1 && tokens.word(index) == b";").then_some(depth == 1)
    };
    if (open..tokens.len()).find_map(is_statement) != Some(false) {
        return false;
    }
    // A comma after a `<` may stand between template arguments.
    let values = elements(tokens, open);
    let is_one = match values[..] {
        [] => false,
        [first, second, ..] => (first..second).any(|index| tokens.word(index) == b"<"),
        [_] => true,
    };
    is_one && !(is_zero(tokens.after(open)) && tokens.word(open + 2) == b"}")
}
