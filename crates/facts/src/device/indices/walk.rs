//! The one walk over an integer expression. Its [`Domain`] decides what is kept of each value.

use super::domain::{Count, Domain, IntegerType};
use super::{Claim, Indices, Local, Thread};
use crate::Program;
use crate::device::Builtin;
use crate::library::Effect;
use rustc_hash::FxHashMap;
use waveport_ir::flow::{Arithmetic, Comparison};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId};

/// Deeper expressions are not followed, so that the stack stays small.
const DEEPEST: usize = 100;

/// One evaluation in one thread.
pub struct Walk<'a, D> {
    indices: &'a Indices<'a>,
    thread: Thread,
    /// A variable is unknown here while its own value is being worked out, which ends `a = a + 1`.
    variables: FxHashMap<DeclarationId, D>,
    depth: usize,
}

impl<'a, D: Domain> Walk<'a, D> {
    pub fn new(indices: &'a Indices<'a>, thread: Thread) -> Self {
        Self { indices, thread, variables: FxHashMap::default(), depth: 0 }
    }

    pub fn value(&mut self, node: NodeId) -> D {
        self.depth += 1;
        let value = (self.depth < DEEPEST).then(|| self.compute(node)).flatten();
        self.depth -= 1;
        value.unwrap_or(D::UNKNOWN)
    }

    fn compute(&mut self, node: NodeId) -> Option<D> {
        let indices = self.indices;
        let (program, syntax, ty) = (indices.program, indices.program.syntax, indices.integer_type(node));
        if let Some(value) = syntax[node].value {
            indices.constants.borrow_mut().extend((indices.claim == Claim::ThisBuild).then_some(node));
            return Some(ty.map_or(D::exactly(value, 64), |ty| D::exactly(value, ty.bits).held_in(ty)));
        }
        let ty = ty.filter(|_| indices.claim != Claim::ThisBuild || indices.is_sure(node))?;
        let exactly = |value: Option<usize>| Some(D::exactly(value? as i64, ty.bits));
        let value = match (program.builtin_axis(node), &syntax[node].kind, &syntax[node].children[..]) {
            (Some((Builtin::ThreadIdx, axis)), ..) => exactly(self.thread.index[axis])?,
            (Some((Builtin::BlockDim, axis)), ..) => exactly(self.thread.block.0[axis])?,
            (Some(_), ..) => exactly((indices.claim == Claim::Sample).then_some(1))?,
            (_, Kind::Implicit | Kind::Parentheses, &[inner]) | (_, Kind::Cast, &[.., inner]) => {
                self.converted(inner, ty)?
            }
            (_, Kind::Name, _) => self.variable(node, ty)?,
            (_, Kind::Unary(operator), &[inner]) if operator == "!" => {
                D::truth(self.truth(inner).map(|holds| !holds))
            }
            (_, Kind::Binary(operator), &[left, right]) => self.binary(operator, left, right)?,
            (_, Kind::Conditional, &[test, yes, no]) => match self.truth(test) {
                Some(holds) => self.value(if holds { yes } else { no }),
                None => self.value(yes).or_else(self.value(no)),
            },
            (_, Kind::Call { .. }, _) if program.is_lane_id(node) => exactly(self.thread.lane)?,
            _ => return None,
        };
        Some(value.held_in(ty))
    }

    fn truth(&mut self, node: NodeId) -> Option<bool> {
        self.value(node).is_true()
    }

    fn converted(&mut self, node: NodeId, to: IntegerType) -> Option<D> {
        if to.bits == 1 {
            return Some(D::truth(self.truth(node)));
        }
        let from = self.indices.integer_type(node)?;
        Some(self.value(node).converted(from.bits, from.signed, to.bits))
    }

    fn variable(&mut self, name: NodeId, ty: IntegerType) -> Option<D> {
        let (indices, syntax) = (self.indices, self.indices.program.syntax);
        let variable = syntax[name].declaration?;
        if let Some(&(_, value)) = indices.given.iter().find(|(given, _)| *given == variable) {
            return Some(D::exactly(value, ty.bits));
        }
        if indices.claim == Claim::Sample && syntax[variable].kind == Kind::Parameter {
            return Some(D::exactly(1, ty.bits));
        }
        if let Some(&known) = self.variables.get(&variable) {
            return Some(known);
        }
        match indices.local(name, variable) {
            Local::Assigned(values) => {
                self.variables.insert(variable, D::UNKNOWN);
                let each = values.into_iter().map(|value| self.converted(value, ty).unwrap_or(D::UNKNOWN));
                let value = each.reduce(D::or_else)?;
                self.variables.insert(variable, value);
                Some(value)
            }
            Local::Counter(count, body) if syntax.ancestors(name).any(|outer| outer == body) => {
                let Count { includes_limit, is_rising, is_signed, .. } = count;
                let (first, limit) = (self.value(count.first), self.value(count.limit));
                let step = count.step.map(|step| self.value(step));
                Some(D::counter(Count { first, limit, step, includes_limit, is_rising, is_signed }))
            }
            Local::Constant(value) => Some(D::exactly(value, ty.bits)),
            Local::Counter(..) | Local::Unknown => None,
        }
    }

    pub fn binary(&mut self, operator: &str, left: NodeId, right: NodeId) -> Option<D> {
        if let "&&" | "||" = operator {
            let (deciding, truths) = (operator == "||", [self.truth(left), self.truth(right)]);
            let agreed = truths[0].filter(|_| truths[0] == truths[1]);
            return Some(D::truth(if truths.contains(&Some(deciding)) { Some(deciding) } else { agreed }));
        }
        let ty = self.indices.integer_type(left)?;
        let (signed, a, b) = (ty.signed, self.value(left), self.converted(right, ty)?);
        let compared =
            |less, equal, greater| Some(D::truth(a.compared(Comparison { signed, less, equal, greater }, b)));
        let operation = match operator {
            "!=" => return compared(true, false, true),
            "==" | "<" | "<=" | ">" | ">=" => {
                return compared(operator.contains('<'), operator.contains('='), operator.contains('>'));
            }
            "+" => Arithmetic::Add,
            "-" => Arithmetic::Subtract,
            "*" => Arithmetic::Multiply,
            "/" => Arithmetic::Divide { signed },
            "%" => Arithmetic::Remainder { signed },
            "<<" => Arithmetic::ShiftLeft,
            ">>" => Arithmetic::ShiftRight { signed },
            "&" => Arithmetic::And,
            "|" => Arithmetic::Or,
            "^" => Arithmetic::Xor,
            _ => return None,
        };
        Some(a.combined(operation, b, ty.bits))
    }
}

impl Program<'_> {
    /// Whether a callee is a member of a cooperative group of 32 threads.
    pub fn is_whole_warp(&self, callee: NodeId) -> bool {
        let (syntax, member) = (self.syntax, self.syntax.stripped(callee));
        syntax[member].kind == Kind::Member
            && syntax[member].children.first().map(|&object| syntax.stripped(object)).is_some_and(|object| {
                syntax[object].kind == Kind::Name
                    && syntax.type_of(object).name.contains("thread_block_tile<32")
            })
    }

    fn is_lane_id(&self, call: NodeId) -> bool {
        self.effect(call) == Some(Effect::LaneId)
            || self.library_callee(call) == Some("thread_rank")
                && self.syntax[call].children.first().is_some_and(|&callee| self.is_whole_warp(callee))
    }
}
