//! Conversions between number types, and arithmetic in a chosen rounding mode.

use half::{bf16, f16};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use waveport_llvm::{Opcode, Scalar, Value, ValueKind};

use super::builder::Builder;
use super::function::Decoder;
use super::instruction::Call;
use super::{Decoded, integer, mask, sign_extend};
use crate::code::{Bank, Purity, Reg};
use crate::exec::lanes;

/// The exact value of a floating-point number's bits.
pub(super) fn to_f64(ty: Scalar, bits: u128) -> f64 {
    match ty {
        Scalar::Half => f16::from_bits(bits as u16).into(),
        Scalar::BFloat => bf16::from_bits(bits as u16).into(),
        Scalar::Float => f32::from_bits(bits as u32).into(),
        Scalar::Double | Scalar::Int(_) => f64::from_bits(bits as u64),
    }
}

/// The bits of the nearest number of type `ty`, ties to even.
pub(super) fn from_f64(ty: Scalar, value: f64) -> u128 {
    // Rounding to odd on the way keeps the second rounding from seeing a false tie.
    let odd = || {
        let nearest = value as f32;
        if f64::from(nearest) == value || value.is_nan() {
            return nearest;
        }
        f32::from_bits((nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs())) | 1)
    };
    match ty {
        Scalar::Half => f16::from_f32(odd()).to_bits().into(),
        Scalar::BFloat => bf16::from_f32(odd()).to_bits().into(),
        Scalar::Float => (value as f32).to_bits().into(),
        Scalar::Double | Scalar::Int(_) => value.to_bits().into(),
    }
}

pub(super) fn change_precision(b: &mut Builder, from: Scalar, to: Scalar, x: Reg) -> Reg {
    match (from, to) {
        _ if from == to => x,
        (Scalar::Float, Scalar::Double) => b.map1(x, |x: f32| f64::from(x)),
        (Scalar::Double, Scalar::Float) => b.map1(x, |x: f64| x as f32),
        (Scalar::BFloat, Scalar::Float) => b.map1(x, |x: u32| x << 16),
        (Scalar::Float, Scalar::BFloat) => b.map1(x, |x: f32| u32::from(bf16::from_f32(x).to_bits())),
        (Scalar::Half, Scalar::Float) => b.map1(x, |x: u32| f16::from_bits(x as u16).to_f32_const()),
        (Scalar::Float, Scalar::Half) => b.map1(x, |x: f32| u32::from(f16::from_f32_const(x).to_bits())),
        _ => b.per_lane(to.bits(), [x], move |[x]| from_f64(to, to_f64(from, x))),
    }
}

/// Saturates, and turns NaN into 0, as the hardware's conversions do.
pub(super) fn float_to_int(value: f64, bits: u32, signed: bool) -> u128 {
    let max = (mask(bits) >> 1) as i128;
    if signed { (value as i128).clamp(-max - 1, max) as u128 } else { (value as u128).min(mask(bits)) }
}

/// A cast as AMD's back end builds it from the hardware's conversions to 16 and 32 bits, which decides what a
/// value out of range gives. The caller keeps the low `bits` bits.
fn lowered_float_to_int(from: Scalar, value: f64, bits: u32, signed: bool) -> u128 {
    const WORD: f64 = (1u64 << 32) as f64;
    let in_words = |value: f64, signed: bool| {
        let high = (value.trunc() / WORD).floor();
        float_to_int(high, 32, signed) << 32 | float_to_int(high.mul_add(-WORD, value.trunc()), 32, false)
    };
    match (from, bits) {
        // A byte is the low part of a signed conversion, even if it is unsigned itself.
        (Scalar::Half, ..=16) => float_to_int(value, 16, signed || bits < 16),
        (Scalar::Half, ..=64) | (_, ..=32) => float_to_int(value, 32, signed || bits < 16),
        (Scalar::Double, ..=64) => in_words(value, signed),
        (_, ..=64) if signed && value.is_sign_negative() => in_words(-value, false).wrapping_neg(),
        // In single precision, the low word of a negative number is rounded.
        (_, ..=64) if value < 0.0 => float_to_int((value.trunc().rem_euclid(WORD) as f32).into(), 32, false),
        (_, ..=64) => in_words(value, false),
        _ => float_to_int(value, bits, signed),
    }
}

pub(super) fn cast(b: &mut Builder, opcode: Opcode, from: Scalar, to: Scalar, x: Reg) -> Reg {
    use {Opcode::*, Scalar::Int};
    let signed = matches!(opcode, LLVMSExt | LLVMFPToSI | LLVMSIToFP);
    match (from, to, signed) {
        (Int(from), Int(to), _) => integer::resize(b, x, from, to, signed),
        (Int(bits @ ..32), _, _) => {
            let widened = integer::resize(b, x, bits, 32, signed);
            cast(b, LLVMSIToFP, Int(32), to, widened)
        }
        (Int(32), Scalar::Float, true) => b.map1(x, |x: i32| x as f32),
        (Int(32), Scalar::Float, false) => b.map1(x, |x: u32| x as f32),
        (Int(32), Scalar::Double, true) => b.map1(x, |x: i32| f64::from(x)),
        (Int(32), Scalar::Double, false) => b.map1(x, |x: u32| f64::from(x)),
        (Int(64), Scalar::Float, true) => b.map1(x, |x: i64| x as f32),
        (Int(64), Scalar::Float, false) => b.map1(x, |x: u64| x as f32),
        (Int(64), Scalar::Double, true) => b.map1(x, |x: i64| x as f64),
        (Int(64), Scalar::Double, false) => b.map1(x, |x: u64| x as f64),
        (Int(bits), _, _) => {
            b.per_lane(to.bits(), [x], move |[x]| int_to_float(to, x, bits, signed, Round::NearestTiesToEven))
        }
        (Scalar::Float, Int(32), true) => b.map1(x, |x: f32| x as i32),
        (Scalar::Double, Int(32), true) => b.map1(x, |x: f64| x as i32),
        (_, Int(bits), _) => {
            b.per_lane(bits, [x], move |[x]| lowered_float_to_int(from, to_f64(from, x), bits, signed))
        }
        _ => change_precision(b, from, to, x),
    }
}

/// Evaluates `$body` with `$soft` naming the software float of the same format as `$ty`.
macro_rules! with_soft_float {
    ($ty:expr, $soft:ident => $body:expr) => {
        match $ty {
            Scalar::Half => {
                type $soft = Half;
                $body
            }
            Scalar::BFloat => {
                type $soft = BFloat;
                $body
            }
            Scalar::Float => {
                type $soft = Single;
                $body
            }
            Scalar::Double | Scalar::Int(_) => {
                type $soft = Double;
                $body
            }
        }
    };
}

fn int_to_float(to: Scalar, x: u128, bits: u32, signed: bool, round: Round) -> u128 {
    with_soft_float!(to, F => {
        let soft =
            if signed { F::from_i128_r(sign_extend(x, bits), round) } else { F::from_u128_r(x, round) };
        soft.value.to_bits()
    })
}

pub(super) fn round_to(to: Scalar, value: f64, round: Round) -> u128 {
    let exact = Double::from_bits(value.to_bits().into());
    with_soft_float!(to, F => FloatConvert::<F>::convert_r(exact, round, &mut false).value.to_bits())
}

type Rounded = fn(Scalar, Scalar, [u128; 3], Round) -> u128;

fn rounded_operation(name: &str) -> Option<Rounded> {
    macro_rules! soft {
        ($method:ident $(, $operand:literal)*) => {
            |_, ty, x, round| with_soft_float!(ty, F => {
                F::from_bits(x[0]).$method($(F::from_bits(x[$operand]),)* round).value.to_bits()
            })
        };
    }
    Some(match name {
        "fadd" => soft!(add_r, 1),
        "fsub" => soft!(sub_r, 1),
        "fmul" => soft!(mul_r, 1),
        "fdiv" => soft!(div_r, 1),
        "fma" | "fmuladd" => soft!(mul_add_r, 1, 2),
        "fptrunc" | "fpext" => |from, to, x, round| round_to(to, to_f64(from, x[0]), round),
        "sitofp" => |from, to, x, round| int_to_float(to, x[0], from.bits(), true, round),
        "uitofp" => |from, to, x, round| int_to_float(to, x[0], from.bits(), false, round),
        _ => return None,
    })
}

/// By the value of a rounding field of the MODE register.
const MODE_ROUNDING: [Round; 4] =
    [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero];

impl<'m> Decoder<'_, 'm> {
    /// `llvm.experimental.constrained.NAME`, which rounds as the MODE register says, and
    /// `llvm.fptrunc.round`, which names its rounding.
    pub fn constrained(&mut self, call: &Call<'m>, name: &str, from: Scalar) -> Decoded<Vec<Reg>> {
        let operation = rounded_operation(name).ok_or_else(|| call.unsupported())?;
        let to = self.scalar(call.value)?;
        let (notes, operands): (Vec<Value>, Vec<Value>) = call
            .arguments
            .iter()
            .partition(|argument| argument.kind() == ValueKind::LLVMMetadataAsValueValueKind);
        let named = notes.first().filter(|_| call.name == "llvm.fptrunc.round").map(|note| note.text());
        let fixed = named.map(|text| {
            ["tonearest\"", "upward", "downward", "towardzero"].iter().position(|mode| text.contains(mode))
        });
        let fixed = fixed.map(|mode| mode.ok_or_else(|| call.unsupported())).transpose()?;
        let field = if to == Scalar::Float { 0 } else { 2 };
        self.elementwise(&operands, |b, args| {
            let arity = args.len();
            Ok(b.emit(Purity::Reads, Bank::of(to), args, move |m, o| {
                let round = MODE_ROUNDING[fixed.unwrap_or((m.wave.rounding_mode >> field & 3) as usize)];
                for lane in lanes(m.exec) {
                    let values =
                        std::array::from_fn(|i| if i < arity { m.regs.get(o.args[i], lane) } else { 0 });
                    m.regs.set(o.result, lane, operation(from, to, values, round));
                }
                Ok(())
            }))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn casts_out_of_range_give_what_the_machine_code_gives() {
        let cast = |from, value, bits, signed| lowered_float_to_int(from, value, bits, signed) & mask(bits);
        assert_eq!(cast(Scalar::Float, -5.5, 8, false), 251);
        assert_eq!(cast(Scalar::Float, -5.5, 16, false), 0);
        assert_eq!(cast(Scalar::Half, 40000.0, 16, true), 0x7fff);
        assert_eq!(cast(Scalar::Double, -5.5, 64, false), 0xffff_fffb);
        assert_eq!(cast(Scalar::Float, -5.5, 64, false), 0xffff_ffff);
        assert_eq!(cast(Scalar::Double, 1e30, 64, true), 0x7fff_ffff_0000_0000);
        assert_eq!(cast(Scalar::Float, 1e30, 64, true), 0xffff_ffff_0000_0000);
        for from in [Scalar::Float, Scalar::Double] {
            assert_eq!(cast(from, -3e9, 64, true) as i64, -3_000_000_000);
            assert_eq!(cast(from, -0.5, 64, false), 0);
        }
    }

    #[test]
    fn narrowing_a_double_rounds_once() {
        // Just above the midpoint of 1 and the next half; a float in between would make it a tie.
        let value = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(from_f64(Scalar::Half, value), 0x3c01);
        for value in [value, -value, 65519.999999, 65520.0, 1e300, 2f64.powi(-25) * (1.0 + 1e-12), 1e-300] {
            for ty in [Scalar::Half, Scalar::BFloat] {
                assert_eq!(
                    from_f64(ty, value),
                    round_to(ty, value, Round::NearestTiesToEven),
                    "{value} as {ty:?}"
                );
            }
        }
    }
}
