//! `mma.sync`, and the instructions that load, store and transpose its operands.

use super::memory::{pointer, space};
use super::step::{Outcome, Step, call};
use crate::asm::ptx::{Expression, Instruction, Type};

pub const HEADER: &str = "waveport/ptx_matrix.h";

/// The modifiers of the dense forms whose elements have at least 8 bits.
const OF_PRODUCTS: &str = "sync aligned row col satfinite rn f16 bf16 tf32 f32 f64 s8 u8 s32 e4m3 e5m2 \
                           m8n8k4 m8n8k16 m16n8k4 m16n8k8 m16n8k16 m16n8k32";
const OF_MOVES: &str = "sync aligned m8n8 x1 x2 x4 trans shared shared::cta b16";

/// Whether an instruction for the tensor cores is in a form that has a translation.
pub fn is_translated(instruction: &Instruction) -> bool {
    let known = match instruction.opcode.as_str() {
        "mma" => OF_PRODUCTS,
        "ldmatrix" | "stmatrix" | "movmatrix" => OF_MOVES,
        _ => return false,
    };
    instruction.modifiers.iter().all(|modifier| known.split(' ').any(|word| word == modifier))
}

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    step.require(&["sync"])?;
    step.take("aligned");
    if step.opcode() == "mma" {
        return multiply(step);
    }
    step.require(&["m8n8"])?;
    step.require(&["b16"])?;
    let arrangement = if step.take("trans") { "wp_ptx::transposed" } else { "" };
    let [first, second] = step.operands()?;
    if step.opcode() == "movmatrix" {
        if arrangement.is_empty() {
            return Err("needs .trans".to_owned());
        }
        let matrix = step.argument(second, Type::U32)?;
        return step.assign(first, Type::U32, &call("movmatrix", "", &[&matrix]));
    }
    let count = match step.require(&["x1", "x2", "x4"])? {
        "x1" => 1,
        "x2" => 2,
        _ => 4,
    };
    let space = space(step);
    if step.opcode() == "ldmatrix" {
        let loaded = call("ldmatrix", &count.to_string(), &[&pointer(step, space, second)?, arrangement]);
        return assign_all(step, first, Registers { ty: Type::U32, count }, &loaded);
    }
    let matrices = read_all(step, second, Registers { ty: Type::U32, count })?;
    let statement = call("stmatrix", "", &[&pointer(step, space, first)?, &matrices, arrangement]);
    step.push(statement + ";");
    Ok(())
}

/// What a lane holds of one operand.
#[derive(Clone, Copy)]
struct Registers {
    ty: Type,
    count: usize,
}

impl Registers {
    fn listed_in(self, step: &Step<'_, '_>, operand: &Expression) -> Outcome<Vec<Expression>> {
        let listed = step.elements(operand).unwrap_or(vec![operand.clone()]);
        if listed.len() == self.count {
            Ok(listed)
        } else {
            Err("has a vector of the wrong length".to_owned())
        }
    }
}

fn read_all(step: &mut Step<'_, '_>, operand: &Expression, registers: Registers) -> Outcome<String> {
    let listed = registers.listed_in(step, operand)?;
    let values = listed.iter().map(|register| step.argument(register, registers.ty));
    Ok(call("elements", &registers.ty.cpp(), &[&values.collect::<Outcome<Vec<_>>>()?.join(", ")]))
}

fn assign_all(step: &mut Step<'_, '_>, operand: &Expression, registers: Registers, value: &str) -> Outcome {
    let listed = registers.listed_in(step, operand)?;
    let result = step.temporary("matrix", value);
    let mut targets = listed.iter().enumerate();
    targets
        .try_for_each(|(index, target)| step.assign(target, registers.ty, &format!("{result}.at[{index}]")))
}

/// The type of a matrix's elements.
#[derive(Clone, Copy)]
struct Element {
    name: &'static str,
    /// What names it to the support header.
    tag: &'static str,
    bits: usize,
    register: Type,
}

impl Element {
    fn take(step: &mut Step<'_, '_>) -> Outcome<Self> {
        const ALL: [(&str, &str, usize, Type); 10] = [
            ("f16", "wp_ptx::f16", 16, Type::U32),
            ("bf16", "wp_ptx::bf16", 16, Type::U32),
            ("tf32", "wp_ptx::tf32", 32, Type::U32),
            ("e4m3", "wp_ptx::e4m3", 8, Type::U32),
            ("e5m2", "wp_ptx::e5m2", 8, Type::U32),
            ("s8", "int8_t", 8, Type::U32),
            ("u8", "uint8_t", 8, Type::U32),
            ("s32", "int32_t", 32, Type::S32),
            ("f32", "float", 32, Type::F32),
            ("f64", "double", 64, Type::F64),
        ];
        let taken = step.one_of(&ALL.map(|(name, ..)| name));
        let (name, tag, bits, register) =
            ALL.into_iter().find(|&(name, ..)| Some(name) == taken).ok_or("needs four types")?;
        Ok(Self { name, tag, bits, register })
    }

    /// For a matrix of so many elements, which 32 lanes share.
    fn registers(self, elements: usize) -> Registers {
        Registers { ty: self.register, count: elements * self.bits / 32 / self.register.bits as usize }
    }
}

/// Whether PTX has this combination of a shape's rows and depth with the types of d, a, b and c.
fn exists(rows: usize, depth: usize, types: [Element; 4]) -> bool {
    match (types.map(|element| element.name), rows, depth) {
        (["f16" | "f32", "f16", "f16", "f16" | "f32"], ..) => matches!((rows, depth), (8, 4) | (16, 8 | 16)),
        (["f32", "bf16", "bf16", "f32"], 16, 8 | 16)
        | (["f32", "tf32", "tf32", "f32"], 16, 4 | 8)
        | (["f16" | "f32", "e4m3" | "e5m2", "e4m3" | "e5m2", "f16" | "f32"], 16, 16 | 32) => true,
        (["f64", "f64", "f64", "f64"], ..) => matches!((rows, depth), (8, 4) | (16, 4 | 8 | 16)),
        (["s32", "s8" | "u8", "s8" | "u8", "s32"], ..) => matches!((rows, depth), (8, 16) | (16, 16 | 32)),
        _ => false,
    }
}

fn multiply(step: &mut Step<'_, '_>) -> Outcome {
    let shape = |modifier: &str| {
        let (rows, depth) = modifier.strip_prefix('m')?.split_once("n8k")?;
        Some((rows.parse::<usize>().ok()?, depth.parse::<usize>().ok()?))
    };
    let (rows, depth) =
        step.take_where(|modifier| shape(modifier).is_some()).and_then(shape).ok_or("needs a shape")?;
    let majors = [step.require(&["row", "col"])?, step.require(&["row", "col"])?];
    let types @ [d, a, b, c] =
        [Element::take(step)?, Element::take(step)?, Element::take(step)?, Element::take(step)?];
    // In this form each quarter of the warp multiplies matrices of its own.
    let is_in_quad_pairs = a.name == "f16" && rows == 8;
    if !exists(rows, depth, types) || majors != ["row", "col"] && !is_in_quad_pairs {
        return Err("is not a form that PTX has".to_owned());
    }
    let saturation = if d.name == "s32" && step.take("satfinite") { "wp_ptx::saturating" } else { "" };
    if d.name == "f64" {
        step.take("rn");
    }

    let [result, left, right, start] = step.operands()?;
    let products = if is_in_quad_pairs { 4 } else { 1 };
    let operands = [
        read_all(step, left, a.registers(products * rows * depth))?,
        read_all(step, right, b.registers(products * depth * 8))?,
        read_all(step, start, c.registers(products * rows * 8))?,
    ]
    .join(", ");
    let value = if is_in_quad_pairs {
        let [a_major, b_major] =
            majors.map(|major| if major == "row" { "wp_ptx::by_rows" } else { "wp_ptx::by_columns" });
        call("mma_quad_pairs", &format!("{}, {}", d.tag, c.tag), &[&operands, a_major, b_major])
    } else {
        call(
            "mma",
            &format!("{rows}, {}", types.map(|element| element.tag).join(", ")),
            &[&operands, saturation],
        )
    };
    assign_all(step, result, d.registers(products * rows * 8), &value)
}
