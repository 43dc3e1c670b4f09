//! Fixes for threads that wait for each other, which NVIDIA's GPUs schedule independently and a wavefront does not.

mod answers;
pub mod counters;
mod elections;
pub mod joins;
pub mod locks;
mod pauses;
mod places;
mod roles;
mod sections;
pub mod signals;
mod spins;
mod waits;
pub mod warps_apart;

use crate::results::token::Token;
use waveport_facts::{Family, Program};
use waveport_ir::syntax::NodeId;
use waveport_ir::{FileId, Repair};

/// Each kernel that the unit defines, once for all its instances.
fn families(program: &Program<'_>) -> Vec<Family> {
    let mut families: Vec<_> =
        program.module.kernel_ids().filter_map(|kernel| program.family(kernel)).collect();
    families.sort_by_key(|family| family.root);
    families.dedup_by_key(|family| family.root);
    families
}

/// Makes a statement the first of a kernel, and of each of its specialisations. It is given each one's definition.
fn start_with(
    program: &Program<'_>,
    family: &Family,
    statement: impl Fn(NodeId) -> Option<String>,
) -> Option<Vec<(FileId, Repair)>> {
    let syntax = program.syntax;
    let definitions =
        program.relatives(family.root).iter().filter_map(|&instance| syntax[instance].definition);
    let insert = |(definition, body)| {
        let brace = Token::first_of(program, body)?;
        Some((brace.file, Repair::insert(brace.expect("{")?.end, format!(" {};", statement(definition)?))))
    };
    definitions.filter_map(|definition| Some((definition, syntax.body(definition)?))).map(insert).collect()
}

/// Defines a macro ahead of every support header. Only this unit sees it, whatever headers it shares.
fn define_for_unit(program: &Program<'_>, definition: &str) -> (FileId, Repair) {
    const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
    let unit = FileId(0);
    let start =
        if program.module[unit].text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    (unit, Repair::insert(start, format!("#define {definition}\n")))
}
