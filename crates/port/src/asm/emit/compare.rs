//! Comparisons and selections.

use super::bits::operator;
use super::float::flags;
use super::step::{Outcome, Step, call};
use crate::asm::ptx::{Expression, Kind, Type};

const PREDICATE: Type = Type::PREDICATE;
pub const ORDERED: [&str; 6] = ["eq", "ne", "lt", "le", "gt", "ge"];

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    match step.opcode() {
        "setp" => set_predicate(step),
        "set" => set(step),
        "testp" => classify(step),
        _ => select(step),
    }
}

/// The C++ operator of an integer comparison.
pub fn relation(name: &str) -> &'static str {
    match name {
        "eq" => "==",
        "ne" => "!=",
        "lt" | "lo" => "<",
        "le" | "ls" => "<=",
        "gt" | "hi" => ">",
        _ => ">=",
    }
}

/// The number in a float register, or those in both its halves, low first.
pub fn numbers(step: &mut Step<'_, '_>, operand: &Expression, ty: Type, flags: &str) -> Outcome<Vec<String>> {
    let value = |ty: Type, bits: &str| call("value", &ty.tag(), &[bits, flags]);
    Ok(match ty.half() {
        Some(half) => {
            let pair = step.typed(operand, ty)?;
            vec![value(half, &pair), value(half, &format!("{pair} >> {}", half.bits))]
        }
        None if ty.is_integer() || ty.kind == Kind::Float && flags.is_empty() => {
            vec![step.typed(operand, ty)?]
        }
        None => vec![value(ty, &step.argument(operand, ty)?)],
    })
}

fn test(how: &str, is_real: bool, a: &str, b: &str) -> String {
    match how {
        "ne" if is_real => format!("__builtin_islessgreater({a}, {b})"),
        "equ" => format!("!__builtin_islessgreater({a}, {b})"),
        "neu" => format!("{a} != {b}"),
        "ltu" => format!("!({a} >= {b})"),
        "leu" => format!("!({a} > {b})"),
        "gtu" => format!("!({a} <= {b})"),
        "geu" => format!("!({a} < {b})"),
        "nan" => format!("__builtin_isunordered({a}, {b})"),
        "num" => format!("!__builtin_isunordered({a}, {b})"),
        _ => format!("{a} {} {b}", relation(how)),
    }
}

/// An instruction's comparison.
struct Comparison<'a> {
    target: &'a Expression,
    /// One, or two for a pair.
    tests: Vec<String>,
    /// The operator and predicate that are joined to each result.
    joined: Option<String>,
}

impl<'a> Comparison<'a> {
    fn read(step: &mut Step<'a, '_>, ty: Type) -> Outcome<Self> {
        let others: &[&str] = match ty.kind {
            Kind::Unsigned => &["lo", "ls", "hi", "hs"],
            Kind::Float | Kind::Small(_) => &["equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"],
            _ => &[],
        };
        let how = step.require(&[&ORDERED, others].concat())?;
        let (target, a, b, joined) = match step.one_of(&["and", "or", "xor"]) {
            None => step.operands().map(|[d, a, b]| (d, a, b, None))?,
            Some(name) => {
                let [d, a, b, c] = step.operands()?;
                (d, a, b, Some(format!("{} {}", operator(name, PREDICATE), step.typed(c, PREDICATE)?)))
            }
        };
        let flags = flags(step, &["ftz"]);
        let (a, b) = (numbers(step, a, ty, &flags)?, numbers(step, b, ty, &flags)?);
        Ok(Self {
            target,
            tests: a.iter().zip(&b).map(|(a, b)| test(how, ty.is_real(), a, b)).collect(),
            joined,
        })
    }

    fn join(&self, test: &str) -> String {
        self.joined.as_ref().map_or(test.to_owned(), |joined| format!("({test}) {joined}"))
    }
}

fn set_predicate(step: &mut Step<'_, '_>) -> Outcome {
    let ty = step.ty()?;
    let comparison = Comparison::read(step, ty)?;
    let (first, second) = comparison.target.results();
    let (test, Some(second)) = (&comparison.tests[0], second) else {
        return step.assign(first, PREDICATE, &comparison.join(&comparison.tests[0]));
    };
    // The second result is the high half's, or else the opposite. Writing the first must not disturb it.
    let other = comparison.tests.get(1).cloned().unwrap_or(format!("!({test})"));
    let other = step.temporary("second", &comparison.join(&other));
    step.assign(first, PREDICATE, &comparison.join(test))?;
    step.assign(second, PREDICATE, &other)
}

fn set(step: &mut Step<'_, '_>) -> Outcome {
    let (result, ty) = (step.ty()?, step.ty()?);
    let comparison = Comparison::read(step, ty)?;
    let truth = match result.kind {
        Kind::Float => "1.0f",
        Kind::Small("f16" | "f16x2") => "0x3c00u",
        Kind::Small("bf16" | "bf16x2") => "0x3f80u",
        Kind::Unsigned | Kind::Signed if result.bits == 16 || ty.half().is_some() => "0xffffu",
        Kind::Unsigned | Kind::Signed if result.bits == 32 => "0xffffffffu",
        _ => return step.unknown(),
    };
    let parts: Vec<_> =
        comparison.tests.iter().map(|test| format!("{} ? {truth} : 0", comparison.join(test))).collect();
    let value =
        if let [low, high] = &parts[..] { format!("({low}) | ({high}) << 16") } else { parts.concat() };
    step.assign(comparison.target, result, &value)
}

fn classify(step: &mut Step<'_, '_>) -> Outcome {
    let class = step.require(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])?;
    let (ty, [p, a]) = (step.ty()?, step.operands()?);
    if ty.kind != Kind::Float {
        return step.unknown();
    }
    let a = step.typed(a, ty)?;
    let test = match class {
        "finite" => format!("__builtin_isfinite({a})"),
        "infinite" => format!("__builtin_isinf({a})"),
        "number" => format!("!__builtin_isnan({a})"),
        "notanumber" => format!("__builtin_isnan({a})"),
        // PTX counts zero as normal.
        "normal" => format!("__builtin_isnormal({a}) || {a} == 0"),
        _ => format!("__builtin_isfinite({a}) && !__builtin_isnormal({a}) && {a} != 0"),
    };
    step.assign(p, PREDICATE, &test)
}

fn select(step: &mut Step<'_, '_>) -> Outcome {
    let (ty, [d, a, b, c]) = (step.ty()?, step.operands()?);
    let ty = step.natural(ty, [d, a, b]);
    let condition = if step.opcode() == "selp" {
        step.typed(c, PREDICATE)?
    } else {
        let (tested, flags) = (step.ty()?, flags(step, &["ftz"]));
        format!("{} >= 0", numbers(step, c, tested, &flags)?[0])
    };
    let value = format!("{condition} ? {} : {}", step.typed(a, ty.storage())?, step.typed(b, ty.storage())?);
    step.assign(d, ty, &value)
}
