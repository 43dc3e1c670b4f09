use super::*;
use std::ops::Range;
use waveport_ir::{Edit, FileEdit, FileId, FusionGraph, Module, SourceFile, Target};
use waveport_passes::Cost;

fn replacing(ranges: &[Range<usize>]) -> Lowered {
    let edit = |range: &Range<usize>| FileEdit { file: FileId(0), edit: Edit::replace(range.clone(), "x\n") };
    Lowered { edits: ranges.iter().map(edit).collect(), ..Lowered::default() }
}

fn pass(name: &'static str, run: fn(&Unit<'_>, &Group) -> Lowered) -> Pass {
    Pass::new(name, run, Cost::HINT)
}

/// Lowers one group over six bytes, of which the last two are frozen.
fn lowered(passes: &[Pass]) -> Result<Lowered, BrokenByPass> {
    let frozen = std::iter::once(4..6).collect();
    let file = SourceFile { path: "a.hip".into(), text: b"abcdef".to_vec(), editable: true, frozen };
    let module = &Module { files: vec![file], ..Module::default() };
    let group =
        Group { id: GroupId(0), name: "group0-k".into(), launches: vec![], kernels: vec![], fusion: None };
    let graph = &FusionGraph { groups: vec![group], ..FusionGraph::default() };
    let targets = &[Target::Gfx942];
    let unit = Unit {
        module,
        program: &waveport_facts::Program::of(module),
        graph,
        targets,
        fmad: true,
        reassociate: false,
        lowered: &[],
        verdicts: &Default::default(),
        flows: &|| &[],
    };
    Ok(lower(unit, passes, |_, _| None)?.groups.remove(0))
}

#[test]
#[cfg(debug_assertions)]
fn the_verifier_names_the_pass_that_broke_the_group() {
    let error = lowered(&[pass("careless", |_, _| replacing(&[0..3, 2..4]))]).unwrap_err();
    let expected = "the pass `careless` broke group0-k: the edits of bytes 0..3 and 2..4 overlap";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn a_pass_is_dropped_whole_where_the_text_is_taken_or_frozen() {
    let result = lowered(&[
        pass("first", |_, _| replacing(&[0..1, 1..2])),
        pass("second", |_, _| replacing(&[1..3, 3..4])),
        pass("third", |_, _| replacing(&[3..4, 5..5])),
    ]);
    let Lowered { edits, remarks, .. } = result.unwrap();
    assert_eq!(edits, replacing(&[0..1, 1..2]).edits);
    let reasons: Vec<_> = remarks.iter().map(|it| format!("{}: {}", it.pass, it.message)).collect();
    let expected = [
        "second: dropped, since an earlier pass has rewritten the same text",
        "third: dropped, since the code is marked to be left as it is",
    ];
    assert_eq!(reasons, expected);
}

#[test]
fn the_unit_wide_header_goes_for_all_groups_or_none() {
    let group =
        |id| Group { id: GroupId(id), name: String::new(), launches: vec![], kernels: vec![], fusion: None };
    let dropped = |header: &str| {
        let result =
            |at| Lowered { headers: vec![header.to_owned()], ..replacing(std::slice::from_ref(&at)) };
        let mut objections = [Some("it spills".to_owned()), None];
        combine::spread_objections(&[group(0), group(1)], &[result(0..1), result(1..2)], &mut objections);
        objections.map(|it| it.is_some())
    };
    assert_eq!(dropped("waveport/cross_lane.h"), [true, true]);
    assert_eq!(dropped("waveport/fill.h"), [true, false]);
}

#[test]
fn headers_follow_the_exact_port_s_and_new_lines_end_as_the_file_s_do() {
    let text = b"#include <hip/hip_runtime.h>\r\n#include <waveport/warp.h>\r\nab";
    let mut step = replacing(&[58..59, 59..59]);
    step.headers = ["waveport/warp.h", "waveport/lanes.h"].map(String::from).to_vec();
    let edits = combined_edits(text, &[&step, &step]).unwrap();
    let expected = "#include <hip/hip_runtime.h>\r\n#include <waveport/warp.h>\r\n#include <waveport/lanes.h>\r\nx\r\nx\r\nb";
    assert_eq!(String::from_utf8(edits.apply(text).unwrap()).unwrap(), expected);
    assert_eq!(included_headers(&edits).collect::<Vec<_>>(), ["waveport/lanes.h"]);

    let text = b"/* Do not include hip/hip_runtime.h\n twice. */\n#include <hip/hip_runtime.h>\n";
    let edits = combined_edits(text, &[&Lowered { edits: Vec::new(), ..step }]).unwrap();
    assert_eq!(edits.edits()[0].range.start, text.len());
}
