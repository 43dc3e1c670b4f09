//! Makes a function of each member's body, in the place where the body stands.
//!
//! ```text
//!                                         static __device__ __forceinline__ void scale_body(float *x);
//! __global__ void scale(float *x) {       __global__ void scale(float *x) {
//!                                           scale_body(x);
//!                                         }
//!                                         static __device__ __forceinline__ void scale_body(float *x) {
//!   x[threadIdx.x] *= 2;                    x[threadIdx.x] *= 2;
//! }                                       }
//! ```

use super::layout::{paragraph, wrapped};
use super::{Writer, insertion};
use crate::fuse::member::Written;
use crate::fuse::plan::LoopText;
use crate::fuse::source::numbered;
use waveport_ir::{BodyNeeds, FileEdit, Span};

const NOTE: &str =
    "// Also runs fused. After a change to its indices, pointers or barriers, build with -DWP_NO_FUSION.\n";

/// What a body takes before its kernel's own parameters, or is given for them.
pub struct Leading<T> {
    pub grid_size: T,
    pub block_size: T,
    pub block_index: T,
    pub turns: T,
}

impl<T> Leading<T> {
    pub fn selected(self, needs: BodyNeeds) -> Vec<T> {
        let all = [
            needs.grid_size.then_some(self.grid_size),
            needs.block_size.then_some(self.block_size),
            needs.block_index.then_some(self.block_index),
            needs.turns.then_some(self.turns),
        ];
        all.into_iter().flatten().collect()
    }
}

impl Leading<String> {
    /// For a body that runs as its kernel was launched.
    pub fn as_launched() -> Self {
        let [grid_size, block_size, block_index] =
            ["gridDim", "blockDim", "blockIdx"].map(|name| format!("dim3({name}.x, {name}.y, {name}.z)"));
        Self { grid_size, block_size, block_index, turns: "wp_all_turns()".to_owned() }
    }
}

fn around(span: &Span, before: impl Into<Vec<u8>>, after: &str) -> [FileEdit; 2] {
    [insertion(span.start(), before), insertion((span.file, span.range.end), after)]
}

impl Writer<'_> {
    pub(super) fn bodies(&self) -> Vec<FileEdit> {
        let mut edits = Vec::new();
        for (member, plan) in self.members.iter().zip(&self.plan.members) {
            edits.extend(self.split(&member.written));
            edits.extend(plan.cycle.iter().flat_map(|cycle| self.take_turns(&member.written, cycle)));
            edits.extend(plan.rounded.iter().flat_map(|assignment| around(assignment, "WP_ROUNDED(", ")")));
        }
        edits
    }

    /// The name of a function that stands beside a kernel.
    pub(super) fn beside(&self, wanted: &str) -> String {
        numbered(wanted.trim_start_matches('_')).find(|name| self.source.is_free(name)).unwrap_or_default()
    }

    pub(super) fn body_name(&self, written: &Written) -> String {
        self.beside(&format!("{}_body", written.definition.name))
    }

    /// One body serves every group of the unit, and every instance of its template.
    pub(super) fn needs_of(&self, written: &Written) -> BodyNeeds {
        let fused = self
            .graph
            .groups
            .iter()
            .filter_map(|group| Some(group.launches.iter().zip(&group.fusion.as_ref()?.bodies)));
        let same = fused
            .flatten()
            .filter(|(id, _)| self.survey.members[id].written.definition.body == written.definition.body);
        same.fold(BodyNeeds::default(), |all, (_, &needs)| all.union(needs))
    }

    fn split(&self, written: &Written) -> [FileEdit; 2] {
        let (kernel, needs, name) = (&written.definition, self.needs_of(written), self.body_name(written));
        // Parameters with the names of the built-in variables give the body its own launch's values.
        let leading = Leading {
            grid_size: "dim3 gridDim",
            block_size: "dim3 blockDim",
            block_index: "dim3 blockIdx",
            turns: "wp_turns wp_turn",
        };
        let (leading, own) = (
            leading.selected(needs).join(", "),
            self.spelling.for_body(&kernel.parameters, &kernel.defaults),
        );
        let header = self.spelling.for_body(&kernel.header, &kernel.defaults);
        let start = format!(
            "{}static __device__ __forceinline__ {} {name}({leading}{}",
            if header.is_empty() { "" } else { "\n" },
            if needs.turns { "bool" } else { "void" },
            if leading.is_empty() || own.is_empty() { "" } else { ", " },
        );
        let signature = [&header, start.as_bytes(), &own, b")"].concat();

        let mut arguments = Leading::as_launched().selected(needs);
        for &parameter in &written.parameters {
            arguments.push(
                Some(self.source.syntax.name(parameter))
                    .filter(|name| !name.is_empty())
                    .unwrap_or("{}")
                    .to_owned(),
            );
        }
        let call = wrapped(
            &format!("{{\n  {name}{}(", kernel.own_template_arguments()),
            &arguments,
            ",",
            ");\n}\n\n",
            6,
        );
        [
            paragraph(self.source.module, kernel.place_before, &[&signature, &b";"[..]].concat()),
            insertion(kernel.body.start(), [call.as_bytes(), NOTE.as_bytes(), &signature, b" "].concat()),
        ]
    }

    /// Lets the loop start at any turn and stop after it, and the body say whether there was one.
    fn take_turns(&self, written: &Written, cycle: &LoopText) -> Vec<FileEdit> {
        let (body, skip) = (
            &written.definition.body,
            [b"wp_turn.skipped * (", self.spelling.code(&cycle.step), b") + ("].concat(),
        );
        let mark = insertion((body.file, cycle.step.range.end), ", wp_turn.has_taken = true");
        let result = insertion((body.file, body.range.end - 1), "  return wp_turn.has_taken;\n");
        [
            &around(&cycle.start, skip, ")")[..],
            &around(&cycle.condition, "wp_turn.takes(", ")"),
            &[mark, result],
        ]
        .concat()
    }
}
