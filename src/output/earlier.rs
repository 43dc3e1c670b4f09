//! Takes over a folder that waveport wrote before it kept a record.
//!
//! Nothing there says which files were edited, so only those are adopted that cannot have been.

use super::record::{self, Entries, Entry};
use super::{COMPILE_COMMANDS, MANIFEST};
use crate::project::{INCLUDE_DIR, Project};
use crate::{Options, files, support};
use std::fs;
use std::path::Path;
use std::time::SystemTime;
use waveport_ir::{FileRole, FindingId, Manifest};

/// Empty if the folder has a record, or no manifest.
pub fn adopted(options: &Options, project: &Project) -> Entries {
    let (folder, mut entries) = (&options.output, Entries::new());
    let manifest = (!folder.join(record::RECORD).exists()).then(|| json::<Manifest>(folder, MANIFEST));
    let Some(manifest) = manifest.flatten() else { return entries };
    let finished = finished(folder, &manifest).filter(|_| !options.merge);
    let is_untouched = |name: &str| modified(folder, name).zip(finished).is_some_and(|(at, end)| at <= end);
    let mut adopt = |name: &str, source: Option<&String>, is_ours: &dyn Fn(&[u8]) -> bool| {
        if let Some(bytes) = fs::read(folder.join(name)).ok().filter(|bytes| is_ours(bytes)) {
            entries.insert(
                name.to_owned(),
                Entry { blake3: record::hash(name, &bytes), source: source.cloned() },
            );
        }
    };
    adopt(MANIFEST, None, &|_| true);
    adopt(COMPILE_COMMANDS, None, &|_| is_untouched(COMPILE_COMMANDS));
    for listed in &manifest.files {
        let Some(file) = project.file_at(Path::new(&listed.output)) else { continue };
        let is_exact_port = |bytes: &[u8]| file.port().is_ok_and(|port| port == bytes);
        adopt(&listed.output, Some(&file.name), &|it| is_untouched(&listed.output) || is_exact_port(it));
        for code in listed.code_objects.iter().filter(|code| record::is_inside(&code.path)) {
            adopt(&code.path, Some(&file.name), &|bytes| bytes.starts_with(b"\x7fELF"));
        }
    }
    for header in support::closure(project.files.iter().flat_map(|file| file.support.iter().copied())) {
        let name = format!("{INCLUDE_DIR}/{header}");
        adopt(&name, None, &|_| support::text(header).is_some() && is_untouched(&name));
    }
    entries
}

/// When the run ended that wrote the ports and then both listings. `None` if times say nothing: the folder is a
/// copy, the listings are of different runs, or the run left a file as it was.
fn finished(folder: &Path, manifest: &Manifest) -> Option<SystemTime> {
    let commands: Vec<serde_json::Value> = json(folder, COMPILE_COMMANDS)?;
    let here = files::display(&folder.canonicalize().ok()?);
    let units = manifest.files.iter().filter(|file| file.role != FileRole::Included);
    let listed = commands.iter().map(|it| (it["directory"].as_str(), it["file"].as_str()));
    let mut ids = manifest.findings.iter().map(|finding| finding.id);
    let is_whole = listed.eq(units.map(|file| (Some(&*here), Some(&*file.output))))
        && !ids.any(|id| matches!(id, FindingId::EditedOutput | FindingId::UnwritableOutput));
    modified(folder, MANIFEST).min(modified(folder, COMPILE_COMMANDS)).filter(|_| is_whole)
}

fn json<T: serde::de::DeserializeOwned>(folder: &Path, name: &str) -> Option<T> {
    serde_json::from_slice(&fs::read(folder.join(name)).ok()?).ok()
}

fn modified(folder: &Path, name: &str) -> Option<SystemTime> {
    folder.join(name).metadata().and_then(|it| it.modified()).ok()
}
