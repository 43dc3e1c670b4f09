//! Proves that a kernel knows nothing of its x axis but `blockIdx.x * blockDim.x + threadIdx.x`, and the number of
//! threads along it.

use super::{Builtin, Reach};
use crate::host::Shape;
use crate::{Family, Obstacle, Program, flood};
use waveport_ir::syntax::{Kind, NodeId, TypeKind};
use waveport_ir::{Edit, FileId, Span};

pub struct GlobalIndex {
    /// Each `gridDim.x * blockDim.x`.
    pub totals: Vec<NodeId>,
    /// Where the kernel spells the block's width as a constant, these make it ask.
    pub edits: Vec<(FileId, Edit)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Term {
    Builtin(Builtin),
    /// `blockIdx.x * blockDim.x`
    Base,
    Total,
}

struct Tracer<'p> {
    program: &'p Program<'p>,
    family: &'p Family,
    /// Those of every launch, if all are known.
    blocks: Option<&'p [Vec<Shape>]>,
}

/// `blocks` has the shapes of each launch, if all launches are known.
pub fn trace<'p>(
    program: &'p Program<'p>,
    family: &'p Family,
    reach: &Reach,
    blocks: Option<&'p [Vec<Shape>]>,
) -> Result<GlobalIndex, Obstacle> {
    let (syntax, tracer) = (program.syntax, Tracer { program, family, blocks });
    let (mut index, mut stray) = (GlobalIndex { totals: Vec::new(), edits: Vec::new() }, Vec::new());
    let builtins = reach
        .nodes
        .iter()
        .filter_map(|&node| program.builtin(node))
        .filter(|builtin| builtin.1.is_none_or(|axis| axis == 0));
    flood(builtins.map(|builtin| builtin.2), |node| {
        let users = tracer.follow(node, &mut index);
        stray.extend(users.is_none().then_some(node));
        users.unwrap_or_default()
    });
    index.totals.sort();
    index.edits.sort_by_key(|edit| edit.1.range.start);
    match stray.into_iter().min() {
        Some(node) => {
            let shown = syntax.ancestors(node).find(|&outer| syntax[outer].kind != Kind::Implicit).filter(
                |&outer| matches!(&syntax[outer].kind, Kind::Binary(operator) if !operator.ends_with('=')),
            );
            Err(format!(
                "it depends on more than its global index, in `{}`",
                program.spelling(shown.unwrap_or(node))
            ))
        }
        None => Ok(index),
    }
}

/// The span of an expression that is written out in the kernel's own body.
pub fn own_text(program: &Program<'_>, family: &Family, node: NodeId) -> Option<Span> {
    let syntax = program.syntax;
    let is_own = syntax[syntax.function_around(node)?].spelled_at == syntax[family.definition].spelled_at;
    let span = syntax[node].span.clone().filter(|span| is_own && program.module[span.file].editable)?;
    let is_written = |node: NodeId| syntax[node].kind != Kind::Name || program.plain_token(node).is_some();
    let is_in_macro = program.text.is_macro_argument((span.file, span.range.start));
    (syntax.descendants(node).all(is_written) && !is_in_macro).then_some(span)
}

impl Tracer<'_> {
    /// The launch has fewer than 2^31 threads along x, which any of these types holds.
    fn is_wide(&self, node: NodeId) -> bool {
        let ty = self.program.syntax.type_of(node);
        // The second is the type of `threadIdx.x` and its relatives.
        matches!(ty.kind, TypeKind::Integer { .. }) && ty.bytes >= Some(4)
            || ty.name == "<pseudo-object type>"
    }

    fn term(&self, node: NodeId, depth: usize) -> Option<Term> {
        let (program, syntax) = (self.program, self.program.syntax);
        let inner = |node| self.term(node, depth + 1);
        if let Some((builtin, axis)) = program.builtin_axis(node) {
            return (axis == 0).then_some(Term::Builtin(builtin));
        }
        match (&syntax[node].kind, &syntax[node].children[..]) {
            _ if depth > 32 || !self.is_wide(node) => None,
            (Kind::Implicit | Kind::Parentheses, &[operand]) | (Kind::Cast, &[.., operand]) => inner(operand),
            (Kind::Name, _) => inner(program.only_value(node)?),
            (Kind::Binary(operator), &[left, right]) if operator == "*" => {
                let product = |a, b| match (inner(a)?, inner(b)) {
                    (Term::Builtin(Builtin::BlockIdx), Some(Term::Builtin(Builtin::BlockDim))) => {
                        Some(Term::Base)
                    }
                    (Term::Builtin(Builtin::GridDim), Some(Term::Builtin(Builtin::BlockDim))) => {
                        Some(Term::Total)
                    }
                    (Term::Builtin(Builtin::BlockIdx), None) => self.spelled_width(a, b).map(|_| Term::Base),
                    _ => None,
                };
                product(left, right).or_else(|| product(right, left))
            }
            _ => None,
        }
    }

    /// The constant in `blockIdx.x * 32`, if it is the width of every block and `blockDim.x` can take its place.
    fn spelled_width(&self, block: NodeId, constant: NodeId) -> Option<Span> {
        let (program, syntax) = (self.program, self.program.syntax);
        program.builtin_axis(syntax.stripped(block))?;
        let (value, span) = (syntax[constant].value?, own_text(program, self.family, constant)?);
        let tokens: Vec<_> = program.text.tokens(&span).collect();
        let is_whole = matches!(tokens[..], [word] if program.text.definitions(word).iter().all(|definition| definition.body.len() == 1));
        let is_width = |shape: &Shape| {
            i64::from(shape[0].value) == value
                && !shape[0].is_limit
                && if shape[0].varies { shape[0].bare() == tokens[0] } else { program.is_fixed(constant) }
        };
        (is_whole && syntax.type_of(constant).bytes == Some(4) && self.all_blocks(is_width)).then_some(span)
    }

    fn all_blocks(&self, holds: impl Fn(&Shape) -> bool) -> bool {
        self.blocks.is_some_and(|launches| {
            launches.iter().all(|launch| !launch.is_empty() && launch.iter().all(&holds))
        })
    }

    /// The expressions that a term goes on into. `None` if it is used as more than a part of the index.
    fn follow(&self, node: NodeId, index: &mut GlobalIndex) -> Option<Vec<NodeId>> {
        let (program, syntax) = (self.program, self.program.syntax);
        let (term, parent) = (self.term(node, 0)?, syntax[node].parent?);
        if term == Term::Total {
            index.totals.push(node);
            return Some(Vec::new());
        }
        if let (Term::Base, &[left, right]) = (term, &syntax[node].children[..])
            && let Some(span) = self.spelled_width(left, right).or_else(|| self.spelled_width(right, left))
        {
            index.edits.push((span.file, Edit::replace(span.range, "blockDim.x")));
        }
        let is_one_wide = |shape: &Shape| shape[0].value == 1 && !shape[0].varies && !shape[0].is_limit;
        if program.builtin_axis(node) == Some((Builtin::BlockIdx, 0))
            && self.all_blocks(is_one_wide)
            && !self.uses_threads()
        {
            let span = own_text(program, self.family, node)?;
            index
                .edits
                .push((span.file, Edit::replace(span.range, "(blockIdx.x * blockDim.x + threadIdx.x)")));
            return Some(Vec::new());
        }
        match syntax[parent].kind {
            Kind::Variable => {
                let uses = program.uses(syntax[parent].declaration?);
                let is_seen = program.only_value(parent).is_some()
                    && !program.has_unseen_use(
                        syntax.name(parent),
                        syntax[program.outermost_function(parent)?].span.as_ref(),
                    );
                is_seen
                    .then(|| uses.iter().copied().filter(|&name| syntax[name].kind == Kind::Name).collect())
            }
            _ if self.term(parent, 0).is_some() => Some(vec![parent]),
            _ => self.is_in_index(node).then(Vec::new),
        }
    }

    fn uses_threads(&self) -> bool {
        let is_other = |node| {
            matches!(self.program.builtin_axis(node), Some((Builtin::ThreadIdx | Builtin::BlockDim, 0)))
        };
        self.program.syntax.descendants(self.family.definition).any(is_other)
    }

    /// Whether the node is one of the index's two summands, in an exact sum that has each of them once.
    fn is_in_index(&self, node: NodeId) -> bool {
        let syntax = self.program.syntax;
        let is_summand =
            |part| matches!(self.term(part, 0), Some(Term::Base | Term::Builtin(Builtin::ThreadIdx)));
        let mut sums = syntax.ancestors(node).take_while(|&outer| !self.summands(outer).is_empty());
        is_summand(node)
            && sums.any(|sum| {
                // An unsigned part that is narrower than the sum wraps by itself, as `threadIdx.x - 1` does.
                let may_wrap = |node: NodeId| {
                    let ty = syntax.type_of(node);
                    ty.kind == (TypeKind::Integer { signed: false }) && ty.bytes < syntax.type_of(sum).bytes
                };
                let parts =
                    |part| if is_summand(part) || may_wrap(part) { Vec::new() } else { self.summands(part) };
                let leaves = flood([sum], parts);
                let count = |term| leaves.iter().filter(|&&leaf| self.term(leaf, 0) == Some(term)).count();
                leaves.contains(&node)
                    && (count(Term::Base), count(Term::Builtin(Builtin::ThreadIdx))) == (1, 1)
            })
    }

    /// What a node adds up. Of a difference, only the left side.
    fn summands(&self, node: NodeId) -> Vec<NodeId> {
        let syntax = self.program.syntax;
        match (&syntax[node].kind, &syntax[node].children[..]) {
            _ if !self.is_wide(node) && !matches!(syntax.type_of(node).kind, TypeKind::Pointer(_)) => {
                Vec::new()
            }
            (Kind::Implicit | Kind::Parentheses, &[inner]) if self.is_wide(node) => vec![inner],
            (Kind::Binary(operator), &[left, right]) if operator == "+" => vec![left, right],
            (Kind::Binary(operator), &[left, _]) if operator == "-" => vec![left],
            _ => Vec::new(),
        }
    }
}
