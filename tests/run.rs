//! `waveport run`: whole programs on the CPU device, and its reports on faulty ones.

mod common;

use common::{Outcome, Sandbox, assert_snapshot, on_device_programs, repository};

fn run(arguments: &str) -> Outcome {
    on_device_programs("run", arguments)
}

/// The program checks itself. The count shows that it got to all of its checks.
fn passes(program: &str, checks: u32) {
    for target in ["gfx942", "gfx1100"] {
        let outcome = run(&format!("{program} --arch {target}")).expect(0);
        assert_eq!(outcome.stdout, format!("{checks} checks, 0 failed\n"), "on {target}");
    }
}

#[test]
fn arithmetic_agrees_with_the_hosts() {
    passes("arithmetic.hip", 4096 * (256 + 24) + 2);
}

#[test]
fn calls_the_heap_and_grid_barriers_work() {
    passes("language.hip", 9);
}

#[test]
fn the_runtime_api_works_and_returns_hips_errors() {
    passes("runtime_api.hip", 94);
}

#[test]
fn hiprtc_compiles_while_the_program_runs() {
    assert_eq!(run("run_time_compiler.hip").expect(0).stdout, "8 checks, 0 failed\n");
}

#[test]
fn rocprims_dpp_reductions_and_scans_give_the_right_sums() {
    let values: Vec<u32> = (0..128).map(|thread| thread * thread % 251).collect();
    let line = |&width: &usize| {
        let sums = values.chunks(width).map(|warp| warp.iter().sum::<u32>());
        let running = (0..values.len()).map(|thread| values[thread / width * width..=thread].iter().sum());
        format!("{width}{}\n", sums.chain(running).map(|sum| format!(" {sum}")).collect::<String>())
    };
    for (target, widths) in [("gfx942", &[16, 32, 64][..]), ("gfx1100", &[16, 32])] {
        let for_each_type = widths.iter().map(line).collect::<String>().repeat(2);
        assert_eq!(run(&format!("rocprim_warps.hip --arch {target}")).expect(0).stdout, for_each_type);
    }

    // The sums above say nothing about DPP if rocPRIM fell back on shuffles.
    let sandbox = Sandbox::with(&[]);
    let source = repository().join("tests/programs/device/rocprim_warps.hip");
    Outcome::of(sandbox.command("compile -o out --emit asm").arg(source)).expect(0);
    let assembly = sandbox.read("out/rocprim_warps.gfx942.s");
    assert!(
        ["quad_perm", "row_shr", "row_ror", "row_bcast:15", "row_bcast:31"]
            .iter()
            .all(|control| assembly.contains(control))
    );
}

#[test]
fn naive_ports_give_the_second_warp_the_first_ones_results() {
    let right = "sums 496 1520, counts 7 11\n";
    assert_eq!(run("warp_sums.cu").expect(0).stdout, right);
    let naive = "warp_sums_by_hand.hip -D NAIVE_SHUFFLE -D NAIVE_BALLOT";
    assert_eq!(run(naive).expect(0).stdout, "sums 496 496, counts 7 7\n");
    assert_eq!(run(&format!("{naive} --arch gfx1100")).expect(0).stdout, right);
}

#[test]
fn faults_are_reported_on_the_users_lines() {
    for mistake in ["overrun", "lds", "freed", "freed-copy", "barrier", "spin", "assert", "unimplemented"] {
        let outcome =
            run(&format!("faults.cu -j 1 --disable-fix locks --allow spin-lock -- {mistake}")).expect(1);
        // Findings about the source come first, and are not the device's.
        let report = &outcome.stderr[outcome.stderr.rfind("error: ").unwrap()..];
        assert_snapshot("run", mistake, &format!("{}---\n{report}", outcome.stdout));
    }
}

#[test]
fn a_program_of_several_languages_gets_its_arguments_and_gives_its_status() {
    let sandbox = Sandbox::with(&[
        ("inc/parts.h", "int on_device(int);\nextern \"C\" int in_c(int);\n"),
        (
            "main.cpp",
            r#"#include <cuda_runtime.h>
            #include <iostream>
            #include "parts.h"
            int main(int count, char **arguments) {
                std::cout << arguments[0] << '|' << arguments[1] << '|' << arguments[2] << '|' << on_device(in_c(1)) << '\n';
                std::cerr << "to standard error\n";
                return cudaDeviceSynchronize() + 40 + count;
            }"#,
        ),
        ("old.c", "int in_c(int new) { return new + STEP; }\n"),
        (
            "kernels.cu",
            "__global__ void twice(int *x) { x[threadIdx.x] *= 2; }
            int on_device(int value) {
                int *x;
                cudaMallocManaged(&x, 16 * sizeof *x);
                x[0] = value;
                twice<<<1, 16>>>(x);
                twice<<<0, 16>>>(x);
                cudaDeviceSynchronize();
                twice<<<1, 16>>>(x);
                cudaDeviceSynchronize();
                return x[0];
            }",
        ),
    ]);
    let outcome = sandbox
        .run("run main.cpp old.c kernels.cu -I inc -D STEP=2 --stats stats.json -- --help -x")
        .expect(43);
    assert_eq!(
        (outcome.stdout.as_str(), outcome.stderr.as_str()),
        ("main|--help|-x|12\n", "to standard error\n")
    );

    let stats = sandbox.json("stats.json");
    assert_eq!(
        (&stats["version"], &stats["arch"], &stats["launches"]),
        (&1.into(), &"gfx942".into(), &2.into())
    );
    let kernel = &stats["kernels"]["twice"];
    assert_eq!((&kernel["global_bytes_read"], &kernel["global_bytes_written"]), (&128.into(), &128.into()));
    assert_eq!((&kernel["lane_utilisation"], &kernel["cross_lane_operations"]), (&0.25.into(), &0.into()));
    assert!(kernel["wavefront_instructions"].as_u64().unwrap() >= 2 * 4);
}

#[test]
fn fresh_host_memory_holds_nothing_of_waveports() {
    let program = "#include <stdlib.h>
        int main(void) {
            for (int i = 0; i < 10000; i++) {
                volatile long *block = malloc(8 * (1 + i % 200));
                if (block[0] || block[i % 200]) return 1;
            }
            return 0;
        }";
    Sandbox::with(&[("heap.c", program)]).run("run heap.c").expect(0);
}

#[test]
fn what_cannot_run_gets_a_plain_error() {
    let sandbox = Sandbox::with(&[
        ("lone.c", "int helper(void) { return 0; }\n"),
        ("needy.c", "int absent(void);\nint main(void) { return absent(); }\n"),
        ("broken.cpp", "int main() {\n  return missing;\n}\n"),
        ("crash.c", "int main(void) { return *(volatile int *)0; }\n"),
    ]);
    let cases = [
        ("run lone.c", 1, "the program has no `main`"),
        ("run needy.c", 1, "undefined symbol: absent"),
        ("run broken.cpp", 1, "broken.cpp:2:10"),
        ("run nowhere.cu", 2, "nowhere.cu"),
        ("run crash.c", 139, "SIGSEGV"),
        ("run lone.c --arch gfx942,gfx1100", 2, "a single target"),
        ("run lone.c --block-order sideways", 2, "forward, reverse or a number"),
    ];
    for (arguments, status, message) in cases {
        let outcome = sandbox.run(arguments).expect(status);
        assert!(outcome.stderr.contains(message), "{arguments}: {}", outcome.stderr);
    }
}

#[test]
fn a_kernel_that_keeps_changing_memory_is_named_with_its_line() {
    use std::io::{BufRead, BufReader};
    let cuda = "__global__ void count(int *x) {\n while (atomicAdd(x, 2) != 9) {}\n}
        int main() { int *x; cudaMalloc(&x, 4), cudaMemset(x, 0, 4), count<<<1, 1>>>(x); }";
    let sandbox = Sandbox::with(&[("a.cu", cuda)]);
    let mut child = sandbox.command("run a.cu").stderr(std::process::Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.take().unwrap()).lines().take(5);
    let said = lines.map(Result::unwrap).collect::<Vec<_>>().join("\n");
    child.kill().and_then(|()| child.wait()).unwrap();
    let words = ["warning: a block has been running for 10 seconds", "a.cu:2:", "kernel `count`"];
    assert!(words.iter().all(|words| said.contains(words)), "{said}");
}

#[test]
fn a_recursive_function_gets_a_larger_stack_once() {
    let cuda = r#"#include <cstdio>
        __device__ int depth(int n) { return n ? depth(n - 1) + depth(n / 2) : 1; }
        __global__ void k(int n) { if (depth(n) == 0) printf("never"); }
        void show() { size_t bytes; k<<<1, 1>>>(4), cudaDeviceGetLimit(&bytes, cudaLimitStackSize), printf("%zu ", bytes); }
        int main() { show(), show(), cudaDeviceSetLimit(cudaLimitStackSize, 4096), show(); }"#;
    assert_eq!(Sandbox::with(&[("a.cu", cuda)]).run("run a.cu").expect(0).stdout, "8208 8208 32784 ");
}

#[test]
fn a_large_stack_limit_stops_only_the_calls_that_would_overflow() {
    let cuda = r#"#include <cstdio>
        constexpr __host__ __device__ int gcd(int a, int b) { return b ? gcd(b, a % b) : a; }
        static_assert(gcd(12, 18) == 6, "");
        __device__ int sum(int n) { volatile int kept[256]; kept[n % 256] = n; return n ? sum(n - 1) + kept[n % 256] : 0; }
        __global__ void k(int n) { printf("%d ", sum(n)); }
        int main() { cudaDeviceSetLimit(cudaLimitStackSize, 200 << 10), k<<<1, 1>>>(60), k<<<1, 1>>>(160), cudaDeviceSynchronize(); }"#;
    let outcome = Sandbox::with(&[("a.cu", cuda)]).run("run a.cu").expect(1);
    assert_eq!(outcome.stdout, "1830 ");
    assert!(outcome.stderr.contains("need more than the 127 KiB"), "{}", outcome.stderr);
}

#[test]
fn an_indirect_call_gets_a_larger_stack_or_stops_the_program() {
    let kernels = "struct Shape { __device__ virtual int hit(int ray) const { int scratch[500] = {}; return scratch[ray]; } };
        __global__ void trace(const Shape *shape, int ray) { if (shape) shape->hit(ray); }";
    let main = r#"#include <cstdio>
        struct Shape;
        __global__ void trace(const Shape *, int);
        void show() { size_t bytes; trace<<<1, 1>>>(0, 0), cudaDeviceGetLimit(&bytes, cudaLimitStackSize), printf("%zu ", bytes); }
        int main() { show(), printf("%d", cudaDeviceSetLimit(cudaLimitStackSize, 200 << 10)), show(); }"#;
    let pointer = "__device__ int (*step)(int);\n__global__ void k(int *p) { *p = step(*p); }";
    let sandbox = Sandbox::with(&[("kernels.cu", kernels), ("main.cu", main), ("pointer.cu", pointer)]);
    let outcome = sandbox.run("run main.cu kernels.cu").expect(1);
    assert_eq!(outcome.stdout, "10208 0");
    assert!(outcome.stderr.contains("which HIP does not give"), "{}", outcome.stderr);
    sandbox.run("compile pointer.cu -o out --emit hip").expect(0);
    assert!(sandbox.read("out/pointer.hip").contains("waveport/recursion.h"));
}
