//! What compiled code says of its kernels.

use crate::codegen::Compiled;
use waveport_ir::{Access, Argument, Resources};
use waveport_runtime::formats::code_object;

pub struct KernelMetadata {
    pub symbol: String,
    /// With no names or types.
    pub arguments: Vec<Argument>,
    pub argument_bytes: u32,
    pub resources: Resources,
}

pub fn read(compiled: &Compiled) -> Result<Vec<KernelMetadata>, String> {
    Ok(code_object::read(&compiled.code_object)?
        .kernels
        .iter()
        .map(|it| of_code_object(it, compiled))
        .collect())
}

fn argument(offset: u32, size: u32, access: Option<Access>) -> Argument {
    let mut argument = Argument::default();
    (argument.offset, argument.size, argument.access) = (offset, size, access);
    argument
}

fn of_code_object(kernel: &code_object::Kernel, compiled: &Compiled) -> KernelMetadata {
    let mut resources = Resources::default();
    (resources.vgprs, resources.sgprs) = (kernel.vgprs, kernel.sgprs);
    (resources.spilled_vgprs, resources.spilled_sgprs) = (kernel.spilled_vgprs, kernel.spilled_sgprs);
    (resources.lds_bytes, resources.scratch_bytes) = (kernel.lds_bytes, kernel.scratch_bytes);
    resources.max_block_threads = kernel.max_block_threads;
    let access = |index: usize| *compiled.generated.accesses.get(&kernel.symbol)?.get(index)?;
    let arguments =
        kernel.arguments().enumerate().map(|(index, it)| argument(it.offset, it.size, access(index)));
    let (symbol, argument_bytes) = (kernel.symbol.clone(), kernel.argument_bytes);
    KernelMetadata { symbol, arguments: arguments.collect(), argument_bytes, resources }
}
