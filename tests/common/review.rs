//! Reads exports and reports back.

use super::{Outcome, Sandbox};
use serde_json::Value;
use std::process::Command;

/// Unpacks a zip, and checks that every entry stays inside it.
pub fn unzipped(bytes: &[u8]) -> Sandbox {
    let (sandbox, mut zip) = (Sandbox::with(&[]), zip::ZipArchive::new(std::io::Cursor::new(bytes)).unwrap());
    for index in 0..zip.len() {
        let (mut entry, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        let name = String::from_utf8(entry.name_raw().to_vec()).unwrap();
        assert!(name.split('/').all(|part| !matches!(part, "" | "." | "..")), "{name}");
        assert!(!name.contains(|it: char| it == '\\' || it.is_control()), "{name}");
        std::io::copy(&mut entry, &mut bytes).unwrap();
        sandbox.write(&name, bytes);
    }
    sandbox
}

/// Runs `git apply` on an export's diff, in `folder`.
#[track_caller]
pub fn apply(export: &Sandbox, folder: &std::path::Path) {
    Outcome::of(Command::new("git").arg("apply").arg(export.path("migration.diff")).current_dir(folder))
        .expect(0);
}

/// A block of JSON in a report.
pub fn embedded(page: &str, id: &str) -> Value {
    let rest = page.split_once(&format!("id=\"{id}\">")).unwrap().1;
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// The one element of an array that has this field.
#[track_caller]
pub fn with<'a>(array: &'a Value, field: &str, value: &str) -> &'a Value {
    let found: Vec<_> = array.as_array().unwrap().iter().filter(|it| it[field] == value).collect();
    assert_eq!(found.len(), 1, "{field} {value} in {array}");
    found[0]
}
