//! The asm statement's C++ operands.
//!
//! Instructions are emitted with a mark for each. `settle` then puts the user's own expression there
//! wherever that means the same, and a variable elsewhere: asm reads all its inputs first, writes its
//! outputs last, and evaluates each expression once.

use super::step::{BASE_HEADER, Place};
use super::{Line, instructions};
use crate::asm::ptx::{Expression, Instruction, Item, Register, Type};
use crate::asm::refusal::Refusal;
use crate::asm::statement::{Constraint, Operand};
use std::collections::BTreeSet;

struct Slot<'a> {
    operand: &'a Operand,
    /// `None` for a constant.
    ty: Option<Type>,
    /// The input tied to this output.
    start: Option<&'a Operand>,
    /// The slot that a tied input stands for, else its own index.
    alias: usize,
    /// Whether the instructions work on a variable of the register's own type.
    is_copied: bool,
}

pub struct Operands<'a> {
    slots: Vec<Slot<'a>>,
    /// Starts the name of every variable. No operand has it in its text.
    pub prefix: String,
    /// Whether a 64-bit operand may be a pointer.
    pub may_hold_pointers: bool,
    pub is_one_step: bool,
    /// The operands that no guard or branch can leave unwritten.
    always_written: Vec<usize>,
    /// Whether memory may change between the first reading of an operand and the last.
    changes_memory: bool,
}

fn mark(index: usize) -> String {
    format!("\u{1}{index}\u{2}")
}

fn written_operands(instruction: &Instruction) -> Vec<usize> {
    let has_result =
        !matches!(instruction.opcode.as_str(), "bar" | "barrier" | "nanosleep") || instruction.has("red");
    let result =
        instruction.operands.first().filter(|first| has_result && !matches!(first, Expression::Address(_)));
    let index =
        |register: &Register| if let Register::Operand(index) = register { Some(*index) } else { None };
    result.into_iter().flat_map(Expression::registers).filter_map(index).collect()
}

impl<'a> Operands<'a> {
    pub fn new(operands: &'a [Operand], items: &[Item]) -> Result<Self, Refusal> {
        let is_any = |opcodes: &[&str]| {
            instructions(items).any(|it| opcodes.contains(&it.opcode.as_str()) && !it.has("cc"))
        };
        let is_straight =
            !is_any(&["bra"]) && instructions(items).all(|instruction| instruction.guard.is_none());
        let is_one_step = is_straight && instructions(items).count() <= 1;
        let written: Vec<_> = instructions(items).flat_map(written_operands).collect();
        let certain = instructions(items).take_while(|it| it.opcode != "bra").filter(|it| it.guard.is_none());
        let always_written = certain.flat_map(written_operands).collect();
        let mut slots: Vec<Slot<'a>> = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            let (ty, alias) = match operand.constraint()? {
                Constraint::Register(ty) => (Some(ty), index),
                Constraint::Immediate => (None, index),
                Constraint::Tied(output) => {
                    let missing = || {
                        Refusal::untranslated(format!(
                            "an input is tied to %{output}, which is not an output"
                        ))
                    };
                    let slot =
                        slots.get_mut(output).filter(|slot| slot.operand.is_output).ok_or_else(missing)?;
                    (slot.start, slot.is_copied) = (Some(operand), true);
                    (None, output)
                }
            };
            let is_direct_output =
                is_one_step && (operand.is_pure || !operand.is_read()) && !is_entangled(operands, index);
            let is_copied =
                ty.is_some() && if operand.is_output { !is_direct_output } else { written.contains(&index) };
            slots.push(Slot { operand, ty, start: None, alias, is_copied });
        }
        let mut prefix = "ptx_".to_owned();
        while operands.iter().any(|operand| operand.text.contains(&prefix)) {
            prefix.insert(prefix.len() - 1, 'x');
        }
        Ok(Self {
            slots,
            prefix,
            may_hold_pointers: is_any(&[
                "mov", "ld", "ldu", "st", "atom", "cvta", "cvt", "add", "sub", "mad", "and", "or", "xor",
                "selp", "slct", "setp", "match", "shr",
            ]),
            is_one_step,
            always_written,
            changes_memory: is_any(&["atom", "red", "bra"])
                || !is_one_step
                    && is_any(&[
                        "st", "stmatrix", "cp", "sust", "bar", "barrier", "mbarrier", "fence", "membar",
                    ]),
        })
    }

    pub fn place(&self, index: usize) -> Result<Place, String> {
        let index =
            self.slots.get(index).ok_or(format!("uses %{index}, which the statement does not have"))?.alias;
        let slot = &self.slots[index];
        let is_float = slot.ty.is_some_and(Type::is_real);
        Ok(Place { text: mark(index), ty: slot.ty, is_exact: slot.is_copied || is_float })
    }

    /// Replaces the marks in `body`. Returns the lines that go before it and after it.
    pub fn settle(
        &mut self,
        body: &mut [Line],
        headers: &mut BTreeSet<&'static str>,
    ) -> (Vec<String>, Vec<String>) {
        let code: String = body.iter().map(|line| line.code.as_str()).collect();
        let is_conditional = ["?", "&&", "||"].iter().any(|operator| code.contains(operator));
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (index, slot) in self.slots.iter().enumerate().filter(|(index, slot)| slot.alias == *index) {
            let (operand, variable) = (slot.operand, format!("{}{index}", self.prefix));
            let uses = code.matches(&mark(index)).count();
            let is_used_once = self.is_one_step && uses == 1 && (operand.is_output || !is_conditional);
            let is_stable = operand.is_pure && (self.is_one_step && body.len() == 1 || !self.changes_memory);
            let is_direct = slot.ty.is_none()
                || is_used_once && body.len() == 1
                || is_stable
                || operand.is_output && is_used_once;
            match slot.ty.filter(|_| slot.is_copied) {
                Some(ty) => self.copy(index, ty, &variable, &mut before, &mut after),
                None if is_direct => {
                    body.iter_mut()
                        .for_each(|line| line.code = substitute(&line.code, &mark(index), operand));
                    continue;
                }
                None if uses == 0 => before.push(format!("(void)({});", operand.text)),
                None if operand.is_output => {
                    before.push(format!("auto &{variable} = {};", bracketed(operand)))
                }
                None => before.push(format!("const auto {variable} = {};", as_argument(operand))),
            }
            body.iter_mut().for_each(|line| line.code = line.code.replace(&mark(index), &variable));
        }
        headers.extend(after.iter().any(|line| line.starts_with("wp_ptx::")).then_some(BASE_HEADER));
        (before, after)
    }

    fn copy(
        &self,
        index: usize,
        ty: Type,
        variable: &str,
        before: &mut Vec<String>,
        after: &mut Vec<String>,
    ) {
        let (operand, start) = (self.slots[index].operand, self.slots[index].start);
        let may_be_pointer = ty == Type::U64 && self.may_hold_pointers;
        let all: Vec<_> = self.slots.iter().map(|slot| slot.operand).collect();
        let mut target = bracketed(operand);
        if operand.is_output && (!operand.is_pure || is_entangled(all, index)) {
            before.push(format!("auto &{variable}_out = {target};"));
            target = format!("{variable}_out");
        }
        // An output that a guard or a branch leaves unwritten keeps its value, as it tends to under nvcc.
        let initial = match start {
            Some(input) => as_argument(input),
            None if operand.is_read() || !self.always_written.contains(&index) => target.clone(),
            None => "0".to_owned(),
        };
        let initial = if may_be_pointer && initial != "0" { format!("uint64_t({initial})") } else { initial };
        before.push(format!("{} {variable} = {initial};", ty.cpp()));
        after.extend(operand.is_output.then(|| {
            if may_be_pointer {
                format!("wp_ptx::assign({target}, {variable});")
            } else {
                format!("{target} = {variable};")
            }
        }));
    }
}

/// Whether the place that an output names depends on another output, as in `"=r"(i), "=r"(a[i])`.
fn is_entangled<'a>(operands: impl IntoIterator<Item = &'a Operand> + Clone, index: usize) -> bool {
    let words = |text: &'a str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
    };
    let own = operands.clone().into_iter().nth(index).map(|operand| words(&operand.text)).unwrap_or_default();
    let mut others =
        operands.into_iter().enumerate().filter(|(other, operand)| *other != index && operand.is_output);
    others.any(|(_, other)| {
        let part = words(&other.text);
        !part.is_empty() && own.windows(part.len()).any(|window| window == part)
    })
}

fn bracketed(operand: &Operand) -> String {
    if operand.is_primary { operand.text.clone() } else { format!("({})", operand.text) }
}

fn as_argument(operand: &Operand) -> String {
    if operand.text.contains(',') { bracketed(operand) } else { operand.text.clone() }
}

/// Leaves out the brackets where the mark is a whole argument.
fn substitute(code: &str, mark: &str, operand: &Operand) -> String {
    let mut parts = code.split(mark);
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_argument = (result.ends_with('(') || result.ends_with(", ")) && part.starts_with([',', ')']);
        result += &if is_argument { as_argument(operand) } else { bracketed(operand) };
        result += part;
    }
    result
}
