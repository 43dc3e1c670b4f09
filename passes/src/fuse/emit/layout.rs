//! Lays emitted code out in lines and paragraphs.

use super::insertion;
use waveport_facts::text::Place;
use waveport_ir::{FileEdit, Module};

const LINE_WIDTH: usize = 110;

/// Breaks the line between the items where it would get too long.
pub fn wrapped(start: &str, items: &[String], separator: &str, end: &str, indent: usize) -> String {
    let mut text = start.to_owned();
    for (index, item) in items.iter().enumerate() {
        let column = text.len() - text.rfind('\n').map_or(0, |line_end| line_end + 1);
        if index > 0 {
            text += separator;
            text += &if column + item.len() + 4 > LINE_WIDTH {
                format!("\n{:indent$}", "")
            } else {
                " ".to_owned()
            };
        }
        text += item;
    }
    text + end
}

/// Completes an `if` on which a launcher gives up.
pub fn giving_up(test: &str) -> String {
    format!("{test}{}return false;\n", if test.len() + 14 > LINE_WIDTH { "\n    " } else { " " })
}

/// A statement that gives up unless all the conditions hold.
pub fn requiring(conditions: &[String]) -> String {
    match conditions {
        [] => String::new(),
        [only] => giving_up(&format!("  if (!{only})")),
        _ => giving_up(&wrapped("  if (!(", conditions, " &&", "))", 8)),
    }
}

/// A paragraph of its own, ahead of a declaration of the user's.
pub fn paragraph(module: &Module, place: Place, code: &[u8]) -> FileEdit {
    let (before, after) = module[place.0].text.split_at(place.1);
    let lead: &[u8] = if before.is_empty() {
        b""
    } else if before.ends_with(b"\n") {
        b"\n"
    } else {
        b"\n\n"
    };
    let has_blank_line = after.starts_with(b"\n") || after.starts_with(b"\r\n");
    insertion(place, [lead, code, if has_blank_line { b"\n" } else { b"\n\n" }].concat())
}
