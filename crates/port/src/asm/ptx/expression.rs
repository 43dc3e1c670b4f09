//! Operands, and the folding of constant ones.

use super::Register;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    /// In the range of a signed 64-bit integer, unless `unsigned`.
    Integer {
        value: i128,
        unsigned: bool,
    },
    /// Written as `0f…`, which gives the bits.
    Single(u32),
    Double(f64),
}

impl Constant {
    pub fn integer(value: i128, unsigned: bool) -> Self {
        Self::Integer {
            value: if unsigned { (value as u64).into() } else { (value as i64).into() },
            unsigned,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Constant(Constant),
    /// With the `x` of `%tid.x` or the `b0` of `%1.b0`.
    Register(Register, Option<String>),
    Unary(&'static str, Box<Expression>),
    /// Also the `d|p` of an instruction with two results.
    Binary(&'static str, Box<[Expression; 2]>),
    Vector(Vec<Expression>),
    Address(Box<Expression>),
}

impl Expression {
    pub fn as_integer(&self) -> Option<i128> {
        match *self {
            Self::Constant(Constant::Integer { value, .. }) => Some(value),
            _ => None,
        }
    }

    pub fn as_name(&self) -> Option<&str> {
        match self {
            Self::Register(Register::Named(name), _) => Some(name),
            _ => None,
        }
    }

    /// `d|p` as both results, or `d` as the first.
    pub fn results(&self) -> (&Self, Option<&Self>) {
        match self {
            Self::Binary("|", pair) => (&pair[0], Some(&pair[1])),
            _ => (self, None),
        }
    }

    pub fn registers(&self) -> Vec<&Register> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Register(register, _) => vec![register],
            Self::Unary(_, inner) | Self::Address(inner) => inner.registers(),
            Self::Binary(_, pair) => pair.iter().flat_map(Self::registers).collect(),
            Self::Vector(elements) => elements.iter().flat_map(Self::registers).collect(),
        }
    }

    pub(super) fn unary(operator: &'static str, inner: Self) -> Self {
        let Self::Constant(constant) = inner else { return Self::Unary(operator, Box::new(inner)) };
        Self::Constant(match (operator, constant) {
            ("+", _) => constant,
            ("-", Constant::Integer { value, unsigned }) => Constant::integer(-value, unsigned),
            ("~", Constant::Integer { value, .. }) => Constant::integer(!value, true),
            ("!", Constant::Integer { value, .. }) => Constant::integer((value == 0).into(), false),
            ("-", Constant::Single(bits)) => Constant::Single(bits ^ (1 << 31)),
            ("-", Constant::Double(value)) => Constant::Double(-value),
            _ => return Self::Unary(operator, Box::new(inner)),
        })
    }

    pub(super) fn binary(operator: &'static str, left: Self, right: Self) -> Self {
        let folded = match (&left, &right) {
            (Self::Constant(left), Self::Constant(right)) => fold(operator, *left, *right),
            _ => None,
        };
        folded.map_or_else(|| Self::Binary(operator, Box::new([left, right])), Self::Constant)
    }
}

fn fold(operator: &str, left: Constant, right: Constant) -> Option<Constant> {
    let (Constant::Integer { value: a, unsigned: left_unsigned }, Constant::Integer { value: b, unsigned }) =
        (left, right)
    else {
        return None;
    };
    let unsigned = match operator {
        "<<" | ">>" => left_unsigned,
        "%" | "&" | "|" | "^" => true,
        _ => left_unsigned || unsigned,
    };
    let [a, b] = [a, b].map(|value| if unsigned { (value as u64).into() } else { value });
    let shift = u32::try_from(b).ok().filter(|&shift| shift < 64);
    let holds = |truth: bool| Some(Constant::integer(truth.into(), false));
    let value = match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        "%" => a.checked_rem(b)?,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => a << shift?,
        ">>" => a >> shift?,
        "<" => return holds(a < b),
        "<=" => return holds(a <= b),
        ">" => return holds(a > b),
        ">=" => return holds(a >= b),
        "==" => return holds(a == b),
        "!=" => return holds(a != b),
        "&&" => return holds(a != 0 && b != 0),
        "||" => return holds(a != 0 || b != 0),
        _ => return None,
    };
    Some(Constant::integer(value, unsigned))
}
