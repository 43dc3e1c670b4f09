//! Which launches fuse, why the others do not, and what the fused code saves.

mod common;

use common::{Outcome, Sandbox, repository, waveport};
use rayon::prelude::*;
use serde_json::Value;
use std::path::Path;

const PROGRAMS: &str = "tests/programs/fusion";

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn manifest(command: &mut std::process::Command) -> Value {
    serde_json::from_str(&Outcome::of(command.args(["--format", "json"])).expect(0).stdout).unwrap()
}

fn reasons(file: &Value) -> Vec<(usize, &str)> {
    let mut found = Vec::new();
    for group in list(&file["groups"]) {
        let line = |edge: &Value| {
            let place = group["launches"][edge["to_launch"].as_u64().unwrap() as usize].as_str().unwrap();
            place.rsplit(':').nth(1).unwrap().parse().unwrap()
        };
        found.extend(
            list(&group["dependences"]).filter_map(|edge| Some((line(edge), edge["reason"].as_str()?))),
        );
    }
    found.dedup();
    found
}

/// What a program prints, and its counts.
fn run(program: &Path, flags: &[&str]) -> (String, Value) {
    let sandbox = Sandbox::with(&[]);
    let outcome =
        Outcome::of(waveport().arg("run").arg(program).arg("--stats").arg(sandbox.path("stats")).args(flags));
    (outcome.expect(0).stdout, sandbox.json("stats"))
}

#[test]
fn every_program_keeps_within_the_launches_in_its_header() {
    let checked = common::tree(&repository().join(PROGRAMS)).into_par_iter().filter_map(|(name, text)| {
        let text = String::from_utf8(text).unwrap();
        let most = text
            .lines()
            .find_map(|line| line.strip_prefix("// Launches executed after fusion, at most: "))?;
        let (_, stats) = run(&Path::new(PROGRAMS).join(&name), &["--arch=gfx942"]);
        assert!(stats["launches"].as_u64().unwrap() <= most.parse().unwrap(), "{name}: {stats:#}");
        Some(name)
    });
    assert!(checked.count() >= 12);
}

#[test]
fn launches_that_stay_apart_have_their_reasons_and_the_check_refuses_the_rest() {
    ["keep_traps.cu", "keep_host_traps.cu"].into_iter().for_each(check_traps);
}

fn check_traps(name: &str) {
    let (program, sandbox) = (Path::new(PROGRAMS).join(name), Sandbox::with(&[]));
    let manifest =
        manifest(waveport().arg("compile").arg(&program).args(["--stage=graph", "-o"]).arg(sandbox.path("")));
    let text = std::fs::read_to_string(repository().join(&program)).unwrap();
    let wanted = text
        .lines()
        .zip(2..)
        .filter_map(|(line, next)| Some((next, line.trim().strip_prefix("// apart: ")?)));
    let (wanted, found): (Vec<_>, _) = (wanted.collect(), reasons(&manifest["files"][0]));
    assert_eq!(wanted.len(), found.len(), "{found:#?}");
    for (wanted, found) in wanted.into_iter().zip(found) {
        assert!(wanted.0 == found.0 && found.1.contains(wanted.1), "{wanted:?} is not {found:?}");
    }
    let (_, stats) = run(&program, &["--arch=gfx942"]);
    let fused: Vec<_> =
        stats["kernels"].as_object().unwrap().keys().filter(|it| it.starts_with("fused_")).collect();
    assert_eq!(fused, [""; 0]);
}

#[test]
fn values_pass_in_registers_and_overwritten_stores_go() {
    // Elements read and written for each index: `x` and `bias`, then `t` and `y`; and both of `x` and `y`.
    for (program, kernel, elements) in [
        ("chain_of_three.cu", "fused_scale_add_relu", 5000),
        ("chain_grid_stride.cu", "fused_square_axpy", 9001),
    ] {
        let (_, stats) = run(&Path::new(PROGRAMS).join(program), &["--arch=gfx942"]);
        let counts = &stats["kernels"][kernel];
        assert_eq!(
            [&counts["global_bytes_read"], &counts["global_bytes_written"]],
            [2 * 4 * elements; 2],
            "{program}"
        );
    }
}

#[test]
fn a_template_fuses_where_clang_has_not_instantiated_it() {
    let (printed, stats) = run(Path::new("examples/kernels/launch_chain.cu"), &["--arch=gfx942"]);
    assert_eq!((printed.as_str(), stats["launches"].as_u64()), ("0 of 500 values are wrong\n", Some(1)));
}

const FUNCTORS: &str = r#"
#include <cstdio>
template <typename Step> __global__ void each(Step step) { step(blockIdx.x * blockDim.x + threadIdx.x); }
struct Number { int *to; __device__ void operator()(int i) const { to[i] = i + 1; } };
struct Copy { int *to; const int *from; __device__ void operator()(int i) const { to[i] = from[i]; } };
int main() {
  int *x, *y, last;
  cudaMalloc(&x, 512);
  cudaMalloc(&y, 256);
  cudaMemset(x, 0, 512);
  for (int shift : {0, 32}) {
    each<<<2, 32>>>(Number{x + shift});
    each<<<2, 32>>>(Copy{y, x + 2 * shift});
    cudaMemcpy(&last, y + 31, sizeof last, cudaMemcpyDeviceToHost);
    printf("%d\n", last);
  }
}
"#;

#[test]
fn pointers_in_two_functors_may_be_equal_but_not_overlap_otherwise() {
    let sandbox = Sandbox::with(&[("main.cu", FUNCTORS)]);
    let (printed, stats) = run(&sandbox.path("main.cu"), &["-j1"]);
    assert_eq!((printed.as_str(), stats["launches"].as_u64()), ("32\n64\n", Some(3)));
}

#[test]
fn an_index_that_is_not_understood_must_be_sure_to_stay_in_its_allocation() {
    let program = |table: &str, more: &str| {
        format!(
            "static __global__ void fill(int *x) {{ x[threadIdx.x] = 3; }}
            static __global__ void gather(int *y, const int *table) {{ y[threadIdx.x] = table[y[threadIdx.x]]; }}
            void f(int *x, int *y, long by) {{
              int *table;
              cudaMalloc(&table, 256);
              {more};
              fill<<<1, 64>>>(x);
              gather<<<1, 64>>>(y, {table});
            }}"
        )
    };
    let sandbox = Sandbox::with(&[
        ("in/a.cu", &program("table", "")),
        ("in/b.cu", &program("table - by", "")),
        ("in/c.cu", &program("table", "cudaMemset(y, x - table, 1)")),
    ]);
    let manifest = manifest(&mut sandbox.command("compile in --stage graph -o out"));
    let [plain, biased, measured] = [0, 1, 2].map(|index| reasons(&manifest["files"][index]));
    assert_eq!(plain, []);
    assert!(matches!(biased[..], [(8, reason)] if reason.contains("start of an allocation")), "{biased:?}");
    assert!(matches!(measured[..], [(8, reason)] if reason.contains("`x - table`")), "{measured:?}");
}

#[test]
fn a_constant_whose_address_another_function_may_take_keeps_launches_apart() {
    let program = |host: &str| {
        format!(
            "__constant__ int table[64];
            __global__ void fill(int *x) {{ x[threadIdx.x] = 3; }}
            __global__ void weigh(int *x) {{ x[threadIdx.x] *= table[threadIdx.x]; }}
            int *elsewhere(const void *symbol);
            void f(int *x, int *y) {{ {host}; fill<<<1, 64>>>(y); weigh<<<1, 64>>>(x); }}"
        )
    };
    let sandbox = Sandbox::with(&[
        ("in/a.cu", &program("cudaMemcpyToSymbol(table, y, sizeof table)")),
        ("in/b.cu", &program("y = elsewhere(table)")),
    ]);
    let manifest = manifest(&mut sandbox.command("compile in --stage graph -o out"));
    let [copied, handed_on] = [0, 1].map(|index| reasons(&manifest["files"][index]));
    assert_eq!(copied, []);
    assert!(
        matches!(handed_on[..], [(_, reason)] if reason.contains("through its address")),
        "{handed_on:?}"
    );
}

const OLD_STYLE: &str = r#"
#include <climits>
__global__ void cap(int *x, int most) { int i = __mul24(blockIdx.x, blockDim.x) + threadIdx.x; x[i] = min(i, most); }
__global__ void add(int *x, int by) { x[__umul24(blockIdx.x, blockDim.x) + threadIdx.x] += by; }
int main() {
  int *x, threadIdx = 2, last;
  cudaMalloc(&x, 1024);
  cap<<<4, 64>>>(x, INT_MAX);
  add<<<2, 64>>>(x, threadIdx);
  cudaMemcpy(&last, x + 127, 4, cudaMemcpyDeviceToHost);
  return last != 129;
}
"#;

#[test]
fn mul24_is_an_index_and_a_library_s_macro_names_no_parameter() {
    let sandbox = Sandbox::with(&[("main.cu", OLD_STYLE)]);
    assert_eq!(run(&sandbox.path("main.cu"), &[]).1["launches"], 1);
}

#[test]
fn a_body_stands_once_and_an_edit_of_it_reaches_both_forms() {
    let sandbox = Sandbox::with(&[("main.cu", OLD_STYLE)]);
    sandbox.run("compile main.cu --emit hip -o out").expect(0);
    let port = sandbox.read("out/main.hip");
    assert_eq!(port.matches("] += by;").count(), 1, "{port}");
    let edited = port.replace("] += by;", "] += 10 * by;").replace("last != 129", "last != 147");
    std::fs::write(sandbox.path("out/main.hip"), edited).unwrap();
    for (flag, launches) in [("-j1", 1), ("-DWP_NO_FUSION", 2)] {
        sandbox.run(&format!("run out/main.hip -I out/include --stats stats {flag}")).expect(0);
        assert_eq!(sandbox.json("stats")["launches"], launches);
    }
}

#[test]
fn fused_kernels_are_tuned_as_their_members_are() {
    let sandbox = Sandbox::with(&[("k.cu", include_str!("programs/fusion/chain_tuned.cu"))]);
    let fused = manifest(&mut sandbox.command("compile k.cu --arch gfx942 --emit hip,asm -o fused"));
    sandbox.run("compile k.cu --arch gfx942 --emit asm --disable-pass fuse -o apart").expect(0);
    let count = |folder: &str, kernel: &str, instruction: &str| {
        let assembly = sandbox.read(&format!("{folder}/k.gfx942.s"));
        let label = format!("_ZL{}{kernel}", kernel.len());
        let code = assembly.lines().skip_while(|line| !line.starts_with(&label));
        let code: Vec<_> = code.take_while(|line| !line.starts_with(".Lfunc_end")).collect();
        assert!(!code.is_empty(), "{folder} has no `{kernel}`");
        code.iter().filter(|line| line.trim_start().starts_with(instruction)).count()
    };
    assert_eq!([count("fused", "fused_scale_warp_sum", "ds_"), count("apart", "warp_sum", "ds_")], [1, 1]);
    assert!(count("fused", "fused_first_lanes_every_lane", "ds_") > 2);
    assert_eq!(count("fused", "fused_transpose_halve", "s_barrier"), 0);
    let tiled = &fused["files"][0]["groups"][2]["instructions"][0]["resources"];
    assert_eq!([&tiled["lds_bytes"], &tiled["max_block_threads"]], [32 * 33 * 4, 32]);
}

const CONFIGURABLE: &str = r#"
#include <cstdio>
#ifdef WIDE
typedef long number;
#else
typedef int number;
#endif
__global__ void count(number *x) { x[threadIdx.x] = threadIdx.x; }
__global__ void twice(number *x) { x[threadIdx.x] *= 2; }
int main() {
  number *x, last = 0;
  cudaMalloc(&x, 64 * sizeof(number));
  count<<<1, 64>>>(x);
#ifdef TRACE
  cudaMemcpy(&last, x + 63, sizeof last, cudaMemcpyDeviceToHost);
#endif
  twice<<<1, 64>>>(x);
  printf("%d ", int(last));
  cudaMemcpy(&last, x + 63, sizeof last, cudaMemcpyDeviceToHost);
  printf("%d\n", int(last));
}
"#;

#[test]
fn code_that_an_if_chooses_fuses_only_in_builds_that_choose_the_same() {
    let sandbox = Sandbox::with(&[("main.cu", CONFIGURABLE)]);
    sandbox.run("compile main.cu --emit hip -o out").expect(0);
    let builds = [("-DOTHER", "0 126\n", 1), ("-DWIDE", "0 126\n", 2), ("-DTRACE", "63 126\n", 2)];
    builds.into_par_iter().for_each(|(flag, expected, launches)| {
        let outcome =
            sandbox.run(&format!("run out/main.hip -I out/include --stats stats{flag} {flag}")).expect(0);
        assert_eq!(outcome.stdout, expected);
        assert_eq!(sandbox.json(&format!("stats{flag}"))["launches"], launches);
    });
}

#[test]
fn a_program_that_looks_into_its_graphs_keeps_their_nodes() {
    let text =
        format!("{OLD_STYLE}void count(cudaGraph_t graph, size_t *n) {{ cudaGraphGetNodes(graph, 0, n); }}");
    let sandbox = Sandbox::with(&[("main.cu", &text)]);
    let manifest = manifest(&mut sandbox.command("compile main.cu --stage graph -o out"));
    let reasons = reasons(&manifest["files"][0]);
    assert!(matches!(reasons[..], [(9, reason)] if reason.contains("`cudaGraphGetNodes`")), "{reasons:?}");
}

const TILED: &str = r#"
#include <cstdio>
#include "kernels.cuh"
int main() {
  int *x, *y, host[64];
  cudaMalloc(&x, sizeof host);
  cudaMalloc(&y, sizeof host);
  steps::number<<<4, 16>>>(x);
  steps::fetch<<<4, 16>>>(y, x);
  cudaMemcpy(host, y, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %d\n", host[0], host[31]);
}
"#;

const KERNELS: &str = r#"
#pragma once
#ifndef SHIFT
#define SHIFT 0
#endif
namespace steps {
__global__ void number(int *x) { x[blockIdx.x * 16 + threadIdx.x] = blockIdx.x * 16 + threadIdx.x; }
__global__ void fetch(int *y, const int *x) {
  int i = blockIdx.x * 16 + threadIdx.x;
  if (i < 32) y[i] = x[i + SHIFT];
}
}
"#;

#[test]
fn a_header_s_kernels_fuse_but_not_in_a_build_with_other_macros() {
    let sandbox = Sandbox::with(&[("main.cu", TILED), ("kernels.cuh", KERNELS)]);
    sandbox.run("compile main.cu --emit hip -o out").expect(0);
    for (define, printed, launches) in [("-DSHIFT=0", "0 31\n", 1), ("-DSHIFT=32", "32 63\n", 2)] {
        let outcome =
            sandbox.run(&format!("run out/main.hip -I out/include --stats stats -j1 {define}")).expect(0);
        assert_eq!(
            (outcome.stdout.as_str(), sandbox.json("stats")["launches"].as_u64()),
            (printed, Some(launches))
        );
    }
}

#[test]
fn a_group_that_would_lose_its_occupancy_is_split_again() {
    // Each kernel's shared memory leaves room for four wavefronts a SIMD, and that of all four for one.
    let kernel = |name: &str| {
        format!(
            "__global__ void {name}(float *x) {{ __shared__ float tile[1000]; int i = blockIdx.x * 64 + threadIdx.x;
               for (int k = threadIdx.x; k < 1000; k += 64) tile[k] = x[i] + k;
               __syncthreads(); x[i] = tile[int(x[i]) % 1000]; }}\n"
        )
    };
    let names = ["a", "b", "c", "d"];
    let launches = names.map(|name| format!("{name}<<<9, 64>>>(x);\n")).concat();
    let sandbox = Sandbox::with(&[(
        "k.cu",
        &format!("{}void f(float *x) {{\n{launches}}}\n", names.map(kernel).concat()),
    )]);
    let sizes = |manifest: &Value| {
        list(&manifest["files"][0]["groups"]).map(|it| list(&it["launches"]).count()).collect::<Vec<_>>()
    };
    assert_eq!(
        sizes(&manifest(&mut sandbox.command("compile k.cu --passes fuse --stage graph -o out"))),
        [4]
    );

    let measured = manifest(&mut sandbox.command("compile k.cu --passes fuse -o out"));
    assert!(sizes(&measured).iter().all(|&size| size < 4), "{measured:#}");
    let reasons = reasons(&measured["files"][0]);
    assert!(!reasons.is_empty() && reasons.iter().all(|it| it.1.contains("occupancy")), "{reasons:?}");
}

#[test]
fn a_group_s_record_starts_with_its_fused_kernel() {
    let sandbox = Sandbox::with(&[("main.cu", TILED), ("kernels.cuh", KERNELS)]);
    let manifest = manifest(&mut sandbox.command("compile main.cu -o out --dump-dir dumps"));
    let groups: Vec<_> = list(&manifest["files"]).flat_map(|file| list(&file["groups"])).collect();
    let &[group] = &groups[..] else { panic!("{groups:#?}") };
    let kernels: Vec<_> = list(&group["instructions"]).map(|it| it["kernel"].as_str().unwrap()).collect();
    assert_eq!(kernels, ["fused_number_fetch", "steps::number", "steps::fetch"]);
    assert_eq!(group["fused_kernel"], kernels[0]);
    let edge = &group["dependences"][0];
    assert_eq!(
        [&edge["kind"], &edge["subject"], &edge["from_group"]],
        ["read-after-write", "x", group["name"].as_str().unwrap()]
    );
    assert!(sandbox.read("dumps/main.cu/graph.dot").contains("fused_number_fetch"));

    let unfused = self::manifest(&mut sandbox.command("compile main.cu -o out --stage graph --passes none"));
    assert_eq!(list(&unfused["files"]).flat_map(|file| list(&file["groups"])).count(), 2);
}

#[test]
fn nvidia_s_targets_get_the_user_s_own_text_with_fusion_s_edits() {
    let sandbox = Sandbox::with(&[("main.cu", TILED), ("kernels.cuh", KERNELS)]);
    let manifest = manifest(&mut sandbox.command("compile main.cu --arch sm_90 --emit hip -o out"));
    assert!(list(&manifest["files"]).any(|file| file["output"] == "main.cu"), "{manifest:#}");
    common::assert_snapshot("fusion", "cuda_header", &sandbox.read("out/include/kernels.cuh"));
    assert!(
        sandbox.path("out/include/waveport/fusion_check.h").exists()
            && !sandbox.path("out/main.hip").exists()
    );
    assert_eq!(sandbox.json("out/compile_commands.json")[0]["arguments"][0], "nvcc");
    common::assert_snapshot("fusion", "cuda", &sandbox.read("out/main.cu"));
}
