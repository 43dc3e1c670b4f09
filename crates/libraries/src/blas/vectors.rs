//! Level 1: vectors.

use super::call::{Call, Scalar};
use super::{Status, routines};
use crate::ffi::Pointer;
use crate::format::INT32;
use crate::matrix::{Operation, position_of_largest};
use crate::view::View;
use std::ffi::c_int;

/// A routine on one vector takes it as empty unless its step is positive.
fn forward(vector: View) -> View {
    View { rows: if vector.row_step > 0 { vector.rows } else { 0 }, ..vector }
}

fn add_scaled(call: &Call, alpha: Scalar, x: View, y: View) -> Result<(), Status> {
    call.submit(move |memory| {
        let alpha = alpha.get(memory);
        let sum = x.load_scaled(memory, alpha).plus(&y.load(memory));
        y.store(memory, &sum);
    })
}

fn scale(call: &Call, alpha: Scalar, x: View) -> Result<(), Status> {
    let x = forward(x);
    call.submit(move |memory| {
        let scaled = x.load(memory).scaled(alpha.get(memory));
        x.store(memory, &scaled);
    })
}

fn dot(call: &Call, on_x: Operation, x: View, y: View, result: Pointer) -> Result<(), Status> {
    call.answer(result, move |memory| x.load(memory).after(on_x).times(&y.load(memory)).get(0, 0))
}

/// `hypot` neither overflows nor vanishes with the squares.
fn norm(call: &Call, x: View, result: Pointer) -> Result<(), Status> {
    let x = forward(x);
    call.answer(result, move |memory| {
        x.load(memory).values().fold(0.0, |sum, value| value.norm().hypot(sum)).into()
    })
}

/// Positions count from 1, and an empty vector gives 0. `sign` is -1 for the least value.
fn search(call: &Call, sign: f64, x: View, result: Pointer) -> Result<(), Status> {
    let x = forward(x);
    call.of(INT32).answer(result, move |memory| {
        let found = position_of_largest(x.load(memory).values().map(|value| sign * value.l1_norm()));
        found.map_or(0.0, |position| position as f64 + 1.0).into()
    })
}

// The routines whose names end in `Ex` take their formats from their arguments.
routines! {
    fn [Saxpy: S, Daxpy: D, Caxpy: C, Zaxpy: Z](call, n: c_int, alpha: Pointer, x: u64, incx: c_int, y: u64, incy: c_int) {
        add_scaled(call, call.scalar(alpha)?, call.vector(x, n, incx), call.vector(y, n, incy))
    }

    fn [AxpyEx: S](
        call, n: c_int, alpha: Pointer, alpha_type: c_int, x: u64, x_type: c_int, incx: c_int, y: u64, y_type: c_int,
        incy: c_int,
    ) {
        let (x, y) = (call.of_type(x_type)?.vector(x, n, incx), call.of_type(y_type)?.vector(y, n, incy));
        add_scaled(call, call.of_type(alpha_type)?.scalar(alpha)?, x, y)
    }

    fn [Sscal: S, Dscal: D, Cscal: C, Zscal: Z](call, n: c_int, alpha: Pointer, x: u64, incx: c_int) {
        scale(call, call.scalar(alpha)?, call.vector(x, n, incx))
    }

    fn [Csscal: C, Zdscal: Z](call, n: c_int, alpha: Pointer, x: u64, incx: c_int) {
        scale(call, call.real().scalar(alpha)?, call.vector(x, n, incx))
    }

    fn [ScalEx: S](call, n: c_int, alpha: Pointer, alpha_type: c_int, x: u64, x_type: c_int, incx: c_int) {
        scale(call, call.of_type(alpha_type)?.scalar(alpha)?, call.of_type(x_type)?.vector(x, n, incx))
    }

    fn [Scopy: S, Dcopy: D, Ccopy: C, Zcopy: Z](call, n: c_int, x: u64, incx: c_int, y: u64, incy: c_int) {
        let (x, y) = (call.vector(x, n, incx), call.vector(y, n, incy));
        call.submit(move |memory| {
            let values = x.load(memory);
            y.store(memory, &values);
        })
    }

    fn [Sswap: S, Dswap: D, Cswap: C, Zswap: Z](call, n: c_int, x: u64, incx: c_int, y: u64, incy: c_int) {
        let (x, y) = (call.vector(x, n, incx), call.vector(y, n, incy));
        call.submit(move |memory| {
            let (of_x, of_y) = (x.load(memory), y.load(memory));
            x.store(memory, &of_y);
            y.store(memory, &of_x);
        })
    }

    fn [Srot: S, Drot: D, Csrot: C, Zdrot: Z](
        call, n: c_int, x: u64, incx: c_int, y: u64, incy: c_int, cosine: Pointer, sine: Pointer,
    ) {
        let (x, y) = (call.vector(x, n, incx), call.vector(y, n, incy));
        let (cosine, sine) = (call.real().scalar(cosine)?, call.real().scalar(sine)?);
        call.submit(move |memory| {
            let (cosine, sine, of_x, of_y) = (cosine.get(memory), sine.get(memory), x.load(memory), y.load(memory));
            x.store(memory, &of_x.clone().map(|row, _, value| cosine * value + sine * of_y.get(row, 0)));
            y.store(memory, &of_y.map(|row, _, value| cosine * value - sine * of_x.get(row, 0)));
        })
    }

    fn [Sdot: S, Ddot: D, Cdotu: C, Zdotu: Z](call, n: c_int, x: u64, incx: c_int, y: u64, incy: c_int, result: Pointer) {
        dot(call, Operation::Transpose, call.vector(x, n, incx), call.vector(y, n, incy), result)
    }

    fn [Cdotc: C, Zdotc: Z](call, n: c_int, x: u64, incx: c_int, y: u64, incy: c_int, result: Pointer) {
        dot(call, Operation::Adjoint, call.vector(x, n, incx), call.vector(y, n, incy), result)
    }

    fn [DotEx: S](
        call, n: c_int, x: u64, x_type: c_int, incx: c_int, y: u64, y_type: c_int, incy: c_int, result: Pointer,
        result_type: c_int,
    ) {
        let (x, y) = (call.of_type(x_type)?.vector(x, n, incx), call.of_type(y_type)?.vector(y, n, incy));
        dot(&call.of_type(result_type)?, Operation::Transpose, x, y, result)
    }

    fn [Snrm2: S, Dnrm2: D, Scnrm2: C, Dznrm2: Z](call, n: c_int, x: u64, incx: c_int, result: Pointer) {
        norm(&call.real(), call.vector(x, n, incx), result)
    }

    fn [Nrm2Ex: S](call, n: c_int, x: u64, x_type: c_int, incx: c_int, result: Pointer, result_type: c_int) {
        norm(&call.of_type(result_type)?, call.of_type(x_type)?.vector(x, n, incx), result)
    }

    fn [Sasum: S, Dasum: D, Scasum: C, Dzasum: Z](call, n: c_int, x: u64, incx: c_int, result: Pointer) {
        let x = forward(call.vector(x, n, incx));
        call.real().answer(result, move |memory| x.load(memory).values().fold(0.0, |sum, value| sum + value.l1_norm()).into())
    }

    fn [Isamax: S, Idamax: D, Icamax: C, Izamax: Z](call, n: c_int, x: u64, incx: c_int, result: Pointer) {
        search(call, 1.0, call.vector(x, n, incx), result)
    }

    fn [Isamin: S, Idamin: D, Icamin: C, Izamin: Z](call, n: c_int, x: u64, incx: c_int, result: Pointer) {
        search(call, -1.0, call.vector(x, n, incx), result)
    }
}
