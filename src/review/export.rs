//! The zip for a pull request: the originals, the port, the diff between them, and a report.

use super::{Layout, Review, markdown};
use percent_encoding::percent_encode_byte;
use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::path::Path;
use waveport::{Error, PortedText};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const REPORT: &str = "migration_report.md";

pub struct Export {
    pub zip: Vec<u8>,
    /// About the diff. The report in the zip has them too.
    pub warnings: Vec<String>,
}

/// The same port gives the same bytes.
pub fn export(review: &Review, texts: &[PortedText], layout: &Layout) -> Result<Export, Error> {
    let mut entries = BTreeMap::new();
    for text in texts {
        entries.insert(entry_name("port", &text.output), text.text.clone());
        let Some(path) = text.original.as_ref().map(|it| &it.path) else { continue };
        let saved = std::fs::read(path).map_err(|source| Error::Io { path: path.clone(), source })?;
        let (folder, name) = layout.within(path).map_or(("external", &*text.output), |it| ("original", it));
        entries.insert(entry_name(folder, name), saved);
    }
    let migration = layout.migration(texts);
    entries.insert(REPORT.to_owned(), markdown::report(review, &migration).into_bytes());
    entries.insert("migration.diff".to_owned(), migration.diff);
    entries.extend(migration.touched.into_iter().map(|(path, saved)| (entry_name("original", &path), saved)));
    let zip = zip(&entries).map_err(|error| Error::Tool(format!("cannot make the export: {error}")))?;
    Ok(Export { zip, warnings: migration.warnings })
}

/// Whether a file is a zip that [`export`] made.
pub fn is_export(bytes: &[u8]) -> bool {
    ZipArchive::new(Cursor::new(bytes)).is_ok_and(|zip| zip.index_for_name(REPORT).is_some())
}

/// A byte that some program would take for a separator or a command is written as `%XX`.
fn entry_name(folder: &str, path: &Path) -> String {
    let mut name = format!("{folder}/");
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter.is_control() || matches!(letter, '\\' | '%') {
                true => name.extend(letter.to_string().bytes().map(percent_encode_byte)),
                false => name.push(letter),
            }
        }
        name.extend(chunk.invalid().iter().copied().map(percent_encode_byte));
    }
    name
}

fn zip(entries: &BTreeMap<String, Vec<u8>>) -> zip::result::ZipResult<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options =
        SimpleFileOptions::default().last_modified_time(zip::DateTime::default()).unix_permissions(0o644);
    for (name, bytes) in entries {
        zip.start_file(name, options)?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::ffi::OsStrExt;

    #[test]
    fn a_name_cannot_leave_its_folder_on_any_system() {
        let name = std::ffi::OsStr::from_bytes(b"d/..\\..\\\xc3\xa9\n\xff%.cu");
        assert_eq!(entry_name("port", Path::new(name)), "port/d/..%5C..%5Cé%0A%FF%25.cu");
    }
}
