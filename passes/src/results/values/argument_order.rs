//! Host calls whose arguments affect each other. g++ evaluates them from right to left, and clang from left to right.

use crate::results::{Fixed, Problem};
use rustc_hash::{FxHashMap, FxHashSet};
use waveport_facts::host::Access;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId};
use waveport_ir::{FindingId, Severity};

/// The library's functions that give the next item of some sequence.
const SEQUENCES: &[&[&str]] = &[
    &["rand", "random"],
    &["drand48", "lrand48", "mrand48"],
    &["strtok"],
    &["getchar", "getc", "fgetc", "scanf", "fscanf", "fread", "fgets"],
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Sequence(usize),
    Variable(DeclarationId),
}

#[derive(Default)]
struct Effects {
    read: FxHashSet<State>,
    changed: FxHashSet<State>,
}

struct Checker<'p> {
    program: &'p Program<'p>,
    /// What each function does beyond its own variables.
    lasting: FxHashMap<NodeId, Effects>,
}

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let on_device = program.device_nodes();
    let mut checker = Checker { program, lasting: FxHashMap::default() };
    for call in syntax.ids().filter(|node| on_device.binary_search(node).is_err()) {
        let Some(span) = syntax[call].span.as_ref().filter(|_| syntax.arguments(call).len() > 1) else {
            continue;
        };
        // Braces and most operators have an order of their own.
        let is_ordered = program.text.tokens(span).last() == Some("}")
            || syntax.name(call).starts_with("operator") && syntax.name(call) != "operator()";
        if !is_ordered && checker.depends_on_order(call) {
            fixed.problems.push(Problem {
                id: FindingId::ArgumentOrder,
                severity: Severity::Warning,
                span: span.clone(),
                message: "these arguments affect each other: g++ evaluates them from right to left, and clang from left to right".to_owned(),
                advice: "compute each argument in a statement of its own".to_owned(),
            });
        }
    }
}

impl Checker<'_> {
    fn depends_on_order(&mut self, call: NodeId) -> bool {
        let arguments = self.program.syntax.arguments(call);
        let effects: Vec<_> = arguments.iter().map(|&argument| self.effects(argument)).collect();
        effects.iter().enumerate().any(|(index, changer)| {
            let mut others = effects.iter().enumerate().filter(|&(other, _)| other != index);
            others.any(|(_, other)| !changer.changed.is_disjoint(&other.read))
        })
    }

    fn effects(&mut self, argument: NodeId) -> Effects {
        let (program, syntax) = (self.program, self.program.syntax);
        // A lambda's body runs later.
        let nodes = || {
            syntax
                .descendants(argument)
                .filter(|&it| syntax.function_around(it) == syntax.function_around(argument))
        };
        let mut effects = direct_effects(program, nodes());
        let callees = nodes().filter(|&it| matches!(syntax[it].kind, Kind::Call { .. }));
        for function in callees.filter_map(|call| syntax.definition(syntax[call].declaration?)) {
            let lasting = self.lasting.entry(function).or_insert_with(|| lasting_effects(program, function));
            effects.read.extend(&lasting.read);
            effects.changed.extend(&lasting.changed);
        }
        effects
    }
}

fn lasting_effects(program: &Program<'_>, function: NodeId) -> Effects {
    let syntax = program.syntax;
    let functions = flood([function], |caller| program.functions_named_in(caller));
    let mut effects = direct_effects(program, functions.into_iter().flat_map(|it| syntax.descendants(it)));
    effects.changed.retain(|&state| match state {
        State::Variable(variable) => syntax[variable].is_static,
        State::Sequence(_) => true,
    });
    effects
}

fn direct_effects(program: &Program<'_>, nodes: impl Iterator<Item = NodeId>) -> Effects {
    let (syntax, mut effects) = (program.syntax, Effects::default());
    for node in nodes {
        let callee = program.library_callee(node);
        let sequence = callee.and_then(|name| SEQUENCES.iter().position(|names| names.contains(&name)));
        let (state, is_changed) = match (sequence, &syntax[node].kind, syntax[node].declaration) {
            (Some(sequence), ..) => (State::Sequence(sequence), true),
            (_, Kind::Name, Some(variable))
                if matches!(syntax[variable].kind, Kind::Variable | Kind::Parameter) =>
            {
                (State::Variable(variable), is_changed(program, node))
            }
            _ => continue,
        };
        effects.read.insert(state);
        effects.changed.extend(is_changed.then_some(state));
    }
    effects
}

/// Directly, as a generator that is drawn from, or by a function of the user's that takes it by address.
fn is_changed(program: &Program<'_>, name: NodeId) -> bool {
    let syntax = program.syntax;
    let is_write =
        |object: NodeId| matches!(program.access(object), Access::Assigned(_) | Access::Updated(_));
    let passed = if let Access::Addressed(address) = program.access(name) { address } else { name };
    let (argument, Some(user)) = program.context(passed) else { return false };
    let is_generator =
        ["_engine<", "random_device"].iter().any(|word| syntax.type_of(name).name.contains(word));
    let callee = syntax[user]
        .declaration
        .and_then(|callee| syntax.definition(callee))
        .filter(|&it| syntax[it].kind == Kind::Function);
    let writes_member = |method: NodeId| {
        let is_own = |member: NodeId| {
            syntax[member].children.iter().all(|&it| syntax[syntax.stripped(it)].kind == Kind::This)
        };
        syntax
            .descendants(method)
            .any(|member| syntax[member].kind == Kind::Member && is_own(member) && is_write(member))
    };
    let writes_parameter = |function: NodeId| {
        let index = syntax.arguments(user).iter().position(|&other| other == argument)?;
        let parameter = syntax[*program.parameters(function).get(index)?].declaration?;
        let is_shared = |&inner: &NodeId| match program.context(inner).1 {
            _ if passed == name => program.access(name) == Access::Escapes && is_write(inner),
            Some(target) => is_write(target),
            None => false,
        };
        Some(program.uses(parameter).iter().any(is_shared))
    };
    is_write(name)
        || is_generator && syntax.name(user) == "operator()"
        || callee.is_some_and(|function| match syntax[user].kind {
            Kind::Member => writes_member(function),
            _ if syntax.name(user) == "operator()" => {
                syntax.arguments(user).first() == Some(&argument) && writes_member(function)
            }
            _ => writes_parameter(function) == Some(true),
        })
}
