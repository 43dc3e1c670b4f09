//! The driver's functions for a C or C++ compiler. Each keeps its errors from the runtime's last error.
//!
//! A macro with arguments could not do that, since programs also keep these functions in tables and call them as members.

use super::Toolkit;
use crate::parse::{Prototypes, prototypes};
use crate::toolchain::{Toolchain, joined};
use crate::{Error, files};
use std::collections::BTreeSet;

pub struct DriverCalls {
    in_c: Prototypes,
    in_cxx: Prototypes,
}

impl DriverCalls {
    /// `declarations` is a header that declares HIP's side of them. Their parameters differ between ROCm's releases.
    pub fn read(toolkit: &Toolkit, toolchain: &Toolchain, declarations: &str) -> Result<Self, Error> {
        let scratch = files::scratch_folder()?;
        let header = scratch.path().join("driver.h");
        files::write(&header, declarations.as_bytes()).map_err(Error::io(&header))?;
        let read = |language: &str| {
            let include = joined("-isystem", &toolkit.path("include"));
            let arguments = [include, "-fsyntax-only".into(), language.into(), header.clone().into()];
            prototypes(&arguments, scratch.path()).map_err(|errors| {
                let cause = errors.first().map(|error| error.message.as_str()).unwrap_or_default();
                Error::Usage(format!(
                    "HIP's headers in {} cannot be read: {cause}",
                    toolchain.rocm.root.display()
                ))
            })
        };
        Ok(Self { in_c: read("-xc")?, in_cxx: read("-xc++")? })
    }

    /// The wrappers for these functions of HIP's.
    pub fn definitions(&self, functions: &BTreeSet<&str>) -> String {
        let all_in =
            |language| String::from_iter(functions.iter().map(|function| wrappers(function, language)));
        format!(
            "#ifdef __cplusplus\nextern \"C++\" {{\n{}}}\n#else\n{}#endif\n",
            all_in(&self.in_cxx),
            all_in(&self.in_c)
        )
    }
}

pub fn wrapper_name(function: &str) -> String {
    format!("wp_detail_driver_{function}")
}

fn wrappers(function: &str, language: &Prototypes) -> String {
    let name = wrapper_name(function);
    // It is a macro, or is declared by a header that the program includes later.
    let Some(overloads) = language.get(function) else {
        return format!("#define {name}(...) WP_DRIVER({function}(__VA_ARGS__))\n");
    };
    let wrapper = |types: &Vec<String>| {
        let arguments: Vec<_> = (0..types.len()).map(|index| format!("wp_{index}")).collect();
        let parameters: Vec<_> =
            types.iter().zip(&arguments).map(|(ty, name)| format!("__typeof__({ty}) {name}")).collect();
        let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
        let call = format!("{function}({})", arguments.join(", "));
        format!("WP_DETAIL_INLINE hipError_t {name}({parameters}) {{ return WP_DRIVER({call}); }}\n")
    };
    overloads.iter().map(wrapper).collect()
}
