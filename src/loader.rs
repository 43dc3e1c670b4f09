//! Loads LLVM and libclang when the program first calls them. That takes longer than porting most trees, and only the
//! workers and the CPU device need it.
//!
//! `build.rs` writes a stand-in for each function of their C interfaces, which jumps through a slot. At first every slot
//! leads to `waveport_bind`.
#![allow(unsafe_code, reason = "it does the dynamic linker's work")]

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

// A stand-in leaves its slot in r11. The other registers hold the call's arguments, of which at most two are floats.
std::arch::global_asm!(
    include_str!(concat!(env!("OUT_DIR"), "/stand_ins.s")),
    ".text
    waveport_bind:
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
        push \\register
    .endr
    sub rsp, 32
    movups [rsp], xmm0
    movups [rsp + 16], xmm1
    mov rdi, [r11 + 16]
    call {bind}
    movups xmm0, [rsp]
    movups xmm1, [rsp + 16]
    add rsp, 32
    .irp register, r11, r9, r8, rcx, rdx, rsi, rdi
        pop \\register
    .endr
    jmp [r11]",
    bind = sym bind,
);

#[repr(C)]
struct Slot {
    function: AtomicPtr<c_void>,
    name: *const c_char,
    library: *const Library,
}

#[repr(C)]
struct Library {
    path: *const c_char,
    slots: *const Slot,
    count: usize,
}

/// Fills all of a library's slots at once, since a later call may come while another thread holds the loader's lock.
unsafe extern "C" fn bind(library: &Library) {
    // SAFETY: `build.rs` lays the tables out as these types, with terminated strings.
    unsafe {
        let handle = libc::dlopen(library.path, libc::RTLD_LAZY);
        for slot in std::slice::from_raw_parts(library.slots, library.count) {
            let function = if handle.is_null() { handle } else { libc::dlsym(handle, slot.name) };
            if function.is_null() {
                let cause = CStr::from_ptr(libc::dlerror()).to_string_lossy();
                eprintln!("error: cannot load the LLVM that waveport was built with: {cause}");
                std::process::exit(2);
            }
            slot.function.store(function, Ordering::Release);
        }
    }
}
