//! `manifest.json` and `compile_commands.json`.

use super::record::Lock;
use super::{COMPILE_COMMANDS, MANIFEST, Output};
use crate::project::{File, INCLUDE_DIR, Project};
use crate::{Emit, Options, Stage, files};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use waveport_ir::{FileRecord, FileRole, Finding, Manifest};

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
        let needs_earlier = options.merge || !self.state().interrupted.is_empty();
        let earlier = needs_earlier.then(|| self.read_json(MANIFEST)).flatten();
        let merged = earlier.map(|earlier| self.merged(earlier, manifest));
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

    fn read_json<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.options.output.join(name)).ok()?).ok()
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
        let earlier = self.options.merge.then(|| self.read_json::<Vec<CompileCommand>>(COMPILE_COMMANDS));
        let earlier = earlier.flatten().into_iter().flatten().filter(|it| listed.contains(&it.file));
        let units = project.files.iter().filter(|file| file.role != FileRole::Included);
        let commands = earlier.chain(units.map(|file| compile_command(self.options, file)));
        let placed = commands
            .map(|it| (PathBuf::from(&it.file), CompileCommand { directory: directory.clone(), ..it }));
        placed.collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// `own`, with the files of `earlier` that are still right: those of other runs under `--merge`, and those whose
    /// code an interrupted unit has kept.
    fn merged(&self, earlier: Manifest, own: &Manifest) -> Manifest {
        let mut all = own.clone();
        if (earlier.version, earlier.stage, &earlier.targets) != (own.version, own.stage, &own.targets) {
            return all;
        }
        let mut files: BTreeMap<_, _> =
            all.files.into_iter().map(|file| (PathBuf::from(&file.output), file)).collect();
        let mut kept = HashSet::new();
        for file in earlier.files {
            let is_kept = match files.get(Path::new(&file.output)) {
                Some(own) if own.role != FileRole::Included || file.role == own.role => {
                    self.is_interrupted(&own.source) && self.has_kept_code(&file)
                }
                _ => self.options.merge && self.has_source(&file),
            };
            if is_kept {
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

    fn has_kept_code(&self, file: &FileRecord) -> bool {
        let is_kept = |path: &String| self.state().produced.get(path) == Some(&None);
        !file.code_objects.is_empty() && file.code_objects.iter().all(|code| is_kept(&code.path))
    }

    /// The manifest names a source from the folder where its run was started, which need not be this one.
    fn has_source(&self, file: &FileRecord) -> bool {
        let recorded = self.recorded.get(&file.output).and_then(|entry| self.origins.source_of(entry));
        Path::new(&file.source).exists() || recorded.is_some_and(|source| source.exists())
    }
}

fn compile_command(options: &Options, file: &File) -> CompileCommand {
    let path = crate::project::text_path(file, options.is_for_nvidia());
    let (path, output) = (files::display(&path), files::display(&files::with_suffix(&path, ".o")));
    let is_c = file.role == FileRole::Host && path.ends_with(".c");
    let mut arguments = vec!["hipcc".to_owned(), "-O3".to_owned()];
    if file.role == FileRole::Device {
        arguments.extend(options.settings().targets.iter().map(|target| format!("--offload-arch={target}")));
        arguments.extend(["-x", "hip"].map(String::from).into_iter().chain(file.flags.arguments()));
    } else {
        arguments.extend(["-D__HIP_PLATFORM_AMD__", "-x", if is_c { "c" } else { "c++" }].map(String::from));
        arguments.extend(file.flags.arguments_for_host_file(is_c));
    }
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
