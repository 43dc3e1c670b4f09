//! Shifts and casts as NVIDIA's instructions define them, where C++ does not.

use waveport_llvm::{Opcode, Scalar, Shape, Value};

use crate::code::{Bank, Reg};
use crate::decode::convert::{float_to_int, to_f64};
use crate::decode::function::Decoder;
use crate::decode::instruction::Call;
use crate::decode::{Decoded, sign_extend};

/// The function that stands in for an instruction whose result may be undefined.
pub(super) fn stand_in(instruction: Value) -> Option<&'static str> {
    let Shape::Scalar(Scalar::Int(bits @ ..=64)) = instruction.ty().shape() else { return None };
    let may_be_too_far = || instruction.operands()[1].bits().is_none_or(|count| count >= bits.into());
    Some(match instruction.opcode()? {
        Opcode::LLVMShl if may_be_too_far() => "nvidia.shl",
        Opcode::LLVMLShr if may_be_too_far() => "nvidia.lshr",
        Opcode::LLVMAShr if may_be_too_far() => "nvidia.ashr",
        Opcode::LLVMFPToSI => "nvidia.fptosi",
        Opcode::LLVMFPToUI => "nvidia.fptoui",
        _ => return None,
    })
}

/// PTX's `cvt.rzi`. A type narrower than 32 bits takes the low bits of the 32-bit result.
fn convert(from: Scalar, value: f64, bits: u32, signed: bool) -> u128 {
    let bits = bits.max(32);
    if value.is_nan() && (from == Scalar::Double || bits == 64) {
        1 << (bits - 1)
    } else {
        float_to_int(value, bits, signed)
    }
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn nvidia_arithmetic(&mut self, call: &Call<'m>) -> Decoded<Option<Reg>> {
        let Some((name, _types)) = call.name.strip_prefix("nvidia.").and_then(|rest| rest.split_once(' '))
        else {
            return Ok(None);
        };
        let (from, bits) = (self.scalar(call.arguments[0])?, self.scalar(call.value)?.bits());
        let x = self.reg(call.arguments[0])?;
        let Some(&count) = call.arguments.get(1) else {
            let signed = name == "fptosi";
            return Ok(Some(
                self.builder.per_lane(bits, [x], move |[x]| convert(from, to_f64(from, x), bits, signed)),
            ));
        };
        let (count, b) = (self.reg(count)?, &mut self.builder);
        // The count is the low 32 bits, unsigned, and every bit is shifted out once it reaches the width.
        let clamped = move |count: u128| (count as u32).min(bits);
        Ok(Some(match (name, bits == Bank::B32.bits()) {
            ("shl", true) => b.map2(x, count, |x: u32, count: u32| x.unbounded_shl(count)),
            ("lshr", true) => b.map2(x, count, |x: u32, count: u32| x.unbounded_shr(count)),
            (_, true) => b.map2(x, count, |x: i32, count: u32| x.unbounded_shr(count)),
            ("shl", false) => b.per_lane(bits, [x, count], move |[x, count]| x << clamped(count)),
            ("lshr", false) => b.per_lane(bits, [x, count], move |[x, count]| x >> clamped(count)),
            (_, false) => b.per_lane(bits, [x, count], move |[x, count]| {
                (sign_extend(x, bits) >> clamped(count)) as u128
            }),
        }))
    }
}
