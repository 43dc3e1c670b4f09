//! The value of an integer expression of the syntax tree in one thread, in any [`Domain`].

mod domain;
mod interval;
mod number;
mod shape;
mod walk;

pub use domain::Domain;
pub use interval::Interval;
pub use number::Number;
pub use shape::{BlockShape, Thread, WARP};

use crate::Program;
use crate::host::{Access, Part};
use domain::{Count, IntegerType};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeSet;
use walk::Walk;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeKind};

/// What the answers are meant to hold for.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// Nothing: each is one typical value. Variables keep their first values, and what all threads share is 1.
    Sample,
    /// The builds in which the [`Indices::constants`] keep their values.
    ThisBuild,
    /// Every build in which the expression's own function is the same.
    EveryBuild,
}

/// How a variable gets its values.
#[derive(Clone)]
enum Local {
    /// It has the value of one of these.
    Assigned(Vec<NodeId>),
    /// Only the `for` loop with this body changes it.
    Counter(Count<NodeId>, NodeId),
    Constant(i64),
    Unknown,
}

pub struct Indices<'p> {
    program: &'p Program<'p>,
    claim: Claim,
    given: Vec<(DeclarationId, i64)>,
    locals: RefCell<FxHashMap<DeclarationId, Local>>,
    /// Whether each node names the same things in all builds.
    sure: RefCell<FxHashMap<NodeId, bool>>,
    /// The constants that the answers so far rest on, under [`Claim::ThisBuild`].
    pub constants: RefCell<BTreeSet<NodeId>>,
}

impl<'p> Indices<'p> {
    pub fn new(program: &'p Program<'p>, claim: Claim) -> Self {
        let (given, locals, sure, constants) = Default::default();
        Self { program, claim, given, locals, sure, constants }
    }

    /// Sets the values of a template's parameters, or of a loop's counter in one trip.
    pub fn given(self, values: impl IntoIterator<Item = (DeclarationId, i64)>) -> Self {
        Self { given: values.into_iter().collect(), ..self }
    }

    pub fn range(&self, node: NodeId, thread: Thread) -> Interval {
        Walk::new(self, thread).value(node)
    }

    /// The value, if all threads have the same.
    pub fn constant(&self, node: NodeId) -> Option<i64> {
        Walk::<Number>::new(self, Thread::ANY).value(node).known()
    }

    /// The same for an operator on two operands, which need not be a node.
    pub fn constant_of(&self, operator: &str, left: NodeId, right: NodeId) -> Option<i64> {
        Walk::<Number>::new(self, Thread::ANY).binary(operator, left, right)?.known()
    }

    /// The value in each of the block's [`BlockShape::threads`].
    pub fn numbers(&self, node: NodeId, block: BlockShape) -> Vec<Number> {
        block.threads().map(|thread| Walk::new(self, thread).value(node)).collect()
    }

    pub fn truths(&self, node: NodeId, block: BlockShape) -> Vec<Option<bool>> {
        self.numbers(node, block).into_iter().map(Number::is_true).collect()
    }

    fn integer_type(&self, node: NodeId) -> Option<IntegerType> {
        let ty = self.program.syntax.type_of(node);
        let (bits, signed) = match ty.kind {
            _ if self.program.builtin_axis(node).is_some() => (32, false),
            TypeKind::Bool => (1, false),
            TypeKind::Integer { signed } => (ty.bytes.filter(|&bytes| bytes <= 8)? as u32 * 8, signed),
            TypeKind::Other => return Some(IntegerType { bits: 32, signed: true, is_open: true }),
            _ => return None,
        };
        Some(IntegerType { bits, signed, is_open: false })
    }

    fn is_sure(&self, node: NodeId) -> bool {
        *self.sure.borrow_mut().entry(node).or_insert_with(|| !self.program.names_vary(node))
    }

    fn local(&self, name: NodeId, variable: DeclarationId) -> Local {
        if let Some(known) = self.locals.borrow().get(&variable) {
            return known.clone();
        }
        let local = self.classify(name, variable).unwrap_or(Local::Unknown);
        self.locals.borrow_mut().insert(variable, local.clone());
        local
    }

    fn classify(&self, name: NodeId, variable: DeclarationId) -> Option<Local> {
        let (program, syntax) = (self.program, self.program.syntax);
        let function = syntax[program.outermost_function(name)?].declaration?;
        match syntax[variable].kind {
            Kind::TemplateParameter => return self.template_argument(variable).map(Local::Constant),
            // What a launch passes is computed on the host.
            Kind::Parameter if syntax[function].space == Space::Kernel => return None,
            _ if syntax[variable].is_static => return None,
            _ if self.claim == Claim::Sample => {
                return Some(Local::Assigned(vec![program.initialiser(syntax[variable].definition?)?]));
            }
            _ => {}
        }
        let changes = program.changes(name).ok()?;
        if let [(Part::Whole, Access::Assigned(first)), (Part::Whole, Access::Updated(update))] = changes[..]
        {
            return self.counter(variable, first, update);
        }
        let value = |change| match change {
            (Part::Whole, Access::Assigned(value))
                if self.claim != Claim::EveryBuild || program.is_fixed(value) =>
            {
                Some(value)
            }
            _ => None,
        };
        changes.into_iter().map(value).collect::<Option<_>>().map(Local::Assigned)
    }

    fn counter(&self, variable: DeclarationId, first: NodeId, update: NodeId) -> Option<Local> {
        let syntax = self.program.syntax;
        let for_loop = syntax.ancestors(syntax[variable].definition?).nth(1)?;
        let (Kind::For, &[_, test, advance, body]) = (&syntax[for_loop].kind, &syntax[for_loop].children[..])
        else {
            return None;
        };
        let (Kind::Binary(comparison), &[counted, limit]) = (&syntax[test].kind, &syntax[test].children[..])
        else {
            return None;
        };
        let (Kind::Unary(operator) | Kind::Binary(operator)) = &syntax[update].kind else { return None };
        let is_rising = match (operator.as_str(), comparison.as_str()) {
            ("++" | "+=", "<" | "<=") => true,
            ("--" | "-=", ">" | ">=") => false,
            _ => return None,
        };
        let (ty, step) = (&syntax[syntax[variable].ty], syntax[update].children.get(1).copied());
        let is_plain = update == advance
            && syntax[syntax.stripped(counted)].declaration == Some(variable)
            && ty.bytes >= Some(4);
        let (includes_limit, is_signed) =
            (comparison.ends_with('='), ty.kind == TypeKind::Integer { signed: true });
        is_plain.then_some(Local::Counter(
            Count { first, limit, step, includes_limit, is_rising, is_signed },
            body,
        ))
    }

    /// The value of a function template's parameter, if every instance in every build has the same.
    fn template_argument(&self, parameter: DeclarationId) -> Option<i64> {
        let (program, syntax) = (self.program, self.program.syntax);
        let function = syntax[*program.declaring(parameter).first()?].parent?;
        let template = syntax[function].declaration.filter(|_| syntax[function].kind == Kind::Function)?;
        program.calls_of(template).ok()?;
        let is_number = |&child: &NodeId| {
            let text = program.spelling(child);
            let is_type =
                matches!(text.split(' ').next(), Some("class" | "typename")) && !text.contains("::");
            syntax[child].kind == Kind::TemplateParameter && !is_type
        };
        let numbers: Vec<_> = syntax[function].children.iter().copied().filter(is_number).collect();
        let index = numbers.iter().position(|&number| syntax[number].declaration == Some(parameter))?;
        // A template that names itself must not be followed without end.
        let mut locals = self.locals.borrow().clone();
        locals.retain(|_, local| matches!(local, Local::Unknown));
        locals.insert(parameter, Local::Unknown);
        let outside = Indices { locals: locals.into(), ..Indices::new(program, Claim::EveryBuild) };
        let argument = |name: NodeId| {
            let span = syntax[name].span.as_ref().filter(|span| !program.text_varies(span))?;
            // A type's own arguments and bounds would be among the children too.
            let is_flat =
                program.text.tokens(span).filter(|token| matches!(*token, "<" | "(" | "[")).count() == 1;
            let is_value = |&child: &NodeId| !matches!(syntax[child].kind, Kind::Candidate | Kind::Reference);
            let values: Vec<_> = syntax[name].children.iter().copied().filter(is_value).collect();
            let is_sure = is_flat && values.len() == numbers.len() && program.is_fixed(values[index]);
            outside.constant(*values.get(index).filter(|_| is_sure)?)
        };
        program.names_of_instances(template)?.into_iter().map(argument).reduce(|a, b| a.filter(|_| a == b))?
    }

    /// Whether a `for` loop counts between known limits, and runs its body at least once in every thread.
    pub fn makes_a_trip(&self, for_loop: NodeId) -> bool {
        let syntax = self.program.syntax;
        let trips = || {
            let counted = syntax.stripped(*syntax[*syntax[for_loop].children.get(1)?].children.first()?);
            let Local::Counter(count, body) = self.local(counted, syntax[counted].declaration?) else {
                return None;
            };
            let (first, limit) = (self.range(count.first, Thread::ANY), self.range(count.limit, Thread::ANY));
            let enters = if count.is_rising { first.most < limit.least } else { first.least > limit.most };
            Some(enters && syntax[body].parent == Some(for_loop))
        };
        trips() == Some(true)
    }

    /// False if a condition around the node, or an early exit before it, keeps the thread away.
    pub fn may_reach(&self, node: NodeId, thread: Thread) -> bool {
        let syntax = self.program.syntax;
        let is = |test: NodeId, holds: bool| self.range(test, thread).is_true() == Some(holds);
        // Without an initialiser or a declaration, the test is the first child.
        let parts = |choice: NodeId| match &syntax[choice].children[..] {
            parts @ [test, ..]
                if !matches!(syntax[*test].kind, Kind::Variable | Kind::Declarations)
                    && self.has_plain_test(choice) =>
            {
                parts
            }
            _ => &[],
        };
        let leaves = |&earlier: &NodeId| {
            let (Kind::If, &[test, then]) = (&syntax[earlier].kind, parts(earlier)) else { return false };
            let last =
                syntax[then].children.last().filter(|_| syntax[then].kind == Kind::Block).unwrap_or(&then);
            matches!(syntax[*last].kind, Kind::Return | Kind::Continue | Kind::Break) && is(test, true)
        };
        let inner = std::iter::once(node).chain(syntax.ancestors(node));
        !inner.zip(syntax.ancestors(node)).any(|(child, parent)| match syntax[parent].kind {
            Kind::If | Kind::Conditional => match *parts(parent) {
                [test, yes, ..] if child == yes => is(test, false),
                [test, _, no] if child == no => is(test, true),
                _ => false,
            },
            Kind::Block => {
                syntax[parent].children.iter().take_while(|&&sibling| sibling != child).any(leaves)
            }
            _ => false,
        })
    }

    fn has_plain_test(&self, choice: NodeId) -> bool {
        let (program, syntax) = (self.program, self.program.syntax);
        let end = syntax[syntax[choice].children[0]].span.as_ref().map(|span| (span.file, span.range.end));
        end.is_some_and(|end| program.text.token(end.0, program.text.index_at(end)) != ";")
    }
}
