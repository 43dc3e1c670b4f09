//! A record of the data that a program gets back from the device, for comparing two runs.
//!
//! Each transfer is a line of JSON followed by its bytes. The file lasts only as long as one comparison.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::call_stack;
use crate::memory::{Region, WriterId};
use crate::{Allocation, Device, ElementType};

/// How data reached the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// A copy from the device.
    Copy,
    /// The host waited for kernels, and can read managed or pinned memory.
    Synchronisation,
}

/// The store that last wrote some bytes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Writer {
    /// An index into [`Transfer::kernels`].
    pub kernel: usize,
    /// What it stored.
    pub element: ElementType,
}

/// Where some bytes came from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Origin {
    /// They are as they were allocated.
    Unset,
    /// A copy, a fill, or host code that may have written them.
    Host,
    /// A store.
    Kernel(Writer),
}

/// Some bytes of an allocation, as the host got to see them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Transfer {
    /// How the host got them.
    pub cause: Cause,
    /// The host calls that led to it.
    pub stack: Vec<u64>,
    /// Where they are from.
    pub allocation: Allocation,
    /// Where they start in the allocation.
    pub offset: u64,
    /// Covers the bytes in order: how many, and where they came from.
    pub runs: Vec<(usize, Origin)>,
    /// The names of the kernels that wrote any.
    pub kernels: Vec<String>,
    /// The bytes.
    #[serde(skip)]
    pub data: Vec<u8>,
}

pub(super) struct TransferWriter {
    file: BufWriter<File>,
    first_error: Option<io::Error>,
}

impl TransferWriter {
    pub fn create(path: &Path) -> io::Result<TransferWriter> {
        Ok(TransferWriter { file: BufWriter::new(File::create(path)?), first_error: None })
    }

    pub fn record(&mut self, device: &Device, cause: Cause, region: &Region, address: u64, bytes: usize) {
        let mut numbers = Vec::new();
        let mut describe = |writer: WriterId| {
            let Some((number, element)) = writer.kernel_and_type() else {
                return if writer == WriterId::UNSET { Origin::Unset } else { Origin::Host };
            };
            let kernel = numbers.iter().position(|&known| known == number).unwrap_or_else(|| {
                numbers.push(number);
                numbers.len() - 1
            });
            Origin::Kernel(Writer { kernel, element })
        };
        let runs = region
            .writers(address, bytes)
            .into_iter()
            .map(|(bytes, writer)| (bytes, describe(writer)))
            .collect();
        let kernels = numbers.into_iter().map(|number| device.launched[number].to_string()).collect();
        let (allocation, offset) = (region.allocation.clone(), address - region.allocation.address);
        let mut transfer =
            Transfer { cause, stack: call_stack(), allocation, offset, runs, kernels, data: vec![0; bytes] };
        region.read(address, &mut transfer.data);
        // Flushed each time, so that the record is whole even if the program then crashes.
        let written =
            serde_json::to_writer(&mut self.file, &transfer).map_err(io::Error::from).and_then(|()| {
                self.file.write_all(b"\n")?;
                self.file.write_all(&transfer.data)?;
                self.file.flush()
            });
        self.first_error = self.first_error.take().or(written.err());
    }

    pub fn finish(self) -> io::Result<()> {
        self.first_error.map_or(Ok(()), Err)
    }
}

/// Reads transfers back one at a time.
pub struct TransferReader(BufReader<File>);

impl TransferReader {
    /// Opens the file that [`Job::transfers`](super::Job::transfers) named.
    pub fn open(path: &Path) -> io::Result<TransferReader> {
        File::open(path).map(BufReader::new).map(TransferReader)
    }

    /// `None` after the last one.
    pub fn read(&mut self) -> io::Result<Option<Transfer>> {
        let mut header = Vec::new();
        if self.0.read_until(b'\n', &mut header)? == 0 {
            return Ok(None);
        }
        let mut transfer: Transfer = serde_json::from_slice(&header)?;
        transfer.data = vec![0; transfer.runs.iter().map(|(bytes, _)| bytes).sum()];
        self.0.read_exact(&mut transfer.data)?;
        Ok(Some(transfer))
    }
}
