//! Says why a worker gave no answer.

use crate::Error;
use crate::process::{Cause, Failure, Step, is_out_of_memory};
use crate::toolchain::diagnostics::CRASH_ADVICE;
use bytesize::ByteSize;
use waveport_ir::{Finding, FindingId, Location};

pub fn finding(name: &str, Failure { cause, step }: Failure) -> Finding {
    let culprit = match step {
        Some(Step::Libclang | Step::Precompile | Step::Clang) => "clang",
        Some(Step::Hazards | Step::Optimise | Step::BackEnd) => "LLVM",
        Some(Step::Link) => "lld",
        _ => "the compiler",
    };
    let exceeded = |what: String, remedy: &str| {
        let advice = format!(
            "look for a macro, a template or an unrolled loop that expands without bound, or {remedy}"
        );
        Finding::error(
            FindingId::LimitExceeded,
            Location::whole_file(name),
            format!("{culprit} {what}"),
            advice,
        )
    };
    match cause {
        Cause::Time(limit) => exceeded(
            format!("was still at work when this file reached its time limit of {} s", limit.as_secs_f64()),
            "raise --time-limit",
        ),
        Cause::ReadingTime(limit) => exceeded(
            format!(
                "was still reading this file after {} s, a quarter of its time limit",
                limit.as_secs_f64()
            ),
            "raise --time-limit",
        ),
        Cause::ExpansionTime(limit) => exceeded(
            format!("was still expanding one macro or template after {} s", limit.as_secs_f64()),
            "raise --time-limit",
        ),
        Cause::Memory(limit) => exceeded(
            format!("went beyond the memory limit of {} on this file", ByteSize(limit)),
            "raise --memory-limit",
        ),
        Cause::Died(_, printed) if is_out_of_memory(&printed) => {
            exceeded("ran out of memory on this file".to_owned(), "allow waveport more memory")
        }
        // LLVM ends the process if it cannot write a file.
        Cause::Died(_, printed) if printed.contains("IO failure on output stream") => {
            unstarted(name, printed.lines().rfind(|line| line.contains("IO failure")).unwrap_or_default())
        }
        Cause::Died(status, printed) => {
            let status = status.map_or(String::new(), |status| format!(" with {status}"));
            let last_line = printed.lines().rfind(|line| !line.is_empty());
            let words = last_line.map_or(String::new(), |line| format!(": {line}"));
            let message = format!("{culprit} crashed on this file{status}{words}");
            Finding::error(FindingId::CompilerCrash, Location::whole_file(name), message, CRASH_ADVICE)
        }
    }
}

pub fn unstarted(name: &str, cause: impl std::fmt::Display) -> Finding {
    let advice =
        "check the free space in the temporary folder (TMPDIR), and the limits on processes and memory";
    let message = format!("cannot start to compile it: {cause}");
    Finding::error(FindingId::UnwritableOutput, Location::whole_file(name), message, advice)
}

/// A summary writes only to the temporary folder. If that fails, every unit will, so the run ends before it has
/// touched the output.
pub fn refuse_to_go_on(summaries: &[Finding]) -> Result<(), Error> {
    match summaries.iter().find(|finding| finding.id == FindingId::UnwritableOutput) {
        Some(Finding { location, message, advice, .. }) => {
            Err(Error::Tool(format!("{location}: {message}\n  {advice}")))
        }
        None => Ok(()),
    }
}
