//! One device, whichever kind it is.

use crate::driver::{self, Driver, Opened};
use crate::stream::DEFAULT_STREAM;
use crate::{Buffer, Error, ErrorKind, Module, Result, Stream};
use bytemuck::Pod;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const DEFAULT_CPU_ARCHITECTURE: &str = "gfx942";

/// What a device is, and its limits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What [`Device::open`] takes: `cpu`, `amd:0`, `nvidia:1`.
    pub id: String,
    /// The product's name.
    pub name: String,
    /// As `--arch` spells it: `gfx942`, `sm_90`.
    pub architecture: String,
    /// Lanes in a wavefront, or a warp.
    pub wavefront_size: u32,
    /// Compute units, or multiprocessors.
    pub compute_units: u32,
    /// All of its memory.
    pub memory_bytes: u64,
    /// The most threads in a block.
    pub max_block_threads: u32,
    /// The largest block, by axis.
    pub max_block: [u32; 3],
    /// The largest grid, by axis.
    pub max_grid: [u32; 3],
    /// The most shared memory for a block, static and dynamic together.
    pub max_shared_bytes: u32,
}

impl DeviceInfo {
    pub(crate) fn is_nvidia(&self) -> bool {
        self.architecture.starts_with("sm_")
    }

    pub(crate) fn is_cpu(&self) -> bool {
        self.id == "cpu"
    }
}

/// A GPU or the CPU device. Clones are the same device, and any thread may use it.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    opened: Opened,
    /// The end of each live buffer, by its start.
    buffers: Mutex<BTreeMap<u64, u64>>,
}

impl Device {
    /// Opens a device by name.
    ///
    /// | Name | Device |
    /// |---|---|
    /// | `gpu` | The first AMD GPU, or else the first NVIDIA GPU |
    /// | `amd:N`, `nvidia:N` | That vendor's GPU number N, from 0. `:0` may be left out |
    /// | `cpu`, `cpu:gfx1100` | A new CPU device, as gfx942 or as the target named |
    ///
    /// The CPU device is run by the `waveport` program: the one that `WAVEPORT` names, or else the one on the `PATH`.
    pub fn open(name: &str) -> Result<Self> {
        let (kind, detail) = name.split_once(':').map_or((name, None), |(kind, detail)| (kind, Some(detail)));
        let opened = match (kind, detail.map(str::parse::<u16>)) {
            ("cpu", _) => {
                let program = std::env::var_os("WAVEPORT").filter(|program| !program.is_empty());
                let architecture = detail.unwrap_or(DEFAULT_CPU_ARCHITECTURE);
                return Self::open_cpu(program.unwrap_or("waveport".into()), architecture);
            }
            ("gpu", None) => driver::amd::open(0).or_else(|amd| {
                driver::nvidia::open(0)
                    .map_err(|nvidia| Error::new(ErrorKind::NoDevice, format!("{amd}\n{nvidia}")))
            }),
            ("amd", None) => driver::amd::open(0),
            ("amd", Some(Ok(ordinal))) => driver::amd::open(ordinal.into()),
            ("nvidia", None) => driver::nvidia::open(0),
            ("nvidia", Some(Ok(ordinal))) => driver::nvidia::open(ordinal.into()),
            _ => {
                let message = format!("`{name}` is not one of gpu, amd:N, nvidia:N, cpu and cpu:TARGET");
                Err(Error::new(ErrorKind::NoDevice, message))
            }
        };
        opened.map(Self::new)
    }

    /// Starts a CPU device with this `waveport` program, as this AMD target.
    pub fn open_cpu(program: impl AsRef<OsStr>, architecture: &str) -> Result<Self> {
        driver::cpu::open(program.as_ref(), architecture).map(Self::new)
    }

    /// What it is.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.opened.info
    }

    /// Loads an output folder or its `manifest.json`, or a bare `.hsaco`, `.hipfb` or `.ptx` file, and picks the code
    /// that this device runs. The CPU device takes only a folder, with its `.hip` files.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Module> {
        Module::load(self, path.as_ref())
    }

    /// A new buffer with a copy of `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let buffer = Buffer::allocate(self, data.len())?;
        buffer.write(0, data).map(|()| buffer)
    }

    /// A new buffer of `len` elements whose bytes are zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::allocate(self, len)?.zeroed()
    }

    /// A new stream.
    pub fn stream(&self) -> Result<Stream> {
        Ok(Stream { device: self.clone(), handle: self.driver().create_stream()? })
    }

    /// The stream that [`Kernel::launch`](crate::Kernel::launch) submits to.
    pub fn default_stream(&self) -> Stream {
        Stream { device: self.clone(), handle: DEFAULT_STREAM }
    }

    /// Waits for all its streams.
    pub fn synchronize(&self) -> Result<()> {
        self.driver().synchronize()
    }

    fn new(opened: Opened) -> Self {
        Self(Arc::new(Shared { opened, buffers: Mutex::default() }))
    }

    pub(crate) fn buffers(&self) -> MutexGuard<'_, BTreeMap<u64, u64>> {
        self.0.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The live buffer that an address lies in, or is the end of.
    pub(crate) fn buffer_around(&self, address: u64) -> Option<Range<u64>> {
        let (start, end) = self.buffers().range(..=address).next_back().map(|(&start, &end)| (start, end))?;
        (address <= end).then_some(start..end)
    }

    pub(crate) fn driver(&self) -> &dyn Driver {
        &*self.0.opened.driver
    }

    /// A GPU that is opened twice has one memory. Each CPU device has its own.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || !self.info().is_cpu() && self.info().id == other.info().id
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({}, {})", self.info().id, self.info().architecture)
    }
}
