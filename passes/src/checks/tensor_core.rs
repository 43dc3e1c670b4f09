//! `tensor-core`: a kernel reaches a tensor-core operation that has no translation.
//!
//! The port leaves a call in its place, so that a helper or a template that nothing uses does not stop the build.

use super::Hazard;
use waveport_ir::flow::{Detail, Flow, UNSUPPORTED_TENSOR_CORE};
use waveport_ir::{FindingId, Severity};

pub fn check(flow: &Flow) -> impl Iterator<Item = Hazard> {
    let calls = flow.values.iter().enumerate();
    let calls = calls.filter(
        |(_, call)| matches!(&call.detail, Detail::Call(symbol) if symbol == UNSUPPORTED_TENSOR_CORE),
    );
    calls.map(|(value, _)| Hazard {
        value,
        id: FindingId::TensorCore,
        severity: Severity::Error,
        message: "a kernel reaches this tensor-core operation, which has no translation".to_owned(),
        advice: "use a dense mma.sync or wmma on elements of at least 8 bits",
    })
}
