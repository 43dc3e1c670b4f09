//! The one writer of the output folder. It writes what changed, keeps what the user edited, or only compares.

mod code;
pub mod depfile;
mod difference;
mod dumps;
mod hiding;
mod listings;
mod origins;
mod shared_files;
mod stale;

pub use code::WrittenCode;
pub use difference::Difference;
pub use dumps::StagedDumps;
pub use shared_files::Claim;

use crate::project::Project;
use crate::record::{self, COMPILE_COMMANDS, Entries, Entry, Journal, Lock};
use crate::{Error, Options, Stage, files};
use origins::Origins;
use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use waveport_ir::{Finding, FindingId, Location};

const MANIFEST: &str = "manifest.json";

pub struct Output<'a> {
    pub options: &'a Options,
    /// The record as this run found it.
    recorded: Entries,
    origins: Origins,
    inputs: Vec<PathBuf>,
    input_ids: OnceLock<HashSet<files::Id>>,
    token: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    journal: Option<Journal>,
    /// What this run yields, by path. `None` for a file that it could not write.
    produced: BTreeMap<String, Option<Entry>>,
    /// The names of the units whose jobs met with an accident, such as a crash or a full disk.
    interrupted: HashSet<String>,
    changes: Changes,
}

#[derive(Debug, Default)]
pub struct Changes {
    /// How many files.
    pub removed: usize,
    pub differences: Vec<Difference>,
    /// Of the record and of each file in it, by name. `None` unless this run has yielded them all.
    pub hashes: Option<BTreeMap<String, String>>,
}

enum Refusal {
    Io(io::Error),
    IsInput,
    Edited,
    /// Another run wrote the file from this other source.
    Taken(String),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl<'a> Output<'a> {
    /// Fails early, before any time is spent on compiling.
    pub fn open(options: &'a Options, project: &Project) -> Result<Self, Error> {
        depfile::check_destination(options)?;
        let output = Self::at(options, project)?;
        output.refuse_to_replace_other_sources(project)?;
        Ok(output)
    }

    fn at(options: &'a Options, project: &Project) -> Result<Self, Error> {
        let folder = &options.output;
        let writes = options.stage >= Stage::CodegenAndJit && !options.compare;
        if writes {
            fs::create_dir_all(folder).map_err(Error::io(folder))?;
        }
        let mut origins =
            if writes || options.compare { Origins::of(options, project) } else { Origins::default() };
        let recorded = match (writes, options.compare) {
            (true, _) => Lock::take(folder).update(|_| {}),
            (_, true) => record::load(folder),
            _ => Ok(Entries::new()),
        };
        let mut recorded = recorded.map_err(Error::io(&folder.join(record::RECORD)))?;
        origins.migrate(&mut recorded);
        origins.follow_moves(project, &recorded);
        Ok(Self {
            options,
            recorded,
            origins,
            inputs: project
                .files
                .iter()
                .map(|file| &file.path)
                .chain(&project.option_files)
                .cloned()
                .collect(),
            input_ids: OnceLock::new(),
            token: files::token(),
            state: Mutex::default(),
        })
    }

    /// `path` is within the folder, and `source` names the input that the bytes come from.
    pub fn write(&self, path: &Path, bytes: &[u8], source: &str) -> Result<(), Box<Finding>> {
        self.put(path, bytes, Some(source), self.lock_if_shared().as_ref())
    }

    /// Returns whether the file is gone. One that is not as waveport wrote it stays.
    pub fn remove(&self, path: &Path) -> bool {
        let (name, place) = (record::name(path), self.options.output.join(path));
        let Ok(old) = fs::read(&place) else { return true };
        if self.recorded_as(&name, &old).is_none() || self.is_input(&place) {
            return false;
        }
        if self.options.compare {
            self.state().changes.differences.push(Difference::between(place, Some(&old), None));
        } else if fs::remove_file(&place).is_ok() {
            let mut folders = path.ancestors().skip(1).filter(|folder| folder.file_name().is_some());
            let _ = folders.try_for_each(|folder| fs::remove_dir(self.options.output.join(folder)));
            self.state().changes.removed += 1;
        }
        true
    }

    /// Brings the record up to date.
    pub fn finish(self) -> Result<Changes, Error> {
        let writes = self.writes();
        let State { journal, produced, mut changes, .. } =
            self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        let folder = &self.options.output;
        if writes {
            let lock = Lock::take(folder);
            let updated = lock.update(|entries| {
                for (name, entry) in &self.recorded {
                    if !produced.contains_key(name) && !folder.join(name).exists() {
                        entries.remove(name);
                    } else if let Some(stored) =
                        entries.get_mut(name).filter(|stored| stored.source.is_some())
                    {
                        // It is of version 1, and this run may have migrated it.
                        stored.clone_from(entry);
                    }
                }
                for (name, entry) in produced.iter().filter_map(|(name, entry)| Some((name, entry.as_ref()?)))
                {
                    // Another run may have written it since, even with the bytes that were recorded before.
                    if entries.get(name).is_none_or(|it| it != entry && record::holds(folder, name, entry)) {
                        entries.insert(name.clone(), entry.clone());
                    }
                }
            });
            let entries = updated.map_err(Error::io(&folder.join(record::RECORD)))?;
            let own = produced.iter().map(|(name, entry)| (name, entry.as_ref()));
            let is_all_own = own.eq(entries.iter().map(|(name, entry)| (name, Some(entry))));
            changes.hashes = (is_all_own && self.options.settings().needs_clang())
                .then(|| record::hashes(entries))
                .flatten();
            journal.into_iter().for_each(Journal::remove);
        }
        changes.differences.sort_by(|a, b| a.path.cmp(&b.path));
        changes.differences.dedup();
        Ok(changes)
    }

    fn writes(&self) -> bool {
        self.options.stage >= Stage::CodegenAndJit && !self.options.compare
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs that share the folder take turns, so that each sees whose file it would replace.
    fn lock_if_shared(&self) -> Option<Lock<'_>> {
        (self.options.merge && !self.options.compare).then(|| Lock::take(&self.options.output))
    }

    fn put(
        &self,
        path: &Path,
        bytes: &[u8],
        source: Option<&str>,
        lock: Option<&Lock<'_>>,
    ) -> Result<(), Box<Finding>> {
        let (name, place) = (record::name(path), self.options.output.join(path));
        let entry = self.origins.entry(&name, bytes, source);
        let result = self.try_put(&name, &place, bytes, &entry, lock);
        self.state().produced.insert(name, result.is_ok().then_some(entry));
        result.map_err(|refusal| Box::new(refusal.finding(&place, source)))
    }

    fn try_put(
        &self,
        name: &str,
        place: &Path,
        bytes: &[u8],
        entry: &Entry,
        lock: Option<&Lock<'_>>,
    ) -> Result<(), Refusal> {
        let old = match fs::read(place) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            old => Some(old?),
        };
        if self.options.compare {
            let (old, new) =
                (old.as_deref().map(|old| record::portable(name, old)), record::portable(name, bytes));
            if old.as_ref() != Some(&new) {
                let difference = Difference::between(place.to_owned(), old.as_deref(), Some(&new));
                self.state().changes.differences.push(difference);
            }
            return Ok(());
        }
        match old {
            Some(old) if old == bytes => return Ok(()),
            Some(_) if self.is_input(place) => return Err(Refusal::IsInput),
            Some(old) if !self.options.force && record::hash(name, &old) != entry.blake3 => {
                let author = self.author(name, place, &old, lock).ok_or(Refusal::Edited)?;
                let [other, own] = [&author, entry].map(|entry| self.origins.source_of(entry));
                if let (true, Some(other), Some(own)) = (self.options.merge, other, own)
                    && files::id(&other).is_some_and(|id| Some(id) != files::id(&own))
                {
                    return Err(Refusal::Taken(files::display(&files::from_here(&other))));
                }
            }
            _ => {}
        }
        self.note(name, entry)?;
        Ok(files::replace(place, bytes, &self.token)?)
    }

    fn note(&self, name: &str, entry: &Entry) -> io::Result<()> {
        match &mut self.state().journal {
            Some(journal) => journal.note(name, entry),
            empty => empty.insert(Journal::create(&self.options.output, &self.token)?).note(name, entry),
        }
    }

    fn recorded_as(&self, name: &str, bytes: &[u8]) -> Option<&Entry> {
        self.recorded.get(name).filter(|entry| entry.blake3 == record::hash(name, bytes))
    }

    /// The entry of the run that wrote `old`, which may have started after this one.
    fn author(&self, name: &str, place: &Path, old: &[u8], lock: Option<&Lock<'_>>) -> Option<Entry> {
        self.recorded_as(name, old).cloned().or_else(|| match lock {
            Some(lock) => lock.author(name, old),
            None => Lock::take(&self.options.output).author(name, &fs::read(place).ok()?),
        })
    }

    /// By whatever links it is reached.
    fn is_input(&self, path: &Path) -> bool {
        let inputs =
            || self.input_ids.get_or_init(|| self.inputs.iter().filter_map(|it| files::id(it)).collect());
        files::id(path).is_some_and(|id| inputs().contains(&id))
    }
}

impl Refusal {
    fn finding(self, place: &Path, source: Option<&str>) -> Finding {
        use FindingId::{EditedOutput, UnwritableOutput};
        let place = files::display(place);
        let (id, message, advice) = match self {
            Self::Io(error) => (
                UnwritableOutput,
                format!("cannot write {place}: {error}"),
                "check the folder's permissions and the free space",
            ),
            Self::IsInput => {
                (UnwritableOutput, format!("{place} is an input"), "choose another output folder")
            }
            Self::Edited => (
                EditedOutput,
                format!("{place} was edited by hand, or is not waveport's, so it is kept as it is"),
                "move the change into the source, or pass --force to overwrite it",
            ),
            Self::Taken(other) => (
                UnwritableOutput,
                format!("{place} is also the output of {other}"),
                "give every run a --root that holds both, or compile them into different folders",
            ),
        };
        Finding::error(id, Location::whole_file(source.unwrap_or(&place)), message, advice)
    }
}
