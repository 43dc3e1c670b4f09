//! Streams, graphs and devices on the CPU device. Each expected output is from an NVIDIA GPU.

mod common;

use common::{Outcome, Sandbox, repository, waveport};

fn prints_what_is_expected(name: &str, flags: &[&str]) {
    let source = repository().join("tests/programs").join(name).with_extension("cu");
    let outcome = Outcome::of(waveport().arg("run").arg(&source).args(flags)).expect(0);
    assert_eq!(outcome.stdout, std::fs::read_to_string(source.with_extension("expected")).unwrap(), "{name}");
}

#[test]
fn graphs_are_built_updated_and_captured() {
    prints_what_is_expected("streams/graph_nodes", &[]);
    prints_what_is_expected("streams/graph_updates", &["--sanitize"]);
    prints_what_is_expected("streams/graph_captures", &["--sanitize"]);
}

#[test]
fn work_waits_for_the_host_and_for_other_streams() {
    prints_what_is_expected("streams/waiting_kernels", &[]);
    prints_what_is_expected("streams/stream_values", &["--sanitize"]);
}

#[test]
fn the_sanitizer_lets_sound_programs_pass() {
    for name in
        ["streams/ordered_streams", "device/ordered_threads", "device/harmless_unset", "sync/producers"]
    {
        prints_what_is_expected(name, &["--sanitize"]);
    }
}

#[test]
fn each_device_has_its_own_memory_and_variables() {
    prints_what_is_expected("streams/several_devices", &["--devices=3"]);
    let program = "__global__ void touch(int *far) { *far = 1; }
        int main() {
            int *far;
            cudaMalloc(&far, 4);
            cudaSetDevice(1);
            touch<<<1, 1>>>(far);
        }";
    let said = Sandbox::with(&[("far.cu", program)]).run("run far.cu --devices 2").expect(1).stderr;
    assert!(
        said.contains("buffer `far`, which is on device 0, and peer access to that is not enabled"),
        "{said}"
    );
}

#[test]
fn the_current_device_follows_the_stack_of_contexts() {
    let program = r#"#include <cstdio>
        #include <cuda.h>
        void show() { int device; cudaGetDevice(&device); printf("%d", device); }
        int main() {
            CUcontext second, third;
            cuDevicePrimaryCtxRetain(&second, 1), cuDevicePrimaryCtxRetain(&third, 2);
            cuCtxPushCurrent(second), show(), cuCtxPushCurrent(third), show();
            cuCtxPopCurrent(nullptr), show(), cuCtxPopCurrent(nullptr), show();
            cuCtxCreate(&second, 0, 1), show(), cuCtxPopCurrent(nullptr), show();
            cuCtxPushCurrent(second), cuCtxSetCurrent(third), show(), cuCtxSetCurrent(nullptr), show();
            cuCtxPushCurrent(second), cuCtxCreate(&third, 0, 2), cuCtxDestroy(third), show();
            cuCtxCreate(&third, 0, 2), cuCtxDestroy(second), show();
        }"#;
    assert_eq!(
        Sandbox::with(&[("a.cu", program)]).run("run a.cu --devices 3").expect(0).stdout,
        "1210102012"
    );
}

/// The program stands in for HIP's function, which the CPU device lacks.
#[test]
fn hip_is_given_the_source_of_a_nodes_attributes_first() {
    let program = r#"#include <cstdio>
        int copy(long from, long to) asm("hipGraphKernelNodeCopyAttributes");
        int copy(long from, long to) { return !printf("from %ld to %ld", from, to); }
        int main() { return cudaGraphKernelNodeCopyAttributes((cudaGraphNode_t)1, (cudaGraphNode_t)2); }"#;
    assert_eq!(Sandbox::with(&[("a.cu", program)]).run("run a.cu").expect(0).stdout, "from 2 to 1");
}
