//! The passes that tune a kernel to its launches.
//!
//! Each has a program in `programs/`. A kernel there has `//~ did WORDS` or `//~ not WORDS` on its first line if the
//! pass must leave a remark with those words, and must get no remark otherwise.

#[path = "../common/mod.rs"]
mod common;
mod random;

use common::{Outcome, Sandbox, assert_snapshot, repository, waveport};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use waveport::{Instruction, Manifest, Remark};

const PASSES: [&str; 6] =
    ["fill-wavefront", "launch-bounds", "barriers", "float-atomics", "restrict", "bank-conflicts"];

fn program(pass: &str) -> PathBuf {
    repository().join(format!("tests/tuning/programs/{pass}.cu"))
}

fn compile(sandbox: &Sandbox, input: &Path, flags: &str) -> Manifest {
    Outcome::of(sandbox.command(&format!("compile -o out --whole-program {flags}")).arg(input)).expect(0);
    serde_json::from_value(sandbox.json("out/manifest.json")).unwrap()
}

fn remarks(manifest: &Manifest) -> impl Iterator<Item = &Remark> {
    manifest.files.iter().flat_map(|file| &file.groups).flat_map(|group| &group.remarks)
}

fn instructions(manifest: &Manifest) -> impl Iterator<Item = &Instruction> {
    manifest.files.iter().flat_map(|file| &file.groups).flat_map(|group| &group.instructions)
}

fn kernel_name(line: &str) -> Option<&str> {
    let (_, declaration) = line.split_once("__global__ void ")?;
    let bare = declaration.strip_prefix("__launch_bounds__").and_then(|it| Some(it.split_once(") ")?.1));
    bare.unwrap_or(declaration).split('(').next()?.rsplit("::").next()
}

/// The lines that only one of the texts has, without their annotations.
fn changed_lines(before: &str, after: &str) -> String {
    let only = |sign: char, text: &str, other: &str| {
        let lines = text.lines().filter(|line| !other.lines().any(|it| it == *line));
        lines
            .map(|line| format!("{sign} {}\n", line.split("//~").next().unwrap().trim_end()))
            .collect::<String>()
    };
    only('-', before, after) + &only('+', after, before)
}

/// Checks the remarks and the snapshot, runs the program, and leaves its assembly in `out`.
fn check(pass: &str, target: &str) -> (Sandbox, Manifest) {
    let (sandbox, input) = (Sandbox::with(&[]), program(pass));
    compile(&sandbox, &input, "--passes none");
    let before = sandbox.read(&format!("out/{pass}.hip"));
    let manifest = compile(&sandbox, &input, &format!("--passes {pass} --arch {target} --emit hip,asm"));
    let mut said = BTreeMap::<_, BTreeSet<_>>::new();
    for remark in remarks(&manifest) {
        let kernel = remark.message.split('`').nth(1).unwrap_or_else(|| panic!("{}", remark.message));
        said.entry(kernel).or_default().insert((if remark.applied { "did" } else { "not" }, &remark.message));
    }
    let mut expected = BTreeMap::new();
    for line in before.lines() {
        expected.extend(kernel_name(line).zip(line.split_once("//~ ").and_then(|it| it.1.split_once(' '))));
    }
    assert_eq!(Vec::from_iter(said.keys()), Vec::from_iter(expected.keys()));
    for (kernel, (verdict, words)) in expected {
        assert!(said[kernel].iter().all(|it| it.0 == verdict && it.1.contains(words)), "{:?}", said[kernel]);
    }
    assert_snapshot("passes", pass, &changed_lines(&before, &sandbox.read(&format!("out/{pass}.hip"))));
    let target = target.split(',').next().unwrap();
    Outcome::of(
        waveport()
            .args(["verify", "--rtol=0", "--whole-program", "--passes", pass, "--arch", target])
            .arg(input),
    )
    .expect(0);
    (sandbox, manifest)
}

/// How often a kernel's assembly has an instruction.
fn count(assembly: &str, kernel: &str, instruction: &str) -> usize {
    let (_, code) = assembly.split_once(&format!("\n_Z{}{kernel}", kernel.len())).unwrap();
    code.split(".Lfunc_end").next().unwrap().matches(instruction).count()
}

#[test]
fn launch_bounds() {
    let (_, manifest) = check("launch-bounds", "gfx942");
    let bound = |name: &str| {
        instructions(&manifest).find(|it| it.kernel == name).unwrap().resources.max_block_threads
    };
    let kernels =
        ["steps::declared_first", "defined_later<int>", "per_instance<int, 16>", "per_instance<int, 64>"];
    assert_eq!(kernels.map(bound), [24, 56, 16, 64]);
}

/// The port is made once, and then built with other values.
#[test]
fn a_port_stays_right_under_other_macro_definitions() {
    let sandbox = Sandbox::with(&[]);
    let program = "#include <cstdio>
        #ifndef SIDE
        #define SIDE 4
        #endif
        __global__ void turn(int *data) {
            __shared__ int tile[SIDE * 8][SIDE * 8];
            for (int y = threadIdx.y; y < SIDE * 8; y += blockDim.y) tile[y][threadIdx.x] = y;
            __syncthreads();
            data[threadIdx.x] = tile[threadIdx.x][SIDE];
        }
        __global__ void count(int *data) { data[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
        int main() {
            int *data, sum = 0;
            cudaMallocManaged(&data, SIDE * 8 * sizeof(int));
            turn<<<1, dim3(SIDE * 8, 2)>>>(data);
            count<<<1 + 2, SIDE * 2>>>(data);
            if (cudaDeviceSynchronize() || cudaGetLastError()) return 1;
            for (int i = 0; i < SIDE * 8; ++i) sum += data[i];
            printf(\"%d\", sum);
        }";
    sandbox.write("a.cu", program);
    let manifest = compile(&sandbox, Path::new("a.cu"), &format!("--emit hip --passes {}", PASSES.join(",")));
    let applied: BTreeSet<_> = remarks(&manifest).filter(|it| it.applied).map(|it| &*it.pass).collect();
    assert_eq!(applied, ["bank-conflicts", "barriers", "fill-wavefront", "launch-bounds"].into());

    assert_eq!(
        sandbox.run("run out/a.hip -I out/include -D SIDE=15").expect(0).stdout,
        ((0..120).sum::<i32>() + 90).to_string()
    );
}

#[test]
fn only_a_whole_program_or_an_internal_kernel_gets_bounds() {
    let launch = "__global__ void k() {}\nvoid f() { k<<<1, 64>>>(); }\n";
    let main = "int main() { f(); }\n";
    let cases = [
        (format!("static {launch}"), "never has more than 64"),
        (format!("extern \"C\" {launch}{main}"), "never has more than 64"),
        (
            format!("{launch}int main() {{ CUfunction k; cuModuleGetFunction(&k, 0, \"k\"); }}"),
            "keeps its general form",
        ),
        (
            format!("{}{main}", launch.replace("k<", "shared<").replace(" k(", " shared(")),
            "keeps its general form",
        ),
        (format!("static {launch}#ifdef MORE\n#include \"more.cuh\"\n#endif\n"), "leaves out"),
        (
            format!("template <class T = int> {launch}template __global__ void k<char>();\n{main}"),
            "leaves out",
        ),
        (
            "static __global__ void k() {}\nvoid start(int n) { k<<<1, n>>>(); }\nint main() { start(64); }"
                .to_owned(),
            "another input, which may call it",
        ),
        (
            "static __global__ void k() {}\nint threads = 64;\nint main() { k<<<1, threads>>>(); }"
                .to_owned(),
            "another file may change `threads`",
        ),
        (
            "__global__ void k() {}\nstruct Tag {};\ntemplate <class T> void early(T tag) { late(tag, 512); }
             void late(Tag, int n) { k<<<1, n>>>(); }\nint main() { late(Tag(), 64); early(Tag()); }"
                .to_owned(),
            "never has more than 512",
        ),
        (
            format!(
                "static {launch}void g(cudaGraphNode_t n, cudaKernelNodeParams *p) {{ cudaGraphKernelNodeGetParams(n, p); }}"
            ),
            "from a graph's node",
        ),
        (
            "__global__ void k() {}\n__attribute__((constructor)) void f(int n) { k<<<1, n>>>(); }
             int main() { f(64); }"
                .to_owned(),
            "without being named",
        ),
        (
            "__global__ void k() {}\nint f(int n) { k<<<1, n>>>(); return n; }
             static int early = f(64);\nint main() { f(32); }"
                .to_owned(),
            "never has more than 64",
        ),
    ];
    let sandbox = Sandbox::with(&[
        ("in/other.cu", "__global__ void shared();\nvoid (*chosen)() = shared;\n"),
        (
            "in/host.cpp",
            "void start(int n);\nextern int threads;\nstatic int once = (start(threads = 512), 0);\n",
        ),
        ("in/more.cuh", "void g() { k<<<1, 512>>>(); }\n"),
    ]);
    for (index, (text, _)) in cases.iter().enumerate() {
        // Each has a name of its own, since the inputs are not all programs.
        let own =
            |text: &str| text.replace(" k(", &format!(" k{index}(")).replace(" k<", &format!(" k{index}<"));
        sandbox
            .write(&format!("in/{index}.cu"), if text.contains(".cuh") { text.clone() } else { own(text) });
    }
    let manifest = compile(&sandbox, Path::new("in"), "--passes launch-bounds --emit hip");
    for (index, (text, words)) in cases.iter().enumerate() {
        let file = manifest.files.iter().find(|it| it.output == format!("{index}.hip")).unwrap();
        let message = &file.groups[0].remarks[0].message;
        assert!(message.contains(words), "{text}\n{message}");
        let port = sandbox.read(&format!("out/{index}.hip"));
        let bounds = port.split_once("__launch_bounds__(").and_then(|(_, rest)| rest.split(')').next());
        assert_eq!(bounds, words.strip_prefix("never has more than "), "{text}");
    }
}

#[test]
fn a_pass_that_does_harm_is_dropped_for_that_kernel_alone() {
    // Two tiles of 32 KiB fill the LDS, so with any padding only one block fits.
    let kernel = |name: &str, rows: u32| {
        format!(
            "__global__ void {name}(float *out, const float *in) {{
                __shared__ float tile[{rows}][32];
                for (int y = threadIdx.y; y < {rows}; y += 8) tile[y][threadIdx.x] = in[y];
                __syncthreads();
                out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
            }}\n"
        )
    };
    let main = "int main() {
        float *out, *in;
        cudaMalloc(&out, 1024), cudaMalloc(&in, 1024);
        large<<<1, dim3(32, 8)>>>(out, in);
        small<<<1, dim3(32, 8)>>>(out, in);
    }";
    let sandbox = Sandbox::with(&[("a.cu", &(kernel("large", 256) + &kernel("small", 32) + main))]);
    let manifest = compile(&sandbox, Path::new("a.cu"), "--emit hip,object --disable-pass fuse");
    let dropped: Vec<_> = remarks(&manifest).filter(|it| it.message.starts_with("dropped")).collect();
    let reason = "dropped, since the occupancy of `large` on gfx942 would fall from 2 to 1";
    assert_eq!(
        Vec::from_iter(dropped.iter().map(|it| (&*it.pass, &*it.message))),
        [("bank-conflicts", reason)]
    );
    let figures = instructions(&manifest).map(|it| (it.resources.lds_bytes, it.resources.max_block_threads));
    assert_eq!(Vec::from_iter(figures), [(256 * 32 * 4, 256), (32 * 33 * 4, 256)]);
    let port = sandbox.read("out/a.hip");
    assert!(port.contains("tile[256][32];") && port.contains("tile[32][32 + 1];"), "{port}");
}

#[test]
fn a_field_s_initialiser_counts_as_the_kernel_s_code() {
    let program = |value: &str| {
        format!(
            "__device__ int lane() {{ return threadIdx.x; }}\nstruct Own {{ int value = {value}; }};
            __global__ void k(int *x) {{ Own own; x[blockIdx.x * blockDim.x + threadIdx.x] = own.value; }}
            int main() {{ k<<<4, 32>>>(nullptr); }}"
        )
    };
    let texts = ["threadIdx.x", "lane()", "7"].map(program);
    let sandbox = Sandbox::with(&[("in/a.cu", &texts[0]), ("in/b.cu", &texts[1]), ("in/c.cu", &texts[2])]);
    let manifest = compile(&sandbox, Path::new("in"), "--passes fill-wavefront --emit hip");
    assert_eq!(Vec::from_iter(remarks(&manifest).map(|it| it.applied)), [false, false, true]);
}

#[test]
fn bounds_end_the_spills_of_a_kernel_with_many_live_values() {
    let input = repository().join("benches/inputs/register_pressure.cu");
    let manifest = compile(&Sandbox::with(&[]), &input, "--emit object");
    let resources = instructions(&manifest).next().unwrap().resources;
    assert_eq!((resources.spilled_vgprs, resources.spilled_sgprs), (0, 0));
    assert!(resources.vgprs > 160, "{resources:?}");
}

#[test]
fn fill_wavefront() {
    check("fill-wavefront", "gfx942");
    let sandbox = Sandbox::with(&[]);
    Outcome::of(
        sandbox
            .command("run --whole-program --stats stats.json --passes fill-wavefront")
            .arg(program("fill-wavefront")),
    )
    .expect(0);
    let kernels = &sandbox.json("stats.json")["kernels"];
    let utilisation = |name: &str| kernels[name]["lane_utilisation"].as_f64().unwrap();
    assert_eq!((utilisation("even"), utilisation("knows_lane")), (1.0, 0.5));
    assert!(utilisation("odd") > 0.8 && utilisation("one_each") > 0.75, "{kernels}");
}

#[test]
fn barriers() {
    let (sandbox, _) = check("barriers", "gfx942,gfx1100");
    for (target, expected) in [("gfx942", [0, 0, 1]), ("gfx1100", [0, 1, 1])] {
        let assembly = sandbox.read(&format!("out/barriers.{target}.s"));
        assert_eq!(["one_warp", "planar", "large"].map(|it| count(&assembly, it, "s_barrier")), expected);
    }
}

#[test]
fn float_atomics() {
    let (sandbox, _) = check("float-atomics", "gfx90a");
    let assembly = sandbox.read("out/float-atomics.gfx90a.s");
    let counts =
        |instruction| ["binned", "several", "in_managed"].map(|it| count(&assembly, it, instruction));
    assert_eq!((counts("global_atomic_add_f32"), counts("cmpswap")), ([1, 3, 0], [0, 0, 1]));
}

#[test]
fn restrict() {
    let (sandbox, _) = check("restrict", "gfx942");
    let assembly = sandbox.read("out/restrict.gfx942.s");
    assert_eq!(["apart", "in_place"].map(|it| count(&assembly, it, "global_load")), [1, 2]);
}

#[test]
fn bank_conflicts() {
    let (_, manifest) = check("bank-conflicts", "gfx942");
    let lds = |name: &str| instructions(&manifest).find(|it| it.kernel == name).unwrap().resources.lds_bytes;
    assert_eq!(
        ["plain", "generic<float, 32>", "generic<float, 8>"].map(lds),
        [32 * 33 * 4, 32 * 33 * 4, 8 * 8 * 4]
    );
}
