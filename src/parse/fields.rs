//! Lays out a kernel's parameter, so that a launch file can fill it without a compiler.
#![allow(non_upper_case_globals, reason = "libclang's names, as patterns")]

use super::ffi::Type;
use clang_sys::*;
use waveport_ir::{Field, FieldKind};

/// Empty if the parameter's size and the name of its type say all.
pub fn of(parameter: Type<'_>) -> Vec<Field> {
    let mut fields = Vec::new();
    let is_plain = matches!(parameter.name().as_str(), "float" | "double" | "const float" | "const double")
        || parameter.pointee().is_some()
        || kind_of(parameter.canonical()) == Some(FieldKind::Integer);
    if !is_plain {
        add(parameter, String::new(), 0, &mut fields);
    }
    fields
}

fn add(ty: Type<'_>, path: String, offset: usize, fields: &mut Vec<Field>) -> Option<()> {
    let ty = ty.canonical();
    let size = ty.bytes()? as usize;
    if let Some(kind) = kind_of(ty) {
        fields.push(Field { path, offset, size, kind });
    } else if ty.kind() == CXType_ConstantArray {
        let stride = ty.element().bytes()? as usize;
        for index in 0..ty.length()? as usize {
            add(ty.element(), format!("{path}[{index}]"), offset + index * stride, fields)?;
        }
    } else if ty.kind() == CXType_Record {
        for member in ty.members() {
            let name = member.name();
            let is_field = member.kind() == CXCursor_FieldDecl;
            if is_field && member.bit_width().is_some() {
                continue;
            }
            // The fields of a base or of an unnamed union go by their own names.
            let is_named = is_field && !name.is_empty() && !name.contains('(');
            let path = if is_named { format!("{path}.{name}") } else { path.clone() };
            add(member.ty(), path, offset + ty.offset_in_bits(member)? as usize / 8, fields);
        }
    }
    Some(())
}

fn kind_of(canonical: Type<'_>) -> Option<FieldKind> {
    Some(match canonical.kind() {
        CXType_Bool..=CXType_Int128 | CXType_Enum => FieldKind::Integer,
        CXType_Float | CXType_Double | CXType_Float16 | CXType_Half => FieldKind::Float,
        CXType_Pointer => FieldKind::Pointer,
        _ => match canonical.declaration()?.name().as_str() {
            "__half" => FieldKind::Float,
            "__hip_bfloat16" | "wp_nv_bfloat16" => FieldKind::Bfloat16,
            _ => return None,
        },
    })
}
