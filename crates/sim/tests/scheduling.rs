//! Divergence, barriers, waiting between wavefronts and blocks, and the order of blocks.

mod common;

use common::Kernel;
use std::num::NonZeroUsize;
use waveport_sim::Target::*;
use waveport_sim::{Absence, BlockOrder, Dim3, FaultKind, LaunchShape};

const COUNT_ACTIVE: &str = "define i32 @count_active() convergent alwaysinline {
      %mask = call i64 @llvm.amdgcn.ballot.i64(i1 true)
      %count = call i64 @llvm.ctpop.i64(i64 %mask)
      %narrow = trunc i64 %count to i32
      ret i32 %narrow
    }";
const FLAG: &str = "@flag = addrspace(1) global i32 0";
const BARRIER: &str = "fence syncscope(\"workgroup\") seq_cst\ncall void @llvm.amdgcn.s.barrier()\nfence syncscope(\"workgroup\") seq_cst";

fn x(x: u32) -> Dim3 {
    Dim3 { x, y: 0, z: 0 }
}

#[test]
fn lanes_meet_again_after_a_branch_and_after_a_loop() {
    // Lane n loops n + 1 times, and the odd lanes take a detour in each iteration.
    let body = "br label %loop
        loop:
        %i = phi i32 [0, %entry], [%next, %join]
        %odd = trunc i32 %thread to i1
        br i1 %odd, label %detour, label %join
        detour:
        store volatile i32 0, ptr addrspace(1) %mine
        br label %join
        join:
        %inside = call i32 @count_active()
        %next = add i32 %i, 1
        %again = icmp ult i32 %i, %thread
        br i1 %again, label %loop, label %exit
        exit:
        %after = call i32 @count_active()
        %scaled = mul i32 %after, 1000
        %result = add i32 %scaled, %inside";
    for target in [Gfx942, Gfx1100] {
        let width = target.wavefront_size();
        let expected: Vec<_> = (0..width).map(|lane| 1000 * width + width - lane).collect();
        assert_eq!(Kernel::wavefront(target, body).with(COUNT_ACTIVE).results(), expected);
    }
}

#[test]
fn the_exits_of_a_loop_run_in_the_order_of_the_structurised_code() {
    let body = "br label %loop
        loop:
        %i = phi i32 [0, %entry], [%next, %latch]
        store volatile i32 %i, ptr addrspace(1) %mine
        %turn = load volatile i32, ptr addrspace(1) %mine
        %stays = icmp ult i32 %turn, %thread
        br i1 %stays, label %latch, label %early
        latch:
        %next = add i32 %i, 1
        %limit = load volatile i32, ptr addrspace(1) @flag
        %again = icmp ult i32 %i, %limit
        br i1 %again, label %loop, label %late
        early:
        %added = atomicrmw add ptr addrspace(1) @flag, i32 1 monotonic
        store i32 %added, ptr addrspace(1) %mine
        ret void
        late:
        %result = atomicrmw sub ptr addrspace(1) @flag, i32 -1 monotonic";
    assert_eq!(Kernel::new(Gfx942, LaunchShape::new(1, 2), body).with(FLAG).results(), [1, 0]);
}

#[test]
fn a_wavefront_runs_in_lockstep_and_the_next_one_does_not() {
    let body = "%slot = getelementptr i32, ptr addrspace(3) @tile, i32 %thread
        store volatile i32 %thread, ptr addrspace(3) %slot
        %other = xor i32 %thread, 32
        %neighbour = getelementptr i32, ptr addrspace(3) @tile, i32 %other
        %result = load volatile i32, ptr addrspace(3) %neighbour";
    let first = |target| {
        Kernel::new(target, LaunchShape::new(1, 64), body)
            .with("@tile = addrspace(3) global [64 x i32] undef")
            .results()[0]
    };
    assert_eq!((first(Gfx942), first(Gfx1100)), (32, common::POISON));
}

#[test]
fn threads_that_have_exited_do_not_hold_up_a_barrier() {
    let body = format!(
        "%stays = icmp ult i32 %thread, 100
        br i1 %stays, label %work, label %leave
        leave:
        ret void
        work:
        %order = atomicrmw add ptr addrspace(1) @flag, i32 1 monotonic
        {BARRIER}
        %result = load volatile i32, ptr addrspace(1) @flag"
    );
    assert_eq!(Kernel::new(Gfx942, LaunchShape::new(1, 256), &body).with(FLAG).results()[..100], [100; 100]);
}

/// Threads for which `waits` holds spin until the flag is set; the others run `otherwise`, then set it.
fn handshake(waits: &str, in_loop: &str, otherwise: &str) -> String {
    format!(
        "%waits = icmp {waits}
        br i1 %waits, label %spin, label %signal
        spin:
        %tries = phi i32 [0, %entry], [%more, %spin]
        %more = add i32 %tries, 1
        {in_loop}
        %seen = load atomic i32, ptr addrspace(1) @flag monotonic, align 4
        %unset = icmp eq i32 %seen, 0
        br i1 %unset, label %spin, label %done
        signal:
        {otherwise}
        store atomic i32 1, ptr addrspace(1) @flag monotonic, align 4
        ret void
        done:
        %result = add i32 %more, 0"
    )
}

fn on_workers(workers: usize, mut kernel: Kernel) -> Kernel {
    kernel.config.workers = NonZeroUsize::new(workers);
    kernel
}

#[test]
fn a_wavefront_may_wait_for_a_later_one_and_a_block_for_a_later_one() {
    let for_wave =
        Kernel::new(Gfx942, LaunchShape::new(1, 128), &handshake("ult i32 %thread, 64", "", "")).with(FLAG);
    assert!(for_wave.results()[0] > 1);
    for workers in [1, 3] {
        let for_block =
            Kernel::new(Gfx942, LaunchShape::new(40, 64), &handshake("ult i32 %block, 39", "", ""))
                .with(FLAG);
        assert!(on_workers(workers, for_block).results()[0] > 1);
    }
}

#[test]
fn waiting_for_a_block_that_cannot_become_resident_is_a_spin() {
    let kernel =
        Kernel::new(Gfx942, LaunchShape::new(40, 1024), &handshake("ult i32 %block, 39", "", "")).with(FLAG);
    let fault = kernel.fault();
    assert!(matches!(fault.kind, FaultKind::Spin { holds_back_lanes: false }), "{fault}");
    assert_eq!(fault.block, x(0));
}

#[test]
fn a_lock_that_lanes_of_one_wavefront_contend_for_is_a_spin() {
    let body = "br label %acquire
        acquire:
        %swap = cmpxchg ptr addrspace(1) @flag, i32 0, i32 1 acquire monotonic
        %got = extractvalue {i32, i1} %swap, 1
        br i1 %got, label %release, label %acquire
        release:
        store atomic i32 0, ptr addrspace(1) @flag release, align 4";
    let fault = Kernel::wavefront(Gfx942, body).with(FLAG).fault();
    assert!(matches!(fault.kind, FaultKind::Spin { holds_back_lanes: true }), "{fault}");
    assert_eq!(fault.thread, x(1));
}

#[test]
fn a_spin_is_found_through_a_counter_a_repeated_store_a_barrier_or_a_clock() {
    let clock = "%now = call i64 @llvm.readcyclecounter()";
    for in_loop in ["", "store volatile i32 5, ptr addrspace(1) %mine", BARRIER, clock] {
        let kernel =
            Kernel::new(Gfx942, LaunchShape::new(2, 128), &handshake("ult i32 %block, 9", in_loop, ""))
                .with(FLAG);
        assert!(matches!(kernel.fault().kind, FaultKind::Spin { .. }), "{in_loop}");
    }
}

#[test]
fn a_long_computation_is_not_a_spin_even_while_others_wait_for_it() {
    let compute = "br label %step
        step:
        %state = phi i32 [%thread, %signal], [%mixed, %step]
        %n = phi i32 [0, %signal], [%next, %step]
        %square = mul i32 %state, %state
        %mixed = add i32 %square, %n
        %next = add i32 %n, 1
        %again = icmp ult i32 %next, 1000000
        br i1 %again, label %step, label %finish
        finish:
        store i32 %mixed, ptr addrspace(1) %mine";
    let results =
        Kernel::new(Gfx942, LaunchShape::new(1, 65), &handshake("ult i32 %thread, 64", "", compute))
            .with(FLAG)
            .results();
    assert_eq!(
        results[64],
        (0..1_000_000).fold(64, |state: u32, n| state.wrapping_mul(state).wrapping_add(n))
    );
}

#[test]
fn a_barrier_that_waits_for_a_spinning_wavefront_cannot_complete() {
    let fault = Kernel::new(Gfx942, LaunchShape::new(1, 128), &handshake("uge i32 %thread, 64", "", BARRIER))
        .with(FLAG)
        .fault();
    let FaultKind::BarrierCannotComplete { thread, reason: Absence::Spins, .. } = fault.kind else {
        panic!("{fault}")
    };
    assert_eq!((fault.thread, thread), (x(0), x(64)));
}

#[test]
fn warps_that_meet_from_different_branches_need_separate_wavefronts() {
    let body = format!(
        "%low = icmp ult i32 %thread, 32
        br i1 %low, label %produce, label %consume
        produce:
        store volatile i32 7, ptr addrspace(1) @flag
        {BARRIER}
        store volatile i32 0, ptr addrspace(1) %mine
        ret void
        consume:
        {BARRIER}
        %result = load volatile i32, ptr addrspace(1) @flag"
    );
    let kernel = |target| Kernel::new(target, LaunchShape::new(1, 64), &body).with(FLAG);
    assert_eq!(kernel(Gfx1100).results()[63], 7);
    assert!(matches!(
        kernel(Gfx942).fault().kind,
        FaultKind::BarrierCannotComplete { reason: Absence::Diverged, .. }
    ));
}

#[test]
fn every_order_runs_each_block_once() {
    let arrivals = |order| {
        let body = "%result = atomicrmw add ptr addrspace(1) @flag, i32 1 monotonic";
        let mut kernel = on_workers(1, Kernel::new(Gfx942, LaunchShape::new(60, 1), body).with(FLAG));
        kernel.config.block_order = order;
        kernel.results()
    };
    let forward: Vec<u32> = (0..60).collect();
    assert_eq!(arrivals(BlockOrder::Forward), forward);
    assert_eq!(arrivals(BlockOrder::Reverse), (0..60).rev().collect::<Vec<_>>());
    let mut shuffles: Vec<_> = (0..4).map(|seed| arrivals(BlockOrder::Shuffled(seed))).collect();
    assert!(shuffles.windows(2).all(|pair| pair[0] != pair[1] && pair[0] != forward));
    shuffles.iter_mut().for_each(|shuffle| shuffle.sort());
    assert!(shuffles.iter().all(|sorted| *sorted == forward));
}

#[test]
fn atomics_are_atomic_between_workers() {
    let body = "%result = atomicrmw add ptr addrspace(1) @flag, i32 1 monotonic";
    let mut tickets =
        on_workers(4, Kernel::new(Gfx942, LaunchShape::new(1000, 128), body).with(FLAG)).results();
    tickets.sort();
    assert!(tickets.into_iter().eq(0..128_000));
}

#[test]
fn the_first_faulty_block_is_reported_whatever_the_workers() {
    let body = "%bad = icmp ugt i32 %block, 700
        br i1 %bad, label %trap, label %fine
        trap:
        call void @llvm.trap()
        unreachable
        fine:";
    for workers in [1, 2, 8] {
        assert_eq!(
            on_workers(workers, Kernel::new(Gfx942, LaunchShape::new(5000, 64), body)).fault().block,
            x(701)
        );
    }
}
