//! Proves that the lanes of a warp that make a store together all store the same value.
//!
//! It walks back through all that the value is made of, and through the tests that decide which assignments run.
//! Whatever it cannot follow ends the proof.

use super::contents::{Contents, is_within, jump_target, loop_body};
use super::groups::{Told, told_by};
use super::implicit::telling_types;
use super::trail::{Step, Trail};
use super::variation::{in_ragged_rows, tests};
use crate::results::values::written::is_same;
use rustc_hash::FxHashSet;
use waveport_facts::device::Builtin;
use waveport_facts::host::Access;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Syntax, TypeId, TypeKind};

pub struct Agreement<'a> {
    program: &'a Program<'a>,
    syntax: &'a Syntax,
    contents: &'a Contents<'a>,
    trail: &'a Trail<'a>,
    telling_types: FxHashSet<TypeId>,
    in_ragged_rows: FxHashSet<NodeId>,
    /// The functions in which any assignment may be skipped or repeated.
    with_goto: FxHashSet<NodeId>,
}

impl<'a> Agreement<'a> {
    pub fn of(contents: &'a Contents<'a>, trail: &'a Trail<'a>) -> Self {
        let (program, syntax) = (contents.program, contents.program.syntax);
        let jumps = program.device_nodes().iter().filter(|&&node| syntax[node].kind == Kind::Goto);
        Self {
            program,
            syntax,
            contents,
            trail,
            telling_types: telling_types(contents),
            in_ragged_rows: in_ragged_rows(contents),
            with_goto: jumps.filter_map(|&jump| syntax.function_around(jump)).collect(),
        }
    }

    /// For lanes that differ along an axis, and that agree on the address at `place` and on the `tested` numbers.
    pub fn holds(&self, axis: usize, place: Step, tested: &[NodeId], value: NodeId) -> bool {
        let known = self.terms(tested.iter().map(|&number| place.value(number)).chain([place]));
        let mut is_proved = true;
        flood([place.value(value)], |step| {
            if !is_proved || known.iter().any(|&term| self.stands_for(step.node, term, value)) {
                return Vec::new();
            }
            let inputs = self.inputs(step, axis);
            is_proved = inputs.is_some();
            inputs.unwrap_or_default()
        });
        is_proved
    }

    /// What some addresses and numbers are sums and products of. Lanes with one address are taken to agree on each.
    fn terms(&self, starts: impl Iterator<Item = Step>) -> Vec<NodeId> {
        let syntax = self.syntax;
        let steps = flood(starts, |step| {
            let node = syntax.stripped(step.node);
            let parts = match (&syntax[node].kind, &syntax[node].children[..]) {
                (Kind::Name, _) => return Vec::from_iter(self.only_value(step.value(node))),
                (Kind::Subscript | Kind::Member | Kind::Unary(_), parts) if !step.is_plain_value() => {
                    let is_object = |part: NodeId| {
                        let kind = syntax.type_of(syntax.stripped(part)).kind;
                        matches!(kind, TypeKind::Array(..) | TypeKind::Record { .. })
                    };
                    let at =
                        |&part: &NodeId| if is_object(part) { step.address(part) } else { step.value(part) };
                    return parts.iter().map(at).collect();
                }
                (Kind::Binary(operator), parts) if matches!(operator.as_str(), "+" | "*") => parts,
                // In `thread - lane`, the two cancel.
                (Kind::Binary(operator), parts @ &[_, right])
                    if operator == "-" && syntax[right].value.is_some() =>
                {
                    parts
                }
                _ => &[],
            };
            parts.iter().map(|&part| step.value(part)).collect()
        });
        steps.into_iter().filter(|step| step.is_plain_value()).map(|step| step.node).collect()
    }

    /// Whether a node has the value of a term of the address when `value` is stored.
    fn stands_for(&self, node: NodeId, term: NodeId, value: NodeId) -> bool {
        let (program, syntax) = (self.program, self.syntax);
        let end = syntax.descendants(value).last().unwrap_or(value);
        let may_intervene = |&name: &NodeId| {
            program.access(name) != Access::Read
                && (node.max(term) > end || (node.min(term)..=end).contains(&name))
        };
        // The shape of the tree tells neither axes nor floating-point literals apart.
        let details = |whole: NodeId| {
            let detail = |it: NodeId| (program.builtin(it).map(|it| it.1), syntax[it].float_value);
            syntax.descendants(syntax.stripped(whole)).map(detail).filter(|it| *it != (None, None))
        };
        is_same(syntax, node, term) && details(node).eq(details(term)) && {
            let names = syntax.descendants(term).filter(|&name| self.trail.definition(name).is_some());
            !names
                .filter_map(|name| syntax[name].declaration)
                .flat_map(|it| program.uses(it))
                .any(may_intervene)
        }
    }

    /// Of the variable or the parameter that a step names, if it never gets another.
    fn only_value(&self, step: Step) -> Option<Step> {
        let (program, syntax) = (self.program, self.syntax);
        let definition = self.trail.definition(step.node)?;
        let mut uses = program.uses(syntax[definition].declaration?).iter();
        let is_fixed =
            syntax.type_of(definition).is_const || uses.all(|&it| program.access(it) == Access::Read);
        let first = self.first_values(step.value(definition)).filter(|first| is_fixed && first.len() == 1)?;
        Some(if step.is_plain_value() { first[0] } else { first[0].address(first[0].node) })
    }

    fn first_values(&self, step: Step) -> Option<Vec<Step>> {
        let initialiser = |variable| Some(Vec::from_iter(self.program.initialiser(variable)));
        self.trail.before(step, initialiser)
    }

    /// What has to agree for a step to agree. `None` if that would not be enough.
    fn inputs(&self, step: Step, axis: usize) -> Option<Vec<Step>> {
        let (program, syntax, node) = (self.program, self.syntax, step.node);
        let nodes = match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::SizeOf | Kind::Lambda | Kind::Reference, _) => Vec::new(),
            _ if syntax[node].value.is_some() || self.is_warp_number(step) => Vec::new(),
            _ if self.telling_types.contains(&syntax[node].ty) => return None,
            (Kind::Name, _) => match (program.builtin(node), syntax[node].declaration) {
                // The lanes that differ along an earlier axis have been dealt with.
                (Some((Builtin::ThreadIdx, own, _)), _) => {
                    (own? < axis || own? > 0 && self.has_whole_rows(node)).then(Vec::new)?
                }
                (_, Some(named))
                    if syntax[named].is_users && syntax[named].kind == Kind::OtherDeclaration =>
                {
                    return None;
                }
                _ => Vec::from_iter(self.trail.definition(node)),
            },
            (Kind::Variable | Kind::Parameter, _) => return self.inputs_of_variable(step),
            (Kind::Call { .. }, _) => return self.inputs_of_call(step),
            (Kind::Member, []) | (Kind::This | Kind::Assembly | Kind::Block, _) => return None,
            // The tree does not show a default argument.
            (Kind::Implicit | Kind::OtherExpression, []) => return None,
            (_, children) => children.to_vec(),
        };
        Some(nodes.into_iter().map(|node| step.value(node)).collect())
    }

    fn inputs_of_variable(&self, step: Step) -> Option<Vec<Step>> {
        let (program, syntax, definition) = (self.program, self.syntax, step.node);
        if syntax[definition].parent.is_some_and(|parent| syntax[parent].kind == Kind::RangeFor) {
            return None;
        }
        let mut inputs = self.first_values(step)?;
        let ty = match syntax.type_of(definition).kind {
            TypeKind::Reference(inner) | TypeKind::Array(inner, _) => inner,
            _ => syntax[definition].ty,
        };
        let is_const =
            syntax[ty].is_const && (syntax[ty].class.is_none() || !program.text.has_word("mutable"));
        for &name in program.uses(syntax[definition].declaration?) {
            let object = program.selected(name);
            let given = match program.access(name) {
                Access::Assigned(value) | Access::Updated(value) => value,
                Access::Read => continue,
                _ if is_const || self.is_copied(object) => continue,
                _ => return None,
            };
            // An assignment's result is the variable itself, as in `++count += more`.
            let change = program.context(object).1?;
            if !program.is_discarded(change) && program.access(change) != Access::Read {
                return None;
            }
            let nodes = [object, given].into_iter().chain(self.deciding(name, definition)?);
            inputs.extend(nodes.map(|node| step.value(node)));
        }
        Some(inputs)
    }

    /// Whether an object is only the source of a constructor or an assignment that the compiler has made.
    fn is_copied(&self, object: NodeId) -> bool {
        let (syntax, (argument, user)) = (self.syntax, self.program.context(object));
        syntax.type_of(argument).is_const
            && user.is_some_and(|call| syntax.arguments(call).contains(&argument) && self.only_computes(call))
    }

    fn inputs_of_call(&self, step: Step) -> Option<Vec<Step>> {
        let (program, syntax, call) = (self.program, self.syntax, step.node);
        let at = |nodes: &[NodeId]| nodes.iter().map(|&node| step.value(node)).collect::<Vec<_>>();
        match (told_by(program, call), self.contents.bodies(call)) {
            (Some(Told::Alike { given, is_certain: true }), _) => Some(at(&given)),
            (Some(_), _) => None,
            (None, []) => self.only_computes(call).then(|| at(&syntax[call].children)),
            // A constructor that asks for more than its arguments has a telling type.
            (None, &[body]) if program.is_constructor(body) => Some(at(&syntax[call].children)),
            (None, bodies) => {
                let mut inputs = self.trail.before(step, |_| None)?;
                inputs.extend(at(Vec::from_iter(program.receiver(call)).as_slice()));
                for &body in bodies {
                    for &result in self.trail.results_of(body) {
                        inputs.extend(at(&self.deciding(result, body)?));
                    }
                }
                Some(inputs)
            }
        }
    }

    /// Whether a call without a body in the tree gives a result that follows from its operands.
    fn only_computes(&self, call: NodeId) -> bool {
        let (program, syntax, callees) = (self.program, self.syntax, self.program.callees(call));
        let is_conversion =
            syntax[call].children.first().is_some_and(|&it| syntax[it].kind == Kind::Reference);
        let is_known = |&callee: &DeclarationId| {
            let declaration = &syntax[callee];
            declaration.kind == Kind::Function
                && (!declaration.is_users || program.declaring(callee).is_empty())
        };
        program.callee_name(call).starts_with("__get_")
            || (is_conversion || !callees.is_empty())
                && callees.iter().all(is_known)
                && self.contents.bodies(call).is_empty()
                && program.is_solitary(call)
    }

    /// The tests that decide whether and how often a node runs while a variable, or a call of a function, lasts.
    fn deciding(&self, node: NodeId, scope: NodeId) -> Option<Vec<NodeId>> {
        let syntax = self.syntax;
        let function = syntax.function_around(node)?;
        // A lambda that changes what it has captured may be called anywhere.
        if self.with_goto.contains(&function) || !is_within(syntax, scope, function) {
            return None;
        }
        let around =
            |inner: NodeId| syntax.ancestors(inner).take_while(move |&it| !is_within(syntax, scope, it));
        let skips_node = |&jump: &NodeId| {
            let skipped = match syntax[jump].kind {
                Kind::Break => jump_target(syntax, jump),
                Kind::Continue => jump_target(syntax, jump).and_then(|cycle| loop_body(syntax, cycle)),
                _ => None,
            };
            skipped.is_some_and(|it| is_within(syntax, node, it) && !is_within(syntax, scope, it))
        };
        let jumps = around(node).last().into_iter().flat_map(|it| syntax.descendants(it)).filter(skips_node);
        Some(jumps.chain([node]).flat_map(around).flat_map(|choice| tests(syntax, choice)).collect())
    }

    /// Such as `threadIdx.x / 32`, but not `(threadIdx.x + 1) / 32`.
    fn is_warp_number(&self, step: Step) -> bool {
        let syntax = self.syntax;
        let (Kind::Binary(operator), &[left, right]) =
            (&syntax[step.node].kind, &syntax[step.node].children[..])
        else {
            return false;
        };
        let drops_lane = syntax[right].value.is_some_and(|constant| match operator.as_str() {
            "/" | "<" | ">=" | "&" => constant % 32 == 0,
            ">>" => constant >= 5,
            _ => false,
        });
        let is_index = |step: Step| {
            self.program.builtin_axis(syntax.stripped(step.node)) == Some((Builtin::ThreadIdx, 0))
        };
        let copied = |step: Step| {
            let name = syntax.stripped(step.node);
            (syntax[name].kind == Kind::Name).then(|| self.only_value(step.value(name))).flatten()
        };
        drops_lane
            && self.has_whole_rows(step.node)
            && flood([step.value(left)], copied).into_iter().any(is_index)
    }

    fn has_whole_rows(&self, node: NodeId) -> bool {
        self.program.outermost_function(node).is_none_or(|it| !self.in_ragged_rows.contains(&it))
    }
}
