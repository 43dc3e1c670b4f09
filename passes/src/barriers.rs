//! Replaces `__syncthreads()` where the whole block is one wavefront, whose lanes already run in step.
//!
//! ```text
//! __syncthreads();          wp_syncthreads<64>();
//! ```
//!
//! The support header decides for each target, since a block of 64 is two wavefronts on RDNA. What stays is a fence of
//! the wavefront's scope: it keeps the order of memory accesses, and does not wait for them to finish.

use crate::verdict::{Verdict, for_each_kernel};
use crate::{Cost, Pass, Unit};
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::syntax::NodeId;
use waveport_ir::{Assumption, Edit, Group, Lowered};

pub(crate) const PASS: Pass = Pass::new("barriers", run, Cost::SAVING);

const BARRIER: &str = "__syncthreads";

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    let lanes = unit.targets.iter().map(|target| target.wavefront_size()).max().unwrap_or(0);
    for_each_kernel(unit, group, PASS.name, |program, family| drop_barriers(program, family, lanes))
}

fn drop_barriers(program: &Program<'_>, family: &Family, lanes: u32) -> Result<Verdict, Obstacle> {
    let syntax = program.syntax;
    // A helper may serve other kernels, and a lambda may leave this one.
    let is_own = |&node: &NodeId| {
        program.library_callee(node) == Some(BARRIER)
            && syntax.function_around(node) == Some(family.definition)
    };
    let name = |call: NodeId| program.plain_token(syntax.stripped(syntax[call].children[0]));
    let names = syntax.descendants(family.definition).filter(is_own).filter_map(name);
    let names: Vec<_> = names
        .filter(|&(file, index)| {
            program.text.token(file, index) == BARRIER
                && program.text.token(file, index.wrapping_sub(1)) != "::"
        })
        .collect();
    if names.is_empty() {
        return Ok(Verdict::default());
    }
    let (threads, text, assumption) = match declared_bound(program, family)
        .filter(|&threads| threads <= lanes)
    {
        Some(threads) => (threads, threads.to_string(), None),
        None => {
            let is_small =
                |&launch: &NodeId| program.bound(family, &[launch]).is_ok_and(|bound| bound.threads <= lanes);
            let is_worth_a_remark = !family.launches.is_empty() && family.launches.iter().all(is_small);
            if !family.launches.iter().any(is_small) {
                return Ok(Verdict::default());
            }
            match program.all_launches(family).and_then(|launches| program.bound(family, &launches)) {
                Ok(bound) if bound.threads <= lanes || bound.is_for_each_instance => {
                    (bound.threads, bound.text(), Some(Assumption::KnownBlockSize))
                }
                Err(cause) if is_worth_a_remark => return Err(cause),
                _ => return Ok(Verdict::default()),
            }
        }
    };
    let argument = if text.contains('>') { format!("({text})") } else { text };
    let edit = |&(file, index)| {
        let start = program.text.start(file, index);
        (file, Edit::replace(start..start + BARRIER.len(), format!("wp_syncthreads<{argument}>")))
    };
    let targets = if threads <= 32 { "" } else { " where it fits in a wavefront" };
    let what =
        format!("needs no barrier for a block of `{argument}` threads{targets}: {} replaced", names.len());
    let verdict = Verdict::did(names.iter().map(edit).collect(), what);
    Ok(verdict.assuming(assumption).needing(Some("waveport/launch_bounds.h")))
}

/// A number in the kernel's own `__launch_bounds__`. A larger block fails to launch, whoever asks for it.
fn declared_bound(program: &Program<'_>, family: &Family) -> Option<u32> {
    let header = program.header(family.definition).filter(|span| !program.text_varies(span))?;
    let tokens: Vec<_> = program.text.tokens(&header).collect();
    let is_sole_declaration = program.declaring(family.root).len() == 1;
    tokens.windows(4).filter(|_| is_sole_declaration).find_map(|run| match *run {
        ["__launch_bounds__" | "WP_LAUNCH_BOUNDS", "(", threads, "," | ")"] => {
            match program.text.definitions(threads) {
                [only] if only.body.len() == 1 => only.body[0].parse().ok(),
                _ => threads.parse().ok(),
            }
        }
        _ => None,
    })
}
