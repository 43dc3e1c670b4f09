//! NVIDIA's targets. clang reads the port to learn its kernels and launches, and the code comes from the CUDA text.

use waveport_ir::{Finding, FindingId, Severity};

/// A file that clang cannot read as HIP may be good CUDA, so its errors only say why no pass ran.
pub fn unparsed(mut errors: Vec<Finding>) -> Vec<Finding> {
    errors.truncate(1);
    for error in errors.iter_mut().filter(|error| error.id != FindingId::InternalError) {
        error.severity = Severity::Note;
        error.message = format!("no pass ran, since clang cannot read the port: {}", error.message);
    }
    errors
}
