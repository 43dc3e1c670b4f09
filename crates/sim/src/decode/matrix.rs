//! The matrix instructions of 16 by 16, in the layouts that AMD's matrix instruction calculator gives.
//!
//! AMD does not say in which order products of 16-bit floats are added. Here they are added in double precision and
//! rounded, and the result is added to C. Products of floats and doubles are fused into C one after the other.

use waveport_llvm::Scalar;

use super::aggregate::repack;
use super::convert::{from_f64, to_f64};
use super::function::Decoder;
use super::instruction::Call;
use super::{Decoded, Unsupported, sign_extend};
use crate::code::{Bank, Purity, Reg};
use crate::exec::Trap;
use crate::{FaultKind, Target};

const SIDE: usize = 16;
const BYTE: Scalar = Scalar::Int(8);

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Mfma,
    /// A holds two of every four elements, and an index says which.
    SparseMfma,
    /// Both halves of the wavefront hold all of A and of B.
    Rdna3,
    Rdna4,
}

#[derive(Clone, Copy)]
struct Form {
    family: Family,
    element: Scalar,
    depth: usize,
    /// Whether the bytes of A and of B have a sign.
    signed: [bool; 2],
    flushes_subnormals: bool,
}

/// The element and the depth of an instruction, if the target has it. `name` may go on with overloaded types.
fn find(name: &str, target: Target) -> Option<(Family, Scalar, usize)> {
    use Family::*;
    use Scalar::{BFloat, Double, Float, Half};
    use Target::*;
    let (is_cdna, is_cdna3) = (target.wavefront_size() == 64, matches!(target, Gfx942 | Gfx950));
    let wmma = if target == Gfx1100 { Rdna3 } else { Rdna4 };
    let forms = [
        ("mfma.f32.16x16x16f16", is_cdna, Mfma, Half, 16),
        ("mfma.f32.16x16x16bf16.1k", is_cdna, Mfma, BFloat, 16),
        ("mfma.f32.16x16x4f32", is_cdna, Mfma, Float, 4),
        ("mfma.f64.16x16x4f64", is_cdna, Mfma, Double, 4),
        ("mfma.i32.16x16x16i8", target == Gfx90a, Mfma, BYTE, 16),
        ("mfma.i32.16x16x32.i8", is_cdna3, Mfma, BYTE, 32),
        ("smfmac.f32.16x16x32.f16", is_cdna3, SparseMfma, Half, 32),
        ("smfmac.f32.16x16x32.bf16", is_cdna3, SparseMfma, BFloat, 32),
        ("wmma.f32.16x16x16.f16", !is_cdna, wmma, Half, 16),
        ("wmma.f32.16x16x16.bf16", !is_cdna, wmma, BFloat, 16),
        ("wmma.i32.16x16x16.iu8", !is_cdna, wmma, BYTE, 16),
    ];
    let (.., family, element, depth) =
        forms.into_iter().find(|&(start, exists, ..)| exists && name.starts_with(start))?;
    Some((family, element, depth))
}

/// An element of a lane's operand.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Place {
    lane: usize,
    index: usize,
}

/// The elements of A, B and C, and the sparse index. Each is a list of elements, which have a value for each lane.
struct Inputs<'a> {
    factors: [&'a [[u64; 64]]; 2],
    c: &'a [[u64; 64]],
    sparse_index: &'a [[u64; 64]],
}

impl Form {
    fn lanes(self) -> usize {
        if matches!(self.family, Family::Mfma | Family::SparseMfma) { 64 } else { 32 }
    }

    fn sum(self) -> Scalar {
        match self.element {
            BYTE => Scalar::Int(32),
            Scalar::Double => Scalar::Double,
            _ => Scalar::Float,
        }
    }

    /// Of element `k` of a row of a dense A, or of a column of B.
    fn place_of_factor(self, line: usize, k: usize) -> Place {
        let (part, index) = match self.family {
            Family::Mfma | Family::SparseMfma => (k / (self.depth / 4), k % (self.depth / 4)),
            Family::Rdna3 => (0, k),
            Family::Rdna4 if self.element == BYTE => (k / 8, k % 8),
            Family::Rdna4 => (k / 4 % 2, k / 8 * 4 + k % 4),
        };
        Place { lane: SIDE * part + line, index }
    }

    fn place_of_sum(self, row: usize, column: usize) -> Place {
        let (part, index) = match self.family {
            Family::Mfma if self.element == Scalar::Double => (row % 4, row / 4),
            Family::Mfma | Family::SparseMfma => (row / 4, row % 4),
            Family::Rdna3 => (row % 2, row / 2),
            Family::Rdna4 => (row / 8, row % 8),
        };
        Place { lane: SIDE * part + column, index }
    }

    fn flushed(self, value: f64, ty: Scalar) -> f64 {
        let smallest =
            if ty == Scalar::Half { half::f16::MIN_POSITIVE.into() } else { f32::MIN_POSITIVE.into() };
        if self.flushes_subnormals && value.abs() < smallest { 0f64.copysign(value) } else { value }
    }

    /// `side` is 0 for A and 1 for B.
    fn factor(self, inputs: &Inputs, side: usize, place: Place) -> f64 {
        let bits = inputs.factors[side][place.index][place.lane];
        match self.element {
            BYTE if self.signed[side] => sign_extend(bits.into(), 8) as f64,
            BYTE => bits as f64,
            ty => self.flushed(to_f64(ty, bits.into()), ty),
        }
    }

    /// The elements of a row of A, each with its `k`. A sparse row's other elements take no part in the sum.
    fn row_of_a(self, inputs: &Inputs, row: usize) -> Vec<(usize, f64)> {
        if self.family != Family::SparseMfma {
            return (0..self.depth)
                .map(|k| (k, self.factor(inputs, 0, self.place_of_factor(row, k))))
                .collect();
        }
        let in_lane = self.depth / 8;
        let element = |kept: usize| {
            let place = Place { lane: SIDE * (kept / in_lane) + row, index: kept % in_lane };
            let position = inputs.sparse_index[0][place.lane] >> (2 * place.index) & 3;
            (kept / 2 * 4 + position as usize, self.factor(inputs, 0, place))
        };
        (0..self.depth / 2).map(element).collect()
    }

    fn add(self, c: u64, factors: impl Iterator<Item = (f64, f64)>) -> u64 {
        match self.element {
            Scalar::Double => factors.fold(f64::from_bits(c), |sum, (a, b)| a.mul_add(b, sum)).to_bits(),
            Scalar::Float => {
                let fuse = |sum, (a, b): (f64, f64)| (a as f32).mul_add(b as f32, sum);
                factors.fold(f32::from_bits(c as u32), fuse).to_bits().into()
            }
            element => {
                let products = factors.fold(0.0, |sum, (a, b)| sum + a * b);
                if element == BYTE {
                    return (c as i32).wrapping_add(products as i32).cast_unsigned().into();
                }
                let start = self.flushed(to_f64(Scalar::Float, c.into()), Scalar::Float) as f32;
                from_f64(Scalar::Float, self.flushed((start + products as f32).into(), Scalar::Float)) as u64
            }
        }
    }

    fn multiply(self, inputs: &Inputs) -> Vec<[u64; 64]> {
        let column_of_b = |column| -> Vec<_> {
            (0..self.depth).map(|k| self.factor(inputs, 1, self.place_of_factor(column, k))).collect()
        };
        let columns: Vec<_> = (0..SIDE).map(column_of_b).collect();
        let mut d = inputs.c.to_vec();
        for row in 0..SIDE {
            let elements = self.row_of_a(inputs, row);
            for (column, b) in columns.iter().enumerate() {
                let place = self.place_of_sum(row, column);
                let sum = &mut d[place.index][place.lane];
                *sum = self.add(*sum, elements.iter().map(|&(k, a)| (a, b[k])));
            }
        }
        d
    }

    #[allow(clippy::result_large_err, reason = "a fault ends the launch")]
    fn run(self, inputs: &Inputs, exec: u64) -> Result<Vec<[u64; 64]>, FaultKind> {
        // IR does not show which registers of the other lanes would be overwritten.
        if exec.count_ones() as usize != self.lanes() {
            return Err(FaultKind::MatrixWithoutAllLanes);
        }
        let repeats = |element: &[u64; 64]| element[..SIDE] == element[SIDE..2 * SIDE];
        if self.family == Family::Rdna3 && !inputs.factors.into_iter().flatten().all(repeats) {
            return Err(FaultKind::MatrixHalvesDiffer);
        }
        Ok(self.multiply(inputs))
    }
}

impl<'m> Decoder<'_, 'm> {
    pub fn matrix_intrinsic(&mut self, call: &Call<'m>) -> Decoded<Vec<Reg>> {
        let target = self.scope.config.target;
        let symbol = call.value.callee().map(|callee| callee.name()).unwrap_or_default();
        let (family, element, depth) = find(symbol.trim_start_matches("llvm.amdgcn."), target)
            .ok_or_else(|| Unsupported(format!("`{symbol}` on {target}")))?;
        let is_set = |index| call.immediate(index).map(|flag| flag != 0);
        let (positions, signed): (&[usize], _) = match family {
            Family::SparseMfma => (&[0, 1, 2, 3], [true; 2]),
            Family::Rdna3 | Family::Rdna4 if element == BYTE => (&[1, 3, 4], [is_set(0)?, is_set(2)?]),
            _ => (&[0, 1, 2], [true; 2]),
        };
        // The rest ask for broadcasts, or for clamping.
        for modifier in positions[positions.len() - 1] + 1..call.arguments.len() {
            if is_set(modifier)? {
                return Err(Unsupported(format!("`{symbol}` with a modifier")));
            }
        }
        let flushes_subnormals = target == Target::Gfx90a && element.bits() == 16;
        let form = Form { family, element, depth, signed, flushes_subnormals };

        let mut operands = Vec::new();
        for (&position, ty) in positions.iter().zip([element, element, form.sum(), Scalar::Int(32)]) {
            let argument = call.arguments[position];
            let (regs, bits) = (self.regs(argument)?, self.scalar(argument)?.bits());
            operands.push(repack(&mut self.builder, &regs, bits, ty.bits())?);
        }
        if operands[2].len() * form.lanes() != SIDE * SIDE {
            return Err(call.unsupported());
        }
        Ok(self.emit_product(form, &operands))
    }

    /// An operation has only a few operands, so these pass through the wavefront's own buffer, and so does the result.
    fn emit_product(&mut self, form: Form, operands: &[Vec<Reg>]) -> Vec<Reg> {
        let b = &mut self.builder;
        b.cross_lane_operations += 1;
        b.effect(&[], |m, _| {
            m.wave.matrix_elements.clear();
            Ok(())
        });
        for &reg in operands.iter().flatten() {
            b.effect(&[reg], |m, o| {
                m.wave.matrix_elements.push(std::array::from_fn(|lane| m.regs.get(o.args[0], lane) as u64));
                Ok(())
            });
        }
        let [in_a, in_b, in_c] = [0, 1, 2].map(|operand| operands[operand].len());
        b.effect(&[], move |m, _| {
            let (a, rest) = m.wave.matrix_elements.split_at(in_a);
            let (b, rest) = rest.split_at(in_b);
            let (c, sparse_index) = rest.split_at(in_c);
            let result = form.run(&Inputs { factors: [a, b], c, sparse_index }, m.exec);
            m.wave.matrix_elements = result.map_err(|kind| Trap::new(m.first_lane(), kind))?;
            Ok(())
        });
        let read = |index: usize| {
            b.emit(Purity::Reads, Bank::of(form.sum()), &[], move |m, o| {
                for lane in 0..form.lanes() {
                    m.regs.set(o.result, lane, m.wave.matrix_elements[index][lane].into());
                }
                Ok(())
            })
        };
        (0..in_c).map(read).collect()
    }
}
