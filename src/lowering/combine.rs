//! Fits the edits of all passes and groups into one text.

use crate::support;
use std::collections::BTreeSet;
use std::ops::Range;
use waveport_ir::{Edit, EditError, EditSet, Group, Lowered, Module, SourceFile};
use waveport_passes::PASSES;
use waveport_port::{Prologue, line_end};

fn edits(lowered: &Lowered) -> impl Iterator<Item = &Edit> {
    lowered.edits.iter().map(|edit| &edit.edit)
}

/// An insertion at either end of a range is outside it.
fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

/// For each group, why the result of one pass cannot join the `earlier` ones.
pub fn obstacles(
    module: &Module,
    groups: &[Group],
    earlier: &[Lowered],
    results: &[Lowered],
) -> Vec<Option<String>> {
    let own = &module.files[0];
    let obstacle = |(group, result): (&Group, &Lowered)| {
        if !result.changes_code() {
            return None;
        }
        let kernels = group.kernels.iter().map(|&id| &module[id].span);
        let mut spans = kernels.chain(group.launches.iter().map(|&id| &module[id].span));
        let is_frozen =
            |file: &SourceFile, range: &Range<usize>| file.frozen.iter().any(|it| overlap(it, range));
        let clashes = |others: &[Lowered], may_repeat: bool| {
            let mut others = others.iter().flat_map(edits);
            others.any(|a| edits(result).any(|b| overlap(&a.range, &b.range) && !(may_repeat && a == b)))
        };
        Some(match () {
            _ if !own.editable || result.edits.iter().any(|edit| !module[edit.file].editable) => {
                "other files may include the text that it would change"
            }
            _ if edits(result).any(|edit| is_frozen(own, &edit.range))
                || spans.any(|span| is_frozen(&module[span.file], &span.range)) =>
            {
                "the code is marked to be left as it is"
            }
            _ if clashes(earlier, false) => "an earlier pass has rewritten the same text",
            _ if clashes(results, true) => "another group needs the same text rewritten differently",
            _ => return None,
        })
    };
    groups.iter().zip(results).map(|it| obstacle(it).map(str::to_owned)).collect()
}

/// A pass is dropped for all groups that share a kernel, an edit or a unit-wide header, or for none of them.
pub fn spread_objections(groups: &[Group], results: &[Lowered], objections: &mut [Option<String>]) {
    let changed: Vec<_> = (0..groups.len()).filter(|&index| results[index].changes_code()).collect();
    let is_unit_wide = |header: &str| PASSES.iter().any(|pass| pass.unit_wide_header == Some(header));
    let needs_switch = |index: usize| results[index].headers.iter().any(|it| is_unit_wide(it));
    let are_linked = |a: usize, b: usize| {
        // Fused groups each have a kernel of their own.
        let is_fused = groups[a].fusion.is_some() || groups[b].fusion.is_some();
        !is_fused && groups[a].kernels.iter().any(|kernel| groups[b].kernels.contains(kernel))
            || edits(&results[a]).any(|edit| edits(&results[b]).any(|other| edit == other))
            || needs_switch(a) && needs_switch(b)
    };
    let mut pending: Vec<_> = changed.iter().copied().filter(|&index| objections[index].is_some()).collect();
    while let Some(from) = pending.pop() {
        for &to in &changed {
            if objections[to].is_none() && are_linked(from, to) {
                objections[to] = objections[from].clone();
                pending.push(to);
            }
        }
    }
}

/// The edits of all groups to the unit's own file, with the file's line ends and the `#include` lines that they need.
pub fn combined_edits(text: &[u8], steps: &[&Lowered]) -> Result<EditSet, EditError> {
    let headers: BTreeSet<_> = steps.iter().flat_map(|step| &step.headers).map(String::as_str).collect();
    let mut all = Vec::from_iter(Prologue::extend_port(text, headers));
    for edit in steps.iter().flat_map(|step| edits(step)) {
        if !all.contains(edit) {
            all.push(edit.clone());
        }
    }
    let newline = line_end(text).as_bytes();
    for edit in &mut all {
        edit.replacement = with_line_ends(&edit.replacement, newline);
    }
    EditSet::new(all)
}

fn with_line_ends(text: &[u8], newline: &[u8]) -> Vec<u8> {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    let parts = lines.flat_map(|line| match line.strip_suffix(b"\n") {
        Some(bare) if !bare.ends_with(b"\r") => [bare, newline],
        _ => [line, b""],
    });
    parts.flatten().copied().collect()
}

/// The support headers that the passes' edits include.
pub fn included_headers(edits: &EditSet) -> impl Iterator<Item = &'static str> {
    let texts = edits.edits().iter().filter_map(|edit| std::str::from_utf8(&edit.replacement).ok());
    texts
        .flat_map(|text| text.split("#include <").skip(1))
        .filter_map(|it| support::name(it.split('>').next()?))
}
