//! Whether the host code between two launches could tell that the first has not been made yet.
//!
//! Nothing is held back while an error is pending, so each check of the last error is followed along its branch for
//! success alone. What it does on failure cannot matter.

use super::is_assignment;
use crate::Program;
use crate::library::{Effect, effect};
use crate::text::{Dependencies, Side, words_in};
use std::collections::BTreeMap;
use waveport_ir::Span;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Syntax, Type, TypeKind};

const DEEPEST: usize = 200;
const MOST_STEPS: usize = 20_000;

const PLAIN_CLASSES: [&str; 7] =
    ["dim3", "HIP_vector_type<", "__half", "__hip_bfloat16", "thrust::device_ptr<", "std::complex<", "wp_"];
/// A type that is made of these words alone holds numbers in the host's own memory.
const HOST_CONTAINERS: &str =
    "std basic_string vector array const unsigned signed char short int long float double bool";

#[derive(Clone, Default)]
pub struct Effects {
    pub checks_errors: bool,
    /// The calls that wait for the device or a stream.
    pub waits: Vec<NodeId>,
    /// A use of memory that a kernel could reach. Only a wait lets a program rely on the order of the two.
    pub uses_memory: Option<NodeId>,
}

/// What is known of a value. Only what follows from a status is, since constants may differ in another build.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    Is(i64),
}

enum End {
    FallsThrough,
    Returns(Known),
}

/// The error is the node that is not understood, or that could tell.
type Outcome<T> = Result<T, NodeId>;

pub struct Interpreter<'a> {
    program: &'a Program<'a>,
    syntax: &'a Syntax,
    pub effects: Effects,
    values: BTreeMap<DeclarationId, Known>,
    /// For each call that is being followed, whether it may already have returned.
    calls: Vec<bool>,
    depth: usize,
    steps: usize,
}

impl<'a> Interpreter<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let (effects, values, calls) = Default::default();
        Self { program, syntax: program.syntax, effects, values, calls, depth: 0, steps: 0 }
    }

    /// A statement or an expression.
    pub fn run(&mut self, node: NodeId) -> Outcome<()> {
        self.statement(node).map(drop)
    }

    /// Whether making and destroying an object of the type does nothing that a kernel could notice.
    pub fn is_inert(&self, ty: &Type) -> bool {
        let TypeKind::Record { is_plain_data } = ty.kind else {
            return !matches!(ty.kind, TypeKind::Array(element, _) if !self.is_inert(&self.syntax[element]));
        };
        let name = ty.name.trim_start_matches("const ");
        if is_plain_data || is_host_container(ty) || PLAIN_CLASSES.iter().any(|text| name.starts_with(text)) {
            return true;
        }
        let reach = Dependencies::of(self.program, Side::Host, Vec::new(), name);
        let is_users =
            reach.declarations.iter().any(|&declaration| self.syntax[declaration].kind == Kind::Record);
        let has_library_part =
            ["std", "thrust", "virtual", "using"].iter().any(|it| reach.words.contains(*it));
        let syntax = self.syntax;
        // No call shows where a field's own initialiser runs.
        let is_call = |node: NodeId| {
            matches!(syntax[node].kind, Kind::Call { .. })
                && !constructs(syntax, node)
                && effect(syntax.name(node)) != Some(Effect::Computes)
        };
        let hides_code = |&record: &NodeId| {
            syntax.descendants(record).filter(|&node| syntax[node].kind == Kind::Field).any(|field| {
                ["std::", "thrust::"].iter().any(|it| syntax.type_of(field).name.contains(it))
                    || syntax.descendants(field).any(is_call)
            })
        };
        is_users
            && !has_library_part
            && !reach.declarations.iter().any(hides_code)
            && reach.pieces.iter().all(|it| !self.program.text.bytes(it).contains(&b'~'))
    }

    fn nested<T>(&mut self, node: NodeId, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        let outcome = if self.depth < DEEPEST && self.steps < MOST_STEPS { work(self) } else { Err(node) };
        self.depth -= 1;
        outcome
    }

    fn statement(&mut self, node: NodeId) -> Outcome<End> {
        let syntax = self.syntax;
        self.nested(node, |this| match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Block | Kind::Declarations, children) => {
                for &child in children {
                    if let End::Returns(value) = this.statement(child)? {
                        return Ok(End::Returns(value));
                    }
                }
                Ok(End::FallsThrough)
            }
            (Kind::Variable, children) => {
                if !this.is_inert(syntax.type_of(node)) {
                    return Err(node);
                }
                let value = this.all(children)?;
                let variable = syntax[node].declaration.ok_or(node)?;
                this.values.insert(variable, if syntax[variable].is_static { Known::Nothing } else { value });
                Ok(End::FallsThrough)
            }
            (Kind::If, children) => this.branch(node, children),
            (Kind::Do, &[body, condition])
                if syntax[syntax.stripped(condition)].kind == Kind::Literal
                    && syntax[condition].value == Some(0) =>
            {
                let before = this.values.clone();
                let end = this.statement(body)?;
                let may_skip = syntax
                    .descendants(body)
                    .any(|node| matches!(syntax[node].kind, Kind::Break | Kind::Continue));
                if !may_skip {
                    return Ok(end);
                }
                this.values.retain(|variable, value| before.get(variable) == Some(value));
                this.calls.last_mut().into_iter().for_each(|may_have_returned| *may_have_returned = true);
                Ok(End::FallsThrough)
            }
            // A loop that polls has a volatile or an atomic in it, and is refused for that.
            (Kind::For | Kind::While | Kind::Do, children) => {
                for &child in children {
                    this.values.clear();
                    this.maybe(child)?;
                }
                this.values.clear();
                Ok(End::FallsThrough)
            }
            // Leaving the scope makes the launches that are held.
            (Kind::Return, children) => Ok(End::Returns(this.all(children)?)),
            // A structured binding, which has an initialiser.
            (Kind::OtherDeclaration, children)
                if syntax.type_of(node).kind != TypeKind::Enum
                    && children.iter().any(|&it| syntax[it].kind == Kind::OtherDeclaration) =>
            {
                Err(node)
            }
            (Kind::Break | Kind::Continue | Kind::Empty | Kind::OtherDeclaration | Kind::Record, _) => {
                Ok(End::FallsThrough)
            }
            _ => this.expression(node).map(|_| End::FallsThrough),
        })
    }

    fn branch(&mut self, node: NodeId, children: &[NodeId]) -> Outcome<End> {
        let syntax = self.syntax;
        // `if (T name = ...)` has its variable first. One with a statement before its condition is not followed.
        let declares = children.first().is_some_and(|&it| syntax[it].kind == Kind::Variable);
        let (declared, rest) = children.split_at(declares.into());
        let has_initialiser = |&[first, second]: &[NodeId; 2]| {
            let gap = |(first, second): (&Span, &Span)| Span {
                file: first.file,
                range: first.range.end..second.range.start,
            };
            let spans = syntax[first].span.as_ref().zip(syntax[second].span.as_ref());
            spans.is_some_and(|spans| self.program.text.bytes(&gap(spans)).contains(&b';'))
        };
        let is_statement = |node: NodeId| matches!(syntax[node].kind, Kind::Declarations | Kind::Empty);
        if !(2..=3).contains(&rest.len()) || is_statement(rest[0]) || has_initialiser(&[rest[0], rest[1]]) {
            return children
                .iter()
                .try_for_each(|&it| self.maybe(it).map(drop))
                .map(|()| End::FallsThrough)
                .map_err(|_| node);
        }
        declared.iter().try_for_each(|&it| self.run(it))?;
        match (self.expression(rest[0])?, rest.get(2)) {
            (Known::Is(0), None) => Ok(End::FallsThrough),
            (Known::Is(0), Some(&otherwise)) => self.statement(otherwise),
            (Known::Is(_), _) => self.statement(rest[1]),
            (Known::Nothing, _) => {
                rest[1..].iter().try_for_each(|&it| self.maybe(it)).map(|()| End::FallsThrough)
            }
        }
    }

    /// Code that may or may not run.
    fn maybe(&mut self, node: NodeId) -> Outcome<()> {
        let before = self.values.clone();
        if let (End::Returns(_), Some(may_have_returned)) = (self.statement(node)?, self.calls.last_mut()) {
            *may_have_returned = true;
        }
        self.values.retain(|variable, value| before.get(variable) == Some(value));
        Ok(())
    }

    /// The value of the last.
    fn all(&mut self, nodes: &[NodeId]) -> Outcome<Known> {
        nodes.iter().try_fold(Known::Nothing, |_, &node| self.expression(node))
    }

    fn expression(&mut self, node: NodeId) -> Outcome<Known> {
        let syntax = self.syntax;
        let ty = syntax.type_of(node);
        if ty.is_volatile
            || ty.name.contains("device_reference")
            || self.calls.is_empty()
                && ["dependent type", "type-parameter"].iter().any(|it| ty.name.contains(it))
        {
            return Err(node);
        }
        self.nested(node, |this| match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Literal | Kind::SizeOf | Kind::Reference | Kind::This | Kind::Implicit, [])
            | (Kind::SizeOf, _) => Ok(Known::Nothing),
            (Kind::Implicit | Kind::Parentheses, children @ [_]) | (Kind::Cast, children) => {
                Ok(if let value @ Known::Is(0 | 1) = this.all(children)? { value } else { Known::Nothing })
            }
            (Kind::List, children) if this.is_inert(ty) => this.all(children).map(|_| Known::Nothing),
            (Kind::Name, _) => {
                let variable = syntax[node].declaration.ok_or(node)?;
                let is_binding =
                    syntax[variable].kind == Kind::OtherDeclaration && syntax[node].value.is_none();
                if is_binding || this.is_exposed(variable) {
                    this.effects.uses_memory.get_or_insert(node);
                }
                Ok(this.values.get(&variable).copied().unwrap_or(Known::Nothing))
            }
            (Kind::Unary(operator), &[element])
                if operator == "&" && syntax[element].kind == Kind::Subscript =>
            {
                this.all(&syntax[element].children).map(|_| Known::Nothing)
            }
            (Kind::Member, &[object])
                if matches!(syntax.type_of(object).kind, TypeKind::Record { .. })
                    && !is_reference(syntax, node) =>
            {
                this.expression(object).map(|_| Known::Nothing)
            }
            (Kind::Member | Kind::Subscript, children) => this.read_memory(node, children),
            (Kind::Unary(operator), &[operand]) => match operator.as_str() {
                "*" => this.read_memory(node, &[operand]),
                "++" | "--" => this.assign(operand, Known::Nothing),
                "!" => Ok(this.expression(operand)?.map(|it| it == 0)),
                _ => this.expression(operand).map(|_| Known::Nothing),
            },
            (Kind::Binary(operator), &[left, right]) => this.binary(operator, left, right),
            (Kind::Conditional, &[condition, first, second]) => match this.expression(condition)? {
                Known::Is(truth) => this.expression(if truth != 0 { first } else { second }),
                Known::Nothing => this.maybe(first).and(this.maybe(second)).map(|()| Known::Nothing),
            },
            (Kind::Call { .. }, _) if this.is_inert(ty) || syntax.name(node) == "operator<<" => {
                this.call(node)
            }
            _ => Err(node),
        })
    }

    /// Whether a kernel could reach a variable. In a function that is being followed, a reference stands for an
    /// argument that has been looked at.
    fn is_exposed(&self, variable: DeclarationId) -> bool {
        let (program, declaration) = (self.program, &self.syntax[variable]);
        let is_indirect = matches!(self.syntax[declaration.ty].kind, TypeKind::Reference(_))
            && (self.calls.is_empty() || declaration.kind != Kind::Parameter);
        declaration.is_users
            && (is_indirect || program.is_addressed(variable) || program.is_managed(variable))
    }

    fn read_memory(&mut self, node: NodeId, parts: &[NodeId]) -> Outcome<Known> {
        self.effects.uses_memory.get_or_insert(node);
        self.all(parts).map(|_| Known::Nothing)
    }

    fn binary(&mut self, operator: &str, left: NodeId, right: NodeId) -> Outcome<Known> {
        if is_assignment(operator) {
            let value = self.expression(right)?;
            return self.assign(left, if operator == "=" { value } else { Known::Nothing });
        }
        let first = self.expression(left)?;
        match (operator, first) {
            ("&&", Known::Is(0)) => return Ok(first),
            ("||", Known::Is(1..)) => return Ok(Known::Is(1)),
            ("&&" | "||", Known::Nothing) => return self.maybe(right).map(|()| Known::Nothing),
            _ => {}
        }
        let second = self.expression(right)?;
        let is_zero = |node: NodeId| {
            let inner = self.syntax.stripped(node);
            let is_fixed =
                self.syntax[inner].kind == Kind::Literal || self.syntax.name(inner) == "hipSuccess";
            is_fixed && self.syntax[inner].value == Some(0)
        };
        Ok(match (operator, first, second) {
            ("&&" | "||", ..) => second.map(|it| it != 0),
            (",", ..) => second,
            ("==" | "!=", status, _) if is_zero(right) => status.map(|it| (it == 0) == (operator == "==")),
            ("==" | "!=", _, status) if is_zero(left) => status.map(|it| (it == 0) == (operator == "==")),
            _ => Known::Nothing,
        })
    }

    /// Only to a variable, or a part of one. Anything else may be memory that a kernel reads.
    fn assign(&mut self, target: NodeId, value: Known) -> Outcome<Known> {
        let syntax = self.syntax;
        let element_of = match (&syntax[target].kind, &syntax[target].children[..]) {
            (Kind::Subscript, &[array, _]) => Some(syntax.stripped(array)).filter(|&it| {
                matches!(syntax.type_of(it).kind, TypeKind::Array(..))
                    && syntax[it]
                        .declaration
                        .is_some_and(|declaration| syntax[declaration].kind == Kind::Variable)
            }),
            _ => syntax.arguments(target).first().copied().filter(|&argument| {
                syntax.name(target) == "operator[]" && is_host_container(syntax.type_of(argument))
            }),
        };
        let variable = variable_of(syntax, element_of.unwrap_or(target)).ok_or(target)?;
        if matches!(syntax[syntax[variable].ty].kind, TypeKind::Reference(_))
            || !matches!(syntax[variable].kind, Kind::Variable | Kind::Parameter)
            || self.program.is_managed(variable)
        {
            return Err(target);
        }
        self.expression(target)?;
        self.values.insert(
            variable,
            if syntax[syntax.stripped(target)].kind == Kind::Name { value } else { Known::Nothing },
        );
        Ok(value)
    }

    fn call(&mut self, node: NodeId) -> Outcome<Known> {
        let syntax = self.syntax;
        let (children, arguments, name) = (&syntax[node].children, syntax.arguments(node), syntax.name(node));
        let constructs = constructs(syntax, node);
        let callee =
            syntax[node].declaration.filter(|&declaration| syntax[declaration].kind == Kind::Function);
        if let ("operator=" | "swap", &[first, second]) = (name, arguments)
            && callee.is_some_and(|it| syntax.definition(it).is_none())
            && self.is_inert(syntax.type_of(first))
        {
            if name == "swap" { self.assign(second, Known::Nothing) } else { self.expression(second) }?;
            self.fill(node, &[second])?;
            return self.assign(first, Known::Nothing);
        }
        // The object of a method is inside the callee.
        for &part in &children[..children.len() - arguments.len()] {
            let part = syntax.stripped(part);
            if syntax[part].kind == Kind::Member {
                self.all(&syntax[part].children)?;
            }
        }
        let values =
            arguments.iter().map(|&argument| self.expression(argument)).collect::<Outcome<Vec<_>>>()?;
        match callee {
            Some(callee) if syntax[callee].is_users => match syntax.definition(callee) {
                Some(definition) => self.follow(node, definition, values),
                // The compiler declares the plain copies.
                None if constructs
                    && syntax.ids().all(|node| {
                        syntax[node].kind != Kind::Function || syntax[node].declaration != Some(callee)
                    }) =>
                {
                    Ok(Known::Nothing)
                }
                None => Err(node),
            },
            _ if constructs => self.fill(node, arguments),
            Some(_) => self.library_call(node, name),
            None => Err(node),
        }
    }

    /// A library's object is made or assigned. A container reads what a pointer or an iterator leads to.
    fn fill(&mut self, call: NodeId, sources: &[NodeId]) -> Outcome<Known> {
        let (syntax, filled) = (self.syntax, self.syntax.type_of(call));
        for &source in sources.iter().filter(|_| filled.name.contains("std::")) {
            let ty = syntax.type_of(source);
            let is_own = is_host_container(ty)
                || ["std::allocator<", "std::initializer_list<"]
                    .iter()
                    .any(|it| ty.name.trim_start_matches("const ").starts_with(it));
            match ty.kind {
                TypeKind::Record { .. } if is_host_container(filled) && !is_own => return Err(call),
                TypeKind::Pointer(_) | TypeKind::Array(..)
                    if syntax[syntax.stripped(source)].kind != Kind::Literal =>
                {
                    self.effects.uses_memory.get_or_insert(call);
                }
                _ => {}
            }
        }
        Ok(Known::Nothing)
    }

    fn library_call(&mut self, node: NodeId, name: &str) -> Outcome<Known> {
        let syntax = self.syntax;
        let is_stream = syntax.type_of(node).name.contains("basic_ostream");
        match effect(name) {
            Some(Effect::ReadsLastError) => self.effects.checks_errors = true,
            Some(Effect::WaitsForDevice) => self.effects.waits.push(node),
            Some(Effect::WaitsForStream) if self.calls.is_empty() => self.effects.waits.push(node),
            // With more arguments, `move` copies a range, and `min` and `max` call a function.
            Some(Effect::Computes) if syntax.arguments(node).len() <= 2 || name.starts_with("make_") => {
                return Ok(Known::Nothing);
            }
            Some(Effect::ReadsObject)
                if !is_stream
                    && syntax.descendants(node).all(|node| !syntax.type_of(node).name.contains("future")) =>
            {
                return self.read_memory(node, &[]);
            }
            // No fused kernel prints, and a program that aborts shows no results.
            _ if matches!(effect(name), Some(Effect::Prints | Effect::Aborts))
                || name == "operator<<" && is_stream =>
            {
                let is_buffer = |&node: &NodeId| {
                    matches!(syntax.type_of(node).kind, TypeKind::Pointer(to) if syntax[to].bytes == Some(1))
                        && syntax[syntax.stripped(node)].kind != Kind::Literal
                        || syntax.type_of(node).name.contains("string_view")
                };
                self.effects.uses_memory =
                    self.effects.uses_memory.or(syntax.arguments(node).iter().copied().find(is_buffer));
                return Ok(Known::Nothing);
            }
            _ => return Err(node),
        }
        Ok(Known::Is(0))
    }

    fn follow(&mut self, call: NodeId, definition: NodeId, arguments: Vec<Known>) -> Outcome<Known> {
        let syntax = self.syntax;
        let parts = &syntax[definition].children;
        let parameters = self.program.parameters(definition);
        let is_method = syntax[call]
            .children
            .first()
            .is_some_and(|&child| syntax[syntax.stripped(child)].kind == Kind::Member)
            || arguments.len() > parameters.len();
        // A template that clang did not instantiate shows no overloaded operator.
        let is_pattern = syntax[definition].declaration != syntax[call].declaration;
        let has_objects = syntax
            .arguments(call)
            .iter()
            .any(|&argument| matches!(syntax.type_of(argument).kind, TypeKind::Record { .. }));
        if is_method && self.program.text.has_word("virtual") || is_pattern && has_objects {
            return Err(call);
        }
        let values = arguments.iter().copied().filter(|_| arguments.len() == parameters.len());
        for (&parameter, value) in parameters.iter().zip(values.chain(std::iter::repeat(Known::Nothing))) {
            self.values.insert(syntax[parameter].declaration.ok_or(call)?, value);
        }
        self.calls.push(false);
        // Default arguments, and a constructor's initialisers, come before the body.
        let defaults = parameters.iter().flat_map(|&parameter| &syntax[parameter].children);
        let rest =
            parts.iter().filter(|&&it| !matches!(syntax[it].kind, Kind::Parameter | Kind::TemplateParameter));
        let end = defaults.chain(rest).try_fold(End::FallsThrough, |_, &part| self.statement(part));
        match (end.map_err(|_| call)?, self.calls.pop()) {
            (End::Returns(value), Some(false)) => Ok(value),
            (_, may_have_returned) => {
                self.values
                    .retain(|&variable, _| may_have_returned == Some(false) || !syntax[variable].is_static);
                Ok(Known::Nothing)
            }
        }
    }
}

impl Known {
    fn map(self, test: impl FnOnce(i64) -> bool) -> Self {
        if let Self::Is(value) = self { Self::Is(test(value).into()) } else { self }
    }
}

/// Whether a field is a reference, and so stands for memory outside its object.
fn is_reference(syntax: &Syntax, field: NodeId) -> bool {
    syntax[field]
        .declaration
        .is_some_and(|declaration| matches!(syntax[syntax[declaration].ty].kind, TypeKind::Reference(_)))
}

/// The variable that an expression is, or is a field of.
fn variable_of(syntax: &Syntax, mut node: NodeId) -> Option<DeclarationId> {
    loop {
        node = syntax.stripped(node);
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Name, _) => return syntax[node].declaration,
            (Kind::Member, &[object])
                if matches!(syntax.type_of(object).kind, TypeKind::Record { .. })
                    && !is_reference(syntax, node) =>
            {
                node = object
            }
            _ => return None,
        }
    }
}

/// Whether a call is a constructor's. Any other has an expression for its callee.
fn constructs(syntax: &Syntax, call: NodeId) -> bool {
    let (ty, children) = (syntax.type_of(call), &syntax[call].children);
    let is_callee = |&node: &NodeId| matches!(syntax.type_of(node).kind, TypeKind::Pointer(_));
    matches!(ty.kind, TypeKind::Record { .. })
        && ty.name.contains(syntax.name(call))
        && !children[..children.len() - syntax.arguments(call).len()].iter().any(is_callee)
}

fn is_host_container(ty: &Type) -> bool {
    ty.name.contains("std::")
        && words_in(ty.name.as_bytes()).all(|word| HOST_CONTAINERS.split(' ').any(|it| it == word))
}
