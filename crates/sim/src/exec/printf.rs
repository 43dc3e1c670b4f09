//! Device `printf`. As in HIP, the device sends a format and its arguments, and the host's C library
//! formats them.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ffi::{CString, c_char, c_int};

pub(crate) enum Argument {
    /// An integer, a pointer or the bits of a double.
    Word(u64),
    /// A string, without its terminator.
    Text(Vec<u8>),
}

/// The format, then the arguments, of one lane's call.
#[derive(Default)]
pub(crate) struct Message(pub VecDeque<Argument>);

/// No conversion is padded to more than this.
const MAX_WIDTH: i64 = 1 << 20;

impl Message {
    /// Empties the message. A conversion that is malformed or lacks an argument is printed as it stands.
    pub fn format(&mut self) -> Vec<u8> {
        let mut output = Vec::new();
        if let Some(Argument::Text(format)) = self.0.pop_front() {
            let mut rest = format.as_slice();
            while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
                output.extend(&rest[..percent]);
                rest = &rest[percent + 1..];
                let (text, used) = self.convert(rest).unwrap_or((b"%".to_vec(), 0));
                output.extend(text);
                rest = &rest[used..];
            }
            output.extend(rest);
        }
        self.0.clear();
        output
    }

    fn word(&mut self) -> Option<u64> {
        match self.0.pop_front()? {
            Argument::Word(word) => Some(word),
            Argument::Text(_) => None,
        }
    }

    /// A width or precision at the start of `rest`, given in digits or by `*`.
    fn number(&mut self, rest: &mut &[u8]) -> Option<c_int> {
        let number = if let Some(after) = rest.strip_prefix(b"*") {
            *rest = after;
            i64::from(self.word()? as i32)
        } else {
            let digits = take_while(rest, b"0123456789");
            digits.iter().fold(0, |number, digit| (10 * number + i64::from(digit - b'0')).min(MAX_WIDTH))
        };
        Some(number.clamp(-MAX_WIDTH, MAX_WIDTH) as c_int)
    }

    /// Formats the conversion that follows a `%`. Returns its text and its length in the format.
    fn convert(&mut self, specification: &[u8]) -> Option<(Vec<u8>, usize)> {
        let mut rest = specification;
        let flags = take_while(&mut rest, b"-+ #0");
        let width = self.number(&mut rest)?;
        let precision = if take_while(&mut rest, b".").is_empty() { -1 } else { self.number(&mut rest)? };
        let unused_bits = match take_while(&mut rest, b"hlLjzt") {
            b"hh" => 56,
            b"h" => 48,
            b"" => 32,
            _ => 0,
        };
        let conversion = *rest.first()?;

        // The specification is rebuilt, so that it matches the argument whatever the program wrote.
        macro_rules! print {
            ($length:literal, $argument:expr) => {{
                let format = CString::new([b"%", flags, b"*.*", $length, &[conversion]].concat()).ok()?;
                let argument = $argument;
                // SAFETY: the format takes two ints and one argument of this type; the size is the buffer's.
                with_buffer(|buffer, size| unsafe {
                    libc::snprintf(buffer, size, format.as_ptr(), width, precision, argument)
                })
            }};
        }
        let text = match conversion {
            b'%' => b"%".to_vec(),
            b'd' | b'i' => print!(b"ll", (self.word()? << unused_bits) as i64 >> unused_bits),
            b'u' | b'o' | b'x' | b'X' => print!(b"ll", self.word()? << unused_bits >> unused_bits),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                print!(b"", f64::from_bits(self.word()?))
            }
            b'c' => print!(b"", self.word()? as c_int),
            b'p' => print!(b"", self.word()? as *const u8),
            b's' => {
                let Argument::Text(text) = self.0.pop_front()? else { return None };
                let text = CString::new(text).ok()?;
                print!(b"", text.as_ptr())
            }
            _ => return None,
        };
        Some((text, specification.len() - rest.len() + 1))
    }
}

fn take_while<'t>(rest: &mut &'t [u8], set: &[u8]) -> &'t [u8] {
    let (taken, after) = rest.split_at(rest.iter().take_while(|byte| set.contains(byte)).count());
    *rest = after;
    taken
}

/// Calls an `snprintf` once to measure and once to write.
fn with_buffer(print: impl Fn(*mut c_char, usize) -> c_int) -> Vec<u8> {
    let length = usize::try_from(print(std::ptr::null_mut(), 0)).unwrap_or(0);
    let mut buffer = vec![0u8; length + 1];
    print(buffer.as_mut_ptr().cast(), buffer.len());
    buffer.truncate(length);
    buffer
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(format: &str, words: &[u64]) -> String {
        let words = words.iter().map(|&word| Argument::Word(word));
        let mut message = Message([Argument::Text(format.into())].into_iter().chain(words).collect());
        String::from_utf8(message.format()).unwrap()
    }

    #[test]
    fn integers_are_read_at_the_width_that_the_format_gives() {
        assert_eq!(format("%d %u %lld %hhx", &[0xffff_ffff; 4]), "-1 4294967295 4294967295 ff");
    }

    #[test]
    fn flags_width_and_precision_apply() {
        let arguments = [7, 8, 2, 1.5f64.to_bits(), u64::from(b'x')];
        assert_eq!(format("%-3d|%*.*f|%c|100%%", &arguments), "7  |    1.50|x|100%");
    }

    #[test]
    fn a_bad_conversion_is_printed_as_it_stands() {
        assert_eq!(format("%s %n %d %", &[1]), "%s %n %d %");
    }
}
