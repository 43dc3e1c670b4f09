//! `hipError_t`.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};

use super::ffi::Out;
use crate::Error;

macro_rules! statuses {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        /// The errors that the device returns.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(dead_code, reason = "programs ask for the names of errors that they make up themselves")]
        pub(super) enum Status {
            /// No program sees this: the call has done nothing yet, and has to wait.
            Blocked = -1,
            $($name = $code),*
        }

        fn name_and_text(code: c_int) -> (&'static [u8], &'static CStr) {
            match code {
                0 => (b"hipSuccess\0", c"no error"),
                $($code => (concat!("hipError", stringify!($name), "\0").as_bytes(), $text),)*
                _ => (b"hipErrorUnknown\0", c"unknown error"),
            }
        }
    };
}

statuses! {
    InvalidValue = 1, c"invalid argument";
    OutOfMemory = 2, c"out of memory";
    NotInitialized = 3, c"initialization error";
    InvalidConfiguration = 9, c"invalid configuration argument";
    InvalidPitchValue = 12, c"invalid pitch argument";
    InvalidSymbol = 13, c"invalid device symbol";
    InvalidDevicePointer = 17, c"invalid device pointer";
    InvalidMemcpyDirection = 21, c"invalid copy direction for memcpy";
    MissingConfiguration = 52, c"__global__ function call is not configured";
    InvalidDeviceFunction = 98, c"invalid device function";
    NoDevice = 100, c"no ROCm-capable device is detected";
    InvalidDevice = 101, c"invalid device ordinal";
    InvalidImage = 200, c"device kernel image is invalid";
    NoBinaryForGpu = 209, c"no kernel image is available for execution on the device";
    InvalidContext = 201, c"invalid device context";
    UnsupportedLimit = 215, c"limit is not supported on this architecture";
    FileNotFound = 301, c"file not found";
    InvalidHandle = 400, c"invalid resource handle";
    IllegalState = 401, c"the operation cannot be performed in the present state";
    NotFound = 500, c"named symbol not found";
    NotReady = 600, c"device not ready";
    IllegalAddress = 700, c"an illegal memory access was encountered";
    LaunchOutOfResources = 701, c"too many resources requested for launch";
    PeerAccessAlreadyEnabled = 704, c"peer access is already enabled";
    PeerAccessNotEnabled = 705, c"peer access has not been enabled";
    ContextIsDestroyed = 709, c"context is destroyed";
    HostMemoryAlreadyRegistered = 712, c"part or all of the requested memory range is already mapped";
    HostMemoryNotRegistered = 713, c"pointer does not correspond to a registered memory region";
    LaunchFailure = 719, c"unspecified launch failure";
    CooperativeLaunchTooLarge = 720, c"too many blocks in cooperative launch";
    NotSupported = 801, c"operation not supported";
    StreamCaptureInvalidated = 901, c"operation failed due to a previous error during capture";
    StreamCaptureUnmatched = 903, c"the capture was not initiated in this stream";
    StreamCaptureUnjoined = 904, c"capturing stream has unjoined work";
    CapturedEvent = 907, c"operation not permitted on an event last recorded in a capturing stream";
    StreamCaptureImplicit = 906, c"operation would make the legacy stream depend on a capturing blocking stream";
    StreamCaptureUnsupported = 900, c"operation not permitted when stream is capturing";
    GraphExecUpdateFailure = 910, c"the graph update was not performed because it included changes which violated constraints specific to instantiated graph update";
}

impl From<Error> for Status {
    fn from(error: Error) -> Status {
        match error {
            Error::InvalidImage(_) => Status::InvalidImage,
            Error::WrongArch { .. } => Status::NoBinaryForGpu,
            Error::OutOfMemory(_) => Status::OutOfMemory,
            Error::InvalidShape(_) => Status::InvalidConfiguration,
            Error::ExceedsLaunchBounds { .. } | Error::Fault(_) => Status::LaunchFailure,
            Error::CooperativeLaunchTooLarge { .. } => Status::CooperativeLaunchTooLarge,
            Error::InvalidPointer(_)
            | Error::InvalidAccess(_)
            | Error::TooMuchLds { .. }
            | Error::InvalidArguments(_) => Status::InvalidValue,
        }
    }
}

thread_local! {
    /// Each call replaces it, also one that succeeds, as in ROCm 6.
    static LAST_ERROR: Cell<c_int> = const { Cell::new(0) };
}

/// The code that a call returns.
pub(super) fn conclude(result: Result<(), Status>) -> c_int {
    let code = result.map_or_else(|status| status as c_int, |()| 0);
    LAST_ERROR.set(if result == Err(Status::NotReady) { 0 } else { code });
    code
}

pub(super) fn entry_point(name: &str) -> Option<*const c_void> {
    extern "C" fn take() -> c_int {
        LAST_ERROR.take()
    }
    extern "C" fn peek() -> c_int {
        LAST_ERROR.get()
    }
    extern "C" fn error_name(code: c_int) -> *const u8 {
        name_and_text(code).0.as_ptr()
    }
    extern "C" fn error_text(code: c_int) -> *const c_char {
        name_and_text(code).1.as_ptr()
    }
    extern "C" fn store_name(code: c_int, out: Out<*const u8>) -> c_int {
        conclude(out.set(error_name(code)))
    }
    extern "C" fn store_text(code: c_int, out: Out<*const c_char>) -> c_int {
        conclude(out.set(error_text(code)))
    }
    Some(match name {
        "hipDrvGetErrorName" => store_name as _,
        "hipDrvGetErrorString" => store_text as _,
        "hipGetLastError" | "hipExtGetLastError" => take as _,
        "hipPeekAtLastError" => peek as _,
        "hipGetErrorName" => error_name as _,
        "hipGetErrorString" => error_text as _,
        _ => return None,
    })
}
