//! HIP's module API, through hip-sys. It has not yet run on an AMD GPU.
#![allow(unsafe_code, reason = "calls of HIP")]

use super::startup::Vendor;
use super::{Code, Driver, Failure, Function, Handle, Opened, c_name, with_addresses};
use crate::formats::code_object::architecture;
use crate::{Argument, DeviceInfo, Result, Shape};
use hip_sys::hiprt::{self as hip, hipDeviceAttribute_t::*, hipError_t, hipFunction_attribute::*};
use std::ffi::{CStr, c_char};
use std::mem::{offset_of, transmute};
use std::ptr::null_mut;

const VENDOR: Vendor = Vendor {
    name: "AMD",
    visibility: &["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"],
    transient: &[hipError_t::hipErrorOutOfMemory as u32, hipError_t::hipErrorNotReady as u32],
};

/// Calls HIP, and names the call in its error.
///
/// hip-sys returns a Rust enum of HIP 5's codes. A later HIP has more, so the result is taken as the integer that it is.
macro_rules! call {
    (@inferred $argument:expr) => { _ };
    ($name:ident($($argument:expr),*)) => {{
        let typed: unsafe extern "C" fn($(call!(@inferred $argument)),*) -> hipError_t = hip::$name;
        // SAFETY: the enum is a `u32` to C. Handles and addresses are HIP's own and still alive, as `Driver` has it,
        // and each pointer to the host's memory is to as much as the call is told of.
        checked(stringify!($name), unsafe { typed.returning_integer()($($argument),*) })
    }};
}

trait ReturningInteger {
    type Function;
    fn returning_integer(self) -> Self::Function;
}

macro_rules! returning_integer {
    ($(($($parameter:ident)*))*) => {$(
        impl<$($parameter),*> ReturningInteger for unsafe extern "C" fn($($parameter),*) -> hipError_t {
            type Function = unsafe extern "C" fn($($parameter),*) -> u32;

            fn returning_integer(self) -> Self::Function {
                // SAFETY: `hipError_t` is `repr(u32)`, so the two types are called alike.
                unsafe { transmute::<Self, Self::Function>(self) }
            }
        }
    )*};
}
returning_integer!(() (A) (A B) (A B C) (A B C D) (A B C D E F G H I J K));

fn checked(call: &'static str, code: u32) -> std::result::Result<(), Failure> {
    type Named<Code> = unsafe extern "C" fn(Code) -> *const c_char;
    if code == 0 {
        return Ok(());
    }
    // SAFETY: `hipError_t` is `repr(u32)`, and HIP returns a static string for any code.
    let name =
        unsafe { CStr::from_ptr(transmute::<Named<hipError_t>, Named<u32>>(hip::hipGetErrorName)(code)) };
    Err(Failure { call, code, name: name.to_string_lossy().into_owned() })
}

/// HIP starts itself at its first call. With no GPU this one says so, where `hipInit` blames its argument.
fn start() -> Result<i32> {
    let mut count = 0;
    VENDOR.start(|| call!(hipGetDeviceCount(&mut count))).map(|()| count)
}

fn describe(ordinal: i32) -> std::result::Result<DeviceInfo, Failure> {
    // HIP 6 keeps HIP 5's layout under this function's name. Only the architecture is read from it, and the buffer is
    // larger than any release's struct.
    let (mut properties, mut name, mut memory_bytes) = ([0u64; 512], [0u8; 256], 0);
    call!(hipGetDeviceProperties(properties.as_mut_ptr().cast(), ordinal))?;
    call!(hipDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, ordinal))?;
    call!(hipDeviceTotalMem(&mut memory_bytes, ordinal))?;
    let text = |bytes| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned();
    let target_id = text(&bytemuck::bytes_of(&properties)[offset_of!(hip::hipDeviceProp_t, gcnArchName)..]);
    let get = |attribute| {
        let mut value = 0;
        call!(hipDeviceGetAttribute(&mut value, attribute, ordinal)).map(|()| value as u32)
    };
    Ok(DeviceInfo {
        id: format!("amd:{ordinal}"),
        name: text(&name),
        architecture: architecture(&target_id).unwrap_or(&target_id).to_owned(),
        wavefront_size: get(hipDeviceAttributeWarpSize)?,
        compute_units: get(hipDeviceAttributeMultiprocessorCount)?,
        memory_bytes: memory_bytes as u64,
        max_block_threads: get(hipDeviceAttributeMaxThreadsPerBlock)?,
        max_block: [
            get(hipDeviceAttributeMaxBlockDimX)?,
            get(hipDeviceAttributeMaxBlockDimY)?,
            get(hipDeviceAttributeMaxBlockDimZ)?,
        ],
        max_grid: [
            get(hipDeviceAttributeMaxGridDimX)?,
            get(hipDeviceAttributeMaxGridDimY)?,
            get(hipDeviceAttributeMaxGridDimZ)?,
        ],
        max_shared_bytes: get(hipDeviceAttributeMaxSharedMemoryPerBlock)?,
    })
}

pub fn list() -> Result<Vec<DeviceInfo>> {
    let count = start()?;
    VENDOR.check_ordinal(0, count)?;
    (0..count).map(|ordinal| VENDOR.start(|| describe(ordinal))).collect()
}

pub fn open(ordinal: i32) -> Result<Opened> {
    VENDOR.check_ordinal(ordinal, start()?)?;
    VENDOR.start(|| call!(hipSetDevice(ordinal)))?;
    Ok(Opened { info: VENDOR.start(|| describe(ordinal))?, driver: Box::new(Amd { ordinal }) })
}

struct Amd {
    ordinal: i32,
}

impl Amd {
    /// The current device belongs to the thread, and other code may have changed it.
    fn bind(&self) -> Result<()> {
        Ok(call!(hipSetDevice(self.ordinal))?)
    }
}

impl Driver for Amd {
    fn allocate(&self, bytes: usize) -> Result<u64> {
        self.bind()?;
        let mut address = null_mut();
        call!(hipMalloc(&mut address, bytes))?;
        Ok(address as u64)
    }

    fn free(&self, address: u64) -> Result<()> {
        self.bind()?;
        Ok(call!(hipFree(address as _))?)
    }

    fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        self.bind()?;
        Ok(call!(hipMemset(address as _, 0, bytes))?)
    }

    fn write(&self, address: u64, data: &[u8]) -> Result<()> {
        self.bind()?;
        // HIP declares the source without `const`, and only reads it.
        Ok(call!(hipMemcpyHtoD(address as _, data.as_ptr().cast_mut().cast(), data.len()))?)
    }

    fn read(&self, address: u64, data: &mut [u8]) -> Result<()> {
        self.bind()?;
        Ok(call!(hipMemcpyDtoH(data.as_mut_ptr().cast(), address as _, data.len()))?)
    }

    fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        self.bind()?;
        Ok(call!(hipMemcpyDtoD(to as _, from as _, bytes))?)
    }

    fn load(&self, code: &Code) -> Result<Handle> {
        self.bind()?;
        let (image, mut module) = (code.image_start()?, null_mut());
        call!(hipModuleLoadData(&mut module, image))?;
        Ok(module as Handle)
    }

    fn unload(&self, module: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(hipModuleUnload(module as _))?)
    }

    fn function(&self, module: Handle, symbol: &str) -> Result<Function> {
        self.bind()?;
        let (symbol, mut function, mut threads, mut shared) = (c_name(symbol)?, null_mut(), 0, 0);
        call!(hipModuleGetFunction(&mut function, module as _, symbol.as_ptr()))?;
        call!(hipFuncGetAttribute(&mut threads, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function))?;
        call!(hipFuncGetAttribute(&mut shared, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function))?;
        Ok(Function {
            handle: function as Handle,
            max_block_threads: threads as u32,
            static_shared_bytes: shared as u32,
        })
    }

    fn variable(&self, module: Handle, name: &str) -> Result<Option<(u64, usize)>> {
        self.bind()?;
        let (name, mut address, mut bytes) = (c_name(name)?, null_mut(), 0);
        match call!(hipModuleGetGlobal(&mut address, &mut bytes, module as _, name.as_ptr())) {
            Err(Failure { code: Failure::NOT_FOUND, .. }) => Ok(None),
            found => Ok(found.map(|()| Some((address as u64, bytes)))?),
        }
    }

    fn launch(
        &self,
        function: Handle,
        shape: Shape,
        stream: Handle,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        self.bind()?;
        // The grid is in blocks here; only `hipExtModuleLaunchKernel` counts threads.
        let Shape { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes } = shape;
        let (function, stream) = (function as _, stream as _);
        Ok(with_addresses(arguments, |addresses| {
            let addresses = addresses.as_mut_ptr();
            call!(hipModuleLaunchKernel(
                function,
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                shared_bytes,
                stream,
                addresses,
                null_mut()
            ))
        })?)
    }

    fn synchronize(&self) -> Result<()> {
        self.bind()?;
        Ok(call!(hipDeviceSynchronize())?)
    }

    fn create_stream(&self) -> Result<Handle> {
        self.bind()?;
        let mut stream = null_mut();
        call!(hipStreamCreate(&mut stream))?;
        Ok(stream as Handle)
    }

    fn destroy_stream(&self, stream: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(hipStreamDestroy(stream as _))?)
    }

    fn synchronize_stream(&self, stream: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(hipStreamSynchronize(stream as _))?)
    }

    fn wait(&self, stream: Handle, event: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(hipStreamWaitEvent(stream as _, event as _, 0))?)
    }

    fn create_event(&self) -> Result<Handle> {
        self.bind()?;
        let mut event = null_mut();
        call!(hipEventCreate(&mut event))?;
        Ok(event as Handle)
    }

    fn destroy_event(&self, event: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(hipEventDestroy(event as _))?)
    }

    fn record(&self, event: Handle, stream: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(hipEventRecord(event as _, stream as _))?)
    }

    fn synchronize_event(&self, event: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(hipEventSynchronize(event as _))?)
    }

    fn elapsed_milliseconds(&self, start: Handle, end: Handle) -> Result<f32> {
        self.bind()?;
        let mut milliseconds = 0.0;
        call!(hipEventElapsedTime(&mut milliseconds, start as _, end as _))?;
        Ok(milliseconds)
    }
}
