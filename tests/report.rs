//! `compile --report`: that its figures are right. `serve/browser.rs` tests how it looks.

mod common;

use common::review::{embedded, with};
use common::{Outcome, Sandbox, repository, tree};
use serde_json::{Value, json};

fn examples() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    for name in ["launch_chain.cu", "tiled_matmul.cu", "warp_reduction.cu"] {
        sandbox.write(
            &format!("k/{name}"),
            std::fs::read(repository().join("examples/kernels").join(name)).unwrap(),
        );
    }
    sandbox
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().unwrap().iter()
}

fn instructions(manifest: &Value) -> impl Iterator<Item = &Value> {
    items(&manifest["files"]).flat_map(|it| items(&it["groups"])).flat_map(|it| items(&it["instructions"]))
}

/// The first words of a function's instructions in an assembly listing.
fn listed<'a>(assembly: &'a str, symbol: &str) -> Vec<&'a str> {
    let body = assembly.split_once(&format!("\n{symbol}:")).unwrap().1.split_once(".Lfunc_end").unwrap().0;
    let words = body.lines().filter(|it| it.starts_with('\t')).filter_map(|it| it.split_whitespace().next());
    words.filter(|word| word.starts_with(|it: char| it.is_ascii_lowercase())).collect()
}

#[test]
fn figures_are_those_of_the_compiled_code_with_and_without_the_passes() {
    let sandbox = examples();
    sandbox.run("compile k -o out --arch gfx942,gfx1100 --emit hip,object,asm --report r.html").expect(0);
    sandbox.run("compile k -o none --arch gfx942,gfx1100 --emit hip,object,asm --passes none").expect(0);
    let review = embedded(&sandbox.read("r.html"), "review-data");
    let (mut ratios, mut compared) = (Vec::new(), 0);
    for (file, kernel) in
        items(&review["files"]).flat_map(|file| items(&file["kernels"]).map(move |it| (file, it)))
    {
        assert_eq!(kernel["provenance"], "counted from compiled code");
        let is_fused = kernel["replaces"] != json!([]);
        for (side, folder) in
            [("after", "out"), ("before", "none")].into_iter().take(if is_fused { 1 } else { 2 })
        {
            let (manifest, target) = (sandbox.json(&format!("{folder}/manifest.json")), &kernel["target"]);
            let own =
                instructions(&manifest).find(|it| it["kernel"] == kernel["name"] && it["target"] == *target);
            let (own, figures) = (own.unwrap(), &kernel[side]);
            for name in ["vgprs", "sgprs", "lds_bytes", "scratch_bytes"] {
                assert_eq!(figures[name], own["resources"][name], "{kernel}");
            }
            assert_eq!(figures["occupancy"], own["occupancy"]);
            let listing = file["output"].as_str().unwrap().replace("hip", target.as_str().unwrap());
            let assembly = sandbox.read(&format!("{folder}/{listing}.s"));
            let listed = listed(&assembly, own["symbol"].as_str().unwrap());
            for (name, prefix) in [("vector", "v_"), ("lds", "ds_"), ("memory", "global_")] {
                let count = listed.iter().filter(|word| word.starts_with(prefix)).count();
                assert_eq!(figures[format!("{name}_instructions")], count, "{kernel}");
            }
            assert_eq!(figures["instructions"], listed.len(), "{kernel}");
            compared += 1;
        }
        let count = |side: &str| kernel[side]["instructions"].as_f64().unwrap();
        ratios.extend((!is_fused && kernel["target"] == "gfx942").then(|| count("after") / count("before")));
    }
    assert_eq!((compared, ratios.len()), (22, 5));
    let mean = items(&review["totals"]["means"]).find(|it| it["metric"] == "instructions").unwrap();
    let wanted = ratios.iter().product::<f64>().powf(0.2);
    assert!(wanted < 1.0 && (mean["geometric_mean"].as_f64().unwrap() - wanted).abs() < 1e-9, "{mean}");

    let kernel = |name: &str| {
        items(&review["files"]).flat_map(|it| items(&it["kernels"])).find(|it| it["name"] == name).unwrap()
    };
    let (fused, members) = (kernel("fused_scale_add_bias_rectify"), ["scale", "add_bias", "rectify<float>"]);
    assert_eq!(fused["replaces"], json!(members));
    let sum: u64 = members.iter().map(|name| kernel(name)["before"]["instructions"].as_u64().unwrap()).sum();
    assert_eq!(fused["before"]["instructions"], sum);
    assert_eq!(
        [&kernel("scale")["bound_after"], &kernel("matmul")["bound_after"]],
        ["memory-bound", "compute-bound"]
    );
}

#[test]
fn dynamic_lds_overloads_and_index_arithmetic_do_not_mislead() {
    let source = "__global__ void k(float *x) { extern __shared__ float s[]; s[*(int *)x] = 1; __syncthreads(); *x = *s; }
        __global__ void k(float *b, const float *a, int w, int h) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            b[i % w * h + i / w] = a[i];
        }
        void f(float *x) { k<<<1, 256, 60000>>>(x); }";
    let sandbox = Sandbox::with(&[("a.cu", source)]);
    sandbox.run("compile a.cu -o out --report r.html").expect(0);
    let kernels = &embedded(&sandbox.read("r.html"), "review-data")["files"][0]["kernels"];
    let shared = &with(kernels, "name", "k(float *)")["after"];
    assert_eq!([&shared["lds_bytes"], &shared["occupancy"]], [60000, 1]);
    assert_eq!(with(kernels, "name", "k(float *, const float *, int, int)")["bound_after"], "memory-bound");
}

#[test]
fn a_report_changes_no_output_and_is_the_same_each_time() {
    let sandbox = examples();
    sandbox.run("compile k -o out --emit hip").expect(0);
    let plain = tree(&sandbox.path("out"));
    sandbox.run("compile k -o out --emit hip --report new/a.html --export a.zip").expect(0);
    assert_eq!(tree(&sandbox.path("out")), plain);
    sandbox.run("compile k -o out --report b.html --export b.zip -j 1").expect(0);
    let page = sandbox.read("new/a.html");
    assert!(page == sandbox.read("b.html"), "a run that emits no code objects must have the same figures");
    assert!(std::fs::read(sandbox.path("a.zip")).unwrap() == std::fs::read(sandbox.path("b.zip")).unwrap());
    assert!(!page.contains("://") && !page.contains(" src="), "the page must need nothing else");
}

#[test]
fn every_edge_that_did_not_fuse_says_why() {
    let source = "__global__ void a(float *x) { x[threadIdx.x + blockIdx.x * 64] = 1; }
        __global__ void b(float *y, const float *x) { y[threadIdx.x] = x[threadIdx.x + 64]; }
        void f(float *x, float *y) { a<<<2, 64>>>(x); b<<<1, 64>>>(y, x); a<<<3, 32>>>(x); }";
    let sandbox = Sandbox::with(&[("a.cu", source)]);
    let reasons = |more: &str| {
        sandbox.run(&format!("compile a.cu -o out --report r.html{more}")).expect(0);
        let graph = embedded(&sandbox.read("r.html"), "detail-0")["graph"].clone();
        assert_eq!(
            items(&graph["launches"]).map(|it| it["kernel"].clone()).collect::<Vec<_>>(),
            ["a", "b", "a"]
        );
        items(&graph["edges"]).map(|it| (it["from"].clone(), it["reason"].clone())).collect::<Vec<_>>()
    };
    let found = reasons("");
    let manifest = sandbox.json("out/manifest.json");
    let first = items(&manifest["files"][0]["groups"][1]["dependences"]).find(|it| it["reason"].is_string());
    assert_eq!(found[0], (json!(0), first.unwrap()["reason"].clone()));
    assert!(found.len() > 1 && found.iter().all(|it| it.1.is_string()), "{found:?}");
    assert_eq!(reasons(" --disable-pass fuse")[0].1, "the `fuse` pass did not run");
}

#[test]
fn files_with_errors_are_reported_too() {
    let sandbox = Sandbox::with(&[("k/a.cu", "\n#include <cuda/annotated_ptr>\n"), ("k/b.cu", "\0")]);
    Outcome::of(
        sandbox
            .command("compile k -o out --emit hip --passes none --report r.html")
            .env("WAVEPORT_CLANG", "/none"),
    )
    .expect(1);
    let page = sandbox.read("r.html");
    let review = embedded(&page, "review-data");
    let manifest = sandbox.json("out/manifest.json");
    assert_eq!(
        review["totals"]["errors"],
        items(&manifest["findings"]).filter(|it| it["severity"] == "error").count()
    );
    assert_eq!(with(&review["findings"], "id", "unreadable-input")["file"], "k/b.cu");
    assert_eq!(embedded(&page, "detail-0")["findings"][0]["line"], 2);
    assert!(review["notes"][0].as_str().unwrap().contains("no figures"));
}

#[test]
fn a_path_that_would_lose_something_is_refused_before_any_work() {
    let sandbox = Sandbox::with(&[("k/a.cu", "int a;\n"), ("k/b.inc", "int b;\n")]);
    std::os::unix::fs::symlink("k/a.cu", sandbox.path("link.html")).unwrap();
    let before = tree(&sandbox.path("k"));
    let cases = [
        ("--report k/a.cu", "must end in .html"),
        ("--export k/b.inc", "must end in .zip"),
        ("--report link.html", "must end in .html"),
        ("--report k", "folder"),
        ("--report out/manifest.json", "must end in .html"),
        ("--report r.html --check", "cannot be used with"),
        ("--export e.zip --stage graph", "cannot be used with"),
    ];
    for (arguments, words) in cases {
        let stderr = sandbox.run(&format!("compile -o out k/a.cu {arguments}")).expect(2).stderr;
        assert!(stderr.contains(words), "{arguments}: {stderr}");
    }
    assert_eq!(tree(&sandbox.path("k")), before);
    assert!(!sandbox.path("out").exists());
}
