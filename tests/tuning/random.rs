//! Seeded random programs, compared with their exact port on every target. `WAVEPORT_RANDOM_PROGRAMS` asks for more.
//!
//! About a third of the choices are ones that a pass must refuse.

use crate::common::{Sandbox, TARGETS};
use crate::{PASSES, compile, program, remarks};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::path::Path;

const KERNELS: usize = 16;
const ELEMENTS: u32 = 8192;
const GLOBAL: &str = "blockIdx.x * blockDim.x + threadIdx.x";

struct Writer {
    random: TestRng,
    kernels: String,
    launches: String,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.next_u32() as usize % choices.len()]
    }

    /// A condition under which the lanes of a wavefront part.
    fn divergence(&mut self, index: &str) -> String {
        let test = self.pick(&["% 3 != 1", "% 64 < 40", "< 70", "% 2 == 0", ">= 0"]);
        format!("if ({index} {test})")
    }

    fn launch(&mut self, name: &str, grid: &str, [x, y]: [u32; 2]) {
        let block = match self.pick(&[0, 1, 2]) {
            0 => format!("dim3 block({x}, {y});"),
            1 => format!("dim3 block; block.x = {x}; block.y = {y};"),
            _ => format!(
                "const int width = {x}; const dim3 block = one ? dim3(width, {y}) : dim3(width, {y}, 1);"
            ),
        };
        let source = self.pick(&["in", "in + 1", "in", "out"]);
        self.launches += &format!(
            "    {{ {block} {name}<<<{grid}, block>>>(out, {source}, sums); }}\n    fetch(out, {ELEMENTS});\n"
        );
    }

    /// Each thread has an element to itself.
    fn map(&mut self, name: &str) -> String {
        let block = self.pick(&[[32, 1], [24, 1], [7, 1], [1, 1], [4, 5], [16, 2], [8, 4], [48, 1]]);
        let grid = self.pick(&["3", "one + 4", "dim3(one + 6, 2)", "8"]);
        self.launch(name, grid, block);
        let extra =
            self.pick(&["x", "threadIdx.y", "gridDim.x * blockDim.x", "1", "threadIdx.x", "gridDim.x"]);
        let (x, test) = (self.pick(&[GLOBAL, "threadIdx.x + blockDim.x * blockIdx.x"]), self.divergence("x"));
        format!(
            "const int x = {x}, i = x + 512 * (blockIdx.y * blockDim.y + threadIdx.y);
    const int first = in[i];
    {test} out[i] = first + {extra};
    for (int k = 0; k < x % 3; ++k) out[i] += in[i] % 5;"
        )
    }

    /// The threads pass values round, through shared and global memory.
    fn exchange(&mut self, name: &str) -> String {
        for _ in 0..self.pick(&[1, 1, 2]) {
            let block = self.pick(&[[32, 1], [20, 1], [33, 1], [64, 1], [7, 9], [5, 5], [50, 1], [10, 10]]);
            self.launch(name, "2", block);
        }
        let (step, test) = (self.pick(&[1, 17, 33]), self.divergence("t"));
        format!(
            "__shared__ int row[100];
    const int n = blockDim.x * blockDim.y, t = threadIdx.x + blockDim.x * threadIdx.y, base = blockIdx.x * n;
    row[t] = in[base + t];
    for (int k = 0; k < 2; ++k) {{
        __syncthreads();
        out[base + t] = row[(t + {step}) % n] + k;
        __syncthreads();
        {test} row[t] += out[base + n - 1 - t] % 7;
    }}"
        )
    }

    fn transpose(&mut self, name: &str) -> String {
        let (side, block) =
            self.pick(&[(32, [32, 8]), (32, [32, 3]), (16, [16, 16]), (64, [64, 1]), (24, [24, 5])]);
        self.launch(name, "1", block);
        let (ty, height, test) = (self.pick(&["int", "short", "double"]), block[1], self.divergence("x"));
        let (last, past) = (format!("tile[x][{side} - 1 - y]"), format!("tile[x / 2][y + {side} / 2]"));
        let read = self.pick(&[
            "tile[x][y]",
            &last,
            "tile[x][(y + 3) % 8]",
            &past,
            "tile[x][y] + *(&tile[0][1] + 70)",
        ]);
        format!(
            "__shared__ {ty} tile[{side}][{side}];
    const int x = threadIdx.x;
    for (int y = threadIdx.y; y < {side}; y += {height}) tile[y][x] = in[y * {side} + x] % 99;
    __syncthreads();
    for (int y = threadIdx.y; y < {side}; y += {height}) {test} out[y * {side} + x] = {read};"
        )
    }

    /// Whole numbers, whose sum is the same in any order.
    fn accumulate(&mut self, name: &str) -> String {
        let block = self.pick(&[[32, 1], [100, 1], [9, 9]]);
        self.launch(name, "3", block);
        format!(
            "const int i = {GLOBAL};\n    {} atomicAdd(&sums[i % 5], float(in[i] % 4));",
            self.divergence("i")
        )
    }
}

fn random_program(seed: u8) -> String {
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut writer = Writer { random, kernels: String::new(), launches: String::new() };
    let kinds = [Writer::map, Writer::exchange, Writer::transpose, Writer::map, Writer::accumulate];
    for (index, kind) in kinds.iter().cycle().take(KERNELS).enumerate() {
        let name = format!("k{index}");
        let body = kind(&mut writer, &name);
        writer.kernels +=
            &format!("__global__ void {name}(int *out, const int *in, float *sums) {{\n    {body}\n}}\n");
    }
    let Writer { kernels, launches, .. } = writer;
    format!(
        "#include \"common.cuh\"\n{kernels}int main(int one, char **) {{
    int *out = numbers<int>({ELEMENTS}), *in = numbers<int>({ELEMENTS} + 1);
    float *sums = numbers<float>(5);
{launches}    fetch(sums, 5);
    return cudaGetLastError();
}}\n"
    )
}

#[test]
fn random_programs_keep_their_results_on_every_target() {
    let count = std::env::var("WAVEPORT_RANDOM_PROGRAMS").map_or(TARGETS.len(), |it| it.parse().unwrap());
    let flags = format!("--passes {}", PASSES.join(","));
    let cases = Vec::from_iter((0..=u8::MAX).zip(TARGETS.into_iter().cycle()).take(count));
    let applied = cases.into_par_iter().with_max_len(1).flat_map(|(seed, target)| {
        let text = random_program(seed);
        let sandbox = Sandbox::with(&[("random.cu", &text)]);
        sandbox.write("common.cuh", std::fs::read(program("common").with_extension("cuh")).unwrap());
        let outcome =
            sandbox.run(&format!("verify random.cu --rtol 0 --whole-program --arch {target} {flags}"));
        assert_eq!(outcome.status, Some(0), "seed {seed} on {target}\n{text}\n{}", outcome.stderr);
        if target != "gfx90a" {
            return Vec::new();
        }
        let manifest =
            compile(&sandbox, Path::new("random.cu"), &format!("--arch {target} --emit hip {flags}"));
        remarks(&manifest).filter(|it| it.applied).map(|it| it.pass.clone()).collect()
    });
    let changed: BTreeSet<_> = applied.collect();
    assert_eq!(changed.len(), PASSES.len(), "{changed:?}");
}
