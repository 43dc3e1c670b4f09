//! The build-instruction stage: makes each group launchable.

mod counts;
mod metadata;

use crate::codegen::Compiled;
use crate::graph::group_name;
use crate::process::tasks;
use metadata::KernelMetadata;
use std::collections::BTreeMap;
use waveport_facts::Program;
use waveport_ir::{Finding, GroupId, KernelId, Target, demangled, is_code_of};
use waveport_ir::{
    FusionGraph, Group, GroupRecord, Instruction, Kernel, LaunchShape, Lowered, Module, Parameter,
};
use waveport_passes::Assumptions;
use waveport_runtime::formats::{THREAD_COUNT, in_cuda_spelling, signature};

/// Adds each target's instructions to `records`, which are those of the graph's groups. A kernel that is in no group
/// gets a record of its own.
pub fn build(
    program: &Program<'_>,
    graph: &FusionGraph,
    lowered: &[Lowered],
    code: &[Compiled],
    records: &mut Vec<GroupRecord>,
) -> Result<(), String> {
    let module = program.module;
    for kernels in tasks(code, |compiled| CodeObjectKernels::read(compiled)?.with_counts()) {
        let kernels = kernels?;
        let of_groups = tasks(&graph.groups, |group| kernels.instructions(module, group));
        records
            .iter_mut()
            .zip(of_groups)
            .for_each(|(record, instructions)| record.instructions.extend(instructions));
        for instruction in kernels.other_instructions(module, graph) {
            let is_same = |record: &GroupRecord| {
                record.instructions.iter().any(|other| other.symbol == instruction.symbol)
            };
            let index = records.iter().position(is_same).unwrap_or_else(|| {
                let mut record = GroupRecord::default();
                record.name = group_name(GroupId(records.len() as u32), &instruction.kernel);
                record.kernels = vec![instruction.kernel.clone()];
                records.push(record);
                records.len() - 1
            });
            records[index].instructions.push(instruction);
        }
    }
    record_assumptions(program, graph, lowered, records);
    Ok(())
}

/// The launches that ask for more shared memory than one of AMD's targets has.
pub fn check_launches(module: &Module, targets: &[Target], records: &[GroupRecord]) -> Vec<Finding> {
    let check = |&target: &Target| {
        let static_lds = |kernel: KernelId| {
            let mut instructions = records.iter().flat_map(|record| &record.instructions);
            let own = instructions
                .find(|own| own.target == target && Some(&own.symbol) == module[kernel].symbol.as_ref());
            own.map_or(0, |instruction| instruction.resources.lds_bytes)
        };
        waveport_passes::check_launches(module, target, static_lds)
    };
    targets.iter().filter(|target| !target.is_nvidia()).flat_map(check).collect()
}

/// The kernels of one code object.
pub struct CodeObjectKernels<'a> {
    compiled: &'a Compiled,
    kernels: Vec<KernelMetadata>,
    counts: BTreeMap<String, counts::Counted>,
}

impl<'a> CodeObjectKernels<'a> {
    pub fn read(compiled: &'a Compiled) -> Result<Self, String> {
        Ok(Self { compiled, kernels: metadata::read(compiled)?, counts: BTreeMap::new() })
    }

    /// Lets the instructions say what machine code their kernels have.
    fn with_counts(self) -> Result<Self, String> {
        Ok(Self { counts: counts::by_symbol(self.compiled)?, ..self })
    }

    /// A fused kernel's comes first. Its members' follow, since the launch may fall back on them.
    pub fn instructions(&self, module: &Module, group: &Group) -> Vec<Instruction> {
        let launches = || group.launches.iter().map(|&launch| &module[launch]);
        let fused = group.fusion.iter().filter_map(|fusion| {
            let metadata = self.kernels.iter().find(|it| is_fused_kernel(group, &it.symbol))?;
            let shape = launches().next().filter(|_| fusion.has_one_shape()).map(LaunchShape::from);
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

    /// Whether a kernel keeps vector registers in memory.
    pub fn spills(&self, module: &Module, kernel: KernelId) -> bool {
        let mut own =
            self.kernels.iter().filter(|code| self.is_code_of(module, &module[kernel], &code.symbol));
        own.any(|code| code.resources.spilled_vgprs > 0)
    }

    /// For kernels that the parse did not show: a library's, or instances that only the compiler makes.
    fn other_instructions(&self, module: &Module, graph: &FusionGraph) -> Vec<Instruction> {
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
            symbol.contains(waveport_ir::template_name(&kernel.name)) && signature(own) == signature(symbol)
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
        // A parameter pack also makes more arguments than there are parameters, but only in a template, which has no name.
        let has_thread_count = name.is_some();
        let mut arguments = metadata.arguments.clone();
        let parameters = match arguments.get_mut(parameters.len()..) {
            Some([]) => parameters,
            Some([added]) if has_thread_count && added.size == 4 => {
                (added.name, added.type_name) = (THREAD_COUNT.to_owned(), "unsigned int".to_owned());
                parameters
            }
            _ => &[],
        };
        for (argument, parameter) in arguments.iter_mut().zip(parameters) {
            (argument.name, argument.type_name) = (parameter.name.clone(), spelled(&parameter.type_name));
            argument.fields.clone_from(&parameter.fields);
            argument.access = argument.access.filter(|_| !target.is_nvidia() || parameter.is_pointer);
        }
        let names = (name.map_or_else(|| demangled(&metadata.symbol), spelled), metadata.symbol.clone());
        let mut instruction =
            Instruction::new(target, names, (arguments, metadata.argument_bytes), shape, metadata.resources);
        if let Some(counted) = self.counts.get(&metadata.symbol) {
            (instruction.counts, instruction.loop_counts) = (Some(counted.all), counted.in_loops);
        }
        instruction
    }
}

fn is_fused_kernel(group: &Group, symbol: &str) -> bool {
    group.fusion.as_ref().is_some_and(|it| symbol.contains(&it.kernel) && demangled(symbol) == it.kernel)
}

/// Where a pass has relied on how the file launches a kernel, every instruction of that kernel says so. `records` start
/// with those of the graph's groups.
fn record_assumptions(
    program: &Program<'_>,
    graph: &FusionGraph,
    lowered: &[Lowered],
    records: &mut [GroupRecord],
) {
    let module = program.module;
    let of_kernels: Vec<_> =
        module.kernel_ids().map(|kernel| Assumptions::of_kernel(program, kernel, lowered)).collect();
    for (group, record) in graph.groups.iter().zip(records) {
        for instruction in &mut record.instructions {
            let assumed = if instruction.is_fused {
                let launch = group.launches.first().filter(|_| instruction.shape.is_some());
                Assumptions::of_fused_kernel(program, launch.map(|&it| &module[it]))
            } else {
                let own =
                    group.kernels.iter().find(|&&it| is_code_of(module, &module[it], &instruction.symbol));
                own.map(|it| of_kernels[it.0 as usize].clone()).unwrap_or_default()
            };
            let limit = &mut instruction.resources.max_block_threads;
            *limit = assumed.most_threads.unwrap_or(u32::MAX).min(*limit);
            (instruction.assumed_blocks, instruction.assumes_distinct_buffers) =
                (assumed.blocks, assumed.distinct_buffers);
            // Only the support headers double such a kernel's block. It can tell that they have not, unless z is even.
            let kernels = group
                .kernels
                .iter()
                .filter(|&&kernel| is_code_of(module, &module[kernel], &instruction.symbol));
            let mut declarations = kernels.filter_map(|&kernel| module[kernel].declaration);
            let is_wide = instruction.target.wavefront_size() == 64;
            if is_wide && declarations.any(|kernel| waveport_facts::has_warps_apart(&module.syntax, kernel)) {
                instruction.assumed_blocks = vec![Some([0, 0, 1])];
            }
        }
    }
}
