//! Brings the workers' dumps into the folder that the user named, under the same rules as any other output.

use super::Output;
use crate::project::Project;
use crate::{Error, Options, Stage, files};
use ignore::WalkBuilder;
use std::fs;
use tempfile::TempDir;
use waveport_ir::Finding;

/// A scratch folder that the workers write their dumps to.
pub struct StagedDumps {
    scratch: TempDir,
    /// The run's options, with that folder in place of the user's.
    pub for_workers: Options,
    /// Those of a run whose output is the user's folder.
    destination: Options,
}

impl StagedDumps {
    /// `None` if no dumps were asked for.
    pub fn new(options: &Options) -> Result<Option<Self>, Error> {
        let Some(folder) = &options.dump_dir else { return Ok(None) };
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        let scratch = files::scratch_folder()?;
        let for_workers = Options { dump_dir: Some(scratch.path().to_owned()), ..options.clone() };
        let destination = Options { output: folder.clone(), stage: Stage::default(), ..options.clone() };
        Ok(Some(Self { scratch, for_workers, destination }))
    }

    /// The findings are about the dumps that could not be written.
    pub fn publish(self, project: &Project) -> Result<Vec<Finding>, Error> {
        let (output, mut findings) = (Output::at(&self.destination, project)?, Vec::new());
        for entry in WalkBuilder::new(&self.scratch).standard_filters(false).build().flatten() {
            let path = entry.path();
            if let Some(name) = path.strip_prefix(&self.scratch).ok().filter(|_| path.is_file()) {
                let bytes = fs::read(path).map_err(Error::io(path))?;
                findings.extend(output.put(name, &bytes, None, None).err().map(|finding| *finding));
            }
        }
        output.finish()?;
        Ok(findings)
    }
}
