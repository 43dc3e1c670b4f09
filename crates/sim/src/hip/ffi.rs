//! The pointers that a program passes to HIP.
//!
//! These types have no constructors: a value exists only as an argument of an entry point, where HIP's
//! contract with the caller says what it points to. That contract is the reason for every `unsafe` here.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;

use super::Status;
use crate::memory::backing;

/// Defines entry points, and the function that finds them by name. The first parameter names the
/// runtime. Where several names share a body, it ignores the arguments that only some of them have.
macro_rules! hip_api {
    ($(fn $($name:ident)|+ ($runtime:tt $(, $parameter:ident: $type:ty)* $(,)?) $body:block)*) => {
        pub(super) fn entry_point(name: &str) -> Option<*const std::ffi::c_void> {
            $(
                if $(name == stringify!($name))||+ {
                    #[allow(clippy::too_many_arguments)]
                    extern "C" fn entry($($parameter: $type),*) -> std::ffi::c_int {
                        $crate::hip::enter(|$runtime: &mut $crate::hip::Runtime| $body)
                    }
                    return Some(entry as _);
                }
            )*
            None
        }
    };
}
pub(super) use hip_api;

/// Where a call stores a result.
#[repr(transparent)]
pub(super) struct Out<T>(*mut T);

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

impl<T> Out<T> {
    /// For an argument that the call also reads.
    pub fn as_input(self) -> In<T> {
        In(self.0)
    }

    /// What lies `offset` bytes into it, which must be a `U` by HIP's declaration.
    pub fn part<U>(self, offset: usize) -> Out<U> {
        Out(if self.0.is_null() { self.0 } else { self.0.wrapping_byte_add(offset) }.cast())
    }

    pub fn set(&self, value: T) -> Result<(), Status> {
        if self.0.is_null() {
            return Err(Status::InvalidValue);
        }
        // SAFETY: the caller passes null or room for a `T`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    pub fn set_if_wanted(&self, value: T) {
        let _ = self.set(value);
    }
}

impl Out<usize> {
    /// Without an array, `count` gets the number of handles. With one, it says how many fit, and the rest are null.
    pub fn set_handles(self, count: Out<usize>, handles: &[usize]) -> Result<(), Status> {
        if self.0.is_null() {
            return count.set(handles.len());
        }
        let room = count.as_input().at(0)?;
        for index in 0..room {
            Out(self.0.wrapping_add(index)).set(handles.get(index).copied().unwrap_or(0))?;
        }
        count.set(room.min(handles.len()))
    }
}

impl Out<u8> {
    /// For an argument whose type another argument tells.
    pub fn cast<T>(&self) -> Out<T> {
        Out(self.0.cast())
    }

    /// Stores as much of `text` as fits beside a terminator.
    pub fn set_text(&self, text: &str, capacity: c_int) -> Result<(), Status> {
        let room = usize::try_from(capacity)
            .ok()
            .and_then(|room| room.checked_sub(1))
            .ok_or(Status::InvalidValue)?;
        let mut bytes = text.bytes().take(room).chain([0]).enumerate();
        bytes.try_for_each(|(index, byte)| Out(self.0.wrapping_add(index)).set(byte))
    }
}

/// A value or an array that a call reads.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// `index` must be within what HIP documents for the argument.
    pub fn at(self, index: usize) -> Result<T, Status> {
        // SAFETY: the caller passes null or an array of that length.
        (!self.is_null()).then(|| unsafe { self.0.add(index).read_unaligned() }).ok_or(Status::InvalidValue)
    }

    pub fn list(self, count: usize) -> Result<Vec<T>, Status> {
        (0..count).map(|index| self.at(index)).collect()
    }
}

impl In<*mut u8> {
    pub fn out_at(self, index: usize) -> Result<Out<u8>, Status> {
        self.at(index).map(Out)
    }
}

impl In<u8> {
    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// `count` must be within what HIP documents for the argument.
    pub fn bytes(self, count: usize) -> Result<Vec<u8>, Status> {
        // SAFETY: the caller passes null or that many bytes.
        (!self.is_null())
            .then(|| unsafe { std::slice::from_raw_parts(self.0, count) }.to_vec())
            .ok_or(Status::InvalidValue)
    }

    pub fn text(self) -> Result<Vec<u8>, Status> {
        // SAFETY: the caller passes null or a terminated string.
        let read = || unsafe { CStr::from_ptr(self.0.cast::<c_char>()) }.to_bytes().to_vec();
        (!self.is_null()).then(read).ok_or(Status::InvalidValue)
    }

    pub fn name(self) -> Result<String, Status> {
        Ok(String::from_utf8_lossy(&self.text()?).into_owned())
    }

    pub fn word(self, index: usize) -> Result<u32, Status> {
        In(self.0.cast::<u32>()).at(index)
    }

    pub fn size(self) -> Result<usize, Status> {
        In(self.0.cast::<usize>()).at(0)
    }
}

/// A function that the program wants called in stream order.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Callback(usize);

impl Callback {
    pub fn checked(self) -> Result<Self, Status> {
        if self.0 == 0 { Err(Status::InvalidValue) } else { Ok(self) }
    }

    /// With a stream it is a `hipStreamCallback_t`, and without one a `hipHostFn_t`.
    pub fn call(self, stream: Option<usize>, data: usize) {
        type WithStream = Option<extern "C" fn(usize, c_int, usize)>;
        type Plain = Option<extern "C" fn(usize)>;
        // SAFETY: the caller passed null or a function of the type that goes with the entry point.
        unsafe {
            match stream {
                Some(stream) => {
                    transmute::<usize, WithStream>(self.0).map(|function| function(stream, 0, data))
                }
                None => transmute::<usize, Plain>(self.0).map(|function| function(data)),
            }
        };
    }
}

/// Copies between two ranges, each of which is inside a live allocation or is the caller's own memory.
pub(super) fn copy(to: u64, from: u64, bytes: u64) {
    // SAFETY: device ranges have been checked, and the caller vouches for host ones.
    unsafe { std::ptr::copy(backing(from), backing(to), bytes as usize) }
}
