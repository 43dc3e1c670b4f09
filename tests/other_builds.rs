//! A port is right under other `-D` options than it was made with, or refuses to build. Units fix what others cause.

mod common;

use common::{Outcome, Sandbox, stock_clang};

fn port(files: &[(&str, &str)], options: &str) -> Sandbox {
    let sandbox = Sandbox::with(files);
    sandbox.run(format!("compile in -o out --emit hip --passes barriers {options}").trim_end()).expect(0);
    sandbox
}

/// Whether the preprocessor lets the port through.
fn builds(sandbox: &Sandbox, defines: &[&str]) -> bool {
    let top = sandbox.read("out/a.hip").split("#include").next().unwrap().to_owned();
    sandbox.write("top.hip", top);
    let mut clang = stock_clang("gfx942");
    clang
        .args(["--offload-device-only", "-nogpuinc", "-E", "-o", "-"])
        .args(defines)
        .arg(sandbox.path("top.hip"));
    let outcome = Outcome::of(&mut clang);
    assert_eq!(outcome.status == Some(0), !outcome.stderr.contains("port again"), "{}", outcome.stderr);
    outcome.status == Some(0)
}

#[test]
fn branches_that_other_options_choose_are_repaired() {
    let source = "#ifndef BITS
        #define BITS 8
        #endif
        __global__ void k(unsigned *p, float x, int n) {
            for (int i = 0; i < BITS; i++) p[i] = 1u << i;
        #if MODE == 2 && defined(WIDE)
            p[0] = p[1] >> n;
        #elif MODE == 1
            p[0] = (unsigned char)x;
        #endif
        }";
    let sandbox = port(&[("in/a.cu", source)], "-DMODE=0");
    let ported = sandbox.read("out/a.hip");
    for repair in ["wp_shl(1u, i)", "wp_shr(p[1], n)", "WP_CAST(unsigned char)x"] {
        assert!(ported.contains(repair), "{ported}");
    }
    assert!(!ported.contains("#error"), "{ported}");
}

#[test]
fn a_repair_suits_each_type_that_a_build_may_choose() {
    let source = "#ifdef PAIRS
        typedef int2 Key;
        #else
        typedef int Key;
        #endif
        __device__ Key pick(Key *p, bool b) { if (b) return *p; }
        __global__ void k(Key *p, bool b) { Key key; if (b) key = pick(p, b); *p = key; }";
    let ported = port(&[("in/a.cu", source)], "").read("out/a.hip");
    assert!(ported.contains("*p; return {}; }") && ported.contains("Key key = {};"), "{ported}");
}

#[test]
fn a_build_that_could_not_be_read_is_refused() {
    let source = "#ifdef CLUSTER
        #include <absent/cluster.h>
        __global__ void k(unsigned *p, int n) { *p <<= n; }
        #endif
        __global__ void other() {}";
    let sandbox = port(&[("in/a.cu", source)], "");
    assert!(builds(&sandbox, &[]) && !builds(&sandbox, &["-DCLUSTER"]));
}

#[test]
fn with_many_switches_only_the_ports_own_settings_build() {
    let branch = |name| format!("#if {name}\n*p <<= n;\n#endif\n");
    let branches = ["FAST", "TILED", "PACKED", "SAFE", "defined(M_PI)"].map(branch).concat();
    let source = format!(
        "__global__ void k(unsigned *p, int n) {{\n{branches}#ifdef LOUD\nprintf(\"%d\", n);\n#endif\n}}"
    );
    let sandbox = port(&[("in/a.cu", &source)], "-DFAST=2");
    assert!(builds(&sandbox, &["-DFAST=2"]) && builds(&sandbox, &["-DFAST=2", "-DLOUD", "-DM_PI=3"]));
    assert!(!builds(&sandbox, &["-DFAST=0"]) && !builds(&sandbox, &["-DFAST=2", "-DSAFE"]));
}

#[test]
fn a_kernel_is_repaired_if_another_unit_gives_it_one_buffer_as_two_types() {
    let kernel =
        "__global__ void flip(int *bits, float *real) { bits[0] = 1; real[0] = 2; bits[1] = bits[0]; }";
    let caller = |second: &str| {
        format!(
            "#include <cstdio>
            __global__ void flip(int *, float *);
            int main() {{
                int *a, *b;
                cudaMallocManaged(&a, 8), cudaMallocManaged(&b, 8);
                flip<<<1, 1>>>(a, (float *){second});
                cudaDeviceSynchronize();
                printf(\"%x\", a[1]);
            }}"
        )
    };
    let sandbox = port(&[("in/a.cu", kernel), ("in/main.cu", &caller("b"))], "");
    assert!(!sandbox.read("out/a.hip").contains("wp_aliased"));
    sandbox.write("in/main.cu", caller("a"));
    assert_eq!(sandbox.run("run in/a.cu in/main.cu").expect(0).stdout, format!("{:x}", 2f32.to_bits()));
}

#[test]
fn a_constant_cannot_be_read_on_the_host_by_one_unit_and_be_a_symbol_in_another() {
    let sandbox = Sandbox::with(&[
        ("in/table.cuh", "static __device__ const int table[2] = {1, 2};"),
        ("in/b.cu", "#include \"table.cuh\"\nvoid copy(int *to) { cudaMemcpyFromSymbol(to, table, 8); }"),
    ]);
    sandbox.run("compile in -o out --emit hip").expect(0);
    sandbox.write("in/a.cu", "#include \"table.cuh\"\nint read(int i) { return table[i]; }");
    let said = sandbox.run("compile in -o out --emit hip").expect(1).stderr;
    assert!(
        said.contains("another file reads this constant on the host") && said.contains("in/b.cu:2"),
        "{said}"
    );
}

#[test]
fn a_port_means_the_same_without_its_flags_or_names_the_one_that_it_needs() {
    let source = "#include <cuda_runtime.h>
        #if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 750
        #error
        #endif
        __global__ void k(float2 *p) { p[0].x = p[1].x * p[2].x + p[3].x; }";
    let sandbox = Sandbox::with(&[("a.cu", source)]);
    let build = |options: &str, flags: &[&str]| {
        let command = format!("nvcc -arch=sm_75 {options} -c a.cu");
        let database =
            serde_json::json!([{"directory": sandbox.path(""), "file": "a.cu", "command": command}]);
        sandbox.write("compile_commands.json", database.to_string());
        sandbox.run("compile -p . -o out --emit hip --passes none").expect(0);
        let mut clang = stock_clang("gfx942");
        clang.current_dir(sandbox.path("out")).args([
            "-O3",
            "-Iinclude",
            "--offload-device-only",
            "-S",
            "-o-",
        ]);
        Outcome::of(clang.args(flags).arg("a.hip"))
    };
    let multiplies_apart = |outcome: Outcome| outcome.expect(0).stdout.contains("v_mul_f32");
    let (flush, own_streams) = ("-fgpu-flush-denormals-to-zero", "-fgpu-default-stream=per-thread");
    assert!(multiplies_apart(build("--fmad=false", &[])));
    assert!(!multiplies_apart(build("-ftz=true --default-stream per-thread", &[flush, own_streams])));
    assert!(build("-ftz=true", &[]).expect(1).stderr.contains(&format!("needs {flush}")));
    assert!(
        build("--default-stream per-thread", &[]).expect(1).stderr.contains(&format!("needs {own_streams}"))
    );
}
