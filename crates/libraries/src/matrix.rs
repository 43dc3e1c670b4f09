//! Dense matrices in the host's memory, and the algebra that the routines share.

use ndarray::{Array2, ShapeBuilder};
use rustfft::num_complex::Complex64;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Plain,
    Transpose,
    Adjoint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Triangle {
    Upper,
    Lower,
}

impl Triangle {
    /// The rows of one column that it has, with the diagonal.
    pub fn rows(self, column: usize, size: usize) -> Range<usize> {
        if self == Triangle::Upper { 0..column + 1 } else { column..size }
    }

    pub fn after(self, operation: Operation) -> Triangle {
        match (operation, self) {
            (Operation::Plain, _) => self,
            (_, Triangle::Upper) => Triangle::Lower,
            (_, Triangle::Lower) => Triangle::Upper,
        }
    }
}

/// A real matrix has no second plane, so that it takes half the memory and a quarter of the time.
#[derive(Clone)]
pub struct Matrix {
    real: Array2<f64>,
    imaginary: Option<Array2<f64>>,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize, is_complex: bool) -> Matrix {
        let plane = || Array2::zeros((rows, columns).f());
        Matrix { real: plane(), imaginary: is_complex.then(plane) }
    }

    pub fn rows(&self) -> usize {
        self.real.nrows()
    }

    pub fn columns(&self) -> usize {
        self.real.ncols()
    }

    pub fn get(&self, row: usize, column: usize) -> Complex64 {
        let imaginary = self.imaginary.as_ref().map_or(0.0, |plane| plane[(row, column)]);
        Complex64::new(self.real[(row, column)], imaginary)
    }

    pub fn set(&mut self, row: usize, column: usize, value: Complex64) {
        self.real[(row, column)] = value.re;
        if let Some(plane) = &mut self.imaginary {
            plane[(row, column)] = value.im;
        }
    }

    /// Column by column.
    pub fn values(&self) -> impl Iterator<Item = Complex64> {
        (0..self.columns()).flat_map(move |column| (0..self.rows()).map(move |row| self.get(row, column)))
    }

    /// Replaces each value by a function of its row, its column and itself.
    pub fn map(mut self, mut change: impl FnMut(usize, usize, Complex64) -> Complex64) -> Matrix {
        for column in 0..self.columns() {
            for row in 0..self.rows() {
                self.set(row, column, change(row, column, self.get(row, column)));
            }
        }
        self
    }

    pub fn scaled(self, factor: Complex64) -> Matrix {
        self.map(|_, _, value| factor * value)
    }

    pub fn plus(self, other: &Matrix) -> Matrix {
        self.map(|row, column, value| value + other.get(row, column))
    }

    pub fn after(self, operation: Operation) -> Matrix {
        if operation == Operation::Plain {
            return self;
        }
        let sign = if operation == Operation::Adjoint { -1.0 } else { 1.0 };
        let imaginary = self.imaginary.map(|plane| plane.reversed_axes() * sign);
        Matrix { real: self.real.reversed_axes(), imaginary }
    }

    pub fn times(&self, right: &Matrix) -> Matrix {
        let real = self.real.dot(&right.real);
        let (Some(own), Some(other)) = (&self.imaginary, &right.imaginary) else {
            return Matrix { real, imaginary: None };
        };
        Matrix { real: real - own.dot(other), imaginary: Some(self.real.dot(other) + own.dot(&right.real)) }
    }

    /// The triangular matrix that one triangle of a square one stands for.
    pub fn triangle(self, triangle: Triangle, has_unit_diagonal: bool) -> Matrix {
        let size = self.rows();
        self.map(|row, column, value| match triangle.rows(column, size).contains(&row) {
            true if row == column && has_unit_diagonal => Complex64::ONE,
            true => value,
            false => Complex64::ZERO,
        })
    }

    /// The matrix that has this triangle, and equals itself after `mirror`.
    pub fn mirrored(self, triangle: Triangle, mirror: Operation) -> Matrix {
        let (size, image) = (self.rows(), self.clone().after(mirror));
        self.map(|row, column, value| match triangle.rows(column, size).contains(&row) {
            true if row == column && mirror == Operation::Adjoint => value.re.into(),
            true => value,
            false => image.get(row, column),
        })
    }

    /// Solves `self × X = right` by substitution. Only one triangle of `self` is read.
    pub fn solve(&self, triangle: Triangle, mut right: Matrix) -> Matrix {
        let size = self.rows();
        for column in 0..right.columns() {
            for step in 0..size {
                let known = if triangle == Triangle::Lower { step } else { size - 1 - step };
                let solution = quotient(right.get(known, column), self.get(known, known));
                for row in triangle.rows(known, size) {
                    right.set(row, column, right.get(row, column) - self.get(row, known) * solution);
                }
                right.set(known, column, solution);
            }
        }
        right
    }

    pub fn swap_rows(&mut self, first: usize, second: usize) {
        for plane in std::iter::once(&mut self.real).chain(&mut self.imaginary) {
            (0..plane.ncols()).for_each(|column| plane.swap((first, column), (second, column)));
        }
    }
}

/// A real divisor is taken as real, since the complex formula rounds twice and overflows early.
pub fn quotient(above: Complex64, below: Complex64) -> Complex64 {
    if below.im == 0.0 { above / below.re } else { above.fdiv(below) }
}

/// Of equal values, the first counts.
pub fn position_of_largest(values: impl Iterator<Item = f64>) -> Option<usize> {
    let later_if_larger = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    values.enumerate().reduce(later_if_larger).map(|(position, _)| position)
}
