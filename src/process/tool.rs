//! Children that run to their end: clang, lld and other tools, and a user's program.

use rustix::process::{Signal, set_parent_process_death_signal};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};

pub struct ToolOutput {
    pub bytes: Vec<u8>,
    /// Its standard error.
    pub messages: String,
}

pub struct ToolFailure {
    pub messages: String,
    /// Whether it says nothing about the input, as a crash or a full disk does.
    pub is_accident: bool,
}

pub fn run_tool(command: &mut Command) -> Result<ToolOutput, ToolFailure> {
    let program = command.get_program().to_string_lossy().into_owned();
    let accident = |messages| ToolFailure { messages, is_accident: true };
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| accident(format!("cannot run {program}: {error}")))?;
    let (status, said) = (output.status, String::from_utf8_lossy(&output.stderr));
    let has_crashed = status.signal().is_some() || said.contains("PLEASE submit a bug report to");
    match said.trim() {
        said if status.success() => Ok(ToolOutput { bytes: output.stdout, messages: said.to_owned() }),
        said if is_out_of_memory(said) => Err(accident(format!("{program} ran out of memory on this file"))),
        _ if has_crashed => Err(accident(format!("{program} crashed on this file with {status}"))),
        "" => Err(accident(format!("{program} failed with {status}"))),
        said => {
            let blames_input =
                status.code() == Some(1) && said.contains("error: ") && !said.contains("No space left");
            Err(ToolFailure { messages: said.to_owned(), is_accident: !blames_input })
        }
    }
}

/// Waits for a child that dies with this process, so that killing waveport leaves no core busy.
#[allow(unsafe_code, reason = "the signal has to be set between fork and exec")]
pub fn run_attached(command: &mut Command) -> io::Result<ExitStatus> {
    // SAFETY: the closure makes one system call, which is allowed there.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) }.status()
}

/// Whether a program's last words say that an allocation failed.
pub fn is_out_of_memory(printed: &str) -> bool {
    ["LLVM ERROR: out of memory", "of 'std::bad_alloc'", "memory allocation of "]
        .iter()
        .any(|it| printed.contains(it))
}
