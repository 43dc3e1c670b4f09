//! Gets the compiled code that figures are counted from.

use super::times::{self, TimeRow};
use waveport::{Emit, Error, FindingId, Manifest, Options, Passes, Report};

#[derive(Default)]
pub struct Measurements {
    /// Of the exact port.
    pub(super) before: Option<Manifest>,
    /// `None` where the port's own manifest serves.
    pub(super) after: Option<Manifest>,
    /// For a port that was edited by hand, the kinds of finding that were looked for in the edit.
    pub(super) rechecked: Option<Vec<FindingId>>,
    pub(super) times: Vec<TimeRow>,
    pub(super) notes: Vec<String>,
}

impl Measurements {
    /// Compiles what `port` lacks: its code objects, and those of `--passes none`. What cannot be had gets a note.
    pub fn take(options: &Options, port: &Manifest) -> Self {
        let mut measurements = Self { times: times::rows(&options.gpu_times), ..Self::default() };
        if let Err(error) = measurements.compile(options, port) {
            measurements.notes.push(format!("Figures are missing, because {error}"));
        }
        measurements
    }

    fn compile(&mut self, options: &Options, port: &Manifest) -> Result<(), Error> {
        if options.emit == [Emit::Hip] {
            if options.passes == Passes::None {
                let note = "There are no figures and no graph: `--passes none --emit hip` compiles nothing.";
                self.notes.push(note.to_owned());
                return Ok(());
            }
            self.after = Some(with_objects(options, options.passes.clone())?);
        }
        let after = self.after.as_ref().unwrap_or(port);
        let mut remarks = after.files.iter().flat_map(|file| &file.groups).flat_map(|group| &group.remarks);
        let is_tuned = remarks.any(|remark| remark.applied);
        self.before = Some(if is_tuned { with_objects(options, Passes::None)? } else { after.clone() });
        Ok(())
    }

    /// Puts a port that was edited by hand in the place of waveport's.
    pub fn of_edit(mut self, edited: &Manifest, rechecked: Vec<FindingId>) -> Self {
        let note = "The HIP was edited by hand, and the figures after the passes are the edited text's. The graph, \
                    the remarks and the findings on the CUDA's side are about waveport's own port.";
        self.notes.push(note.to_owned());
        Self { after: Some(edited.clone()), rechecked: Some(rechecked), ..self }
    }

    /// Whether the edit's findings of this kind stand in the place of those about waveport's own port.
    pub(super) fn supersedes(&self, id: FindingId) -> bool {
        use FindingId::*;
        // What has no port does not compile, so the edit's build speaks for it.
        let is_of_build = !id.can_be_allowed()
            || matches!(
                id,
                UnsupportedApi | UnsupportedHeader | UntranslatedPtx | TensorCore | BulkCopy | BlockCluster
            );
        self.rechecked.as_ref().is_some_and(|rechecked| is_of_build || rechecked.contains(&id))
    }
}

fn with_objects(options: &Options, passes: Passes) -> Result<Manifest, Error> {
    let mut options = options.clone();
    (options.passes, options.emit) = (passes, vec![Emit::Object]);
    Ok(compile_aside(options)?.manifest().clone())
}

/// Leaves the user's output folder alone.
pub(super) fn compile_aside(mut options: Options) -> Result<Report, Error> {
    let scratch =
        tempfile::tempdir().map_err(|error| Error::Tool(format!("no temporary folder: {error}")))?;
    options.output = scratch.path().to_owned();
    (options.dump_dir, options.depfile, options.depfile_target) = (None, None, None);
    waveport::compile(&options)
}
