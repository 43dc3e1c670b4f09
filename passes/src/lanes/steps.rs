//! Recognises the five steps of a warp's reduction or scan, as a loop or written out.
//!
//! A step is `v = v ⊕ shuffle(v, offset)` in one of its usual spellings, perhaps through a temporary and under a guard.

use super::Direction;
use std::ops::RangeInclusive;
use waveport_facts::Program;
use waveport_facts::device::{Claim, Indices};
use waveport_facts::host::is_assignment;
use waveport_facts::library::Effect;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Type, TypeKind};

pub const OFFSETS: [i64; 5] = [1, 2, 4, 8, 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Sum,
    Least,
    Greatest,
    And,
    Or,
    Xor,
}

impl Operator {
    /// The operator's name in the support header.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "wp_sum",
            Self::Least => "wp_least",
            Self::Greatest => "wp_greatest",
            Self::And => "wp_bit_and",
            Self::Or => "wp_bit_or",
            Self::Xor => "wp_bit_xor",
        }
    }

    pub fn is_idempotent(self) -> bool {
        !matches!(self, Self::Sum | Self::Xor)
    }

    fn spelled(text: &str) -> Option<Self> {
        Some(match text {
            "+" => Self::Sum,
            "&" => Self::And,
            "|" => Self::Or,
            "^" => Self::Xor,
            "min" | "fmin" | "fminf" => Self::Least,
            "max" | "fmax" | "fmaxf" => Self::Greatest,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Step {
    pub variable: DeclarationId,
    pub operator: Operator,
    pub direction: Direction,
    offset: NodeId,
    pub guard: Option<NodeId>,
    /// The loop's variable in this step.
    pub counter: Option<(DeclarationId, i64)>,
    temporary: Option<DeclarationId>,
}

pub struct Steps {
    /// The five steps, which agree in variable, operator and direction.
    pub each: Vec<Step>,
    pub offsets: Vec<i64>,
    /// The sibling statements that hold the steps. A loop with a `#pragma` is one statement.
    pub statements: RangeInclusive<NodeId>,
}

impl Steps {
    pub fn first(&self) -> Step {
        self.each[0]
    }

    /// Whether the first lane ends with the whole warp's total.
    pub fn is_reduction(&self) -> bool {
        matches!(self.first().direction, Direction::Down | Direction::Butterfly)
            && self.each.iter().all(|step| step.guard.is_none())
            && OFFSETS.iter().all(|offset| self.offsets.contains(offset))
    }
}

/// A type's name without `const`.
pub fn plain_name(ty: &Type) -> &str {
    ty.name.strip_prefix("const ").unwrap_or(&ty.name)
}

/// The type of a variable, or of what it refers to.
pub fn value_type<'a>(program: &Program<'a>, variable: DeclarationId) -> &'a Type {
    let ty = &program.syntax[program.syntax[variable].ty];
    if let TypeKind::Reference(target) = ty.kind { &program.syntax[target] } else { ty }
}

/// The statements of a block, or the one statement that stands for a block.
pub fn statements<'a>(program: &'a Program<'_>, node: &'a NodeId) -> &'a [NodeId] {
    let syntax = program.syntax;
    if syntax[*node].kind == Kind::Block { &syntax[*node].children } else { std::slice::from_ref(node) }
}

/// What a name stands for, through parentheses and conversions.
pub fn named(program: &Program<'_>, node: NodeId) -> Option<DeclarationId> {
    let node = &program.syntax[program.syntax.stripped(node)];
    node.declaration.filter(|_| node.kind == Kind::Name)
}

/// `T a = b;` or `a = b;`, as `a` and `b`.
pub fn assignment(program: &Program<'_>, statement: NodeId) -> Option<(DeclarationId, NodeId)> {
    let syntax = program.syntax;
    let (variable, value) = match (&syntax[statement].kind, &syntax[statement].children[..]) {
        (Kind::Declarations, &[variable]) if syntax[variable].kind == Kind::Variable => {
            (syntax[variable].declaration?, program.initialiser(variable)?)
        }
        (Kind::Binary(operator), &[left, right]) if operator == "=" => (named(program, left)?, right),
        _ => return None,
    };
    (!syntax[variable].is_static).then_some((variable, value))
}

/// Whether evaluating an expression does nothing, so that it may be left out.
pub fn is_inert(program: &Program<'_>, expression: NodeId) -> bool {
    let syntax = program.syntax;
    syntax.descendants(expression).all(|node| match &syntax[node].kind {
        Kind::Unary(operator) => !matches!(operator.as_str(), "++" | "--"),
        Kind::Binary(operator) => !is_assignment(operator),
        Kind::Call { .. } => {
            matches!(program.effect(node), Some(Effect::LaneId | Effect::ReadsObject))
                || matches!(program.library_callee(node), Some("thread_rank" | "wp_activemask"))
        }
        Kind::Lambda | Kind::OtherExpression => false,
        _ => true,
    })
}

/// The steps that these statements start with.
pub fn steps_at(program: &Program<'_>, statements: &[NodeId]) -> Option<Steps> {
    let (syntax, &first) = (program.syntax, statements.first()?);
    let inner = match syntax[first].children[..] {
        [inner] if syntax[first].kind == Kind::OtherStatement => inner,
        _ => first,
    };
    let (each, last) = if syntax[inner].kind == Kind::For {
        (unrolled(program, inner)?, first)
    } else {
        let mut rest = statements;
        let each = OFFSETS.iter().map(|_| take_step(program, &mut rest)).collect::<Option<Vec<_>>>()?;
        (each, statements[statements.len() - rest.len() - 1])
    };
    let inside = first..=syntax.descendants(last).last()?;
    let is_confined = |temporary| program.uses(temporary).iter().all(|name| inside.contains(name));
    let kind = |step: &Step| (step.variable, step.operator, step.direction);
    let offset =
        |step: &Step| Indices::new(program, Claim::EveryBuild).given(step.counter).constant(step.offset);
    let offsets = each.iter().map(offset).collect::<Option<_>>()?;
    let agree =
        each.iter().all(|step| kind(step) == kind(&each[0]) && step.temporary.is_none_or(is_confined));
    agree.then_some(Steps { each, offsets, statements: first..=last })
}

fn unrolled(program: &Program<'_>, cycle: NodeId) -> Option<Vec<Step>> {
    let syntax = program.syntax;
    let [start, test, advance, ref body] = syntax[cycle].children[..] else { return None };
    let mut body = statements(program, body);
    let step = take_step(program, &mut body).filter(|_| body.is_empty())?;
    let (counter, initial) =
        assignment(program, start).filter(|_| syntax[start].kind == Kind::Declarations)?;
    let is_wide =
        matches!(syntax[syntax[counter].ty].kind, TypeKind::Integer { .. }) && counter != step.variable;
    let in_trip = |value| Indices::new(program, Claim::EveryBuild).given([(counter, value)]);
    let (mut value, mut each) = (
        Indices::new(program, Claim::EveryBuild)
            .constant(initial)
            .filter(|_| is_wide && is_inert(program, test))?,
        Vec::new(),
    );
    while in_trip(value).constant(test)? != 0 {
        each.push(Step { counter: Some((counter, value)), ..step });
        let trip = in_trip(value);
        let is_counter = |operand| named(program, operand) == Some(counter);
        value = match (&syntax[advance].kind, &syntax[advance].children[..]) {
            _ if each.len() > OFFSETS.len() => return None,
            (Kind::Unary(operator), &[target]) if is_counter(target) && operator == "++" => value + 1,
            (Kind::Unary(operator), &[target]) if is_counter(target) && operator == "--" => value - 1,
            (Kind::Binary(operator), &[target, operand])
                if is_counter(target) && is_inert(program, operand) =>
            {
                match operator.strip_suffix('=')? {
                    "" => trip.constant(operand)?,
                    operator @ ("+" | "-" | "*" | "/" | "<<" | ">>") => {
                        trip.constant_of(operator, target, operand)?
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
    }
    (each.len() == OFFSETS.len()).then_some(each)
}

fn take_step(program: &Program<'_>, statements: &mut &[NodeId]) -> Option<Step> {
    let syntax = program.syntax;
    let mut first = *statements.split_off_first()?;
    let moved = assignment(program, first).and_then(|(to, value)| Some((to, shuffle(program, value)?)));
    if moved.is_some() {
        first = *statements.split_off_first()?;
    }
    let update = Update { program, temporary: moved.map(|(temporary, _)| temporary) };
    let Combination { variable, operator, operand, guard } = update.statement(first)?;
    let Moved { source, direction, offset } = match moved {
        Some((temporary, moved)) => {
            (named(program, operand)? == temporary && temporary != variable).then_some(moved)?
        }
        // Under a guard, the lanes that it shuts out could not be read.
        None => shuffle(program, operand).filter(|_| guard.is_none())?,
    };
    let ty = value_type(program, variable);
    let has_type = |declaration: DeclarationId| {
        [plain_name(ty), "auto"].contains(&plain_name(&syntax[syntax[declaration].ty]))
    };
    let is_local = !syntax[variable].is_static && !ty.is_volatile;
    let holds = source == variable
        && is_local
        && update.temporary.is_none_or(has_type)
        && guard.is_none_or(|test| is_inert(program, test));
    holds.then_some(Step {
        variable,
        operator,
        direction,
        offset,
        guard,
        counter: None,
        temporary: update.temporary,
    })
}

/// A shuffle of a variable over the whole warp.
#[derive(Clone, Copy)]
struct Moved {
    source: DeclarationId,
    direction: Direction,
    offset: NodeId,
}

fn shuffle(program: &Program<'_>, node: NodeId) -> Option<Moved> {
    let (syntax, call) = (program.syntax, program.syntax.stripped(node));
    let (name, arguments) = (program.library_callee(call)?, syntax.arguments(call));
    let is_member = program.is_whole_warp(*syntax[call].children.first()?);
    let direction = Direction::named(name.strip_prefix(if is_member { "shfl" } else { "wp_shfl" })?)?;
    let &[value, offset, ref width @ ..] = arguments.get(usize::from(name.ends_with("_sync"))..)? else {
        return None;
    };
    let is_whole = |&node: &NodeId| {
        syntax[node].span.is_none() || Indices::new(program, Claim::EveryBuild).constant(node) == Some(32)
    };
    let is_plain = arguments.iter().all(|&argument| is_inert(program, argument))
        && width.iter().all(is_whole)
        && keeps_type(program, value);
    is_plain.then_some(Moved { source: named(program, value)?, direction, offset })
}

/// Whether the implicit conversions around an expression leave its type alone.
fn keeps_type(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let [outer, inner] = [node, syntax.stripped(node)].map(|side| syntax.type_of(side));
    plain_name(outer) == plain_name(inner) || outer.bytes.is_none() && inner.bytes.is_none()
}

/// `if (guard) variable = variable ⊕ operand`, however it is spelled.
struct Combination {
    variable: DeclarationId,
    operator: Operator,
    operand: NodeId,
    guard: Option<NodeId>,
}

impl Combination {
    fn new(variable: DeclarationId, operator: Operator, operand: NodeId) -> Self {
        Self { variable, operator, operand, guard: None }
    }

    /// `None` if it has a guard already.
    fn guarded(self, test: NodeId) -> Option<Self> {
        self.guard.is_none().then_some(Self { guard: Some(test), ..self })
    }
}

/// Reads the statement that combines a variable with what another lane had.
struct Update<'a> {
    program: &'a Program<'a>,
    temporary: Option<DeclarationId>,
}

impl Update<'_> {
    fn statement(&self, statement: NodeId) -> Option<Combination> {
        let (program, syntax) = (self.program, self.program.syntax);
        match (&syntax[statement].kind, &syntax[statement].children[..]) {
            (Kind::If, [test, then]) => {
                let &[only] = statements(program, then) else { return None };
                if let Some((variable, value)) =
                    assignment(program, only).filter(|&(_, value)| named(program, value).is_some())
                {
                    return Some(Combination::new(variable, self.extreme(variable, *test, true)?, value));
                }
                self.statement(only)?.guarded(*test)
            }
            (Kind::Binary(operator), &[target, value]) if operator == "=" => {
                self.value(named(program, target)?, value)
            }
            (Kind::Binary(operator), &[target, value]) if keeps_type(program, value) => {
                let (variable, operator) =
                    (named(program, target)?, Operator::spelled(operator.strip_suffix('=')?)?);
                let choice = syntax.stripped(value);
                match syntax[choice].children[..] {
                    [test, yes, no] if syntax[choice].kind == Kind::Conditional => {
                        let is_neutral = syntax[no].value == Some(0)
                            && operator != Operator::And
                            && keeps_type(program, yes);
                        Combination::new(variable, operator, yes).guarded(test).filter(|_| is_neutral)
                    }
                    _ => Some(Combination::new(variable, operator, value)),
                }
            }
            _ => None,
        }
    }

    /// The right side of `variable = …`.
    fn value(&self, variable: DeclarationId, value: NodeId) -> Option<Combination> {
        let (program, syntax) = (self.program, self.program.syntax);
        let node = keeps_type(program, value).then(|| syntax.stripped(value))?;
        let is_own = |operand| named(program, operand) == Some(variable);
        let (operator, operands) = match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Binary(operator), operands) => (Operator::spelled(operator)?, operands),
            (Kind::Call { .. }, _) => {
                let name = program.library_callee(node)?;
                // In a template, a conversion to `float` or `double` does not show.
                let converts = name.starts_with('f') && syntax[syntax[variable].ty].kind != TypeKind::Float;
                (Operator::spelled(name).filter(|_| !converts)?, syntax.arguments(node))
            }
            (Kind::Conditional, &[test, yes, no]) => {
                let other = if is_own(no) { yes } else { is_own(yes).then_some(no)? };
                if named(program, other).is_some() {
                    return Some(Combination::new(
                        variable,
                        self.extreme(variable, test, other == yes)?,
                        other,
                    ));
                }
                return self.value(variable, yes)?.guarded(test);
            }
            _ => return None,
        };
        let &[a, b] = operands else { return None };
        let other = if is_own(a) { b } else { is_own(b).then_some(a)? };
        (keeps_type(program, a) && keeps_type(program, b))
            .then_some(Combination::new(variable, operator, other))
    }

    /// What a comparison of the variable with the temporary picks, where the temporary is taken if it is `taken_if`.
    fn extreme(&self, variable: DeclarationId, test: NodeId, taken_if: bool) -> Option<Operator> {
        let test = &self.program.syntax[self.program.syntax.stripped(test)];
        let (Kind::Binary(operator), &[left, right]) = (&test.kind, &test.children[..]) else { return None };
        let (greater, lesser) = match operator.as_str() {
            ">" | ">=" => (left, right),
            "<" | "<=" => (right, left),
            _ => return None,
        };
        let pair = (named(self.program, greater)?, named(self.program, lesser)?);
        let is_greater = pair == (self.temporary?, variable);
        (is_greater || pair == (variable, self.temporary?)).then_some(if is_greater == taken_if {
            Operator::Greatest
        } else {
            Operator::Least
        })
    }
}

/// What a call does, if it does nothing but return the reduction of its one argument over the warp.
pub fn reducing_call(program: &Program<'_>, call: NodeId) -> Option<Step> {
    let syntax = program.syntax;
    let (&[callee], &[argument]) = (&program.callees(call)[..], syntax.arguments(call)) else { return None };
    let (root, name) = (program.root(callee), syntax.stripped(*syntax[call].children.first()?));
    let function = syntax[root]
        .definition
        .filter(|&definition| program.is_fixed(definition) && program.always_means(call, root))?;
    let &[parameter] = &program.parameters(function)[..] else { return None };
    let body = &syntax[syntax.body(function)?].children;
    let is_constant = |&&node: &&NodeId| {
        assignment(program, node)
            .is_some_and(|(to, value)| syntax[value].value.is_some() && syntax[syntax[to].ty].is_const)
    };
    let [steps @ .., last] = &body[body.iter().take_while(is_constant).count()..] else { return None };
    let found = steps_at(program, steps)
        .filter(|found| found.is_reduction() && Some(found.statements.end()) == steps.last())?;
    let returned = syntax[*last].children.first().filter(|_| syntax[*last].kind == Kind::Return);

    let ty = plain_name(syntax.type_of(parameter));
    let is_deduced = |&node: &NodeId| match syntax[node].kind {
        Kind::Reference => {
            syntax[node]
                .declaration
                .is_some_and(|declaration| syntax[declaration].kind != Kind::TemplateParameter)
                || syntax.type_of(node).name == plain_name(syntax.type_of(syntax.stripped(argument)))
        }
        _ => true,
    };
    let has_one_type = match syntax[call].declaration {
        Some(_) if syntax.type_of(argument).bytes.is_some() => keeps_type(program, argument),
        // A type that is written between the brackets and is no template's parameter leaves no node.
        _ => {
            let has_node = syntax[name].children.iter().any(|&child| syntax[child].kind == Kind::Reference);
            syntax.type_of(parameter).kind == TypeKind::Other
                && (has_node || !program.spelling(name).contains('<'))
        }
    };
    let holds = Some(found.first().variable) == syntax[parameter].declaration
        && named(program, *returned?) == syntax[parameter].declaration
        && syntax[syntax[root].ty].name == format!("{ty} ({ty})")
        && syntax[name].kind == Kind::Name
        && has_one_type
        && syntax[name].children.iter().all(is_deduced)
        && !program.has_specialisation(root);
    holds.then_some(found.first())
}
