//! Single precision in a function that was compiled to flush subnormal numbers to zero.

use waveport_llvm::{Scalar, Value};

use super::Decoded;
use super::builder::Builder;
use super::function::Decoder;
use crate::code::Reg;

fn flush(b: &mut Builder, x: Reg) -> Reg {
    b.map1(x, |x: f32| if x.is_subnormal() { 0f32.copysign(x) } else { x })
}

impl<'m> Decoder<'_, 'm> {
    /// [`elementwise`](Self::elementwise) for an operation that the hardware's denormal mode applies to.
    pub fn flushing(
        &mut self,
        result: Value<'m>,
        operands: &[Value<'m>],
        mut f: impl FnMut(&mut Builder, &[Reg]) -> Decoded<Reg>,
    ) -> Decoded<Vec<Reg>> {
        let mode = self.function.string_attribute("denormal-fp-math-f32");
        if !mode.is_some_and(|mode| mode.starts_with("preserve-sign")) {
            return self.elementwise(operands, f);
        }
        let is_single = |value: Value| self.scalar(value).is_ok_and(|ty| ty == Scalar::Float);
        let singles: Vec<_> = operands.iter().map(|&operand| is_single(operand)).collect();
        let gives_single = is_single(result);
        self.elementwise(operands, |b, regs| {
            let flushed: Vec<_> = regs
                .iter()
                .zip(&singles)
                .map(|(&reg, &single)| if single { flush(b, reg) } else { reg })
                .collect();
            let result = f(b, &flushed)?;
            Ok(if gives_single { flush(b, result) } else { result })
        })
    }
}
