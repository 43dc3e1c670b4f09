//! What a buffer holds before the launches, and what it should hold after them.

use super::element::{Element, Number};
use super::npy;
use serde::Deserialize;
use std::path::{Path, PathBuf};

const LARGEST_BUFFER: usize = 1 << 30;
/// Random integers stay below this unless told otherwise, so that they fit any type and their sums seldom overflow.
const INTEGER_LIMIT: i128 = 100;
/// Without a tolerance, a float may be this many steps from the expected one.
const ROUNDING_STEPS: f64 = 4.0;

/// A table under `buffers`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    #[serde(rename = "type")]
    element: Option<Element>,
    count: Option<usize>,
    random: Option<Random>,
    file: Option<PathBuf>,
    expected: Option<PathBuf>,
}

/// Evenly spread from `from` up to, but without, `below`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Random {
    seed: u64,
    from: Option<f64>,
    below: Option<f64>,
}

pub struct Buffer {
    pub contents: Array,
    pub expected: Option<Array>,
}

pub struct Array {
    pub element: Element,
    pub bytes: Vec<u8>,
}

impl Description {
    /// The names of files start in `folder`.
    pub fn load(self, folder: &Path) -> Result<Buffer, String> {
        let read = |name: PathBuf| {
            let bytes = std::fs::read(folder.join(&name)).map_err(|error| error.to_string());
            bytes
                .and_then(|bytes| npy::parse(&bytes))
                .map_err(|fault| format!("cannot read {}: {fault}", name.display()))
        };
        let (given, expected) = (self.file.map(read).transpose()?, self.expected.map(read).transpose()?);
        let files = || given.iter().chain(&expected);
        let element = self.element.or(files().next().map(|array| array.element));
        let count = self.count.or(files().next().map(Array::count));
        let (element, count) = element.zip(count).ok_or("it needs a `type` and a `count`, or a file")?;
        if let Some(other) = files().find(|array| (array.element, array.count()) != (element, count)) {
            return Err(format!(
                "it has {count} of {element}, but a file has {} of {}",
                other.count(),
                other.element
            ));
        }
        if !(1..=LARGEST_BUFFER / element.bytes()).contains(&count) {
            return Err("it must have at least one element, and at most 1 GiB".to_owned());
        }
        let contents = match (given, self.random) {
            (Some(_), Some(_)) => return Err("it cannot be both `random` and from a `file`".to_owned()),
            (Some(array), None) => array,
            (None, Some(random)) => Array { element, bytes: random.bytes(element, count)? },
            (None, None) => Array { element, bytes: vec![0; count * element.bytes()] },
        };
        Ok(Buffer { contents, expected })
    }
}

impl Random {
    fn bytes(&self, element: Element, count: usize) -> Result<Vec<u8>, String> {
        let range = element.range();
        let (from, below) = if range.is_some() { (0.0, INTEGER_LIMIT as f64) } else { (-1.0, 1.0) };
        let (from, below) = (self.from.unwrap_or(from), self.below.unwrap_or(below));
        let fits = |bound: f64, back: i128| {
            range.as_ref().is_none_or(|range| {
                bound.fract() == 0.0 && range.contains(&(bound as i128).saturating_sub(back))
            })
        };
        if !(from < below && (below - from).is_finite() && fits(from, 0) && fits(below, 1)) {
            return Err(format!("from {from} to below {below} is no range of {element}"));
        }
        let number = |index: usize| {
            let bits = split_mix(self.seed, index as u64);
            match range {
                Some(_) => Number::Integer(from as i128 + i128::from(bits) % (below as i128 - from as i128)),
                None => Number::Float(from + (below - from) * (bits >> 11) as f64 / (1u64 << 53) as f64),
            }
        };
        Ok((0..count).flat_map(|index| element.encode(number(index))).collect())
    }
}

/// SplitMix64. It is spelled out since a seed must give the same numbers in every release.
fn split_mix(seed: u64, index: u64) -> u64 {
    let mut bits = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// How far a float may be from the expected one.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    Rounding,
    Given { relative: f64, absolute: f64 },
}

impl Array {
    fn count(&self) -> usize {
        self.bytes.len() / self.element.bytes()
    }

    /// In words, how `found` differs from this array, if it does.
    pub fn mismatch(&self, found: &[u8], tolerance: Tolerance) -> Option<String> {
        if self.bytes == found {
            return None;
        }
        let element = self.element;
        let (relative, absolute) = match tolerance {
            Tolerance::Rounding => (ROUNDING_STEPS * element.epsilon(), 0.0),
            Tolerance::Given { relative, absolute } => (relative, absolute),
        };
        let agree = |pair: &[Number; 2]| match *pair {
            [Number::Float(expected), Number::Float(found)] if expected.is_finite() => {
                (found - expected).abs() <= absolute + relative * expected.abs()
            }
            [Number::Float(expected), Number::Float(found)] if expected.is_nan() => found.is_nan(),
            [expected, found] => expected == found,
        };
        let pairs = self.bytes.chunks(element.bytes()).zip(found.chunks(element.bytes()));
        let pairs = pairs.map(|(expected, found)| [expected, found].map(|bytes| element.decode(bytes)));
        let mut wrong = pairs.enumerate().filter(|(_, pair)| !agree(pair));
        let (index, [expected, found]) = wrong.next()?;
        let (count, all) = (1 + wrong.count(), self.count());
        Some(format!("element {index} is {found} and not {expected}; {count} of {all} differ"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use strum::VariantArray;

    #[test]
    fn a_seed_gives_the_published_numbers() {
        assert_eq!([0, 1].map(|index| split_mix(0, index)), [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
    }

    #[test]
    fn random_numbers_of_every_type_fill_their_range() {
        for &element in Element::VARIANTS {
            let from = if element.range().is_some_and(|range| *range.start() == 0) { 2.0 } else { -3.0 };
            let bytes = Random { seed: 1, from: Some(from), below: Some(5.0) }.bytes(element, 200).unwrap();
            let numbers = || bytes.chunks(element.bytes()).map(|bytes| element.decode(bytes).as_float());
            assert!(numbers().all(|number| (from..=5.0).contains(&number)), "{element}");
            assert!(
                numbers().any(|number| number < from + 1.0) && numbers().any(|number| number >= 4.0),
                "{element}"
            );
        }
        assert!(Random { seed: 1, from: Some(-1.0), below: None }.bytes(Element::U8, 1).is_err());
    }
}
