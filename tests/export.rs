//! `compile --export`.

mod common;

use common::review::{apply, unzipped};
use common::{Outcome, Sandbox, assert_snapshot, repository, stock_clang, tree};
use std::collections::BTreeMap;
use std::process::Command;

const EXACT: &str = "--passes none --emit hip";
const WARP: &str = "#include <cuda_runtime.h>\n__global__ void k(int *x) { *x = __shfl_sync(~0u, *x, 0); }\n";

fn exported(sandbox: &Sandbox, name: &str) -> Sandbox {
    unzipped(&std::fs::read(sandbox.path(name)).unwrap())
}

/// An output folder without its records.
fn port(folder: &std::path::Path) -> BTreeMap<String, Vec<u8>> {
    tree(folder).into_iter().filter(|(name, _)| !name.ends_with(".json")).collect()
}

#[test]
fn the_diff_turns_the_originals_into_the_port_however_they_were_saved() {
    let sandbox = Sandbox::with(&[
        ("k/warp.cu", WARP),
        ("k/sub dir/crlf.cu", "#include \"é.h\"\r\nvoid f() { cudaFree(0); }\r\n"),
        ("k/sub dir/é.h", "cudaError_t no_final_newline();"),
        ("k/cr.cu", "int a;\rcudaError_t b;\r"),
        ("k/unchanged.h", "int c;\n"),
        ("k/empty.cu", ""),
    ]);
    let wide = "\u{feff}cudaError_t d;\nint e;\n".encode_utf16().flat_map(u16::to_le_bytes);
    sandbox.write("k/utf16.cu", wide.collect::<Vec<_>>());
    sandbox.write("k/latin1.cu", b"// \xe9\ncudaError_t f;\n");
    sandbox.run(&format!("compile k -o out {EXACT} --export e.zip")).expect(0);
    let (export, port) = (exported(&sandbox, "e.zip"), port(&sandbox.path("out")));
    assert!(port.contains_key("include/waveport/warp.h"));
    assert_eq!(tree(&export.path("port")), port);
    assert_eq!(tree(&export.path("original/k")), tree(&sandbox.path("k")));
    for (place, folder) in [(&sandbox, ""), (&export, "original/")] {
        apply(&export, &place.path(folder));
        assert_eq!(tree(&place.path(&format!("{folder}k"))), port);
    }
}

#[test]
fn in_a_repository_the_diff_starts_at_its_top_and_spares_headers_outside_the_inputs() {
    let header = "cudaError_t g();\n";
    let main = "#include <near.h>\n#include <far.h>\n";
    let sandbox =
        Sandbox::with(&[("repo/app/src/a.cu", main), ("repo/lib/near.h", header), ("far/far.h", header)]);
    Outcome::of(Command::new("git").args(["init", "-q"]).arg(sandbox.path("repo"))).expect(0);
    let mut compile = sandbox
        .command(&format!("compile src -I ../lib -I ../../far -o ../../out {EXACT} --export ../../e.zip"));
    Outcome::of(compile.current_dir(sandbox.path("repo/app"))).expect(0);
    let export = exported(&sandbox, "e.zip");
    assert_eq!(
        tree(&export.path("original")).into_keys().collect::<Vec<_>>(),
        ["app/src/a.cu", "lib/near.h"]
    );
    assert_eq!(export.read("external/include/far.h"), header);
    apply(&export, &sandbox.path("repo"));
    assert_eq!(tree(&sandbox.path("repo/app/src")), port(&sandbox.path("out")));
    assert_eq!(sandbox.read("repo/lib/near.h"), header);
}

#[test]
fn every_file_stays_in_its_place_however_the_inputs_are_named() {
    let database = r#"[{"directory": ".", "file": "src/a/a.cu", "command": "nvcc -Iinc -c src/a/a.cu"},
        {"directory": ".", "file": "src/b/b.cu", "command": "nvcc -c src/b/b.cu"}]"#;
    for inputs in ["src/a/a.cu -I inc", "src/a src/b -I inc", "-p ."] {
        let sandbox = Sandbox::with(&[
            ("src/a/a.cu", "#include \"lane.cuh\"\n#include <far.h>\n"),
            ("src/a/lane.cuh", "__device__ int lane() { return threadIdx.x % warpSize; }\n"),
            ("src/b/b.cu", WARP),
            ("inc/far.h", "cudaError_t g();\n"),
            ("compile_commands.json", database),
        ]);
        sandbox.run(&format!("compile {inputs} -o out {EXACT} --export e.zip")).expect(0);
        apply(&exported(&sandbox, "e.zip"), &sandbox.path(""));
        let include = if inputs.contains(".cu") { "src/a/include" } else { "src/include" };
        let mut clang = stock_clang("gfx942");
        clang.args(["-E", "--offload-device-only", "-I", include, "-I", "inc", "src/a/a.hip"]);
        let built = Outcome::of(clang.current_dir(sandbox.path(""))).expect(0).stdout;
        assert!(built.contains("hipError_t g();") && !built.contains("threadIdx.x % warpSize"), "{inputs}");
        assert!(!sandbox.path("src/a/a.cu").exists());
        assert_eq!(sandbox.path("src/b/b.hip").exists(), include == "src/include", "{inputs}");
    }
}

#[test]
fn the_diff_applies_over_an_earlier_port_and_through_links() {
    let second = format!("#include \"link.h\"\n{WARP}");
    let files = [
        ("k/a.cu", WARP),
        ("k/b.cu", &second),
        ("k/b.hip", "// by hand\n"),
        ("real/c.h", "cudaError_t c;\n"),
    ];
    let sandbox = Sandbox::with(&files);
    std::os::unix::fs::symlink("../real/c.h", sandbox.path("k/link.h")).unwrap();
    std::os::unix::fs::symlink("../real", sandbox.path("k/include")).unwrap();
    for (name, warns) in [("a", false), ("b", true)] {
        let stderr =
            sandbox.run(&format!("compile k/{name}.cu -o {name} {EXACT} --export e.zip")).expect(0).stderr;
        assert_eq!(stderr.contains("warning: `b.hip` is there already"), warns, "{stderr}");
        let export = exported(&sandbox, "e.zip");
        assert_eq!(export.read("migration_report.md").contains("**Warning:**"), warns);
        apply(&export, &export.path("original"));
        apply(&export, &sandbox.path(""));
        assert!(sandbox.read(&format!("k/{name}.hip")).contains("wp_shfl_sync"));
    }
    assert!(sandbox.read("k/link.h").contains("hipError_t c;") && sandbox.path("k/link.h").is_symlink());
    assert!(sandbox.path("real/waveport/warp.h").exists());

    sandbox.write("plain/p.h", "int p;\n");
    sandbox.run(&format!("compile plain -o p {EXACT} --export e.zip")).expect(0);
    assert!(exported(&sandbox, "e.zip").read("migration_report.md").contains("nothing to apply"));
}

#[test]
fn names_and_source_text_stay_text() {
    let names = ["<img src=x>|[a](b)`.cu", "a\\..\\..\\up.cu", "line\n# break.cu", "-\"quoted\".cu"];
    let sandbox = Sandbox::with(&[]);
    names.iter().for_each(|name| {
        sandbox.write(&format!("k/{name}"), "#include <cuda/annotated_ptr>\n// </script><b>\n")
    });
    sandbox.run(&format!("compile k -o out {EXACT} --export e.zip --report r.html")).expect(1);
    let export = exported(&sandbox, "e.zip");
    assert_eq!(tree(&export.path("original")).len(), names.len());
    let markdown = export.read("migration_report.md");
    assert!(markdown.contains(r"k/&lt;img src=x&gt;\|\[a\](b)\`.cu"), "{markdown}");
    assert!(!markdown.contains('<') && !markdown.contains("\n# break"), "{markdown}");
    let page = sandbox.read("r.html");
    assert!(!page.contains("<img") && !page.contains("<b>"));
    assert_eq!(page.matches("</script>").count(), names.len() + 2);
    apply(&export, &sandbox.path(""));
    assert_eq!(tree(&sandbox.path("k")), port(&sandbox.path("out")));
}

#[test]
fn the_markdown_has_findings_figures_and_reasons() {
    let sandbox = Sandbox::with(&[]);
    for path in [
        "examples/kernels/launch_chain.cu",
        "tests/findings/unsupported_api.cu",
        "tests/programs/fusion/keep_neighbour_read.cu",
    ] {
        let name = path.rsplit('/').next().unwrap();
        sandbox.write(&format!("k/{name}"), std::fs::read(repository().join(path)).unwrap());
    }
    sandbox.run("compile k -o out --export e.zip").expect(1);
    let markdown = exported(&sandbox, "e.zip").read("migration_report.md");
    assert_snapshot("review", "migration_report", &markdown.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}
