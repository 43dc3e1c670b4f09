//! The registers and labels that PTX declares, as C++ names.

use super::step::Place;
use super::{Context, Shared};
use crate::asm::ptx::{Declaration, Item, Kind, Type};
use crate::asm::refusal::Refusal;
use std::collections::{BTreeMap, BTreeSet};

const ELEMENTS: [&str; 4] = ["x", "y", "z", "w"];

/// Braces are numbered in the order in which they open, from 1.
type ScopeId = usize;

pub struct Registers<'a> {
    prefix: &'a str,
    shared: &'a mut Shared,
    open: Vec<ScopeId>,
    opened: usize,
    declarations: Vec<(ScopeId, Declaration)>,
    /// The braces that this statement leaves open, and its own top level.
    lasting: BTreeSet<ScopeId>,
    labels: BTreeMap<(ScopeId, String), String>,
    variables: BTreeMap<(ScopeId, String), String>,
    /// Only the registers in use get a variable.
    locals: Vec<String>,
    taken: BTreeSet<String>,
}

fn identifier(prefix: &str, name: &str) -> String {
    let plain = name.trim_start_matches(['%', '$', '_']).replace(['$', '.'], "_");
    // Names that start with a digit are the operands'.
    format!("{prefix}{}{plain}", if plain.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "r" })
}

fn definition(ty: Type, variable: &str) -> String {
    format!("{} {variable} = {};", ty.storage().cpp(), if ty.kind == Kind::Predicate { "false" } else { "0" })
}

fn element_names(name: &str, lanes: usize) -> Vec<String> {
    if lanes == 1 {
        vec![name.to_owned()]
    } else {
        ELEMENTS[..lanes].iter().map(|element| format!("{name}.{element}")).collect()
    }
}

impl<'a> Registers<'a> {
    pub fn new(prefix: &'a str, items: &[Item], shared: &'a mut Shared) -> Self {
        let mut registers = Self {
            prefix,
            shared,
            open: vec![0],
            opened: 0,
            declarations: Vec::new(),
            lasting: BTreeSet::new(),
            labels: BTreeMap::new(),
            variables: BTreeMap::new(),
            locals: Vec::new(),
            taken: BTreeSet::from([format!("{prefix}carry")]),
        };
        // A branch may lead forwards, so the labels are found first.
        for item in items {
            match item {
                Item::Open => registers.open(),
                Item::Close => registers.close(),
                Item::Label(name) => {
                    let label = registers.fresh(name);
                    registers.labels.insert((registers.innermost(), name.clone()), label);
                }
                _ => {}
            }
        }
        registers.lasting = std::mem::replace(&mut registers.open, vec![0]).into_iter().collect();
        registers.opened = 0;
        registers
    }

    pub fn open(&mut self) {
        self.opened += 1;
        self.open.push(self.opened);
    }

    /// A brace with no partner closes one that an earlier statement opened.
    pub fn close(&mut self) {
        if self.open.len() > 1 {
            self.open.pop();
        } else {
            self.shared.closed += 1;
        }
    }

    fn innermost(&self) -> ScopeId {
        self.open.last().copied().unwrap_or_default()
    }

    pub fn declare(&mut self, declaration: &Declaration) {
        if self.lasting.contains(&self.innermost()) {
            self.shared.lasting.push(declaration.clone());
        }
        self.declarations.push((self.innermost(), declaration.clone()));
    }

    pub fn fresh(&mut self, name: &str) -> String {
        let base = identifier(self.prefix, name);
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        std::iter::once(base.clone())
            .chain(numbered)
            .find(|name| self.taken.insert(name.clone()))
            .unwrap_or_default()
    }

    pub fn label(&self, name: &str) -> Result<String, String> {
        let label = self.open.iter().rev().find_map(|&scope| self.labels.get(&(scope, name.to_owned())));
        label.cloned().ok_or(format!("leads to `{name}`, which is not in the same asm statement"))
    }

    /// Local labels, since a macro may bring the same statement into a function twice.
    pub fn label_declaration(&self) -> Option<String> {
        let labels: Vec<_> = self.labels.values().map(|label| format!("__label__ {label};")).collect();
        (!labels.is_empty()).then(|| labels.join(" "))
    }

    /// The declaration in force, with its scope unless other statements share the register.
    fn find(&self, name: &str) -> Option<(Option<ScopeId>, &Declaration)> {
        let own =
            self.declarations.iter().rfind(|(scope, it)| self.open.contains(scope) && it.declares(name));
        match own {
            Some((scope, it)) if self.lasting.contains(scope) && self.shared.borrowed.contains(name) => {
                Some((None, it))
            }
            Some((scope, it)) => Some((Some(*scope), it)),
            None => Some((None, self.shared.lasting.iter().rfind(|it| it.declares(name))?)),
        }
    }

    /// The selectors of a vector register's elements.
    pub fn elements(&self, name: &str) -> Option<&'static [&'static str]> {
        self.find(name).filter(|(_, it)| it.lanes > 1).map(|(_, it)| &ELEMENTS[..it.lanes])
    }

    pub fn place(&mut self, name: &str, element: Option<&str>) -> Option<Place> {
        let (scope, &Declaration { ty, lanes, .. }) = self.find(name)?;
        let full_name = element.map_or(name.to_owned(), |element| format!("{name}.{element}"));
        element_names(name, lanes).contains(&full_name).then_some(())?;
        let text = match scope.map(|scope| (scope, full_name.clone())) {
            None => shared_variable(&full_name),
            Some(key) if self.variables.contains_key(&key) => self.variables[&key].clone(),
            Some(key) => {
                let variable = self.fresh(&full_name);
                self.locals.push(definition(ty, &variable));
                self.variables.insert(key, variable.clone());
                variable
            }
        };
        Some(Place { text, ty: Some(ty.storage()), is_exact: true })
    }

    /// The definitions that go before the statement's braces, and those that go inside.
    pub fn finish(self, context: Context) -> Result<(Vec<String>, Vec<String>), Refusal> {
        let mut outer = Vec::new();
        for (_, declaration) in self.declarations.iter().filter(|(scope, _)| self.lasting.contains(scope)) {
            for name in self.shared.borrowed.iter().filter(|name| declaration.declares(name)) {
                let misplaced = || {
                    format!(
                        "`{name}` is used by other asm statements, but is declared where C++ cannot declare it"
                    )
                };
                let scope = context.scope.ok_or_else(|| Refusal::untranslated(misplaced()))?;
                for element in element_names(name, declaration.lanes) {
                    let line = definition(declaration.ty, &shared_variable(&element));
                    // One variable serves again once the braces of its last declaration have closed.
                    match self
                        .shared
                        .declared
                        .insert((scope, context.branch, line.clone()), self.shared.closed)
                    {
                        None => outer.push(line),
                        Some(closed) if closed < self.shared.closed => {}
                        Some(_) => {
                            return Err(Refusal::untranslated(format!(
                                "`{name}` hides a register of another asm statement"
                            )));
                        }
                    }
                }
            }
        }
        Ok((outer, self.locals))
    }
}

fn shared_variable(name: &str) -> String {
    identifier("ptxreg_", name)
}
