//! Turns what all the tasks found into the list that the user sees.

use crate::Options;
use crate::project::Project;
use std::collections::HashSet;
use waveport_ir::{Finding, FindingId, Severity};

const ALLOW_MARKER: &str = "waveport: allow(";

/// Drops what the user allows, by option or by a comment on the finding's line or alone on the line above.
pub fn without_allowed(mut findings: Vec<Finding>, options: &Options, project: &Project) -> Vec<Finding> {
    // The others are about the port, which an NVIDIA GPU does not run.
    findings.retain(|finding| !options.is_for_nvidia() || !finding.id.can_be_allowed());
    findings.sort();
    let mut kept = Vec::new();
    for in_file in findings.chunk_by(|a, b| a.location.file == b.location.file) {
        let file = project.files.iter().find(|file| file.name == in_file[0].location.file);
        let text = file.and_then(|file| file.original().ok()).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let lines: Vec<_> = if text.contains(ALLOW_MARKER) {
            text.lines().flat_map(|line| line.split('\r')).collect()
        } else {
            Vec::new()
        };
        let is_allowed = |finding: &Finding| {
            let line = |back: usize| lines.get(finding.location.line.checked_sub(back)?).copied();
            let above =
                line(2).filter(|line| ["//", "/*"].iter().any(|start| line.trim_start().starts_with(start)));
            options.allowed.contains(&finding.id)
                || line(1).into_iter().chain(above).any(|line| allows(line, finding.id))
        };
        kept.extend(
            in_file.iter().filter(|finding| !finding.id.can_be_allowed() || !is_allowed(finding)).cloned(),
        );
    }
    kept
}

fn allows(line: &str, id: FindingId) -> bool {
    let list = line.split_once(ALLOW_MARKER).and_then(|(_, rest)| rest.split_once(')'));
    list.is_some_and(|(list, _)| list.split(',').any(|name| name.trim().parse() == Ok(id)))
}

/// Sorts the findings and drops repeats. Where the port has named the cause, clang's error only confirms it.
pub fn tidy(mut findings: Vec<Finding>) -> Vec<Finding> {
    use FindingId::*;
    findings.sort();
    // The worse grade sorts first.
    findings.dedup_by(|later, earlier| {
        (&later.location, later.id) == (&earlier.location, earlier.id)
            && (later.message == earlier.message || later.severity != earlier.severity)
    });
    let is_from_clang = |it: &Finding| matches!(it.id, CompileError | MissingHeader | CodegenError);
    // clang says which `#include` leads into a library only with the first error there.
    let placed = findings.iter().filter(|finding| is_from_clang(finding) && finding.location.line > 0);
    let placed: HashSet<_> = placed.map(|finding| finding.message.clone()).collect();
    findings.retain(|finding| finding.location.line > 0 || !placed.contains(&finding.message));
    let is_cause = |it: &Finding| {
        matches!(
            it.id,
            UnsupportedApi | UnsupportedHeader | UntranslatedPtx | TensorCore | BulkCopy | BlockCluster
        )
    };
    let same_line =
        |a: &Finding, b: &Finding| (&a.location.file, a.location.line) == (&b.location.file, b.location.line);
    let mut merged = Vec::new();
    for line in findings.chunk_by(same_line) {
        let is_confirmed = line.iter().any(is_cause) && line.iter().any(is_from_clang);
        for mut finding in line.iter().filter(|it| !is_confirmed || !is_from_clang(it)).cloned() {
            if is_confirmed && is_cause(&finding) {
                finding.severity = Severity::Error;
            }
            merged.push(finding);
        }
    }
    merged
}
