//! Turns what clang says about a port into findings about the user's own files.

mod causes;
pub mod leniency;
pub mod mends;

pub use causes::CRASH_ADVICE;

use crate::files::normalise;
use crate::project::{File, Locator, Project};
use std::path::{Path, PathBuf};
use waveport_ir::{Finding, FindingId, Location};

/// An error or a warning from clang or libclang.
#[derive(Debug, Default, PartialEq)]
pub struct Diagnostic {
    pub message: String,
    /// The text of its notes, which often hold the cause.
    pub notes: String,
    /// The flag that turns a warning on, such as `-Wregister`.
    pub option: String,
    /// Its own place, then those of its notes and includes: file, line and column.
    pub places: Vec<(PathBuf, usize, usize)>,
}

impl Diagnostic {
    /// Reads clang's standard error. Text with no error in it becomes one diagnostic.
    pub fn parse_all(text: &str) -> Vec<Self> {
        let mut found: Vec<Self> = Vec::new();
        let (mut includers, mut is_in_warning) = (Vec::new(), false);
        // A note names the line that uses a template, which says more than the line that includes it.
        let mut places_before_includers = 0;
        for line in text.lines() {
            let error = ["fatal error: ", "error: "].into_iter().find_map(|marker| line.split_once(marker));
            if let Some(includer) = line.strip_prefix("In file included from ") {
                includers.splice(0..0, place(&format!("{includer}1")));
            } else if line.contains(": warning: ") {
                is_in_warning = true;
                includers.clear();
            } else if let Some((at, note)) = line.split_once(": note: ") {
                if let Some(last) = found.last_mut().filter(|_| !is_in_warning) {
                    if let Some(place) = place(at) {
                        last.places.insert(places_before_includers, place);
                        places_before_includers += 1;
                    }
                    last.notes.push_str(note);
                }
                includers.clear();
            } else if let Some((at, message)) = error {
                is_in_warning = false;
                let own = place(at.trim_end_matches([':', ' ']));
                places_before_includers = usize::from(own.is_some());
                let places = own.into_iter().chain(includers.drain(..)).collect();
                found.push(Self { message: message.to_owned(), places, ..Self::default() });
            }
        }
        if found.is_empty() {
            found.push(Self {
                message: text.lines().next().unwrap_or_default().to_owned(),
                ..Self::default()
            });
        }
        found
    }

    pub fn is_missing_header(&self) -> bool {
        causes::recognise(&self.message).is_some_and(|(id, _)| id == FindingId::MissingHeader)
    }

    /// The header that it says was not found.
    pub fn missing_header(&self) -> Option<&str> {
        missing_header(&self.message)
    }

    pub fn blames_precompiled_header(&self) -> bool {
        ["precompiled", "PCH", "AST file"].iter().any(|word| self.message.contains(word))
            && self.places.is_empty()
    }

    /// `root` is the folder that holds the port. This is the first place in a file of the user's.
    pub fn location(&self, project: &Project, root: &Path, unit: &File) -> Location {
        let locate = |(path, line, column): &(PathBuf, usize, usize)| {
            let file = project.file_at(&normalise(path.strip_prefix(root).unwrap_or(path)))?;
            Some(Locator::new(file).position(*line, *column))
        };
        self.places.iter().find_map(locate).unwrap_or_else(|| Location::whole_file(&unit.name))
    }

    /// `id` is for an error whose cause is not recognised.
    pub fn finding(&self, id: FindingId, project: &Project, root: &Path, unit: &File) -> Finding {
        if let Some((message, advice)) = causes::library_fault(&self.message) {
            return Finding::error(id, self.location(project, root, unit), message, advice);
        }
        let message = self.message.replace(&format!("{}/", root.display()), "");
        let (id, advice) = causes::recognise(&format!("{message} {}", self.notes)).unwrap_or(match id {
            FindingId::CodegenError => (id, "LLVM cannot generate this for the target; rewrite it"),
            _ => {
                (id, "clang rejects the port of this code; check the -I, -D and --std options, or rewrite it")
            }
        });
        Finding::error(id, self.location(project, root, unit), message, advice)
    }
}

/// The header that a message of clang's says was not found.
pub fn missing_header(message: &str) -> Option<&str> {
    Some(message.strip_prefix('\'')?.split_once("' file not found")?.0)
}

fn place(text: &str) -> Option<(PathBuf, usize, usize)> {
    let mut parts = text.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some((parts.next()?.into(), line, column))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_in_a_library_keeps_the_places_that_lead_to_it() {
        let text = "In file included from a.hip:3:\n/x/lib.h:7:9: error: no type: 'T'\na.hip:12:5: note: here\n1 error";
        let places = vec![("/x/lib.h".into(), 7, 9), ("a.hip".into(), 12, 5), ("a.hip".into(), 3, 1)];
        assert_eq!(
            Diagnostic::parse_all(text),
            [Diagnostic {
                message: "no type: 'T'".into(),
                notes: "here".into(),
                option: String::new(),
                places
            }]
        );
    }
}
