//! Reads PTX statements. An error is a phrase for the user.

use super::lexer::{self, Token};
use super::{Declaration, Expression, Instruction, Item, Register, Type};
use std::ops::Range;

/// Bounds the depth of an expression's tree, and so of every recursion over it.
const MOST_TERMS: usize = 200;

const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token, Range<usize>)>,
    at: usize,
    terms: usize,
}

/// `operand_names` holds the `name` of each operand written as `[name] "r"(x)`.
pub fn parse(text: &str, operand_names: &[Option<&str>]) -> Result<Vec<Item>, String> {
    let mut parser = Parser { text, tokens: lexer::tokens(text, operand_names)?, at: 0, terms: 0 };
    let mut items = Vec::new();
    while parser.peek().is_some() {
        parser.statement(&mut items)?;
    }
    Ok(items)
}

/// The value of an integer expression, whose operators are C's.
pub fn evaluate(text: &str) -> Option<i128> {
    let mut parser = Parser { text, tokens: lexer::tokens(text, &[]).ok()?, at: 0, terms: 0 };
    parser.expression().ok().filter(|_| parser.peek().is_none())?.as_integer()
}

impl Parser<'_> {
    fn peek(&self) -> Option<&Token> {
        self.tokens.get(self.at).map(|(token, _)| token)
    }

    fn take<T>(&mut self, wanted: impl FnOnce(&Token) -> Option<T>) -> Option<T> {
        let taken = wanted(self.peek()?)?;
        self.at += 1;
        Some(taken)
    }

    fn symbol_in(&mut self, symbols: &[&str]) -> Option<&'static str> {
        self.take(|token| match token {
            Token::Symbol(symbol) if symbols.contains(symbol) => Some(*symbol),
            _ => None,
        })
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.symbol_in(&[symbol]).is_some()
    }

    fn dotted(&mut self) -> Option<String> {
        self.take(|token| if let Token::Dotted(name) = token { Some(name.clone()) } else { None })
    }

    fn word(&mut self, what: &str) -> Result<String, String> {
        let word = self.take(|token| if let Token::Word(word) = token { Some(word.clone()) } else { None });
        word.ok_or_else(|| self.expected(what))
    }

    fn expected(&self, what: &str) -> String {
        match self.tokens.get(self.at) {
            Some((_, range)) => format!("{what} is expected before `{}`", &self.text[range.clone()]),
            None => format!("{what} is expected at its end"),
        }
    }

    fn expect(&mut self, symbol: &str) -> Result<(), String> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn statement(&mut self, items: &mut Vec<Item>) -> Result<(), String> {
        self.terms = 0;
        match (self.symbol_in(&["{", "}", ";"]), self.tokens.get(self.at + 1)) {
            (Some("{"), _) => items.push(Item::Open),
            (Some("}"), _) => items.push(Item::Close),
            (Some(_), _) => {}
            (None, Some((Token::Symbol(":"), _))) => {
                items.push(Item::Label(self.word("a label")?));
                self.at += 1;
            }
            (None, _) => match self.dotted().as_deref() {
                None => items.push(Item::Instruction(self.instruction()?)),
                Some("reg") => self.declarations(items)?,
                Some("pragma") => {
                    while self.take(|token| (*token != Token::Symbol(";")).then_some(())).is_some() {}
                }
                Some(other) => return Err(format!("the directive `.{other}` has no translation")),
            },
        }
        Ok(())
    }

    fn declarations(&mut self, items: &mut Vec<Item>) -> Result<(), String> {
        let modifiers: Vec<_> = std::iter::from_fn(|| self.dotted()).collect();
        let (lanes, type_name) = match &modifiers[..] {
            [name] => (1, name),
            [vector, name] if vector == "v2" => (2, name),
            [vector, name] if vector == "v4" => (4, name),
            _ => return Err(self.expected("a register type")),
        };
        let ty =
            Type::named(type_name).ok_or(format!("registers of type `.{type_name}` have no translation"))?;
        loop {
            let name = self.word("a register name")?;
            let mut count = None;
            if self.eat("<") {
                count = self.term()?.as_integer().and_then(|count| count.try_into().ok());
                self.expect(">")?;
            }
            items.push(Item::Declaration(Declaration { name, ty, count, lanes }));
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn instruction(&mut self) -> Result<Instruction, String> {
        let first = self.at;
        let guard = if self.eat("@") { Some(self.term()?) } else { None };
        let opcode = self.word("an instruction")?;
        let modifiers = std::iter::from_fn(|| self.dotted()).collect();
        let operands = self.list(";")?;
        let (mut text, mut end) = (String::new(), self.tokens[first].1.start);
        for (_, range) in &self.tokens[first..self.at] {
            text.extend((range.start > end).then_some(' '));
            text += &self.text[range.clone()];
            end = range.end;
        }
        Ok(Instruction { guard, opcode, modifiers, operands, text })
    }

    fn list(&mut self, close: &str) -> Result<Vec<Expression>, String> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            if !elements.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`{close}`")));
            }
            elements.push(self.expression()?);
        }
        Ok(elements)
    }

    fn expression(&mut self) -> Result<Expression, String> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let yes = self.expression()?;
        self.expect(":")?;
        let no = self.expression()?;
        Ok(if condition.as_integer().ok_or("the condition of `?` is not a constant")? != 0 {
            yes
        } else {
            no
        })
    }

    fn binary(&mut self, lowest: usize) -> Result<Expression, String> {
        let mut left = self.term()?;
        while let Some((level, operator)) =
            (lowest..PRECEDENCE.len()).find_map(|level| Some((level, self.symbol_in(PRECEDENCE[level])?)))
        {
            left = Expression::binary(operator, left, self.binary(level + 1)?);
        }
        Ok(left)
    }

    fn term(&mut self) -> Result<Expression, String> {
        self.terms += 1;
        if self.terms > MOST_TERMS {
            return Err("an instruction has too many terms".to_owned());
        }
        match self.symbol_in(&["+", "-", "!", "~", "(", "[", "{"]) {
            Some("(") => self.expression().and_then(|inner| self.expect(")").map(|()| inner)),
            Some("{") => Ok(Expression::Vector(self.list("}")?)),
            // Only texture and tensor instructions have several parts in an address.
            Some("[") => Ok(Expression::Address(Box::new(match <[_; 1]>::try_from(self.list("]")?) {
                Ok([address]) => address,
                Err(parts) => Expression::Vector(parts),
            }))),
            Some(operator) => Ok(Expression::unary(operator, self.term()?)),
            None => {
                let register = match self.peek() {
                    Some(&Token::Constant(constant)) => Err(constant),
                    Some(&Token::Operand(index)) => Ok(Register::Operand(index)),
                    Some(Token::Word(name)) => Ok(Register::Named(name.clone())),
                    _ => return Err(self.expected("an operand")),
                };
                self.at += 1;
                Ok(register.map_or_else(Expression::Constant, |register| {
                    Expression::Register(register, self.dotted())
                }))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_fold_with_ptx_signedness() {
        assert_eq!(evaluate("1 + 2 * 010 << 1"), Some(34));
        assert_eq!(evaluate("-8 >> 1"), Some(-4));
        assert_eq!(evaluate("~0 >> 60"), Some(15));
        assert_eq!(evaluate("-1 < 0U ? 5 : 0b110"), Some(6));
        assert_eq!(evaluate("1 / 0"), None);
        assert_eq!(evaluate("1 << 64"), None);
    }

    #[test]
    fn deep_nesting_is_an_error() {
        let error = parse(&format!("mov.u32 %0, {}1;", "(".repeat(100_000)), &[]).unwrap_err();
        assert_eq!(error, "an instruction has too many terms");
    }
}
