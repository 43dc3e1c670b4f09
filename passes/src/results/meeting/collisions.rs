//! Which stores the lanes of one warp seem to make to one address, with different values.
//!
//! It goes by how an address is made of the thread's index. An address that it cannot follow is taken to be each lane's
//! own. Where lanes may share one, their values are taken to differ unless they are proved to agree.

use super::agreement::Agreement;
use super::contents::{Contents, is_within};
use super::digits::Digits;
use super::groups::{Told, library_name, told_by};
use super::trail::{Step, Trail};
use super::variation::tests;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use waveport_facts::device::Builtin;
use waveport_facts::host::Access;
use waveport_facts::library::converts_address;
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
    Known(Digits),
    /// These two are of or by a number that is not known.
    Quotient(Rivals),
    Remainder(Rivals),
    /// A load, or a choice among numbers.
    Data,
}

impl Narrowing {
    fn rivals(self) -> Rivals {
        match self {
            Self::Known(_) => Rivals::Neighbours,
            Self::Quotient(rivals) | Self::Remainder(rivals) => rivals,
            Self::Data => Rivals::Any,
        }
    }

    /// Whether some numbers together tell the lane. A quotient and a remainder that may belong together are taken to.
    fn tell_all(all: &[Self]) -> bool {
        let digits = |it: &Self| if let Self::Known(digits) = *it { Some(digits) } else { None };
        let known: Vec<_> = all.iter().filter_map(digits).collect();
        let has_remainder =
            all.iter().any(|it| matches!(it, Self::Remainder(_))) || known.iter().any(|it| it.repeats());
        Digits::tell_all(&known)
            || all.iter().any(|it| matches!(it, Self::Quotient(_))) && has_remainder
            || all.contains(&Self::Remainder(Rivals::Neighbours)) && known.iter().any(|it| it.has_runs())
    }
}

/// How many ways to a store are told apart, beyond the calls of its own function.
const MOST_CALL_CHAINS: usize = 64;

/// What differs between the lanes of a warp by one axis of the thread's index.
pub struct Lanes<'a> {
    program: &'a Program<'a>,
    syntax: &'a Syntax,
    contents: &'a Contents<'a>,
    trail: &'a Trail<'a>,
    agreement: &'a Agreement<'a>,
    axis: usize,
    /// The values that the variables and parameters get, by their definitions.
    values: FxHashMap<NodeId, Vec<NodeId>>,
    /// The quotients that are the same in a whole warp.
    warp_numbers: FxHashSet<NodeId>,
    differing: FxHashSet<NodeId>,
    /// Of those, the numbers that are further apart than 1 in neighbouring lanes, as `2 * threadIdx.x` is.
    scaled: FxHashSet<NodeId>,
    /// And those that each lane has loaded.
    loaded: FxHashSet<NodeId>,
    digits: RefCell<FxHashMap<NodeId, Option<Digits>>>,
}

impl<'a> Lanes<'a> {
    pub fn along(
        axis: usize,
        contents: &'a Contents<'a>,
        trail: &'a Trail<'a>,
        agreement: &'a Agreement<'a>,
    ) -> Self {
        let (program, syntax, nodes) =
            (contents.program, contents.program.syntax, contents.program.device_nodes());
        let (values, warp_numbers, differing, scaled, loaded, digits) = Default::default();
        let mut lanes = Self {
            program,
            syntax,
            contents,
            trail,
            agreement,
            axis,
            values,
            warp_numbers,
            differing,
            scaled,
            loaded,
            digits,
        };
        for &node in nodes {
            if let (Kind::Name, Some(definition)) = (&syntax[node].kind, trail.definition(node)) {
                lanes.values.entry(definition).or_insert_with(|| program.values_of(node));
                let given = lanes.given_by_helpers(node).unwrap_or_default();
                lanes.values.entry(definition).or_default().extend(given);
            }
        }
        lanes.warp_numbers = nodes.iter().copied().filter(|&node| lanes.divisor(node) == Some(32)).collect();
        lanes.spread();
        let is_of_scaled =
            |&quotient: &NodeId| lanes.digits(syntax[quotient].children[0]).is_some_and(|it| it.slope > 1.0);
        let mistaken: FxHashSet<_> = lanes.warp_numbers.iter().copied().filter(is_of_scaled).collect();
        if !mistaken.is_empty() {
            lanes.warp_numbers.retain(|quotient| !mistaken.contains(quotient));
            lanes.spread();
        }
        lanes
    }

    /// Finds all that is made of the thread's index.
    fn spread(&mut self) {
        let (syntax, nodes) = (self.syntax, self.program.device_nodes());
        let mut users = vec![Vec::new(); syntax.nodes.len()];
        for &node in nodes {
            self.sources(node).into_iter().for_each(|source| users[source.0 as usize].push(node));
        }
        let reached_from = |is_start: &dyn Fn(NodeId) -> bool| {
            let starts = nodes.iter().copied().filter(|&node| is_start(node));
            flood(starts, |source| users[source.0 as usize].iter().copied())
        };
        self.differing = reached_from(&|node| self.tells_lanes_apart(node));
        let scales = |node: NodeId| matches!(&syntax[node].kind, Kind::Binary(it) if it == "*" || it == "<<");
        self.scaled = reached_from(&|node| scales(node) && self.differing.contains(&node));
        self.loaded = reached_from(&|node| is_load(syntax, node) && self.differing.contains(&node));
        self.digits.get_mut().clear();
    }

    /// `place` is at the store's address, and `value` at what it stores.
    pub fn rivals(&self, place: Step, value: NodeId) -> Option<Rivals> {
        if self.syntax[value].value.is_some() {
            return None;
        }
        let rivals =
            |way: Step| self.rivals_on(way, value, &[]).filter(|_| !self.is_for_one_lane(way, value));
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

    /// `tested` has further numbers on which all lanes at the store agree.
    fn rivals_on(&self, place: Step, value: NodeId, tested: &[NodeId]) -> Option<Rivals> {
        let mut narrowings = self.narrowings(place)?;
        let rivals = narrowings.iter().map(|it| it.rivals()).max().unwrap_or(Rivals::Neighbours);
        for &number in tested {
            narrowings.extend(self.narrowings(place.value(number))?);
        }
        if Narrowing::tell_all(&narrowings) {
            return None;
        }
        (!self.agreement.holds(self.axis, place, tested, value)).then_some(rivals)
    }

    /// Those that lie between a step and the thread's index. `None` if there is a way without one.
    fn narrowings(&self, start: Step) -> Option<Vec<Narrowing>> {
        let mut narrowings = Vec::new();
        let is_own = self.leads_to_lane(start, |node| match self.narrowing(node) {
            Some(kind) => {
                narrowings.push(kind);
                false
            }
            // A pointer that is the same in all lanes may still lead to each one's own variable.
            None => {
                self.differing.contains(&node)
                    || matches!(self.syntax.type_of(node).kind, TypeKind::Pointer(_) | TypeKind::Array(..))
            }
        });
        (!is_own).then_some(narrowings)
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

    /// Whether tests of the thread's index leave one lane for each address on a way, or for each call that leads to it.
    fn is_for_one_lane(&self, way: Step, value: NodeId) -> bool {
        let tested: Vec<_> = way.sites().flat_map(|site| self.tested_at(site)).collect();
        let leaves_many =
            |more: Vec<NodeId>| self.rivals_on(way, value, &[&tested[..], &more].concat()).is_some();
        if !leaves_many(Vec::new()) {
            return true;
        }
        let mut is_reached_by_many = false;
        flood([way.outermost_site()], |site| {
            let calls = self.syntax.function_around(site).map(|function| self.trail.calls_of(function));
            is_reached_by_many |= calls.is_some_and(<[_]>::is_empty);
            calls.into_iter().flatten().copied().filter(|&call| leaves_many(self.tested_at(call)))
        });
        !is_reached_by_many
    }

    /// The indices that have one value in all the lanes that the tests of a function let through to a node.
    fn tested_at(&self, site: NodeId) -> Vec<NodeId> {
        let (program, syntax) = (self.program, self.syntax);
        let is_bit = |number: NodeId| self.digits(number).is_some_and(Digits::is_bit);
        // An axis such as `threadIdx.x` is a property, which has no type until it is read.
        let is_integer = |node: NodeId| match syntax.type_of(node).kind {
            TypeKind::Other => syntax[node].kind == Kind::Member,
            kind => matches!(kind, TypeKind::Integer { .. }),
        };
        let mut indices = Vec::new();
        flood(outcomes_before(program, site), |(test, holds)| {
            let test = syntax.stripped(test);
            match (&syntax[test].kind, &syntax[test].children[..]) {
                (Kind::Unary(operator), &[operand]) if operator == "!" => return vec![(operand, !holds)],
                _ if is_integer(test) => indices.extend((!holds || is_bit(test)).then_some(test)),
                (Kind::Binary(operator), &[left, right]) => {
                    match (operator.as_str(), holds, syntax[right].value) {
                        ("&&", true, _) | ("||", false, _) => return vec![(left, holds), (right, holds)],
                        ("==", true, _) | ("!=", false, _) => indices.extend([left, right]),
                        ("==" | "!=", _, Some(0)) if is_bit(left) => indices.push(left),
                        ("<", true, Some(1)) | (">=", false, Some(1)) => indices.push(left),
                        ("<=", true, Some(0)) | (">", false, Some(0)) => indices.push(left),
                        _ => {}
                    }
                }
                (Kind::Call { .. }, _) => {
                    let results = self.contents.bodies(test).iter().flat_map(|&it| self.trail.results_of(it));
                    return results.map(|&result| (result, holds)).collect();
                }
                _ => return program.values_of(test).into_iter().map(|value| (value, holds)).collect(),
            }
            Vec::new()
        });
        indices.retain(|&index| {
            matches!(syntax.type_of(index).kind, TypeKind::Integer { .. } | TypeKind::Other)
                && self.differing.contains(&index)
                && !program.comes_from_data(index)
        });
        indices
    }

    /// What a node gets its value from.
    fn sources(&self, node: NodeId) -> Vec<NodeId> {
        let syntax = self.syntax;
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Variable | Kind::Parameter, _) => self.values.get(&node).cloned().unwrap_or_default(),
            (Kind::Function | Kind::Lambda, _) => self.trail.results_of(node).to_vec(),
            _ if syntax[node].value.is_some() => Vec::new(),
            _ if self.warp_numbers.contains(&node) => Vec::new(),
            (Kind::Name, []) => Vec::from_iter(self.trail.definition(node)),
            (Kind::Call { .. }, children) => match told_by(self.program, node) {
                Some(Told::Alike { given, .. }) => given,
                _ => [children, self.contents.bodies(node)].concat(),
            },
            (Kind::Member, &[object]) if self.is_other_axis(node, object) => Vec::new(),
            (_, children) => children.to_vec(),
        }
    }

    /// As in `block.thread_index().y`, or the same of a copy of `threadIdx`.
    fn is_other_axis(&self, member: NodeId, object: NodeId) -> bool {
        let (program, syntax) = (self.program, self.syntax);
        let is_index = |node: NodeId| {
            library_name(program, node) == Some("thread_index")
                || matches!(program.builtin(node), Some((Builtin::ThreadIdx, None, _)))
        };
        let is_triple =
            || ["dim3", "uint3", "unsigned int, 3"].iter().any(|it| syntax.type_of(object).name.contains(it));
        let may_be_index = |&value: &NodeId| syntax.descendants(value).any(is_index);
        ["x", "y", "z"].iter().position(|&it| it == syntax.name(member)).is_some_and(|it| it != self.axis)
            && is_triple()
            && (may_be_index(&object) || program.values_of(syntax.stripped(object)).iter().any(may_be_index))
    }

    /// What the helpers that a name lends its integer to put into it. `None` if more may change the variable there.
    fn given_by_helpers(&self, name: NodeId) -> Option<Vec<NodeId>> {
        let (program, syntax) = (self.program, self.syntax);
        let argument = match program.access(name) {
            Access::Escapes => name,
            Access::Addressed(address) => address,
            _ => return Some(Vec::new()),
        };
        let call = syntax[argument].parent?;
        let helpers = self.contents.bodies(call);
        if helpers.is_empty() || !matches!(syntax.type_of(name).kind, TypeKind::Integer { .. }) {
            return None;
        }
        let mut given = Vec::new();
        for &helper in helpers {
            let index =
                program.receiver_and_arguments(call, helper).1.iter().position(|&it| it == argument)?;
            let parameter = syntax[*program.parameters(helper).get(index)?].declaration?;
            for &inner in program.uses(parameter) {
                let is_target = |&user: &NodeId| matches!(&syntax[user].kind, Kind::Unary(it) if it == "*");
                let object =
                    if argument == name { inner } else { program.context(inner).1.filter(is_target)? };
                match program.access(object) {
                    Access::Assigned(value) | Access::Updated(value) => given.push(value),
                    Access::Read => {}
                    Access::Addressed(_) | Access::Escapes => return None,
                }
            }
        }
        Some(given)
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
                    && syntax[node].declaration.is_some_and(|variable| {
                        program.uses(variable).iter().any(|&name| self.given_by_helpers(name).is_none())
                    })
            }
            Kind::Parameter => {
                let function = syntax[node].parent.and_then(|function| syntax[function].declaration);
                function.is_none_or(|it| syntax[it].space != Space::Kernel && program.uses(it).is_empty())
            }
            Kind::Call { .. } => {
                let name = program.callee_name(node);
                !name.starts_with("__get_")
                    && !converts_address(name)
                    && !matches!(told_by(program, node), Some(Told::Alike { .. }))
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
            _ if !self.differing.contains(&node) => None,
            (Kind::Binary(operator), _)
                if matches!(operator.as_str(), "<" | "<=" | ">" | ">=" | "==" | "!=") =>
            {
                Some(Narrowing::Data)
            }
            _ if !is_number => None,
            _ if is_load(syntax, node) => Some(Narrowing::Data),
            (Kind::Name, _) => self.narrowing_in_place(node),
            (Kind::Call { .. }, _) => match told_by(self.program, node) {
                Some(Told::Digits(digits)) => Some(Narrowing::Known(digits)),
                _ => match self.program.library_callee(node)?.trim_start_matches("wp_") {
                    "min" | "max" => Some(Narrowing::Data),
                    // This is how a program divides quickly.
                    "__umulhi" | "__mulhi" | "__umul64hi" => {
                        let is_plain = !self.loaded.contains(&node) && !self.scaled.contains(&node);
                        Some(Narrowing::Quotient(if is_plain { Rivals::Neighbours } else { Rivals::Any }))
                    }
                    _ => None,
                },
            },
            // What is left of `thread - lane` is the number of the first thread.
            (Kind::Binary(operator), &[left, right]) if operator == "-" => {
                let counts_lanes = |it| self.digits(it).is_some_and(|it| it.slope == 1.0 && !it.has_runs());
                (counts_lanes(left) && counts_lanes(right)).then_some(Narrowing::Quotient(Rivals::Neighbours))
            }
            (Kind::Implicit | Kind::Cast, &[.., operand])
                if syntax.type_of(operand).kind == TypeKind::Float =>
            {
                Some(Narrowing::Data)
            }
            (Kind::Binary(operator), &[left, right])
                if matches!(operator.as_str(), "/" | ">>" | "%" | "&") =>
            {
                if let Some(digits) = self.digits(node) {
                    return (digits.has_runs() || digits.repeats()).then_some(Narrowing::Known(digits));
                }
                let quotient = Narrowing::Quotient(if self.scaled.contains(&left) {
                    Rivals::Any
                } else {
                    Rivals::Neighbours
                });
                let kind = match (operator.as_str(), syntax[right].value) {
                    ("/" | ">>", _) if self.divisor(node) != Some(1) => quotient,
                    ("%", Some(modulus)) if modulus < 32 => Narrowing::Remainder(Rivals::Neighbours),
                    ("&", Some(mask)) if mask & 31 != 31 && mask & 1 == 1 => {
                        Narrowing::Remainder(Rivals::Neighbours)
                    }
                    ("&", Some(mask)) if mask & 1 == 0 => quotient,
                    ("%" | "&", None) => Narrowing::Remainder(Rivals::Any),
                    _ => return None,
                };
                Some(if self.loaded.contains(&left) { Narrowing::Data } else { kind })
            }
            _ => None,
        }
    }

    /// Of a variable whose last change was a statement such as `index /= 32;` or `index = index % 4;`.
    fn narrowing_in_place(&self, name: NodeId) -> Option<Narrowing> {
        let (program, syntax) = (self.program, self.syntax);
        let change = |&other: &NodeId| {
            let statement = syntax[other].parent.filter(|_| program.access(other) != Access::Read)?;
            (other < name && !is_within(syntax, name, statement)).then_some(statement)
        };
        let last = program.uses(syntax[name].declaration?).iter().filter_map(change).max()?;
        let (Kind::Binary(operator), &[target, right]) = (&syntax[last].kind, &syntax[last].children[..])
        else {
            return None;
        };
        let rivals = if syntax[right].value.is_some() { Rivals::Neighbours } else { Rivals::Any };
        let right = syntax.stripped(right);
        match (operator.as_str(), syntax[right].value) {
            _ if !is_within(syntax, name, syntax[last].parent?) => None,
            ("=", _) if self.warp_numbers.contains(&right) => Some(Narrowing::Quotient(Rivals::Neighbours)),
            ("=", _) if matches!(syntax[right].kind, Kind::Binary(_)) => self.narrowing(right),
            ("/=" | ">>=" | "%=" | "&=", _) if self.loaded.contains(&target) => Some(Narrowing::Data),
            ("/=" | ">>=", _) => Some(Narrowing::Quotient(rivals)),
            ("%=", None | Some(..32)) | ("&=", None | Some(..31)) => Some(Narrowing::Remainder(rivals)),
            _ => None,
        }
    }

    /// `None` unless constants alone shape the thread's index into this number. What all lanes add to it does not count.
    fn digits(&self, node: NodeId) -> Option<Digits> {
        if !self.differing.contains(&node) || self.loaded.contains(&node) {
            return None;
        }
        if let Some(&known) = self.digits.borrow().get(&node) {
            return known;
        }
        // A value that depends on itself meets this.
        self.digits.borrow_mut().insert(node, None);
        let digits = self.compute_digits(node);
        self.digits.borrow_mut().insert(node, digits);
        digits
    }

    fn compute_digits(&self, node: NodeId) -> Option<Digits> {
        let (syntax, differs) = (self.syntax, |part: NodeId| self.differing.contains(&part));
        let is_even_step = |value: NodeId| match (&syntax[value].kind, &syntax[value].children[..]) {
            (Kind::Binary(operator), &[_, step]) => {
                matches!(operator.as_str(), "+=" | "-=") && !differs(step)
            }
            (Kind::Unary(operator), _) => matches!(operator.as_str(), "++" | "--"),
            _ => false,
        };
        let alike = |sources: &[NodeId]| {
            let sources = sources.iter().filter(|&&source| differs(source) && !is_even_step(source));
            sources.map(|&source| self.digits(source)).reduce(|one, other| one.filter(|_| one == other))?
        };
        match (&syntax[node].kind, &syntax[node].children[..]) {
            _ if syntax.type_of(node).kind == TypeKind::Float => None,
            (Kind::Name | Kind::Call { .. }, _) if self.tells_lanes_apart(node) => {
                match told_by(self.program, node) {
                    Some(Told::Digits(digits)) => Some(digits),
                    _ => Some(Digits::ALL),
                }
            }
            _ if self.tells_lanes_apart(node) => None,
            (Kind::Binary(operator), &[left, right]) => {
                match (operator.as_str(), differs(left), differs(right)) {
                    (_, true, true) => None,
                    ("+" | "-", ..) => alike(&[left, right]),
                    ("*", false, _) => self.digits(right)?.after(operator, syntax[left].value?),
                    _ => self.digits(left)?.after(operator, syntax[right].value?),
                }
            }
            (Kind::Call { .. }, _) if !self.program.callee_name(node).starts_with("__get_") => {
                alike(self.contents.bodies(node))
            }
            (Kind::Conditional | Kind::List | Kind::Subscript, _) => None,
            _ => alike(&self.sources(node)),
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

/// The tests that a thread has passed on its way to a node of a function, each with its outcome.
fn outcomes_before(program: &Program<'_>, site: NodeId) -> Vec<(NodeId, bool)> {
    let syntax = program.syntax;
    let branches = |choice: NodeId| {
        let head = tests(syntax, choice);
        let is_two_way = matches!(syntax[choice].kind, Kind::If | Kind::Conditional);
        let test = head.last().copied().filter(|_| is_two_way);
        let branches = syntax[choice].children[head.len()..].iter().zip([true, false]);
        branches.filter_map(move |(&branch, holds)| Some((branch, test?, holds)))
    };
    let function = syntax.function_around(site);
    let inner = std::iter::once(site).chain(syntax.ancestors(site)).take_while(|&it| Some(it) != function);
    let mut outcomes = Vec::new();
    for (child, parent) in inner.zip(syntax.ancestors(site)) {
        outcomes.extend(branches(parent).filter(|it| it.0 == child).map(|(_, test, holds)| (test, holds)));
        let earlier = syntax[parent].children.iter().filter(|&&it| it < child && syntax[it].kind == Kind::If);
        let exits = earlier.flat_map(|&choice| branches(choice)).filter(|it| !program.may_complete(it.0));
        outcomes.extend(exits.map(|(_, test, holds)| (test, !holds)));
    }
    outcomes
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
