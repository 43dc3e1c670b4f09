//! Which of the host's expressions are likely to be equal.
//!
//! Equality here only chooses what to try: the check at the launch compares the values themselves.

use crate::Program;
use crate::library::{Effect, effect};
use std::collections::BTreeMap;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, TypeKind};
use waveport_port::Lexer;

/// Whether a call is likely to give the same again, unlike one that allocates or counts.
fn is_repeatable(program: &Program<'_>, call: NodeId, depth: usize) -> bool {
    let (syntax, name) = (program.syntax, program.syntax.name(call));
    let Some(definition) = syntax[call].declaration.and_then(|declaration| syntax.definition(declaration))
    else {
        return name == "dim3" || matches!(effect(name), Some(Effect::Computes | Effect::ReadsObject));
    };
    let keeps_state = |node: NodeId| match syntax[node].kind {
        Kind::Call { .. } => depth == 0 || !is_repeatable(program, node, depth - 1),
        Kind::OtherExpression => true,
        _ => program.variable_changed_at(node).is_some_and(|variable| syntax[variable].is_static),
    };
    !syntax.descendants(definition).any(keeps_state)
}

/// An expression with its variables resolved: something, plus a constant. For a pointer, that counts bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol {
    /// `None` for a constant.
    pub root: Option<usize>,
    pub offset: i64,
}

/// Follows the statements of one block.
pub struct Symbols<'a> {
    program: &'a Program<'a>,
    current: BTreeMap<DeclarationId, Symbol>,
    roots: BTreeMap<String, usize>,
}

impl<'a> Symbols<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Self { program, current: BTreeMap::new(), roots: BTreeMap::new() }
    }

    fn named(&mut self, description: String) -> Symbol {
        let next = self.roots.len();
        Symbol { root: Some(*self.roots.entry(description).or_insert(next)), offset: 0 }
    }

    pub fn fresh(&mut self) -> Symbol {
        self.named(format!("#{}", self.roots.len()))
    }

    pub fn step_over(&mut self, statement: NodeId) {
        let syntax = self.program.syntax;
        let node = syntax.stripped(statement);
        let whole = |node: NodeId| syntax[node].declaration.filter(|_| syntax[node].kind == Kind::Name);
        let mut settings = Vec::new();
        match (&syntax[node].kind, &syntax[node].children[..], syntax.arguments(node)) {
            (Kind::Declarations, children, _) => {
                return children.iter().for_each(|&child| self.step_over(child));
            }
            (Kind::Variable, &[.., value], _) if syntax[value].kind != Kind::Reference => {
                let is_array = matches!(syntax.type_of(node).kind, TypeKind::Array(..));
                let is_blank = matches!(syntax[value].kind, Kind::List | Kind::Call { arguments: 0 });
                settings.extend(
                    syntax[node].declaration.filter(|_| !is_array && !is_blank).zip(Some(self.of(value))),
                );
            }
            (Kind::Binary(operator), &[target, value], _) if operator == "=" => {
                settings.extend(whole(target).zip(Some(self.of(value))));
            }
            (_, _, &[one, other]) if syntax.name(node) == "swap" => {
                settings.extend(whole(one).zip(Some(self.of(other))));
                settings.extend(whole(other).zip(Some(self.of(one))));
            }
            _ => {}
        }
        for variable in syntax.descendants(node).filter_map(|name| self.program.variable_changed_at(name)) {
            let unknown = self.fresh();
            self.current.insert(variable, unknown);
        }
        // A null pointer is about to be filled in, perhaps through a reference.
        let is_settled = |(variable, symbol): &(DeclarationId, Symbol)| {
            symbol.root.is_some() || !matches!(syntax[syntax[*variable].ty].kind, TypeKind::Pointer(_))
        };
        self.current.extend(settings.into_iter().filter(is_settled));
    }

    pub fn of(&mut self, node: NodeId) -> Symbol {
        self.resolve(node, 32)
    }

    fn resolve(&mut self, outer: NodeId, fuel: usize) -> Symbol {
        let syntax = self.program.syntax;
        let node = syntax.stripped(outer);
        let pointee = |node: NodeId| match syntax.type_of(node).kind {
            TypeKind::Pointer(to) => syntax[to].bytes.map(|bytes| bytes as i64),
            _ => None,
        };
        let Some(fuel) = fuel.checked_sub(1) else { return self.fresh() };
        if let Some(offset) = syntax[node].value {
            return Symbol { root: None, offset };
        }
        match (&syntax[node].kind, &syntax[node].children[..], syntax.arguments(node)) {
            (Kind::Name, ..) => syntax[node]
                .declaration
                .map(|declaration| self.variable(declaration, fuel))
                .unwrap_or_else(|| self.fresh()),
            (Kind::Cast, &[.., inner], _) if syntax.type_of(node).kind != TypeKind::Float => {
                self.resolve(inner, fuel)
            }
            // A copy, or `dim3` of a number with two ones.
            (Kind::Call { .. }, _, &[inner, ref rest @ ..])
                if matches!(syntax.type_of(node).kind, TypeKind::Record { .. })
                    && (syntax.name(node) == "dim3"
                        || syntax.type_of(inner).name.ends_with(&syntax.type_of(node).name)
                            && syntax[node].children.len() == 1)
                    && rest.iter().all(|&size| syntax[size].value == Some(1)) =>
            {
                self.resolve(inner, fuel)
            }
            (Kind::Binary(operator), &[left, right], _) if operator == "+" || operator == "-" => {
                let scale = pointee(node).unwrap_or(1) * if operator == "+" { 1 } else { -1 };
                self.sum(left, right, scale, fuel)
            }
            (Kind::Unary(operator), &[element], _)
                if operator == "&" && syntax[element].kind == Kind::Subscript =>
            {
                let &[base, index] = &syntax[element].children[..] else { return self.fresh() };
                self.sum(base, index, pointee(node).unwrap_or(1), fuel)
            }
            (Kind::Literal, ..) => {
                let written = syntax[node].spelled_at.and_then(|(file, at)| {
                    let rest = self.program.module[file].text.get(at..)?;
                    Some(String::from_utf8_lossy(&rest[Lexer::new(rest).next()?.range()]).into_owned())
                });
                self.named(written.unwrap_or_else(|| self.program.spelling(node)))
            }
            (Kind::OtherExpression | Kind::Lambda, ..) => self.fresh(),
            (Kind::Call { .. }, ..) if !is_repeatable(self.program, node, 4) => self.fresh(),
            (Kind::Unary(operator), ..) if operator == "++" || operator == "--" => self.fresh(),
            (kind, children, _) => {
                let parts: Vec<_> = children.iter().map(|&child| self.resolve(child, fuel / 2)).collect();
                let folded = match (kind, &parts[..]) {
                    (Kind::Binary(operator), [left, right]) if left.root.or(right.root).is_none() => {
                        let quotient = left.offset.checked_div(right.offset).filter(|_| operator == "/");
                        left.offset.checked_mul(right.offset).filter(|_| operator == "*").or(quotient)
                    }
                    _ => None,
                };
                let description = || format!("{kind:?} {:?} {parts:?}", syntax[node].declaration);
                folded.map_or_else(|| self.named(description()), |offset| Symbol { root: None, offset })
            }
        }
    }

    fn sum(&mut self, left: NodeId, right: NodeId, scale: i64, fuel: usize) -> Symbol {
        let (left, right) = (self.resolve(left, fuel), self.resolve(right, fuel / 2));
        let offset = left.offset.wrapping_add(right.offset.wrapping_mul(scale));
        match right.root {
            None => Symbol { offset, ..left },
            Some(root) => Symbol { offset, ..self.named(format!("{:?} + {scale} * {root}", left.root)) },
        }
    }

    fn variable(&mut self, variable: DeclarationId, fuel: usize) -> Symbol {
        let syntax = self.program.syntax;
        if let Some(symbol) = self.current.get(&variable) {
            return symbol.clone();
        }
        let program = self.program;
        let is_fixed = |variable: DeclarationId| {
            program.uses(variable).iter().all(|&name| program.variable_changed_at(name).is_none())
        };
        let is_steady = |&value: &NodeId| {
            syntax.descendants(value).all(|node| match syntax[node].kind {
                Kind::Name => syntax[node].declaration.is_some_and(is_fixed),
                Kind::Call { .. } => syntax.name(node) == "dim3",
                ref kind => *kind != Kind::List,
            })
        };
        let is_array = matches!(syntax[syntax[variable].ty].kind, TypeKind::Array(..));
        let definition = syntax[variable].definition.filter(|&definition| {
            syntax[definition].kind == Kind::Variable && is_fixed(variable) && !is_array
        });
        let value = definition
            .and_then(|variable| syntax[variable].children.last().copied())
            .filter(|&last| syntax[last].kind != Kind::Reference);
        let symbol = match value.filter(is_steady) {
            Some(value) => self.resolve(value, fuel),
            None => self.named(format!("{variable:?}")),
        };
        self.current.insert(variable, symbol.clone());
        symbol
    }
}
