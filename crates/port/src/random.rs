//! hipRAND has cuRAND's generators, but seeds them differently: a port draws other numbers.

use super::port::Port;
use super::tokens::Tokens;
use waveport_ir::{FindingId, Severity};

pub fn report_seeding(tokens: Tokens<'_>, port: &mut Port<'_>) {
    let seeds = |&index: &usize| {
        matches!(
            tokens.word(index),
            b"curand_init"
                | b"curandCreateGenerator"
                | b"curandCreateGeneratorHost"
                | b"curandMakeMTGP32KernelState"
        )
    };
    for index in (0..tokens.len()).filter(seeds) {
        let message = "hipRAND may draw other numbers than cuRAND from the same seed".to_owned();
        let advice = "if only their distribution matters, pass --allow random-sequence";
        port.report(FindingId::RandomSequence, Severity::Error, tokens.range(index), message, advice);
    }
}
