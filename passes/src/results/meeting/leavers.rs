//! `leavers-first`: threads that will not come to a barrier make their stores before the others pass it.
//!
//! ```text
//! if (t >= n) { tile[t] = 0; return; }
//! { __label__ wp_return; if (t >= n) { tile[t] = 0; goto wp_return; } WP_JOIN_THEN(wp_return, return) }
//! ```
//!
//! NVIDIA's barrier waits until every other thread has come or has ended. A wavefront runs one side of a branch after
//! the other, in either order, so the two sides are made to join between the stores and the barrier.

use super::Analyses;
use super::contents::{
    Contents, Holds, goto_label, is_function, is_loop, is_within, jump_target, meeting, own_nodes,
};
use super::variation::{Variation, Variations, tests};
use crate::results::token::Token;
use crate::results::{Fixed, Problem};
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, Space, Syntax};
use waveport_ir::{FindingId, Repair, Severity};

/// The threads that wait for each other at a kind of barrier.
#[derive(Clone, Copy, PartialEq)]
enum Waiters {
    Block,
    Warp,
}

impl Waiters {
    fn wait_in(self, holds: Holds) -> bool {
        holds.barrier || self == Self::Warp && holds.warp_barrier
    }

    fn are_split_by(self, variation: Variation) -> bool {
        variation > if self == Self::Block { Variation::None } else { Variation::Warps }
    }
}

/// A jump that goes to a join first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Detour {
    label: String,
    jump: String,
}

struct Leavers<'a> {
    program: &'a Program<'a>,
    syntax: &'a Syntax,
    contents: &'a Contents<'a>,
    variations: &'a Variations<'a>,
    fixed: &'a mut Fixed,
}

pub fn run<'a>(analyses: &'a Analyses<'a>, fixed: &mut Fixed) {
    let (program, contents, variations) = (analyses.program, analyses.contents(), analyses.variations());
    let mut leavers = Leavers { program, syntax: program.syntax, contents, variations, fixed };
    for function in contents.functions().filter(|&function| Waiters::Warp.wait_in(contents.holds(function))) {
        leavers.order(function);
    }
}

impl<'a> Leavers<'a> {
    fn order(&mut self, function: NodeId) {
        let syntax = self.syntax;
        let mut ordered: Vec<NodeId> = Vec::new();
        let mut jumps: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
        for node in own_nodes(syntax, function) {
            if ordered.iter().any(|&arm| is_within(syntax, node, arm)) {
                continue;
            }
            for waiters in [Waiters::Warp, Waiters::Block] {
                if let Some(statement) = self.statement_left_by(node, waiters) {
                    jumps.entry(statement).or_default().push(node);
                    break;
                }
                if self.skips_barrier(node, waiters) {
                    match self.run_quiet_arm_first(node, waiters) {
                        Some(arm) => ordered.extend(arm),
                        None => self.join_before(node),
                    }
                    break;
                }
            }
        }
        for (statement, jumps) in jumps {
            let stores =
                |&part: &NodeId| self.contents.holds(part).store && !tests(syntax, statement).contains(&part);
            if syntax[statement].children.iter().any(stores)
                || is_loop(syntax, statement) && self.contents.holds(statement).store
            {
                self.join_after(statement, &jumps);
            } else {
                self.join_before(statement);
            }
        }
    }

    /// The largest statement without a barrier that some threads leave by this jump, while others go on to a barrier.
    fn statement_left_by(&self, jump: NodeId, waiters: Waiters) -> Option<NodeId> {
        let syntax = self.syntax;
        let left = match syntax[jump].kind {
            Kind::Return | Kind::Goto => syntax.function_around(jump)?,
            Kind::Break | Kind::Continue => jump_target(syntax, jump)?,
            _ => return None,
        };
        let start = Token::first_of(self.program, jump)?;
        let label = (syntax[jump].kind == Kind::Goto).then(|| goto_label(self.program, jump)).flatten();
        let is_left = |&outer: &NodeId| {
            outer > left
                && !waiters.wait_in(self.contents.holds(outer))
                && label.is_none_or(|label| !is_within(syntax, label, outer))
        };
        let is_written = |&outer: &NodeId| {
            !matches!(syntax[outer].kind, Kind::Case | Kind::Label) && start.extent(outer).is_some()
        };
        let statement = syntax.ancestors(jump).take_while(is_left).filter(is_written).last()?;
        let repeats = |outer: NodeId| {
            is_loop(syntax, outer) && (outer > left || outer == left && syntax[jump].kind == Kind::Break)
        };
        let is_ahead = |node: NodeId| {
            node > statement && label.is_none_or(|label| node < label || label < jump)
                || syntax.ancestors(statement).any(|outer| repeats(outer) && is_within(syntax, node, outer))
                || is_function(syntax, left) && self.is_in_goto_loop(node, statement)
        };
        let waits = |node: NodeId| {
            matches!(syntax[node].kind, Kind::Call { .. }) && waiters.wait_in(self.contents.holds(node))
        };
        let is_split = waiters.are_split_by(self.variations.of_choices_up_to(jump, statement));
        (is_split && syntax.descendants(left).any(|node| waits(node) && is_ahead(node))).then_some(statement)
    }

    /// Whether a later `goto` leads from a statement back to before an earlier node.
    fn is_in_goto_loop(&self, earlier: NodeId, statement: NodeId) -> bool {
        let nodes = self
            .syntax
            .function_around(statement)
            .into_iter()
            .flat_map(|function| self.syntax.descendants(function));
        let mut jumps = nodes.filter(|&node| node > statement && self.syntax[node].kind == Kind::Goto);
        jumps.any(|jump| goto_label(self.program, jump).is_some_and(|label| label < earlier))
    }

    /// Whether a statement takes only some of the threads to a barrier inside it.
    fn skips_barrier(&self, node: NodeId, waiters: Waiters) -> bool {
        let syntax = self.syntax;
        (matches!(syntax[node].kind, Kind::If | Kind::Switch) || is_loop(syntax, node))
            && waiters.wait_in(self.contents.holds(node))
            && waiters.are_split_by(self.variations.of_choice(node))
    }

    /// Whether threads may have stored since their last barrier when they come to a statement.
    fn follows_store(&self, statement: NodeId) -> bool {
        let syntax = self.syntax;
        for inner in std::iter::once(statement).chain(syntax.ancestors(statement)) {
            let Some(outer) = syntax[inner].parent else { break };
            if is_function(syntax, outer) {
                return syntax[outer]
                    .declaration
                    .is_none_or(|function| syntax[function].space != Space::Kernel);
            }
            for &earlier in syntax[outer].children.iter().rev().filter(|&&sibling| sibling < inner) {
                if self.contents.holds(earlier).store {
                    return true;
                }
                if syntax[outer].kind == Kind::Block
                    && meeting(self.program, syntax.stripped(earlier)).is_some()
                    && Waiters::Warp.wait_in(self.contents.holds(earlier))
                {
                    return false;
                }
            }
        }
        false
    }

    /// Keeps LLVM from copying earlier stores into the two sides of a branch.
    fn join_before(&mut self, statement: NodeId) {
        let syntax = self.syntax;
        let test_stores = tests(syntax, statement).iter().any(|&test| self.contents.holds(test).store);
        let Some(start) =
            Token::first_of(self.program, statement).filter(|_| test_stores || self.follows_store(statement))
        else {
            return;
        };
        // A `#pragma` belongs to the statement around its loop.
        let hinted = syntax[statement].parent.filter(|&parent| syntax[parent].kind == Kind::OtherStatement);
        let repair = match self.plain_test(statement) {
            Some((open, close)) => open
                .ahead(1)
                .offset()
                .zip(close.offset())
                .map(|(start, end)| Repair::wrap(start..end, "wp_converged(", ")")),
            None => start
                .extent(hinted.unwrap_or(statement))
                .map(|extent| Repair::wrap(extent, "{ wp_converge(); ", " }")),
        };
        super::add(self.fixed, start.file, repair);
    }

    /// The brackets of an `if` whose test is one expression.
    fn plain_test(&self, statement: NodeId) -> Option<(Token<'a>, Token<'a>)> {
        let keyword =
            Token::first_of(self.program, statement).filter(|_| self.syntax[statement].kind == Kind::If)?;
        let (open, inside) = (keyword.ahead(1), keyword.ahead(2));
        keyword.expect("if").and(open.expect("("))?;
        let is_one = tests(self.syntax, statement).len() == 1
            && inside.find(";").is_none()
            && inside.find(",").is_none();
        Some((open, inside.find(")").filter(|_| is_one)?))
    }

    fn join_after(&mut self, statement: NodeId, jumps: &[NodeId]) {
        let Some(start) = Token::first_of(self.program, jumps[0]) else { return };
        let Some(extent) = start.extent(statement) else { return };
        let (detours, mut repairs) = self.detours(jumps, start);
        if !detours.is_empty() {
            repairs.push(Repair::wrap(
                extent,
                format!("{{ {}", labels(&detours, &[])),
                format!(" {}}}", joins(&detours)),
            ));
            super::add(self.fixed, start.file, repairs);
        }
    }

    /// Sends the jumps that are written beside this token to labels.
    fn detours(&mut self, jumps: &[NodeId], beside: Token<'a>) -> (BTreeSet<Detour>, Vec<Repair>) {
        let (mut detours, mut repairs) = (BTreeSet::new(), Vec::new());
        for &node in jumps {
            let Some(start) = Token::first_of(self.program, node).filter(|start| start.is_beside(beside))
            else {
                continue;
            };
            let (keyword, next) = (start.word(), start.ahead(1));
            let is_bare = keyword != "goto" && self.syntax[node].children.is_empty();
            let operand = if next.word() == "-" { vec![next, next.ahead(1)] } else { vec![next] };
            let value: String = operand.iter().map(|token| token.word()).collect();
            if keyword == "return"
                && !is_bare
                && !(next.ahead(operand.len()).word() == ";" && self.keeps_value(node, &value))
            {
                self.refuse(node);
                continue;
            }
            let jump = if is_bare { keyword.to_owned() } else { format!("{keyword} {value}") };
            let label = format!("wp_{}", jump.replace(' ', "_").replace('-', "minus_"));
            let last = if is_bare { start } else { next.ahead(operand.len() - 1) };
            let range = start.offset().zip(last.expect(last.word())).map(|(start, last)| start..last.end);
            repairs.extend(range.map(|range| Repair::replace(range, format!("goto {label}"))));
            detours.insert(Detour { label, jump });
        }
        (detours, repairs)
    }

    /// Whether a `return` of this one word gives the same value after the join: a whole number, or an outer variable.
    fn keeps_value(&self, statement: NodeId, word: &str) -> bool {
        let syntax = self.syntax;
        let Some(value) = syntax[statement].children.first().map(|&value| syntax.stripped(value)) else {
            return false;
        };
        let is_outer = |definition: NodeId| {
            let scope = syntax.ancestors(definition).find(|&outer| syntax[outer].kind != Kind::Declarations);
            scope.is_some_and(|scope| Waiters::Warp.wait_in(self.contents.holds(scope)))
        };
        let is_unconverted = syntax[syntax[statement].children[0]].ty == syntax[value].ty;
        let variable =
            syntax[value].declaration.filter(|_| syntax[value].kind == Kind::Name && is_unconverted);
        word.trim_start_matches('-')
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || character == '_')
            && (syntax[value].kind == Kind::Literal
                || syntax[value].value.is_some() && syntax[value].kind != Kind::Name
                || variable.and_then(|variable| syntax[variable].definition).is_some_and(is_outer))
    }

    fn refuse(&mut self, statement: NodeId) {
        self.fixed.problems.extend(self.syntax[statement].span.clone().map(|span| Problem {
            id: FindingId::PartialBarrier,
            severity: Severity::Error,
            span,
            message: "some threads store and return here, while others go on to a barrier".to_owned(),
            advice: "return a variable that is declared before the branch, so that the port can put the stores first".to_owned(),
        }));
    }

    /// Where one arm of an `if` stores and only the other has a barrier, runs the former first. Returns its statements.
    ///
    /// The rest of the function is the second arm of an `if` whose first ends in `return`.
    fn run_quiet_arm_first(&mut self, statement: NodeId, waiters: Waiters) -> Option<Vec<NodeId>> {
        let syntax = self.syntax;
        let (keyword, (_, close)) = (Token::first_of(self.program, statement)?, self.plain_test(statement)?);
        let (&then, otherwise) = syntax[statement].children[1..].split_first()?;
        let otherwise =
            if otherwise.is_empty() { self.rest_of_function(statement, then) } else { otherwise.to_vec() };
        let mut parts = otherwise.iter().chain([&then]).flat_map(|&part| syntax.descendants(part));
        // A jump from outside could not pass the new variable.
        if parts.any(|part| {
            syntax[part].kind == Kind::Label
                && own_nodes(syntax, syntax.function_around(part).unwrap_or(part)).any(|jump| {
                    jump < statement
                        && syntax[jump].kind == Kind::Goto
                        && goto_label(self.program, jump) == Some(part)
                })
        }) {
            return None;
        }
        let holds =
            |arm: &[NodeId]| arm.iter().fold(Holds::default(), |all, &part| all | self.contents.holds(part));
        let is_quiet = |arm: &[NodeId]| holds(arm).store && !waiters.wait_in(holds(arm));
        let quiet = [vec![then], otherwise.clone()].into_iter().find(|arm| is_quiet(arm))?;
        let leaves = |&node: &NodeId| {
            let stays = |target: Option<NodeId>| {
                target.is_some_and(|target| quiet.iter().any(|&part| is_within(syntax, target, part)))
            };
            syntax.function_around(node) == syntax.function_around(statement)
                && match syntax[node].kind {
                    Kind::Return => true,
                    Kind::Break | Kind::Continue => !stays(jump_target(syntax, node)),
                    Kind::Goto => !stays(goto_label(self.program, node)),
                    _ => false,
                }
        };
        let jumps: Vec<_> = quiet.iter().flat_map(|&part| syntax.descendants(part)).filter(leaves).collect();
        let (after_then, end) = (keyword.after(then)?, keyword.extent(*otherwise.last()?)?.end);
        let (word, test_end) = (keyword.expect("if")?, close.expect(")")?.end);
        // An `#if` may leave out the `if` and keep its second arm.
        if !keyword.has_whole_conditions(word.start..end) {
            return None;
        }
        let (detours, mut repairs) = self.detours(&jumps, keyword);
        let joined = format!("{}wp_converge();", joins(&detours));
        repairs.push(Repair::replace(word.clone(), "const bool wp_taken = !!"));
        if quiet == [then] {
            repairs.push(Repair::wrap(word.start..end, format!("{{ {}", labels(&detours, &[])), " }"));
            repairs.push(Repair::insert(test_end, "; if (wp_taken)"));
            repairs.push(Repair::replace(after_then.expect("else")?, format!("{joined} if (!wp_taken)")));
        } else {
            let before = format!("{{ {}", labels(&detours, &["wp_else", "wp_join"]));
            repairs.push(Repair::wrap(word.start..end, before, " } goto wp_join; } }"));
            repairs.push(Repair::insert(
                test_end,
                format!("; if (!wp_taken) goto wp_else; wp_join: {joined} if (wp_taken) {{"),
            ));
            let second_arm = "} else if (false) { wp_else: {";
            repairs.push(match after_then.expect("else") {
                Some(word) => Repair::replace(word, second_arm),
                None => Repair::insert(keyword.extent(then)?.end, format!(" {second_arm}")),
            });
        }
        super::add(self.fixed, keyword.file, repairs);
        Some(quiet)
    }

    /// The statements after an `if` in a function's own block, if its arm ends in `return`.
    fn rest_of_function(&self, statement: NodeId, arm: NodeId) -> Vec<NodeId> {
        let syntax = self.syntax;
        let returns = syntax[arm]
            .children
            .last()
            .is_some_and(|&last| syntax[last].kind == Kind::Return && syntax[last].children.is_empty());
        let block = syntax[statement]
            .parent
            .filter(|&block| returns && syntax[block].parent.is_some_and(|outer| is_function(syntax, outer)));
        block
            .iter()
            .flat_map(|&block| &syntax[block].children)
            .copied()
            .filter(|&later| later > statement)
            .collect()
    }
}

/// Local labels need no unique names, even in a macro that a function uses twice.
fn labels(detours: &BTreeSet<Detour>, others: &[&str]) -> String {
    let names: Vec<_> =
        detours.iter().map(|detour| detour.label.as_str()).chain(others.iter().copied()).collect();
    if names.is_empty() { String::new() } else { format!("__label__ {}; ", names.join(", ")) }
}

fn joins(detours: &BTreeSet<Detour>) -> String {
    detours.iter().map(|Detour { label, jump }| format!("WP_JOIN_THEN({label}, {jump}) ")).collect()
}
