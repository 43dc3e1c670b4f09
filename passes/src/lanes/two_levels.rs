//! Finds a block's two-level reductions, and proves that they may be taken by wavefronts.
//!
//! ```text
//! v = reduce(v);                                   the first level
//! if (lane == 0) partial[warp] = v;                the store
//! __syncthreads();
//! w = thread < warps ? partial[lane] : filler;     the load
//! if (warp == 0) w = reduce(w);                    the second level
//! ```
//!
//! Widening changes `v`, `partial` and the loaded `w`, and keeps the last `w`. So nothing else may see the three.

use super::paths::{runs, statement_around};
use super::rewrite::{PlacedEdit, unless, wrap_call};
use super::steps::{Step, assignment, named, plain_name, reducing_call, statements, steps_at};
use super::{Direction, Kernels};
use std::ops::RangeInclusive;
use waveport_facts::device::{BlockShape, Claim, Control, Domain, Indices, WARP, all_threads_reach};
use waveport_facts::host::Access;
use waveport_facts::{Obstacle, Program};
use waveport_ir::flow::{Flow, Operation};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeKind};

pub struct Widened {
    pub edits: Vec<PlacedEdit>,
    /// Whether its type is a template's parameter, so that the support header decides for each instance.
    pub is_generic: bool,
}

/// One warp's reduction.
struct Level {
    step: Step,
    statements: RangeInclusive<NodeId>,
    /// To a function that holds the steps.
    call: Option<NodeId>,
}

struct Reduction {
    first: Level,
    /// The local variable that the first level leaves its result in.
    variable: DeclarationId,
    store: NodeId,
    partials: DeclarationId,
    barrier: NodeId,
}

struct Load {
    /// The subscript, and the choice between it and the filler if there is one.
    element: NodeId,
    value: NodeId,
    filler: Option<NodeId>,
    /// `None` if it is the argument of the second level.
    variable: Option<DeclarationId>,
}

pub fn two_level_reductions(kernels: Kernels<'_>, function: NodeId) -> Vec<Result<Widened, Obstacle>> {
    let (program, syntax) = (kernels.program, kernels.program.syntax);
    let own = syntax.descendants(function).filter(|&node| syntax.function_around(node) == Some(function));
    let found = own
        .filter(|&node| is_barrier(program, node))
        .filter_map(|barrier| Reduction::before(program, barrier));
    found.map(|reduction| reduction.widened(kernels, function)).collect()
}

fn is_barrier(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let is_block = |node| plain_name(syntax.type_of(node)).ends_with("::thread_block");
    match program.library_callee(node) {
        Some("__syncthreads") => true,
        Some("sync") => syntax.descendants(node).any(is_block),
        _ => false,
    }
}

/// CUDA lets some threads return before a barrier that the others wait at. Their wavefronts are then not full.
fn all_threads_reach_barriers(flow: &Flow) -> bool {
    let barriers = flow.values.iter().filter(|value| value.operation == Operation::Barrier);
    all_threads_reach(flow, &Control::of(flow), barriers.filter_map(|barrier| barrier.block))
}

fn mentions(program: &Program<'_>, node: NodeId, variable: DeclarationId) -> bool {
    program.syntax.descendants(node).any(|node| program.syntax[node].declaration == Some(variable))
}

fn end_of(program: &Program<'_>, node: NodeId) -> NodeId {
    program.syntax.descendants(node).last().unwrap_or(node)
}

/// The element of an array variable: that variable, and the index.
fn element(program: &Program<'_>, node: NodeId) -> Option<(DeclarationId, NodeId)> {
    let node = &program.syntax[node];
    let (Kind::Subscript, &[array, index]) = (&node.kind, &node.children[..]) else { return None };
    Some((named(program, array)?, index))
}

impl Level {
    fn written_at(program: &Program<'_>, statements: &[NodeId]) -> Option<Self> {
        let steps = steps_at(program, statements).filter(|steps| steps.is_reduction())?;
        Some(Self { step: steps.first(), statements: steps.statements, call: None })
    }

    fn called(program: &Program<'_>, statement: NodeId, call: NodeId) -> Option<Self> {
        Some(Self {
            step: reducing_call(program, call)?,
            statements: statement..=statement,
            call: Some(call),
        })
    }

    fn edits(&self, program: &Program<'_>, level: &str) -> Result<Vec<PlacedEdit>, Obstacle> {
        let name = &program.syntax[self.step.variable].name;
        match self.call {
            Some(call) => wrap_call(program, call, "WP_WIDEN", &format!("({level}())")),
            None => Ok(vec![unless(program, &self.statements, &format!("wp_widen({name}, {level}())"))?]),
        }
    }
}

impl Reduction {
    /// The first level and the store, if they stand before this barrier.
    fn before(program: &Program<'_>, barrier: NodeId) -> Option<Self> {
        let syntax = program.syntax;
        let block = syntax[barrier].parent.filter(|&parent| syntax[parent].kind == Kind::Block)?;
        let siblings = &syntax[block].children;
        let (&guarded, earlier) =
            siblings[..siblings.partition_point(|&statement| statement < barrier)].split_last()?;
        let (Kind::If, [_, then]) = (&syntax[guarded].kind, &syntax[guarded].children[..]) else {
            return None;
        };
        let &[store] = statements(program, then) else { return None };
        let (Kind::Binary(operator), &[target, value]) = (&syntax[store].kind, &syntax[store].children[..])
        else {
            return None;
        };
        let (partials, variable) =
            (element(program, target).filter(|_| operator == "=")?.0, named(program, value)?);

        let is_aside = |&&node: &&NodeId| {
            (syntax[node].kind == Kind::Declarations || is_barrier(program, node))
                && !mentions(program, node, variable)
        };
        let earlier = &earlier[..earlier.len() - earlier.iter().rev().take_while(is_aside).count()];
        let &last = earlier.last()?;
        let called = assignment(program, last).filter(|assigned| assigned.0 == variable);
        let written = (0..earlier.len())
            .rev()
            .take(10)
            .filter_map(|start| Level::written_at(program, &earlier[start..]));
        let mut written =
            written.filter(|level| *level.statements.end() == last && level.step.variable == variable);
        let first = called
            .and_then(|assigned| Level::called(program, last, syntax.stripped(assigned.1)))
            .or_else(|| written.next())?;
        (syntax[partials].space == Space::Shared).then_some(Self {
            first,
            variable,
            store,
            partials,
            barrier,
        })
    }

    /// The one other use of the partial results.
    fn load(&self, program: &Program<'_>) -> Option<(Load, NodeId)> {
        let syntax = program.syntax;
        let &[_, name] = program.uses(self.partials) else { return None };
        let element = program.context(name).1.filter(|&parent| {
            parent > self.barrier
                && element(program, parent).is_some_and(|indexed| indexed.0 == self.partials)
        })?;
        let (inner, parent) = program.context(element);
        let (value, filler) = match (&syntax[parent?].kind, &syntax[parent?].children[..]) {
            (Kind::Conditional, &[_, yes, no]) if inner == yes || inner == no => {
                (parent?, Some(if inner == yes { no } else { yes }))
            }
            _ => (element, None),
        };
        let statement = statement_around(program, value)?;
        let variable = assignment(program, statement)
            .filter(|assigned| syntax.stripped(assigned.1) == value)
            .map(|assigned| assigned.0);
        Some((Load { element, value, filler, variable }, statement))
    }

    /// The reduction that takes the loaded value at once.
    fn second_level(program: &Program<'_>, load: &Load, statement: NodeId) -> Option<Level> {
        let syntax = program.syntax;
        let Some(variable) = load.variable else {
            return Level::called(program, statement, program.context(load.value).1?);
        };
        let siblings =
            &syntax[syntax[statement].parent.filter(|&parent| syntax[parent].kind == Kind::Block)?].children;
        let mut rest = &siblings[siblings.partition_point(|&sibling| sibling <= statement)..];
        if let (Kind::If, [test, then]) = (&syntax[*rest.first()?].kind, &syntax[rest[0]].children[..]) {
            rest = Some(statements(program, then)).filter(|_| !mentions(program, *test, variable))?;
        }
        let &next = rest.first()?;
        let called = || {
            let mut uses = syntax.descendants(next).filter(|&node| {
                syntax[node].declaration == Some(variable) && syntax[node].kind == Kind::Name
            });
            let read = uses.find(|&name| !matches!(program.access(name), Access::Assigned(_)))?;
            Level::called(program, next, program.context(read).1?)
                .filter(|_| statement_around(program, read) == Some(next))
        };
        Level::written_at(program, rest).filter(|level| level.step.variable == variable).or_else(called)
    }

    fn widened(&self, kernels: Kernels<'_>, function: NodeId) -> Result<Widened, Obstacle> {
        let (program, syntax) = (kernels.program, kernels.program.syntax);
        let partials = &syntax[self.partials];
        let is_local = partials.definition.is_some_and(|definition| {
            syntax.function_around(definition) == Some(function)
                && !program.spelling(definition).starts_with("extern")
        });
        let load = self.load(program).filter(|_| is_local);
        let (load, loading) = load.ok_or_else(|| {
            format!("may use `{}` for more than one load of the partial results", partials.name)
        })?;
        let operator = self.first.step.operator;
        let second =
            Self::second_level(program, &load, loading).filter(|level| level.step.operator == operator);
        let second =
            second.ok_or("does not pass the partial results straight to a like reduction of a whole warp")?;

        let ty = &syntax[syntax[self.variable].ty];
        self.check_types(program, &load, &second)?;
        if ty.kind == TypeKind::Float && !kernels.unit.reassociate {
            return Err("reduces floating-point values, whose order stays without `--reassociate`".to_owned());
        }
        if load.filler.is_some_and(|filler| !is_filler(program, filler, operator.is_idempotent())) {
            return Err("fills the idle lanes of the second level with what may change the total".to_owned());
        }
        if !program.is_fixed(function) {
            return Err(format!("runs `{}`, which may differ in another build", syntax.name(function)));
        }

        let families = kernels.running(function)?;
        let mut warps = 0;
        for shape in kernels.shapes(&families)? {
            let threads = shape.count().ok_or("has a block whose size is not a constant")?;
            if threads % (2 * WARP) != 0 || threads > shape.thread_count() {
                return Err(format!("has a block of {threads} threads, which is not whole wavefronts"));
            }
            self.check_threads(program, function, shape, &load, &second)?;
            warps = warps.max(threads / WARP);
        }
        for family in &families {
            kernels.check_fixed(family)?;
            if !kernels.flows(family).into_iter().all(all_threads_reach_barriers) {
                return Err("may reach a barrier with only some of its threads".to_owned());
            }
            if second.step.direction == Direction::Down {
                kernels.prove_trees(family)?;
            }
        }

        let reorders = kernels.unit.reassociate && !matches!(ty.kind, TypeKind::Integer { .. });
        let operator = if reorders {
            format!("wp_reassociated<{}>", operator.name())
        } else {
            operator.name().to_owned()
        };
        let to_all = if second.step.direction == Direction::Butterfly { ", true" } else { "" };
        let mut edits = self.first.edits(program, &format!("wp_wavefront_total<{operator}>"))?;
        edits.extend(second.edits(program, &format!("wp_partials_total<{operator}, {warps}{to_all}>"))?);
        Ok(Widened { edits, is_generic: ty.kind == TypeKind::Other })
    }

    /// The two levels must apply together, and nothing between them may round.
    fn check_types(&self, program: &Program<'_>, load: &Load, second: &Level) -> Result<(), Obstacle> {
        let syntax = program.syntax;
        let ty = &syntax[syntax[self.variable].ty];
        let stored = match syntax[syntax[self.partials].ty].kind {
            TypeKind::Array(element, _) => Some(&syntax[element]),
            _ => None,
        };
        let is_same = |other| plain_name(other) == plain_name(ty);
        let is_generic = ty.kind == TypeKind::Other && ty.name.contains("type-parameter-");
        let passed = |level: &Level| level.call.map(|call| syntax.stripped(syntax.arguments(call)[0]));
        let is_passed_as_is = |node: NodeId| match named(program, node) {
            Some(variable) => is_same(&syntax[syntax[variable].ty]),
            None => !is_generic && is_same(syntax.type_of(node)),
        };
        let is_chosen_as_is = |filler: NodeId| {
            let filler = syntax.type_of(syntax.stripped(filler));
            is_same(filler) || filler.name == "int" || ty.kind == TypeKind::Float
        };
        let holds = (is_generic
            || matches!((ty.kind, ty.bytes), (TypeKind::Integer { .. } | TypeKind::Float, Some(4 | 8))))
            && stored.is_some_and(is_same)
            && load.variable.is_none_or(|loaded| is_same(&syntax[syntax[loaded].ty]))
            && load.filler.is_none_or(is_chosen_as_is)
            && [&self.first, second].into_iter().filter_map(passed).all(is_passed_as_is);
        holds.then_some(()).ok_or_else(|| "does not reduce one type of 32 or 64 bits throughout".to_owned())
    }

    fn check_threads(
        &self,
        program: &Program<'_>,
        function: NodeId,
        shape: BlockShape,
        load: &Load,
        second: &Level,
    ) -> Result<(), Obstacle> {
        let (syntax, indices, threads) =
            (program.syntax, Indices::new(program, Claim::EveryBuild), shape.thread_count());
        let runs = |node| runs(program, &indices, shape, self.barrier, node);
        let index_of = |node| indices.numbers(element(program, node).map_or(node, |(_, index)| index), shape);

        let guarded = syntax.ancestors(self.store).find(|&outer| syntax[outer].kind == Kind::If);
        let stores = guarded.map_or(Vec::new(), |choice| indices.truths(syntax[choice].children[0], shape));
        let slots = index_of(syntax[self.store].children[0]);
        let stores_own = |thread: usize| {
            let is_first = thread.is_multiple_of(WARP);
            stores.get(thread) == Some(&Some(is_first))
                && (!is_first || slots[thread].known() == Some((thread / WARP) as i64))
        };
        if !(0..threads).all(stores_own) {
            return Err(
                "is not known to store each warp's result from its first lane, in the order of the warps"
                    .to_owned(),
            );
        }

        let is_chosen = match load.filler {
            Some(filler) => {
                let truths = indices.truths(syntax[load.value].children[0], shape).into_iter();
                truths.map(|truth| truth.map(|holds| holds == (load.element < filler))).collect()
            }
            None => vec![Some(true); threads],
        };
        let level = second.call.unwrap_or(*second.statements.start());
        let (slots, loads, reduces) = (index_of(load.element), runs(load.value), runs(level));
        let mut sees_partial = vec![false; threads];
        for warp in (0..threads).step_by(WARP).map(|first| first..first + WARP) {
            let is_alike = |truths: &[Option<bool>]| {
                warp.clone().all(|thread| truths[thread].is_some() && truths[thread] == truths[warp.start])
            };
            let takes_own = |thread: usize| {
                let has_partial = thread % WARP < threads / WARP;
                is_chosen[thread] == Some(has_partial)
                    && (!has_partial || slots[thread].known() == Some((thread % WARP) as i64))
            };
            let takes_none = loads[warp.start] == Some(false)
                || warp.clone().all(|thread| is_chosen[thread] == Some(false));
            if !is_alike(&loads) || !is_alike(&reduces) || !takes_none && !warp.clone().all(takes_own) {
                return Err(
                    "is not known to give one lane of the second level to each partial result".to_owned()
                );
            }
            sees_partial[warp].fill(!takes_none);
        }

        // Where a variable still holds what widening changes, no thread may read it.
        let overwritten_by_load =
            if load.variable == Some(self.variable) { loads } else { vec![Some(false); threads] };
        let mut changed = vec![(
            self.variable,
            end_of(program, self.store),
            overwritten_by_load
                .iter()
                .map(|&is_overwritten| is_overwritten != Some(true))
                .collect::<Vec<_>>(),
        )];
        if let Some(variable) = load.variable {
            let overwrites = second.call.is_none_or(|call| {
                assignment(program, *second.statements.start())
                    .is_some_and(|assigned| assigned.0 == variable && syntax.stripped(assigned.1) == call)
            });
            let keeps = (0..threads)
                .map(|thread| sees_partial[thread] && !(overwrites && reduces[thread] == Some(true)));
            changed.push((
                variable,
                end_of(program, level).max(if second.call.is_some() {
                    level
                } else {
                    end_of(program, *second.statements.end())
                }),
                keeps.collect(),
            ));
        }
        for (variable, after, holders) in changed {
            let is_read_by_holder = |&name: &NodeId| {
                let is_written = matches!(program.access(name), Access::Assigned(_));
                let is_before_load = name < load.value && !is_written
                    || name <= end_of(program, load.value) && name > load.value;
                name > after
                    && (is_before_load
                        || !is_written
                            && runs(name)
                                .iter()
                                .zip(&holders)
                                .any(|(&runs, &holds)| holds && runs != Some(false)))
            };
            let is_seen = program.uses(variable).iter().any(is_read_by_holder);
            if is_seen || !self.is_private(program, function, variable, holders.contains(&true)) {
                return Err(format!("may use a single warp's result in `{}`", syntax[variable].name));
            }
        }
        Ok(())
    }

    /// Whether only its later mentions in the text can see what a variable holds.
    fn is_private(
        &self,
        program: &Program<'_>,
        function: NodeId,
        variable: DeclarationId,
        is_kept: bool,
    ) -> bool {
        let syntax = program.syntax;
        let Some(definition) = syntax[variable]
            .definition
            .filter(|&definition| syntax.function_around(definition) == Some(function))
        else {
            return false;
        };
        let is_plain = |&name: &NodeId| {
            let is_argument = || {
                let call = program.context(name).1;
                call.is_some_and(|shuffle| {
                    program.library_callee(shuffle).is_some_and(|name| name.contains("shfl"))
                })
            };
            syntax.function_around(name) == Some(function)
                && (matches!(program.access(name), Access::Read | Access::Assigned(_) | Access::Updated(_))
                    || is_argument()
                    || is_returned(program, name))
        };
        let is_carried = |&node: &NodeId| {
            matches!(syntax[node].kind, Kind::For | Kind::RangeFor | Kind::While | Kind::Do)
                && definition < *syntax[node].children.last().unwrap_or(&node)
        };
        program.uses(variable).iter().all(is_plain)
            && !(is_kept && syntax.ancestors(self.barrier).any(|outer| is_carried(&outer)))
            && syntax.descendants(function).all(|node| syntax[node].kind != Kind::Goto)
    }
}

fn is_returned(program: &Program<'_>, name: NodeId) -> bool {
    program.context(name).1.is_some_and(|parent| program.syntax[parent].kind == Kind::Return)
}

/// Zero, or for an operator that may meet it twice, any constant.
fn is_filler(program: &Program<'_>, filler: NodeId, is_idempotent: bool) -> bool {
    let syntax = program.syntax;
    syntax.descendants(filler).all(|node| match &syntax[node].kind {
        Kind::Implicit | Kind::Parentheses | Kind::Cast | Kind::Reference => true,
        Kind::Literal | Kind::Name if syntax[node].value.is_some() => {
            is_idempotent || syntax[node].value == Some(0)
        }
        Kind::Literal => {
            is_idempotent || program.spelling(node).trim_end_matches(['f', 'F']).parse() == Ok(0.0)
        }
        Kind::Unary(operator) => operator == "-" || is_idempotent && operator == "~",
        Kind::Binary(operator) => is_idempotent && matches!(operator.as_str(), "+" | "-" | "*"),
        Kind::Call { arguments: 0 } => {
            syntax[node].children.iter().all(|&child| syntax[child].kind == Kind::Reference)
                || is_idempotent
                    && program.library_callee(node).is_some_and(|callee| callee.starts_with("__builtin_"))
        }
        Kind::Name => {
            is_idempotent
                && syntax.name(node).starts_with("__builtin_")
                && ["inf", "huge"].iter().any(|word| syntax.name(node).contains(word))
        }
        _ => false,
    })
}
