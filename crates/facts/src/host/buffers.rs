//! Where a pointer comes from: through variables, arithmetic, casts, parameters, launches and returned values.

use super::{Access, Part};
use crate::library::Effect;
use crate::{Obstacle, Program};
use rustc_hash::FxHashSet;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Coarse-grained: only the device writes it while a kernel runs.
    Device,
    /// Managed or pinned, which may be fine-grained.
    Coherent,
    Shared,
}

/// Two pointers whose buffers differ never point into the same allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub memory: Memory,
    /// The call that allocates it or the variable that it is, and the calls that then returned it, innermost first.
    path: Vec<NodeId>,
}

impl Buffer {
    pub fn may_be(&self, other: &Self) -> bool {
        self.path.iter().zip(&other.path).all(|(a, b)| a == b)
    }
}

struct Tracer<'p> {
    program: &'p Program<'p>,
    found: Vec<Buffer>,
    followed: FxHashSet<(DeclarationId, Vec<NodeId>)>,
    /// Whether arithmetic may have moved the pointer.
    is_moved: bool,
}

impl<'a> Program<'a> {
    /// All that a pointer may point into. A null pointer has none.
    pub fn buffers(&self, pointer: NodeId) -> Result<Vec<Buffer>, Obstacle> {
        self.trace(pointer).map(|tracer| tracer.found)
    }

    /// Whether, in every build, a pointer is null or as an allocator returned it.
    pub fn starts_its_buffer(&self, pointer: NodeId) -> bool {
        matches!(self.syntax.type_of(pointer).kind, TypeKind::Pointer(_))
            && !self.surroundings_vary(pointer)
            && !self.names_vary(pointer)
            && self.trace(pointer).is_ok_and(|tracer| !tracer.is_moved)
    }

    /// Whether a node gives a pointer to the device's memory to a function that another unit defines. That may measure the
    /// distance to another allocation, and hand it back.
    pub fn lends_buffer(&self, call: NodeId) -> bool {
        let syntax = self.syntax;
        let is_buffer = |&argument: &NodeId| {
            matches!(syntax.type_of(argument).kind, TypeKind::Pointer(_))
                && self.buffers(argument).is_ok_and(|buffers| !buffers.is_empty())
        };
        syntax[call]
            .declaration
            .is_some_and(|callee| syntax[callee].is_users && syntax.definition(callee).is_none())
            && syntax.arguments(call).iter().any(is_buffer)
    }

    fn trace(&self, pointer: NodeId) -> Result<Tracer<'_>, Obstacle> {
        let mut tracer =
            Tracer { program: self, found: Vec::new(), followed: FxHashSet::default(), is_moved: false };
        tracer.value(pointer, &[]).map(|()| tracer)
    }
}

impl Tracer<'_> {
    fn unknown(&self, node: NodeId) -> Obstacle {
        format!("it is not known where `{}` points", self.program.spelling(node))
    }

    fn add(&mut self, memory: Memory, source: NodeId, returns: &[NodeId]) {
        self.found.push(Buffer {
            memory,
            path: std::iter::once(source).chain(returns.iter().rev().copied()).collect(),
        });
    }

    /// `returns` holds the calls whose results are being followed, outermost first.
    fn value(&mut self, node: NodeId, returns: &[NodeId]) -> Result<(), Obstacle> {
        let (program, syntax) = (self.program, self.program.syntax);
        let is_pointer =
            |node: NodeId| matches!(syntax.type_of(node).kind, TypeKind::Pointer(_) | TypeKind::Array(..));
        if syntax[node].span.as_ref().is_some_and(|span| program.has_branches(span)) {
            return Err(self.unknown(node));
        }
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Literal, _) if syntax[node].value.unwrap_or(0) == 0 => Ok(()),
            (Kind::List, []) => Ok(()),
            (Kind::Implicit | Kind::Parentheses | Kind::List, &[inner]) | (Kind::Cast, &[.., inner]) => {
                self.value(inner, returns)
            }
            (Kind::Conditional, &[_, yes, no]) => {
                self.value(yes, returns).and_then(|()| self.value(no, returns))
            }
            (Kind::Binary(operator), &[left, right]) if operator == "+" || operator == "-" => {
                self.is_moved = true;
                self.value(if operator == "+" && is_pointer(right) { right } else { left }, returns)
            }
            (Kind::Unary(operator), &[object]) if operator == "&" => self.object(object, returns),
            (Kind::Name | Kind::Subscript | Kind::Member, _)
                if matches!(syntax.type_of(node).kind, TypeKind::Array(..)) =>
            {
                self.object(node, returns)
            }
            (Kind::Name, _) if is_pointer(node) && !program.names_vary(node) => self.variable(node, returns),
            (Kind::Call { .. }, _) if is_pointer(node) && returns.len() < 4 => {
                let (values, returns) =
                    (program.returned(node).ok_or_else(|| self.unknown(node))?, [returns, &[node]].concat());
                values.into_iter().try_for_each(|value| self.value(value, &returns))
            }
            _ => Err(self.unknown(node)),
        }
    }

    /// Follows an object whose address is taken to the memory that holds it.
    fn object(&mut self, node: NodeId, returns: &[NodeId]) -> Result<(), Obstacle> {
        let (syntax, node) = (self.program.syntax, self.program.syntax.stripped(node));
        self.is_moved = true;
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Subscript, &[base, _]) => self.value(base, returns),
            (Kind::Unary(operator), &[pointer]) if operator == "*" => self.value(pointer, returns),
            (Kind::Member, &[base])
                if syntax[node].declaration.is_some_and(|declaration| {
                    !matches!(syntax[syntax[declaration].ty].kind, TypeKind::Reference(_))
                }) =>
            {
                match syntax.type_of(base).kind {
                    TypeKind::Pointer(_) => self.value(base, returns),
                    _ => self.object(base, returns),
                }
            }
            (Kind::Name, _) => {
                let variable = syntax[node].declaration.ok_or_else(|| self.unknown(node))?;
                let declared = *self.program.declaring(variable).first().ok_or_else(|| self.unknown(node))?;
                let memory = match syntax[variable].space {
                    Space::Shared => Memory::Shared,
                    // The word may stand in any of the variable's declarations, or in a macro.
                    Space::Device if self.program.text.has_word("__managed__") => Memory::Coherent,
                    Space::Device => Memory::Device,
                    _ => return Err(self.unknown(node)),
                };
                self.add(memory, declared, &[]);
                Ok(())
            }
            _ => Err(self.unknown(node)),
        }
    }

    fn variable(&mut self, name: NodeId, returns: &[NodeId]) -> Result<(), Obstacle> {
        let (program, syntax) = (self.program, self.program.syntax);
        let variable = syntax[name].declaration.ok_or_else(|| self.unknown(name))?;
        // Only what a local variable gets is new in each call.
        let is_local = syntax[variable].kind == Kind::Variable && !syntax[variable].is_static;
        let returns = if is_local { returns } else { &[] };
        // The host can store in a variable of the device's without naming it in an assignment.
        if syntax[variable].space != Space::Host {
            return Err(self.unknown(name));
        }
        if !self.followed.insert((variable, returns.to_vec())) {
            return Ok(());
        }
        for change in program.changes(name)? {
            match change {
                (Part::Whole, Access::Assigned(value)) => self.value(value, returns)?,
                (Part::Whole, Access::Updated(_)) => self.is_moved = true,
                (Part::Whole, Access::Addressed(address)) => {
                    let (call, memory) = self.allocation(address).ok_or_else(|| self.unknown(name))?;
                    self.add(memory, call, returns);
                }
                _ => return Err(self.unknown(name)),
            }
        }
        Ok(())
    }

    /// The call of the runtime that has this address as its first argument.
    fn allocation(&self, mut address: NodeId) -> Option<(NodeId, Memory)> {
        let (program, syntax) = (self.program, self.program.syntax);
        let mut call = syntax[address].parent?;
        while matches!(syntax[call].kind, Kind::Implicit | Kind::Parentheses | Kind::Cast) {
            (address, call) = (call, syntax[call].parent?);
        }
        let callee = syntax.stripped(*syntax[call].children.first()?);
        let is_sure = syntax.arguments(call).first() == Some(&address)
            && syntax[callee].span.as_ref().is_some_and(|span| !program.text_varies(span));
        let Some(Effect::Allocates(memory)) = program.effect(call).filter(|_| is_sure) else { return None };
        Some((call, memory))
    }
}
