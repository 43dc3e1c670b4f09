//! Extensions of PyTorch. Their ports are built against ROCm's PyTorch, whose headers are a library's and are not ported.

use super::discover::{Source, closure};
use super::flags::Build;
use crate::{files, probes};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use waveport_port::{TorchNames, is_torch_header, own_torch_names, port_torch};

/// What `torch.utils.cpp_extension` gives hipcc.
const MACROS: [&str; 5] = [
    "-D__HIP_PLATFORM_AMD__=1",
    "-DUSE_ROCM=1",
    "-DHIPBLAS_V2",
    "-D__HIP_NO_HALF_OPERATORS__=1",
    "-D__HIP_NO_HALF_CONVERSIONS__=1",
];

fn is_of_torch(folder: &Path) -> bool {
    probes::exists(&folder.join("c10/macros/Macros.h"))
}

/// Those among the folders on an include path that hold PyTorch's headers, or Python's beside them.
pub fn folders(path: &[PathBuf]) -> Vec<PathBuf> {
    let roots: Vec<_> = path.iter().filter(|folder| is_of_torch(folder)).collect();
    let belongs = |folder: &&PathBuf| {
        roots.iter().any(|root| folder.starts_with(root)) || probes::exists(&folder.join("Python.h"))
    };
    if roots.is_empty() { Vec::new() } else { path.iter().filter(belongs).cloned().collect() }
}

/// clang's flags with which a unit reads those headers.
pub fn flags(build: &Build) -> Vec<String> {
    let system = |folder: &PathBuf| {
        probes::note(folder, probes::Question::Place);
        Some(format!("-isystem{}", files::display(&folder.canonicalize().ok()?)))
    };
    let mut flags: Vec<_> = folders(&build.include_dirs).iter().filter_map(system).collect();
    if !flags.is_empty() {
        flags.extend(MACROS.map(String::from));
    }
    flags
}

/// Gives PyTorch's names their counterparts, in every file of each unit that includes one of its headers.
pub fn port(sources: &mut [Source]) {
    let includes_torch = |source: &Source| {
        let mut includes = source.port.includes.iter().zip(&source.targets);
        includes.any(|(include, target)| target.is_none() && is_torch_header(&include.spelling))
    };
    if !sources.iter().any(includes_torch) {
        return;
    }
    let mut own_by_file = BTreeMap::<_, BTreeSet<_>>::new();
    for root in 0..sources.len() {
        let files = closure(sources, root, |_| true);
        if files.iter().any(|&file| includes_torch(&sources[file])) {
            let texts = files.iter().filter_map(|&file| sources[file].text());
            let own: BTreeSet<_> = texts.flat_map(|text| own_torch_names(&text)).collect();
            files.into_iter().for_each(|file| own_by_file.entry(file).or_default().extend(&own));
        }
    }
    for (file, own) in own_by_file {
        let source = &mut sources[file];
        if let Some(text) = source.editable_text() {
            port_torch(&mut source.port, &source.name, &text, names(&source.build), &own);
        }
    }
}

/// Without PyTorch's headers, the names that its releases have in common.
fn names(build: &Build) -> TorchNames {
    let keeps_names = |folder: &PathBuf| {
        let header = files::read_source(&folder.join("c10/hip/HIPStream.h"));
        header.is_ok_and(|text| memchr::memmem::find(&text, b"namespace c10::cuda").is_some())
    };
    if build.include_dirs.iter().any(keeps_names) { TorchNames::Unchanged } else { TorchNames::Masquerading }
}
