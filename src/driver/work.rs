//! Does one job. This runs in a worker process.

use super::job::{Answer, Job, Product, Request, Work};
use super::{failures, mending, object};
use crate::cache::{Key, Snapshot, inputs};
use crate::files::normalise;
use crate::parse::Port;
use crate::process::Step;
use crate::timings::Timings;
use crate::toolchain::{Session, Workspace};
use crate::{pipeline, process};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;
use waveport_ir::{FileRole, Finding};

/// Turns a [`Request`] into an [`Answer`].
pub fn do_job(request: &[u8], scratch: &Path) -> Vec<u8> {
    static SESSION: OnceLock<Result<Session, String>> = OnceLock::new();
    const SAME_BUILD: &str = "a worker and its parent are the same build";
    let request: Request = rmp_serde::from_slice(request).expect(SAME_BUILD);
    let Job { work, settings, mut project, unit } = rmp_serde::from_slice(&request.job).expect(SAME_BUILD);
    for (file, whereabouts) in project.files.iter_mut().zip(request.whereabouts) {
        file.set_whereabouts(whereabouts);
    }
    let name = project.files[unit].name.clone();

    let timings = Arc::new(Timings::default());
    let start =
        || Session::start(request.cache, request.identity, scratch).map_err(|error| error.to_string());
    let session = timings.time(Step::Precompile, || SESSION.get_or_init(start));
    let attempt = || -> Result<_, String> {
        let workspace = Workspace::new(session.as_ref()?, &settings, &timings, project, unit);
        let port = Port::new(workspace.map_err(|error| error.to_string())?);
        let mut product = produce(work, &port, request.dump_dir.as_deref().map(Path::new));
        let names = request.system_names.filter(|_| product.is_repeatable());
        product.snapshots = names
            .and_then(|names| timings.time(Step::Cache, || snapshots(&port.workspace, names, request.began)));
        Ok(product)
    };
    // What an earlier unit left is not this one's.
    inputs::take();
    let product = match catch_unwind(AssertUnwindSafe(attempt)) {
        Ok(Ok(product)) => product,
        Ok(Err(cause)) => Product::with_findings(vec![failures::unstarted(&name, cause)]),
        Err(panic) => {
            let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let fault = format!("waveport panicked on this file: {}", said.unwrap_or_default());
            Product::with_findings(vec![Finding::internal(&name, fault)])
        }
    };
    let answer = Answer { product, timings: Timings::default() };
    answer.timings.add(&timings);
    rmp_serde::to_vec_named(&answer).expect("an answer serialises")
}

fn produce(work: Work, port: &Port<'_>, dump_dir: Option<&Path>) -> Product {
    let workspace = &port.workspace;
    match work {
        Work::Summarise => match mending::summarise(workspace) {
            Ok(summary) => Product { summary: Some(summary), ..Product::default() },
            Err(findings) => Product::with_findings(findings),
        },
        Work::Compile if workspace.unit().role == FileRole::Host => {
            Product::with_findings(workspace.check_host_code())
        }
        Work::Compile => {
            Product { outcome: pipeline::compile(port, dump_dir, &process::reach), ..Product::default() }
        }
        Work::Object => match object::compile(port) {
            Ok(object) => Product { object: object.into(), ..Product::default() },
            Err(findings) => Product::with_findings(findings),
        },
    }
}

/// Stores the state of all that the unit read outside the project. `None` if that is not known for sure.
fn snapshots(
    workspace: &Workspace<'_>,
    names: BTreeSet<OsString>,
    began: SystemTime,
) -> Option<BTreeSet<Key>> {
    let (cache, search_path) =
        (workspace.session.cache.as_ref()?, &workspace.session.layers.as_ref()?.search_path);
    let mut inputs = Some(inputs::take()).filter(|inputs| inputs.is_tracked)?;
    let read = inputs::logged_headers(&workspace.header_log()).ok()?.into_iter();
    let read = read
        .map(|path| workspace.root.join(path))
        .filter(|path| !normalise(path).starts_with(workspace.scratch()));
    let names = names.into_iter().map(PathBuf::from).chain(inputs.missing_headers).collect();
    let folders: Vec<_> = workspace.unit().flags.library_folders().chain(search_path.paths()).collect();
    let snapshot = Snapshot::take(&read.collect(), names, &folders, began)?;
    inputs.snapshots.extend([search_path.snapshot, snapshot.store(cache)?]);
    Some(inputs.snapshots)
}
