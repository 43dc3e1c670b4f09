//! Whether two values of one element agree, and how far rounding has moved them.

use serde::Serialize;
use std::fmt;
use waveport_sim::ElementType;

/// How far the port's element may be from the reference's.
#[derive(Clone, Copy)]
pub enum Allowance {
    /// For floats, `absolute + relative * |reference|`.
    Tolerance { relative: f64, absolute: f64 },
    /// For floats, what a few operations may round differently.
    LastPlaces,
    /// Any distance between finite numbers, once rounding is known to be the only cause.
    Finite,
}

/// The elements in which a port differs from the reference by rounding alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rounding {
    /// How many there are, over all transfers.
    pub elements: usize,
    /// The largest difference.
    pub absolute: f64,
    /// The largest in units in the last place. For an integer, that unit is 1.
    pub ulps: u64,
}

impl fmt::Display for Rounding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { elements, absolute, ulps } = *self;
        let differ = if elements == 1 { "element differs" } else { "elements differ" };
        write!(f, "{elements} {differ} by rounding alone, by at most {ulps} ulp and {absolute:.1e} in value")
    }
}

/// The bits of one element in the reference and in the port, which are not the same.
#[derive(Clone, Copy)]
pub struct Pair {
    pub element: ElementType,
    pub bits: [u64; 2],
}

impl Pair {
    pub fn floats(self) -> Option<[f64; 2]> {
        Some([self.element.float_value(self.bits[0])?, self.element.float_value(self.bits[1])?])
    }

    /// How many values of the type one is from the other.
    fn ulps(self) -> u64 {
        let unused = 64 - 8 * self.element.bytes();
        let rank = |bits: u64| match (bits << unused) as i64 {
            negative @ ..0 if self.floats().is_some() => -((negative & i64::MAX) >> unused),
            other => other >> unused,
        };
        let distance = rank(self.bits[0]).abs_diff(rank(self.bits[1]));
        // An integer may be signed or unsigned, so the shorter way round counts.
        if self.floats().is_some() {
            distance
        } else {
            distance.min(distance.wrapping_neg() & u64::MAX >> unused)
        }
    }

    /// Whether the two agree. A difference that is put down to rounding is added to `rounding`.
    pub fn agrees(self, allowance: Allowance, rounding: &mut Rounding) -> bool {
        let is_rounding = match (allowance, self.floats()) {
            (_, Some([a, b])) if a == b => return true,
            (_, Some([a, b])) if !a.is_finite() || !b.is_finite() => false,
            (Allowance::Tolerance { relative, absolute }, Some([a, b])) => {
                return (a - b).abs() <= absolute + relative * a.abs();
            }
            (Allowance::LastPlaces, Some([a, _])) => {
                // An integer that is kept in a float's bits reads as a denormal, and its last place matters.
                let (most, smallest) = match self.element {
                    ElementType::Double => (4, f64::MIN_POSITIVE),
                    ElementType::Float => (4, f32::MIN_POSITIVE.into()),
                    _ => (1, 0.0),
                };
                self.ulps() <= most && a.abs() >= smallest
            }
            (Allowance::Finite, _) => true,
            (_, None) => false,
        };
        if is_rounding {
            let absolute = self.floats().map_or(self.ulps() as f64, |[a, b]| (a - b).abs());
            rounding.elements += 1;
            (rounding.absolute, rounding.ulps) =
                (rounding.absolute.max(absolute), rounding.ulps.max(self.ulps()));
        }
        is_rounding
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn size(element: ElementType, bits: [u64; 2], allowance: Allowance) -> Option<u64> {
        let mut rounding = Rounding::default();
        Pair { element, bits }.agrees(allowance, &mut rounding).then_some(rounding.ulps)
    }

    #[test]
    fn only_the_last_places_of_a_normal_float_pass_without_proof() {
        let one = u64::from(1f32.to_bits());
        assert_eq!(size(ElementType::Float, [one + 1, one - 3], Allowance::LastPlaces), Some(4));
        assert_eq!(size(ElementType::Float, [one, one + 5], Allowance::LastPlaces), None);
        assert_eq!(size(ElementType::Float, [one, one | 1 << 31], Allowance::LastPlaces), None);
        assert_eq!(size(ElementType::Float, [7, 8], Allowance::LastPlaces), None);
        assert_eq!(size(ElementType::BFloat16, [0x3f80, 0x3f82], Allowance::LastPlaces), None);
        assert_eq!(size(ElementType::Int32, [7, 8], Allowance::LastPlaces), None);
    }

    #[test]
    fn rounding_never_makes_a_number_infinite_or_nan() {
        for other in [f32::INFINITY, f32::NAN] {
            let bits = [f32::MAX, other].map(|value| value.to_bits().into());
            assert_eq!(size(ElementType::Float, bits, Allowance::Finite), None);
        }
        assert_eq!(size(ElementType::Int8, [127, 128], Allowance::Finite), Some(1));
    }
}
