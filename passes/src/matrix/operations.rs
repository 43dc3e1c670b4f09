//! The loads and products of a loop, those in its helpers included, and the variables that hold their registers.

use super::Kernel;
use super::elements::{Element, is_run, operands_of};
use crate::results::meeting::{Contents, Variation, jump_target, tests};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::text::words_in;
use waveport_facts::{Obstacle, Program, flood};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Syntax, TypeKind};

const DEEPEST_CALL: usize = 8;
const PRODUCTS: [&str; 2] = ["mma", "mma_sync"];
const UNKNOWN_REGISTERS: &str = "has an operand that is not a run of one local array's elements";

/// Where a kernel's matrix operations are.
pub struct Calls<'a> {
    contents: &'a Contents<'a>,
    /// The nodes that hold a product or call a function that does, and those for which that is so of any operation.
    multiplying: FxHashSet<NodeId>,
    operating: FxHashSet<NodeId>,
}

impl<'a> Calls<'a> {
    pub fn of(contents: &'a Contents<'a>, kernel: NodeId) -> Self {
        let (program, syntax) = (contents.program, contents.program.syntax);
        let called = |function| syntax.descendants(function).flat_map(|node| contents.bodies(node)).copied();
        let nodes: Vec<_> =
            flood([kernel], called).into_iter().flat_map(|function| syntax.descendants(function)).collect();
        let mut callers = BTreeMap::<NodeId, Vec<NodeId>>::new();
        for &node in &nodes {
            contents.bodies(node).iter().for_each(|&body| callers.entry(body).or_default().push(node));
        }
        let holding = |wanted: &dyn Fn(&str) -> bool| {
            let own = nodes.iter().copied().filter(|&node| operation(program, node).is_some_and(wanted));
            flood(own, |node| {
                syntax[node].parent.into_iter().chain(callers.get(&node).cloned().unwrap_or_default())
            })
        };
        Self {
            contents,
            multiplying: holding(&|name| PRODUCTS.contains(&name)),
            operating: holding(&|_| true),
        }
    }

    pub fn multiplies(&self, node: NodeId) -> bool {
        self.multiplying.contains(&node)
    }
}

/// The name of a product, or of a load of an operand.
fn operation<'a>(program: &Program<'a>, node: NodeId) -> Option<&'a str> {
    program.library_callee(node).filter(|&name| match name {
        "load_matrix_sync" => program.syntax.arguments(node).len() == 3,
        _ => name == "ldmatrix" || PRODUCTS.contains(&name),
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Left,
    Right,
    Sum,
}

pub struct Operand {
    pub role: Role,
    /// A fragment, or the first of the registers.
    pub element: Element,
    /// `None` for a fragment.
    pub registers: Option<usize>,
}

pub struct Load {
    pub variable: DeclarationId,
    pub registers: Option<usize>,
    /// The call in the loop's own text that leads to it.
    pub call_in_loop: NodeId,
}

/// A call of a helper whose body is being read.
#[derive(Clone, Copy)]
struct Frame {
    call: NodeId,
    helper: NodeId,
}

#[derive(Default)]
pub struct Operations {
    pub operands: Vec<Operand>,
    pub loads: Vec<Load>,
    /// The uses of variables that are accounted for above.
    pub explained: FxHashSet<NodeId>,
    /// The parameters and temporaries through which they pass.
    pub aliases: BTreeSet<DeclarationId>,
    pub library_calls: BTreeSet<NodeId>,
    /// Each call of a helper, with the helper's definition.
    pub helper_calls: BTreeMap<NodeId, NodeId>,
    pub headers: BTreeSet<&'static str>,
}

impl Operations {
    /// Fails unless both warps of a wavefront that enter the loop together come to each operation together.
    pub fn of(kernel: Kernel<'_>, cycle: NodeId) -> Result<Self, Obstacle> {
        let mut reader = Reader { kernel, syntax: kernel.program.syntax, found: Self::default() };
        reader.read(cycle, &[]).map(|()| reader.found)
    }

    pub fn role_of(&self, variable: DeclarationId) -> Option<Role> {
        self.operands.iter().find(|operand| operand.element.variable == variable).map(|operand| operand.role)
    }
}

struct Reader<'a> {
    kernel: Kernel<'a>,
    syntax: &'a Syntax,
    found: Operations,
}

impl Reader<'_> {
    /// `scope` is the loop, or the helper of the last frame.
    fn read(&mut self, scope: NodeId, frames: &[Frame]) -> Result<(), Obstacle> {
        let (Kernel { program, calls, .. }, syntax) = (self.kernel, self.syntax);
        let span = syntax[scope].span.as_ref();
        if span.is_none_or(|span| program.has_branches(span)) || program.names_vary(scope) {
            return Err("has code in the loop that may differ in another build".to_owned());
        }
        for node in syntax.descendants(scope) {
            let is_operating = calls.operating.contains(&node);
            match syntax[node].kind {
                Kind::Goto | Kind::Label => return Err("has a `goto` in the loop".to_owned()),
                Kind::Return if frames.is_empty() => return Err("has a `return` in the loop".to_owned()),
                Kind::Return => self.check_warps_agree(node, scope)?,
                Kind::Break | Kind::Continue => {
                    let target = jump_target(syntax, node).filter(|target| calls.operating.contains(target));
                    target.map_or(Ok(()), |target| self.check_warps_agree(node, target))?;
                }
                Kind::Lambda | Kind::Record if is_operating => return Err("has one in a lambda".to_owned()),
                Kind::Call { .. } if is_operating => {
                    self.check_warps_agree(node, scope)?;
                    self.read_call(node, frames)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Of the choices between a node and one of its ancestors.
    fn check_warps_agree(&self, node: NodeId, outer: NodeId) -> Result<(), Obstacle> {
        let choices = self.syntax.ancestors(node).take_while(|&choice| choice >= outer);
        let mut tested = choices.flat_map(|choice| tests(self.syntax, choice));
        match tested.find(|&test| self.kernel.variations.of_node(test) != Variation::None) {
            Some(test) => Err(format!(
                "depends on `{}`, which may differ between warps",
                self.kernel.program.spelling(test)
            )),
            None => Ok(()),
        }
    }

    fn read_call(&mut self, call: NodeId, frames: &[Frame]) -> Result<(), Obstacle> {
        let (program, syntax) = (self.kernel.program, self.syntax);
        let Some(name) = operation(program, call) else { return self.read_helper(call, frames) };
        let call_in_loop = frames.first().map_or(call, |frame| frame.call);
        let is_ptx = !name.ends_with("_sync");
        self.found.library_calls.insert(call);
        self.found.headers.insert(if is_ptx { "waveport/ptx_matrix_kept.h" } else { "waveport/wmma_kept.h" });
        match (name, syntax.arguments(call)) {
            ("load_matrix_sync", &[fragment, ..]) => {
                let variable = self.element(fragment, call, frames)?.variable;
                self.found.loads.push(Load { variable, registers: None, call_in_loop });
            }
            ("mma_sync", &[d, a, b, c, ..]) => {
                for (role, fragment) in [(Role::Sum, d), (Role::Left, a), (Role::Right, b), (Role::Sum, c)] {
                    let element = self.element(fragment, call, frames)?;
                    self.found.operands.push(Operand { role, element, registers: None });
                }
            }
            ("ldmatrix", _) => {
                let targets = self.targets(call)?;
                let variable = self.run_of(&targets, call, frames)?.variable;
                self.found.loads.push(Load { variable, registers: Some(targets.len()), call_in_loop });
            }
            ("mma", &[a, b, c, ..]) => {
                let [a, b, c] = [a, b, c].map(|list| syntax.arguments(syntax.stripped(list)));
                if (a.len(), b.len()) != (4, 2) || !multiplies_halves_or_bytes(program, call) {
                    return Err(
                        "has an mma that is neither m16n8k16 on 16-bit floats nor m16n8k32 on integers"
                            .to_owned(),
                    );
                }
                let d = self.targets(call)?;
                for (role, listed) in [(Role::Sum, &d[..]), (Role::Left, a), (Role::Right, b), (Role::Sum, c)]
                {
                    let element = self.run_of(listed, call, frames)?;
                    self.found.operands.push(Operand { role, element, registers: Some(listed.len()) });
                }
            }
            _ => return Err(UNKNOWN_REGISTERS.to_owned()),
        }
        Ok(())
    }

    fn read_helper(&mut self, call: NodeId, frames: &[Frame]) -> Result<(), Obstacle> {
        let (program, syntax) = (self.kernel.program, self.syntax);
        let is_named = syntax[call]
            .children
            .first()
            .is_some_and(|&name| syntax[syntax.stripped(name)].kind == Kind::Name);
        match (&program.callees(call)[..], self.kernel.calls.contents.bodies(call)) {
            (&[callee], &[helper])
                if is_named
                    && frames.len() < DEEPEST_CALL
                    && !syntax[callee].name.starts_with("operator")
                    && !program.has_specialisation(program.root(callee))
                    && program.parameters(helper).len() == syntax.arguments(call).len() =>
            {
                self.found.helper_calls.insert(call, helper);
                self.read(helper, &[frames, &[Frame { call, helper }]].concat())
            }
            _ => Err(format!("has one in `{}`, which is not one plain function", program.callee_name(call))),
        }
    }

    /// The registers that a translated instruction writes. Its result is a temporary, from which each is then assigned.
    fn targets(&mut self, call: NodeId) -> Result<Vec<NodeId>, Obstacle> {
        let (program, syntax) = (self.kernel.program, self.syntax);
        let temporary = program.context(call).1.filter(|&parent| syntax[parent].kind == Kind::Variable);
        let temporary =
            temporary.and_then(|variable| syntax[variable].declaration).ok_or(UNKNOWN_REGISTERS)?;
        let mut targets = Vec::new();
        for &name in program.uses(temporary) {
            let target = assigned_from(syntax, name).ok_or(UNKNOWN_REGISTERS)?;
            // An operand that is read too is worked on in a copy, which is assigned to it at the end.
            let copy = self.temporary_at(target, call).filter(|&copy| !is_reference(syntax, copy));
            let Some(copy) = copy.and_then(|copy| syntax[copy].declaration) else {
                targets.push(target);
                continue;
            };
            let last = *program.uses(copy).last().ok_or(UNKNOWN_REGISTERS)?;
            self.found.aliases.insert(copy);
            self.found.explained.extend([syntax.stripped(target), last]);
            targets
                .push(assigned_from(syntax, last).filter(|&outer| outer != target).ok_or(UNKNOWN_REGISTERS)?);
        }
        Ok(targets)
    }

    /// The definition of the variable that an expression names, if it belongs to the translation that holds `call`.
    fn temporary_at(&self, expression: NodeId, call: NodeId) -> Option<NodeId> {
        let syntax = self.syntax;
        let block_around = |node| syntax.ancestors(node).find(|&outer| syntax[outer].kind == Kind::Block);
        let name = Some(syntax.stripped(expression)).filter(|&name| syntax[name].kind == Kind::Name)?;
        let definition = syntax[syntax[name].declaration?].definition?;
        let is_ptx = operation(self.kernel.program, call).is_some_and(|name| !name.ends_with("_sync"));
        (is_ptx && block_around(definition) == block_around(call)).then_some(definition)
    }

    /// Follows an operand of `call` through subscripts, temporaries and parameters to its variable.
    fn element(&mut self, expression: NodeId, call: NodeId, frames: &[Frame]) -> Result<Element, Obstacle> {
        let (program, syntax) = (self.kernel.program, self.syntax);
        let node = syntax.stripped(expression);
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Subscript, &[array, index]) => {
                Ok(self.advanced(array, index, call, frames)?.dereferenced())
            }
            (Kind::Binary(operator), &[pointer, distance]) if operator == "+" => {
                self.advanced(pointer, distance, call, frames)
            }
            (Kind::Unary(operator), &[object]) if operator == "&" => {
                self.element(object, call, frames)?.address().ok_or(UNKNOWN_REGISTERS.to_owned())
            }
            (Kind::Call { arguments: 1 }, &[.., bits])
                if program.library_callee(node) == Some("__uint_as_float") =>
            {
                self.element(bits, call, frames)
            }
            (Kind::Name, _) => {
                let variable = syntax[node].declaration.ok_or(UNKNOWN_REGISTERS)?;
                self.found.explained.insert(node);
                if let Some(temporary) = self.temporary_at(node, call) {
                    self.found.aliases.insert(variable);
                    return self.element(
                        *syntax[temporary].children.last().ok_or(UNKNOWN_REGISTERS)?,
                        call,
                        frames,
                    );
                }
                let (Kind::Parameter, Some((frame, outer))) = (&syntax[variable].kind, frames.split_last())
                else {
                    return Ok(Element::whole(variable));
                };
                let parameters = program.parameters(frame.helper);
                let position =
                    parameters.iter().position(|&parameter| syntax[parameter].declaration == Some(variable));
                self.found.aliases.insert(variable);
                self.element(
                    syntax.arguments(frame.call)[position.ok_or(UNKNOWN_REGISTERS)?],
                    frame.call,
                    outer,
                )
            }
            _ => Err(UNKNOWN_REGISTERS.to_owned()),
        }
    }

    fn advanced(
        &mut self,
        pointer: NodeId,
        distance: NodeId,
        call: NodeId,
        frames: &[Frame],
    ) -> Result<Element, Obstacle> {
        if self.kernel.variations.of_node(distance) != Variation::None {
            return Err("picks an operand by an index that may differ between warps".to_owned());
        }
        Ok(self.element(pointer, call, frames)?.advanced(distance))
    }

    /// The first of the registers of one matrix.
    fn run_of(&mut self, registers: &[NodeId], call: NodeId, frames: &[Frame]) -> Result<Element, Obstacle> {
        let elements = registers.iter().map(|&register| self.element(register, call, frames));
        let elements = elements.collect::<Result<Vec<_>, _>>()?;
        let is_one_run = is_run(self.kernel.program, &elements);
        elements.into_iter().next().filter(|_| is_one_run).ok_or(UNKNOWN_REGISTERS.to_owned())
    }
}

/// The left side of the assignment that a node is part of.
fn assigned_from(syntax: &Syntax, node: NodeId) -> Option<NodeId> {
    syntax.ancestors(node).find_map(|outer| operands_of(syntax, outer, "=")).map(|[target, _]| target)
}

fn is_reference(syntax: &Syntax, variable: NodeId) -> bool {
    matches!(syntax.type_of(variable).kind, TypeKind::Reference(_))
}

/// The tree has no template arguments for a call in a template, so they are read from the text.
fn multiplies_halves_or_bytes(program: &Program<'_>, call: NodeId) -> bool {
    const OTHERS: [&str; 4] = ["tf32", "double", "e4m3", "e5m2"];
    super::edits::callee_text(program, call)
        .is_some_and(|callee| !words_in(callee.text).any(|word| OTHERS.contains(&word)))
}
