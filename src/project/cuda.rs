//! The fused program in CUDA's spelling: the user's own text, with fusion's edits and no others.

use crate::Options;
use crate::project::File;
use std::io;
use std::path::PathBuf;
use waveport_ir::{Edit, EditSet, FileRole};

/// For NVIDIA's targets, where the edits are already in that spelling and only their places are the port's.
pub fn cuda_text(file: &File) -> io::Result<Vec<u8>> {
    let in_original = |edit: &Edit| {
        let [start, end] = [edit.range.start, edit.range.end].map(|at| file.exact_port.original_offset(at));
        Edit::replace(start..end, edit.replacement.clone())
    };
    let edits = file.tuning.edits.edits().iter().map(in_original).collect();
    let original = file.original()?;
    EditSet::new(edits).and_then(|edits| edits.apply(&original)).map_err(io::Error::other)
}

/// Where a file's text goes within the output folder. CUDA keeps its own ending.
pub fn text_path(file: &File, is_cuda: bool) -> PathBuf {
    match file.path.extension() {
        Some(ending) if is_cuda && file.output.extension().is_some_and(|it| it == "hip") => {
            file.output.with_extension(ending)
        }
        _ => file.output.clone(),
    }
}

/// How nvcc builds a file, up to the include path.
pub fn cuda_command(options: &Options, file: &File) -> Vec<String> {
    let flags = &file.build.flags;
    let architectures = options.targets.iter().map(|target| {
        format!("-gencode=arch={},code={target}", target.to_string().replace("sm_", "compute_"))
    });
    let mut arguments = vec!["nvcc".to_owned(), "-O3".to_owned()];
    arguments.extend(architectures);
    arguments.extend((file.role == FileRole::Device).then(|| "--x=cu".to_owned()));
    arguments.extend(
        flags.standard.contains("++").then(|| format!("-std={}", flags.standard.replace("gnu", "c"))),
    );
    arguments.extend((!flags.fmad).then(|| "--fmad=false".to_owned()));
    arguments.extend(flags.defines.iter().map(|define| format!("-D{define}")));
    arguments
}
