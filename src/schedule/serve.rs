//! Does one job. This runs in a worker process.

use super::job::{Answer, Identity, Job, Product, Request, Work};
use super::{Workspace, failures, unit};
use crate::Error;
use crate::cache::{Counts, Key, Kind, SearchPath, Snapshot, Store, Usage, inputs};
use crate::files::normalise;
use crate::timings::{Step, Timings};
use crate::toolchain::{Layers, Toolchain};
use serde_bytes::ByteBuf;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;
use waveport_ir::Finding;

/// What a worker keeps from one job to the next. It serves a single run.
pub struct Session {
    pub toolchain: Toolchain,
    /// `None` if clang does not say where it looks for headers.
    pub layers: Option<Layers>,
    /// `None` if it is off, or cannot be written.
    cache: Option<Store>,
    identity: Identity,
}

impl Session {
    fn start(cache: Option<Store>, identity: Identity, scratch: &Path) -> Result<Self, Error> {
        let toolchain = Toolchain::find()?;
        let layers_in = |store: Store| {
            let _alone = store.lock(Kind::System, identity.toolchain).ok()?;
            let search_path = SearchPath::find(&store, &toolchain, identity.toolchain)?;
            Some(Layers::new(store, search_path, identity.toolchain))
        };
        let kept = cache.clone().and_then(layers_in);
        let cache = cache.filter(|_| kept.is_some());
        let layers = kept.or_else(|| layers_in(Store { folder: scratch.to_owned() }));
        Ok(Self { toolchain, layers, cache, identity })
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
        let keep = |code: &Vec<u8>| drop(cache.put(Kind::Kernels, key, &serde_bytes::Bytes::new(code)));
        found.map_or_else(|| generate().inspect(keep), |code| Ok(code.into_vec()))
    }
}

/// Turns a [`Request`] into an [`Answer`].
pub fn serve(request: &[u8], scratch: &Path) -> Vec<u8> {
    static SESSION: OnceLock<Result<Session, String>> = OnceLock::new();
    const SAME_BUILD: &str = "a worker and its parent are the same build";
    let began = SystemTime::now();
    let request: Request = rmp_serde::from_slice(request).expect(SAME_BUILD);
    let mut job: Job = rmp_serde::from_slice(&request.job).expect(SAME_BUILD);
    job.project.files.iter_mut().zip(request.whereabouts).for_each(|(file, it)| file.set_whereabouts(it));
    job.options.dump_dir = request.dump_dir.map(PathBuf::from);

    let timings = Arc::new(Timings::default());
    let start = || Session::start(request.cache, request.identity, scratch).map_err(|it| it.to_string());
    let session = timings.time(Step::Precompile, || SESSION.get_or_init(start));
    let file = &job.project.files[job.unit];
    let work = || -> Result<_, String> {
        let workspace = Workspace::new(session.as_ref()?, &job.options, &job.project, file, &timings);
        let workspace = workspace.map_err(|error| error.to_string())?;
        let mut product = match job.work {
            Work::Compile => {
                let outcome = unit::compile(&workspace, file);
                Product { outcome, file: Some(file.clone()), ..Product::default() }
            }
            Work::Object => crate::run::object(&workspace, file).map_or_else(Product::failed, |object| {
                Product { object: object.into(), ..Product::default() }
            }),
        };
        let names = request.system_names.filter(|_| product.is_repeatable());
        let take = |names| timings.time(Step::Cache, || snapshots(&workspace, &product, names, began));
        product.snapshots = names.and_then(take);
        Ok(product)
    };
    // What an earlier unit left is not this one's.
    inputs::take();
    let product = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(product) => {
            product.unwrap_or_else(|it| Product::failed(vec![failures::unstarted(&file.name, it)]))
        }
        Err(panic) => {
            let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let fault = format!("waveport panicked on this file: {}", said.unwrap_or_default());
            Product::failed(vec![Finding::internal(&file.name, fault)])
        }
    };
    let answer = Answer { product, timings: Timings::default() };
    answer.timings.add(&timings);
    rmp_serde::to_vec_named(&answer).expect("an answer serialises")
}

/// Stores the state of all that the unit read outside the project. `None` if that is not known for sure.
fn snapshots(
    workspace: &Workspace<'_>,
    product: &Product,
    names: BTreeSet<OsString>,
    began: SystemTime,
) -> Option<BTreeSet<Key>> {
    let (cache, search_path) =
        (workspace.session.cache.as_ref()?, &workspace.session.layers.as_ref()?.search_path);
    let mut inputs = Some(inputs::take()).filter(|inputs| inputs.is_tracked)?;
    let read = inputs::logged_headers(&workspace.header_log()).ok()?.into_iter();
    let read =
        read.map(|path| workspace.root.join(path)).filter(|it| !normalise(it).starts_with(&workspace.root));
    let messages = product.outcome.findings.iter().map(|finding| &finding.message);
    let missing = messages.filter_map(|it| Some(it.strip_prefix('\'')?.split_once("' file not found")?.0));
    let names = names.into_iter().map(PathBuf::from).chain(missing.map(PathBuf::from)).collect();
    let snapshot = Snapshot::take(&read.collect(), names, &search_path.paths(), began)?;
    inputs.snapshots.extend([search_path.snapshot, snapshot.store(cache)?]);
    Some(inputs.snapshots)
}
