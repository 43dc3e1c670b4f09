//! Counts the machine instructions of each function in a code object.

use crate::codegen::Compiled;
use crate::codegen::amd::Disassembler;
use crate::toolchain::with_llvm;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use petgraph::graph::DiGraph;
use std::collections::BTreeMap;
use waveport_ir::CodeCounts;

/// Each instruction's offset and text.
type Listing = [(usize, String)];

pub struct Counted {
    pub all: CodeCounts,
    pub in_loops: Option<CodeCounts>,
}

/// Empty for PTX, which is not what the GPU runs.
pub fn by_symbol(compiled: &Compiled) -> Result<BTreeMap<String, Counted>, String> {
    let target = compiled.target;
    if target.is_nvidia() {
        return Ok(BTreeMap::new());
    }
    let file = object::File::parse(&*compiled.code_object).map_err(|error| error.to_string())?;
    let functions = file.dynamic_symbols().filter(|it| it.kind() == SymbolKind::Text).filter_map(|symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let code = section.data_range(symbol.address(), symbol.size()).ok()??;
        Some((symbol.name().ok()?.to_owned(), code.to_vec()))
    });
    let functions: Vec<_> = functions.collect();
    with_llvm(move |_| {
        let disassembler = Disassembler::new(target)?;
        Ok(functions.into_iter().map(|(symbol, code)| (symbol, count(&disassembler.read(&code)))).collect())
    })
}

fn count(listing: &Listing) -> Counted {
    let looped = in_loops(listing);
    Counted {
        all: tally(listing.iter().map(|(_, text)| text)),
        in_loops: (!looped.is_empty()).then(|| tally(looped.into_iter().map(|index| &listing[index].1))),
    }
}

fn tally<'a>(instructions: impl Iterator<Item = &'a String>) -> CodeCounts {
    let mut counts = CodeCounts::default();
    for text in instructions {
        let words: Vec<_> = text.split(' ').next().unwrap_or_default().split('_').collect();
        counts.total += 1;
        match words[..] {
            ["v", name, ..] => {
                counts.vector += 1;
                counts.matrix += u32::from(matches!(name, "mfma" | "smfmac" | "wmma" | "swmmac"));
            }
            ["s", ..] => counts.scalar += 1,
            ["ds", ..] => counts.lds += 1,
            [_, action @ ("load" | "store" | "atomic" | "sample"), ref rest @ ..] => {
                let bytes = rest.iter().find_map(|word| width(word)).unwrap_or(4);
                counts.memory += 1;
                counts.memory_bytes += if action == "atomic" { 2 * bytes } else { bytes };
            }
            _ => {}
        }
    }
    counts
}

/// CDNA names a width as in `dwordx2`, and RDNA as in `b64`. A packed pair has twice its element's.
fn width(word: &str) -> Option<u32> {
    match word {
        "byte" | "ubyte" | "sbyte" => Some(1),
        "short" | "ushort" | "sshort" => Some(2),
        "dword" | "pk" => Some(4),
        "x2" => Some(8),
        _ => match word.strip_prefix("dwordx") {
            Some(words) => Some(4 * words.parse::<u32>().ok()?),
            None => Some(word.strip_prefix(['b', 'u', 'i', 'f'])?.parse::<u32>().ok()? / 8),
        },
    }
}

/// The instructions that lie on a cycle. A branch backwards is not enough: rare blocks stand at the end, and return so.
fn in_loops(listing: &Listing) -> Vec<usize> {
    let mut edges = Vec::new();
    for (index, (offset, text)) in listing.iter().enumerate() {
        let (name, operand) = text.split_once(' ').unwrap_or((text, ""));
        if name == "s_branch" || name.starts_with("s_cbranch") {
            // In words from the next instruction, and printed without its sign.
            let distance =
                operand.trim().parse::<i32>().ok().map(|words| 4 * (isize::from(words as i16) + 1));
            let place = distance.and_then(|distance| offset.checked_add_signed(distance));
            let target = place.and_then(|place| listing.binary_search_by_key(&place, |it| it.0).ok());
            edges.extend(target.map(|target| (index as u32, target as u32)));
        }
        if !matches!(name, "s_branch" | "s_endpgm" | "s_setpc_b64") {
            edges.push((index as u32, index as u32 + 1));
        }
    }
    let components = petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
    components.into_iter().filter(|it| it.len() > 1).flatten().map(|node| node.index()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counted(lines: &[&str]) -> Counted {
        count(&lines.iter().enumerate().map(|(index, &it)| (4 * index, it.to_owned())).collect::<Vec<_>>())
    }

    #[test]
    fn both_families_of_names_give_the_bytes_of_an_access() {
        let cases = [
            ("global_load_dwordx4 v[0:3], v4, s[0:1]", 16),
            ("global_load_b96 v[0:2], v4, s[0:1]", 12),
            ("flat_store_short_d16_hi v[0:1], v2", 2),
            ("global_load_d16_hi_u8 v0, v[0:1], off", 1),
            ("scratch_store_dword off, v0, s0", 4),
            ("global_atomic_add v0, v1, s[0:1]", 8),
            ("global_atomic_add_x2 v0, v[2:3], s[0:1]", 16),
            ("global_atomic_pk_add_f16 v0, v1, s[0:1]", 8),
            ("buffer_inv sc1", 0),
            ("s_load_dwordx2 s[0:1], s[4:5], 0x0", 0),
        ];
        for (text, bytes) in cases {
            assert_eq!(counted(&[text]).all.memory_bytes, bytes, "{text}");
        }
    }

    #[test]
    fn matrix_instructions_are_vector_instructions_too() {
        let lines = ["v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], 0", "v_accvgpr_read_b32 v0, a0"];
        let counts = counted(&lines).all;
        assert_eq!((counts.vector, counts.matrix), (2, 1));
    }

    #[test]
    fn only_a_cycle_is_a_loop() {
        let looped = counted(&["v_mov_b32 v0, 0", "ds_read_b32 v1, v0", "s_cbranch_scc1 65534", "s_endpgm"]);
        assert_eq!(looped.in_loops.map(|it| (it.total, it.lds, it.vector)), Some((2, 1, 0)));
        let rare_block = ["s_cbranch_scc1 1", "s_endpgm", "v_mov_b32 v0, 0", "s_branch 65533"];
        assert_eq!(counted(&rare_block).in_loops, None);
    }
}
