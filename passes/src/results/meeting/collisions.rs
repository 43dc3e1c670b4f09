//! Which stores the lanes of one warp seem to make to one address, with different values.
//!
//! It goes by how an address is made of the thread's index. What it cannot follow is taken to be each lane's own.

use super::contents::{Contents, local_variable, own_nodes};
use super::variation::tests;
use crate::results::values::written::is_same;
use rustc_hash::{FxHashMap, FxHashSet};
use waveport_facts::device::Builtin;
use waveport_facts::host::Access;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId, Space, Syntax, TypeKind};

/// Between which threads the collisions of a store may be.
#[derive(Clone, Copy, PartialEq)]
pub enum Rivals {
    /// They follow from the threads' indices.
    Neighbours,
    /// The data decides.
    Any,
}

/// A step that may give several lanes the same number.
#[derive(Clone, Copy, PartialEq)]
enum Narrowing {
    Quotient,
    Remainder,
    /// A load, or a remainder by what is not known.
    Data,
}

/// What is asked of a node on the way from a store to the thread's index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Address(NodeId),
    Value(NodeId),
    /// The objects that this method is called on.
    Receiver(NodeId),
}

/// What differs between the lanes of a warp by one axis of the thread's index.
pub struct Lanes<'a> {
    program: &'a Program<'a>,
    syntax: &'a Syntax,
    contents: &'a Contents<'a>,
    axis: usize,
    /// The values that the variables and parameters get and that the functions return, by their definitions.
    values: FxHashMap<NodeId, Vec<NodeId>>,
    differing: FxHashSet<NodeId>,
    /// Of those, the numbers that are further apart than 1 in neighbouring lanes, as `2 * threadIdx.x` is.
    scaled: FxHashSet<NodeId>,
    /// And those that each lane has loaded.
    loaded: FxHashSet<NodeId>,
}

impl<'a> Lanes<'a> {
    pub fn along(axis: usize, contents: &'a Contents<'a>) -> Self {
        let (program, syntax, nodes) =
            (contents.program, contents.program.syntax, contents.program.device_nodes());
        let (values, differing, scaled, loaded) = Default::default();
        let mut lanes = Self { program, syntax, contents, axis, values, differing, scaled, loaded };
        for &node in nodes {
            if let (Kind::Name, Some(definition)) = (&syntax[node].kind, lanes.definition(node)) {
                lanes.values.entry(definition).or_insert_with(|| program.values_of(node));
            } else if let (Kind::Return, Some(function)) = (&syntax[node].kind, syntax.function_around(node))
            {
                lanes.values.entry(function).or_default().push(node);
            }
        }
        let mut users = vec![Vec::new(); syntax.nodes.len()];
        for &node in nodes {
            lanes.sources(node).into_iter().for_each(|source| users[source.0 as usize].push(node));
        }
        let reached_from = |is_start: &dyn Fn(NodeId) -> bool| {
            let starts = nodes.iter().copied().filter(|&node| is_start(node));
            flood(starts, |source| users[source.0 as usize].iter().copied())
        };
        lanes.differing = reached_from(&|node| lanes.tells_lanes_apart(node));
        let scales = |node: NodeId| matches!(&syntax[node].kind, Kind::Binary(it) if it == "*" || it == "<<");
        lanes.scaled = reached_from(&|node| scales(node) && lanes.differing.contains(&node));
        lanes.loaded = reached_from(&|node| is_load(syntax, node) && lanes.differing.contains(&node));
        lanes
    }

    pub fn rivals(&self, target: NodeId, value: NodeId) -> Option<Rivals> {
        if !self.differing.contains(&value) {
            return None;
        }
        let (mut is_own, mut narrowings) = (false, Vec::new());
        flood([Part::Address(target)], |part| {
            let next = match part {
                _ if is_own => None,
                Part::Address(object) => self.parts_of_address(object),
                Part::Receiver(method) => self.parts_of_receivers(method),
                Part::Value(node) => match self.narrowing(node) {
                    Some(kind) => {
                        narrowings.push((node, kind));
                        Some(Vec::new())
                    }
                    None => self.parts_of_value(node),
                },
            };
            is_own |= next.is_none();
            next.unwrap_or_default()
        });
        let has = |wanted| narrowings.iter().any(|&(_, kind)| kind == wanted);
        // Together, these two tell the number that they came from.
        if is_own || has(Narrowing::Quotient) && has(Narrowing::Remainder) {
            return None;
        }
        if narrowings.is_empty() {
            return Some(Rivals::Neighbours);
        }
        // Rivals agree on all that their address is made of.
        let may_differ = |node: &NodeId| {
            self.differing.contains(node) && !narrowings.iter().any(|it| is_same(self.syntax, it.0, *node))
        };
        let inputs = flood([value].into_iter().filter(may_differ), |node| {
            self.sources(node).into_iter().filter(may_differ)
        });
        let rivals = if has(Narrowing::Data) { Rivals::Any } else { Rivals::Neighbours };
        inputs.into_iter().any(|node| self.tells_lanes_apart(node)).then_some(rivals)
    }

    /// Whether a test of the thread's index seems to pick one lane, for a node or for each call of its function.
    pub fn is_for_one_lane(&self, node: NodeId) -> bool {
        let (syntax, mut is_reached_by_many) = (self.syntax, false);
        flood([node], |site| {
            let Some(function) = syntax.function_around(site).filter(|&it| !self.is_picked_in(it, site))
            else {
                return Vec::new();
            };
            let calls = self.calls_of(function);
            is_reached_by_many |= calls.is_empty();
            calls
        });
        !is_reached_by_many
    }

    fn calls_of(&self, function: NodeId) -> Vec<NodeId> {
        let (program, syntax) = (self.program, self.syntax);
        let names = syntax[function].declaration.map_or(&[][..], |named| program.uses(named));
        let calls = names.iter().filter_map(|&name| program.context(name).1);
        calls.filter(|&call| matches!(syntax[call].kind, Kind::Call { .. })).collect()
    }

    fn is_picked_in(&self, function: NodeId, site: NodeId) -> bool {
        let (program, syntax) = (self.program, self.syntax);
        let is_index =
            |operand: NodeId| self.differing.contains(&operand) && !program.comes_from_data(operand);
        let picks = |node: NodeId| match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Binary(operator), &[left, right]) => match operator.as_str() {
                "==" | "!=" => is_index(left) || is_index(right),
                "<" | ">=" => syntax[right].value == Some(1) && is_index(left),
                ">" => syntax[right].value == Some(0) && is_index(left),
                _ => false,
            },
            (Kind::Implicit, &[number]) => {
                syntax.type_of(node).kind == TypeKind::Bool
                    && !matches!(
                        syntax.type_of(number).kind,
                        TypeKind::Bool | TypeKind::Pointer(_) | TypeKind::Float
                    )
                    && is_index(number)
            }
            _ => false,
        };
        let earlier = own_nodes(syntax, function).take_while(|&node| node < site);
        let jumps = earlier.filter(|&node| matches!(syntax[node].kind, Kind::Return | Kind::Continue));
        let choices = jumps.chain([site]).flat_map(|node| syntax.ancestors(node));
        let tested = choices
            .filter(|&choice| syntax[choice].kind == Kind::If)
            .flat_map(|choice| tests(syntax, choice));
        tested.flat_map(|test| program.inputs_of(test)).any(picks)
    }

    /// Of the thread's own variable or parameter that a node names.
    fn definition(&self, name: NodeId) -> Option<NodeId> {
        let variable = &self.syntax[self.syntax[name].declaration?];
        let is_own = matches!(variable.kind, Kind::Variable | Kind::Parameter)
            && !variable.is_static
            && variable.space == Space::Host;
        variable.definition.filter(|_| is_own)
    }

    /// What a node gets its value from. It takes a quotient of 32 for a warp's number.
    fn sources(&self, node: NodeId) -> Vec<NodeId> {
        let syntax = self.syntax;
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Variable | Kind::Parameter | Kind::Function | Kind::Lambda, _) => {
                self.values.get(&node).cloned().unwrap_or_default()
            }
            _ if syntax[node].value.is_some() => Vec::new(),
            _ if self.divisor(node) == Some(32) => Vec::new(),
            (Kind::Name, []) => Vec::from_iter(self.definition(node)),
            (Kind::Call { .. }, children) => [children, self.contents.bodies(node)].concat(),
            (_, children) => children.to_vec(),
        }
    }

    /// Whether a node is the thread's index, or a value that cannot be followed further.
    fn tells_lanes_apart(&self, node: NodeId) -> bool {
        let (program, syntax) = (self.program, self.syntax);
        let is_lent = |&name: &NodeId| matches!(program.access(name), Access::Addressed(_) | Access::Escapes);
        match syntax[node].kind {
            _ if syntax[node].value.is_some() => false,
            Kind::Name => matches!(program.builtin(node), Some((Builtin::ThreadIdx, axis, _))
                if axis.is_none_or(|axis| axis == self.axis)),
            Kind::Variable => {
                self.values.contains_key(&node)
                    && syntax[node]
                        .declaration
                        .is_some_and(|variable| program.uses(variable).iter().any(is_lent))
            }
            Kind::Parameter => {
                let function = syntax[node].parent.and_then(|function| syntax[function].declaration);
                function.is_none_or(|it| syntax[it].space != Space::Kernel && program.uses(it).is_empty())
            }
            Kind::Call { .. } => {
                !program.callee_name(node).starts_with("__get_")
                    && self.contents.bodies(node).is_empty()
                    && (program.library_callee(node).is_none() || !program.is_solitary(node))
            }
            Kind::Member => syntax[node].children.is_empty(),
            Kind::This | Kind::Assembly => true,
            _ => false,
        }
    }

    /// `None` if the object may be the lane's own.
    fn parts_of_address(&self, object: NodeId) -> Option<Vec<Part>> {
        let (syntax, object) = (self.syntax, self.syntax.stripped(object));
        match (&syntax[object].kind, &syntax[object].children[..]) {
            (Kind::Subscript, &[base, index]) => Some(vec![self.whole(base), Part::Value(index)]),
            (Kind::Member, &[base]) => Some(vec![self.whole(base)]),
            (Kind::Member, []) => Some(vec![self.this(object)?]),
            (Kind::Unary(operator), &[pointer]) if operator == "*" => Some(vec![Part::Value(pointer)]),
            (Kind::Name, _) => {
                let variable = &syntax[syntax[object].declaration?];
                if matches!(variable.space, Space::Shared | Space::Device) {
                    return Some(Vec::new());
                }
                let TypeKind::Reference(_) = syntax[variable.ty].kind else { return None };
                let bound = self.values.get(&self.definition(object)?)?.iter().filter(|&&value| {
                    syntax[value]
                        .parent
                        .is_some_and(|it| matches!(syntax[it].kind, Kind::Variable | Kind::Call { .. }))
                        && syntax[value].ty == syntax[object].ty
                });
                let bound = bound.filter(|&&other| self.may_have_rivals(other));
                Some(bound.map(|&other| Part::Address(other)).collect::<Vec<_>>())
                    .filter(|all| !all.is_empty())
            }
            _ => None,
        }
    }

    /// `None` if they may be the lanes' own.
    fn parts_of_receivers(&self, method: NodeId) -> Option<Vec<Part>> {
        let receiver = |call| match self.program.receiver_and_arguments(call, method).0 {
            Some(object) => self.may_have_rivals(object).then(|| self.whole(object)),
            None => self.this(call),
        };
        Some(self.calls_of(method).into_iter().filter_map(receiver).collect::<Vec<_>>())
            .filter(|all| !all.is_empty())
    }

    /// One function may be given both the lanes' own variables and memory that they share. Only the latter counts.
    fn may_have_rivals(&self, object: NodeId) -> bool {
        let is_own =
            self.whole(object) == Part::Address(object) && local_variable(self.syntax, object).is_some();
        !is_own && !self.is_for_one_lane(object)
    }

    /// The object that a member or an element is selected of.
    fn whole(&self, base: NodeId) -> Part {
        match self.syntax.type_of(self.syntax.stripped(base)).kind {
            TypeKind::Pointer(_) => Part::Value(base),
            _ => Part::Address(base),
        }
    }

    fn this(&self, node: NodeId) -> Option<Part> {
        self.program.method_around(node).map(Part::Receiver)
    }

    /// `None` if each lane may have a value of its own.
    fn parts_of_value(&self, node: NodeId) -> Option<Vec<Part>> {
        let syntax = self.syntax;
        let is_pointer = matches!(syntax.type_of(node).kind, TypeKind::Pointer(_));
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Name | Kind::Member | Kind::Subscript, _)
                if matches!(syntax.type_of(node).kind, TypeKind::Array(..)) =>
            {
                Some(vec![Part::Address(node)])
            }
            (Kind::Unary(operator), &[object]) if operator == "&" => Some(vec![Part::Address(object)]),
            (Kind::This, _) => Some(vec![self.this(node)?]),
            // A pointer that is the same in all lanes may still lead to each one's own variable.
            _ if !self.differing.contains(&node) && !is_pointer => Some(Vec::new()),
            _ if self.tells_lanes_apart(node) => None,
            _ => Some(self.sources(node).into_iter().map(Part::Value).collect()),
        }
    }

    fn narrowing(&self, node: NodeId) -> Option<Narrowing> {
        let syntax = self.syntax;
        let is_number = matches!(syntax.type_of(node).kind, TypeKind::Integer { .. });
        match (&syntax[node].kind, &syntax[node].children[..]) {
            _ if !is_number || !self.differing.contains(&node) => None,
            _ if is_load(syntax, node) => Some(Narrowing::Data),
            (Kind::Implicit | Kind::Cast, &[.., operand])
                if syntax.type_of(operand).kind == TypeKind::Float =>
            {
                Some(Narrowing::Data)
            }
            (Kind::Binary(operator), &[left, right]) => {
                let kind = match (operator.as_str(), syntax[right].value) {
                    ("/" | ">>", _) if self.divisor(node) != Some(1) => Narrowing::Quotient,
                    ("%", Some(modulus)) if modulus < 32 => Narrowing::Remainder,
                    ("&", Some(mask)) if mask & 31 != 31 && mask & 1 == 1 => Narrowing::Remainder,
                    ("&", Some(mask)) if mask & 1 == 0 => Narrowing::Quotient,
                    ("%" | "&", None) => Narrowing::Data,
                    _ => return None,
                };
                match () {
                    _ if self.loaded.contains(&left) => Some(Narrowing::Data),
                    _ if kind == Narrowing::Quotient && self.scaled.contains(&left) => None,
                    _ => Some(kind),
                }
            }
            _ => None,
        }
    }

    /// Of a division or a shift to the right by a constant.
    fn divisor(&self, node: NodeId) -> Option<i64> {
        match (&self.syntax[node].kind, &self.syntax[node].children[..]) {
            (Kind::Binary(operator), &[_, right]) if operator == "/" => self.syntax[right].value,
            (Kind::Binary(operator), &[_, right]) if operator == ">>" => {
                1_i64.checked_shl(self.syntax[right].value?.try_into().ok()?)
            }
            _ => None,
        }
    }
}

/// Of memory that is not the thread's own array.
fn is_load(syntax: &Syntax, node: NodeId) -> bool {
    match (&syntax[node].kind, syntax[node].children.first().map(|&base| syntax.stripped(base))) {
        (Kind::Subscript, Some(base)) => {
            matches!(syntax.type_of(base).kind, TypeKind::Pointer(_))
                || syntax[base].declaration.is_some_and(|it| syntax[it].space != Space::Host)
        }
        (Kind::Unary(operator), _) => operator == "*",
        _ => false,
    }
}
