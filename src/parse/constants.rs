//! The values of expressions, also through local variables that nothing changes.
#![allow(non_upper_case_globals, reason = "libclang's names, as patterns")]

use super::ffi::Cursor;
use super::survey::{Survey, stripped};
use clang_sys::*;
use std::cell::Cell;

pub fn integer<'a>(expression: Cursor<'a>, survey: &Survey<'a>) -> Option<i64> {
    Evaluator::new(survey).integer(expression)
}

pub fn dimensions<'a>(expression: Cursor<'a>, survey: &Survey<'a>) -> Option<[u32; 3]> {
    Evaluator::new(survey).dimensions(expression)
}

struct Evaluator<'a, 'b> {
    survey: &'b Survey<'a>,
    /// How many more variables may be followed. It ends `int a = a;`.
    fuel: Cell<usize>,
}

impl<'a, 'b> Evaluator<'a, 'b> {
    fn new(survey: &'b Survey<'a>) -> Self {
        Self { survey, fuel: Cell::new(64) }
    }

    /// What a name was initialised with, if it still has that value. A reference could be changed by another name.
    fn fixed_value(&self, name: Cursor<'a>) -> Option<Cursor<'a>> {
        self.fuel.set(self.fuel.get().checked_sub(1)?);
        let variable =
            name.referenced().filter(|it| it.kind() == CXCursor_VarDecl && !it.ty().is_reference())?;
        let is_unchanged = variable.is_local() && !self.survey.changed_variables.contains(&variable);
        variable.initialiser().filter(|_| variable.ty().is_const() || is_unchanged)
    }

    /// Only values that every integer type of at least 32 bits holds, so that no conversion can change them.
    fn integer(&self, expression: Cursor<'a>) -> Option<i64> {
        let inner = stripped(expression);
        let computed = || match (inner.kind(), &inner.children()[..]) {
            _ if !inner.ty().is_wide_integer() => None,
            (CXCursor_DeclRefExpr, _) => self.integer(self.fixed_value(inner)?),
            (CXCursor_BinaryOperator, &[left, right]) => {
                let (left, right) = (self.integer(left)?, self.integer(right)?);
                match inner.binary_operator() {
                    CXBinaryOperator_Add => Some(left + right),
                    CXBinaryOperator_Sub => Some(left - right),
                    CXBinaryOperator_Mul => Some(left * right),
                    CXBinaryOperator_Div => left.checked_div(right),
                    CXBinaryOperator_Shl if right < 32 => Some(left << right),
                    _ => None,
                }
            }
            _ => None,
        };
        expression.integer_value().or_else(computed).filter(|value| (0..=i32::MAX.into()).contains(value))
    }

    fn dimensions(&self, expression: Cursor<'a>) -> Option<[u32; 3]> {
        let expression = stripped(expression);
        match (expression.kind(), &expression.arguments()[..]) {
            (CXCursor_CXXFunctionalCastExpr, _) => self.dimensions(expression.children().pop()?),
            (CXCursor_DeclRefExpr, _) if is_dim3(expression) => {
                self.dimensions(self.fixed_value(expression)?)
            }
            (CXCursor_CallExpr, _)
                if !is_dim3(expression) || expression.referenced()?.kind() != CXCursor_Constructor =>
            {
                None
            }
            (CXCursor_CallExpr, &[copied]) => self.dimensions(copied),
            (CXCursor_CallExpr, &[x, y, z]) => {
                let [x, y, z] = [x, y, z].map(|size| u32::try_from(self.integer(size)?).ok());
                Some([x?, y?, z?])
            }
            _ => None,
        }
    }
}

fn is_dim3(expression: Cursor<'_>) -> bool {
    expression.ty().canonical().name().rsplit(' ').next() == Some("dim3")
}
