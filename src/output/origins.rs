//! Says which source each output comes from, in terms that depend neither on the current folder nor on how the user
//! spelled the inputs.

use crate::project::{File, Project, identity};
use crate::record::{self, Entries, Entry};
use crate::{Options, files};
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use waveport_ir::FileRole;

/// The record's terms for one of this run's sources.
pub struct Origin {
    /// See [`Entry::origin`].
    pub path: String,
    /// See [`Entry::inputs`].
    pub inputs: String,
    /// See [`Entry::options`].
    options: String,
}

impl Origin {
    /// Whether a file was made from the text and under the options that the source has now.
    pub fn accounts_for(&self, entry: &Entry) -> bool {
        entry.inputs.as_ref() == Some(&self.inputs)
            && entry.options.as_ref().is_none_or(|it| *it == self.options)
    }
}

#[derive(Default)]
pub struct Origins {
    /// The output folder, resolved.
    folder: PathBuf,
    directories: Vec<Directory>,
    /// Where input directories were before the user moved or renamed them.
    former_directories: BTreeSet<PathBuf>,
    /// By the name that the user knows the source by.
    by_name: HashMap<String, Origin>,
}

/// An input that is a directory.
struct Directory {
    named: PathBuf,
    resolved: PathBuf,
}

impl Origins {
    pub fn of(options: &Options, project: &Project) -> Self {
        let directories = options.inputs.iter().filter(|input| input.is_dir()).filter_map(|input| {
            Some(Directory { named: files::normalise(input), resolved: input.canonicalize().ok()? })
        });
        let mut origins = Self {
            folder: options.output.canonicalize().unwrap_or_default(),
            directories: directories.collect(),
            ..Self::default()
        };
        let (hashes, reach): (Vec<_>, _) =
            (project.files.iter().map(|file| file.hash.name()).collect(), project.reach_by_index());
        let origin = |(index, file): (usize, &File)| {
            // A file that a link brings into a directory must be missed when it leaves that directory.
            let listed = origins.in_directory(Path::new(&file.name));
            let listed = listed.filter(|path| files::id(path) == files::id(&file.path));
            let texts: String = reach(index).into_iter().map(|read| &*hashes[read]).collect();
            let path = origins.spelling(listed.as_ref().unwrap_or(&file.path));
            let meaning = format!("{:?} {}", file.flags.arguments(), options.reassociate);
            let [inputs, options] = [texts, meaning].map(|text| record::hash("", text.as_bytes()));
            (file.name.clone(), Origin { path, inputs, options })
        };
        origins.by_name = project.files.par_iter().enumerate().map(origin).collect();
        origins
    }

    pub fn named(&self, source: &str) -> Option<&Origin> {
        self.by_name.get(source)
    }

    pub fn all(&self) -> impl Iterator<Item = &Origin> {
        self.by_name.values()
    }

    /// The entry for a file of this name and these bytes. `source` names the input behind it.
    pub fn entry(&self, name: &str, bytes: &[u8], source: Option<&str>) -> Entry {
        let origin = source.and_then(|source| self.named(source));
        let options = origin.filter(|_| super::code::is_code(name)).map(|origin| origin.options.clone());
        let (origin, inputs) = origin.map(|origin| (origin.path.clone(), origin.inputs.clone())).unzip();
        Entry { blake3: record::hash(name, bytes), origin, inputs, options, source: None }
    }

    /// Where the source of a recorded file is, or was, from the root of the file system.
    pub fn source_of(&self, entry: &Entry) -> Option<PathBuf> {
        Some(files::normalise(&self.folder.join(entry.origin.as_ref()?)))
    }

    /// Whether a path from [`Self::source_of`] lies in one of the input directories, or where one of them was.
    pub fn is_in_directory(&self, source: &Path) -> bool {
        let current = self.directories.iter().map(|directory| &directory.resolved);
        current.chain(&self.former_directories).any(|directory| source.starts_with(directory))
    }

    /// A directory has moved if it is gone, and one of its units now has the same place and text in an input directory.
    pub fn follow_moves(&mut self, project: &Project, recorded: &Entries) {
        let former_directory = |unit: &File| {
            let (origin, entry) = (self.named(&unit.name)?, recorded.get(&record::name(&unit.output))?);
            let old = self.source_of(entry).filter(|_| entry.inputs.as_ref() == Some(&origin.inputs))?;
            let new = files::normalise(&self.folder.join(&origin.path));
            let inner = self.directories.iter().find_map(|it| new.strip_prefix(&it.resolved).ok())?;
            let directory = old.ancestors().nth(inner.components().count())?;
            (old != new && old.ends_with(inner) && !directory.exists()).then(|| directory.to_owned())
        };
        let units = project.files.iter().filter(|file| file.role == FileRole::Device);
        self.former_directories = units.filter_map(former_directory).collect();
    }

    /// Gives the entries of version 1 their origins. Their paths start in the folder where that run was started,
    /// which is taken to be the current one only if some of them lead to a file from here.
    pub fn migrate(&self, entries: &mut Entries) {
        let named = || entries.values().filter_map(|entry| entry.source.as_deref()).map(Path::new);
        let is_from_here = named().any(|source| source.is_relative() && source.exists());
        let here = std::env::current_dir().unwrap_or_default();
        for entry in entries.values_mut() {
            if let Some(source) = entry.source.take_if(|source| is_from_here || source.starts_with('/')) {
                let source = Path::new(&source);
                let path = self.in_directory(source).or_else(|| identity(source).ok());
                entry.origin = Some(self.spelling(&path.unwrap_or(files::normalise(&here.join(source)))));
            }
        }
    }

    /// With the input directory that it starts with resolved, and no more.
    fn in_directory(&self, named: &Path) -> Option<PathBuf> {
        self.directories.iter().find_map(|directory| {
            let rest = named.strip_prefix(&directory.named).ok()?;
            record::is_inside(rest).then(|| directory.resolved.join(rest))
        })
    }

    /// A path from the output folder is the same in every checkout, unless the two share no folder but the root.
    fn spelling(&self, source: &Path) -> String {
        fn top(path: &Path) -> Option<Component<'_>> {
            path.components().nth(1)
        }
        let relative =
            pathdiff::diff_paths(source, &self.folder).filter(|_| top(source) == top(&self.folder));
        files::display(relative.as_deref().unwrap_or(source))
    }
}
