//! Keeps a loop's sums in the layout of CDNA's matrix cores, and loads its operands straight into that layout.
//!
//! ```text
//!                                              wp_keeping_sums(WP_KEPT_LOOP {
//! for (int k = 0; k < n; k += 16) {            for (int k = 0; k < n; k += 16) {
//!   load_matrix_sync(a, left + k, n);            load_matrix_sync(wp_layout, a, left + k, n);
//!   load_matrix_sync(b, right + k, n);           load_matrix_sync(wp_layout, b, right + k, n);
//!   mma_sync(sum, a, b, sum);                    mma_sync(wp_layout, sum, a, b, sum);
//! }                                            }
//!                                              }, sum);
//! ```
//!
//! The header tests on entry that both warps of the wavefront are there. The pass proves that they then stay together,
//! and that nothing else in the loop sees the registers.

mod aliases;
mod edits;
mod elements;
mod operations;
mod variables;

use crate::results::meeting::{Contents, Variations, is_loop};
use crate::verdict::{Verdict, for_each_kernel};
use crate::{Cost, Pass, Unit};
use operations::{Calls, Operations, Role};
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::syntax::{Kind, NodeId};
use waveport_ir::{Group, Lowered};

/// Without it each product costs ten moves between lanes, which outweighs half of the occupancy.
pub(crate) const PASS: Pass = Pass::new("matrix", run, Cost { worth: 50, grows_lds: false });

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    let has_cdna = unit.targets.iter().any(|target| target.wavefront_size() == 64);
    if !has_cdna || !["mma", "mma_sync"].iter().any(|word| unit.program.text.has_word(word)) {
        return Lowered::default();
    }
    for_each_kernel(unit, group, PASS.name, judge)
}

fn judge(program: &Program<'_>, family: &Family) -> Result<Verdict, Obstacle> {
    let contents = Contents::of(program);
    let calls = Calls::of(&contents, family.definition);
    if !calls.multiplies(family.definition) {
        return Ok(Verdict::default());
    }
    let variations = Variations::starting_at(&contents, [family.definition]);
    let kernel = Kernel { program, definition: family.definition, calls: &calls, variations: &variations };
    let verdicts =
        kernel.loops_in(family.definition).into_iter().map(|cycle| match kernel.keep_in_nest(cycle) {
            Ok(verdict) => verdict,
            Err(Failure::OwnsItsSums(cause) | Failure::Other(cause)) => Verdict::could_not(permutes(&cause)),
        });
    verdicts.reduce(Verdict::and).ok_or_else(|| permutes("has no loop around them in its own body"))
}

fn permutes(cause: &str) -> Obstacle {
    format!("permutes the operands of each matrix product, since it {cause}")
}

enum Failure {
    /// The sums start afresh in each trip, so a loop further in is the one to look at.
    OwnsItsSums(Obstacle),
    Other(Obstacle),
}

impl<T: Into<Obstacle>> From<T> for Failure {
    fn from(cause: T) -> Self {
        Self::Other(cause.into())
    }
}

/// A kernel as it is written, so that what is proved holds for every instance of a template.
#[derive(Clone, Copy)]
struct Kernel<'a> {
    program: &'a Program<'a>,
    definition: NodeId,
    calls: &'a Calls<'a>,
    variations: &'a Variations<'a>,
}

impl Kernel<'_> {
    /// The outermost loops inside a node that multiply matrices.
    fn loops_in(self, node: NodeId) -> Vec<NodeId> {
        let syntax = self.program.syntax;
        let mut found = Vec::new();
        for &child in &syntax[node].children {
            if syntax[child].kind == Kind::Lambda || !self.calls.multiplies(child) {
                continue;
            }
            if is_loop(syntax, child) && syntax[child].kind != Kind::Do {
                found.push(child);
            } else {
                found.extend(self.loops_in(child));
            }
        }
        found
    }

    /// Takes the outermost loop for which the proof holds.
    fn keep_in_nest(self, cycle: NodeId) -> Result<Verdict, Failure> {
        let failure = match self.keep(cycle) {
            Ok(verdict) => return Ok(verdict),
            Err(failure) => failure,
        };
        let (mut kept, mut inner_failures) = (Vec::new(), Vec::new());
        for inner in self.loops_in(cycle) {
            match self.keep_in_nest(inner) {
                Ok(verdict) => kept.push(verdict),
                Err(failure) => inner_failures.push(failure),
            }
        }
        kept.into_iter().reduce(Verdict::and).ok_or(match (failure, inner_failures.into_iter().next()) {
            (Failure::OwnsItsSums(_), Some(inner)) => inner,
            (failure, _) => failure,
        })
    }

    fn keep(self, cycle: NodeId) -> Result<Verdict, Failure> {
        let operations = Operations::of(self, cycle)?;
        let moved = variables::check(self, cycle, &operations)?;
        let edits = edits::all(self.program, cycle, &operations, &moved)?;
        let sums: Vec<_> = moved.iter().filter(|it| it.role == Role::Sum).map(|it| it.name).collect();
        let what =
            format!("keeps {} in the matrix cores' layout across a loop", waveport_facts::listed(&sums));
        let verdict = Verdict::did(edits, what);
        Ok(operations.headers.iter().fold(verdict, |verdict, &header| verdict.needing(Some(header))))
    }
}
