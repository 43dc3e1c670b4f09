//! NVIDIA's targets. These need NVRTC, which `waveport setup --nvrtc` fetches, and no GPU.

mod common;

use common::{Outcome, Sandbox, tree, waveport};
use serde_json::{Value, json};

fn instructions(manifest: &Value) -> Vec<&Value> {
    let groups =
        manifest["files"].as_array().unwrap().iter().flat_map(|file| file["groups"].as_array().unwrap());
    groups.flat_map(|group| group["instructions"].as_array().unwrap()).collect()
}

/// Each as `file:line:column severity id`.
fn findings(manifest: &Value) -> Vec<String> {
    let all = manifest["findings"].as_array().unwrap().iter();
    let line = |it: &Value| {
        format!("{}:{}:{} {} {}", it["file"], it["line"], it["column"], it["severity"], it["id"])
    };
    all.map(|it| line(it).replace('"', "")).collect()
}

#[test]
fn a_whole_program_s_kernels_become_ptx_with_the_layout_that_they_have_on_amd() {
    let sandbox = Sandbox::with(&[]);
    let mut command = waveport();
    command.args([
        "compile",
        "tests/programs/nvidia",
        "--arch",
        "sm_90,gfx942",
        "--instantiate",
        "fill<int64_t, 1>",
    ]);
    Outcome::of(command.arg("-o").arg(sandbox.path("out"))).expect(0);
    let (manifest, written) = (sandbox.json("out/manifest.json"), tree(&sandbox.path("out")));
    assert_eq!(manifest["targets"], json!(["gfx942", "sm_90"]));
    for ending in ["hip", "gfx942.hsaco", "sm_90.ptx"] {
        assert!(written.contains_key(&format!("whole_program.{ending}")), "{ending}");
    }
    let warnings: Vec<_> = findings(&manifest).into_iter().filter(|it| !it.contains(" note ")).collect();
    assert_eq!(
        warnings,
        ["tests/programs/nvidia/whole_program.cu:30:36 warning compile-error"],
        "the lambda's"
    );

    let all = instructions(&manifest);
    let find = |target: &str, name: &str| {
        let is_it = |it: &&&Value| it["target"] == target && it["kernel"].as_str().unwrap().starts_with(name);
        *all.iter().find(is_it).unwrap_or_else(|| panic!("{name} for {target}"))
    };
    let layout = |instruction: &Value| {
        let arguments = instruction["arguments"].as_array().unwrap().iter();
        Vec::from_iter(
            arguments.map(|it| json!([it["name"], it["offset"], it["size"], it["access"].is_null()])),
        )
    };
    for (amd, nvidia) in
        [("clamp_rows", ""), ("widen", ""), ("fill<long", ""), ("fill<HIP_vector", "fill<float4, 2>")]
    {
        let (nvidia, amd) =
            (find("sm_90", if nvidia.is_empty() { amd } else { nvidia }), find("gfx942", amd));
        assert_eq!((layout(nvidia), &nvidia["shape"]), (layout(amd), &amd["shape"]));
    }
    let resources = &find("sm_90", "clamp_rows")["resources"];
    assert_eq!((&resources["lds_bytes"], &resources["max_block_threads"]), (&json!(256), &json!(128)));
    assert!(resources["vgprs"].as_u64().unwrap() > 0);
}

#[test]
fn errors_name_the_user_s_line_and_only_what_stops_nvidia_is_one() {
    let sandbox = Sandbox::with(&[
        ("in/header.cu", "#include <vector>\nint host() {\n  return 1;\n}\n#include \"sub/bad.h\"\n"),
        ("in/sub/bad.h", "#include <cstdio>\n__global__ void k(int *p) {\n\t*p = nope;\n}\n"),
        ("in/assembly.cu", "__global__ void k() {\n  asm(\"bad.op;\");\n}\n"),
        ("in/link.cu", "__device__ int elsewhere();\n__global__ void k(int *p) { *p = elsewhere(); }\n"),
        ("in/missing.cu", "#include \"absent.h\"\n"),
        ("in/instance.cu", "template <class T> __global__ void t(T *p) {}\n"),
        // AMD has no such header or instruction, and the file has its own standard type.
        (
            "in/tensor.cu",
            "#include <mma.h>\ntypedef unsigned long long uint64_t;\nusing namespace nvcuda;\n\
             __global__ void k(float *p, uint64_t n) {\n  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;\n\
             wmma::fill_fragment(c, n);\n  wmma::store_matrix_sync(p, c, 16, wmma::mem_row_major);\n}\n",
        ),
    ]);
    sandbox.run("compile in -o out --arch sm_90 --emit object --instantiate t<Absent>").expect(1);
    let manifest = sandbox.json("out/manifest.json");
    let mut errors: Vec<_> = findings(&manifest).into_iter().filter(|it| !it.contains(" note ")).collect();
    errors.dedup();
    let expected = [
        "in/assembly.cu:2:3 error codegen-error",
        "in/instance.cu:1:36 error compile-error",
        "in/link.cu:1:16 error link-error",
        "in/missing.cu:1:1 error missing-header",
        "in/sub/bad.h:3:7 error compile-error",
    ];
    assert_eq!(errors, expected);
    assert!(sandbox.read("out/tensor.sm_90.ptx").contains("wmma.store"));
    assert_eq!(instructions(&manifest).len(), 1);
}

#[test]
fn a_missing_nvrtc_is_a_wrong_call_that_says_how_to_get_it() {
    let sandbox = Sandbox::with(&[("k.cu", "__global__ void k() {}")]);
    let mut command = sandbox.command("compile k.cu -o out --arch sm_90");
    let stderr = Outcome::of(command.env("WAVEPORT_NVRTC", "/no/such/folder")).expect(2).stderr;
    assert!(stderr.contains("NVRTC in /no/such/folder (named by WAVEPORT_NVRTC) was not found"), "{stderr}");
    assert!(stderr.contains("waveport setup --nvrtc"), "{stderr}");
    sandbox.run("run k.cu --arch sm_90").expect(2);
}
