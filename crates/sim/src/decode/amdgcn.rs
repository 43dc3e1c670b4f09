//! AMD's intrinsics that stay within a lane: indices, barriers, hardware registers and arithmetic.
//!
//! The hardware's reciprocals, roots and transcendentals are approximate. Here they are rounded from
//! double precision, so they can differ from a GPU's in the last place.

use std::sync::LazyLock;
use std::time::Instant;

use rustc_apfloat::Round;
use waveport_llvm::Scalar;

use super::builder::Builder;
use super::convert::{from_f64, round_to, to_f64};
use super::float::{self, in_double, max_number, min_number};
use super::function::Decoder;
use super::instruction::Call;
use super::{Decoded, mask, sign_extend};
use crate::FaultKind;
use crate::code::{Bank, BarrierScope, Exit, Purity, Reg};
use crate::exec::Trap;
use crate::exec::launch::{DISPATCH_PACKET, IMPLICIT_ARGUMENTS, KERNEL_ARGUMENTS};

const MODE_REGISTER: u32 = 1;
const ROUNDING_FIELDS: u32 = 0xf;

impl<'m> Decoder<'_, 'm> {
    pub fn amdgcn_intrinsic(&mut self, call: &Call<'m>) -> Decoded<Option<Vec<Reg>>> {
        let name = call.name.strip_prefix("llvm.amdgcn.").unwrap_or(&call.name);
        let axis = name.bytes().last().map_or(0, |letter| usize::from(letter.wrapping_sub(b'x')));
        let b = &mut self.builder;
        let result = match name {
            "workitem.id.x" | "workitem.id.y" | "workitem.id.z" => {
                b.emit(Purity::Reads, Bank::B32, &[], move |m, o| {
                    let ids = &m.launch.thread_ids[m.wave.index][axis].0;
                    (0..2).for_each(|half| *m.regs.half_mut(o.result, half) = ids[half]);
                    Ok(())
                })
            }
            "workgroup.id.x" | "workgroup.id.y" | "workgroup.id.z" => {
                b.uniform(Purity::Reads, Bank::B32, &[], move |m, _| m.block.id.axes()[axis].into())
            }
            "wave.id" => b.uniform(Purity::Reads, Bank::B32, &[], |m, _| m.wave.index as u128),
            "wavefrontsize" => b.constant(Bank::B32, self.scope.config.target.wavefront_size().into()),
            "groupstaticsize" => {
                b.uniform(Purity::Pure, Bank::B32, &[], |m, _| m.launch.kernel.static_lds_bytes.into())
            }
            "dispatch.ptr" => b.constant(Bank::B64, DISPATCH_PACKET.into()),
            "implicitarg.ptr" => b.constant(Bank::B64, IMPLICIT_ARGUMENTS.into()),
            "kernarg.segment.ptr" => b.constant(Bank::B64, KERNEL_ARGUMENTS.into()),
            "s.memtime" | "llvm.readcyclecounter" => clock(b, 1),
            "s.memrealtime" | "llvm.readsteadycounter" => clock(b, 10),
            "s.getreg" => self.read_hardware_register(call)?,
            _ => return self.amdgcn_statement(call, name),
        };
        Ok(Some(vec![result]))
    }

    fn amdgcn_statement(&mut self, call: &Call<'m>, name: &str) -> Decoded<Option<Vec<Reg>>> {
        const WORKGROUP_BARRIER: u32 = u16::MAX as u32;
        let names_the_workgroup =
            || call.immediate(0).is_ok_and(|id| id & WORKGROUP_BARRIER == WORKGROUP_BARRIER);
        match name {
            "s.barrier" => self.end_block(Exit::Barrier(BarrierScope::Block)),
            // Arriving late is a valid way to run a split barrier.
            "s.barrier.signal" if names_the_workgroup() => {}
            "s.barrier.wait" if names_the_workgroup() => self.end_block(Exit::Barrier(BarrierScope::Block)),
            "llvm.trap" | "llvm.debugtrap" | "llvm.ubsantrap" => {
                self.builder.effect(&[], |m, _| Err(Trap::new(m.first_lane(), FaultKind::Trap)));
            }
            "s.setreg" => {
                let (register, offset, field) = hardware_field(call)?;
                if register != MODE_REGISTER || field & !ROUNDING_FIELDS != 0 {
                    return Err(call.unsupported());
                }
                let value = self.reg(call.arguments[1])?;
                self.builder.effect(&[value], move |m, o| {
                    let value = m.regs.get(o.args[0], m.first_lane()) as u32;
                    m.wave.rounding_mode = m.wave.rounding_mode & !field | value << offset & field;
                    Ok(())
                });
            }
            // Scheduling, and waits for memory operations, which here are complete when they return.
            "wave.barrier"
            | "sched.barrier"
            | "sched.group.barrier"
            | "iglp.opt"
            | "s.sleep"
            | "s.sleep.var"
            | "s.nop"
            | "s.setprio"
            | "s.waitcnt"
            | "s.wait.loadcnt"
            | "s.wait.storecnt"
            | "s.wait.dscnt"
            | "s.wait.kmcnt" => {}
            _ if call.name.starts_with("llvm.amdgcn.") => return self.amdgcn_arithmetic(call, name),
            _ => return Ok(None),
        }
        Ok(Some(Vec::new()))
    }

    /// Only the registers that say where a wavefront runs, which `__smid` reads, and the rounding mode.
    fn read_hardware_register(&mut self, call: &Call<'m>) -> Decoded<Reg> {
        const HW_ID: u32 = 4;
        const XCC_ID: u32 = 20;
        const HW_ID1: u32 = 23;
        let (register, offset, field) = hardware_field(call)?;
        match register {
            // The ids have gaps, so the highest shows a program that takes them to be below the number of units.
            HW_ID | XCC_ID | HW_ID1 => Ok(self.builder.constant(Bank::B32, (field >> offset).into())),
            MODE_REGISTER if field & !ROUNDING_FIELDS == 0 => {
                Ok(self.builder.uniform(Purity::Reads, Bank::B32, &[], move |m, _| {
                    ((m.wave.rounding_mode & field) >> offset).into()
                }))
            }
            _ => Err(call.unsupported()),
        }
    }

    fn amdgcn_arithmetic(&mut self, call: &Call<'m>, name: &str) -> Decoded<Option<Vec<Reg>>> {
        let Some(&first) = call.arguments.first() else { return Ok(None) };
        let (Ok(ty), Ok(result)) = (self.scalar(first), self.scalar(call.value)) else { return Ok(None) };
        let args =
            call.arguments.iter().map(|&argument| self.regs(argument)).collect::<Decoded<Vec<_>>>()?.concat();
        let b = &mut self.builder;
        Ok(match (name, args.as_slice()) {
            ("cvt.pkrtz", &[x, y]) => {
                let toward_zero =
                    |[x]: [u128; 1]| round_to(Scalar::Half, to_f64(Scalar::Float, x), Round::TowardZero);
                Some([x, y].map(|reg| b.per_lane(16, [reg], toward_zero)).to_vec())
            }
            _ if name.contains("dot") => dot_product(b, call, name, ty, &args).map(|reg| vec![reg]),
            _ if matches!(ty, Scalar::Int(_)) => {
                integer_instruction(b, name, ty.bits(), &args).map(|reg| vec![reg])
            }
            _ => float_instruction(b, name, ty, result, &args).map(|reg| vec![reg]),
        })
    }
}

/// The register, the offset and the mask of the field that `s_getreg` or `s_setreg` names.
fn hardware_field(call: &Call) -> Decoded<(u32, u32, u32)> {
    let encoded = call.immediate(0)?;
    let (offset, bits) = (encoded >> 6 & 31, (encoded >> 11 & 31) + 1);
    Ok((encoded & 63, offset, (mask(bits) << offset) as u32))
}

/// The host's clock, one tick in `nanoseconds`.
fn clock(b: &mut Builder, nanoseconds: u128) -> Reg {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    b.uniform(Purity::Effect, Bank::B64, &[], move |m, _| {
        m.block.progress.clock_readings += 1;
        START.elapsed().as_nanos() / nanoseconds
    })
}

fn float_instruction(b: &mut Builder, name: &str, ty: Scalar, result: Scalar, args: &[Reg]) -> Option<Reg> {
    // In single precision these instructions take and give zero for a denormal.
    let flush = move |x: f64| {
        if ty == Scalar::Float && x.abs() < f32::MIN_POSITIVE.into() { 0f64.copysign(x) } else { x }
    };
    let mut approximate = |x, f: fn(f64) -> f64| {
        b.per_lane(ty.bits(), [x], move |[x]| from_f64(ty, flush(f(flush(to_f64(ty, x))))))
    };
    Some(match (name, args) {
        ("rcp", &[x]) => approximate(x, f64::recip),
        ("rsq", &[x]) => approximate(x, |x| x.sqrt().recip()),
        ("sqrt", &[x]) => approximate(x, f64::sqrt),
        ("exp2", &[x]) => approximate(x, f64::exp2),
        ("log", &[x]) => approximate(x, f64::log2),
        ("sin", &[x]) => in_double(b, ty, [x], |[turns]| (turns.fract() * std::f64::consts::TAU).sin()),
        ("cos", &[x]) => in_double(b, ty, [x], |[turns]| (turns.fract() * std::f64::consts::TAU).cos()),
        ("fract", &[x]) => b.per_lane(ty.bits(), [x], move |[x]| {
            let (x, one) = (to_f64(ty, x), from_f64(ty, 1.0));
            let fraction = from_f64(ty, x - x.floor());
            if fraction == one { one - 1 } else { fraction }
        }),
        ("frexp.mant", &[x]) => in_double(b, ty, [x], |[x]| float::split(x).0),
        ("frexp.exp", &[x]) => {
            b.per_lane(result.bits(), [x], move |[x]| float::split(to_f64(ty, x)).1 as u128)
        }
        ("class", &[x, wanted]) => {
            b.per_lane(1, [x, wanted], move |[x, wanted]| (float::class(ty, x) & wanted != 0).into())
        }
        ("fmul.legacy", &[x, y]) => {
            in_double(b, ty, [x, y], |[x, y]| if x == 0.0 || y == 0.0 { 0.0 } else { x * y })
        }
        ("fmed3", &[x, y, z]) => in_double(b, ty, [x, y, z], |[x, y, z]| {
            let (low, high) = (min_number(x, y), max_number(x, y));
            if x.is_nan() || y.is_nan() || z.is_nan() {
                min_number(low, z)
            } else {
                max_number(low, min_number(high, z))
            }
        }),
        ("trig.preop", &[x, segment]) if ty == Scalar::Double => {
            b.per_lane(64, [x, segment], |[x, segment]| {
                two_over_pi_segment(x as u64, segment as u32).to_bits().into()
            })
        }
        ("cvt.pk.u8.f32", &[x, position, old]) => {
            b.per_lane(32, [x, position, old], move |[x, position, old]| {
                let shift = 8 * (position & 3);
                old & !(0xff << shift) | u128::from(to_f64(ty, x).round_ties_even() as u8) << shift
            })
        }
        _ => return None,
    })
}

/// `v_trig_preop_f64`: 53 bits of 2/π, from where they start to matter for reducing `x`.
fn two_over_pi_segment(x: u64, segment: u32) -> f64 {
    #[rustfmt::skip]
    const FRACTION: [u64; 19] = [
        0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
        0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
        0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
    ];
    let exponent = (x >> 52 & 0x7ff) as usize;
    let skipped = 53 * (segment as usize & 31) + exponent.saturating_sub(1077);
    let word = |index: usize| u128::from(FRACTION.get(index).copied().unwrap_or(0));
    let bits = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> (128 - 53);
    float::scale(bits as f64, -53 - skipped as i32 + if exponent >= 1968 { 128 } else { 0 })
}

fn integer_instruction(b: &mut Builder, name: &str, bits: u32, args: &[Reg]) -> Option<Reg> {
    fn parts(x: u128, y: u128, bits: u32) -> impl Iterator<Item = (u128, u128)> {
        (0..32 / bits).map(move |i| (x >> (i * bits) & mask(bits), y >> (i * bits) & mask(bits)))
    }
    let distance = |x, y, bits| parts(x, y, bits).map(|(x, y)| x.abs_diff(y)).sum::<u128>();
    let (signed_24, unsigned_24) = (|x| sign_extend(x, 24), |x: u128| x & mask(24));
    Some(match (name, args) {
        ("ubfe" | "sbfe", &[x, offset, width]) => {
            let signed = name == "sbfe";
            b.per_lane(bits, [x, offset, width], move |[x, offset, width]| {
                let (offset, width) = (offset as u32 % bits, width as u32 % bits);
                match width {
                    0 => 0,
                    _ if signed => sign_extend((sign_extend(x, bits) >> offset) as u128, width) as u128,
                    _ => x >> offset & mask(width),
                }
            })
        }
        ("alignbyte", &[high, low, count]) => {
            b.per_lane(32, [high, low, count], |[high, low, count]| (high << 32 | low) >> (8 * (count & 3)))
        }
        ("perm", &[high, low, selects]) => b.per_lane(32, [high, low, selects], |[high, low, selects]| {
            let bytes = high << 32 | low;
            let byte = |select: u8| match select {
                0..=7 => (bytes >> (8 * select)) as u8,
                8..=11 => 0xff * (bytes >> (16 * (select - 8) + 15) & 1) as u8,
                12 => 0,
                _ => 0xff,
            };
            u32::from_le_bytes((selects as u32).to_le_bytes().map(byte)).into()
        }),
        ("sffbh", &[x]) => b.per_lane(32, [x], |[x]| match x as i32 {
            0 | -1 => !0,
            x => (x ^ x >> 31).leading_zeros().into(),
        }),
        ("mul.i24", &[x, y]) => b.per_lane(32, [x, y], move |[x, y]| (signed_24(x) * signed_24(y)) as u128),
        ("mul.u24", &[x, y]) => b.per_lane(32, [x, y], move |[x, y]| unsigned_24(x) * unsigned_24(y)),
        ("mulhi.i24", &[x, y]) => {
            b.per_lane(32, [x, y], move |[x, y]| ((signed_24(x) * signed_24(y)) >> 32) as u128)
        }
        ("mulhi.u24", &[x, y]) => {
            b.per_lane(32, [x, y], move |[x, y]| (unsigned_24(x) * unsigned_24(y)) >> 32)
        }
        ("sad.u8", &[x, y, z]) => b.per_lane(32, [x, y, z], move |[x, y, z]| distance(x, y, 8) + z),
        ("sad.hi.u8", &[x, y, z]) => {
            b.per_lane(32, [x, y, z], move |[x, y, z]| (distance(x, y, 8) << 16) + z)
        }
        ("sad.u16", &[x, y, z]) => b.per_lane(32, [x, y, z], move |[x, y, z]| distance(x, y, 16) + z),
        ("msad.u8", &[x, y, z]) => b.per_lane(32, [x, y, z], |[x, y, z]| {
            z + parts(x, y, 8)
                .filter(|&(_, reference)| reference != 0)
                .map(|(x, y)| x.abs_diff(y))
                .sum::<u128>()
        }),
        ("lerp", &[x, y, rounding]) => b.per_lane(32, [x, y, rounding], |[x, y, rounding]| {
            parts(x, y, 8)
                .zip([0, 8, 16, 24])
                .map(|((x, y), shift)| (x + y + (rounding >> shift & 1)) >> 1 << shift)
                .sum()
        }),
        _ => return None,
    })
}

/// `args` has the elements of vector arguments one by one.
fn dot_product(b: &mut Builder, call: &Call, name: &str, ty: Scalar, args: &[Reg]) -> Option<Reg> {
    let clamps = call.immediate(call.arguments.len() - 1).ok()? != 0;
    let mut pack = |low, high| b.map2(low, high, |low: u32, high: u32| high << 16 | low);
    let flag = |index| call.immediate(index).ok().map(|flag| flag != 0);
    let (regs, signs) = match (name, args) {
        ("sdot2" | "udot2" | "fdot2", &[x0, x1, y0, y1, sum, _]) => {
            ([pack(x0, x1), pack(y0, y1), sum], [name == "sdot2"; 2])
        }
        ("sdot4" | "sdot8" | "udot4" | "udot8", &[x, y, sum, _]) => ([x, y, sum], [name.starts_with('s'); 2]),
        ("sudot4" | "sudot8", &[_, x, _, y, sum, _]) => ([x, y, sum], [flag(0)?, flag(2)?]),
        _ => return None,
    };
    if name == "fdot2" {
        return Some(b.per_lane(32, regs, move |[x, y, sum]| {
            let total = to_f64(ty, x) * to_f64(ty, y)
                + to_f64(ty, x >> 16) * to_f64(ty, y >> 16)
                + to_f64(Scalar::Float, sum);
            from_f64(Scalar::Float, if clamps { min_number(max_number(total, 0.0), 1.0) } else { total })
        }));
    }
    let (count, is_signed): (u32, _) = (name[name.len() - 1..].parse().ok()?, name.starts_with('s'));
    let extend = |value: u128, bits, signed| {
        if signed { sign_extend(value, bits) } else { (value & mask(bits)) as i128 }
    };
    let (low, high) = if is_signed { (i32::MIN.into(), i32::MAX.into()) } else { (0, u32::MAX.into()) };
    Some(b.per_lane(32, regs, move |[x, y, sum]| {
        let bits = 32 / count;
        let products = (0..count)
            .map(|i| extend(x >> (i * bits), bits, signs[0]) * extend(y >> (i * bits), bits, signs[1]));
        let total = products.sum::<i128>() + extend(sum, 32, is_signed);
        (if clamps { total.clamp(low, high) } else { total }) as u128
    }))
}
