//! A launch's arguments, and the check of each against its parameter.

use crate::{Device, Parameter, Pointer};
use std::any::TypeId;

/// What a kernel can be passed: a [`Buffer`](crate::Buffer), a [`Pointer`], a number, a `bool`, or a `#[repr(C)]`
/// struct that derives `bytemuck::Pod` or `bytemuck::NoUninit`.
pub trait Argument: Sealed {}

impl<T: Sealed> Argument for T {}

pub trait Sealed {
    /// What the kernel receives.
    fn bytes(&self) -> &[u8];
    fn kind(&self) -> Kind<'_>;
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Value(Option<Number>),
    Pointer,
    Buffer { element: Option<Number>, bytes: usize, device: &'a Device },
}

impl<T: bytemuck::NoUninit> Sealed for T {
    fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }

    fn kind(&self) -> Kind<'_> {
        if TypeId::of::<T>() == TypeId::of::<Pointer>() {
            Kind::Pointer
        } else {
            Kind::Value(Number::of::<T>())
        }
    }
}

/// An arithmetic type of so many bytes. Signs are not told apart, since the bits carry over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Integer(u8),
    Float(u8),
}

impl Number {
    pub fn of<T: 'static>() -> Option<Self> {
        macro_rules! is_any {
            ($($type:ty),*) => { $(TypeId::of::<T>() == TypeId::of::<$type>())||* };
        }
        let bytes = size_of::<T>() as u8;
        let integer =
            is_any!(i8, u8, i16, u16, i32, u32, i64, u64, isize, usize).then_some(Self::Integer(bytes));
        integer.or(is_any!(f32, f64).then_some(Self::Float(bytes)))
    }

    /// `None` for any C++ type but the built-in numbers and their standard names.
    pub fn named(type_name: &str) -> Option<Self> {
        let words: Vec<_> = type_name.split_whitespace().filter(|word| !is_qualifier(word)).collect();
        let words = words.strip_prefix(&["unsigned"]).or(words.strip_prefix(&["signed"])).unwrap_or(&words);
        Some(match words.join(" ").trim_start_matches("std::") {
            "float" => Self::Float(4),
            "double" => Self::Float(8),
            "char" | "int8_t" | "uint8_t" => Self::Integer(1),
            "short" | "int16_t" | "uint16_t" => Self::Integer(2),
            "int" | "int32_t" | "uint32_t" => Self::Integer(4),
            "long" | "long long" | "int64_t" | "uint64_t" | "size_t" | "ptrdiff_t" => Self::Integer(8),
            _ => return None,
        })
    }

    fn describe(self) -> String {
        match self {
            Self::Integer(bytes) => format!("{}-bit integer", 8 * bytes),
            Self::Float(bytes) => format!("{}-bit float", 8 * bytes),
        }
    }
}

fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "volatile" | "restrict" | "__restrict" | "__restrict__")
}

/// What a parameter accepts, worked out once so that a launch compares no text.
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    size: usize,
    is_pointer: Option<bool>,
    /// AMD's code passes a struct whose one member is a pointer as that pointer, and a typedef's name looks the same.
    may_be_struct: bool,
    /// Its own type, or for a pointer that of the elements.
    number: Option<Number>,
}

impl Expected {
    pub fn of(parameter: &Parameter) -> Self {
        let type_name = match parameter.type_name.rsplit_once('*') {
            Some((element, qualifiers)) if qualifiers.split_whitespace().all(is_qualifier) => element,
            _ => &parameter.type_name,
        };
        // Bytes stand for any type.
        let is_raw = |number: &Number| parameter.is_pointer == Some(true) && *number == Number::Integer(1);
        let number = Number::named(type_name).filter(|number| !is_raw(number));
        let may_be_struct = type_name == parameter.type_name;
        Self { size: parameter.size, is_pointer: parameter.is_pointer, may_be_struct, number }
    }

    /// Why the argument does not fit, to follow the parameter's name.
    #[inline]
    pub fn mismatch(self, argument: &dyn Argument, own_device: &Device) -> Option<String> {
        let size = argument.bytes().len();
        Some(match (argument.kind(), self.is_pointer, self.number) {
            (Kind::Value(number), Some(true), _) if number.is_some() || !self.may_be_struct => {
                "is a pointer, and was given a value".to_owned()
            }
            (Kind::Pointer | Kind::Buffer { .. }, Some(false), _) => {
                "is a value, and was given a pointer".to_owned()
            }
            _ if size != self.size => format!("has {} bytes, and was given {size}", self.size),
            (Kind::Buffer { device, .. }, ..) if !device.is(own_device) => {
                format!("was given a buffer of another device, {}", device.info().id)
            }
            (Kind::Value(Some(given)), _, Some(wanted)) if given != wanted => {
                format!("is a {}, and was given a {}", wanted.describe(), given.describe())
            }
            (Kind::Buffer { element: Some(given), .. }, _, Some(wanted))
                if given != wanted && given != Number::Integer(1) =>
            {
                format!("points to {}s, and was given a buffer of {}s", wanted.describe(), given.describe())
            }
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Number::*;
    use super::*;

    #[test]
    fn only_types_that_are_surely_numbers_are_compared() {
        let number = |type_name: &str| {
            let is_pointer = Some(type_name.contains('*'));
            Expected::of(&Parameter { type_name: type_name.into(), is_pointer, ..Parameter::default() })
                .number
        };
        assert_eq!(number("const float *__restrict"), Some(Float(4)));
        assert_eq!(number("unsigned long long"), Some(Integer(8)));
        assert_eq!(number("const std::uint16_t"), Some(Integer(2)));
        for unknown in ["", "real", "float **", "float4 *", "unsigned char *", "Pair<float *>", "long double"]
        {
            assert_eq!(number(unknown), None, "{unknown}");
        }
    }
}
