//! Writes a program of random kernels that shuffle.
//!
//! Some are right only by a hair, and some just miss a pattern, so that a pass that is too eager changes a result.

use fastrand::Rng;
use std::fmt::Write;

const PRELUDE: &str = r#"#include <cooperative_groups.h>
#include <cuda_fp16.h>
namespace cg = cooperative_groups;
constexpr int COUNT = 2 * 1024;
#define THREAD ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x)
#define OWN (blockIdx.x * 1024 + THREAD)
template <typename T> __device__ T mixed(T a, T b) { return a / 2 - b / 4; }
__device__ __half mixed(__half a, __half b) { return __hadd(a, __hmul(b, __float2half(-0.25f))); }
template <typename T> __device__ T spread(long long seed) {
  return T(0.5) == T(0) ? T(seed * 0x0101010101ll % (1ll << (8 * sizeof(T) - 13))) : T(seed / 7.0);
}
template <> __device__ __half spread(long long seed) { return __float2half(seed / 7.0f); }
template <typename T> __device__ void put(long long *x, T v) {
  long long bits = 0;
  memcpy(&bits, &v, sizeof v);
  x[OWN] = bits;
}
long long host[COUNT], *data;
void fill() {
  for (int i = 0; i < COUNT; ++i) host[i] = i * 7919 % 1009 - 500;
  cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
}
void fetch() { cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost); }
"#;

const LINES: [[u32; 3]; 6] = [[32, 1, 1], [64, 1, 1], [96, 1, 1], [50, 1, 1], [77, 1, 1], [200, 1, 1]];
const BOXES: [[u32; 3]; 5] = [[32, 3, 1], [16, 4, 1], [24, 5, 1], [7, 3, 3], [64, 2, 1]];
const WAVEFRONTS: [[u32; 3]; 6] =
    [[64, 1, 1], [128, 1, 1], [192, 1, 1], [32, 10, 1], [576, 1, 1], [1024, 1, 1]];
const INTEGERS: [&str; 3] = ["int", "unsigned", "long long"];
const WORDS: [&str; 5] = ["int", "unsigned", "long long", "float", "double"];

struct Writer {
    random: Rng,
    /// Whether this kernel may just miss its pattern.
    is_sloppy: bool,
}

pub fn program(seed: u64, kernels: usize) -> String {
    let mut writer = Writer { random: Rng::with_seed(seed), is_sloppy: false };
    let (mut text, mut main) = (PRELUDE.to_owned(), String::new());
    for index in 0..kernels {
        writer.is_sloppy = index / 4 % 2 == 1;
        let (body, [x, y, z]) =
            [Writer::moves, Writer::tree, Writer::scan, Writer::two_levels][index % 4](&mut writer);
        writeln!(text, "__global__ void kernel{index}(long long *x) {{\n{body}}}").unwrap();
        writeln!(main, "  fill();\n  kernel{index}<<<2, dim3({x}, {y}, {z})>>>(data);\n  fetch();").unwrap();
    }
    text + "int main() {\n  cudaMalloc(&data, sizeof host);\n" + &main + "}\n"
}

impl Writer {
    fn any<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn mostly<T: Copy>(&mut self, right: T, misses: &[T]) -> T {
        if self.is_sloppy && self.random.u8(..3) == 0 { self.any(misses) } else { right }
    }

    fn shape(&mut self) -> [u32; 3] {
        self.any(&[&LINES[..], &BOXES].concat())
    }

    /// A condition under which each warp's active lanes are its first.
    fn prefix(&mut self) -> String {
        let count = self.random.u32(1..32);
        self.any(&["true", "THREAD / 32 % 2 == 0", "THREAD / 32 % 2 == 1", &format!("THREAD % 32 < {count}")])
            .to_owned()
    }

    fn combined(&mut self, ty: &str) -> &'static str {
        let bits = ["v = v + $", "v += $", "v = min($, v)", "v = max(v, $)", "v |= $", "v = v ^ $", "v &= $"];
        self.any(if INTEGERS.contains(&ty) { &bits } else { &bits[..4] })
    }

    /// Any shuffles in any lanes. A source may be inactive, which gives 0 in both ports.
    fn moves(&mut self) -> (String, [u32; 3]) {
        let ty = self.any(&["short", "__half", "int", "float", "long long", "double"]);
        let mut body = format!("  {ty} v = spread<{ty}>(x[OWN]);\n");
        for _ in 0..2 {
            let (prefix, scattered) = (
                self.prefix(),
                format!("{:#x}ull >> THREAD % 64 & 1", self.random.u64(..) | self.random.u64(..)),
            );
            let condition = self.any(&[&prefix, &scattered]);
            let mut after = String::new();
            let [then, otherwise] = [3, 2].map(|count| {
                // All threads of a tile have to call its shuffle, so that goes after the branch.
                let shuffles = (0..count).map(|_| self.shuffle(ty));
                let (of_tiles, others): (Vec<_>, Vec<_>) = shuffles.partition(|call| call.contains("cg::"));
                after += &of_tiles.concat();
                others.concat()
            });
            write!(body, "  if ({condition}) {{\n{then}  }} else {{\n{otherwise}  }}\n{after}").unwrap();
        }
        (body + "  put(x, v);\n", self.shape())
    }

    fn shuffle(&mut self, ty: &str) -> String {
        let (kind, width) = (self.any(&["", "_up", "_down", "_xor"]), self.any(&[2, 4, 8, 16, 32, 32, 32]));
        let (power, within, any) =
            (1 << self.random.u32(..5), self.random.u32(..width), self.random.u32(..40));
        let operand = self.any(&[power % width, power % width, within, within, any]);
        let call = match self.random.u8(..8) {
            0 => format!("__shfl{kind}_sync(__activemask(), v, THREAD % 3 ? {operand} : {power}, {width})"),
            1 => format!("cg::tiled_partition<{width}>(cg::this_thread_block()).shfl{kind}(v, {operand})"),
            _ => format!("__shfl_sync(__activemask(), v, {operand}, {width})")
                .replace("shfl", &format!("shfl{kind}")),
        };
        format!("    v = mixed(v, ({ty}){call});\n")
    }

    fn reduction(&mut self, kind: &str, combined: &str, width: u32) -> String {
        let step =
            |offset: &str| combined.replace('$', &format!("__shfl_{kind}_sync(~0u, v, {offset}, {width})"));
        match self.random.u8(..3) {
            0 => format!("  for (int d = {}; d > 0; d /= 2) {};\n", width / 2, step("d")),
            1 => format!("#pragma unroll\n  for (int d = 1; d < {width}; d <<= 1) {{ {}; }}\n", step("d")),
            _ => (0..width.ilog2())
                .rev()
                .map(|bit| format!("  {};\n", step(&(1 << bit).to_string())))
                .collect(),
        }
    }

    fn tree(&mut self) -> (String, [u32; 3]) {
        let (ty, width) = (self.any(&[&WORDS[..], &["short"]].concat()), self.any(&[8, 16, 32, 32, 32]));
        let combined = if ty == "short" { "v += $" } else { self.combined(ty) };
        let steps = self.reduction("down", combined, width);
        let (index, lane) = (self.mostly("THREAD", &["threadIdx.x"]), self.mostly(0, &[1, width / 2]));
        let used = match self.random.bool() {
            true => format!("if ({index} % {width} == {lane}) put(x, v);"),
            false => format!("put(x, __shfl_sync(~0u, v, {lane}, {width}));"),
        };
        (
            format!("  {ty} v = spread<{ty}>(x[OWN]);\n  if ({}) {{\n{steps}  {used}\n  }}\n", self.prefix()),
            self.shape(),
        )
    }

    fn scan(&mut self) -> (String, [u32; 3]) {
        let right = self.any(&INTEGERS);
        let ty = self.mostly(right, &["float", "double"]);
        let lane = self.mostly("THREAD % 32", &["threadIdx.x % 32", "THREAD % 16", "THREAD"]);
        let (test, end) = (self.mostly("lane >= d", &["lane > d"]), self.mostly(32, &[16]));
        let (update, prefix) = (self.combined(ty).replace('$', "below"), self.prefix());
        let body = format!(
            "  {ty} v = spread<{ty}>(x[OWN]);\n  const int lane = {lane};\n  if ({prefix}) {{\n    \
             for (int d = 1; d < {end}; d *= 2) {{\n      {ty} below = __shfl_up_sync(__activemask(), v, d);\n      \
             if ({test}) {update};\n    }}\n  }}\n  put(x, v);\n"
        );
        (body, self.shape())
    }

    /// Floats hold small integers, so that their sum is the same in any order.
    fn two_levels(&mut self) -> (String, [u32; 3]) {
        let (ty, right) = (self.any(&WORDS), self.any(&WAVEFRONTS));
        let shape = self.mostly(right, &[[96, 1, 1], [100, 1, 1], [32, 1, 1]]);
        let warps = shape.iter().product::<u32>().div_ceil(32);
        let (combined, kinds) = (self.combined(ty), [(); 2].map(|()| self.any(&["down", "xor"])));
        let [first, second] = kinds.map(|kind| self.reduction(kind, combined, 32));
        let (loaded, filler) = (self.mostly(warps, &[warps - 1]), self.mostly(0, &[7]));
        let (index, leave) = (self.any(&["lane", "THREAD"]), self.any(&["", "  if (warp != 0) return;\n"]));
        let users =
            self.mostly(if kinds[1] == "xor" { "true" } else { "lane == 0" }, &["true", "lane == 16"]);
        let body = format!(
            "  __shared__ {ty} partial[32];\n  const int lane = THREAD % 32, warp = THREAD / 32;\n  {ty} v = x[OWN];\n{first}  \
             if (lane == 0) partial[warp] = v;\n  __syncthreads();\n{leave}  v = {index} < {loaded} ? partial[lane] : {filler};\n\
             {second}  if ({users}) put(x, v);\n"
        );
        (body, shape)
    }
}
