//! CUDA's functions for a C or C++ compiler. The driver's keep their errors from the last error, and the runtime's reach
//! the support headers' hooks even through a pointer.
//!
//! A macro with arguments could not do that, since programs also keep these functions in tables and call them as members.

use super::Toolkit;
use crate::parse::{Parameter, Prototype, Prototypes, prototypes};
use crate::toolchain::{Toolchain, joined};
use crate::{Error, files};
use std::collections::BTreeSet;

pub struct Wrappers {
    in_c: Prototypes,
    in_cxx: Prototypes,
}

impl Wrappers {
    /// Reads HIP's side of them, whose parameters differ between ROCm's releases. `drafts` are the names and texts of
    /// the headers without wrappers. They stay out of the toolkit, which a build may be using.
    pub fn read(toolkit: &Toolkit, toolchain: &Toolchain, drafts: &[(&str, String)]) -> Result<Self, Error> {
        let scratch = files::scratch_folder()?;
        for (name, text) in drafts {
            let path = scratch.path().join(name);
            files::write(&path, text.as_bytes()).map_err(Error::io(&path))?;
        }
        let header = scratch.path().join("all.h");
        let includes = String::from_iter(drafts.iter().map(|(name, _)| format!("#include <{name}>\n")));
        files::write(&header, includes.as_bytes()).map_err(Error::io(&header))?;
        let read = |language: &str| {
            let [first, second] = [scratch.path(), &toolkit.path("include")].map(|it| joined("-isystem", it));
            let arguments = [first, second, "-fsyntax-only".into(), language.into(), header.clone().into()];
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

    /// The wrappers for these functions of HIP's, as those of the driver.
    pub fn for_driver(&self, functions: &BTreeSet<&str>) -> String {
        self.in_both_languages(functions, driver_wrappers)
    }

    /// The wrappers for these functions of HIP's, as those of the runtime and without their overloads.
    pub fn for_runtime(&self, functions: &BTreeSet<&str>) -> String {
        self.in_both_languages(functions, |function, language| match language.get(function) {
            Some(overloads) => runtime_wrapper(function, &overloads[0]),
            // It is a macro, so only a call can have a wrapper.
            None => format!("#define {}(...) {function}(__VA_ARGS__)\n", runtime_name(function)),
        })
    }

    /// The overloads that C++ adds to those of [`Self::for_runtime`].
    pub fn runtime_overloads(&self, functions: &BTreeSet<&str>) -> String {
        let mut text = String::new();
        for &function in functions {
            let overloads = self.in_cxx.get(function).into_iter().flatten().skip(1);
            text.extend(overloads.map(|overload| runtime_wrapper(function, overload)));
        }
        text
    }

    fn in_both_languages(
        &self,
        functions: &BTreeSet<&str>,
        wrap: impl Fn(&str, &Prototypes) -> String,
    ) -> String {
        let all_in = |language| String::from_iter(functions.iter().map(|function| wrap(function, language)));
        format!(
            "#ifdef __cplusplus\nextern \"C++\" {{\n{}}}\n#else\n{}#endif\n",
            all_in(&self.in_cxx),
            all_in(&self.in_c)
        )
    }
}

pub fn driver_name(function: &str) -> String {
    format!("wp_detail_driver_{function}")
}

pub fn runtime_name(function: &str) -> String {
    format!("wp_detail_runtime_{function}")
}

fn driver_wrappers(function: &str, language: &Prototypes) -> String {
    let name = driver_name(function);
    // It is a macro, or is declared by a header that the program includes later.
    let Some(overloads) = language.get(function) else {
        return format!("#define {name}(...) WP_DRIVER({function}(__VA_ARGS__))\n");
    };
    let wrapper = |Prototype { parameters, .. }: &Prototype| {
        let arguments: Vec<_> = (0..parameters.len()).map(|index| format!("wp_{index}")).collect();
        let parameters: Vec<_> = parameters
            .iter()
            .zip(&arguments)
            .map(|(it, name)| format!("__typeof__({}) {name}", it.ty))
            .collect();
        let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
        let call = format!("{function}({})", arguments.join(", "));
        format!("WP_DETAIL_INLINE hipError_t {name}({parameters}) {{ return WP_DRIVER({call}); }}\n")
    };
    overloads.iter().filter(|it| it.template_parameters.is_empty()).map(wrapper).collect()
}

/// It is static, since each file chooses its own default stream.
fn runtime_wrapper(function: &str, Prototype { template_parameters, parameters }: &Prototype) -> String {
    let declared =
        |list: &[Parameter]| Vec::from_iter(list.iter().map(|it| it.declaration.as_str())).join(", ");
    let head = if template_parameters.is_empty() {
        String::new()
    } else {
        format!("template <{}> ", declared(template_parameters))
    };
    let arguments = Vec::from_iter(parameters.iter().map(|it| it.name.as_str())).join(", ");
    let parameters = if parameters.is_empty() { "void".to_owned() } else { declared(parameters) };
    let name = runtime_name(function);
    format!("{head}static inline hipError_t {name}({parameters}) {{ return {function}({arguments}); }}\n")
}
