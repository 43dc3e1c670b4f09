//! The instructions that convert between `float` and the 8-bit floating-point formats.

use super::Decoded;
use super::float::{scale, split};
use super::function::Decoder;
use super::instruction::Call;
use crate::code::Reg;

#[derive(Clone, Copy)]
struct Format {
    fraction_bits: i32,
    /// gfx942's variants: no infinity, no negative zero, one NaN, and a bias that is larger by one.
    /// Later targets have the OCP formats.
    is_fnuz: bool,
}

impl Format {
    fn min_exponent(self) -> i32 {
        2 - (1 << (6 - self.fraction_bits)) - i32::from(self.is_fnuz)
    }

    /// The code of the largest finite number.
    fn max_code(self) -> u8 {
        match (self.is_fnuz, self.fraction_bits) {
            (true, _) => 0x7f,
            (false, 3) => 0x7e,
            (false, _) => 0x7b,
        }
    }

    fn decode(self, code: u8) -> f32 {
        let (magnitude, sign) = (code & 0x7f, if code & 0x80 == 0 { 1.0 } else { -1.0 });
        if self.is_fnuz && code == 0x80 || magnitude > self.max_code() {
            return if !self.is_fnuz && magnitude == 0x7c { sign * f32::INFINITY } else { f32::NAN };
        }
        let binade = (i32::from(magnitude) >> self.fraction_bits).max(1) - 1;
        let steps = i32::from(magnitude) - (binade << self.fraction_bits);
        sign * scale(steps.into(), binade + self.min_exponent() - self.fraction_bits) as f32
    }

    /// Rounds to nearest even, and does not saturate.
    fn encode(self, value: f32) -> u8 {
        let sign = u8::from(value.is_sign_negative()) << 7;
        let magnitude = f64::from(value.abs());
        let exponent = if value == 0.0 {
            self.min_exponent()
        } else {
            (split(magnitude).1 - 1).max(self.min_exponent())
        };
        let steps = scale(magnitude, self.fraction_bits - exponent).round_ties_even();
        let code = f64::from((exponent - self.min_exponent()) << self.fraction_bits) + steps;
        match self.is_fnuz {
            true if code == 0.0 => 0,
            _ if code <= self.max_code().into() => sign | code as u8,
            true => 0x80,
            false if value.is_nan() => sign | 0x7f,
            false => sign | (self.max_code() + 1),
        }
    }
}

impl<'m> Decoder<'_, 'm> {
    pub fn fp8_intrinsic(&mut self, call: &Call<'m>) -> Decoded<Option<Vec<Reg>>> {
        let Some(name) = call.name.strip_prefix("llvm.amdgcn.cvt.") else { return Ok(None) };
        let format = Format {
            fraction_bits: if name.contains("fp8") { 3 } else { 2 },
            is_fnuz: self.scope.config.target == crate::Target::Gfx942,
        };
        let bytes = match name {
            "f32.fp8" | "f32.bf8" => vec![call.immediate(1)? % 4],
            "pk.f32.fp8" | "pk.f32.bf8" => vec![2 * call.immediate(1)?, 2 * call.immediate(1)? + 1],
            "pk.fp8.f32" | "pk.bf8.f32" => {
                let shift = 16 * call.immediate(3)?;
                let pack = move |[low, high, old]: [u128; 3]| {
                    let [low, high] =
                        [low, high].map(|bits| u128::from(format.encode(f32::from_bits(bits as u32))));
                    old & !(0xffff << shift) | (high << 8 | low) << shift
                };
                return self
                    .elementwise(&call.arguments[..3], |b, r| Ok(b.per_lane(32, [r[0], r[1], r[2]], pack)))
                    .map(Some);
            }
            _ => return Ok(None),
        };
        let packed = self.reg(call.arguments[0])?;
        let widen = |byte: u32| {
            self.builder.per_lane(32, [packed], move |[packed]| {
                format.decode((packed >> (8 * byte)) as u8).to_bits().into()
            })
        };
        Ok(Some(bytes.into_iter().map(widen).collect()))
    }
}

#[cfg(test)]
mod tests {
    use rustc_apfloat::ieee::{Float8E4M3FN, Float8E5M2, Single};
    use rustc_apfloat::{Float, FloatConvert};

    use super::*;

    fn agrees_with<F: Float>(format: Format)
    where
        Single: FloatConvert<F>,
    {
        for bits in
            (0..=u16::MAX).map(|upper| u32::from(upper) << 16).filter(|&bits| !f32::from_bits(bits).is_nan())
        {
            let expected: F = Single::from_bits(bits.into()).convert(&mut false).value;
            assert_eq!(u128::from(format.encode(f32::from_bits(bits))), expected.to_bits(), "{bits:#x}");
        }
    }

    #[test]
    fn the_ocp_formats_round_as_llvm_does() {
        agrees_with::<Float8E4M3FN>(Format { fraction_bits: 3, is_fnuz: false });
        agrees_with::<Float8E5M2>(Format { fraction_bits: 2, is_fnuz: false });
    }

    #[test]
    fn every_number_survives_a_round_trip_and_the_largest_is_the_documented_one() {
        for (fraction_bits, is_fnuz, largest) in
            [(3, true, 240.0), (2, true, 57344.0), (3, false, 448.0), (2, false, 57344.0)]
        {
            let format = Format { fraction_bits, is_fnuz };
            assert_eq!(format.decode(format.max_code()), largest);
            for code in (0..=255).filter(|&code| !format.decode(code).is_nan()) {
                assert_eq!(format.encode(format.decode(code)), code);
            }
        }
    }
}
