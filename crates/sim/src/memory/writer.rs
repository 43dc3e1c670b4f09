//! Which kernel last wrote a byte, and as part of what type.

use serde::{Deserialize, Serialize};
use waveport_llvm::Scalar;

/// The type of a value that a kernel stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ElementType {
    /// Also bytes that were copied without a type.
    Int8,
    Int16,
    Int32,
    Int64,
    Half,
    BFloat16,
    Float,
    Double,
}

impl ElementType {
    const ALL: [ElementType; 8] = {
        use ElementType::*;
        [Int8, Int16, Int32, Int64, Half, BFloat16, Float, Double]
    };

    /// The size of one element.
    pub fn bytes(self) -> usize {
        match self {
            ElementType::Int8 => 1,
            ElementType::Int16 | ElementType::Half | ElementType::BFloat16 => 2,
            ElementType::Int32 | ElementType::Float => 4,
            ElementType::Int64 | ElementType::Double => 8,
        }
    }

    /// The value of an element with these bits, if the type is a floating-point one.
    pub fn float_value(self, bits: u64) -> Option<f64> {
        match self {
            ElementType::Half => Some(half::f16::from_bits(bits as u16).into()),
            ElementType::BFloat16 => Some(half::bf16::from_bits(bits as u16).into()),
            ElementType::Float => Some(f32::from_bits(bits as u32).into()),
            ElementType::Double => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub(crate) fn of(scalar: Scalar) -> ElementType {
        match scalar {
            Scalar::Int(16) => ElementType::Int16,
            Scalar::Int(32) => ElementType::Int32,
            Scalar::Int(64 | 128) => ElementType::Int64,
            Scalar::Int(_) => ElementType::Int8,
            Scalar::Half => ElementType::Half,
            Scalar::BFloat => ElementType::BFloat16,
            Scalar::Float => ElementType::Float,
            Scalar::Double => ElementType::Double,
        }
    }
}

/// A kernel's number on the device, from 1, with an element type in the low three bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct WriterId(pub(super) u16);

impl WriterId {
    pub const HOST: WriterId = WriterId(0);
    pub const UNSET: WriterId = WriterId(1);
    /// Kernels past this many share the last number.
    pub const MAX_KERNEL: usize = (u16::MAX >> 3) as usize - 1;

    pub fn new(kernel: usize, element: ElementType) -> WriterId {
        WriterId((kernel.min(WriterId::MAX_KERNEL) as u16 + 1) << 3 | element as u16)
    }

    pub fn kernel_and_type(self) -> Option<(usize, ElementType)> {
        Some((usize::from(self.0 >> 3).checked_sub(1)?, ElementType::ALL[usize::from(self.0 & 7)]))
    }
}
