//! Levels 2 and 3, on matrices of which one triangle is stored.

use super::call::{Call, Scalar, count, is_left, is_unit_diagonal, operation, triangle};
use super::products::updated;
use super::{Status, routines};
use crate::Memory;
use crate::ffi::Pointer;
use crate::matrix::Operation::{self, Adjoint, Plain, Transpose};
use crate::matrix::{Matrix, Triangle};
use crate::view::{Batch, View};
use std::ffi::c_int;

const LEFT: c_int = 141;

/// A square matrix that multiplies another from one side.
#[derive(Clone, Copy)]
struct Square {
    view: View,
    stored: Triangle,
    is_left: bool,
}

impl Square {
    fn beside(
        call: &Call,
        other: View,
        side: c_int,
        stored: c_int,
        address: u64,
        pitch: c_int,
    ) -> Result<Square, Status> {
        let is_left = is_left(side)?;
        let size = if is_left { other.rows } else { other.columns } as c_int;
        Ok(Square { view: call.matrix(address, size, size, pitch)?, stored: triangle(stored)?, is_left })
    }

    fn multiply(self, whole: &Matrix, other: &Matrix) -> Matrix {
        if self.is_left { whole.times(other) } else { other.times(whole) }
    }

    /// `c = alpha × self × b + beta × c`, where `self` equals its image under `mirror`.
    fn mirrored_product(
        self,
        call: &Call,
        mirror: Operation,
        scalars: [Pointer; 2],
        b: View,
        c: View,
    ) -> Result<(), Status> {
        let (alpha, beta) = (call.scalar(scalars[0])?, call.scalar(scalars[1])?);
        let product = move |memory: &mut dyn Memory| {
            self.multiply(&self.view.load(memory).mirrored(self.stored, mirror), &b.load(memory))
        };
        call.submit(move |memory| {
            let result = updated(memory, alpha, &product, beta, c);
            c.store(memory, &result);
        })
    }
}

#[derive(Clone, Copy)]
struct Triangular {
    square: Square,
    operation: Operation,
    has_unit_diagonal: bool,
}

impl Triangular {
    fn new(square: Square, on_it: c_int, diagonal: c_int) -> Result<Triangular, Status> {
        Ok(Triangular {
            square,
            operation: operation(on_it)?,
            has_unit_diagonal: is_unit_diagonal(diagonal)?,
        })
    }

    fn load(self, memory: &mut dyn Memory, view: View) -> Matrix {
        view.load(memory).triangle(self.square.stored, self.has_unit_diagonal).after(self.operation)
    }

    /// `c = alpha × self × b`.
    fn multiply(self, call: &Call, alpha: Scalar, b: View, c: View) -> Result<(), Status> {
        let product = move |memory: &mut dyn Memory| {
            self.square.multiply(&self.load(memory, self.square.view), &b.load(memory))
        };
        call.submit(move |memory| {
            let result = updated(memory, alpha, &product, Scalar::ZERO, c);
            c.store(memory, &result);
        })
    }

    /// Replaces each member of `b` by the solution of `self × x = alpha × b`.
    fn solve(self, call: &Call, alpha: Scalar, b: View, members: usize) -> Result<(), Status> {
        let triangle = self.square.stored.after(self.operation);
        call.submit(move |memory| {
            for index in 0..members {
                let (a, b) =
                    (self.square.view.in_batch(b.batch).member(memory, index), b.member(memory, index));
                let solution = |memory: &mut dyn Memory| match (self.load(memory, a), b.load(memory)) {
                    (a, b) if self.square.is_left => a.solve(triangle, b),
                    (a, b) => a
                        .after(Transpose)
                        .solve(triangle.after(Transpose), b.after(Transpose))
                        .after(Transpose),
                };
                let result = updated(memory, alpha, &solution, Scalar::ZERO, b);
                b.store(memory, &result);
            }
        })
    }
}

/// Adds `alpha × a × mirror(a)` to `beta` times one triangle of `c`. With a second factor, the sum is of both orders.
#[derive(Clone, Copy)]
struct RankUpdate {
    mirror: Operation,
    on_factors: Operation,
    a: View,
    b: Option<View>,
}

impl RankUpdate {
    fn of_vector(mirror: Operation, a: View) -> RankUpdate {
        RankUpdate { mirror, on_factors: Plain, a, b: None }
    }

    fn of_matrix(
        call: &Call,
        mirror: Operation,
        on_factors: c_int,
        a: u64,
        [n, k]: [c_int; 2],
        lda: c_int,
    ) -> Result<RankUpdate, Status> {
        let on_factors = operation(on_factors)?;
        if call.format.is_complex && ![Plain, mirror].contains(&on_factors) {
            return Err(Status::InvalidValue);
        }
        Ok(RankUpdate { mirror, on_factors, a: call.factor(on_factors, a, n, k, lda)?, b: None })
    }

    fn product(self, memory: &mut dyn Memory) -> Matrix {
        let a = self.a.load(memory).after(self.on_factors);
        let Some(b) = self.b else { return a.times(&a.clone().after(self.mirror)) };
        let one_order = a.times(&b.load(memory).after(self.on_factors).after(self.mirror));
        one_order.clone().after(self.mirror).plus(&one_order)
    }

    fn submit(self, call: &Call, [alpha, beta]: [Scalar; 2], stored: c_int, c: View) -> Result<(), Status> {
        let stored = triangle(stored)?;
        call.submit(move |memory| {
            let result =
                updated(memory, alpha, &|memory| self.product(memory), beta, c).mirrored(stored, self.mirror);
            c.store_rows(memory, &result, &|column| stored.rows(column, c.rows));
        })
    }
}

routines! {
    fn [Ssymv: S, Dsymv: D, Csymv: C, Zsymv: Z](
        call, stored: c_int, n: c_int, alpha: Pointer, a: u64, lda: c_int, x: u64, incx: c_int, beta: Pointer, y: u64,
        incy: c_int,
    ) {
        let (x, y) = (call.column(x, n, incx)?, call.column(y, n, incy)?);
        Square::beside(call, x, LEFT, stored, a, lda)?.mirrored_product(call, Transpose, [alpha, beta], x, y)
    }

    fn [Chemv: C, Zhemv: Z](
        call, stored: c_int, n: c_int, alpha: Pointer, a: u64, lda: c_int, x: u64, incx: c_int, beta: Pointer, y: u64,
        incy: c_int,
    ) {
        let (x, y) = (call.column(x, n, incx)?, call.column(y, n, incy)?);
        Square::beside(call, x, LEFT, stored, a, lda)?.mirrored_product(call, Adjoint, [alpha, beta], x, y)
    }

    fn [Ssymm: S, Dsymm: D, Csymm: C, Zsymm: Z](
        call, side: c_int, stored: c_int, m: c_int, n: c_int, alpha: Pointer, a: u64, lda: c_int, b: u64, ldb: c_int,
        beta: Pointer, c: u64, ldc: c_int,
    ) {
        let (b, c) = (call.matrix(b, m, n, ldb)?, call.matrix(c, m, n, ldc)?);
        Square::beside(call, b, side, stored, a, lda)?.mirrored_product(call, Transpose, [alpha, beta], b, c)
    }

    fn [Chemm: C, Zhemm: Z](
        call, side: c_int, stored: c_int, m: c_int, n: c_int, alpha: Pointer, a: u64, lda: c_int, b: u64, ldb: c_int,
        beta: Pointer, c: u64, ldc: c_int,
    ) {
        let (b, c) = (call.matrix(b, m, n, ldb)?, call.matrix(c, m, n, ldc)?);
        Square::beside(call, b, side, stored, a, lda)?.mirrored_product(call, Adjoint, [alpha, beta], b, c)
    }

    fn [Ssyr: S, Dsyr: D, Csyr: C, Zsyr: Z](
        call, stored: c_int, n: c_int, alpha: Pointer, x: u64, incx: c_int, a: u64, lda: c_int,
    ) {
        let update = RankUpdate::of_vector(Transpose, call.column(x, n, incx)?);
        update.submit(call, [call.scalar(alpha)?, Scalar::ONE], stored, call.matrix(a, n, n, lda)?)
    }

    fn [Cher: C, Zher: Z](call, stored: c_int, n: c_int, alpha: Pointer, x: u64, incx: c_int, a: u64, lda: c_int) {
        let update = RankUpdate::of_vector(Adjoint, call.column(x, n, incx)?);
        update.submit(call, [call.real().scalar(alpha)?, Scalar::ONE], stored, call.matrix(a, n, n, lda)?)
    }

    fn [Ssyr2: S, Dsyr2: D, Csyr2: C, Zsyr2: Z](
        call, stored: c_int, n: c_int, alpha: Pointer, x: u64, incx: c_int, y: u64, incy: c_int, a: u64, lda: c_int,
    ) {
        let update = RankUpdate { b: Some(call.column(y, n, incy)?), ..RankUpdate::of_vector(Transpose, call.column(x, n, incx)?) };
        update.submit(call, [call.scalar(alpha)?, Scalar::ONE], stored, call.matrix(a, n, n, lda)?)
    }

    fn [Ssyrk: S, Dsyrk: D, Csyrk: C, Zsyrk: Z](
        call, stored: c_int, on_a: c_int, n: c_int, k: c_int, alpha: Pointer, a: u64, lda: c_int, beta: Pointer, c: u64,
        ldc: c_int,
    ) {
        let update = RankUpdate::of_matrix(call, Transpose, on_a, a, [n, k], lda)?;
        update.submit(call, [call.scalar(alpha)?, call.scalar(beta)?], stored, call.matrix(c, n, n, ldc)?)
    }

    fn [Cherk: C, Zherk: Z](
        call, stored: c_int, on_a: c_int, n: c_int, k: c_int, alpha: Pointer, a: u64, lda: c_int, beta: Pointer, c: u64,
        ldc: c_int,
    ) {
        let update = RankUpdate::of_matrix(call, Adjoint, on_a, a, [n, k], lda)?;
        update.submit(call, [call.real().scalar(alpha)?, call.real().scalar(beta)?], stored, call.matrix(c, n, n, ldc)?)
    }

    fn [Ssyr2k: S, Dsyr2k: D, Csyr2k: C, Zsyr2k: Z](
        call, stored: c_int, on_both: c_int, n: c_int, k: c_int, alpha: Pointer, a: u64, lda: c_int, b: u64, ldb: c_int,
        beta: Pointer, c: u64, ldc: c_int,
    ) {
        let mut update = RankUpdate::of_matrix(call, Transpose, on_both, a, [n, k], lda)?;
        update.b = Some(call.factor(update.on_factors, b, n, k, ldb)?);
        update.submit(call, [call.scalar(alpha)?, call.scalar(beta)?], stored, call.matrix(c, n, n, ldc)?)
    }

    fn [Strmv: S, Dtrmv: D, Ctrmv: C, Ztrmv: Z](
        call, stored: c_int, on_a: c_int, diagonal: c_int, n: c_int, a: u64, lda: c_int, x: u64, incx: c_int,
    ) {
        let x = call.column(x, n, incx)?;
        Triangular::new(Square::beside(call, x, LEFT, stored, a, lda)?, on_a, diagonal)?.multiply(call, Scalar::ONE, x, x)
    }

    fn [Strsv: S, Dtrsv: D, Ctrsv: C, Ztrsv: Z](
        call, stored: c_int, on_a: c_int, diagonal: c_int, n: c_int, a: u64, lda: c_int, x: u64, incx: c_int,
    ) {
        let x = call.column(x, n, incx)?;
        Triangular::new(Square::beside(call, x, LEFT, stored, a, lda)?, on_a, diagonal)?.solve(call, Scalar::ONE, x, 1)
    }

    fn [Strmm: S, Dtrmm: D, Ctrmm: C, Ztrmm: Z](
        call, side: c_int, stored: c_int, on_a: c_int, diagonal: c_int, m: c_int, n: c_int, alpha: Pointer, a: u64,
        lda: c_int, b: u64, ldb: c_int, c: u64, ldc: c_int,
    ) {
        let (b, c, alpha) = (call.matrix(b, m, n, ldb)?, call.matrix(c, m, n, ldc)?, call.scalar(alpha)?);
        Triangular::new(Square::beside(call, b, side, stored, a, lda)?, on_a, diagonal)?.multiply(call, alpha, b, c)
    }

    fn [Strsm: S, Dtrsm: D, Ctrsm: C, Ztrsm: Z](
        call, side: c_int, stored: c_int, on_a: c_int, diagonal: c_int, m: c_int, n: c_int, alpha: Pointer, a: u64,
        lda: c_int, b: u64, ldb: c_int,
    ) {
        let (b, alpha) = (call.matrix(b, m, n, ldb)?, call.scalar(alpha)?);
        Triangular::new(Square::beside(call, b, side, stored, a, lda)?, on_a, diagonal)?.solve(call, alpha, b, 1)
    }

    fn [StrsmBatched: S, DtrsmBatched: D, CtrsmBatched: C, ZtrsmBatched: Z](
        call, side: c_int, stored: c_int, on_a: c_int, diagonal: c_int, m: c_int, n: c_int, alpha: Pointer, a: u64,
        lda: c_int, b: u64, ldb: c_int, members: c_int,
    ) {
        let (b, alpha) = (call.matrix(b, m, n, ldb)?.in_batch(Batch::Listed), call.scalar(alpha)?);
        Triangular::new(Square::beside(call, b, side, stored, a, lda)?, on_a, diagonal)?.solve(call, alpha, b, count(members)?)
    }
}
