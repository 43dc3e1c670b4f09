//! The user's files as a whole: which they are, what they include, and where their ports go.
//!
//! A project keeps edits and not text, so its memory does not grow with the size of the sources.

pub mod command;
mod computed;
mod conditions;
mod cuda;
mod database;
mod discover;
mod flags;
mod inputs;
mod lambdas;
mod last_error;
mod layer;
mod layout;
mod letter_case;
mod line_marks;
mod locate;
mod missing;
mod part;
mod reach;
mod search;
mod several_commands;
mod statuses;
mod torch;
mod tree;
mod vectors;
mod walk;
mod windows;
mod wiring;

pub use computed::ComputedIncludes;
pub use cuda::{cuda_command, cuda_text, text_path};
pub use flags::{Build, UnitFlags, handle_structs};
pub use inputs::{identity, is_source, refuse_source};
pub use last_error::is_wrapped;
pub use layer::{EditLayer, Tuning};
pub use locate::Locator;
pub use part::Whereabouts;
pub use tree::write_text;

use crate::cache::Key;
use crate::timings::Timings;
use crate::{Error, Options, codec, files, support};
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use waveport_ir::{EditSet, FileRole, Finding, FindingId, Linkage, Location, Repair};
use waveport_port::Frozen;

/// The folder, within the output, that goes on the include path.
pub const INCLUDE_DIR: &str = "include";

/// Behind this name, serde does not try to borrow them.
type HeaderNames = BTreeSet<&'static str>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Project {
    /// Sorted by output path.
    pub files: Vec<File>,
    /// Headers that only include a port which is stored elsewhere, by output path.
    pub forwarders: BTreeMap<PathBuf, String>,
    pub findings: Vec<Finding>,
    /// The compilation database and its response files.
    #[serde(skip)]
    pub option_files: Vec<PathBuf>,
    /// What [`inputs_key`] gave when it was loaded. Only a run with clang has a use for it.
    #[serde(skip)]
    pub inputs_key: Option<Key>,
}

/// What it serialises is in the cache's key. What it skips is in its [`Whereabouts`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    /// As the user would name it.
    #[serde(skip)]
    pub name: String,
    /// With its folder resolved.
    #[serde(skip)]
    pub path: PathBuf,
    /// Within the output folder.
    #[serde(with = "codec::raw_path")]
    pub output: PathBuf,
    pub role: FileRole,
    /// Whether it is HIP already, and taken as it is.
    pub is_verbatim: bool,
    pub is_included: bool,
    /// Whether it is included inside braces, where no support header can be.
    pub is_fragment: bool,
    /// Whether it defines a macro that changes a library's headers, or asks whether they were included.
    pub configures_libraries: bool,
    /// Whether passes may edit it.
    pub is_tunable: bool,
    pub size: usize,
    /// Of the text that its edits were made for.
    pub hash: Key,
    /// The CUDA functions that it calls.
    pub apis: Vec<String>,
    /// Support headers that it names.
    #[serde(deserialize_with = "codec::header_names")]
    pub support: HeaderNames,
    /// For a device unit, what holds of it and of everything that it includes.
    pub unit: UnitFacts,
    /// What its port is compiled with.
    pub flags: UnitFlags,
    /// What the original is compiled with.
    #[serde(skip)]
    pub build: Arc<Build>,
    /// The outputs of the user's files that it includes directly.
    #[serde(with = "codec::raw_paths")]
    pub included: Vec<PathBuf>,
    /// The regions of the exact port that no pass may edit, copy or fuse.
    pub frozen: Frozen,
    /// The lexer's edits and, once the summaries are merged, the repairs.
    pub exact_port: EditSet,
    /// What the passes do to the exact port.
    pub tuning: EditLayer,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnitFacts {
    /// Library headers that the build reads ahead of the including file's code, and that none of the user's macros configures.
    /// `None` if not even HIP's runtime header can be read ahead of the user's text.
    pub fixed_headers: Option<BTreeSet<String>>,
    /// Those that an `#if` decides on, until the preprocessor has been asked which of them this build reads.
    pub possible_headers: BTreeSet<String>,
    /// Set once the summaries are merged.
    pub linkage: Linkage,
}

impl Project {
    pub fn load(options: &Options, timings: &Timings) -> Result<Self, Error> {
        Self::load_knowing(options, &ComputedIncludes::default(), timings)
    }

    pub fn load_knowing(
        options: &Options,
        computed: &ComputedIncludes,
        timings: &Timings,
    ) -> Result<Self, Error> {
        let (inputs, mut findings) = inputs::collect(options)?;
        let inputs_key = options.settings().needs_clang().then(|| inputs.key(&findings));
        let sources = discover::follow_includes(&inputs, computed, timings);
        if options.compile_commands.is_some() {
            findings.extend(several_commands::conflicts(&sources, &inputs));
            findings.extend(missing::hidden_system_headers(&sources));
        }
        if !options.settings().needs_clang() {
            findings.extend(missing::headers(&sources));
        }
        let layout = layout::Layout::plan(&sources, &mut findings);
        let mut project = wiring::connect(sources, layout, findings);
        if options.compile_commands.is_some() {
            project.findings.extend(missing::commands(&project.files, &inputs));
        }
        (project.option_files, project.inputs_key) = (inputs.option_files, inputs_key);
        project.files.sort_by(|a, b| a.output.cmp(&b.output));
        project.refuse_to_overwrite_inputs(&options.output)?;
        Ok(project)
    }

    pub fn index_of(&self, output: &Path) -> Option<usize> {
        self.files.binary_search_by(|file| file.output.as_path().cmp(output)).ok()
    }

    pub fn indices(&self, is_wanted: impl Fn(&File) -> bool) -> Vec<usize> {
        (0..self.files.len()).filter(|&index| is_wanted(&self.files[index])).collect()
    }

    pub fn file_at(&self, output: &Path) -> Option<&File> {
        self.index_of(output).map(|index| &self.files[index])
    }

    /// Of its files and its forwarders.
    pub fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|file| &file.output).chain(self.forwarders.keys())
    }

    /// The file that a forwarder stands for.
    pub fn forwarded(&self, forwarder: &Path) -> Option<&File> {
        let spelling = self.forwarders.get(forwarder)?.split('"').nth(1)?;
        self.file_at(&files::normalise(&forwarder.parent()?.join(spelling)))
    }

    /// A unit, and then each of the user's files that it includes, in any `#if` branch.
    pub fn files_of<'a>(&'a self, unit: &'a File) -> Vec<&'a File> {
        let included = |file: usize| self.included_by(&self.files[file]);
        let headers = self.reach(self.index_of(&unit.output), included).into_iter().skip(1);
        [unit].into_iter().chain(headers.map(|index| &self.files[index])).collect()
    }

    /// [`Self::files_of`] by indices, for a caller that asks about every file.
    pub fn reach_by_index(&self) -> impl Fn(usize) -> Vec<usize> + Sync {
        let included: Vec<Vec<_>> = self.files.iter().map(|file| self.included_by(file).collect()).collect();
        move |root| self.reach(Some(root), |file| included[file].iter().copied())
    }

    fn included_by(&self, file: &File) -> impl Iterator<Item = usize> {
        file.included.iter().filter_map(|output| self.index_of(output))
    }

    fn reach<I: Iterator<Item = usize>>(
        &self,
        root: Option<usize>,
        included: impl Fn(usize) -> I,
    ) -> Vec<usize> {
        let (mut found, mut seen) = (Vec::from_iter(root), FixedBitSet::with_capacity(self.files.len()));
        seen.extend(root);
        for next in 0.. {
            let Some(&file) = found.get(next) else { break };
            found.extend(included(file).filter(|&other| !seen.put(other)));
        }
        found
    }

    fn refuse_to_overwrite_inputs(&self, output: &Path) -> Result<(), Error> {
        let Ok(folder) = output.canonicalize() else { return Ok(()) };
        let sources: BTreeMap<_, _> = self.files.iter().map(|file| (&file.path, &file.name)).collect();
        match self.outputs().find_map(|output| sources.get(&folder.join(output))) {
            Some(name) => {
                Err(Error::Usage(format!("the output would overwrite {name}; choose another folder")))
            }
            None => Ok(()),
        }
    }
}

impl File {
    pub fn original(&self) -> io::Result<Vec<u8>> {
        let text = files::read_source(&self.path)?;
        if Key::of_bytes(&text) == self.hash {
            Ok(text)
        } else {
            Err(io::Error::other("it changed while it was compiled"))
        }
    }

    pub fn has_edits(&self) -> bool {
        !self.exact_port.edits().is_empty()
    }

    /// The exact port, with the tuning once that is known.
    pub fn port(&self) -> io::Result<Vec<u8>> {
        let exact = self.exact_port.apply(&self.original()?);
        exact.and_then(|exact| self.tuning.edits.apply(&exact)).map_err(io::Error::other)
    }

    /// Adds repairs, and the `#include` lines for `headers`, to the exact port.
    pub fn repair(&mut self, repairs: &BTreeSet<Repair>, headers: BTreeSet<String>) -> io::Result<()> {
        let text = self.port()?;
        let layer = Repair::edits(repairs)
            .and_then(|edits| EditLayer::new(&text, self.is_fragment, edits.edits().to_vec(), headers));
        let EditLayer { edits, headers } = layer.map_err(io::Error::other)?;
        self.exact_port = self.exact_port.then(&edits, &text).map_err(io::Error::other)?;
        self.frozen = self.frozen.after(edits.edits());
        self.support.extend(headers.iter().filter_map(|header| support::name(header)));
        Ok(())
    }
}

/// Covers which files the options lead to, and how each is compiled.
pub fn inputs_key(options: &Options) -> Option<Key> {
    let (inputs, findings) = inputs::collect(&options.checked().ok()?).ok()?;
    Some(inputs.key(&findings))
}

pub fn unreadable(name: &str, cause: impl std::fmt::Display) -> Finding {
    let advice = "fix the file, or leave it out with --exclude";
    Finding::error(
        FindingId::UnreadableInput,
        Location::whole_file(name),
        format!("cannot read it: {cause}"),
        advice,
    )
}
