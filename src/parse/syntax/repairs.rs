//! Shows the calls that the fixes for CUDA's results put in as the operations that they stand for, so that every
//! analysis understands the repaired text as well as it would the original.

use crate::parse::ffi::Cursor;
use crate::parse::survey::stripped;
use clang_sys::CXCursor_ConversionFunction;
use waveport_ir::syntax::Kind;

const HEADERS: [&str; 3] = ["waveport/operators.h", "waveport/conversions.h", "waveport/aliasing.h"];

pub struct Operation<'a> {
    pub kind: Kind,
    pub operands: Vec<Cursor<'a>>,
    pub helper: Cursor<'a>,
}

/// The helpers' own classes, which only carry a value from one of them to the next. Their nodes get the value's type.
pub const STAND_INS: [&str; 4] = ["guarded_value", "guarded_operand", "cast_result", "unconverted"];

/// Whether a name in a cast's type is one that `WP_CAST` puts there.
pub fn names_stand_in(reference: Cursor<'_>) -> bool {
    matches!(reference.name().as_str(), "waveport" | "operand" | "cast_step")
}

fn is_helper(declaration: Cursor<'_>) -> bool {
    let path = declaration.place().map(|(file, _)| file.path());
    path.is_some_and(|path| HEADERS.iter().any(|header| path.ends_with(header)))
}

pub fn operation<'a>(call: Cursor<'a>, children: &[Cursor<'a>]) -> Option<Operation<'a>> {
    let callee = children.first().map(|&first| stripped(first));
    // A template leaves the choice among a helper's overloads open.
    let candidate = || callee?.children().into_iter().find_map(|set| set.overloads().pop());
    let helper =
        call.referenced().filter(|it| it.is_declaration()).or_else(candidate).filter(|&it| is_helper(it))?;
    let mut operands = call.arguments();
    let is_marker = |operand: &Cursor<'_>| operand.ty().name().contains("::any_");
    operands.retain(|operand| !is_marker(operand));
    let name = helper.name();
    let operator = match name.as_str() {
        "wp_shl" | "wp_shl_wrap" => "<<",
        "wp_shr" | "wp_shr_wrap" => ">>",
        "wp_imul" | "wp_fmul" => "*",
        "wp_imul_assign" | "wp_fmul_assign" => "*=",
        "wp_iadd" | "wp_fadd" => "+",
        "wp_fadd_assign" => "+=",
        "wp_isub" | "wp_fsub" => "-",
        "wp_fsub_assign" => "-=",
        "wp_idiv" | "wp_iscale" => "/",
        "wp_imod" | "wp_irest" => "%",
        "wp_idiv_assign" | "wp_iscale_assign" => "/=",
        "wp_imod_assign" | "wp_irest_assign" => "%=",
        "wp_shl_assign" => "<<=",
        "wp_shr_assign" => ">>=",
        other => other.trim_start_matches("operator"),
    };
    let (kind, operands) = match operands.len() {
        0 if helper.kind() == CXCursor_ConversionFunction => (Kind::Cast, vec![callee?.children().pop()?]),
        1 if name == "wp_aliased" => (Kind::Parentheses, operands),
        1 => (Kind::Cast, operands),
        2 => (Kind::Binary(operator.to_owned()), operands),
        _ => return None,
    };
    Some(Operation { kind, operands, helper })
}
