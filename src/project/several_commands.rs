//! Refuses a file that the compilation database compiles twice, in ways that may give two programs.

use super::command::macro_name;
use super::discover::{Source, closure};
use super::flags::Build;
use super::inputs::Inputs;
use super::search::SearchPath;
use std::collections::BTreeMap;
use waveport_ir::{Finding, FindingId, Location};
use waveport_port::{find_word, is_library_switch};

pub fn conflicts(sources: &[Source], inputs: &Inputs) -> Vec<Finding> {
    let conflict = |(unit, source): (usize, &Source)| {
        let later = inputs.later_builds.get(&source.origin.path)?;
        let difference = later.iter().find_map(|build| difference(sources, unit, build, inputs))?;
        Some(Finding::error(
            FindingId::SeveralCommands,
            Location::whole_file(&source.name),
            format!(
                "the compilation database has several commands for this file, which differ in {difference}"
            ),
            "remove all but one of them from the database, or pass --allow several-commands to use the first",
        ))
    };
    sources.iter().enumerate().filter_map(conflict).collect()
}

/// Builds often compile a file for a static and for a shared library, with macros and folders that it never uses.
fn difference(sources: &[Source], unit: usize, other: &Build, inputs: &Inputs) -> Option<String> {
    let own = &*sources[unit].build;
    let files: Vec<_> = closure(sources, unit, |_| true).into_iter().map(|file| &sources[file]).collect();
    let texts: Vec<_> = files.iter().filter_map(|file| file.text()).collect();
    let [ours, theirs] = [own, other].map(macros);
    let is_used = |name: &str| {
        let mut values =
            ours.values().chain(theirs.values()).map(|define| &define.as_bytes()[macro_name(define).len()..]);
        let has_name = |text: &[u8]| find_word(text, name).is_some();
        // CMake defines `name_EXPORTS` for a shared library, and code uses it only to make its symbols visible.
        !name.ends_with("_EXPORTS")
            && (is_library_switch(name.as_bytes())
                || texts.iter().any(|text| has_name(text))
                || values.any(has_name))
    };
    if let Some(name) =
        ours.keys().chain(theirs.keys()).find(|&name| ours.get(name) != theirs.get(name) && is_used(name))
    {
        return Some(format!("the macro `{name}`"));
    }

    let paths = [own, other].map(|build| SearchPath::of(build).without_libraries());
    let listings = Default::default();
    for file in files {
        for include in &file.port.includes {
            let [ours, theirs] = paths
                .each_ref()
                .map(|path| Some(path.include(&file.origin, include, &inputs.written, &listings)?.path));
            if ours != theirs {
                return Some(format!("which file `{}` is", include.spelling));
            }
        }
    }
    let (ours, theirs) = (&own.flags, &other.flags);
    let options = [
        (own.forced_includes != other.forced_includes, "the headers of `-include`"),
        (own.is_cuda != other.is_cuda, "whether it is CUDA"),
        (ours.capability != theirs.capability, "the architecture"),
        ((ours.fmad, ours.math) != (theirs.fmad, theirs.math), "the accuracy of arithmetic"),
        (ours.language != theirs.language, "options that change the language"),
    ];
    options.into_iter().find(|&(differs, _)| differs).map(|(_, what)| what.to_owned())
}

/// By name, the last definition of each.
fn macros(build: &Build) -> BTreeMap<&str, &str> {
    build.flags.defines.iter().map(|define| (macro_name(define), define.as_str())).collect()
}
