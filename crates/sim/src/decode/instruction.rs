//! Picks the translation of an instruction, a constant expression or a call.

use waveport_llvm::{Opcode, Scalar, Value, ValueKind};

use super::function::Decoder;
use super::{Decoded, Unsupported, convert, cuda, float, integer};
use crate::code::{Exit, Reg};

/// A call of a function that the module only declares.
pub(super) struct Call<'m> {
    pub value: Value<'m>,
    /// Without the types that an overloaded intrinsic has in its name.
    pub name: String,
    pub arguments: Vec<Value<'m>>,
}

impl Call<'_> {
    /// An argument that must be a constant.
    pub fn immediate(&self, index: usize) -> Decoded<u32> {
        let bits = self.arguments.get(index).and_then(|argument| argument.bits());
        bits.map(|bits| bits as u32).ok_or_else(|| self.unsupported())
    }

    pub fn unsupported(&self) -> Unsupported {
        let name = self.value.callee().map(Value::name).unwrap_or_default();
        if name.starts_with("llvm.") {
            Unsupported(format!("the intrinsic `{name}`"))
        } else if ["__mulsc3", "__divsc3", "__muldc3", "__divdc3"].contains(&&*name) {
            Unsupported(
                "a product or quotient of `std::complex` or `_Complex`, which AMD's GPUs lack too,"
                    .to_owned(),
            )
        } else {
            Unsupported(format!("`{}`, which this file does not define,", waveport_ir::demangled(&name)))
        }
    }
}

impl<'m> Decoder<'_, 'm> {
    pub fn instruction(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        use Opcode::*;
        let unsupported = || Unsupported(format!("the instruction `{}`", value.text()));
        let operands = value.operands();
        let opcode = value.opcode().ok_or_else(unsupported)?;
        self.watch_release(value);
        match opcode {
            _ if self.has_cuda_meaning() && cuda::stores_nothing(value) => Ok(Vec::new()),
            LLVMAdd | LLVMSub | LLVMMul | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMShl | LLVMLShr
            | LLVMAShr | LLVMAnd | LLVMOr | LLVMXor => {
                let bits = self.scalar(value)?.bits();
                let regs = self.elementwise(&operands, |b, r| {
                    integer::binary(b, opcode, bits, r[0], r[1]).ok_or_else(unsupported)
                })?;
                if self.scope.config.sanitizes && makes_room_for_bits(value) {
                    self.builder.effect(&regs[..1], |m, o| {
                        m.regs.mark_unset(o.args[0], 0, m.exec as u32);
                        Ok(())
                    });
                }
                Ok(regs)
            }
            LLVMICmp => {
                let (predicate, bits) =
                    (value.int_predicate().ok_or_else(unsupported)?, self.scalar(operands[0])?.bits());
                self.elementwise(&operands, |b, r| Ok(integer::compare(b, predicate, bits, r[0], r[1])))
            }
            LLVMFNeg | LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem => {
                self.float_arithmetic(value, opcode)
            }
            LLVMFCmp => {
                let (predicate, ty) =
                    (value.float_predicate().ok_or_else(unsupported)?, self.scalar(operands[0])?);
                self.flushing(value, &operands, |b, r| Ok(float::compare(b, predicate, ty, r[0], r[1])))
            }
            LLVMSelect => {
                let is_watched = self.scope.config.sanitizes;
                self.elementwise(&operands, |b, r| {
                    let chosen = integer::select(b, r[0], r[1], r[2]);
                    if is_watched {
                        b.effect(&[chosen, r[0], r[1], r[2]], |m, o| {
                            m.watch_choice(o.args);
                            Ok(())
                        });
                    }
                    Ok(chosen)
                })
            }
            LLVMFreeze => self.regs(operands[0]),
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr | LLVMFPExt
            | LLVMFPTrunc | LLVMFPToSI | LLVMFPToUI | LLVMSIToFP | LLVMUIToFP => {
                let (from, to) = (self.scalar(operands[0])?, self.scalar(value)?);
                self.flushing(value, &operands, |b, r| Ok(convert::cast(b, opcode, from, to, r[0])))
            }
            LLVMBitCast => self.bit_cast(operands[0], value.ty()),
            LLVMAddrSpaceCast => self.address_space_cast(operands[0], value),
            LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector | LLVMExtractValue
            | LLVMInsertValue => self.rearrange(value, opcode),
            LLVMGetElementPtr => self.element_pointer(value),
            LLVMAlloca => self.alloca(value),
            LLVMLoad => self.load(value),
            LLVMStore => self.store(value),
            LLVMAtomicRMW => self.read_modify_write(value),
            LLVMAtomicCmpXchg => self.compare_exchange(value),
            LLVMFence => self.fence(),
            LLVMCall => self.call(value),
            _ => Err(unsupported()),
        }
    }

    fn call(&mut self, value: Value<'m>) -> Decoded<Vec<Reg>> {
        let callee =
            value.callee().ok_or_else(|| Unsupported(format!("the instruction `{}`", value.text())))?;
        if let Some((template, constraints)) = callee.assembly() {
            return self.inline_assembly(value, &template, &constraints);
        }
        if callee.kind() != ValueKind::LLVMFunctionValueKind || callee.entry().is_some() {
            return self.call_function(value, callee);
        }
        let call =
            Call { value, name: without_overloads(&callee.name()).to_owned(), arguments: value.arguments() };
        let families = [
            Self::cuda_call,
            Self::library_call,
            Self::memory_intrinsic,
            Self::cross_lane_intrinsic,
            Self::amdgcn_intrinsic,
            Self::fp8_intrinsic,
            Self::vector_intrinsic,
            Self::numeric_intrinsic,
        ];
        for family in families {
            if let Some(regs) = family(self, &call)? {
                return Ok(regs);
            }
        }
        Err(call.unsupported())
    }

    fn call_function(&mut self, call: Value<'m>, callee: Value<'m>) -> Decoded<Vec<Reg>> {
        let callee = self.reg(callee)?;
        let arguments =
            call.arguments().into_iter().map(|argument| self.regs(argument)).collect::<Decoded<Vec<_>>>()?;
        let results = self.fresh_registers(call)?;
        self.end_block(Exit::Next);
        self.end_block(Exit::Call { callee, arguments: arguments.concat(), results: results.clone() });
        Ok(results)
    }

    /// LLVM's own integer and floating-point intrinsics, element by element.
    fn numeric_intrinsic(&mut self, call: &Call<'m>) -> Decoded<Option<Vec<Reg>>> {
        let (Some(name), Some(&first)) = (call.name.strip_prefix("llvm."), call.arguments.first()) else {
            return Ok(None);
        };
        let Ok(ty) = self.scalar(first) else { return Ok(None) };
        if let Some(name) = name.strip_prefix("experimental.constrained.") {
            return self.constrained(call, name, ty).map(Some);
        }
        let Scalar::Int(bits) = ty else { return self.float_intrinsic(call, name, ty) };
        if let Some(name) = name.strip_suffix(".with.overflow") {
            let overflowed = self.elementwise(&call.arguments, |b, r| {
                integer::overflows(b, name, bits, r[0], r[1]).ok_or_else(|| call.unsupported())
            })?;
            let opcode = match &name[1..] {
                "add" => Opcode::LLVMAdd,
                "sub" => Opcode::LLVMSub,
                _ => Opcode::LLVMMul,
            };
            let wrapped = self.elementwise(&call.arguments, |b, r| {
                integer::binary(b, opcode, bits, r[0], r[1]).ok_or_else(|| call.unsupported())
            })?;
            return Ok(Some([wrapped, overflowed].concat()));
        }
        let result_bits = self.scalar(call.value).map_err(|_| call.unsupported())?.bits();
        self.elementwise(&call.arguments, |b, r| {
            integer::intrinsic(b, name, bits, result_bits, r).ok_or_else(|| call.unsupported())
        })
        .map(Some)
    }
}

/// Whether it clears a part of a word for new bits, as a store to a bit-field does. The sanitizer follows whole values,
/// so it takes such a word to be set.
fn makes_room_for_bits(value: Value) -> bool {
    let is_or = |user: &Value| user.opcode() == Some(Opcode::LLVMOr);
    value.opcode() == Some(Opcode::LLVMAnd) && value.users().iter().all(is_or)
}

/// `llvm.fma.v2f16` gives `llvm.fma`.
fn without_overloads(mut name: &str) -> &str {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_type = |part: &str| {
        let element =
            part.strip_prefix('v').map_or(part, |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        ["i", "f", "bf", "p"].iter().any(|letter| element.strip_prefix(letter).is_some_and(is_number))
    };
    // Conversions are not overloaded, and have types in their real names.
    while name.starts_with("llvm.")
        && !name.starts_with("llvm.amdgcn.cvt.")
        && let Some((stem, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last))
    {
        name = stem;
    }
    name
}
