//! `device-side-launch`: a kernel spins, in a file whose kernels launch others.
//!
//! The host waits for each kernel of such a file before it makes the kernel's launches or goes on. So a kernel can wait
//! neither for its children, nor for the host, nor for a later kernel.

use super::Hazard;
use super::polling::Poll;
use waveport_facts::device::Threads;
use waveport_ir::flow::{Operation, Value};
use waveport_ir::{FindingId, Module, Severity};

const HEADER: &[u8] = b"waveport/device_launches.h";

pub fn check(module: &Module, threads: &Threads<'_>, poll: &Poll) -> Option<Hazard> {
    let flow = threads.flow;
    let has_launches =
        || module.files.iter().any(|file| file.text.windows(HEADER.len()).any(|text| text == HEADER));
    let writes_it =
        |value: &Value| value.operation.writes() && poll.may_share_buffer(threads, value.operands[0]);
    let awaited = match flow.values[poll.value].operation {
        Operation::Load { .. } if flow.launches_kernels() => "a kernel that it has launched",
        Operation::Load { .. } if has_launches() && !flow.values.iter().any(writes_it) => {
            "the host or another kernel"
        }
        _ => return None,
    };
    Some(Hazard {
        value: poll.value,
        id: FindingId::DeviceSideLaunch,
        severity: Severity::Error,
        message: format!(
            "this loop may wait for {awaited}, which does not go on before this kernel has ended"
        ),
        advice: "move what follows the wait into a tail launch, or this kernel into a file whose kernels launch nothing",
    })
}
