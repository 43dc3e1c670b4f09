//! hipFFT, as far as the support header for cuFFT calls it.

use crate::ffi::{Handles, Pointer, entry_points};
use crate::format::{C, D, Format, S, Z};
use crate::view::View;
use crate::{Memory, Refused, runtime};
use rustfft::num_complex::Complex64;
use rustfft::{FftDirection, FftPlanner};
use std::ffi::c_int;

/// The errors among `hipfftResult`.
#[derive(Clone, Copy)]
enum Status {
    InvalidPlan = 1,
    InvalidType = 3,
    InvalidValue = 4,
    ExecFailed = 6,
    InvalidSize = 8,
}

impl From<Refused> for Status {
    fn from(_: Refused) -> Status {
        Status::ExecFailed
    }
}

/// Sizes along three axes, the innermost first. An axis that a transform lacks has the size 1.
type Sizes = [usize; 3];

/// Where the signals of a batch lie, in elements.
#[derive(Clone, Copy)]
struct Layout {
    shape: Sizes,
    stride: i64,
    distance: i64,
}

#[derive(Clone, Copy)]
struct Transform {
    lengths: Sizes,
    batches: usize,
    from: Format,
    to: Format,
    /// Those of the input and the output. Without them the data are dense.
    layouts: Option<[Layout; 2]>,
}

#[derive(Clone, Copy, Default)]
struct Plan {
    stream: usize,
    transform: Option<Transform>,
}

static PLANS: Handles<Plan> = Handles::new();

/// The input or the output of one execution.
#[derive(Clone, Copy)]
struct Signals {
    address: u64,
    format: Format,
    sizes: Sizes,
    layout: Layout,
}

impl Signals {
    fn planes(self, batch: usize) -> impl Iterator<Item = View> {
        let (Layout { shape, stride, distance }, [rows, columns, planes]) = (self.layout, self.sizes);
        let column_step = stride.wrapping_mul(shape[0] as i64);
        let first = View { columns, column_step, ..View::vector(self.address, self.format, rows, stride) };
        let first = first.moved(distance.wrapping_mul(batch as i64));
        (0..planes)
            .map(move |plane| first.moved(column_step.wrapping_mul(shape[1].wrapping_mul(plane) as i64)))
    }

    fn load(self, memory: &mut dyn Memory, batch: usize) -> Vec<Complex64> {
        let mut values = Vec::new();
        self.planes(batch).for_each(|plane| values.extend(plane.load(memory).values()));
        values
    }

    /// `values` are in rows of `row_length`, of which the first part may be all that is stored.
    fn store(self, memory: &mut dyn Memory, batch: usize, values: &[Complex64], row_length: usize) {
        for (plane, values) in self.planes(batch).zip(values.chunks(row_length * self.sizes[1])) {
            plane.store(memory, &plane.zeros().map(|x, y, _| values[y * row_length + x]));
        }
    }
}

impl Transform {
    /// The spectrum of a real signal is symmetric, so little more than half of each row is kept.
    fn signals(self, addresses: [u64; 2]) -> [Signals; 2] {
        let ([length, height, depth], is_in_place) = (self.lengths, addresses[0] == addresses[1]);
        let spectrum_length = if self.from == self.to { length } else { length / 2 + 1 };
        [0, 1].map(|side| {
            let format = [self.from, self.to][side];
            let length = if format.is_complex { spectrum_length } else { length };
            // In place, a real row is padded to the bytes of its spectrum.
            let pitch = if is_in_place && !format.is_complex { 2 * spectrum_length } else { length };
            let distance = pitch.wrapping_mul(height).wrapping_mul(depth) as i64;
            let dense = Layout { shape: [pitch, height, depth], stride: 1, distance };
            let layout = self.layouts.map_or(dense, |layouts| layouts[side]);
            Signals { address: addresses[side], format, sizes: [length, height, depth], layout }
        })
    }

    fn run(self, memory: &mut dyn Memory, addresses: [u64; 2], direction: FftDirection) {
        let ([input, output], mut planner) = (self.signals(addresses), FftPlanner::new());
        let length = self.lengths[0];
        for batch in 0..self.batches {
            let mut values = input.load(memory, batch);
            let mut stride = input.sizes[0];
            for length in [self.lengths[1], self.lengths[2]].into_iter().filter(|&length| length > 1) {
                transform_across(&mut planner, direction, &mut values, length, stride);
                stride *= length;
            }
            // Once the outer axes are done, each row of a half spectrum is symmetric by itself.
            let whole =
                |row: &[Complex64], x: usize| row.get(x).copied().unwrap_or_else(|| row[length - x].conj());
            let mut rows: Vec<_> = values
                .chunks(input.sizes[0])
                .flat_map(|row| (0..length).map(move |x| whole(row, x)))
                .collect();
            planner.plan_fft(length, direction).process(&mut rows);
            output.store(memory, batch, &rows, length);
        }
    }
}

/// Transforms along the axis whose `length` elements lie `stride` apart.
fn transform_across(
    planner: &mut FftPlanner<f64>,
    direction: FftDirection,
    values: &mut [Complex64],
    length: usize,
    stride: usize,
) {
    let fft = planner.plan_fft(length, direction);
    for slab in values.chunks_mut(length * stride) {
        let place = |index: usize| index % length * stride + index / length;
        let mut lines: Vec<_> = (0..slab.len()).map(|index| slab[place(index)]).collect();
        fft.process(&mut lines);
        lines.into_iter().enumerate().for_each(|(index, value)| slab[place(index)] = value);
    }
}

/// The array has the outermost axis first. Each size must be at least `least`.
fn read_sizes(array: Pointer, rank: c_int, least: usize) -> Result<Sizes, Status> {
    let mut sizes = [1; 3];
    let given = usize::try_from(rank).ok().filter(|&rank| rank > 0).and_then(|rank| sizes.get_mut(..rank));
    for (index, size) in given.ok_or(Status::InvalidValue)?.iter_mut().rev().enumerate() {
        let read = usize::try_from(array.at::<i64>(index).ok_or(Status::InvalidValue)?);
        *size = read.ok().filter(|&size| size >= least).ok_or(Status::InvalidSize)?;
    }
    Ok(sizes)
}

/// The input or the output of a plan: its format, and its shape, stride and distance as the program gives them.
struct Side(Format, Pointer, i64, i64);

fn make_plan(
    handle: usize,
    lengths: Sizes,
    rank: c_int,
    [input, output]: [Side; 2],
    batches: i64,
    work_bytes: Pointer,
) -> Result<(), Status> {
    let layout = |&Side(_, shape, stride, distance): &Side| match read_sizes(shape, rank, 0)? {
        _ if stride < 0 || distance < 0 => Err(Status::InvalidValue),
        shape => Ok(Layout { shape, stride, distance }),
    };
    let layouts = match (input.1.address(), output.1.address()) {
        (0, 0) => None,
        _ => Some([layout(&input)?, layout(&output)?]),
    };
    let batches = batches.try_into().map_err(|_| Status::InvalidSize)?;
    let transform = Transform { lengths, batches, from: input.0, to: output.0, layouts };
    work_bytes.set(0_usize);
    PLANS.with(handle, |plan| plan.transform = Some(transform)).ok_or(Status::InvalidPlan)
}

/// As in hipFFT, the plan decides the formats, whichever function is called.
fn execute(name: &'static str, handle: usize, addresses: [u64; 2], direction: c_int) -> Result<(), Status> {
    let plan = PLANS.with(handle, |plan| *plan).ok_or(Status::InvalidPlan)?;
    let transform = plan.transform.ok_or(Status::InvalidPlan)?;
    let direction = match direction {
        _ if addresses.contains(&0) => return Err(Status::InvalidValue),
        FORWARD => FftDirection::Forward,
        BACKWARD => FftDirection::Inverse,
        _ => return Err(Status::InvalidValue),
    };
    Ok(runtime()?.submit(
        name,
        plan.stream,
        Box::new(move |memory| transform.run(memory, addresses, direction)),
    )?)
}

const FORWARD: c_int = -1;
const BACKWARD: c_int = 1;

entry_points! {
    fn Create(handle: Pointer) {
        handle.set(PLANS.add(Plan::default())).ok_or(Status::InvalidValue)
    }

    fn Destroy(handle: usize) {
        PLANS.remove(handle).map(drop).ok_or(Status::InvalidPlan)
    }

    fn MakePlanMany64(
        handle: usize, rank: c_int, lengths: Pointer, in_shape: Pointer, in_stride: i64, in_distance: i64,
        out_shape: Pointer, out_stride: i64, out_distance: i64, kind: c_int, batches: i64, work_bytes: Pointer,
    ) {
        let (from, to) = match kind {
            0x29 => (C, C),
            0x2a => (S, C),
            0x2c => (C, S),
            0x69 => (Z, Z),
            0x6a => (D, Z),
            0x6c => (Z, D),
            _ => return Err(Status::InvalidType),
        };
        let sides = [Side(from, in_shape, in_stride, in_distance), Side(to, out_shape, out_stride, out_distance)];
        make_plan(handle, read_sizes(lengths, rank, 1)?, rank, sides, batches, work_bytes)
    }

    fn XtMakePlanMany(
        handle: usize, rank: c_int, lengths: Pointer, in_shape: Pointer, in_stride: i64, in_distance: i64, in_type: c_int,
        out_shape: Pointer, out_stride: i64, out_distance: i64, out_type: c_int, batches: i64, work_bytes: Pointer,
        precision: c_int,
    ) {
        let format = |data_type| Format::of_data_type(data_type).ok_or(Status::InvalidValue);
        let (from, to, precision) = (format(in_type)?, format(out_type)?, format(precision)?);
        if ![from, to].contains(&precision) || !precision.is_complex || from.element != to.element {
            return Err(Status::InvalidValue);
        }
        let sides = [Side(from, in_shape, in_stride, in_distance), Side(to, out_shape, out_stride, out_distance)];
        make_plan(handle, read_sizes(lengths, rank, 1)?, rank, sides, batches, work_bytes)
    }

    fn XtExec(handle: usize, from: u64, to: u64, direction: c_int) {
        let made = PLANS.with(handle, |plan| plan.transform).flatten().ok_or(Status::InvalidPlan)?;
        let direction = match (made.from.is_complex, made.to.is_complex) {
            (false, _) => FORWARD,
            (_, false) => BACKWARD,
            _ => direction,
        };
        execute("hipfftXtExec", handle, [from, to], direction)
    }

    // A transform here works in the host's memory, and so needs no work area.
    fn GetSize(handle: usize, work_bytes: Pointer) {
        PLANS.with(handle, |_| work_bytes.set(0_usize)).ok_or(Status::InvalidPlan)?.ok_or(Status::InvalidValue)
    }

    fn SetAutoAllocation | SetWorkArea(handle: usize) {
        PLANS.with(handle, |_| ()).ok_or(Status::InvalidPlan)
    }

    fn SetStream(handle: usize, stream: usize) {
        PLANS.with(handle, |plan| plan.stream = stream).ok_or(Status::InvalidPlan)
    }

    fn ExecC2C(handle: usize, from: u64, to: u64, direction: c_int) {
        execute("hipfftExecC2C", handle, [from, to], direction)
    }

    fn ExecR2C(handle: usize, from: u64, to: u64) {
        execute("hipfftExecR2C", handle, [from, to], FORWARD)
    }

    fn ExecC2R(handle: usize, from: u64, to: u64) {
        execute("hipfftExecC2R", handle, [from, to], BACKWARD)
    }

    fn ExecZ2Z(handle: usize, from: u64, to: u64, direction: c_int) {
        execute("hipfftExecZ2Z", handle, [from, to], direction)
    }

    fn ExecD2Z(handle: usize, from: u64, to: u64) {
        execute("hipfftExecD2Z", handle, [from, to], FORWARD)
    }

    fn ExecZ2D(handle: usize, from: u64, to: u64) {
        execute("hipfftExecZ2D", handle, [from, to], BACKWARD)
    }
}
