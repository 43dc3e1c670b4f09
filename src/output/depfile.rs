//! The file from which Make and Ninja learn what a run has read.

use super::Output;
use crate::project::{File, Project};
use crate::{Error, Options, files};
use indexmap::IndexSet;
use std::collections::{HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use waveport_ir::FileRole;

/// What stands between the sources of a rule.
const SEPARATOR: &str = " \\\n  ";

pub(super) fn check_destination(options: &Options) -> Result<(), Error> {
    let path = options.depfile.as_deref().filter(|_| !options.force);
    path.map_or(Ok(()), |path| files::refuse_foreign("--depfile", path, is_depfile, files::FORCE_ADVICE))
}

/// Ninja allows no comment that could mark it. Its form does: it has no recipe, and an empty rule for each source.
fn is_depfile(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text).replace(SEPARATOR, "\0");
    let (mut sources, mut empty_rules) = (HashSet::new(), HashSet::new());
    for line in text.lines() {
        match (line.split_once(": "), line.strip_suffix(':')) {
            (Some((_, listed)), _) => sources.extend(listed.split('\0')),
            (None, Some(target)) => empty_rules.extend([target]),
            (None, None) => return false,
        }
    }
    sources == empty_rules
}

impl Output<'_> {
    /// One rule for each unit, or one in all for a target that the user names.
    pub fn write_depfile(&self, project: &Project) -> Result<(), Error> {
        let Some(path) = &self.options.depfile else { return Ok(()) };
        if self.is_input(path) {
            return Err(Error::Usage(format!("the depfile would overwrite the input {}", path.display())));
        }
        let read = |files: Vec<&File>| -> Vec<PathBuf> {
            files.into_iter().map(spelling).chain(project.option_files.iter().cloned()).collect()
        };
        let rules = match &self.options.depfile_target {
            Some(target) => vec![(vec![target.clone()], read(project.files.iter().collect()))],
            None => {
                let mut outputs = self.outputs_by_origin();
                let tops =
                    project.files.iter().filter(|file| file.role != FileRole::Included || !file.is_included);
                let rule = |file: &File| {
                    let mut targets = outputs.remove(&self.origins.named(&file.name)?.path)?;
                    // Ninja wants the first to be its rule's first.
                    targets.sort_by_key(|target| !target.ends_with(&file.output));
                    Some((targets, read(project.files_of(file))))
                };
                tops.filter_map(rule).collect()
            }
        };
        let mut text = Vec::new();
        for (targets, sources) in &rules {
            let [targets, sources] =
                [targets, sources].map(|paths| paths.iter().map(|it| escaped(it)).collect::<Vec<_>>());
            text.extend(
                [&targets.join(&b' ')[..], b": ", &sources.join(SEPARATOR.as_bytes()), b"\n"].concat(),
            );
        }
        // Without a rule of its own, a header that is deleted would stop Make.
        for source in rules.iter().flat_map(|(_, sources)| sources).collect::<IndexSet<_>>() {
            text.extend([&escaped(source)[..], b":\n"].concat());
        }
        files::write(path, &text).map_err(Error::io(path))
    }

    fn outputs_by_origin(&self) -> HashMap<String, Vec<PathBuf>> {
        let mut outputs = HashMap::<_, Vec<_>>::new();
        for (name, entry) in &self.state().produced {
            if let Some(origin) = entry.as_ref().and_then(|entry| entry.origin.clone()) {
                outputs.entry(origin).or_default().push(self.options.output.join(name));
            }
        }
        outputs
    }
}

/// Build tools compare paths as text, so the user's own is best, unless a link and `..` have misled it.
pub fn spelling(file: &File) -> PathBuf {
    let named = Path::new(&file.name);
    if files::id(named) == files::id(&file.path) { named } else { &file.path }.to_owned()
}

pub fn escaped(path: &Path) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b' ' | b'\t' | b'#' | b':' => vec![b'\\', byte],
        b'$' => b"$$".to_vec(),
        _ => vec![byte],
    };
    path.as_os_str().as_bytes().iter().flat_map(escape).collect()
}
