//! Reports what a port is made without: a header, or the options of a unit.

use super::File;
use super::discover::Source;
use super::inputs::Inputs;
use super::layout::SYSTEM_HEADERS;
use crate::probes;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use waveport_ir::{FileRole, Finding, FindingId, Location, Severity};
use waveport_port::{FindingBudget, header_counterpart};

pub const SYSTEM_INCLUDE: &str = "/usr/include";

/// Whether a name that leads to none of the user's files is known to be CUDA's, HIP's, waveport's or the system's.
pub fn is_library_header(spelling: &str) -> bool {
    let path = Path::new(spelling);
    // C++'s own headers have no ending.
    path.extension().is_none()
        || header_counterpart(spelling).is_some()
        || ["hip", "waveport", "sys"].iter().any(|folder| path.starts_with(folder))
        || SYSTEM_HEADERS.contains(&spelling)
        || probes::is_file(&Path::new(SYSTEM_INCLUDE).join(path))
}

/// For a run without clang, which would otherwise be the one to miss them. A name in angle brackets may be any
/// library's, so only those in quotes count.
pub fn headers(sources: &[Source]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for source in sources {
        let (text, mut budget) =
            (LazyCell::new(|| source.text().unwrap_or_default()), FindingBudget::default());
        let includes = &source.port.includes;
        let probed: HashSet<_> =
            includes.iter().filter(|it| it.is_probe).map(|probe| &probe.spelling).collect();
        for (include, target) in includes.iter().zip(&source.targets) {
            let name = &include.spelling;
            let is_excused = include.is_angled || include.is_frozen || probed.contains(name);
            if target.is_none() && !is_excused && !is_library_header(name) && budget.admits(Severity::Warning)
            {
                let finding = Finding::new(
                    FindingId::MissingHeader,
                    Severity::Warning,
                    Location::in_text(&source.name, &text, include.range.clone()),
                    format!("`{name}` was not found, so it is not ported"),
                    "give the folder that holds it with -I",
                );
                findings.push(budget.spend(finding, include.range.start));
            }
        }
    }
    findings
}

/// All ports share one include folder, so a header that only some units have on their path would reach the others too.
pub fn hidden_system_headers(sources: &[Source]) -> Vec<Finding> {
    let includes = || {
        sources.iter().flat_map(|source| {
            source.port.includes.iter().zip(&source.targets).map(move |edge| (source, edge))
        })
    };
    let on_path = includes().filter_map(|(_, (include, target))| {
        Some((&include.spelling, &sources[target.filter(|target| !target.is_sibling)?.source]))
    });
    let on_path: HashMap<_, _> = on_path.collect();
    let hidden = includes().filter(|(_, (_, target))| target.is_none()).filter_map(|(source, (include, _))| {
        let name = &include.spelling;
        let rival = on_path.get(name).filter(|rival| rival.origin.path != source.origin.path)?;
        (SYSTEM_HEADERS.contains(&name.as_str()) || probes::is_file(&Path::new(SYSTEM_INCLUDE).join(name))).then(|| {
            Finding::error(
                FindingId::SharedHeader,
                Location::in_text(&source.name, &source.text().unwrap_or_default(), include.range.clone()),
                format!("in the port this would be {}, which another unit includes, and not the system's header", rival.name),
                "rename that header, or port the two units into different folders",
            )
        })
    });
    hidden.collect()
}

/// For a run with a compilation database.
pub fn commands(files: &[File], inputs: &Inputs) -> Vec<Finding> {
    let listed = inputs.files.iter().filter(|origin| origin.build.is_some());
    let listed: HashSet<_> = listed.map(|origin| &origin.path).collect();
    let units = files.iter().filter(|file| file.role == FileRole::Device && !file.is_verbatim);
    let finding = |unit: &File| {
        Finding::new(
            FindingId::UnlistedUnit,
            Severity::Warning,
            Location::whole_file(&unit.name),
            "the compilation database has no command for this file, so it gets none of the build's -D and -I",
            "add it to the build, give its options yourself, or leave it out with --exclude",
        )
    };
    units.filter(|unit| !listed.contains(&unit.path)).map(finding).collect()
}
