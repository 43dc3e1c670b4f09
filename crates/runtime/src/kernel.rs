//! Launches, and the checks that come first.

use crate::argument::{Expected, Kind};
use crate::driver::{Function, Handle};
use crate::module::Loaded;
use crate::stream::{DEFAULT_STREAM, same_device};
use crate::{Argument, Buffer, Error, ErrorKind, Instruction, Result, Stream};
use bytemuck::Pod;
use std::sync::Arc;

/// A size in x, y and z. It is made from one number, or from an array of two or three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim3([u32; 3]);

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self([x, 1, 1])
    }
}

impl From<[u32; 2]> for Dim3 {
    fn from([x, y]: [u32; 2]) -> Self {
        Self([x, y, 1])
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from(size: [u32; 3]) -> Self {
        Self(size)
    }
}

/// What stands between `<<<` and `>>>`, but for the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

impl Shape {
    /// With no dynamic shared memory.
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        Self { grid: grid.into().0, block: block.into().0, shared_bytes: 0 }
    }

    /// The same with so many bytes of `extern __shared__` memory.
    pub fn with_shared_bytes(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }
}

/// A kernel that is ready to launch. It keeps its code on the device.
#[derive(Clone, Debug)]
pub struct Kernel {
    code: Arc<Loaded>,
    function: Function,
    instruction: Instruction,
    expected: Vec<Expected>,
}

impl Kernel {
    pub(crate) fn new(code: Arc<Loaded>, instruction: &Instruction) -> Result<Self> {
        let function = code.device.driver().function(code.handle, &instruction.symbol)?;
        let expected = instruction.parameters.iter().map(Expected::of).collect();
        Ok(Self { code, function, instruction: instruction.clone(), expected })
    }

    /// What its launches are checked against.
    pub fn instruction(&self) -> &Instruction {
        &self.instruction
    }

    /// Submits it to the default stream. A GPU runs it while the host goes on.
    pub fn launch(&self, shape: Shape, arguments: &[&dyn Argument]) -> Result<()> {
        self.submit(DEFAULT_STREAM, shape, arguments)
    }

    /// Submits it to `stream`.
    pub fn launch_on(&self, stream: &Stream, shape: Shape, arguments: &[&dyn Argument]) -> Result<()> {
        same_device(&self.code.device, &stream.device, "stream")?;
        self.submit(stream.handle, shape, arguments)
    }

    /// A `__device__` or `__constant__` variable of the kernel's file, which must not be `static`. One in a namespace
    /// goes by its mangled name.
    pub fn variable<T: Pod>(&self, name: &str) -> Result<Buffer<T>> {
        let Some((address, bytes)) = self.code.device.driver().variable(self.code.handle, name)? else {
            let message = format!("{} has no variable `{name}`", self.instruction.file);
            return Err(Error::new(ErrorKind::Name, message));
        };
        if bytes.checked_rem(size_of::<T>()) != Some(0) {
            let message = format!("`{name}` has {bytes} bytes, which are not elements of {}", size_of::<T>());
            return Err(Error::new(ErrorKind::Argument, message));
        }
        Ok(Buffer::variable(&self.code, address, bytes / size_of::<T>()))
    }

    fn submit(&self, stream: Handle, shape: Shape, arguments: &[&dyn Argument]) -> Result<()> {
        self.check_arguments(arguments)?;
        if let Some(problem) = self.shape_problem(shape) {
            let message = format!("cannot launch `{}`: {problem}", self.instruction.kernel);
            return Err(Error::new(ErrorKind::Shape, message));
        }
        let launch = |all: &[&dyn Argument]| {
            self.code.device.driver().launch(self.function.handle, shape, stream, all)
        };
        match self.instruction.takes_thread_count {
            true => launch(&[arguments, &[&shape.grid[0].saturating_mul(shape.block[0])]].concat()),
            false => launch(arguments),
        }
    }

    fn check_arguments(&self, arguments: &[&dyn Argument]) -> Result<()> {
        let (kernel, wanted, given) = (&self.instruction.kernel, self.expected.len(), arguments.len());
        let wrong = |message| Err(Error::new(ErrorKind::Argument, message));
        if given != wanted {
            let which = match given < wanted {
                true => format!("{} is missing", self.name_of(given)),
                false => format!("argument {} is one too many", wanted + 1),
            };
            return wrong(format!("`{kernel}` was given {given} arguments, and takes {wanted}: {which}"));
        }
        for (index, (expected, argument)) in self.expected.iter().zip(arguments).enumerate() {
            if let Some(problem) = expected.mismatch(*argument, &self.code.device) {
                return wrong(format!("{} of `{kernel}` {problem}", self.name_of(index)));
            }
        }
        match self.instruction.assumes_distinct_buffers.then(|| self.overlap(arguments)).flatten() {
            Some([first, second]) => {
                let (first, second) = (self.name_of(first), self.name_of(second));
                wrong(format!("`{kernel}` was compiled for distinct buffers, and {first} overlaps {second}"))
            }
            None => Ok(()),
        }
    }

    /// Two pointers into one buffer, of which the kernel writes through at least one. A pointer into no live buffer
    /// may overlap any.
    fn overlap(&self, arguments: &[&dyn Argument]) -> Option<[usize; 2]> {
        let parameters = &self.instruction.parameters;
        let reach = |at: usize| {
            let start = u64::from_ne_bytes(arguments[at].bytes().try_into().ok()?);
            (parameters[at].is_pointer == Some(true) && start != 0).then(|| match arguments[at].kind() {
                Kind::Buffer { bytes, .. } => start..start + bytes as u64,
                _ => self.code.device.buffer_around(start).unwrap_or(0..u64::MAX),
            })
        };
        let mut pairs = (0..arguments.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        pairs.find(|&[first, second]| {
            (parameters[first].is_written || parameters[second].is_written)
                && reach(first).zip(reach(second)).is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
        })
    }

    fn name_of(&self, index: usize) -> String {
        let parameter = &self.instruction.parameters[index];
        match (parameter.name.as_str(), parameter.type_name.as_str()) {
            ("", "") => format!("argument {}", index + 1),
            ("", type_name) => format!("argument {} ({type_name})", index + 1),
            (name, type_name) => format!("argument {} (`{name}`: {type_name})", index + 1),
        }
    }

    fn shape_problem(&self, Shape { grid, block, shared_bytes }: Shape) -> Option<String> {
        let (device, function) = (self.code.device.info(), self.function);
        let exceeds = |size: [u32; 3], limit: [u32; 3]| (0..3).any(|axis| size[axis] > limit[axis]);
        let threads = block.iter().fold(1, |count: u64, &size| count.saturating_mul(size.into()));
        let too_many = |limit: u32, by| format!("a block of {threads} threads exceeds the {limit} that {by}");
        let shared = u64::from(shared_bytes) + u64::from(function.static_shared_bytes);
        Some(if grid.contains(&0) || block.contains(&0) {
            format!("the grid {grid:?} or the block {block:?} is empty")
        } else if threads > device.max_block_threads.into() {
            too_many(device.max_block_threads, "the device allows")
        } else if threads > self.instruction.max_block_threads.into() {
            too_many(self.instruction.max_block_threads, "its launch bounds allow")
        } else if threads > function.max_block_threads.into() {
            too_many(function.max_block_threads, "its registers allow")
        } else if !self.instruction.is_right_for(block) {
            let axis = |size: u32| if size == 0 { "any".to_owned() } else { size.to_string() };
            let describe = |it: &[u32; 3]| format!("[{}]", it.map(axis).join(", "));
            let assumed: Vec<_> = self.instruction.assumed_blocks.iter().map(describe).collect();
            let (assumed, advice) = (assumed.join(" or "), "`--passes none` compiles it for any");
            format!("it was compiled for blocks of {assumed}, and was given {block:?}; {advice}")
        } else if exceeds(block, device.max_block) {
            format!("the block {block:?} exceeds the device's {:?}", device.max_block)
        } else if exceeds(grid, device.max_grid) {
            format!("the grid {grid:?} exceeds the device's {:?}", device.max_grid)
        } else if !device.is_nvidia() && (0..3).any(|axis| grid[axis].checked_mul(block[axis]).is_none()) {
            format!("the grid {grid:?} of blocks {block:?} has 2^32 threads or more on an axis")
        } else if shared > device.max_shared_bytes.into() {
            let (fixed, limit) = (function.static_shared_bytes, device.max_shared_bytes);
            format!(
                "{fixed} bytes of static and {shared_bytes} of dynamic shared memory exceed the device's {limit}"
            )
        } else {
            return None;
        })
    }
}
