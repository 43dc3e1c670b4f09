//! Levels 2 and 3, on matrices of which one triangle is stored.

use super::call::{Call, Scalar, count, is_left, is_unit_diagonal, operation, triangle};
use super::products::updated;
use super::{Int, Status, routines};
use crate::Memory;
use crate::ffi::Pointer;
use crate::matrix::Operation::{self, Adjoint, Plain, Transpose};
use crate::matrix::{Matrix, Triangle};
use crate::view::{Batch, View};
use rustfft::num_complex::Complex64;
use std::ffi::c_int;

const LEFT: c_int = 141;

/// A square matrix that multiplies another from one side.
#[derive(Clone, Copy)]
pub(super) struct Square {
    view: View,
    stored: Triangle,
    is_left: bool,
}

impl Square {
    pub fn on_the_left(view: View, stored: Triangle) -> Square {
        Square { view, stored, is_left: true }
    }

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
    pub fn mirrored_product(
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
pub(super) struct Triangular {
    square: Square,
    operation: Operation,
    has_unit_diagonal: bool,
}

impl Triangular {
    pub fn new(square: Square, on_it: c_int, diagonal: c_int) -> Result<Triangular, Status> {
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
    pub fn multiply(self, call: &Call, alpha: Scalar, b: View, c: View) -> Result<(), Status> {
        let product = move |memory: &mut dyn Memory| {
            self.square.multiply(&self.load(memory, self.square.view), &b.load(memory))
        };
        call.submit(move |memory| {
            let result = updated(memory, alpha, &product, Scalar::ZERO, c);
            c.store(memory, &result);
        })
    }

    /// Replaces each member of `b` by the solution of `self × x = alpha × b`.
    pub fn solve(self, call: &Call, alpha: Scalar, b: View, members: usize) -> Result<(), Status> {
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

/// Adds `alpha × a × mirror(b)` to `beta` times one triangle of `c`.
#[derive(Clone, Copy)]
pub(super) struct RankUpdate {
    mirror: Operation,
    on_factors: Operation,
    a: View,
    b: View,
    /// Whether the image of that product is added too.
    has_both_orders: bool,
}

impl RankUpdate {
    pub fn of_vector(mirror: Operation, a: View) -> RankUpdate {
        RankUpdate { mirror, on_factors: Plain, a, b: a, has_both_orders: false }
    }

    pub fn of_vectors(mirror: Operation, a: View, b: View) -> RankUpdate {
        RankUpdate { b, has_both_orders: true, ..RankUpdate::of_vector(mirror, a) }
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
        Ok(RankUpdate { on_factors, ..RankUpdate::of_vector(mirror, call.factor(on_factors, a, n, k, lda)?) })
    }

    /// The second factor has the shape of the first.
    fn with_second(
        self,
        call: &Call,
        b: u64,
        ldb: c_int,
        has_both_orders: bool,
    ) -> Result<RankUpdate, Status> {
        let b = call.matrix(b, self.a.rows as c_int, self.a.columns as c_int, ldb)?;
        Ok(RankUpdate { b, has_both_orders, ..self })
    }

    fn product(self, memory: &mut dyn Memory, alpha: Complex64) -> Matrix {
        let a = self.a.load(memory).after(self.on_factors);
        let product = a.times(&self.b.load(memory).after(self.on_factors).after(self.mirror)).scaled(alpha);
        if self.has_both_orders { product.clone().after(self.mirror).plus(&product) } else { product }
    }

    pub fn submit(
        self,
        call: &Call,
        [alpha, beta]: [Scalar; 2],
        stored: c_int,
        c: View,
    ) -> Result<(), Status> {
        let stored = triangle(stored)?;
        call.submit(move |memory| {
            let (alpha, beta) = (alpha.get(memory), beta.get(memory));
            let mut result = c.load_scaled(memory, beta);
            if alpha != Complex64::ZERO {
                result = result.plus(&self.product(memory, alpha));
            }
            c.store_rows(memory, &result.mirrored(stored, self.mirror), &|column| {
                stored.rows(column, c.rows)
            });
        })
    }
}

routines! {
    fn [Ssymv: S, Dsymv: D, Csymv: C, Zsymv: Z](
        call, stored: c_int, n: Int, alpha: Pointer, a: u64, lda: Int, x: u64, incx: Int, beta: Pointer, y: u64,
        incy: Int,
    ) {
        let (x, y) = (call.column(x, n, incx)?, call.column(y, n, incy)?);
        Square::beside(call, x, LEFT, stored, a, lda)?.mirrored_product(call, Transpose, [alpha, beta], x, y)
    }

    fn [Chemv: C, Zhemv: Z](
        call, stored: c_int, n: Int, alpha: Pointer, a: u64, lda: Int, x: u64, incx: Int, beta: Pointer, y: u64,
        incy: Int,
    ) {
        let (x, y) = (call.column(x, n, incx)?, call.column(y, n, incy)?);
        Square::beside(call, x, LEFT, stored, a, lda)?.mirrored_product(call, Adjoint, [alpha, beta], x, y)
    }

    fn [Ssymm: S, Dsymm: D, Csymm: C, Zsymm: Z](
        call, side: c_int, stored: c_int, m: Int, n: Int, alpha: Pointer, a: u64, lda: Int, b: u64, ldb: Int,
        beta: Pointer, c: u64, ldc: Int,
    ) {
        let (b, c) = (call.matrix(b, m, n, ldb)?, call.matrix(c, m, n, ldc)?);
        Square::beside(call, b, side, stored, a, lda)?.mirrored_product(call, Transpose, [alpha, beta], b, c)
    }

    fn [Chemm: C, Zhemm: Z](
        call, side: c_int, stored: c_int, m: Int, n: Int, alpha: Pointer, a: u64, lda: Int, b: u64, ldb: Int,
        beta: Pointer, c: u64, ldc: Int,
    ) {
        let (b, c) = (call.matrix(b, m, n, ldb)?, call.matrix(c, m, n, ldc)?);
        Square::beside(call, b, side, stored, a, lda)?.mirrored_product(call, Adjoint, [alpha, beta], b, c)
    }

    fn [Ssyr: S, Dsyr: D, Csyr: C, Zsyr: Z](
        call, stored: c_int, n: Int, alpha: Pointer, x: u64, incx: Int, a: u64, lda: Int,
    ) {
        let update = RankUpdate::of_vector(Transpose, call.column(x, n, incx)?);
        update.submit(call, [call.scalar(alpha)?, Scalar::ONE], stored, call.matrix(a, n, n, lda)?)
    }

    fn [Cher: C, Zher: Z](call, stored: c_int, n: Int, alpha: Pointer, x: u64, incx: Int, a: u64, lda: Int) {
        let update = RankUpdate::of_vector(Adjoint, call.column(x, n, incx)?);
        update.submit(call, [call.real().scalar(alpha)?, Scalar::ONE], stored, call.matrix(a, n, n, lda)?)
    }

    fn [Ssyr2: S, Dsyr2: D, Csyr2: C, Zsyr2: Z](
        call, stored: c_int, n: Int, alpha: Pointer, x: u64, incx: Int, y: u64, incy: Int, a: u64, lda: Int,
    ) {
        let update = RankUpdate::of_vectors(Transpose, call.column(x, n, incx)?, call.column(y, n, incy)?);
        update.submit(call, [call.scalar(alpha)?, Scalar::ONE], stored, call.matrix(a, n, n, lda)?)
    }

    fn [Cher2: C, Zher2: Z](call, stored: c_int, n: Int, alpha: Pointer, x: u64, incx: Int, y: u64, incy: Int, a: u64, lda: Int) {
        let update = RankUpdate::of_vectors(Adjoint, call.column(x, n, incx)?, call.column(y, n, incy)?);
        update.submit(call, [call.scalar(alpha)?, Scalar::ONE], stored, call.matrix(a, n, n, lda)?)
    }

    fn [Ssyrk: S, Dsyrk: D, Csyrk: C, Zsyrk: Z](
        call, stored: c_int, on_a: c_int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, beta: Pointer, c: u64,
        ldc: Int,
    ) {
        let update = RankUpdate::of_matrix(call, Transpose, on_a, a, [n, k], lda)?;
        update.submit(call, [call.scalar(alpha)?, call.scalar(beta)?], stored, call.matrix(c, n, n, ldc)?)
    }

    fn [Cherk: C, Zherk: Z](
        call, stored: c_int, on_a: c_int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, beta: Pointer, c: u64,
        ldc: Int,
    ) {
        let update = RankUpdate::of_matrix(call, Adjoint, on_a, a, [n, k], lda)?;
        update.submit(call, [call.real().scalar(alpha)?, call.real().scalar(beta)?], stored, call.matrix(c, n, n, ldc)?)
    }

    fn [Ssyr2k: S, Dsyr2k: D, Csyr2k: C, Zsyr2k: Z](
        call, stored: c_int, on_both: c_int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, b: u64, ldb: Int,
        beta: Pointer, c: u64, ldc: Int,
    ) {
        let update = RankUpdate::of_matrix(call, Transpose, on_both, a, [n, k], lda)?.with_second(call, b, ldb, true)?;
        update.submit(call, [call.scalar(alpha)?, call.scalar(beta)?], stored, call.matrix(c, n, n, ldc)?)
    }

    fn [Cher2k: C, Zher2k: Z](
        call, stored: c_int, on_both: c_int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, b: u64, ldb: Int,
        beta: Pointer, c: u64, ldc: Int,
    ) {
        let update = RankUpdate::of_matrix(call, Adjoint, on_both, a, [n, k], lda)?.with_second(call, b, ldb, true)?;
        update.submit(call, [call.scalar(alpha)?, call.real().scalar(beta)?], stored, call.matrix(c, n, n, ldc)?)
    }

    fn [Ssyrkx: S, Dsyrkx: D, Csyrkx: C, Zsyrkx: Z](
        call, stored: c_int, on_both: c_int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, b: u64, ldb: Int,
        beta: Pointer, c: u64, ldc: Int,
    ) {
        let update = RankUpdate::of_matrix(call, Transpose, on_both, a, [n, k], lda)?.with_second(call, b, ldb, false)?;
        update.submit(call, [call.scalar(alpha)?, call.scalar(beta)?], stored, call.matrix(c, n, n, ldc)?)
    }

    fn [Cherkx: C, Zherkx: Z](
        call, stored: c_int, on_both: c_int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, b: u64, ldb: Int,
        beta: Pointer, c: u64, ldc: Int,
    ) {
        let update = RankUpdate::of_matrix(call, Adjoint, on_both, a, [n, k], lda)?.with_second(call, b, ldb, false)?;
        update.submit(call, [call.scalar(alpha)?, call.real().scalar(beta)?], stored, call.matrix(c, n, n, ldc)?)
    }

    fn [Strmv: S, Dtrmv: D, Ctrmv: C, Ztrmv: Z](
        call, stored: c_int, on_a: c_int, diagonal: c_int, n: Int, a: u64, lda: Int, x: u64, incx: Int,
    ) {
        let x = call.column(x, n, incx)?;
        Triangular::new(Square::beside(call, x, LEFT, stored, a, lda)?, on_a, diagonal)?.multiply(call, Scalar::ONE, x, x)
    }

    fn [Strsv: S, Dtrsv: D, Ctrsv: C, Ztrsv: Z](
        call, stored: c_int, on_a: c_int, diagonal: c_int, n: Int, a: u64, lda: Int, x: u64, incx: Int,
    ) {
        let x = call.column(x, n, incx)?;
        Triangular::new(Square::beside(call, x, LEFT, stored, a, lda)?, on_a, diagonal)?.solve(call, Scalar::ONE, x, 1)
    }

    fn [Strmm: S, Dtrmm: D, Ctrmm: C, Ztrmm: Z](
        call, side: c_int, stored: c_int, on_a: c_int, diagonal: c_int, m: Int, n: Int, alpha: Pointer, a: u64,
        lda: Int, b: u64, ldb: Int, c: u64, ldc: Int,
    ) {
        let (b, c, alpha) = (call.matrix(b, m, n, ldb)?, call.matrix(c, m, n, ldc)?, call.scalar(alpha)?);
        Triangular::new(Square::beside(call, b, side, stored, a, lda)?, on_a, diagonal)?.multiply(call, alpha, b, c)
    }

    fn [Strsm: S, Dtrsm: D, Ctrsm: C, Ztrsm: Z](
        call, side: c_int, stored: c_int, on_a: c_int, diagonal: c_int, m: Int, n: Int, alpha: Pointer, a: u64,
        lda: Int, b: u64, ldb: Int,
    ) {
        let (b, alpha) = (call.matrix(b, m, n, ldb)?, call.scalar(alpha)?);
        Triangular::new(Square::beside(call, b, side, stored, a, lda)?, on_a, diagonal)?.solve(call, alpha, b, 1)
    }

    fn [StrsmBatched: S, DtrsmBatched: D, CtrsmBatched: C, ZtrsmBatched: Z](
        call, side: c_int, stored: c_int, on_a: c_int, diagonal: c_int, m: Int, n: Int, alpha: Pointer, a: u64,
        lda: Int, b: u64, ldb: Int, members: Int,
    ) {
        let (b, alpha) = (call.matrix(b, m, n, ldb)?.in_batch(Batch::Listed), call.scalar(alpha)?);
        Triangular::new(Square::beside(call, b, side, stored, a, lda)?, on_a, diagonal)?.solve(call, alpha, b, count(members)?)
    }
}
