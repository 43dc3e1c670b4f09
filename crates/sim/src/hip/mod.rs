//! The HIP runtime API, on one process-wide [`Device`].
//!
//! Work runs when it is submitted, which is one of the orders that streams allow.

mod captures;
mod copy;
mod ffi;
mod launch;
mod libraries;
mod memory;
mod modules;
pub(crate) mod ordering;
mod properties;
mod status;
mod streams;

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::{c_int, c_uint, c_void};
use std::sync::{Mutex, PoisonError};

use crate::host::{Stop, Supervisor, call_stack};
use crate::{Device, Error, FaultKind};
use status::Status;

/// The address of the function of HIP, hipBLAS or hipFFT with this name, if the device implements it.
pub fn entry_point(name: &str) -> Option<*const c_void> {
    let tables = [
        status::entry_point,
        properties::entry_point,
        memory::entry_point,
        copy::entry_point,
        streams::entry_point,
        modules::entry_point,
        modules::registration_entry_point,
        launch::entry_point,
        libraries::entry_point,
    ];
    // A program built with a default stream per thread calls the same functions with this suffix.
    tables.into_iter().find_map(|table| table(name.strip_suffix("_spt").unwrap_or(name)))
}

pub(crate) struct Runtime {
    device: Device,
    supervisor: Supervisor,
    modules: modules::Modules,
    streams: streams::Streams,
    /// It stays empty unless the device sanitizes.
    ordering: ordering::Ordering,
    /// The flags that pinned and managed memory was allocated with.
    allocation_flags: HashMap<u64, c_uint>,
    device_flags: c_uint,
    /// The limits are reported back, and bind nothing.
    stack_limit: usize,
    heap_limit: usize,
    handles: usize,
}

static RUNTIME: Mutex<Option<Runtime>> = Mutex::new(None);

/// Puts `device` behind the entry points. Until then they report that there is no device.
pub(crate) fn install(device: Device, supervisor: Supervisor) {
    *RUNTIME.lock().unwrap_or_else(PoisonError::into_inner) = Some(Runtime {
        device,
        supervisor,
        modules: Default::default(),
        streams: Default::default(),
        ordering: Default::default(),
        allocation_flags: HashMap::new(),
        device_flags: 0,
        stack_limit: 1024,
        heap_limit: 8 << 20,
        handles: 0,
    });
}

fn with_runtime<T>(call: impl FnOnce(&mut Runtime) -> Result<T, Status>) -> Result<T, Status> {
    thread_local! {
        static INSIDE: Cell<bool> = const { Cell::new(false) };
    }
    // HIP forbids calls from a stream's callback.
    if INSIDE.replace(true) {
        return Err(Status::NotSupported);
    }
    let result = RUNTIME
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .as_mut()
        .ok_or(Status::NoDevice)
        .and_then(call);
    INSIDE.set(false);
    result
}

fn enter(call: impl FnOnce(&mut Runtime) -> Result<(), Status>) -> c_int {
    status::conclude(with_runtime(call))
}

/// Reports on a program that is exiting.
pub(crate) fn finish() {
    let _ = with_runtime(|runtime| {
        runtime.supervisor.finish(&mut runtime.device, None);
        Ok(())
    });
}

/// Stops a program whose host code has touched a device buffer. It returns if that was inside a call of the runtime.
pub(crate) fn stop_host_access(address: u64) {
    let _ = with_runtime::<()>(|runtime| {
        let allocation = runtime.device.memory.region_at(address).map(|region| region.allocation.clone());
        runtime.stop(Stop::Call { kind: FaultKind::HostAccess { address, allocation }, stack: call_stack() })
    });
}

/// Stops a program that has called a function with no entry point.
pub(crate) fn unimplemented(name: &str) {
    let _ = with_runtime::<()>(|runtime| runtime.unimplemented(format!("`{name}`")));
}

impl Runtime {
    /// Handles are never reused, so a stale one is always recognised.
    fn new_handle(&mut self) -> usize {
        self.handles += 1;
        0x1000 + 16 * self.handles
    }

    /// Waits for the device, which is when its output appears and managed memory is the host's again.
    fn synchronise(&mut self) {
        self.supervisor.synchronise(&mut self.device);
    }

    fn stop(&mut self, stop: Stop) -> ! {
        self.supervisor.abort(&mut self.device, stop)
    }

    fn unimplemented(&mut self, what: String) -> ! {
        self.stop(Stop::Call { kind: FaultKind::Unimplemented { what }, stack: call_stack() })
    }

    /// Stops the program for a fault, and turns any other error into HIP's code for it.
    fn check<T>(&mut self, result: Result<T, Error>) -> Result<T, Status> {
        match result {
            Err(Error::Fault(fault)) => self.stop(Stop::Kernel { fault: *fault, launch: call_stack() }),
            Err(Error::InvalidAccess(kind)) if matches!(*kind, FaultKind::UseAfterFree { .. }) => {
                self.stop(Stop::Call { kind: *kind, stack: call_stack() })
            }
            other => Ok(other?),
        }
    }
}
