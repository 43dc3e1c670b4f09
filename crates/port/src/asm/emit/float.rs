//! Float, half and bfloat16 arithmetic.

use super::step::{Outcome, Step};
use crate::asm::ptx::{Kind, Type};

/// Takes those of the modifiers that the instruction has, as a `wp_ptx` argument. `.rn` is the default.
pub fn flags(step: &mut Step<'_, '_>, allowed: &[&str]) -> String {
    let name = |modifier| match modifier {
        "NaN" => "keep_nan",
        "xorsign" => "xorsign_abs",
        "rni" | "rzi" | "rmi" | "rpi" => &modifier[..2],
        other => other,
    };
    let taken = std::iter::from_fn(|| step.one_of(allowed)).map(name).filter(|name| *name != "rn");
    taken.map(|name| format!("wp_ptx::{name}")).collect::<Vec<_>>().join(" | ")
}

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    let (opcode, ty) = (step.opcode(), step.ty()?);
    let roundings: &[&str] = match ty.kind {
        Kind::Float => &["rn", "rz", "rm", "rp"],
        Kind::Small("f16" | "f16x2" | "bf16" | "bf16x2") => &["rn"],
        _ => return step.unknown(),
    };
    let (name, sources, extras): (String, usize, &[&str]) = match opcode {
        "add" | "sub" | "mul" => (format!("f{opcode}"), 2, &["sat"]),
        "fma" | "mad" => ("fma".to_owned(), 3, &["sat", "relu"]),
        "abs" | "neg" => (format!("f{opcode}"), 1, &[]),
        "min" | "max" => {
            if step.instruction.has("xorsign") {
                step.require(&["abs"])?;
            }
            (format!("f{opcode}"), 2, &["NaN", "xorsign"])
        }
        "copysign" => (opcode.to_owned(), 2, &[]),
        "div" if ty == Type::F32 && step.take("approx") => ("div_approx".to_owned(), 2, &[]),
        "div" => {
            step.take("full");
            ("fdiv".to_owned(), 2, &[])
        }
        "rcp" | "sqrt" if !step.instruction.has("approx") => (opcode.to_owned(), 1, &[]),
        "rcp" | "sqrt" | "rsqrt" | "ex2" | "lg2" | "sin" | "cos" | "tanh" => {
            step.require(&["approx"])?;
            (format!("{opcode}_approx"), 1, &[])
        }
        _ => return step.unknown(),
    };
    let flags = flags(step, &[roundings, &["ftz"], extras].concat());
    step.assign_call(&name, ty, ty, &vec![ty; sources], &flags)
}
