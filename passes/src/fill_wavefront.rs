//! Launches full wavefronts in place of blocks of 32 threads or fewer, over exactly the same threads.
//!
//! ```text
//! scale<<<blocks, 32>>>(x);
//!
//! { const auto wp_shape = wp_fill_wavefronts(blocks, 32); scale<<<wp_shape.grid, wp_shape.block>>>(x, wp_shape.threads); }
//! ```
//!
//! Blocks grow along x alone, so the kernel must know no more of that axis than its global index. The last block may
//! then have threads to spare, which a new parameter turns away. Where none can be spare, or where not every launch is
//! known, the kernel stays as it is and the blocks grow only to a size that divides the threads.

use crate::lanes::prepend;
use crate::verdict::{Verdict, for_each_kernel};
use crate::{Cost, Pass, Unit};
use waveport_facts::device::{Builtin, Reach, global_index};
use waveport_facts::host::Shape;
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::syntax::{Kind, NodeId, Space, TypeKind};
use waveport_ir::{Edit, FileId, Group, Lowered, Span};

pub(crate) const PASS: Pass = Pass::new("fill-wavefront", run, Cost::SAVING);

/// As in `waveport/fill.h`.
pub(crate) const FILLED_BLOCK: u32 = 64;

type Edits = Vec<(FileId, Edit)>;

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    let lanes = unit.targets.iter().map(|target| target.wavefront_size()).max().unwrap_or(0);
    for_each_kernel(unit, group, PASS.name, |program, family| fill(program, family, lanes))
}

fn count(shape: &Shape) -> u32 {
    shape.iter().fold(1, |count, axis| count.saturating_mul(axis.value))
}

fn fill(program: &Program<'_>, family: &Family, lanes: u32) -> Result<Verdict, Obstacle> {
    let shapes = |launch, index| program.shapes(family, launch, index).unwrap_or_default();
    let is_small = |shape: &Shape| (1..=32.min(lanes - 1)).contains(&count(shape)) && !shape[0].is_limit;
    let is_wasteful = |&launch: &NodeId| {
        let grids = shapes(launch, 0);
        shapes(launch, 1).iter().any(is_small)
            && (grids.is_empty() || grids.iter().any(|grid| grid[0].value > 1))
    };
    let wasteful: Vec<_> = family
        .launches
        .iter()
        .copied()
        .filter(|launch| !family.fused.contains(launch))
        .filter(is_wasteful)
        .collect();
    let Some(threads) =
        wasteful.iter().flat_map(|&launch| shapes(launch, 1)).map(|shape| count(&shape)).min()
    else {
        return Ok(Verdict::default());
    };
    let because = |cause: Obstacle| format!("leaves lanes idle with blocks of {threads}, but {cause}");
    let reach = program.reach(family);
    program
        .check_one_body(family)
        .and_then(|()| check_threads_are_alone(program, family, &reach))
        .map_err(because)?;
    let launches = program.all_launches(family).ok().filter(|_| family.fused.is_empty());
    let widths = launches.as_ref().map(|all| all.iter().map(|&launch| shapes(launch, 1)).collect::<Vec<_>>());
    let index = global_index::trace(program, family, &reach, widths.as_deref()).map_err(because)?;

    let is_whole = |launch: NodeId, accepts: &dyn Fn(u32, u32, u32) -> bool| {
        let (grids, blocks) = (shapes(launch, 0), shapes(launch, 1));
        let fits = |grid: &Shape, block: &Shape| {
            let widest = FILLED_BLOCK / block[1].value.saturating_mul(block[2].value).max(1);
            !grid[0].varies
                && !grid[0].is_limit
                && accepts(grid[0].value.saturating_mul(block[0].value), block[0].value, widest)
        };
        !grids.is_empty() && grids.iter().all(|grid| blocks.iter().all(|block| fits(grid, block)))
    };
    let divides =
        |&node: &NodeId| is_whole(node, &|total, _, widest| total <= widest || total % widest.max(1) == 0);
    let guarded = launches.filter(|_| !wasteful.iter().all(divides)).and_then(|all| {
        let launches =
            all.iter().map(|&launch| rewrite_launch(program, launch, true)).collect::<Option<Vec<_>>>()?;
        Some([add_guard(program, family, &index.totals)?, launches.concat(), index.edits.clone()].concat())
    });
    // A width that the kernel spelled out becomes `blockDim.x`, which is the same only in the file's own launches.
    let relies_on_width = !index.edits.is_empty();
    let did = |edits, how: &str| {
        let what = format!("gets blocks of up to {FILLED_BLOCK} threads in place of {threads}{how}");
        Ok(Verdict::did(edits, what).for_shapes_in_use(relies_on_width).needing(Some("waveport/fill.h")))
    };
    if let Some(edits) = guarded {
        return did(edits, ", and a last parameter that turns spare threads away");
    }
    let never_divides = |&node: &NodeId| {
        is_whole(node, &|total, width, widest| (width + 1..=widest).all(|size| total % size != 0))
    };
    let edits: Edits = wasteful
        .iter()
        .filter(|launch| !never_divides(launch))
        .filter_map(|&launch| rewrite_launch(program, launch, false))
        .flatten()
        .collect();
    match () {
        _ if wasteful.iter().all(never_divides) => {
            Err(because("no larger block divides its threads".to_owned()))
        }
        _ if edits.is_empty() => Err(because("its launch is no plain statement".to_owned())),
        _ => did(
            [edits, index.edits].concat(),
            if wasteful.iter().all(divides) { "" } else { ", where a size divides its threads" },
        ),
    }
}

/// Fails if a thread could tell who else is in its block or its wavefront.
fn check_threads_are_alone(program: &Program<'_>, family: &Family, reach: &Reach) -> Result<(), Obstacle> {
    let syntax = program.syntax;
    let is_integer = |node: NodeId| matches!(syntax.type_of(node).kind, TypeKind::Integer { .. });
    for &node in &reach.nodes {
        if syntax[node].declaration.is_some_and(|declaration| syntax[declaration].space == Space::Shared) {
            return Err("it uses shared memory".to_owned());
        }
        // The order of floating-point updates would change.
        if !(program.is_solitary(node) || program.is_blind_update(node) && is_integer(node)) {
            return Err(format!("it {}", program.use_of_library(node)));
        }
        if syntax.type_of(node).is_volatile {
            return Err("it uses `volatile` memory".to_owned());
        }
    }
    match reach.opaque {
        Some(call) => Err(format!("it runs code that is not known: `{}`", program.spelling(call))),
        None if reach.varies => Err("it may have other code in another build".to_owned()),
        None if program.may_have_bounds(family) => Err("it has launch bounds of its own".to_owned()),
        None => Ok(()),
    }
}

/// The grid and the block are still evaluated once, and before the arguments.
fn rewrite_launch(program: &Program<'_>, launch: NodeId, passes_count: bool) -> Option<Edits> {
    let (syntax, text) = (program.syntax, &program.text);
    let Span { file, range } = syntax[launch].span.clone().filter(|span| !program.has_branches(span))?;
    let callee = syntax.stripped(syntax[launch].children[0]);
    let [grid, block] = [0, 1].map(|index| syntax[*program.configuration(launch).get(index)?].span.clone());
    let (grid, block) = (grid?.range, block?.range);
    let (index, token) = (|at| text.index_at((file, at)), |index: usize| text.token(file, index));
    let (end, shape) = (index(range.end), grid.start..block.end);
    let is_plain = program.plain_token(callee).is_some()
        && program.is_statement(launch)
        && program.has_sure_arguments(launch)
        && (token(index(grid.start).checked_sub(1)?), token(index(grid.end))) == ("<", ",")
        && index(grid.end) + 1 == index(block.start)
        && matches!(token(index(block.end)), "," | ">")
        && (token(end.checked_sub(1)?), token(end)) == (")", ";");
    if !is_plain {
        return None;
    }
    let function = if passes_count { "wp_fill_wavefronts" } else { "wp_fill_wavefronts_evenly" };
    let opening = [
        format!("{{ const auto wp_shape = {function}(").as_bytes(),
        &program.module[file].text[shape.clone()],
        b"); ",
    ]
    .concat();
    let (close, semicolon) = (text.start(file, end - 1), text.start(file, end));
    let count = passes_count.then(|| Edit::insert(close, ", wp_shape.threads"));
    let edits = [
        Edit::insert(range.start, opening),
        Edit::replace(shape, "wp_shape.grid, wp_shape.block"),
        Edit::replace(semicolon..semicolon + 1, "; }"),
    ];
    Some(edits.into_iter().chain(count).map(|edit| (file, edit)).collect())
}

/// `totals` are the products that count the grid's threads.
fn add_guard(program: &Program<'_>, family: &Family, totals: &[NodeId]) -> Option<Edits> {
    let (syntax, text, mut edits) = (program.syntax, &program.text, Vec::new());
    // An overload may have the longer list of parameters already.
    program.named(&family.name).iter().all(|&namesake| program.root(namesake) == family.root).then_some(())?;
    for &declaration in program.declaring(family.root) {
        let (file, name) = program.plain_token(declaration).filter(|name| program.module[name.0].editable)?;
        let parameters = program.parameters(declaration);
        let close = text.index_at((file, syntax[*parameters.last()?].span.as_ref()?.range.end));
        let is_plain = (name..close).all(|index| !matches!(text.token(file, index), "=" | "..."));
        (is_plain && text.token(file, close) == ")").then_some(())?;
        edits.push((file, Edit::insert(text.start(file, close), ", unsigned wp_threads")));
    }
    edits.push(
        prepend(
            program,
            family.definition,
            "if (blockIdx.x * blockDim.x + threadIdx.x >= wp_threads) return;",
        )
        .ok()?,
    );
    for &total in totals {
        let span = global_index::own_text(program, family, total)?;
        edits.push((span.file, Edit::replace(span.range, in_place_of_total(program, total)?)));
    }
    Some(edits)
}

/// The parameter, in the product's own type. `None` unless both factors are written out.
fn in_place_of_total(program: &Program<'_>, total: NodeId) -> Option<String> {
    let (syntax, mut text) = (program.syntax, "wp_threads".to_owned());
    for factor in syntax[total].children.iter().map(|&child| syntax.stripped(child)) {
        let is_cast = syntax[factor].kind == Kind::Cast;
        let axis = if is_cast { syntax.stripped(*syntax[factor].children.last()?) } else { factor };
        matches!(program.builtin_axis(axis)?, (Builtin::GridDim | Builtin::BlockDim, 0)).then_some(())?;
        if is_cast && syntax.type_of(factor).name == syntax.type_of(total).name {
            text = program.spelling(factor).replace(&program.spelling(axis), "wp_threads");
        }
    }
    let has_type = text != "wp_threads" || syntax.type_of(total).name == "unsigned int";
    text.contains("wp_threads").then_some(text).filter(|_| has_type)
}
