//! `warps-apart`: a kernel whose warps wait for each other gets a wavefront for each warp.
//!
//! ```text
//! __global__ void k() {                     __global__ void k() { WP_START_APART;
//!   if (threadIdx.x < 32) produce();          if (wp_apart_threadIdx.x < 32) produce();
//!   else consume();                           else consume();
//! }                                         }
//! k<<<grid, 96>>>();                        k<<<grid, wp_apart(96)>>>();
//! ```
//!
//! The hardware then schedules the warps, so the result does not depend on how LLVM lays out the branches. A kernel
//! that cannot be changed like this is left for the check `warp-wait` to judge.

use super::waits::{Awaited, Wait, Waits, may_wait};
use super::{define_for_unit, families, start_with};
use crate::results::meeting::contents::{Contents, is_within};
use crate::results::{Fixed, Problem};
use waveport_facts::device::{Builtin, Reach};
use waveport_facts::{Family, Program};
use waveport_ir::syntax::{Kind, NodeId, Origin};
use waveport_ir::{FileId, FindingId, Repair, Severity};

/// Half of the largest block, since each warp takes 64 lanes.
const MOST_THREADS: u32 = 512;

type Repairs = Vec<(FileId, Repair)>;

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    if !may_wait(program) {
        return;
    }
    let contents = Contents::of_all(program);
    let waits = Waits::of(&contents);
    let (mut repairs, mut apart, mut together) = (Repairs::new(), Vec::new(), Vec::new());
    for family in families(program) {
        let definitions =
            program.relatives(family.root).iter().filter_map(|&instance| program.syntax[instance].definition);
        let mut open = definitions.flat_map(|definition| waits.left_open_by(definition));
        let reach = program.reach(&family);
        match open
            .any(|wait| needs_own_wavefront(program, wait))
            .then(|| spread(program, &family, &reach))
            .flatten()
        {
            Some(own) => {
                repairs.extend(own);
                apart.push(family);
            }
            None => together.push((family, reach)),
        }
    }
    if apart.is_empty() {
        return;
    }
    // The other kernels have to say what they are only if they run code that asks.
    let mut sharers = Repairs::new();
    for (family, reach) in &together {
        if reach.opaque.is_some() || reach.nodes.iter().any(|&node| may_ask_which(program, node, &repairs)) {
            let Some(start) = start_with(program, family, "WP_START_TOGETHER") else { return };
            sharers.extend(start);
        }
    }
    let definition = if sharers.is_empty() { "WP_WARPS_APART 1" } else { "WP_WARPS_APART 2" };
    fixed.repairs.push(define_for_unit(program, definition));
    fixed.repairs.extend(
        repairs
            .into_iter()
            .chain(sharers)
            .map(|(file, repair)| (file, repair.needing("waveport/warps_apart.h"))),
    );
    fixed.problems.extend(apart.iter().filter_map(|family| program.header(family.definition)).map(|span| Problem {
        id: FindingId::WarpWait,
        severity: Severity::Note,
        span,
        message: format!(
            "this kernel's warps may wait for each other, so each gets a wavefront: with 64 lanes, half are idle and a block has at most {MOST_THREADS} threads"
        ),
        advice: "where all threads can reach one __syncthreads(), that is faster".to_owned(),
    }));
}

/// A flag in global memory is mostly another block's to write, which needs nothing.
fn needs_own_wavefront(program: &Program<'_>, wait: Wait) -> bool {
    wait.is_split
        && match wait.awaited {
            Awaited::Phase | Awaited::Semaphore(_) => true,
            Awaited::Flag(place) => place.is_shared(program),
            Awaited::Lock(_) => false,
        }
}

fn spread(program: &Program<'_>, family: &Family, reach: &Reach) -> Option<Repairs> {
    let launches = program
        .module
        .launches
        .iter()
        .filter(|launch| launch.node.is_some_and(|node| family.launches.contains(&node)));
    let sizes: Vec<_> = launches.map(|launch| launch.block.count()).collect();
    let is_one_warp = !sizes.is_empty() && sizes.iter().all(|size| size.is_some_and(|size| size <= 32));
    // CUB reads the thread's index itself, and so may code that the unit does not show.
    let is_unchangeable = |&node: &NodeId| {
        let ty = &program.syntax.type_of(node).name;
        ty.contains("cub") && ty.contains("::Block")
            || ty.contains("rocprim")
            || program.library_callee(node).is_some_and(|name| matches!(name, "WarpId" | "RowMajorTid"))
    };
    if is_one_warp
        || sizes.iter().flatten().any(|&size| size > MOST_THREADS)
        || reach.opaque.is_some()
        || reach.nodes.iter().any(is_unchangeable)
    {
        return None;
    }
    let parts = [
        start_with(program, family, "WP_START_APART")?,
        widen_launches(program, family)?,
        widen_bounds(program, family)?,
        rename_indices(program, family, reach)?,
    ];
    Some(parts.concat())
}

/// `None` unless the unit launches the kernel, and every use of its name is understood.
fn widen_launches(program: &Program<'_>, family: &Family) -> Option<Repairs> {
    let syntax = program.syntax;
    let names = program.relatives(family.root).iter().flat_map(|&instance| program.uses(instance));
    let mut repairs = Repairs::new();
    for &name in names.filter(|&&name| !program.is_superseded(program.whole_name(name))) {
        let user = syntax
            .ancestors(name)
            .find(|&outer| matches!(syntax[outer].kind, Kind::Launch | Kind::Call { .. }))?;
        let sizes = match program.library_callee(user) {
            _ if syntax[user].kind == Kind::Launch
                && is_within(syntax, name, *syntax[user].children.first()?) =>
            {
                program.configuration(user)
            }
            Some("wp_launchKernel" | "wp_launchCooperativeKernel") => syntax.arguments(user).get(1..)?,
            Some(query) if ["uncSet", "uncGet", "Occupancy"].iter().any(|part| query.contains(part)) => {
                continue;
            }
            _ => return None,
        };
        let (grid, block) = (syntax[*sizes.first()?].span.as_ref()?, syntax[*sizes.get(1)?].span.as_ref()?);
        if syntax[user].origin == Origin::MacroBody || block.range.start < grid.range.end {
            return None;
        }
        repairs.push((block.file, Repair::wrap(block.range.clone(), "wp_apart(", ")")));
    }
    (!repairs.is_empty()).then_some(repairs)
}

fn widen_bounds(program: &Program<'_>, family: &Family) -> Option<Repairs> {
    let text = &program.text;
    let mut repairs = Repairs::new();
    let declarations =
        program.relatives(family.root).iter().flat_map(|&instance| program.declaring(instance));
    for header in declarations.filter_map(|&declaration| program.header(declaration)) {
        let is_bounds = |&index: &usize| {
            matches!(text.token(header.file, index), "__launch_bounds__" | "WP_LAUNCH_BOUNDS")
        };
        let Some(open) = text.tokens_in(&header).find(is_bounds).map(|index| index + 1) else { continue };
        let close = text.partner(header.file, open)?;
        let is_separator = |&index: &usize| {
            text.token(header.file, index) == ","
                && text.brackets_around(header.file, index).next() == Some(open)
        };
        let end = (open + 1..close).find(is_separator).unwrap_or(close);
        let threads = text.start(header.file, open + 1)..text.end(header.file, end - 1);
        repairs.push((header.file, Repair::wrap(threads, "wp_apart_bound(", ")")));
    }
    (!repairs.is_empty() || !program.may_have_bounds(family)).then_some(repairs)
}

fn rename_indices(program: &Program<'_>, family: &Family, reach: &Reach) -> Option<Repairs> {
    let syntax = program.syntax;
    let differs = |&&node: &&NodeId| {
        matches!(
            program.builtin(node),
            Some((Builtin::ThreadIdx, ..) | (Builtin::BlockDim, None | Some(2), _))
        )
    };
    let rename = |&node: &NodeId| {
        let ((file, at), name) = (syntax[node].spelled_at?, syntax.name(node));
        let function = program.outermost_function(node).and_then(|function| syntax[function].declaration);
        // A macro's body may serve other kernels too.
        let is_kernels_own = function.is_some_and(|function| program.root(function) == family.root)
            && program.text.token_at((file, at)).is_some();
        let prefix = if is_kernels_own { "wp_apart_" } else { "wp_" };
        (program.word_at(node) == name)
            .then(|| (file, Repair::replace(at..at + name.len(), format!("{prefix}{name}"))))
    };
    reach.nodes.iter().filter(differs).map(rename).collect()
}

/// Whether a node may come to ask whether its kernel's warps are apart.
fn may_ask_which(program: &Program<'_>, node: NodeId, repairs: &Repairs) -> bool {
    let syntax = program.syntax;
    let is_renamed = |place| repairs.iter().any(|(file, repair)| (*file, repair.range().start) == place);
    syntax.type_of(node).name.contains("cooperative_groups::")
        || matches!(program.library_callee(node), Some("warpid" | "memcpy_async"))
        || program.builtin(node).is_some() && syntax[node].spelled_at.is_some_and(is_renamed)
}
