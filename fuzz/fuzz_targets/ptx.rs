//! The PTX parser, and the translation of what it accepts.
#![no_main]

libfuzzer_sys::fuzz_target!(|ptx: &str| waveport_port::laws::ptx_is_translated_or_refused(ptx));
