//! The types of number that a buffer can hold.

use half::{bf16, f16};
use serde::Deserialize;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Element {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

/// One element's value.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Number {
    #[strum(to_string = "{0}")]
    Integer(i128),
    #[strum(to_string = "{0:?}")]
    Float(f64),
}

impl Number {
    pub fn as_float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl Element {
    pub fn bytes(self) -> usize {
        use Element::*;
        match self {
            I8 | U8 => 1,
            I16 | U16 | F16 | Bf16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    /// `None` for a floating-point type.
    pub fn range(self) -> Option<RangeInclusive<i128>> {
        use Element::*;
        let count = 1i128 << (8 * self.bytes());
        match self {
            I8 | I16 | I32 | I64 => Some(-count / 2..=count / 2 - 1),
            U8 | U16 | U32 | U64 => Some(0..=count - 1),
            F16 | Bf16 | F32 | F64 => None,
        }
    }

    /// The step from 1 to the next value of a floating-point type.
    pub fn epsilon(self) -> f64 {
        match self {
            Self::F16 => f16::EPSILON.into(),
            Self::Bf16 => bf16::EPSILON.into(),
            Self::F32 => f32::EPSILON.into(),
            _ => f64::EPSILON,
        }
    }

    /// An integer type takes only an integer, and keeps its low bits.
    pub fn encode(self, number: Number) -> impl Iterator<Item = u8> {
        let bits = match (self, number) {
            (Self::F16, _) => f16::from_f64(number.as_float()).to_bits().into(),
            (Self::Bf16, _) => bf16::from_f64(number.as_float()).to_bits().into(),
            (Self::F32, _) => (number.as_float() as f32).to_bits().into(),
            (Self::F64, _) | (_, Number::Float(_)) => number.as_float().to_bits(),
            (_, Number::Integer(value)) => value as u64,
        };
        bits.to_le_bytes().into_iter().take(self.bytes())
    }

    pub fn decode(self, bytes: &[u8]) -> Number {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match (self, self.range()) {
            (_, Some(range)) if range.contains(&bits.into()) => Number::Integer(bits.into()),
            (_, Some(range)) => Number::Integer(i128::from(bits) + 2 * range.start()),
            (Self::F16, _) => Number::Float(f16::from_bits(bits as u16).into()),
            (Self::Bf16, _) => Number::Float(bf16::from_bits(bits as u16).into()),
            (Self::F32, _) => Number::Float(f32::from_bits(bits as u32).into()),
            _ => Number::Float(f64::from_bits(bits)),
        }
    }
}
