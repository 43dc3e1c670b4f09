//! `contested-stores`: where the lanes of a warp store different values to one address, NVIDIA's winner stays.
//!
//! ```text
//! sums[warp] = sum_in_first_lane(x);      wp_contested(sums[warp]) = sum_in_first_lane(x);
//! ```
//!
//! The header compares the addresses at run time, so a wrong guess here costs only time.

use super::Analyses;
use super::collisions::{Lanes, Rivals};
use super::contents::{Contents, local_variable};
use super::trail::{Step, Trail};
use crate::results::Fixed;
use crate::results::token::Token;
use crate::results::values::written::{call_around, exact_span, is_same, starts_of};
use rustc_hash::FxHashSet;
use waveport_facts::Program;
use waveport_facts::host::Access;
use waveport_ir::syntax::{Kind, NodeId, Space, TypeKind};
use waveport_ir::{FileId, Launch, Repair, Span};

const HEADER: &str = "waveport/winners.h";
const OPERATORS: [&str; 8] = ["=", "+=", "-=", "*=", "/=", "&=", "|=", "^="];
/// These store what their second argument gives where their first points.
const FUNCTIONS: [&str; 6] = ["memcpy", "st", "wp_stcg", "wp_stcs", "wp_stwb", "wp_stwt"];

struct Store<'a> {
    node: NodeId,
    /// `None` for one of the functions, whose target is a pointer.
    operator: Option<&'a str>,
    target: NodeId,
    value: NodeId,
}

pub fn run(analyses: &Analyses<'_>, fixed: &mut Fixed) {
    let (program, contents) = (analyses.program, analyses.contents());
    let is_one_warp =
        |launch: &Launch| launch.block.count().is_some_and(|threads| (2..=32).contains(&threads));
    let in_lone_warp = reached_by(contents, is_one_warp);
    let in_lone_grid = reached_by(contents, |launch| is_one_warp(launch) && launch.grid.count() == Some(1));
    let with_rows = reached_by(contents, |launch| {
        is_one_warp(launch) && launch.block.value.is_some_and(|[_, y, _]| y > 1)
    });
    let trail = Trail::of(contents);
    let along = |axis| Lanes::along(axis, contents, &trail);
    let (along_x, along_y) = (along(0), (!with_rows.is_empty()).then(|| along(1)));

    for store in program.device_nodes().iter().filter_map(|&node| Store::at(program, node)) {
        let Some(function) = program.syntax.function_around(store.node) else { continue };
        let is_shared = is_in_shared_array(program, store.target);
        // Where a second warp may take part, NVIDIA's GPUs have no fixed winner.
        let is_alone = if is_shared { &in_lone_warp } else { &in_lone_grid }.contains(&function);
        let place = Step::new(store.target);
        let place = if store.operator.is_some() { place.address(store.target) } else { place };
        let collides = |lanes: &Lanes<'_>| {
            lanes.rivals(place, store.value).is_some_and(|rivals| is_alone || rivals == Rivals::Neighbours)
        };
        if !collides(&along_x) && !along_y.iter().any(|it| with_rows.contains(&function) && collides(it)) {
            continue;
        }
        let field = program.syntax.stripped(store.target);
        let is_bit_field =
            program.syntax[field].declaration.is_some_and(|it| program.syntax[it].bits.is_some());
        if is_bit_field {
            let object = program.base_of(field).and_then(|object| exact_span(program, object));
            let wrap = |span: &Span| {
                (
                    span.file,
                    call_around(program, span.file, span.range.clone(), "wp_contested_bits").needing(HEADER),
                )
            };
            fixed.repairs.extend(object.map(wrap));
            continue;
        }
        let helper = match store.is_read_back(contents) {
            _ if store.operator.is_none() => "wp_contested_address",
            // Nobody sees what the memory keeps.
            true if is_shared && is_in_kernel_without_barrier(contents, function) => continue,
            true => "wp_unanimous",
            false => "wp_contested",
        };
        let repairs = store.wrap_target(program, helper).into_iter();
        fixed.repairs.extend(repairs.map(|(file, repair)| (file, repair.needing(HEADER))));
    }
}

/// The kernels that have such a launch, and all that they call.
fn reached_by(contents: &Contents<'_>, is_wanted: impl Fn(&Launch) -> bool) -> FxHashSet<NodeId> {
    let (module, syntax) = (contents.program.module, contents.program.syntax);
    let launches = module.launches.iter().filter(|&launch| is_wanted(launch));
    let kernels = launches.filter_map(|launch| syntax.definition(module[launch.kernel?].declaration?));
    contents.reached_from(kernels)
}

fn is_in_shared_array(program: &Program<'_>, object: NodeId) -> bool {
    let syntax = program.syntax;
    let whole = std::iter::successors(Some(object), |&part| syntax[part].children.first().copied()).last();
    whole.and_then(|name| syntax[name].declaration).is_some_and(|it| syntax[it].space == Space::Shared)
}

fn is_in_kernel_without_barrier(contents: &Contents<'_>, function: NodeId) -> bool {
    let (syntax, holds) = (contents.program.syntax, contents.holds(function));
    syntax[function].declaration.is_some_and(|it| syntax[it].space == Space::Kernel)
        && !holds.barrier
        && !holds.warp_barrier
}

impl<'a> Store<'a> {
    /// A call counts if it is no function of the user's, which could do anything.
    fn at(program: &'a Program<'a>, node: NodeId) -> Option<Self> {
        let syntax = program.syntax;
        if let (Some(name), &[target, value, ..]) = (program.library_callee(node), syntax.arguments(node))
            && FUNCTIONS.contains(&name)
        {
            return Some(Self { node, operator: None, target, value });
        }
        let (operator, operands) = match &syntax[node].kind {
            Kind::Binary(operator) => (operator.as_str(), &syntax[node].children[..]),
            Kind::Call { .. }
                if syntax[node].declaration.is_some_and(|it| syntax.definition(it).is_none()) =>
            {
                (syntax.name(node).strip_prefix("operator")?, syntax.arguments(node))
            }
            _ => return None,
        };
        let &[target, value] = operands else { return None };
        let is_whole = syntax.type_of(target).kind != TypeKind::Other;
        let class = syntax.type_of(target).class.as_ref();
        let is_atomic = class
            .map(|class| &syntax[class.declaration])
            .is_some_and(|it| !it.is_users && it.name.starts_with("atomic"));
        (OPERATORS.contains(&operator) && is_whole && !is_atomic && local_variable(syntax, target).is_none())
            .then_some(Self { node, operator: Some(operator), target, value })
    }

    /// Whether nvcc hands a thread the value that it has stored, since nothing between can have changed the memory.
    fn is_read_back(&self, contents: &Contents<'_>) -> bool {
        let (program, syntax) = (contents.program, contents.program.syntax);
        let (statement, Some(block)) = program.context(self.node) else { return false };
        if syntax[block].kind != Kind::Block || syntax.type_of(self.target).is_volatile {
            return false;
        }
        let reads = |node: NodeId| {
            node == syntax.stripped(node)
                && is_same(syntax, node, self.target)
                && program.access(node) == Access::Read
        };
        for &later in syntax[block].children.iter().filter(|&&other| other > statement) {
            let holds = contents.holds(later);
            if holds.barrier || holds.warp_barrier {
                break;
            }
            if syntax.descendants(later).any(reads) {
                return true;
            }
            if holds.store {
                break;
            }
        }
        false
    }

    fn wrap_target(&self, program: &'a Program<'a>, helper: &str) -> Vec<(FileId, Repair)> {
        if let Some(span) = exact_span(program, self.target) {
            return vec![(span.file, call_around(program, span.file, span.range.clone(), helper))];
        }
        let starts = starts_of(program, self.node, self.target, |first| self.end_of_target(first).is_some());
        let wrap = |first: Token<'_>| {
            Some((
                first.file,
                call_around(program, first.file, first.start()..self.end_of_target(first)?, helper),
            ))
        };
        starts.into_iter().filter_map(wrap).collect()
    }

    /// Where the target ends, if such a store starts at this token of a macro or after a macro's use.
    fn end_of_target(&self, first: Token<'_>) -> Option<usize> {
        let Some(operator) = self.operator else { return end_of_first_argument(first) };
        let first = Some(first)
            .filter(|it| matches!(it.previous().word(), "" | ";" | "{" | "}" | ")" | "else" | "do"))?;
        let mut next = if matches!(first.word(), "*" | "(") { first } else { first.next() };
        loop {
            next = match (next.word(), next.next().word()) {
                ("[" | "(", _) => next.closing()?.next(),
                ("*", "(") if next.start() == first.start() => next.next(),
                ("*", _) if next.start() == first.start() => next.ahead(2),
                ("." | "->", _) => next.ahead(2),
                _ => break,
            };
        }
        let value = next.onwards().take(2).find(|token| token.word() == "=")?.next();
        (value.operator_before(operator)?.start == next.start()).then(|| next.previous().end())
    }
}

fn end_of_first_argument(first: Token<'_>) -> Option<usize> {
    let callee = first.previous().previous().word();
    let mut next = Some(first).filter(|_| first.previous().word() == "(" && FUNCTIONS.contains(&callee))?;
    while !matches!(next.word(), "," | ")" | "") {
        next = next.closing().unwrap_or(next).next();
    }
    (next.word() == ",").then(|| next.previous().end())
}
