//! The plain data that waveport's stages exchange.
