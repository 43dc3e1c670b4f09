//! The host's memory, as a program passes it to a library.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// An argument that the library's contract says points to the host's memory, or is null.
///
/// It has no constructor: a value exists only as an argument of an entry point. That contract is the reason for every
/// `unsafe` here.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pointer(u64);

impl Pointer {
    /// For a scalar, which the handle's pointer mode may put on the device.
    pub fn address(self) -> u64 {
        self.0
    }

    /// `bytes` must be within what the library documents for the argument. Null stays null.
    pub fn plus(self, bytes: usize) -> Pointer {
        Pointer(if self.0 == 0 { 0 } else { self.0 + bytes as u64 })
    }

    /// `index` must be within what the library documents for the argument.
    pub fn at<T: Copy>(self, index: usize) -> Option<T> {
        // SAFETY: the caller passes null or an array of that type and length.
        (self.0 != 0).then(|| unsafe { (self.0 as *const T).add(index).read_unaligned() })
    }

    /// `index` must be within what the library documents for the argument.
    pub fn set_at<T>(self, index: usize, value: T) -> Option<()> {
        // SAFETY: the caller passes null or room for an array of that type and length.
        (self.0 != 0).then(|| unsafe { (self.0 as *mut T).add(index).write_unaligned(value) })
    }

    pub fn set<T>(self, value: T) -> Option<()> {
        self.set_at(0, value)
    }
}

/// What a library's handles stand for. They are never reused, so a stale one is always recognised.
pub struct Handles<T>(Mutex<Entries<T>>);

struct Entries<T> {
    made: usize,
    live: BTreeMap<usize, T>,
}

impl<T> Handles<T> {
    pub const fn new() -> Self {
        Handles(Mutex::new(Entries { made: 0, live: BTreeMap::new() }))
    }

    fn lock(&self) -> MutexGuard<'_, Entries<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, value: T) -> usize {
        let mut entries = self.lock();
        entries.made += 1;
        let handle = 0x1000 + 16 * entries.made;
        entries.live.insert(handle, value);
        handle
    }

    pub fn remove(&self, handle: usize) -> Option<T> {
        self.lock().live.remove(&handle)
    }

    pub fn with<R>(&self, handle: usize, visit: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.lock().live.get_mut(&handle).map(visit)
    }
}

/// Defines entry points, and the function that finds them by name. A body returns a `Result` whose error is a status.
macro_rules! entry_points {
    ($(fn $($name:ident)|+ ($($parameter:ident: $type:ty),* $(,)?) $body:block)*) => {
        pub(crate) fn entry_point(name: &str) -> Option<*const std::ffi::c_void> {
            $(
                if $(name == stringify!($name))||+ {
                    #[allow(clippy::too_many_arguments)]
                    fn body($($parameter: $type),*) -> Result<(), Status> $body
                    #[allow(clippy::too_many_arguments)]
                    extern "C" fn entry($($parameter: $type),*) -> std::ffi::c_int {
                        body($($parameter),*).map_or_else(|status| status as _, |()| 0)
                    }
                    return Some(entry as _);
                }
            )*
            None
        }
    };
}
pub(crate) use entry_points;
