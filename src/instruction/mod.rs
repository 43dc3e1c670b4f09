//! The build-instruction stage: makes each group launchable.

mod metadata;

use crate::codegen::Compiled;
use crate::symbols::demangled;
use metadata::KernelMetadata;
use waveport_ir::{
    FusionGraph, Group, GroupRecord, Instruction, Kernel, LaunchShape, Module, Parameter, Remark,
};
use waveport_runtime::formats::{in_cuda_spelling, signature};

/// The kernels of one code object.
pub struct CodeObjectKernels<'a> {
    compiled: &'a Compiled,
    kernels: Vec<KernelMetadata>,
}

impl<'a> CodeObjectKernels<'a> {
    pub fn read(compiled: &'a Compiled) -> Result<Self, String> {
        Ok(Self { compiled, kernels: metadata::read(compiled)? })
    }

    /// A fused kernel's comes first. Its members' follow, since the launch may fall back on them.
    pub fn instructions(&self, module: &Module, group: &Group) -> Vec<Instruction> {
        let launches = || group.launches.iter().map(|&launch| &module[launch]);
        let fused = group.fusion.iter().filter_map(|fusion| {
            let metadata = self.kernels.iter().find(|it| is_fused_kernel(group, &it.symbol))?;
            let shape = launches().next().filter(|_| fusion.has_one_shape).map(LaunchShape::from);
            let mut instruction = self.instruction(metadata, None, &fusion.parameters, shape);
            instruction.is_fused = true;
            Some(instruction)
        });
        let members = group.kernels.iter().flat_map(|&id| {
            let (kernel, launch) = (&module[id], launches().find(|launch| launch.kernel == Some(id)));
            let name = kernel.symbol.as_ref().map(|_| kernel.name.as_str());
            let own = self.kernels.iter().filter(move |it| self.is_code_of(module, kernel, &it.symbol));
            own.map(move |it| self.instruction(it, name, &kernel.parameters, launch.map(LaunchShape::from)))
        });
        fused.chain(members).collect()
    }

    /// For kernels that the parse did not show: a library's, or instances that only the compiler makes.
    pub fn other_instructions(&self, module: &Module, graph: &FusionGraph) -> Vec<Instruction> {
        let is_known = |symbol: &str| {
            module.kernels.iter().any(|kernel| self.is_code_of(module, kernel, symbol))
                || graph.groups.iter().any(|group| is_fused_kernel(group, symbol))
        };
        let others = self.kernels.iter().filter(|metadata| !is_known(&metadata.symbol));
        others.map(|metadata| self.instruction(metadata, None, &[], None)).collect()
    }

    /// NVRTC mangles `static` kernels, unnamed namespaces and vector types otherwise than clang does the port's.
    fn is_code_of(&self, module: &Module, kernel: &Kernel, symbol: &str) -> bool {
        let is_namesake = |own: &String| {
            symbol.contains(crate::nvidia::template_name(&kernel.name)) && signature(own) == signature(symbol)
        };
        is_code_of(module, kernel, symbol)
            || self.compiled.target.is_nvidia() && kernel.symbol.as_ref().is_some_and(is_namesake)
    }

    fn instruction(
        &self,
        metadata: &KernelMetadata,
        name: Option<&str>,
        parameters: &[Parameter],
        shape: Option<LaunchShape>,
    ) -> Instruction {
        let target = self.compiled.target;
        let spelled = |name: &str| if target.is_nvidia() { in_cuda_spelling(name) } else { name.to_owned() };
        let mut arguments = metadata.arguments.clone();
        let parameters = if parameters.len() == arguments.len() { parameters } else { &[] };
        for (argument, parameter) in arguments.iter_mut().zip(parameters) {
            (argument.name, argument.type_name) = (parameter.name.clone(), spelled(&parameter.type_name));
            argument.access = argument.access.filter(|_| !target.is_nvidia() || parameter.is_pointer);
        }
        let names = (name.map_or_else(|| demangled(&metadata.symbol), spelled), metadata.symbol.clone());
        Instruction::new(target, names, (arguments, metadata.argument_bytes), shape, metadata.resources)
    }
}

fn is_fused_kernel(group: &Group, symbol: &str) -> bool {
    group.fusion.as_ref().is_some_and(|it| symbol.contains(&it.kernel) && demangled(symbol) == it.kernel)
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

/// Where a pass has relied on the blocks that the file launches a kernel with, every instruction of that kernel says
/// so. `records` start with those of the graph's groups.
pub fn record_assumed_blocks(module: &Module, graph: &FusionGraph, records: &mut [GroupRecord]) {
    let assumes = |remark: &Remark| remark.applied && remark.message.contains("for the block shapes in use");
    let groups = graph.groups.iter().zip(&*records).filter(|(_, record)| record.remarks.iter().any(assumes));
    let kernels: Vec<_> = groups.flat_map(|(group, _)| group.kernels.iter().copied()).collect();
    for (group, record) in graph.groups.iter().zip(records) {
        for instruction in &mut record.instructions {
            let is_inside = |id: &_| instruction.is_fused && group.kernels.contains(id);
            let own = kernels
                .iter()
                .filter(|id| is_inside(id) || is_code_of(module, &module[**id], &instruction.symbol));
            let own: Vec<_> = own.map(|&id| Some(id)).collect();
            let launches = module.launches.iter().filter(|launch| own.contains(&launch.kernel));
            instruction.assumed_blocks = launches.map(|launch| launch.block.value).collect();
            instruction.assumed_blocks.sort();
            instruction.assumed_blocks.dedup();
        }
    }
}
