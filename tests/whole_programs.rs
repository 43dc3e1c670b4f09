//! What a unit may assume of the others, and how the units of one or of several runs share a header's port.

mod common;

use common::{Sandbox, repository, tree};

const BOUNDS: &str = "--passes launch-bounds --emit hip";

/// Its result is the number of threads that ran.
const COUNTER: &str = "__global__ void count(int *total) { atomicAdd(total, 1); }\n";

fn launcher(function: &str, threads: u32) -> String {
    format!(
        "int {function}() {{
            int *total;
            cudaMallocManaged(&total, sizeof(int));
            *total = 0;
            count<<<1, {threads}>>>(total);
            cudaDeviceSynchronize();
            return *total;
        }}\n"
    )
}

fn main_that_prints(call: &str) -> String {
    format!("#include <cstdio>\nint other();\nint main() {{ printf(\"%d\", {call}); }}\n")
}

#[test]
fn a_file_with_main_is_not_taken_for_the_whole_program() {
    let plugin = format!("__global__ void count(int *);\n{}", launcher("other", 512));
    let main = format!("{COUNTER}{}{}", launcher("own", 64), main_that_prints("own() + other()"));
    let sandbox = Sandbox::with(&[("in/main.cu", &main), ("in/plugin.cu", &plugin)]);
    sandbox.run("compile in/main.cu -o alone --emit hip").expect(0);
    assert!(!sandbox.read("alone/main.hip").contains("__launch_bounds__"));

    sandbox.run(&format!("compile in -o whole --whole-program {BOUNDS}")).expect(0);
    assert!(sandbox.read("whole/main.hip").contains("__launch_bounds__(512) count"));
    assert_eq!(sandbox.run("run in/main.cu in/plugin.cu --whole-program").expect(0).stdout, "576");
}

#[test]
fn a_weak_function_may_be_replaced_by_another_unit() {
    let weak = "__attribute__((weak)) int threads() { return 64; }\n";
    let main = format!(
        "static {COUNTER}{weak}{}{}",
        launcher("own", 64).replace("64", "threads()"),
        main_that_prints("own()")
    );
    let sandbox = Sandbox::with(&[("main.cu", &main), ("choice.cpp", "int threads() { return 512; }\n")]);
    assert_eq!(sandbox.run("run main.cu choice.cpp").expect(0).stdout, "512");
}

#[test]
fn a_header_is_tuned_when_all_its_includers_agree() {
    let unit = |function, threads| format!("#include \"count.cuh\"\n{}", launcher(function, threads));
    let sandbox = Sandbox::with(&[
        ("in/count.cuh", &format!("#pragma once\nstatic {COUNTER}")),
        ("in/a.cu", &(unit("own", 64) + &main_that_prints("own() + other()"))),
        ("in/b.cu", &unit("other", 64)),
        ("in/apart.cu", COUNTER),
    ]);
    let compile = || {
        sandbox.run("compile in -o out --passes launch-bounds --cache-dir cache --remarks").expect(0).stderr
    };
    compile();
    assert!(sandbox.read("out/count.cuh").contains("__launch_bounds__(64) count"));
    assert!(compile().contains("3 of 3 units cached"));

    sandbox.write("in/b.cu", unit("other", 128));
    let said = compile();
    assert!(said.contains("`count` is in a file that other files may include"), "{said}");
    assert!(!sandbox.read("out/count.cuh").contains("__launch_bounds__"));
    let manifest = sandbox.json("out/manifest.json");
    assert_eq!(manifest["files"][0]["groups"][0]["instructions"][0]["resources"]["max_block_threads"], 1024);
}

#[test]
fn a_header_that_is_read_twice_or_by_host_code_is_not_tuned() {
    let instance = |name: &str| format!("#define NAME {name}\n#include \"twice.inl\"\n#undef NAME\n");
    let twice = format!(
        "{}{}void f(int n) {{ one<<<1, 64>>>(); two<<<1, n>>>(); }}\n",
        instance("one"),
        instance("two")
    );
    let sandbox = Sandbox::with(&[
        ("in/twice.inl", "static __global__ void NAME() {}\n"),
        ("in/twice.cu", &twice),
        ("in/both.h", &format!("#ifdef __CUDACC__\nstatic {COUNTER}#endif\n")),
        ("in/device.cu", &format!("#include \"both.h\"\n{}", launcher("own", 64))),
        ("in/host.cpp", "#include \"both.h\"\n"),
    ]);
    sandbox.run(&format!("compile in -o out {BOUNDS}")).expect(0);
    assert!(
        ["out/twice.inl", "out/both.h"]
            .iter()
            .all(|header| !sandbox.read(header).contains("__launch_bounds__"))
    );
}

#[test]
fn a_source_file_that_another_run_includes_is_not_tuned() {
    let sandbox = Sandbox::with(&[
        ("kernels.cu", &format!("static {COUNTER}{}", launcher("own", 64))),
        ("all.cu", &format!("#include \"kernels.cu\"\n{}", launcher("other", 512))),
    ]);
    let has_bounds_after = |unit: &str| {
        sandbox.run(&format!("compile {unit} -o out --root . --merge {BOUNDS}")).expect(0);
        sandbox.read("out/kernels.hip").contains("__launch_bounds__")
    };
    assert_eq!(["kernels.cu", "all.cu", "kernels.cu"].map(has_bounds_after), [true, false, false]);
}

#[test]
fn a_header_keeps_the_repairs_of_every_run_that_shares_the_folder() {
    let header = "#pragma once
        template <class T> __device__ T low_bits(T count) { return (T(1) << count) - 1; }
        template <class T> __device__ unsigned char level(T value) { return value; }\n";
    let kernel = |call: &str| {
        format!("#include \"bits.cuh\"\n__global__ void k(unsigned *p, float x) {{ *p = {call}; }}\n")
    };
    let sandbox = Sandbox::with(&[
        ("in/bits.cuh", header),
        ("in/a.cu", &kernel("low_bits(*p)")),
        ("in/b.cu", &kernel("level(x)")),
    ]);
    let compile =
        |arguments: &str| drop(sandbox.run(&format!("compile {arguments} --root in {BOUNDS}")).expect(0));
    compile("in -o together");
    compile("in/b.cu -o alone");
    assert_ne!(sandbox.read("alone/bits.cuh"), sandbox.read("together/bits.cuh"));
    for flags in ["-o in_turn", "-o merged --merge"] {
        ["in/a.cu", "in/b.cu"].iter().for_each(|unit| compile(&format!("{unit} {flags}")));
    }
    for folder in ["in_turn", "merged"] {
        assert_eq!(
            sandbox.read(&format!("{folder}/bits.cuh")),
            sandbox.read("together/bits.cuh"),
            "{folder}"
        );
    }
}

#[test]
fn a_header_that_was_tuned_for_another_run_is_not_replaced() {
    let unit = |threads| format!("#include \"count.cuh\"\n{}", launcher("own", threads));
    let sandbox = Sandbox::with(&[
        ("count.cuh", &format!("static {COUNTER}")),
        ("a.cu", &unit(64)),
        ("b.cu", &unit(512)),
    ]);
    sandbox.run(&format!("compile a.cu -o out --root . {BOUNDS}")).expect(0);
    let said = sandbox.run(&format!("compile b.cu -o out --root . {BOUNDS}")).expect(1).stderr;
    assert!(said.contains("another run's port of this file"), "{said}");
    assert!(sandbox.read("out/count.cuh").contains("__launch_bounds__(64)"));

    sandbox.run(&format!("compile a.cu b.cu -o out --root . {BOUNDS}")).expect(0);
    assert!(!sandbox.read("out/count.cuh").contains("__launch_bounds__"));
}

/// `tests/stored/b92a61f` is a project and its output, as that release wrote it.
#[test]
fn an_output_folder_of_the_last_release_opens_whole() {
    let sandbox = Sandbox::with(&[]);
    for (name, bytes) in tree(&repository().join("tests/stored/b92a61f")) {
        sandbox.write(&name, bytes);
    }
    let old: waveport::Manifest = serde_json::from_value(sandbox.json("out/manifest.json")).unwrap();
    assert_eq!(old.files.iter().flat_map(|file| &file.groups).count(), 2);

    // The record still tells waveport's files from the user's.
    let edited = sandbox.read("out/sum.hip") + "// by hand\n";
    sandbox.write("out/sum.hip", &edited);
    std::fs::remove_file(sandbox.path("src/gone.cu")).unwrap();
    let said = sandbox.run("compile src -o out --emit hip").expect(1).stderr;
    assert_eq!(said.matches("error[").count(), 1, "{said}");
    assert!(
        said.contains("out/sum.hip was edited by hand") && sandbox.read("out/sum.hip") == edited,
        "{said}"
    );
    assert!(!sandbox.path("out/gone.hip").exists());
}

#[test]
fn an_open_kernel_that_spills_gets_a_twin_for_the_known_launches() {
    let kernels = "template <int Taps> __device__ float mix(float seed, int steps) {
            float taps[Taps], sum = 0;
            _Pragma(\"unroll\") for (int k = 0; k < Taps; ++k) taps[k] = seed + k;
            for (int step = 0; step < steps; ++step) {
                _Pragma(\"unroll\") for (int k = 0; k < Taps; ++k) taps[k] = fmaxf(taps[k] - seed, taps[(k + 37) % Taps]);
            }
            _Pragma(\"unroll\") for (int k = 0; k < Taps; ++k) sum = fmaxf(sum, taps[k]);
            return sum;
        }
        __global__ void plain(float *out, int steps = 2) { out[threadIdx.x] = mix<160>(out[threadIdx.x], steps); }
        template <class T> __global__ void generic(T *out, int steps) { out[threadIdx.x] = mix<161>(out[threadIdx.x], steps); }
        void start(float *out) { plain<<<1, 64>>>(out); generic<<<1, 128>>>(out + 64, 1); }\n";
    let main = "#include <cstdio>
        __global__ void plain(float *, int);
        void start(float *);
        int main() {
            float *out;
            cudaMallocManaged(&out, 2048 * sizeof(float));
            cudaMemset(out, 0, 2048 * sizeof(float));
            start(out);
            plain<<<1, 1024>>>(out + 1024, 1);
            cudaDeviceSynchronize();
            printf(\"%g %g %g\", out[63], out[191], out[2047]);
        }";
    let sandbox = Sandbox::with(&[("kernels.cu", kernels), ("main.cu", main)]);
    sandbox.run("compile kernels.cu -o out --passes launch-bounds").expect(0);
    let manifest: waveport::Manifest = serde_json::from_value(sandbox.json("out/manifest.json")).unwrap();
    let instructions = manifest.files[0].groups.iter().flat_map(|group| &group.instructions);
    let mut found: Vec<_> = instructions
        .map(|code| (&*code.kernel, code.resources.max_block_threads, code.resources.spilled_vgprs > 0))
        .collect();
    found.sort();
    let expected = [
        ("generic<float>", 1024, true),
        ("generic_tuned<float>", 128, false),
        ("plain", 1024, true),
        ("plain_tuned", 64, false),
    ];
    assert_eq!(found, expected);
    assert_eq!(sandbox.read("out/kernels.hip").matches("mix<160>").count(), 1);
    assert_eq!(sandbox.run("run out/kernels.hip main.cu -I out/include").expect(0).stdout, "159 160 159");
}

#[test]
fn a_distance_between_allocations_keeps_restrict_away() {
    let program = "#include <cstdio>
        static __global__ void twice(int *y, const int *x) { int i = threadIdx.x; y[i] = x[i] + 1; y[i] += x[i]; }
        int main() {
            int *pool, *other;
            cudaMallocManaged(&pool, 256), cudaMallocManaged(&other, 256);
            cudaMemset(pool, 0, 256);
            const long to = (long)pool, from = (long)other;
            twice<<<1, 64>>>(other + (to - from) / 4, pool);
            cudaDeviceSynchronize();
            printf(\"%d\", pool[0]);
        }";
    assert_eq!(Sandbox::with(&[("a.cu", program)]).run("run a.cu --passes restrict").expect(0).stdout, "2");
}

#[test]
fn a_caller_outside_the_run_may_pass_one_buffer_twice() {
    let kernels = "__global__ void swap(const int *__restrict__ x, int *__restrict__ y) { int a = x[0], b = x[1]; y[0] = b, y[1] = a; }
        __global__ void scale(const int *__restrict__ x, int *__restrict__ y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
        __global__ void mixed(float *x, int *y) { *y = 1, *x = 0, y[1] = *y; }\n";
    let sandbox = Sandbox::with(&[
        ("kernels.cu", kernels),
        ("closed.cu", "struct Job { virtual void run() = 0; };\nJob *job;\nint main() { job->run(); }"),
        ("class.cu", "struct Job { Job(int); };\nint main() { Job job(1); }"),
        ("open.cu", "void elsewhere();\nint main() { elsewhere(); }"),
        (
            "types.cu",
            "__global__ void mixed(float *, int *);\nvoid f(int *p) { mixed<<<1, 1>>>((float *)p, p); }",
        ),
    ]);
    let cases = [
        ("-j1", 2),
        ("open.cu", 2),
        ("class.cu", 2),
        ("closed.cu --merge", 2),
        ("closed.cu", 4),
        ("--whole-program", 4),
    ];
    for (index, (others, keywords)) in cases.into_iter().enumerate() {
        sandbox.run(&format!("compile kernels.cu {others} -o {index} {BOUNDS}")).expect(0);
        assert_eq!(
            sandbox.read(&format!("{index}/kernels.hip")).matches("__restrict__").count(),
            keywords,
            "{others}"
        );
    }
    let said = sandbox.run(&format!("compile types.cu -o apart {BOUNDS}")).expect(1).stderr;
    assert!(said.contains("one buffer as two types to `mixed`"), "{said}");
    sandbox.run(&format!("compile types.cu kernels.cu -o together {BOUNDS}")).expect(0);
}

#[test]
fn restrict_stays_where_the_buffers_are_distinct_or_an_overlap_cannot_show() {
    let cuda = "#include <vector>
        #define SWAP int a = x[0], b = x[1]; y[0] = b, y[1] = a
        static __global__ void in_turn(const int *__restrict__ x, int *__restrict__ y) { SWAP; }
        static __global__ void scale(const int *__restrict__ x, int *__restrict__ y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
        static __global__ void in_vector(const int *__restrict__ x, int *__restrict__ y) { SWAP; }
        int main(int n, char **) {
            int *a, *b;
            cudaMalloc(&a, 64), cudaMalloc(&b, 64);
            std::vector<int> v(4);
            in_turn<<<1, 1>>>(a, b), in_turn<<<1, 1>>>(b, a), scale<<<1, 1>>>(a, a + n), in_vector<<<1, 1>>>(v.data(), &v[n]);
        }";
    let sandbox = Sandbox::with(&[("a.cu", cuda)]);
    sandbox.run(&format!("compile a.cu -o out {BOUNDS}")).expect(0);
    let port = sandbox.read("out/a.hip");
    let kernels = port.lines().filter(|line| line.contains("__global__"));
    assert_eq!(kernels.map(|line| line.matches("__restrict__").count()).collect::<Vec<_>>(), [2, 2, 0]);
}

#[test]
fn another_unit_may_fill_bools_with_any_bytes() {
    let sandbox = Sandbox::with(&[
        ("types.h", "struct Switch { bool on; };\nstruct Lamp { bool lit; };"),
        (
            "kernel.cu",
            "#include \"types.h\"\n__global__ void k(Switch *s, Lamp *l, int *n) { *n = s[1].on + l->lit; }",
        ),
        (
            "load.cu",
            "#include <cstdio>\n#include \"types.h\"\nvoid load(Switch *s, FILE *f) { fread(s, 1, 2, f); }",
        ),
    ]);
    sandbox.run(&format!("compile kernel.cu load.cu -o out {BOUNDS}")).expect(0);
    assert!(sandbox.read("out/kernel.hip").contains("wp_truth(s[1].on) + l->lit"));
}

#[test]
fn another_unit_may_measure_the_distance_between_allocations() {
    let program = "#include <cstdio>
        long gap(int *from, int *to);
        static __global__ void set(int *y) { y[threadIdx.x + blockIdx.x] = blockIdx.x + 1; }
        static __global__ void get(int *z, const int *x, const long *at) { z[blockIdx.x] = x[*at + 1 - blockIdx.x]; }
        int main() {
            int *x, *y, *z;
            long *at;
            cudaMallocManaged(&x, 8), cudaMallocManaged(&y, 8), cudaMallocManaged(&z, 8), cudaMallocManaged(&at, 8);
            *at = gap(x, y);
            set<<<2, 1>>>(y);
            get<<<2, 1>>>(z, x, at);
            cudaDeviceSynchronize();
            printf(\"%d %d\", z[0], z[1]);
        }";
    let sandbox =
        Sandbox::with(&[("a.cu", program), ("b.cpp", "long gap(int *from, int *to) { return to - from; }")]);
    assert_eq!(sandbox.run("run a.cu b.cpp").expect(0).stdout, "2 1");
}

#[test]
fn a_stale_read_through_the_members_of_a_struct_is_an_error() {
    let kernel = "struct Buffers { const int *__restrict__ in; int *__restrict__ out; };
        __global__ void k(Buffers b, int *__restrict__ seen) { b.out[0] = 1; *seen = b.in[0]; }\n";
    let setups = [
        ("{x, x}", true),
        ("{.in = x, .out = x}", true),
        ("; b.in = x; b.out = x", true),
        ("; b.out = x; b.in = b.out", true),
        ("{y, x}; b.in = x; b.out = y; k<<<1, 1>>>(b, z); b.in = y; b.out = x", false),
    ];
    let sandbox = Sandbox::with(&[]);
    for (index, (setup, _)) in setups.iter().enumerate() {
        let host = format!("void f(int *x, int *y, int *z) {{ Buffers b{setup}; k<<<1, 1>>>(b, z); }}");
        sandbox.write(&format!("in/{index}.cu"), format!("{kernel}{host}"));
    }
    let said = sandbox.run(&format!("compile in -o out {BOUNDS}")).expect(1).stderr;
    for (index, (setup, is_error)) in setups.into_iter().enumerate() {
        assert_eq!(said.contains(&format!("in/{index}.cu:2:")), is_error, "{setup}\n{said}");
    }
}

#[test]
fn a_part_of_a_program_notes_its_errors_for_the_other_parts() {
    let sandbox =
        Sandbox::with(&[("part.cu", "void f(void *p) { cudaFree(p); }"), ("main.cu", "int main() {}")]);
    for (inputs, notes) in [("part.cu", true), ("part.cu main.cu --merge", true), ("part.cu main.cu", false)]
    {
        sandbox.run(&format!("compile {inputs} -o out --passes none --emit hip")).expect(0);
        assert_eq!(sandbox.read("out/part.hip").contains("launch_api.h"), notes, "{inputs}");
    }
}
