use super::*;
use std::ops::Range;
use std::sync::{Condvar, Mutex};
use std::time::Duration;
use waveport_ir::{Edit, FileEdit, FileId, FusionGraph, Group, Module, SourceFile, Target};
use waveport_passes::Cost;

fn replacing(ranges: &[Range<usize>]) -> Lowered {
    let edit = |range: &Range<usize>| FileEdit { file: FileId(0), edit: Edit::replace(range.clone(), "x\n") };
    Lowered { edits: ranges.iter().map(edit).collect(), ..Lowered::default() }
}

fn pass(name: &'static str, run: fn(&Unit<'_>, &Group) -> Lowered) -> Pass {
    Pass::new(name, run, Cost::HINT)
}

fn group(id: u32) -> Group {
    Group { id: GroupId(id), name: format!("group{id}-k"), launches: vec![], kernels: vec![], fusion: None }
}

fn lowered(passes: &[Pass]) -> Result<Lowered, BrokenByPass> {
    Ok(lower_groups(1, passes)?.remove(0))
}

/// Lowers groups over six bytes, of which the last two are frozen.
fn lower_groups(count: u32, passes: &[Pass]) -> Result<Vec<Lowered>, BrokenByPass> {
    let frozen = std::iter::once(4..6).collect();
    let file = SourceFile { path: "a.hip".into(), text: b"abcdef".to_vec(), editable: true, frozen };
    let module = &Module { files: vec![file], ..Module::default() };
    let graph = &FusionGraph { groups: (0..count).map(group).collect(), ..FusionGraph::default() };
    let targets = &[Target::Gfx942];
    let unit = Unit {
        module,
        program: &waveport_facts::Program::of(module),
        graph,
        survey: &Default::default(),
        targets,
        fmad: true,
        reassociate: false,
        lowered: &[],
        spilling: &[],
        verdicts: &Default::default(),
        flows: &|| &[],
    };
    Ok(lower(unit, passes, &Rulings::default(), |_| {})?.groups)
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
fn two_groups_of_one_file_are_in_flight_at_once() {
    static ARRIVED: Mutex<usize> = Mutex::new(0);
    static ARRIVAL: Condvar = Condvar::new();
    // A group makes its edit only if it has met the other one inside the pass.
    let meet = pass("meet", |_, group| {
        *ARRIVED.lock().unwrap() += 1;
        ARRIVAL.notify_all();
        let waited =
            ARRIVAL.wait_timeout_while(ARRIVED.lock().unwrap(), Duration::from_secs(60), |count| *count < 2);
        let own = group.id.0 as usize;
        if waited.unwrap().1.timed_out() { Lowered::default() } else { replacing(&[own..own + 1, 3..4]) }
    });
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let groups = pool.install(|| lower_groups(2, &[meet])).unwrap();
    assert_eq!(groups.iter().map(|group| group.edits.len()).collect::<Vec<_>>(), [2, 2]);
}
