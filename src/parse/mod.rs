//! The parse stage, which is the one place that asks clang about a port: libclang for its syntax, against the real HIP
//! headers, and its bitcode for the flow of its kernels.

mod constants;
mod convert;
mod ffi;
mod fields;
pub mod flow;
mod kept;
mod port;
mod survey;
mod syntax;
mod tokens;

pub use kept::keep;
pub use port::Port;

use crate::files::{display, normalise};
use crate::process::Step;
use crate::project::{File, INCLUDE_DIR, Locator, Project};
use crate::toolchain::diagnostics::Diagnostic;
use crate::toolchain::{Workspace, joined};
use ffi::{Cursor, FileHandle, Unit};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::Path;
use survey::Survey;
use waveport_facts::text::Setting;
use waveport_ir::{FileId, Finding, FindingId, Location, Module, SourceFile, Span};
use waveport_port::find_word;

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

pub fn parse(workspace: &Workspace<'_>) -> Result<Parsed, Vec<Finding>> {
    let kept = workspace.timings.time(Step::Cache, || kept::take(workspace));
    kept.map_or_else(|| parse_with(workspace, &[]), Ok)
}

/// Reads the unit as a build with these settings would.
pub fn parse_with(workspace: &Workspace<'_>, settings: &[Setting]) -> Result<Parsed, Vec<Finding>> {
    let (Workspace { project, root, session, .. }, unit) = (workspace, workspace.unit());
    let overrides = override_flags(workspace, settings).map_err(|cause| workspace.fault(cause))?;
    let read = |flags: &[OsString]| {
        // libclang runs in this process, whose current folder is not the port's.
        let (relative, absolute) =
            (joined("-I", Path::new(INCLUDE_DIR)), joined("-I", &root.join(INCLUDE_DIR)));
        let flags = flags.iter().map(|flag| if *flag == relative { &absolute } else { flag }).cloned();
        let command: Vec<_> = [session.toolchain.clang.clone().into()]
            .into_iter()
            .chain(flags)
            .chain(overrides.clone())
            .chain([root.join(&unit.output).into()])
            .collect();
        read_unit(&command, project, root, unit)
    };
    let target = workspace.settings.clang_targets()[0];
    let parsed = workspace.timings.time(Step::Libclang, || workspace.with_device_flags(target, read));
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

/// `command` compiles the copy of `file` under `root`.
fn read_unit(
    command: &[OsString],
    project: &Project,
    root: &Path,
    file: &File,
) -> Result<Parsed, Vec<Diagnostic>> {
    // Instantiating a library's templates can be most of a parse, and matters only if that reaches one of the user's.
    let declares_template =
        |file: &&File| file.original().is_ok_and(|text| find_word(&text, "template").is_some());
    let mut instantiate = project.files_of(file).iter().any(declares_template);
    loop {
        let unit = Unit::parse(command, instantiate).map_err(|failure| vec![failure])?;
        let errors = unit.errors();
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut files =
            UserFiles { project, root, known: FxHashMap::default(), used: vec![(file, Locator::new(file))] };
        let survey = survey::survey(unit.root(), |handle| files.file(handle).is_some());
        if !instantiate && survey.has_templates {
            instantiate = true;
            continue;
        }
        let (kernels, launches, syntax) = convert::convert(&survey, &mut files);
        let request = |&call| convert::shared_memory_request(call, &survey, &mut files);
        let shared_memory_requests = survey.attribute_calls.iter().filter_map(request).collect();
        let mut findings: Vec<_> =
            survey.wide_operations.iter().filter_map(|&name| wide_operation(name, &mut files)).collect();
        if survey.declares_warp_size {
            findings.extend(misnamed_warp_sizes(
                command,
                instantiate,
                &own_warp_sizes(&survey, &mut files),
                project,
                root,
            ));
        }
        let tokens = tokens::read(&mut files, file);
        let source = |(it, locator): &(&File, Locator<'_>)| SourceFile {
            path: display(&it.output),
            text: locator.port().to_vec(),
            editable: it.is_tunable,
            frozen: it.frozen.regions().to_vec(),
        };
        let indices = files.used.iter().filter_map(|(file, _)| project.index_of(&file.output)).collect();
        let files = files.used.iter().map(source).collect();
        return Ok(Parsed {
            module: Module { files, kernels, launches, shared_memory_requests, syntax, tokens },
            files: indices,
            findings,
            warnings: unit.warnings(),
        });
    }
}

fn own_warp_sizes<'a>(survey: &Survey<'a>, files: &mut UserFiles<'a>) -> Vec<Location> {
    let spans: Vec<_> = survey.own_warp_sizes.iter().filter_map(|&name| files.span(name)).collect();
    spans.iter().map(|span| files.locate(span)).collect()
}

/// The lexer cannot follow a variable into every macro and included file. With the renaming undone, clang shows
/// the uses that then find a `warpSize` of the user's, beyond the `known` ones.
fn misnamed_warp_sizes(
    command: &[OsString],
    instantiate: bool,
    known: &[Location],
    project: &Project,
    root: &Path,
) -> Vec<Finding> {
    let Ok(unit) = Unit::parse(&[command, &["-DWP_WARP_SIZE=warpSize".into()]].concat(), instantiate) else {
        return Vec::new();
    };
    let mut files = UserFiles { project, root, known: FxHashMap::default(), used: Vec::new() };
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

/// Joins libclang's files to the project's.
struct UserFiles<'a> {
    project: &'a Project,
    root: &'a Path,
    known: FxHashMap<FileHandle<'a>, Option<&'a File>>,
    /// Indexed by `FileId`.
    used: Vec<(&'a File, Locator<'a>)>,
}

impl<'a> UserFiles<'a> {
    fn file(&mut self, handle: FileHandle<'a>) -> Option<&'a File> {
        let find = || self.project.file_at(&normalise(handle.path().strip_prefix(self.root).ok()?));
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

    /// clang names a lambda by its path, which must not make the output differ between runs.
    fn without_root(&self, name: String) -> String {
        name.replace(&format!("{}/", self.root.display()), "")
    }
}
