//! What a number that is made of the thread's index tells of the lane, as `t / 4 % 2` tells one binary digit of it.

const LANES: f64 = 32.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Digits {
    /// How much the number grows from one lane to the next, on average.
    pub slope: f64,
    /// So many neighbouring lanes have the same number.
    run: f64,
    /// After so many lanes the numbers repeat.
    period: f64,
}

impl Digits {
    pub const ALL: Self = Self { slope: 1.0, run: 1.0, period: f64::INFINITY };

    /// Of `number operator constant`.
    pub fn after(self, operator: &str, constant: i64) -> Option<Self> {
        let size = constant.unsigned_abs() as f64;
        match operator {
            _ if constant == 0 => None,
            "*" => Some(Self { slope: self.slope * size, ..self }),
            "<<" => Some(Self { slope: self.slope * size.exp2(), ..self }),
            "/" => Some(self.divided(size)),
            ">>" => Some(self.divided(size.exp2())),
            "%" => Some(self.wrapped(size)),
            "&" => {
                let lowest = constant.trailing_zeros();
                let (unit, count) = (f64::from(lowest).exp2(), (constant >> lowest).trailing_ones());
                let field = self.divided(unit).wrapped(f64::from(count).exp2());
                Some(Self { slope: self.slope, ..field })
            }
            _ => None,
        }
    }

    fn divided(self, divisor: f64) -> Self {
        let slope = self.slope / divisor;
        Self { slope, run: self.run.max(slope.recip()), ..self }
    }

    fn wrapped(self, modulus: f64) -> Self {
        let (mut step, mut rest) = (self.slope * self.run, modulus);
        while rest >= 1.0 {
            (step, rest) = (rest, step.round() % rest);
        }
        Self { period: self.period.min(self.run * modulus / step), ..self }
    }

    pub fn has_runs(self) -> bool {
        self.run > 1.0
    }

    /// Whether it takes just two values.
    pub fn is_bit(self) -> bool {
        self.period == 2.0 * self.run
    }

    pub fn repeats(self) -> bool {
        self.period < LANES
    }

    /// Whether no two lanes of a warp agree on all of some numbers.
    pub fn tell_all(numbers: &[Self]) -> bool {
        let further = |&told: &f64| {
            let periods = numbers.iter().filter(|it| it.run <= told).map(|it| it.period);
            periods.reduce(f64::max).filter(|&period| period > told)
        };
        std::iter::successors(Some(1.0), further).any(|told| told >= LANES)
    }
}

#[cfg(test)]
mod tests {
    use super::Digits;

    fn tell_all(numbers: &[&[(&str, i64)]]) -> bool {
        let digits = |steps: &&[(&str, i64)]| {
            steps.iter().try_fold(Digits::ALL, |digits, &(operator, by)| digits.after(operator, by)).unwrap()
        };
        Digits::tell_all(&numbers.iter().map(digits).collect::<Vec<_>>())
    }

    #[test]
    fn numbers_tell_the_lane_unless_a_digit_is_missing() {
        assert!(tell_all(&[&[("&", 31)]]));
        assert!(tell_all(&[&[("*", 4), ("/", 4)]]));
        assert!(tell_all(&[&[("/", 3)], &[("%", 3)]]));
        assert!(tell_all(&[&[("*", 3), ("/", 8)], &[("*", 3), ("%", 8)]]));
        assert!(tell_all(&[&[("&", 3)], &[(">>", 2), ("%", 4)], &[("&", !15)]]));
        assert!(!tell_all(&[&[("*", 2), ("/", 8)]]));
        assert!(!tell_all(&[&[("<<", 1), ("%", 32)]]));
        assert!(!tell_all(&[&[("/", 16)], &[("%", 2)]]));
    }
}
