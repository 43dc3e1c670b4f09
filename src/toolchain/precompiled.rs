//! Precompiled headers. Reading headers is most of the time that clang spends on a typical file.
//!
//! A unit gets only headers that it includes itself, so no foreign name can collide with the user's or hide a
//! missing include. The base layer is HIP's runtime header; a second layer adds the unit's other slow headers.

use super::{Toolchain, run};
use crate::project::UnitFlags;
use crate::timings::{Step, Timings};
use crate::{Cache, Options, files};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use waveport_ir::Target;

/// Names the folder, so that another format never meets this one's files.
const FORMAT: &str = "pch-v1";

/// Headers that cost a tenth of a second or more beyond the runtime's. A name with `/` covers a folder.
const SLOW_HEADERS: &[&str] = &[
    "deque",
    "filesystem",
    "fstream",
    "functional",
    "future",
    "iomanip",
    "list",
    "map",
    "memory",
    "queue",
    "random",
    "regex",
    "set",
    "unordered_map",
    "unordered_set",
    "valarray",
    "vector",
    "hip/hip_bf16.h",
    "hip/hip_cooperative_groups.h",
    "hip/hip_fp16.h",
    "hip/hip_fp8.h",
    "hipblas/",
    "hipcub/",
    "rocprim/",
    "thrust/",
];

type Headers = Vec<String>;

#[derive(Debug, Default)]
pub struct Precompiled {
    layers: BTreeMap<(Target, UnitFlags, Headers), PathBuf>,
}

/// A file that a layer was built from, as it was then.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp(PathBuf, u64, SystemTime);

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        Some(Self(path.to_owned(), metadata.len(), metadata.modified().ok()?))
    }
}

fn slow_headers(headers: &BTreeSet<String>) -> Headers {
    let covers = |slow: &str, header: &str| header == slow || slow.ends_with('/') && header.starts_with(slow);
    headers.iter().filter(|header| SLOW_HEADERS.iter().any(|slow| covers(slow, header))).cloned().collect()
}

impl Precompiled {
    /// Builds whatever the cache lacks. A layer that cannot be built is left out, which costs only time.
    ///
    /// `units` has the flags and the fixed headers of each unit; `user_headers` is what the include path offers.
    pub fn prepare<'a>(
        builder: &Builder<'_>,
        targets: &[Target],
        units: impl Iterator<Item = (&'a UnitFlags, &'a BTreeSet<String>)>,
        user_headers: &[&Path],
    ) -> Self {
        let mut wanted = BTreeMap::<_, BTreeSet<_>>::new();
        for (unit, headers) in units {
            for &target in targets {
                wanted.entry((target, unit)).or_default().insert(slow_headers(headers));
            }
        }
        let for_flags = |((target, unit), wanted): ((Target, &UnitFlags), BTreeSet<Headers>)| {
            let runtime = ["hip/hip_runtime.h".to_owned()];
            let base = builder.layer(target, unit, &runtime, None, user_headers)?;
            let layers =
                wanted.iter().par_bridge().filter(|headers| !headers.is_empty()).filter_map(|headers| {
                    Some((
                        (target, unit.clone(), headers.clone()),
                        builder.layer(target, unit, headers, Some(&base), user_headers)?,
                    ))
                });
            let mut layers: Vec<_> = layers.collect();
            layers.push(((target, unit.clone(), Vec::new()), base));
            Some(layers)
        };
        Self { layers: wanted.into_par_iter().filter_map(for_flags).flatten().collect() }
    }

    /// The flags that load the best layer for a unit with these fixed headers. Empty if there is none.
    pub fn flags(
        &self,
        target: Target,
        unit: &UnitFlags,
        headers: Option<&BTreeSet<String>>,
    ) -> Vec<OsString> {
        let layer = |headers| self.layers.get(&(target, unit.clone(), headers));
        let best = headers.and_then(|headers| layer(slow_headers(headers)).or_else(|| layer(Vec::new())));
        best.map_or(Vec::new(), |path| loading(path))
    }

    /// Has the next run build these layers again.
    pub fn discard(&self, target: Target, unit: &UnitFlags, headers: Option<&BTreeSet<String>>) {
        let keys = [Some(Vec::new()), headers.map(slow_headers)].into_iter().flatten();
        for layer in keys.filter_map(|headers| self.layers.get(&(target, unit.clone(), headers))) {
            let _ = fs::remove_file(layer.with_extension("json"));
        }
    }
}

fn loading(layer: &Path) -> Vec<OsString> {
    vec!["-Xclang".into(), "-include-pch".into(), "-Xclang".into(), layer.into()]
}

pub struct Builder<'a> {
    toolchain: &'a Toolchain,
    timings: &'a Timings,
    folder: PathBuf,
}

impl<'a> Builder<'a> {
    /// `scratch` serves when the cache is off or cannot be written.
    pub fn new(toolchain: &'a Toolchain, options: &'a Options, timings: &'a Timings, scratch: &Path) -> Self {
        let cache = match &options.cache {
            Cache::User => dirs::cache_dir().map(|folder| folder.join("waveport")),
            Cache::Folder(folder) => std::path::absolute(folder).ok(),
            Cache::Off => None,
        };
        let cache =
            cache.map(|folder| folder.join(FORMAT)).filter(|folder| fs::create_dir_all(folder).is_ok());
        Self { toolchain, timings, folder: cache.unwrap_or_else(|| scratch.to_owned()) }
    }

    fn layer(
        &self,
        target: Target,
        unit: &UnitFlags,
        headers: &[String],
        base: Option<&Path>,
        user_headers: &[&Path],
    ) -> Option<PathBuf> {
        let mut flags = self.toolchain.device_flags(target, unit);
        flags.extend(base.map(loading).unwrap_or_default());
        let key = blake3::hash(format!("{:?}{flags:?}{headers:?}", self.toolchain.clang).as_bytes());
        let path = self.folder.join(&key.to_hex()[..32]).with_extension("pch");
        let stamps = self.timings.time(Step::Precompile, || {
            current_stamps(&path).or_else(|| {
                // Another process may be building the same layer.
                let lock = fs::File::create(path.with_extension("lock")).ok()?;
                lock.lock().ok()?;
                current_stamps(&path).or_else(|| self.build(&path, &flags, headers, base))
            })
        })?;
        // Without the layer, clang would find the user's header in place of the system's.
        let is_hidden = |Stamp(file, ..): &Stamp| {
            user_headers.iter().any(|header| file.ends_with(header) && is_search_folder(file, header))
        };
        (!stamps.iter().any(is_hidden)).then_some(path)
    }

    fn build(
        &self,
        path: &Path,
        flags: &[OsString],
        headers: &[String],
        base: Option<&Path>,
    ) -> Option<Vec<Stamp>> {
        let (source, dependencies) = (path.with_extension("h"), path.with_extension("d"));
        let text: String = headers.iter().map(|header| format!("#include <{header}>\n")).collect();
        files::write(&source, text.as_bytes()).ok()?;
        let mut clang = Command::new(&self.toolchain.clang);
        clang.args(flags).args(["-S", "-Xclang", "-emit-pch", "-fpch-instantiate-templates"]);
        // The driver ignores -MD for device code.
        let listing = ["-sys-header-deps", "-MT", "layer", "-dependency-file"].map(Path::new);
        clang.args(listing.into_iter().chain([&*dependencies]).flat_map(|flag| [Path::new("-Xclang"), flag]));
        run(clang.arg(&source).arg("-o").arg(path)).ok()?;
        let listed = fs::read_to_string(&dependencies).ok()?.replace("\\ ", "\0");
        let listed = listed.split_whitespace().skip(1).map(|file| PathBuf::from(file.replace('\0', " ")));
        let ours = [Some(path), base, Some(&self.toolchain.clang)].into_iter().flatten().map(Path::to_owned);
        let stamps: Vec<_> = ours.chain(listed).filter_map(|file| Stamp::of(&file)).collect();
        let _ = fs::remove_file(dependencies);
        files::write(&path.with_extension("json"), &serde_json::to_vec(&stamps).ok()?).ok()?;
        Some(stamps)
    }
}

/// Whether `file` is `header` under a folder that compilers search, and not under `bits/` or the like.
fn is_search_folder(file: &Path, header: &Path) -> bool {
    let folder =
        file.ancestors().nth(header.components().count()).and_then(Path::file_name).unwrap_or_default();
    let folder = folder.to_string_lossy();
    folder == "include" || folder.contains("-linux-") || folder.parse::<u32>().is_ok()
}

/// `None` if the layer is missing, or it or a file behind it has changed.
fn current_stamps(layer: &Path) -> Option<Vec<Stamp>> {
    let stamps: Vec<Stamp> = serde_json::from_slice(&fs::read(layer.with_extension("json")).ok()?).ok()?;
    stamps.iter().all(|stamp| Stamp::of(&stamp.0).as_ref() == Some(stamp)).then_some(stamps)
}
