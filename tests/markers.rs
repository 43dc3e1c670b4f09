//! Regions between `waveport: off` and `waveport: on`.

mod common;

use common::Sandbox;

const KERNELS: &str = "__global__ void fill(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
__global__ void twice(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }
";
const LAUNCHES: &str = "    fill<<<4, 256>>>(x);\n    twice<<<4, 256>>>(x);\n";

fn marked(text: &str) -> String {
    format!("// waveport: off\n{text}// waveport: on\n")
}

#[test]
fn no_pass_edits_or_fuses_what_is_marked() {
    let program = |kernels: &str, launches: &str| {
        format!(
            "{kernels}int main() {{\n    float *x;\n    cudaMalloc(&x, 4096);\n{launches}    cudaFree(x);\n}}\n"
        )
    };
    let sandbox = Sandbox::with(&[
        ("in/plain.cu", &program(KERNELS, LAUNCHES)),
        ("in/kernels.cu", &program(&marked(KERNELS), LAUNCHES)),
        ("in/launches.cu", &program(KERNELS, &marked(LAUNCHES))),
    ]);
    sandbox.run("compile in -o out").expect(0);
    let plain = sandbox.read("out/plain.hip");
    assert!(!plain.contains(KERNELS) || !plain.contains(LAUNCHES), "the passes have nothing to do:\n{plain}");
    assert!(sandbox.read("out/kernels.hip").contains(&marked(KERNELS)));
    assert!(sandbox.read("out/kernels.hip").contains(LAUNCHES));
    assert!(sandbox.read("out/launches.hip").contains(&marked(LAUNCHES)));
}

#[test]
fn a_marked_region_is_not_ported_and_must_be_closed() {
    let region = "// waveport: off (NVIDIA only)\n#ifdef __NVCC__\n#include <cuda_runtime.h>\n#include <mma.h>\n\
                  int n = warpSize; cudaGraphConditionalHandle h;\n#endif\n/* waveport: on */";
    let sandbox = Sandbox::with(&[
        ("a.cu", &format!("{region}\nconst char *s = \"// waveport: off\"; int x = cudaSuccess;\n")),
        ("b.cu", "int x = cudaSuccess;\n// waveport: on\n// waveport: off\nint y = cudaSuccess;\n"),
    ]);
    assert!(sandbox.run("compile a.cu -o out").expect(0).stderr.contains("0 warnings"));
    let expected = format!(
        "#include <hip/hip_runtime.h>\n{region}\nconst char *s = \"// waveport: off\"; int x = hipSuccess;\n"
    );
    assert_eq!(sandbox.read("out/a.hip"), expected);
    let stderr = sandbox.run("compile b.cu -o out --emit hip --passes none").expect(1).stderr;
    assert!(
        ["warning[unmatched-marker]", "b.cu:2:1", "error[unmatched-marker]", "b.cu:3:1"]
            .iter()
            .all(|it| stderr.contains(it))
    );
    assert!(
        sandbox
            .read("out/b.hip")
            .ends_with("x = hipSuccess;\n// waveport: on\n// waveport: off\nint y = cudaSuccess;\n")
    );
}
