//! Pointers: indexing, casts between address spaces, and the stack frame.

use waveport_llvm::{Layout, Opcode, Scalar, Step, Type, Value};

use super::function::Decoder;
use super::{Decoded, Unsupported, integer, mask};
use crate::code::{Bank, Purity, Reg};
use crate::exec::launch::{LDS_APERTURE, PRIVATE_APERTURE};

pub(super) const LDS: u32 = 3;
const CONSTANT: u32 = 4;
const PRIVATE: u32 = 5;

/// The null pointer of LDS and private memory, where 0 is an ordinary address.
const SEGMENT_NULL: u32 = u32::MAX;

/// A pointer register, and how to make flat addresses of it.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub reg: Reg,
    pub aperture: u64,
    pub offset: u64,
}

fn aperture(pointer: Type) -> Decoded<u64> {
    match pointer.address_space() {
        Some(LDS) => Ok(LDS_APERTURE),
        Some(PRIVATE) => Ok(PRIVATE_APERTURE),
        Some(0 | 1 | CONSTANT) => Ok(0),
        other => Err(Unsupported(format!("address space {}", other.unwrap_or_default()))),
    }
}

/// A `getelementptr` as its base, a constant offset, and indices with their strides.
struct Indexing<'m> {
    base: Value<'m>,
    offset: u64,
    scaled: Vec<(Value<'m>, u64)>,
}

fn indexing<'m>(layout: Layout<'m>, value: Value<'m>) -> Option<Indexing<'m>> {
    let steps = layout.steps(value)?;
    let mut result = Indexing { base: value.operands()[0], offset: 0, scaled: Vec::new() };
    for step in steps {
        match step {
            Step::Bytes(bytes) => result.offset = result.offset.wrapping_add(bytes),
            Step::Elements { index, size } => match index.signed() {
                Some(count) => result.offset = result.offset.wrapping_add(size.wrapping_mul(count as u64)),
                None => result.scaled.push((index, size)),
            },
        }
    }
    Some(result)
}

/// The base and offset of a `getelementptr` whose indices are all constant.
pub(super) fn constant_offset<'m>(layout: Layout<'m>, value: Value<'m>) -> Option<(Value<'m>, u64)> {
    indexing(layout, value)
        .filter(|indexing| indexing.scaled.is_empty())
        .map(|indexing| (indexing.base, indexing.offset))
}

impl<'m> Decoder<'_, 'm> {
    pub fn element_pointer(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        let unsupported = || Unsupported(format!("the instruction `{}`", value.text()));
        let Indexing { base, offset, scaled } = indexing(self.scope.layout, value).ok_or_else(unsupported)?;
        let bits = self.scalar(value)?.bits();
        // Stepping by a 32-bit index is the commonest address computation, and is one operation.
        let narrowed = |index: Value<'m>| match (index.opcode(), index.operands().first()) {
            (Some(opcode @ (Opcode::LLVMSExt | Opcode::LLVMZExt)), Some(&source))
                if bits == 64 && self.scalar(source).is_ok_and(|ty| ty.bits() == 32) =>
            {
                (source, opcode == Opcode::LLVMSExt)
            }
            _ => (index, true),
        };
        let (indices, signs): (Vec<_>, Vec<_>) = scaled.iter().map(|&(index, _)| narrowed(index)).unzip();
        let widths =
            indices.iter().map(|&index| Ok(self.scalar(index)?.bits())).collect::<Decoded<Vec<_>>>()?;

        let count = self.scope.layout.fields(value.ty())?.len();
        let regs = self.elementwise(&[&[base], indices.as_slice()].concat(), |b, regs| {
            let mut pointer = regs[0];
            if offset != 0 {
                let offset = b.constant(pointer.bank, u128::from(offset) & mask(bits));
                pointer =
                    integer::binary(b, Opcode::LLVMAdd, bits, pointer, offset).ok_or_else(unsupported)?;
            }
            for (term, &index) in regs[1..].iter().enumerate() {
                let (stride, signed) = (scaled[term].1, signs[term]);
                pointer = match (pointer.bank, widths[term], i32::try_from(stride)) {
                    (Bank::B64, 32, Ok(stride)) if signed => b.map2(pointer, index, move |p: i64, i: i32| {
                        p.wrapping_add(i64::from(i) * i64::from(stride))
                    }),
                    (Bank::B64, 32, Ok(_)) => {
                        let stride = stride as u32;
                        b.map2(pointer, index, move |p: u64, i: u32| {
                            p.wrapping_add(u64::from(i) * u64::from(stride))
                        })
                    }
                    (Bank::B64, width, _) => {
                        let index = integer::resize(b, index, width, 64, signed);
                        b.map2(pointer, index, move |p: u64, i: u64| p.wrapping_add(i.wrapping_mul(stride)))
                    }
                    (Bank::B32, width, _) => {
                        let (index, stride) = (integer::resize(b, index, width, 32, signed), stride as u32);
                        b.map2(pointer, index, move |p: u32, i: u32| p.wrapping_add(i.wrapping_mul(stride)))
                    }
                    (Bank::B128, ..) => return Err(unsupported()),
                };
            }
            Ok(pointer)
        })?;
        Ok(regs.into_iter().cycle().take(count).collect())
    }

    pub fn address_space_cast(&mut self, pointer: Value<'m>, result: Value<'m>) -> Decoded<Vec<Reg>> {
        let (from, to) = (aperture(pointer.ty())?, aperture(result.ty())?);
        self.elementwise(&[pointer], |b, r| {
            Ok(match (from, to) {
                (0, 0) => r[0],
                (0, _) => b.map1(r[0], |flat: u64| if flat == 0 { SEGMENT_NULL } else { flat as u32 }),
                (_, 0) => b.map1(
                    r[0],
                    move |offset: u32| if offset == SEGMENT_NULL { 0 } else { from | u64::from(offset) },
                ),
                _ => b.undefined(Scalar::Int(32)),
            })
        })
    }

    pub fn alloca(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        let count = value.operands()[0].bits().filter(|_| value.block() == self.function.entry());
        let (Some(count), Some(ty)) = (count, value.pointee()) else {
            return Err(Unsupported("stack allocation of a size that varies".into()));
        };
        Ok(vec![self.frame_slot(self.scope.layout.size(ty).saturating_mul(count as u64), value.alignment())])
    }

    fn frame_slot(&mut self, bytes: u64, alignment: u64) -> Reg {
        let offset = self.frame_bytes.next_multiple_of(alignment.max(1));
        self.frame_bytes = offset.saturating_add(bytes).min(u32::MAX.into());
        if self.function.is_kernel() {
            return self.builder.constant(Bank::B32, offset.into());
        }
        self.builder.uniform(Purity::Reads, Bank::B32, &[], move |m, _| {
            m.wave.stack.base as u128 + u128::from(offset)
        })
    }

    /// The callee's own copy of a `byval` argument.
    pub fn copy_to_frame(
        &mut self,
        parameter: Value<'m>,
        reg: Reg,
        ty: Type<'m>,
        alignment: u64,
    ) -> Decoded<Reg> {
        if parameter.ty().address_space() != Some(PRIVATE) {
            return Err(Unsupported("a `byval` argument outside private memory".into()));
        }
        let bytes = self.scope.layout.size(ty);
        let (slot, length) =
            (self.frame_slot(bytes, alignment), self.builder.constant(Bank::B64, bytes.into()));
        let [to, from] = [slot, reg].map(|reg| Address { reg, aperture: PRIVATE_APERTURE, offset: 0 });
        self.copy_bytes(to, from, length);
        Ok(slot)
    }

    /// Strips constant offsets, which the access itself can add for nothing.
    pub fn strip_offsets(&self, mut pointer: Value<'m>) -> (Value<'m>, u64) {
        let mut total = 0u64;
        while let Some((base, offset)) = constant_offset(self.scope.layout, pointer) {
            (pointer, total) = (base, total.wrapping_add(offset));
        }
        (pointer, total)
    }

    pub fn address(&mut self, pointer: Value<'m>) -> Decoded<Address> {
        let (base, offset) = self.strip_offsets(pointer);
        Ok(Address { reg: self.reg(base)?, aperture: aperture(base.ty())?, offset })
    }
}
