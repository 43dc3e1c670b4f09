//! Compiles a unit's finished port for a program: host code, with the device's code inside it.

use super::{start_up, symbols};
use crate::codegen::amd;
use crate::files;
use crate::parse::Port;
use crate::process::Step;
use crate::settings::{Device, ObjectForm, ObjectSettings};
use crate::toolchain::diagnostics::Diagnostic;
use crate::toolchain::{LINE_TABLES, UNOPTIMISED_BITCODE, Workspace, device_link, joined, llvm, with_llvm};
use inkwell::context::Context;
use std::ffi::OsString;
use std::path::PathBuf;
use waveport_ir::{FileRole, Finding, FindingId, Target};
use waveport_llvm::Value;
use waveport_runtime::formats::bundle;

type Compiled<T> = Result<T, Vec<Finding>>;

pub fn compile(port: &Port<'_>) -> Compiled<Vec<u8>> {
    let Some(marked) = port.marked()? else { return Builder::of(port).build() };
    // Only clang's messages about the port as it is can be mapped back to a column.
    Builder::of(&marked).build().map_err(|errors| Builder::of(port).build().err().unwrap_or(errors))
}

struct Builder<'a> {
    port: &'a Port<'a>,
    workspace: &'a Workspace<'a>,
    settings: &'a ObjectSettings,
    /// Names the unit in the symbols that join its two sides.
    id_flag: String,
}

impl<'a> Builder<'a> {
    fn of(port: &'a Port<'a>) -> Self {
        let (workspace, settings) = (&port.workspace, &port.workspace.settings.object);
        let id_flag = format!("-cuid={}{}", settings.salt, workspace.unit().output.display());
        Self { port, workspace, settings, id_flag }
    }

    fn build(&self) -> Compiled<Vec<u8>> {
        let first_target = self.workspace.settings.targets[0];
        match self.settings.form {
            ObjectForm::Linkable => self.object(),
            ObjectForm::Image => self.image(),
            ObjectForm::ImageText => self.device_code(first_target, &["-S"]),
            ObjectForm::Preprocessed => self.blaming(self.workspace.preprocess_for_device(first_target)),
        }
    }

    fn object(&self) -> Compiled<Vec<u8>> {
        let (unit, object) = (self.workspace.unit(), self.workspace.scratch().join("unit.o"));
        let mut flags = vec![OsString::from(&self.id_flag)];
        if self.settings.source_folder.is_empty() {
            // `run` finds the lines that called the runtime, and a tail call would hide one.
            flags.extend(LINE_TABLES.into_iter().chain(["-fno-optimize-sibling-calls"]).map(OsString::from));
        } else {
            flags.push(format!("-fdebug-compilation-dir={}", self.settings.source_folder).into());
        }
        if unit.role == FileRole::Device && unit.flags.is_relocatable {
            let bitcode = self.stage("unit.bundle", &self.bundle(|target| self.relocatable_code(target))?)?;
            let header = self.stage("embed.h", device_link::embedding(&bitcode).as_bytes())?;
            flags.push(joined("--include=", &header));
        } else if unit.role == FileRole::Device {
            flags.extend(["-Xclang", "-fcuda-include-gpubinary", "-Xclang"].map(OsString::from));
            flags.push(self.stage("unit.image", &self.image()?)?.into());
        }
        flags.extend(["-c".into(), "-o".into(), object.clone().into()]);
        self.blaming(self.workspace.compile_for_host(&flags))?;
        let mut bytes = std::fs::read(&object).map_err(|error| self.accident(&error.to_string()))?;
        start_up::register_kernels_first(&mut bytes);
        if !self.settings.source_folder.is_empty() {
            symbols::use_cudas_names(&mut bytes)
                .ok_or_else(|| self.accident("cannot read clang's object"))?;
        }
        Ok(bytes)
    }

    /// What the runtime is given to load.
    fn image(&self) -> Compiled<Vec<u8>> {
        let machine_code = |target| amd::code_object(self.port, target);
        if self.settings.device == Device::Amd {
            return self.bundle(machine_code);
        }
        let target = self.workspace.settings.targets[0];
        let bitcode = self.device_code(target, &[])?;
        if self.settings.checks_imports && may_import(bitcode.clone(), target) {
            machine_code(target)?;
        }
        Ok(bitcode)
    }

    fn bundle(&self, code: impl Fn(Target) -> Compiled<Vec<u8>>) -> Compiled<Vec<u8>> {
        let targets = &self.workspace.settings.targets;
        let codes = targets.iter().map(|&target| code(target)).collect::<Compiled<Vec<_>>>()?;
        let entries: Vec<_> =
            targets.iter().zip(&codes).map(|(target, code)| (target.to_string(), &code[..])).collect();
        Ok(bundle::write(&entries))
    }

    fn relocatable_code(&self, target: Target) -> Compiled<Vec<u8>> {
        join_static_variables(self.device_code(target, &[])?).map_err(|cause| self.workspace.fault(cause))
    }

    /// Unoptimised LLVM IR.
    fn device_code(&self, target: Target, form: &[&str]) -> Compiled<Vec<u8>> {
        let lines = if self.settings.device == Device::Cpu { &LINE_TABLES[..] } else { &[] };
        let flags = [&UNOPTIMISED_BITCODE, lines, form, &[&self.id_flag]].concat();
        self.blaming(
            self.workspace.timings.time(Step::Clang, || self.workspace.compile_for_device(target, &flags)),
        )
    }

    fn stage(&self, name: &str, bytes: &[u8]) -> Compiled<PathBuf> {
        let path = self.workspace.scratch().join(name);
        files::write(&path, bytes)
            .map_err(|error| self.accident(&format!("cannot write {}: {error}", path.display())))?;
        Ok(path)
    }

    fn blaming<T>(&self, result: Result<T, Vec<Diagnostic>>) -> Compiled<T> {
        result.map_err(|errors| self.workspace.findings(FindingId::CompileError, &errors))
    }

    fn accident(&self, message: &str) -> Vec<Finding> {
        self.workspace.findings(FindingId::CompileError, &Diagnostic::parse_all(message))
    }
}

/// clang exports a `static` variable under a longer name once the host uses it. The kernels that it has emitted by
/// then are left with the old name, which nothing defines.
fn join_static_variables(bitcode: Vec<u8>) -> Result<Vec<u8>, String> {
    with_llvm(move |context| {
        let module = llvm::load(context, &bitcode)?;
        for exported in module.get_globals() {
            let name = exported.get_name().to_string_lossy();
            if let Some(stale) =
                name.split_once(".static.").and_then(|(old_name, _)| module.get_global(old_name))
            {
                stale.as_pointer_value().replace_all_uses_with(exported.as_pointer_value());
            }
        }
        Ok(module.write_bitcode_to_memory().as_slice().to_vec())
    })
}

/// Whether a kernel names a function or a variable that the unit does not define. The optimiser may yet drop the use.
fn may_import(bitcode: Vec<u8>, target: Target) -> bool {
    const SHARED_MEMORY: u32 = 3;
    let search = move |context: &Context| {
        let module = llvm::load(context, &bitcode)?;
        llvm::internalise(&module);
        llvm::run_passes(&module, &*llvm::machine(target)?, "globaldce")?;
        let lacks_body =
            |function: &Value<'_>| function.entry().is_none() && !function.name().starts_with("llvm.");
        let lacks_value = |variable: &Value<'_>| {
            variable.initializer().is_none() && variable.ty().address_space() != Some(SHARED_MEMORY)
        };
        Ok(Value::functions(&module).iter().any(lacks_body)
            || Value::variables(&module).iter().any(lacks_value))
    };
    with_llvm(search).unwrap_or(true)
}
