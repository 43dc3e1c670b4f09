//! Finds the shuffles in a kernel's flow.

use waveport_ir::flow::{Detail, Flow, Operation, Value, ValueId};

/// In the order of `shuffle_kind` in the support header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    Index,
    Up,
    Down,
    Butterfly,
}

impl Direction {
    /// From what follows `shfl` in a function's name.
    pub fn named(ending: &str) -> Option<Self> {
        Some(match ending.strip_suffix("_sync").unwrap_or(ending) {
            "" => Self::Index,
            "_up" => Self::Up,
            "_down" => Self::Down,
            "_xor" => Self::Butterfly,
            _ => return None,
        })
    }
}

pub struct Shuffle<'a> {
    pub direction: Direction,
    /// A struct comes in several parts, or by its address.
    pub parts: &'a [ValueId],
    pub operand: ValueId,
    pub width: ValueId,
    /// The first letter of the type's mangled name.
    type_code: char,
}

impl<'a> Shuffle<'a> {
    pub fn of(value: &'a Value) -> Option<Self> {
        let Detail::Call(symbol) = &value.detail else { return None };
        let (direction, type_code, operands) = match &value.operation {
            // The user's own overloads have the same names, but not this type of result.
            Operation::WarpSync(name) if symbol.contains("8promotedI") => {
                let direction = Direction::named(name.strip_prefix("__shfl")?)?;
                (direction, symbol.split_once("_syncI")?.1.chars().next()?, value.operands.get(1..)?)
            }
            Operation::Varying => {
                let rest = symbol.strip_prefix("_ZN8waveport6detail13shuffle_lanesI")?;
                let mut letters = rest.split_once("shuffle_kindE")?.1.chars();
                let directions = [Direction::Index, Direction::Up, Direction::Down, Direction::Butterfly];
                (
                    *directions.get(letters.next()?.to_digit(4)? as usize)?,
                    letters.nth(1)?,
                    &value.operands[..],
                )
            }
            _ => return None,
        };
        let &[ref parts @ .., operand, width] = operands else { return None };
        Some(Self { direction, parts, operand, width, type_code })
    }

    pub fn all(flow: &'a Flow) -> impl Iterator<Item = (ValueId, Self)> {
        flow.values.iter().enumerate().filter_map(|(id, value)| Some((id, Self::of(value)?)))
    }

    pub fn moves_float(&self) -> bool {
        matches!(self.type_code, 'f' | 'd')
    }

    /// Of 32 or 64 bits.
    pub fn moves_integer(&self) -> bool {
        matches!(self.type_code, 'i' | 'j' | 'l' | 'm' | 'x' | 'y')
    }
}
