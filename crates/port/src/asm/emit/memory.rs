//! Loads, stores, atomics, fences and address conversions.

use super::step::{Outcome, Step, call};
use crate::asm::ptx::{Expression, Kind, Type};

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    match step.opcode() {
        "ld" | "ldu" => load(step),
        "st" => store(step),
        "atom" | "red" => atomic(step),
        "cp" => copy(step),
        "cvta" => convert_address(step),
        "fence" | "membar" => fence(step),
        "isspacep" => {
            let function = match space(step) {
                Some("global") => "wp_isGlobal",
                Some("shared") => "wp_isShared",
                Some("local") => "wp_isLocal",
                _ => return step.unknown(),
            };
            let [p, a] = step.operands()?;
            let test = format!("{function}({})", call("global", "", &[&step.raw(a)?.text]));
            step.assign(p, Type::PREDICATE, &test)
        }
        // The rest only steer NVIDIA's caches.
        opcode => {
            while step.take_where(|_| true).is_some() {}
            let policy = step.instruction.operands.first().filter(|_| opcode == "createpolicy");
            policy.map_or(Ok(()), |policy| step.assign(policy, Type::U64, "0"))
        }
    }
}

pub fn space<'a>(step: &mut Step<'a, '_>) -> Option<&'a str> {
    step.one_of(&["global", "shared", "shared::cta", "local", "const"])
        .map(|space| space.trim_end_matches("::cta"))
}

/// A generic pointer for `[base + offset]`.
pub fn pointer(step: &mut Step<'_, '_>, space: Option<&str>, operand: &Expression) -> Outcome<String> {
    let Expression::Address(address) = operand else { return Err("needs an address in brackets".to_owned()) };
    let (mut base, mut offset) = (&**address, String::new());
    while let Expression::Binary(sign @ ("+" | "-"), pair) = base {
        if pair[1].as_integer() != Some(0) {
            offset.insert_str(0, &format!(" {sign} {}", step.constant_expression(&pair[1])?));
        }
        base = &pair[0];
    }
    let base = step.raw(base)?;
    Ok(match space {
        Some(space @ ("shared" | "local")) => {
            call(space, "", &[&base.text, offset.trim_start_matches([' ', '+'])])
        }
        _ => call("global", "", &[&base.text]) + &offset,
    })
}

/// A block never shares its data with a cluster here, so the device is the next scope up.
fn scope<'a>(step: &mut Step<'a, '_>) -> Option<String> {
    let scope = step.one_of(&["cta", "cluster", "gpu", "gl", "sys"])?;
    Some(format!("wp_ptx::{}", if matches!(scope, "cta" | "sys") { scope } else { "gpu" }))
}

/// The operands, without the cache policy that `.L2::cache_hint` adds. Other hints are dropped too.
fn unhinted<'a>(step: &mut Step<'a, '_>) -> &'a [Expression] {
    let operands = &step.instruction.operands[..];
    let count = operands.len().saturating_sub(step.take("L2::cache_hint").into());
    while step.take_where(|modifier| modifier.starts_with("L1::") || modifier.starts_with("L2::")).is_some() {
    }
    &operands[..count]
}

/// The arguments that say how a load or store is ordered or cached.
fn manner(step: &mut Step<'_, '_>, order: &str) -> Outcome<String> {
    if let Some(order) = step.one_of(&["relaxed", order]) {
        step.take("mmio");
        return Ok(format!("wp_ptx::{order}, {}", scope(step).ok_or("needs a scope")?));
    }
    step.take("weak");
    let is_read_only = step.take("nc");
    Ok(match step.one_of(&["ca", "wb", "cs", "lu", "cg", "cv", "wt", "volatile"]) {
        Some("cs" | "lu") => "wp_ptx::streaming",
        Some("cg" | "cv" | "wt" | "volatile") if !is_read_only => "wp_ptx::coherent",
        // nvcc keeps volatile statements in order, and lanes that exchange data in step rely on that.
        _ if step.context.is_volatile && !is_read_only => "wp_ptx::in_order",
        _ => "",
    }
    .to_owned())
}

/// What an instruction moves: one register, or the elements of a vector.
struct Data {
    registers: Vec<Expression>,
    ty: Type,
    vector: Option<String>,
}

impl Data {
    fn read(step: &mut Step<'_, '_>, operand: &Expression) -> Outcome<Self> {
        let (vector, ty) = (step.one_of(&["v2", "v4", "v8"]), step.ty()?);
        let registers = step.elements(operand).unwrap_or(vec![operand.clone()]);
        if vector.unwrap_or("v1") != format!("v{}", registers.len()) || ty == Type::PREDICATE {
            return Err("has a vector of the wrong length".to_owned());
        }
        let ty = step.natural(ty, &registers);
        Ok(Self { registers, ty, vector: vector.map(str::to_owned) })
    }

    fn cpp(&self) -> String {
        self.vector.as_ref().map_or(self.ty.cpp(), |vector| format!("wp_ptx::{vector}<{}>", self.ty.cpp()))
    }
}

fn load(step: &mut Step<'_, '_>) -> Outcome {
    let [d, address] = unhinted(step) else { return Err("takes 2 operands here".to_owned()) };
    let (data, space) = (Data::read(step, d)?, space(step));
    let value = call("ld", &data.cpp(), &[&pointer(step, space, address)?, &manner(step, "acquire")?]);
    if data.vector.is_none() {
        return step.assign(&data.registers[0], data.ty, &value);
    }
    let loaded = step.temporary("loaded", &value);
    let mut targets = data.registers.iter().enumerate().filter(|(_, target)| target.as_name() != Some("_"));
    targets.try_for_each(|(index, target)| step.assign(target, data.ty, &format!("{loaded}.at[{index}]")))
}

fn store(step: &mut Step<'_, '_>) -> Outcome {
    let [address, source] = unhinted(step) else { return Err("takes 2 operands here".to_owned()) };
    let (data, space) = (Data::read(step, source)?, space(step));
    let values = data
        .registers
        .iter()
        .map(|register| step.argument(register, data.ty))
        .collect::<Outcome<Vec<_>>>()?
        .join(", ");
    let (tag, value) = match data.vector {
        Some(_) => (String::new(), call("elements", &data.ty.cpp(), &[&values])),
        None => (data.ty.cpp(), values),
    };
    let statement = call("st", &tag, &[&pointer(step, space, address)?, &value, &manner(step, "release")?]);
    step.push(statement + ";");
    Ok(())
}

fn atomic(step: &mut Step<'_, '_>) -> Outcome {
    let operation = step.require(&["add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"])?;
    let (target, address, expected, source) = match (step.opcode(), operation, unhinted(step)) {
        ("atom", "cas", [d, address, expected, source]) => (Some(d), address, Some(expected), source),
        ("atom", _, [d, address, source]) if operation != "cas" => (Some(d), address, None, source),
        ("red", _, [address, source]) if operation != "cas" => (None, address, None, source),
        _ => return Err("has the wrong number of operands".to_owned()),
    };
    let (data, space) = (Data::read(step, source)?, space(step));
    if data.ty.bits > 64 {
        return Err("has no translation: AMD's atomics have at most 64 bits".to_owned());
    }
    // Atomics on bits compare and combine bits, whatever their registers hold.
    let is_untyped = step
        .instruction
        .modifiers
        .iter()
        .filter_map(|name| Type::named(name))
        .any(|ty| ty.kind == Kind::Bits);
    let ty = if is_untyped { Type::unsigned(data.ty.bits) } else { data.ty };
    let is_small = matches!(ty.kind, Kind::Small(_)) && step.take("noftz");
    let name = format!("atom_{}{operation}", if is_small { "f" } else { "" });
    let order = step.one_of(&["relaxed", "acquire", "release", "acq_rel"]).unwrap_or("relaxed");
    let scope = scope(step).unwrap_or("wp_ptx::gpu".to_owned());
    let targets = target.map(|target| step.elements(target).unwrap_or(vec![target.clone()]));
    if targets.as_ref().is_some_and(|targets| targets.len() != data.registers.len()) {
        return Err("has a vector of the wrong length".to_owned());
    }

    let fence = |step: &mut Step<'_, '_>, side: &str| {
        if order == side || order == "acq_rel" {
            step.push(call("fence", "", &[&format!("wp_ptx::{side}"), &scope]) + ";");
        }
    };
    let pointer = pointer(step, space, address)?;
    let expected = expected.map(|expected| step.argument(expected, ty)).transpose()?.unwrap_or_default();
    fence(step, "release");
    let mut results = Vec::new();
    for (index, source) in (0..).zip(&data.registers) {
        let pointer =
            if index == 0 { pointer.clone() } else { format!("{pointer} + {}", index * ty.bits / 8) };
        let value = call(&name, &ty.tag(), &[&pointer, &expected, &step.argument(source, ty)?, &scope]);
        match (&targets, &data.vector) {
            (None, _) => step.push(value + ";"),
            (Some(_), None) => results.push(value),
            (Some(_), Some(_)) => results.push(step.temporary("old", &value)),
        }
    }
    targets.iter().flatten().zip(results).try_for_each(|(target, value)| step.assign(target, ty, &value))?;
    fence(step, "acquire");
    Ok(())
}

fn fence(step: &mut Step<'_, '_>) -> Outcome {
    // A proxy fence orders accesses with those of the copy engines and tensor cores, which are refused.
    if step.take("proxy") && step.take_where(|proxy| proxy.starts_with("async")).is_some() {
        space(step);
        return Ok(());
    }
    let default = if step.opcode() == "membar" { "sc" } else { "acq_rel" };
    let order = step.one_of(&["sc", "acq_rel", "acquire", "release"]).unwrap_or(default);
    let statement =
        call("fence", "", &[&format!("wp_ptx::{order}"), &scope(step).ok_or("has no translation")?]);
    step.push(statement + ";");
    Ok(())
}

fn copy(step: &mut Step<'_, '_>) -> Outcome {
    step.require(&["async"])?;
    if step.one_of(&["commit_group", "wait_group", "wait_all"]).is_some() {
        return Ok(());
    }
    step.require(&["ca", "cg"])?;
    let (target_space, source_space) = (space(step), space(step));
    let [target, source, size, rest @ ..] = unhinted(step) else {
        return Err("has too few operands".to_owned());
    };
    let size = step.constant_expression(size)?;
    let present = match rest {
        [] => String::new(),
        [ignore]
            if matches!(ignore, Expression::Unary("!", _))
                || step.storage(ignore) == Some(Type::PREDICATE) =>
        {
            format!("{} ? 0 : {size}", step.typed(ignore, Type::PREDICATE)?)
        }
        [present] => step.argument(present, Type::U32)?,
        _ => return Err("has too many operands".to_owned()),
    };
    let arguments = [pointer(step, target_space, target)?, pointer(step, source_space, source)?];
    step.push(call("cp_async", &size, &[&arguments.join(", "), &present]) + ";");
    Ok(())
}

fn convert_address(step: &mut Step<'_, '_>) -> Outcome {
    let (is_from_generic, space) =
        (step.take("to"), space(step).ok_or("has no translation for its state space")?);
    let (ty, [d, a]) = (step.integer_type()?, step.operands()?);
    let address = step.raw(a)?.text;
    let value = match (space, is_from_generic) {
        _ if ty.bits != 64 => return Err("needs 64-bit addresses".to_owned()),
        ("shared" | "local", true) => {
            format!("wp_cvta_generic_to_{space}({})", call("global", "", &[&address]))
        }
        ("shared" | "local", false) => format!("uint64_t({})", call(space, "", &[&address])),
        _ => format!("uint64_t({address})"),
    };
    step.assign(d, ty, &value)
}
