//! Device code: what clang's start-up code registers, and the module API.

use std::collections::HashMap;
use std::ffi::{OsStr, c_void};
use std::os::unix::ffi::OsStrExt;

use super::ffi::{In, Out, hip_api};
use super::{Runtime, Status, devices, with_runtime};
use crate::host::{Stop, call_stack};
use crate::memory::{Allocation, MemoryKind};
use crate::{Error, Kernel, Module};

/// Registered code is loaded when a device first uses it, because optimising it takes time.
#[derive(Default)]
struct Code {
    image: Vec<u8>,
    /// The pointer variables through which it reaches `__managed__` variables, and their values.
    managed: Vec<(String, u64)>,
    /// By device, since each has variables of its own.
    loaded: HashMap<u32, Module>,
}

#[derive(Default)]
pub(super) struct Modules {
    code: HashMap<usize, Code>,
    /// The module and the symbol behind each host stub, host shadow variable and `hipFunction_t`.
    symbols: HashMap<usize, (usize, String)>,
    /// By function and device.
    kernels: HashMap<(usize, u32), Kernel>,
    managed: HashMap<usize, Allocation>,
}

/// An image comes without its length. Text ends at a terminator, and bitcode with its string table.
fn read_image(image: In<u8>) -> Result<Vec<u8>, Status> {
    const BITCODE_MAGIC: u32 = u32::from_le_bytes(*b"BC\xc0\xde");
    const ENTER_BLOCK: u32 = 1;
    const STRING_TABLE: u32 = 23;
    if image.at(0)? != b'B' || image.word(0)? != BITCODE_MAGIC {
        return image.text();
    }
    let mut words = 1;
    loop {
        let header = image.word(words)?;
        if header & 3 != ENTER_BLOCK {
            return Err(Status::InvalidImage);
        }
        words += 2 + image.word(words + 1)? as usize;
        if header >> 2 & 0xff == STRING_TABLE {
            return image.bytes(4 * words);
        }
    }
}

impl Runtime {
    fn module(&mut self, handle: usize) -> Result<Module, Status> {
        let Code { image, managed, loaded } = self.modules.code.get(&handle).ok_or(Status::InvalidHandle)?;
        if let Some(module) = loaded.get(&devices::current()) {
            return Ok(module.clone());
        }
        let loaded = self.device.load_module(image).and_then(|module| {
            for (pointer, value) in
                managed.iter().filter_map(|(name, value)| Some((module.variable(name)?, value)))
            {
                self.device.write(pointer.address, &value.to_le_bytes())?;
            }
            Ok(module)
        });
        let module = loaded.unwrap_or_else(|error| {
            self.stop(Stop::Other { message: error.to_string(), stack: call_stack() })
        });
        self.modules.code.entry(handle).or_default().loaded.insert(devices::current(), module.clone());
        Ok(module)
    }

    /// The kernel behind a host stub or a `hipFunction_t`.
    pub(super) fn kernel(&mut self, function: usize) -> Result<Kernel, Status> {
        if let Some(kernel) = self.modules.kernels.get(&(function, devices::current())) {
            return Ok(kernel.clone());
        }
        let (module, symbol) =
            self.modules.symbols.get(&function).ok_or(Status::InvalidDeviceFunction)?.clone();
        let kernel = self.module(module)?.kernel(&symbol).ok_or(Status::InvalidDeviceFunction)?;
        self.modules.kernels.insert((function, devices::current()), kernel.clone());
        Ok(kernel)
    }

    /// The device's variable behind the host's shadow of it.
    pub(super) fn variable(&mut self, shadow: usize) -> Result<Allocation, Status> {
        if let Some(managed) = self.modules.managed.get(&shadow) {
            return Ok(managed.clone());
        }
        let (module, symbol) = self.modules.symbols.get(&shadow).ok_or(Status::InvalidSymbol)?.clone();
        self.module(module)?.variable(&symbol).cloned().ok_or(Status::InvalidSymbol)
    }

    fn load(&mut self, out: Out<usize>, image: &[u8]) -> Result<(), Status> {
        // HIP's error code cannot say that machine code is what the device does not run.
        let module =
            self.device.load_module(image).inspect_err(|error: &Error| eprintln!("waveport: {error}"))?;
        let handle = self.new_handle();
        let loaded = HashMap::from([(devices::current(), module)]);
        self.modules.code.insert(handle, Code { image: image.to_vec(), managed: Vec::new(), loaded });
        out.set(handle)
    }
}

/// What clang passes to `__hipRegisterFatBinary`.
#[derive(Clone, Copy)]
#[repr(C)]
struct FatBinary {
    magic: u32,
    version: u32,
    image: In<u8>,
}

/// The one entry point here that returns a handle rather than an error code.
pub(super) fn registration_entry_point(name: &str) -> Option<*const c_void> {
    extern "C" fn register(binary: In<FatBinary>) -> usize {
        let registered = with_runtime(|runtime| {
            let (handle, image) = (runtime.new_handle(), read_image(binary.at(0)?.image)?);
            runtime.modules.code.insert(handle, Code { image, ..Code::default() });
            Ok(handle)
        });
        registered.unwrap_or(0)
    }
    (name == "__hipRegisterFatBinary").then_some(register as _)
}

hip_api! {
    fn __hipRegisterFunction(runtime, module: usize, host: usize, symbol: In<u8>) {
        runtime.device.unlaunched.insert(symbol.name()?);
        runtime.modules.symbols.insert(host, (module, symbol.name()?));
        Ok(())
    }

    fn __hipRegisterVar(runtime, module: usize, host: usize, symbol: In<u8>) {
        runtime.modules.symbols.insert(host, (module, symbol.name()?));
        Ok(())
    }

    fn __hipRegisterManagedVar(
        runtime,
        module: usize,
        pointer: Out<u64>,
        initial: In<u8>,
        symbol: In<u8>,
        bytes: u64,
    ) {
        let wanted = Allocation { name: Some(symbol.name()?), ..Allocation::new(MemoryKind::Managed, bytes) };
        let region = runtime.device.memory.allocate(wanted, true)?;
        let address = region.allocation.address;
        region.write(address, &initial.bytes(bytes as usize)?);
        if let Some(Code { managed, .. }) = runtime.modules.code.get_mut(&module) {
            managed.push((symbol.name()?, address));
        }
        runtime.modules.managed.insert(address as usize, region.allocation.clone());
        pointer.set(address)
    }

    // The process is ending, and destructors that run later may still launch kernels.
    fn __hipUnregisterFatBinary(_) {
        Ok(())
    }

    fn hipGetSymbolAddress(runtime, address: Out<u64>, symbol: usize) {
        address.set(runtime.variable(symbol)?.address)
    }

    fn hipGetSymbolSize(runtime, bytes: Out<u64>, symbol: usize) {
        bytes.set(runtime.variable(symbol)?.bytes)
    }

    fn hipGetFuncBySymbol(runtime, function: Out<usize>, stub: usize) {
        runtime.kernel(stub)?;
        function.set(stub)
    }

    fn hipModuleLoad(runtime, out: Out<usize>, path: In<u8>) {
        let image = std::fs::read(OsStr::from_bytes(&path.text()?)).map_err(|_| Status::FileNotFound)?;
        runtime.load(out, &image)
    }

    fn hipModuleLoadData | hipModuleLoadDataEx(runtime, out: Out<usize>, image: In<u8>) {
        runtime.load(out, &read_image(image)?)
    }

    fn hipModuleUnload(runtime, handle: usize) {
        runtime.drain()?;
        let unloaded = runtime.modules.code.remove(&handle).ok_or(Status::InvalidHandle)?;
        for variable in unloaded.loaded.into_values().flat_map(|module| module.variables) {
            runtime.device.memory.free(variable.allocation.address, call_stack(), |_| true)?;
        }
        let Modules { symbols, kernels, .. } = &mut runtime.modules;
        symbols.retain(|_, (module, _)| *module != handle);
        kernels.retain(|(function, _), _| symbols.contains_key(function));
        Ok(())
    }

    fn hipModuleGetFunction(runtime, function: Out<usize>, module: usize, symbol: In<u8>) {
        let (handle, symbol) = (runtime.new_handle(), symbol.name()?);
        runtime.module(module)?.kernel(&symbol).ok_or(Status::NotFound)?;
        runtime.modules.symbols.insert(handle, (module, symbol));
        function.set(handle)
    }

    fn hipModuleGetGlobal(runtime, address: Out<u64>, bytes: Out<u64>, module: usize, symbol: In<u8>) {
        let module = runtime.module(module)?;
        let variable = module.variable(&symbol.name()?).ok_or(Status::NotFound)?;
        address.set_if_wanted(variable.address);
        bytes.set_if_wanted(variable.bytes);
        Ok(())
    }
}
