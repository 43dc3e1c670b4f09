//! CUDA's vector types are plain structs, and HIP's are classes with operators and constructors.
//!
//! A program keeps HIP's types where it cannot tell the difference. Each type for which it can is replaced by
//! a plain struct, in all files that share it.

mod broadcast;
mod names;
mod need;
mod rewrite;
#[cfg(test)]
mod tests;

use super::tokens::{Lexed, Tokens};
use std::ops::{BitAnd, BitOr, BitOrAssign};

pub use broadcast::{define_names_vector, refuse_broadcasts};
pub use need::needed_plain;
pub use rewrite::make_plain;

const ELEMENTS: [&str; 12] = [
    "char",
    "uchar",
    "short",
    "ushort",
    "int",
    "uint",
    "float",
    "long",
    "ulong",
    "longlong",
    "ulonglong",
    "double",
];

/// `float4` and all its relatives.
pub fn vector_names() -> impl Iterator<Item = String> {
    ELEMENTS.iter().flat_map(|element| (1..=4).map(move |length| format!("{element}{length}")))
}

/// A set of vector types: four bits for each element type, one for each length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vectors(u64);

impl Vectors {
    const ALL: Self = Self((1 << 48) - 1);
    /// Four elements of eight bytes, which HIP 6 aligns to 32 bytes and CUDA to 16.
    const WIDE: Self = Self(0x8888_8000_0000);

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn of_length(length: usize) -> Self {
        Self(if (1..=4).contains(&length) { 0x1111_1111_1111 << (length - 1) } else { 0 })
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    /// `float4` and the like.
    fn spelled(word: &[u8]) -> Self {
        let [element @ .., length @ b'1'..=b'4'] = word else { return Self::default() };
        let position = ELEMENTS.iter().position(|name| name.as_bytes() == element);
        Self(position.map_or(0, |position| 1 << (4 * position + usize::from(length - b'1'))))
    }

    /// Also the complex types, which are other names for `float2` and `double2`.
    fn of_type(word: &[u8]) -> Self {
        match word {
            b"cuComplex" | b"cuFloatComplex" | b"cufftComplex" => Self::spelled(b"float2"),
            b"cuDoubleComplex" | b"cufftDoubleComplex" => Self::spelled(b"double2"),
            _ => Self::spelled(word),
        }
    }
}

/// What one file has to do with vectors.
#[derive(Clone, Copy, Debug, Default)]
pub struct VectorUse {
    /// The types that it names, or exchanges with CUDA's functions.
    pub named: Vectors,
    /// Whether it can meet others through a pasted name, a texture or an index such as `threadIdx`.
    is_open: bool,
    /// Whether a macro may paste the name of one together.
    pub pastes_type: bool,
}

impl VectorUse {
    pub(super) fn find(lexed: &Lexed<'_>) -> Self {
        let mut found = Self::default();
        for (tokens, index) in lexed.candidates(may_meet_vectors) {
            let word = tokens.word(index);
            found.named |= Vectors::of_type(word.strip_prefix(b"make_").unwrap_or(word));
            match rewrite::exchanged_by(word) {
                Vectors::ALL => found.is_open = true,
                exchanged => found.named |= exchanged,
            }
            if is_copied_index(tokens, index) {
                found.named |= Vectors::spelled(b"uint3");
            }
            found.pastes_type |= broadcast::pastes_type(tokens, index);
            found.is_open |= tokens.after(index) == b"##" || is_whole_index(tokens, index);
        }
        found
    }

    /// The types whose form can change the file's port.
    pub fn affecting(self) -> Vectors {
        if self.is_open { Vectors::ALL } else { self.named }
    }
}

impl BitOr for Vectors {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Vectors {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Vectors {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// A file's macro definitions and its code.
fn runs<'a>(lexed: &'a Lexed<'_>) -> impl Iterator<Item = Tokens<'a>> {
    lexed.definitions().chain([lexed.code()])
}

/// Whether a word of the code names a vector, makes or takes one, or is an index.
fn may_meet_vectors(word: &[u8]) -> bool {
    !(Vectors::of_type(word.strip_prefix(b"make_").unwrap_or(word)) | rewrite::exchanged_by(word)).is_empty()
        || is_index(word)
}

fn is_index(word: &[u8]) -> bool {
    matches!(word, b"threadIdx" | b"blockIdx" | b"blockDim" | b"gridDim")
}

/// `auto place = threadIdx` or `sizeof(threadIdx)`. HIP's own type for an index cannot be changed, and is empty.
fn is_copied_index(tokens: Tokens<'_>, index: usize) -> bool {
    (tokens.word(index.wrapping_sub(3)) == b"auto" || is_measured(tokens, index))
        && is_whole_index(tokens, index)
}

fn is_measured(tokens: Tokens<'_>, index: usize) -> bool {
    tokens.word(index.wrapping_sub(2)) == b"sizeof"
}

/// `threadIdx` or a relative, with no element selected.
fn is_whole_index(tokens: Tokens<'_>, index: usize) -> bool {
    let is_declaration = |other: usize| {
        tokens.word(other) == tokens.word(index)
            && tokens.is_identifier(other.wrapping_sub(1))
            && !matches!(tokens.before(other), b"return" | b"else")
    };
    let is_builtin = match tokens.word(index) {
        b"threadIdx" | b"blockIdx" => true,
        // These are of type `dim3` in CUDA too.
        b"blockDim" | b"gridDim" => {
            matches!(tokens.word(index.wrapping_sub(3)), b"uint3" | b"auto") || is_measured(tokens, index)
        }
        _ => false,
    };
    is_builtin
        && matches!(tokens.before(index), b"=" | b"(" | b"," | b"return")
        && matches!(tokens.after(index), b";" | b")" | b",")
        && !(0..index).any(is_declaration)
}
