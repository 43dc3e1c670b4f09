//! Reads how a header of the host's declares its functions.

use super::ffi::{Cursor, Unit};
use crate::toolchain::{self, diagnostics::Diagnostic};
use clang_sys::{
    CXCursor_FunctionDecl, CXCursor_FunctionTemplate, CXCursor_LinkageSpec,
    CXCursor_NonTypeTemplateParameter, CXCursor_ParmDecl, CXCursor_TemplateTypeParameter, CXCursorKind,
};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

/// For each function's name, its overloads in the order of their declarations.
pub type Prototypes = BTreeMap<String, Vec<Prototype>>;

pub struct Prototype {
    /// It is empty unless the function is a template.
    pub template_parameters: Vec<Parameter>,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub ty: String,
    pub name: String,
    /// With its default argument, if it has one.
    pub declaration: String,
}

/// The functions in the global namespace of the file that `arguments` give to clang.
pub fn prototypes(arguments: &[OsString], folder: &Path) -> Result<Prototypes, Vec<Diagnostic>> {
    let unit = Unit::parse(toolchain::front_end(arguments, folder), false)?;
    let errors = unit.errors();
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut found = Prototypes::new();
    collect(unit.root(), &mut found);
    Ok(found)
}

fn collect(scope: Cursor<'_>, found: &mut Prototypes) {
    for child in scope.children() {
        if child.kind() == CXCursor_LinkageSpec {
            collect(child, found);
        } else if [CXCursor_FunctionDecl, CXCursor_FunctionTemplate].contains(&child.kind())
            && child.canonical() == child
        {
            found.entry(child.name()).or_default().push(Prototype {
                template_parameters: parameters(
                    child,
                    &[CXCursor_TemplateTypeParameter, CXCursor_NonTypeTemplateParameter],
                ),
                parameters: parameters(child, &[CXCursor_ParmDecl]),
            });
        }
    }
}

fn parameters(function: Cursor<'_>, kinds: &[CXCursorKind]) -> Vec<Parameter> {
    let declared = function.children().into_iter().filter(|child| kinds.contains(&child.kind()));
    declared
        .map(|it| Parameter { ty: it.ty().name(), name: it.name(), declaration: it.signature() })
        .collect()
}
