//! Starts a vendor's driver, and says why there is no GPU.

use super::Failure;
use crate::{Error, ErrorKind, Result};
use std::fmt::Display;
use std::time::Duration;

const PAUSES: [Duration; 4] = [
    Duration::from_millis(50),
    Duration::from_millis(200),
    Duration::from_millis(800),
    Duration::from_millis(3200),
];

pub struct Vendor {
    pub name: &'static str,
    /// The variables that hide GPUs.
    pub visibility: &'static [&'static str],
    /// The codes of errors that can pass by themselves.
    pub transient: &'static [u32],
}

impl Vendor {
    /// Tries `step` again, after longer and longer pauses, while its error can pass.
    pub(super) fn start<T>(&self, step: impl FnMut() -> std::result::Result<T, Failure>) -> Result<T> {
        self.start_with(step, std::thread::sleep)
    }

    fn start_with<T>(
        &self,
        mut step: impl FnMut() -> std::result::Result<T, Failure>,
        mut pause: impl FnMut(Duration),
    ) -> Result<T> {
        let mut retries = 0;
        loop {
            match step() {
                Ok(value) => return Ok(value),
                Err(failure) if retries < PAUSES.len() && self.transient.contains(&failure.code) => {
                    pause(PAUSES[retries]);
                    retries += 1;
                }
                Err(failure) if retries == 0 => return Err(self.absent(failure)),
                Err(failure) => {
                    let waited = PAUSES[..retries].iter().sum::<Duration>().as_secs_f32();
                    return Err(
                        self.absent(format_args!("{failure} after {} tries in {waited:.2} s", retries + 1))
                    );
                }
            }
        }
    }

    pub fn absent(&self, why: impl Display) -> Error {
        let state = |name: &&str| match std::env::var_os(name) {
            Some(value) => format!("{name} is {value:?}"),
            None => format!("{name} is not set"),
        };
        let states: Vec<_> = self.visibility.iter().map(state).collect();
        Error::new(ErrorKind::NoDevice, format!("no {} GPU: {why}; {}", self.name, states.join(", ")))
    }

    /// That GPU number `ordinal` is among the `count` that the driver has.
    pub fn check_ordinal(&self, ordinal: i32, count: i32) -> Result<()> {
        match count {
            _ if ordinal < count => Ok(()),
            0 => Err(self.absent("the driver lists none")),
            _ => {
                Err(self
                    .absent(format_args!("number {ordinal} was asked for, and the last is {}", count - 1)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VENDOR: Vendor = Vendor { name: "Acme", visibility: &["ACME_VISIBLE_DEVICES"], transient: &[46] };

    /// The outcome, and the pauses in milliseconds, when the driver fails with each of `codes` in turn.
    fn start(codes: &[u32]) -> (std::result::Result<(), String>, Vec<u128>) {
        let (mut codes, mut pauses) = (codes.iter(), Vec::new());
        let step =
            || codes.next().map_or(Ok(()), |&code| Err(Failure { call: "init", code, name: "E".into() }));
        let result = VENDOR.start_with(step, |pause| pauses.push(pause.as_millis()));
        (result.map_err(|error| error.to_string()), pauses)
    }

    #[test]
    fn only_an_error_that_can_pass_is_tried_again() {
        assert_eq!(start(&[46, 46]), (Ok(()), vec![50, 200]));
        let message = "no Acme GPU: init returned E (100); ACME_VISIBLE_DEVICES is not set";
        assert_eq!(start(&[100]), (Err(message.to_owned()), vec![]));
    }

    #[test]
    fn a_final_failure_says_what_was_tried() {
        let message =
            "no Acme GPU: init returned E (46) after 5 tries in 4.25 s; ACME_VISIBLE_DEVICES is not set";
        assert_eq!(start(&[46; 9]), (Err(message.to_owned()), vec![50, 200, 800, 3200]));
    }
}
