//! Gives each file its place in the output, and each `#include` a spelling that finds it there.

use super::INCLUDE_DIR;
use super::discover::{Source, Target};
use super::inputs::{Language, Reason};
use crate::files::{display, normalise};
use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use waveport_ir::{Finding, FindingId, Location};
use waveport_port::Include;

/// A header of the user's with one of these names would hide the system's if it went on the include path.
pub const SYSTEM_HEADERS: &[&str] = &[
    "assert.h",
    "complex.h",
    "ctype.h",
    "endian.h",
    "errno.h",
    "error.h",
    "features.h",
    "float.h",
    "getopt.h",
    "limits.h",
    "locale.h",
    "malloc.h",
    "math.h",
    "memory.h",
    "pthread.h",
    "sched.h",
    "signal.h",
    "stddef.h",
    "stdint.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "strings.h",
    "time.h",
    "unistd.h",
    "wchar.h",
];

pub struct Layout {
    /// For each source. `None` if it has no output.
    pub outputs: Vec<Option<PathBuf>>,
    pub forwarders: BTreeMap<PathBuf, String>,
    owners: HashMap<PathBuf, usize>,
}

pub enum Spelling {
    /// Between the delimiters that the user chose.
    Same(String),
    /// A path from the including file, which needs quotes.
    Relative(String),
}

fn ported_name(source: &Source, path: &Path) -> PathBuf {
    if source.language() == Language::Cuda { path.with_extension("hip") } else { path.to_owned() }
}

impl Layout {
    pub fn plan(sources: &[Source], findings: &mut Vec<Finding>) -> Self {
        let mut layout =
            Self { outputs: vec![None; sources.len()], forwarders: BTreeMap::new(), owners: HashMap::new() };
        let readable = || sources.iter().enumerate().filter(|(_, source)| source.scanned.is_some());
        for (index, source) in readable() {
            let Some(output) = source.origin.relative.as_ref().map(|path| ported_name(source, path)) else {
                continue;
            };
            match layout.owners.get(&output) {
                None => layout.place(index, output),
                Some(&owner) => {
                    let message =
                        format!("{} is also the output of {}", output.display(), sources[owner].name);
                    let advice = "give a directory that holds both, or compile them into different folders";
                    let location = Location::whole_file(&source.name);
                    findings.push(Finding::error(FindingId::UnwritableOutput, location, message, advice));
                }
            }
        }
        for (index, source) in readable().filter(|(_, source)| source.origin.relative.is_none()) {
            let output = layout.place_for_outside_header(sources, source);
            layout.place(index, output);
        }
        layout
    }

    fn place(&mut self, source: usize, output: PathBuf) {
        self.owners.insert(output.clone(), source);
        self.outputs[source] = Some(output);
    }

    /// Where its first `#include` looks for it if that is free, or else under more and more of its own folders.
    fn place_for_outside_header(&self, sources: &[Source], source: &Source) -> PathBuf {
        let root = Path::new(INCLUDE_DIR);
        let mut places = Vec::new();
        let mut is_on_path = false;
        if let Reason::Included(includer, at) = source.origin.reason {
            let spelling = &sources[includer].port.includes[at].spelling;
            is_on_path = sources[includer].targets[at].is_some_and(|target| !target.is_sibling);
            let beside =
                self.outputs[includer].as_ref().and_then(|output| output.parent()).filter(|_| !is_on_path);
            places.extend(beside.map(|folder| normalise(&folder.join(spelling))));
            places.push(root.join(named_parts(Path::new(spelling)).collect::<PathBuf>()));
        }
        let parts: Vec<_> = named_parts(&source.origin.path).collect();
        let by_folder =
            (0..parts.len()).rev().map(|first| root.join(parts[first..].iter().collect::<PathBuf>()));
        let numbered = (2..).map(|number| root.join(number.to_string()).join(parts.last().unwrap_or(&root)));
        let is_free = |place: &PathBuf| {
            let hides_system_header =
                SYSTEM_HEADERS.iter().any(|name| *place == root.join(name)) && !is_on_path;
            place.starts_with(root) && !self.owners.contains_key(place) && !hides_system_header
        };
        let places = places.into_iter().chain(by_folder).chain(numbered);
        places.map(|place| ported_name(source, &place)).find(is_free).unwrap_or_default()
    }

    /// How an `#include` in `from` finds its target when only the include folder is on the path.
    pub fn spelling(
        &mut self,
        sources: &[Source],
        from: usize,
        include: &Include,
        target: Target,
    ) -> Option<Spelling> {
        let folder = self.outputs[from].as_ref()?.parent()?;
        let output = self.outputs[target.source].as_ref()?;
        let wanted = ported_name(&sources[target.source], Path::new(&include.spelling));
        let on_path = normalise(&Path::new(INCLUDE_DIR).join(&wanted));
        let beside = (!include.is_angled).then(|| normalise(&folder.join(&wanted)));
        let relative_to = |folder: &Path| pathdiff::diff_paths(output, folder).map(|path| display(&path));
        let owner = beside.iter().chain([&on_path]).find_map(|place| self.owners.get(place)).copied();
        match owner {
            Some(owner) if owner == target.source => {}
            // Otherwise the user's own -I would lead to the CUDA original.
            None if !target.is_sibling && on_path.starts_with(INCLUDE_DIR) => {
                let text = format!("#include \"{}\"\n", relative_to(on_path.parent()?)?);
                self.forwarders.insert(on_path.clone(), text);
                self.owners.insert(on_path, target.source);
            }
            _ => return relative_to(folder).map(Spelling::Relative),
        }
        Some(Spelling::Same(display(&wanted)))
    }
}

fn named_parts(path: &Path) -> impl Iterator<Item = &Path> {
    path.components()
        .filter_map(|part| if let Component::Normal(name) = part { Some(Path::new(name)) } else { None })
}
