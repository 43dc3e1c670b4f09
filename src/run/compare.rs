//! Compares what two runs of a program got back from the device.

use super::rounding::{Allowance, Pair, Rounding};
use super::{Explanation, Run, Verdict, explain_stop};
use crate::Error;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use waveport_sim::ElementType;
use waveport_sim::host::{Cause, Origin, Transfer, TransferReader, Writer, may_be_poison};

/// Both runs must have been recorded.
pub fn compare(reference: &Run<'_>, port: &Run<'_>, allowance: Allowance) -> Result<Verdict, Error> {
    if let Some(stop) = explain_stop(reference) {
        return Ok(Verdict::Inconclusive(
            stop.note("this is the reference run, so the fault is the program's and not the port's"),
        ));
    }
    if let Some(stop) = explain_stop(port) {
        return Ok(Verdict::Differ(stop.note("this is the port; the reference ran to its end")));
    }

    let paths = [reference, port].map(|run| run.program.transfers());
    let open = |side: usize| TransferReader::open(&paths[side]).map_err(Error::io(&paths[side]));
    let mut readers = [open(0)?, open(1)?];
    let mut next = |side: usize| readers[side].read().map_err(Error::io(&paths[side]));
    let (mut transfers, mut bytes, mut from_kernels) = (0, 0, false);
    let mut rounding = Rounding::default();
    loop {
        let explanation = match (next(0)?, next(1)?) {
            (None, None) => break,
            (Some(expected), Some(found)) if expected.data.len() == found.data.len() => {
                (transfers, bytes) = (transfers + 1, bytes + found.data.len());
                from_kernels |= !expected.kernels.is_empty() || !found.kernels.is_empty();
                let Some(difference) = first_difference(&expected, &found, allowance, &mut rounding) else {
                    continue;
                };
                difference.explain(&expected, &found, port)
            }
            (expected, found) => out_of_step(transfers + 1, [(reference, expected), (port, found)]),
        };
        return Ok(Verdict::Differ(explanation));
    }

    if reference.status != port.status {
        let (expected, found) = (reference.exit_code(), port.exit_code());
        return Ok(Verdict::Differ(Explanation::new(format!(
            "the port exits with status {found}, and the reference with {expected}"
        ))));
    }
    if !from_kernels {
        let note = format!(
            "no data that a kernel wrote came back to the host, and the program exited with status {}",
            port.exit_code()
        );
        return Ok(Verdict::Inconclusive(Explanation::new("nothing was compared").note(note)));
    }
    Ok(Verdict::Agree { transfers, bytes, rounding: (rounding.elements > 0).then_some(rounding) })
}

/// The first line that two recorded runs print differently.
pub fn compare_output(reference: &Run<'_>, port: &Run<'_>) -> Result<Option<Explanation>, Error> {
    const SHOWN_BYTES: usize = 200;
    let paths = [reference, port].map(|run| run.program.log());
    let open = |side: usize| File::open(&paths[side]).map(BufReader::new).map_err(Error::io(&paths[side]));
    let mut readers = [open(0)?, open(1)?];
    let mut next = |side: usize| {
        let mut line = Vec::new();
        readers[side].read_until(b'\n', &mut line).map(|_| line).map_err(Error::io(&paths[side]))
    };
    let shown = |line: &[u8]| match &line[..line.len().min(SHOWN_BYTES)] {
        [] => "(nothing more)".to_owned(),
        start => String::from_utf8_lossy(start).trim_end().to_owned(),
    };
    loop {
        let (expected, found) = (next(0)?, next(1)?);
        if expected != found {
            let title = "the data from the device agrees, but the two programs print different text";
            let explanation = Explanation::new(title).note(format!("reference: {}", shown(&expected)));
            return Ok(Some(explanation.note(format!("port: {}", shown(&found)))));
        }
        if expected.is_empty() {
            return Ok(None);
        }
    }
}

fn out_of_step(number: usize, sides: [(&Run<'_>, Option<Transfer>); 2]) -> Explanation {
    let describe = |transfer: &Option<Transfer>| {
        transfer.as_ref().map_or("nothing more".to_owned(), |some| format!("{} bytes", some.data.len()))
    };
    let (expected, found) = (describe(&sides[0].1), describe(&sides[1].1));
    let mut explanation = Explanation::new(format!(
        "at transfer {number} from the device, the reference gets {expected} and the port {found}"
    ));
    for ((run, transfer), label) in sides.iter().zip(["in the reference", "in the port"]) {
        explanation = explanation
            .at(transfer.as_ref().and_then(|transfer| run.program.locate_call(&transfer.stack)), label);
    }
    explanation.note(format!(
        "the reference exits with status {}, and the port with {}",
        sides[0].0.exit_code(),
        sides[1].0.exit_code()
    ))
}

struct Difference {
    /// Within the transfer.
    bytes: Range<usize>,
    element: ElementType,
    /// In the reference and in the port.
    writers: [Option<Writer>; 2],
}

/// Walks a transfer's runs of bytes that have the same writer.
struct Cursor<'a> {
    runs: &'a [(usize, Origin)],
    start: usize,
}

impl Cursor<'_> {
    /// `position` must not decrease from call to call.
    fn origin_at(&mut self, position: usize) -> Origin {
        while let [(bytes, _), rest @ ..] = self.runs
            && self.start + bytes <= position
        {
            (self.runs, self.start) = (rest, self.start + bytes);
        }
        self.runs.first().map_or(Origin::Unset, |&(_, origin)| origin)
    }
}

fn first_difference(
    expected: &Transfer,
    found: &Transfer,
    allowance: Allowance,
    rounding: &mut Rounding,
) -> Option<Difference> {
    if expected.data == found.data {
        return None;
    }
    let mut cursors = [expected, found].map(|transfer| Cursor { runs: &transfer.runs, start: 0 });
    let mut position = 0;
    loop {
        position +=
            expected.data[position..].iter().zip(&found.data[position..]).position(|(a, b)| a != b)?;
        let origins = cursors.each_mut().map(|cursor| cursor.origin_at(position));
        // Bytes that no kernel wrote may come back as they were allocated, which differs on purpose.
        if matches!(origins, [Origin::Unset, Origin::Unset] | [Origin::Host, Origin::Host])
            && expected.data[position] == 0
            && may_be_poison(found.data[position])
        {
            position += 1;
            continue;
        }
        let writers =
            origins.map(|origin| if let Origin::Kernel(writer) = origin { Some(writer) } else { None });
        // The optimiser may store floats as integers in one build and not in the other.
        let types = writers.into_iter().flatten().map(|writer| writer.element);
        let element =
            types.min_by_key(|element| element.float_value(0).is_none()).unwrap_or(ElementType::Int8);
        let start = position.checked_sub((expected.offset as usize + position) % element.bytes());
        let whole =
            start.map(|start| start..start + element.bytes()).filter(|bytes| bytes.end <= found.data.len());
        let (bytes, element) =
            whole.map_or((position..position + 1, ElementType::Int8), |bytes| (bytes, element));

        let pair =
            Pair { element, bits: [expected, found].map(|transfer| bits(&transfer.data[bytes.clone()])) };
        let close = match pair.floats() {
            // Neither CUDA nor HIP defines the bits of a NaN.
            Some([a, b]) if a.is_nan() && b.is_nan() => writers[0].is_some() == writers[1].is_some(),
            _ => pair.agrees(allowance, rounding),
        };
        if !close {
            return Some(Difference { bytes, element, writers });
        }
        position = bytes.end;
    }
}

fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Difference {
    fn explain(&self, expected: &Transfer, found: &Transfer, port: &Run<'_>) -> Explanation {
        let (buffer, allocated) = port.program.name_allocation(&found.allocation);
        let (size, offset) = (self.element.bytes(), found.offset as usize + self.bytes.start);
        let side = |name: &str, transfer: &Transfer, writer: Option<Writer>| {
            let bits = bits(&transfer.data[self.bytes.clone()]);
            let value = match self.element.float_value(bits) {
                Some(value) if self.element == ElementType::Double => format!("{value:?}"),
                Some(value) => format!("{:?}", value as f32),
                None => ((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)).to_string(),
            };
            let origin = writer.map_or("which no kernel wrote".to_owned(), |writer| {
                format!("last written by kernel `{}`", transfer.kernels[writer.kernel])
            });
            format!("{name} {value} ({bits:#0width$x}), {origin}", width = 2 + 2 * size)
        };
        let seen = if found.cause == Cause::Copy {
            "copied to the host here"
        } else {
            "seen by the host from here on"
        };
        let explanation = Explanation::new(format!(
            "the port differs from the reference at element {} of {buffer}",
            offset / size
        ))
        .at(port.program.locate_call(&found.stack), seen)
        .at(allocated, "allocated here")
        .note(side("reference:", expected, self.writers[0]))
        .note(side("port:     ", found, self.writers[1]))
        .note(format!("the element is the {size}-byte one at offset {offset}"));
        match self.writers {
            [None, None] => explanation
                .note("the host put these bytes there; does its data depend on the time or on an address?"),
            _ => explanation,
        }
    }
}
