//! The parse stage, which is the one place that asks clang about a port: one reading against the real HIP headers
//! yields its syntax, through libclang, and its bitcode, for the flow of its kernels.

mod constants;
mod convert;
mod ffi;
mod fields;
pub mod flow;
mod kept;
mod port;
mod progress;
mod prototypes;
mod survey;
mod syntax;
mod tokens;

pub use kept::keep;
pub use port::Port;
pub use prototypes::{Parameter, Prototype, Prototypes, prototypes};

use crate::cache::inputs;
use crate::files::{display, normalise};
use crate::process::Step;
use crate::project::{File, Locator, Project};
use crate::settings::Vendor;
use crate::toolchain::Workspace;
use crate::toolchain::diagnostics::Diagnostic;
use ffi::{Cursor, FileHandle, Unit};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use survey::Survey;
use waveport_clang::Command;
use waveport_facts::text::Setting;
use waveport_ir::{FileId, Finding, FindingId, Location, Module, SourceFile, Span, Stage};

#[derive(Serialize, Deserialize)]
pub struct Parsed {
    pub module: Module,
    /// For each file of the module, its index in the project.
    pub files: Vec<usize>,
    pub findings: Vec<Finding>,
    /// Only the first job has a use for these.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

/// A reading that clang still holds, and can finish into the bitcode for the first target.
pub struct Reading(Unit);

impl Reading {
    /// `None` after an error, which compiling the unit anew will report.
    pub fn into_bitcode(self, workspace: &Workspace<'_>) -> Option<Vec<u8>> {
        workspace.timings.time(Step::Clang, || self.0.into_bitcode())
    }
}

/// Also leaves the port with its bitcode, if a later stage needs that.
pub fn parse(port: &Port<'_>) -> Result<Parsed, Vec<Finding>> {
    let workspace = &port.workspace;
    let (parsed, bitcode) = match kept::take(workspace) {
        Some(kept) => kept,
        None => {
            let settings = workspace.settings;
            let needs_bitcode =
                settings.vendor == Vendor::Amd && (settings.stage >= Stage::CodegenAndJit || settings.dumps);
            let (parsed, reading) = parse_with(workspace, &[], needs_bitcode)?;
            (parsed, reading.into_bitcode(workspace))
        }
    };
    bitcode.into_iter().for_each(|bitcode| port.set_first_bitcode(bitcode));
    Ok(parsed)
}

/// Reads the unit as a build with these settings would. Without `generates_code`, the reading yields no bitcode.
pub fn parse_with(
    workspace: &Workspace<'_>,
    settings: &[Setting],
    generates_code: bool,
) -> Result<(Parsed, Reading), Vec<Finding>> {
    let mut flags = override_flags(workspace, settings).map_err(|cause| workspace.fault(cause))?;
    // Looking for a similar name loads all of a precompiled header.
    flags.push("-fno-spell-checking".into());
    let read = |command: Command<'_>| {
        progress::watching(|| {
            let unit = Unit::parse(command, generates_code && !workspace.session.takes_no_shortcuts)?;
            Ok((copy_unit(&unit, command, &workspace.project, workspace.unit())?, Reading(unit)))
        })
    };
    let parsed = workspace.timings.time(Step::Libclang, || workspace.read_device_code(&flags, read));
    parsed.map_err(|errors| workspace.findings(FindingId::CompileError, &errors))
}

/// The macros are set in a header, since the precompiled one loads only under the `-D` options that built it.
fn override_flags(workspace: &Workspace<'_>, settings: &[Setting]) -> std::io::Result<Vec<OsString>> {
    if settings.is_empty() {
        return Ok(Vec::new());
    }
    let lines = |Setting { name, value }: &Setting| match value {
        Some(value) => format!("#undef {name}\n#define {name} {value}\n"),
        None => format!("#undef {name}\n"),
    };
    let header = workspace.scratch().join("settings.h");
    std::fs::write(&header, settings.iter().map(lines).collect::<String>())?;
    Ok(vec!["-include".into(), header.into()])
}

/// `unit` is what `command` has made of the copy of `file`.
fn copy_unit(
    unit: &Unit,
    command: Command<'_>,
    project: &Project,
    file: &File,
) -> Result<Parsed, Vec<Diagnostic>> {
    let errors = unit.errors();
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut files =
        UserFiles { project, known: FxHashMap::default(), used: vec![(file, Locator::new(file))] };
    let survey = survey::survey(unit.root(), |handle| files.file(handle).is_some());
    let (kernels, launches, syntax) = convert::convert(&survey, &mut files);
    let request = |&call| convert::shared_memory_request(call, &survey, &mut files);
    let shared_memory_requests = survey.attribute_calls.iter().filter_map(request).collect();
    let mut findings: Vec<_> =
        survey.wide_operations.iter().filter_map(|&name| wide_operation(name, &mut files)).collect();
    if survey.declares_warp_size {
        findings.extend(misnamed_warp_sizes(command, &own_warp_sizes(&survey, &mut files), project));
    }
    let (tokens, warnings) = (tokens::read(&mut files, file), unit.warnings());
    warnings.iter().for_each(|warning| inputs::note_clock(&warning.option));
    let source = |(it, locator): &(&File, Locator<'_>)| SourceFile {
        path: display(&it.output),
        text: locator.port().to_vec(),
        editable: it.is_tunable,
        frozen: it.frozen.regions().to_vec(),
    };
    let indices = files.used.iter().filter_map(|(file, _)| project.index_of(&file.output)).collect();
    let files = files.used.iter().map(source).collect();
    Ok(Parsed {
        module: Module { files, kernels, launches, shared_memory_requests, syntax, tokens },
        files: indices,
        findings,
        warnings,
    })
}

fn own_warp_sizes<'a>(survey: &Survey<'a>, files: &mut UserFiles<'a>) -> Vec<Location> {
    let spans: Vec<_> = survey.own_warp_sizes.iter().filter_map(|&name| files.span(name)).collect();
    spans.iter().map(|span| files.locate(span)).collect()
}

/// The lexer cannot follow a variable into every macro and included file. With the renaming undone, clang shows
/// the uses that then find a `warpSize` of the user's, beyond the `known` ones.
fn misnamed_warp_sizes(command: Command<'_>, known: &[Location], project: &Project) -> Vec<Finding> {
    let arguments = &[command.arguments, &["-DWP_WARP_SIZE=warpSize".into()]].concat();
    let Ok(unit) = Unit::parse(Command { arguments, ..command }, false) else {
        return Vec::new();
    };
    let mut files = UserFiles { project, known: FxHashMap::default(), used: Vec::new() };
    let survey = survey::survey(unit.root(), |handle| files.file(handle).is_some());
    let message = "this `warpSize` is the program's own, but was ported as CUDA's";
    let finding = |place| {
        Finding::error(FindingId::AmbiguousName, place, message, "rename the program's own `warpSize`")
    };
    own_warp_sizes(&survey, &mut files)
        .into_iter()
        .filter(|place| !known.contains(place))
        .map(finding)
        .collect()
}

/// The lexer renames every warp operation that it can see. This catches the ones that it could not.
fn wide_operation<'a>(name: Cursor<'a>, files: &mut UserFiles<'a>) -> Option<Finding> {
    files.file(name.place()?.0).filter(|file| !file.is_verbatim)?;
    let span = files.span(name)?;
    let message = "this reaches one of HIP's own warp operations, which span 64 lanes where CUDA's span 32";
    let advice = "spell the CUDA name out in full, and give the program's own variables other names";
    Some(Finding::error(FindingId::WavefrontWidth, files.locate(&span), message, advice))
}

/// clang names a lambda by its path, which starts as the unit's did on the command line.
fn plain_name(name: String) -> String {
    name.replace(" at ./", " at ")
}

/// Joins libclang's files to the project's.
struct UserFiles<'a> {
    project: &'a Project,
    known: FxHashMap<FileHandle<'a>, Option<&'a File>>,
    /// Indexed by `FileId`.
    used: Vec<(&'a File, Locator<'a>)>,
}

impl<'a> UserFiles<'a> {
    fn file(&mut self, handle: FileHandle<'a>) -> Option<&'a File> {
        let find = || self.project.file_at(&normalise(&handle.path()));
        *self.known.entry(handle).or_insert_with(find)
    }

    fn id(&mut self, handle: FileHandle<'a>) -> Option<FileId> {
        self.file(handle).map(|file| self.add(file))
    }

    fn add(&mut self, file: &'a File) -> FileId {
        let index = self.used.iter().position(|(other, _)| std::ptr::eq(*other, file)).unwrap_or_else(|| {
            self.used.push((file, Locator::new(file)));
            self.used.len() - 1
        });
        FileId(index as u32)
    }

    fn text(&self, file: FileId) -> &[u8] {
        self.used[file.0 as usize].1.port()
    }

    fn span(&mut self, cursor: Cursor<'a>) -> Option<Span> {
        let (handle, range) = cursor.extent()?;
        let file = self.id(handle)?;
        (range.end <= self.text(file).len()).then_some(Span { file, range })
    }

    /// On one line. Empty for what the source does not spell, such as a default argument.
    fn source_text(&mut self, cursor: Cursor<'a>) -> String {
        let Some(span) = self.span(cursor) else { return String::new() };
        String::from_utf8_lossy(&self.text(span.file)[span.range])
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn locate(&self, span: &Span) -> Location {
        self.used[span.file.0 as usize].1.range(span.range.clone())
    }
}
