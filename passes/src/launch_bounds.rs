//! Gives a kernel the launch bounds that its launches imply.
//!
//! Without bounds HIP assumes 1,024 threads a block, which caps a thread's registers and causes spills.
//!
//! ```text
//! __global__ void step(float *x)          __global__ void __launch_bounds__(BLOCK) step(float *x)
//! step<<<blocks, BLOCK>>>(x);             step<<<blocks, BLOCK>>>(x);
//! ```
//!
//! A launch above the bound fails, so the pass needs to know every launch of every build.

use crate::verdict::{Verdict, for_each_kernel};
use crate::{Cost, Pass, Unit, fill_wavefront};
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::syntax::NodeId;
use waveport_ir::tokens::OtherUse;
use waveport_ir::{Edit, FileId, Group, Lowered};

pub(crate) const PASS: Pass = Pass::new("launch-bounds", run, Cost::HINT);

const HIP_DEFAULT_BOUND: u32 = 1024;

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    for_each_kernel(unit, group, PASS.name, add_bounds)
}

fn add_bounds(program: &Program<'_>, family: &Family) -> Result<Verdict, Obstacle> {
    if program.may_have_bounds(family) {
        return Ok(Verdict::default());
    }
    let mut bound = match program.other_use(family.root) {
        Some(OtherUse::Launch { most_threads }) => {
            program.check_one_body(family)?;
            let is_unused = family.launches.is_empty()
                && !program.has_unseen_use(&family.name, None)
                && program.uses(family.root).is_empty();
            let launches = if is_unused { Vec::new() } else { program.launches_here(family.root)? };
            program.bound(family, &launches)?.at_least(most_threads)
        }
        _ => program.bound(family, &program.all_launches(family)?)?,
    };
    if family.changed_by.iter().any(|it| it == fill_wavefront::PASS.name) {
        bound = bound.at_least(fill_wavefront::FILLED_BLOCK);
    }
    if bound.threads == 0 || bound.threads >= HIP_DEFAULT_BOUND && !bound.varies() {
        return Ok(Verdict::default());
    }
    // An instance takes its attributes from the declaration that is visible where it is first named.
    let declarations =
        if program.is_template(family) { program.declaring(family.root) } else { &[family.definition] };
    let insertion = |&declaration: &NodeId| {
        let (file, at) = start_of_name(program, declaration)?;
        Some((file, Edit::insert(at, format!("__launch_bounds__({}) ", bound.text()))))
    };
    let edits = declarations.iter().map(insertion).collect::<Option<_>>();
    let edits = edits.ok_or("is not declared in plain text, alike in every build")?;
    let most = if bound.varies() { format!("`{}`", bound.text()) } else { bound.threads.to_string() };
    Ok(Verdict::did(edits, format!("never has more than {most} threads a block")).needing(bound.header()))
}

/// With the namespaces that qualify it.
fn start_of_name(program: &Program<'_>, declaration: NodeId) -> Option<(FileId, usize)> {
    let (file, mut index) = program.plain_token(declaration)?;
    let token = |index: usize| program.text.token(file, index);
    if token(index + 1) != "(" || program.has_branches(&program.header(declaration)?) {
        return None;
    }
    while token(index.wrapping_sub(1)) == "::" {
        index -= if token(index.wrapping_sub(2)) == "void" { 1 } else { 2 };
    }
    (!matches!(token(index.wrapping_sub(1)), "," | "(")).then(|| (file, program.text.start(file, index)))
}
