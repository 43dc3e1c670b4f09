//! Watches over a hosted program: passes on its kernels' output, records its transfers, and writes the
//! journal.

use std::io;
use std::path::{Path, PathBuf};

use super::transfers::{Cause, TransferWriter};
use super::{Flaw, Job, Journal, Stop, print, terminate};
use crate::exec::Watchdog;
use crate::memory::{MemoryKind, Region};
use crate::{Device, Fault};

#[derive(Default)]
pub(crate) struct Supervisor {
    journal: Option<PathBuf>,
    long_run: Option<PathBuf>,
    transfers: Option<TransferWriter>,
    /// How many launches and library calls there had been at the last synchronisation.
    launches_seen: u64,
    flaws: Vec<Flaw>,
}

impl Supervisor {
    pub(super) fn new(job: &Job) -> io::Result<Supervisor> {
        let transfers = job.transfers.as_deref().map(TransferWriter::create).transpose()?;
        Ok(Supervisor {
            journal: Some(job.journal.clone()),
            long_run: Some(job.long_run.clone()),
            transfers,
            ..Supervisor::default()
        })
    }

    pub(super) fn watchdog(&self) -> Watchdog {
        if let Some(path) = self.long_run.clone() {
            return Watchdog::new(move |fault| write_json(&path, &fault));
        }
        Watchdog::new(|fault| print_fault("warning", &fault))
    }

    pub fn report(&mut self, flaws: impl Iterator<Item = Flaw>) {
        const MOST_FLAWS: usize = 50;
        for flaw in flaws {
            if self.flaws.len() < MOST_FLAWS && !self.flaws.iter().any(|known| known.repeats(&flaw)) {
                self.flaws.push(flaw);
            }
        }
    }

    /// Whether the run is to be compared with another, and so must not depend on the clock.
    pub fn is_compared(&self) -> bool {
        self.transfers.is_some()
    }

    pub fn record_copy(&mut self, device: &Device, region: &Region, address: u64, bytes: usize) {
        if let Some(transfers) = &mut self.transfers {
            transfers.record(device, Cause::Copy, region, address, bytes);
        }
    }

    pub fn synchronise(&mut self, device: &mut Device) {
        let launches = device.stats().launches + device.library_calls;
        if std::mem::replace(&mut self.launches_seen, launches) == launches {
            return;
        }
        print(&device.take_output());
        let Some(transfers) = &mut self.transfers else { return };
        for region in device.memory.regions() {
            let (address, bytes) = (region.allocation.address, region.allocation.bytes as usize);
            let is_seen_by_host = match region.allocation.kind {
                MemoryKind::Managed => true,
                MemoryKind::Pinned | MemoryKind::Registered => region
                    .writers(address, bytes)
                    .iter()
                    .any(|&(_, writer)| writer.kernel_and_type().is_some()),
                _ => false,
            };
            if is_seen_by_host {
                transfers.record(device, Cause::Synchronisation, &region, address, bytes);
            }
        }
    }

    pub fn finish(&mut self, device: &mut Device, stop: Option<Stop>) {
        print(&device.take_output());
        let unrecorded = self.transfers.take().and_then(|transfers| transfers.finish().err());
        let unrecorded = unrecorded.map(|error| Stop::Other {
            message: format!("cannot record the transfers: {error}"),
            stack: Vec::new(),
        });
        let journal = Journal {
            stats: device.stats().clone(),
            stop: stop.or(unrecorded),
            unlaunched: device.unlaunched.iter().map(|symbol| waveport_ir::demangled(symbol)).collect(),
            unset_reads: device.unset_reads.clone(),
            rounds_freely: device.rounds_freely,
            flaws: std::mem::take(&mut self.flaws),
        };
        let Some(path) = &self.journal else {
            return match journal.stop {
                Some(Stop::Kernel { fault, .. }) => print_fault("error", &fault),
                Some(stop) => eprintln!("waveport: error: {stop}"),
                None => {}
            };
        };
        write_json(path, &journal);
    }

    pub fn abort(&mut self, device: &mut Device, stop: Stop) -> ! {
        self.finish(device, Some(stop));
        terminate()
    }
}

fn print_fault(grade: &str, fault: &Fault) {
    eprintln!("waveport: {grade}: {fault}");
    for line in fault.trace.iter().filter(|line| line.line != 0) {
        eprintln!("  at {}:{}", line.file.display(), line.line);
    }
}

fn write_json(path: &Path, value: &impl serde::Serialize) {
    let written =
        serde_json::to_vec(value).map_err(io::Error::other).and_then(|json| std::fs::write(path, json));
    if let Err(error) = written {
        eprintln!("waveport: cannot write {}: {error}", path.display());
    }
}
