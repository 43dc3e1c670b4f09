//! `warps-apart`: a kernel whose warps wait for each other gets a wavefront for each warp.
//!
//! ```text
//! __global__ void k() {                     __global__ void k() { WP_START_APART(k);
//!   if (threadIdx.x < 32) produce();          if (wp_apart_threadIdx.x < 32) produce();
//!   else consume();                           else consume();
//! }                                         }
//! ```
//!
//! That enters the kernel in a list, and the support headers double the block of each launch of a kernel in it.
//! The hardware then schedules the warps, so the result does not depend on how LLVM lays out the branches. A kernel
//! that cannot be changed like this is left for the check `warp-wait` to judge.

use super::waits::{Awaited, Wait};
use super::{families, own_name, roles, start_with};
use crate::results::meeting::Analyses;
use crate::results::{Fixed, Problem};
use crate::results::{define_for_unit, start_unit_with};
use waveport_facts::device::{Builtin, Reach};
use waveport_facts::{Family, Program};
use waveport_ir::syntax::NodeId;
use waveport_ir::{FileId, FindingId, Repair, Severity};

/// Half of the largest block, since each warp takes 64 lanes.
const MOST_THREADS: u32 = 512;

type Repairs = Vec<(FileId, Repair)>;

pub fn run<'a>(analyses: &'a Analyses<'a>, fixed: &mut Fixed) {
    let (program, roles, waits) = (analyses.program, roles::find(analyses), analyses.waits());
    if roles.is_empty() && waits.is_none() {
        return;
    }
    let (mut repairs, mut apart, mut together) = (Repairs::new(), Vec::new(), Vec::new());
    for family in families(program) {
        let definitions =
            program.relatives(family.root).iter().filter_map(|&instance| program.syntax[instance].definition);
        let mut open = definitions
            .flat_map(|definition| waits.iter().flat_map(move |waits| waits.left_open_by(definition)));
        let reach = program.reach(&family);
        let has_wide_rows = || blocks(program, &family).all(|block| block.is_some_and(|[x, ..]| x % 64 == 0));
        let is_needed = open.any(|wait| needs_own_wavefront(program, wait))
            || roles.iter().any(|roles| {
                reach.nodes.binary_search(&roles.choice).is_ok() && !(roles.is_by_rows && has_wide_rows())
            });
        match is_needed.then(|| spread(program, &family, &reach)).flatten() {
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
            let Some(start) = start_with(program, family, |_| Some("WP_START_TOGETHER".to_owned())) else {
                return;
            };
            sharers.extend(start);
        }
    }
    let definition = if sharers.is_empty() { "WP_WARPS_APART 1" } else { "WP_WARPS_APART 2" };
    fixed.repairs.push(define_for_unit(program, definition));
    fixed.repairs.extend(apart.iter().map(|family| mark_for_driver(program, family)));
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

/// `waveport/driver_functions.h` looks for this variable in a module, which has no host code to list its kernels.
fn mark_for_driver(program: &Program<'_>, family: &Family) -> (FileId, Repair) {
    let variable = format!("__attribute__((device, weak, used)) char wp_is_apart_{};", family.name);
    start_unit_with(program, format!("#ifdef __HIP_DEVICE_COMPILE__\n{variable}\n#endif\n"))
}

/// Only the block's own threads can set a flag in shared memory, even if their writes were not found.
fn needs_own_wavefront(program: &Program<'_>, wait: Wait) -> bool {
    let is_in_block = matches!(wait.awaited, Awaited::Flag(place) if place.is_shared(program));
    wait.is_split && (wait.needs_other_warp || is_in_block)
}

/// The block of each launch in the unit, if it is known.
fn blocks(program: &Program<'_>, family: &Family) -> impl Iterator<Item = Option<[u32; 3]>> {
    let launches = program.module.launches.iter();
    launches
        .filter(|launch| launch.node.is_some_and(|node| family.launches.contains(&node)))
        .map(|launch| launch.block.value)
}

fn spread(program: &Program<'_>, family: &Family, reach: &Reach) -> Option<Repairs> {
    let sizes: Vec<_> = blocks(program, family)
        .map(|block| block.map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul)))
        .collect();
    let is_in_header = |&node: &NodeId| program.place(node).is_some_and(|(file, _)| file != FileId(0));
    // Units that share a kernel's text have to agree on it.
    let is_one_warp = !is_in_header(&family.definition)
        && !sizes.is_empty()
        && sizes.iter().all(|size| size.is_some_and(|size| size <= 32));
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
    // A kernel that no C++ can name is launched through the driver's API or from Rust, where nothing doubles its block.
    let is_named = program.relatives(family.root).iter().any(|&instance| !program.uses(instance).is_empty());
    if !is_named && !program.declaring(family.root).iter().any(is_in_header) {
        return None;
    }
    let start = |definition| Some(format!("WP_START_APART({})", own_name(program, family, definition)?));
    let parts = [
        start_with(program, family, start)?,
        widen_queries(program, family)?,
        widen_bounds(program, family)?,
        rename_indices(program, family, reach)?,
    ];
    Some(parts.concat())
}

/// A grid that is sized to fill the GPU has to count the idle lanes, or its blocks would not all run at once.
fn widen_queries(program: &Program<'_>, family: &Family) -> Option<Repairs> {
    let syntax = program.syntax;
    let is_query =
        |&call: &NodeId| program.library_callee(call).is_some_and(|name| name.contains("MaxActiveBlocks"));
    let names = program.relatives(family.root).iter().flat_map(|&instance| program.uses(instance));
    let widen = |query: NodeId| {
        let threads = syntax[*syntax.arguments(query).get(2)?].span.as_ref()?;
        Some((threads.file, Repair::wrap(threads.range.clone(), "wp_apart_threads(", ")")))
    };
    names.filter_map(|&name| syntax.ancestors(name).find(is_query)).map(widen).collect()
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
