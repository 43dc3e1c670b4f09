//! Addresses, loads, stores and atomics.

use std::sync::atomic::{Ordering, fence};

use super::aggregate::repack;
use super::convert::{from_f64, to_f64};
use super::function::Decoder;
use super::instruction::Call;
use super::{Decoded, Unsupported, float, integer, mask, sign_extend};
use crate::code::{Bank, Purity, Reg};
use crate::exec::access::{self, Site};
use crate::exec::lanes;
use crate::exec::launch::{LDS_APERTURE, PRIVATE_APERTURE};
use crate::llvm::{AtomicOp, Field, IntPredicate, Layout, Opcode, Scalar, Shape, Type, Value, ValueKind};
use crate::memory::ElementType;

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
    let mut ty = value.pointee().filter(|_| value.opcode() == Some(Opcode::LLVMGetElementPtr))?;
    let operands = value.operands();
    let mut result = Indexing { base: operands[0], offset: 0, scaled: Vec::new() };
    for (depth, &index) in operands[1..].iter().enumerate() {
        let constant = index.signed();
        let (member, offset) = match depth {
            0 => (ty, constant.unwrap_or(0).wrapping_mul(layout.size(ty) as i64)),
            _ => layout
                .member(
                    ty,
                    constant
                        .or(index.element(0).filter(|_| is_struct(ty)).and_then(Value::signed))
                        .unwrap_or(0),
                )
                .ok()?,
        };
        if constant.is_none() && (depth == 0 || !is_struct(ty)) {
            result.scaled.push((index, layout.size(member)));
        }
        (ty, result.offset) = (member, result.offset.wrapping_add(offset as u64));
    }
    Some(result)
}

fn is_struct(ty: Type) -> bool {
    matches!(ty.shape(), Shape::Struct(_))
}

/// The base and offset of a `getelementptr` whose indices are all constant.
pub(super) fn constant_offset<'m>(layout: Layout<'m>, value: Value<'m>) -> Option<(Value<'m>, u64)> {
    indexing(layout, value)
        .filter(|indexing| indexing.scaled.is_empty())
        .map(|indexing| (indexing.base, indexing.offset))
}

/// `value`, or what it is a mere reinterpretation of.
fn before_bit_cast(value: Value) -> Value {
    if value.opcode() == Some(Opcode::LLVMBitCast) { value.operands()[0] } else { value }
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
    fn strip_offsets(&self, mut pointer: Value<'m>) -> (Value<'m>, u64) {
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

    pub fn site(&mut self, address: Address, field: Field) -> Site {
        self.memory_sites = self.memory_sites.wrapping_add(1);
        Site {
            aperture: address.aperture,
            offset: address.offset.wrapping_add(field.offset),
            bytes: field.scalar.bytes() as usize,
            element: ElementType::of(field.scalar),
            number: self.memory_sites,
        }
    }

    pub fn byte_site(&mut self, address: Address) -> Site {
        self.site(address, Field { scalar: Scalar::Int(8), offset: 0 })
    }

    /// The scalars of a type as they lie in memory, where a vector of bits is one integer.
    fn fields_in_memory(&self, ty: Type<'m>) -> Decoded<(Vec<Field>, Option<u32>)> {
        let layout = self.scope.layout;
        match ty.shape() {
            Shape::Vector(element, count)
                if layout.scalar(element)?.bits() != 8 * layout.size(element) as u32 =>
            {
                let element_bits = layout.scalar(element)?.bits();
                let scalar = Scalar::Int(element_bits * count as u32);
                if scalar.bits() > 128 {
                    return Err(Unsupported(format!(
                        "a vector of {count} {element_bits}-bit elements in memory"
                    )));
                }
                Ok((vec![Field { scalar, offset: 0 }], Some(element_bits)))
            }
            _ => Ok((layout.fields(ty)?, None)),
        }
    }

    /// Whether `pointer` is at a fixed place in the arguments or the dispatch packet.
    fn is_launch_constant(&self, pointer: Value<'m>) -> bool {
        let (base, _) = self.strip_offsets(pointer);
        let roots =
            ["llvm.amdgcn.implicitarg.ptr", "llvm.amdgcn.dispatch.ptr", "llvm.amdgcn.kernarg.segment.ptr"];
        let is_by_reference =
            |index| self.function.is_kernel() && self.function.parameter_in_memory(index, "byref").is_some();
        match base.kind() {
            ValueKind::LLVMArgumentValueKind => {
                self.function.parameters().iter().position(|&p| p == base).is_some_and(is_by_reference)
            }
            _ => base.callee().is_some_and(|callee| roots.contains(&callee.name().as_str())),
        }
    }

    pub fn load_launch_constant(&mut self, pointer: Reg, ty: Type<'m>) -> Decoded<Vec<Reg>> {
        self.load_fields(Address { reg: pointer, aperture: 0, offset: 0 }, ty, Purity::Pure, false)
    }

    pub fn load(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        let pointer = value.operands()[0];
        let purity = if self.is_launch_constant(pointer) { Purity::Pure } else { Purity::Effect };
        let address = self.address(pointer)?;
        self.load_fields(address, value.ty(), purity, value.is_synchronising())
    }

    fn load_fields(
        &mut self,
        address: Address,
        ty: Type<'m>,
        purity: Purity,
        in_one_piece: bool,
    ) -> Decoded<Vec<Reg>> {
        let (fields, packed) = self.fields_in_memory(ty)?;
        let regs: Vec<_> =
            fields.iter().map(|&field| self.load_field(address, field, purity, in_one_piece)).collect();
        match packed {
            Some(element_bits) => repack(&mut self.builder, &regs, fields[0].scalar.bits(), element_bits),
            None => Ok(regs),
        }
    }

    /// With `in_one_piece`, an aligned value is never seen half written.
    pub fn load_field(&mut self, address: Address, field: Field, purity: Purity, in_one_piece: bool) -> Reg {
        let site = self.site(address, field);
        let (b, bank, args) = (&mut self.builder, field.scalar.bank(), [address.reg]);
        macro_rules! typed {
            ($stored:ty) => {
                match address.reg.bank {
                    Bank::B32 => {
                        b.emit(purity, bank, &args, move |m, o| access::load::<u32, $stored>(m, o, &site))
                    }
                    _ => b.emit(purity, bank, &args, move |m, o| access::load::<u64, $stored>(m, o, &site)),
                }
            };
        }
        if in_one_piece {
            b.effect(&[], |m, _| {
                m.block.progress.polls += 1;
                Ok(())
            });
        }
        let loaded = match site.bytes {
            _ if in_one_piece && address.aperture == 0 => {
                b.emit(purity, bank, &args, move |m, o| access::load_whole(m, o, &site))
            }
            1 => typed!(u8),
            2 => typed!(u16),
            4 => typed!(u32),
            8 => typed!(u64),
            _ => b.emit(purity, bank, &args, move |m, o| access::load_bytes(m, o, &site)),
        };
        integer::resize(b, loaded, 8 * site.bytes as u32, field.scalar.bits(), false)
    }

    pub fn store(&mut self, instruction: Value<'m>) -> Decoded<Vec<Reg>> {
        let operands = instruction.operands();
        let (address, mut regs) = (self.address(operands[1])?, self.regs(operands[0])?);
        let (fields, packed) = self.fields_in_memory(operands[0].ty())?;
        if let Some(element_bits) = packed {
            regs = repack(&mut self.builder, &regs, element_bits, fields[0].scalar.bits())?;
        }
        let element = self.element_type(operands[0]);
        for (field, reg) in fields.into_iter().zip(regs) {
            let site = self.site(address, field);
            let site = Site { element: element.unwrap_or(site.element), ..site };
            self.store_field(address.reg, site, reg, instruction.is_synchronising());
        }
        Ok(Vec::new())
    }

    /// The type of the numbers in `value`, even if it is stored as an integer.
    fn element_type(&self, value: Value<'m>) -> Option<ElementType> {
        self.scalar(before_bit_cast(value))
            .ok()
            .filter(|ty| !matches!(ty, Scalar::Int(_)))
            .map(ElementType::of)
    }

    pub fn store_field(&mut self, pointer: Reg, site: Site, value: Reg, in_one_piece: bool) {
        let (b, args) = (&mut self.builder, [pointer, value]);
        macro_rules! typed {
            ($stored:ty) => {
                match pointer.bank {
                    Bank::B32 => b.effect(&args, move |m, o| access::store::<u32, $stored>(m, o, &site)),
                    _ => b.effect(&args, move |m, o| access::store::<u64, $stored>(m, o, &site)),
                }
            };
        }
        match site.bytes {
            _ if in_one_piece && site.aperture == 0 => {
                b.effect(&args, move |m, o| access::store_whole(m, o, &site))
            }
            1 => typed!(u8),
            2 => typed!(u16),
            4 => typed!(u32),
            8 => typed!(u64),
            _ => b.effect(&args, move |m, o| access::store_bytes(m, o, &site)),
        }
    }

    pub fn fence(&mut self) -> Decoded<Vec<Reg>> {
        self.builder.effect(&[], |_, _| {
            fence(Ordering::SeqCst);
            Ok(())
        });
        Ok(Vec::new())
    }

    /// Lanes take their turns lowest first. `update` gets the old value and the lane's operands.
    fn atomic(
        &mut self,
        pointer: Value<'m>,
        operands: &[Value<'m>],
        update: impl Fn(u128, [u128; 2]) -> Option<u128> + Send + Sync + 'static,
    ) -> Decoded<Vec<Reg>> {
        let (address, stored) = (self.address(pointer)?, operands[operands.len() - 1]);
        let element_bits = self.scalar(stored)?.bits();
        let bits = element_bits * self.regs(stored)?.len() as u32;
        if bits > 128 {
            return Err(Unsupported(format!("an atomic operation on {bits} bits")));
        }
        let mut args = vec![address.reg];
        for &operand in operands {
            let regs = self.regs(operand)?;
            args.extend(repack(&mut self.builder, &regs, element_bits, bits)?);
        }
        let site = self.site(address, Field { scalar: Scalar::Int(bits), offset: 0 });
        let (site, last) =
            (Site { element: self.element_type(stored).unwrap_or(site.element), ..site }, operands.len());
        let old = self.builder.emit(Purity::Effect, Bank::holding(bits), &args, move |m, o| {
            m.block.progress.polls += 1;
            for lane in lanes(m.exec) {
                let given = [m.regs.get(o.args[1], lane), m.regs.get(o.args[last], lane)];
                let old =
                    m.atomic(&site, lane, site.address(m, o.args[0], lane), Some(&|old| update(old, given)))?;
                m.regs.set(o.result, lane, old);
            }
            Ok(())
        });
        repack(&mut self.builder, &[old], bits, element_bits)
    }

    pub fn read_modify_write(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        let operands = value.operands();
        let (ty, count) = (self.scalar(value)?, self.scope.layout.fields(value.ty())?.len() as u32);
        let op =
            value.atomic_op().ok_or_else(|| Unsupported(format!("the instruction `{}`", value.text())))?;
        self.atomic(operands[0], &operands[1..], move |old, [operand, _]| {
            let element = |shift: u32| {
                let [old, operand] = [old, operand].map(|all| all >> shift & mask(ty.bits()));
                (combine(op, ty, old, operand) & mask(ty.bits())) << shift
            };
            Some((0..count).fold(0, |all, index| all | element(index * ty.bits())))
        })
    }

    pub fn compare_exchange(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        let operands = value.operands();
        let old = self
            .atomic(operands[0], &operands[1..], |old, [expected, new]| (old == expected).then_some(new))?[0];
        let (expected, bits) = (self.reg(operands[1])?, self.scalar(operands[1])?.bits());
        Ok(vec![old, integer::compare(&mut self.builder, IntPredicate::LLVMIntEQ, bits, old, expected)])
    }

    fn copy_bytes(&mut self, to: Address, from: Address, length: Reg) {
        let (writer, reader) = (self.byte_site(to), self.byte_site(from));
        self.builder.effect(&[to.reg, from.reg, length], move |m, o| {
            let mut buffer = Vec::new();
            for lane in lanes(m.exec) {
                let (source, bytes) =
                    (reader.address(m, o.args[1], lane), m.regs.get(o.args[2], lane) as usize);
                if bytes > 0 {
                    m.probe(&reader, lane, source, bytes, false)?;
                    buffer.resize(bytes, 0);
                    m.read_bytes(&reader, lane, source, &mut buffer)?;
                    m.write_bytes(&writer, lane, writer.address(m, o.args[0], lane), &buffer)?;
                }
            }
            Ok(())
        });
    }

    fn fill_bytes(&mut self, to: Address, byte: Reg, length: Reg) {
        let site = self.byte_site(to);
        self.builder.effect(&[to.reg, byte, length], move |m, o| {
            for lane in lanes(m.exec) {
                let (address, bytes) =
                    (site.address(m, o.args[0], lane), m.regs.get(o.args[2], lane) as usize);
                if bytes > 0 {
                    m.probe(&site, lane, address, bytes, true)?;
                    m.write_bytes(&site, lane, address, &vec![m.regs.get(o.args[1], lane) as u8; bytes])?;
                }
            }
            Ok(())
        });
    }

    pub fn memory_intrinsic(&mut self, call: &Call<'m>) -> Decoded<Option<Vec<Reg>>> {
        match (call.name.as_str(), call.arguments.as_slice()) {
            ("llvm.memcpy" | "llvm.memcpy.inline" | "llvm.memmove", &[to, from, length, _]) => {
                let (to, from, length) = (self.address(to)?, self.address(from)?, self.reg(length)?);
                self.copy_bytes(to, from, length);
            }
            ("llvm.memset" | "llvm.memset.inline", &[to, byte, length, _]) => {
                let (to, byte, length) = (self.address(to)?, self.reg(byte)?, self.reg(length)?);
                self.fill_bytes(to, byte, length);
            }
            (name @ ("llvm.amdgcn.is.shared" | "llvm.amdgcn.is.private"), &[pointer]) => {
                let wanted = if name.ends_with("shared") { LDS_APERTURE } else { PRIVATE_APERTURE };
                let pointer = self.reg(pointer)?;
                return Ok(Some(vec![
                    self.builder.map1(pointer, move |flat: u64| flat >> 32 == wanted >> 32),
                ]));
            }
            (
                "llvm.launder.invariant.group"
                | "llvm.strip.invariant.group"
                | "llvm.invariant.start"
                | "llvm.expect",
                arguments,
            ) => return self.regs(arguments[usize::from(call.name.ends_with("start"))]).map(Some),
            // Hints to the optimiser or the caches, which change no value.
            (
                "llvm.lifetime.start"
                | "llvm.lifetime.end"
                | "llvm.invariant.end"
                | "llvm.assume"
                | "llvm.prefetch"
                | "llvm.experimental.noalias.scope.decl"
                | "llvm.donothing"
                | "llvm.sideeffect",
                _,
            ) => {}
            _ => return Ok(None),
        }
        Ok(Some(Vec::new()))
    }
}

/// What an `atomicrmw` stores, for one element.
fn combine(op: AtomicOp, ty: Scalar, old: u128, operand: u128) -> u128 {
    use AtomicOp::*;
    let signed = |value: &u128| sign_extend(*value, ty.bits());
    let floats = |f: fn(f64, f64) -> f64| from_f64(ty, f(to_f64(ty, old), to_f64(ty, operand)));
    match op {
        LLVMAtomicRMWBinOpXchg => operand,
        LLVMAtomicRMWBinOpAdd => old.wrapping_add(operand),
        LLVMAtomicRMWBinOpSub => old.wrapping_sub(operand),
        LLVMAtomicRMWBinOpAnd => old & operand,
        LLVMAtomicRMWBinOpNand => !(old & operand),
        LLVMAtomicRMWBinOpOr => old | operand,
        LLVMAtomicRMWBinOpXor => old ^ operand,
        LLVMAtomicRMWBinOpMax => std::cmp::max_by_key(old, operand, signed),
        LLVMAtomicRMWBinOpMin => std::cmp::min_by_key(old, operand, signed),
        LLVMAtomicRMWBinOpUMax => old.max(operand),
        LLVMAtomicRMWBinOpUMin => old.min(operand),
        LLVMAtomicRMWBinOpUIncWrap => {
            if old >= operand {
                0
            } else {
                old + 1
            }
        }
        LLVMAtomicRMWBinOpUDecWrap => {
            if old == 0 || old > operand {
                operand
            } else {
                old - 1
            }
        }
        LLVMAtomicRMWBinOpUSubCond => old.checked_sub(operand).unwrap_or(old),
        LLVMAtomicRMWBinOpUSubSat => old.saturating_sub(operand),
        LLVMAtomicRMWBinOpFAdd => floats(|old, operand| old + operand),
        LLVMAtomicRMWBinOpFSub => floats(|old, operand| old - operand),
        LLVMAtomicRMWBinOpFMax => floats(float::max_number),
        LLVMAtomicRMWBinOpFMin => floats(float::min_number),
        LLVMAtomicRMWBinOpFMaximum => floats(float::maximum),
        LLVMAtomicRMWBinOpFMinimum => floats(float::minimum),
    }
}
