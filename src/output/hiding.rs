//! Keeps a file in the output folder from taking the place of a header under `include`.
//!
//! A compiler looks for a name in quotes beside the including file before it looks on the include path. One run lays
//! out its own files with that in mind, but the folder may also hold those of other runs, or the user's.

use super::Output;
use crate::probes::{self, Question};
use crate::project::{File, INCLUDE_DIR, Project};
use crate::{files, record};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use waveport_ir::{Finding, FindingId, Location};

impl Output<'_> {
    /// The errors for this run's ports that would include another file in place of their header. Call it once the
    /// ports are written and the stale outputs are gone.
    pub(super) fn report_hidden_headers(&self, project: &Project) -> Vec<Finding> {
        let own: HashSet<_> = project.outputs().collect();
        let mut names_on_path = HashMap::<_, Vec<_>>::new();
        for output in project.outputs() {
            let header = project.file_at(output).or_else(|| project.forwarded(output));
            if let (Some(header), Ok(name)) = (header, output.strip_prefix(INCLUDE_DIR)) {
                names_on_path.entry(&header.output).or_default().push((name, header));
            }
        }
        let mut findings = Vec::new();
        for file in &project.files {
            let folder = file.output.parent().unwrap_or(Path::new(""));
            for &(name, header) in file.included.iter().filter_map(|it| names_on_path.get(it)).flatten() {
                if !own.contains(&folder.join(name))
                    && self.has_other_text(project, folder, name, header)
                    && self.includes_in_quotes(&file.output, name)
                {
                    findings.push(self.hiding_error(&file.name, &file.output, name));
                }
            }
        }
        findings
    }

    /// Refuses a new file at `path` that another run's port would include in place of its own header.
    pub(super) fn refuse_to_hide(
        &self,
        project: &Project,
        path: &Path,
        bytes: &[u8],
        source: &str,
    ) -> Result<(), Box<Finding>> {
        if self.recorded.contains_key(&record::name(path)) {
            return Ok(());
        }
        for folder in path.ancestors().skip(1) {
            let name = path.strip_prefix(folder).unwrap_or(path);
            let on_path = Path::new(INCLUDE_DIR).join(name);
            if !self.recorded.contains_key(&record::name(&on_path))
                || self.read(&on_path).is_none_or(|text| text == bytes)
            {
                continue;
            }
            let staying = self.recorded.iter().filter(|(other, entry)| {
                entry.has_source() && !super::code::is_code(other) && !self.is_stale(other, entry)
            });
            let mut others = staying
                .map(|(other, _)| PathBuf::from(other))
                .filter(|other| other.parent() == Some(folder) && project.file_at(other).is_none());
            if let Some(includer) = others.find(|other| self.includes_in_quotes(other, name)) {
                return Err(Box::new(self.hiding_error(source, &includer, name)));
            }
        }
        Ok(())
    }

    /// Whether `name` in `folder` is a file other than a copy of the header's port. A copy finds the headers that it
    /// includes in that folder too, so those have to be copies as well.
    fn has_other_text(&self, project: &Project, folder: &Path, name: &Path, header: &File) -> bool {
        let differs = |name: &Path, file: &File| {
            probes::note(&self.options.output.join(folder).join(name), Question::Contents);
            self.read(&folder.join(name))
                .zip(self.read(&file.output))
                .is_some_and(|(found, own)| found != own)
        };
        let inner_differs =
            |file: &File| file.output.strip_prefix(INCLUDE_DIR).is_ok_and(|it| differs(it, file));
        probes::is_file(&self.options.output.join(folder).join(name))
            && (differs(name, header) || project.files_of(header).into_iter().skip(1).any(inner_differs))
    }

    fn includes_in_quotes(&self, port: &Path, name: &Path) -> bool {
        let quoted = [b"\"", name.as_os_str().as_encoded_bytes(), b"\""].concat();
        self.read(port).is_some_and(|text| memchr::memmem::find(&text, &quoted).is_some())
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        fs::read(self.options.output.join(path)).ok()
    }

    fn hiding_error(&self, source: &str, includer: &Path, name: &Path) -> Finding {
        let [includer, found, meant] =
            [includer, &includer.with_file_name(name), &Path::new(INCLUDE_DIR).join(name)]
                .map(|path| files::display(&self.options.output.join(path)));
        let message = format!("{includer} would include {found} in place of its own header, {meant}");
        let advice = "choose another output folder, or give every run a --root that holds the sources and their headers";
        Finding::error(FindingId::UnwritableOutput, Location::whole_file(source), message, advice)
    }
}
