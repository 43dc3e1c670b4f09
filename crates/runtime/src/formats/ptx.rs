//! Reads the target and the kernels' signatures from PTX.

use crate::{Instruction, Parameter};

const MAX_BLOCK_THREADS: u32 = 1024;

pub struct Ptx {
    pub target: String,
    pub entries: Vec<Entry>,
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub symbol: String,
    pub parameters: Vec<EntryParameter>,
    pub max_block_threads: u32,
    pub required_block: Option<[u32; 3]>,
}

#[derive(Debug, PartialEq)]
pub struct EntryParameter {
    pub size: u32,
    pub alignment: u32,
    /// Whether it is one 64-bit integer, which is also how PTX declares a pointer.
    pub may_be_pointer: bool,
}

impl Entry {
    pub(crate) fn instruction(&self) -> Instruction {
        let parameter = |it: &EntryParameter| Parameter {
            size: it.size as usize,
            is_pointer: (!it.may_be_pointer).then_some(false),
            ..Parameter::default()
        };
        Instruction {
            kernel: super::demangled(&self.symbol),
            symbol: self.symbol.clone(),
            is_fused: super::is_fused(&self.symbol),
            parameters: self.parameters.iter().map(parameter).collect(),
            max_block_threads: self.max_block_threads,
            assumed_blocks: self.required_block.into_iter().collect(),
            ..Instruction::default()
        }
    }
}

/// Words and punctuation, without comments and strings. A dot starts a word.
fn tokens(mut rest: &str) -> Vec<&str> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || "_$%".contains(letter);
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let skipped = [("//", "\n"), ("/*", "*/"), ("\"", "\"")].into_iter().find_map(|(open, close)| {
            Some(rest.strip_prefix(open)?.split_once(close).map_or("", |(_, after)| after))
        });
        rest = skipped.unwrap_or_else(|| {
            let tail = &rest[first.len_utf8()..];
            let after =
                if first == '.' || is_in_word(first) { tail.trim_start_matches(is_in_word) } else { tail };
            tokens.extend((!first.is_whitespace()).then(|| &rest[..rest.len() - after.len()]));
            after
        });
    }
    tokens
}

pub fn read(text: &str) -> Result<Ptx, String> {
    let tokens = tokens(text);
    let target = tokens.windows(2).find(|pair| pair[0] == ".target" && pair[1].starts_with("sm_"));
    let target = target.ok_or("it is not a code object, a bundle or PTX")?[1].to_owned();
    let heads = tokens.split(|&token| token == ".entry").skip(1);
    let entry = |rest: &[&str]| {
        let end = rest.iter().position(|&token| token == "{");
        let unreadable = || format!("the signature of `{}` cannot be read", rest.first().unwrap_or(&""));
        end.and_then(|end| entry(&rest[..end])).ok_or_else(unreadable)
    };
    Ok(Ptx { target, entries: heads.map(entry).collect::<Result<_, _>>()? })
}

/// `head` runs from the name to the body.
fn entry(head: &[&str]) -> Option<Entry> {
    let list = head.split(|&token| token == ")").next()?;
    let parameters = list.split(|&token| token == ".param").skip(1).map(parameter).collect::<Option<_>>()?;
    let extent = |directive: &str| {
        let after = head.split(|&token| token == directive).nth(1)?;
        let mut sizes = after.iter().filter(|&&token| token != ",").map_while(|token| token.parse().ok());
        Some([sizes.next()?, sizes.next().unwrap_or(1), sizes.next().unwrap_or(1)])
    };
    let required_block = extent(".reqntid");
    let bound =
        extent(".maxntid").or(required_block).map(|size| size.into_iter().fold(1, u32::saturating_mul));
    let max_block_threads = bound.unwrap_or(MAX_BLOCK_THREADS);
    Some(Entry { symbol: (*head.first()?).to_owned(), parameters, max_block_threads, required_block })
}

fn parameter(words: &[&str]) -> Option<EntryParameter> {
    let (is_float, bits) = words.iter().find_map(|word| {
        let bits = word.strip_prefix('.')?.strip_prefix(['b', 'u', 's', 'f'])?.parse::<u32>().ok()?;
        Some((word.starts_with(".f"), bits))
    })?;
    let after =
        |mark: &str| words.split(|&word| word == mark).nth(1).map(|rest| rest.first()?.parse::<u32>().ok());
    // After `.ptr`, the alignment is that of what it points to.
    let alignment = after(".align").filter(|_| !words.contains(&".ptr")).unwrap_or(Some(bits / 8))?;
    let size = (bits / 8).checked_mul(after("[").unwrap_or(Some(1))?)?;
    let may_be_pointer = bits == 64 && !is_float && after("[").is_none();
    Some(EntryParameter { size, alignment: alignment.max(1), may_be_pointer })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = ".version 9.0\n.target sm_90a // .entry no\n.file 1 \"a//.entry.cu\"
        .visible .entry _Z4stepPf4Nodec(.param .u64 .ptr .align 1 p0, .param .align 4 .b8 p1[28], .param .u8 p2)
        .maxntid 16, 8, 1 .minnctapersm 2 { ld.param.u64 %rd1, [p0]; }
        .func f(.param .b32 x) { ret; }
        .entry none .reqntid 64 { ret; }";

    #[test]
    fn signatures_and_bounds_are_read() {
        let Ptx { target, entries } = read(PTX).unwrap();
        let layout: Vec<_> =
            entries[0].parameters.iter().map(|it| (it.size, it.alignment, it.may_be_pointer)).collect();
        assert_eq!((target.as_str(), layout), ("sm_90a", vec![(8, 8, true), (28, 4, false), (1, 1, false)]));
        assert_eq!((entries.len(), entries[0].max_block_threads, entries[0].required_block), (2, 128, None));
        assert_eq!((entries[1].parameters.len(), entries[1].required_block), (0, Some([64, 1, 1])));
    }

    #[test]
    fn text_that_is_cut_short_gives_no_wrong_signature() {
        let whole = read(PTX).unwrap().entries;
        for cut in (0..PTX.len()).filter_map(|length| read(&PTX[..length]).ok()) {
            assert!(whole.starts_with(&cut.entries));
        }
    }
}
