//! `waveport hipify` stands in for hipify-perl, and keeps CUDA's results.

mod common;

use common::{Outcome, Sandbox, stock_clang, waveport};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

const HEADER: &str =
    "#pragma once\n__device__ inline int bit(int amount) { return (1 << amount) + warpSize; }\n";
const UNIT: &str = "#include <cstdio>\n#include \"bit.cuh\"\n\
    __global__ void probe(int amount) { if (__ballot_sync(~0u, 1) && threadIdx.x == 40) printf(\"%d %d\\n\", bit(amount), __shfl_sync(1 << 8, warpSize, 8)); }\n\
    int main() { probe<<<1, 64>>>(33); cudaDeviceSynchronize(); }\n";

#[test]
fn files_that_are_ported_in_place_build_alone_and_keep_their_results() {
    let sandbox = Sandbox::with(&[("a.cu", UNIT), ("bit.cuh", HEADER), ("skip/b.cu", "cudaError_t e;\n")]);
    let alone = sandbox.run("hipify -inplace a.cu").expect(1).stderr;
    assert!(alone.contains("this header needs fixes"), "{alone}");
    assert_eq!(sandbox.read("a.cu"), UNIT);

    std::os::unix::fs::symlink(waveport().get_program(), sandbox.path("hipify-perl")).unwrap();
    let mut link = Command::new(sandbox.path("hipify-perl"));
    link.current_dir(sandbox.path(""))
        .envs(waveport().get_envs().filter_map(|(name, value)| Some((name, value?))));
    let arguments = ["bit.cuh", "-inplace", "a.cu", "--print-stats", "-exclude-dirs=skip", "skip/b.cu"];
    assert!(Outcome::of(link.args(arguments)).expect(0).stderr.contains("  cudaDeviceSynchronize\n"));
    assert_eq!([sandbox.read("a.cu.prehip"), sandbox.read("bit.cuh.prehip")], [UNIT, HEADER]);
    assert!(!sandbox.path("skip/b.cu.prehip").exists());

    Outcome::of(
        stock_clang("gfx942").args(["--cuda-device-only", "-fsyntax-only"]).arg(sandbox.path("a.cu")),
    )
    .expect(0);
    sandbox.write("a.hip", sandbox.read("a.cu"));
    assert_eq!(sandbox.run("run a.hip").expect(0).stdout, "32 32\n");
}

/// A support header under a guard, with each that it includes for the first time.
fn copy_of(name: &str, copied: &mut Vec<String>) -> String {
    if copied.iter().any(|earlier| earlier == name) {
        return String::new();
    }
    copied.push(name.to_owned());
    let text = fs::read_to_string(common::repository().join("include/waveport").join(name)).unwrap();
    let expand = |line: &str| match line.strip_prefix("#include <waveport/") {
        Some(inner) => copy_of(inner.trim_end_matches(">\n"), copied),
        None => line.replace("#pragma once\n", ""),
    };
    let guard = format!("WP_COPY_OF_WAVEPORT_{}", name.to_uppercase().replace('.', "_"));
    format!(
        "#ifndef {guard}\n#define {guard}\n{}#endif\n",
        String::from_iter(text.split_inclusive('\n').map(expand))
    )
}

#[test]
fn a_port_goes_to_standard_output_or_to_a_file() {
    let sandbox =
        Sandbox::with(&[("a.c", "#include <cuda_runtime.h>\nvoid f(void **p) { cudaMallocHost(p, 4); }\n")]);
    let port = sandbox.run("hipify a.c").expect(0).stdout;
    let (before, rest) = port.split_once("#else\n").unwrap();
    let (copy, after) = rest.rsplit_once("#endif\n").unwrap();
    assert_eq!(
        format!("{before}…{after}"),
        "#include <hip/hip_runtime.h>\n// waveport: off (support code, which keeps CUDA's results)\n\
         #if __has_include(<waveport/launch_api.h>)\n#include <waveport/launch_api.h>\n…// waveport: on\n\
         void f(void **p) { hipHostMalloc(p, 4, hipHostMallocDefault); }\n"
    );
    assert_eq!(copy, copy_of("launch_api.h", &mut Vec::new()));
    assert_eq!(sandbox.run("hipify -examine a.c").expect(0).stdout, "");
    sandbox.run("hipify a.c -o=b.c").expect(0);
    assert_eq!(sandbox.read("b.c"), port);
    sandbox.run("hipify a.c -o a.c").expect(2);
}

#[test]
fn no_text_is_lost_and_a_private_file_stays_private() {
    let sandbox = Sandbox::with(&[("a.h", ""), ("b.c", "#include \"a.h\"\n")]);
    let versions = ["cudaError_t first;\n", "cudaError_t second;\n"];
    fs::set_permissions(sandbox.path("a.h"), Permissions::from_mode(0o600)).unwrap();
    for text in versions {
        sandbox.write("a.h", text);
        for _ in 0..2 {
            sandbox.run("hipify -inplace a.h").expect(0);
        }
    }
    assert_eq!(["a.h.prehip", "a.h.2.prehip"].map(|name| sandbox.read(name)), versions);
    assert!(!sandbox.path("a.h.3.prehip").exists());
    assert_eq!(sandbox.path("a.h").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    sandbox.run("hipify b.c -o a.h").expect(2);
    assert!(sandbox.read("a.h").contains("hipError_t second;"));
}

#[test]
fn an_extension_is_read_with_the_headers_of_rocms_pytorch() {
    let stream = "namespace at::hip { hipStream_t getCurrentHIPStreamMasqueradingAsCUDA(); }\n\
                  #if !USE_ROCM\n#error\n#endif\n";
    let extension = "#include <ATen/cuda/CUDAContext.h>\n\
        __global__ void spread(int *x, int n) { x[threadIdx.x] = WARP_SHFL(1 << n, 0); }\n\
        void run(int *x) { spread<<<1, at::cuda::warp_size(), 0, at::cuda::getCurrentCUDAStream()>>>(x, *x); }\n";
    let sandbox = Sandbox::with(&[
        ("torch/c10/macros/Macros.h", ""),
        ("torch/ATen/hip/HIPContext.h", stream),
        ("a.cu", extension),
    ]);
    let port = sandbox.run("hipify a.cu -I torch").expect(0).stdout;
    let launch = "<<<1, wp_torch_warp_size(), 0, at::hip::getCurrentHIPStreamMasqueradingAsCUDA()>>>";
    assert!(port.contains("wp_torch_shfl(wp_shl(1, n), 0)") && port.contains(launch), "{port}");
}
