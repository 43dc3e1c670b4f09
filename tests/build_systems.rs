//! Compilation databases on the way in; depfiles, Make, Ninja and CMake on the way out.

mod common;

use common::{Outcome, Sandbox, repository, stock_clang, tree};
use serde_json::json;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

const WAVEPORT: &str = env!("CARGO_BIN_EXE_waveport");

fn tool(sandbox: &Sandbox, command: &[&str]) -> Outcome {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let mut tool = Command::new(command[0]);
    tool.args(&command[1..]).current_dir(sandbox.path("")).env("XDG_CACHE_HOME", cache);
    Outcome::of(tool.env_remove("MAKEFLAGS").env_remove("MAKELEVEL"))
}

/// Changes a file, later than any other for a clock of any resolution.
fn edit(sandbox: &Sandbox, name: &str) {
    std::thread::sleep(Duration::from_millis(20));
    sandbox.write(name, sandbox.read(name) + "// edited\n");
    std::fs::File::open(sandbox.path(name)).unwrap().set_modified(SystemTime::now()).unwrap();
    std::thread::sleep(Duration::from_millis(20));
}

#[test]
fn each_file_gets_the_options_of_its_own_command() {
    let sandbox = Sandbox::with(&[
        (
            "src/one.cu",
            "#include \"shared.h\"\nstatic_assert(SIZE == 1 && FROM_FILE && __cplusplus == 202002L);\nSTREAM s;\n",
        ),
        (
            "src/sub/two.cpp",
            "#include \"../shared.h\"\nstatic_assert(SIZE == 2 && FORCED == 32, \"\");\n__global__ void k() {}\n",
        ),
        ("src/shared.h", "#pragma once\n#include \"inner.h\"\n"),
        ("src/inner.h", "#include <config.h>\n"),
        ("first dir/config.h", "#define SIZE 1\n"),
        ("second/config.h", "#define SIZE 2\n"),
        ("second/forced.h", "constexpr int FORCED = warpSize;\n"),
        ("build/outer.rsp", "-I\"../first dir\"\r\n--options-file inner.rsp\r\n"),
        ("build/inner.rsp", "-DFROM_FILE,STREAM=cudaStream_t"),
        ("build/clang.rsp", "-isystem ../second -include forced.h"),
    ]);
    let directory = sandbox.path("build");
    let database = json!([
        {"directory": directory, "file": "../src/one.cu", "command": "/opt/bin/nvcc -std=c++20 --options-file outer.rsp -c ../src/one.cu"},
        {"directory": directory, "file": sandbox.path("src/sub/two.cpp"), "arguments": ["clang++", "-x", "cuda", "@clang.rsp"]},
    ]);
    sandbox.write("build/compile_commands.json", database.to_string());
    sandbox.run("compile src -p build/compile_commands.json -o out --depfile out.d").expect(0);
    assert!(
        sandbox.path("out/one.gfx942.hsaco").exists()
            && sandbox.path("out/sub/two.cpp.gfx942.hsaco").exists()
    );
    assert!(
        ["build/inner.rsp", "first\\ dir/config.h"].iter().all(|name| sandbox.read("out.d").contains(name))
    );

    let commands = sandbox.json("out/compile_commands.json");
    assert!(
        commands[0]["arguments"].to_string().contains(r#""-std=c++20","-DFROM_FILE","-DSTREAM=hipStream_t""#)
    );
    assert!(!commands[1]["arguments"].to_string().contains("-D"));
    let mut clang = stock_clang("gfx942");
    clang
        .current_dir(sandbox.path("out"))
        .args("-Iinclude --cuda-host-only -fsyntax-only sub/two.cpp".split(' '));
    Outcome::of(&mut clang).expect(0);

    sandbox.run("compile -p build -o listed --emit hip --passes none --exclude one.*").expect(0);
    assert!(sandbox.path("listed/sub/two.cpp").exists() && !sandbox.path("listed/one.hip").exists());
}

#[test]
fn a_command_that_cannot_be_read_stops_only_its_file() {
    let sandbox =
        Sandbox::with(&[("a.cu", ""), ("b.cu", ""), ("c.cu", ""), ("d.cu", ""), ("loop.rsp", "@loop.rsp")]);
    let entry = |file, command| json!({"directory": ".", "file": file, "command": command});
    let entries =
        [("a.cu", "nvcc @absent.rsp"), ("b.cu", "nvcc @loop.rsp"), ("c.cu", "nvcc '"), ("d.cu", "nvcc")];
    sandbox.write(
        "compile_commands.json",
        json!(entries.map(|(file, command)| entry(file, command))).to_string(),
    );
    let port = || sandbox.run("compile . -p . -o out --emit hip --passes none");
    let stderr = port().expect(1).stderr;
    assert!(
        ["absent.rsp: No such file", "without end", "quote is not closed"]
            .iter()
            .all(|it| stderr.contains(it)),
        "{stderr}"
    );
    assert_eq!(
        tree(&sandbox.path("out")).keys().filter(|name| name.ends_with(".hip")).collect::<Vec<_>>(),
        ["d.hip"]
    );
    sandbox.write("compile_commands.json", "{}");
    assert!(port().expect(2).stderr.contains("is not a compilation database"));
}

#[test]
fn a_command_inside_a_shell_is_read_and_one_with_a_variable_is_refused() {
    let sandbox = Sandbox::with(&[("a.cu", "")]);
    let port = |field: &str, command| {
        sandbox.write("db.json", json!([{"directory": ".", "file": "a.cu", field: command}]).to_string());
        sandbox.run("compile -p db.json -o out --emit hip --passes none")
    };
    port("command", json!("/bin/sh -c 'nvcc -DA,B -c a.cu -Xlinker -rpath=$ORIGIN'")).expect(0);
    assert!(sandbox.read("out/compile_commands.json").contains("\"-DB\""));
    port("arguments", json!(["bash", "-c", "nvcc -DC -c a.cu"])).expect(0);
    assert!(sandbox.read("out/compile_commands.json").contains("\"-DC\""));
    for flags in ["$(FLAGS)", "$FLAGS", "`flags`"] {
        let stderr = port("command", json!(format!("nvcc {flags} -c a.cu"))).expect(1).stderr;
        assert!(stderr.contains(&format!("{flags} has not been expanded")), "{stderr}");
    }
}

#[test]
fn make_and_ninja_read_the_depfile() {
    const HEADER: &str = "odd $name #1 é.h";
    let port = format!("'{WAVEPORT}' compile a.cu -o out --emit hip --passes none --depfile a.d");
    let makefile = format!("stamp:\n\t{port} --depfile-target $@\n\ttouch $@\n-include a.d\n");
    let ninja =
        format!("rule port\n  command = {port}\n  depfile = a.d\n  restat = 1\nbuild out/a.hip: port a.cu\n");
    for program in ["make", "ninja"] {
        let sandbox = Sandbox::with(&[
            ("Makefile", &makefile),
            ("build.ninja", &ninja),
            ("unused.h", ""),
            (HEADER, ""),
        ]);
        sandbox.write("a.cu", "#include \"a.h\"\n");
        sandbox.write("a.h", format!("#include \"{HEADER}\"\n"));
        let ports = || tool(&sandbox, &[program]).expect(0).stdout.contains("--depfile");
        assert!(ports() && !ports(), "{program}");
        edit(&sandbox, "unused.h");
        assert!(!ports(), "{program}");
        edit(&sandbox, HEADER);
        assert!(ports() && !ports(), "{program}");
        sandbox.write("a.h", "");
        std::fs::remove_file(sandbox.path(HEADER)).unwrap();
        assert!(ports() && !ports(), "{program}");
    }
}

#[test]
fn the_cmake_example_builds_runs_and_rebuilds_only_what_an_edit_reaches() {
    for generator in ["Ninja", "Unix Makefiles"] {
        let sandbox = Sandbox::with(&[]);
        for (name, bytes) in tree(&repository().join("examples/cmake")) {
            sandbox.write(&format!("my project/{name}"), bytes);
        }
        tool(
            &sandbox,
            &["cmake", "-S", "my project", "-B", "build", "-G", generator, &format!("-DWAVEPORT={WAVEPORT}")],
        )
        .expect(0);
        let ported = || {
            let stdout = tool(&sandbox, &["cmake", "--build", "build", "-j2"]).expect(0).stdout;
            ["main.cu", "steps/sum.cu"].map(|name| stdout.contains(&format!("Porting src/{name}")))
        };
        assert_eq!([ported(), ported()], [[true, true], [false, false]], "{generator}");
        edit(&sandbox, "my project/src/steps/warp.cuh");
        assert_eq!([ported(), ported()], [[false, true], [false, false]], "{generator}");
        let files = sandbox.json("build/hip/manifest.json")["files"].clone();
        let objects =
            files.as_array().unwrap().iter().filter_map(|file| file["code_objects"][0]["path"].as_str());
        assert_eq!(objects.collect::<Vec<_>>(), ["src/main.gfx942.hsaco", "src/steps/sum.gfx942.hsaco"]);
        if generator == "Ninja" {
            tool(&sandbox, &["ctest", "--test-dir", "build", "--output-on-failure", "--no-tests=error"])
                .expect(0);
        }
    }
}
