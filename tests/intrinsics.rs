//! The tables of intrinsics against their headers, and inline PTX across files.

mod common;

use common::{Outcome, Sandbox, repository, stock_clang};
use rayon::prelude::*;
use std::collections::BTreeMap;

#[test]
fn each_header_alone_declares_its_names_in_cpp11() {
    let read =
        |name| std::fs::read_to_string(repository().join("crates/port/src/tables").join(name)).unwrap();
    let rows = read("intrinsics.tsv") + &read("float16.tsv");
    let mut checks = BTreeMap::<_, String>::new();
    for row in rows.lines().map(|row| row.split('\t').collect::<Vec<_>>()) {
        if let [_, name, header] = row[..] {
            // A using-declaration accepts any kind of name, as long as it is declared.
            *checks.entry(header).or_default() +=
                &format!("#ifndef {name}\nnamespace n {{ using ::{name}; }}\n#endif\n");
        }
    }
    assert!(checks.contains_key("waveport/simd.h") && checks.contains_key("waveport/fp8.h"));
    checks.par_iter().for_each(|(header, check)| {
        let sandbox = Sandbox::with(&[("names.hip", &format!("#include <{header}>\n{check}"))]);
        let mut clang = stock_clang("gfx1100");
        clang
            .args(["--cuda-device-only", "-fsyntax-only", "-std=c++11", "-I", "include"])
            .current_dir(repository());
        Outcome::of(clang.arg(sandbox.path("names.hip"))).expect(0);
    });
}

#[test]
fn a_test_for_global_memory_is_refused_beside_constants() {
    let sandbox = Sandbox::with(&[
        ("test.cuh", "__device__ bool f(int *p) { return __isGlobal(p); }\n"),
        ("plain.cu", "#include \"test.cuh\"\n"),
        ("constant.cu", "#include \"test.cuh\"\n__constant__ int table[4];\n"),
    ]);
    sandbox.run("compile plain.cu -o plain --emit hip --passes none").expect(0);
    let stderr = sandbox.run("compile constant.cu -o constant --emit hip --passes none").expect(1).stderr;
    assert!(stderr.contains("error[unsupported-api]") && stderr.contains("test.cuh:1:36"), "{stderr}");
}

#[test]
fn one_value_in_braces_is_refused_for_a_vector_that_stays_hips() {
    let sandbox = Sandbox::with(&[
        ("option.cu", "VECTOR v{1};\n"),
        ("pasted.cu", "#define V(T) T##4\nV(float) v{1};\n"),
    ]);
    sandbox.run("compile option.cu -DVECTOR=int -o out --emit hip --passes none").expect(0);
    for input in ["option.cu -DVECTOR=int4", "pasted.cu"] {
        let stderr =
            sandbox.run(&format!("compile {input} -o out --emit hip --passes none")).expect(1).stderr;
        assert!(stderr.contains("error[hidden-by-macro]"), "{stderr}");
    }
}

/// gfx90a's own instruction would lose the update in the host's memory.
#[test]
fn atomics_on_memory_of_any_kind_compare_and_swap() {
    let kernel = "__global__ void k(unsigned long long *p, int *q) {
        atomicOr_system(p + threadIdx.x, 2ull);
        __nv_atomic_fetch_or(q + threadIdx.x, 2, __NV_ATOMIC_RELAXED);
    }";
    let sandbox = Sandbox::with(&[("a.cu", kernel)]);
    sandbox.run("compile a.cu -o out --arch gfx90a --emit asm").expect(0);
    let assembly = sandbox.read("out/a.gfx90a.s");
    assert!(
        assembly.contains("global_atomic_cmpswap") && !assembly.contains("global_atomic_or"),
        "{assembly}"
    );
}

#[test]
fn a_launch_that_only_amd_refuses_stops_the_program() {
    let program = "__global__ void k() {}
        int main(int, char **words) {
            cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000);
            if (*words[1] == 'g') k<<<4200000, 1024>>>();
            if (*words[1] == 's') k<<<1, 32, 100000>>>();
            if (*words[1] == 'a') cudaLaunchKernel(k, 4200000, 1024, nullptr);
            if (*words[1] == 'c') cudaLaunchCooperativeKernel(k, 264, 1024, nullptr);
        }";
    let sandbox = Sandbox::with(&[("a.cu", program)]);
    for (case, cause) in
        [("grid", "2^32"), ("shared", "more shared"), ("api", "2^32"), ("cooperative", "cooperative")]
    {
        let stderr = sandbox.run(&format!("run a.cu -- {case}")).expect(1).stderr;
        assert!(stderr.contains("error: CUDA takes this launch") && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn ptx_is_built_from_the_macros_of_included_headers() {
    let sandbox = Sandbox::with(&[
        ("text.h", "#pragma once\n#define QUOTE(x) #x\n#define WIDTH \".b32\"\n"),
        (
            "ops.h",
            "#ifndef OPS_H\n#define OPS_H\n#include \"text.h\"\n\
            #define OP(op, x) asm(QUOTE(op) WIDTH \" %0, %1;\" : \"=r\"(x) : \"r\"(warpSize))\n\
            __device__ inline int flipped(int x) { asm(\"not\" WIDTH \" %0, %0;\" : \"+r\"(x)); return x; }\n#endif\n",
        ),
        (
            "main.cu",
            "#include <cstdio>\n#include \"ops.h\"\n\
            __global__ void k() { int a, b; OP(brev, a); OP(clz, b); printf(\"%x %d %d\", a, b, flipped(5)); }\n\
            int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n",
        ),
    ]);
    assert_eq!(sandbox.run("run main.cu").expect(0).stdout, "4000000 26 -6");
}

#[test]
fn a_use_that_cannot_be_seen_does_not_build() {
    let sandbox = Sandbox::with(&[
        ("ops.h", "#define OP(op, x) asm(#op \".b32 %0, %0;\" : \"+r\"(x))\n"),
        ("user.h", "__global__ void k(int *p) { OP(not, *p); }\n"),
        ("main.cu", "#include \"ops.h\"\n#include \"user.h\"\n"),
    ]);
    let errors = sandbox.run("compile main.cu -o out").expect(1).stderr;
    assert!(errors.contains("waveport expands each use of OP that it can see"), "{errors}");
}
