//! Sets a port's lines beside the original's, and marks what changed in each.

use super::text;
use serde::Serialize;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};
use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::Hash;
use std::time::{Duration, Instant};

/// The most pairs of lines that are weighed in one changed block. A larger one is paired in order.
const MOST_PAIRS: usize = 20_000;
/// Two lines that share less than this of their pairs of letters are not one line, edited.
const LEAST_LIKENESS: f64 = 0.4;

/// A line in pieces. The second, fourth and so on differ from the line beside it.
type Marked = Vec<String>;

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Row {
    Same(String),
    /// The original's line and the port's.
    Changed(Option<Marked>, Option<Marked>),
}

impl Row {
    /// The port's line.
    pub fn port(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Same(line) => Some(line.into()),
            Self::Changed(_, pieces) => Some(pieces.as_ref()?.concat().into()),
        }
    }
}

/// Past the deadline, which only huge texts meet, the result is still right but no longer the shortest.
pub fn differences<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Patience, old, new, Some(Instant::now() + Duration::from_secs(5)))
}

pub fn rows(original: &[u8], port: &[u8]) -> Vec<Row> {
    let (original, port) = (text::shown(original), text::shown(port));
    let (old, new): (Vec<_>, Vec<_>) = (original.lines().collect(), port.lines().collect());
    let ((old_names, old_heads), (new_names, new_heads)) = (kernel_heads(&old), kernel_heads(&new));
    let (mut rows, mut next_old, mut next_new) = (Vec::with_capacity(new.len()), 0, 0);
    // Kernels look alike, so each is first set beside its namesake, and only the lines between are compared freely.
    for (tag, old_kernels, new_kernels) in
        differences(&old_names, &new_names).iter().map(DiffOp::as_tag_tuple)
    {
        for (&old_at, &new_at) in old_heads[old_kernels].iter().zip(&new_heads[new_kernels]) {
            if tag == DiffTag::Equal && old_at >= next_old && new_at >= next_new {
                add_rows(&old[next_old..old_at], &new[next_new..new_at], &mut rows);
                add_rows(&old[old_at..=old_at], &new[new_at..=new_at], &mut rows);
                (next_old, next_new) = (old_at + 1, new_at + 1);
            }
        }
    }
    add_rows(&old[next_old..], &new[next_new..], &mut rows);
    rows
}

/// The name of each kernel that the lines define, and the index of the line of its `__global__`.
pub fn kernel_heads(lines: &[impl AsRef<str>]) -> (Vec<&str>, Vec<usize>) {
    let (mut heads, mut start, mut name, mut depth) = (Vec::new(), None, None, 0);
    for (index, line) in lines.iter().map(AsRef::as_ref).enumerate() {
        if start.is_none() && !line.contains("__global__") {
            continue;
        }
        let mut previous = "";
        let code = line.split("//").next().unwrap_or(line);
        for word in tokens(code).into_iter().filter(|word| !word.trim().is_empty()) {
            match word {
                "__global__" => (start, name, depth) = (Some(index), None, 0),
                // Attributes such as `__launch_bounds__` have brackets too.
                "(" if depth == 0 && !previous.starts_with("__") => (name, depth) = (Some(previous), 1),
                "(" => depth += 1,
                ")" => depth -= 1,
                "{" if depth == 0 => heads.extend(name.zip(start.take())),
                ";" => start = None,
                _ => {}
            }
            previous = word;
        }
    }
    heads.into_iter().unzip()
}

fn add_rows(old: &[&str], new: &[&str], rows: &mut Vec<Row>) {
    for (tag, old_range, new_range) in differences(old, new).iter().map(DiffOp::as_tag_tuple) {
        match tag {
            DiffTag::Equal => rows.extend(old[old_range].iter().map(|&line| Row::Same(line.to_owned()))),
            _ => add_changed(&old[old_range], &new[new_range], rows),
        }
    }
}

fn add_changed(old: &[&str], new: &[&str], rows: &mut Vec<Row>) {
    let whole = |line: Option<&&str>| line.map(|&line| vec![line.to_owned()]);
    let (mut next_old, mut next_new) = (0, 0);
    for (old_at, new_at) in pairs(old, new).into_iter().chain([(old.len(), new.len())]) {
        let (removed, added) = (&old[next_old..old_at], &new[next_new..new_at]);
        let unpaired = 0..removed.len().max(added.len());
        rows.extend(unpaired.map(|at| Row::Changed(whole(removed.get(at)), whole(added.get(at)))));
        rows.extend(old.get(old_at).zip(new.get(new_at)).map(|(old, new)| marked(old, new)));
        (next_old, next_new) = (old_at + 1, new_at + 1);
    }
}

/// The lines that are each other's edits: the pairing, in order, with the greatest likeness in all.
fn pairs(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    if old.len() == new.len() || old.len() * new.len() > MOST_PAIRS {
        return (0..old.len().min(new.len())).map(|at| (at, at)).collect();
    }
    let digrams = |line: &&str| line.trim().as_bytes().windows(2).map(|it| [it[0], it[1]]).collect();
    let [old, new] = [old, new].map(|lines| lines.iter().map(digrams).collect::<Vec<HashSet<_>>>());
    let mut best = vec![vec![0.0f64; new.len() + 1]; old.len() + 1];
    for (i, j) in (0..old.len()).rev().flat_map(|i| (0..new.len()).rev().map(move |j| (i, j))) {
        let likeness =
            2.0 * old[i].intersection(&new[j]).count() as f64 / (old[i].len() + new[j].len()) as f64;
        let paired = if likeness >= LEAST_LIKENESS { best[i + 1][j + 1] + likeness } else { 0.0 };
        best[i][j] = paired.max(best[i + 1][j]).max(best[i][j + 1]);
    }
    let (mut i, mut j, mut pairs) = (0, 0, Vec::new());
    while i < old.len() && j < new.len() {
        if best[i][j] == best[i][j + 1] {
            j += 1;
        } else if best[i][j] == best[i + 1][j] {
            i += 1;
        } else {
            pairs.push((i, j));
            (i, j) = (i + 1, j + 1);
        }
    }
    pairs
}

fn marked(old: &str, new: &str) -> Row {
    let (old, new) = (tokens(old), tokens(new));
    let mut sides = [Marked::new(), Marked::new()];
    for (tag, old_range, new_range) in differences(&old, &new).iter().map(DiffOp::as_tag_tuple) {
        for (side, piece) in sides.iter_mut().zip([old[old_range].concat(), new[new_range].concat()]) {
            let is_changed = tag != DiffTag::Equal;
            while !piece.is_empty() && (side.is_empty() || side.len().is_multiple_of(2) != is_changed) {
                side.push(String::new());
            }
            side.last_mut().into_iter().for_each(|last| *last += &piece);
        }
    }
    let [old, new] = sides;
    Row::Changed(Some(old), Some(new))
}

/// Words, runs of blanks, and single signs.
fn tokens(line: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut tokens, mut rest) = (Vec::new(), line);
    while let Some(first) = rest.chars().next() {
        let goes_on = |next: char| is_word(first) && is_word(next) || first == ' ' && next == ' ';
        let end = rest.char_indices().skip(1).find(|&(_, next)| !goes_on(next)).map_or(rest.len(), |it| it.0);
        tokens.push(&rest[..end]);
        rest = &rest[end..];
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn shown(original: &str, port: &str) -> String {
        serde_json::to_string(&rows(original.as_bytes(), port.as_bytes())).unwrap()
    }

    #[test]
    fn an_edited_line_stands_beside_its_original_and_not_beside_an_added_one() {
        assert_eq!(
            shown("a\r\nx = cudaFree(p);\rz", "a\n#include <b>\nx = hipFree(p);\nz\n"),
            r##"["a",[null,["#include <b>"]],[["x = ","cudaFree","(p);"],["x = ","hipFree","(p);"]],"z"]"##
        );
    }

    #[test]
    fn a_kernel_stands_beside_its_own_port_however_like_another_it_is() {
        let original =
            "__global__ void a(int *x) {\n  *x = 1;\n}\n\n__global__ void b(int *x) {\n  *x = 2;\n}\n";
        let port = "__global__ void __launch_bounds__(64) a(int *__restrict__ x) { a_body(x); }
void a_body(int *x) {\n  *x = 2;\n}\n\n__global__ void __launch_bounds__(64) b(int *__restrict__ x) {\n  *x = 3;\n}\n";
        let rows = rows(original.as_bytes(), port.as_bytes());
        let beside = |start: &str| {
            let is_wanted =
                |row: &&Row| matches!(row, Row::Changed(Some(old), _) if old.concat().starts_with(start));
            rows.iter().find(is_wanted).and_then(Row::port).unwrap_or_default()
        };
        assert!(beside("__global__ void a").contains(" a(") && beside("__global__ void b").contains(" b("));
        assert_eq!([beside("  *x = 1"), beside("  *x = 2")], ["  *x = 2;", "  *x = 3;"]);
    }

    proptest! {
        #[test]
        fn each_side_reads_as_its_text(original in "[ab é(\n]{0,60}", port in "[ab é(\n]{0,60}") {
            let (mut old, mut new) = (Vec::new(), Vec::new());
            for row in rows(original.as_bytes(), port.as_bytes()) {
                let (left, right) = match row {
                    Row::Same(line) => (Some(line.clone()), Some(line)),
                    Row::Changed(left, right) => (left.map(|it| it.concat()), right.map(|it| it.concat())),
                };
                old.extend(left);
                new.extend(right);
            }
            prop_assert_eq!(old, original.lines().collect::<Vec<_>>());
            prop_assert_eq!(new, port.lines().collect::<Vec<_>>());
        }
    }
}
