//! Precompiled headers. Reading headers is most of the time that clang spends on a typical file.
//!
//! A unit gets only headers that it includes itself, so no foreign name can collide with the user's or hide a
//! missing include. The base layer is HIP's runtime header; a second layer adds the unit's other slow headers, and a
//! third its support headers.

use super::front_end;
use super::search_path::SearchPath;
use crate::cache::{Key, Kind, Snapshot, Store, inputs};
use crate::project::INCLUDE_DIR;
use crate::support;
use indexmap::IndexSet;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;
use std::{fs, io};
use waveport_facts::text::words_in;
use waveport_port::is_library_switch;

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
    "hipcub/",
    "rocprim/",
    "thrust/",
];

/// Those that are not worth a second layer of their own, or that a unit may name only in one of its headers.
const LAST_HEADERS: &[&str] = &[
    "atomic",
    "complex",
    "numeric",
    "sstream",
    "waveport/bf16.h",
    "waveport/blas.h",
    "waveport/fp16.h",
    "waveport/fp4.h",
    "waveport/fp8.h",
    "waveport/groups.h",
    "waveport/random.h",
    "waveport/wmma.h",
];

/// A precompiled header holds the paths of its files, and each unit stages the support headers in a folder of its own.
/// So clang is shown them in this one, which does not exist.
const SUPPORT_FOLDER: &str = "/waveport/include";

/// Whether precompiling one of them would repay a run of the preprocessor.
pub fn has_slow_header(headers: &BTreeSet<String>) -> bool {
    !slow_headers(headers).is_empty() || LAST_HEADERS.iter().any(|&header| headers.contains(header))
}

/// Whether one of the files that clang has read is the one that `#include <header>` names.
pub fn is_among(read: &BTreeSet<PathBuf>, header: &str) -> bool {
    read.iter().any(|file| is_named_by(file, Path::new(header)))
}

/// What the third layer holds for a unit with this port. The support headers keep the order in which it includes them.
pub fn last_headers(port: &[u8], fixed_headers: &BTreeSet<String>) -> Vec<String> {
    // A fix may define a macro for the support headers ahead of them. Those for the versions are among the flags too.
    let is_version = |at: usize| {
        [&b"#define WP_CAPABILITY"[..], b"#define WP_CUDA_"].iter().any(|it| port[at..].starts_with(it))
    };
    if !memmem::find_iter(port, b"#define WP_").all(is_version) {
        return Vec::new();
    }
    let lines = port.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"#include <waveport/"));
    let named = lines.filter_map(|line| str::from_utf8(line).ok()?.split(['<', '>']).nth(1));
    let headers: IndexSet<_> = named.chain(LAST_HEADERS.iter().copied()).collect();
    headers.into_iter().filter(|&header| fixed_headers.contains(header)).map(str::to_owned).collect()
}

/// Writes the file that shows clang the support headers under `include_dir` in [`SUPPORT_FOLDER`], and returns its flags.
pub fn show_support_headers(include_dir: &Path, overlay: &Path) -> io::Result<Vec<OsString>> {
    let root = serde_json::json!({
        "type": "directory-remap",
        "name": format!("{SUPPORT_FOLDER}/waveport"),
        "external-contents": include_dir.join("waveport").to_string_lossy(),
    });
    fs::write(
        overlay,
        serde_json::json!({"version": 0, "use-external-names": false, "roots": [root]}).to_string(),
    )?;
    // The compiled code names them as it would without a layer. By itself, such a map has clang tidy every other name.
    let names = format!("-ffile-prefix-map={SUPPORT_FOLDER}/waveport/={INCLUDE_DIR}/waveport/");
    let flags = ["-I", SUPPORT_FOLDER, &names, "-fno-file-reproducible", "-ivfsoverlay"].map(OsString::from);
    Ok(flags.into_iter().chain([overlay.into()]).collect())
}

/// What a unit would have precompiled.
#[derive(Clone, Copy)]
pub struct Wish<'a> {
    pub flags: &'a [OsString],
    pub fixed_headers: &'a BTreeSet<String>,
    /// From [`last_headers`].
    pub last_headers: &'a [String],
    /// From [`show_support_headers`].
    pub overlay_flags: &'a [OsString],
    /// What the include path offers.
    pub user_headers: &'a [&'a Path],
}

pub fn slow_headers(headers: &BTreeSet<String>) -> Vec<String> {
    let covers = |slow: &str, header: &str| header == slow || slow.ends_with('/') && header.starts_with(slow);
    // A support header may have to configure one of HIP's, which then waits for the last layer.
    let is_wrapped = |header: &str| {
        header.starts_with("hip/")
            && headers.iter().filter_map(|name| support::text(name)).any(|text| text.contains(header))
    };
    let is_slow =
        |header: &&String| SLOW_HEADERS.iter().any(|slow| covers(slow, header)) && !is_wrapped(header);
    headers.iter().filter(is_slow).cloned().collect()
}

/// The cache's entry for a layer. clang's file stands beside it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Record {
    checksum: Key,
    snapshot: Key,
}

/// A layer that has been found sound and current.
pub struct Layer {
    key: Key,
    path: PathBuf,
    record: Record,
    read: Snapshot,
    base: Option<Arc<Layer>>,
    /// For each word that was looked for, whether its own headers have it.
    is_named: Mutex<BTreeMap<String, bool>>,
}

impl Layer {
    pub fn flags(&self) -> Vec<OsString> {
        vec!["-Xclang".into(), "-include-pch".into(), "-Xclang".into(), self.path.clone().into()]
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |layer| layer.base.as_deref())
    }

    /// Removes the words that are in the code of its own headers.
    fn strike_out(&self, words: &mut BTreeSet<&str>) {
        let mut is_named = self.is_named.lock().unwrap_or_else(PoisonError::into_inner);
        let new: BTreeSet<_> = words.iter().copied().filter(|&word| !is_named.contains_key(word)).collect();
        let mut unnamed = new.clone();
        self.search_headers(&mut unnamed);
        is_named.extend(new.iter().map(|&word| (word.to_owned(), !unnamed.contains(word))));
        words.retain(|&word| !is_named[word]);
    }

    /// Removes the words that it finds.
    fn search_headers(&self, words: &mut BTreeSet<&str>) {
        for path in self.read.paths() {
            if words.is_empty() {
                return;
            }
            let embedded =
                path.strip_prefix(SUPPORT_FOLDER).ok().and_then(Path::to_str).and_then(support::text);
            let text = embedded.map_or_else(|| fs::read(path).unwrap_or_default(), Vec::from);
            // The search is much quicker than the lexer, which tells code from comments.
            let is_in_word =
                |at: usize| text.get(at).is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let stands_alone = |word: &&str| {
                memmem::find_iter(&text, word)
                    .any(|at| !is_in_word(at.wrapping_sub(1)) && !is_in_word(at + word.len()))
            };
            if words.iter().any(stands_alone) {
                let named: BTreeSet<_> = words_in(&text).filter(|word| words.contains(word)).collect();
                words.retain(|word| !named.contains(word));
            }
        }
    }

    /// Whether, without the layer, clang would find one of the user's headers in place of the system's.
    fn is_hidden_by(&self, user_headers: &[&Path]) -> bool {
        self.read.paths().any(|file| user_headers.iter().any(|header| is_named_by(file, header)))
    }
}

/// The layers in one store.
pub struct Layers {
    store: Store,
    pub search_path: SearchPath,
    toolchain: Key,
    /// Each is checked, or fails to build, once in a worker's life.
    known: Mutex<BTreeMap<Key, Option<Arc<Layer>>>>,
}

impl Layers {
    pub fn new(store: Store, search_path: SearchPath, toolchain: Key) -> Self {
        Self { store, search_path, toolchain, known: Mutex::default() }
    }

    /// The best layer for a unit, built if the store lacks it. Going without one costs only time.
    pub fn best(&self, wish: &Wish<'_>) -> Option<Arc<Layer>> {
        let (Wish { flags, last_headers, overlay_flags, user_headers, .. }, headers) =
            (*wish, slow_headers(wish.fixed_headers));
        // Units share a layer if they differ only in macros that none of its headers names. clang defines those after it.
        let mut unnamed: BTreeSet<_> = flags.iter().filter_map(defined_macro).collect();
        // A layer that was built without one of these would most likely be of no use.
        let is_theirs = |name: &str| ["_", "WP_", "hip", "ihip"].iter().any(|start| name.starts_with(start));
        unnamed.retain(|name| !is_theirs(name) && !is_library_switch(name.as_bytes()));
        loop {
            let mut shared = flags.to_vec();
            shared.retain(|flag| defined_macro(flag).is_none_or(|name| !unnamed.contains(name)));
            let usable = |headers: &[String], overlay_flags: &[OsString], base, may_build| {
                self.layer([&shared[..], overlay_flags], headers, base, may_build)
                    .filter(|layer| !layer.is_hidden_by(user_headers))
            };
            // Building a layer takes longer than reading its headers, so it waits until a second reading asks for it.
            let is_wanted_again = |upper: &[&[String]]| {
                self.store.mark(Kind::System, Key::of(&(self.toolchain, &shared, upper)))
            };
            let mut best = usable(&["hip/hip_runtime.h".to_owned()], &[], None, true)?;
            let (second, third) = (&headers[..], last_headers);
            for (upper, overlay_flags) in [(&[second][..], &[][..]), (&[second, third], overlay_flags)] {
                if let Some(headers) = upper.last().filter(|headers| !headers.is_empty()) {
                    best = usable(headers, overlay_flags, Some(Arc::clone(&best)), is_wanted_again(upper))
                        .unwrap_or(best);
                }
            }
            let count = unnamed.len();
            best.chain().for_each(|layer| layer.strike_out(&mut unnamed));
            if unnamed.len() == count {
                best.chain().for_each(|layer| inputs::rely_on(layer.record.snapshot));
                return Some(best);
            }
        }
    }

    /// Has a layer that clang refuses built again for the next unit.
    pub fn discard(&self, layer: &Layer) {
        for layer in layer.chain() {
            self.store.remove(Kind::Headers, layer.key);
            self.known().remove(&layer.key);
        }
    }

    fn known(&self) -> MutexGuard<'_, BTreeMap<Key, Option<Arc<Layer>>>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn layer(
        &self,
        [flags, overlay_flags]: [&[OsString]; 2],
        headers: &[String],
        base: Option<Arc<Layer>>,
        may_build: bool,
    ) -> Option<Arc<Layer>> {
        // A layer holds the paths of its source and of its base.
        let under = (&self.store, base.as_ref().map(|base| base.record.checksum));
        let support: Vec<_> =
            support::closure(headers.iter().map(String::as_str)).into_iter().map(support::text).collect();
        let key = Key::of(&(self.toolchain, &self.search_path.folders, under, flags, headers, support));
        let is_there = |known: &Option<Arc<Layer>>| known.iter().all(|layer| layer.path.exists());
        if let Some(known) = self.known().get(&key).cloned().filter(is_there) {
            return known;
        }
        let path = self.store.path(Kind::Headers, key).with_extension("pch");
        let stored = self.load(key, &path);
        if stored.is_none() && !may_build {
            return None;
        }
        let found = stored.or_else(|| {
            // Another process may be building the same layer.
            let _alone = self.store.lock(Kind::Headers, key).ok()?;
            self.load(key, &path).or_else(|| {
                let base_flags = base.iter().flat_map(|base| base.flags());
                self.build(
                    key,
                    &path,
                    flags.iter().chain(overlay_flags).cloned().chain(base_flags).collect(),
                    headers,
                )
            })
        });
        let layer = found.map(|(record, read)| {
            Arc::new(Layer { key, path, record, read, base, is_named: Mutex::default() })
        });
        self.known().insert(key, layer.clone());
        layer
    }

    fn load(&self, key: Key, path: &Path) -> Option<(Record, Snapshot)> {
        let record: Record = self.store.get(Kind::Headers, key)?;
        let read: Snapshot = self.store.get(Kind::System, record.snapshot)?;
        (read.is_current() && Key::of_file(path).ok()? == record.checksum).then_some((record, read))
    }

    fn build(
        &self,
        key: Key,
        path: &Path,
        mut flags: Vec<OsString>,
        headers: &[String],
    ) -> Option<(Record, Snapshot)> {
        let began = SystemTime::now();
        // With a header's ending it would be ported, if the cache were inside an input folder.
        let source = path.with_extension("includes");
        fs::write(&source, headers.iter().map(|it| format!("#include <{it}>\n")).collect::<String>()).ok()?;
        let log = tempfile::NamedTempFile::new().ok()?;
        flags.extend(["-S", "-Xclang", "-emit-pch", "-fpch-instantiate-templates"].map(OsString::from));
        // The snapshot goes by contents, so a cache that was unpacked from an archive still serves.
        flags.extend(["-Xclang", "-fno-pch-timestamp"].map(OsString::from));
        flags.extend(inputs::header_log_flags(log.path()));
        let partial = tempfile::TempPath::try_from_path(path.with_extension("partial")).ok()?;
        flags.extend([source.into(), "-o".into(), "-".into()]);
        fs::write(&partial, front_end(&flags, Path::new("/")).compile().ok()?.0).ok()?;
        partial.persist(path).ok()?;
        let read = inputs::logged_headers(log.path()).ok()?;
        let read = Snapshot::take(&read, BTreeSet::new(), &self.search_path.paths(), began)?;
        let record = Record { checksum: Key::of_file(path).ok()?, snapshot: read.store(&self.store)? };
        self.store.put(Kind::Headers, key, &record).ok()?;
        Some((record, read))
    }
}

fn defined_macro(flag: &OsString) -> Option<&str> {
    flag.to_str()?.strip_prefix("-D")?.split(['=', '(']).next()
}

/// Whether `file` is `header` under a folder that compilers search, and not under `bits/` or the like.
fn is_named_by(file: &Path, header: &Path) -> bool {
    if !file.ends_with(header) {
        return false;
    }
    let folder =
        file.ancestors().nth(header.components().count()).and_then(Path::file_name).unwrap_or_default();
    let folder = folder.to_string_lossy();
    folder == "include" || folder.contains("-linux-") || folder.parse::<u32>().is_ok()
}
