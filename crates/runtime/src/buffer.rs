//! Typed device memory.

use crate::argument::{Kind, Number, Sealed};
use crate::module::Loaded;
use crate::stream::same_device;
use crate::{Device, Error, ErrorKind, Result};
use bytemuck::{Pod, Zeroable};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// An array in a device's memory. Dropping it waits for the device, and frees it.
///
/// A copy to or from it comes after all the work that has been submitted to any stream, and before all later work.
pub struct Buffer<T> {
    device: Device,
    address: Pointer,
    len: usize,
    /// The code that owns the memory, if it is a variable.
    owner: Option<Arc<Loaded>>,
    elements: PhantomData<fn() -> T>,
}

/// An address on a device: for a field of a struct, a place within a buffer, or null. It keeps no buffer alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Pointer(u64);

impl Pointer {
    /// C++'s `nullptr`.
    pub const NULL: Self = Self(0);
}

impl<T: Pod> Buffer<T> {
    /// With whatever the memory holds.
    pub(crate) fn allocate(device: &Device, len: usize) -> Result<Self> {
        let too_large = || Error::new(ErrorKind::OutOfMemory, format!("cannot allocate {len} elements"));
        let bytes = len.checked_mul(size_of::<T>()).ok_or_else(too_large)?;
        // A spare byte keeps one buffer's end from being the start of the next. The CPU device leaves gaps itself.
        let padded = bytes.saturating_add(usize::from(!device.info().is_cpu()));
        let address = if bytes == 0 { 0 } else { device.driver().allocate(padded)? };
        Ok(Self::at(device, address, len, None))
    }

    pub(crate) fn variable(owner: &Arc<Loaded>, address: u64, len: usize) -> Self {
        Self::at(&owner.device, address, len, Some(Arc::clone(owner)))
    }

    fn at(device: &Device, address: u64, len: usize, owner: Option<Arc<Loaded>>) -> Self {
        device.buffers().insert(address, address + (len * size_of::<T>()) as u64);
        Self { device: device.clone(), address: Pointer(address), len, owner, elements: PhantomData }
    }

    pub(crate) fn zeroed(self) -> Result<Self> {
        if self.address != Pointer::NULL {
            self.device.driver().zero(self.address.0, self.len * size_of::<T>())?;
        }
        Ok(self)
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The address of the element at `index`, which may be one past the last.
    pub fn pointer(&self, index: usize) -> Result<Pointer> {
        self.place(index, 0).map(Pointer)
    }

    /// Copies `data` to the elements from `start` on.
    pub fn write(&self, start: usize, data: &[T]) -> Result<()> {
        let address = self.place(start, data.len())?;
        if size_of_val(data) == 0 {
            Ok(())
        } else {
            self.device.driver().write(address, bytemuck::cast_slice(data))
        }
    }

    /// Fills `data` with the elements from `start` on.
    pub fn read(&self, start: usize, data: &mut [T]) -> Result<()> {
        let address = self.place(start, data.len())?;
        if size_of_val(data) == 0 {
            return Ok(());
        }
        self.device.driver().read(address, bytemuck::cast_slice_mut(data))
    }

    /// Copies all of `other`, which is on the same device, to its first elements.
    pub fn copy_from(&self, other: &Self) -> Result<()> {
        same_device(&self.device, &other.device, "buffer")?;
        match (self.place(0, other.len)?, other.len * size_of::<T>()) {
            (_, 0) => Ok(()),
            (address, bytes) => self.device.driver().copy(address, other.address.0, bytes),
        }
    }

    /// A copy of all its elements.
    pub fn download(&self) -> Result<Vec<T>> {
        let mut data = vec![T::zeroed(); self.len];
        self.read(0, &mut data).map(|()| data)
    }

    fn place(&self, start: usize, count: usize) -> Result<u64> {
        if start.checked_add(count).is_none_or(|end| end > self.len) {
            let message = format!("{count} elements at {start} do not lie in a buffer of {}", self.len);
            return Err(Error::new(ErrorKind::Argument, message));
        }
        Ok(self.address.0 + (start * size_of::<T>()) as u64)
    }
}

impl<T: Pod> Sealed for Buffer<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(&self.address)
    }

    fn kind(&self) -> Kind<'_> {
        Kind::Buffer { element: Number::of::<T>(), bytes: self.len * size_of::<T>(), device: &self.device }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} elements at {:#x} on {})", self.len, self.address.0, self.device.info().id)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.device.buffers().remove(&self.address.0);
        if self.owner.is_none() && self.address != Pointer::NULL {
            // A kernel may still be using it. Its fault, if it has one, stays for the next call to report.
            let _ = self.device.synchronize();
            let _ = self.device.driver().free(self.address.0);
        }
    }
}
