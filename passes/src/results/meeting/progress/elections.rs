//! Recognises code that only one thread or one warp of a block runs, as under `if (threadIdx.x == 0)`.
//!
//! A wrong guess here only withholds a fix, and the hazard checks then give an error.

use super::waits::Waits;
use crate::results::meeting::contents::{is_within, operand_types};
use crate::results::meeting::variation::Variation;
use waveport_facts::device::Builtin;
use waveport_facts::library::Effect;
use waveport_ir::syntax::{Kind, NodeId};

#[derive(Clone, Copy)]
pub struct Election {
    /// The statement that the elected run.
    pub branch: NodeId,
    elected: Elected,
}

#[derive(Clone, Copy)]
struct Elected {
    /// `None` unless it is a constant.
    warp: Option<i64>,
    is_one_thread: bool,
}

impl Election {
    /// The outermost around a node in its function, or the outermost that elects one thread.
    pub fn around(waits: &Waits<'_>, node: NodeId) -> Option<Self> {
        let syntax = waits.program.syntax;
        let function = syntax.function_around(node)?;
        let election = |choice: NodeId| {
            let (Kind::If, &[test, branch, ..]) = (&syntax[choice].kind, &syntax[choice].children[..]) else {
                return None;
            };
            let elected = is_within(syntax, node, branch).then(|| elected_by(waits, test))??;
            Some(Self { branch, elected })
        };
        let all = syntax.ancestors(node).take_while(|&outer| outer > function).filter_map(election);
        all.max_by_key(|election| election.elected.is_one_thread)
    }

    pub fn is_of_one_thread(self) -> bool {
        self.elected.is_one_thread
    }

    /// Whether no other warp runs a node.
    pub fn covers(self, waits: &Waits<'_>, node: NodeId) -> bool {
        let is_same_warp =
            |other: Self| other.elected.warp.is_some() && other.elected.warp == self.elected.warp;
        is_within(waits.program.syntax, node, self.branch)
            || Self::around(waits, node).is_some_and(is_same_warp)
    }
}

fn elected_by(waits: &Waits<'_>, test: NodeId) -> Option<Elected> {
    let (program, syntax) = (waits.program, waits.program.syntax);
    let test = syntax.stripped(test);
    let is_uniform = |side: NodeId| waits.variations.of_node(side) == Variation::None;
    match (&syntax[test].kind, &syntax[test].children[..]) {
        (Kind::Name, _) => elected_by(waits, program.sole_value(test)?),
        (Kind::Unary(operator), &[index]) if operator == "!" => at_index(waits, index, Some(0)),
        (Kind::Conditional, &[choice, first, second]) => {
            elected_by(waits, if syntax[choice].value? != 0 { first } else { second })
        }
        (Kind::Binary(operator), &[left, right]) => match operator.as_str() {
            "&&" => elected_by(waits, left).or_else(|| elected_by(waits, right)),
            "==" if is_uniform(right) => at_index(waits, left, syntax[right].value),
            "==" if is_uniform(left) => at_index(waits, right, syntax[left].value),
            "<" if syntax[right].value? <= 32 && waits.variations.of_node(left) > Variation::Warps => {
                at_index(waits, left, Some(0)).map(|first| Elected { is_one_thread: false, ..first })
            }
            _ => None,
        },
        _ => None,
    }
}

/// Those in whom `index` has one value, if it numbers the block's threads or warps, and not a warp's lanes.
fn at_index(waits: &Waits<'_>, index: NodeId, value: Option<i64>) -> Option<Elected> {
    let (program, syntax) = (waits.program, waits.program.syntax);
    let inputs: Vec<_> = program.inputs_of(index).collect();
    let is_axis = |node: NodeId, axis| matches!(program.builtin(node), Some((Builtin::ThreadIdx, Some(own), _)) if own == axis);
    let reads = |axis| inputs.iter().any(|&node| is_axis(node, axis));
    let is_rank = |node: NodeId| program.library_callee(node) == Some("thread_rank");
    let repeats_in_block = |&node: &NodeId| match &syntax[node].kind {
        Kind::Binary(operator) => operator == "%" || operator == "&",
        Kind::Subscript => true,
        _ if is_rank(node) => {
            operand_types(syntax, node).any(|ty| ty.contains("tile") || ty.contains("coalesced"))
        }
        _ => program.effect(node) == Some(Effect::LaneId),
    };
    let has_rows = syntax.descendants(syntax.function_around(index)?).any(|node| is_axis(node, 1));
    let is_number = reads(1) || reads(0) && !has_rows || inputs.iter().any(|&node| is_rank(node));
    let counts_warps = waits.variations.of_node(index) == Variation::Warps || reads(1) && !reads(0);
    (is_number && !inputs.iter().any(repeats_in_block)).then(|| Elected {
        warp: value.map(|value| if counts_warps { value } else { value / 32 }),
        is_one_thread: !counts_warps,
    })
}
