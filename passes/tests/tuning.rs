//! Each tuning pass on a few tiny kernels, without clang.
//!
//! `fixtures/PASS.ir` is the text form of `fixtures/PASS.cu`. docs/development.md says how to write it again.

use waveport_facts::Program;
use waveport_ir::{EditSet, FusionGraph, Group, GroupId, Lowered, Target, text_form};
use waveport_passes::{Assumptions, PASSES, Unit};

/// Runs a pass on its fixture. `expected` has the remarks on one kernel, the lines that are edited for it, and what its
/// launches must then keep to. A line may be cut short with `…`.
#[track_caller]
fn check(pass: &str, kernel: &str, expected: &[&str]) {
    let path = format!("{}/tests/fixtures/{pass}.ir", env!("CARGO_MANIFEST_DIR"));
    let (module, flows) = &text_form::parse(&std::fs::read_to_string(path).unwrap()).unwrap();
    let group = |id: waveport_ir::KernelId| Group {
        id: GroupId(id.0),
        name: module[id].name.clone(),
        launches: module.launch_ids().filter(|&launch| module[launch].kernel == Some(id)).collect(),
        kernels: vec![id],
        fusion: None,
    };
    let graph = &FusionGraph { groups: module.kernel_ids().map(group).collect(), ..FusionGraph::default() };
    let program = &Program::of(module);
    let unit = Unit {
        module,
        program,
        graph,
        survey: &Default::default(),
        targets: &[Target::Gfx90a],
        fmad: true,
        reassociate: false,
        lowered: &vec![Lowered::default(); graph.groups.len()],
        spilling: &[],
        verdicts: &Default::default(),
        flows: &|| flows,
    };
    let run = PASSES.iter().find(|candidate| candidate.name == pass).unwrap().run;
    let lowered: Vec<_> = graph.groups.iter().map(|group| run(&unit, group)).collect();

    let kernel = module.kernel_ids().find(|&id| module[id].name == kernel).unwrap();
    let Lowered { remarks, edits, .. } = &lowered[kernel.0 as usize];
    let edits = EditSet::new(edits.iter().map(|edit| edit.edit.clone()).collect()).unwrap();
    let before = &module.files[0].text;
    let [before, after] =
        [before.clone(), edits.apply(before).unwrap()].map(|text| String::from_utf8(text).unwrap());
    let mut found: Vec<_> = remarks.iter().map(|remark| remark.message.clone()).collect();
    let is_new = |line: &&str| before.lines().all(|old| old != *line);
    found.extend(after.lines().filter(is_new).map(|line| format!("+ {}", line.trim())));
    let Assumptions { blocks, most_threads, distinct_buffers, .. } =
        Assumptions::of_kernel(program, kernel, &lowered);
    found.extend(blocks.iter().map(|block| format!("assumes blocks of {:?}", block.unwrap_or([0, 1, 1]))));
    found.extend(most_threads.map(|threads| format!("assumes at most {threads} threads")));
    found.extend(distinct_buffers.then(|| "assumes distinct buffers".to_owned()));
    for (line, start) in found.iter_mut().zip(expected) {
        if start.strip_suffix('…').is_some_and(|start| line.starts_with(start)) {
            *line = start.to_string();
        }
    }
    assert_eq!(found, expected);
}

#[test]
fn a_bound_is_a_number_or_the_user_s_own_macro() {
    let fixed = [
        "`fixed` never has more than 96 threads a block",
        "+ static __global__ void __launch_bounds__(96) fixed() {}",
    ];
    check("launch-bounds", "fixed", &fixed);
    let by_macro = [
        "`by_macro` never has more than `BLOCK` threads a block",
        "+ static __global__ void __launch_bounds__(BLOCK) by_macro() {}",
    ];
    check("launch-bounds", "by_macro", &by_macro);
}

#[test]
fn a_block_that_another_file_may_choose_gives_no_bound() {
    check(
        "launch-bounds",
        "by_caller",
        &["`by_caller` has a block size that is not known: `threads` comes from the callers of `run`…"],
    );
}

#[test]
fn a_barrier_goes_where_the_launches_fit_in_a_wavefront() {
    let expected = [
        "`one_warp` needs no barrier…",
        "+ static __global__ void one_warp() { wp_syncthreads<32>(); }",
        "assumes at most 32 threads",
    ];
    check("barriers", "one_warp", &expected);
    check("barriers", "large", &[]);
}

#[test]
fn a_kernel_s_own_bound_removes_its_barrier_with_no_assumption() {
    let expected = [
        "`bounded` needs no barrier…",
        "+ __global__ void __launch_bounds__(32) bounded() { wp_syncthreads<32>(); }",
    ];
    check("barriers", "bounded", &expected);
}

#[test]
fn blocks_grow_only_for_a_kernel_that_knows_just_its_global_index() {
    let expected = [
        "`global` gets blocks of up to 64 threads in place of 32",
        "+ { const auto wp_shape = wp_fill_wavefronts_evenly(4, 32); global<<<wp_shape.grid, wp_shape.block>>>(x); }",
    ];
    check("fill-wavefront", "global", &expected);
    check(
        "fill-wavefront",
        "local",
        &[
            "`local` leaves lanes idle with blocks of 32, but it depends on more than its global index, in `threadIdx.x`",
        ],
    );
}

#[test]
fn the_atomic_instruction_is_for_device_memory_alone() {
    let expected = [
        "`plain` uses gfx90a's instruction…",
        "+ static __global__ void plain(float *x) { wp_atomicAddOnDevice(x, 1.0f); }",
    ];
    check("float-atomics", "plain", &expected);
    check(
        "float-atomics",
        "managed",
        &[
            "`managed` keeps a compare-and-swap loop for `atomicAdd` on gfx90a: `x` may be managed or pinned memory",
        ],
    );
}

#[test]
fn an_assumption_stays_with_its_kernel_and_not_with_a_namesake() {
    let edited =
        "+ namespace a { static __global__ void k(int *__restrict__ y, int *__restrict__ x) { *y = *x; } }";
    check(
        "restrict",
        "a::k",
        &["`k` has `__restrict__` on `y` and `x`…", edited, "assumes distinct buffers"],
    );
    check("restrict", "b::k", &["`k` may get the same buffer for `y` and `x`"]);
}

#[test]
fn a_tile_is_padded_only_if_its_indices_stay_in_their_rows() {
    let edited =
        "+ static __global__ void column() { __shared__ int tile[32][32 + 1]; tile[threadIdx.x][0] = 1; }";
    check(
        "bank-conflicts",
        "column",
        &["`column` has 1 more in each row of `tile`…", edited, "assumes blocks of [32, 1, 1]"],
    );
    check(
        "bank-conflicts",
        "spills",
        &[
            "`spills` has 32 addresses in one LDS bank at `tile[threadIdx.x][n]`, but `tile[threadIdx.x][n]` may run past its row",
        ],
    );
}

#[test]
fn a_tree_stays_within_rows_if_the_block_s_width_gives_the_lane() {
    let expected = [
        "`first` shuffles by constant offsets…",
        "`first` takes its trees within rows, since only their first lanes are used, for the block shapes in use",
        "+ wp_trees_end_in_first_lane();",
        "assumes blocks of [32, 0, 1]",
    ];
    check("cross-lane", "first", &expected);
}

#[test]
fn a_shuffle_that_every_lane_stores_stays_exact() {
    let kept = "`all` keeps its shuffles down exact in every lane, since it may use the result in other lanes than the first";
    check("cross-lane", "all", &["`all` shuffles by constant offsets…", kept]);
}

#[test]
fn only_a_reduction_of_two_levels_is_widened() {
    let expected = [
        "`total` takes the reduction in `total` by wavefronts of 64 lanes, for the block shapes in use",
        "+ v = WP_WIDEN(sum, v, (wp_wavefront_total<wp_sum>()));",
        "+ wp_contested(*x) = WP_WIDEN(sum, t < 4 ? partial[t] : 0, (wp_partials_total<wp_sum, 4, true>()));",
        "assumes blocks of [128, 1, 1]",
    ];
    check("widen", "total", &expected);
    check("widen", "one_level", &["`one_level` has no two-level reduction in a form that can be widened"]);
}
