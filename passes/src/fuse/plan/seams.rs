//! How values get from one member to the next, such that each member computes just what it did alone.
//!
//! In registers where that can be: a stored value that a later member computes with is then marked `WP_ROUNDED`.
//! Otherwise through memory, with the compiler told no more about the pointers than it knew before.

use super::{Layout, Links, Planner};
use crate::fuse::member::Member;
use crate::fuse::source::Source;
use crate::fuse::{Refusal, refusal};
use std::collections::BTreeSet;
use waveport_facts::device::{Base, Product};
use waveport_facts::text::words_in;
use waveport_ir::syntax::{Kind, NodeId, Origin, TypeKind};
use waveport_ir::{Cause, Span};

pub struct Handover {
    pub is_through_memory: bool,
    /// For each member, the assignments to mark.
    pub rounded: Vec<Vec<Span>>,
}

impl Planner<'_> {
    pub(super) fn handover(&self, links: &Links, layout: Layout) -> Result<Handover, Refusal> {
        if self.survey.is_for_nvidia && !links.is_empty() {
            self.refuse_cached_reads()?;
        }
        let unmarked = vec![Vec::new(); self.members.len()];
        let rounded = if self.survey.reassociate {
            Some(unmarked.clone())
        } else if self.rounding_needs_memory(layout)? {
            None
        } else {
            (0..self.members.len()).map(|member| self.assignments_to_round(member, links)).collect()
        };
        Ok(match rounded.filter(|_| links.is_empty() || !self.reads_as_other_types(links)) {
            Some(rounded) => Handover { is_through_memory: false, rounded },
            None => Handover { is_through_memory: true, rounded: unmarked },
        })
    }

    fn rounding_needs_memory(&self, layout: Layout) -> Result<bool, Refusal> {
        let refuse = |what: String| {
            Err(refusal(
                Cause::Rounding,
                format!("{what}, which might change a rounding; `--reassociate` allows that"),
            ))
        };
        let mut needs_memory = false;
        for (index, member) in self.members.iter().enumerate() {
            let name = member.name();
            if member.rounding.depends_on_aliasing {
                needs_memory = true;
                let is_passed_twice =
                    |takers: &[super::Taker]| takers.iter().filter(|taker| taker.member == index).count() > 1;
                if self
                    .parameters
                    .values()
                    .any(|parameter| parameter.is_pointer && is_passed_twice(&parameter.takers))
                {
                    return refuse(format!("the compiler would see that two pointers of `{name}` are equal"));
                }
                let mut parameters =
                    self.source.text.expansion(&member.written.definition.parameters).into_iter();
                if self.survey.is_for_nvidia && parameters.any(|word| word.starts_with("__restrict")) {
                    return refuse(format!("`{name}` would lose its `__restrict__`"));
                }
            }
            // Members that stand side by side run in different blocks, and so share no value.
            for earlier in self.members[..index].iter().filter(|_| !layout.is_side_by_side) {
                let is_reused = |product: &&Product| {
                    let mut available =
                        earlier.rounding.products.iter().filter(|other| !other.is_overwritten);
                    available
                        .any(|other| other.key == product.key && (other.may_contract || product.may_contract))
                };
                for product in member.rounding.products.iter().filter(is_reused) {
                    needs_memory = true;
                    if !product.reads_memory {
                        return refuse(format!(
                            "`{name}` could take over a product from `{}`",
                            earlier.name()
                        ));
                    }
                }
            }
        }
        Ok(needs_memory)
    }

    /// `None` if some store that a later member computes with is no plain assignment in the kernel's own body.
    fn assignments_to_round(&self, index: usize, links: &Links) -> Option<Vec<Span>> {
        let (member, syntax) = (self.members[index], self.source.syntax);
        let is_computed_with = |base: &Base| {
            let mut inputs = self.members[index + 1..].iter().flat_map(|later| &later.rounding.inputs);
            // A pointer in a struct may equal any other link.
            let is_in_struct = |base: &Base| matches!(base, Base::Pointer(field) if !self.parameters[&field.value].is_pointer);
            inputs.any(|input| {
                input == base || links.contains_key(input) && (is_in_struct(input) || is_in_struct(base))
            })
        };
        let mut parameters = BTreeSet::new();
        for access in &member.behaviour.accesses {
            if access.writes && links.contains_key(&access.base) && is_computed_with(&access.base) {
                let Base::Pointer(field) = &access.base else { return None };
                let takers =
                    self.parameters[&field.value].takers.iter().filter(|taker| taker.member == index);
                parameters.extend(takers.map(|taker| taker.index));
            }
        }
        let mut assignments = Vec::new();
        for parameter in parameters {
            let element = match syntax.type_of(member.written.typed[parameter]).kind {
                TypeKind::Pointer(element) | TypeKind::Array(element, _) => Some(&syntax[element]),
                _ => None,
            };
            // A cast that drops the `const` has the whole group go through memory anyway.
            if element.is_some_and(|element| element.is_const) {
                continue;
            }
            let holds_numbers =
                element.is_some_and(|element| !matches!(element.kind, TypeKind::Record { .. }));
            for &name in self.source.program.uses(syntax[member.written.parameters[parameter]].declaration?) {
                assignments.extend(assignment_through(self.source, name, holds_numbers)?);
            }
        }
        Some(assignments)
    }

    /// NVIDIA's compiler takes what is read in these ways never to change during a kernel.
    fn refuse_cached_reads(&self) -> Result<(), Refusal> {
        const STARTS: [&str; 6] = ["__ld", "__st", "LOAD_", "STORE_", "__restrict", "__asm"];
        let is_special = |word: &&str| *word == "asm" || STARTS.iter().any(|start| word.starts_with(start));
        for Member { written, .. } in &self.members {
            let pieces =
                written.dependencies.pieces.iter().filter(|&piece| *piece != written.definition.parameters);
            if let Some(word) =
                pieces.flat_map(|piece| words_in(self.source.original(piece))).find(is_special)
            {
                let reason = format!(
                    "`{}` uses `{word}`, and so might not see what the same kernel stored",
                    written.name
                );
                return Err(refusal(Cause::NotUnderstood, reason));
            }
        }
        Ok(())
    }

    /// Memory that is written as one type and read as another must not be taken for two places. Two widths on one
    /// buffer are no sign of that: a struct may be copied whole, and read by its fields.
    fn reads_as_other_types(&self, links: &Links) -> bool {
        let syntax = self.source.syntax;
        let plain_type = |taker: &super::Taker| {
            let name =
                syntax.type_of(self.members[taker.member].written.typed[taker.index]).name.replace("[]", "*");
            ["const", "volatile", "__restrict", " "].iter().fold(name, |name, word| name.replace(word, ""))
        };
        let is_passed_as_two = |base: &Base| {
            let Base::Pointer(field) = base else { return false };
            self.parameters[&field.value].takers.iter().map(plain_type).collect::<BTreeSet<_>>().len() > 1
        };
        let casts_a_pointer = |node: NodeId| {
            syntax[node].kind == Kind::Cast
                && (matches!(syntax.type_of(node).kind, TypeKind::Pointer(_) | TypeKind::Reference(_))
                    || self.source.program.casts_to_reference(node))
        };
        let code = self.members.iter().flat_map(|Member { written, .. }| {
            let kernel = written.parameters.first().and_then(|&parameter| syntax[parameter].parent);
            written.dependencies.declarations.iter().copied().chain(kernel)
        });
        links.keys().any(is_passed_as_two)
            || code.flat_map(|root| syntax.descendants(root)).any(casts_a_pointer)
    }
}

/// What one use of a parameter does to the memory behind it: `Some(None)` for no store, and `Some(Some(span))` for an
/// assignment that is a statement of its own. `None` if it may lead to a store elsewhere.
fn assignment_through(source: Source<'_>, name: NodeId, holds_numbers: bool) -> Option<Option<Span>> {
    let syntax = source.syntax;
    let is_address =
        |node: NodeId| matches!(syntax.type_of(node).kind, TypeKind::Pointer(_) | TypeKind::Array(..));
    // A template that clang has not instantiated shows no types, no loads and no overloaded operators.
    let is_number = |node: NodeId, is_element: bool| match syntax.type_of(node).kind {
        TypeKind::Other => holds_numbers && is_element,
        kind => matches!(kind, TypeKind::Float | TypeKind::Integer { .. } | TypeKind::Bool | TypeKind::Enum),
    };
    let (mut node, mut is_element) = (name, false);
    let user = loop {
        let parent = syntax[node].parent?;
        let is_first = syntax[parent].children[0] == node;
        match &syntax[parent].kind {
            Kind::Implicit
                if is_number(parent, false)
                    || is_element && syntax.type_of(parent).is_const && !is_address(parent) =>
            {
                return Some(None);
            }
            Kind::Implicit | Kind::Parentheses => {}
            Kind::Member => {
                is_element |= syntax.type_of(node).kind != TypeKind::Record { is_plain_data: true }
            }
            Kind::Subscript if is_first => is_element = true,
            Kind::Unary(operator) if operator == "*" => is_element = true,
            Kind::Binary(operator) if operator == "+" && is_address(parent) => {}
            _ => break parent,
        }
        node = parent;
    };
    let is_target = match &syntax[user].kind {
        Kind::Binary(operator) => {
            waveport_facts::host::is_assignment(operator) && syntax[user].children[0] == node
        }
        Kind::Call { .. } => {
            syntax.name(user) == "operator=" && syntax.arguments(user).first() == Some(&node)
        }
        _ => false,
    };
    if !is_target {
        let only_reads =
            matches!(syntax[user].kind, Kind::Binary(_) | Kind::Subscript) && is_number(node, is_element);
        return only_reads.then_some(None);
    }
    let (statement, holder) = source.program.context(user);
    let span = syntax[statement].span.clone().filter(|_| syntax[user].origin == Origin::Plain)?;
    let is_statement = holder.is_some_and(|holder| {
        matches!(syntax[holder].kind, Kind::Block | Kind::If | Kind::For | Kind::While)
    }) && source.text.token(span.file, source.text.tokens_in(&span).end) == ";"
        && source.text.directives_in(&span).next().is_none();
    let can_be_marked = match (&syntax[user].kind, &syntax[node].kind) {
        (Kind::Call { .. }, _) => {
            syntax.type_of(user).kind == TypeKind::Record { is_plain_data: true }
                || syntax.type_of(user).name.starts_with("HIP_vector_type")
        }
        // An integer might be a bit field, to which no reference binds.
        (_, Kind::Member) => syntax.type_of(node).kind == TypeKind::Float,
        _ => is_number(node, is_element),
    };
    match is_element {
        true => (is_statement && can_be_marked && !syntax.type_of(node).is_volatile).then_some(Some(span)),
        // The parameter itself moves on, as in `x += i`.
        false => is_statement.then_some(None),
    }
}
