//! `#line` directives that have a port's `__FILE__`, `__LINE__` and line tables name the user's own file.

use super::{EditLayer, File, Project, Tuning};
use crate::files;
use crate::settings::SourceNames;
use std::io;
use waveport_ir::{Edit, EditSet, Location};
use waveport_port::{Lexer, TokenKind};

impl Project {
    pub fn source_names(&self) -> SourceNames {
        self.files.iter().map(|file| (files::display(&file.output), file.name.clone())).collect()
    }

    /// The tuning of each file that has a name, and then the directives.
    pub fn line_marks(&self, names: &SourceNames) -> io::Result<Tuning> {
        let named = |(index, file): (_, &File)| {
            let name = names.get(&files::display(&file.output))?;
            Some(marked(file, name).map(|layer| (index, layer)))
        };
        self.files.iter().enumerate().filter_map(named).collect()
    }
}

fn marked(file: &File, name: &str) -> io::Result<EditLayer> {
    let (port, line_starts) = (file.port()?, Vec::from_iter(Location::line_starts(&file.original()?)));
    let original_line = |offset| {
        let original = file.exact_port.original_offset(file.tuning.edits.original_offset(offset));
        line_starts.partition_point(|&start| start <= original)
    };
    let edits = EditSet::new(marks(&port, name, original_line))
        .and_then(|marks| file.tuning.edits.then(&marks, &port));
    Ok(EditLayer { edits: edits.map_err(io::Error::other)?, headers: file.tuning.headers.clone() })
}

/// `original_line` takes an offset into `port`.
fn marks(port: &[u8], name: &str, original_line: impl Fn(usize) -> usize) -> Vec<Edit> {
    let start = if port.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let quoted = name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let mut marks = vec![Edit::insert(start, format!("#line 1 \"{quoted}\"\n"))];
    let (mut line_start, mut number, mut words) = (start, 1, Vec::new());
    for token in Lexer::new(port) {
        if token.kind != TokenKind::Newline {
            words.extend((words.len() < 2 && !token.is_trivia()).then(|| &port[token.range()]));
            continue;
        }
        let ends_branch = match words[..] {
            // Generated code numbers its lines itself.
            [b"#", b"line" | [b'0'..=b'9', ..]] => break,
            [b"#", directive] => directive.starts_with(b"el") || directive == b"endif",
            _ => false,
        };
        number += Location::line_starts(&port[line_start..token.end()]).count() - 1;
        line_start = token.end();
        words.clear();
        // A directive in a branch that is skipped has no effect.
        let wanted = original_line(token.end());
        if (wanted != number || ends_branch) && token.end() < port.len() {
            marks.push(Edit::insert(token.end(), format!("#line {wanted}\n")));
            number = wanted;
        }
    }
    marks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_numbers_after_added_ones_and_after_each_branch() {
        let original = b"a /*\n*/\n#if 0\nb\n#endif\nc\n";
        let edits = EditSet::new(vec![Edit::insert(0, "new\n"), Edit::insert(14, "new\n")]).unwrap();
        let port = edits.apply(original).unwrap();
        let line = |at| Location::line_starts(&original[..edits.original_offset(at)]).count();
        let marked = EditSet::new(marks(&port, "a\".cu", line)).unwrap().apply(&port).unwrap();
        assert_eq!(
            String::from_utf8(marked).unwrap(),
            "#line 1 \"a\\\".cu\"\nnew\n#line 1\na /*\n*/\n#if 0\nnew\n#line 4\nb\n#endif\n#line 6\nc\n"
        );
    }
}
