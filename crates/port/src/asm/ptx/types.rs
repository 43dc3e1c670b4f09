//! PTX's types, and the C++ that holds them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    /// `f32` or `f64`.
    Float,
    /// A smaller float or a pair of them, held as its bits.
    Small(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub const PREDICATE: Self = Self { kind: Kind::Predicate, bits: 1 };
    pub const U32: Self = Self::unsigned(32);
    pub const S32: Self = Self { kind: Kind::Signed, bits: 32 };
    pub const U64: Self = Self::unsigned(64);
    pub const F32: Self = Self { kind: Kind::Float, bits: 32 };
    pub const F64: Self = Self { kind: Kind::Float, bits: 64 };

    pub const fn unsigned(bits: u32) -> Self {
        Self { kind: Kind::Unsigned, bits }
    }

    pub fn named(name: &str) -> Option<Self> {
        const SMALL: [(&str, u32); 7] = [
            ("f16", 16),
            ("bf16", 16),
            ("f16x2", 32),
            ("bf16x2", 32),
            ("tf32", 32),
            ("e4m3x2", 16),
            ("e5m2x2", 16),
        ];
        if let Some(&(name, bits)) = SMALL.iter().find(|(small, _)| *small == name) {
            return Some(Self { kind: Kind::Small(name), bits });
        }
        let (letter, bits) = name.split_at_checked(1)?;
        let kind = match (letter, bits) {
            ("p", "red") => return Some(Self::PREDICATE),
            ("f", "32" | "64") => Kind::Float,
            ("b", "8" | "16" | "32" | "64" | "128") => Kind::Bits,
            ("u", "8" | "16" | "32" | "64") => Kind::Unsigned,
            ("s", "8" | "16" | "32" | "64") => Kind::Signed,
            _ => return None,
        };
        Some(Self { kind, bits: bits.parse().ok()? })
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Bits | Kind::Unsigned | Kind::Signed)
    }

    pub fn is_real(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Small(_))
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    /// The type in which a register of this type is kept: a float, a bool, or unsigned.
    pub fn storage(self) -> Self {
        if matches!(self.kind, Kind::Float | Kind::Predicate) { self } else { Self::unsigned(self.bits) }
    }

    /// The type of each half, if this is a pair.
    pub fn half(self) -> Option<Self> {
        let Kind::Small(name) = self.kind else { return None };
        Some(Self { kind: Kind::Small(name.strip_suffix("x2")?), bits: self.bits / 2 })
    }

    /// The C++ type of a value.
    pub fn cpp(self) -> String {
        match (self.kind, self.bits) {
            (Kind::Predicate, _) => "bool".to_owned(),
            (Kind::Float, 32) => "float".to_owned(),
            (Kind::Float, _) => "double".to_owned(),
            (_, 128) => "__uint128_t".to_owned(),
            (Kind::Signed, bits) => format!("int{bits}_t"),
            (_, bits) => format!("uint{bits}_t"),
        }
    }

    /// The template argument that names this type to the support headers.
    pub fn tag(self) -> String {
        match self.kind {
            Kind::Small(name) => format!("wp_ptx::{name}"),
            _ => self.cpp(),
        }
    }
}
