//! The translation of one instruction, and the tools that each family uses for it.
//!
//! An error is the rest of a sentence that starts with the instruction's name.

use super::operands::Operands;
use super::registers::Registers;
use super::{
    Context, Line, Translation, barriers, bits, compare, control, convert, float, integer, matrix, memory,
    textures, video, warp,
};
use crate::asm::ptx::{Constant, Expression, Instruction, Kind, Register, Type};

pub type Outcome<T = ()> = Result<T, String>;

pub const BASE_HEADER: &str = "waveport/ptx.h";
pub const FLOAT_HEADER: &str = "waveport/ptx_float.h";
const NEEDS_FLOAT: &str = "has an integer where a float is needed";

/// A register as C++.
pub struct Place {
    pub text: String,
    /// How it is stored. `None` for an `"n"` operand, which suits any type.
    pub ty: Option<Type>,
    /// Whether that is its C++ type too. An operand may as well be signed, an enumeration or a pointer.
    pub is_exact: bool,
}

pub struct Step<'a, 'b> {
    pub instruction: &'a Instruction,
    pub context: Context,
    pub registers: &'a mut Registers<'b>,
    pub translation: &'a mut Translation,
    operands: &'a Operands<'b>,
    /// Those that nothing has accounted for yet. Any left at the end make the instruction unknown.
    modifiers: Vec<&'a str>,
    statements: Vec<String>,
    temporaries: &'a mut usize,
}

/// `wp_ptx::name<tag>(arguments)`, leaving out an empty tag and empty arguments.
pub fn call(name: &str, tag: &str, arguments: &[&str]) -> String {
    let arguments: Vec<_> = arguments.iter().copied().filter(|argument| !argument.is_empty()).collect();
    let tag = if tag.is_empty() { String::new() } else { format!("<{tag}>") };
    format!("wp_ptx::{name}{tag}({})", arguments.join(", "))
}

impl<'a, 'b> Step<'a, 'b> {
    pub fn new(
        instruction: &'a Instruction,
        context: Context,
        operands: &'a Operands<'b>,
        registers: &'a mut Registers<'b>,
        translation: &'a mut Translation,
        temporaries: &'a mut usize,
    ) -> Self {
        let modifiers = instruction.modifiers.iter().map(String::as_str).collect();
        Self {
            instruction,
            context,
            registers,
            translation,
            operands,
            modifiers,
            statements: Vec::new(),
            temporaries,
        }
    }

    pub fn run(mut self) -> Outcome<Vec<Line>> {
        let guard =
            self.instruction.guard.as_ref().map(|guard| self.argument(guard, Type::PREDICATE)).transpose()?;
        let temporaries = *self.temporaries;
        let header = self.dispatch()?;
        if let Some(modifier) = self.modifiers.first() {
            return Err(format!("has no translation with `.{modifier}`"));
        }
        if self.statements.iter().any(|statement| statement.contains("wp_")) {
            self.translation.headers.insert(header);
        }
        // A goto may not jump past a temporary.
        let needs_braces = guard.is_some() && self.statements.len() > 1
            || *self.temporaries > temporaries && self.registers.label_declaration().is_some();
        let head = guard.map(|guard| format!("if ({guard}) ")).unwrap_or_default();
        let mut code = match &self.statements[..] {
            [] => vec![String::new()],
            [only] if !needs_braces => vec![format!("{head}{only}")],
            several if !needs_braces => several.to_vec(),
            several => {
                let inside = several.iter().map(|statement| format!("    {statement}"));
                std::iter::once(format!("{head}{{")).chain(inside).chain(["}".to_owned()]).collect()
            }
        }
        .into_iter();
        let first = code.next().map(|code| Line { code, ptx: Some(self.instruction.text.clone()) });
        Ok(first.into_iter().chain(code.map(Line::from)).collect())
    }

    /// Returns the header that declares what the family calls.
    fn dispatch(&mut self) -> Outcome<&'static str> {
        let is_real = self.modifiers.iter().filter_map(|modifier| Type::named(modifier)).any(Type::is_real);
        let (family, header): (fn(&mut Step<'_, '_>) -> Outcome, _) = match self.opcode() {
            "mov" => (bits::mov, BASE_HEADER),
            "set" | "setp" | "selp" | "slct" | "testp" => {
                (compare::emit, if is_real { FLOAT_HEADER } else { BASE_HEADER })
            }
            "cvt" => (convert::emit, if is_real { FLOAT_HEADER } else { BASE_HEADER }),
            "bar" | "barrier" if barriers::is_counted(self.instruction) => {
                (barriers::named, barriers::NAMED_HEADER)
            }
            "mbarrier" => (barriers::mbarrier, barriers::MBARRIER_HEADER),
            "cp" if self.instruction.has("mbarrier") => (barriers::mbarrier, barriers::MBARRIER_HEADER),
            "ld" | "ldu" | "st" | "atom" | "red" | "cp" | "cvta" | "isspacep" | "fence" | "membar"
            | "prefetch" | "prefetchu" | "createpolicy" | "applypriority" | "discard" => {
                (memory::emit, "waveport/ptx_memory.h")
            }
            "shfl" | "vote" | "match" | "redux" | "activemask" | "elect" | "bar" | "barrier" => {
                (warp::emit, warp::HEADER)
            }
            "mma" | "ldmatrix" | "stmatrix" | "movmatrix" => (matrix::emit, matrix::HEADER),
            "bra" | "exit" | "ret" | "trap" | "brkpt" | "nanosleep" | "pmevent" | "setmaxnreg"
            | "griddepcontrol" => (control::emit, "waveport/control.h"),
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "prmt" | "popc"
            | "clz" | "brev" | "bfind" | "bfe" | "bfi" | "fns" | "szext" | "bmsk" => {
                (bits::emit, BASE_HEADER)
            }
            "tex" | "tld4" | "suld" | "sust" => (textures::emit, textures::HEADER),
            opcode if opcode.starts_with('v') => (video::emit, BASE_HEADER),
            _ if is_real => (float::emit, FLOAT_HEADER),
            _ => (integer::emit, BASE_HEADER),
        };
        family(self).map(|()| header)
    }

    pub fn opcode(&self) -> &'a str {
        &self.instruction.opcode
    }

    pub fn unknown<T>(&self) -> Outcome<T> {
        Err("has no translation".to_owned())
    }

    pub fn take(&mut self, modifier: &str) -> bool {
        self.one_of(&[modifier]).is_some()
    }

    pub fn one_of(&mut self, wanted: &[&str]) -> Option<&'a str> {
        self.take_where(|modifier| wanted.contains(&modifier))
    }

    pub fn require(&mut self, wanted: &[&str]) -> Outcome<&'a str> {
        self.one_of(wanted).ok_or(format!("needs one of .{}", wanted.join(", .")))
    }

    pub fn take_where(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        let position = self.modifiers.iter().position(|modifier| is_wanted(modifier))?;
        Some(self.modifiers.remove(position))
    }

    /// The next type among the modifiers.
    pub fn ty(&mut self) -> Outcome<Type> {
        let name = self.take_where(|modifier| Type::named(modifier).is_some());
        name.and_then(Type::named).ok_or("has no translation for its type".to_owned())
    }

    pub fn integer_type(&mut self) -> Outcome<Type> {
        self.ty()
            .and_then(|ty| if ty.is_integer() { Ok(ty) } else { Err("needs an integer type".to_owned()) })
    }

    pub fn operands<const N: usize>(&self) -> Outcome<&'a [Expression; N]> {
        self.instruction.operands.as_slice().try_into().map_err(|_| format!("takes {N} operands here"))
    }

    /// An instruction by itself can only hand its carry to other statements, or take it from them.
    pub fn carry(&self) -> String {
        if self.operands.is_one_step {
            call("thread_carry", "", &[])
        } else {
            format!("{}carry", self.operands.prefix)
        }
    }

    pub fn push(&mut self, statement: String) {
        self.statements.push(statement);
    }

    /// Evaluates `value` now, and returns its name.
    pub fn temporary(&mut self, name: &str, value: &str) -> String {
        *self.temporaries += 1;
        let variable = self.registers.fresh(name);
        self.push(format!("const auto {variable} = {value};"));
        variable
    }

    fn place(&mut self, operand: &Expression) -> Outcome<Place> {
        match operand {
            Expression::Register(Register::Operand(index), None) => self.operands.place(*index),
            Expression::Register(Register::Named(name), element) => {
                match self.registers.place(name, element.as_deref()) {
                    Some(place) => Ok(place),
                    None => warp::special_register(name, element.as_deref(), self.translation),
                }
            }
            _ => Ok(Place { text: self.constant_expression(operand)?, ty: None, is_exact: false }),
        }
    }

    /// Arithmetic on numbers and `"n"` operands.
    pub fn constant_expression(&mut self, operand: &Expression) -> Outcome<String> {
        match operand {
            Expression::Constant(Constant::Integer { value, .. }) => Ok((*value as i64).to_string()),
            Expression::Register(Register::Operand(index), None)
                if self.operands.place(*index)?.ty.is_none() =>
            {
                Ok(format!("int64_t({})", self.operands.place(*index)?.text))
            }
            Expression::Unary(operator, inner) => {
                Ok(format!("({operator} {})", self.constant_expression(inner)?))
            }
            Expression::Binary(operator, pair) => Ok(format!(
                "({} {operator} {})",
                self.constant_expression(&pair[0])?,
                self.constant_expression(&pair[1])?
            )),
            _ => Err("has an operand of the wrong kind".to_owned()),
        }
    }

    /// The elements of `{a, b}` or of a vector register.
    pub fn elements(&self, operand: &Expression) -> Option<Vec<Expression>> {
        match operand {
            Expression::Vector(elements) => Some(elements.clone()),
            Expression::Register(register @ Register::Named(name), None) => {
                let element =
                    |selector: &&str| Expression::Register(register.clone(), Some((*selector).to_owned()));
                Some(self.registers.elements(name)?.iter().map(element).collect())
            }
            _ => None,
        }
    }

    /// How a register is stored, if the operand is one.
    pub fn storage(&mut self, operand: &Expression) -> Option<Type> {
        self.place(operand).ok()?.ty
    }

    /// For an instruction that only moves bits: the float type, if all these registers hold it, to spare conversions.
    pub fn natural<'e>(&mut self, ty: Type, operands: impl IntoIterator<Item = &'e Expression>) -> Type {
        let float = Type { kind: Kind::Float, ..ty };
        let is_float =
            ty.kind == Kind::Bits && operands.into_iter().all(|operand| self.storage(operand) == Some(float));
        if is_float { float } else { ty }
    }

    /// C++ that converts implicitly to `ty`, and whether it has that type already.
    fn read(&mut self, operand: &Expression, ty: Type) -> Outcome<(String, bool)> {
        match operand {
            Expression::Constant(constant) => return literal(*constant, ty),
            Expression::Unary("!", inner) if ty == Type::PREDICATE => {
                return Ok((format!("!{}", self.typed(inner, ty)?), true));
            }
            _ => {}
        }
        let Place { text, ty: stored, is_exact } = self.place(operand)?;
        let Some(stored) = stored else {
            return if ty.kind == Kind::Float { Err(NEEDS_FLOAT.to_owned()) } else { Ok((text, false)) };
        };
        check_fit(stored, ty)?;
        Ok(match (stored.kind == Kind::Float, ty.kind == Kind::Float) {
            (true, false) if stored.bits == 32 => {
                (format!("__float_as_uint({text})"), ty.cpp() == "uint32_t")
            }
            (true, false) => (format!("__double_as_longlong({text})"), false),
            (false, true) if ty.bits == 32 => (format!("__uint_as_float({text})"), true),
            (false, true) => (format!("__longlong_as_double({text})"), true),
            _ if stored.bits == 64 && !is_exact && self.operands.may_hold_pointers => {
                (format!("uint64_t({text})"), ty.cpp() == "uint64_t")
            }
            _ => (text, is_exact && stored.cpp() == ty.cpp()),
        })
    }

    /// An operand for a parameter of type `ty`.
    pub fn argument(&mut self, operand: &Expression, ty: Type) -> Outcome<String> {
        Ok(self.read(operand, ty)?.0)
    }

    /// An operand whose C++ type is `ty`'s, fit to stand beside an operator.
    pub fn typed(&mut self, operand: &Expression, ty: Type) -> Outcome<String> {
        let (text, is_exact) = self.read(operand, ty)?;
        Ok(match operand.as_integer() {
            _ if is_exact && text.starts_with('-') => format!("({text})"),
            _ if is_exact => text,
            Some(0..) if ty.cpp() == "uint32_t" => format!("{text}u"),
            _ => format!("{}({text})", ty.cpp()),
        })
    }

    /// A register that holds an address, as it is.
    pub fn raw(&mut self, operand: &Expression) -> Outcome<Place> {
        self.place(operand).and_then(|place| match place.ty {
            Some(ty) if !ty.is_integer() => Err("has an address that is not an integer".to_owned()),
            _ => Ok(place),
        })
    }

    /// `value` must have `ty`'s own C++ type if the register is wider, since that decides how it is extended.
    pub fn assign(&mut self, target: &Expression, ty: Type, value: &str) -> Outcome {
        if target.as_name() == Some("_") {
            self.push(format!("(void)({value});"));
            return Ok(());
        }
        let Place { text, ty: Some(stored), is_exact } = self.place(target)? else {
            return Err("cannot write to a constant".to_owned());
        };
        check_fit(stored, ty)?;
        let value = match (stored.kind == Kind::Float, ty.kind == Kind::Float) {
            (true, false) if stored.bits == 32 => format!("__uint_as_float({value})"),
            (true, false) => format!("__longlong_as_double({value})"),
            (false, true) if ty.bits == 32 => format!("__float_as_uint({value})"),
            (false, true) => format!("__double_as_longlong({value})"),
            _ => value.to_owned(),
        };
        if stored == Type::U64 && !is_exact && self.operands.may_hold_pointers {
            self.push(format!("{};", call("assign", "", &[&text, &value])));
        } else {
            self.push(format!("{text} = {value};"));
        }
        Ok(())
    }

    /// The common form `d = name<ty>(sources…, extra)`.
    pub fn assign_call(
        &mut self,
        name: &str,
        ty: Type,
        result: Type,
        sources: &[Type],
        extra: &str,
    ) -> Outcome {
        let Some((target, operands)) =
            self.instruction.operands.split_first().filter(|(_, rest)| rest.len() == sources.len())
        else {
            return Err(format!("takes {} operands here", sources.len() + 1));
        };
        let arguments = operands
            .iter()
            .zip(sources)
            .map(|(operand, &ty)| self.argument(operand, ty))
            .collect::<Outcome<Vec<_>>>()?;
        self.assign(target, result, &call(name, &ty.tag(), &[&arguments.join(", "), extra]))
    }
}

fn check_fit(stored: Type, ty: Type) -> Outcome {
    let both_floats = stored.kind == Kind::Float && ty.kind == Kind::Float;
    let fits = if both_floats || ty == Type::PREDICATE { stored == ty } else { stored.bits >= ty.bits };
    if fits { Ok(()) } else { Err("has a register of the wrong size".to_owned()) }
}

fn literal(constant: Constant, ty: Type) -> Outcome<(String, bool)> {
    let (single, double) = match constant {
        Constant::Integer { value, .. } if ty == Type::PREDICATE => {
            return Ok(((value != 0).to_string(), true));
        }
        Constant::Integer { value, .. } if ty.kind != Kind::Float => return Ok(integer_literal(value, ty)),
        Constant::Integer { .. } => return Err(NEEDS_FLOAT.to_owned()),
        Constant::Single(bits) => (f32::from_bits(bits), f32::from_bits(bits).into()),
        Constant::Double(value) => (value as f32, value),
    };
    Ok(match (ty.kind, ty.bits) {
        (Kind::Float, 32) if single.is_finite() => (format!("{single:?}f"), true),
        (Kind::Float, 64) if double.is_finite() => (format!("{double:?}"), true),
        (Kind::Float, 32) => (format!("__uint_as_float({:#x})", single.to_bits()), true),
        (Kind::Float, _) => (format!("__longlong_as_double({:#x})", double.to_bits()), true),
        (Kind::Bits, 32) => (format!("{:#x}u", single.to_bits()), true),
        (Kind::Bits, 64) => (format!("{:#x}", double.to_bits()), false),
        _ => return Err("has a float where an integer is needed".to_owned()),
    })
}

fn integer_literal(value: i128, ty: Type) -> (String, bool) {
    let spare = 128 - ty.bits;
    let bits = ((value as u128) << spare) >> spare;
    let signed = (value << spare) >> spare;
    if ty.is_signed() && signed.unsigned_abs() < 1 << 31 {
        (signed.to_string(), ty.bits == 32)
    } else if bits <= 64 {
        (bits.to_string(), false)
    } else if value < 0 && !ty.is_signed() {
        (format!("{}({bits:#x})", ty.cpp()), true)
    } else {
        (format!("{bits:#x}"), false)
    }
}
