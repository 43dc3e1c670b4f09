//! Ports single files as hipify-perl does: each keeps its name and its includes, and needs no further include folder.

use crate::project::{File, Project};
use crate::settings::Purpose;
use crate::timings::Timings;
use crate::{Emit, Error, FileRole, Finding, FindingId, Location, Options, Stage, driver, files, support};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const REGION_START: &str = "// waveport: off (support code, which keeps CUDA's results)\n";
const REGION_END: &str = "// waveport: on\n";

pub struct Hipified {
    /// For each input that could be read, in their order.
    pub ports: Vec<Port>,
    pub findings: Vec<Finding>,
    /// The inputs, and the user's headers that they include.
    pub sources: Vec<PathBuf>,
}

pub struct Port {
    pub path: PathBuf,
    pub text: Vec<u8>,
    /// The CUDA functions that it calls.
    pub calls: Vec<String>,
    pub edits: usize,
}

/// Takes the inputs of `options` as one project, so that a header gets the fixes that any of the units needs.
pub fn hipify(options: &Options) -> Result<Hipified, Error> {
    let mut options = Options {
        // Every file keeps its place, so no `#include` has to change.
        root: Some("/".into()),
        output: PathBuf::new(),
        stage: Stage::Lowering,
        emit: vec![Emit::Hip],
        purpose: Purpose::Run,
        // Other calls port the other files, so no header is tuned, and all vector types are plain.
        merge: true,
        command: Some(Vec::new()),
        ..options.checked()?
    };
    let (named, scratch) = (options.inputs.clone(), files::scratch_folder()?);
    let lexed = Project::load(&options, &Timings::default())?;
    options.inputs.extend(units_for_lone_headers(&lexed, scratch.path())?);
    let report = driver::compile(&options, &|_| {})?;
    let (project, mut findings) = (report.project, report.manifest.findings);

    let is_named =
        |file: &File, path: &PathBuf| files::id(path).is_some_and(|id| files::id(&file.path) == Some(id));
    for header in project.files.iter().filter(|file| file.role == FileRole::Included) {
        let needs_fixes =
            lexed.file_at(&header.output).is_some_and(|lexed| lexed.exact_port != header.exact_port);
        if needs_fixes && !named.iter().any(|path| is_named(header, path)) {
            let message =
                "this header needs fixes to keep CUDA's results, and is not among the files to port";
            let advice = "name it in the same call, with -inplace";
            findings.push(Finding::error(
                FindingId::UndefinedValue,
                Location::whole_file(&header.name),
                message,
                advice,
            ));
        }
    }
    let mut ports = Vec::new();
    for path in &named {
        let Some(file) = project.files.iter().find(|file| is_named(file, path)) else { continue };
        let text = with_support_headers(&with_own_names(&project, file).map_err(Error::io(path))?);
        ports.push(Port {
            path: path.clone(),
            text,
            calls: file.apis.clone(),
            edits: file.exact_port.edits().len(),
        });
    }
    Ok(Hipified { ports, findings, sources: project.files.into_iter().map(|file| file.path).collect() })
}

/// The fixes need a unit, so a header with device code that no input includes gets one that holds nothing else.
fn units_for_lone_headers(project: &Project, folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let has_device_code = |file: &File| {
        let text = file.original().unwrap_or_default();
        ["__global__", "__device__"].iter().any(|word| memchr::memmem::find(&text, word.as_bytes()).is_some())
    };
    let lone = project
        .files
        .iter()
        .filter(|file| file.role == FileRole::Included && !file.is_included && has_device_code(file));
    let write = |(index, header): (usize, &File)| {
        let unit = folder.join(format!("{index}.cu"));
        let text = format!("#include \"{}\"\n", header.path.display());
        files::write(&unit, text.as_bytes()).map_err(Error::io(&unit))?;
        Ok(unit)
    };
    lone.enumerate().map(write).collect()
}

/// The port, in which an included `.cu` file is still called that.
fn with_own_names(project: &Project, file: &File) -> std::io::Result<Vec<u8>> {
    let included = file.included.iter().filter_map(|output| project.file_at(output));
    let renamed: Vec<_> =
        included.filter_map(|other| Some((other.output.file_name()?, other.path.file_name()?))).collect();
    let restore = |line: &[u8]| {
        let is_include = line.trim_ascii_start().starts_with(b"#");
        let found = renamed
            .iter()
            .find_map(|(new, old)| Some((memchr::memmem::rfind(line, new.as_encoded_bytes())?, new, old)));
        match found.filter(|_| is_include) {
            Some((at, new, old)) => [&line[..at], old.as_encoded_bytes(), &line[at + new.len()..]].concat(),
            None => line.to_vec(),
        }
    };
    Ok(file.port()?.split_inclusive(|&byte| byte == b'\n').flat_map(restore).collect())
}

/// Puts each support header in place of its `#include`. Where the header itself can be found it is used instead, as it
/// is when waveport reads the result again.
fn with_support_headers(port: &[u8]) -> Vec<u8> {
    let (mut result, mut inliner, mut is_in_region) = (Vec::new(), Inliner::default(), false);
    for line in port.split_inclusive(|&byte| byte == b'\n') {
        let text = String::from_utf8_lossy(line);
        is_in_region = text == REGION_START || is_in_region && text != REGION_END;
        match inliner.read(&text).filter(|_| !is_in_region) {
            Some(name) => {
                let copy = inliner.copy(name);
                let choice = format!("#if __has_include(<{name}>)\n#include <{name}>\n#else\n{copy}#endif\n");
                result.extend([REGION_START, &choice, REGION_END].concat().into_bytes());
            }
            None => result.extend(line),
        }
    }
    result
}

#[derive(Default)]
struct Inliner {
    /// For each `#if` that is open, the headers that its current branch has copied.
    branches: Vec<BTreeSet<&'static str>>,
    copied: BTreeSet<&'static str>,
}

impl Inliner {
    /// Follows the conditions, and returns the support header that the line includes.
    fn read(&mut self, line: &str) -> Option<&'static str> {
        let directive = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('#')?.trim_start();
        if directive.starts_with("el") || directive.starts_with("endif") {
            self.copied = &self.copied - &self.branches.pop().unwrap_or_default();
        }
        if directive.starts_with("el") || directive.starts_with("if") {
            self.branches.push(BTreeSet::new());
        }
        support::name(directive.strip_prefix("include")?.trim_start().split(['<', '>', '"']).nth(1)?)
    }

    /// Empty if every build that comes here has read it.
    fn copy(&mut self, name: &'static str) -> String {
        if !self.copied.insert(name) {
            return String::new();
        }
        self.branches.last_mut().map(|branch| branch.insert(name));
        let guard = format!("WP_COPY_OF_{}", name.to_uppercase().replace(['/', '.'], "_"));
        let mut copy = format!("#ifndef {guard}\n#define {guard}\n");
        for line in support::text(name)
            .unwrap_or_default()
            .split_inclusive('\n')
            .filter(|line| *line != "#pragma once\n")
        {
            copy += &self.read(line).map_or_else(|| line.to_owned(), |inner| self.copy(inner));
        }
        copy + "#endif\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_copied_again_only_where_the_first_copy_may_be_skipped() {
        let copies = |port: &str| {
            let once = with_support_headers(port.replace('@', "#include <waveport/arch.h>\n").as_bytes());
            assert_eq!(with_support_headers(&once), once);
            String::from_utf8(once).unwrap().matches("#define WP_CALLBACK").count()
        };
        assert_eq!((copies("@@#if A\n@#endif\n"), copies("#if A\n@@#else\n@#endif\n@")), (1, 3));
    }
}
