//! Handles and their settings, and the copies that need no handle.

use super::Status;
use crate::ffi::{Handles, Pointer, entry_points};
use crate::{RowCopy, runtime};
use std::ffi::{CStr, c_char, c_int, c_void};

#[derive(Clone, Copy, Default)]
pub(super) struct Settings {
    pub stream: usize,
    pointer_mode: c_int,
    math_mode: c_int,
    atomics_mode: c_int,
}

impl Settings {
    pub fn has_scalars_on_device(&self) -> bool {
        self.pointer_mode != 0
    }
}

static HANDLES: Handles<Settings> = Handles::new();

pub(super) fn settings(handle: usize) -> Result<Settings, Status> {
    HANDLES.with(handle, |settings| *settings).ok_or(Status::NotInitialized)
}

/// Each mode has two values. For the math mode these are the default and XF32: hipBLAS declares more, and refuses them.
fn set_mode(handle: usize, mode: c_int, field: fn(&mut Settings) -> &mut c_int) -> Result<(), Status> {
    if !matches!(mode, 0 | 1) {
        return Err(Status::InvalidEnum);
    }
    HANDLES.with(handle, |settings| *field(settings) = mode).ok_or(Status::NotInitialized)
}

/// One end of a copy. The step is from one column of a matrix to the next, or from one element of a vector.
struct Spaced(u64, c_int);

fn copy(
    rows: c_int,
    columns: c_int,
    size: c_int,
    from: Spaced,
    to: Spaced,
    stream: Option<usize>,
) -> Result<(), Status> {
    let (Spaced(from, from_step), Spaced(to, to_step)) = (from, to);
    if rows < 0 || columns < 0 || size <= 0 || from_step.min(to_step) < rows.max(1) {
        return Err(Status::InvalidValue);
    }
    let bytes = |elements: c_int| elements as u64 * size as u64;
    // A dense copy is one row, and so one transfer.
    let (width, lines) = if from_step == rows && to_step == rows {
        (bytes(rows) * columns as u64, 1)
    } else {
        (bytes(rows), columns as u64)
    };
    let pitch = |step: c_int| bytes(step).max(width);
    let copy =
        RowCopy { to, to_pitch: pitch(to_step), from, from_pitch: pitch(from_step), width, rows: lines };
    Ok(runtime()?.copy(copy, stream)?)
}

entry_points! {
    fn Create(handle: Pointer) {
        runtime().map_err(|_| Status::NotInitialized)?;
        handle.set(HANDLES.add(Settings { atomics_mode: 1, ..Settings::default() })).ok_or(Status::InvalidValue)
    }

    // hipBLASLt serves only some GPUs, and a port then does without it.
    fn LtCreate() {
        Err(Status::NotSupported)
    }

    fn Destroy(handle: usize) {
        HANDLES.remove(handle).map(drop).ok_or(Status::NotInitialized)
    }

    fn SetStream(handle: usize, stream: usize) {
        HANDLES.with(handle, |settings| settings.stream = stream).ok_or(Status::NotInitialized)
    }

    fn GetStream(handle: usize, stream: Pointer) {
        stream.set(settings(handle)?.stream).ok_or(Status::InvalidValue)
    }

    fn SetPointerMode(handle: usize, mode: c_int) {
        set_mode(handle, mode, |settings| &mut settings.pointer_mode)
    }

    fn GetPointerMode(handle: usize, mode: Pointer) {
        mode.set(settings(handle)?.pointer_mode).ok_or(Status::InvalidValue)
    }

    fn SetMathMode(handle: usize, mode: c_int) {
        settings(handle)?;
        set_mode(handle, mode, |settings| &mut settings.math_mode).map_err(|_| Status::NotSupported)
    }

    fn GetMathMode(handle: usize, mode: Pointer) {
        mode.set(settings(handle)?.math_mode).ok_or(Status::InvalidValue)
    }

    fn SetAtomicsMode(handle: usize, mode: c_int) {
        set_mode(handle, mode, |settings| &mut settings.atomics_mode)
    }

    fn GetAtomicsMode(handle: usize, mode: Pointer) {
        mode.set(settings(handle)?.atomics_mode).ok_or(Status::InvalidValue)
    }

    fn SetVector | GetVector(n: c_int, size: c_int, from: u64, from_step: c_int, to: u64, to_step: c_int) {
        copy(1, n, size, Spaced(from, from_step), Spaced(to, to_step), None)
    }

    fn SetVectorAsync | GetVectorAsync(
        n: c_int, size: c_int, from: u64, from_step: c_int, to: u64, to_step: c_int, stream: usize,
    ) {
        copy(1, n, size, Spaced(from, from_step), Spaced(to, to_step), Some(stream))
    }

    fn SetMatrix | GetMatrix(m: c_int, n: c_int, size: c_int, from: u64, from_step: c_int, to: u64, to_step: c_int) {
        copy(m, n, size, Spaced(from, from_step), Spaced(to, to_step), None)
    }

    fn SetMatrixAsync | GetMatrixAsync(
        m: c_int, n: c_int, size: c_int, from: u64, from_step: c_int, to: u64, to_step: c_int, stream: usize,
    ) {
        copy(m, n, size, Spaced(from, from_step), Spaced(to, to_step), Some(stream))
    }
}

pub(super) fn status_entry_point(name: &str) -> Option<*const c_void> {
    const NAMES: [&CStr; 12] = [
        c"HIPBLAS_STATUS_SUCCESS",
        c"HIPBLAS_STATUS_NOT_INITIALIZED",
        c"HIPBLAS_STATUS_ALLOC_FAILED",
        c"HIPBLAS_STATUS_INVALID_VALUE",
        c"HIPBLAS_STATUS_MAPPING_ERROR",
        c"HIPBLAS_STATUS_EXECUTION_FAILED",
        c"HIPBLAS_STATUS_INTERNAL_ERROR",
        c"HIPBLAS_STATUS_NOT_SUPPORTED",
        c"HIPBLAS_STATUS_ARCH_MISMATCH",
        c"HIPBLAS_STATUS_HANDLE_IS_NULLPTR",
        c"HIPBLAS_STATUS_INVALID_ENUM",
        c"HIPBLAS_STATUS_UNKNOWN",
    ];
    extern "C" fn name_of(status: c_int) -> *const c_char {
        NAMES[(status as usize).min(NAMES.len() - 1)].as_ptr()
    }
    (name == "StatusToString").then_some(name_of as _)
}
