//! Says which files a port consists of, in the output folder and in the copy that clang reads.

use super::{File, INCLUDE_DIR, Project, cuda_text, text_path, unreadable};
use crate::process::{Step, tasks};
use crate::timings::Timings;
use crate::{files, support};
use std::path::Path;
use waveport_ir::{Finding, FindingId, Location};

impl Project {
    /// Hands `put` each file's port, and the support headers and forwarders that they need, with the input behind it.
    /// For NVIDIA's targets a port is the user's own text, fused.
    pub fn put_tree(
        &self,
        timings: &Timings,
        is_cuda: bool,
        put: impl Fn(&Path, &[u8], Option<&str>) -> Result<(), Box<Finding>> + Sync,
    ) -> Vec<Finding> {
        let put_port = |file: &File| {
            let text = if is_cuda { cuda_text(file) } else { file.port() };
            put(
                &text_path(file, is_cuda),
                &text.map_err(|error| unreadable(&file.name, error))?,
                Some(&file.name),
            )
        };
        let ports = tasks(&self.files, |file| timings.time(Step::Write, || put_port(file)));
        let renamed = self.files.iter().filter(|_| !is_cuda).flat_map(|file| file.support.iter().copied());
        let added = self.files.iter().flat_map(|file| &file.tuning.headers);
        // CUDA's text has fusion's edits alone, and they write their own `#include`.
        let is_fused = is_cuda && self.files.iter().any(|file| !file.tuning.edits.edits().is_empty());
        let fusion = is_fused.then_some(waveport_passes::fuse::HEADER);
        let headers = Vec::from_iter(support::closure_for_any_build(
            renamed.chain(added.map(String::as_str)).chain(fusion),
        ));
        let put_header =
            |name: &str| Some(put(&Path::new(INCLUDE_DIR).join(name), support::text(name)?.as_bytes(), None));
        let headers =
            tasks(&headers, |name| timings.time(Step::Write, || put_header(name))).into_iter().flatten();
        let forwarders = self.forwarders.iter().map(|(path, text)| {
            put(path, text.as_bytes(), self.forwarded(path).map(|file| file.name.as_str()))
        });
        ports.into_iter().chain(headers).chain(forwarders).filter_map(|result| Some(*result.err()?)).collect()
    }
}

/// For a file outside the output folder. `name` is the input that the finding is about.
pub fn write_text(path: &Path, bytes: &[u8], name: &str) -> Result<(), Box<Finding>> {
    files::write(path, bytes).map_err(|error| {
        let message = format!("cannot write {}: {error}", path.display());
        let advice = "check the folder's permissions and the free space";
        Box::new(Finding::error(FindingId::UnwritableOutput, Location::whole_file(name), message, advice))
    })
}
