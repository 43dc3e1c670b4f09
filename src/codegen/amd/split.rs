//! Splits a heavy module into pieces, which go through the back end side by side and are cached one by one.
//!
//! A piece has a fixed cost, which a light module does not repay. The split depends on the module alone, never on
//! the number of threads or on the cache, and an edit to one kernel leaves the bytes of the other pieces as they were.
#![allow(unsafe_code, reason = "inkwell cannot remove an initialiser or a global safely")]

use crate::toolchain::llvm::{is_kernel, leave_comdat, run_passes, symbol};
use inkwell::llvm_sys::core::{
    LLVMCloneModule, LLVMGetCalledValue, LLVMIsACallInst, LLVMSetInitializer, LLVMSetMetadata,
};
use inkwell::module::{Linkage, Module};
use inkwell::targets::TargetMachine;
use inkwell::values::{AsValueRef, BasicValue, FunctionValue, GlobalValue, InstructionValue};
use inkwell::{AddressSpace, GlobalVisibility};
use std::collections::{BTreeMap, BTreeSet};

/// In instructions, of which the back end takes about ten thousand in a second.
const HEAVY_MODULE: usize = 4000;
const HEAVY_KERNEL: usize = 600;
/// How many instructions of light kernels share a piece, at least.
const SHARED_PIECE: usize = 2000;

type Kernels = BTreeSet<String>;

/// The bitcode of each piece, largest first. Empty if the module should stay whole.
pub fn pieces(module: &Module<'_>, machine: &TargetMachine) -> Result<Vec<Vec<u8>>, String> {
    let (plan, mut pieces) = (plan(module), Vec::new());
    if !plan.is_empty() {
        carve(module, &plan, true, machine, &mut pieces)?;
    }
    pieces.sort_by_key(|bitcode| std::cmp::Reverse(bitcode.len()));
    Ok(pieces)
}

fn instructions(function: FunctionValue<'_>) -> impl Iterator<Item = InstructionValue<'_>> {
    function.get_basic_blocks().into_iter().flat_map(|block| block.get_instructions())
}

/// A heavy kernel is a piece. Light ones are dealt out by name, which an edit to another does not change.
fn plan(module: &Module<'_>) -> Vec<Kernels> {
    let kernels = module.get_functions().filter(is_kernel).map(|it| (symbol(it), instructions(it).count()));
    let (heavy, light): (Vec<_>, Vec<_>) = kernels.partition(|&(_, size)| size >= HEAVY_KERNEL);
    let total = |kernels: &[(String, usize)]| kernels.iter().map(|(_, size)| size).sum::<usize>();
    if total(&heavy) + total(&light) < HEAVY_MODULE {
        return Vec::new();
    }
    let count = 1 << (total(&light) / SHARED_PIECE).clamp(1, 256).ilog2();
    let mut shared = BTreeMap::<_, Kernels>::new();
    for (name, _) in light {
        shared
            .entry(usize::from(blake3::hash(name.as_bytes()).as_bytes()[0]) % count)
            .or_default()
            .insert(name);
    }
    let pieces: Vec<_> =
        shared.into_values().chain(heavy.into_iter().map(|(name, _)| [name].into())).collect();
    // Copies of a function would have different addresses, and an indirect call needs to see every callee.
    if pieces.len() < 2 || module.get_functions().any(has_address_taken) { Vec::new() } else { pieces }
}

/// Halves the module again and again, since a copy of all of it for each piece would take quadratic time.
///
/// Variables are defined in the first piece alone, or each kernel would silently get a copy of its own.
fn carve(
    module: &Module<'_>,
    plan: &[Kernels],
    has_variables: bool,
    machine: &TargetMachine,
    pieces: &mut Vec<Vec<u8>>,
) -> Result<(), String> {
    if plan.len() == 1 {
        forget_neighbours(module);
        pieces.push(module.write_bitcode_to_memory().as_slice().to_vec());
        return Ok(());
    }
    let (first, second) = plan.split_at(plan.len() / 2);
    for (half, has_variables) in [(first, has_variables), (second, false)] {
        // SAFETY: the copy is a new module in the same context. inkwell's own `clone` would verify it first.
        let copy = unsafe { Module::new(LLVMCloneModule(module.as_mut_ptr())) };
        keep_only(&copy, half, has_variables);
        run_passes(&copy, machine, "globaldce")?;
        carve(&copy, half, has_variables, machine, pieces)?;
    }
    Ok(())
}

/// Removes what the rest of the file has left in a piece: the numbers of literals, the order in which intrinsics
/// were first used, and the offsets of inline assembly.
fn forget_neighbours(piece: &Module<'_>) {
    let literals: Vec<_> = piece.get_globals().filter(|it| it.get_linkage() == Linkage::Private).collect();
    literals.iter().for_each(|literal| literal.set_name(""));
    literals.iter().enumerate().for_each(|(number, literal)| literal.set_name(&format!(".literal.{number}")));

    let intrinsics = piece.get_functions().filter(|function| function.get_intrinsic_id() != 0);
    for (name, old) in intrinsics.map(|it| (symbol(it), it)).collect::<BTreeMap<_, _>>() {
        old.as_global_value().set_name("");
        old.replace_all_uses_with(piece.add_function(&name, old.get_type(), None));
        // SAFETY: nothing refers to it any more.
        unsafe { old.delete() };
    }

    let offset = piece.get_context().get_kind_id("srcloc");
    for instruction in piece.get_functions().flat_map(instructions) {
        // SAFETY: null is LLVM's way to remove metadata.
        unsafe { LLVMSetMetadata(instruction.as_value_ref(), offset, std::ptr::null_mut()) };
    }
}

fn has_address_taken(function: FunctionValue<'_>) -> bool {
    let first = function.as_global_value().as_pointer_value().get_first_use();
    let mut users =
        std::iter::successors(first, |it| it.get_next_use()).map(|it| it.get_user().as_value_ref());
    // SAFETY: the users are live values, and only a call is asked for its callee.
    users.any(|user| unsafe {
        LLVMIsACallInst(user).is_null() || LLVMGetCalledValue(user) != function.as_value_ref()
    })
}

/// Leaves what the pieces do not define for `globaldce` to remove.
fn keep_only(module: &Module<'_>, pieces: &[Kernels], has_variables: bool) {
    let kept: BTreeSet<_> = pieces.iter().flatten().collect();
    for kernel in module.get_functions().filter(|it| is_kernel(it) && !kept.contains(&symbol(*it))) {
        kernel.set_linkage(Linkage::Internal);
        leave_comdat(kernel.as_global_value());
    }
    for global in module.get_globals().collect::<Vec<_>>() {
        let is_local = matches!(global.get_linkage(), Linkage::Internal | Linkage::Private);
        let is_lds = global.as_pointer_value().get_type().get_address_space() == AddressSpace::from(3);
        let is_literal = is_local && global.is_constant() && global.has_unnamed_addr();
        if global.get_linkage() == Linkage::Appending {
            if !has_variables {
                // SAFETY: nothing refers to LLVM's own lists, such as `llvm.compiler.used`.
                unsafe { global.delete() };
            }
        } else if !is_lds && !is_literal && !global.is_declaration() {
            share(global, is_local, has_variables);
        }
    }
}

fn share(variable: GlobalValue<'_>, is_local: bool, is_defined_here: bool) {
    if is_local {
        variable.set_linkage(Linkage::External);
        variable.set_visibility(GlobalVisibility::Hidden);
    }
    if !is_defined_here {
        leave_comdat(variable);
        variable.set_linkage(Linkage::External);
        // SAFETY: a null initialiser is LLVM's way to turn a definition into a declaration.
        unsafe { LLVMSetInitializer(variable.as_value_ref(), std::ptr::null_mut()) };
    } else if variable.get_linkage() == Linkage::LinkOnceODR {
        // It has to stay even if this piece does not use it.
        variable.set_linkage(Linkage::WeakODR);
    }
}
