//! waveport's lowering passes and checks.
