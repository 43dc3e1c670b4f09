//! The CPU device as a stand-in for `libamdhip64`, to test a program that uses HIP's module API: put it in `LD_PRELOAD`.
//!
//! The device runs no machine code. So an image must be a `.gfx942.hsaco` file of the folder that `WAVEPORT_KERNELS`
//! names, and the `.ll` file beside that is what runs.
#![allow(unsafe_code, non_snake_case, reason = "these are HIP's functions")]

use std::ffi::c_void;
use std::mem::transmute;
use std::sync::Once;
use waveport_sim::host::{entry_point, serve};
use waveport_sim::{Config, Target};

const NO_BINARY_FOR_GPU: usize = 209;

/// Every argument and result here is an integer or a pointer, which takes one register or stack slot.
macro_rules! call {
    (@word $argument:expr) => { usize };
    ($name:expr $(, $argument:expr)*) => {{
        type Function = extern "C" fn($(call!(@word $argument)),*) -> usize;
        // SAFETY: the arguments are those that the program gave to the function of this name.
        let function = unsafe { transmute::<*const c_void, Function>(find($name)) };
        function($($argument),*)
    }};
}

macro_rules! forward {
    ($($name:ident($($argument:ident)*))*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: usize),*) -> usize {
            call!(stringify!($name) $(, $argument)*)
        }
    )*};
}

fn find(name: &str) -> *const c_void {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| serve(Config::new(Target::Gfx942)));
    entry_point(name).expect("the device has this function")
}

forward! {
    hipGetDeviceCount(a) hipSetDevice(a) hipDeviceGetName(a b c) hipDeviceTotalMem(a b) hipDeviceGetAttribute(a b c)
    hipGetErrorName(a) hipDeviceSynchronize()
    hipMalloc(a b) hipFree(a) hipMemset(a b c) hipMemcpyHtoD(a b c) hipMemcpyDtoH(a b c)
    hipModuleUnload(a) hipModuleGetFunction(a b c) hipModuleGetGlobal(a b c d) hipFuncGetAttribute(a b c)
    hipModuleLaunchKernel(a b c d e f g h i j k)
    hipStreamCreate(a) hipStreamDestroy(a) hipStreamSynchronize(a) hipStreamWaitEvent(a b c)
    hipEventCreate(a) hipEventDestroy(a) hipEventRecord(a b) hipEventSynchronize(a) hipEventElapsedTime(a b c)
}

/// Fills in `gcnArchName` alone, where `hip_deprecated.h` has it.
#[unsafe(no_mangle)]
extern "C" fn hipGetDeviceProperties(properties: &mut [u8; 792], _device: usize) -> usize {
    let name = b"gfx942:sramecc+:xnack-\0";
    properties[396..][..name.len()].copy_from_slice(name);
    0
}

#[unsafe(no_mangle)]
extern "C" fn hipModuleLoadData(module: usize, image: *const u8) -> usize {
    // SAFETY: an ELF file's header says how long the file is, so a comparison ends within the image.
    let is_image =
        |code: Vec<u8>| code.iter().enumerate().all(|(at, &byte)| unsafe { *image.add(at) } == byte);
    let folder = std::env::var_os("WAVEPORT_KERNELS").and_then(|folder| std::fs::read_dir(folder).ok());
    let paths = folder.into_iter().flatten().flatten().map(|entry| entry.path());
    let found = (paths.filter(|path| path.to_string_lossy().ends_with(".gfx942.hsaco")))
        .find(|path| std::fs::read(path).is_ok_and(is_image));
    let Some(Ok(mut ir)) = found.map(|path| std::fs::read(path.with_extension("ll"))) else {
        return NO_BINARY_FOR_GPU;
    };
    ir.push(0);
    call!("hipModuleLoadData", module, ir.as_ptr() as usize)
}
