//! Which stores the lanes of one warp seem to make to one address, with different values.
//!
//! It goes by how an address is made of the thread's index. What it cannot follow is taken to be each lane's own.

use super::contents::{Contents, own_nodes};
use super::trail::{Step, Trail};
use super::variation::tests;
use crate::results::values::written::is_same;
use rustc_hash::{FxHashMap, FxHashSet};
use waveport_facts::device::Builtin;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId, Space, Syntax, TypeKind};

/// Between which threads the collisions of a store may be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

/// How many ways to a store are told apart, beyond the calls of its own function.
const MOST_CALL_CHAINS: usize = 64;

/// What differs between the lanes of a warp by one axis of the thread's index.
pub struct Lanes<'a> {
    program: &'a Program<'a>,
    syntax: &'a Syntax,
    contents: &'a Contents<'a>,
    trail: &'a Trail<'a>,
    axis: usize,
    /// The values that the variables and parameters get, by their definitions.
    values: FxHashMap<NodeId, Vec<NodeId>>,
    differing: FxHashSet<NodeId>,
    /// Of those, the numbers that are further apart than 1 in neighbouring lanes, as `2 * threadIdx.x` is.
    scaled: FxHashSet<NodeId>,
    /// And those that each lane has loaded.
    loaded: FxHashSet<NodeId>,
}

impl<'a> Lanes<'a> {
    pub fn along(axis: usize, contents: &'a Contents<'a>, trail: &'a Trail<'a>) -> Self {
        let (program, syntax, nodes) =
            (contents.program, contents.program.syntax, contents.program.device_nodes());
        let (values, differing, scaled, loaded) = Default::default();
        let mut lanes = Self { program, syntax, contents, trail, axis, values, differing, scaled, loaded };
        for &node in nodes {
            if let (Kind::Name, Some(definition)) = (&syntax[node].kind, trail.definition(node)) {
                lanes.values.entry(definition).or_insert_with(|| program.values_of(node));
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

    /// `place` is at the store's address, and `value` at what it stores.
    pub fn rivals(&self, place: Step, value: NodeId) -> Option<Rivals> {
        if !self.differing.contains(&value) {
            return None;
        }
        let rivals = |way: Step| self.rivals_on(way, value).filter(|_| !self.is_for_one_lane(way));
        self.ways_to(place).into_iter().filter_map(rivals).min()
    }

    /// The step, once for each chain of calls that leads to it.
    fn ways_to(&self, step: Step) -> Vec<Step> {
        let longer = |&way: &Step| {
            let function = self.syntax.function_around(way.outermost_site());
            let calls = function.map_or(&[][..], |function| self.trail.calls_of(function));
            let ways: Vec<_> = calls.iter().filter_map(|&call| way.called_from(call)).collect();
            if ways.is_empty() { vec![way] } else { ways }
        };
        let mut ways = longer(&step);
        loop {
            let next: Vec<_> = ways.iter().flat_map(longer).take(MOST_CALL_CHAINS + 1).collect();
            if next == ways || next.len() > MOST_CALL_CHAINS {
                return ways;
            }
            ways = next;
        }
    }

    fn rivals_on(&self, place: Step, value: NodeId) -> Option<Rivals> {
        let mut narrowings = Vec::new();
        let is_own = self.leads_to_lane(place, |node| match self.narrowing(node) {
            Some(kind) => {
                narrowings.push((node, kind));
                false
            }
            // A pointer that is the same in all lanes may still lead to each one's own variable.
            None => {
                self.differing.contains(&node)
                    || matches!(self.syntax.type_of(node).kind, TypeKind::Pointer(_) | TypeKind::Array(..))
            }
        });
        let has = |wanted| narrowings.iter().any(|&(_, kind)| kind == wanted);
        // Together, these two tell the number that they came from.
        if is_own || has(Narrowing::Quotient) && has(Narrowing::Remainder) {
            return None;
        }
        // Rivals agree on all that their address is made of.
        let may_differ = |node: NodeId| {
            self.differing.contains(&node) && !narrowings.iter().any(|it| is_same(self.syntax, it.0, node))
        };
        let rivals = if has(Narrowing::Data) { Rivals::Any } else { Rivals::Neighbours };
        self.leads_to_lane(place.value(value), may_differ).then_some(rivals)
    }

    /// Whether a step is made of something that tells lanes apart, by way of the values that `follows` accepts.
    fn leads_to_lane(&self, start: Step, mut follows: impl FnMut(NodeId) -> bool) -> bool {
        let mut is_found = false;
        flood([start], |step| {
            if is_found || step.is_plain_value() && !follows(step.node) {
                return Vec::new();
            }
            let before =
                self.trail.before(step, |node| (!self.tells_lanes_apart(node)).then(|| self.sources(node)));
            is_found = before.is_none();
            before.unwrap_or_default()
        });
        is_found
    }

    /// Whether a test of the thread's index seems to pick one lane on a way, or for each call that leads to it.
    fn is_for_one_lane(&self, way: Step) -> bool {
        let unpicked = |site| self.syntax.function_around(site).filter(|&it| !self.is_picked_in(it, site));
        if way.sites().any(|site| unpicked(site).is_none()) {
            return true;
        }
        let mut is_reached_by_many = false;
        flood([way.outermost_site()], |site| {
            let calls = unpicked(site).map(|function| self.trail.calls_of(function));
            is_reached_by_many |= calls.is_some_and(<[_]>::is_empty);
            calls.into_iter().flatten().copied()
        });
        !is_reached_by_many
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

    /// What a node gets its value from. It takes a quotient of 32 for a warp's number.
    fn sources(&self, node: NodeId) -> Vec<NodeId> {
        let syntax = self.syntax;
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Variable | Kind::Parameter, _) => self.values.get(&node).cloned().unwrap_or_default(),
            (Kind::Function | Kind::Lambda, _) => self.trail.results_of(node).to_vec(),
            _ if syntax[node].value.is_some() => Vec::new(),
            _ if self.divisor(node) == Some(32) => Vec::new(),
            (Kind::Name, []) => Vec::from_iter(self.trail.definition(node)),
            (Kind::Call { .. }, children) => [children, self.contents.bodies(node)].concat(),
            (_, children) => children.to_vec(),
        }
    }

    /// Whether a node is the thread's index, or a value that cannot be followed further.
    fn tells_lanes_apart(&self, node: NodeId) -> bool {
        let (program, syntax) = (self.program, self.syntax);
        match syntax[node].kind {
            _ if syntax[node].value.is_some() => false,
            Kind::Name => matches!(program.builtin(node), Some((Builtin::ThreadIdx, axis, _))
                if axis.is_none_or(|axis| axis == self.axis)),
            Kind::Variable => {
                self.values.contains_key(&node)
                    && syntax[node].declaration.is_some_and(|it| self.trail.is_lent(it))
            }
            Kind::Parameter => {
                let function = syntax[node].parent.and_then(|function| syntax[function].declaration);
                function.is_none_or(|it| syntax[it].space != Space::Kernel && program.uses(it).is_empty())
            }
            Kind::Call { .. } => {
                let name = program.callee_name(node);
                let converts_address = matches!(name, "global" | "shared") || name.starts_with("wp_cvta_");
                !name.starts_with("__get_")
                    && !converts_address
                    && self.contents.bodies(node).is_empty()
                    && (program.library_callee(node).is_none() || !program.is_solitary(node))
            }
            Kind::Member => syntax[node].children.is_empty(),
            Kind::This | Kind::Assembly => true,
            _ => false,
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
