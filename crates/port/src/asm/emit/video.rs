//! The scalar and SIMD video instructions.
//!
//! sm_90 emulates the scalar ones, and for some forms it does not give what the PTX manual says. Those are
//! refused, since a program may depend on either. tests/recordings/ptx_video.cu holds the rest.

use super::compare::{ORDERED, relation};
use super::step::{Outcome, Step, call};
use crate::asm::ptx::{Expression, Type};

const U32: Type = Type::U32;
const DISPUTED: &str =
    "gives other results on sm_90 than the PTX manual defines, so it has no one right translation";

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    let opcode = step.opcode();
    let operation = opcode.trim_end_matches(['2', '4']);
    if !["vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vset", "vshl", "vshr", "vmad"]
        .contains(&operation)
    {
        return step.unknown();
    }
    let first = step.integer_type()?;
    let types = [first, if operation == "vset" { first } else { step.integer_type()? }, step.integer_type()?];
    match &opcode[operation.len()..] {
        "" if operation == "vmad" => multiply_add(step, types),
        "" => scalar(step, types),
        "2" => simd(step, operation, types, 16),
        "4" => simd(step, operation, types, 8),
        _ => step.unknown(),
    }
}

/// The width of the parts that a selector counts, and its digits.
type Selector = (u32, Vec<u32>);

fn split(operand: &Expression) -> Outcome<(Expression, Option<Selector>)> {
    let Expression::Register(register, Some(selector)) = operand else { return Ok((operand.clone(), None)) };
    let (width, digits) = match selector.split_at_checked(1) {
        Some(("b", digits)) => (8, digits),
        Some(("h", digits)) => (16, digits),
        _ => return Ok((operand.clone(), None)),
    };
    let digits: Option<Vec<_>> = digits.chars().map(|digit| digit.to_digit(64 / width)).collect();
    Ok((Expression::Register(register.clone(), None), Some((width, digits.ok_or("has a wrong selector")?))))
}

/// A register, and the width and index of the one part of it that is meant.
fn one_part(operand: &Expression) -> Outcome<(Expression, u32, u32)> {
    match split(operand)? {
        (register, None) => Ok((register, 32, 0)),
        (register, Some((width, digits))) if digits.len() == 1 && digits[0] < 32 / width => {
            Ok((register, width, digits[0]))
        }
        _ => Err("has a wrong selector".to_owned()),
    }
}

/// The part as a 64-bit value, and whether it is the whole word.
fn part(step: &mut Step<'_, '_>, operand: &Expression, ty: Type) -> Outcome<(String, bool)> {
    let (register, width, index) = one_part(operand)?;
    let index = if width == 32 { String::new() } else { index.to_string() };
    Ok((call("part", &ty.with_bits(width).cpp(), &[&step.argument(&register, U32)?, &index]), width == 32))
}

fn scalar(step: &mut Step<'_, '_>, [result, first, second]: [Type; 3]) -> Outcome {
    let (opcode, second_operation) = (step.opcode(), step.one_of(&["add", "min", "max"]));
    let (d, width, index) = one_part(step.instruction.operands.first().ok_or("has no operands")?)?;
    let (a, b, c) = if second_operation.is_some() || width < 32 {
        step.operands().map(|[_, a, b, c]| (a, b, Some(c)))?
    } else {
        step.operands().map(|[_, a, b]| (a, b, None))?
    };
    let ((a, a_is_word), (b, b_is_word)) = (part(step, a, first)?, part(step, b, second)?);
    let mut value = match opcode {
        "vadd" => format!("{a} + {b}"),
        "vsub" => format!("{a} - {b}"),
        "vabsdiff" => format!("int64_t({})", call("difference", "int64_t", &[&a, &b])),
        "vmin" | "vmax" => call(&format!("{}imum", &opcode[1..]), "int64_t", &[&a, &b]),
        "vset" => format!("int64_t({a} {} {b})", relation(step.require(&ORDERED)?)),
        "vshl" | "vshr" => {
            let wraps = step.require(&["wrap", "clamp"])? == "wrap";
            let count = if wraps { format!("{b} % 32") } else { call("minimum", "int64_t", &[&b, "32"]) };
            format!("int64_t({})", call(&opcode[1..], "int64_t", &[&a, &count]))
        }
        _ => return step.unknown(),
    };
    let saturates = step.take("sat");
    let may_pass_u32 = match opcode {
        "vadd" => (a_is_word && !first.is_signed()) || (b_is_word && !second.is_signed()),
        "vsub" | "vabsdiff" => {
            (a_is_word || b_is_word) && first != second && (opcode == "vabsdiff" || second.is_signed())
        }
        _ => false,
    };
    let is_disputed_saturation = width < 32 || opcode == "vshl" || may_pass_u32 && !result.is_signed();
    let is_exact = first == result && (second == result || opcode.starts_with("vsh") || opcode == "vset");
    let may_wrap = matches!(opcode, "vadd" | "vsub") && !result.is_signed();
    let compares = matches!(second_operation, Some("min" | "max"));
    if saturates && is_disputed_saturation || (width, index) == (16, 1) || compares && (!is_exact || may_wrap)
    {
        return Err(DISPUTED.to_owned());
    }
    if saturates {
        value = call("saturate", &result.cpp(), &[&value]);
    }
    value = match (second_operation, c) {
        (Some(_), _) if width < 32 => return step.unknown(),
        (Some("add"), Some(c)) => format!("uint32_t({value}) + {}", step.typed(c, U32)?),
        // On sm_90 a sum wraps before it is compared.
        (Some(extreme), Some(c)) if matches!(opcode, "vadd" | "vsub") => {
            call(&format!("{extreme}imum"), &result.cpp(), &[&value, &step.argument(c, result)?])
        }
        (Some(extreme), Some(c)) => {
            call(&format!("{extreme}imum"), &result.with_bits(64).cpp(), &[&value, &step.typed(c, result)?])
        }
        (None, Some(c)) => call(
            "bfi",
            "uint32_t",
            &[&value, &step.argument(c, U32)?, &format!("{}, {width}", index * width)],
        ),
        (_, None) => value,
    };
    step.assign(&d, U32, &value)
}

fn multiply_add(step: &mut Step<'_, '_>, [_, first, second]: [Type; 3]) -> Outcome {
    let [d, sources @ ..] = step.operands::<4>()?;
    let [(a, minus_a), (b, minus_b), (c, minus_c)] = sources.each_ref().map(|source| match source {
        Expression::Unary("-", inner) => (&**inner, true),
        _ => (source, false),
    });
    let ((a, a_is_word), (b, b_is_word)) = (part(step, a, first)?, part(step, b, second)?);
    let (saturates, scale) = (step.take("sat"), step.one_of(&["shr7", "shr15"]));
    let is_signed = first.is_signed() || second.is_signed() || minus_a != minus_b || minus_c;
    let has_unsigned_word = a_is_word && !first.is_signed() || b_is_word && !second.is_signed();
    if (saturates || scale.is_some()) && (!is_signed || has_unsigned_word) {
        return Err(DISPUTED.to_owned());
    }
    let (negation, sign) = (if minus_a == minus_b { "" } else { "-" }, if minus_c { "-" } else { "+" });
    let one = if step.take("po") { " + 1" } else { "" };
    let mut value =
        format!("int64_t({negation}uint64_t({a}) * {b} {sign} {}{one})", step.typed(c, Type::S32)?);
    if let Some(scale) = scale {
        value = format!("{value} >> {}", &scale[3..]);
    }
    step.assign(d, U32, &if saturates { call("saturate", "int32_t", &[&value]) } else { value })
}

fn simd(step: &mut Step<'_, '_>, operation: &str, [result, first, second]: [Type; 3], width: u32) -> Outcome {
    let [d, a, b, c] = step.operands()?;
    let ((d, mask), (a, a_selector), (b, b_selector)) = (split(d)?, split(a)?, split(b)?);
    let (count, lane_bits) = (32 / width, (1_u32 << width) - 1);
    let words = [step.argument(&a, U32)?, step.argument(&b, U32)?];
    let lanes = |word: usize, selector: Option<Selector>, ty: Type| {
        let source = match selector {
            None => words[word].clone(),
            Some((own, digits)) if own == width && digits.len() == count as usize => {
                let bytes = digits
                    .iter()
                    .flat_map(|digit| (0..width / 8).rev().map(move |byte| digit * width / 8 + byte));
                let selector = bytes.fold(0, |selector, byte| (selector << 4) | byte);
                call("prmt", "", &[&words.join(", "), &format!("{selector:#06x}")])
            }
            Some(_) => return Err("has a wrong selector".to_owned()),
        };
        Ok(call("unpack", &ty.with_bits(width).cpp(), &[&source]))
    };
    let (a, b) = (lanes(0, a_selector, first)?, lanes(1, b_selector, second)?);
    let value = match operation {
        "vadd" => format!("{a} + {b}"),
        "vsub" => format!("{a} - {b}"),
        "vavrg" => call("average", "", &[&a, &b]),
        "vabsdiff" => call("distance", "", &[&a, &b]),
        "vmin" => call("lesser", "", &[&a, &b]),
        "vmax" => call("greater", "", &[&a, &b]),
        "vset" => format!("-({a} {} {b})", relation(step.require(&ORDERED)?)),
        _ => return step.unknown(),
    };
    let chosen = match mask {
        None => (0..count).collect(),
        Some((own, digits)) if own == width && digits.iter().all(|&digit| digit < count) => digits,
        Some(_) => return Err("has a wrong selector".to_owned()),
    };
    let value = if step.take("add") {
        let chosen = chosen.iter().fold(0, |bits, lane| bits | (1 << lane));
        let chosen = if chosen == 0xf { String::new() } else { format!("{chosen:#x}") };
        format!("{} + {}", call("sum", "", &[&value, &chosen]), step.typed(c, U32)?)
    } else {
        let pack = if step.take("sat") { "pack_saturated" } else { "pack" };
        let packed = call(pack, &result.with_bits(width).cpp(), &[&value]);
        match chosen.iter().fold(0, |bits, lane| bits | (lane_bits << (lane * width))) {
            u32::MAX => packed,
            bits => format!("({packed} & {bits:#x}) | ({} & {:#x})", step.typed(c, U32)?, !bits),
        }
    };
    step.assign(&d, U32, &value)
}
