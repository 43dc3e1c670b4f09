//! `waveport verify`: a port against the reference with 32-lane wavefronts.

mod common;

use common::{Outcome, Sandbox, assert_snapshot, on_device_programs};

fn verify(arguments: &str) -> Outcome {
    on_device_programs("verify", arguments)
}

#[test]
fn our_port_and_a_careful_one_by_hand_agree_with_the_reference() {
    for arguments in ["warp_sums.cu", "warp_sums.cu --hip warp_sums_by_hand.hip"] {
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
