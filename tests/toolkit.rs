//! Projects build by their own Makefile or CMake, with `waveport toolkit` in place of CUDA.

mod common;

use common::{Outcome, Sandbox, repository, stock_clang, tree, waveport};
use rayon::prelude::*;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// What `tests/toolkit/project` prints on an NVIDIA H200, but for the release of CUDA.
const EXPECTED: &str = "sum 4032 64 7\nplace src/total.cu:37\narchitecture 750, CUDA 12080\nparallel 3020165\n\
                        host types -3 1.00098 1.00781\n";

static FOR_CPU: LazyLock<PathBuf> = LazyLock::new(|| toolkit("cpu"));
static FOR_AMD: LazyLock<PathBuf> = LazyLock::new(|| toolkit("amd"));

fn toolkit(device: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("toolkit-{device}"));
    Outcome::of(waveport().arg("toolkit").arg(&root).args(["--device", device])).expect(0);
    root
}

/// Runs a shell command in the sandbox, with the toolkit in its environment.
fn shell(sandbox: &Sandbox, toolkit: &Path, command: &str) -> Outcome {
    let mut path = OsString::from(toolkit.join("bin:"));
    path.push(std::env::var_os("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-ec", command]).current_dir(sandbox.path("")).env("CUDA_HOME", toolkit).env("PATH", path);
    Outcome::of(shell.envs(waveport().get_envs().filter_map(|(name, value)| Some((name, value?)))))
}

fn copy_of(folder: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    tree(&repository().join("tests/toolkit").join(folder))
        .iter()
        .for_each(|(name, bytes)| sandbox.write(name, bytes));
    sandbox
}

fn project() -> Sandbox {
    copy_of("project")
}

#[test]
fn a_makefile_builds_a_program_that_runs_on_the_cpu_device() {
    let sandbox = project();
    let sources = tree(&sandbox.path("src"));
    assert_eq!(shell(&sandbox, &FOR_CPU, "make -s; ./program").expect(0).stdout, EXPECTED);
    let rule = sandbox.read("total.d");
    assert!(
        rule.starts_with("total.o : src/total.cu \\\n    include/field.h")
            && rule.contains("\ninclude/field.h:\n"),
        "{rule}"
    );
    assert_eq!(tree(&sandbox.path("src")), sources);

    let undefined = shell(&sandbox, &FOR_CPU, "nvcc -dlink total.o").expect(1).stderr;
    assert!(undefined.contains("undefined") && undefined.contains("scaled(float)"), "{undefined}");
}

#[test]
fn cmake_builds_a_shared_library_with_separable_compilation() {
    let command = "cmake -G Ninja -B build >&2; ninja -j1 -C build >&2; build/program";
    assert_eq!(shell(&project(), &FOR_CPU, command).expect(0).stdout, EXPECTED);
}

#[test]
fn an_executable_for_amd_holds_a_code_object_and_needs_hips_runtime() {
    let sandbox = project();
    shell(&sandbox, &FOR_AMD, "make -s").expect(0);
    let program = std::fs::read(sandbox.path("program")).unwrap();
    for text in ["hipv4-amdgcn-amd-amdhsa--gfx942", "amdhsa.kernels", "libamdhip64.so"] {
        assert!(memchr::memmem::find(&program, text.as_bytes()).is_some(), "{text}");
    }
}

#[test]
fn the_code_that_the_passes_have_measured_is_not_compiled_again() {
    let source = "template <int N> __global__ void k(float *p) {
        float x = p[threadIdx.x];
        _Pragma(\"unroll\") for (int i = 0; i < 800; i++) x = x * x * p[1] + N;
        if (x < 0) printf(\"%s\", __FILE__);
        p[threadIdx.x] = x + __shfl_down_sync(~0u, x, 1);
    }
    void start(float *p) { k<1><<<1, 64>>>(p), k<2><<<1, 64>>>(p); }";
    let sandbox = Sandbox::with(&[("own_name.cu", &format!("#include <cstdio>\n{source}"))]);
    shell(&sandbox, &FOR_AMD, "WAVEPORT_CACHE_DIR=cache nvcc -cubin own_name.cu").expect(0);
    let stats = sandbox.run("cache stats --cache-dir cache --format json").expect(0).stdout;
    let pieces = &serde_json::from_str::<serde_json::Value>(&stats).unwrap()["kernels"];
    assert_eq!([&pieces["hits"], &pieces["misses"]], [0, 2]);
    let image = std::fs::read(sandbox.path("own_name.cubin")).unwrap();
    assert!(memchr::memmem::find(&image, b"own_name.cu\0").is_some());
}

#[test]
fn a_program_for_amd_links_with_a_shared_library_that_alone_names_the_runtime() {
    let library =
        "#include <cuda_runtime.h>\nint count(void) { int n = 0; cudaGetDeviceCount(&n); return n; }\n";
    let sandbox = Sandbox::with(&[
        ("count.c", library),
        ("main.c", "int count(void);\nint main(void) { return count(); }\n"),
    ]);
    let advice = Outcome::of(waveport().arg("toolkit").arg(&*FOR_AMD)).expect(0).stderr;
    let exports = advice.lines().filter(|line| line.contains("export ")).collect::<Vec<_>>().join("\n");
    let build = "gcc -shared -fPIC -I$CUDA_HOME/include count.c -L$CUDA_HOME/lib64 -lcudart -o libcount.so\n\
                 gcc main.c libcount.so";
    shell(&sandbox, &FOR_AMD, &format!("{exports}\n{build}")).expect(0);
}

#[test]
fn files_that_are_compiled_apart_agree() {
    let sandbox = copy_of("apart");
    assert_eq!(shell(&sandbox, &FOR_CPU, "make -s; ./program").expect(0).stdout, sandbox.read("expected"));
}

/// Each program has its further options and files on a line that starts with `// nvcc:`.
#[test]
fn what_nvcc_accepts_prints_what_it_does_on_nvidias_gpus() {
    let sandbox = copy_of("accepted");
    let programs = tree(&sandbox.path(""));
    let names: Vec<_> = programs.keys().filter_map(|name| name.strip_suffix(".expected")).collect();
    assert!(!names.is_empty());
    names.into_par_iter().for_each(|name| {
        let source = sandbox.read(&format!("{name}.cu"));
        let flags = source.lines().find_map(|line| line.strip_prefix("// nvcc:")).unwrap_or_default();
        let command = format!("nvcc -arch=sm_90 -O3 {name}.cu {flags} -o {name}; ./{name}");
        let printed = shell(&sandbox, &FOR_CPU, &command).expect(0).stdout;
        assert_eq!(printed, sandbox.read(&format!("{name}.expected")), "{name}");
    });
}

#[test]
fn a_launch_before_hipcc_has_registered_its_kernel_stops_the_program() {
    let early = "__global__ void nothing() {}\nint early = (nothing<<<1, 1>>>(), 0);\nint main() {}\n";
    let sandbox = Sandbox::with(&[("early.cu", early)]);
    sandbox.run("compile early.cu -o out --emit hip").expect(0);
    shell(&sandbox, &FOR_CPU, "nvcc -cubin early.cu").expect(0);
    let mut clang = stock_clang("gfx942");
    clang.current_dir(sandbox.path("")).args(["-Iout/include", "--cuda-host-only", "-c", "out/early.hip"]);
    Outcome::of(clang.args(["-Xclang", "-fcuda-include-gpubinary", "-Xclang", "early.cubin"])).expect(0);
    let stopped = shell(&sandbox, &FOR_CPU, "nvcc early.o; ./a.out").expect(1).stderr;
    assert!(stopped.contains("make the call from main"), "{stopped}");
}

#[test]
fn faults_and_errors_name_the_users_lines() {
    let overrun = "#include <cstdio>\n__global__ void fill(int *p) {\n    p[threadIdx.x] = warpSize;\n}\n\
                   int main() {\n    int *p;\n    cudaMalloc(&p, 4);\n    fill<<<1, 2>>>(p);\n}\n#if 0\n#include <cudnn.h>\n#endif\n";
    let host_error = "int main() {\n#ifndef __CUDA_ARCH__\n    return absent;\n#endif\n}\n";
    let sandbox = Sandbox::with(&[("overrun.cu", overrun), ("host.cu", host_error)]);
    let fault = shell(&sandbox, &FOR_CPU, "nvcc --keep overrun.cu; ./a.out").expect(1).stderr;
    assert!(fault.contains("overrun.cu:3\n") && !fault.contains("warning"), "{fault}");
    assert!(sandbox.read("overrun-hip/overrun.hip").contains("hipMalloc(&p, 4)"));
    assert!(shell(&sandbox, &FOR_CPU, "nvcc -c host.cu").expect(1).stderr.contains("host.cu:3:12"));
    assert!(!sandbox.path("host.o").exists());
    shell(&sandbox, &FOR_CPU, "nvcc -c host.cu -o host.cu").expect(1);
    assert_eq!(sandbox.read("host.cu"), host_error);
}

#[test]
fn a_toolkit_runs_only_its_passes() {
    let source =
        "static __global__ void fill(int *p) { *p = 1; }\nvoid run(int *p) { fill<<<1, 128>>>(p); }\n";
    let sandbox = Sandbox::with(&[("fill.cu", source)]);
    sandbox.run("toolkit exact --device cpu --passes none").expect(0);
    sandbox.run("toolkit exact --device cpu --passes absent").expect(2);
    for (toolkit, is_tuned) in [(&*FOR_CPU, true), (&sandbox.path("exact"), false)] {
        shell(&sandbox, toolkit, "nvcc --keep -c fill.cu").expect(0);
        assert_eq!(sandbox.read("fill-hip/fill.hip").contains("__launch_bounds__(128)"), is_tuned);
    }
}

#[test]
fn fast_math_means_what_it_does_to_nvcc() {
    let folder = repository().join("tests/toolkit");
    let command = format!("nvcc -use_fast_math -run '{}'", folder.join("fast_math.cu").display());
    let printed = shell(&Sandbox::with(&[]), &FOR_CPU, &command).expect(0).stdout;
    assert_eq!(printed, std::fs::read_to_string(folder.join("fast_math.expected")).unwrap());
}

#[test]
fn the_headers_for_the_host_are_c_and_cxx() {
    let headers = "cuda cuda_runtime cuda_fp16 cuda_bf16 cuda_fp8 cuda_fp4 cuComplex cublas_v2 cublasLt cufft curand nvml omp nvrtc nvToolsExt cuda_profiler_api math_constants";
    let text: String = headers.split(' ').map(|name| format!("#include <{name}.h>\n")).collect();
    let sandbox = Sandbox::with(&[("all.h", &(text + "#ifdef __HIP_PLATFORM_AMD__\n#error\n#endif\n"))]);
    shell(
        &sandbox,
        &FOR_CPU,
        "for x in c c++; do gcc -x $x -fsyntax-only -Wall -Werror -I$CUDA_HOME/include all.h; done",
    )
    .expect(0);
}

#[test]
fn a_makefile_can_ask_for_the_compute_capability() {
    assert_eq!(shell(&Sandbox::with(&[]), &FOR_CPU, "__nvcc_device_query").expect(0).stdout, "90");
}

#[test]
fn a_folder_with_other_files_is_left_alone() {
    let sandbox = Sandbox::with(&[("cuda/bin/nvcc", "NVIDIA's")]);
    assert!(sandbox.run("toolkit cuda").expect(2).stderr.contains("holds other files"));
    assert_eq!(tree(&sandbox.path("cuda")).len(), 1);
}

#[test]
fn resets_and_the_drivers_errors_hold_across_files() {
    let part = "#include <cuda.h>\nstatic __device__ int count = 5;\n\
        __global__ void show() { printf(\"%d \", count++); }\n\
        void work() { CUdevice device; show<<<1, 1>>>(), cudaDeviceSynchronize(), cuDeviceGet(&device, 99); }";
    let main = "#include <cstdio>\nvoid work();\n\
        int main() { work(), work(), cudaDeviceReset(), work(), printf(\"%d\", cudaGetLastError()); }";
    let sandbox = Sandbox::with(&[("part.cu", part), ("main.cu", main)]);
    let command = "nvcc -c part.cu; nvcc main.cu part.o -lcuda; ./a.out";
    assert_eq!(shell(&sandbox, &FOR_CPU, command).expect(0).stdout, "5 6 5 0");
}
