//! Levels 2 and 3, on general matrices.

use super::call::{Call, Scalar, count, is_left, operation};
use super::{Int, Status, routines};
use crate::Memory;
use crate::ffi::Pointer;
use crate::format::{BFLOAT16, C, D, Format, H, INT8, INT32, S, Z};
use crate::matrix::{Matrix, Operation};
use crate::view::{Batch, View};
use rustfft::num_complex::Complex64;
use std::ffi::c_int;

/// The result `alpha × product + beta × old`. The product is not computed if `alpha` is zero.
pub(super) fn updated(
    memory: &mut dyn Memory,
    alpha: Scalar,
    product: &dyn Fn(&mut dyn Memory) -> Matrix,
    beta: Scalar,
    old: View,
) -> Matrix {
    let (alpha, beta) = (alpha.get(memory), beta.get(memory));
    let old = old.load_scaled(memory, beta);
    if alpha == Complex64::ZERO { old } else { old.plus(&product(memory).scaled(alpha)) }
}

/// `c = alpha × op(a) × op(b) + beta × c`.
#[derive(Clone, Copy)]
struct Product {
    alpha: Scalar,
    on_a: Operation,
    a: View,
    on_b: Operation,
    b: View,
    beta: Scalar,
    c: View,
}

/// An address, and the step between a matrix's columns or a vector's elements.
struct Operand(u64, c_int);

/// The operations on the two factors, and the sizes m, n and k.
struct Shape([c_int; 2], [c_int; 3]);

impl Product {
    fn gemm(
        call: &Call,
        shape: Shape,
        scalars: [Pointer; 2],
        operands: [Operand; 3],
    ) -> Result<Product, Status> {
        let (Shape([on_a, on_b], [m, n, k]), [alpha, beta]) = (shape, scalars);
        let [Operand(a, lda), Operand(b, ldb), Operand(c, ldc)] = operands;
        let (on_a, on_b) = (operation(on_a)?, operation(on_b)?);
        let (a, b, c) =
            (call.factor(on_a, a, m, k, lda)?, call.factor(on_b, b, k, n, ldb)?, call.matrix(c, m, n, ldc)?);
        Ok(Product { alpha: call.scalar(alpha)?, on_a, a, on_b, b, beta: call.scalar(beta)?, c })
    }

    fn gemm_ex(
        call: &Call,
        shape: Shape,
        scalars: [Pointer; 2],
        operands: [Operand; 3],
        types: Types,
    ) -> Result<Product, Status> {
        let (factors, result) = (call.of_type(types.a)?.format, call.of_type(types.c)?.format);
        let product = Product::gemm(&call.of(types.of_scalars(factors, result)?), shape, scalars, operands)?;
        let (a, b) = (View { format: factors, ..product.a }, View { format: factors, ..product.b });
        Ok(Product { a, b, c: View { format: result, ..product.c }, ..product })
    }

    fn gemv(
        call: &Call,
        on_a: c_int,
        [m, n]: [c_int; 2],
        scalars: [Pointer; 2],
        operands: [Operand; 3],
    ) -> Result<Product, Status> {
        let ([alpha, beta], [Operand(a, lda), Operand(x, incx), Operand(y, incy)]) = (scalars, operands);
        let on_a = operation(on_a)?;
        let (of_x, of_y) = if on_a == Operation::Plain { (n, m) } else { (m, n) };
        // With an empty matrix, the vector is not even scaled.
        let c = call.column(y, if of_x == 0 { 0 } else { of_y }, incy)?;
        let (a, b) = (call.matrix(a, m, n, lda)?, call.column(x, of_x, incx)?);
        Ok(Product {
            alpha: call.scalar(alpha)?,
            on_a,
            a,
            on_b: Operation::Plain,
            b,
            beta: call.scalar(beta)?,
            c,
        })
    }

    fn ger(
        call: &Call,
        on_y: Operation,
        [m, n]: [c_int; 2],
        alpha: Pointer,
        operands: [Operand; 3],
    ) -> Result<Product, Status> {
        let [Operand(x, incx), Operand(y, incy), Operand(a, lda)] = operands;
        let (x, y, c) = (call.column(x, m, incx)?, call.column(y, n, incy)?, call.matrix(a, m, n, lda)?);
        Ok(Product {
            alpha: call.scalar(alpha)?,
            on_a: Operation::Plain,
            a: x,
            on_b: on_y,
            b: y,
            beta: Scalar::ONE,
            c,
        })
    }

    fn submit(self, call: &Call) -> Result<(), Status> {
        self.submit_batch(call, [Batch::Strided(0); 3], 1)
    }

    fn submit_batch(self, call: &Call, [of_a, of_b, of_c]: [Batch; 3], members: c_int) -> Result<(), Status> {
        let members = if self.c.rows == 0 || self.c.columns == 0 { 0 } else { count(members)? };
        call.submit(move |memory| {
            for index in 0..members {
                let product = |memory: &mut dyn Memory| {
                    let a = self.a.in_batch(of_a).member(memory, index).load(memory).after(self.on_a);
                    a.times(&self.b.in_batch(of_b).member(memory, index).load(memory).after(self.on_b))
                };
                let c = self.c.in_batch(of_c).member(memory, index);
                let result = updated(memory, self.alpha, &product, self.beta, c);
                c.store(memory, &result);
            }
        })
    }
}

/// The arguments that a product of mixed types has beside those of `gemm`.
struct Types {
    a: c_int,
    b: c_int,
    c: c_int,
    compute: c_int,
    algorithm: c_int,
}

impl Types {
    /// hipBLAS takes these combinations alone, and so none of the compute types that are pedantic or fast.
    fn of_scalars(&self, factors: Format, result: Format) -> Result<Format, Status> {
        const DEFAULT_ALGORITHM: c_int = 160;
        const COMPUTE_16F: c_int = 0;
        const COMPUTE_32F: c_int = 2;
        const COMPUTE_64F: c_int = 7;
        const COMPUTE_32I: c_int = 9;
        let format = match (factors, result, self.compute) {
            _ if self.a != self.b => return Err(Status::NotSupported),
            (H, H | S, COMPUTE_32F) | (BFLOAT16, BFLOAT16 | S, COMPUTE_32F) => S,
            (H, H, COMPUTE_16F) | (INT8, INT32, COMPUTE_32I) => result,
            (S, S, COMPUTE_32F) | (C, C, COMPUTE_32F) | (D, D, COMPUTE_64F) | (Z, Z, COMPUTE_64F) => result,
            _ => return Err(Status::NotSupported),
        };
        if self.algorithm == DEFAULT_ALGORITHM { Ok(format) } else { Err(Status::InvalidEnum) }
    }
}

// The routines whose names end in `Ex` take their formats from their arguments.
routines! {
    fn [Sgemm: S, Dgemm: D, Cgemm: C, Zgemm: Z, Hgemm: H](
        call, on_a: c_int, on_b: c_int, m: Int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, b: u64, ldb: Int,
        beta: Pointer, c: u64, ldc: Int,
    ) {
        let operands = [Operand(a, lda), Operand(b, ldb), Operand(c, ldc)];
        Product::gemm(call, Shape([on_a, on_b], [m, n, k]), [alpha, beta], operands)?.submit(call)
    }

    fn [SgemmBatched: S, DgemmBatched: D, CgemmBatched: C, ZgemmBatched: Z, HgemmBatched: H](
        call, on_a: c_int, on_b: c_int, m: Int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, b: u64, ldb: Int,
        beta: Pointer, c: u64, ldc: Int, members: Int,
    ) {
        let operands = [Operand(a, lda), Operand(b, ldb), Operand(c, ldc)];
        Product::gemm(call, Shape([on_a, on_b], [m, n, k]), [alpha, beta], operands)?
            .submit_batch(call, [Batch::Listed; 3], members)
    }

    fn [SgemmStridedBatched: S, DgemmStridedBatched: D, CgemmStridedBatched: C, ZgemmStridedBatched: Z, HgemmStridedBatched: H](
        call, on_a: c_int, on_b: c_int, m: Int, n: Int, k: Int, alpha: Pointer, a: u64, lda: Int, a_stride: i64,
        b: u64, ldb: Int, b_stride: i64, beta: Pointer, c: u64, ldc: Int, c_stride: i64, members: Int,
    ) {
        let operands = [Operand(a, lda), Operand(b, ldb), Operand(c, ldc)];
        Product::gemm(call, Shape([on_a, on_b], [m, n, k]), [alpha, beta], operands)?
            .submit_batch(call, [a_stride, b_stride, c_stride].map(Batch::Strided), members)
    }

    fn [GemmEx: S](
        call, on_a: c_int, on_b: c_int, m: Int, n: Int, k: Int, alpha: Pointer, a: u64, a_type: c_int, lda: Int,
        b: u64, b_type: c_int, ldb: Int, beta: Pointer, c: u64, c_type: c_int, ldc: Int, compute: c_int,
        algorithm: c_int,
    ) {
        let operands = [Operand(a, lda), Operand(b, ldb), Operand(c, ldc)];
        let types = Types { a: a_type, b: b_type, c: c_type, compute, algorithm };
        Product::gemm_ex(call, Shape([on_a, on_b], [m, n, k]), [alpha, beta], operands, types)?.submit(call)
    }

    fn [GemmBatchedEx: S](
        call, on_a: c_int, on_b: c_int, m: Int, n: Int, k: Int, alpha: Pointer, a: u64, a_type: c_int, lda: Int,
        b: u64, b_type: c_int, ldb: Int, beta: Pointer, c: u64, c_type: c_int, ldc: Int, members: Int,
        compute: c_int, algorithm: c_int,
    ) {
        let operands = [Operand(a, lda), Operand(b, ldb), Operand(c, ldc)];
        let types = Types { a: a_type, b: b_type, c: c_type, compute, algorithm };
        Product::gemm_ex(call, Shape([on_a, on_b], [m, n, k]), [alpha, beta], operands, types)?
            .submit_batch(call, [Batch::Listed; 3], members)
    }

    fn [GemmStridedBatchedEx: S](
        call, on_a: c_int, on_b: c_int, m: Int, n: Int, k: Int, alpha: Pointer, a: u64, a_type: c_int, lda: Int,
        a_stride: i64, b: u64, b_type: c_int, ldb: Int, b_stride: i64, beta: Pointer, c: u64, c_type: c_int, ldc: Int,
        c_stride: i64, members: Int, compute: c_int, algorithm: c_int,
    ) {
        let operands = [Operand(a, lda), Operand(b, ldb), Operand(c, ldc)];
        let types = Types { a: a_type, b: b_type, c: c_type, compute, algorithm };
        Product::gemm_ex(call, Shape([on_a, on_b], [m, n, k]), [alpha, beta], operands, types)?
            .submit_batch(call, [a_stride, b_stride, c_stride].map(Batch::Strided), members)
    }

    fn [Sgemv: S, Dgemv: D, Cgemv: C, Zgemv: Z](
        call, on_a: c_int, m: Int, n: Int, alpha: Pointer, a: u64, lda: Int, x: u64, incx: Int, beta: Pointer,
        y: u64, incy: Int,
    ) {
        Product::gemv(call, on_a, [m, n], [alpha, beta], [Operand(a, lda), Operand(x, incx), Operand(y, incy)])?.submit(call)
    }

    fn [Sgbmv: S, Dgbmv: D, Cgbmv: C, Zgbmv: Z](
        call, on_a: c_int, m: Int, n: Int, below: Int, above: Int, alpha: Pointer, a: u64, lda: Int, x: u64, incx: Int,
        beta: Pointer, y: u64, incy: Int,
    ) {
        let whole = Product::gemv(call, on_a, [m, n], [alpha, beta], [Operand(a, m), Operand(x, incx), Operand(y, incy)])?;
        Product { a: call.band(a, [m, n], [below, above], lda)?, ..whole }.submit(call)
    }

    fn [SgemvBatched: S, DgemvBatched: D, CgemvBatched: C, ZgemvBatched: Z](
        call, on_a: c_int, m: Int, n: Int, alpha: Pointer, a: u64, lda: Int, x: u64, incx: Int, beta: Pointer,
        y: u64, incy: Int, members: Int,
    ) {
        Product::gemv(call, on_a, [m, n], [alpha, beta], [Operand(a, lda), Operand(x, incx), Operand(y, incy)])?
            .submit_batch(call, [Batch::Listed; 3], members)
    }

    fn [SgemvStridedBatched: S, DgemvStridedBatched: D, CgemvStridedBatched: C, ZgemvStridedBatched: Z](
        call, on_a: c_int, m: Int, n: Int, alpha: Pointer, a: u64, lda: Int, a_stride: i64, x: u64, incx: Int,
        x_stride: i64, beta: Pointer, y: u64, incy: Int, y_stride: i64, members: Int,
    ) {
        Product::gemv(call, on_a, [m, n], [alpha, beta], [Operand(a, lda), Operand(x, incx), Operand(y, incy)])?
            .submit_batch(call, [a_stride, x_stride, y_stride].map(Batch::Strided), members)
    }

    fn [Sger: S, Dger: D, Cgeru: C, Zgeru: Z](
        call, m: Int, n: Int, alpha: Pointer, x: u64, incx: Int, y: u64, incy: Int, a: u64, lda: Int,
    ) {
        let operands = [Operand(x, incx), Operand(y, incy), Operand(a, lda)];
        Product::ger(call, Operation::Transpose, [m, n], alpha, operands)?.submit(call)
    }

    fn [Cgerc: C, Zgerc: Z](
        call, m: Int, n: Int, alpha: Pointer, x: u64, incx: Int, y: u64, incy: Int, a: u64, lda: Int,
    ) {
        let operands = [Operand(x, incx), Operand(y, incy), Operand(a, lda)];
        Product::ger(call, Operation::Adjoint, [m, n], alpha, operands)?.submit(call)
    }

    fn [Sgeam: S, Dgeam: D, Cgeam: C, Zgeam: Z](
        call, on_a: c_int, on_b: c_int, m: Int, n: Int, alpha: Pointer, a: u64, lda: Int, beta: Pointer, b: u64,
        ldb: Int, c: u64, ldc: Int,
    ) {
        let (on_a, on_b, alpha, beta) = (operation(on_a)?, operation(on_b)?, call.scalar(alpha)?, call.scalar(beta)?);
        let (a, b, c) = (call.factor(on_a, a, m, n, lda)?, call.factor(on_b, b, m, n, ldb)?, call.matrix(c, m, n, ldc)?);
        call.submit(move |memory| {
            let mut term = |scalar: Scalar, operation, view: View| match scalar.get(memory) {
                Complex64::ZERO => c.zeros(),
                factor => view.load(memory).after(operation).scaled(factor),
            };
            let sum = term(alpha, on_a, a).plus(&term(beta, on_b, b));
            c.store(memory, &sum);
        })
    }

    fn [Sdgmm: S, Ddgmm: D, Cdgmm: C, Zdgmm: Z](
        call, side: c_int, m: Int, n: Int, a: u64, lda: Int, x: u64, incx: Int, c: u64, ldc: Int,
    ) {
        let (is_left, a, c) = (is_left(side)?, call.matrix(a, m, n, lda)?, call.matrix(c, m, n, ldc)?);
        let x = call.vector(x, if is_left { m } else { n }, incx);
        call.submit(move |memory| {
            let diagonal = x.load(memory);
            let scaled = a.load(memory).map(|row, column, value| value * diagonal.get(if is_left { row } else { column }, 0));
            c.store(memory, &scaled);
        })
    }
}
