//! The parts of cuRAND whose data or methods are not published. Their ports draw other numbers than cuRAND does.

use super::port::Port;
use super::tokens::Tokens;
use waveport_ir::{FindingId, Severity};

const TWISTERS: &str = "the Mersenne twisters";
const SCRAMBLING: &str = "scrambled Sobol sequences";
const POISSON: &str = "this Poisson distribution";

pub fn report_stand_ins(tokens: Tokens<'_>, port: &mut Port<'_>) {
    for index in 0..tokens.len() {
        let Some(part) = stand_in(tokens, index) else { continue };
        let message = format!("for {part}, the port draws other numbers than cuRAND from the same seed");
        let advice = "if only their distribution matters, pass --allow random-sequence";
        port.report(FindingId::RandomSequence, Severity::Error, tokens.range(index), message, advice);
        port.require("waveport/random_stand_ins.h");
    }
}

fn stand_in(tokens: Tokens<'_>, index: usize) -> Option<&'static str> {
    Some(match tokens.word(index) {
        b"CURAND_RNG_PSEUDO_MTGP32" | b"CURAND_RNG_PSEUDO_MT19937" | b"curandMakeMTGP32KernelState" => {
            TWISTERS
        }
        b"CURAND_ORDERING_PSEUDO_SEEDED" | b"CURAND_ORDERING_PSEUDO_DYNAMIC" => "this ordering",
        b"CURAND_RNG_QUASI_SCRAMBLED_SOBOL32"
        | b"CURAND_RNG_QUASI_SCRAMBLED_SOBOL64"
        | b"CURAND_SCRAMBLED_DIRECTION_VECTORS_32_JOEKUO6"
        | b"CURAND_SCRAMBLED_DIRECTION_VECTORS_64_JOEKUO6"
        | b"curandGetScrambleConstants32"
        | b"curandGetScrambleConstants64" => SCRAMBLING,
        b"curandGeneratePoisson" | b"curandCreatePoissonDistribution" | b"curand_poisson4" => POISSON,
        b"curand_poisson"
            if literal_mean(tokens, index).is_none_or(|mean| (64.0..=4000.0).contains(&mean)) =>
        {
            POISSON
        }
        _ => return None,
    })
    // A `case` only names what the program chose elsewhere.
    .filter(|_| tokens.before(index) != b"case")
}

fn literal_mean(tokens: Tokens<'_>, call: usize) -> Option<f64> {
    let mean = tokens.arguments(call + 1)?.into_iter().nth(1).filter(|argument| argument.len() == 1)?;
    let number = str::from_utf8(tokens.word(mean.start)).ok()?;
    // A leading zero may make it octal, and a letter a name such as `inf`.
    let is_decimal =
        number.starts_with(['1', '2', '3', '4', '5', '6', '7', '8', '9', '.']) || number.starts_with("0.");
    number.trim_end_matches(['f', 'F']).parse().ok().filter(|_| is_decimal)
}
