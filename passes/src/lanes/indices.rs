//! The value of an integer expression in each thread of a block, as far as its place in the block decides it.

use super::{Number, Shape, WARP};
use waveport_facts::Program;
use waveport_facts::device::Builtin;
use waveport_facts::host::{Access, Part};
use waveport_ir::flow::{Arithmetic, Comparison};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeKind};

/// It ends `a = a + 1`, and a chain of variables that each name the one before twice.
const DEEPEST_NAME: usize = 6;

#[derive(Clone, Copy)]
pub struct Indices<'a> {
    program: &'a Program<'a>,
    shape: Shape,
    /// A loop's variable, in one trip.
    counter: Option<(DeclarationId, i64)>,
    depth: usize,
}

impl<'a> Indices<'a> {
    pub fn new(program: &'a Program<'a>, shape: Shape) -> Self {
        Self { program, shape, counter: None, depth: 0 }
    }

    pub fn in_trip(self, counter: Option<(DeclarationId, i64)>) -> Self {
        Self { counter, ..self }
    }

    /// If all threads have the same.
    pub fn constant(self, node: NodeId) -> Option<i64> {
        self.of(node).into_iter().reduce(Number::or_else)?.known()
    }

    pub fn truths(self, node: NodeId) -> Vec<Option<bool>> {
        self.of(node).into_iter().map(Number::is_true).collect()
    }

    pub fn of(self, node: NodeId) -> Vec<Number> {
        self.evaluate(node).unwrap_or_else(|| self.each(|_| Number::UNKNOWN))
    }

    fn each(self, number: impl Fn(usize) -> Number) -> Vec<Number> {
        (0..self.shape.threads()).map(number).collect()
    }

    /// Its width, and whether it is signed.
    fn integer(self, node: NodeId) -> Option<(u32, bool)> {
        let ty = self.program.syntax.type_of(node);
        match ty.kind {
            _ if self.program.builtin_axis(node).is_some() => Some((32, false)),
            TypeKind::Bool => Some((1, false)),
            TypeKind::Integer { signed } => {
                Some((u32::try_from(ty.bytes.filter(|&it| it <= 8)?).ok()? * 8, signed))
            }
            _ => None,
        }
    }

    fn converted(self, node: NodeId, bits: u32) -> Option<Vec<Number>> {
        let ((from, signed), numbers) = (self.integer(node)?, self.of(node).into_iter());
        Some(
            numbers
                .map(
                    |it| {
                        if bits == 1 { Number::truth(it.is_true()) } else { it.converted(from, signed, bits) }
                    },
                )
                .collect(),
        )
    }

    fn evaluate(self, node: NodeId) -> Option<Vec<Number>> {
        let (program, syntax, (bits, _)) = (self.program, self.program.syntax, self.integer(node)?);
        if let Some(value) = syntax[node].value {
            return Some(self.each(|_| Number::exactly(value, bits)));
        }
        if let Some((vector, axis)) = program.builtin_axis(node) {
            return match vector {
                Builtin::ThreadIdx => Some(self.each(|thread| self.shape.index(thread, axis, bits))),
                Builtin::BlockDim => Some(self.each(|_| self.shape.size(axis, bits))),
                _ => None,
            };
        }
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Implicit | Kind::Parentheses, &[inner]) | (Kind::Cast, &[.., inner]) => {
                self.converted(inner, bits)
            }
            (Kind::Name, _) => self.variable(node, bits),
            (Kind::Unary(operator), &[inner]) if operator == "!" => {
                Some(self.truths(inner).into_iter().map(|it| Number::truth(it.map(|holds| !holds))).collect())
            }
            (Kind::Binary(operator), &[left, right]) => self.binary(operator, left, right),
            (Kind::Call { .. }, children) => {
                let is_lane = match program.library_callee(node)? {
                    "wp_lane_id" | "LaneId" => true,
                    "thread_rank" => is_whole_warp(program, *children.first()?),
                    _ => false,
                };
                is_lane.then(|| self.each(|thread| Number::exactly((thread % WARP) as i64, bits)))
            }
            _ => None,
        }
    }

    fn variable(self, name: NodeId, bits: u32) -> Option<Vec<Number>> {
        let (program, syntax) = (self.program, self.program.syntax);
        let variable =
            syntax[name].declaration.filter(|&it| !syntax[it].is_static && self.depth < DEEPEST_NAME)?;
        if let Some((_, value)) = self.counter.filter(|it| it.0 == variable) {
            return Some(self.each(|_| Number::exactly(value, bits)));
        }
        if syntax[variable].kind == Kind::TemplateParameter {
            let value = self.template_argument(variable)?;
            return Some(self.each(|_| Number::exactly(value, bits)));
        }
        // What the variable is set to is computed outside the loop's present trip, or on the host.
        let (inner, function) =
            (Self { counter: None, depth: self.depth + 1, ..self }, program.outermost_function(name)?);
        let is_launched = syntax[variable].kind == Kind::Parameter
            && syntax[syntax[function].declaration?].space == Space::Kernel;
        let values =
            program.changes(name).ok().filter(|_| !is_launched)?.into_iter().map(|change| match change {
                (Part::Whole, Access::Assigned(value)) if program.is_fixed(value) => {
                    inner.converted(value, bits)
                }
                _ => None,
            });
        values.reduce(|all, more| Some(all?.into_iter().zip(more?).map(|(a, b)| a.or_else(b)).collect()))?
    }

    /// The value of a function template's parameter, if every instance has the same.
    fn template_argument(self, parameter: DeclarationId) -> Option<i64> {
        let (program, syntax) = (self.program, self.program.syntax);
        let function = syntax[*program.declaring(parameter).first()?].parent?;
        let template = syntax[function].declaration.filter(|_| syntax[function].kind == Kind::Function)?;
        program.calls_of(template).ok()?;
        let parameters = syntax[function].children.iter().copied();
        let is_number = |&it: &NodeId| {
            let text = program.spelling(it);
            let is_type =
                matches!(text.split(' ').next(), Some("class" | "typename")) && !text.contains("::");
            syntax[it].kind == Kind::TemplateParameter && !is_type
        };
        let numbers: Vec<_> = parameters.filter(is_number).collect();
        let index = numbers.iter().position(|&it| syntax[it].declaration == Some(parameter))?;
        let inner = Self { shape: Shape::UNKNOWN, counter: None, depth: self.depth + 1, ..self };
        let argument = |name: NodeId| {
            // A type's own arguments and bounds would be among the children too.
            let tokens = program.text.tokens(syntax[name].span.as_ref()?);
            let is_flat = tokens.filter(|it| matches!(*it, "<" | "(" | "[")).count() == 1;
            let is_value = |&it: &NodeId| !matches!(syntax[it].kind, Kind::Candidate | Kind::Reference);
            let values: Vec<_> = syntax[name].children.iter().copied().filter(is_value).collect();
            let is_sure = is_flat && values.len() == numbers.len() && program.is_fixed(values[index]);
            inner.constant(*values.get(index).filter(|_| is_sure)?)
        };
        let names = program.names_of_instances(template)?.into_iter();
        let written = |&it: &NodeId| syntax[it].span.as_ref().is_some_and(|it| !program.text_varies(it));
        names.map(|it| argument(it).filter(|_| written(&it))).reduce(|a, b| a.filter(|_| a == b))?
    }

    pub fn binary(self, operator: &str, left: NodeId, right: NodeId) -> Option<Vec<Number>> {
        let (bits, signed) = self.integer(left)?;
        let pairs = self.of(left).into_iter().zip(self.converted(right, bits)?);
        let (less, equal, greater) = (operator.contains('<'), operator.contains('='), operator.contains('>'));
        let comparison = match operator {
            "!=" => Some(Comparison { signed, less: true, equal: false, greater: true }),
            "==" | "<" | "<=" | ">" | ">=" => Some(Comparison { signed, less, equal, greater }),
            _ => None,
        };
        if let Some(comparison) = comparison {
            return Some(pairs.map(|(a, b)| Number::truth(a.compared(comparison, b))).collect());
        }
        let operation = match operator {
            "+" => Arithmetic::Add,
            "-" => Arithmetic::Subtract,
            "*" => Arithmetic::Multiply,
            "/" => Arithmetic::Divide { signed },
            "%" => Arithmetic::Remainder { signed },
            "<<" => Arithmetic::ShiftLeft,
            ">>" => Arithmetic::ShiftRight { signed },
            "&" | "&&" => Arithmetic::And,
            "|" | "||" => Arithmetic::Or,
            "^" => Arithmetic::Xor,
            _ => return None,
        };
        Some(pairs.map(|(a, b)| a.combined(operation, b, bits)).collect())
    }
}

/// Whether a callee is a member of a cooperative group of 32 threads.
pub fn is_whole_warp(program: &Program<'_>, callee: NodeId) -> bool {
    let syntax = program.syntax;
    let member = syntax.stripped(callee);
    syntax[member].kind == Kind::Member
        && syntax[member].children.first().map(|&it| syntax.stripped(it)).is_some_and(|object| {
            let name = &syntax.type_of(object).name;
            let size = name.split_once("thread_block_tile<").map_or("", |it| it.1);
            syntax[object].kind == Kind::Name && size.starts_with("32")
        })
}

/// Whether evaluating it does nothing, so that it may be left out.
pub fn is_inert(program: &Program<'_>, expression: NodeId) -> bool {
    let syntax = program.syntax;
    syntax.descendants(expression).all(|node| match &syntax[node].kind {
        Kind::Unary(operator) => !matches!(operator.as_str(), "++" | "--"),
        Kind::Binary(operator) => {
            !operator.ends_with('=') || matches!(operator.as_str(), "==" | "!=" | "<=" | ">=")
        }
        Kind::Call { .. } => matches!(
            program.library_callee(node),
            Some("wp_lane_id" | "LaneId" | "thread_rank" | "size" | "wp_activemask")
        ),
        Kind::Lambda | Kind::OtherExpression => false,
        _ => true,
    })
}
