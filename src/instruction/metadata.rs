//! What compiled code says of its kernels.

use crate::codegen::Compiled;
use std::collections::BTreeMap;
use waveport_ir::{Access, Argument, Resources};
use waveport_runtime::formats::{code_object, ptx};

pub struct KernelMetadata {
    pub symbol: String,
    /// With no names or types.
    pub arguments: Vec<Argument>,
    pub argument_bytes: u32,
    pub resources: Resources,
}

pub fn read(compiled: &Compiled) -> Result<Vec<KernelMetadata>, String> {
    if compiled.target.is_nvidia() {
        let text = String::from_utf8_lossy(&compiled.code_object);
        let usage = crate::codegen::nvidia::usage(&text);
        let of_entry = |entry| of_ptx(entry, &usage);
        return Ok(ptx::read(&text)?.entries.iter().map(of_entry).collect());
    }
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
    (resources.vgprs, resources.agprs, resources.sgprs) = (kernel.vgprs, kernel.agprs, kernel.sgprs);
    (resources.spilled_vgprs, resources.spilled_sgprs) = (kernel.spilled_vgprs, kernel.spilled_sgprs);
    (resources.lds_bytes, resources.scratch_bytes) = (kernel.lds_bytes, kernel.scratch_bytes);
    resources.max_block_threads = kernel.max_block_threads;
    let access = |index: usize| *compiled.generated.accesses.get(&kernel.symbol)?.get(index)?;
    let arguments =
        kernel.arguments().enumerate().map(|(index, it)| argument(it.offset, it.size, access(index)));
    let (symbol, argument_bytes) = (kernel.symbol.clone(), kernel.argument_bytes);
    KernelMetadata { symbol, arguments: arguments.collect(), argument_bytes, resources }
}

/// Nothing is proved of a buffer's use, and a 64-bit integer passes for a pointer until its type is known.
fn of_ptx(entry: &ptx::Entry, usage: &BTreeMap<&str, Resources>) -> KernelMetadata {
    let mut resources = usage.get(entry.symbol.as_str()).copied().unwrap_or_default();
    resources.max_block_threads = entry.max_block_threads;
    let mut end = 0u32;
    let place = |parameter: &ptx::EntryParameter| {
        let offset = end.next_multiple_of(parameter.alignment);
        end = offset + parameter.size;
        argument(offset, parameter.size, parameter.may_be_pointer.then_some(Access::ReadWrite))
    };
    let arguments = entry.parameters.iter().map(place).collect();
    KernelMetadata { symbol: entry.symbol.clone(), arguments, argument_bytes: end, resources }
}
