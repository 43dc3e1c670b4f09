//! The syntax of the PTX in an asm statement.

mod expression;
mod lexer;
mod parser;
mod types;

pub use expression::{Constant, Expression};
pub use parser::{evaluate, parse};
pub use types::{Kind, Type};

/// A register: one of the asm statement's operands, or one that PTX names.
#[derive(Clone, Debug, PartialEq)]
pub enum Register {
    Operand(usize),
    Named(String),
}

#[derive(Debug)]
pub struct Instruction {
    pub guard: Option<Expression>,
    pub opcode: String,
    /// Without their dots.
    pub modifiers: Vec<String>,
    pub operands: Vec<Expression>,
    /// As written, on one line.
    pub text: String,
}

impl Instruction {
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|own| own == modifier)
    }

    /// The opcode with its modifiers.
    pub fn name(&self) -> String {
        self.modifiers.iter().fold(self.opcode.clone(), |name, modifier| format!("{name}.{modifier}"))
    }
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub ty: Type,
    /// `t<4>` declares `t0` to `t3`.
    pub count: Option<u64>,
    /// 2 or 4 for a vector register.
    pub lanes: usize,
}

impl Declaration {
    pub fn declares(&self, name: &str) -> bool {
        match (name.strip_prefix(&self.name), self.count) {
            (Some(rest), None) => rest.is_empty(),
            (Some(rest), Some(count)) => rest.parse().is_ok_and(|index: u64| index < count),
            (None, _) => false,
        }
    }
}

#[derive(Debug)]
pub enum Item {
    Open,
    Close,
    Label(String),
    Declaration(Declaration),
    Instruction(Instruction),
}
