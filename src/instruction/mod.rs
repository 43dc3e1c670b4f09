//! The build-instruction stage: makes each group launchable.

mod metadata;

use crate::codegen::Compiled;
use crate::symbols::demangled;
use metadata::KernelMetadata;
use waveport_ir::{Group, Instruction, Kernel, LaunchShape, Module};

/// The kernels of one code object.
pub struct CodeObjectKernels<'a> {
    compiled: &'a Compiled,
    kernels: Vec<KernelMetadata>,
}

impl<'a> CodeObjectKernels<'a> {
    pub fn read(compiled: &'a Compiled) -> Result<Self, String> {
        Ok(Self { compiled, kernels: metadata::read(compiled)? })
    }

    pub fn instructions(&self, module: &Module, group: &Group) -> Vec<Instruction> {
        let shape = group.launches.first().map(|&launch| LaunchShape::from(&module[launch]));
        let kernels = group.kernels.iter().map(|&id| &module[id]);
        let pairs = kernels.flat_map(|kernel| self.kernels.iter().map(move |metadata| (kernel, metadata)));
        let pairs = pairs.filter(|(kernel, metadata)| is_code_of(module, kernel, &metadata.symbol));
        pairs.map(|(kernel, metadata)| self.instruction(metadata, Some(kernel), shape.clone())).collect()
    }

    /// For kernels that the parse did not show: a library's, or instances that only the compiler makes.
    pub fn other_instructions(&self, module: &Module) -> Vec<Instruction> {
        let is_known = |symbol: &str| module.kernels.iter().any(|kernel| is_code_of(module, kernel, symbol));
        let others = self.kernels.iter().filter(|metadata| !is_known(&metadata.symbol));
        others.map(|metadata| self.instruction(metadata, None, None)).collect()
    }

    fn instruction(
        &self,
        metadata: &KernelMetadata,
        kernel: Option<&Kernel>,
        shape: Option<LaunchShape>,
    ) -> Instruction {
        let mut arguments = metadata.arguments.clone();
        let parameters = kernel.map(|kernel| &kernel.parameters).filter(|list| list.len() == arguments.len());
        for (argument, parameter) in arguments.iter_mut().zip(parameters.into_iter().flatten()) {
            (argument.name, argument.type_name) = (parameter.name.clone(), parameter.type_name.clone());
        }
        let name = kernel.filter(|kernel| kernel.symbol.is_some()).map(|kernel| kernel.name.clone());
        let names = (name.unwrap_or_else(|| demangled(&metadata.symbol)), metadata.symbol.clone());
        let arguments = (arguments, metadata.argument_bytes);
        Instruction::new(self.compiled.target, names, arguments, shape, metadata.resources)
    }
}

/// A template stands for those of its instances that the parse did not show.
pub fn is_code_of(module: &Module, kernel: &Kernel, symbol: &str) -> bool {
    match &kernel.symbol {
        Some(own) => own == symbol,
        None => {
            module.kernels.iter().all(|other| other.symbol.as_deref() != Some(symbol))
                && demangled(symbol).split('<').next() == Some(&kernel.name)
        }
    }
}
