//! Gives hipBLAS and hipFFT the device's streams and memory.

use std::ffi::c_void;
use std::sync::Arc;

use waveport_libraries::{Element, Memory, Refused, RowCopy, Work};

use super::operation::Operation;
use super::{Runtime, Status, enter};
use crate::exec::sanitizer::Use;
use crate::host::Stop;
use crate::memory::{Region, WriterId};
use crate::{Access, ElementType};

pub(super) fn entry_point(name: &str) -> Option<*const c_void> {
    waveport_libraries::install(&Calls);
    waveport_libraries::entry_point(name)
}

struct Calls;

/// A library's calls of the runtime change the last error, as a program's do.
fn call(body: impl FnMut(&mut Runtime) -> Result<(), Status>) -> Result<(), Refused> {
    if enter(body) == 0 { Ok(()) } else { Err(Refused) }
}

impl waveport_libraries::Runtime for Calls {
    fn submit(&self, function: &'static str, stream: usize, work: Work) -> Result<(), Refused> {
        let operation = Operation::Library(function, Arc::new(work));
        call(|runtime| runtime.submit(stream, operation.clone()))
    }

    fn copy(&self, copy: RowCopy, stream: Option<usize>) -> Result<(), Refused> {
        call(|runtime| runtime.copy_rows(&copy, stream))
    }

    fn wait(&self, stream: usize) -> Result<(), Refused> {
        call(|runtime| runtime.wait_for_stream(stream))
    }

    fn unimplemented(&self, what: String) {
        let _ = call(|runtime| runtime.unimplemented(what.clone()));
    }
}

impl Runtime {
    pub(super) fn run_library_call(&mut self, function: &str, work: &Work) {
        let kernel = self.device.begin_library_call(function);
        work(&mut Operands { runtime: self, kernel });
    }
}

/// The memory of one call, which counts as a kernel with the function's name.
struct Operands<'a> {
    runtime: &'a mut Runtime,
    kernel: usize,
}

impl Operands<'_> {
    fn region(&mut self, address: u64, bytes: usize, writes: bool) -> Arc<Region> {
        let checked = self.runtime.device.memory.check(Access { address, bytes: bytes as u64, writes });
        let region = checked.unwrap_or_else(|kind| {
            self.runtime.stop(Stop::Call { kind: *kind, stack: self.runtime.submission() })
        });
        self.runtime.note_use(
            Some(&region),
            address,
            bytes as u64,
            if writes { Use::Write } else { Use::Read },
        );
        region
    }
}

impl Memory for Operands<'_> {
    fn read(&mut self, address: u64, into: &mut [u8]) {
        self.region(address, into.len(), false).read(address, into);
    }

    fn write(&mut self, address: u64, from: &[u8], element: Element) {
        let element = match element {
            Element::Int8 => ElementType::Int8,
            Element::Int32 => ElementType::Int32,
            Element::Int64 => ElementType::Int64,
            Element::Half => ElementType::Half,
            Element::BFloat16 => ElementType::BFloat16,
            Element::Float => ElementType::Float,
            Element::Double => ElementType::Double,
        };
        let region = self.region(address, from.len(), true);
        region.write(address, from);
        region.set_writer(address, from.len(), WriterId::new(self.kernel, element));
    }
}
