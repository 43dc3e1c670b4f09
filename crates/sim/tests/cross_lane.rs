//! Cross-lane instructions against the patterns in AMD's ISA manuals, written out lane by lane.

mod common;

use common::{Kernel, POISON};
use waveport_sim::FaultKind;
use waveport_sim::Target::{self, *};

/// Stands for the destination's old value in the tables below.
const OLD: u32 = 999;
const ALL: u64 = u64::MAX;

/// Runs `operation` in the lanes of `active`. Each lane's `%value` is its number plus 100, and a result of
/// that form comes back as the number of the lane that it was read from.
fn run(target: Target, active: u64, operation: &str) -> Vec<u32> {
    let body = format!(
        "%wide = zext i32 %thread to i64
        %shifted = lshr i64 {active}, %wide
        %is_active = trunc i64 %shifted to i1
        br i1 %is_active, label %run, label %skip
        skip:
        ret void
        run:
        %value = add i32 %thread, 100
        {operation}"
    );
    let source = |result| {
        if (100..164).contains(&result) {
            result - 100
        } else if result == 0 {
            ZERO
        } else {
            result
        }
    };
    Kernel::wavefront(target, &body).results().into_iter().map(source).collect()
}

/// A result of 0, as distinct from lane 0's value.
const ZERO: u32 = 777;

fn dpp(target: Target, active: u64, control: u32, rows: u32, banks: u32, bound: bool) -> Vec<u32> {
    let arguments = format!("i32 {OLD}, i32 %value, i32 {control}, i32 {rows}, i32 {banks}, i1 {bound}");
    run(target, active, &format!("%result = call i32 @llvm.amdgcn.update.dpp.i32({arguments})"))
}

/// Repeats a pattern of lane numbers over a wavefront.
fn tiled(pattern: &[u32], target: Target) -> Vec<u32> {
    let size = pattern.len() as u32;
    let lane = |lane: u32| match pattern[(lane % size) as usize] {
        source @ ..64 => source + lane / size * size,
        other => other,
    };
    (0..target.wavefront_size()).map(lane).collect()
}

#[test]
fn dpp_within_rows() {
    let patterns: [(u32, &[u32]); 8] = [
        (0xb1, &[1, 0, 3, 2]),
        (0x4e, &[2, 3, 0, 1]),
        (0x103, &[3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, OLD, OLD, OLD]),
        (0x112, &[OLD, OLD, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]),
        (0x124, &[12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]),
        (0x140, &[15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0]),
        (0x141, &[7, 6, 5, 4, 3, 2, 1, 0]),
        (0x155, &[5; 16]),
    ];
    for target in [Gfx942, Gfx1100] {
        for (control, pattern) in patterns {
            assert_eq!(
                dpp(target, ALL, control, 15, 15, false),
                tiled(pattern, target),
                "{control:#x} on {target}"
            );
        }
    }
    let xmask_9 = [9, 8, 11, 10, 13, 12, 15, 14, 1, 0, 3, 2, 5, 4, 7, 6];
    assert_eq!(dpp(Gfx1100, ALL, 0x169, 15, 15, false), tiled(&xmask_9, Gfx1100));
}

#[test]
fn dpp_across_rows() {
    let lanes = |range: std::ops::Range<u32>| range.collect::<Vec<_>>();
    let patterns = [
        (0x130, [lanes(1..64), vec![OLD]].concat()),
        (0x134, [lanes(1..64), vec![0]].concat()),
        (0x138, [vec![OLD], lanes(0..63)].concat()),
        (0x13c, [vec![63], lanes(0..63)].concat()),
        (0x142, [[OLD; 16], [15; 16], [31; 16], [47; 16]].concat()),
        (0x143, [[OLD; 32], [31; 32]].concat()),
    ];
    for (control, pattern) in patterns {
        assert_eq!(dpp(Gfx90a, ALL, control, 15, 15, false), pattern, "{control:#x}");
    }
}

#[test]
fn a_control_of_another_generation_is_refused() {
    for (target, control) in [(Gfx1100, 0x142), (Gfx942, 0x161)] {
        let call = format!(
            "%result = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %thread, i32 {control}, i32 15, i32 15, i1 0)"
        );
        let FaultKind::Unimplemented { what } = Kernel::wavefront(target, &call).fault().kind else {
            panic!()
        };
        assert!(what.contains(&format!("{control:#x}, which {target} does not have")), "{what}");
    }
}

#[test]
fn dpp_masks_disable_writes_and_bound_control_zeroes_invalid_sources() {
    let second_row_outer_banks = [
        [OLD; 16],
        [ZERO, 16, 17, 18, OLD, OLD, OLD, OLD, OLD, OLD, OLD, OLD, 27, 28, 29, 30],
        [OLD; 16],
        [OLD; 16],
    ];
    assert_eq!(dpp(Gfx942, ALL, 0x111, 0b0010, 0b1001, true), second_row_outer_banks.concat());
}

#[test]
fn dpp_takes_an_inactive_source_for_an_invalid_one() {
    assert_eq!(dpp(Gfx942, 0b1101, 0x111, 15, 15, false)[..4], [OLD, POISON, OLD, 2]);
    assert_eq!(dpp(Gfx942, 0b1101, 0x111, 15, 15, true)[..4], [ZERO, POISON, ZERO, 2]);
}

#[test]
fn dpp8_selects_within_eight_lanes() {
    let results = run(
        Gfx1100,
        !0b100,
        &format!("%result = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 %value, i32 {})", 0o01234567),
    );
    assert_eq!(results[..16], [7, 6, POISON, 4, 3, ZERO, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8]);
}

#[test]
fn swizzles() {
    let swizzle = |active, pattern: u32| {
        run(Gfx942, active, &format!("%result = call i32 @llvm.amdgcn.ds.swizzle(i32 %value, i32 {pattern})"))
    };
    let fft = [0, 16, 8, 24, 4, 20, 12, 28, 2, 18, 10, 26, 6, 22, 14, 30];
    let patterns = [
        (0x801b, vec![3, 2, 1, 0]),
        (0x081f, vec![2, 3, 0, 1]),
        (0x1c1f, vec![7, 6, 5, 4, 3, 2, 1, 0]),
        (0x0078, vec![3; 8]),
        (0x01e0, vec![15; 32]),
        (0xc020, (1..32).chain([0]).collect()),
        (0xc420, [31].into_iter().chain(0..31).collect()),
        (0xe000, [fft, fft.map(|lane| lane + 1)].concat()),
    ];
    for (pattern, sources) in patterns {
        assert_eq!(swizzle(ALL, pattern), tiled(&sources, Gfx942), "{pattern:#x}");
    }
    assert_eq!(swizzle(0b1101, 0x041f)[..4], [ZERO, POISON, 3, 2]);
}

#[test]
fn bpermute_wraps_at_the_wavefronts_width_and_reads_zero_from_an_inactive_lane() {
    let forty_ahead = "%from = add i32 %thread, 40
        %address = shl i32 %from, 2
        %result = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %value)";
    assert_eq!(run(Gfx942, ALL, forty_ahead), (40..64).chain(0..40).collect::<Vec<_>>());
    assert_eq!(run(Gfx1100, ALL, forty_ahead), (8..32).chain(0..8).collect::<Vec<_>>());
    assert_eq!(run(Gfx942, !(1 << 41), forty_ahead)[..3], [40, ZERO, 42]);
}

#[test]
fn permute_pushes_and_the_highest_lane_wins() {
    let to_even = "%to = and i32 %thread, -2
        %address = shl i32 %to, 2
        %result = call i32 @llvm.amdgcn.ds.permute(i32 %address, i32 %value)";
    assert_eq!(run(Gfx942, ALL, to_even), tiled(&[1, ZERO], Gfx942));
}

#[test]
fn permlanes() {
    let permlane = |name, active, fetch: bool, bound: bool| {
        let selects = format!("i32 {}, i32 {}", 0x89ab_cdef_u32, 0x0123_4567);
        run(
            Gfx1100,
            active,
            &format!(
                "%result = call i32 @llvm.amdgcn.{name}.i32(i32 {OLD}, i32 %value, {selects}, i1 {fetch}, i1 {bound})"
            ),
        )
    };
    assert_eq!(
        permlane("permlane16", ALL, false, false),
        (0..16).rev().chain((16..32).rev()).collect::<Vec<_>>()
    );
    assert_eq!(permlane("permlanex16", ALL, false, false), (0..32).rev().collect::<Vec<_>>());
    assert_eq!(permlane("permlanex16", !(1 << 31), false, false)[..2], [OLD, 30]);
    assert_eq!(permlane("permlanex16", !(1 << 31), false, true)[..2], [ZERO, 30]);
    assert_eq!(permlane("permlanex16", !(1 << 31), true, true)[..2], [POISON, 30]);

    let varying = format!(
        "%result = call i32 @llvm.amdgcn.permlanex16.var(i32 {OLD}, i32 %value, i32 %thread, i1 0, i1 0)"
    );
    assert_eq!(run(Gfx1201, ALL, &varying), (16..32).chain(0..16).collect::<Vec<_>>());
}

#[test]
fn permlane_swaps_exchange_the_first_operands_upper_lanes_with_the_seconds_lower() {
    let swap = |size: u32, operands: &str, part: u32| {
        let call =
            format!("%both = call {{i32, i32}} @llvm.amdgcn.permlane{size}.swap({operands}, i1 0, i1 0)");
        run(Gfx950, ALL, &format!("{call}\n%result = extractvalue {{i32, i32}} %both, {part}"))
    };
    for size in [16, 32] {
        let kept = vec![OLD; size as usize];
        let (lower, upper): (Vec<_>, Vec<_>) = ((0..size).collect(), (size..2 * size).collect());
        assert_eq!(
            swap(size, &format!("i32 {OLD}, i32 %value"), 0),
            tiled(&[kept.clone(), lower].concat(), Gfx950)
        );
        assert_eq!(swap(size, &format!("i32 %value, i32 {OLD}"), 1), tiled(&[upper, kept].concat(), Gfx950));
    }
}

#[test]
fn readlane_ignores_the_mask_but_a_value_exists_only_where_it_was_computed() {
    let read =
        |operand, lane| format!("%result = call i32 @llvm.amdgcn.readlane.i32(i32 {operand}, i32 {lane})");
    assert_eq!(run(Gfx942, ALL, &read("%value", 64 + 40)), [40; 64]);
    assert_eq!(run(Gfx942, 0b101, &read("%thread", 40))[0], 40);
    let square = format!("%square = mul i32 %value, %value\n{}", read("%square", 40));
    assert_eq!((run(Gfx942, ALL, &square)[0], run(Gfx942, 0b101, &square)[0]), (140 * 140, POISON));
    assert_eq!(run(Gfx942, 0b101 | 1 << 40, &square)[0], 140 * 140);
    assert_eq!(
        run(Gfx942, 0xf0 << 32, "%result = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %value)")[39],
        36
    );
    let write = format!("%result = call i32 @llvm.amdgcn.writelane.i32(i32 {OLD}, i32 2, i32 %value)");
    assert_eq!(run(Gfx942, ALL, &write)[..4], [0, 1, OLD, 3]);
}

#[test]
fn ballot_and_mbcnt_rank_the_active_lanes() {
    let rank = "%mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)
        %low = trunc i64 %mask to i32
        %upper = lshr i64 %mask, 32
        %high = trunc i64 %upper to i32
        %below = call i32 @llvm.amdgcn.mbcnt.lo(i32 %low, i32 100)
        %result = call i32 @llvm.amdgcn.mbcnt.hi(i32 %high, i32 %below)";
    let mut ranks = run(Gfx942, 0x8000_0101_8000_0006, rank);
    ranks.retain(|&rank| rank != POISON);
    assert_eq!(ranks, [0, 1, 2, 3, 4, 5]);
}
