//! Turns the paths that the user gave into a list of files.

use super::database::{Database, RECONFIGURE};
use super::flags::Build;
use super::{unreadable, walk};
use crate::cache::Key;
use crate::record::Written;
use crate::settings::Purpose;
use crate::{Error, Options, files};
use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use waveport_ir::Finding;

const OTHER_ENDING: &str = "its ending is not one of CUDA, HIP, C or C++";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Cuda,
    Hip,
    /// C or C++.
    Host,
    Header,
    Other,
}

impl Language {
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str().unwrap_or_default() {
            "cu" => Self::Cuda,
            "hip" => Self::Hip,
            "c" | "cc" | "cpp" | "cxx" | "c++" => Self::Host,
            "cuh" | "h" | "hh" | "hpp" | "hxx" | "inl" | "ipp" | "tpp" | "tcc" => Self::Header,
            _ => Self::Other,
        }
    }
}

/// Whether its name is that of a translation unit.
pub fn is_source(path: &Path) -> bool {
    matches!(Language::of(path), Language::Cuda | Language::Hip | Language::Host)
}

/// For an option that names a file to write. If its value is forgotten, it takes the first input for it.
pub fn refuse_source(option: &str, path: Option<&Path>) -> Result<(), Error> {
    match path.filter(|path| Language::of(path) != Language::Other) {
        Some(path) => {
            Err(Error::Usage(format!("{option} would write to the source file {}", path.display())))
        }
        None => Ok(()),
    }
}

/// A file to read.
#[derive(Clone, Debug)]
pub struct Origin {
    /// As the user would name it.
    pub shown: PathBuf,
    /// With its folder resolved, which makes it the file's identity.
    pub path: PathBuf,
    /// Its place under the input that holds it. `None` for a header outside the inputs.
    pub relative: Option<PathBuf>,
    pub reason: Reason,
    pub is_verbatim: bool,
    /// `None` unless the compilation database lists it.
    pub build: Option<Arc<Build>>,
}

#[derive(Clone, Debug)]
pub enum Reason {
    Named,
    InDirectory,
    /// The index of the first file to include it, and of that `#include`.
    Included(usize, usize),
    /// A compile command includes it.
    Forced,
}

pub struct Inputs {
    /// No two have the same path.
    pub files: Vec<Origin>,
    /// For the files that have no command of their own.
    pub build: Arc<Build>,
    /// By a file's path, its further commands in the compilation database, where they differ from the first.
    pub later_builds: BTreeMap<PathBuf, Vec<Arc<Build>>>,
    /// The compilation database and its response files.
    pub option_files: Vec<PathBuf>,
    pub written: Written,
    /// Each resolved, with its place in the output.
    directories: Vec<(PathBuf, PathBuf)>,
}

impl Inputs {
    /// `findings` are those that came with them.
    pub fn key(&self, findings: &[Finding]) -> Key {
        let Self { files, build, later_builds, option_files, directories, written: _ } = self;
        Key::of_bytes(
            format!("{:?}", (files, build, later_builds, option_files, directories, findings)).as_bytes(),
        )
    }

    /// The place in the output of a resolved path that lies under an input directory or the root.
    pub fn place_of(&self, path: &Path) -> Option<PathBuf> {
        self.directories.iter().find_map(|(root, place)| Some(place.join(path.strip_prefix(root).ok()?)))
    }
}

pub fn identity(path: &Path) -> io::Result<PathBuf> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    Ok(folder.canonicalize()?.join(path.file_name().unwrap_or_default()))
}

pub fn collect(options: &Options) -> Result<(Inputs, Vec<Finding>), Error> {
    refuse_source("--depfile", options.depfile.as_deref())?;
    walk::exclusions(Path::new(""), options).map(drop)?;
    let mut database =
        options.compile_commands.as_deref().map(Database::load).transpose()?.unwrap_or_default();
    let written = Written::in_folder(&options.output);
    let mut root = options.root.as_deref().map(|it| it.canonicalize().map_err(Error::io(it))).transpose()?;
    let mut paths = options.inputs.clone();
    if paths.is_empty() {
        (paths, root) = listed_files(&database, root, &written, options)?;
    }
    refuse_without_input(&paths, options)?;
    let (mut found, mut findings) = (Vec::new(), Vec::new());
    let mut directories: Vec<_> = root.iter().map(|root| (root.clone(), PathBuf::new())).collect();
    for (index, input) in paths.iter().enumerate() {
        let place = |path: &Path, otherwise: &Path| match &root {
            Some(root) => path.strip_prefix(root).map(Path::to_owned).map_err(|_| {
                Error::Usage(format!("{} is not under the root, {}", input.display(), root.display()))
            }),
            None if options.purpose == Purpose::Check => Ok(Path::new(&index.to_string()).join(otherwise)),
            None => Ok(otherwise.to_owned()),
        };
        if input.is_dir() {
            let resolved = input.canonicalize().map_err(Error::io(input))?;
            let place = place(&resolved, Path::new(""))?;
            for (shown, path) in walk::sources(input, &resolved, options, &mut findings)? {
                let relative = place.join(shown.strip_prefix(input).unwrap_or(&shown));
                found.extend(
                    (!written.contains(&path)).then(|| origin(&shown, path, relative, Reason::InDirectory)),
                );
            }
            directories.push((resolved, place));
        } else if Language::of(input) == Language::Other && input.exists() {
            findings.push(unreadable(&files::display(input), OTHER_ENDING));
        } else {
            match identity(input) {
                Ok(path) => {
                    let relative = place(&path, Path::new(input.file_name().unwrap_or_default()))?;
                    found.push(origin(input, path, relative, Reason::Named));
                }
                Err(error) => findings.push(unreadable(&files::display(input), error)),
            }
        }
    }
    if found.is_empty() && findings.is_empty() {
        let named =
            if options.inputs.is_empty() { options.compile_commands.as_slice() } else { &options.inputs };
        let names: Vec<_> = named.iter().map(|input| files::display(input)).collect();
        return Err(Error::Usage(format!(
            "there is no CUDA, C or C++ file in {}, apart from any that are hidden, excluded or in .gitignore",
            names.join(", ")
        )));
    }
    let mut seen = HashSet::new();
    found.retain(|origin| seen.insert(origin.path.clone()));
    if let Some(path) = &options.compile_commands {
        database.refuse_if_unrelated(path, &found)?;
    }
    let mut later_builds = BTreeMap::new();
    found.retain_mut(|origin| match database.builds(&origin.path, &origin.shown, options) {
        Ok(mut builds) => {
            origin.build = builds.first().cloned();
            builds.retain(|build| Some(build) != origin.build.as_ref());
            later_builds.extend((!builds.is_empty()).then(|| (origin.path.clone(), builds)));
            true
        }
        Err(finding) => {
            findings.push(*finding);
            false
        }
    });
    let (build, option_files) = (Arc::new(Build::of(options)), database.read.into_iter().collect());
    Ok((Inputs { files: found, build, later_builds, option_files, written, directories }, findings))
}

/// A slip in the call must not empty the manifest. Beside a good input, a bad one gets a finding instead.
fn refuse_without_input(paths: &[PathBuf], options: &Options) -> Result<(), Error> {
    let fault = |path: &PathBuf| {
        let cause = match path.metadata() {
            Err(error) => error.to_string(),
            Ok(metadata) if !metadata.is_dir() && Language::of(path) == Language::Other => {
                OTHER_ENDING.to_owned()
            }
            Ok(_) => return None,
        };
        Some(format!("cannot read {}: {cause}", path.display()))
    };
    let faults: Vec<_> = paths.iter().map(fault).collect::<Option<_>>().unwrap_or_default();
    match faults.into_iter().next() {
        Some(fault) if options.inputs.is_empty() => Err(Error::Usage(format!(
            "no file that the compilation database lists is there: {fault}; {RECONFIGURE}"
        ))),
        Some(fault) => Err(Error::Usage(fault)),
        None => Ok(()),
    }
}

fn origin(shown: &Path, path: PathBuf, relative: PathBuf, reason: Reason) -> Origin {
    let (shown, is_verbatim) = (files::normalise(shown), Language::of(shown) == Language::Hip);
    Origin { shown, path, relative: Some(relative), reason, is_verbatim, build: None }
}

/// The database's sources under the root, and that root, which by default is the folder that holds them all.
fn listed_files(
    database: &Database,
    root: Option<PathBuf>,
    written: &Written,
    options: &Options,
) -> Result<(Vec<PathBuf>, Option<PathBuf>), Error> {
    let sources =
        database.files().filter(|file| matches!(Language::of(file), Language::Cuda | Language::Host));
    let resolved = sources.map(|file| identity(file).unwrap_or_else(|_| file.to_owned()));
    let mut paths: Vec<_> = resolved.filter(|path| !written.contains(path)).collect();
    let holds_all = |folder: &&Path| paths.iter().all(|path| path.starts_with(folder));
    let root = root.or_else(|| Some(paths.first()?.ancestors().skip(1).find(holds_all)?.to_owned()));
    if let Some(root) = &root {
        let is_excluded = walk::exclusions(root, options)?;
        paths.retain(|path| {
            let mut within = path.ancestors().take_while(|it| it != root);
            path.starts_with(root) && !within.any(|it| is_excluded(it, it != path))
        });
    }
    Ok((paths.iter().map(|path| files::from_here(path)).collect(), root))
}
