//! Where the time went.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use strum::{EnumCount, VariantArray};

#[derive(Clone, Copy, EnumCount, VariantArray, strum::IntoStaticStr)]
pub enum Step {
    #[strum(serialize = "parse: lexer")]
    Lex,
    #[strum(serialize = "parse: precompiled headers")]
    Precompile,
    #[strum(serialize = "parse: libclang")]
    Libclang,
    #[strum(serialize = "graph")]
    Graph,
    #[strum(serialize = "lowering")]
    Lower,
    #[strum(serialize = "codegen-and-jit: clang")]
    Clang,
    #[strum(serialize = "codegen-and-jit: hazards")]
    Hazards,
    #[strum(serialize = "codegen-and-jit: optimiser")]
    Optimise,
    #[strum(serialize = "codegen-and-jit: back end")]
    BackEnd,
    #[strum(serialize = "codegen-and-jit: lld")]
    Link,
    #[strum(serialize = "build-instruction")]
    Instruct,
    #[strum(serialize = "writing")]
    Write,
}

/// Elapsed time in each step, summed over the threads. Steps must not nest.
#[derive(Debug, Default)]
pub struct Timings([AtomicU64; Step::COUNT]);

impl Timings {
    pub fn time<T>(&self, step: Step, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.0[step as usize].fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        result
    }

    pub fn totals(&self) -> Vec<(&'static str, Duration)> {
        let total = |step: Step| Duration::from_nanos(self.0[step as usize].load(Ordering::Relaxed));
        Step::VARIANTS.iter().map(|&step| (step.into(), total(step))).collect()
    }
}
