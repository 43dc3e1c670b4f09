//! Vector types and CUDA's libraries, where more than one file or a finding is involved.

mod common;

use common::{Outcome, Sandbox, repository, tool};
use std::process::Command;

fn findings(sandbox: &Sandbox) -> Vec<String> {
    let manifest = sandbox.json("out/manifest.json");
    let findings = manifest["findings"].as_array().unwrap().iter();
    findings.map(|it| format!("{} {} {}", it["line"], it["severity"], it["id"]).replace('"', "")).collect()
}

#[test]
fn files_that_share_a_vector_type_agree_on_it() {
    let main = "#include <cstdio>\n#include \"shared.h\"\nfloat2 negated(float2);\n\
        int main() { Complex z = negated(square(make_float2(1, 2))); printf(\"%g %g\", z.x, z.y); }";
    let square = "#include \"shared.h\"\n\
        static Complex operator*(Complex a, Complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }\n\
        Complex square(Complex z) { return z * z; }";
    let sandbox = Sandbox::with(&[
        ("shared.h", "#include <cuda_runtime.h>\ntypedef float2 Complex;\nComplex square(Complex);"),
        ("main.cpp", main),
        ("square.cu", square),
        ("negated.cu", "float2 negated(float2 z) { return {-z.x, -z.y}; }"),
    ]);
    assert_eq!(sandbox.run("run main.cpp square.cu negated.cu").expect(0).stdout, "3 -4");
}

#[test]
fn another_program_keeps_hips_vector_types() {
    let sandbox = Sandbox::with(&[
        ("in/common.h", "int helper();"),
        ("in/a.cu", "#include \"common.h\"\nfloat2 operator*(float2, float2);\nint main() {}"),
        ("in/b.cu", "#include \"common.h\"\nfloat2 z;\nint main() {}"),
    ]);
    sandbox.run("compile in -o out --emit hip").expect(0);
    assert!(sandbox.read("out/a.hip").contains("wp_float2 operator*"));
    assert_eq!(
        sandbox.read("out/b.hip"),
        "#include <hip/hip_runtime.h>\n#include \"common.h\"\nfloat2 z;\nint main() {}"
    );
}

#[test]
fn cublas_takes_complex_numbers_that_have_the_programs_operators() {
    let source = "#include <cublas_v2.h>\n\
        #if CUBLAS_VERSION < 12000 || !defined(CUBLAS_API_H_)\n#error\n#endif\n\
        cuComplex operator*(cuComplex a, cuComplex b) { return cuCmulf(a, b); }\n\
        cublasStatus_t f(cublasHandle_t h, cuComplex *x, cuDoubleComplex *z, const __half *s, __half *m) {\n\
          const cuComplex scale = x[0] * x[1];\n\
          cublasCscal(h, 4, &scale, x, 1);\n\
          cublasZcopy(h, 4, z, 1, z + 4, 1);\n\
          cublasHgemm(h, CUBLAS_OP_N, CUBLAS_OP_T, 1, 1, 1, s, m, 1, m, 1, s, m, 1);\n\
          return cublasGemmEx(h, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, s, m, CUDA_R_16F, 1, m, CUDA_R_16F, 1, s, m,\n\
                              CUDA_R_16F, 1, CUBLAS_COMPUTE_16F, CUBLAS_GEMM_DEFAULT_TENSOR_OP);\n}";
    let sandbox = Sandbox::with(&[("blas.cu", source)]);
    sandbox.run("compile blas.cu -o out").expect(0);
    assert_eq!(findings(&sandbox), [""; 0]);
    assert!(
        sandbox
            .read("out/blas.hip")
            .contains("wp_taking_plain(hipblasCscal)(h, 4, &scale, x, 1);\nhipblasZcopy(h")
    );
}

#[test]
fn nvtx_needs_no_library_but_reaches_one_that_is_there() {
    let program = "#include <nvtx3/nvToolsExt.h>\n#include <cstdio>\nint main() {\n\
        nvtxEventAttributes_t event = {0};\n\
        event.messageType = NVTX_MESSAGE_TYPE_ASCII;\nevent.message.ascii = \"inner\";\n\
        nvtxRangePush(\"outer\");\nnvtxRangePushEx(&event);\nnvtxRangePop();\nprintf(\"done\");\n}";
    let profiler =
        "#include <cstdio>\nextern \"C\" int roctxRangePushA(const char *name) { return puts(name); }";
    let sandbox = Sandbox::with(&[("main.cu", program), ("profiler.cpp", profiler)]);
    assert_eq!(sandbox.run("run main.cu").expect(0).stdout, "done");
    assert_eq!(sandbox.run("run main.cu profiler.cpp").expect(0).stdout, "outer\ninner\ndone");
}

#[test]
fn libraries_are_renamed_and_their_gaps_reported() {
    let source = "#include <curand_kernel.h>\n#include <thrust/system/cuda/execution_policy.h>\n#include <nccl.h>\n\
        #include <cuda/barrier>\n\
        void f(curandState *s, cufftHandle p) { curand_init(1, 2, 0, s); cufftExecC2C(p, x, x, CUFFT_INVERSE); }\n\
        void g() { cusolverDnSpotrf(); cusparseSpMV(); cublasSgemm_v2(); cublasSgemmEx(); }\n";
    let expected = "#include <hip/hip_runtime.h>\n\
        #include <hiprand/hiprand_kernel.h>\n#include <thrust/system/hip/execution_policy.h>\n#include <rccl/rccl.h>\n\
        #include <cuda/barrier>\n\
        void f(hiprandState *s, hipfftHandle p) { hiprand_init(1, 2, 0, s); hipfftExecC2C(p, x, x, HIPFFT_BACKWARD); }\n\
        void g() { hipsolverDnSpotrf(); hipsparseSpMV(); hipblasSgemm(); cublasSgemmEx(); }\n";
    let sandbox = Sandbox::with(&[("a.cu", source)]);
    sandbox.run("compile a.cu -o out --emit hip").expect(1);
    assert_eq!(sandbox.read("out/a.hip"), expected);
    for finding in ["4 error unsupported-header", "5 error random-sequence", "6 error unsupported-api"] {
        assert!(findings(&sandbox).contains(&finding.to_owned()), "{:?}", findings(&sandbox));
    }
}

#[test]
fn a_wide_tile_is_reported_where_its_size_is_a_constant() {
    let source = "#include <cooperative_groups.h>\nusing namespace cooperative_groups;\nconstexpr int wide = 64;\n\
        __global__ void k() { tiled_partition<wide>(this_thread_block()).sync(); }";
    let sandbox = Sandbox::with(&[("a.cu", source)]);
    sandbox.run("compile a.cu -o out").expect(1);
    assert_eq!(findings(&sandbox), ["4 error unsupported-api"]);
}

#[test]
fn shared_headers_can_pull_the_support_headers_into_host_code() {
    let include = |names: &str| {
        names.split(' ').map(|name| format!("#include <waveport/{name}.h>\n")).collect::<String>()
    };
    let layout = "_Static_assert(sizeof(wp_float3) == 12 && _Alignof(wp_double4) == 16, \"\");";
    let sandbox = Sandbox::with(&[
        ("a.c", &(include("vector_types nvtx groups") + layout)),
        (
            "a.cpp",
            &(include("vector_types nvtx group_collectives group_memcpy cub_namespace cuda_std") + layout),
        ),
    ]);
    for (file, language) in [("a.c", "c"), ("a.cpp", "c++")] {
        let mut clang = Command::new(tool("clang"));
        clang.args(["-fsyntax-only", "-Wall", "-Werror", "-I"]).arg(repository().join("include"));
        Outcome::of(clang.args(["-x", language]).arg(sandbox.path(file))).expect(0);
    }
}
