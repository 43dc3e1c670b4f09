//! How numbers lie in memory.

use half::{bf16, f16};
use rustfft::num_complex::Complex64;
use std::ffi::c_int;

/// A real number, or a part of a complex one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Int8,
    Int32,
    Int64,
    Half,
    BFloat16,
    Float,
    Double,
}

impl Element {
    fn bytes(self) -> usize {
        match self {
            Element::Int8 => 1,
            Element::Half | Element::BFloat16 => 2,
            Element::Int32 | Element::Float => 4,
            Element::Int64 | Element::Double => 8,
        }
    }

    fn decode(self, bytes: &[u8]) -> f64 {
        fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
            *bytes.first_chunk().expect("the caller has a whole element")
        }
        match self {
            Element::Int8 => i8::from_le_bytes(first(bytes)).into(),
            Element::Int32 => i32::from_le_bytes(first(bytes)).into(),
            Element::Int64 => i64::from_le_bytes(first(bytes)) as f64,
            Element::Half => f16::from_le_bytes(first(bytes)).into(),
            Element::BFloat16 => bf16::from_le_bytes(first(bytes)).into(),
            Element::Float => f32::from_le_bytes(first(bytes)).into(),
            Element::Double => f64::from_le_bytes(first(bytes)),
        }
    }

    /// Integers wrap, as sums on the GPU do.
    fn encode(self, value: f64, into: &mut Vec<u8>) {
        match self {
            Element::Int8 => into.push(value as i64 as u8),
            Element::Int32 => into.extend((value as i64 as i32).to_le_bytes()),
            Element::Int64 => into.extend((value as i64).to_le_bytes()),
            Element::Half => into.extend(f16::from_f64(value).to_le_bytes()),
            Element::BFloat16 => into.extend(bf16::from_f64(value).to_le_bytes()),
            Element::Float => into.extend((value as f32).to_le_bytes()),
            Element::Double => into.extend(value.to_le_bytes()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub element: Element,
    pub is_complex: bool,
}

/// The formats, by the letters that BLAS has for them.
pub const S: Format = Format::real(Element::Float);
pub const D: Format = Format::real(Element::Double);
pub const C: Format = S.complex();
pub const Z: Format = D.complex();
pub const H: Format = Format::real(Element::Half);
pub const BFLOAT16: Format = Format::real(Element::BFloat16);
pub const INT8: Format = Format::real(Element::Int8);
pub const INT32: Format = Format::real(Element::Int32);
pub const INT64: Format = Format::real(Element::Int64);

impl Format {
    /// The format with this `hipDataType`.
    pub fn of_data_type(data_type: c_int) -> Option<Format> {
        Some(match data_type {
            0 => S,
            1 => D,
            2 => H,
            3 => INT8,
            4 => C,
            5 => Z,
            6 => H.complex(),
            10 => INT32,
            14 => BFLOAT16,
            _ => return None,
        })
    }

    pub const fn real(element: Element) -> Format {
        Format { element, is_complex: false }
    }

    pub const fn complex(self) -> Format {
        Format { is_complex: true, ..self }
    }

    pub fn bytes(self) -> usize {
        self.element.bytes() << usize::from(self.is_complex)
    }

    pub fn decode(self, bytes: &[u8]) -> Complex64 {
        let imaginary =
            if self.is_complex { self.element.decode(&bytes[self.element.bytes()..]) } else { 0.0 };
        Complex64::new(self.element.decode(bytes), imaginary)
    }

    pub fn encode(self, value: Complex64, into: &mut Vec<u8>) {
        self.element.encode(value.re, into);
        if self.is_complex {
            self.element.encode(value.im, into);
        }
    }
}
