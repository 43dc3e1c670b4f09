//! What each route gives.

use crate::common::review::{apply, unzipped, with};
use crate::common::{Sandbox, repository, tree};
use crate::server::Server;
use crate::{KERNEL, PROGRAM, eventually};
use serde_json::{Value, json};

#[test]
fn health_and_the_examples_are_listed() {
    let server = Server::start("");
    assert!(server.authority.starts_with("127.0.0.1:"));
    assert!(server.token.len() >= 32 && server.token != Server::start("").token);
    let health = server.send("GET", "/health", &[], "").expect(200).json();
    assert_eq!(health["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(health["devices"][0]["id"], "cpu");
    assert_eq!(with(&health["toolchain"], "name", "clang")["found"], true);
    assert!(!health.to_string().contains(&server.token));

    let examples = &server.get("/demo-kernels").expect(200).json()["kernels"];
    for (name, text) in tree(&repository().join("examples/kernels")) {
        let example = with(examples, "name", name.strip_suffix(".cu").unwrap());
        assert_eq!(example["cuda_code"].as_str().unwrap().as_bytes(), text);
    }
}

#[test]
fn a_port_streams_each_stage_and_pass_and_is_the_command_lines() {
    let (server, sandbox) = (Server::start(""), Sandbox::with(&[("sums.cu", PROGRAM)]));
    let request = json!({"cuda_code": PROGRAM, "kernel_name": "sums", "arch": "gfx90a"});
    let mut events = server.post("/port", &request).expect(200).events();
    let mut result = events.pop().unwrap();
    let names: Vec<_> = events.iter().map(|it| it[it["type"].as_str().unwrap()].as_str().unwrap()).collect();
    let passes = waveport_passes::PASSES.iter().map(|pass| pass.name);
    let stages = ["parse", "graph"].into_iter().chain(passes).chain([
        "lowering",
        "codegen-and-jit",
        "build-instruction",
    ]);
    assert_eq!(names, stages.collect::<Vec<_>>());

    sandbox.run("compile sums.cu -o out --arch gfx90a").expect(0);
    assert_eq!(result.as_object_mut().unwrap().remove("type").unwrap(), "result");
    assert_eq!(result["hip_code"], sandbox.read("out/sums.hip"));
    assert_eq!((&result["success"], &result["review"]["targets"]), (&json!(true), &json!(["gfx90a"])));

    // This time it comes from the cache.
    result["events"] = events.into();
    assert_eq!(server.post("/cold-start", &request).expect(200).json(), result);
    eventually("the jobs' files are gone", || server.has_written_nothing().then_some(()));
}

#[test]
fn a_source_that_does_not_compile_gets_findings_and_its_exact_port() {
    let request = json!({"cuda_code": "\n__global__ void k() { oops; }\ncudaError_t e;"});
    let result = Server::start("").post("/cold-start", request).expect(200).json();
    let finding = with(&result["findings"], "id", "compile-error");
    assert_eq!(
        (&result["success"], &finding["file"], &finding["line"]),
        (&json!(false), &json!("kernel.cu"), &json!(2))
    );
    assert!(result["hip_code"].as_str().unwrap().contains("hipError_t e;"));
}

#[test]
fn only_an_edit_that_keeps_the_results_is_verified() {
    let server = Server::start("");
    let recompile = |cuda: &str, from: &str, to: &str| -> Value {
        let port = server.post("/cold-start", json!({"cuda_code": cuda})).json();
        let hip = port["hip_code"].as_str().unwrap();
        assert!(hip.contains(from), "{hip}");
        let request = json!({"cuda_code": cuda, "edited_code": hip.replace(from, to)});
        server.post("/recompile", request).expect(200).json()
    };
    let state =
        |it: &Value| json!([it["success"], it["compiled"], it["verified"], it["verification"]["status"]]);

    let same = recompile(PROGRAM, "threadIdx.x / 32]", "threadIdx.x >> 5]");
    assert_eq!(state(&same), json!([true, true, true, "agree"]));
    assert_eq!(same["verification"]["output"], "</script> 496 1520\n");
    let run = &same["review"]["files"][0]["run"];
    assert_eq!(
        (&run["provenance"], &run["after"]["global_bytes"]),
        (&json!("counted on the CPU device"), &json!(8))
    );

    let wrong = recompile(PROGRAM, "= value;", "= value + 1;");
    assert_eq!(state(&wrong), json!([false, true, false, "differ"]));
    assert!(wrong["verification"]["notes"].to_string().contains("497"), "{wrong}");
    assert!(wrong["review"]["files"][0]["run"].is_null());

    // The difference lies far ahead of the part of the output that is kept.
    let talkative = PROGRAM.replace("host[1]);", r#"host[1]); printf("%99999d\n", 0);"#);
    let misprinted = recompile(&talkative, "host[0], host[1]", "host[1], host[0]");
    assert_eq!(state(&misprinted), json!([true, true, false, "inconclusive"]));
    assert_eq!(misprinted["verification"]["notes"][1], "port: </script> 1520 496");

    let broken = recompile(PROGRAM, "= value;", "= oops;");
    assert_eq!(state(&broken), json!([false, false, false, "not-built"]));
    assert_eq!(with(&broken["findings"], "id", "compile-error")["file"], "kernel.hip");

    assert_eq!(state(&recompile(KERNEL, "*= 2", "*= 3")), json!([true, true, false, "skipped"]));
}

#[test]
fn a_verdict_says_what_it_overlooked_and_an_edit_answers_a_build_error() {
    let server = Server::start("");
    let program = |factor: &str, tag: &str| {
        format!(
            "#include <cstdio>\n__global__ void k(float *x) {{ *x = {factor}; }}
            int main() {{ float *x; {tag}MallocManaged(&x, 4); k<<<1, 1>>>(x); {tag}DeviceSynchronize(); printf(\"%f\", *x); return 3; }}"
        )
    };
    let edited = format!("#include <hip/hip_runtime.h>\n{}", program("2.5f", "hip"));
    let request = json!({"cuda_code": program("2.f", "cuda"), "edited_code": edited, "rtol": 0.5, "compare_output": false});
    let message =
        server.post("/recompile", request).expect(200).json()["verification"]["message"].to_string();
    assert!(
        ["tolerance of 0.5", "was not compared", "exit status 3"].iter().all(|it| message.contains(it)),
        "{message}"
    );

    let mended = json!({"cuda_code": program("oops", "cuda"), "edited_code": edited});
    let result = server.post("/recompile", mended).expect(200).json();
    assert_eq!(
        json!([result["review"]["totals"]["errors"], result["verification"]["status"]]),
        json!([0, "not-built"])
    );
}

#[test]
fn an_export_holds_the_edit_and_the_headers_that_it_needs() {
    let server = Server::start("");
    let edited = format!("#include <hip/hip_runtime.h>\n#include <waveport/warp.h>\n{KERNEL}");
    for edit in [None, Some(&edited)] {
        let request = json!({"cuda_code": KERNEL, "kernel_name": "../../a\"\r\nb", "edited_code": edit});
        let reply = server.post("/export", request).expect(200);
        assert_eq!(reply.header("content-type"), Some("application/zip"));
        assert_eq!(reply.header("content-disposition"), Some("attachment; filename=\"a_b-port.zip\""));
        let export = unzipped(reply.bytes());
        assert_eq!(export.read("original/a_b.cu"), KERNEL);
        assert_eq!(export.read("port/a_b.hip") == edited, edit.is_some());
        assert_eq!(export.path("port/include/waveport/warp.h").exists(), edit.is_some());
        assert_eq!(export.read("migration_report.md").contains("edited by hand"), edit.is_some());
        apply(&export, &export.path("original"));
        assert_eq!(tree(&export.path("original")), tree(&export.path("port")));
    }
}

#[test]
fn the_examples_figures_name_their_sources() {
    let server = Server::start("");
    let chosen =
        server.post("/aggregate-metric", json!({"kernel_names": ["launch_chain"]})).expect(200).json();
    let launches = with(&chosen["review"]["totals"]["means"], "metric", "launches");
    assert_eq!(
        json!([launches["sum_before"], launches["sum_after"], launches["provenance"]]),
        json!([3, 1, "counted on the CPU device"])
    );
    assert_eq!(
        with(&chosen["review"]["totals"]["means"], "metric", "vgprs")["provenance"],
        "counted from compiled code"
    );

    let all = server.get("/benchmark-report").expect(200).json();
    let files = &all["review"]["files"];
    assert_eq!(files.as_array().unwrap().len(), tree(&repository().join("examples/kernels")).len());
    // A kernel names its file by that file's index in the review.
    let mut listed = with(files, "source", "launch_chain.cu").clone();
    for kernel in listed["kernels"].as_array_mut().unwrap() {
        kernel.pointer_mut("/definition/file").into_iter().for_each(|index| *index = json!(0));
    }
    assert_eq!(listed, chosen["review"]["files"][0]);
    assert!(files.as_array().unwrap().iter().all(|file| file["run"]["before"].is_object()));
    assert_eq!(all["findings"], json!([]));
}

#[test]
fn an_edit_of_a_kernel_that_the_port_does_not_run_is_never_verified() {
    let server = Server::start("");
    let cuda = std::fs::read_to_string(repository().join("examples/kernels/launch_chain.cu")).unwrap();
    let hip = server.post("/cold-start", json!({"cuda_code": cuda})).json()["hip_code"].clone();
    let status = |from: &str, to: &str| {
        let edited = hip.as_str().unwrap().replacen(from, to, 1);
        assert!(hip != edited, "{hip}");
        let result = server.post("/recompile", json!({"cuda_code": cuda, "edited_code": edited})).expect(200);
        result.json()["verification"]["status"].clone()
    };
    assert_eq!(status("in[i] * factor", "in[i] + factor"), "differ");
    // Only the unfused kernel has this call.
    assert_eq!(status("scale_body(out, in, factor, n);", "scale_body(out, in, -factor, n);"), "differ");
    assert_eq!(status("in[i] * factor", "factor * in[i]"), "agree");
    assert_eq!(status("int main", "__global__ void unused() {}\nint main"), "inconclusive");
}

#[test]
fn a_hazard_goes_when_an_edit_mends_it_and_not_before() {
    let server = Server::start("");
    let locked = "while (atomicCAS(lock, 0, 1)) {} ++*total; atomicExch(total + 1, 0);";
    let kernel = |body: &str| format!("__global__ void count(int *lock, int *total) {{ {body} }}\n");
    let report = |body: &str| {
        let edited = format!("#include <hip/hip_runtime.h>\n// edited\n{}", kernel(body));
        let reply = server.post("/export", json!({"cuda_code": kernel(locked), "edited_code": edited}));
        unzipped(reply.expect(200).bytes()).read("migration_report.md")
    };
    let (kept, mended) = (report(locked), report("atomicAdd(total, 1);"));
    assert!(kept.matches("spin-lock").count() == 1 && kept.contains("kernel.hip:3:"), "{kept}");
    assert!(!mended.contains("spin-lock") && !mended.contains("not ready"), "{mended}");
}
