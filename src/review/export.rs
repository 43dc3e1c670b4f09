//! The zip for a pull request: the originals, the port, the diff between them, and a report.

use super::{Review, markdown, patch};
use percent_encoding::percent_encode_byte;
use std::collections::{BTreeMap, HashSet};
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use waveport::{Error, Options, PortedText};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// Where the port belongs among the user's files. Both paths are absolute.
pub struct Layout {
    /// The folder that the diff is applied in.
    base: PathBuf,
    /// The folder, at or under that, whose layout the output has.
    top: PathBuf,
}

impl Layout {
    /// git reads a diff's paths from the top of the repository. Without one, the user is where they ran waveport.
    pub fn of(options: &Options, texts: &[PortedText]) -> Self {
        let parent = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
        let folder = |path: &PathBuf| if path.is_dir() { path.canonicalize().ok() } else { parent(path) };
        let folders: Vec<_> = match (&options.root, &options.inputs[..]) {
            (Some(root), _) => folder(root).into_iter().collect(),
            (None, []) => texts.iter().filter_map(|text| parent(&text.original.as_ref()?.path)).collect(),
            (None, inputs) => inputs.iter().filter_map(folder).collect(),
        };
        let here = std::env::current_dir().unwrap_or_default();
        let holds_all = |folder: &&Path| folders.iter().all(|it| it.starts_with(folder));
        let top = folders.first().and_then(|first| first.ancestors().find(holds_all)).unwrap_or(&here);
        let repository = top.ancestors().find(|folder| folder.join(".git").exists());
        let base = repository.or(top.starts_with(&here).then_some(&here)).unwrap_or(top);
        Self { base: base.to_owned(), top: top.to_owned() }
    }

    /// For files that lie in one folder, and belong to nothing around it.
    pub fn flat(folder: &Path) -> Self {
        Self { base: folder.to_owned(), top: folder.to_owned() }
    }

    fn within<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(&self.base).ok()
    }
}

/// The same port gives the same bytes.
pub fn export(review: &Review, texts: &[PortedText], layout: &Layout) -> Result<Vec<u8>, Error> {
    let (mut entries, mut originals) = (BTreeMap::new(), BTreeMap::new());
    for text in texts {
        entries.insert(entry_name("port", &text.output), text.text.clone());
        let Some(original) = &text.original else { continue };
        // The diff must match the file as it is saved, which may be in UTF-16.
        let saved = std::fs::read(&original.path)
            .map_err(|source| Error::Io { path: original.path.clone(), source })?;
        let name = match layout.within(&original.path) {
            Some(path) => entry_name("original", path),
            None => entry_name("external", &text.output),
        };
        entries.insert(name, saved.clone());
        originals.extend(layout.within(&original.path).map(|path| (path, saved)));
    }
    let top = layout.within(&layout.top).unwrap_or(Path::new(""));
    entries.insert("migration.diff".to_owned(), diff(texts, &originals, layout, top));
    entries.insert("migration_report.md".to_owned(), markdown::report(review, top).into_bytes());
    zip(&entries).map_err(|error| Error::Tool(format!("cannot make the export: {error}")))
}

/// A `.cu` file becomes its port. A header is changed where it lies, or else stays, and its port is a new file.
fn diff(texts: &[PortedText], originals: &BTreeMap<&Path, Vec<u8>>, layout: &Layout, top: &Path) -> Vec<u8> {
    let targets: HashSet<_> = texts.iter().map(|text| top.join(&text.output)).collect();
    let mut diff = Vec::new();
    for text in texts {
        let target = top.join(&text.output);
        // To git, the text of a link is the path that it holds.
        let source = text.original.as_ref().filter(|it| !it.path.is_symlink());
        let source = source.and_then(|it| layout.within(&it.path));
        let renamed = source.filter(|it| it.extension() != target.extension() && !targets.contains(*it));
        let old = originals.get_key_value(&*target).or_else(|| originals.get_key_value(renamed?));
        patch::add_file(&mut diff, old.map(|(path, text)| (*path, &**text)), (&target, &text.text));
    }
    diff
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
