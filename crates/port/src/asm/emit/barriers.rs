//! Barriers for part of a block: named ones with a count, and `mbarrier`.

use super::memory::{pointer, space};
use super::step::{Outcome, Step};
use crate::asm::ptx::{Expression, Instruction, Type};

pub const NAMED_HEADER: &str = "waveport/named_barriers.h";
pub const MBARRIER_HEADER: &str = "waveport/mbarrier.h";

pub fn is_counted(instruction: &Instruction) -> bool {
    !instruction.has("red") && !instruction.has("warp") && instruction.operands.len() == 2
}

pub fn named(step: &mut Step<'_, '_>) -> Outcome {
    step.take("cta");
    step.take("aligned");
    let (action, [barrier, threads]) = (step.require(&["sync", "arrive"])?, step.operands()?);
    let (barrier, threads) = (step.argument(barrier, Type::U32)?, step.argument(threads, Type::U32)?);
    step.push(format!("wp_barrier_{action}_count({barrier}, {threads});"));
    Ok(())
}

pub fn mbarrier(step: &mut Step<'_, '_>) -> Outcome {
    let actions = ["init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "pending_count"];
    let (action, space) = (step.require(&actions)?, space(step));
    step.require(&["b64"])?;
    step.translation.headers.insert("waveport/ptx_memory.h");
    // Every operation orders memory within the block, and one that may not complete a phase does no harm if it can.
    while step.one_of(&["release", "acquire", "relaxed", "cta", "noComplete"]).is_some() {}
    let count = |step: &mut Step<'_, '_>, rest: &[Expression]| match rest {
        [] => Ok(String::new()),
        [count] => Ok(format!(", {}", step.argument(count, Type::U32)?)),
        _ => Err("has too many operands".to_owned()),
    };
    match (step.opcode(), action, &step.instruction.operands[..]) {
        // The copies that it would wait for are done, so only the form that counts as an arrival does anything.
        ("cp", "arrive", [address]) => {
            step.take("async");
            step.take("mbarrier");
            let barrier = pointer(step, space, address)?;
            if step.take("noinc") {
                step.push(format!("wp_mbarrier_arrive({barrier});"));
            }
            Ok(())
        }
        (_, "init" | "inval", [address, rest @ ..]) if rest.len() == usize::from(action == "init") => {
            let statement =
                format!("wp_mbarrier_{action}({}{});", pointer(step, space, address)?, count(step, rest)?);
            step.push(statement);
            Ok(())
        }
        (_, "arrive" | "arrive_drop", [token, address, rest @ ..]) => {
            let name = action.replace("_drop", "_and_drop");
            let value =
                format!("wp_mbarrier_{name}({}{})", pointer(step, space, address)?, count(step, rest)?);
            step.assign(token, Type::U64, &value)
        }
        (_, "test_wait" | "try_wait", [is_over, address, phase] | [is_over, address, phase, _]) => {
            let (suffix, ty) = if step.take("parity") { ("_parity", Type::U32) } else { ("", Type::U64) };
            let value = format!(
                "wp_mbarrier_test_wait{suffix}({}, {})",
                pointer(step, space, address)?,
                step.argument(phase, ty)?
            );
            step.assign(is_over, Type::PREDICATE, &value)
        }
        (_, "pending_count", [pending, token]) => {
            let value = format!("wp_mbarrier_token_pending_count({})", step.argument(token, Type::U64)?);
            step.assign(pending, Type::U32, &value)
        }
        _ => Err("has the wrong number of operands".to_owned()),
    }
}
