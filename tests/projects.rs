//! Trees of files: where each port goes, and whether its includes still find the right files.

mod common;

use common::{Outcome, Sandbox, stock_clang, tree};

const EXACT: &str = "--emit hip --passes none";
const WARP_HEADER: &str = "#pragma once\n__device__ inline int lanes() { return warpSize; }\n";

fn names(sandbox: &Sandbox) -> Vec<String> {
    tree(&sandbox.path("out")).into_keys().filter(|name| !name.ends_with(".json")).collect()
}

#[test]
fn a_directory_keeps_its_shape_and_builds_with_the_users_own_flags() {
    let sandbox = Sandbox::with(&[
        (
            "in/app/main.cu",
            "#include <helper_cuda.h>\n#include \"parts.cu\"\n#include <far/away.h>\n__global__ void k(int *p) { p[threadIdx.x] = lanes() + part() + far; }\nint main() {}\n",
        ),
        ("in/app/parts.cu", "__device__ int part() { return lanes(); }\n"),
        ("in/app/host.c", "#include <cuda_runtime_api.h>\nvoid release(void *p) { cudaFree(p); }\n"),
        ("in/common/helper_cuda.h", WARP_HEADER),
        ("in/notes.txt", "cudaFree"),
        ("vendor/far/away.h", "#include \"near.h\"\n"),
        ("vendor/far/near.h", "constexpr int far = cudaSuccess;\n"),
        ("vendor/far/unused.h", ""),
    ]);
    sandbox.run("compile in -o out -I in/common -I vendor").expect(0);
    let expected = [
        "app/host.c",
        "app/main.gfx942.hsaco",
        "app/main.hip",
        "app/parts.hip",
        "common/helper_cuda.h",
        "include/far/away.h",
        "include/far/near.h",
        "include/helper_cuda.h",
        "include/waveport/allocations.h",
        "include/waveport/warp.h",
        "include/waveport/wrapped_calls.h",
    ];
    assert_eq!(names(&sandbox), expected);
    let mut clang = stock_clang("gfx942");
    clang
        .current_dir(sandbox.path(""))
        .args("-I out/include -I in/common -I vendor -fsyntax-only out/app/main.hip".split(' '));
    Outcome::of(&mut clang).expect(0);
    let commands = sandbox.json("out/compile_commands.json");
    let files: Vec<_> = commands.as_array().unwrap().iter().map(|it| it["file"].as_str().unwrap()).collect();
    assert_eq!(files, ["app/host.c", "app/main.hip"]);
}

#[test]
fn headers_of_the_same_name_stay_apart() {
    let unit = |value| {
        format!(
            "#include \"util.h\"\n#include \"../time.h\"\nstatic_assert(VALUE == {value} && MINE, \"\");\n"
        )
    };
    let sandbox = Sandbox::with(&[
        ("a/one.cu", &unit(1)),
        ("a/util.h", "#define VALUE 1\n"),
        ("b/two.cu", &unit(2)),
        ("b/util.h", "#define VALUE 2\n"),
        ("time.h", "#define MINE 1\n"),
    ]);
    sandbox.run("compile a/one.cu b/two.cu -o out").expect(0);
    assert!(!sandbox.path("out/include/time.h").exists(), "it would hide the system's");
}

#[test]
fn has_include_finds_in_the_port_what_it_found_in_the_original() {
    let probes = "#if __has_include(<probed.h>) && __has_include(\"config.h\") && __has_include(\"part.cu\")
        #include \"config.h\"
        #include \"part.cu\"
        #endif
        #if __has_include(\"absent.h\")
        #error it is not there
        #endif
        static_assert(CONFIG + PART == 3, \"\");\n";
    let sandbox = Sandbox::with(&[
        ("a/main.cu", probes),
        ("a/config.h", "#define CONFIG 1\n"),
        ("a/part.cu", "#define PART 2\n"),
        ("vendor/probed.h", ""),
    ]);
    sandbox.run("compile a/main.cu -o out -I vendor").expect(0);
}

#[test]
fn added_includes_come_before_the_users_macros_and_outside_braces() {
    let sandbox = Sandbox::with(&[
        (
            "in/main.cu",
            "// Licence\n\n#define lane 5\n#include <cuda.h>\n#include \"warp.h\"\n__global__ void k(int *p) {\n#include \"body.inc\"\n}\n",
        ),
        (
            "in/warp.h",
            "/* Guarded. */\n#ifndef WARP_H\n#define WARP_H\n\n// Lanes.\nconst int n = warpSize;\n#endif\n",
        ),
        ("in/body.inc", "p[threadIdx.x] = __shfl_sync(~0u, *p, lane);\n"),
    ]);
    sandbox.run("compile in -o out --passes none").expect(0);
    let top = "// Licence\n\n#include <hip/hip_runtime.h>\n#include <waveport/warp.h>\n#define lane 5\n";
    assert!(sandbox.read("out/main.hip").starts_with(top));
    assert!(
        sandbox.read("out/warp.h").contains("#define WARP_H\n\n#include <waveport/warp.h>\n\n// Lanes.\n")
    );
    assert_eq!(sandbox.read("out/body.inc"), "p[threadIdx.x] = wp_shfl_sync(~0u, *p, lane);\n");
}

#[test]
fn a_member_declared_in_a_header_keeps_its_name_in_other_files() {
    let sandbox = Sandbox::with(&[
        ("in/base.h", "struct Base { int warpSize; };\n"),
        ("in/derived.h", "#include \"base.h\"\nstruct Derived : Base { int get(); };\n"),
        ("in/get.cpp", "#include \"derived.h\"\nint Derived::get() { return warpSize; }\n"),
    ]);
    sandbox.run(&format!("compile in -o out {EXACT}")).expect(0);
    assert_eq!(sandbox.read("out/get.cpp"), sandbox.read("in/get.cpp"));
}

#[test]
fn a_header_s_name_that_std_has_too_is_qualified_or_explained() {
    let sandbox = Sandbox::with(&[
        ("in/types.h", "typedef float real;\nstruct Pair { double real; double twice(); };\n"),
        ("in/std.h", "#include <cstdio>\n#include \"types.h\"\nusing namespace std;\n"),
        (
            "in/main.cu",
            "#include \"std.h\"
            double Pair::twice() { return 2 * real; }
            int main() { printf(\"%zu %g\", sizeof(real), Pair{1.5}.twice()); }",
        ),
        ("count.cu", "#include <cstdio>\nusing namespace std;\nint count;\nint main() { return count; }"),
    ]);
    assert_eq!(sandbox.run("run in/main.cu").expect(0).stdout, "4 3");
    let said = sandbox.run("compile count.cu -o out").expect(1).stderr;
    assert!(said.contains("rename yours, or put `::` before it"), "{said}");
}

#[test]
fn line_ends_and_foreign_bytes_survive() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("in/a.CU", b"\xef\xbb\xbf// caf\xe9\r\n\r\nint x = cudaSuccess;");
    sandbox.write("in/b.cu", "\u{feff}int x;".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.run("compile in -o out").expect(0);
    let out = tree(&sandbox.path("out"));
    assert_eq!(
        out["a.hip"],
        b"\xef\xbb\xbf// caf\xe9\r\n\r\n#include <hip/hip_runtime.h>\r\n\r\nint x = hipSuccess;"
    );
    assert_eq!(out["b.hip"], b"#include <hip/hip_runtime.h>\n\nint x;");
}

#[test]
fn inputs_are_never_overwritten_and_the_output_is_never_read() {
    let sandbox = Sandbox::with(&[("in/a.cu", "#include \"a.h\"\n"), ("in/a.h", WARP_HEADER)]);
    assert!(
        sandbox.run(&format!("compile in -o in {EXACT}")).expect(2).stderr.contains("would overwrite in/a.h")
    );
    assert_eq!(sandbox.read("in/a.h"), WARP_HEADER);
    for _ in 0..2 {
        sandbox.run(&format!("compile in -o in/out {EXACT}")).expect(0);
        assert_eq!(sandbox.json("in/out/manifest.json")["files"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn two_inputs_cannot_share_an_output() {
    let sandbox = Sandbox::with(&[("a/main.cu", "int a;"), ("b/main.cu", "int b;")]);
    let stderr = sandbox.run(&format!("compile a b -o out {EXACT}")).expect(1).stderr;
    assert!(stderr.contains("main.hip is also the output of a/main.cu"), "{stderr}");
}

#[test]
fn a_file_that_stops_compiling_loses_its_old_code_object() {
    let sandbox = Sandbox::with(&[("a.cu", "__global__ void k() {}")]);
    sandbox.run("compile a.cu -o out").expect(0);
    sandbox.write("a.cu", "__global__ void k() { oops }");
    sandbox.run("compile a.cu -o out").expect(1);
    assert_eq!(names(&sandbox), ["a.hip"]);
}

#[test]
fn a_header_for_another_back_end_may_test_for_amd() {
    let header = "#include <hip/hip_runtime.h>\n#ifdef __gfx942__\n#endif\n";
    let by_option = "#if USE_HIP\n#include \"amd.h\"\n#endif\n__global__ void k(int *p) { *p = warpSize; }\n";
    let always = "#include \"amd.h\"\n__global__ void k(int *p) { *p = warpSize; }\n";
    let sandbox = Sandbox::with(&[("amd.h", header), ("a.cu", by_option), ("b.cu", always)]);
    assert!(
        sandbox
            .run(&format!("compile a.cu -o a {EXACT}"))
            .expect(0)
            .stderr
            .contains("warning[existing-hip-branch]")
    );
    assert!(
        sandbox
            .run(&format!("compile b.cu -o b {EXACT}"))
            .expect(1)
            .stderr
            .contains("error[existing-hip-branch]")
    );
}

#[test]
fn precompiled_headers_change_no_result() {
    let sandbox = Sandbox::with(&[
        ("in/uses_vector.cu", "#include <vector>\nstd::vector<int> v;\n"),
        ("in/uses_vector_too.cu", "#include <vector>\nstd::vector<int> w;\n"),
        ("in/forgets_vector.cu", "std::vector<int> v;\n"),
        ("in/late_vector.cu", "std::vector<int> v;\n#include <vector>\n"),
        ("in/asks_for_map.cu", "#ifdef _GLIBCXX_MAP\n#error early\n#else\nint x;\n#endif\n#include <map>\n"),
        ("in/own_map.cu", "using namespace std;\nstruct map {};\nmap m;\n"),
        (
            "in/no_asserts.cu",
            "#define NDEBUG\n#include <cassert>\n__global__ void k() { assert(undeclared); }\n",
        ),
        (
            "in/configured.cu",
            "#define __CUDA_NO_HALF_OPERATORS__\n#define __HIP_NO_HALF_OPERATORS__\n#include <cuda_fp16.h>\n\
            __device__ __half operator+(const __half &a, const __half &) { return a; }\n",
        ),
    ]);
    let failing = || {
        sandbox.run("compile in -o out --cache-dir cache").expect(1);
        let findings = sandbox.json("out/manifest.json")["findings"].clone();
        findings
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["file"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(failing(), ["in/forgets_vector.cu", "in/late_vector.cu"]);
    let layers: Vec<_> =
        tree(&sandbox.path("cache")).into_keys().filter(|name| name.ends_with(".pch")).collect();
    assert_eq!(layers.len(), 2);
    layers.iter().for_each(|layer| sandbox.write(&format!("cache/{layer}"), "damaged"));
    std::fs::remove_dir_all(sandbox.path("cache/store-v1/results")).unwrap();
    assert_eq!(failing(), ["in/forgets_vector.cu", "in/late_vector.cu"]);
    // clang may give the first layer other bytes this time, and the second then gets another name.
    let cache = tree(&sandbox.path("cache"));
    assert_eq!(cache.iter().filter(|(name, bytes)| name.ends_with(".pch") && bytes.len() > 1000).count(), 2);
}

#[test]
fn ignored_and_excluded_files_are_passed_over() {
    let sandbox =
        Sandbox::with(&[(".gitignore", "above.cu\n"), ("in/.gitignore", "*.gen.cu\n!kept.gen.cu\nbuild/\n")]);
    for name in ["a", "above", "x.gen", "kept.gen", "build/b", "tests/c", "sub/old_d", "sub/e", ".hidden/f"] {
        sandbox.write(&format!("in/{name}.cu"), "");
    }
    let ported = || {
        sandbox
            .run(&format!("compile in -o out {EXACT} --exclude tests/ --exclude old_* --exclude in/sub/e.cu"))
            .expect(0);
        let files = sandbox.json("out/manifest.json")["files"].clone();
        files
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["output"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(ported(), ["a.hip", "above.hip", "kept.gen.hip"]);
    sandbox.write(".git/HEAD", "");
    assert_eq!(ported(), ["a.hip", "kept.gen.hip"]);
}

#[test]
fn a_pattern_excludes_however_the_input_is_named() {
    let units = ["in/a.cu", "in/b.cu", "in/old/c.cu", "in/d.cu"];
    let sandbox = Sandbox::with(&units.map(|name| (name, "")));
    let top = sandbox.path("").canonicalize().unwrap().display().to_string();
    let commands = units.map(|file| serde_json::json!({"directory": top, "file": file, "command": "nvcc"}));
    sandbox.write("compile_commands.json", serde_json::to_vec(&commands).unwrap());
    for input in ["in", "./in/", &format!("{top}/in"), "-p ."] {
        let patterns = format!("--exclude in/b.cu --exclude in/old/ --exclude {top}/in/d*");
        sandbox.run(&format!("compile {input} -o out {EXACT} {patterns}")).expect(0);
        assert_eq!(names(&sandbox), ["a.hip"], "{input}");
    }
}

fn with_database(sandbox: &Sandbox, entries: &[[&str; 3]]) {
    let entry = |[directory, file, command]: &[&str; 3]| serde_json::json!({"directory": directory, "file": file, "command": command});
    sandbox.write(
        "build/compile_commands.json",
        serde_json::Value::from_iter(entries.iter().map(entry)).to_string(),
    );
}

#[test]
fn a_database_for_other_files_is_refused_and_an_unlisted_unit_gets_a_warning() {
    let sandbox = Sandbox::with(&[("src/a.cu", ""), ("src/b.cu", "")]);
    for (entries, words) in [
        (&[][..], "it is empty"),
        (&[["/absent/build", "/absent/src/b.cu", "nvcc -DA"]], "it lists /absent/src/b.cu, and not"),
        (&[[r"C:\work\build", r"C:\work\src\a.cu", "nvcc.exe -DA"]], "it lists C:/work/src/a.cu, and not"),
    ] {
        with_database(&sandbox, entries);
        let said = sandbox.run(&format!("compile src -p build -o out {EXACT}")).expect(2).stderr;
        assert!(said.contains("has no command for any input") && said.contains(words), "{said}");
        sandbox.run(&format!("compile -p build -o out {EXACT}")).expect(2);
        assert!(!sandbox.path("out").exists());
    }
    with_database(&sandbox, &[[".", "../src/a.cu", "nvcc -DA"]]);
    let said = sandbox.run(&format!("compile src -p build -o out {EXACT}")).expect(0).stderr;
    assert!(
        said.starts_with("warning[unlisted-unit]") && said.contains("src/b.cu") && said.contains("1 warning"),
        "{said}"
    );
}

#[test]
fn two_commands_for_one_file_are_refused_if_the_file_can_tell_them_apart() {
    let unit = "#include <size.h>\nREAL values[SIZE];";
    let sandbox = Sandbox::with(&[
        ("src/a.cu", unit),
        ("small/size.h", "#define SIZE 1"),
        ("large/size.h", "#define SIZE 9"),
    ]);
    let compile = format!("compile src -p build -o out {EXACT}");
    for (second, difference) in [
        ("nvcc -DREAL=float -I../small -I../src -Dlib_EXPORTS -DUNUSED -Xcompiler -fPIC", None),
        ("nvcc -DREAL=double -I../small", Some("the macro `REAL`")),
        ("nvcc -DREAL=float -I../large", Some("which file `size.h` is")),
        ("nvcc -DREAL=float -I../small --use_fast_math", Some("the accuracy")),
    ] {
        with_database(
            &sandbox,
            &[[".", "../src/a.cu", "nvcc -DREAL=float -I../small"], [".", "../src/a.cu", second]],
        );
        let said = sandbox.run(&compile).expect(difference.is_some().into()).stderr;
        assert!(
            difference.is_none_or(|it| said.contains("error[several-commands]") && said.contains(it)),
            "{said}"
        );
    }
    sandbox.run(&format!("{compile} --allow several-commands")).expect(0);
}

#[test]
fn one_units_header_may_not_hide_the_systems_from_another() {
    let unit = "#include <limits.h>\n";
    let sandbox =
        Sandbox::with(&[("src/a.cu", unit), ("src/b.cu", unit), ("own/limits.h", "#define INT_MAX 9\n")]);
    with_database(&sandbox, &[[".", "../src/a.cu", "nvcc -I../own"], [".", "../src/b.cu", "nvcc"]]);
    let said = sandbox.run(&format!("compile src -p build -o out {EXACT}")).expect(1).stderr;
    assert!(said.contains("error[shared-header]") && said.contains("src/b.cu:1"), "{said}");
}

#[test]
fn commands_from_windows_keep_their_macros_and_folders() {
    let unit = "#include <near.h>\n";
    let sandbox = Sandbox::with(&[("src/a.cu", unit), ("src/b.cpp", unit), ("inc/near.h", "cudaError_t e;")]);
    let commands = [
        [".", r"..\src\a.cu", r#"nvcc -I..\inc -Xcompiler "/EHsc /DA=1" -c ..\src\a.cu"#],
        [".", r"..\src\b.cpp", r"C:\VC\cl.exe /nologo /DB=2 -I..\inc /c ..\src\b.cpp"],
    ];
    with_database(&sandbox, &commands);
    sandbox.run(&format!("compile src -p build -o out {EXACT}")).expect(0);
    let listed = sandbox.read("out/compile_commands.json");
    assert!(listed.contains("-DA=1") && listed.contains("-DB=2"), "{listed}");
    assert_eq!(sandbox.read("out/include/near.h"), "hipError_t e;");
}

#[test]
fn without_clang_a_header_in_quotes_that_is_not_found_gets_a_warning() {
    let text = "#include \"math.h\"\n#include \"cuda_runtime.h\"\n#include <mpi.h>\n#include \"mine.cuh\"
        #if __has_include(\"optional.h\")\n#include \"optional.h\"\n#endif\n";
    let sandbox = Sandbox::with(&[("a.cu", text), ("inc/mine.cuh", "")]);
    let said = sandbox.run(&format!("compile a.cu -o out {EXACT}")).expect(0).stderr;
    assert!(said.starts_with("warning[missing-header]: `mine.cuh`") && said.contains("1 warning"), "{said}");
    assert!(
        sandbox.run(&format!("compile a.cu -o out {EXACT} -I inc")).expect(0).stderr.contains("0 warnings")
    );
}

#[test]
fn sources_that_only_include_each_other_are_compiled() {
    let guarded =
        |name: &str, other: &str| format!("#ifndef {name}\n#define {name}\n#include \"{other}\"\n#endif\n");
    let sandbox = Sandbox::with(&[
        ("in/self.cu", &guarded("S", "self.cu")),
        ("in/one.cu", &guarded("O", "two.cu")),
        ("in/two.cu", &guarded("T", "one.cu")),
        ("in/main.cu", "#include \"part.cu\"\n"),
        ("in/part.cu", &guarded("P", "part.cu")),
    ]);
    sandbox.run("compile in -o out --emit object").expect(0);
    assert_eq!(names(&sandbox), ["main", "one", "self", "two"].map(|stem| format!("{stem}.gfx942.hsaco")));
}

#[test]
fn an_include_in_the_wrong_case_gives_the_port_of_the_right_one() {
    let right = "#include <cuda_runtime.h>\n#include <cuComplex.h>\n#include <math.h>\n#include \"Lib/Helper.cuh\"\n#include <Far.h>\n#include <string.h>\n";
    let wrong = "#include <CUDA_Runtime.h>\n#include <cucomplex.h>\n#include <Math.h>\n#include \"lib\\helper.cuh\"\n#include <far.H>\n#include <string.h>\n";
    let sandbox =
        Sandbox::with(&[("in/Lib/Helper.cuh", WARP_HEADER), ("inc/Far.h", ""), ("inc/String.h", "")]);
    let port = |text: &str, status: i32| {
        sandbox.write("in/a.cu", text);
        sandbox.run(&format!("compile in -o out -I inc {EXACT}")).expect(status).stderr
    };
    let result =
        |text: &str| (port(text, 0).contains("0 warnings"), sandbox.read("out/a.hip"), names(&sandbox));
    assert_eq!(result(wrong), result(right));
    assert!(!sandbox.path("out/include/String.h").exists());

    sandbox.write("in/Lib/HELPER.cuh", "");
    port(right, 0);
    assert!(port(wrong, 1).contains("several have that name in another case"));
}
