//! Loads, stores, copies and fills.

use std::sync::atomic::{Ordering, fence};

use waveport_llvm::{Field, Opcode, Scalar, Shape, Type, Value, ValueKind};

use super::address::Address;
use super::aggregate::repack;
use super::function::Decoder;
use super::instruction::Call;
use super::{Decoded, Unsupported, integer};
use crate::code::{Bank, Purity, Reg};
use crate::exec::access::Site;
use crate::exec::launch::{LDS_APERTURE, PRIVATE_APERTURE};
use crate::exec::sanitizer::FenceScope;
use crate::exec::{lanes, load_store};
use crate::memory::ElementType;

/// `value`, or what it is a mere reinterpretation of.
fn before_bit_cast(value: Value) -> Value {
    if value.opcode() == Some(Opcode::LLVMBitCast) { value.operands()[0] } else { value }
}

impl<'m> Decoder<'_, 'm> {
    pub fn site(&mut self, address: Address, field: Field) -> Site {
        self.memory_sites = self.memory_sites.wrapping_add(1);
        Site {
            aperture: address.aperture,
            offset: address.offset.wrapping_add(field.offset),
            bytes: field.scalar.bytes() as usize,
            element: ElementType::of(field.scalar),
            is_update: false,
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
        let (b, bank, args) = (&mut self.builder, Bank::of(field.scalar), [address.reg]);
        let is_watched = self.scope.config.sanitizes && purity == Purity::Effect;
        macro_rules! typed {
            ($stored:ty) => {
                match address.reg.bank {
                    pointer if is_watched => {
                        let load = match pointer {
                            Bank::B32 => load_store::load::<u32, $stored>,
                            _ => load_store::load::<u64, $stored>,
                        };
                        b.emit(purity, bank, &args, move |m, o| m.load_watched(&site, o, load))
                    }
                    Bank::B32 => {
                        b.emit(purity, bank, &args, move |m, o| load_store::load::<u32, $stored>(m, o, &site))
                    }
                    _ => {
                        b.emit(purity, bank, &args, move |m, o| load_store::load::<u64, $stored>(m, o, &site))
                    }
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
            _ if in_one_piece && (address.aperture == 0 || is_watched) => {
                b.emit(purity, bank, &args, move |m, o| load_store::load_whole(m, o, &site))
            }
            1 => typed!(u8),
            2 => typed!(u16),
            4 => typed!(u32),
            8 => typed!(u64),
            _ => b.emit(purity, bank, &args, move |m, o| load_store::load_bytes(m, o, &site)),
        };
        if self.scope.config.zeroes_fresh_memory
            && !is_watched
            && purity == Purity::Effect
            && address.aperture == 0
        {
            // Only a zero can have come from fresh memory, which spares most lanes the look-up.
            b.effect(&[address.reg, loaded], move |m, o| {
                lanes(m.exec).try_for_each(|lane| match m.regs.get(o.args[1], lane) {
                    0 => m.check_is_set(&site, o.args[0], lane),
                    _ => Ok(()),
                })
            });
        }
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
    pub fn element_type(&self, value: Value<'m>) -> Option<ElementType> {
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
                    Bank::B32 => b.effect(&args, move |m, o| load_store::store::<u32, $stored>(m, o, &site)),
                    _ => b.effect(&args, move |m, o| load_store::store::<u64, $stored>(m, o, &site)),
                }
            };
        }
        let is_watched = self.scope.config.sanitizes;
        match site.bytes {
            _ if in_one_piece && (site.aperture == 0 || is_watched) => {
                b.effect(&args, move |m, o| load_store::store_whole(m, o, &site))
            }
            _ if is_watched => b.effect(&args, move |m, o| load_store::store_bytes(m, o, &site)),
            1 => typed!(u8),
            2 => typed!(u16),
            4 => typed!(u32),
            8 => typed!(u64),
            _ => b.effect(&args, move |m, o| load_store::store_bytes(m, o, &site)),
        }
    }

    /// Tells the sanitizer of a fence, or of the one that is a part of an atomic operation with release order.
    pub fn watch_release(&mut self, instruction: Value<'m>) {
        if !self.scope.config.sanitizes || !instruction.releases() {
            return;
        }
        let is_for =
            |scope: &str| instruction.has_scope(scope) || instruction.has_scope(&format!("{scope}-one-as"));
        let scope = match () {
            _ if is_for("singlethread") => return,
            _ if is_for("wavefront") => FenceScope::Warp,
            _ if is_for("workgroup") => FenceScope::Block,
            _ => FenceScope::Device,
        };
        self.builder.effect(&[], move |m, _| {
            m.watch_fence(scope);
            Ok(())
        });
    }

    pub fn fence(&mut self) -> Decoded<Vec<Reg>> {
        self.builder.effect(&[], |_, _| {
            fence(Ordering::SeqCst);
            Ok(())
        });
        Ok(Vec::new())
    }

    pub fn copy_bytes(&mut self, to: Address, from: Address, length: Reg) {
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
                | "llvm.expect"
                | "llvm.expect.with.probability"
                | "llvm.annotation"
                | "llvm.ptr.annotation"
                | "llvm.ssa.copy",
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
                | "llvm.fake.use"
                | "llvm.var.annotation"
                | "llvm.pseudoprobe"
                | "llvm.sideeffect",
                _,
            ) => {}
            _ => return Ok(None),
        }
        Ok(Some(Vec::new()))
    }
}
