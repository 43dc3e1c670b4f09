//! The lexer, and every rule that reads its tokens.
#![no_main]

use waveport_port::laws;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    laws::lexer_loses_no_byte(text);
    laws::port(text);
});
