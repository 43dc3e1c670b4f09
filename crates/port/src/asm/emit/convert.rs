//! `cvt`.

use super::compare::numbers;
use super::float::flags;
use super::step::{Outcome, Step, call};
use crate::asm::ptx::{Kind, Type};

const TO_WHOLE: [&str; 4] = ["rni", "rzi", "rmi", "rpi"];

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    if step.take("pack") {
        return pack(step);
    }
    let (to, from) = (step.ty()?, step.ty()?);
    if to == Type::PREDICATE || from == Type::PREDICATE || from.kind == Kind::Small("tf32") {
        return step.unknown();
    }
    // .ftz concerns f32 alone, and sm_90 ignores it on the way to f16.
    let ftz = if step.take("ftz") { "wp_ptx::ftz" } else { "" };
    let reading = if from == Type::F32 && to.kind != Kind::Small("f16") { ftz } else { "" };
    let (d, sources) = if to.half().is_some() && from.half().is_none() {
        let [d, high, low] = step.operands()?;
        (d, [numbers(step, low, from, reading)?, numbers(step, high, from, reading)?].concat())
    } else {
        step.operands().and_then(|[d, a]| Ok((d, numbers(step, a, from, reading)?)))?
    };
    let value = match (&sources[..], to.is_integer()) {
        ([source], true) if from.is_integer() && step.take("sat") => call("saturate", &to.cpp(), &[source]),
        ([source], true) if from.is_integer() => format!("{}({source})", to.cpp()),
        ([source], true) => {
            // A conversion to an integer always saturates.
            step.take("sat");
            call(
                "to_integer",
                &to.cpp(),
                &[source, &whole_rounding(step).ok_or("needs a rounding to an integer")?],
            )
        }
        (_, false) if sources.len() == 1 + usize::from(to.half().is_some()) => {
            to_real(step, to, &sources, if to == Type::F32 { ftz } else { "" })
        }
        _ => return step.unknown(),
    };
    step.assign(d, to, &value)
}

fn whole_rounding(step: &mut Step<'_, '_>) -> Option<String> {
    TO_WHOLE.iter().any(|rounding| step.instruction.has(rounding)).then(|| flags(step, &TO_WHOLE))
}

fn to_real(step: &mut Step<'_, '_>, to: Type, sources: &[String], ftz: &str) -> String {
    let whole = whole_rounding(step);
    let flags = flags(step, &["rn", "rz", "rm", "rp", "rna", "sat", "relu", "satfinite"]);
    let flags = [&flags, ftz].into_iter().filter(|flags| !flags.is_empty()).collect::<Vec<_>>().join(" | ");
    let each = to.half().unwrap_or(to);
    let convert = |source: &String| {
        let source =
            whole.as_ref().map_or(source.clone(), |rounding| call("to_whole", "", &[source, rounding]));
        if each.kind == Kind::Float && flags.is_empty() {
            format!("{}({source})", each.cpp())
        } else {
            call("to_float", &each.tag(), &[&source, &flags])
        }
    };
    match (sources, to.kind) {
        ([low, high], _) => format!("{} | {}({}) << {}", convert(low), to.cpp(), convert(high), each.bits),
        // A tf32 value stands in the high 19 bits.
        (_, Kind::Small("tf32")) => format!("{} << 13", convert(&sources[0])),
        _ => convert(&sources[0]),
    }
}

fn pack(step: &mut Step<'_, '_>) -> Outcome {
    step.require(&["sat"])?;
    let (sign, width) = step.require(&["u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"])?.split_at(1);
    step.require(&["s32"])?;
    let (d, a, b, rest) = if step.take("b32") {
        step.operands().and_then(|[d, a, b, c]| Ok((d, a, b, step.argument(c, Type::U32)?)))?
    } else {
        step.operands().map(|[d, a, b]| (d, a, b, String::new()))?
    };
    let arguments = [width, &step.argument(a, Type::S32)?, &step.argument(b, Type::S32)?, &rest];
    let value = call("cvt_pack", if sign == "s" { "int32_t" } else { "uint32_t" }, &arguments);
    step.assign(d, Type::U32, &value)
}
