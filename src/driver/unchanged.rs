//! Repeats the last run's answer if nothing that it looked at has changed, and its outputs are still as it left them.
//!
//! The cache of units gives the same answer, but only after the whole tree has been ported again.

use super::{Observer, compile};
use crate::cache::{Counts, Key, Kind, Snapshot, Store, Usage};
use crate::probes::{self, Probe, Stamp};
use crate::project::inputs_key;
use crate::report::{Report, Tally};
use crate::settings::Purpose;
use crate::toolchain::{Identity, Toolchain};
use crate::{Error, Options, Stage, record};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;
use waveport_ir::FindingId;

#[derive(Serialize, Deserialize)]
struct Run {
    /// Of the list of files, with their commands.
    inputs: Key,
    probes: Vec<Probe>,
    outputs: Vec<Written>,
    tally: Tally,
}

#[derive(Serialize, Deserialize)]
struct Written {
    name: String,
    hash: String,
    /// One under which the file has been found to have that hash.
    stamp: Option<Stamp>,
}

impl Written {
    /// `None` if the file differs. Otherwise, whether it had to be read to tell.
    fn check(&mut self, folder: &Path, now: SystemTime) -> Option<bool> {
        let path = folder.join(&self.name);
        let stamp = Stamp::of(&path.metadata().ok()?);
        if self.stamp == Some(stamp) {
            return Some(false);
        }
        self.stamp = stamp.is_settled_at(now).then_some(stamp);
        (record::hash(&self.name, &std::fs::read(path).ok()?) == self.hash).then_some(true)
    }
}

/// Whether a run only brings one output folder up to date, with clang's help.
fn is_plain(options: &Options) -> bool {
    options.stage >= Stage::CodegenAndJit
        && options.purpose != Purpose::Check
        && options.settings().needs_clang()
        && !(options.compare || options.merge)
        && options.depfile.is_none()
        && options.dump_dir.is_none()
}

/// `None` if the run is not one that can be repeated.
fn store_and_toolchain(options: &Options) -> Option<(Store, Identity)> {
    let store = Store::open(&options.cache).filter(|_| is_plain(options))?;
    Some((store, Identity::of(&Toolchain::find().ok()?).ok()?))
}

/// `None` until the output folder exists.
fn key(options: &Options, toolchain: &Identity) -> Option<Key> {
    let folders = (std::env::current_dir().ok()?, options.output.canonicalize().ok()?);
    Some(Key::of(&(toolchain, format!("{folders:?} {options:?}"))))
}

/// `None` if the options have to be compiled.
pub fn repeat(options: &Options) -> Option<Tally> {
    let (store, toolchain) = store_and_toolchain(options)?;
    let key = key(options, &toolchain)?;
    let (mut run, now): (Run, _) = (store.get(Kind::System, key)?, SystemTime::now());
    let (has_same_inputs, has_read) = std::thread::scope(|scope| {
        let listing = scope.spawn(|| inputs_key(options) == Some(run.inputs));
        let check = |has_read, output: &mut Written| Some(has_read | output.check(&options.output, now)?);
        let is_current = run.probes.iter().all(Probe::is_current);
        let has_read = is_current.then(|| run.outputs.iter_mut().try_fold(false, check)).flatten();
        (listing.join().unwrap_or(false), has_read)
    });
    if has_read.filter(|_| has_same_inputs)? {
        let _ = store.put(Kind::System, key, &run);
    }
    let _ = store.settle(run.tally.cache_usage, options.cache_limit);
    Some(run.tally)
}

/// Compiles, and leaves what [`repeat`] needs.
pub fn compile_and_note(options: &Options, observe: Observer<'_>) -> Result<Report, Error> {
    // A toolchain that is installed during the run must not be credited with its output.
    let Some((store, toolchain)) = store_and_toolchain(options) else { return compile(options, observe) };
    let began = SystemTime::now();
    let (report, probes) = probes::watch(|| compile(options, observe));
    let report = report?;
    if let Some(key) = key(options, &toolchain)
        && let Some(run) = Run::of(&report, probes, began, &store)
    {
        let _ = store.put(Kind::System, key, &run);
    }
    Ok(report)
}

impl Run {
    /// `None` if another run could give another answer from the same files.
    fn of(report: &Report, mut probes: Vec<Probe>, began: SystemTime, store: &Store) -> Option<Self> {
        let is_accident = |id| matches!(id, FindingId::UnreadableInput | FindingId::InternalError);
        if report.manifest.findings.iter().any(|finding| is_accident(finding.id)) {
            return None;
        }
        let mut of_system = BTreeMap::new();
        for &key in report.snapshots.as_ref()? {
            store.get::<Snapshot>(Kind::System, key)?.add_stamps_to(&mut of_system)?;
        }
        probes.extend(of_system.into_iter().map(|(path, (_, stamp))| Probe::new(path.into(), stamp)));

        let hashes = report.changes.hashes.clone()?.into_iter();
        let outputs = hashes.map(|(name, hash)| Written { name, hash, stamp: None }).collect();
        let mut tally = Tally::of(report);
        let Counts { hits, misses } = tally.cache_usage.results;
        tally.cache_usage = Usage { results: Counts { hits: hits + misses, misses: 0 }, ..Usage::default() };
        tally.removed = 0;
        let is_settled = probes.iter().all(|probe| probe.is_settled_at(began));
        is_settled.then_some(Self { inputs: report.project.inputs_key?, probes, outputs, tally })
    }
}
