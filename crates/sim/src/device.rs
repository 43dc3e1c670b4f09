//! The device as Rust sees it: memory, modules and launches.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use waveport_ir::demangled;

use crate::code::{KernelInfo, Program};
use crate::config::{COMPUTE_UNITS, MAX_THREADS_PER_BLOCK};
use crate::exec::launch::{self, Launch};
use crate::exec::registers::Lanes;
use crate::exec::sanitizer::Footprint;
use crate::exec::{GridRun, Halt, Outcome, Stall, Watchdog};
use crate::memory::{Allocation, Memory, MemoryKind, Region, WriterId};
use crate::{Access, Config, Error, Fault, LaunchShape, Stats, decode};

/// A GPU simulated on the CPU. Work is complete when the call that asks for it returns.
pub struct Device {
    pub(crate) config: Config,
    pub(crate) memory: Memory,
    /// The workers beside the calling thread.
    helpers: Option<rayon::ThreadPool>,
    pub(crate) watchdog: Option<Watchdog>,
    stats: Stats,
    pub(crate) library_calls: u64,
    /// Kernels in the order of their first launches, which is how [`WriterId`] numbers them.
    pub(crate) launched: Vec<Arc<str>>,
    /// The symbols of the kernels that a hosted program has registered and not launched.
    pub(crate) unlaunched: BTreeSet<String>,
    /// The first read of unset device memory by each kernel that made one.
    pub(crate) unset_reads: Vec<Fault>,
    /// What the sanitizer has found, and the memory that has been used, since the runtime last took them.
    pub(crate) flaws: Vec<Fault>,
    pub(crate) footprint: Footprint,
    /// Whether any loaded code contracts a multiply and an add, or adds floats atomically.
    pub(crate) rounds_freely: bool,
    output: Vec<u8>,
}

/// Device code that has been loaded, with its variables.
#[derive(Clone)]
pub struct Module {
    program: Arc<Program>,
    pub(crate) variables: Vec<Arc<Region>>,
}

/// A kernel of a [`Module`].
#[derive(Clone)]
pub struct Kernel {
    program: Arc<Program>,
    index: usize,
    name: Arc<str>,
}

/// A launch that has begun.
pub(crate) struct Running {
    inputs: Inputs,
    grid: GridRun,
}

struct Inputs {
    kernel: Kernel,
    kernel_number: usize,
    shape: LaunchShape,
    instructions_left: u64,
    constants: Vec<u8>,
    thread_ids: Vec<[Lanes<u32>; 3]>,
    reachable_devices: u64,
}

/// How far a piece of work has come.
pub(crate) enum Advance {
    Done,
    /// It could go on.
    Unfinished,
    Stalled(Stall),
}

impl Device {
    /// A device with no memory in use and no modules.
    pub fn new(config: Config) -> Device {
        Device::tracking_writers(config, false)
    }

    pub(crate) fn tracking_writers(config: Config, tracks_writers: bool) -> Device {
        let memory = Memory::new(&config, tracks_writers);
        let workers =
            config.workers.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        // If threads cannot be started, the calling thread does all the work.
        let helpers = (workers > 1 && !config.sanitizes)
            .then(|| rayon::ThreadPoolBuilder::new().num_threads(workers - 1).build().ok())
            .flatten();
        Device {
            stats: Stats::new(&config),
            config,
            memory,
            helpers,
            watchdog: None,
            library_calls: 0,
            launched: Vec::new(),
            unlaunched: BTreeSet::new(),
            unset_reads: Vec::new(),
            flaws: Vec::new(),
            footprint: Footprint::default(),
            rounds_freely: false,
            output: Vec::new(),
        }
    }

    /// What the device stands in for.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// How many compute units it reports.
    pub fn compute_units(&self) -> u32 {
        COMPUTE_UNITS
    }

    /// The most memory that can be allocated, which is the host's.
    pub fn memory_bytes(&self) -> u64 {
        self.memory.capacity
    }

    /// Loads AMDGPU LLVM IR, as bitcode or text, with AMD's device libraries linked in.
    ///
    /// Under AMD's meaning, the device optimises it at `-O3`. Give it IR that has not been optimised yet (clang's `-O3 -Xclang
    /// -disable-llvm-passes`): once `printf`, `assert` or `malloc` is inlined, the device cannot provide it.
    pub fn load_module(&mut self, image: &[u8]) -> Result<Module, Error> {
        let (program, variables) = decode::decode(image, &self.config, &self.memory)?;
        self.rounds_freely |= program.rounds_freely;
        Ok(Module { program: Arc::new(program), variables })
    }

    /// Allocates device memory, filled with a poison pattern, and returns its address.
    pub fn allocate(&mut self, bytes: u64) -> Result<u64, Error> {
        Ok(self.memory.allocate(Allocation::new(MemoryKind::Device, bytes), true)?.allocation.address)
    }

    /// Frees what [`allocate`](Self::allocate) returned.
    pub fn free(&mut self, address: u64) -> Result<(), Error> {
        self.memory.free(address, Vec::new(), |allocation| allocation.kind == MemoryKind::Device)
    }

    /// Copies from the host to device memory.
    pub fn write(&mut self, address: u64, data: &[u8]) -> Result<(), Error> {
        if let Some(region) = self.region(Access { address, bytes: data.len() as u64, writes: true })? {
            region.write(address, data);
            region.set_writer(address, data.len(), WriterId::HOST);
        }
        Ok(())
    }

    /// Copies from device memory to the host.
    pub fn read(&self, address: u64, data: &mut [u8]) -> Result<(), Error> {
        if let Some(region) = self.region(Access { address, bytes: data.len() as u64, writes: false })? {
            region.read(address, data);
        }
        Ok(())
    }

    fn region(&self, access: Access) -> Result<Option<Arc<Region>>, Error> {
        (access.bytes > 0).then(|| self.memory.check(access).map_err(Error::InvalidAccess)).transpose()
    }

    /// Runs a kernel to its end. `arguments` has the bytes of each parameter; a pointer is its address.
    pub fn launch(&mut self, kernel: &Kernel, shape: LaunchShape, arguments: &[&[u8]]) -> Result<(), Error> {
        let (mut running, mut idle_since) = (self.start(kernel, shape, arguments, u64::MAX)?, Instant::now());
        while let Advance::Stalled(stall) = self.advance(&mut running, None)? {
            if stall.has_progressed {
                idle_since = Instant::now();
            }
            if !stall.may_end_by_itself || idle_since.elapsed() > Stall::PATIENCE {
                return self.abandon(&mut running, stall);
            }
        }
        Ok(())
    }

    /// Nothing runs until [`Self::advance`] is called.
    pub(crate) fn start(
        &mut self,
        kernel: &Kernel,
        shape: LaunchShape,
        arguments: &[&[u8]],
        reachable_devices: u64,
    ) -> Result<Running, Error> {
        self.check_shape(kernel, &shape)?;
        kernel.check_arguments(arguments)?;
        self.unlaunched.remove(&kernel.info().symbol);
        let used = self.stats.wavefront_instructions();
        let inputs = Inputs {
            kernel: kernel.clone(),
            kernel_number: self.number_of(&kernel.name),
            shape,
            instructions_left: self
                .config
                .instruction_limit
                .map_or(u64::MAX, |limit| limit.saturating_sub(used)),
            constants: launch::constants(kernel.info(), &shape, arguments),
            thread_ids: launch::thread_ids(&shape, self.config.target.wavefront_size() as usize),
            reachable_devices,
        };
        Ok(Running { inputs, grid: GridRun::default() })
    }

    pub(crate) fn advance(
        &mut self,
        running: &mut Running,
        deadline: Option<Instant>,
    ) -> Result<Advance, Error> {
        match running.grid.advance(&self.launch_of(&running.inputs), self.helpers.as_ref(), deadline) {
            Halt::Ended(outcome) => self.conclude(&running.inputs.kernel, *outcome).map(|()| Advance::Done),
            Halt::Preempted => Ok(Advance::Unfinished),
            Halt::Stalled(stall) => Ok(Advance::Stalled(stall)),
        }
    }

    /// Ends a launch that waits in vain, and returns its fault.
    pub(crate) fn abandon(&mut self, running: &mut Running, stall: Stall) -> Result<(), Error> {
        let outcome = running.grid.outcome(&self.launch_of(&running.inputs), Some(stall.fault));
        self.conclude(&running.inputs.kernel, outcome)
    }

    pub(crate) fn helper_threads(&self) -> usize {
        self.helpers.as_ref().map_or(0, rayon::ThreadPool::current_num_threads)
    }

    fn launch_of<'d>(&'d self, inputs: &'d Inputs) -> Launch<'d> {
        Launch {
            config: &self.config,
            memory: &self.memory,
            watchdog: self.watchdog.as_ref(),
            program: &inputs.kernel.program,
            kernel: inputs.kernel.info(),
            kernel_name: &inputs.kernel.name,
            kernel_number: inputs.kernel_number,
            shape: inputs.shape,
            instructions_left: inputs.instructions_left,
            wavefront_size: self.config.target.wavefront_size() as usize,
            constants: &inputs.constants,
            thread_ids: &inputs.thread_ids,
            reachable_devices: inputs.reachable_devices,
        }
    }

    fn conclude(&mut self, kernel: &Kernel, outcome: Outcome) -> Result<(), Error> {
        self.stats.add_launch(&kernel.name, &outcome.counts);
        self.output.extend(outcome.output);
        self.flaws.extend(outcome.flaws);
        self.footprint.append(outcome.footprint);
        let is_new = |read: &Fault| self.unset_reads.iter().all(|known| known.kernel != read.kernel);
        self.unset_reads.extend(outcome.unset_read.map(|read| *read).filter(is_new));
        outcome.fault.map_or(Ok(()), |fault| Err(fault.into()))
    }

    fn number_of(&mut self, kernel: &str) -> usize {
        self.launched.iter().position(|name| **name == *kernel).unwrap_or_else(|| {
            self.launched.push(kernel.into());
            self.launched.len() - 1
        })
    }

    /// A library's function writes as a kernel with its name, whose number this returns.
    pub(crate) fn begin_library_call(&mut self, function: &str) -> usize {
        self.library_calls += 1;
        self.number_of(function)
    }

    /// The checks of HIP's runtime, in its order.
    pub(crate) fn check_shape(&self, kernel: &Kernel, shape: &LaunchShape) -> Result<(), Error> {
        let LaunchShape { grid, block, .. } = *shape;
        let invalid = |why: &str| Err(Error::InvalidShape(format!("grid {grid}, block {block}: {why}")));
        if grid
            .axes()
            .into_iter()
            .zip(block.axes())
            .any(|(blocks, threads)| blocks.checked_mul(threads).is_none())
        {
            return invalid("an axis has more than 2^32 - 1 threads");
        }
        let (blocks, threads) = (grid.count(), block.count());
        if blocks == 0 || threads == 0 {
            return invalid("a dimension is 0");
        }
        let lds_bytes = shape.dynamic_lds_bytes.saturating_add(kernel.static_lds_bytes().into());
        if lds_bytes > self.config.lds_bytes.into() {
            return Err(Error::TooMuchLds { bytes: lds_bytes, limit: self.config.lds_bytes });
        }
        if threads > MAX_THREADS_PER_BLOCK.into() {
            return invalid("a block has at most 1024 threads");
        }
        if threads > kernel.max_threads().into() {
            return Err(Error::ExceedsLaunchBounds { threads, limit: kernel.max_threads() });
        }
        let limit = u64::from(COMPUTE_UNITS * self.config.blocks_per_compute_unit(threads as u32, lds_bytes));
        if shape.cooperative && blocks > limit {
            return Err(Error::CooperativeLaunchTooLarge { blocks, limit });
        }
        Ok(())
    }

    /// What kernels have printed since the last call.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.output)
    }

    /// Counts of everything that has run.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}

impl Module {
    /// The kernel with this symbol: its mangled name, or its plain one if it is `extern "C"`.
    pub fn kernel(&self, symbol: &str) -> Option<Kernel> {
        let index = self.program.kernels.iter().position(|kernel| kernel.symbol == symbol)?;
        Some(Kernel { program: self.program.clone(), index, name: demangled(symbol).into() })
    }

    /// The `__device__` or `__constant__` variable with this symbol.
    pub fn variable(&self, symbol: &str) -> Option<&Allocation> {
        self.variables
            .iter()
            .map(|region| &region.allocation)
            .find(|variable| variable.name.as_deref() == Some(symbol))
    }
}

impl Kernel {
    fn info(&self) -> &KernelInfo {
        &self.program.kernels[self.index]
    }

    /// The demangled name, without parameters.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where each parameter lies when the arguments are packed into one buffer.
    pub fn parameters(&self) -> &[Range<usize>] {
        &self.info().parameters
    }

    /// The most threads that its launch bounds allow in a block.
    pub fn max_threads(&self) -> u32 {
        self.info().max_threads
    }

    /// The size of its `__shared__` variables.
    pub fn static_lds_bytes(&self) -> u32 {
        self.info().static_lds_bytes
    }

    pub(crate) fn frame_bytes(&self) -> u32 {
        self.program.functions[self.info().function].frame_bytes
    }

    fn check_arguments(&self, arguments: &[&[u8]]) -> Result<(), Error> {
        let (name, parameters) = (self.name(), self.parameters());
        if arguments.len() != parameters.len() {
            return Err(Error::InvalidArguments(format!(
                "`{name}` takes {}, not {}",
                parameters.len(),
                arguments.len()
            )));
        }
        let mut sizes =
            parameters.iter().map(Range::len).zip(arguments.iter().map(|bytes| bytes.len())).enumerate();
        match sizes.find(|(_, (wanted, given))| wanted != given) {
            Some((index, (wanted, given))) => Err(Error::InvalidArguments(format!(
                "argument {index} of `{name}` has {wanted} bytes, not {given}"
            ))),
            None => Ok(()),
        }
    }
}
