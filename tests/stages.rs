//! Stopping at a stage, the dumps, and what the manifest says of each group.

mod common;

use common::{Sandbox, assert_snapshot, tree};
use serde_json::{Value, json};

const PIPELINE: &str = r#"#include <cuda_runtime.h>

struct Buffers { float *in, *out; };

static __global__ void scale(float *out, const float *in, float factor) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[threadIdx.x] * factor;
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

namespace steps {
template <typename T, int N>
__global__ void fill(T *values) { values[threadIdx.x] = N; }
}

extern "C" __global__ void never_launched(Buffers buffers, int *unused) { *buffers.out = *buffers.in; }

template <typename T>
void clear(T *values, cudaStream_t stream) { steps::fill<T, 0><<<1, 32, 0, stream>>>(values); }

#define SCALE(from, to) scale<<<1, 64>>>(to, from, 2)

void run(Buffers buffers, int *counts, int blocks, cudaStream_t stream) {
    dim3 block(8, 4);
    steps::fill<float, 1><<<blocks, block, 16, stream>>>(buffers.in);
    SCALE(buffers.in, buffers.out);
    scale<<<1, block>>>(buffers.in + 1, buffers.out, 3);
    clear(counts, stream);
    clear(buffers.in, stream);
}
"#;

#[test]
fn each_stage_has_a_readable_dump() {
    let sandbox = Sandbox::with(&[("in/a/pipeline.cu", PIPELINE)]);
    sandbox.run("compile in -o out --dump-dir dumps").expect(0);
    let dumps = tree(&sandbox.path("dumps/a/pipeline.cu"));
    assert_snapshot("dumps", "files", &dumps.keys().map(|name| format!("{name}\n")).collect::<String>());
    let text = |name: &str| String::from_utf8(dumps[name].clone()).unwrap();
    for name in ["parse.txt", "graph.txt", "graph.dot"] {
        assert_snapshot("dumps", name, &text(name));
    }
    for name in [
        "lowering.0-input.txt",
        "lowering.3-launch-bounds.txt",
        "codegen-and-jit.hip",
        "build-instruction.txt",
    ] {
        assert_snapshot("dumps", name, &text(&format!("group2-scale/{name}")));
    }
    // These follow LLVM's own version too closely for a snapshot.
    let (llvm, assembly) =
        (text("group2-scale/codegen-and-jit.gfx942.ll"), text("group2-scale/codegen-and-jit.gfx942.s"));
    assert!(
        llvm.starts_with("define") && llvm.contains("wave.barrier") && llvm.matches("define").count() == 1
    );
    assert!(assembly.starts_with("_ZL5scale") && assembly.matches("s_endpgm").count() == 1);

    let module: waveport_ir::Module = serde_json::from_slice(&dumps["parse.json"]).unwrap();
    assert_eq!(module.to_string(), text("parse.txt"));
    let graph: waveport_ir::FusionGraph = serde_json::from_slice(&dumps["graph.json"]).unwrap();
    assert_eq!(waveport_ir::Printed(&module, &graph).to_string(), text("graph.txt"));
}

#[test]
fn a_stage_is_finished_for_every_group_and_the_next_is_not_begun() {
    let stages = ["parse", "graph", "lowering", "codegen-and-jit", "build-instruction"];
    let sandbox = Sandbox::with(&[("pipeline.cu", PIPELINE)]);
    for (last, stage) in stages.into_iter().enumerate() {
        sandbox.run(&format!("compile pipeline.cu -o out --stage {stage} --dump-dir {stage}")).expect(0);
        let dumps = tree(&sandbox.path(stage));
        for (index, other) in stages.into_iter().enumerate() {
            let owners = dumps.keys().filter_map(|name| Some(name.split_once(&format!("/{other}."))?.0));
            let expected = if index > last { 0 } else { [1, 1, 6, 6, 6][index] };
            assert_eq!(
                owners.collect::<std::collections::BTreeSet<_>>().len(),
                expected,
                "{other} after {stage}"
            );
        }
        assert_eq!(sandbox.path("out/pipeline.gfx942.hsaco").exists(), last >= 3);
    }
}

fn instructions(manifest: &Value) -> Vec<&Value> {
    let groups = manifest["files"][0]["groups"].as_array().unwrap();
    groups.iter().flat_map(|group| group["instructions"].as_array().unwrap()).collect()
}

#[test]
fn an_instruction_gives_the_layout_and_use_of_each_argument() {
    let sandbox = Sandbox::with(&[("pipeline.cu", PIPELINE)]);
    let printed =
        sandbox.run("compile pipeline.cu -o out --format json --emit object,asm,llvm").expect(0).stdout;
    assert_eq!(printed, sandbox.read("out/manifest.json"));
    let names: Vec<_> = tree(&sandbox.path("out")).into_keys().collect();
    assert_eq!(
        names,
        [
            ".waveport.json",
            "manifest.json",
            "pipeline.gfx942.hsaco",
            "pipeline.gfx942.ll",
            "pipeline.gfx942.s"
        ]
    );
    let manifest = sandbox.json("out/manifest.json");
    let idle = instructions(&manifest).into_iter().find(|it| it["symbol"] == "never_launched").unwrap();
    let expected = json!([
        {"name": "buffers", "type": "Buffers", "offset": 0, "size": 16, "access": null, "fields": [
            {"path": ".in", "offset": 0, "size": 8, "kind": "pointer"},
            {"path": ".out", "offset": 8, "size": 8, "kind": "pointer"},
        ]},
        {"name": "unused", "type": "int *", "offset": 16, "size": 8, "access": "unused"},
    ]);
    assert_eq!((&idle["arguments"], &idle["shape"]), (&expected, &Value::Null));
}

#[test]
fn explicit_instances_get_instructions() {
    let text = "template <class T> __global__ void k(T *p) { *p = 1; }\n\
                template __global__ void k(int *);\ntemplate __global__ void k(double *);\n";
    let sandbox = Sandbox::with(&[("k.cu", text)]);
    sandbox.run("compile k.cu -o out").expect(0);
    let manifest = sandbox.json("out/manifest.json");
    let names: Vec<_> = instructions(&manifest).iter().map(|it| it["kernel"].as_str().unwrap()).collect();
    assert_eq!(names, ["k<int>", "k<double>"]);
}

#[test]
fn blocks_on_a_multiprocessor_become_wavefronts_on_a_simd() {
    let bounded =
        |name, bounds| format!("extern \"C\" __global__ void __launch_bounds__({bounds}) {name}() {{}}\n");
    let sandbox =
        Sandbox::with(&[("some.cu", &bounded("some", "96, 5")), ("many.cu", &bounded("many", "1024, 8"))]);
    sandbox.run("compile some.cu many.cu -o out --emit llvm --arch gfx942,gfx1100").expect(0);
    for (file, waves) in [("some.gfx942", 3), ("some.gfx1100", 4), ("many.gfx942", 8), ("many.gfx1100", 16)] {
        let llvm = sandbox.read(&format!("out/{file}.ll"));
        let asked =
            llvm.split_once("\"amdgpu-waves-per-eu\"=\"").and_then(|(_, rest)| rest.split([',', '"']).next());
        assert_eq!(asked, Some(&*waves.to_string()), "{file}");
    }
}

/// Enough code for the back end to take the kernels as separate tasks.
fn heavy_file() -> String {
    let kernel = |index| {
        format!(
            "__global__ void heavy{index}(unsigned *p) {{ unsigned x = *p;\n#pragma unroll\n\
             for (int i = 0; i < 700; ++i) x = (x ^ i) * (x >> 3) + {index};\n*p = x + next() + total++ + table[x % 2]; }}\n"
        )
    };
    let shared = "__device__ unsigned total;\n__constant__ int table[2] = {1, 2};\n\
                  static __device__ int next() { static int calls; return ++calls; }\n";
    shared.to_owned() + &(0..3).map(kernel).collect::<String>()
}

#[test]
fn a_split_module_defines_each_variable_once() {
    use object::{Object, ObjectSymbol};
    let sandbox = Sandbox::with(&[("heavy.cu", &heavy_file())]);
    sandbox.run("compile heavy.cu -o out").expect(0);
    assert_eq!(instructions(&sandbox.json("out/manifest.json")).len(), 3);
    let code = &tree(&sandbox.path("out"))["heavy.gfx942.hsaco"];
    assert_eq!(
        code.windows(14).filter(|bytes| bytes == b"amdhsa.kernels").count(),
        3,
        "one note for each piece"
    );
    let elf = object::read::elf::ElfFile64::<object::Endianness>::parse(&code[..]).unwrap();
    for variable in ["total", "table", "calls"] {
        let copies = elf.symbols().filter(|it| it.is_definition() && it.name().unwrap().contains(variable));
        assert_eq!(copies.count(), 1, "{variable}");
    }
}

#[test]
fn output_does_not_depend_on_the_number_of_threads_or_on_the_cache() {
    let sandbox = Sandbox::with(&[("in/heavy.cu", &heavy_file()), ("in/a/pipeline.cu", PIPELINE)]);
    sandbox.write("in/bad.cu", "#include \"absent.h\"\n");
    sandbox.write(
        "in/asserts.cu",
        "#include <cassert>\n#include <vector>\n__global__ void k(int n) { assert(n); }\n",
    );
    let run = |flags: &str| {
        let _ = ["out", "dumps"].map(|folder| std::fs::remove_dir_all(sandbox.path(folder)));
        sandbox.run(&format!("compile in -o out --dump-dir dumps --arch gfx942,gfx1100 {flags}")).expect(1);
        (tree(&sandbox.path("out")), tree(&sandbox.path("dumps")))
    };
    let serial = run("-j1");
    assert!(serial.0.contains_key("heavy.gfx1100.hsaco"));
    assert!(serial == run("-j7 --no-cache"));
    assert!(serial == run("-j2"));
}

/// The passes' own tests read these, and start no clang.
#[test]
fn the_fixtures_of_the_passes_are_what_the_parser_makes_of_their_sources() {
    let (sandbox, folder) = (Sandbox::with(&[]), common::repository().join("passes/tests/fixtures"));
    let files = tree(&folder);
    let sources = files.iter().filter_map(|(name, text)| Some((name.strip_suffix(".cu")?, text)));
    for (name, text) in sources.clone() {
        sandbox.write(&format!("in/{name}.cu"), text);
    }
    sandbox.run("compile in -o out --stage parse --dump-dir dumps").expect(0);
    for (name, _) in sources {
        let (fresh, path) =
            (sandbox.read(&format!("dumps/{name}.cu/passes.ir")), folder.join(format!("{name}.ir")));
        let (module, flows) = waveport_ir::text_form::parse(&fresh).unwrap();
        assert!(waveport_ir::text_form::print(&module, &flows) == fresh, "{name}.ir does not read back");
        if std::env::var("INSTA_UPDATE").as_deref() == Ok("always") {
            std::fs::write(&path, &fresh).unwrap();
        }
        let is_current = std::fs::read_to_string(&path).is_ok_and(|kept| kept == fresh);
        assert!(
            is_current,
            "{name}.ir is stale: run `INSTA_UPDATE=always cargo test --test stages fixtures`"
        );
    }
}
