//! Floating-point arithmetic. Half and bf16 are computed in a wider type and rounded once.

use waveport_llvm::{Opcode, Scalar, Value};

use super::builder::Builder;
use super::convert::{change_precision, float_to_int, from_f64, to_f64};
use super::function::Decoder;
use super::instruction::Call;
use super::{Decoded, integer, sign_extend};
use crate::code::{Bank, Reg};

/// Emits `$body` with `$float` naming `f32` or `f64`, and `$args` in that precision.
macro_rules! natively {
    ($b:ident, $ty:expr, [$($arg:ident),*], $float:ident => $body:expr) => {
        if $ty == Scalar::Double {
            type $float = f64;
            $body
        } else {
            type $float = f32;
            $(let $arg = change_precision($b, $ty, Scalar::Float, $arg);)*
            let result = $body;
            change_precision($b, Scalar::Float, $ty, result)
        }
    };
}

fn with_sign(b: &mut Builder, opcode: Opcode, ty: Scalar, x: Reg, pattern: u128) -> Option<Reg> {
    let pattern = b.constant(Bank::of(ty), pattern);
    integer::binary(b, opcode, ty.bits(), x, pattern)
}

fn sign_bit(ty: Scalar) -> u128 {
    1 << (ty.bits() - 1)
}

fn negate(b: &mut Builder, ty: Scalar, x: Reg) -> Reg {
    with_sign(b, Opcode::LLVMXor, ty, x, sign_bit(ty)).unwrap_or(x)
}

fn fused_multiply_add(b: &mut Builder, ty: Scalar, [x, y, z]: [Reg; 3]) -> Reg {
    if ty == Scalar::Half {
        return in_double(b, ty, [x, y, z], |[x, y, z]| x.mul_add(y, z));
    }
    natively!(b, ty, [x, y, z], F => b.map3([x, y, z], |x: F, y: F, z: F| x.mul_add(y, z)))
}

/// Computes one lane at a time in double precision, and rounds to `ty`.
pub(super) fn in_double<const N: usize>(
    b: &mut Builder,
    ty: Scalar,
    args: [Reg; N],
    f: fn([f64; N]) -> f64,
) -> Reg {
    b.per_lane(ty.bits(), args, move |values| from_f64(ty, f(values.map(|bits| to_f64(ty, bits)))))
}

/// `predicate` has one bit each for equal, greater, less and unordered.
pub(super) fn compare(b: &mut Builder, predicate: u32, ty: Scalar, x: Reg, y: Reg) -> Reg {
    let [equal, greater, less, unordered] = [0, 1, 2, 3].map(|bit| predicate >> bit & 1);
    macro_rules! outcome {
        ($float:ty) => {
            move |x: $float, y: $float| {
                u32::from(x == y) & equal
                    | u32::from(x > y) & greater
                    | u32::from(x < y) & less
                    | u32::from(x.is_nan() | y.is_nan()) & unordered
            }
        };
    }
    if ty == Scalar::Double {
        return b.map2(x, y, outcome!(f64));
    }
    let [x, y] = [x, y].map(|reg| change_precision(b, ty, Scalar::Float, reg));
    b.map2(x, y, outcome!(f32))
}

/// The hardware's minimum and maximum ignore a NaN operand and put -0 below +0.
macro_rules! extremum {
    ($x:expr, $y:expr, $beats:tt, $on_tie:tt, $float:ty) => {{
        let (x, y): ($float, $float) = ($x, $y);
        let tie = <$float>::from_bits(x.to_bits() $on_tie y.to_bits());
        if x == y { tie } else if x $beats y || y.is_nan() { x } else { y }
    }};
}

pub(super) fn min_number(x: f64, y: f64) -> f64 {
    extremum!(x, y, <, |, f64)
}

pub(super) fn max_number(x: f64, y: f64) -> f64 {
    extremum!(x, y, >, &, f64)
}

pub(super) fn minimum(x: f64, y: f64) -> f64 {
    if x.is_nan() || y.is_nan() { f64::NAN } else { min_number(x, y) }
}

pub(super) fn maximum(x: f64, y: f64) -> f64 {
    if x.is_nan() || y.is_nan() { f64::NAN } else { max_number(x, y) }
}

pub(super) fn scale(x: f64, exponent: i32) -> f64 {
    use rustc_apfloat::{Float, ieee::Double};
    match exponent {
        -1022..=1023 => x * f64::from_bits(((exponent + 1023) as u64) << 52),
        _ => f64::from_bits(Double::from_bits(x.to_bits().into()).scalbn(exponent).to_bits() as u64),
    }
}

/// A fraction in [0.5, 1) and an exponent. Zero, infinity and NaN are returned as they are, with 0.
pub(super) fn split(x: f64) -> (f64, i32) {
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    let (normal, shift) = if x.is_subnormal() { (scale(x, 64), 64) } else { (x, 0) };
    let exponent = (normal.to_bits() >> 52 & 0x7ff) as i32 - 1022;
    (f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 1022 << 52), exponent - shift)
}

/// The bit of `llvm.is.fpclass` and `v_cmp_class` that describes a number.
pub(super) fn class(ty: Scalar, bits: u128) -> u128 {
    let fraction_bits = match ty {
        Scalar::Half => 10,
        Scalar::BFloat => 7,
        Scalar::Float => 23,
        Scalar::Double | Scalar::Int(_) => 52,
    };
    let magnitude = bits & (sign_bit(ty) - 1);
    let infinity = (sign_bit(ty) - 1) >> fraction_bits << fraction_bits;
    if magnitude > infinity {
        return 1 << (bits >> (fraction_bits - 1) & 1);
    }
    let size = u32::from(magnitude > 0)
        + u32::from(magnitude >> fraction_bits > 0)
        + u32::from(magnitude == infinity);
    if bits & sign_bit(ty) == 0 { 1 << (6 + size) } else { 1 << (5 - size) }
}

pub(super) fn intrinsic(b: &mut Builder, name: &str, ty: Scalar, args: &[Reg]) -> Option<Reg> {
    Some(match (name, args) {
        ("fma" | "fmuladd", &[x, y, z]) => fused_multiply_add(b, ty, [x, y, z]),
        ("fabs", &[x]) => with_sign(b, Opcode::LLVMAnd, ty, x, sign_bit(ty) - 1)?,
        ("copysign", &[x, y]) => {
            let magnitude = with_sign(b, Opcode::LLVMAnd, ty, x, sign_bit(ty) - 1)?;
            let sign = with_sign(b, Opcode::LLVMAnd, ty, y, sign_bit(ty))?;
            integer::binary(b, Opcode::LLVMOr, ty.bits(), magnitude, sign)?
        }
        ("canonicalize" | "arithmetic.fence", &[x]) => x,
        ("sqrt", &[x]) => natively!(b, ty, [x], F => b.map1(x, F::sqrt)),
        ("floor", &[x]) => natively!(b, ty, [x], F => b.map1(x, F::floor)),
        ("ceil", &[x]) => natively!(b, ty, [x], F => b.map1(x, F::ceil)),
        ("trunc", &[x]) => natively!(b, ty, [x], F => b.map1(x, F::trunc)),
        ("round", &[x]) => natively!(b, ty, [x], F => b.map1(x, F::round)),
        ("rint" | "nearbyint" | "roundeven", &[x]) => {
            natively!(b, ty, [x], F => b.map1(x, F::round_ties_even))
        }
        ("minnum" | "minimumnum", &[x, y]) => {
            natively!(b, ty, [x, y], F => b.map2(x, y, |x, y| extremum!(x, y, <, |, F)))
        }
        ("maxnum" | "maximumnum", &[x, y]) => {
            natively!(b, ty, [x, y], F => b.map2(x, y, |x, y| extremum!(x, y, >, &, F)))
        }
        ("minimum", &[x, y]) => in_double(b, ty, [x, y], |[x, y]| minimum(x, y)),
        ("maximum", &[x, y]) => in_double(b, ty, [x, y], |[x, y]| maximum(x, y)),
        ("exp", &[x]) => in_double(b, ty, [x], |[x]| x.exp()),
        ("exp2", &[x]) => in_double(b, ty, [x], |[x]| x.exp2()),
        ("exp10", &[x]) => in_double(b, ty, [x], |[x]| 10f64.powf(x)),
        ("log", &[x]) => in_double(b, ty, [x], |[x]| x.ln()),
        ("log2", &[x]) => in_double(b, ty, [x], |[x]| x.log2()),
        ("log10", &[x]) => in_double(b, ty, [x], |[x]| x.log10()),
        ("sin", &[x]) => in_double(b, ty, [x], |[x]| x.sin()),
        ("cos", &[x]) => in_double(b, ty, [x], |[x]| x.cos()),
        ("tan", &[x]) => in_double(b, ty, [x], |[x]| x.tan()),
        ("asin", &[x]) => in_double(b, ty, [x], |[x]| x.asin()),
        ("acos", &[x]) => in_double(b, ty, [x], |[x]| x.acos()),
        ("atan", &[x]) => in_double(b, ty, [x], |[x]| x.atan()),
        ("sinh", &[x]) => in_double(b, ty, [x], |[x]| x.sinh()),
        ("cosh", &[x]) => in_double(b, ty, [x], |[x]| x.cosh()),
        ("tanh", &[x]) => in_double(b, ty, [x], |[x]| x.tanh()),
        ("atan2", &[y, x]) => in_double(b, ty, [y, x], |[y, x]| y.atan2(x)),
        ("pow", &[x, y]) => in_double(b, ty, [x, y], |[x, y]| x.powf(y)),
        ("powi", &[x, n]) => {
            b.per_lane(ty.bits(), [x, n], move |[x, n]| from_f64(ty, to_f64(ty, x).powi(n as i32)))
        }
        ("is.fpclass", &[x, wanted]) => {
            b.per_lane(1, [x, wanted], move |[x, wanted]| (class(ty, x) & wanted != 0).into())
        }
        _ => return None,
    })
}

pub(super) fn binary(b: &mut Builder, opcode: Opcode, ty: Scalar, x: Reg, y: Reg) -> Reg {
    match opcode {
        Opcode::LLVMFAdd => natively!(b, ty, [x, y], F => b.map2(x, y, |x: F, y: F| x + y)),
        Opcode::LLVMFSub => natively!(b, ty, [x, y], F => b.map2(x, y, |x: F, y: F| x - y)),
        Opcode::LLVMFMul => natively!(b, ty, [x, y], F => b.map2(x, y, |x: F, y: F| x * y)),
        Opcode::LLVMFDiv => natively!(b, ty, [x, y], F => b.map2(x, y, |x: F, y: F| x / y)),
        _ => in_double(b, ty, [x, y], |[x, y]| x % y),
    }
}

impl<'m> Decoder<'_, 'm> {
    pub fn float_arithmetic(&mut self, value: Value<'m>, opcode: Opcode) -> Decoded<Vec<Reg>> {
        let ty = self.scalar(value)?;
        if let Some(Contraction { factors: [x, y], addend, negate_product, negate_addend }) =
            Contraction::find(value).filter(|_| !self.scope.config.steady_rounding)
        {
            self.scope.rounds_freely = true;
            return self.flushing(value, &[x, y, addend], |b, r| {
                let x = if negate_product { negate(b, ty, r[0]) } else { r[0] };
                let addend = if negate_addend { negate(b, ty, r[2]) } else { r[2] };
                Ok(fused_multiply_add(b, ty, [x, r[1], addend]))
            });
        }
        if opcode == Opcode::LLVMFNeg {
            return self.elementwise(&value.operands(), |b, r| Ok(negate(b, ty, r[0])));
        }
        self.flushing(value, &value.operands(), |b, r| Ok(binary(b, opcode, ty, r[0], r[1])))
    }

    /// `llvm.NAME`, whose first argument is of the floating-point type `ty`.
    pub fn float_intrinsic(&mut self, call: &Call<'m>, name: &str, ty: Scalar) -> Decoded<Option<Vec<Reg>>> {
        let arguments = &call.arguments;
        let regs = match name {
            "fptrunc.round" => self.constrained(call, "fptrunc", ty)?,

            "frexp" => {
                let fractions =
                    self.elementwise(arguments, |b, r| Ok(in_double(b, ty, [r[0]], |[x]| split(x).0)))?;
                let bits = self.scope.layout.fields(call.value.ty())?[fractions.len()].scalar.bits();
                let exponent = move |[x]: [u128; 1]| split(to_f64(ty, x)).1 as u128;
                [fractions, self.elementwise(arguments, |b, r| Ok(b.per_lane(bits, [r[0]], exponent)))?]
                    .concat()
            }
            "ldexp" => {
                let bits = self.scalar(arguments[1])?.bits();
                let scaled = move |[x, n]: [u128; 2]| {
                    from_f64(ty, scale(to_f64(ty, x), sign_extend(n, bits).clamp(-9999, 9999) as i32))
                };
                self.flushing(call.value, arguments, |b, r| Ok(b.per_lane(ty.bits(), [r[0], r[1]], scaled)))?
            }
            "fptosi.sat" | "fptoui.sat" | "lround" | "llround" | "lrint" | "llrint" => {
                let (bits, signed) = (self.scalar(call.value)?.bits(), name != "fptoui.sat");
                let round = match name {
                    "lround" | "llround" => f64::round,
                    "lrint" | "llrint" => f64::round_ties_even,
                    _ => f64::trunc,
                };
                let convert = move |[x]: [u128; 1]| float_to_int(round(to_f64(ty, x)), bits, signed);
                self.elementwise(arguments, |b, r| Ok(b.per_lane(bits, [r[0]], convert)))?
            }
            "sincos" | "modf" => {
                let parts: [fn([f64; 1]) -> f64; 2] = match name {
                    "sincos" => [|[x]| x.sin(), |[x]| x.cos()],
                    _ => [|[x]| if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x), |[x]| x.trunc()],
                };
                let mut part = |f| self.elementwise(arguments, |b, r| Ok(in_double(b, ty, [r[0]], f)));
                [part(parts[0])?, part(parts[1])?].concat()
            }
            _ => {
                let compute =
                    |b: &mut Builder, r: &[Reg]| intrinsic(b, name, ty, r).ok_or_else(|| call.unsupported());
                let only_reads_bits = matches!(name, "fabs" | "copysign" | "is.fpclass");
                if only_reads_bits {
                    self.elementwise(arguments, compute)?
                } else {
                    self.flushing(call.value, arguments, compute)?
                }
            }
        };
        Ok(Some(regs))
    }
}

/// A multiply and an add that AMD's back end turns into one instruction, which rounds once. The IR
/// still has them apart, so the choice is repeated here.
struct Contraction<'m> {
    factors: [Value<'m>; 2],
    addend: Value<'m>,
    negate_product: bool,
    negate_addend: bool,
}

impl<'m> Contraction<'m> {
    fn find(sum: Value<'m>) -> Option<Self> {
        let subtracts = sum.opcode() == Some(Opcode::LLVMFSub);
        if !(subtracts || sum.opcode() == Some(Opcode::LLVMFAdd)) || !sum.may_contract() {
            return None;
        }
        let operands = sum.operands();
        let candidate = |side: usize| {
            // Instruction selection sees one block at a time.
            let local = |value: Value, opcode| value.opcode() == Some(opcode) && value.block() == sum.block();
            let negated = local(operands[side], Opcode::LLVMFNeg);
            let product = if negated { operands[side].operands()[0] } else { operands[side] };
            (local(product, Opcode::LLVMFMul) && product.may_contract()).then_some((side, product, negated))
        };
        // Of two products, the one with fewer uses is fused; on a tie, the first.
        let (side, product, negated) =
            (0..2).filter_map(candidate).min_by_key(|(_, product, _)| product.users().len())?;
        Some(Contraction {
            factors: product.operands().try_into().ok()?,
            addend: operands[1 - side],
            negate_product: negated != (subtracts && side == 1),
            negate_addend: subtracts && side == 0,
        })
    }
}
