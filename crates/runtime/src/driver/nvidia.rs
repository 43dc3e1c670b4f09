//! NVIDIA's driver API, through cudarc. It uses each GPU's primary context, as the CUDA runtime and cudarc do.
#![allow(unsafe_code, reason = "calls of the driver")]

use super::startup::Vendor;
use super::{Code, Driver, Failure, Function, Handle, Opened, c_name, with_addresses};
use crate::{Argument, DeviceInfo, Error, ErrorKind, Result, Shape};
use cudarc::driver::result::{self as cuda, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUfunction_attribute::*, CUresult};

const VENDOR: Vendor = Vendor {
    name: "NVIDIA",
    visibility: &["CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"],
    // Another process holds the memory or the whole GPU, or the fabric manager or the MPS server is still starting.
    transient: &[
        CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32,
        CUresult::CUDA_ERROR_DEVICE_UNAVAILABLE as u32,
        CUresult::CUDA_ERROR_SYSTEM_NOT_READY as u32,
        CUresult::CUDA_ERROR_MPS_SERVER_NOT_READY as u32,
    ],
};

/// CUDA 11.4, the oldest that cudarc supports. It panics on a function that the library lacks.
const OLDEST_DRIVER: i32 = 11_040;

#[cold]
fn failed(call: &'static str, DriverError(code): DriverError) -> Failure {
    Failure { call, code: code as u32, name: format!("{code:?}") }
}

/// Calls the driver, and names the call in its error.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        // SAFETY: the library is present. Handles and addresses are the driver's own and still alive, as `Driver` has
        // it, and each pointer to the host's memory is to as much as the call is told of.
        unsafe { sys::$name($($argument),*) }.result().map_err(|error| failed(stringify!($name), error))
    };
}

fn start() -> Result<i32> {
    // SAFETY: this loads NVIDIA's library by its own name, and so runs its initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err(VENDOR.absent("the driver's library, libcuda.so.1, was not found"));
    }
    // The driver's version then vouches for the other functions.
    for name in ["cuInit", "cuDriverGetVersion"] {
        // SAFETY: the library is present, and the symbol is not used.
        if unsafe { sys::culib().get::<*const ()>(name) }.is_err() {
            return Err(VENDOR
                .absent(format_args!("the libcuda that was found is no driver, since it has no {name}")));
        }
    }
    let (mut version, mut count) = (0, 0);
    VENDOR.start(|| call!(cuInit(0)))?;
    VENDOR.start(|| call!(cuDriverGetVersion(&mut version)))?;
    if version < OLDEST_DRIVER {
        return Err(VENDOR.absent("the driver is older than CUDA 11.4"));
    }
    VENDOR.start(|| call!(cuDeviceGetCount(&mut count))).map(|()| count)
}

fn describe(ordinal: i32) -> std::result::Result<(sys::CUdevice, DeviceInfo), Failure> {
    let (mut device, mut memory_bytes) = (0, 0);
    call!(cuDeviceGet(&mut device, ordinal))?;
    call!(cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
    let get = |attribute| {
        let mut value = 0;
        call!(cuDeviceGetAttribute(&mut value, attribute, device)).map(|()| value as u32)
    };
    let major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let info = DeviceInfo {
        id: format!("nvidia:{ordinal}"),
        name: cuda::device::get_name(device).map_err(|error| failed("cuDeviceGetName", error))?,
        architecture: format!("sm_{major}{}", get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?),
        wavefront_size: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
        compute_units: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        memory_bytes: memory_bytes as u64,
        max_block_threads: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        max_block: [
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ],
        max_grid: [
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ],
        max_shared_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            .max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?),
    };
    Ok((device, info))
}

pub fn list() -> Result<Vec<DeviceInfo>> {
    let count = start()?;
    VENDOR.check_ordinal(0, count)?;
    (0..count).map(|ordinal| VENDOR.start(|| describe(ordinal)).map(|(_, info)| info)).collect()
}

pub fn open(ordinal: i32) -> Result<Opened> {
    VENDOR.check_ordinal(ordinal, start()?)?;
    let (device, info) = VENDOR.start(|| describe(ordinal))?;
    let mut context = std::ptr::null_mut();
    VENDOR.start(|| call!(cuDevicePrimaryCtxRetain(&mut context, device)))?;
    let driver =
        Nvidia { device, context: context as Handle, max_shared_bytes: info.max_shared_bytes as i32 };
    Ok(Opened { info, driver: Box::new(driver) })
}

struct Nvidia {
    device: sys::CUdevice,
    context: Handle,
    max_shared_bytes: i32,
}

impl Nvidia {
    /// The current context belongs to the thread, and other code may have changed it.
    #[inline]
    fn bind(&self) -> Result<()> {
        let mut current = std::ptr::null_mut();
        call!(cuCtxGetCurrent(&mut current))?;
        if current as Handle != self.context {
            call!(cuCtxSetCurrent(self.context as _))?;
        }
        Ok(())
    }
}

impl Drop for Nvidia {
    fn drop(&mut self) {
        let _ = call!(cuDevicePrimaryCtxRelease_v2(self.device));
    }
}

impl Driver for Nvidia {
    fn allocate(&self, bytes: usize) -> Result<u64> {
        self.bind()?;
        let mut address = 0;
        call!(cuMemAlloc_v2(&mut address, bytes))?;
        Ok(address)
    }

    fn free(&self, address: u64) -> Result<()> {
        self.bind()?;
        Ok(call!(cuMemFree_v2(address))?)
    }

    fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        self.bind()?;
        Ok(call!(cuMemsetD8_v2(address, 0, bytes))?)
    }

    fn write(&self, address: u64, data: &[u8]) -> Result<()> {
        self.bind()?;
        Ok(call!(cuMemcpyHtoD_v2(address, data.as_ptr().cast(), data.len()))?)
    }

    fn read(&self, address: u64, data: &mut [u8]) -> Result<()> {
        self.bind()?;
        Ok(call!(cuMemcpyDtoH_v2(data.as_mut_ptr().cast(), address, data.len()))?)
    }

    fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        self.bind()?;
        Ok(call!(cuMemcpyDtoD_v2(to, from, bytes))?)
    }

    fn load(&self, code: &Code) -> Result<Handle> {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        self.bind()?;
        let (image, mut module, mut log) = (code.image_start()?, std::ptr::null_mut(), [0u8; 4096]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len())];
        let loaded =
            call!(cuModuleLoadDataEx(&mut module, image, 2, options.as_mut_ptr(), values.as_mut_ptr()));
        loaded.map(|()| module as Handle).map_err(|failure| {
            let log = String::from_utf8_lossy(log.split(|&byte| byte == 0).next().unwrap_or_default());
            let is_too_new = failure.code == CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION as u32;
            let advice = if is_too_new { "\nupdate the driver, or compile with an older NVRTC" } else { "" };
            Error::new(ErrorKind::Load, format!("{failure}\n{log}").trim_end().to_owned() + advice)
        })
    }

    fn unload(&self, module: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(cuModuleUnload(module as _))?)
    }

    fn function(&self, module: Handle, symbol: &str) -> Result<Function> {
        self.bind()?;
        let (symbol, mut function, mut threads, mut shared) = (c_name(symbol)?, std::ptr::null_mut(), 0, 0);
        call!(cuModuleGetFunction(&mut function, module as _, symbol.as_ptr()))?;
        call!(cuFuncGetAttribute(&mut threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function))?;
        call!(cuFuncGetAttribute(&mut shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function))?;
        // A kernel has to ask for more than 48 KiB, where on AMD it need not.
        let room = self.max_shared_bytes - shared;
        call!(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, room))?;
        Ok(Function {
            handle: function as Handle,
            max_block_threads: threads as u32,
            static_shared_bytes: shared as u32,
        })
    }

    fn variable(&self, module: Handle, name: &str) -> Result<Option<(u64, usize)>> {
        self.bind()?;
        let (name, mut address, mut bytes) = (c_name(name)?, 0, 0);
        match call!(cuModuleGetGlobal_v2(&mut address, &mut bytes, module as _, name.as_ptr())) {
            Err(Failure { code: Failure::NOT_FOUND, .. }) => Ok(None),
            found => Ok(found.map(|()| Some((address, bytes)))?),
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
        let Shape { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes } = shape;
        let (function, stream, extra) = (function as _, stream as _, std::ptr::null_mut());
        Ok(with_addresses(arguments, |addresses| {
            let addresses = addresses.as_mut_ptr();
            call!(cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared_bytes, stream, addresses, extra))
        })?)
    }

    fn synchronize(&self) -> Result<()> {
        self.bind()?;
        Ok(call!(cuCtxSynchronize())?)
    }

    fn create_stream(&self) -> Result<Handle> {
        self.bind()?;
        let mut stream = std::ptr::null_mut();
        call!(cuStreamCreate(&mut stream, sys::CUstream_flags::CU_STREAM_DEFAULT as u32))?;
        Ok(stream as Handle)
    }

    fn destroy_stream(&self, stream: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(cuStreamDestroy_v2(stream as _))?)
    }

    fn synchronize_stream(&self, stream: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(cuStreamSynchronize(stream as _))?)
    }

    fn wait(&self, stream: Handle, event: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(cuStreamWaitEvent(stream as _, event as _, 0))?)
    }

    fn create_event(&self) -> Result<Handle> {
        self.bind()?;
        let mut event = std::ptr::null_mut();
        call!(cuEventCreate(&mut event, sys::CUevent_flags::CU_EVENT_DEFAULT as u32))?;
        Ok(event as Handle)
    }

    fn destroy_event(&self, event: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(cuEventDestroy_v2(event as _))?)
    }

    fn record(&self, event: Handle, stream: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(cuEventRecord(event as _, stream as _))?)
    }

    fn synchronize_event(&self, event: Handle) -> Result<()> {
        self.bind()?;
        Ok(call!(cuEventSynchronize(event as _))?)
    }

    fn elapsed_milliseconds(&self, start: Handle, end: Handle) -> Result<f32> {
        type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult;
        const NAME: &str = "cuEventElapsedTime";
        self.bind()?;
        let mut milliseconds = 0.0;
        // cudarc's binding is to a later form of this function, which drivers before CUDA 12.8 lack.
        // SAFETY: that is its signature, and both events are alive.
        let code = unsafe {
            sys::culib().get::<Elapsed>(NAME).map(|it| it(&mut milliseconds, start as _, end as _))
        };
        let code = code.map_err(|error| Error::new(ErrorKind::Device, format!("{NAME}: {error}")))?;
        code.result().map_err(|error| failed(NAME, error))?;
        Ok(milliseconds)
    }
}
