//! Batches of QR factorisations, and the least-squares solutions that they give.

use super::call::{Call, count, operation};
use super::{Int, Status, routines};
use crate::ffi::Pointer;
use crate::format::INT32;
use crate::matrix::{Matrix, Operation, Triangle, quotient};
use crate::view::{Batch, View};
use rustfft::num_complex::Complex64;
use std::ffi::c_int;

/// As in LAPACK, R is the upper triangle, and below it each column holds a reflection's vector without its leading 1.
struct Factors {
    matrix: Matrix,
    weights: Vec<Complex64>,
}

impl Factors {
    fn of(mut matrix: Matrix) -> Factors {
        let mut weights = Vec::new();
        for step in 0..matrix.rows().min(matrix.columns()) {
            let (first, below) = (matrix.get(step, step), step + 1..matrix.rows());
            let rest = below.clone().fold(first.im.abs(), |sum, row| matrix.get(row, step).norm().hypot(sum));
            if rest == 0.0 {
                weights.push(Complex64::ZERO);
                continue;
            }
            let diagonal = -rest.hypot(first.re).copysign(first.re);
            below.for_each(|row| matrix.set(row, step, quotient(matrix.get(row, step), first - diagonal)));
            matrix.set(step, step, diagonal.into());
            weights.push((diagonal - first) / diagonal);
            let vector = reflection_vector(&matrix, step);
            for column in step + 1..matrix.columns() {
                reflect(&mut matrix, column, &vector, weights[step]);
            }
        }
        Factors { matrix, weights }
    }

    /// The solution takes the first rows, and the others keep the residual.
    fn solve(&self, mut right: Matrix) -> Matrix {
        for (step, &weight) in self.weights.iter().enumerate() {
            let vector = reflection_vector(&self.matrix, step);
            (0..right.columns()).for_each(|column| reflect(&mut right, column, &vector, weight));
        }
        let size = self.weights.len();
        let top =
            |of: &Matrix| Matrix::zeros(size, of.columns(), true).map(|row, column, _| of.get(row, column));
        let solution = top(&self.matrix).solve(Triangle::Upper, top(&right));
        right.map(|row, column, value| if row < size { solution.get(row, column) } else { value })
    }
}

fn reflection_vector(matrix: &Matrix, step: usize) -> Vec<(usize, Complex64)> {
    (step..matrix.rows())
        .map(|row| (row, if row == step { Complex64::ONE } else { matrix.get(row, step) }))
        .collect()
}

fn reflect(matrix: &mut Matrix, column: usize, vector: &[(usize, Complex64)], weight: Complex64) {
    let along: Complex64 = vector.iter().map(|&(row, value)| value.conj() * matrix.get(row, column)).sum();
    for &(row, value) in vector {
        matrix.set(row, column, matrix.get(row, column) - weight.conj() * along * value);
    }
}

routines! {
    fn [SgeqrfBatched: S, DgeqrfBatched: D, CgeqrfBatched: C, ZgeqrfBatched: Z](
        call, m: Int, n: Int, a: u64, lda: Int, weights: u64, outcome: Pointer, members: Int,
    ) {
        let (a, members) = (call.matrix(a, m, n, lda)?.in_batch(Batch::Listed), count(members)?);
        let weights = call.vector(weights, m.min(n), 1).in_batch(Batch::Listed);
        outcome.set::<c_int>(0).ok_or(Status::InvalidValue)?;
        call.submit(move |memory| {
            for index in 0..members {
                let a = a.member(memory, index);
                let factors = Factors::of(a.load(memory));
                a.store(memory, &factors.matrix);
                weights.member(memory, index).store(memory, &weights.zeros().map(|step, _, _| factors.weights[step]));
            }
        })
    }

    fn [SgelsBatched: S, DgelsBatched: D, CgelsBatched: C, ZgelsBatched: Z](
        call, on_a: c_int, m: Int, n: Int, columns: Int, a: u64, lda: Int, b: u64, ldb: Int, outcome: Pointer, outcomes: u64,
        members: Int,
    ) {
        if operation(on_a)? != Operation::Plain || m < n {
            return Err(call.lacks("a transposed or underdetermined system"));
        }
        let (a, b, members) = (call.matrix(a, m, n, lda)?, call.matrix(b, m, columns, ldb)?, count(members)?);
        outcome.set::<c_int>(0).filter(|()| outcomes != 0).ok_or(Status::InvalidValue)?;
        call.submit(move |memory| {
            for index in 0..members {
                let [a, b] = [a, b].map(|view| view.in_batch(Batch::Listed).member(memory, index));
                let factors = Factors::of(a.load(memory));
                a.store(memory, &factors.matrix);
                let zero = (0..a.columns).position(|step| factors.matrix.get(step, step) == Complex64::ZERO);
                View::single(outcomes, INT32).moved(index as i64).store_value(memory, zero.map_or(0.0, |step| step as f64 + 1.0).into());
                if zero.is_none() {
                    let solution = factors.solve(b.load(memory));
                    b.store(memory, &solution);
                }
            }
        })
    }
}
