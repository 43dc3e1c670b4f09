//! `barrier-counters`: a kernel with named barriers or large tiles starts by clearing their counters.
//!
//! NVIDIA's GPUs have those counters in hardware. The port's are in shared memory, which starts with any contents.

use super::{families, start_with};
use crate::results::meeting::Analyses;
use crate::results::meeting::skippers::may_be_skipped;
use crate::results::{Fixed, Problem, define_for_unit};
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId};
use waveport_ir::{FindingId, Severity};

const HEADER: &str = "waveport/named_barriers.h";
const COUNTED: [&str; 2] = ["wp_barrier_sync_count", "wp_barrier_arrive_count"];

pub fn run<'a>(analyses: &'a Analyses<'a>, fixed: &mut Fixed) {
    let (program, syntax) = (analyses.program, analyses.program.syntax);
    if !syntax.ids().any(|node| needs_counters(program, node)) {
        return;
    }
    fixed.repairs.push(define_for_unit(program, "WP_RESETS_BARRIERS"));
    for family in families(program) {
        let reach = program.reach(&family);
        if reach.opaque.is_none() && !reach.nodes.iter().any(|&node| needs_counters(program, node)) {
            continue;
        }
        fixed.problems.extend(mixed_barriers(analyses, &reach.nodes));
        match start_with(program, &family, |_| Some("wp_reset_barriers()".to_owned())) {
            Some(repairs) => {
                fixed.repairs.extend(repairs.into_iter().map(|(file, repair)| (file, repair.needing(HEADER))))
            }
            None => fixed.problems.extend(program.header(family.definition).map(|span| {
                Problem {
                    id: FindingId::HiddenByMacro,
                    severity: Severity::Error,
                    span,
                    message: "this kernel has to clear its barriers first, and a macro hides where it starts"
                        .to_owned(),
                    advice: "write the kernel's braces out".to_owned(),
                }
            })),
        }
    }
}

/// In CUDA, some warps may come to a barrier with a count and the others to the same one without. Here those are two.
fn mixed_barriers<'a>(analyses: &'a Analyses<'a>, nodes: &[NodeId]) -> Vec<Problem> {
    let (program, syntax) = (analyses.program, analyses.program.syntax);
    let numbered = |names: &'static [&str]| {
        let calls =
            nodes.iter().filter(|&&call| program.library_callee(call).is_some_and(|it| names.contains(&it)));
        calls.filter_map(|&call| {
            Some((call, syntax.arguments(call).first().map_or(Some(0), |&it| syntax[it].value)?))
        })
    };
    let mut pairs = Vec::new();
    for (counted, number) in numbered(&COUNTED) {
        let others = numbered(&["__syncthreads", "wp_barrier_sync"]).filter(|&(_, other)| other == number);
        pairs.extend(others.map(|(whole, _)| [counted, whole]));
    }
    pairs.retain(|pair| pair.iter().all(|&call| may_be_skipped(analyses, call)));
    pairs.dedup_by_key(|[counted, _]| *counted);
    let problem = |span| Problem {
        id: FindingId::PartialBarrier,
        severity: Severity::Error,
        span,
        message: "other threads may wait at this barrier without a count, which the port cannot pair with it"
            .to_owned(),
        advice: "give every use of this barrier a count, or give this one another number".to_owned(),
    };
    pairs.into_iter().filter_map(|[counted, _]| syntax[counted].span.clone()).map(problem).collect()
}

fn needs_counters(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let is_large_tile = |rest: &str| {
        let digits = rest.split(|character: char| !character.is_ascii_digit()).next();
        digits.and_then(|size| size.parse::<u32>().ok()).is_some_and(|size| size > 32)
    };
    matches!(syntax[node].kind, Kind::Call { .. } | Kind::Parameter)
        && (program.library_callee(node).is_some_and(|name| COUNTED.contains(&name))
            || syntax.type_of(node).name.split("thread_block_tile<").skip(1).any(is_large_tile))
}
