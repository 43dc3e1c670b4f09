//! `manifest.json` and `compile_commands.json`.

use super::record::Lock;
use super::{COMPILE_COMMANDS, MANIFEST, Output};
use crate::project::{File, INCLUDE_DIR, Project};
use crate::{Emit, Options, Stage, files};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use waveport_ir::{FileRole, Finding, Manifest};

#[derive(Serialize, Deserialize)]
struct CompileCommand {
    directory: String,
    file: String,
    arguments: Vec<String>,
    output: String,
}

impl Output<'_> {
    /// The findings are about the listings themselves, and so are not in the manifest.
    pub fn write_listings(&self, project: &Project, manifest: &Manifest) -> Vec<Finding> {
        let options = self.options;
        if options.stage < Stage::CodegenAndJit {
            return Vec::new();
        }
        let lock = self.lock_if_shared();
        let merged = self.earlier(MANIFEST).map(|earlier| merged(earlier, manifest));
        let manifest = merged.as_ref().unwrap_or(manifest);
        let mut findings = Vec::new();
        if options.emits(Emit::Hip) {
            let commands = self.compile_commands(project, manifest);
            findings.extend(self.write_json(COMPILE_COMMANDS, &commands, lock.as_ref()));
        }
        // It reports one run, with the paths as that run was given them.
        if !options.compare {
            findings.extend(self.write_json(MANIFEST, manifest, lock.as_ref()));
        }
        findings
    }

    /// What other runs have listed, if this one is to keep it.
    fn earlier<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let text = self.options.merge.then(|| std::fs::read(self.options.output.join(name)))?;
        serde_json::from_slice(&text.ok()?).ok()
    }

    fn write_json(&self, name: &str, value: &impl Serialize, lock: Option<&Lock<'_>>) -> Option<Finding> {
        match files::json(value) {
            Ok(text) => self.put(Path::new(name), &text, None, lock).err().map(|finding| *finding),
            Err(error) => Some(Finding::internal(name, error)),
        }
    }

    fn compile_commands(&self, project: &Project, manifest: &Manifest) -> Vec<CompileCommand> {
        let directory = files::display(&self.options.output.canonicalize().unwrap_or_default());
        let listed: HashSet<_> = manifest.files.iter().map(|file| &file.output).collect();
        let earlier = self.earlier::<Vec<CompileCommand>>(COMPILE_COMMANDS).into_iter().flatten();
        let earlier = earlier.filter(|it| listed.contains(&it.file));
        let units = project.files.iter().filter(|file| file.role != FileRole::Included);
        let commands = earlier.chain(units.map(|file| compile_command(self.options, file)));
        let placed = commands
            .map(|it| (PathBuf::from(&it.file), CompileCommand { directory: directory.clone(), ..it }));
        placed.collect::<BTreeMap<_, _>>().into_values().collect()
    }
}

/// `own`, with the files of `earlier` that it does not replace and whose sources are still there.
fn merged(earlier: Manifest, own: &Manifest) -> Manifest {
    let mut all = own.clone();
    if (earlier.version, earlier.stage, &earlier.targets) != (own.version, own.stage, &own.targets) {
        return all;
    }
    let mut files: BTreeMap<_, _> = all.files.into_iter().map(|it| (PathBuf::from(&it.output), it)).collect();
    let mut kept = HashSet::new();
    for file in earlier.files.into_iter().filter(|file| Path::new(&file.source).exists()) {
        let is_better =
            |own: &waveport_ir::FileRecord| own.role == FileRole::Included && file.role != own.role;
        if files.get(Path::new(&file.output)).is_none_or(is_better) {
            kept.insert(file.source.clone());
            files.insert(PathBuf::from(&file.output), file);
        }
    }
    all.files = files.into_values().collect();
    all.findings.extend(earlier.findings.into_iter().filter(|it| kept.contains(&it.location.file)));
    all.findings.sort();
    all.findings.dedup();
    all
}

fn compile_command(options: &Options, file: &File) -> CompileCommand {
    let path = crate::project::text_path(file, options.is_for_nvidia());
    let (path, output) = (files::display(&path), files::display(&files::with_suffix(&path, ".o")));
    let is_c = file.role == FileRole::Host && path.ends_with(".c");
    let mut arguments = vec!["hipcc".to_owned(), "-O3".to_owned()];
    if file.role == FileRole::Device {
        arguments.extend(options.settings().targets.iter().map(|target| format!("--offload-arch={target}")));
        arguments.extend(["-x", "hip"].map(String::from));
    } else {
        arguments.extend(["-D__HIP_PLATFORM_AMD__", "-x", if is_c { "c" } else { "c++" }].map(String::from));
    }
    arguments.extend(file.flags.arguments(is_c));
    if options.is_for_nvidia() {
        arguments = crate::project::cuda_command(options, file);
    }
    arguments.extend([
        format!("-I{INCLUDE_DIR}"),
        "-c".to_owned(),
        path.clone(),
        "-o".to_owned(),
        output.clone(),
    ]);
    CompileCommand { directory: String::new(), file: path, arguments, output }
}
