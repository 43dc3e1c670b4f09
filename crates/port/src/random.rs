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
        let advice = "results keep their distribution; do not compare them with values recorded under CUDA";
        port.report(FindingId::RandomSequence, Severity::Warning, tokens.range(index), message, advice);
    }
}
