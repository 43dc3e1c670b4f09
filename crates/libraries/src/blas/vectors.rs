//! Level 1: vectors.

use super::call::{Call, Scalar};
use super::{Int, Status, routines};
use crate::Memory;
use crate::ffi::Pointer;
use crate::matrix::Operation;
use crate::view::View;
use rustfft::num_complex::Complex64;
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

/// Positions count from 1, and an empty vector gives 0. `sign` is -1 for the least value. The comparisons form rocBLAS's
/// trees, over a wavefront and then over a block, since their order decides what a NaN hides.
fn search(call: &Call, sign: f64, x: View, result: Pointer) -> Result<(), Status> {
    let x = forward(x);
    call.of(call.positions).answer(result, move |memory| {
        let mut ranks: Vec<_> =
            x.load(memory).values().map(|value| sign * value.l1_norm()).enumerate().collect();
        while ranks.len() > 1 {
            for width in [64, 16] {
                ranks = ranks.chunks_mut(width).map(winner).collect();
            }
        }
        ranks.first().map_or(0.0, |&(position, _)| position as f64 + 1.0).into()
    })
}

/// Folds the upper half of the positions and ranks onto the lower, until one is left.
fn winner(mut ranks: &mut [(usize, f64)]) -> (usize, f64) {
    while ranks.len() > 1 {
        let (lower, upper) = ranks.split_at_mut(ranks.len().next_power_of_two() / 2);
        for (own, other) in lower.iter_mut().zip(upper) {
            if other.1 > own.1 || other.1 == own.1 && other.0 < own.0 {
                *own = *other;
            }
        }
        ranks = lower;
    }
    ranks[0]
}

/// Multiplies each pair of elements by a matrix, which `rows` gives row by row.
fn rotate(
    call: &Call,
    x: View,
    y: View,
    rows: impl Fn(&mut dyn Memory) -> [[Complex64; 2]; 2] + Send + Sync + 'static,
) -> Result<(), Status> {
    call.submit(move |memory| {
        let (rows, of_x, of_y) = (rows(memory), x.load(memory), y.load(memory));
        for (view, [times_x, times_y]) in [x, y].into_iter().zip(rows) {
            view.store(
                memory,
                &of_x.clone().map(|row, _, value| times_x * value + times_y * of_y.get(row, 0)),
            );
        }
    })
}

/// The length of `(a, b)`, the number from which BLAS can restore the rotation onto the first axis, its cosine and its sine.
fn givens(a: f64, b: f64) -> [f64; 4] {
    let is_flat = a.abs() > b.abs();
    let length = a.hypot(b).copysign(if is_flat { a } else { b });
    if length == 0.0 {
        return [0.0, 0.0, 1.0, 0.0];
    }
    let (cosine, sine) = (a / length, b / length);
    let steep = if cosine == 0.0 { 1.0 } else { cosine.recip() };
    [length, if is_flat { sine } else { steep }, cosine, sine]
}

// The routines whose names end in `Ex` take their formats from their arguments.
routines! {
    fn [Saxpy: S, Daxpy: D, Caxpy: C, Zaxpy: Z](call, n: Int, alpha: Pointer, x: u64, incx: Int, y: u64, incy: Int) {
        add_scaled(call, call.scalar(alpha)?, call.vector(x, n, incx), call.vector(y, n, incy))
    }

    fn [AxpyEx: S](
        call, n: Int, alpha: Pointer, alpha_type: c_int, x: u64, x_type: c_int, incx: Int, y: u64, y_type: c_int,
        incy: Int,
    ) {
        let (x, y) = (call.of_type(x_type)?.vector(x, n, incx), call.of_type(y_type)?.vector(y, n, incy));
        add_scaled(call, call.of_type(alpha_type)?.scalar(alpha)?, x, y)
    }

    fn [Sscal: S, Dscal: D, Cscal: C, Zscal: Z](call, n: Int, alpha: Pointer, x: u64, incx: Int) {
        scale(call, call.scalar(alpha)?, call.vector(x, n, incx))
    }

    fn [Csscal: C, Zdscal: Z](call, n: Int, alpha: Pointer, x: u64, incx: Int) {
        scale(call, call.real().scalar(alpha)?, call.vector(x, n, incx))
    }

    fn [ScalEx: S](call, n: Int, alpha: Pointer, alpha_type: c_int, x: u64, x_type: c_int, incx: Int) {
        scale(call, call.of_type(alpha_type)?.scalar(alpha)?, call.of_type(x_type)?.vector(x, n, incx))
    }

    fn [Scopy: S, Dcopy: D, Ccopy: C, Zcopy: Z](call, n: Int, x: u64, incx: Int, y: u64, incy: Int) {
        let (x, y) = (call.vector(x, n, incx), call.vector(y, n, incy));
        call.submit(move |memory| {
            let values = x.load(memory);
            y.store(memory, &values);
        })
    }

    fn [Sswap: S, Dswap: D, Cswap: C, Zswap: Z](call, n: Int, x: u64, incx: Int, y: u64, incy: Int) {
        let (x, y) = (call.vector(x, n, incx), call.vector(y, n, incy));
        call.submit(move |memory| {
            let (of_x, of_y) = (x.load(memory), y.load(memory));
            x.store(memory, &of_y);
            y.store(memory, &of_x);
        })
    }

    fn [Srot: S, Drot: D, Csrot: C, Zdrot: Z](
        call, n: Int, x: u64, incx: Int, y: u64, incy: Int, cosine: Pointer, sine: Pointer,
    ) {
        let (x, y) = (call.vector(x, n, incx), call.vector(y, n, incy));
        let (cosine, sine) = (call.real().scalar(cosine)?, call.real().scalar(sine)?);
        rotate(call, x, y, move |memory| {
            let (cosine, sine) = (cosine.get(memory), sine.get(memory));
            [[cosine, sine], [-sine, cosine]]
        })
    }

    fn [Srotm: S, Drotm: D](call, n: Int, x: u64, incx: Int, y: u64, incy: Int, parameters: Pointer) {
        let parameter = |index| call.scalar(parameters.plus(index * call.format.bytes()));
        let parameters = [parameter(0)?, parameter(1)?, parameter(2)?, parameter(3)?, parameter(4)?];
        // The first parameter tells which of the others are left out.
        rotate(call, call.vector(x, n, incx), call.vector(y, n, incy), move |memory| {
            let (mut at, one, zero) = (|index: usize| parameters[index].get(memory), Complex64::ONE, Complex64::ZERO);
            match at(0).re {
                -2.0 => [[one, zero], [zero, one]],
                0.0 => [[one, at(3)], [at(2), one]],
                1.0 => [[at(1), one], [-one, at(4)]],
                _ => [[at(1), at(3)], [at(2), at(4)]],
            }
        })
    }

    fn [Srotg: S, Drotg: D](call, a: Pointer, b: Pointer, cosine: Pointer, sine: Pointer) {
        let (x, y) = (call.scalar(a)?, call.scalar(b)?);
        call.answer_all([a, b, cosine, sine], move |memory| givens(x.get(memory).re, y.get(memory).re).map(Complex64::from))
    }

    fn [Sdot: S, Ddot: D, Cdotu: C, Zdotu: Z](call, n: Int, x: u64, incx: Int, y: u64, incy: Int, result: Pointer) {
        dot(call, Operation::Transpose, call.vector(x, n, incx), call.vector(y, n, incy), result)
    }

    fn [Cdotc: C, Zdotc: Z](call, n: Int, x: u64, incx: Int, y: u64, incy: Int, result: Pointer) {
        dot(call, Operation::Adjoint, call.vector(x, n, incx), call.vector(y, n, incy), result)
    }

    fn [DotEx: S](
        call, n: Int, x: u64, x_type: c_int, incx: Int, y: u64, y_type: c_int, incy: Int, result: Pointer,
        result_type: c_int,
    ) {
        let (x, y) = (call.of_type(x_type)?.vector(x, n, incx), call.of_type(y_type)?.vector(y, n, incy));
        dot(&call.of_type(result_type)?, Operation::Transpose, x, y, result)
    }

    fn [Snrm2: S, Dnrm2: D, Scnrm2: C, Dznrm2: Z](call, n: Int, x: u64, incx: Int, result: Pointer) {
        norm(&call.real(), call.vector(x, n, incx), result)
    }

    fn [Nrm2Ex: S](call, n: Int, x: u64, x_type: c_int, incx: Int, result: Pointer, result_type: c_int) {
        norm(&call.of_type(result_type)?, call.of_type(x_type)?.vector(x, n, incx), result)
    }

    fn [Sasum: S, Dasum: D, Scasum: C, Dzasum: Z](call, n: Int, x: u64, incx: Int, result: Pointer) {
        let x = forward(call.vector(x, n, incx));
        call.real().answer(result, move |memory| x.load(memory).values().fold(0.0, |sum, value| sum + value.l1_norm()).into())
    }

    fn [Isamax: S, Idamax: D, Icamax: C, Izamax: Z](call, n: Int, x: u64, incx: Int, result: Pointer) {
        search(call, 1.0, call.vector(x, n, incx), result)
    }

    fn [Isamin: S, Idamin: D, Icamin: C, Izamin: Z](call, n: Int, x: u64, incx: Int, result: Pointer) {
        search(call, -1.0, call.vector(x, n, incx), result)
    }
}
