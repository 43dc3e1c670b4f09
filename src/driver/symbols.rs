//! Gives an object's C++ symbols the names that they have under nvcc.
//!
//! A file may declare `struct float4;` by itself, and then nothing renames it. It has to link with the ports all the same.

use memchr::memmem;
use object::elf::{SHT_SYMTAB, SectionHeader64};
use object::read::elf::{ElfFile64, FileHeader, Sym};
use object::{LittleEndian, pod};

/// CUDA's structs that programs declare by themselves, apart from the vectors and the handles, each with HIP's name.
pub const RENAMED_STRUCTS: [(&str, &str); 3] = [
    ("__nv_bfloat16", "__hip_bfloat16"),
    ("__nv_bfloat162", "__hip_bfloat162"),
    ("cudaDeviceProp", "hipDeviceProp_tR0600"),
];

/// The table of names moves to the end of the object, since its entries overlap and so cannot be edited in place.
pub fn use_cudas_names(object: &mut Vec<u8>) -> Option<()> {
    let file = ElfFile64::<LittleEndian>::parse(&object[..]).ok()?;
    let (sections, endian) = (file.elf_section_table(), LittleEndian);
    let table = sections.symbols(endian, &object[..], SHT_SYMTAB).ok()?;
    let names_header = sections.section(table.string_section()).ok()?;
    let first_symbol = sections.section(table.section()).ok()?.sh_offset.get(endian) as usize;
    let header_at = file.elf_header().e_shoff(endian) as usize
        + table.string_section().0 * size_of::<SectionHeader64<LittleEndian>>();
    let start = names_header.sh_offset.get(endian) as usize;
    let mut names = object.get(start..start + names_header.sh_size.get(endian) as usize)?.to_vec();

    let mut pairs = mangled_pairs();
    pairs.retain(|(_, ported)| memmem::find(&names, ported.as_bytes()).is_some());
    let mut moved = Vec::new();
    for (index, symbol) in table.iter().enumerate() {
        let Ok(Ok(name)) = symbol.name(endian, table.strings()).map(str::from_utf8) else { continue };
        let renamed = pairs.iter().fold(name.to_owned(), |name, (cuda, ported)| name.replace(ported, cuda));
        if name.starts_with("_Z") && renamed != name {
            // A symbol starts with the offset of its name.
            moved.push((first_symbol + index * size_of_val(symbol), u32::try_from(names.len()).ok()?));
            names.extend(renamed.bytes().chain([0]));
        }
    }
    if moved.is_empty() {
        return Some(());
    }
    let mut header = *names_header;
    header.sh_offset.set(endian, object.len() as u64);
    header.sh_size.set(endian, names.len() as u64);
    object[header_at..][..size_of_val(&header)].copy_from_slice(pod::bytes_of(&header));
    for (at, name) in moved {
        object[at..][..size_of_val(&name)].copy_from_slice(&name.to_le_bytes());
    }
    object.extend(names);
    Some(())
}

/// CUDA's name of each struct and the port's, as they stand in a symbol.
fn mangled_pairs() -> Vec<(String, String)> {
    let mangled = |name: &str| format!("{}{name}", name.len());
    let vectors = waveport_port::vector_names().map(|name| (mangled(&name), mangled(&format!("wp_{name}"))));
    vectors.chain(RENAMED_STRUCTS.map(|(cuda, hip)| (mangled(cuda), mangled(hip)))).collect()
}
