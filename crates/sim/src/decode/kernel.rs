//! What a launch needs to know about each kernel: its arguments, its LDS and its launch bounds.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use waveport_ir::demangled;
use waveport_llvm::{Layout, Opcode, Value, ValueKind};

use super::Scope;
use super::order::{Step, schedule};
use crate::code::{KernelInfo, SharedVariable};
use crate::config::MAX_THREADS_PER_BLOCK;

/// Where each parameter lies in the kernel argument segment.
pub(super) fn parameter_places<'m>(layout: Layout<'m>, kernel: Value<'m>) -> Vec<Range<usize>> {
    let mut end = 0u64;
    let place = |(index, parameter): (usize, Value<'m>)| {
        let (ty, alignment) = kernel.parameter_in_memory(index, "byref").unwrap_or((parameter.ty(), 0));
        let start = end.next_multiple_of(if alignment == 0 { layout.alignment(ty) } else { alignment });
        end = start + layout.size(ty);
        start as usize..end as usize
    };
    kernel.parameters().into_iter().enumerate().map(place).collect()
}

pub(super) fn describe_all<'m>(scope: &Scope<'m>, functions: &[Value<'m>]) -> Vec<KernelInfo> {
    let uses: HashMap<Value, Uses> =
        functions.iter().map(|&function| (function, Uses::of(function))).collect();
    let describe = |(index, &kernel): (usize, &Value<'m>)| {
        let (reached, synchronises) = reach(kernel, &uses);
        let lds = lay_out_lds(scope, &reached);
        let bounds = kernel.string_attribute("amdgpu-flat-work-group-size");
        KernelInfo {
            symbol: kernel.name(),
            function: index,
            parameters: parameter_places(scope.layout, kernel),
            max_threads: bounds
                .and_then(|range| range.split_once(',')?.1.parse().ok())
                .unwrap_or(MAX_THREADS_PER_BLOCK),
            lds_addresses: lds.addresses,
            shared_variables: lds.variables,
            static_lds_bytes: lds.static_bytes,
            lds_gaps: lds.gaps,
            synchronises,
        }
    };
    functions.iter().enumerate().filter(|(_, function)| function.is_kernel()).map(describe).collect()
}

#[derive(Default)]
struct Uses<'m> {
    globals: HashSet<Value<'m>>,
    calls_through_pointer: bool,
    synchronises: bool,
}

impl<'m> Uses<'m> {
    fn of(function: Value<'m>) -> Self {
        let mut uses = Uses::default();
        for step in function.entry().map(schedule).unwrap_or_default() {
            let Step::Block(block) = step else { continue };
            for instruction in block.instructions() {
                let callee = instruction.callee().map(Value::kind);
                uses.calls_through_pointer |= callee.is_some_and(|kind| {
                    !matches!(kind, ValueKind::LLVMFunctionValueKind | ValueKind::LLVMInlineAsmValueKind)
                });
                uses.synchronises |= instruction.is_synchronising()
                    || callee == Some(ValueKind::LLVMInlineAsmValueKind)
                    || matches!(
                        instruction.opcode(),
                        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg)
                    );
                instruction.operands().into_iter().for_each(|operand| uses.add(operand));
            }
        }
        uses
    }

    fn add(&mut self, operand: Value<'m>) {
        match operand.kind() {
            ValueKind::LLVMFunctionValueKind | ValueKind::LLVMGlobalVariableValueKind => {
                self.globals.insert(operand);
            }
            ValueKind::LLVMInstructionValueKind => {}
            _ => operand.operands().into_iter().for_each(|inner| self.add(inner)),
        }
    }
}

/// The functions and variables that a kernel can reach, and whether any of its code synchronises.
fn reach<'m>(kernel: Value<'m>, uses: &HashMap<Value<'m>, Uses<'m>>) -> (HashSet<Value<'m>>, bool) {
    let (mut reached, mut synchronises) = (HashSet::new(), false);
    let mut work = vec![kernel];
    while let Some(global) = work.pop() {
        let Some(used) = reached.insert(global).then(|| uses.get(&global)).flatten() else { continue };
        synchronises |= used.synchronises;
        work.extend(&used.globals);
        if used.calls_through_pointer {
            work.extend(uses.keys().filter(|function| !function.is_kernel()));
        }
    }
    (reached, synchronises)
}

#[derive(Default)]
struct LdsLayout {
    addresses: Vec<u32>,
    variables: Vec<SharedVariable>,
    static_bytes: u32,
    gaps: u32,
}

/// Static variables come first, the most aligned first. All `extern` ones start where those end.
fn lay_out_lds<'m>(scope: &Scope<'m>, reached: &HashSet<Value<'m>>) -> LdsLayout {
    let shared = &scope.globals.shared;
    let size = |index: usize| shared[index].pointee().map_or(0, |ty| scope.layout.size(ty));
    let alignment = |index: usize| shared[index].alignment().max(1);
    let mut used: Vec<usize> = (0..shared.len()).filter(|&index| reached.contains(&shared[index])).collect();
    used.sort_by_key(|&index| (size(index) == 0, std::cmp::Reverse(alignment(index))));

    // A gap keeps every alignment, and is wide enough for a few rows of a tile.
    let gap = if scope.config.sanitizes { 4096 } else { 0 };
    let (mut layout, mut end) =
        (LdsLayout { addresses: vec![0; shared.len()], gaps: gap, ..LdsLayout::default() }, 0u64);
    for index in used {
        end = end.next_multiple_of(alignment(index));
        let (address, bytes) =
            ((end as u32).wrapping_add(layout.gaps), Some(size(index)).filter(|&bytes| bytes > 0));
        let name = demangled(&shared[index].name()).rsplit("::").next().unwrap_or_default().to_owned();
        layout.addresses[index] = address;
        layout.variables.push(SharedVariable { name, address, bytes });
        layout.gaps += if bytes.is_some() { gap } else { 0 };
        end += size(index);
    }
    LdsLayout { static_bytes: end.try_into().unwrap_or(u32::MAX), gaps: layout.gaps + gap, ..layout }
}
