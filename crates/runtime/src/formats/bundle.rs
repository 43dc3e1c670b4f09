//! clang's offload bundle, uncompressed: a table of entries, then one code object for each target.

pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const DEVICE_PREFIX: &str = "hipv4-amdgcn-amd-amdhsa--";
/// The tools expect an entry for the host, which is empty.
const HOST: &str = "host-x86_64-unknown-linux-gnu-";
/// As clang aligns HIP's code objects, so that they can be mapped where they lie.
const ALIGNMENT: usize = 4096;

/// Takes each target's name and code object.
pub fn write(code_objects: &[(String, &[u8])]) -> Vec<u8> {
    let devices = code_objects.iter().map(|(target, code)| (format!("{DEVICE_PREFIX}{target}"), *code));
    let entries: Vec<_> = [(HOST.to_owned(), &[][..])].into_iter().chain(devices).collect();
    let mut table = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut bundle = vec![0; table.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>()];
    for (id, code) in entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        table.extend([bundle.len(), code.len(), id.len()].iter().flat_map(|&it| (it as u64).to_le_bytes()));
        table.extend(id.as_bytes());
        bundle.extend(code);
    }
    bundle[..table.len()].copy_from_slice(&table);
    bundle
}

/// Each AMD target and its code object. `None` if the bundle is damaged.
pub fn read(bundle: &[u8]) -> Option<Vec<(&str, &[u8])>> {
    fn number(rest: &mut &[u8]) -> Option<usize> {
        u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?).try_into().ok()
    }
    let mut rest = bundle.strip_prefix(MAGIC)?;
    let mut entries = Vec::new();
    for _ in 0..number(&mut rest)? {
        let (offset, size, id_length) = (number(&mut rest)?, number(&mut rest)?, number(&mut rest)?);
        let id = std::str::from_utf8(rest.split_off(..id_length)?).ok()?;
        let code = bundle.get(offset..offset.checked_add(size)?)?;
        entries.extend(super::code_object::architecture(id).map(|target| (target, code)));
    }
    Some(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_reads_back_and_no_part_of_one_does() {
        let bundle = write(&[("gfx90a".into(), b"one"), ("gfx1100".into(), b"two")]);
        assert_eq!(read(&bundle).unwrap(), [("gfx90a", &b"one"[..]), ("gfx1100", b"two")]);
        assert!((0..bundle.len()).all(|length| read(&bundle[..length]).is_none()));
    }
}
