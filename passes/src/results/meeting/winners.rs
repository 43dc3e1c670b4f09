//! `contested-stores`: where the lanes of a warp store different values to one address, NVIDIA's winner stays.
//!
//! ```text
//! sums[warp] = sum_in_first_lane(x);      wp_contested(sums[warp]) = sum_in_first_lane(x);
//! ```
//!
//! The header compares the addresses at run time, so a wrong guess here costs only time.

use super::Analyses;
use super::agreement::Agreement;
use super::collisions::{Lanes, Rivals};
use super::contents::{Contents, local_variable};
use super::trail::{Step, Trail};
use crate::results::Fixed;
use crate::results::token::Token;
use crate::results::values::written::{call_around, exact_span, is_same, starts_of};
use rustc_hash::FxHashSet;
use waveport_facts::Program;
use waveport_facts::host::{Access, is_assignment};
use waveport_facts::library::is_store;
use waveport_ir::syntax::{Kind, NodeId, Space, TypeKind};
use waveport_ir::{FileId, FindingId, Launch, Repair};

const HEADER: &str = "waveport/winners.h";

struct Store<'a> {
    node: NodeId,
    /// `None` for a function of the library, whose target is a pointer.
    operator: Option<&'a str>,
    target: NodeId,
    value: NodeId,
}

pub fn run(analyses: &Analyses<'_>, fixed: &mut Fixed) {
    let (program, contents) = (analyses.program, analyses.contents());
    let is_one_warp =
        |launch: &Launch| launch.block.count().is_some_and(|threads| (2..=32).contains(&threads));
    let may_be_one_warp = |launch: &Launch| is_one_warp(launch) || launch.block.count().is_none();
    let in_lone_warp = reached_by(contents, may_be_one_warp);
    let in_lone_grid =
        reached_by(contents, |launch| may_be_one_warp(launch) && launch.grid.count() == Some(1));
    // A warp spans several rows, or several planes, unless each is made of whole warps.
    let with_rows = reached_by(contents, |it| it.block.value.is_some_and(|[x, y, _]| x % 32 != 0 && y > 1));
    let with_planes = reached_by(contents, |it| {
        it.block.value.is_some_and(|[x, y, z]| (x % 32) * (y % 32) % 32 != 0 && z > 1)
    });
    let trail = Trail::of(contents);
    let agreement = Agreement::of(contents, &trail);
    let along = |axis| Lanes::along(axis, contents, &trail, &agreement);
    let along_x = along(0);
    let further =
        [(1, with_rows), (2, with_planes)].into_iter().filter(|(_, functions)| !functions.is_empty());
    let further: Vec<_> = further.map(|(axis, functions)| (along(axis), functions)).collect();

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
        if !collides(&along_x)
            && !further.iter().any(|(lanes, functions)| functions.contains(&function) && collides(lanes))
        {
            continue;
        }
        let repairs = match store.is_read_back(contents) {
            _ if store.bit_field(program).is_some() => store.wrap_object(program),
            _ if store.operator.is_none() => store.wrap_target(program, "wp_contested_address"),
            // Nobody sees what the memory keeps.
            true if is_shared && is_in_kernel_without_barrier(contents, function) => continue,
            true => store.wrap_target(program, "wp_unanimous"),
            false => store.wrap_target(program, "wp_contested"),
        };
        if repairs.is_empty() {
            let message =
                "lanes of a warp may store different values to this address, and a macro hides the store";
            let advice = "write the store out, or let one lane make it";
            fixed.refuse(program, store.node, FindingId::HiddenByMacro, message, advice);
        }
        fixed.repairs.extend(repairs.into_iter().map(|(file, repair)| (file, repair.needing(HEADER))));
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
            && is_store(name)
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
        (is_assignment(operator) && is_whole && !is_atomic && local_variable(syntax, target).is_none())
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

    fn bit_field(&self, program: &Program<'_>) -> Option<NodeId> {
        let syntax = program.syntax;
        Some(syntax.stripped(self.target))
            .filter(|&field| syntax[field].declaration.is_some_and(|it| syntax[it].bits.is_some()))
    }

    /// No reference can name a bit-field, so its object is wrapped.
    fn wrap_object(&self, program: &'a Program<'a>) -> Vec<(FileId, Repair)> {
        const HELPER: &str = "wp_contested_bits";
        let field = program.syntax.stripped(self.target);
        let Some(object) = program.base_of(field) else {
            let name = Token::first_of(program, field);
            return Vec::from_iter(name.map(|name| (name.file, name.prefixed(&format!("{HELPER}(this)->")))));
        };
        self.wrap(program, object, HELPER, |first| {
            let selection = self.last_of_target(first)?.previous();
            matches!(selection.word(), "." | "->").then(|| selection.previous())
        })
    }

    fn wrap_target(&self, program: &'a Program<'a>, helper: &str) -> Vec<(FileId, Repair)> {
        self.wrap(program, self.target, helper, |first| self.last_of_target(first))
    }

    /// `part` is the target or its start. `last_of` finds its last token from its first, where the tree has no span for it.
    fn wrap(
        &self,
        program: &'a Program<'a>,
        part: NodeId,
        helper: &str,
        last_of: impl Fn(Token<'a>) -> Option<Token<'a>>,
    ) -> Vec<(FileId, Repair)> {
        if let Some(span) = exact_span(program, part) {
            return vec![(span.file, call_around(program, span.file, span.range.clone(), helper))];
        }
        let starts = starts_of(program, self.node, part, |first| last_of(first).is_some());
        let wrap = |first: Token<'a>| {
            Some((first.file, call_around(program, first.file, first.start()..last_of(first)?.end(), helper)))
        };
        starts.into_iter().filter_map(wrap).collect()
    }

    /// The target's last token, if such a store starts at this token of a macro or after a macro's use.
    fn last_of_target(&self, first: Token<'a>) -> Option<Token<'a>> {
        let Some(operator) = self.operator else { return last_of_first_argument(first) };
        let first = Some(first).filter(|it| {
            matches!(it.previous().word(), "" | ";" | "{" | "}" | "(" | ")" | ":" | "else" | "do")
        })?;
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
        let value = next.onwards().take(3).find(|token| token.word() == "=")?.next();
        (value.operator_before(operator)?.start == next.start()).then(|| next.previous())
    }
}

fn last_of_first_argument(first: Token<'_>) -> Option<Token<'_>> {
    let callee = first.previous().previous().word();
    let mut next = Some(first).filter(|_| first.previous().word() == "(" && is_store(callee))?;
    while !matches!(next.word(), "," | ")" | "") {
        next = next.closing().unwrap_or(next).next();
    }
    (next.word() == ",").then(|| next.previous())
}
