//! Summarises a unit that clang refuses and nvcc accepts: it is mended as clang's errors suggest, until none is left.

use crate::files::normalise;
use crate::pipeline::{self, Summary};
use crate::process::Step;
use crate::project::{EditLayer, Tuning};
use crate::toolchain::Workspace;
use crate::toolchain::diagnostics::Diagnostic;
use crate::toolchain::diagnostics::mends::{self, Mend};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use waveport_ir::{Finding, FindingId, Location, Repair};
use waveport_port::{Prologue, has_code, template_body_around};

/// One mend may uncover the next error, as when it lets a template be instantiated.
const MOST_ROUNDS: usize = 10;

/// Repairs of the lexer's port, by the index of their file.
type Mends = BTreeMap<usize, BTreeSet<Repair>>;

pub fn summarise(workspace: &Workspace<'_>) -> Result<Summary, Vec<Finding>> {
    let errors = match pipeline::summarise(workspace) {
        Err(errors) if errors.iter().any(may_be_mended) => errors,
        done => return done,
    };
    if let Some(Ok(summary)) = mend_by_messages(workspace, &errors).map(summarise_mended) {
        return Ok(summary);
    }
    summarise_mended(mend(workspace).ok_or(errors)?)
}

fn summarise_mended((mends, mended): (Mends, Workspace<'_>)) -> Result<Summary, Vec<Finding>> {
    let mut summary = pipeline::summarise(&mended)?;
    for needs in summary.all_needs() {
        let repairs = std::mem::take(&mut needs.repairs).into_iter();
        needs.repairs =
            repairs.filter_map(|(file, repair)| Some((file, unmended(&mended, file, repair)?))).collect();
    }
    summary.needs.repairs.extend(
        mends.into_iter().flat_map(|(file, repairs)| repairs.into_iter().map(move |repair| (file, repair))),
    );
    Ok(summary)
}

fn may_be_mended(error: &Finding) -> bool {
    error.id == FindingId::CompileError || mends::is_known(&error.message)
}

/// A missing name needs no place to be mended, and so no further run of clang.
fn mend_by_messages<'a>(workspace: &Workspace<'a>, errors: &[Finding]) -> Option<(Mends, Workspace<'a>)> {
    let mut all = Mends::new();
    for error in errors {
        let error = Diagnostic { message: error.message.clone(), ..Diagnostic::default() };
        for (file, repair) in remedy(workspace, &error) {
            all.entry(file).or_default().insert(repair);
        }
    }
    let mended = (!all.is_empty()).then(|| workspace.tuned(&layers(workspace, &all)?).ok())??;
    Some((all, mended))
}

/// `None` if nothing could be mended.
fn mend<'a>(workspace: &Workspace<'a>) -> Option<(Mends, Workspace<'a>)> {
    let (mut all, mut mended) = (Mends::new(), workspace.clone());
    for _ in 0..MOST_ROUNDS {
        let errors = errors_of(&mended);
        let mut has_grown = false;
        for (file, repair) in errors.iter().flat_map(|error| remedy(&mended, error)) {
            has_grown |= all.entry(file).or_default().insert(repair);
        }
        if !has_grown {
            if let Some(skipping) = skip_templates(workspace, &mended, &all, &errors) {
                return Some(skipping);
            }
            break;
        }
        mended = workspace.tuned(&layers(workspace, &all)?).ok()?;
    }
    (!all.is_empty()).then_some((all, mended))
}

fn errors_of(workspace: &Workspace<'_>) -> Vec<Diagnostic> {
    let target = workspace.settings.clang_targets()[0];
    let read = || workspace.compile_for_device(target, &["-fsyntax-only", "-ferror-limit=0"]);
    workspace.timings.time(Step::Clang, read).err().unwrap_or_default()
}

/// nvcc reads a template's body only for an instance. So if all the errors are in bodies that have none, those are skipped.
fn skip_templates<'a>(
    workspace: &Workspace<'a>,
    mended: &Workspace<'a>,
    mends: &Mends,
    errors: &[Diagnostic],
) -> Option<(Mends, Workspace<'a>)> {
    // A unit that only includes a header does not tell which of its templates are used.
    let unit = workspace.unit();
    if errors.is_empty() || unit.is_verbatim || !has_code(&unit.original().ok()?) {
        return None;
    }
    let mut all = mends.clone();
    for error in errors {
        let (file, text, offset) = site(mended, error.places.first()?)?;
        let body = template_body_around(&text, offset)?;
        let source = &mended.project.files[file];
        if source.is_verbatim || source.frozen.touches(&body) || error.notes.contains("in instantiation of") {
            return None;
        }
        for repair in mends::skip_body(&text, body) {
            all.entry(file).or_default().insert(unmended(mended, file, repair)?);
        }
    }
    let skipping = workspace.tuned(&layers(workspace, &all)?).ok()?;
    errors_of(&skipping).is_empty().then_some((all, skipping))
}

/// A place's file, the text of that file's port, and the offset in it.
fn site(
    mended: &Workspace<'_>,
    (path, line, column): &(PathBuf, usize, usize),
) -> Option<(usize, Vec<u8>, usize)> {
    let file = mended.project.index_of(&normalise(path))?;
    let text = mended.project.files[file].port().ok()?;
    let offset = Location::line_starts(&text).nth(line.checked_sub(1)?)? + column.checked_sub(1)?;
    Some((file, text, offset))
}

/// Repairs of the lexer's port, each with its file.
fn remedy(mended: &Workspace<'_>, error: &Diagnostic) -> Vec<(usize, Repair)> {
    let (project, unit) = (&mended.project, mended.unit());
    if !mends::is_known(&error.message) || unit.is_verbatim {
        return Vec::new();
    }
    let sites: Vec<_> = error.places.iter().take(2).map(|place| site(mended, place)).collect();
    let places: Vec<_> =
        sites.iter().map(|site| site.as_ref().map(|(_, text, offset)| (&text[..], *offset))).collect();
    let lexed = unit.original().ok().and_then(|text| unit.exact_port.apply(&text).ok()).unwrap_or_default();
    let mut found = Vec::new();
    for mend in mends::find(error, Prologue::of_port(&lexed).0.offset(), &places) {
        match mend {
            Mend::Line(repair) => found.extend(project.index_of(&unit.output).map(|file| (file, repair))),
            Mend::At(place, repairs) => {
                let Some(&(file, ..)) = sites[place].as_ref() else { continue };
                let repairs = repairs.into_iter().filter_map(|repair| unmended(mended, file, repair));
                found.extend(
                    repairs
                        .filter(|repair| !project.files[file].frozen.touches(&repair.range()))
                        .map(|repair| (file, repair)),
                );
            }
        }
    }
    found
}

/// The same repair for the text without the mends. `None` if it lies within one.
fn unmended(mended: &Workspace<'_>, file: usize, repair: Repair) -> Option<Repair> {
    let (range, edits) = (repair.range(), &mended.project.files[file].tuning.edits);
    let original = edits.original_offset(range.start)..edits.original_offset(range.end);
    (original.is_empty() == range.is_empty()).then(|| repair.moved(original))
}

fn layers(workspace: &Workspace<'_>, mends: &Mends) -> Option<Tuning> {
    let project = &workspace.project;
    // The unit includes the support headers of all its files.
    let unit = project.index_of(&workspace.unit().output)?;
    let headers: BTreeSet<_> = mends.values().flatten().filter_map(|repair| repair.header.clone()).collect();
    let layer = |index: usize| {
        let (file, edits) =
            (&project.files[index], Repair::edits(mends.get(&index).unwrap_or(&BTreeSet::new())).ok()?);
        let headers = if index == unit { headers.clone() } else { BTreeSet::new() };
        Some((
            index,
            EditLayer::new(&file.port().ok()?, file.is_fragment, edits.edits().to_vec(), headers).ok()?,
        ))
    };
    mends.keys().copied().chain([unit]).map(layer).collect()
}
