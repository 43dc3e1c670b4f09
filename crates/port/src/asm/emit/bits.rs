//! Moves, logic, shifts and bit fields.

use super::step::{Outcome, Step, call};
use crate::asm::ptx::{Expression, Type};

const U32: Type = Type::U32;

pub fn mov(step: &mut Step<'_, '_>) -> Outcome {
    let (ty, [d, a]) = (step.ty()?, step.operands()?);
    let part_of = |parts: &[Expression]| match parts.len() {
        count @ (2 | 4) if ty.bits >= 8 * count as u32 => Ok(Type::unsigned(ty.bits / count as u32)),
        _ => Err("has a vector of the wrong length".to_owned()),
    };
    let whole = Type::unsigned(ty.bits);
    if let Some(targets) = step.elements(d) {
        let (part, source) = (part_of(&targets)?, step.typed(a, whole)?);
        let source = step.temporary("whole", &source);
        for (target, shift) in targets.iter().zip((0..).step_by(part.bits as usize)) {
            if target.as_name() != Some("_") {
                let shifted = if shift == 0 { source.clone() } else { format!("{source} >> {shift}") };
                step.assign(target, part, &format!("{}({shifted})", part.cpp()))?;
            }
        }
        Ok(())
    } else if let Some(sources) = step.elements(a) {
        let (part, mut terms) = (part_of(&sources)?, Vec::new());
        for (source, shift) in sources.iter().zip((0..).step_by(part.bits as usize)) {
            let source = step.typed(source, part)?;
            terms.push(if shift == 0 { source } else { format!("{}({source}) << {shift}", whole.cpp()) });
        }
        step.assign(d, whole, &terms.join(" | "))
    } else {
        let ty = step.natural(ty, [d, a]);
        let value = step.argument(a, ty)?;
        step.assign(d, ty, &value)
    }
}

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    let (opcode, ty) = (step.opcode(), step.ty()?);
    if ty.is_real() || ty == Type::PREDICATE && !matches!(opcode, "and" | "or" | "xor" | "not") {
        return step.unknown();
    }
    let ll = if ty.bits == 64 { "ll" } else { "" };
    match opcode {
        "and" | "or" | "xor" => {
            let [d, a, b] = step.operands()?;
            let value = format!("{} {} {}", step.typed(a, ty)?, operator(opcode, ty), step.typed(b, ty)?);
            step.assign(d, ty, &value)
        }
        "not" | "cnot" => {
            let [d, a] = step.operands()?;
            let operator = if opcode == "not" && ty != Type::PREDICATE { "~" } else { "!" };
            let value = format!("{operator}{}", step.typed(a, ty)?);
            step.assign(d, ty, &value)
        }
        "shl" | "shr" => shift(step, ty),
        "clz" => step.assign_call("clz", ty, U32, &[ty], ""),
        "bfind" => {
            let name = if step.take("shiftamt") { "bfind_shiftamt" } else { "bfind" };
            step.assign_call(name, ty, U32, &[ty], "")
        }
        "bfe" => step.assign_call("bfe", ty, ty, &[ty, U32, U32], ""),
        "bfi" => step.assign_call("bfi", ty, ty, &[ty, ty, U32, U32], ""),
        "popc" => plain(step, &format!("__popc{ll}"), U32, &[ty]),
        "brev" => plain(step, &format!("__brev{ll}"), ty, &[ty]),
        _ if ty.bits != 32 => step.unknown(),
        "fns" => plain(step, "__fns", U32, &[U32, U32, Type::S32]),
        "shf" => {
            let direction = step.require(&["l", "r"])?;
            let clamp = if step.require(&["wrap", "clamp"])? == "clamp" { "c" } else { "" };
            plain(step, &format!("__funnelshift_{direction}{clamp}"), U32, &[U32; 3])
        }
        "prmt" => {
            let mode = step
                .one_of(&["f4e", "b4e", "rc8", "ecl", "ecr", "rc16"])
                .map(|mode| format!("wp_ptx::{mode}"));
            let [d, sources @ ..] = step.operands::<4>()?;
            let value = call("prmt", "", &[&arguments(step, sources, &[U32; 3])?, &mode.unwrap_or_default()]);
            step.assign(d, U32, &value)
        }
        "szext" | "bmsk" => masks(step, ty),
        _ => lookup_table(step),
    }
}

/// The C++ for `and`, `or` or `xor`.
pub fn operator(name: &str, ty: Type) -> &'static str {
    match (name, ty == Type::PREDICATE) {
        ("and", true) => "&&",
        ("and", false) => "&",
        ("or", true) => "||",
        ("or", false) => "|",
        (_, true) => "!=",
        (_, false) => "^",
    }
}

fn arguments(step: &mut Step<'_, '_>, operands: &[Expression], types: &[Type]) -> Outcome<String> {
    if operands.len() != types.len() {
        return Err(format!("takes {} operands here", types.len() + 1));
    }
    let arguments = operands.iter().zip(types).map(|(operand, &ty)| step.argument(operand, ty));
    Ok(arguments.collect::<Outcome<Vec<_>>>()?.join(", "))
}

/// An instruction that one of HIP's own functions computes.
fn plain(step: &mut Step<'_, '_>, function: &str, result: Type, sources: &[Type]) -> Outcome {
    let (d, operands) = step.instruction.operands.split_first().ok_or("has no operands")?;
    let value = format!("{function}({})", arguments(step, operands, sources)?);
    step.assign(d, result, &value)
}

fn shift(step: &mut Step<'_, '_>, ty: Type) -> Outcome {
    let [d, a, count] = step.operands()?;
    let Some(count) = count.as_integer().filter(|count| (0..ty.bits.into()).contains(count)) else {
        return step.assign_call(step.opcode(), ty, ty, &[ty, U32], "");
    };
    let value = match step.opcode() {
        "shl" => format!("{} << {count}", step.typed(a, ty.storage())?),
        _ => format!("{} >> {count}", step.typed(a, ty)?),
    };
    step.assign(d, ty, &value)
}

fn masks(step: &mut Step<'_, '_>, ty: Type) -> Outcome {
    let (wraps, [d, a, b]) = (step.require(&["wrap", "clamp"])? == "wrap", step.operands()?);
    let count = |step: &mut Step<'_, '_>, operand| -> Outcome<String> {
        if wraps { Ok(format!("{} % 32", step.typed(operand, U32)?)) } else { step.argument(operand, U32) }
    };
    let value = match step.opcode() {
        "szext" => call("szext", &ty.cpp(), &[&step.argument(a, ty)?, &count(step, b)?]),
        _ => call("bmsk", "", &[&count(step, a)?, &count(step, b)?]),
    };
    step.assign(d, U32, &value)
}

fn lookup_table(step: &mut Step<'_, '_>) -> Outcome {
    let Some(joiner) = step.one_of(&["and", "or"]) else {
        let [d, sources @ ..] = step.operands::<5>()?;
        let value = call("lop3", "", &[&arguments(step, sources, &[U32; 4])?]);
        return step.assign(d, U32, &value);
    };
    let [results, sources @ .., other] = step.operands::<6>()?;
    let (d, Some(flag)) = results.results() else { return Err("needs a predicate result".to_owned()) };
    let value = call("lop3", "", &[&arguments(step, sources, &[U32; 4])?]);
    let value = step.temporary("bits", &value);
    let test =
        format!("{value} != 0 {} {}", operator(joiner, Type::PREDICATE), step.typed(other, Type::PREDICATE)?);
    step.assign(flag, Type::PREDICATE, &test)?;
    step.assign(d, U32, &value)
}
