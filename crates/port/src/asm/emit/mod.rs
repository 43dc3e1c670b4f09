//! Turns the PTX of one asm statement into C++.

mod barriers;
mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
pub(super) mod matrix;
mod memory;
mod operands;
mod registers;
mod step;
mod textures;
mod video;
mod warp;

use super::ptx::{self, Declaration, Instruction, Item, Register};
use super::refusal::Refusal;
use super::statement::Statement;
use operands::Operands;
use registers::Registers;
use std::collections::{BTreeMap, BTreeSet};
use step::Step;
use waveport_ir::FindingId;
use waveport_ir::flow::UNSUPPORTED_TENSOR_CORE;

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub code: String,
    /// The instruction that starts here.
    pub ptx: Option<String>,
}

impl From<String> for Line {
    fn from(code: String) -> Self {
        Self { code, ptx: None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Translation {
    /// Declarations of registers that later statements use.
    pub outer: Vec<String>,
    pub lines: Vec<Line>,
    /// Whether it is one expression statement, which needs no braces.
    pub is_expression: bool,
    pub headers: BTreeSet<&'static str>,
    pub warnings: Vec<Refusal>,
}

impl Translation {
    pub fn has_same_code(&self, other: &Self) -> bool {
        self.outer == other.outer
            && self.lines.iter().map(|line| &line.code).eq(other.lines.iter().map(|line| &line.code))
    }
}

/// What the asm statements of one file hand to each other. A first pass over the file fills it in.
#[derive(Default)]
pub struct Shared {
    /// The registers that some statement uses without declaring them.
    borrowed: BTreeSet<String>,
    /// The declarations still in force at the end of their statements, latest last.
    lasting: Vec<Declaration>,
    /// The variables of borrowed registers, by C++ scope and `#if` branch, with `closed` as it then stood.
    declared: BTreeMap<(usize, Option<usize>, String), usize>,
    /// How many braces have been closed by other statements than opened them.
    closed: usize,
    /// Whether some statement reads a carry that another has set.
    carry_crosses: bool,
}

impl Shared {
    /// Whether a second pass would translate differently. Prepares for it.
    pub fn restart(&mut self) -> bool {
        self.declared.clear();
        self.carry_crosses || !self.borrowed.is_empty()
    }
}

/// Where a statement stands in the C++.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// Whether `return` would end the thread.
    pub is_in_kernel: bool,
    /// Whether it is marked volatile, or has no outputs.
    pub is_volatile: bool,
    /// The directive that opens its innermost `#if` branch.
    pub branch: Option<usize>,
    /// The enclosing braces, if a declaration could stand here.
    pub scope: Option<usize>,
}

fn instructions(items: &[Item]) -> impl Iterator<Item = &Instruction> + Clone {
    items
        .iter()
        .filter_map(|item| if let Item::Instruction(instruction) = item { Some(instruction) } else { None })
}

pub fn translate(
    statement: &Statement,
    context: Context,
    shared: &mut Shared,
) -> Result<Translation, Refusal> {
    let names: Vec<_> = statement.operands.iter().map(|operand| operand.name.as_deref()).collect();
    let items = ptx::parse(&statement.text, &names)
        .map_err(|cause| Refusal::untranslated(format!("this PTX cannot be read: {cause}")))?;
    if let Some(refusal) = instructions(&items).find_map(Refusal::of_hardware) {
        return if refusal.id == FindingId::TensorCore {
            Ok(stand_in(statement, refusal))
        } else {
            Err(refusal)
        };
    }
    note_borrowed(&items, shared);

    let mut operands = Operands::new(&statement.operands, &items)?;
    let mut translation = Translation::default();
    let mut registers = Registers::new(&operands.prefix, &items, shared);
    let (mut body, mut temporaries) = (Vec::new(), 0);
    for item in &items {
        match item {
            Item::Open => registers.open(),
            Item::Close => registers.close(),
            Item::Declaration(declaration) => registers.declare(declaration),
            Item::Label(name) => {
                body.push(Line::from(format!("{}:;", registers.label(name).map_err(Refusal::untranslated)?)))
            }
            Item::Instruction(instruction) => {
                let step = Step::new(
                    instruction,
                    context,
                    &operands,
                    &mut registers,
                    &mut translation,
                    &mut temporaries,
                );
                let failed = |cause| Refusal::untranslated(format!("`{}` {cause}", instruction.name()));
                body.extend(step.run().map_err(failed)?);
            }
        }
    }
    let labels = registers.label_declaration();
    let (outer, mut locals) = registers.finish(context)?;
    let carry = carry_declaration(&items, &operands.prefix, shared);
    locals.extend(carry.filter(|_| !operands.is_one_step));
    let (before, after) = operands.settle(&mut body, &mut translation.headers);
    if items.is_empty() {
        // An empty statement is there to keep the compiler from moving code across it.
        body.push(Line::from("__atomic_signal_fence(__ATOMIC_SEQ_CST);".to_owned()));
    }

    translation.outer = outer;
    translation.lines = labels.into_iter().chain(before).chain(locals).map(Line::from).collect();
    translation.lines.extend(body.into_iter().chain(after.into_iter().map(Line::from)));
    if instructions(&items).next().is_none() && !items.is_empty() {
        translation.lines.push(Line { code: String::new(), ptx: Some(on_one_line(statement)) });
    }
    let is_simple = |code: &str| code.ends_with(';') && !code.starts_with("if (");
    translation.is_expression =
        matches!(&translation.lines[..], [line] if line.ptx.is_some() && is_simple(&line.code));
    Ok(translation)
}

/// Libraries keep helpers for every generation of tensor cores, so this call is an error only if a kernel reaches it.
fn stand_in(statement: &Statement, refusal: Refusal) -> Translation {
    Translation {
        lines: vec![Line {
            code: format!("{UNSUPPORTED_TENSOR_CORE}();"),
            ptx: Some(on_one_line(statement)),
        }],
        is_expression: true,
        headers: BTreeSet::from(["waveport/matrix.h"]),
        warnings: vec![refusal],
        ..Translation::default()
    }
}

fn on_one_line(statement: &Statement) -> String {
    statement.text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn note_borrowed(items: &[Item], shared: &mut Shared) {
    let is_own = |name: &str| {
        items.iter().any(|item| match item {
            Item::Declaration(declaration) => declaration.declares(name),
            Item::Label(label) => label == name,
            _ => false,
        })
    };
    let operands =
        instructions(items).flat_map(|instruction| instruction.operands.iter().chain(&instruction.guard));
    for register in operands.flat_map(ptx::Expression::registers) {
        match register {
            Register::Named(name) if !is_own(name) && name != "_" && !warp::is_special(name) => {
                shared.borrowed.insert(name.clone());
            }
            _ => {}
        }
    }
}

/// The carry is a local variable where the chain is known to start and end in this statement.
fn carry_declaration(items: &[Item], prefix: &str, shared: &mut Shared) -> Option<String> {
    let reads = |instruction: &Instruction| matches!(instruction.opcode.as_str(), "addc" | "subc" | "madc");
    let mut chain = instructions(items).filter(|instruction| reads(instruction) || instruction.has("cc"));
    let (last, first) = (chain.clone().last()?, chain.next()?);
    let may_be_skipped =
        first.guard.is_some() || instructions(items).any(|instruction| instruction.opcode == "bra");
    shared.carry_crosses |= reads(first) || may_be_skipped;
    Some(if shared.carry_crosses || last.has("cc") {
        format!("bool &{prefix}carry = wp_ptx::thread_carry();")
    } else {
        format!("bool {prefix}carry = false;")
    })
}
