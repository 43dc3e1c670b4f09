//! The HIP runtime API, on one process-wide [`Device`].
//!
//! Work runs when it is submitted, which is one of the orders that streams allow. What has to wait goes to the [`queue`].

mod advice;
mod captures;
mod copy;
mod devices;
mod ffi;
mod graphs;
mod launch;
mod libraries;
mod memory;
mod modules;
mod nodes;
mod operation;
pub(crate) mod ordering;
mod pointers;
mod pools;
mod properties;
mod queue;
mod status;
mod streams;

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::host::{Flaw, Stop, Supervisor, call_stack};
use crate::{Device, Error, FaultKind};
use status::Status;

/// The address of the function of HIP, hipBLAS or hipFFT with this name, if the device implements it.
pub fn entry_point(name: &str) -> Option<*const c_void> {
    let tables = [
        status::entry_point,
        properties::entry_point,
        memory::entry_point,
        pointers::entry_point,
        pools::entry_point,
        advice::entry_point,
        copy::entry_point,
        devices::entry_point,
        streams::entry_point,
        streams::device_entry_point,
        captures::entry_point,
        graphs::entry_point,
        nodes::entry_point,
        nodes::placing_entry_point,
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
    graphs: graphs::Graphs,
    queue: queue::Queue,
    peers: devices::Peers,
    pools: pools::Pools,
    advice: advice::Advice,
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
/// Spares a program that merely crashes the wait for [`RUNTIME`].
static SANITIZES: AtomicBool = AtomicBool::new(false);

/// Puts `device` behind the entry points. Until then they report that there is no device.
pub(crate) fn install(device: Device, supervisor: Supervisor) {
    SANITIZES.store(device.config.sanitizes, Relaxed);
    *RUNTIME.lock().unwrap_or_else(PoisonError::into_inner) = Some(Runtime {
        device,
        supervisor,
        modules: Default::default(),
        streams: Default::default(),
        graphs: Default::default(),
        queue: Default::default(),
        peers: Default::default(),
        pools: Default::default(),
        advice: Default::default(),
        ordering: Default::default(),
        allocation_flags: HashMap::new(),
        device_flags: 0,
        stack_limit: 1024,
        heap_limit: 8 << 20,
        handles: 0,
    });
}

thread_local! {
    /// Whether this thread is in a call of the runtime, or is a stream's callback, from which HIP forbids calls.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

fn with_runtime<T>(call: impl FnOnce(&mut Runtime) -> Result<T, Status>) -> Result<T, Status> {
    if IS_INSIDE.replace(true) {
        return Err(Status::NotSupported);
    }
    let unguarded = |runtime: &mut Runtime| {
        runtime.ordering.lower_guards();
        let result = call(runtime);
        runtime.ordering.raise_guards();
        result
    };
    let result = RUNTIME.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(unguarded);
    IS_INSIDE.set(false);
    result.unwrap_or(Err(Status::NoDevice))
}

/// A call that has to wait lets go of the runtime, so that other threads can end the wait, and is then made again.
fn enter(mut call: impl FnMut(&mut Runtime) -> Result<(), Status>) -> c_int {
    loop {
        match with_runtime(&mut call) {
            Err(Status::Blocked) => std::thread::sleep(queue::PAUSE),
            result => return status::conclude(result),
        }
    }
}

/// Reports on a program that is exiting.
pub(crate) fn finish() {
    enter(|runtime| {
        runtime.drain()?;
        runtime.ordering.host_sees_all();
        runtime.supervisor.finish(&mut runtime.device, None);
        Ok(())
    });
}

/// Host code has faulted. Returns whether that may have been on one of the sanitizer's guards, which is then gone.
pub(crate) fn note_host_access(address: u64) -> bool {
    thread_local! {
        static LAST_UNEXPLAINED: Cell<u64> = const { Cell::new(0) };
    }
    if !SANITIZES.load(Relaxed) {
        return false;
    }
    let noted = with_runtime(|runtime| {
        let allocation =
            runtime.device.memory.region_at(address).ok_or(Status::InvalidValue)?.allocation.clone();
        let missing = runtime.ordering.host_touches(address, call_stack(), allocation);
        // Another thread may have ended the wait since the fault, so the access gets one more try.
        let goes_on = missing.is_some() || LAST_UNEXPLAINED.replace(address) != address;
        runtime.supervisor.report(missing.map(Flaw::MissingWait).into_iter());
        Ok(goes_on)
    });
    noted.unwrap_or(false)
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

    /// The host has waited, which is when the device's output appears and managed memory is the host's again.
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
            Err(Error::Fault(fault)) => self.stop(Stop::Kernel { fault: *fault, launch: self.submission() }),
            Err(Error::InvalidAccess(kind)) if matches!(*kind, FaultKind::UseAfterFree { .. }) => {
                self.stop(Stop::Call { kind: *kind, stack: self.submission() })
            }
            other => Ok(other?),
        }
    }
}
