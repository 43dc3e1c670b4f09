//! Batches of LU factorisations, and the solutions and inverses that they give.

use super::call::{Call, count, operation};
use super::{Int, Status, routines};
use crate::Memory;
use crate::ffi::Pointer;
use crate::format::INT32;
use crate::matrix::{Matrix, Operation, Triangle, position_of_largest, quotient};
use crate::view::{Batch, View};
use rustfft::num_complex::Complex64;
use std::ffi::c_int;

/// Both triangles in one matrix. At step k, row k was swapped with row `pivots[k]`.
struct Factors {
    triangles: Matrix,
    pivots: Vec<usize>,
}

impl Factors {
    fn of(mut matrix: Matrix, may_swap: bool) -> Factors {
        let (size, mut pivots) = (matrix.rows(), Vec::new());
        for step in 0..size {
            let candidates = (step..size).map(|row| matrix.get(row, step).l1_norm());
            pivots.push(step + position_of_largest(candidates).filter(|_| may_swap).unwrap_or(0));
            matrix.swap_rows(step, pivots[step]);
            let pivot = matrix.get(step, step);
            for row in (step + 1..size).filter(|_| pivot != Complex64::ZERO) {
                let multiple = quotient(matrix.get(row, step), pivot);
                matrix.set(row, step, multiple);
                for column in step + 1..size {
                    matrix.set(row, column, matrix.get(row, column) - multiple * matrix.get(step, column));
                }
            }
        }
        Factors { triangles: matrix, pivots }
    }

    /// The first zero on the diagonal, counted from 1, or 0 if there is none.
    fn singularity(&self) -> Complex64 {
        let zero = (0..self.pivots.len()).position(|step| self.triangles.get(step, step) == Complex64::ZERO);
        zero.map_or(0.0, |step| step as f64 + 1.0).into()
    }

    fn solve(&self, operation: Operation, mut right: Matrix) -> Matrix {
        let lower = self.triangles.clone().triangle(Triangle::Lower, true).after(operation);
        let upper = self.triangles.clone().after(operation);
        let swaps = self.pivots.iter().copied().enumerate();
        if operation == Operation::Plain {
            swaps.for_each(|(step, pivot)| right.swap_rows(step, pivot));
            return upper.solve(Triangle::Upper, lower.solve(Triangle::Lower, right));
        }
        let mut solution = lower.solve(Triangle::Upper, upper.solve(Triangle::Lower, right));
        swaps.rev().for_each(|(step, pivot)| solution.swap_rows(step, pivot));
        solution
    }
}

/// A batch of factorisations in the device's memory. The pivots count from 1, and are absent if no rows are swapped.
#[derive(Clone, Copy)]
struct Stored {
    triangles: View,
    pivots: Option<View>,
}

impl Stored {
    fn new(call: &Call, size: c_int, matrices: u64, pitch: c_int, pivots: u64) -> Result<Stored, Status> {
        let triangles = call.matrix(matrices, size, size, pitch)?.in_batch(Batch::Listed);
        let pivots = (pivots != 0)
            .then(|| call.of(INT32).vector(pivots, size, 1).in_batch(Batch::Strided(size.into())));
        Ok(Stored { triangles, pivots })
    }

    fn load(self, memory: &mut dyn Memory, index: usize) -> Factors {
        let size = self.triangles.rows;
        let pivots = self.pivots.map(|pivots| pivots.member(memory, index).load(memory));
        let pivot = |step| {
            pivots.as_ref().map_or(step, |pivots| (pivots.get(step, 0).re as usize).clamp(1, size) - 1)
        };
        Factors {
            triangles: self.triangles.member(memory, index).load(memory),
            pivots: (0..size).map(pivot).collect(),
        }
    }
}

routines! {
    fn [SgetrfBatched: S, DgetrfBatched: D, CgetrfBatched: C, ZgetrfBatched: Z](
        call, n: Int, a: u64, lda: Int, pivots: u64, outcomes: u64, members: Int,
    ) {
        let (stored, members) = (Stored::new(call, n, a, lda, pivots)?, count(members)?);
        call.submit(move |memory| {
            for index in 0..members {
                let a = stored.triangles.member(memory, index);
                let factors = Factors::of(a.load(memory), stored.pivots.is_some());
                a.store(memory, &factors.triangles);
                if let Some(pivots) = stored.pivots {
                    let rows = pivots.zeros().map(|step, _, _| (factors.pivots[step] as f64 + 1.0).into());
                    pivots.member(memory, index).store(memory, &rows);
                }
                View::single(outcomes, INT32).moved(index as i64).store_value(memory, factors.singularity());
            }
        })
    }

    fn [SgetrsBatched: S, DgetrsBatched: D, CgetrsBatched: C, ZgetrsBatched: Z](
        call, on_a: c_int, n: Int, columns: Int, a: u64, lda: Int, pivots: u64, b: u64, ldb: Int, outcome: Pointer,
        members: Int,
    ) {
        let (stored, on_a, members) = (Stored::new(call, n, a, lda, pivots)?, operation(on_a)?, count(members)?);
        let b = call.matrix(b, n, columns, ldb)?.in_batch(Batch::Listed);
        // Unlike the other two routines, hipBLAS's has no form without pivots.
        stored.pivots.and(outcome.set::<c_int>(0)).ok_or(Status::InvalidValue)?;
        call.submit(move |memory| {
            for index in 0..members {
                let b = b.member(memory, index);
                let solution = stored.load(memory, index).solve(on_a, b.load(memory));
                b.store(memory, &solution);
            }
        })
    }

    fn [SgetriBatched: S, DgetriBatched: D, CgetriBatched: C, ZgetriBatched: Z](
        call, n: Int, a: u64, lda: Int, pivots: u64, c: u64, ldc: Int, outcomes: u64, members: Int,
    ) {
        let (stored, members) = (Stored::new(call, n, a, lda, pivots)?, count(members)?);
        let c = call.matrix(c, n, n, ldc)?.in_batch(Batch::Listed);
        call.submit(move |memory| {
            for index in 0..members {
                let (factors, identity) = (stored.load(memory, index), c.zeros().triangle(Triangle::Lower, true));
                c.member(memory, index).store(memory, &factors.solve(Operation::Plain, identity));
                View::single(outcomes, INT32).moved(index as i64).store_value(memory, factors.singularity());
            }
        })
    }
}
