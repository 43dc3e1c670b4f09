//! The order of an object's start-up functions.
//!
//! nvcc registers a file's kernels before it initialises the file's globals, whose constructors may launch them. clang
//! does it afterwards, and no priority in the source comes later than the default that both have.

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use std::ops::Range;

const REGISTRATION: &str = "__hip_module_ctor";
/// An `Elf64_Rela` starts with the offset of its pointer.
const RELOCATION_BYTES: usize = 24;
const POINTER_BYTES: u64 = 8;

pub fn register_kernels_first(object: &mut [u8]) {
    let Some(relocations) = list_that_ends_with_registration(object) else { return };
    let count = (relocations.len() / RELOCATION_BYTES) as u64;
    for (relocation, place) in object[relocations].chunks_exact_mut(RELOCATION_BYTES).zip(1..) {
        let offset = place % count * POINTER_BYTES;
        relocation[..size_of_val(&offset)].copy_from_slice(&offset.to_le_bytes());
    }
}

/// The bytes of the relocations that fill such a list, which clang writes in the list's order.
fn list_that_ends_with_registration(bytes: &[u8]) -> Option<Range<usize>> {
    let object = object::File::parse(bytes).ok()?;
    let registration = object.symbol_by_name(REGISTRATION)?;
    let is_registration = |(_, relocation): (u64, object::Relocation)| {
        let RelocationTarget::Symbol(target) = relocation.target() else { return false };
        object.symbol_by_index(target).is_ok_and(|target| {
            target.section() == registration.section()
                && target.address().wrapping_add_signed(relocation.addend()) == registration.address()
        })
    };
    let named = |name| object.sections().filter(move |section| section.name() == Ok(name));
    let mut lists = named(".init_array").zip(named(".rela.init_array"));
    let (_, relocations) = lists.find(|(list, _)| list.relocations().last().is_some_and(is_registration))?;
    let (start, length) = relocations.file_range()?;
    Some(start as usize..(start + length) as usize)
}
