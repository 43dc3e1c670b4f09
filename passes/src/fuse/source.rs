//! The program together with the user's own spelling of it, which remarks quote and NVIDIA's targets are written in.

use waveport_facts::Program;
use waveport_facts::text::Text;
use waveport_ir::syntax::{NodeId, Syntax};
use waveport_ir::{EditSet, Module, Span};

/// One of the user's files.
pub struct Input<'a> {
    /// Its path within the output folder.
    pub path: String,
    pub original: Vec<u8>,
    pub exact_port: &'a EditSet,
}

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub module: &'a Module,
    pub syntax: &'a Syntax,
    pub program: &'a Program<'a>,
    pub text: &'a Text<'a>,
    pub inputs: &'a [Input<'a>],
}

impl<'a> Source<'a> {
    pub fn new(program: &'a Program<'a>, inputs: &'a [Input<'a>]) -> Self {
        Self { module: program.module, syntax: program.syntax, program, text: &program.text, inputs }
    }

    /// What the user wrote where the port has this span.
    pub fn original(self, span: &Span) -> &'a [u8] {
        let Some(input) = self.inputs.iter().find(|input| input.path == self.module[span.file].path) else {
            return self.text.bytes(span);
        };
        let [start, end] = [span.range.start, span.range.end].map(|at| input.exact_port.original_offset(at));
        input.original.get(start..end).unwrap_or_default()
    }

    /// A node as the user wrote it, on one line, and cut short if it is long.
    pub fn quote(self, node: NodeId) -> String {
        const LONGEST: usize = 60;
        let written = self.syntax[node].span.as_ref().map_or(&[][..], |span| self.original(span));
        let line = String::from_utf8_lossy(written).split_whitespace().collect::<Vec<_>>().join(" ");
        line.char_indices().nth(LONGEST).map_or(line.clone(), |(end, _)| format!("{}...", &line[..end]))
    }

    /// Whether new code can give something this name.
    pub fn is_free(self, name: &str) -> bool {
        !self.text.has_word(name) && !self.text.is_macro(name)
    }
}

/// A name, and then the same with 2, 3 and so on.
pub fn numbered(name: &str) -> impl Iterator<Item = String> {
    let stem = name.trim_end_matches('_');
    std::iter::once(name.to_owned()).chain((2..).map(move |number| format!("{stem}_{number}")))
}
