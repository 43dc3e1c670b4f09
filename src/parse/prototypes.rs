//! Reads how a header of the host's declares its functions.

use super::ffi::{Cursor, Unit};
use crate::toolchain::{self, diagnostics::Diagnostic};
use clang_sys::{CXCursor_FunctionDecl, CXCursor_LinkageSpec};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

/// For each function's name, the types of the parameters of each overload.
pub type Prototypes = BTreeMap<String, Vec<Vec<String>>>;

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
        } else if child.kind() == CXCursor_FunctionDecl && child.canonical() == child {
            let parameters = child.arguments().iter().map(|parameter| parameter.ty().name()).collect();
            found.entry(child.name()).or_default().push(parameters);
        }
    }
}
