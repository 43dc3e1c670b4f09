//! Completes each file's port with its `#include` lines.

use super::discover::{Scanned, Source, are_read_by_others, closure};
use super::inputs::{Language, Reason};
use super::layout::{Layout, Spelling};
use super::{EditLayer, File, Project, UnitFacts, UnitFlags};
use crate::{files, support};
use rayon::iter::Either;
use rayon::prelude::*;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use waveport_ir::{Edit, EditSet, FileRole, Finding, FindingId, Location, Severity};
use waveport_port::{FindingBudget, Include, header_counterpart};

const RUNTIME_HEADER: &str = "hip/hip_runtime.h";

/// A source, and all that it reaches by including.
type Closure<'a> = (usize, &'a [usize]);

pub fn connect(mut sources: Vec<Source>, mut layout: Layout, mut findings: Vec<Finding>) -> Project {
    let mut ported_flags = BTreeMap::new();
    let mut is_included = vec![false; sources.len()];
    let mut is_fragment = vec![false; sources.len()];
    for source in &sources {
        source.forced.iter().flatten().for_each(|&header| is_included[header] = true);
        for (include, target) in source.port.includes.iter().zip(&source.targets) {
            let Some(target) = target else { continue };
            is_included[target.source] = true;
            if include.is_nested {
                closure(&sources, target.source, |_| true)
                    .into_iter()
                    .for_each(|inner| is_fragment[inner] = true);
            }
        }
    }
    let (mut started, is_read_by_others) = (Vec::new(), are_read_by_others(&sources));
    for index in 0..sources.len() {
        let mut edits = std::mem::take(&mut sources[index].port.edits);
        let mut own_findings = std::mem::take(&mut sources[index].port.findings);
        let source = &sources[index];
        let (Some(output), Some(scanned)) = (layout.outputs[index].clone(), source.scanned) else {
            findings.append(&mut own_findings);
            continue;
        };
        let role = role(source, is_read_by_others[index]);
        edits.extend(respell_includes(&sources, index, &mut layout, &mut own_findings));
        findings.extend(without_dead_code(source, own_findings));
        if !source.origin.is_verbatim && role != FileRole::Included {
            ported_flags.entry(source.build.flags.clone()).or_insert_with_key(|flags| flags.ported());
        }
        started.push(Started { index, role, output, scanned, edits });
    }
    let wiring = Wiring { sources: &sources, layout: &layout, ported_flags, is_included, is_fragment };
    let (files, faults): (_, Vec<_>) = started.into_par_iter().partition_map(|file| wiring.complete(file));
    findings.extend(faults);
    Project { files, forwarders: layout.forwarders, findings, option_files: Vec::new(), inputs_key: None }
}

/// A file whose own `#include` lines have been ported.
struct Started {
    index: usize,
    role: FileRole,
    output: PathBuf,
    scanned: Scanned,
    edits: Vec<Edit>,
}

/// What each file needs to know of the others. The lists have an entry for each source.
struct Wiring<'a> {
    sources: &'a [Source],
    layout: &'a Layout,
    ported_flags: BTreeMap<UnitFlags, (UnitFlags, BTreeSet<&'static str>)>,
    is_included: Vec<bool>,
    is_fragment: Vec<bool>,
}

impl Wiring<'_> {
    fn complete(
        &self,
        Started { index, role, output, scanned, mut edits }: Started,
    ) -> Either<File, Finding> {
        let (sources, source) = (self.sources, &self.sources[index]);
        let reached = closure(sources, index, |_| true);
        let mut support = needed_headers(sources, (index, &reached), role, &self.is_fragment);
        let is_fragment = role == FileRole::Included && self.is_fragment[index];
        let (mut flags, mut options) = self.apply_options((index, &reached), role, &mut support);
        if !source.origin.is_verbatim && !is_fragment {
            options.following.extend(forced_includes(source, &output, self.layout));
            edits.extend(prologue(source, role, &support, &options));
        }
        support.extend(library_includes(source).filter_map(|(_, header)| support::name(header)));
        let libraries = || reached.iter().flat_map(|&file| library_includes(&sources[file]));
        if role == FileRole::Device
            && flags.standard.ends_with("++11")
            && libraries().any(|(_, header)| needs_cxx14(header))
        {
            flags.standard = flags.standard.replace("11", "14");
        }
        let unit = if role == FileRole::Device {
            unit_facts(sources, (index, &reached), &support)
        } else {
            UnitFacts::default()
        };
        edits.retain(|edit| !source.port.frozen.touches(&edit.range));
        let exact_port = match EditSet::new(edits) {
            Ok(exact_port) => exact_port,
            Err(error) => return Either::Right(Finding::internal(&source.name, error)),
        };
        let included =
            source.targets.iter().flatten().map(|it| &it.source).chain(source.forced.iter().flatten());
        Either::Left(File {
            name: source.name.clone(),
            path: source.origin.path.clone(),
            output,
            role,
            is_verbatim: source.origin.is_verbatim,
            is_included: self.is_included[index],
            is_fragment,
            configures_libraries: source.port.configures_libraries,
            is_tunable: false,
            size: scanned.size,
            hash: scanned.hash,
            apis: source.port.apis.clone(),
            support,
            unit,
            flags,
            build: source.build.clone(),
            included: included.filter_map(|&other| self.layout.outputs[other].clone()).collect(),
            frozen: source.port.frozen.after(exact_port.edits()),
            exact_port,
            tuning: EditLayer::default(),
        })
    }

    /// Divides the options of a file's compile command between the port's flags, its text and its support headers.
    fn apply_options(
        &self,
        (index, reached): Closure<'_>,
        role: FileRole,
        support: &mut BTreeSet<&'static str>,
    ) -> (UnitFlags, OptionLines) {
        let source = &self.sources[index];
        let (mut flags, mut lines) = (source.build.flags.clone(), OptionLines::default());
        if role == FileRole::Included {
            return (flags, lines);
        }
        if !source.origin.is_verbatim {
            let (ported, headers) = &self.ported_flags[&flags];
            flags = ported.clone();
            // The toolkit builds its ports by itself, and so always with their flags.
            let (is_device, is_for_toolkit) = (role == FileRole::Device, source.build.is_for_toolkit);
            if is_device {
                support.extend(headers);
            }
            if is_device && is_for_toolkit {
                support.insert("waveport/linked.h");
                lines.following = flags.postpone_plain_macros();
            } else if is_device {
                support.extend(flags.guards());
            }
            let has_support = || reached.iter().any(|&file| !self.sources[file].port.headers.is_empty());
            if !is_for_toolkit && (is_device || has_support()) {
                lines.leading = flags.leading_lines(is_device);
            }
        }
        flags.language.extend(super::torch::flags(&source.build));
        (flags, lines)
    }
}

/// The lines that stand for options of the compile command, before and after the headers that the port adds.
#[derive(Default)]
struct OptionLines {
    leading: Vec<String>,
    following: Vec<String>,
}

fn without_dead_code(source: &Source, mut findings: Vec<Finding>) -> Vec<Finding> {
    let dead = LazyCell::new(|| waveport_port::dead_lines(&source.text().unwrap_or_default()));
    // A marker or an encoding counts wherever it stands.
    let is_about_code =
        |finding: &Finding| !matches!(finding.id, FindingId::UnmatchedMarker | FindingId::AmbiguousEncoding);
    findings.retain(|finding| {
        !is_about_code(finding) || !dead.iter().any(|lines| lines.contains(&finding.location.line))
    });
    findings
}

/// NVIDIA's CUB and Thrust still build as C++11, and ROCm's do not.
fn needs_cxx14(header: &str) -> bool {
    header.starts_with("hipcub/") || header.starts_with("thrust/")
}

/// A source file that another one includes seldom compiles by itself.
fn role(source: &Source, is_included: bool) -> FileRole {
    let stands_alone = match source.origin.reason {
        Reason::Named => true,
        Reason::InDirectory => !is_included || source.port.has_main || source.origin.build.is_some(),
        Reason::Included(..) | Reason::Forced => false,
    };
    match source.language() {
        Language::Cuda | Language::Hip if stands_alone => FileRole::Device,
        Language::Host if stands_alone && (source.port.has_launch || source.build.is_cuda) => {
            FileRole::Device
        }
        Language::Host if stands_alone => FileRole::Host,
        _ => FileRole::Included,
    }
}

/// The includes that name none of the user's files, with what they name in the port.
fn library_includes(source: &Source) -> impl Iterator<Item = (&Include, &str)> {
    let unresolved = source.port.includes.iter().zip(&source.targets).filter(|(_, target)| target.is_none());
    unresolved.map(|(include, _)| {
        let counterpart = header_counterpart(&include.spelling)
            .filter(|_| !source.origin.is_verbatim && !include.is_frozen);
        (include, counterpart.and_then(|row| row.replacement).unwrap_or(&include.spelling))
    })
}

fn respell_includes(
    sources: &[Source],
    index: usize,
    layout: &mut Layout,
    findings: &mut Vec<Finding>,
) -> Vec<Edit> {
    let source = &sources[index];
    let mut edits = Vec::new();
    for (include, target) in source.port.includes.iter().zip(&source.targets) {
        let range = include.range.clone();
        let spelling = target.and_then(|target| layout.spelling(sources, index, include, target));
        match spelling.filter(|_| include.computed_on_line.is_none()) {
            Some(Spelling::Same(spelling)) => edits.push(Edit::replace(range, spelling)),
            Some(Spelling::Relative(path)) => {
                edits.push(Edit::replace(range.start - 1..range.end + 1, format!("\"{path}\"")));
            }
            None => {}
        }
    }
    let (text, mut budget) = (LazyCell::new(|| source.text().unwrap_or_default()), FindingBudget::default());
    for (include, header) in library_includes(source) {
        if header != include.spelling || include.is_misspelled {
            edits.push(Edit::replace(include.range.clone(), header));
        } else if let Some(row) =
            header_counterpart(header).filter(|row| row.replacement.is_none() && !include.is_frozen)
        {
            let severity = if include.is_conditional { Severity::Warning } else { Severity::Error };
            if budget.admits(severity) {
                let location = Location::in_text(&source.name, &text, include.range.clone());
                let message = format!("`{header}` has no HIP counterpart");
                let advice = row.advice.unwrap_or("rewrite the code that needs it");
                let finding = Finding::new(FindingId::UnsupportedHeader, severity, location, message, advice);
                findings.push(budget.spend(finding, include.range.start));
            }
        }
    }
    edits
}

/// A unit includes the support headers of all its files, so that they come before any of the user's macros.
/// A header includes its own, and those of any fragment that it includes inside braces.
fn needed_headers(
    sources: &[Source],
    (index, reached): Closure<'_>,
    role: FileRole,
    is_fragment: &[bool],
) -> BTreeSet<&'static str> {
    let served = reached.iter().copied();
    let served = served.filter(|&other| other == index || role == FileRole::Device || is_fragment[other]);
    let mut headers: BTreeSet<_> =
        served.flat_map(|other| sources[other].port.headers.iter().copied()).collect();
    if role == FileRole::Device && !sources[index].origin.is_verbatim {
        headers.extend(reached.iter().flat_map(|&file| &sources[file].port.unit_headers));
    }
    if role == FileRole::Host && has_vectors_in_c(sources, (index, reached)) {
        headers.insert("waveport/c_vectors.h");
    }
    let postponed = LazyCell::new(|| included_headers_if_configured(sources, reached));
    headers.retain(|&header| {
        !(postponed.contains(header) && support::closure([header]).contains("hip/hip_fp16.h"))
    });
    headers
}

/// A C file that includes none of CUDA's headers has declared such types by itself.
fn has_vectors_in_c(sources: &[Source], (unit, reached): Closure<'_>) -> bool {
    let files = || reached.iter().map(|&file| &sources[file]);
    let mut includes = files().flat_map(library_includes);
    let origin = &sources[unit].origin;
    origin.path.extension().is_some_and(|ending| ending == "c")
        && !origin.is_verbatim
        && files().any(|file| !file.port.vectors.named.is_empty())
        && includes.any(|(include, header)| !include.is_conditional && header != include.spelling)
}

/// The headers that some files include by themselves, if one of the user's macros may have to come first. That matters
/// for 16-bit floats, with such macros as `__CUDA_NO_HALF_OPERATORS__`.
fn included_headers_if_configured<'a>(sources: &'a [Source], files: &[usize]) -> BTreeSet<&'a str> {
    let files = || files.iter().map(|&file| &sources[file]);
    if !files().any(|file| file.port.configures_libraries) {
        return BTreeSet::new();
    }
    support::closure(files().flat_map(library_includes).map(|(_, header)| header))
}

/// nvcc reads the runtime's header before a `.cu` file, asked or not.
fn leading_runtime_include(source: &Source) -> Option<&Include> {
    let leading = source.targets.iter().take_while(|target| target.is_none()).count();
    let mut includes = library_includes(source)
        .take(leading)
        .filter(|(include, _)| include.is_leading && (!include.is_frozen || source.origin.is_verbatim));
    includes.find(|(_, header)| *header == RUNTIME_HEADER).map(|(include, _)| include)
}

/// The port includes by itself what the compile command did, so that it needs no flag to build.
fn forced_includes(source: &Source, output: &Path, layout: &Layout) -> Vec<String> {
    let spell = |(named, found): (&PathBuf, &Option<usize>)| {
        let port =
            found.and_then(|header| pathdiff::diff_paths(layout.outputs[header].as_ref()?, output.parent()?));
        let named = files::display(named);
        match port {
            Some(path) => format!("#include \"{}\"", path.display()),
            None => {
                format!(
                    "#include <{}>",
                    header_counterpart(&named).and_then(|row| row.replacement).unwrap_or(&named)
                )
            }
        }
    };
    source.build.forced_includes.iter().zip(&source.forced).map(spell).collect()
}

fn prologue(
    source: &Source,
    role: FileRole,
    support: &BTreeSet<&str>,
    options: &OptionLines,
) -> Option<Edit> {
    let OptionLines { leading, following } = options;
    let is_present = |header: &str| {
        following.is_empty() && library_includes(source).any(|(it, other)| it.is_leading && other == header)
    };
    let mut headers: Vec<_> = support.iter().copied().filter(|header| !is_present(header)).collect();
    let runtime = leading_runtime_include(source).filter(|include| {
        leading.is_empty()
            && following.is_empty()
            && (Some(include.line_end) != source.size() || headers.is_empty())
    });
    if runtime.is_none() && (role == FileRole::Device || source.language() == Language::Cuda) {
        headers.insert(0, RUNTIME_HEADER);
    }
    let includes = headers.iter().map(|header| format!("#include <{header}>"));
    let lines = leading.iter().cloned().chain(includes).chain(following.iter().cloned());
    runtime.map_or(source.port.prologue, |include| source.port.prologue.after(include)).insert_lines(lines)
}

fn unit_facts(sources: &[Source], (unit, all): Closure<'_>, support: &BTreeSet<&'static str>) -> UnitFacts {
    let headers_named = |follows: &dyn Fn(&Include) -> bool| -> BTreeSet<_> {
        let includes =
            closure(sources, unit, follows).into_iter().flat_map(|index| library_includes(&sources[index]));
        let named = includes.filter(|(include, _)| follows(include)).map(|(_, header)| header);
        support::closure(named.chain(support.iter().copied())).into_iter().map(str::to_owned).collect()
    };
    let is_configured = all.iter().any(|&index| sources[index].port.configures_libraries);
    let is_fixed = |include: &Include| !include.is_conditional && !include.follows_code;
    let headers = if is_configured { BTreeSet::new() } else { headers_named(&is_fixed) };
    let possible_headers = &headers_named(&|include| !include.follows_code && !include.is_probe) - &headers;
    let starts_with_runtime =
        !sources[unit].origin.is_verbatim || leading_runtime_include(&sources[unit]).is_some();
    UnitFacts {
        linkage: Default::default(),
        fixed_headers: starts_with_runtime.then_some(headers),
        possible_headers,
    }
}
