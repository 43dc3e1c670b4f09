//! Integer arithmetic, with carries.

use super::step::{Outcome, Step, call};
use crate::asm::ptx::{Expression, Kind, Type};

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    if let Some(pair) = step.one_of(&["u16x2", "s16x2"]) {
        return pairs(step, if pair == "u16x2" { "uint16_t" } else { "int16_t" });
    }
    match step.opcode() {
        "add" | "sub" | "addc" | "subc" => sum(step),
        "mul" | "mad" | "madc" | "mul24" | "mad24" => product(step),
        "dp4a" | "dp2a" => dot_product(step),
        "div" | "rem" => {
            let ty = step.integer_type()?;
            step.assign_call(if step.opcode() == "div" { "divide" } else { "rem" }, ty, ty, &[ty, ty], "")
        }
        "min" | "max" | "sad" | "abs" | "neg" => magnitude(step),
        _ => step.unknown(),
    }
}

/// `a + b` or `a - b` under the instruction's `.cc`, `.sat` and carry in. Both have `ty`'s unsigned type.
fn combine(step: &mut Step<'_, '_>, base: &str, ty: Type, a: &str, b: &str) -> String {
    let operator = if base == "add" { "+" } else { "-" };
    let carry_in = if step.opcode().ends_with('c') { "c" } else { "" };
    let carry_out = if step.take("cc") { "_cc" } else { "" };
    if !carry_in.is_empty() || !carry_out.is_empty() {
        call(&format!("{base}{carry_in}{carry_out}"), &ty.storage().cpp(), &[a, b, &step.carry()])
    } else if ty == Type::S32 && step.take("sat") {
        call("saturate", "int32_t", &[&format!("int64_t(int32_t({a})) {operator} int32_t({b})")])
    } else {
        format!("{a} {operator} {b}")
    }
}

fn sum(step: &mut Step<'_, '_>) -> Outcome {
    let (ty, [d, a, b]) = (step.integer_type()?, step.operands()?);
    let is_call = step.instruction.has("cc") || step.instruction.has("sat") || step.opcode().ends_with('c');
    let mut read = |operand| {
        if is_call { step.argument(operand, ty.storage()) } else { step.typed(operand, ty.storage()) }
    };
    let (a, b) = (read(a)?, read(b)?);
    let value = combine(step, &step.opcode()[..3], ty, &a, &b);
    step.assign(d, ty, &value)
}

fn product(step: &mut Step<'_, '_>) -> Outcome {
    let (part, ty) = (step.require(&["lo", "hi", "wide"])?, step.integer_type()?);
    let (d, a, b, addend) = if step.opcode().starts_with("mul") {
        step.operands().map(|[d, a, b]| (d, a, b, None))?
    } else {
        step.operands().map(|[d, a, b, c]| (d, a, b, Some(c)))?
    };
    let result = if part == "wide" { ty.with_bits(2 * ty.bits) } else { ty };
    let unsigned = result.storage().cpp();
    let value = match part {
        "wide" if ty.bits == 64 || step.opcode().ends_with("24") => return step.unknown(),
        _ if step.opcode().ends_with("24") => {
            let full = call("mul24", &ty.cpp(), &[&step.argument(a, ty)?, &step.argument(b, ty)?]);
            format!("uint32_t({full}{})", if part == "hi" { " >> 16" } else { "" })
        }
        "hi" => call("mul_hi", &ty.cpp(), &[&step.argument(a, ty)?, &step.argument(b, ty)?]),
        "wide" => format!("{unsigned}({}) * {}", step.typed(a, ty)?, step.typed(b, ty)?),
        // C++ would promote 16-bit factors to int, which may overflow.
        _ if ty.bits < 32 => {
            format!("uint32_t({}) * {}", step.argument(a, ty)?, step.typed(b, ty.storage())?)
        }
        _ => format!("{} * {}", step.typed(a, ty.storage())?, step.typed(b, ty.storage())?),
    };
    let Some(addend) = addend else { return step.assign(d, result, &value) };
    let addend = step.typed(addend, result.storage())?;
    let value = combine(step, "add", result, &value, &addend);
    step.assign(d, result, &value)
}

fn magnitude(step: &mut Step<'_, '_>) -> Outcome {
    let ty = step.integer_type()?;
    let (d, value) = match step.opcode() {
        "neg" => step.operands().and_then(|[d, a]| Ok((d, format!("-{}", step.typed(a, ty.storage())?))))?,
        "abs" => return step.assign_call("difference", ty, ty, &[ty], "0"),
        "sad" => {
            let [d, a, b, c] = step.operands()?;
            let difference = call("difference", &ty.cpp(), &[&step.argument(a, ty)?, &step.argument(b, ty)?]);
            (d, format!("{difference} + {}", step.typed(c, ty.storage())?))
        }
        extreme => {
            let [d, a, b] = step.operands()?;
            let value =
                call(&format!("{extreme}imum"), &ty.cpp(), &[&step.argument(a, ty)?, &step.argument(b, ty)?]);
            (d, if step.take("relu") { call("maximum", &ty.cpp(), &[&value, "0"]) } else { value })
        }
    };
    step.assign(d, ty, &value)
}

fn unpack(step: &mut Step<'_, '_>, lane: &str, operand: &Expression) -> Outcome<String> {
    Ok(call("unpack", lane, &[&step.argument(operand, Type::U32)?]))
}

fn pairs(step: &mut Step<'_, '_>, lane: &str) -> Outcome {
    let [d, a, b] = step.operands()?;
    let (a, b) = (unpack(step, lane, a)?, unpack(step, lane, b)?);
    let lanes = match step.opcode() {
        "add" => format!("{a} + {b}"),
        "min" => call("lesser", "", &[&a, &b]),
        "max" => call("greater", "", &[&a, &b]),
        _ => return step.unknown(),
    };
    let lanes = if step.take("relu") { call("greater", "", &[&lanes, "0"]) } else { lanes };
    step.assign(d, Type::U32, &call("pack", lane, &[&lanes]))
}

fn dot_product(step: &mut Step<'_, '_>) -> Outcome {
    let (first, second, [d, a, b, c]) = (step.integer_type()?, step.integer_type()?, step.operands()?);
    if first.kind == Kind::Bits || second.kind == Kind::Bits {
        return step.unknown();
    }
    let is_wide = step.opcode() == "dp2a";
    if !is_wide && first == second {
        return step.assign_call("dp4a", first.with_bits(8), Type::U32, &[Type::U32; 3], "");
    }
    let a = unpack(step, &first.with_bits(if is_wide { 16 } else { 8 }).cpp(), a)?;
    let b = if is_wide && step.require(&["lo", "hi"])? == "hi" {
        format!("{} >> 16", step.typed(b, Type::U32)?)
    } else {
        step.argument(b, Type::U32)?
    };
    let value = call(
        "dot",
        "",
        &[&a, &call("unpack", &second.with_bits(8).cpp(), &[&b]), &step.argument(c, Type::U32)?],
    );
    step.assign(d, Type::U32, &value)
}
