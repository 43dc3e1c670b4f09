//! Atomic sums of floats whose value does not depend on the order of the additions.

use std::collections::HashMap;

/// For each address, what rounding has taken from the sum that lies there.
#[derive(Default)]
pub(crate) struct ExactSums(HashMap<u64, Sum>);

struct Sum {
    stored: f64,
    lost: f64,
}

impl ExactSums {
    /// The sum to store at `address`, which holds `old`. `round` rounds to the type of the element.
    pub fn add(&mut self, address: u64, old: f64, addend: f64, round: impl Fn(f64) -> f64) -> f64 {
        // If something else has written there since, a new sum starts.
        let carried = self.0.get(&address).filter(|sum| sum.stored == old).map_or(0.0, |sum| sum.lost);
        let sum = old + addend;
        if !round(sum).is_finite() {
            return round(sum);
        }
        // Knuth's two-sum gives the error of an addition exactly.
        let added = sum - old;
        let lost = (old - (sum - added)) + (addend - added) + carried;
        let stored = round(sum + lost);
        self.0.insert(address, Sum { stored, lost: (sum - stored) + lost });
        stored
    }
}
