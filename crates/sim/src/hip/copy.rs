//! Copies and fills. As in HIP, the pointers decide the direction, and the `hipMemcpyKind` is only checked.

use std::ffi::{c_int, c_uint};
use std::sync::Arc;

use waveport_libraries::RowCopy;

use super::ffi::{self, In, hip_api};
use super::memory::{Extent, PitchedPointer};
use super::operation::Operation;
use super::{Runtime, Status};
use crate::exec::sanitizer::Use;
use crate::memory::{MemoryKind, Region, WriterId};
use crate::{Access, Error};

const HOST_TO_DEVICE: c_uint = 1;
const DEVICE_TO_HOST: c_uint = 2;
const DEVICE_TO_DEVICE: c_uint = 3;
const DEVICE_TO_DEVICE_WITHOUT_COMPUTE_UNITS: c_uint = 1024;

/// `hipMemcpy3DParms`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Copy3d {
    from: Place3d,
    to: Place3d,
    extent: Extent,
    kind: c_uint,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Place3d {
    array: usize,
    position: Extent,
    pointer: PitchedPointer,
}

/// `hipMemsetParams`. Its width is in elements.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct FillParameters {
    to: u64,
    element_bytes: c_uint,
    height: u64,
    pitch: u64,
    value: c_uint,
    width: u64,
}

#[derive(Clone)]
pub(super) struct Transfer {
    to: Rows,
    from: Rows,
    extent: Extent,
    kind: c_uint,
    /// The bytes that `from` points to, if they had to be saved from the program's own memory.
    _staged: Option<Arc<Vec<u8>>>,
}

impl Transfer {
    pub fn parameters(&self) -> Copy3d {
        let Extent(width, rows, _) = self.extent;
        let place = |Rows { start, pitch, slice_pitch }| {
            let height = slice_pitch.checked_div(pitch).unwrap_or(0).max(rows);
            let pointer = PitchedPointer { pointer: start, pitch, width, height };
            Place3d { array: 0, position: Extent(0, 0, 0), pointer }
        };
        Copy3d { from: place(self.from), to: place(self.to), extent: self.extent, kind: self.kind }
    }

    fn staged(self) -> Transfer {
        let mut bytes = vec![0; self.from.span(self.extent) as usize];
        let start = bytes.as_mut_ptr() as u64;
        ffi::copy(start, self.from.start, bytes.len() as u64);
        Transfer { from: Rows { start, ..self.from }, _staged: Some(Arc::new(bytes)), ..self }
    }
}

#[derive(Clone)]
pub(super) struct Fill {
    to: Rows,
    pattern: Vec<u8>,
    extent: Extent,
}

impl Fill {
    pub fn parameters(&self) -> FillParameters {
        let (Extent(bytes, height, _), element_bytes) = (self.extent, self.pattern.len() as c_uint);
        let value = self.pattern.iter().rev().fold(0, |value, &byte| value << 8 | c_uint::from(byte));
        let (to, pitch, width) = (self.to.start, self.to.pitch, bytes / u64::from(element_bytes));
        FillParameters { to, element_bytes, height, pitch, value, width }
    }
}

/// Where the rows of a box lie.
#[derive(Clone, Copy)]
struct Rows {
    start: u64,
    pitch: u64,
    slice_pitch: u64,
}

impl Rows {
    fn flat(start: u64, pitch: u64) -> Rows {
        Rows { start, pitch, slice_pitch: 0 }
    }

    fn of(pointer: PitchedPointer, Extent(x, y, z): Extent) -> Rows {
        let rows = Rows {
            start: pointer.pointer,
            pitch: pointer.pitch,
            slice_pitch: pointer.pitch.saturating_mul(pointer.height),
        };
        Rows { start: rows.row(y, z).saturating_add(x), ..rows }
    }

    /// From the first byte of a box that is not empty to its last.
    fn span(&self, Extent(width, height, depth): Extent) -> u64 {
        (self.row(height - 1, depth - 1) - self.start).saturating_add(width)
    }

    fn row(&self, y: u64, z: u64) -> u64 {
        self.start
            .saturating_add(y.saturating_mul(self.pitch))
            .saturating_add(z.saturating_mul(self.slice_pitch))
    }
}

fn rows_of(Extent(_, height, depth): Extent) -> impl Iterator<Item = (u64, u64)> {
    (0..depth).flat_map(move |z| (0..height).map(move |y| (y, z)))
}

fn is_empty(Extent(width, height, depth): Extent) -> bool {
    width == 0 || height == 0 || depth == 0
}

/// A stream, or none for a call that waits.
type Order = Option<usize>;

impl Runtime {
    /// The allocation that holds a box, or `None` if the box is in ordinary host memory.
    fn holder(&mut self, rows: Rows, extent: Extent, writes: bool) -> Result<Option<Arc<Region>>, Status> {
        if rows.start == 0 {
            return Err(Status::InvalidValue);
        }
        if rows.pitch < extent.0 {
            return Err(Status::InvalidPitchValue);
        }
        let (memory, bytes) = (&self.device.memory, rows.span(extent));
        match memory.check(Access { address: rows.start, bytes, writes }) {
            Err(_) if !memory.owns(rows.start) => Ok(None),
            checked => self.check(checked.map(Some).map_err(Error::InvalidAccess)),
        }
    }

    /// Tells the sanitizer of the bytes that a copy or a fill uses. With no region, they are in pageable memory.
    pub(super) fn note_use(&mut self, region: Option<&Region>, address: u64, bytes: u64, kind: Use) {
        match region {
            _ if !self.device.config.sanitizes => {}
            Some(_) => self.device.footprint.add(address..address + bytes, kind, Vec::new),
            None => self.queue.holds_host |= kind == Use::Write,
        }
    }

    fn box_transfer(
        &mut self,
        to: Rows,
        from: Rows,
        extent: Extent,
        kind: c_uint,
    ) -> Result<Transfer, Status> {
        if !matches!(kind, 0..=4 | DEVICE_TO_DEVICE_WITHOUT_COMPUTE_UNITS) {
            return Err(Status::InvalidMemcpyDirection);
        }
        if !is_empty(extent) {
            self.holder(from, extent, false)?;
            self.holder(to, extent, true)?;
        }
        Ok(Transfer { to, from, extent, kind, _staged: None })
    }

    fn submit_copy(&mut self, mut transfer: Transfer, order: Order) -> Result<(), Status> {
        if is_empty(transfer.extent) {
            return Ok(());
        }
        let Some(stream) = order else { return self.submit_and_wait(Operation::Copy(transfer)) };
        // The call is done with pageable memory when it returns.
        if !self.queue.is_empty() && self.streams.captured_into(stream)?.is_none() {
            if self.device.memory.region_at(transfer.to.start).is_none() {
                let marks = self.streams.predecessors(stream)?;
                self.reach(&marks)?;
            } else if self.device.memory.region_at(transfer.from.start).is_none() {
                transfer = transfer.staged();
            }
        }
        self.submit(stream, Operation::Copy(transfer))
    }

    pub(super) fn run_copy(&mut self, &Transfer { to, from, extent, .. }: &Transfer) -> Result<(), Status> {
        if is_empty(extent) {
            return Ok(());
        }
        let (source, destination) = (self.holder(from, extent, false)?, self.holder(to, extent, true)?);
        let is_hosts =
            |region: &Region| matches!(region.allocation.kind, MemoryKind::Pinned | MemoryKind::Registered);
        // The host may read managed memory straight after the copy, with no launch in between.
        let is_managed = |region: &Region| region.allocation.kind == MemoryKind::Managed;
        let reaches_host = destination.as_deref().is_none_or(|it| is_hosts(it) || is_managed(it));
        let download = source.as_ref().filter(|source| !is_hosts(source) && reaches_host);
        // CUDA makes a copy within the host's memory before the call returns.
        self.queue.holds_host |= reaches_host && download.is_none();
        let width = extent.0 as usize;
        for (y, z) in rows_of(extent) {
            let (mut to, from) = (to.row(y, z), from.row(y, z));
            if let Some(source) = download {
                self.supervisor.record_copy(&self.device, source, from, width);
            }
            ffi::copy(to, from, extent.0);
            self.note_use(source.as_deref(), from, extent.0, Use::Read);
            self.note_use(destination.as_deref(), to, extent.0, Use::Write);
            let Some(destination) = &destination else { continue };
            // A download has been recorded already, and is not a kernel's write to pinned memory.
            let from_host = || vec![(width, WriterId::HOST)];
            let writers = source
                .as_ref()
                .filter(|_| download.is_none() || is_managed(destination))
                .map_or_else(from_host, |source| source.writers(from, width));
            for (bytes, writer) in writers {
                destination.set_writer(to, bytes, writer);
                to += bytes as u64;
            }
        }
        Ok(())
    }

    fn copy_box(
        &mut self,
        to: Rows,
        from: Rows,
        extent: Extent,
        kind: c_uint,
        order: Order,
    ) -> Result<(), Status> {
        let transfer = self.box_transfer(to, from, extent, kind)?;
        self.submit_copy(transfer, order)
    }

    fn copy(&mut self, to: u64, from: u64, bytes: u64, kind: c_uint, order: Order) -> Result<(), Status> {
        let transfer = self.transfer(to, from, bytes, kind)?;
        self.submit_copy(transfer, order)
    }

    pub(super) fn transfer(
        &mut self,
        to: u64,
        from: u64,
        bytes: u64,
        kind: c_uint,
    ) -> Result<Transfer, Status> {
        // CUDA and HIP 7.15 refuse a direction that takes ordinary host memory for the device's.
        let memory = &self.device.memory;
        let is_known = |address| memory.owns(address) || memory.region_at(address).is_some();
        let is_contradicted = match kind {
            HOST_TO_DEVICE => !is_known(to),
            DEVICE_TO_HOST => !is_known(from),
            DEVICE_TO_DEVICE => !is_known(from) && !is_known(to),
            _ => false,
        };
        if is_contradicted && bytes != 0 {
            return Err(Status::InvalidValue);
        }
        self.box_transfer(Rows::flat(to, bytes), Rows::flat(from, bytes), Extent(bytes, 1, 1), kind)
    }

    pub(super) fn copy_rows(&mut self, copy: &RowCopy, order: Order) -> Result<(), Status> {
        let (to, from) = (Rows::flat(copy.to, copy.to_pitch), Rows::flat(copy.from, copy.from_pitch));
        self.copy_box(to, from, Extent(copy.width, copy.rows, 1), ANY_DIRECTION, order)
    }

    fn copy_3d(&mut self, copy: Copy3d, order: Order) -> Result<(), Status> {
        let transfer = self.transfer_3d(copy)?;
        self.submit_copy(transfer, order)
    }

    pub(super) fn transfer_3d(&mut self, copy: Copy3d) -> Result<Transfer, Status> {
        if copy.from.array != 0 || copy.to.array != 0 {
            self.unimplemented("a copy to or from a `hipArray_t`".into());
        }
        let [to, from] = [copy.to, copy.from].map(|place| Rows::of(place.pointer, place.position));
        self.box_transfer(to, from, copy.extent, copy.kind)
    }

    pub(super) fn fill_of(&mut self, given: FillParameters) -> Result<Fill, Status> {
        let FillParameters { to, element_bytes, height, pitch, value, width } = given;
        let extent = Extent(width.saturating_mul(element_bytes.into()), height, 1);
        if !matches!(element_bytes, 1 | 2 | 4) || is_empty(extent) {
            return Err(Status::InvalidValue);
        }
        let to = Rows::flat(to, if height == 1 { extent.0 } else { pitch });
        self.holder(to, extent, true)?.ok_or(Status::InvalidValue)?;
        Ok(Fill { to, pattern: value.to_le_bytes()[..element_bytes as usize].to_vec(), extent })
    }

    /// Even without a stream, the host waits for a fill only if it can see the memory.
    fn fill_box<const N: usize>(
        &mut self,
        to: Rows,
        pattern: [u8; N],
        extent: Extent,
        order: Order,
    ) -> Result<(), Status> {
        if order.is_none() {
            self.streams.captures.allow_call_without_stream()?;
        }
        if is_empty(extent) {
            return Ok(());
        }
        let region = self.holder(to, extent, true)?.ok_or(Status::InvalidValue)?;
        if order.is_none() && region.allocation.kind.is_shared_with_host() {
            let marks = self.streams.predecessors(0)?;
            self.reach(&marks)?;
            self.queue.holds_host = true;
        }
        self.submit(order.unwrap_or(0), Operation::Fill(Fill { to, pattern: pattern.to_vec(), extent }))
    }

    pub(super) fn run_fill(&mut self, &Fill { to, ref pattern, extent }: &Fill) -> Result<(), Status> {
        let region = self.holder(to, extent, true)?.ok_or(Status::InvalidValue)?;
        let piece = pattern.repeat((extent.0 as usize).min(64 << 10).div_ceil(pattern.len()));
        for (y, z) in rows_of(extent) {
            for offset in (0..extent.0).step_by(piece.len()) {
                region.write(to.row(y, z) + offset, &piece[..piece.len().min((extent.0 - offset) as usize)]);
            }
            region.set_writer(to.row(y, z), extent.0 as usize, WriterId::HOST);
            self.note_use(Some(&region), to.row(y, z), extent.0, Use::Write);
        }
        Ok(())
    }

    fn fill<const N: usize>(
        &mut self,
        to: u64,
        pattern: [u8; N],
        count: u64,
        order: Order,
    ) -> Result<(), Status> {
        let bytes = count.saturating_mul(N as u64);
        self.fill_box(Rows::flat(to, bytes), pattern, Extent(bytes, 1, 1), order)
    }

    pub(super) fn within_symbol(&mut self, symbol: usize, offset: u64, bytes: u64) -> Result<u64, Status> {
        let variable = self.variable(symbol)?;
        variable
            .address
            .checked_add(offset)
            .filter(|&start| variable.contains(start, bytes))
            .ok_or(Status::InvalidValue)
    }
}

const ANY_DIRECTION: c_uint = 4;

/// A copy to or from a symbol has to name its direction: HIP refuses `hipMemcpyDefault`.
fn check_symbol_direction(kind: c_uint, with_host: c_uint) -> Result<(), Status> {
    let is_named = [with_host, DEVICE_TO_DEVICE, DEVICE_TO_DEVICE_WITHOUT_COMPUTE_UNITS].contains(&kind);
    if is_named { Ok(()) } else { Err(Status::InvalidMemcpyDirection) }
}

hip_api! {
    fn hipMemcpyWithStream(runtime, to: u64, from: u64, bytes: u64, kind: c_uint, stream: usize) {
        runtime.wait_for_stream(stream)?;
        runtime.copy(to, from, bytes, kind, Some(stream))?;
        runtime.wait_for_stream(stream)
    }

    fn hipStreamWriteValue32(runtime, stream: usize, to: u64, value: u32) {
        runtime.fill(to, value.to_le_bytes(), 1, Some(stream))
    }

    fn hipStreamWriteValue64(runtime, stream: usize, to: u64, value: u64) {
        runtime.fill(to, value.to_le_bytes(), 1, Some(stream))
    }

    fn hipMemcpy(runtime, to: u64, from: u64, bytes: u64, kind: c_uint) {
        runtime.copy(to, from, bytes, kind, None)
    }

    fn hipMemcpyAsync(runtime, to: u64, from: u64, bytes: u64, kind: c_uint, stream: usize) {
        runtime.copy(to, from, bytes, kind, Some(stream))
    }

    fn hipMemcpyHtoD | hipMemcpyDtoH | hipMemcpyDtoD(runtime, to: u64, from: u64, bytes: u64) {
        runtime.copy(to, from, bytes, ANY_DIRECTION, None)
    }

    fn hipMemcpyHtoDAsync | hipMemcpyDtoHAsync | hipMemcpyDtoDAsync(
        runtime,
        to: u64,
        from: u64,
        bytes: u64,
        stream: usize,
    ) {
        runtime.copy(to, from, bytes, ANY_DIRECTION, Some(stream))
    }

    fn hipMemcpyPeer(runtime, to: u64, to_device: c_int, from: u64, from_device: c_int, bytes: u64) {
        runtime.check_device(to_device).and(runtime.check_device(from_device))?;
        runtime.copy(to, from, bytes, ANY_DIRECTION, None)
    }

    fn hipMemcpyPeerAsync(
        runtime,
        to: u64,
        to_device: c_int,
        from: u64,
        from_device: c_int,
        bytes: u64,
        stream: usize,
    ) {
        runtime.check_device(to_device).and(runtime.check_device(from_device))?;
        runtime.copy(to, from, bytes, ANY_DIRECTION, Some(stream))
    }

    fn hipMemcpy2D(
        runtime,
        to: u64,
        to_pitch: u64,
        from: u64,
        from_pitch: u64,
        width: u64,
        height: u64,
        kind: c_uint,
    ) {
        runtime.copy_box(
            Rows::flat(to, to_pitch),
            Rows::flat(from, from_pitch),
            Extent(width, height, 1),
            kind,
            None,
        )
    }

    fn hipMemcpy2DAsync(
        runtime,
        to: u64,
        to_pitch: u64,
        from: u64,
        from_pitch: u64,
        width: u64,
        height: u64,
        kind: c_uint,
        stream: usize,
    ) {
        let extent = Extent(width, height, 1);
        runtime.copy_box(Rows::flat(to, to_pitch), Rows::flat(from, from_pitch), extent, kind, Some(stream))
    }

    fn hipMemcpy3D(runtime, copy: In<Copy3d>) {
        runtime.copy_3d(copy.at(0)?, None)
    }

    fn hipMemcpy3DAsync(runtime, copy: In<Copy3d>, stream: usize) {
        runtime.copy_3d(copy.at(0)?, Some(stream))
    }

    fn hipMemcpyToSymbol(runtime, symbol: usize, from: u64, bytes: u64, offset: u64, kind: c_uint) {
        check_symbol_direction(kind, HOST_TO_DEVICE)?;
        let to = runtime.within_symbol(symbol, offset, bytes)?;
        runtime.copy(to, from, bytes, kind, None)
    }

    fn hipMemcpyToSymbolAsync(
        runtime,
        symbol: usize,
        from: u64,
        bytes: u64,
        offset: u64,
        kind: c_uint,
        stream: usize,
    ) {
        check_symbol_direction(kind, HOST_TO_DEVICE)?;
        let to = runtime.within_symbol(symbol, offset, bytes)?;
        runtime.copy(to, from, bytes, kind, Some(stream))
    }

    fn hipMemcpyFromSymbol(runtime, to: u64, symbol: usize, bytes: u64, offset: u64, kind: c_uint) {
        check_symbol_direction(kind, DEVICE_TO_HOST)?;
        let from = runtime.within_symbol(symbol, offset, bytes)?;
        runtime.copy(to, from, bytes, kind, None)
    }

    fn hipMemcpyFromSymbolAsync(
        runtime,
        to: u64,
        symbol: usize,
        bytes: u64,
        offset: u64,
        kind: c_uint,
        stream: usize,
    ) {
        check_symbol_direction(kind, DEVICE_TO_HOST)?;
        let from = runtime.within_symbol(symbol, offset, bytes)?;
        runtime.copy(to, from, bytes, kind, Some(stream))
    }

    fn hipMemset | hipMemsetD8(runtime, to: u64, value: c_int, count: u64) {
        runtime.fill(to, [value as u8], count, None)
    }

    fn hipMemsetAsync | hipMemsetD8Async(runtime, to: u64, value: c_int, count: u64, stream: usize) {
        runtime.fill(to, [value as u8], count, Some(stream))
    }

    fn hipMemsetD16(runtime, to: u64, value: u16, count: u64) {
        runtime.fill(to, value.to_le_bytes(), count, None)
    }

    fn hipMemsetD16Async(runtime, to: u64, value: u16, count: u64, stream: usize) {
        runtime.fill(to, value.to_le_bytes(), count, Some(stream))
    }

    fn hipMemsetD32(runtime, to: u64, value: u32, count: u64) {
        runtime.fill(to, value.to_le_bytes(), count, None)
    }

    fn hipMemsetD32Async(runtime, to: u64, value: u32, count: u64, stream: usize) {
        runtime.fill(to, value.to_le_bytes(), count, Some(stream))
    }

    fn hipMemset2D(runtime, to: u64, pitch: u64, value: c_int, width: u64, height: u64) {
        runtime.fill_box(Rows::flat(to, pitch), [value as u8], Extent(width, height, 1), None)
    }

    fn hipMemset2DAsync(runtime, to: u64, pitch: u64, value: c_int, width: u64, height: u64, stream: usize) {
        runtime.fill_box(Rows::flat(to, pitch), [value as u8], Extent(width, height, 1), Some(stream))
    }

    fn hipMemset3D(runtime, to: PitchedPointer, value: c_int, extent: Extent) {
        runtime.fill_box(Rows::of(to, Extent(0, 0, 0)), [value as u8], extent, None)
    }

    fn hipMemset3DAsync(runtime, to: PitchedPointer, value: c_int, extent: Extent, stream: usize) {
        runtime.fill_box(Rows::of(to, Extent(0, 0, 0)), [value as u8], extent, Some(stream))
    }
}
