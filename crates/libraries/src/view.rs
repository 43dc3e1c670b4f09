//! Matrices and vectors in the device's memory.

use crate::Memory;
use crate::format::Format;
use crate::matrix::{Matrix, Triangle};
use rustfft::num_complex::Complex64;
use std::ops::Range;

/// How the members of a batch are found.
#[derive(Clone, Copy)]
pub enum Batch {
    /// They lie this many elements apart.
    Strided(i64),
    /// The view's address is that of an array of their addresses.
    Listed,
}

/// Which elements of a matrix lie in memory. The others are zero.
#[derive(Clone, Copy)]
pub enum Storage {
    Whole,
    /// Each diagonal is a row in memory, and the highest is the first.
    Band {
        below: usize,
        above: usize,
    },
    /// The columns of one triangle follow each other without a gap.
    Packed(Triangle),
}

/// A matrix, or the first of a batch. A vector has one column. The steps count elements.
#[derive(Clone, Copy)]
pub struct View {
    pub address: u64,
    pub format: Format,
    pub rows: usize,
    pub columns: usize,
    pub row_step: i64,
    pub column_step: i64,
    pub batch: Batch,
    pub storage: Storage,
}

impl View {
    pub fn vector(address: u64, format: Format, length: usize, step: i64) -> View {
        View {
            address,
            format,
            rows: length,
            columns: 1,
            row_step: step,
            column_step: 0,
            batch: Batch::Strided(0),
            storage: Storage::Whole,
        }
    }

    pub fn single(address: u64, format: Format) -> View {
        View::vector(address, format, 1, 1)
    }

    pub fn in_batch(self, batch: Batch) -> View {
        View { batch, ..self }
    }

    pub fn moved(self, elements: i64) -> View {
        let bytes = elements.wrapping_mul(self.format.bytes() as i64);
        View { address: self.address.wrapping_add_signed(bytes), ..self }
    }

    pub fn member(self, memory: &mut dyn Memory, index: usize) -> View {
        let Batch::Strided(stride) = self.batch else {
            let mut address = [0; 8];
            memory.read(self.address.wrapping_add(8 * index as u64), &mut address);
            return View { address: u64::from_le_bytes(address), ..self };
        };
        self.moved(stride.wrapping_mul(index as i64))
    }

    /// As in BLAS, a vector with a negative step starts at its far end.
    fn address_of(self, row: usize, column: usize) -> u64 {
        let (row, column) = match self.storage {
            Storage::Whole => (row, column),
            Storage::Band { above, .. } => (above + row - column, column),
            Storage::Packed(Triangle::Upper) => (row + column * (column + 1) / 2, 0),
            Storage::Packed(Triangle::Lower) => (row + column * (2 * self.rows - column - 1) / 2, 0),
        };
        let steps = row as i64 - if self.row_step < 0 { self.rows as i64 - 1 } else { 0 };
        self.moved(steps.wrapping_mul(self.row_step))
            .moved(self.column_step.wrapping_mul(column as i64))
            .address
    }

    fn stored_rows(self, column: usize) -> Range<usize> {
        match self.storage {
            Storage::Whole => 0..self.rows,
            Storage::Band { below, above } => column.saturating_sub(above)..self.rows.min(column + below + 1),
            Storage::Packed(triangle) => triangle.rows(column, self.rows),
        }
    }

    /// Splits some rows of a column into those that lie side by side.
    fn runs(self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let length = if self.row_step == 1 { rows.len().max(1) } else { 1 };
        rows.step_by(length).map(move |start| start..start + length)
    }

    pub fn load(self, memory: &mut dyn Memory) -> Matrix {
        // A size that is far too large must fault before it is allocated.
        if let Some(column) = self.columns.checked_sub(1)
            && let Some(row) = self.stored_rows(column).next_back()
        {
            memory.read(self.address_of(row, column), &mut vec![0; self.format.bytes()]);
        }
        let (mut matrix, mut bytes) = (self.zeros(), Vec::new());
        for column in 0..self.columns {
            for run in self.runs(self.stored_rows(column)) {
                bytes.resize(run.len() * self.format.bytes(), 0);
                memory.read(self.address_of(run.start, column), &mut bytes);
                for (row, number) in run.zip(bytes.chunks(self.format.bytes())) {
                    matrix.set(row, column, self.format.decode(number));
                }
            }
        }
        matrix
    }

    /// As in BLAS, nothing is read if the factor is zero, so the memory may hold anything.
    pub fn load_scaled(self, memory: &mut dyn Memory, factor: Complex64) -> Matrix {
        if factor == Complex64::ZERO { self.zeros() } else { self.load(memory).scaled(factor) }
    }

    pub fn zeros(self) -> Matrix {
        Matrix::zeros(self.rows, self.columns, self.format.is_complex)
    }

    pub fn store(self, memory: &mut dyn Memory, matrix: &Matrix) {
        self.store_rows(memory, matrix, &|_| 0..self.rows);
    }

    pub fn store_value(self, memory: &mut dyn Memory, value: Complex64) {
        self.store(memory, &self.zeros().map(|_, _, _| value));
    }

    /// Stores the rows that `rows_of` gives for each column, and leaves the others alone.
    pub fn store_rows(
        self,
        memory: &mut dyn Memory,
        matrix: &Matrix,
        rows_of: &dyn Fn(usize) -> Range<usize>,
    ) {
        let mut bytes = Vec::new();
        for column in 0..self.columns {
            for run in self.runs(rows_of(column)) {
                bytes.clear();
                run.clone().for_each(|row| self.format.encode(matrix.get(row, column), &mut bytes));
                memory.write(self.address_of(run.start, column), &bytes, self.format.element);
            }
        }
    }
}
