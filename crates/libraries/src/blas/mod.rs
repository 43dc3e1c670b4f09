//! hipBLAS.

mod call;
mod compact;
mod factorisations;
mod handles;
mod least_squares;
mod products;
mod triangles;
mod vectors;

use crate::Refused;
use std::ffi::{c_int, c_void};

/// A size, a step or a count. Each routine also has a form whose name ends in `_64`, and that takes these with 64 bits.
type Int = c_int;

/// The errors among `hipblasStatus_t`.
#[derive(Clone, Copy)]
enum Status {
    NotInitialized = 1,
    InvalidValue = 3,
    ExecutionFailed = 5,
    NotSupported = 7,
    InvalidEnum = 10,
}

impl From<Refused> for Status {
    fn from(_: Refused) -> Status {
        Status::ExecutionFailed
    }
}

/// `name` is without its prefix.
pub fn entry_point(name: &str) -> Option<*const c_void> {
    let tables = [
        handles::entry_point,
        handles::status_entry_point,
        vectors::entry_point,
        products::entry_point,
        triangles::entry_point,
        compact::entry_point,
        factorisations::entry_point,
        least_squares::entry_point,
    ];
    tables.into_iter().find_map(|table| table(name))
}

/// Defines routines, and the function that finds them by name. Each name comes with the format of its numbers. The first
/// parameter names the [`call::Call`], which stands for the handle.
macro_rules! routines {
    (@body ($call:ident $(, $parameter:ident: $type:ty)* $(,)?) $body:block) => {
        #[allow(clippy::too_many_arguments)]
        fn body($call: &Call, $($parameter: $type),*) -> Result<(), Status> $body
    };
    (@entry $name:ident $format:ident $int:ty, ($call:ident $(, $parameter:ident: $type:ty)* $(,)?)) => {{
        type Int = $int;
        #[allow(clippy::too_many_arguments, clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
        extern "C" fn entry(handle: usize, $($parameter: $type),*) -> std::ffi::c_int {
            let name = concat!("hipblas", stringify!($name));
            let run = |call: Call| body(&call, $($parameter.try_into().map_err(|_| call.lacks("a size of 2^31 or more"))?),*);
            let call = Call::new(name, handle, crate::format::$format, size_of::<Int>());
            call.and_then(run).map_or_else(|status| status as _, |()| 0)
        }
        entry as _
    }};
    ($(fn [$($name:ident: $format:ident),+ $(,)?] $parameters:tt $body:block)*) => {
        pub(super) fn entry_point(name: &str) -> Option<*const std::ffi::c_void> {
            $({
                routines!(@body $parameters $body);
                $(
                    if name == stringify!($name) {
                        return Some(routines!(@entry $name $format std::ffi::c_int, $parameters));
                    }
                    if name.strip_suffix("_64") == Some(stringify!($name)) {
                        return Some(routines!(@entry $name $format i64, $parameters));
                    }
                )+
            })*
            None
        }
    };
}
use routines;
