//! `verify --launches`: kernels that have no `main`.

mod common;

use common::Sandbox;

const KERNELS: &str = "
struct Line { float slope; const float *offsets; short pair[2]; bool is_doubled; };
namespace maths {
template <class T> __global__ void evaluate(T *y, const T *x, Line line, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = (line.slope * x[i] + line.offsets[0] + line.pair[1]) * (line.is_doubled ? 2 : 1);
}
}
static __global__ void warp_sums(int *sums, const int *values, void *) {
    int sum = values[threadIdx.x];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % warpSize == 0) sums[threadIdx.x / warpSize] = sum;
}
int main() { return 7; }
";

const LAUNCHES: &str = r#"
[buffers]
x = { file = "x.npy" }
y = { expected = "y.npy" }
values = { type = "i32", count = 64, random = { seed = 3 } }
sums = { type = "i32", count = 2 }

[[launch]]
kernel = "maths::evaluate<float>"
grid = 2
block = [2, 1]
arguments = { y = "y", x = "x", n = 3, line = { slope = 0.5, offsets = "x", pair = [0, -4], is_doubled = true } }

[[launch]]
kernel = "warp_sums"
grid = 1
block = 64
arguments = { sums = "sums", values = "values", 3 = 0 }
"#;

const VERIFY: &str = "verify k.cu --launches data/launches.toml";

/// As `numpy.save` writes it.
fn npy(values: &[f32]) -> Vec<u8> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({},), }}", values.len());
    let data = values.iter().flat_map(|value| value.to_le_bytes());
    b"\x93NUMPY\x01\x00\x76\x00"
        .iter()
        .copied()
        .chain(format!("{header:117}\n").bytes())
        .chain(data)
        .collect()
}

fn project() -> Sandbox {
    let sandbox = Sandbox::with(&[("k.cu", KERNELS), ("data/launches.toml", LAUNCHES)]);
    sandbox.write("data/x.npy", npy(&[2.0, 4.0, 10.0]));
    sandbox.write("data/y.npy", npy(&[-2.0, 0.0, 6.0]));
    sandbox
}

#[test]
fn the_port_is_compared_with_cuda_and_with_the_expected_files() {
    let sandbox = project();
    let said = sandbox.run(VERIFY).expect(0).stderr;
    assert!(
        said.contains("agrees with the reference: 4 transfers") && said.contains("1 buffer as expected"),
        "{said}"
    );

    sandbox.write("data/y.npy", npy(&[-2.0, 0.0, 6.5]));
    let said = sandbox.run(VERIFY).expect(1).stderr;
    assert!(said.contains("`y` is not as expected: element 2 is 6.0 and not 6.5; 1 of 3 differ"), "{said}");

    // A port that only renames, as by hand, sums over 64 lanes.
    let renamed = KERNELS.replace("__shfl_down_sync(~0u, ", "__shfl_down(");
    sandbox.write("k.hip", format!("#include <hip/hip_runtime.h>\n{renamed}"));
    let said = sandbox.run(&format!("{VERIFY} --hip k.hip")).expect(1).stderr;
    assert!(
        said.contains("element 1 of the 8-byte device buffer `buffer_sums`") && !said.contains("launches."),
        "{said}"
    );
}

#[test]
fn a_fault_in_the_launch_file_is_named() {
    let sandbox = project();
    sandbox.write("data/short.npy", &npy(&[1.0, 2.0])[..130]);
    for (right, wrong, words) in [
        ("[buffers]", "version = 2\nlater = 1\n[buffers]", "its version is 2"),
        ("grid = 2", "grid = 0", "line 10"),
        ("y = { ", "y = { count = 4, ", "the buffer `y`: it has 4 of f32, but a file has 3 of f32"),
        ("x.npy", "short.npy", "cannot read short.npy: its length does not fit its shape"),
        (" n = 3,", "", "the argument `n`, of type `int`, is missing"),
        (" n = 3,", " m = 3,", "it has no parameter `m`; its parameters are: y, x, line, n"),
        ("x = \"x\"", "x = \"z\"", "`x` names the buffer `z`, which is not under"),
        ("x = \"x\"", "x = \"sums\"", "`x` cannot be the buffer `sums`, which holds i32"),
        ("-4", "40000", "`line.pair[1]` cannot be 40000"),
        ("\"warp_sums", "\"sum", "`sum` does not name one kernel of the inputs"),
    ] {
        sandbox.write("data/launches.toml", LAUNCHES.replacen(right, wrong, 1));
        let said = sandbox.run(VERIFY).expect(2).stderr;
        assert!(said.contains(words), "{wrong}: {said}");
    }
}

#[test]
fn a_template_runs_as_it_is_and_a_bad_access_names_the_users_line() {
    let kernel = "__global__ void scale(double *out, const unsigned char *in, float2 by, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) out[i] = in[i] + by.x;\n}";
    let sandbox = Sandbox::with(&[("k.cuh", kernel)]);
    let template = sandbox.run("verify k.cuh --launches-template").expect(0).stdout;
    assert!(template.contains("in = { type = \"u8\", count = 1024, random = { seed = 2 } }"), "{template}");
    sandbox.write("l.toml", &template);
    sandbox.run("verify k.cuh --launches l.toml").expect(0);

    sandbox.write("l.toml", template.replacen("count = 1024", "count = 1000", 1));
    let said = sandbox.run("verify k.cuh --launches l.toml").expect(1).stderr;
    assert!(said.contains("--> k.cuh:3:") && said.contains("buffer_out"), "{said}");
}
