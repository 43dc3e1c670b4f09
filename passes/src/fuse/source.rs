//! The program together with the user's own spelling of it, which remarks quote and NVIDIA's targets are written in.

use waveport_facts::Program;
use waveport_facts::text::Text;
use waveport_ir::syntax::NodeId;
use waveport_ir::{EditSet, Module, Span};

/// One of the user's files.
pub struct Input<'a> {
    /// Its path within the output folder.
    pub path: String,
    pub original: Vec<u8>,
    pub exact_port: &'a EditSet,
}

pub struct Source<'a> {
    pub module: &'a Module,
    pub program: &'a Program<'a>,
    pub text: &'a Text<'a>,
    pub inputs: Vec<Input<'a>>,
}

impl<'a> Source<'a> {
    pub fn new(program: &'a Program<'a>, inputs: Vec<Input<'a>>) -> Self {
        Self { module: program.module, program, text: &program.text, inputs }
    }

    /// What the user wrote where the port has this span.
    pub fn original(&self, span: &Span) -> &[u8] {
        let Some(input) = self.inputs.iter().find(|input| input.path == self.module[span.file].path) else {
            return self.text.bytes(span);
        };
        let [start, end] = [span.range.start, span.range.end].map(|at| input.exact_port.original_offset(at));
        input.original.get(start..end).unwrap_or_default()
    }

    /// A node as the user wrote it, on one line, and cut short if it is long.
    pub fn quote(&self, node: NodeId) -> String {
        const LONGEST: usize = 60;
        let written = self.module.syntax[node].span.as_ref().map_or(&[][..], |span| self.original(span));
        let line = String::from_utf8_lossy(written).split_whitespace().collect::<Vec<_>>().join(" ");
        line.char_indices().nth(LONGEST).map_or(line.clone(), |(end, _)| format!("{}...", &line[..end]))
    }
}
