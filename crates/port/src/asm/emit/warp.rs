//! Special registers, warp-level instructions and whole-block barriers.

use super::Translation;
use super::step::{Outcome, Place, Step, call};
use crate::asm::ptx::{Expression, Type};
use crate::asm::refusal::Refusal;
use waveport_ir::FindingId;

pub const HEADER: &str = "waveport/ptx_warp.h";
const U32: Type = Type::U32;
const PREDICATE: Type = Type::PREDICATE;

const TIMER: &str = "assumes that AMD's constant clock runs at 100 MHz";
const UNIT_ID: &str = "wp_ptx::smid()";

/// Each with its C++, its width, and how it differs from NVIDIA's.
const SPECIAL: [(&str, &str, u32, Option<&str>); 21] = [
    ("%tid", "threadIdx", 32, None),
    ("%ntid", "blockDim", 32, None),
    ("%ctaid", "blockIdx", 32, None),
    ("%nctaid", "gridDim", 32, None),
    ("WARP_SZ", "WP_WARP_SIZE", 32, None),
    ("%laneid", "wp_lane_id()", 32, None),
    ("%warpid", "wp_ptx::warpid()", 32, None),
    ("%nwarpid", "64", 32, None),
    ("%lanemask_eq", "wp_ptx::lanemask_eq()", 32, None),
    ("%lanemask_lt", "wp_ptx::lanemask_lt()", 32, None),
    ("%lanemask_le", "wp_ptx::lanemask_le()", 32, None),
    ("%lanemask_gt", "wp_ptx::lanemask_gt()", 32, None),
    ("%lanemask_ge", "wp_ptx::lanemask_ge()", 32, None),
    ("%clock", "uint32_t(clock64())", 32, None),
    ("%clock_hi", "uint32_t(clock64() >> 32)", 32, None),
    ("%clock64", "clock64()", 64, None),
    ("%globaltimer", "(wall_clock64() * 10)", 64, Some(TIMER)),
    ("%globaltimer_lo", "uint32_t(wall_clock64() * 10)", 32, Some(TIMER)),
    ("%globaltimer_hi", "uint32_t(wall_clock64() * 10 >> 32)", 32, Some(TIMER)),
    ("%smid", UNIT_ID, 32, None),
    (
        "%nsmid",
        "1024",
        32,
        Some("becomes 1024, a bound on `%smid` that is above the number of compute units"),
    ),
];

pub fn is_special(name: &str) -> bool {
    SPECIAL.iter().any(|special| special.0 == name)
}

pub fn special_register(name: &str, element: Option<&str>, translation: &mut Translation) -> Outcome<Place> {
    let unknown =
        || format!("uses `{name}`, which is neither a declared register nor a special register that AMD has");
    let &(_, cpp, bits, difference) = SPECIAL.iter().find(|special| special.0 == name).ok_or_else(unknown)?;
    let text = match (cpp.ends_with("Idx") || cpp.ends_with("Dim"), element) {
        (true, Some(axis @ ("x" | "y" | "z"))) => format!("{cpp}.{axis}"),
        (false, None) => cpp.to_owned(),
        _ => return Err(format!("uses `{name}` with the wrong selector")),
    };
    let header = if cpp == UNIT_ID { "waveport/unit_ids.h" } else { HEADER };
    translation.headers.extend(cpp.to_ascii_lowercase().starts_with("wp_").then_some(header));
    if let Some(difference) = difference {
        let advice = "check that the program does not depend on NVIDIA's values";
        let warning =
            Refusal { id: FindingId::MachineValue, message: format!("`{name}` {difference}"), advice };
        translation.warnings.extend((!translation.warnings.contains(&warning)).then_some(warning));
    }
    Ok(Place { text, ty: Some(Type::unsigned(bits)), is_exact: false })
}

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    match step.opcode() {
        "shfl" => shuffle(step),
        "vote" => {
            let mode = step.require(&["all", "any", "uni", "ballot"])?;
            let (ty, ([d, p], members)) = (step.ty()?, with_members(step)?);
            let value = format!("wp_{mode}_sync({members}, {})", step.argument(p, PREDICATE)?);
            step.assign(d, ty, &value)
        }
        "match" => matching(step),
        "redux" => {
            let operation = step.require(&["add", "min", "max", "and", "or", "xor"])?;
            let (ty, ([d, a], members)) = (step.integer_type()?, with_members(step)?);
            let value = format!("wp_reduce_{operation}_sync({members}, {})", step.typed(a, ty)?);
            step.assign(d, ty, &value)
        }
        "activemask" => {
            step.integer_type().and_then(|ty| step.assign(&step.operands::<1>()?[0], ty, "wp_activemask()"))
        }
        "elect" => {
            let ([results], members) = with_members(step)?;
            let leader = step.temporary("leader", &format!("uint32_t(__builtin_ctz({members}))"));
            assign_both(step, results, &leader, &format!("wp_lane_id() == {leader}"))
        }
        _ => barrier(step),
    }
}

/// The operands before the member mask, and that mask. Without `.sync`, every active lane is a member.
fn with_members<'a, const N: usize>(step: &mut Step<'a, '_>) -> Outcome<(&'a [Expression; N], String)> {
    if !step.take("sync") {
        return Ok((step.operands()?, "0xffffffff".to_owned()));
    }
    match step.instruction.operands.split_first_chunk() {
        Some((operands, [members])) if members.as_integer() == Some(-1) => {
            Ok((operands, "0xffffffff".to_owned()))
        }
        Some((operands, [members])) => Ok((operands, step.argument(members, U32)?)),
        _ => Err(format!("takes {} operands here", N + 1)),
    }
}

fn assign_both(step: &mut Step<'_, '_>, results: &Expression, value: &str, flag: &str) -> Outcome {
    let (d, p) = results.results();
    step.assign(d, U32, value)?;
    p.map_or(Ok(()), |p| step.assign(p, PREDICATE, flag))
}

/// The width that CUDA's own shuffles would encode as these bounds.
fn width_of(mode: &str, bounds: i128) -> Option<i128> {
    let last = if mode == "up" { 0 } else { 31 };
    [32, 16, 8, 4, 2, 1].into_iter().find(|width| bounds == ((32 - width) << 8) | last)
}

fn shuffle(step: &mut Step<'_, '_>) -> Outcome {
    let mode = step.require(&["up", "down", "bfly", "idx"])?;
    step.require(&["b32"])?;
    let ([results, a, b, c], members) = with_members(step)?;
    let operand = step.argument(b, U32)?;
    if let ((d, None), Some(width)) =
        (results.results(), c.as_integer().and_then(|bounds| width_of(mode, bounds)))
    {
        let ty = step.storage(a).filter(|&ty| ty == Type::F32).unwrap_or(U32);
        let name = match mode {
            "idx" => String::new(),
            "bfly" => "_xor".to_owned(),
            _ => format!("_{mode}"),
        };
        let width = if width == 32 { String::new() } else { format!(", {width}") };
        let value = format!("wp_shfl{name}_sync({members}, {}, {operand}{width})", step.argument(a, ty)?);
        return step.assign(d, ty, &value);
    }
    let members = if members == "0xffffffff" { "" } else { &members };
    let arguments =
        [&format!("wp_ptx::{mode}"), &step.argument(a, U32)?, &operand, &step.argument(c, U32)?, members];
    let shuffled = call("shfl", "", &arguments);
    let shuffled =
        if results.results().1.is_some() { step.temporary("shuffled", &shuffled) } else { shuffled };
    assign_both(step, results, &format!("{shuffled}.value"), &format!("{shuffled}.in_range"))
}

fn matching(step: &mut Step<'_, '_>) -> Outcome {
    let mode = step.require(&["any", "all"])?;
    let (ty, ([results, a], members)) = (step.integer_type()?, with_members(step)?);
    let peers = format!("wp_match_any_sync({members}, {})", step.typed(a, ty)?);
    if mode == "any" {
        return step.assign(results, U32, &peers);
    }
    let all = step.temporary("all", &format!("{peers} == wp_ballot_sync({members}, 1)"));
    assign_both(step, results, &format!("{all} ? {members} : 0"), &all)
}

/// Barriers with a thread count go elsewhere. When all threads take part, the number changes nothing.
fn barrier(step: &mut Step<'_, '_>) -> Outcome {
    if step.take("warp") {
        let ([], members) = with_members(step)?;
        step.push(format!("wp_syncwarp({members});"));
        return Ok(());
    }
    step.take("cta");
    step.take("aligned");
    if step.require(&["sync", "red"])? == "sync" {
        step.push("__syncthreads();".to_owned());
        return step.operands::<1>().map(drop);
    }
    let operation = step.require(&["popc", "and", "or"])?.replace("popc", "count");
    let (ty, [d, _, p]) = (step.ty()?, step.operands()?);
    let value = format!("wp_syncthreads_{operation}({})", step.argument(p, PREDICATE)?);
    step.assign(d, ty, &value)
}
