//! One call of a routine: its arguments as checked values, and the way of its work to the stream.

use super::Status;
use super::handles::{Settings, settings};
use crate::ffi::Pointer;
use crate::format::{self, Format};
use crate::matrix::{Operation, Triangle};
use crate::view::{Storage, View};
use crate::{Memory, runtime};
use rustfft::num_complex::Complex64;
use std::ffi::c_int;

#[derive(Clone, Copy)]
pub(super) struct Call {
    name: &'static str,
    settings: Settings,
    /// That of its operands, unless arguments give theirs.
    pub format: Format,
    /// That of a position that it returns.
    pub positions: Format,
}

/// A scalar on the host is read at the call, and one on the device when the work runs.
#[derive(Clone, Copy)]
pub(super) enum Scalar {
    Value(Complex64),
    OnDevice(View),
}

impl Scalar {
    pub const ZERO: Scalar = Scalar::Value(Complex64::ZERO);
    pub const ONE: Scalar = Scalar::Value(Complex64::ONE);

    pub fn get(self, memory: &mut dyn Memory) -> Complex64 {
        match self {
            Scalar::Value(value) => value,
            Scalar::OnDevice(view) => view.load(memory).get(0, 0),
        }
    }
}

impl Call {
    pub fn new(name: &'static str, handle: usize, format: Format, size_bytes: usize) -> Result<Call, Status> {
        let positions = if size_bytes == size_of::<i64>() { format::INT64 } else { format::INT32 };
        Ok(Call { name, settings: settings(handle)?, format, positions })
    }

    /// Stops the program for a use of the routine that hipBLAS serves and this device does not.
    pub fn lacks(&self, what: &str) -> Status {
        if let Ok(runtime) = runtime() {
            runtime.unimplemented(format!("`{}` with {what}", self.name));
        }
        Status::NotSupported
    }

    /// The same call, for an argument that is real whatever the operands are.
    pub fn real(&self) -> Call {
        self.of(Format::real(self.format.element))
    }

    pub fn of(&self, format: Format) -> Call {
        Call { format, ..*self }
    }

    /// The same call, for an argument that has this `hipDataType`.
    pub fn of_type(&self, data_type: c_int) -> Result<Call, Status> {
        const FIRST_OF_HIPBLAS: c_int = 150;
        match Format::of_data_type(data_type) {
            Some(format) => Ok(self.of(format)),
            None if data_type >= FIRST_OF_HIPBLAS => Err(self.lacks("the types from before `HIPBLAS_V2`")),
            None => Err(Status::NotSupported),
        }
    }

    pub fn scalar(&self, scalar: Pointer) -> Result<Scalar, Status> {
        if self.settings.has_scalars_on_device() && scalar.address() != 0 {
            return Ok(Scalar::OnDevice(View::single(scalar.address(), self.format)));
        }
        let bytes: Option<Vec<u8>> = (0..self.format.bytes()).map(|index| scalar.at(index)).collect();
        Ok(Scalar::Value(self.format.decode(&bytes.ok_or(Status::InvalidValue)?)))
    }

    /// A routine of level 1 takes a negative length as none.
    pub fn vector(&self, address: u64, length: c_int, step: c_int) -> View {
        View::vector(address, self.format, length.max(0) as usize, step.into())
    }

    /// A vector beside a matrix.
    pub fn column(&self, address: u64, length: c_int, step: c_int) -> Result<View, Status> {
        if length < 0 || step == 0 {
            Err(Status::InvalidValue)
        } else {
            Ok(self.vector(address, length, step))
        }
    }

    pub fn matrix(&self, address: u64, rows: c_int, columns: c_int, pitch: c_int) -> Result<View, Status> {
        if pitch < rows {
            return Err(Status::InvalidValue);
        }
        Ok(View { columns: count(columns)?, column_step: pitch.into(), ..self.column(address, rows, 1)? })
    }

    /// A matrix of which the diagonal is stored, with so many diagonals below and above it.
    pub fn band(
        &self,
        address: u64,
        [rows, columns]: [c_int; 2],
        [below, above]: [c_int; 2],
        pitch: c_int,
    ) -> Result<View, Status> {
        let (below, above) = (count(below)?, count(above)?);
        let whole = self.matrix(address, rows, columns, rows)?;
        if count(pitch)? <= below + above {
            return Err(Status::InvalidValue);
        }
        // The work fills in the zeros.
        const MOST_ELEMENTS: usize = 1 << 28;
        if whole.rows * whole.columns > MOST_ELEMENTS {
            return Err(self.lacks("a band matrix of more than 2^28 places"));
        }
        Ok(View { column_step: pitch.into(), storage: Storage::Band { below, above }, ..whole })
    }

    pub fn packed(&self, address: u64, size: c_int, stored: Triangle) -> Result<View, Status> {
        Ok(View { storage: Storage::Packed(stored), ..self.matrix(address, size, size, size)? })
    }

    /// The matrix that has these rows and columns after the operation.
    pub fn factor(
        &self,
        operation: Operation,
        address: u64,
        rows: c_int,
        columns: c_int,
        pitch: c_int,
    ) -> Result<View, Status> {
        let (rows, columns) = if operation == Operation::Plain { (rows, columns) } else { (columns, rows) };
        self.matrix(address, rows, columns, pitch)
    }

    pub fn submit(&self, work: impl Fn(&mut dyn Memory) + Send + Sync + 'static) -> Result<(), Status> {
        Ok(runtime()?.submit(self.name, self.settings.stream, Box::new(work))?)
    }

    /// For a routine whose result is one number, of this call's format. One for the host is there when the call returns.
    pub fn answer(
        &self,
        result: Pointer,
        compute: impl Fn(&mut dyn Memory) -> Complex64 + Send + Sync + 'static,
    ) -> Result<(), Status> {
        self.answer_all([result], move |memory| [compute(memory)])
    }

    pub fn answer_all<const N: usize>(
        &self,
        results: [Pointer; N],
        compute: impl Fn(&mut dyn Memory) -> [Complex64; N] + Send + Sync + 'static,
    ) -> Result<(), Status> {
        let (format, is_for_device) = (self.format, self.settings.has_scalars_on_device());
        if results.iter().any(|result| result.address() == 0) {
            return Err(Status::InvalidValue);
        }
        let wait = || if is_for_device { Ok(()) } else { runtime()?.wait(self.settings.stream) };
        // The first wait refuses a stream that is being captured, whose work would outlive the result.
        wait()?;
        self.submit(move |memory| {
            for (result, value) in results.into_iter().zip(compute(memory)) {
                if is_for_device {
                    View::single(result.address(), format).store_value(memory, value);
                    continue;
                }
                let mut bytes = Vec::new();
                format.encode(value, &mut bytes);
                for (index, byte) in bytes.into_iter().enumerate() {
                    result.set_at(index, byte);
                }
            }
        })?;
        Ok(wait()?)
    }
}

pub(super) fn count(value: c_int) -> Result<usize, Status> {
    value.try_into().map_err(|_| Status::InvalidValue)
}

/// The enumerators of each of hipBLAS's types have consecutive numbers.
fn enumerator<T: Copy>(value: c_int, first: c_int, meanings: &[T]) -> Result<T, Status> {
    meanings.get(value.wrapping_sub(first) as usize).copied().ok_or(Status::InvalidEnum)
}

pub(super) fn operation(value: c_int) -> Result<Operation, Status> {
    enumerator(value, 111, &[Operation::Plain, Operation::Transpose, Operation::Adjoint])
}

pub(super) fn triangle(value: c_int) -> Result<Triangle, Status> {
    enumerator(value, 121, &[Triangle::Upper, Triangle::Lower])
}

pub(super) fn is_unit_diagonal(value: c_int) -> Result<bool, Status> {
    enumerator(value, 131, &[false, true])
}

pub(super) fn is_left(side: c_int) -> Result<bool, Status> {
    enumerator(side, 141, &[true, false])
}
