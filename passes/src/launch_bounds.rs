//! Gives a kernel the launch bounds that its launches imply.
//!
//! Without bounds HIP assumes 1,024 threads a block, which caps a thread's registers and causes spills.
//!
//! ```text
//! __global__ void step(float *x)          __global__ void __launch_bounds__(BLOCK) step(float *x)
//! step<<<blocks, BLOCK>>>(x);             step<<<blocks, BLOCK>>>(x);
//! ```
//!
//! A launch above the bound fails, so a kernel that other objects may launch keeps its general form. If that spills, the
//! known launches get an internal twin with the bound.

use crate::verdict::{Verdict, for_each_kernel};
use crate::{Cost, Pass, Unit, fill_wavefront, fuse};
use waveport_facts::host::Bound;
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::syntax::NodeId;
use waveport_ir::{Edit, FileId, Group, Lowered, OtherUse};

pub(crate) const PASS: Pass = Pass::new("launch-bounds", run, Cost::HINT);

const HIP_DEFAULT_BOUND: u32 = 1024;
/// On no target does a larger block leave a thread more registers than the default does.
const LARGEST_BOUND_WITH_MORE_REGISTERS: u32 = 896;

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    for_each_kernel(unit, group, PASS.name, |program, family| {
        if program.may_have_bounds(family) {
            return Ok(Verdict::default());
        }
        program.check_one_body(family)?;
        let other_use = program.other_use(family.root);
        let is_unused =
            program.relatives(family.root).iter().all(|&instance| program.uses(instance).is_empty())
                && !program.has_unseen_use(&family.name, None);
        let launches = match other_use {
            Some(OtherUse::Launch { .. }) if is_unused => Vec::new(),
            Some(OtherUse::Any) if is_unused => return Err("has no launch in this file".to_owned()),
            _ => program.launches_here(family.root)?,
        };
        let mut bound = program.bound(family, &launches)?;
        if let Some(OtherUse::Launch { most_threads }) = other_use {
            bound = bound.at_least(most_threads);
        }
        if family.changed_by.iter().any(|pass| pass == fill_wavefront::PASS.name) {
            bound = bound.at_least(fill_wavefront::FILLED_BLOCK);
        }
        if bound.threads == 0 || bound.threads >= HIP_DEFAULT_BOUND && !bound.varies() {
            return Ok(Verdict::default());
        }
        match other_use {
            Some(OtherUse::Any) => add_twin(unit, family, &launches, &bound),
            _ => add_bounds(program, family, &bound),
        }
    })
}

fn most_threads(bound: &Bound) -> String {
    if bound.varies() { format!("`{}`", bound.text()) } else { bound.threads.to_string() }
}

fn add_twin(
    unit: &Unit<'_>,
    family: &Family,
    launches: &[NodeId],
    bound: &Bound,
) -> Result<Verdict, Obstacle> {
    let kept = |reason: &str| format!("is open to other objects, so it keeps its general form; {reason}");
    if !family.fused.is_empty() {
        return Err(kept("its fused kernel has bounds of its own"));
    }
    if bound.threads > LARGEST_BOUND_WITH_MORE_REGISTERS {
        return Err(kept("its blocks are too large for a tuned twin to have more registers"));
    }
    if !family.instances.iter().any(|kernel| unit.spilling.contains(kernel)) {
        return Ok(Verdict::unless_it_spills(kept("that spills nothing, so a tuned twin would not pay")));
    }
    let twin = fuse::twin(unit.program, family, launches, &format!("__launch_bounds__({})", bound.text()));
    let twin =
        twin.map_err(|cause| kept(&format!("that spills, but can have no tuned twin, since it {cause}")))?;
    let what = format!(
        "spills in its general form, so its launches here take `{}`, for blocks of at most {} threads",
        twin.name,
        most_threads(bound)
    );
    Ok(Verdict::did(twin.edits, what).needing(bound.header()))
}

fn add_bounds(program: &Program<'_>, family: &Family, bound: &Bound) -> Result<Verdict, Obstacle> {
    // An instance takes its attributes from the declaration that is visible where it is first named.
    let declarations =
        if program.is_template(family) { program.declaring(family.root) } else { &[family.definition] };
    let insertion = |&declaration: &NodeId| {
        let (file, at) = start_of_name(program, declaration)?;
        Some((file, Edit::insert(at, format!("__launch_bounds__({}) ", bound.text()))))
    };
    let edits = declarations.iter().map(insertion).collect::<Option<_>>();
    let edits = edits.ok_or("is not declared in plain text, alike in every build")?;
    Ok(Verdict::did(edits, format!("never has more than {} threads a block", most_threads(bound)))
        .needing(bound.header()))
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
