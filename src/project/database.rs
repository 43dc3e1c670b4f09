//! Reads `compile_commands.json`, which says how the user's build compiles each file.

use super::flags::Build;
use super::inputs::{Origin, is_source};
use super::{command, unreadable, windows};
use crate::{Error, Options, files};
use indexmap::IndexMap;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use waveport_ir::Finding;

pub const RECONFIGURE: &str =
    "configure the build in this checkout and on this machine, so that it writes the database again";

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

#[derive(Default)]
pub struct Database {
    /// By the file's resolved path.
    entries: IndexMap<PathBuf, Vec<Entry>>,
    /// The database, and the response files read so far.
    pub read: BTreeSet<PathBuf>,
}

impl Database {
    /// `path` is the file, or the folder that holds it.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let path = if path.is_dir() { path.join("compile_commands.json") } else { path.to_owned() };
        let text = std::fs::read(&path).map_err(Error::io(&path))?;
        let listed: Vec<Entry> =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&text).0).map_err(|error| {
                Error::Usage(format!("{} is not a compilation database: {error}", path.display()))
            })?;
        let mut entries = IndexMap::<_, Vec<_>>::new();
        for mut entry in listed {
            entry.directory = windows::join(path.parent().unwrap_or(&path), &entry.directory);
            entry.file = windows::join(&entry.directory, &entry.file);
            entries
                .entry(entry.file.canonicalize().unwrap_or_else(|_| entry.file.clone()))
                .or_default()
                .push(entry);
        }
        Ok(Self { entries, read: BTreeSet::from([path]) })
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.entries.values().filter_map(|entries| Some(entries.first()?.file.as_path()))
    }

    /// A database that lists none of the units was made for other files, and going on would lose every `-D`.
    pub fn refuse_if_unrelated(&self, path: &Path, inputs: &[Origin]) -> Result<(), Error> {
        let units = || inputs.iter().filter(|origin| is_source(&origin.path));
        // The CUDA's build does not list a port that was made by hand.
        let is_served = |unit: &Origin| {
            unit.is_verbatim || unit.path.canonicalize().is_ok_and(|path| self.entries.contains_key(&path))
        };
        let Some(first) = units().next().filter(|_| !units().any(is_served)) else { return Ok(()) };
        let namesake = units().find_map(|unit| {
            Some((unit, self.files().find(|file| file.file_name() == unit.path.file_name())?))
        });
        let cause = match namesake.or(self.files().next().map(|file| (first, file))) {
            Some((unit, listed)) => format!("it lists {}, and not {}", listed.display(), unit.path.display()),
            None => "it is empty".to_owned(),
        };
        Err(Error::Usage(format!("{} has no command for any input: {cause}; {RECONFIGURE}", path.display())))
    }

    /// One for each command that the file has. `name` is for the finding.
    pub fn builds(
        &mut self,
        path: &Path,
        name: &Path,
        options: &Options,
    ) -> Result<Vec<Arc<Build>>, Box<Finding>> {
        let own = options.command.clone().map(|words| {
            vec![Entry {
                directory: PathBuf::new(),
                file: path.to_owned(),
                arguments: Some(words),
                command: None,
            }]
        });
        let listed = || (!self.entries.is_empty()).then(|| self.entries.get(&path.canonicalize().ok()?))?;
        let build = |entry: &Entry| {
            command::read(entry.words()?, &entry.directory, options, &mut self.read).map(Arc::new)
        };
        own.as_ref().or_else(listed).into_iter().flatten().map(build).collect::<io::Result<_>>().map_err(
            |error| {
                let mut finding = unreadable(&files::display(name), "");
                finding.message = format!("cannot read its compile command: {error}");
                finding.advice = "configure the build again, or leave the file out with --exclude".to_owned();
                Box::new(finding)
            },
        )
    }
}

impl Entry {
    fn words(&self) -> io::Result<Vec<String>> {
        match (&self.arguments, &self.command) {
            (Some(arguments), _) => {
                windows::translate(arguments).unwrap_or_else(|| without_shell(arguments.clone()))
            }
            (None, Some(line)) => {
                windows::translate(&windows::split(line)).unwrap_or_else(|| shell_words(line))
            }
            (None, None) => Err(io::Error::other("it has neither `arguments` nor `command`")),
        }
    }
}

/// A variable may stand for any option, so a command that still has one cannot be read.
fn shell_words(line: &str) -> io::Result<Vec<String>> {
    match line.split_whitespace().find(|word| word.starts_with(['$', '`'])) {
        Some(word) => Err(io::Error::other(format!("{word} has not been expanded"))),
        None => without_shell(command::split(line)?),
    }
}

/// The compiler's own command, if `sh -c` or the like runs it.
fn without_shell(words: Vec<String>) -> io::Result<Vec<String>> {
    match &words[..] {
        [program, option, script, ..] if program.ends_with("sh") && option == "-c" => shell_words(script),
        _ => Ok(words),
    }
}
