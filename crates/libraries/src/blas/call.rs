//! One call of a routine: its arguments as checked values, and the way of its work to the stream.

use super::Status;
use super::handles::{Settings, settings};
use crate::ffi::Pointer;
use crate::format::{self, Format};
use crate::matrix::{Operation, Triangle};
use crate::view::View;
use crate::{Memory, runtime};
use rustfft::num_complex::Complex64;
use std::ffi::c_int;

#[derive(Clone, Copy)]
pub(super) struct Call {
    name: &'static str,
    settings: Settings,
    /// That of its operands, unless arguments give theirs.
    pub format: Format,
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
    pub fn new(name: &'static str, handle: usize, format: Format) -> Result<Call, Status> {
        Ok(Call { name, settings: settings(handle)?, format })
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
        Ok(self.of(match data_type {
            0 => format::S,
            1 => format::D,
            2 => format::H,
            3 => format::INT8,
            4 => format::C,
            5 => format::Z,
            10 => format::INT32,
            14 => format::BFLOAT16,
            FIRST_OF_HIPBLAS..256 => {
                runtime()?.unimplemented(format!("`{}` without `HIPBLAS_V2`", self.name));
                return Err(Status::NotSupported);
            }
            _ => return Err(Status::NotSupported),
        }))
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
        let (format, is_for_device) = (self.format, self.settings.has_scalars_on_device());
        if result.address() == 0 {
            return Err(Status::InvalidValue);
        }
        let wait = || if is_for_device { Ok(()) } else { runtime()?.wait(self.settings.stream) };
        // The first wait refuses a stream that is being captured, whose work would outlive the result.
        wait()?;
        self.submit(move |memory| {
            let (value, mut bytes) = (compute(memory), Vec::new());
            if is_for_device {
                return View::single(result.address(), format).store_value(memory, value);
            }
            format.encode(value, &mut bytes);
            for (index, byte) in bytes.into_iter().enumerate() {
                result.set_at(index, byte);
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
