//! Random sequences of launches give the same memory fused as unfused, whatever the order of the blocks.
//!
//! `WAVEPORT_FUSION_SEEDS=N` tries the first N programs instead of one.

mod common;

use common::Sandbox;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::fmt::Write;

const SEQUENCES: usize = 30;
/// Each sequence is called this often: first with separate buffers, and then with some that overlap.
const CALLS: usize = 5;
const BUFFERS: usize = 4;

const PRELUDE: &str = r#"
#include <cstdio>
#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
const int ROOM = 8192;
u8 *pool, host[5 * ROOM];
void reset() {
  for (int i = 0; i < 5 * ROOM; ++i) host[i] = i * 2654435761u >> 13;
  cudaMemcpy(pool, host, sizeof host, cudaMemcpyHostToDevice);
}
void show(int sequence, int call) {
  cudaMemcpy(host, pool, sizeof host, cudaMemcpyDeviceToHost);
  u64 sum = 0;
  for (u8 byte : host) sum = sum * 1000003 + byte;
  printf("%d %d %llx %d\n", sequence, call, sum, cudaGetLastError() != cudaSuccess);
}
"#;

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0.next_u32() as usize % end
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Mostly the sequence's own choice, so that its launches often fit together.
    fn mostly<T: Copy>(&mut self, usual: T, choices: &[T]) -> T {
        if self.below(8) == 0 { self.pick(choices) } else { usual }
    }
}

/// All stay within `0..2 * n + 2` for `i` in `0..n`, and no two `i` give the same.
const INDICES: [&str; 9] =
    ["i", "i", "i", "i + 1", "n - 1 - i", "2 * i", "2 * i + 1", "n + i", "(i + 37) % n"];
const TYPES: [&str; 4] = ["u8", "u16", "u32", "u64"];
/// How a thread finds its values of `i`, and the shapes that cover them exactly once.
const WALKS: [(&str, [&str; 3]); 5] = [
    ("int i = I; if (i < n)", ["3, 64", "2, 96", "5, 64"]),
    (
        "size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; if (i >= n) return;",
        ["3, 64", "6, 32", "4, 64"],
    ),
    ("for (int i = I; i < n; i += gridDim.x * blockDim.x)", ["2, 32", "3, 32", "1, 64"]),
    (
        "int x = I, y = Y, i = y * 20 + x; if (x < 20 && i < n)",
        ["dim3(3, 3), dim3(8, 4)", "dim3(2, 5), dim3(16, 2)", "dim3(4, 3), dim3(8, 4)"],
    ),
    ("for (int k = 0; k < 2; ++k) if (int i = 2 * I + k; i < n)", ["3, 32", "2, 64", "4, 32"]),
];

/// With the pairs of buffers that a call has to keep apart, so that no kernel races with itself.
fn sequence(dice: &mut Dice, number: usize, kernels: &mut String) -> (String, Vec<(usize, usize)>) {
    let (usual_type, usual_index, usual_walk) =
        (dice.pick(&TYPES), dice.pick(&INDICES), dice.below(WALKS.len()));
    let (mut launches, mut apart) = (String::new(), Vec::new());
    for step in 0..2 + dice.below(3) {
        let (ty, walk) = (dice.mostly(usual_type, &TYPES), dice.mostly(usual_walk, &[0, 1, 2, 3, 4]));
        let [written, read] = [(); 2].map(|()| dice.mostly(usual_index, &INDICES));
        let (to, from, salt) = (dice.below(BUFFERS), dice.below(BUFFERS), 1 + dice.below(50));
        let statement = match dice.below(if to == from { 2 } else { 5 }) {
            0 => format!("to[{written}] = to[{written}] * 3 + {salt};"),
            1 => format!("to[{written}] = i + {salt};"),
            kind => {
                apart.push((to, from));
                match kind {
                    2 if ty == "u32" => {
                        format!("atomicAdd(&to[{}], from[{read}]);", dice.pick(&[written, "0", "i / 8"]))
                    }
                    3 => format!("if (from[{read}] & 1) to[{written}] ^= {salt};"),
                    _ => format!("to[{written}] += from[{read}] * {salt};"),
                }
            }
        };
        let (name, (head, shapes)) = (format!("k{number}_{step}"), WALKS[walk]);
        writeln!(
            kernels,
            "__global__ void {name}({ty} *to, const {ty} *from, int n) {{ {head} {{ {statement} }} }}"
        )
        .unwrap();
        let (shape, count) = (dice.mostly(shapes[0], &shapes), dice.mostly("n", &["n - 9", "n / 2"]));
        let [first, second] = [(); 2].map(|()| dice.mostly("", &[" + 1", " + 40"]));
        writeln!(launches, "  {name}<<<{shape}>>>(({ty} *)b{to}{first}, ({ty} *)b{from}{second}, {count});")
            .unwrap();
        launches += dice.mostly(
            "",
            &["  if (cudaGetLastError()) return;\n", "  cudaDeviceSynchronize();\n", "  n -= 1;\n"],
        );
    }
    (format!("void s{number}(u8 *b0, u8 *b1, u8 *b2, u8 *b3, int n) {{\n{launches}}}\n"), apart)
}

fn program(seed: u64) -> String {
    let mut bytes = [0; 32];
    bytes[..8].copy_from_slice(&seed.to_le_bytes());
    let mut dice = Dice(TestRng::from_seed(RngAlgorithm::ChaCha, &bytes));
    let (mut kernels, mut functions, mut calls) = (String::new(), String::new(), String::new());
    for number in 0..SEQUENCES {
        let (function, apart) = sequence(&mut dice, number, &mut kernels);
        functions += &function;
        for call in 0..CALLS {
            let mut rooms: [usize; BUFFERS] = std::array::from_fn(|index| index);
            for _ in 0..call {
                let mut shared = rooms;
                shared[dice.below(BUFFERS)] = rooms[dice.below(BUFFERS)];
                if apart.iter().all(|&(to, from)| shared[to] != shared[from]) {
                    rooms = shared;
                }
            }
            let buffers = rooms.map(|room| {
                format!("pool + {room} * ROOM + {}", dice.pick(&[0, 0, 8, 160, 704, 1440, 3200]))
            });
            let count = dice.pick(&[180, 180, 177, 64, 30]);
            writeln!(calls, "  reset(), s{number}({}, {count}), show({number}, {call});", buffers.join(", "))
                .unwrap();
        }
    }
    format!("{PRELUDE}{kernels}{functions}int main() {{\n  cudaMalloc(&pool, sizeof host);\n{calls}}}\n")
}

#[test]
fn fused_launches_leave_memory_as_separate_ones_do() {
    let seeds = std::env::var("WAVEPORT_FUSION_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let text = program(seed);
        let run = |flags: &str| {
            let sandbox = Sandbox::with(&[("random.cu", &text)]);
            let printed = sandbox.run(&format!("run random.cu -j1 --stats stats {flags}")).expect(0).stdout;
            (printed, sandbox.json("stats")["launches"].as_u64().unwrap())
        };
        // The first fused run builds what the others take from the cache.
        let fused = |order: &'static str| (order, run(&format!("--passes fuse --block-order {order}")));
        let ((expected, separate), runs) =
            rayon::join(|| run("--passes none"), || ["forward", "reverse", "7"].map(fused));
        assert_eq!(expected.lines().count(), SEQUENCES * CALLS);
        for (order, (printed, launches)) in runs {
            let difference = expected.lines().zip(printed.lines()).find(|(one, other)| one != other);
            assert!(printed == expected, "seed {seed}, order {order}: {difference:?}\n{text}");
            println!("seed {seed}, order {order}: {launches} of {separate} launches");
            assert!(
                launches * 100 <= separate * 80,
                "seed {seed}: {launches} of {separate} launches are left"
            );
        }
    }
}
