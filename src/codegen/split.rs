//! Splits a heavy module, so that its groups go through the back end as tasks of their own.
//!
//! Each piece reads the whole module again and is linked separately, which a light module does not repay.
//! The split depends on the module alone, never on the number of threads.
#![allow(unsafe_code, reason = "inkwell cannot remove a comdat, an initialiser or a global safely")]

use super::llvm::{is_kernel, symbol};
use inkwell::llvm_sys::comdat::LLVMSetComdat;
use inkwell::llvm_sys::core::{LLVMGetCalledValue, LLVMIsACallInst, LLVMSetInitializer};
use inkwell::module::{Linkage, Module};
use inkwell::values::{AsValueRef, BasicValue, FunctionValue, GlobalValue};
use inkwell::{AddressSpace, GlobalVisibility};

/// About a fifth of a second in the back end.
const SMALLEST_PIECE: usize = 2000;
const MOST_PIECES: usize = 32;

pub struct Piece {
    kernels: Vec<String>,
    /// Variables are defined in one piece, or each kernel would silently get a copy of its own.
    defines_variables: bool,
}

/// Empty if the module should stay whole.
pub fn plan(module: &Module<'_>) -> Vec<Piece> {
    let size = |function: FunctionValue<'_>| {
        function.get_basic_block_iter().flat_map(|it| it.get_instructions()).count()
    };
    let kernels: Vec<_> = module.get_functions().filter(is_kernel).map(|it| (symbol(it), size(it))).collect();
    let total: usize = kernels.iter().map(|(_, size)| size).sum();
    let wanted = SMALLEST_PIECE.max(total / MOST_PIECES);
    let mut pieces: Vec<Piece> = Vec::new();
    let (mut filled, mut left) = (0, total);
    for (kernel, size) in kernels {
        if pieces.is_empty() || filled >= wanted && left >= wanted {
            pieces.push(Piece { kernels: Vec::new(), defines_variables: pieces.is_empty() });
            filled = 0;
        }
        pieces.last_mut().into_iter().for_each(|piece| piece.kernels.push(kernel.clone()));
        (filled, left) = (filled + size, left - size);
    }
    // Copies of a function would have different addresses, and an indirect call needs to see every callee.
    if pieces.len() < 2 || module.get_functions().any(has_address_taken) { Vec::new() } else { pieces }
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

/// Leaves what the piece does not define for `globaldce` to remove.
pub fn keep_only(module: &Module<'_>, piece: &Piece) {
    for kernel in module.get_functions().filter(|it| is_kernel(it) && !piece.kernels.contains(&symbol(*it))) {
        kernel.set_linkage(Linkage::Internal);
        leave_comdat(kernel.as_global_value());
    }
    for global in module.get_globals().collect::<Vec<_>>() {
        let is_local = matches!(global.get_linkage(), Linkage::Internal | Linkage::Private);
        let is_lds = global.as_pointer_value().get_type().get_address_space() == AddressSpace::from(3);
        let is_literal = is_local && global.is_constant() && global.has_unnamed_addr();
        if global.get_linkage() == Linkage::Appending {
            if !piece.defines_variables {
                // SAFETY: nothing refers to LLVM's own lists, such as `llvm.compiler.used`.
                unsafe { global.delete() };
            }
        } else if !is_lds && !is_literal && !global.is_declaration() {
            share(global, is_local, piece.defines_variables);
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

pub fn leave_comdat(global: GlobalValue<'_>) {
    // SAFETY: a null comdat is LLVM's way to clear it.
    unsafe { LLVMSetComdat(global.as_value_ref(), std::ptr::null_mut()) };
}
