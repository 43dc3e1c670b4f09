//! Hands what clang has made of a text from one of a unit's jobs to the next, which then need not read that text again.

use super::Workspace;
use crate::cache::{Key, Kind, inputs};
use crate::process::Step;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use waveport_ir::Target;

#[derive(Clone, Copy, Serialize)]
pub enum Handed {
    /// The tree and the bitcode.
    Reading(Target),
    CodeObject(Target),
}

#[derive(Serialize, Deserialize)]
struct Parcel<T> {
    contents: T,
    /// The later job's result depends on all that the earlier one read.
    header_log: ByteBuf,
    layers: BTreeSet<Key>,
}

impl Workspace<'_> {
    /// A failure costs only time.
    pub fn hand_on(&self, product: Handed, contents: impl Serialize) {
        if inputs::is_tracked()
            && !self.session.takes_no_shortcuts
            && let Ok(header_log) = fs::read(self.header_log())
        {
            let parcel = Parcel { contents, header_log: header_log.into(), layers: inputs::relied_on() };
            let put = || self.session.scratch.put_compactly(Kind::Summaries, self.key(product), &parcel);
            let _ = self.timings.time(Step::Cache, put);
        }
    }

    pub fn take_over<T: DeserializeOwned>(&self, product: Handed) -> Option<T> {
        self.timings.time(Step::Cache, || {
            let (store, key) = (&self.session.scratch, self.key(product));
            let Parcel { contents, header_log, layers } = store.get(Kind::Summaries, key)?;
            store.remove(Kind::Summaries, key);
            let mut log = File::options().create(true).append(true).open(self.header_log()).ok()?;
            log.write_all(&header_log).ok()?;
            layers.into_iter().for_each(inputs::rely_on);
            Some(contents)
        })
    }

    /// Covers all that a product depends on and that can differ within a run.
    fn key(&self, product: Handed) -> Key {
        let files: Vec<_> = (self.project.files.iter())
            .map(|file| (&file.name, file.output.as_os_str(), file.hash, &file.exact_port, &file.tuning))
            .collect();
        Key::of(&(files, self.unit().path.as_os_str(), &self.unit().flags, product))
    }
}
