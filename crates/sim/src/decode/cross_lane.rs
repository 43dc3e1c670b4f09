//! Operations between the lanes of a wavefront, as AMD's ISA manuals define them.

use waveport_llvm::{IntPredicate, Value};

use super::builder::Builder;
use super::function::Decoder;
use super::instruction::Call;
use super::{Decoded, Unsupported, float, integer, mask, sign_extend};
use crate::Target;
use crate::code::{Bank, Purity, Reg};
use crate::exec::{Machine, lanes};
use crate::memory::POISON;

const PREFIX: &str = "llvm.amdgcn.";

/// The operand of `instruction`, if any, that it may read in lanes that are not active.
pub(super) fn reads_inactive_lanes_of(instruction: Value) -> Option<Value> {
    let name = instruction.callee()?.name();
    let operation = name.strip_prefix(PREFIX)?;
    let index =
        if operation.starts_with("readlane") { 0 } else { operation.starts_with("permlane").then_some(1)? };
    instruction.arguments().get(index).copied()
}

/// The hardware does not compute a value in lanes that are inactive at the time: their part of the
/// register is stale. The interpreter does, and must not let that be seen.
pub(super) fn poison_inactive_lanes(b: &mut Builder, value: Reg) -> Reg {
    b.emit(Purity::Reads, value.bank, &[value], |m, o| {
        m.regs.fill(o.result, POISON);
        m.regs.move_lanes(&[(o.result, o.args[0])], m.exec);
        Ok(())
    })
}

/// What a lane gets when its source lane does not exist or is inactive.
#[derive(Clone, Copy)]
struct Fallback {
    /// Zero rather than the old value of the destination.
    zero: bool,
    /// Whether an inactive lane is read all the same.
    fetch_inactive: bool,
}

const ZERO: Fallback = Fallback { zero: true, fetch_inactive: false };

/// Where a lane takes its value from.
#[derive(Clone, Copy)]
enum Source {
    Lane(usize),
    OutOfRange,
    /// The lane is not written, and keeps the old value.
    Keep,
}

/// Moves `value` between lanes. `source` gets the lane and its values of `selectors`.
fn permute<const N: usize>(
    b: &mut Builder,
    [old, value]: [Reg; 2],
    selectors: [Reg; N],
    fallback: Fallback,
    source: impl Fn(usize, [usize; N]) -> Source + Send + Sync + 'static,
) -> Reg {
    b.cross_lane_operations += 1;
    b.emit(Purity::Reads, value.bank, &[&[old, value], selectors.as_slice()].concat(), move |m, o| {
        for lane in lanes(m.exec) {
            let result = match source(lane, std::array::from_fn(|i| m.regs.get(o.args[2 + i], lane) as usize))
            {
                Source::Lane(from) if fallback.fetch_inactive || m.exec >> from & 1 != 0 => {
                    m.regs.get(o.args[1], from)
                }
                Source::Lane(_) | Source::OutOfRange if fallback.zero => 0,
                _ => m.regs.get(o.args[0], lane),
            };
            m.regs.set(o.result, lane, result);
        }
        Ok(())
    })
}

/// The lane that `lane` reads under a DPP control, or `None` if the target has no such control.
fn dpp_source(control: u32, lane: usize, is_gfx9: bool) -> Option<Source> {
    let (row, column, count) = (lane & !15, lane & 15, control as usize & 15);
    let source = match control {
        0x000..=0x0ff => Some(lane & !3 | control as usize >> (2 * (lane & 3)) & 3), // quad_perm
        0x101..=0x10f => (column + count < 16).then(|| lane + count),                // row_shl
        0x111..=0x11f => (column >= count).then(|| lane - count),                    // row_shr
        0x121..=0x12f => Some(row | (column + 16 - count) & 15),                     // row_ror
        0x130 if is_gfx9 => (lane < 63).then(|| lane + 1),                           // wave_shl
        0x134 if is_gfx9 => Some((lane + 1) % 64),                                   // wave_rol
        0x138 if is_gfx9 => lane.checked_sub(1),                                     // wave_shr
        0x13c if is_gfx9 => Some((lane + 63) % 64),                                  // wave_ror
        0x140 => Some(lane ^ 15),                                                    // row_mirror
        0x141 => Some(lane ^ 7),                                                     // row_half_mirror
        0x142 if is_gfx9 => row.checked_sub(1),                                      // row_bcast:15
        0x143 if is_gfx9 => (lane >= 32).then_some(31),                              // row_bcast:31
        0x150..=0x15f => Some(row | count), // row_newbcast, row_share
        0x160..=0x16f if !is_gfx9 => Some(lane ^ count), // row_xmask
        _ => return None,
    };
    Some(source.map_or(Source::OutOfRange, Source::Lane))
}

/// The lane that `lane` reads under a `ds_swizzle` pattern. No pattern leaves a group of 32.
fn swizzle_source(pattern: usize, lane: usize) -> usize {
    let (low, middle, high) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    let within = match pattern {
        0xe000.. => usize::from((lane as u8).reverse_bits() >> 3) >> low.count_ones() | lane & low,
        0xc000.. => lane & low | (if high & 1 == 0 { lane + middle } else { lane + 32 - middle }) & !low,
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & low | middle) ^ high,
    };
    lane & 32 | within & 31
}

fn ballot(b: &mut Builder, bits: u32, condition: Reg) -> Reg {
    b.cross_lane_operations += 1;
    b.uniform(Purity::Reads, Bank::holding(bits), &[condition], |m, o| {
        m.regs.ballot(o.args[0], m.exec).into()
    })
}

/// An operand that the instruction takes from a scalar register: the first active lane's.
fn scalar_operand(m: &Machine, reg: Reg) -> u128 {
    m.regs.get(reg, m.first_lane())
}

/// `wave.reduce.NAME` on two integers of `bits` bits.
fn reduction(name: &str) -> Option<fn(u128, u128, u32) -> u128> {
    Some(match name {
        "add" => |x, y, _| x.wrapping_add(y),
        "and" => |x, y, _| x & y,
        "or" => |x, y, _| x | y,
        "xor" => |x, y, _| x ^ y,
        "umin" => |x, y, _| x.min(y),
        "umax" => |x, y, _| x.max(y),
        "min" => |x, y, bits| std::cmp::min_by_key(x, y, |&value| sign_extend(value, bits)),
        "max" => |x, y, bits| std::cmp::max_by_key(x, y, |&value| sign_extend(value, bits)),
        _ => return None,
    })
}

impl<'m> Decoder<'_, 'm> {
    pub fn cross_lane_intrinsic(&mut self, call: &Call<'m>) -> Decoded<Option<Vec<Reg>>> {
        let Some(name) = call.name.strip_prefix(PREFIX) else { return Ok(None) };
        if matches!(name.split('.').next(), Some("mfma" | "smfmac" | "wmma")) {
            return self.matrix_intrinsic(call).map(Some);
        }
        let (arguments, arch) = (call.arguments.as_slice(), self.scope.config.target);
        let (width, is_gfx9) =
            (self.scope.config.target.wavefront_size() as usize, arch.wavefront_size() == 64);
        let exists = match name {
            "permlane16" | "permlanex16" | "permlane64" | "mov.dpp8" => !is_gfx9,
            "permlane16.var" | "permlanex16.var" => arch == Target::Gfx1201,
            "permlane16.swap" | "permlane32.swap" => arch == Target::Gfx950,
            _ => true,
        };
        if !exists {
            return Err(Unsupported(format!("`{}`, which {arch} does not have,", call.name)));
        }
        // Where an instruction has them, its last two operands are `fi` and `bound_ctrl`.
        let flags = || {
            let last = arguments.len() - 1;
            Ok(Fallback { fetch_inactive: call.immediate(last - 1)? != 0, zero: call.immediate(last)? != 0 })
        };

        let regs = match name {
            "ballot" => {
                let (bits, condition) = (self.scalar(call.value)?.bits(), self.reg(arguments[0])?);
                vec![ballot(&mut self.builder, bits, condition)]
            }
            "icmp" | "fcmp" => vec![self.compare_to_mask(call)?],
            "inverse.ballot" => {
                let (mask, lane) = (self.reg(arguments[0])?, self.builder.lane_id());
                vec![self.builder.per_lane(1, [mask, lane], |[mask, lane]| mask >> lane)]
            }
            "mbcnt.lo" | "mbcnt.hi" => {
                let first = if name == "mbcnt.lo" { 0 } else { 32 };
                let lane = self.builder.lane_id();
                let below = self.builder.per_lane(32, [lane], move |[lane]| ((1 << lane) - 1) >> first);
                let count = |mask: u32, base: u32, below: u32| base.wrapping_add((mask & below).count_ones());
                self.elementwise(arguments, |b, r| Ok(b.map3([r[0], r[1], below], count)))?
            }
            "readfirstlane" => self.elementwise(arguments, |b, r| {
                b.cross_lane_operations += 1;
                Ok(b.uniform(Purity::Reads, r[0].bank, r, |m, o| scalar_operand(m, o.args[0])))
            })?,
            "readlane" => {
                let kept = mask(self.scalar(call.value)?.bits());
                self.elementwise(arguments, |b, r| {
                    b.cross_lane_operations += 1;
                    Ok(b.uniform(Purity::Reads, r[0].bank, r, move |m, o| {
                        m.regs.get(o.args[0], scalar_operand(m, o.args[1]) as usize % width) & kept
                    }))
                })?
            }
            "writelane" => self.elementwise(arguments, |b, r| {
                b.cross_lane_operations += 1;
                Ok(b.emit(Purity::Reads, r[0].bank, r, move |m, o| {
                    m.regs.move_lanes(&[(o.result, o.args[2])], u64::MAX);
                    m.regs.set(
                        o.result,
                        scalar_operand(m, o.args[1]) as usize % width,
                        scalar_operand(m, o.args[0]),
                    );
                    Ok(())
                }))
            })?,
            "ds.bpermute" => self.elementwise(arguments, |b, r| {
                Ok(permute(b, [r[1], r[1]], [r[0]], ZERO, move |_, [address]| {
                    Source::Lane(address >> 2 & (width - 1))
                }))
            })?,
            "ds.permute" => self.elementwise(arguments, |b, r| {
                b.cross_lane_operations += 1;
                Ok(b.emit(Purity::Reads, Bank::B32, r, move |m, o| {
                    m.regs.fill(o.result, 0);
                    for lane in lanes(m.exec) {
                        m.regs.set(
                            o.result,
                            m.regs.get(o.args[0], lane) as usize / 4 % width,
                            m.regs.get(o.args[1], lane),
                        );
                    }
                    Ok(())
                }))
            })?,
            "ds.swizzle" => {
                let pattern = call.immediate(1)? as usize & 0xffff;
                let source = move |lane, []: [usize; 0]| Source::Lane(swizzle_source(pattern, lane));
                self.elementwise(&arguments[..1], |b, r| Ok(permute(b, [r[0], r[0]], [], ZERO, source)))?
            }
            "update.dpp" | "mov.dpp" => self.dpp(call, width, is_gfx9)?,
            "mov.dpp8" => {
                let selects = call.immediate(1)? as usize;
                let source = move |lane: usize, []: [usize; 0]| {
                    Source::Lane(lane & !7 | selects >> (3 * (lane & 7)) & 7)
                };
                self.elementwise(&arguments[..1], |b, r| Ok(permute(b, [r[0], r[0]], [], ZERO, source)))?
            }
            "permlane16" | "permlanex16" => {
                let (fallback, across) = (flags()?, if name == "permlanex16" { 16 } else { 0 });
                let source = move |lane: usize, selects: [usize; 2]| {
                    Source::Lane((lane & !15 ^ across) | selects[lane >> 3 & 1] >> (4 * (lane & 7)) & 15)
                };
                self.elementwise(&arguments[..4], |b, r| {
                    let selects = [r[2], r[3]].map(|reg| {
                        b.uniform(Purity::Reads, Bank::B32, &[reg], |m, o| scalar_operand(m, o.args[0]))
                    });
                    Ok(permute(b, [r[0], r[1]], selects, fallback, source))
                })?
            }
            "permlane16.var" | "permlanex16.var" => {
                let (fallback, across) = (flags()?, if name == "permlanex16.var" { 16 } else { 0 });
                let source = move |lane: usize, [select]: [usize; 1]| {
                    Source::Lane((lane & !15 ^ across) | select & 15)
                };
                self.elementwise(&arguments[..3], |b, r| {
                    Ok(permute(b, [r[0], r[1]], [r[2]], fallback, source))
                })?
            }
            // It swaps the halves of a 64-lane wavefront, and does nothing to one of 32.
            "permlane64" => self.regs(arguments[0])?,
            "permlane16.swap" | "permlane32.swap" => {
                let (fallback, bit) = (flags()?, if name == "permlane16.swap" { 16 } else { 32 });
                let (first, second) = (self.reg(arguments[0])?, self.reg(arguments[1])?);
                // The upper lanes of the first operand change places with the lower lanes of the second.
                let swap = |b: &mut Builder, regs, taking: usize| {
                    let source = move |lane: usize, []: [usize; 0]| {
                        if lane & bit == taking { Source::Lane(lane ^ bit) } else { Source::Keep }
                    };
                    permute(b, regs, [], fallback, source)
                };
                let regs = vec![
                    swap(&mut self.builder, [first, second], bit),
                    swap(&mut self.builder, [second, first], 0),
                ];
                self.builder.cross_lane_operations -= 1;
                regs
            }
            _ => {
                let Some(combine) = name.strip_prefix("wave.reduce.").and_then(reduction) else {
                    return Ok(None);
                };
                let (value, bits) = (self.reg(arguments[0])?, self.scalar(call.value)?.bits());
                self.builder.cross_lane_operations += 1;
                vec![self.builder.uniform(Purity::Reads, value.bank, &[value], move |m, o| {
                    let values = lanes(m.exec).map(|lane| m.regs.get(o.args[0], lane));
                    values.reduce(|x, y| combine(x, y, bits)).unwrap_or(0) & mask(bits)
                })]
            }
        };
        Ok(Some(regs))
    }

    fn dpp(&mut self, call: &Call<'m>, width: usize, is_gfx9: bool) -> Decoded<Vec<Reg>> {
        let value = call.arguments.len() - 5;
        let [control, rows, banks, zero] = [1, 2, 3, 4].map(|offset| call.immediate(value + offset));
        let (control, rows, banks) = (control?, rows?, banks?);
        let fallback = Fallback { zero: zero? != 0, fetch_inactive: false };
        let mut sources = [Source::Keep; 64];
        for (lane, source) in sources.iter_mut().enumerate().take(width) {
            let read = dpp_source(control, lane, is_gfx9).ok_or_else(|| {
                Unsupported(format!(
                    "DPP control {control:#x}, which {} does not have,",
                    self.scope.config.target
                ))
            })?;
            if rows >> (lane / 16) & 1 != 0 && banks >> (lane / 4 % 4) & 1 != 0 {
                *source = read;
            }
        }
        let undefined = self.builder.undefined(self.scalar(call.value)?);
        self.elementwise(&call.arguments[..=value], |b, r| {
            let old = if value == 0 { undefined } else { r[0] };
            Ok(permute(b, [old, r[value]], [], fallback, move |lane, []| sources[lane]))
        })
    }

    /// `llvm.amdgcn.icmp` and `fcmp`: a comparison and a ballot in one.
    fn compare_to_mask(&mut self, call: &Call<'m>) -> Decoded<Reg> {
        use IntPredicate::*;
        const FIRST_INT_PREDICATE: u32 = LLVMIntEQ as u32;
        const INT_PREDICATES: [IntPredicate; 10] = [
            LLVMIntEQ, LLVMIntNE, LLVMIntUGT, LLVMIntUGE, LLVMIntULT, LLVMIntULE, LLVMIntSGT, LLVMIntSGE,
            LLVMIntSLT, LLVMIntSLE,
        ];
        let (x, y) = (self.reg(call.arguments[0])?, self.reg(call.arguments[1])?);
        let (ty, predicate) = (self.scalar(call.arguments[0])?, call.immediate(2)?);
        let condition = if call.name.ends_with("fcmp") {
            float::compare(&mut self.builder, predicate, ty, x, y)
        } else {
            let predicate = INT_PREDICATES.get(predicate.wrapping_sub(FIRST_INT_PREDICATE) as usize);
            integer::compare(
                &mut self.builder,
                *predicate.ok_or_else(|| call.unsupported())?,
                ty.bits(),
                x,
                y,
            )
        };
        let bits = self.scalar(call.value)?.bits();
        Ok(ballot(&mut self.builder, bits, condition))
    }
}
