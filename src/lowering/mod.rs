//! The lowering stage: runs the passes on one group.

use waveport_ir::{EditError, EditSet, FileId, Group, Lowered, Module, VerifyError, verify_lowered};
use waveport_passes::Pass;

#[derive(Debug, thiserror::Error)]
#[error("the pass `{pass}` broke {group}: {cause}")]
pub struct BrokenByPass {
    pass: &'static str,
    group: String,
    cause: VerifyError,
}

/// `observe` sees the group after each pass.
pub fn lower(
    module: &Module,
    group: &Group,
    passes: &[Pass],
    mut observe: impl FnMut(&Pass, &Lowered),
) -> Result<Lowered, BrokenByPass> {
    let mut lowered = Lowered::default();
    for pass in passes {
        lowered.extend((pass.run)(module, group));
        if cfg!(debug_assertions) {
            let blame = |cause| BrokenByPass { pass: pass.name, group: group.name.clone(), cause };
            verify_lowered(module, &lowered).map_err(blame)?;
        }
        observe(pass, &lowered);
    }
    Ok(lowered)
}

/// The edits of all groups to one file. Groups that share a kernel make the same edits to it.
pub fn edits_of(file: FileId, groups: &[Lowered]) -> Result<EditSet, EditError> {
    let edits = groups.iter().flat_map(|group| &group.edits).filter(|edit| edit.file == file);
    EditSet::new(edits.map(|edit| edit.edit.clone()).collect())
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;
    use waveport_ir::{Edit, FileEdit, GroupId, SourceFile};

    fn replacing(range: std::ops::Range<usize>) -> Lowered {
        Lowered {
            edits: vec![FileEdit { file: FileId(0), edit: Edit::replace(range, "x") }],
            remarks: Vec::new(),
        }
    }

    #[test]
    fn the_verifier_names_the_pass_that_broke_the_group() {
        let file = SourceFile { path: "a.hip".into(), text: b"abcdef".to_vec(), editable: true };
        let module = Module { files: vec![file], ..Module::default() };
        let group = Group { id: GroupId(0), name: "group0-k".into(), launches: vec![], kernels: vec![] };
        let passes = [
            Pass { name: "sound", run: |_, _| replacing(0..3) },
            Pass { name: "careless", run: |_, _| replacing(2..4) },
        ];
        let error = lower(&module, &group, &passes, |_, _| {}).unwrap_err();
        let expected = "the pass `careless` broke group0-k: the edits of bytes 0..3 and 2..4 overlap";
        assert_eq!(error.to_string(), expected);
    }
}
