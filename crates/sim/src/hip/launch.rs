//! Launches, and questions about kernels.

use std::cell::RefCell;
use std::ffi::{c_int, c_uint};
use std::sync::Arc;

use super::ffi::{In, Out, hip_api};
use super::operation::Operation;
use super::{Runtime, Status, devices};
use crate::config::COMPUTE_UNITS;
use crate::device::Running;
use crate::{Dim3, Kernel, LaunchShape};

pub(super) type Pointers = In<In<u8>>;

/// A launch, with a copy of its arguments.
pub(super) struct KernelCall {
    /// The handle that the program knows the kernel by.
    pub function: usize,
    pub kernel: Kernel,
    pub shape: LaunchShape,
    pub arguments: Vec<Vec<u8>>,
    device: u32,
}

thread_local! {
    /// What stands between the chevrons, on its way from the launch to the kernel's host stub.
    static CONFIGURATIONS: RefCell<Vec<(Dim3, Dim3, u64, usize)>> = const { RefCell::new(Vec::new()) };
}

/// `hipFuncAttributes`.
#[derive(Default)]
#[repr(C)]
struct FunctionAttributes {
    binary_version: c_int,
    cache_mode: c_int,
    constant_bytes: usize,
    local_bytes: usize,
    max_dynamic_lds_bytes: c_uint,
    max_threads: c_uint,
    registers: c_int,
    lds_carveout: c_int,
    ptx_version: c_int,
    static_lds_bytes: usize,
}

/// Arguments come one by one in `pointers`, or packed in a buffer that `extra` describes.
fn read_arguments(
    kernel: &Kernel,
    pointers: Pointers,
    extra: Option<Pointers>,
) -> Result<Vec<Vec<u8>>, Status> {
    const BUFFER_POINTER_SIZE_END: [usize; 3] = [1, 2, 3];
    let places = kernel.parameters().iter();
    let Some(extra) = extra.filter(|extra| !extra.is_null()) else {
        return places.enumerate().map(|(index, place)| pointers.at(index)?.bytes(place.len())).collect();
    };
    for (index, key) in BUFFER_POINTER_SIZE_END.into_iter().enumerate() {
        if extra.at(2 * index)?.address() != key || !pointers.is_null() {
            return Err(Status::InvalidValue);
        }
    }
    let buffer = extra.at(1)?.bytes(extra.at(3)?.size()?).unwrap_or_default();
    places.map(|place| buffer.get(place.clone()).map(<[u8]>::to_vec).ok_or(Status::InvalidValue)).collect()
}

impl Runtime {
    pub(super) fn kernel_call(
        &mut self,
        function: usize,
        shape: LaunchShape,
        pointers: Pointers,
        extra: Option<Pointers>,
    ) -> Result<Operation, Status> {
        let kernel = self.kernel(function)?;
        self.device.check_shape(&kernel, &shape)?;
        let (arguments, device) = (read_arguments(&kernel, pointers, extra)?, devices::current());
        Ok(Operation::Kernel(Arc::new(KernelCall { function, kernel, shape, arguments, device })))
    }

    pub(super) fn start_kernel(&mut self, call: &KernelCall) -> Result<Running, Status> {
        let arguments = Vec::from_iter(call.arguments.iter().map(Vec::as_slice));
        Ok(self.device.start(&call.kernel, call.shape, &arguments, self.peers.reachable_from(call.device))?)
    }

    fn launch(
        &mut self,
        function: usize,
        shape: LaunchShape,
        stream: usize,
        pointers: Pointers,
        extra: Option<Pointers>,
    ) -> Result<(), Status> {
        let operation = self.kernel_call(function, shape, pointers, extra)?;
        self.streams.check_device(stream)?;
        self.submit(stream, operation)
    }

    /// The module API has other codes than the runtime API for the same mistakes.
    fn launch_function(
        &mut self,
        function: usize,
        shape: LaunchShape,
        stream: usize,
        pointers: Pointers,
        extra: Option<Pointers>,
    ) -> Result<(), Status> {
        self.launch(function, shape, stream, pointers, extra).map_err(|status| match status {
            Status::InvalidConfiguration => Status::InvalidValue,
            Status::InvalidDeviceFunction => Status::InvalidHandle,
            other => other,
        })
    }

    fn attributes(&mut self, function: usize) -> Result<FunctionAttributes, Status> {
        let kernel = self.kernel(function)?;
        Ok(FunctionAttributes {
            local_bytes: kernel.frame_bytes() as usize,
            max_dynamic_lds_bytes: self.device.config.lds_bytes.saturating_sub(kernel.static_lds_bytes()),
            max_threads: kernel.max_threads(),
            static_lds_bytes: kernel.static_lds_bytes() as usize,
            ..FunctionAttributes::default()
        })
    }

    fn resident_blocks(&self, kernel: &Kernel, threads: u32, dynamic_lds_bytes: u64) -> u32 {
        let lds_bytes = dynamic_lds_bytes.saturating_add(kernel.static_lds_bytes().into());
        if threads > kernel.max_threads() {
            0
        } else {
            self.device.config.blocks_per_compute_unit(threads, lds_bytes)
        }
    }
}

fn shape(
    grid: impl Into<Dim3>,
    block: impl Into<Dim3>,
    dynamic_lds_bytes: impl Into<u64>,
    cooperative: bool,
) -> LaunchShape {
    LaunchShape { dynamic_lds_bytes: dynamic_lds_bytes.into(), cooperative, ..LaunchShape::new(grid, block) }
}

hip_api! {
    fn __hipPushCallConfiguration(_, grid: Dim3, block: Dim3, lds_bytes: u64, stream: usize) {
        CONFIGURATIONS.with_borrow_mut(|stack| stack.push((grid, block, lds_bytes, stream)));
        Ok(())
    }

    fn __hipPopCallConfiguration(
        _,
        grid: Out<Dim3>,
        block: Out<Dim3>,
        lds_bytes: Out<u64>,
        stream: Out<usize>,
    ) {
        let pushed = CONFIGURATIONS.with_borrow_mut(Vec::pop).ok_or(Status::MissingConfiguration)?;
        grid.set(pushed.0).and(block.set(pushed.1)).and(lds_bytes.set(pushed.2)).and(stream.set(pushed.3))
    }

    fn hipLaunchKernel(
        runtime,
        function: usize,
        grid: Dim3,
        block: Dim3,
        pointers: Pointers,
        lds_bytes: u64,
        stream: usize,
    ) {
        runtime.launch(function, shape(grid, block, lds_bytes, false), stream, pointers, None)
    }

    fn hipExtLaunchKernel(
        runtime,
        function: usize,
        grid: Dim3,
        block: Dim3,
        pointers: Pointers,
        lds_bytes: u64,
        stream: usize,
        start: usize,
        stop: usize,
    ) {
        let record = |runtime: &mut Runtime, event| {
            if event == 0 { Ok(()) } else { runtime.record_event(event, stream, 0) }
        };
        record(runtime, start)?;
        runtime.launch(function, shape(grid, block, lds_bytes, false), stream, pointers, None)?;
        record(runtime, stop)
    }

    fn hipLaunchCooperativeKernel(
        runtime,
        function: usize,
        grid: Dim3,
        block: Dim3,
        pointers: Pointers,
        lds_bytes: c_uint,
        stream: usize,
    ) {
        runtime.launch(function, shape(grid, block, lds_bytes, true), stream, pointers, None)
    }

    fn hipModuleLaunchKernel(
        runtime,
        function: usize,
        gx: u32,
        gy: u32,
        gz: u32,
        bx: u32,
        by: u32,
        bz: u32,
        lds_bytes: c_uint,
        stream: usize,
        pointers: Pointers,
        extra: Pointers,
    ) {
        runtime.launch_function(
            function,
            shape([gx, gy, gz], [bx, by, bz], lds_bytes, false),
            stream,
            pointers,
            Some(extra),
        )
    }

    fn hipModuleLaunchCooperativeKernel(
        runtime,
        function: usize,
        gx: u32,
        gy: u32,
        gz: u32,
        bx: u32,
        by: u32,
        bz: u32,
        lds_bytes: c_uint,
        stream: usize,
        pointers: Pointers,
    ) {
        runtime.launch_function(
            function,
            shape([gx, gy, gz], [bx, by, bz], lds_bytes, true),
            stream,
            pointers,
            None,
        )
    }

    fn hipFuncGetAttributes(runtime, out: Out<FunctionAttributes>, function: usize) {
        out.set(runtime.attributes(function)?)
    }

    fn hipFuncGetAttribute(runtime, out: Out<c_uint>, attribute: c_int, function: usize) {
        let attributes = runtime.attributes(function)?;
        out.set(match attribute {
            0 => attributes.max_threads,
            1 => attributes.static_lds_bytes as c_uint,
            3 => attributes.local_bytes as c_uint,
            8 => attributes.max_dynamic_lds_bytes,
            2 | 4..=7 | 9 => 0,
            _ => return Err(Status::InvalidValue),
        })
    }

    // A kernel may use all of the LDS without asking, so HIP only checks the value.
    fn hipFuncSetAttribute(runtime, function: usize, attribute: c_int, value: c_int) {
        const MAX_DYNAMIC_LDS: c_int = 8;
        const LDS_CARVEOUT: c_int = 9;
        let room = runtime.attributes(function)?.max_dynamic_lds_bytes as c_int;
        match attribute {
            MAX_DYNAMIC_LDS if (0..=room).contains(&value) => Ok(()),
            LDS_CARVEOUT if (-1..=100).contains(&value) => Ok(()),
            _ => Err(Status::InvalidValue),
        }
    }

    fn hipFuncSetCacheConfig | hipFuncSetSharedMemConfig(runtime, function: usize) {
        runtime.kernel(function).map(drop)
    }

    fn hipOccupancyMaxActiveBlocksPerMultiprocessor
        | hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        | hipModuleOccupancyMaxActiveBlocksPerMultiprocessor
        | hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        runtime,
        blocks: Out<c_uint>,
        function: usize,
        threads: c_int,
        lds_bytes: u64,
    ) {
        let kernel = runtime.kernel(function)?;
        let threads =
            u32::try_from(threads).ok().filter(|&threads| threads > 0).ok_or(Status::InvalidValue)?;
        blocks.set(runtime.resident_blocks(&kernel, threads, lds_bytes))
    }

    fn hipOccupancyMaxPotentialBlockSize
        | hipModuleOccupancyMaxPotentialBlockSize
        | hipModuleOccupancyMaxPotentialBlockSizeWithFlags(
        runtime,
        grid: Out<c_uint>,
        block: Out<c_uint>,
        function: usize,
        lds_bytes: u64,
        limit: c_uint,
    ) {
        let kernel = runtime.kernel(function)?;
        let threads = if limit == 0 { kernel.max_threads() } else { limit.min(kernel.max_threads()) };
        block.set(threads)?;
        grid.set(COMPUTE_UNITS * runtime.resident_blocks(&kernel, threads, lds_bytes))
    }
}
