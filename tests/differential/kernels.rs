//! Writes programs of random kernels whose results CUDA fixes, however its threads are scheduled.
//!
//! The writer knows which threads run each statement together, and uses a warp operation or a barrier only where all
//! of its threads do. A thread stores only to its own cells, and reads another's only between two barriers.
//!
//! The recordings belong to this exact text, so a change that alters any program needs them all made again.

use fastrand::Rng;

pub const KERNELS_IN_PROGRAM: usize = 100;

const PRELUDE: &str = r#"#include <cooperative_groups.h>
#include <cstdio>
namespace cg = cooperative_groups;
constexpr int CELLS = 32 * 128;
__shared__ unsigned block_cells[128], warp_cells[128], ticket;
#define THREAD const unsigned t = threadIdx.x, lane = t % 32, warp = t / 32; const bool p = m[384 + t] & 1, q = m[384 + t] & 6
__host__ __device__ inline unsigned mix(unsigned x) { x *= 0x9e3779b1u; return x ^ x >> 15; }
unsigned *memory, host[CELLS];
void fill(unsigned kernel) {
  for (unsigned i = 0; i < CELLS; i++) host[i] = i < 512 ? mix(mix(i + 1) + kernel) : 0;
  cudaMemcpy(memory, host, sizeof host, cudaMemcpyHostToDevice);
}
void show(unsigned kernel) {
  unsigned digest = cudaMemcpy(host, memory, sizeof host, cudaMemcpyDeviceToHost);
  for (unsigned cell : host) digest = mix(digest + cell + 1);
  printf("%u %08x\n", kernel, digest);
  fflush(stdout);
}
"#;

/// The memory is rows of a cell for each thread. The rows before these hold the output, `a`, `b` and the conditions.
const COUNTER_ROWS: std::ops::Range<usize> = 4..32;

/// The threads that run a statement together, or that agree on a value.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Scope {
    Block,
    Warp,
    Lane,
}

/// Which threads may return while others go on.
#[derive(Clone, Copy, PartialEq)]
enum Leavers {
    None,
    /// Never a warp's first lane, which leads it.
    Lanes,
    Warps,
}

#[derive(Clone)]
struct Place {
    together: Scope,
    /// The threads that make the trips of the innermost loop together, if `break` can leave it.
    in_loop: Option<Scope>,
    /// The threads that entered the helper together. `None` in the kernel's own body.
    in_helper: Option<Scope>,
    constants: Vec<(String, Scope)>,
    depth: u32,
}

impl Place {
    fn inside(&self, together: Scope) -> Self {
        Self { together, depth: self.depth + 1, ..self.clone() }
    }
}

struct Writer {
    random: Rng,
    kernel: usize,
    leavers: Leavers,
    /// Whether the kernel has shifts and casts that C++ leaves undefined.
    has_wild_values: bool,
    statements_left: u32,
    names: usize,
    counter_rows: std::ops::Range<usize>,
    /// The helpers and macros that the kernel needs before it.
    definitions: String,
}

/// The program of a seed, with only the kernels that `is_wanted` accepts. It prints a line for each.
pub fn program(seed: u64, is_wanted: impl Fn(usize) -> bool) -> String {
    let (mut text, mut main) = (PRELUDE.to_owned(), String::new());
    for kernel in (0..KERNELS_IN_PROGRAM).filter(|&kernel| is_wanted(kernel)) {
        let mut writer = Writer::new(seed, kernel);
        let (threads, n) = (writer.any(&[32, 64, 64, 96, 128]), writer.random.u32(..1000));
        let body = writer.kernel_body();
        text += &format!("// kernel {kernel}\n{}", writer.definitions);
        text += &format!("__global__ void kernel{kernel}(unsigned *m, unsigned n) {{\n{body}}}\n");
        main +=
            &format!("  fill({kernel}); kernel{kernel}<<<1, {threads}>>>(memory, {n}); show({kernel});\n");
    }
    format!("{text}int main() {{\n  cudaMalloc(&memory, sizeof host);\n{main}}}\n")
}

fn braced(statements: &str) -> String {
    format!("{{\n{}}}", statements.lines().map(|line| format!("  {line}\n")).collect::<String>())
}

impl Writer {
    fn new(seed: u64, kernel: usize) -> Self {
        let mut random = Rng::with_seed(seed << 16 | kernel as u64);
        let leavers = [Leavers::None, Leavers::None, Leavers::Lanes, Leavers::Warps][random.u8(..4) as usize];
        Self {
            random,
            kernel,
            leavers,
            has_wild_values: kernel % 4 == 3,
            statements_left: 12,
            names: 0,
            counter_rows: COUNTER_ROWS,
            definitions: String::new(),
        }
    }

    fn any<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.u32(..choices.len() as u32) as usize]
    }

    fn one_of(&mut self, choices: &[&str]) -> String {
        self.any(choices).to_owned()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}_{}", self.kernel, self.names)
    }

    fn kernel_body(&mut self) -> String {
        // State in memory leaves a loop with nothing carried in registers, which frees LLVM to reshape it.
        let state = self.any(&["&a = m[128 + t], &b", "a = m[128 + t], b"]);
        let mut body =
            format!("THREAD;\nunsigned {state} = m[256 + t];\nblock_cells[t] = warp_cells[t] = t;\n");
        let mut place =
            Place { together: Scope::Block, in_loop: None, in_helper: None, constants: Vec::new(), depth: 0 };
        while self.statements_left > 0 {
            body += &self.statement(&mut place);
        }
        body += "m[t] += a ^ b;\n";
        body += &self.ending(&place);
        body.lines().map(|line| format!("  {line}\n")).collect()
    }

    /// Some threads store and reach the kernel's end, while the others wait at a barrier to read what they stored.
    fn ending(&mut self, place: &Place) -> String {
        let scope = self.any(&[Scope::Warp, Scope::Lane]);
        let (test, store) = (self.condition(place, scope), "block_cells[t] = mix(a);");
        let read =
            format!("__syncthreads(); m[t] += block_cells[(t + {}) % blockDim.x];", self.random.u32(1..64));
        match self.random.u8(..12) {
            0 => format!("if ({test}) {{ {read} }} else {store}\n"),
            1 => format!("if ({test}) {store} else {{ {read} }}\n"),
            2 => format!("if ({test}) {{ {read} return; }}\n{store}\n"),
            3 => format!(
                "for (int i = 0; i < n % 4; i++) {{\n  if (i == a % 4 && ({test})) {{ {store} break; }}\n  {read} __syncthreads();\n}}\n"
            ),
            _ => String::new(),
        }
    }

    /// An expression on which the threads of the scope agree.
    fn value(&mut self, place: &Place, scope: Scope) -> String {
        let constants = place.constants.iter().filter(|constant| constant.1 <= scope);
        let mut choices: Vec<_> = constants.map(|constant| constant.0.as_str()).collect();
        choices.extend(match scope {
            Scope::Block => &["n"][..],
            Scope::Warp => &["warp", "(n + warp)"],
            Scope::Lane => &["a", "b", "a", "b", "t", "(a ^ b)"],
        });
        self.one_of(&choices)
    }

    /// The same few tests come up again and again, since LLVM threads jumps between equal ones.
    fn condition(&mut self, place: &Place, scope: Scope) -> String {
        let (value, modulus) = (self.value(place, scope), self.random.u32(2..5));
        let computed = format!("mix({value}) % {modulus} == 0");
        match scope {
            Scope::Block => self.one_of(&[&computed, &computed, "n & 1"]),
            Scope::Warp => self.one_of(&[&computed, &computed, "warp == 0", "warp & 1"]),
            Scope::Lane => self.one_of(&[
                &computed,
                &computed,
                "lane == 0",
                "lane == 0",
                "t == 0",
                "p",
                "!p",
                "q",
                "lane < 16",
                "p && q",
            ]),
        }
    }

    fn scope_within(&mut self, place: &Place) -> Scope {
        let scope = self.any(&[Scope::Block, Scope::Block, Scope::Warp, Scope::Warp, Scope::Lane]);
        if scope < place.together { place.together } else { scope }
    }

    fn statements(&mut self, mut place: Place) -> String {
        (0..self.random.u32(1..4)).map(|_| self.statement(&mut place)).collect()
    }

    fn statement(&mut self, place: &mut Place) -> String {
        self.statements_left = self.statements_left.saturating_sub(1);
        let may_nest = self.statements_left > 0 && place.depth < 4;
        loop {
            let statement = match self.random.u8(..20) {
                0..2 => Some(self.own_work(place)),
                2..4 => Some(self.leader_work(place)),
                4..8 => (place.together <= Scope::Warp).then(|| self.warp_operation(place)),
                8..10 => (place.together == Scope::Block).then(|| self.barrier(place)),
                10..12 => self.jump(place),
                12 => self.early_return(place),
                13..15 => may_nest.then(|| self.branch(place)),
                15..19 => (may_nest && !self.counter_rows.is_empty()).then(|| self.any_loop(place)),
                _ => may_nest.then(|| self.helper(place)),
            };
            if let Some(statement) = statement {
                return statement + "\n";
            }
        }
    }

    fn own_work(&mut self, place: &Place) -> String {
        let value = self.value(place, Scope::Lane);
        if self.has_wild_values && self.random.bool() {
            let integer = self.any(&[
                "unsigned char",
                "signed char",
                "short",
                "unsigned short",
                "int",
                "unsigned",
                "long long",
            ]);
            let scale = self.any(&["1e-7f", "1e-4f", "3.0f", "1e-4", "1e10"]);
            return self.one_of(&[
                &format!("a += b << mix({value}) % 48;"),
                &format!("b += a >> mix({value}) % 48;"),
                &format!("a ^= int(b) >> mix({value}) % 48;"),
                &format!("b += (a * 0x100000001ull << mix({value}) % 96) >> 20;"),
                &format!("a += ({integer})(int(mix({value})) * {scale});"),
                &format!("b ^= ({integer})(int(mix({value})) * {scale});"),
            ]);
        }
        self.one_of(&[
            &format!("a = mix(a + {value});"),
            &format!("b += {value} >> 3;"),
            &format!("m[t] = m[t] * 3 + {value};"),
            &format!("block_cells[t] += {value};"),
        ])
    }

    fn leader_work(&mut self, place: &Place) -> String {
        let other = self.condition(place, Scope::Lane);
        format!("if ({}) {}", self.one_of(&["lane == 0", "t == 0", &other]), self.own_work(place))
    }

    fn warp_operation(&mut self, place: &mut Place) -> String {
        let (value, test) = (self.value(place, Scope::Lane), self.condition(place, Scope::Lane));
        let (step, width) = (self.random.u32(1..16), self.any(&[8, 16, 32]));
        let kinds = if self.leavers == Leavers::Lanes { 7 } else { 12 };
        match self.random.u8(..kinds) {
            0..3 => {
                let agreed = self.one_of(&[
                    &format!("__ballot_sync(~0u, {test})"),
                    &format!("__shfl_sync(~0u, {value}, 0)"),
                    &format!("__any_sync(~0u, {test}) + 2 * __all_sync(~0u, {value} % 32)"),
                ]);
                self.constant(place, Scope::Warp, &agreed)
            }
            3 => format!("b += __match_any_sync(~0u, {value} % 4);"),
            4 => {
                let mask = self.name("mask");
                let operation = self.one_of(&[
                    &format!("__shfl_sync({mask}, b, __ffs({mask}) - 1)"),
                    &format!("__ballot_sync({mask}, b & 4)"),
                    &format!("__reduce_add_sync({mask}, b)"),
                ]);
                let taken = format!("{mask} >> lane & 1");
                format!(
                    "{{ const unsigned {mask} = __ballot_sync(~0u, {test}); if ({taken}) a += {operation}; }}"
                )
            }
            5 => {
                let mask = self.name("mask");
                format!(
                    "for (unsigned left = {value} % 4, {mask} = ~0u; {mask} = __ballot_sync({mask}, left), left; left--) \
                     a += __shfl_sync({mask}, b + left, __ffs({mask}) - 1);"
                )
            }
            6 => {
                format!("warp_cells[t] += {value}; __syncwarp(); b += warp_cells[t ^ {step}]; __syncwarp();")
            }
            7 => format!("a += __shfl_xor_sync(~0u, {value}, {step});"),
            8 => format!("b ^= __shfl_{}_sync(~0u, a, {step}, {width});", self.any(&["up", "down"])),
            9 => "for (int d = 16; d > 0; d /= 2) a += __shfl_down_sync(~0u, a, d);".to_owned(),
            10 => format!(
                "a += cg::tiled_partition<{width}>(cg::this_thread_block()).shfl({value}, {step} % {width});"
            ),
            _ => format!("b += __reduce_max_sync(~0u, {value});"),
        }
    }

    fn constant(&mut self, place: &mut Place, scope: Scope, value: &str) -> String {
        let name = self.name("u");
        place.constants.push((name.clone(), scope));
        format!("const unsigned {name} = {value}; a += {name};")
    }

    fn barrier(&mut self, place: &mut Place) -> String {
        let (test, step) = (self.condition(place, Scope::Lane), self.random.u32(1..64));
        let sync = self.any(&["__syncthreads();", "__syncthreads();", "cg::this_thread_block().sync();"]);
        match self.any(&["count", "and", "or", "", "", "", ""]) {
            "" => format!("{sync} b += block_cells[(t + {step}) % blockDim.x]; {sync}"),
            "count" => self.constant(place, Scope::Block, &format!("__syncthreads_count({test})")),
            vote => self.constant(place, Scope::Block, &format!("__syncthreads_{vote}({test}) != 0")),
        }
    }

    fn jump(&mut self, place: &Place) -> Option<String> {
        let scope = place.in_loop.filter(|&scope| scope == place.together)?;
        let (test, jump) = (self.condition(place, scope), self.any(&["break;", "continue;"]));
        let work = self.leader_work(place);
        Some(self.one_of(&[&format!("if ({test}) {jump}"), &format!("if ({test}) {{ {work} {jump} }}")]))
    }

    fn early_return(&mut self, place: &Place) -> Option<String> {
        if let Some(scope) = place.in_helper {
            return (scope == place.together)
                .then(|| format!("if ({}) return a;", self.condition(place, scope)));
        }
        let test = match self.leavers {
            Leavers::Lanes => format!("lane != 0 && ({})", self.condition(place, Scope::Lane)),
            Leavers::Warps if place.together <= Scope::Warp => self.condition(place, Scope::Warp),
            _ => return None,
        };
        let name = self.name("leaves");
        Some(self.one_of(&[
            &format!("if ({test}) return;"),
            &format!("if ({test}) {{ m[t] += a; block_cells[t] = b; return; }}"),
            &format!("if ({test}) {{ warp_cells[t] = block_cells[t] = a; return; }}"),
            &format!("{{ const bool {name} = {test}; if ({name}) block_cells[t] = b; if ({name}) return; }}"),
        ]))
    }

    fn branch(&mut self, place: &Place) -> String {
        let scope = self.scope_within(place);
        let (test, value) = (self.condition(place, scope), self.value(place, scope));
        let kind = self.random.u8(..5);
        // In a `switch`, `break` would not leave the loop.
        let inside = Place { in_loop: place.in_loop.filter(|_| kind != 0), ..place.inside(scope) };
        let mut arm = || braced(&self.statements(inside.clone()));
        match kind {
            0 => format!("switch (mix({value}) % 3) {{\ncase 0: {} break;\ncase 1: {}\n}}", arm(), arm()),
            1..3 => format!("if ({test}) {}", arm()),
            _ => format!("if ({test}) {} else {}", arm(), arm()),
        }
    }

    fn any_loop(&mut self, place: &Place) -> String {
        let scope = self.scope_within(place);
        let row = 128 * self.counter_rows.next().expect("the caller looked for a row");
        let mut inside = Place { in_loop: Some(scope), ..place.inside(scope) };
        let trip = self.name("i");
        let fuel = format!("m[{row} + t]");
        match self.random.u8(..6) {
            0 => {
                let (bound, trips) = (self.value(place, scope), self.name("trips"));
                inside.constants.push((trip.clone(), scope));
                let statements = self.loop_body(inside, "");
                format!(
                    "for (unsigned {trip} = 0, {trips} = mix({bound}) % 4; {trip} < {trips}; {trip}++) {statements}"
                )
            }
            1 => {
                let test = match scope {
                    Scope::Block => format!("__syncthreads_or({fuel})"),
                    Scope::Warp => format!("__any_sync(~0u, {fuel})"),
                    Scope::Lane => fuel.clone(),
                };
                let body = self.loop_body(inside, &format!("if ({fuel}) {fuel}--;\n"));
                format!("{fuel} = a % 4;\nwhile ({test}) {body}")
            }
            2 => format!("do {} while (++{fuel} % 3);", self.loop_body(inside, "")),
            _ => {
                let fetch = match scope {
                    // The block's first thread may have left.
                    Scope::Block if self.leavers == Leavers::Warps => {
                        format!("const unsigned {trip} = ++{fuel};\n")
                    }
                    Scope::Block => format!(
                        "if (t == 0) ticket = ++{fuel};\n__syncthreads();\nconst unsigned {trip} = ticket;\n__syncthreads();\n"
                    ),
                    Scope::Warp => format!(
                        "unsigned {trip} = 0;\nif (lane == 0) {trip} = atomicAdd(&{fuel}, 1) + 1;\n{trip} = __shfl_sync(~0u, {trip}, 0);\n"
                    ),
                    Scope::Lane => format!("const unsigned {trip} = {fuel} += 1 + 2 * p;\n"),
                };
                inside.constants.push((trip.clone(), scope));
                self.endless_loop(inside, &fetch, &format!("{trip} % 4 == 0"))
            }
        }
    }

    /// A loop that takes its work from a queue, in each of the ways to spell one.
    fn endless_loop(&mut self, inside: Place, fetch: &str, is_done: &str) -> String {
        let head = format!("{fetch}if ({is_done}) break;\n");
        match self.random.u8(..5) {
            0 => format!("for (;;) {}", self.loop_body(inside, &head)),
            1 => format!("do {} while (true);", self.loop_body(inside, &head)),
            2 => {
                let (again, done) = (self.name("again"), self.name("done"));
                let head = format!("{fetch}if ({is_done}) goto {done};\n");
                format!(
                    "{again}: {}\ngoto {again};\n{done}:;",
                    self.loop_body(Place { in_loop: None, ..inside }, &head)
                )
            }
            _ => format!("while (true) {}", self.loop_body(inside, &head)),
        }
    }

    /// A trip often ends with work for some lanes alone, which invites the others to start the next.
    fn loop_body(&mut self, inside: Place, head: &str) -> String {
        let mut body = head.to_owned();
        if self.random.u8(..4) == 0 {
            body = format!(
                "{}\n{body}",
                self.one_of(&["if (lane == 0) m[t]++;", "if (p) m[t]++;", "do m[t]++; while (m[t] % 4);"])
            );
        }
        body += &self.statements(inside.clone());
        let (test, work) = (self.condition(&inside, Scope::Lane), self.own_work(&inside));
        body += &match self.random.u8(..6) {
            0 => format!("if (lane == 0) {work}\n"),
            1 => format!("if (t == 0) {work}\n"),
            2 => format!("if ({test}) {work}\n"),
            3 if inside.in_loop.is_some() => format!("if ({test}) continue;\n{work}\n"),
            _ => String::new(),
        };
        braced(&body)
    }

    /// Moves some statements into a function, a template, a lambda or a macro.
    fn helper(&mut self, place: &Place) -> String {
        let (name, kind) = (self.name("helper"), self.random.u8(..5));
        let mut inside = Place { in_loop: None, ..place.inside(place.together) };
        if kind == 0 {
            let body = self.statements(inside).replace('\n', " \\\n  ");
            self.definitions += &format!("#define {name}() {{ {body}}}\n");
            return format!("{name}();");
        }
        inside.in_helper = Some(place.together);
        if kind == 1 {
            return format!(
                "a = [&]() -> unsigned {}() + 1;",
                braced(&(self.statements(inside) + "return a;"))
            );
        }
        inside.constants.clear();
        let body = braced(&format!("THREAD;\n{}return a;", self.statements(inside)));
        let (head, ty) = match kind {
            2 => ("template <typename T> __device__", "T"),
            3 => ("__device__ __noinline__", "unsigned"),
            _ => ("__device__", "unsigned"),
        };
        self.definitions += &format!("{head} {ty} {name}(unsigned *m, unsigned n, {ty} a, {ty} &b) {body}\n");
        format!("a = {name}(m, n, a, b);")
    }
}
