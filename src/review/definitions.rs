//! Finds the row of a comparison at which each kernel is defined, so that the page can lead there.

use super::FileReview;
use super::comparison::kernel_heads;
use serde::Serialize;
use std::collections::HashMap;

/// Indices of a file of the review, and of one of its rows.
#[derive(Clone, Copy, Serialize)]
pub struct Definition {
    file: usize,
    row: usize,
}

/// A kernel that a macro defines gets no place. Of overloads, the first stands for all.
pub(super) fn place_kernels(files: &mut [FileReview]) {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (file, review) in files.iter().enumerate() {
        let rows = review.detail.iter().flat_map(|detail| &detail.rows);
        let lines: Vec<_> = rows.map(|row| row.port().unwrap_or_default()).collect();
        let (names, rows) = kernel_heads(&lines);
        for (name, row) in names.into_iter().zip(rows) {
            by_name.entry(name.to_owned()).or_default().push(Definition { file, row });
        }
    }
    for (file, review) in files.iter_mut().enumerate() {
        for kernel in &mut review.kernels {
            let bare =
                kernel.name.split('<').next().and_then(|name| name.rsplit("::").next()?.split('(').next());
            let found = bare.and_then(|name| by_name.get(name)).map_or(&[][..], Vec::as_slice);
            // One that is not in the unit's own file is in a header.
            let in_header = found.first().filter(|first| found.iter().all(|other| other.file == first.file));
            kernel.definition = found.iter().find(|found| found.file == file).or(in_header).copied();
        }
    }
}
