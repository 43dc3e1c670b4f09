//! Vector types and CUDA's libraries, where more than one file or a finding is involved.

mod common;

use common::{Outcome, Sandbox, repository, stock_clang, tool, waveport};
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
            .contains("wp_taking_plain(wp_cublasCscal)(h, 4, &scale, x, 1);\nwp_cublasZcopy(h")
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
        #include <cuda/ptx>\n\
        void f(curandState *s, cufftHandle p) { curand_poisson(s, 4); curand_poisson(s, 99); cufftExecC2C(p, x, x, CUFFT_INVERSE); }\n\
        void g() { cusolverDnSpotrf(); cusparseSpMV(); cublasSgemm_v2(); cublasCopyEx(); }\n";
    let expected = "#include <hip/hip_runtime.h>\n#include <waveport/random_stand_ins.h>\n\
        #include <waveport/random.h>\n#include <thrust/system/hip/execution_policy.h>\n#include <rccl/rccl.h>\n\
        #include <cuda/ptx>\n\
        void f(wp_curandState *s, wp_cufftHandle p) { wp_curand_poisson(s, 4); wp_curand_poisson(s, 99); wp_cufftExecC2C(p, x, x, HIPFFT_BACKWARD); }\n\
        void g() { wp_cusolverDnSpotrf(); wp_cusparseSpMV(); wp_cublasSgemm(); cublasCopyEx(); }\n";
    let sandbox = Sandbox::with(&[("a.cu", source)]);
    sandbox.run("compile a.cu -o out --emit hip").expect(1);
    assert_eq!(sandbox.read("out/a.hip"), expected);
    for finding in ["4 error unsupported-header", "5 error random-sequence", "6 error unsupported-api"] {
        assert!(findings(&sandbox).contains(&finding.to_owned()), "{:?}", findings(&sandbox));
    }
    assert_eq!(findings(&sandbox).iter().filter(|finding| finding.ends_with("random-sequence")).count(), 1);
}

#[test]
fn the_stand_ins_for_unpublished_generators_have_the_right_distributions() {
    let program = repository().join("tests/programs/libraries/random_stand_ins.cu");
    let refused = Outcome::of(waveport().arg("check").arg(&program)).expect(1);
    assert!(refused.stderr.contains("random-sequence"), "{}", refused.stderr);
    Outcome::of(waveport().args(["run", "--allow", "random-sequence"]).arg(&program)).expect(0);
}

#[test]
fn what_the_port_or_the_cpu_device_cannot_do_stops_the_program() {
    let program = repository().join("tests/programs/libraries/stops.cu");
    for (case, message) in [
        ("lacking", "`hipblasSrotmg` is not implemented"),
        ("overrun", "stops.cu:22"),
        ("pivots", "getrsBatched without pivots"),
        ("sobol", "reads past the 1111 dimensions"),
        ("capture", "while a non-blocking stream is being captured"),
        ("generator", "for this type of generator"),
        ("transform", "a transform with an empty axis"),
        ("orphans", "frees the buffers of a context that ends"),
        ("released", "frees the buffers of a context that ends"),
        ("inherited", "that a capture or a clone has made"),
    ] {
        let said = Outcome::of(waveport().arg("run").arg(&program).args(["--", case])).expect(1).stderr;
        assert!(said.contains(message), "{case}: {said}");
    }
}

/// Builds a C program with the support headers, and with `library` in place of ROCm's.
fn with_mock_library(program: &str, library: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("main.c", program), ("library.c", library)]);
    let mut clang = Command::new(tool("clang"));
    clang.args(["-x", "c", "-O1", "-w", "-D__HIP_PLATFORM_AMD__", "-I"]).arg(repository().join("include"));
    clang.arg(format!("-I{}/include", tool("ROCm"))).args(["main.c", "library.c", "-o", "main"]);
    clang.args(["-ffunction-sections", "-Wl,--gc-sections"]);
    Outcome::of(clang.current_dir(sandbox.path(""))).expect(0);
    sandbox
}

#[test]
fn a_call_that_only_nvidias_library_supports_stops_the_program() {
    let program = "#include <waveport/blas.h>\n#include <waveport/sparse.h>
        int main(int count, char **arguments) {
            if (count == 1) wp_cusparseSetStream(0, 0);
            wp_cublasGemmEx((hipblasHandle_t)arguments, WP_CUBLAS_OP_N, WP_CUBLAS_OP_N, 1, 1, 1, 0, 0, HIP_R_16BF, 1, 0, HIP_R_16BF,
                            1, 0, 0, HIP_R_32F, 1, WP_CUBLAS_COMPUTE_32F, WP_CUBLAS_GEMM_DEFAULT);
        }";
    // These are each library's "not supported".
    let library = "int hipsparseSetStream() { return 10; }\nint hipblasGemmEx_v2() { return 7; }";
    let sandbox = with_mock_library(program, library);
    for (arguments, routine) in [(&[][..], "hipsparseSetStream"), (&["gemm"], "GemmEx with these types")] {
        let said = Outcome::of(Command::new(sandbox.path("main")).args(arguments)).expect(1).stderr;
        assert!(said.contains(routine), "{said}");
    }
}

/// The library answers as ROCm 6.2 does, where the CPU device answers as CUDA.
#[test]
fn what_rocm_6_2_cannot_do_with_a_capture_stops_the_program() {
    let program = "#include <waveport/last_error.h>
        int main(int count, char **arguments) {
            hipGraph_t graph;
            const hipStream_t stream = (hipStream_t)arguments;
            if (count == 1) hipStreamEndCapture(stream, &graph);
            else hipStreamWaitEvent(stream, (hipEvent_t)arguments, 1);
        }";
    let others = "GetDevice GetLastError StreamGetDevice StreamGetFlags StreamGetPriority StreamQuery ThreadExchangeStreamCaptureMode";
    let mut library = String::from(
        r#"int hipStreamEndCapture() { return 901; }
        int hipStreamWaitEvent() { return 1; }
        int hipStreamIsCapturing(void *stream, int *status) { return *status = 2, 0; }
        const char *hipGetErrorString() { return ""; }"#,
    );
    library.extend(others.split(' ').map(|name| format!("int hip{name}() {{ return 0; }}\n")));
    let sandbox = with_mock_library(program, &library);
    for (arguments, cause) in
        [(&[][..], "HIP cannot use its stream again"), (&["wait"], "recorded outside a capture")]
    {
        let said = Outcome::of(Command::new(sandbox.path("main")).args(arguments)).expect(1).stderr;
        assert!(said.contains(cause), "{said}");
    }
}

/// CUDA 13 has no references to record, so the offset is the one that CUDA 11's manual describes.
#[test]
fn a_reference_starts_at_the_aligned_address_before_its_memory() {
    let program = r#"#include <cstdio>
        texture<int> line;
        __device__ int before[3], variable[4] = {7};
        __global__ void show(size_t offset) { printf("%d ", tex1Dfetch(line, offset / sizeof(int)) + before[0]); }
        int main() {
            int *numbers;
            size_t offset;
            cudaMallocManaged(&numbers, 1024), numbers[130] = 5;
            printf("%d ", cudaBindTexture(nullptr, line, numbers + 130, 4));
            cudaBindTexture(&offset, line, numbers + 130, 4), printf("%zu ", offset), show<<<1, 1>>>(offset);
            cudaGetSymbolAddress((void **)&numbers, variable), cudaBindTexture(nullptr, line, numbers, 16), show<<<1, 1>>>(0);
            cudaDeviceSynchronize();
        }"#;
    assert_eq!(Sandbox::with(&[("a.cu", program)]).run("run a.cu").expect(0).stdout, "1 8 5 7 ");
}

#[test]
fn looking_up_a_function_of_the_driver_by_its_name_is_refused() {
    let source =
        "#include <cuda.h>\nvoid find(void **out) { cuGetProcAddress(\"cuInit\", out, 12000, 0, 0); }\n";
    let sandbox = Sandbox::with(&[("a.cpp", source)]);
    let said = sandbox.run("compile a.cpp -o out --emit hip").expect(1).stderr;
    assert!(said.contains("HIP knows none of CUDA's names"), "{said}");
    assert_eq!(findings(&sandbox), ["2 error unsupported-api"]);
}

#[test]
fn memory_that_has_no_address_yet_is_cleared() {
    let program = "#include <waveport/driver.h>
        int main() {
            hipMemGenericAllocationHandle_t handle;
            const hipMemAllocationProp properties = {.location = {hipMemLocationTypeDevice, 0}};
            return wp_memCreate(&handle, 4096, &properties, 0);
        }";
    let steps = "MemCreate MemAddressReserve MemMap MemSetAccess MemsetAsync StreamSynchronize MemUnmap MemAddressFree";
    let others = "GetDevice SetDevice MemGetInfo StreamIsCapturing StreamCreateWithFlags";
    let mut library = String::from("#include <stdio.h>\n");
    library.extend(
        steps.split(' ').map(|name| format!("int hip{name}() {{ return printf(\"{name} \"), 0; }}\n")),
    );
    library.extend(others.split(' ').map(|name| format!("int hip{name}() {{ return 0; }}\n")));
    let sandbox = with_mock_library(program, &library);
    assert_eq!(Outcome::of(&mut Command::new(sandbox.path("main"))).expect(0).stdout.trim_end(), steps);
}

#[test]
fn a_parent_kernel_behind_work_that_waits_for_the_host_stops_the_program() {
    let program = "#include <cuda.h>
        __global__ void child() {}
        __global__ void parent() { child<<<1, 1>>>(); }
        int main() {
            unsigned *flag;
            cudaMallocHost(&flag, 4), *flag = 0;
            cuStreamWaitValue32(0, CUdeviceptr(flag), 1, CU_STREAM_WAIT_VALUE_EQ);
            parent<<<1, 1>>>();
            *flag = 1;
        }";
    let outcome = Sandbox::with(&[("a.cu", program)]).run("run a.cu -DWP_MOST_SECONDS_BEFORE_PARENT=0");
    let said = outcome.expect(1).stderr;
    assert!(said.contains("the work before it does not end"), "{said}");
}

#[test]
fn a_program_stops_where_a_reset_would_have_restored_a_variable_that_has_no_name() {
    let program = repository().join("tests/programs/libraries/resets.cu");
    for case in ["STATIC_LOCAL", "TEMPLATE", "MIXED_MACRO"] {
        let outcome = Outcome::of(waveport().arg("run").arg(&program).args(["-D", case])).expect(1);
        assert!(outcome.stderr.contains("their initial values again"), "{}", outcome.stderr);
        assert_eq!(outcome.stdout.lines().count(), 2);
    }
}

#[test]
fn the_drivers_errors_are_hidden_only_where_a_file_may_ask_for_the_last_one() {
    let sandbox = Sandbox::with(&[("a.cpp", "#include <cuda.h>\nint main() { return cuInit(0); }\n")]);
    sandbox.run("compile a.cpp -o whole --emit hip").expect(0);
    sandbox.run("compile a.cpp -o part --emit hip --merge").expect(0);
    assert!(sandbox.read("whole/a.cpp").contains("return hipInit(0);"));
    assert!(sandbox.read("part/a.cpp").contains("return WP_DRIVER(hipInit(0));"));
    assert!(sandbox.run("hipify a.cpp").expect(0).stdout.contains("return WP_DRIVER(hipInit(0));"));
}

#[test]
fn c_files_call_the_libraries_and_keep_their_errors() {
    let folder = repository().join("tests/programs/libraries/with_c");
    let printed = Outcome::of(waveport().arg("run").arg(&folder)).expect(0).stdout;
    assert_eq!(printed, std::fs::read_to_string(folder.join("printed.txt")).unwrap());
}

#[test]
fn verify_compares_what_a_library_wrote() {
    let program = "#include <cublas_v2.h>\n#include <nvml.h>\n#include <omp.h>\nint main() {\n\
        cublasHandle_t handle;\nfloat *x, two = 2;\ncublasCreate(&handle), cudaMallocManaged(&x, 4), *x = 3;\n\
        cublasSscal(handle, 1, &two, x, 1), cudaDeviceSynchronize();\n\
        nvmlDevice_t device;\nnvmlMemory_t memory = {};\nunsigned power;\n\
        nvmlInit(), nvmlDeviceGetHandleByIndex(0, &device), nvmlDeviceGetMemoryInfo(device, &memory);\n\
        const bool has_no_sensor = nvmlDeviceGetPowerUsage(device, &power) == NVML_ERROR_NOT_SUPPORTED;\n\
        const bool is_alone = omp_get_max_threads() == 1 && omp_get_wtime() > 0;\n\
        return *x == 6 && memory.total > 0 && has_no_sensor && is_alone ? 0 : 3;\n}";
    let sandbox = Sandbox::with(&[("main.cu", program)]);
    sandbox.run("run main.cu").expect(0);
    sandbox.run("verify main.cu").expect(0);
}

/// clang marks an atomic that it takes to stay in the device's own memory, and then picks instructions that need that.
#[test]
fn atomics_that_the_bus_lacks_may_reach_managed_and_pinned_memory() {
    let source = "__global__ void k(unsigned *u, unsigned long long *l, double *d, float *f) {\n\
        atomicInc(u, 5), atomicDec_block(u + 1, 5), atomicAnd(u + 2, 1u), atomicMax(l, 1ull), atomicOr_system(l + 1, 1ull);\n\
        atomicAdd(d, 2.0), atomicAdd(f, 2.f);\n}";
    let sandbox = Sandbox::with(&[("a.cu", source)]);
    sandbox.run("compile a.cu -o out --emit hip --passes none").expect(0);
    let mut clang = stock_clang("gfx90a");
    clang.args(["--cuda-device-only", "-O3", "-S", "-o-", "-I"]).arg(sandbox.path("out/include"));
    let assembly = Outcome::of(clang.arg(sandbox.path("out/a.hip"))).expect(0).stdout;
    let atomics: Vec<_> = assembly.split_whitespace().filter(|word| word.contains("_atomic_")).collect();
    assert!(atomics.len() >= 7 && atomics.iter().all(|name| name.contains("cmpswap")), "{atomics:?}");
}

#[test]
fn a_code_object_has_the_version_that_rocm_6_0_loads() {
    let sandbox = Sandbox::with(&[("a.cu", "__global__ void k() {}")]);
    sandbox.run("compile a.cu -o out").expect(0);
    // ELF's header counts the versions from 2.
    let abi_version = std::fs::read(sandbox.path("out/a.gfx942.hsaco")).unwrap()[8];
    assert_eq!(abi_version + 2, 5);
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

#[test]
fn a_conversion_that_differs_inside_thrust_is_refused() {
    let program = "#include <thrust/device_ptr.h>
        #include <thrust/generate.h>
        struct Level { __device__ float operator()() const { return threadIdx.x - 5.5f; } };
        void quantise(thrust::device_ptr<unsigned char> out) {
            thrust::generate(out, out + 8, Level());
        }";
    let said = Sandbox::with(&[("a.cu", program)]).run("compile a.cu -o out --emit hip").expect(1).stderr;
    assert!(said.contains("converts floating-point numbers to an unsigned type"), "{said}");
    assert!(said.contains("a.cu:5:"), "{said}");
}

/// On an H200, nvcc's code gives the left operand for this product.
#[test]
fn a_product_of_the_standard_librarys_complex_numbers_is_refused_in_device_code() {
    let program = "#include <complex>\n__global__ void square(std::complex<float> *z) { *z = *z * *z; }";
    let said = Sandbox::with(&[("a.cu", program)]).run("compile a.cu -o out --std c++20").expect(1).stderr;
    assert!(said.contains("use `cuda::std::complex`"), "{said}");
}

#[test]
fn a_sort_by_some_bits_of_floats_stops_the_program() {
    let program = "#include <cub/device/device_radix_sort.cuh>
        int main() { float *keys = 0; size_t bytes; cub::DeviceRadixSort::SortKeys(0, bytes, keys, keys, 9, 8); }";
    let said = Sandbox::with(&[("a.cu", program)]).run("run a.cu").expect(1).stderr;
    assert!(said.contains("by only some of their bits"), "{said}");
}
