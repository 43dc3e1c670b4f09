//! The order in which units start. It changes how long a run takes, and nothing else.

use crate::project::File;
use crate::toolchain::slow_headers;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Indices into `files`. The slow ones go first, so that none of them is left to run alone at the end.
pub fn slowest_first(files: &[&File]) -> Vec<usize> {
    let mut order: Vec<_> = (0..files.len()).collect();
    order.sort_by_key(|&at| Reverse(files[at].size));
    // Units that start together should not wait for one and the same precompiled header.
    let mut layers = BTreeSet::new();
    let rank = |at: usize| {
        let headers = files[at].unit.fixed_headers.as_ref().map(slow_headers).unwrap_or_default();
        let uses_template_library =
            headers.iter().any(|it| it.starts_with("hipcub/") || it.starts_with("thrust/"));
        (Reverse((layers.insert((&files[at].flags, headers)), uses_template_library, files[at].size)), at)
    };
    order.into_iter().map(rank).collect::<BTreeSet<_>>().into_iter().map(|(_, at)| at).collect()
}
