//! Level 2, on a triangle that is stored as a band or packed.

use super::call::{Call, Scalar, triangle};
use super::triangles::{RankUpdate, Square, Triangular};
use super::{Int, Status, routines};
use crate::ffi::Pointer;
use crate::matrix::Operation::{Adjoint, Transpose};
use crate::matrix::Triangle;
use std::ffi::c_int;

fn band(
    call: &Call,
    stored: c_int,
    [size, width]: [Int; 2],
    address: u64,
    pitch: Int,
) -> Result<Square, Status> {
    let stored = triangle(stored)?;
    let diagonals = if stored == Triangle::Lower { [width, 0] } else { [0, width] };
    Ok(Square::on_the_left(call.band(address, [size, size], diagonals, pitch)?, stored))
}

fn packed(call: &Call, stored: c_int, size: Int, address: u64) -> Result<Square, Status> {
    let stored = triangle(stored)?;
    Ok(Square::on_the_left(call.packed(address, size, stored)?, stored))
}

routines! {
    fn [Ssbmv: S, Dsbmv: D](
        call, stored: c_int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, x: u64, incx: Int, beta: Pointer, y: u64, incy: Int,
    ) {
        let (x, y) = (call.column(x, n, incx)?, call.column(y, n, incy)?);
        band(call, stored, [n, k], a, lda)?.mirrored_product(call, Transpose, [alpha, beta], x, y)
    }

    fn [Sspmv: S, Dspmv: D](call, stored: c_int, n: Int, alpha: Pointer, a: u64, x: u64, incx: Int, beta: Pointer, y: u64, incy: Int) {
        let (x, y) = (call.column(x, n, incx)?, call.column(y, n, incy)?);
        packed(call, stored, n, a)?.mirrored_product(call, Transpose, [alpha, beta], x, y)
    }

    fn [Chbmv: C, Zhbmv: Z](
        call, stored: c_int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, x: u64, incx: Int, beta: Pointer, y: u64, incy: Int,
    ) {
        let (x, y) = (call.column(x, n, incx)?, call.column(y, n, incy)?);
        band(call, stored, [n, k], a, lda)?.mirrored_product(call, Adjoint, [alpha, beta], x, y)
    }

    fn [Chpmv: C, Zhpmv: Z](call, stored: c_int, n: Int, alpha: Pointer, a: u64, x: u64, incx: Int, beta: Pointer, y: u64, incy: Int) {
        let (x, y) = (call.column(x, n, incx)?, call.column(y, n, incy)?);
        packed(call, stored, n, a)?.mirrored_product(call, Adjoint, [alpha, beta], x, y)
    }

    fn [Sspr: S, Dspr: D](call, stored: c_int, n: Int, alpha: Pointer, x: u64, incx: Int, a: u64) {
        let update = RankUpdate::of_vector(Transpose, call.column(x, n, incx)?);
        update.submit(call, [call.scalar(alpha)?, Scalar::ONE], stored, call.packed(a, n, triangle(stored)?)?)
    }

    fn [Sspr2: S, Dspr2: D](call, stored: c_int, n: Int, alpha: Pointer, x: u64, incx: Int, y: u64, incy: Int, a: u64) {
        let update = RankUpdate::of_vectors(Transpose, call.column(x, n, incx)?, call.column(y, n, incy)?);
        update.submit(call, [call.scalar(alpha)?, Scalar::ONE], stored, call.packed(a, n, triangle(stored)?)?)
    }

    fn [Chpr: C, Zhpr: Z](call, stored: c_int, n: Int, alpha: Pointer, x: u64, incx: Int, a: u64) {
        let update = RankUpdate::of_vector(Adjoint, call.column(x, n, incx)?);
        update.submit(call, [call.real().scalar(alpha)?, Scalar::ONE], stored, call.packed(a, n, triangle(stored)?)?)
    }

    fn [Chpr2: C, Zhpr2: Z](call, stored: c_int, n: Int, alpha: Pointer, x: u64, incx: Int, y: u64, incy: Int, a: u64) {
        let update = RankUpdate::of_vectors(Adjoint, call.column(x, n, incx)?, call.column(y, n, incy)?);
        update.submit(call, [call.scalar(alpha)?, Scalar::ONE], stored, call.packed(a, n, triangle(stored)?)?)
    }

    fn [Stbmv: S, Dtbmv: D, Ctbmv: C, Ztbmv: Z](
        call, stored: c_int, on_a: c_int, diagonal: c_int, n: Int, k: Int, a: u64, lda: Int, x: u64, incx: Int,
    ) {
        let x = call.column(x, n, incx)?;
        Triangular::new(band(call, stored, [n, k], a, lda)?, on_a, diagonal)?.multiply(call, Scalar::ONE, x, x)
    }

    fn [Stpmv: S, Dtpmv: D, Ctpmv: C, Ztpmv: Z](call, stored: c_int, on_a: c_int, diagonal: c_int, n: Int, a: u64, x: u64, incx: Int) {
        let x = call.column(x, n, incx)?;
        Triangular::new(packed(call, stored, n, a)?, on_a, diagonal)?.multiply(call, Scalar::ONE, x, x)
    }

    fn [Stbsv: S, Dtbsv: D, Ctbsv: C, Ztbsv: Z](
        call, stored: c_int, on_a: c_int, diagonal: c_int, n: Int, k: Int, a: u64, lda: Int, x: u64, incx: Int,
    ) {
        let x = call.column(x, n, incx)?;
        Triangular::new(band(call, stored, [n, k], a, lda)?, on_a, diagonal)?.solve(call, Scalar::ONE, x, 1)
    }

    fn [Stpsv: S, Dtpsv: D, Ctpsv: C, Ztpsv: Z](call, stored: c_int, on_a: c_int, diagonal: c_int, n: Int, a: u64, x: u64, incx: Int) {
        let x = call.column(x, n, incx)?;
        Triangular::new(packed(call, stored, n, a)?, on_a, diagonal)?.solve(call, Scalar::ONE, x, 1)
    }
}
