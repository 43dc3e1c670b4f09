//! `waveport verify`: a port against the reference, which has CUDA's meaning.

mod common;

use common::{Outcome, Sandbox, assert_snapshot, on_device_programs, repository, waveport};

fn verify(arguments: &str) -> Outcome {
    on_device_programs("verify", arguments)
}

#[test]
fn our_port_and_a_careful_one_by_hand_agree_with_the_reference() {
    for arguments in ["warp_sums.cu --passes none", "warp_sums.cu --hip warp_sums_by_hand.hip"] {
        let outcome = verify(arguments).expect(0);
        assert_eq!(
            outcome.stderr,
            "the gfx942 port agrees with the reference: 2 transfers of 512 bytes in all, exit status 0\n"
        );
    }
}

#[test]
fn naive_ports_are_rejected_at_the_second_warp() {
    for mistake in ["NAIVE_SHUFFLE", "NAIVE_BALLOT"] {
        let outcome = verify(&format!("warp_sums.cu -D {mistake} --hip warp_sums_by_hand.hip")).expect(1);
        assert_snapshot("verify", &mistake.to_lowercase(), &outcome.stderr);
    }
}

/// Sums floats atomically in managed memory, and prints a time, which differs from run to run.
const ATOMIC_SUM: &str = r#"#include <chrono>
#include <cstdio>
__global__ void clear(float *total) { total[threadIdx.x] = 0; }
__global__ void sum(float *total, int count) { atomicAdd(total + 1, count / (3.0f + blockIdx.x)); }
int main() {
    int count = 0;
    float *total;
    if (scanf("%d", &count) != 1) return 3;
    cudaMallocManaged(&total, 2 * sizeof *total);
    clear<<<1, 2>>>(total);
    sum<<<count, 1>>>(total, count);
    cudaDeviceSynchronize();
    printf("%lld\n", (long long)std::chrono::steady_clock::now().time_since_epoch().count());
}"#;

#[test]
fn a_tolerance_allows_for_the_order_of_float_atomics_and_no_more() {
    let sandbox = Sandbox::with(&[("sum.cu", ATOMIC_SUM), ("input", "1000")]);
    let reversed = "verify sum.cu --stdin input --block-order reverse";
    assert_snapshot(
        "verify",
        "float_atomics",
        &sandbox.run(&format!("{reversed} --rtol 1e-9 --atol 1e-6")).expect(1).stderr,
    );
    sandbox.run(&format!("{reversed} --rtol 1e-5")).expect(0);
}

#[test]
fn a_run_that_brings_nothing_back_does_not_pass() {
    let outcome = Sandbox::with(&[("sum.cu", ATOMIC_SUM)]).run("verify sum.cu").expect(1);
    assert!(
        outcome.stderr.contains("nothing was compared") && outcome.stderr.contains("status 3"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn a_port_that_faults_drops_a_transfer_or_exits_differently_is_rejected() {
    let original = "__global__ void fill(int *out) { out[threadIdx.x] = 1; }
        int main() {
            int *device, *copy, host[8];
            cudaMalloc(&device, 32), cudaMalloc(&copy, 32);
            fill<<<1, 8>>>(device);
            cudaMemcpy(copy, device, 32, cudaMemcpyDeviceToDevice);
            cudaMemcpy(host, copy, 32, cudaMemcpyDeviceToHost);
            return 0;
        }";
    let edits = [
        ("<<<1, 8", "<<<1, 9", "this is the port; the reference ran to its end"),
        ("<<<1, 8", "<<<1, 7", "reference: 1 (0x00000001), last written by kernel `fill`"),
        ("cudaMemcpy(host", "//", "the reference gets 32 bytes and the port nothing more"),
        ("return 0", "return 5", "the port exits with status 5, and the reference with 0"),
    ];
    for (from, to, message) in edits {
        let edited =
            format!("#include <hip/hip_runtime.h>\n{}", original.replace(from, to).replace("cuda", "hip"));
        let outcome =
            Sandbox::with(&[("a.cu", original), ("a.hip", &edited)]).run("verify a.cu --hip a.hip").expect(1);
        assert!(outcome.stderr.contains(message), "{}", outcome.stderr);
    }
}

#[test]
fn a_copy_into_managed_memory_is_compared() {
    let cuda = "__global__ void k(int *out) { *out = 1; }
int main() {
    int *device, *managed;
    cudaMalloc(&device, 4);
    cudaMallocManaged(&managed, 4);
    k<<<1, 1>>>(device);
    cudaDeviceSynchronize();
    cudaMemcpy(managed, device, 4, cudaMemcpyDeviceToHost);
}";
    let wrong =
        format!("#include <hip/hip_runtime.h>\n{}", cuda.replace("cuda", "hip").replace("= 1", "= 2"));
    let sandbox = Sandbox::with(&[("a.cu", cuda), ("wrong.hip", &wrong)]);
    sandbox.run("verify a.cu").expect(0);
    assert!(sandbox.run("verify a.cu --hip wrong.hip").expect(1).stderr.contains("element 0"));
}

/// `program` is a path from `tests/programs`, without its extension.
fn assert_reference_prints_what_cuda_did(program: &str) {
    let source = repository().join(format!("tests/programs/{program}.cu"));
    let outcome = Outcome::of(waveport().args(["run", "--reference"]).arg(&source)).expect(0);
    assert_eq!(
        outcome.stdout,
        std::fs::read_to_string(source.with_extension("expected")).unwrap(),
        "{program}"
    );
}

#[test]
fn the_threads_of_the_reference_wait_for_one_another_as_nvidias_do() {
    assert_reference_prints_what_cuda_did("reference/warps_that_wait");
}

#[test]
fn the_reference_keeps_a_warp_together_around_a_narrow_cub_warp() {
    assert_reference_prints_what_cuda_did("port/cub_collectives");
}

/// `differences.cu` as `a.cu`, and its edited port as `a.hip`.
fn differences() -> Sandbox {
    let cuda = include_str!("programs/device/differences.cu");
    let hip = cuda.replace("cuda_runtime.h", "hip/hip_runtime.h").replace("cuda", "hip");
    Sandbox::with(&[("a.cu", cuda), ("a.hip", &format!("#define BY_HAND 1\n{hip}"))])
}

#[track_caller]
fn assert_says(outcome: Outcome, words: &[&str]) {
    assert!(words.iter().all(|words| outcome.stderr.contains(words)), "{}", outcome.stderr);
}

#[test]
fn using_unset_memory_is_not_agreement_and_leaving_it_alone_is() {
    let sandbox = differences();
    assert_snapshot("verify", "unset_memory", &sandbox.run("verify a.cu -- accumulate").expect(1).stderr);
    assert_says(
        sandbox.run("verify a.cu -- read_tile").expect(1),
        &["memory that nothing has set", "`read_tile`"],
    );
    assert_eq!(
        sandbox.run("verify a.cu -- fill_some").expect(0).stderr,
        "warning: these kernels never ran, and are not verified: `accumulate`, `cancel`, `count_up`, `read_tile`, \
         `scale`, `sum`\nthe gfx942 port agrees with the reference: 1 transfer of 256 bytes in all, exit status 0\n"
    );
}

#[test]
fn rounding_alone_passes_with_its_size_and_a_smaller_fault_does_not() {
    let sandbox = differences();
    let by_hand = "verify a.cu --hip a.hip";
    assert_says(
        sandbox.run(&format!("{by_hand} -- scale")).expect(0),
        &["33 elements differ", "at most 1 ulp"],
    );
    sandbox.run(&format!("{by_hand} --rtol 0 -- scale")).expect(1);
    assert_says(sandbox.run("verify a.cu -- sum").expect(0), &["by rounding alone, by at most 117704 ulp"]);
    assert_says(sandbox.run("verify a.cu -- cancel").expect(0), &["by rounding alone, by at most 208 ulp"]);
    assert_says(
        sandbox.run(&format!("{by_hand} -- cancel")).expect(1),
        &["differs from the reference at element 40"],
    );
}

#[test]
fn a_port_that_never_ends_is_rejected() {
    let outcome = differences().run("verify a.cu --hip a.hip -- count_up").expect(1);
    assert_says(outcome, &["seems never to end", "kernel `count_up`", "this is the port"]);
}

#[test]
fn the_fallbacks_of_a_fused_group_are_named_as_not_verified() {
    let cuda = "__global__ void first(int *x) { x[threadIdx.x] = 1; }
__global__ void second(int *x) { x[threadIdx.x] += 2; }
int main() {
    int *x, host[64];
    cudaMalloc(&x, sizeof host);
    first<<<1, 64>>>(x);
    second<<<1, 64>>>(x);
    cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
}";
    let outcome = Sandbox::with(&[("a.cu", cuda)]).run("verify a.cu").expect(0);
    assert_says(outcome, &["are not verified: `first`, `second`"]);
}

#[test]
fn without_its_fix_each_program_fails_and_the_reference_stays_right() {
    let cases = [
        ("work_queue", "loop-trips"),
        // A check refuses the store that this fix would have moved, before the program can run.
        ("exit_before_barrier", "leavers-first --allow partial-barrier"),
        ("wide_shifts", "shifts"),
        ("float_casts", "conversions"),
        ("unset_argument", "unset-values"),
        ("partial_return", "missing-returns"),
    ];
    for (program, fix) in cases {
        assert_reference_prints_what_cuda_did(&format!("results/{program}"));
        let outcome = verify(&format!("../results/{program}.cu --disable-fix {fix}")).expect(1);
        let blames_the_port =
            ["the port differs", "this is the port"].map(|words| outcome.stderr.contains(words));
        assert!(blames_the_port.contains(&true), "{program}: {}", outcome.stderr);
    }
}

/// The fix `contested-stores` leaves these stores alone, since more than one warp may make them.
#[test]
fn a_result_that_depends_on_which_lane_wins_a_store_is_rejected() {
    let cuda = "__global__ void mark(int *owners) { owners[int(0.05f * threadIdx.x)] = threadIdx.x; }
int main() {
    int *owners, host[4];
    cudaMalloc(&owners, sizeof host);
    mark<<<1, 64>>>(owners);
    cudaMemcpy(host, owners, sizeof host, cudaMemcpyDeviceToHost);
}";
    let outcome = Sandbox::with(&[("a.cu", cuda)]).run("verify a.cu").expect(1);
    assert_says(outcome, &["differs from the reference at element 0", "race"]);
}
