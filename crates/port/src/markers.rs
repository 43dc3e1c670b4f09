//! The regions between the comments `waveport: off` and `waveport: on`, which nothing may edit.

use super::lexer::{Lexer, TokenKind};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use waveport_ir::{Edit, Finding, FindingId, Location, Severity};

const PREFIX: &[u8] = b"waveport:";

/// Sorted byte ranges, each from the start of one marker to the end of the other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Frozen(Vec<Range<usize>>);

impl Frozen {
    pub fn find(name: &str, text: &[u8]) -> (Self, Vec<Finding>) {
        if memchr::memmem::find(text, PREFIX).is_none() {
            return Default::default();
        }
        let (mut regions, mut open, mut stray) = (Vec::new(), None, None);
        for comment in Lexer::new(text).filter(|token| token.kind == TokenKind::Comment) {
            match (marker(&text[comment.range()]), open) {
                (b"off", None) => open = Some(comment),
                (b"on", Some(start)) => {
                    regions.push(start.start()..comment.end());
                    open = None;
                }
                (b"off" | b"on", _) => stray = stray.or(Some(comment)),
                _ => {}
            }
        }
        regions.extend(open.map(|start| start.start()..text.len()));
        let finding = |severity, range, message, advice| {
            let location = Location::in_text(name, text, range);
            Finding::new(FindingId::UnmatchedMarker, severity, location, message, advice)
        };
        let unclosed = open.map(|it| {
            let message = "this region is never closed, so the rest of the file is not ported";
            finding(Severity::Error, it.range(), message, "end it with the comment `waveport: on`")
        });
        let stray = stray.map(|it| {
            let advice = "`waveport: off` and `waveport: on` take turns, and regions do not nest";
            finding(Severity::Warning, it.range(), "this marker changes nothing", advice)
        });
        (Self(regions), stray.into_iter().chain(unclosed).collect())
    }

    /// An insertion just before or after a region does not touch it.
    pub fn touches(&self, range: &Range<usize>) -> bool {
        let next = self.0.partition_point(|region| region.end <= range.start);
        self.0.get(next).is_some_and(|region| region.start < range.end)
    }

    pub fn regions(&self) -> &[Range<usize>] {
        &self.0
    }

    /// The same regions in the text that `edits` give. None of the edits touches one.
    pub fn after(&self, edits: &[Edit]) -> Self {
        let (mut edits, mut added, mut removed) = (edits.iter().peekable(), 0, 0);
        let moved = self.0.iter().map(|region| {
            while let Some(edit) = edits.next_if(|edit| edit.range.end <= region.start) {
                (added, removed) = (added + edit.replacement.len(), removed + edit.range.len());
            }
            region.start + added - removed..region.end + added - removed
        });
        Self(moved.collect())
    }
}

/// The word after `waveport:` at the start of a comment. A reason may follow it.
fn marker(comment: &[u8]) -> &[u8] {
    let opening = comment.iter().take_while(|byte| b"/*! \t".contains(byte)).count();
    let rest = comment[opening..].strip_prefix(PREFIX).unwrap_or_default().trim_ascii_start();
    rest.split(|byte| !byte.is_ascii_alphanumeric()).next().unwrap_or_default()
}
