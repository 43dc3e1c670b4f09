//! Branches, traps and hints.

use super::step::{Outcome, Step};
use crate::asm::ptx::Type;

pub fn emit(step: &mut Step<'_, '_>) -> Outcome {
    step.take("uni");
    let statement = match step.opcode() {
        "bra" => {
            let [target] = step.operands()?;
            format!("goto {};", step.registers.label(target.as_name().ok_or("needs a label")?)?)
        }
        "exit" | "ret" if step.context.is_in_kernel => "return;".to_owned(),
        "exit" | "ret" => {
            return Err(
                "has a translation only in a kernel's own body: AMD cannot end one lane from a function"
                    .to_owned(),
            );
        }
        "trap" | "brkpt" => "__builtin_trap();".to_owned(),
        "nanosleep" => {
            let (_, [time]) = (step.integer_type()?, step.operands()?);
            format!("wp_nanosleep({});", step.argument(time, Type::U32)?)
        }
        // Profiler events and register budgets change no result. A kernel never starts before the one that
        // it depends on has ended, so griddepcontrol has nothing to wait for.
        _ => {
            while step.take_where(|_| true).is_some() {}
            return Ok(());
        }
    };
    step.push(statement);
    Ok(())
}
