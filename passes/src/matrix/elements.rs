//! The places in a thread's arrays that hold a matrix's registers.

use waveport_facts::Program;
use waveport_facts::host::is_assignment;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Syntax};

/// A variable with the subscripts that are applied to it. Each subscript is the sum of some expressions.
pub struct Element {
    pub variable: DeclarationId,
    pub indices: Vec<Vec<NodeId>>,
    /// What a pointer has been advanced by, which counts toward the next subscript.
    pub offset: Vec<NodeId>,
}

impl Element {
    pub fn whole(variable: DeclarationId) -> Self {
        Self { variable, indices: Vec::new(), offset: Vec::new() }
    }

    pub fn advanced(mut self, distance: NodeId) -> Self {
        self.offset.push(distance);
        self
    }

    pub fn dereferenced(mut self) -> Self {
        self.indices.push(std::mem::take(&mut self.offset));
        self
    }

    pub fn address(mut self) -> Option<Self> {
        self.offset = self.indices.pop()?;
        Some(self)
    }
}

/// Whether some registers follow each other in one row, from a multiple of their number. The kept layout deals a matrix
/// out among them anew, so they must always be used together and in order.
pub fn is_run(program: &Program<'_>, elements: &[Element]) -> bool {
    let syntax = program.syntax;
    let follows = |(position, element): (i64, &Element)| {
        let (last, row) = element.indices.split_last()?;
        let (first_last, first_row) = elements[0].indices.split_last()?;
        let (own, first) = (Index::of(program, last), Index::of(program, first_last));
        let is_in_row = element.variable == elements[0].variable
            && element.offset.is_empty()
            && row.len() == first_row.len()
            && row.iter().zip(first_row).all(|(own, first)| are_alike(syntax, own, first));
        Some(
            is_in_row
                && are_alike(syntax, &own.variables, &first.variables)
                && first.is_multiple_of(program, elements.len() as i64)
                && own.constant == first.constant.wrapping_add(position),
        )
    };
    (0..).zip(elements).all(|placed| follows(placed) == Some(true))
}

/// A subscript whose constant terms have been added up.
#[derive(Default)]
struct Index {
    variables: Vec<NodeId>,
    constant: i64,
}

impl Index {
    fn of(program: &Program<'_>, terms: &[NodeId]) -> Self {
        let (mut index, mut pending) = (Self::default(), terms.to_vec());
        while let Some(term) = pending.pop().map(|term| program.syntax.stripped(term)) {
            if let Some(constant) = constant(program, term) {
                index.constant = index.constant.wrapping_add(constant);
            } else if let Some(parts) = operands_of(program.syntax, term, "+") {
                pending.extend(parts);
            } else {
                index.variables.push(term);
            }
        }
        index
    }

    fn is_multiple_of(&self, program: &Program<'_>, count: i64) -> bool {
        let divides = |factor| constant(program, factor).is_some_and(|factor| factor % count == 0);
        let has_factor = |&product: &NodeId| {
            operands_of(program.syntax, product, "*").is_some_and(|both| both.into_iter().any(divides))
        };
        self.constant % count == 0 && self.variables.iter().all(has_factor)
    }
}

fn constant(program: &Program<'_>, node: NodeId) -> Option<i64> {
    let syntax = program.syntax;
    // A number that a macro gives could be another in another build.
    let is_in_code = syntax[node].spelled_at.is_some_and(|place| program.text.token_at(place).is_some());
    syntax[node].value.filter(|_| syntax[node].kind == Kind::Literal && is_in_code || program.is_fixed(node))
}

pub fn operands_of(syntax: &Syntax, node: NodeId, operator: &str) -> Option<[NodeId; 2]> {
    match (&syntax[node].kind, &syntax[node].children[..]) {
        (Kind::Binary(own), &[left, right]) if own == operator => {
            Some([left, right].map(|side| syntax.stripped(side)))
        }
        _ => None,
    }
}

/// Whether two lists of expressions are the same arithmetic on the same variables.
fn are_alike(syntax: &Syntax, some: &[NodeId], others: &[NodeId]) -> bool {
    let is_alike = |(&one, &other): (&NodeId, &NodeId)| {
        if one == other {
            return true;
        }
        let (one, other) = (&syntax[syntax.stripped(one)], &syntax[syntax.stripped(other)]);
        one.kind == other.kind
            && match &one.kind {
                Kind::Literal => one.value.is_some() && one.value == other.value,
                Kind::Name => one.declaration.is_some() && one.declaration == other.declaration,
                Kind::Binary(operator) => {
                    !is_assignment(operator) && are_alike(syntax, &one.children, &other.children)
                }
                _ => false,
            }
    };
    some.len() == others.len() && some.iter().zip(others).all(is_alike)
}
