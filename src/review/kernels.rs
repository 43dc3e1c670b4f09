//! Sets each compiled kernel beside what `--passes none` makes of it.

use super::definitions::Definition;
use super::figures::{Bound, Figures};
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use waveport::{FileRecord, Instruction, Target};

#[derive(Serialize)]
pub struct KernelReview {
    /// With its parameters' types, if it is overloaded.
    pub name: String,
    symbol: String,
    pub target: Target,
    /// For a fused kernel, the kernel of each launch that it replaces. `before` is then of them all.
    pub replaces: Vec<String>,
    pub definition: Option<Definition>,
    #[serde(flatten)]
    pub figures: Figures,
    pub bound_before: Option<Bound>,
    pub bound_after: Option<Bound>,
}

/// `plan` says which kernels are fused. It is the same as `after`, unless that was edited by hand.
pub fn review(
    plan: &FileRecord,
    after: Option<&FileRecord>,
    before: Option<&FileRecord>,
) -> Vec<KernelReview> {
    let (mut by_symbol, mut by_name) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for kernel in kernels(before) {
        by_symbol.insert((kernel.target, kernel.symbol.as_str()), kernel);
        by_name.entry((kernel.target, kernel.kernel.as_str())).or_default().push(kernel);
    }
    let mut overloads = HashMap::new();
    kernels(after).for_each(|it| *overloads.entry((it.target, &it.kernel)).or_insert(0) += 1);
    let review = |kernel: &Instruction| {
        // Overloads share a name, and a guess among them would make up a figure.
        let named = |name: &str| match by_name.get(&(kernel.target, name))?[..] {
            [only] => Some(only),
            _ => None,
        };
        let fused = plan.groups.iter().find(|group| group.fused_kernel.as_ref() == Some(&kernel.kernel));
        let replaces: Vec<_> =
            fused.iter().flat_map(|it| it.launched_kernels.iter().flatten().cloned()).collect();
        let earlier: Vec<_> = if replaces.is_empty() {
            let same = by_symbol.get(&(kernel.target, kernel.symbol.as_str())).copied();
            same.or_else(|| named(&kernel.kernel)).into_iter().collect()
        } else {
            replaces.iter().map(|name| named(name)).collect::<Option<_>>().unwrap_or_default()
        };
        KernelReview {
            name: if overloads[&(kernel.target, &kernel.kernel)] > 1 {
                signature(kernel)
            } else {
                kernel.kernel.clone()
            },
            symbol: kernel.symbol.clone(),
            target: kernel.target,
            replaces,
            definition: None,
            figures: Figures::of_code(&earlier, kernel),
            bound_before: Bound::of(&earlier),
            bound_after: Bound::of(&[kernel]),
        }
    };
    kernels(after).map(review).collect()
}

fn signature(kernel: &Instruction) -> String {
    let types: Vec<_> = kernel.arguments.iter().map(|it| it.type_name.as_str()).collect();
    format!("{}({})", kernel.kernel, types.join(", "))
}

/// A kernel that several groups launch counts once, as its first launch has it.
fn kernels(file: Option<&FileRecord>) -> impl Iterator<Item = &Instruction> {
    let mut seen = HashSet::new();
    let all = file.into_iter().flat_map(|file| &file.groups).flat_map(|group| &group.instructions);
    all.filter(move |it| seen.insert((it.target, &it.symbol)))
}
