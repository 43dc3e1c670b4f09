//! What a worker keeps from one job to the next. It serves a single run.

use super::precompiled::Layers;
use super::search_path::SearchPath;
use super::{Identity, Toolchain};
use crate::Error;
use crate::cache::{Counts, Key, Kind, Store, Usage};
use crate::process::Step;
use crate::timings::Timings;
use serde_bytes::{ByteBuf, Bytes};
use std::path::Path;

pub struct Session {
    pub toolchain: Toolchain,
    /// `None` if clang does not say where it looks for headers.
    pub layers: Option<Layers>,
    /// `None` if it is off, or cannot be written.
    pub cache: Option<Store>,
    /// Shared by the workers of the run, and gone after it.
    pub scratch: Store,
    /// Whether to do without precompiled headers, and to read a text anew for each use, as a check of both.
    pub takes_no_shortcuts: bool,
    identity: Identity,
}

impl Session {
    pub fn start(cache: Option<Store>, identity: Identity, scratch: &Path) -> Result<Self, Error> {
        let toolchain = Toolchain::find()?;
        let layers_in = |store: Store| {
            let _alone = store.lock(Kind::System, identity.toolchain).ok()?;
            let search_path = SearchPath::find(&store, &toolchain, identity.toolchain)?;
            Some(Layers::new(store, search_path, identity.toolchain))
        };
        let takes_no_shortcuts = std::env::var_os("WAVEPORT_NO_SHORTCUTS").is_some();
        let kept = cache.clone().filter(|_| !takes_no_shortcuts).and_then(layers_in);
        let cache = cache.filter(|_| kept.is_some());
        let scratch = Store { folder: scratch.to_owned() };
        let layers = kept.or_else(|| layers_in(Some(scratch.clone()).filter(|_| !takes_no_shortcuts)?));
        Ok(Self { toolchain, layers, cache, scratch, takes_no_shortcuts, identity })
    }

    /// The machine code for `input`, from the cache or else from `generate`.
    pub fn machine_code(
        &self,
        input: Key,
        timings: &Timings,
        generate: impl FnOnce() -> Result<Vec<u8>, String>,
    ) -> Result<Vec<u8>, String> {
        let Some(cache) = &self.cache else { return generate() };
        let key = Key::of(&(self.identity, input));
        let found = timings.time(Step::Cache, || cache.get::<ByteBuf>(Kind::Kernels, key));
        timings.count(Usage { kernels: Counts::one(found.is_some()), ..Usage::default() });
        let keep = |code: &Vec<u8>| drop(cache.put(Kind::Kernels, key, &Bytes::new(code)));
        found.map_or_else(|| generate().inspect(keep), |code| Ok(code.into_vec()))
    }
}
