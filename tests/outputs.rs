//! An output folder over many runs: what is rewritten, kept, removed and compared.

mod common;

use common::{Outcome, Sandbox, repository, tree};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

const PORT: &str = "compile in -o out --emit hip --passes none";

fn project() -> Sandbox {
    Sandbox::with(&[
        ("in/a.cu", "#include \"a.h\"\nint a = cudaSuccess;\n"),
        ("in/a.h", "void f(cudaStream_t);\n"),
        ("in/deep/b.cu", "#include \"../../far.h\"\n__global__ void k(int *p) { *p = warpSize; }\n"),
        ("far.h", "\n"),
    ])
}

fn names(sandbox: &Sandbox) -> Vec<String> {
    tree(&sandbox.path("out")).into_keys().filter(|name| !name.ends_with(".json")).collect()
}

/// The files that `action` writes. Each write makes a new inode.
fn rewritten(sandbox: &Sandbox, action: impl FnOnce()) -> Vec<String> {
    let stamps = || -> BTreeMap<_, _> {
        let stamp = |name: &str| {
            sandbox.path("out").join(name).metadata().map(|it| (it.ino(), it.mtime_nsec())).unwrap()
        };
        tree(&sandbox.path("out")).into_keys().map(|name| (name.clone(), stamp(&name))).collect()
    };
    let before = stamps();
    action();
    stamps()
        .into_iter()
        .filter(|(name, stamp)| before.get(name) != Some(stamp))
        .map(|(name, _)| name)
        .collect()
}

#[test]
fn a_rerun_rewrites_only_what_changed() {
    let sandbox = project();
    let port = || drop(sandbox.run(PORT).expect(0));
    port();
    assert_eq!(rewritten(&sandbox, port), [""; 0]);
    sandbox.write("in/a.h", "void g(cudaStream_t);\n");
    assert_eq!(rewritten(&sandbox, port), [".waveport.json", "a.h"]);
}

#[test]
fn an_edited_output_stays_until_it_is_forced() {
    let sandbox = project();
    sandbox.run(PORT).expect(0);
    sandbox.write("out/a.hip", "// mine\n");
    for value in ["cudaSuccess", "cudaErrorUnknown"] {
        sandbox.write("in/a.cu", format!("int a = {value};\n"));
        sandbox.write("in/a.h", value);
        let stderr = sandbox.run(PORT).expect(1).stderr;
        assert!(stderr.contains("error[edited-output]: out/a.hip") && stderr.contains("--force"), "{stderr}");
        assert_eq!(sandbox.read("out/a.hip"), "// mine\n");
        assert_eq!(sandbox.read("out/a.h"), value.replace("cuda", "hip"));
    }
    sandbox.run(&format!("{PORT} --force")).expect(0);
    assert!(sandbox.read("out/a.hip").ends_with("int a = hipErrorUnknown;\n"));
    sandbox.write("in/a.cu", "int later;\n");
    sandbox.run(PORT).expect(0);
}

#[test]
fn without_a_usable_record_every_file_that_differs_is_the_users() {
    let sandbox = project();
    sandbox.write("out/manifest.json", "{\"mine\": true}");
    assert!(sandbox.run(PORT).expect(1).stderr.contains("out/manifest.json was edited"));
    fs::remove_file(sandbox.path("out/manifest.json")).unwrap();
    sandbox.write("out/.waveport.json", "<<<<<<< a merge conflict");
    sandbox.run(PORT).expect(0);
    sandbox.write("in/a.h", "int adopted;\n");
    sandbox.run(PORT).expect(0);
    sandbox.write("out/.waveport.json", "{\"version\": 3}");
    assert!(sandbox.run(PORT).expect(2).stderr.contains("needs a newer waveport"));
}

#[test]
fn without_the_record_no_file_that_differs_is_overwritten() {
    let sandbox = project();
    sandbox.run(PORT).expect(0);
    fs::remove_file(sandbox.path("out/.waveport.json")).unwrap();
    sandbox.write("out/a.hip", "// by hand\n");
    fs::File::open(sandbox.path("out/a.hip")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert!(sandbox.run(PORT).expect(1).stderr.starts_with("error[edited-output]: out/a.hip"));
    assert_eq!(sandbox.read("out/a.hip"), "// by hand\n");
}

#[test]
fn names_that_are_not_utf_8_stay_apart() {
    let sandbox = Sandbox::with(&[("in/a.cu", "")]);
    for round in 0..2 {
        for byte in [0xe8, 0xe9] {
            let path = sandbox.path("in").join(OsStr::from_bytes(&[byte, b'.', b'c', b'u']));
            fs::write(path, format!("int a = {byte} + {round};")).unwrap();
        }
        sandbox.run(PORT).expect(0);
    }
}

#[test]
fn a_report_goes_through_a_link_and_never_over_a_source() {
    let sandbox = project();
    symlink("real.d", sandbox.path("link.d")).unwrap();
    sandbox.run(&format!("{PORT} --depfile link.d")).expect(0);
    assert!(sandbox.read("real.d").starts_with("out/a.hip: in/a.cu"));
    let source = sandbox.read("in/a.cu");
    for forgetful in ["compile -o out --depfile", "run --stats"] {
        let said = sandbox.run(&format!("{forgetful} in/a.cu in/deep/b.cu")).expect(2).stderr;
        assert!(said.contains("would write to the source file in/a.cu"), "{said}");
    }
    assert_eq!(sandbox.read("in/a.cu"), source);
}

#[test]
fn nothing_is_removed_that_may_still_be_needed() {
    let sandbox = Sandbox::with(&[("in/a.cu", "int a = warpSize;"), ("in/b.cu", ""), ("other/c.cu", "")]);
    let port = |paths: &str| sandbox.command(&format!("compile {paths} --emit hip --passes none"));
    let has_all = |names: &[&str]| names.iter().all(|name| sandbox.path(name).exists());
    Outcome::of(&mut port("in -o out")).expect(0);
    sandbox.write("out/a.hip", "#include <waveport/warp.h>\n");
    sandbox.write("in/a.cu", "int a;");
    Outcome::of(&mut port("in -o out")).expect(1);
    assert!(has_all(&["out/include/waveport/warp.h"]));

    // From there, `in/b.cu` seems to be gone.
    Outcome::of(port(". -o ../out").current_dir(sandbox.path("other"))).expect(0);
    assert!(has_all(&["out/b.hip"]));

    sandbox.write("in/a.cu", "int a = warpSize;");
    Outcome::of(&mut port("in -o in")).expect(0);
    fs::remove_file(sandbox.path("in/a.cu")).unwrap();
    Outcome::of(&mut port("in -o in")).expect(0);
    assert!(has_all(&["in/a.hip", "in/include/waveport/warp.h"]));
}

#[test]
fn not_even_force_writes_to_an_input() {
    let sandbox =
        Sandbox::with(&[("in/sub/a.h", "int a = cudaSuccess;\n"), ("out/compile_commands.json", "[]")]);
    symlink("../in/sub", sandbox.path("out/sub")).unwrap();
    let stderr = sandbox.run(&format!("{PORT} --force -p out")).expect(1).stderr;
    assert!(
        ["out/sub/a.h", "out/compile_commands.json"]
            .iter()
            .all(|it| stderr.contains(&format!("{it} is an input")))
    );
    sandbox.run(&format!("{PORT} --depfile in/sub/a.h")).expect(2);
    assert_eq!(
        [sandbox.read("in/sub/a.h"), sandbox.read("out/compile_commands.json")],
        ["int a = cudaSuccess;\n", "[]"]
    );
}

#[test]
fn no_port_is_read_back_as_a_source() {
    let sandbox = Sandbox::with(&[("in/a.cu", "#include <waveport/warp.h>\nint a = warpSize;\n")]);
    for output in ["in/first", "in/second", "in", "in"] {
        sandbox
            .run(&format!("compile in -o {output} -I {output}/include --emit hip --passes none"))
            .expect(0);
        assert_eq!(sandbox.json(&format!("{output}/manifest.json"))["files"].as_array().unwrap().len(), 1);
    }
    sandbox.write("in/first/mine.cu", "");
    sandbox.run(PORT).expect(0);
    assert!(sandbox.path("out/first/mine.hip").exists() && !sandbox.path("out/first/include").exists());
}

#[test]
fn the_outputs_of_a_deleted_input_go_unless_they_were_edited() {
    let sandbox = project();
    sandbox.write("in/c.cu", "");
    sandbox.run(PORT).expect(0);
    sandbox.write("out/notes.txt", "");
    let all = names(&sandbox);
    sandbox.run(&format!("{PORT} --exclude deep")).expect(0);
    sandbox.run("compile in/c.cu -o out --emit hip --passes none").expect(0);
    assert_eq!(names(&sandbox), all);

    fs::remove_dir_all(sandbox.path("in/deep")).unwrap();
    assert!(
        sandbox
            .run(&format!("{PORT} --check"))
            .expect(1)
            .stdout
            .contains("--- out/deep/b.hip\n+++ /dev/null\n")
    );
    sandbox.run(PORT).expect(0);
    assert_eq!(names(&sandbox), ["a.h", "a.hip", "c.hip", "notes.txt"]);
    assert!(!sandbox.path("out/deep").exists() && !sandbox.read("out/.waveport.json").contains("b.hip"));

    sandbox.write("out/c.hip", "// mine\n");
    fs::remove_file(sandbox.path("in/c.cu")).unwrap();
    assert!(sandbox.run(&format!("{PORT} --force")).expect(0).stderr.contains("warning[edited-output]"));
    assert_eq!(sandbox.read("out/c.hip"), "// mine\n");
}

#[test]
fn check_prints_a_diff_and_writes_nothing() {
    let (sandbox, check) = (project(), format!("{PORT} --check"));
    assert!(sandbox.run(&check).expect(1).stdout.contains("--- /dev/null\n+++ out/a.hip\n"));
    assert!(!sandbox.path("out").exists());
    sandbox.run(PORT).expect(0);
    assert_eq!(sandbox.run(&check).expect(0).stdout, "");
    sandbox.write("in/a.h", "void f(cudaEvent_t);\n");
    let written = rewritten(&sandbox, || {
        let Outcome { stdout, stderr, .. } = sandbox.run(&check).expect(1);
        assert_eq!(
            stdout,
            "--- out/a.h\n+++ out/a.h\n@@ -1 +1 @@\n-void f(hipStream_t);\n+void f(hipEvent_t);\n"
        );
        assert!(stderr.starts_with("1 file would change in out"), "{stderr}");
    });
    assert_eq!(written, [""; 0]);
}

#[test]
fn a_committed_output_is_up_to_date_in_another_checkout() {
    let (first, second) = (project(), Sandbox::with(&[]));
    first.run("compile in -o out").expect(0);
    tree(&first.path("")).iter().for_each(|(name, bytes)| second.write(name, bytes));
    second.run("compile in -o out --check").expect(0);
    assert_eq!(
        rewritten(&second, || drop(second.run("compile in -o out").expect(0))),
        ["compile_commands.json"]
    );
    second.write("out/a.gfx942.hsaco", "\0");
    assert!(
        second
            .run("compile in -o out --check")
            .expect(1)
            .stdout
            .starts_with("Binary files out/a.gfx942.hsaco")
    );
}

#[test]
fn what_a_killed_run_wrote_is_still_known_as_waveports() {
    let sandbox = Sandbox::with(&[]);
    let edit = |round| {
        (0..20).for_each(|it| sandbox.write(&format!("in/{it}.cu"), format!("int round = {round};\n")))
    };
    edit(1);
    sandbox.run(PORT).expect(0);
    // The run stops at this pipe when it reads the old manifest, after the ports and before the record.
    fs::remove_file(sandbox.path("out/manifest.json")).unwrap();
    Outcome::of(std::process::Command::new("mkfifo").arg(sandbox.path("out/manifest.json"))).expect(0);
    edit(2);
    let mut run = sandbox.command(PORT).spawn().unwrap();
    let pipe = fs::File::options().write(true).open(sandbox.path("out/manifest.json")).unwrap();
    run.kill().unwrap();
    run.wait().unwrap();
    drop(pipe);
    fs::remove_file(sandbox.path("out/manifest.json")).unwrap();
    assert!(sandbox.read("out/7.hip").contains("round = 2") && names(&sandbox).len() == 21);

    edit(3);
    sandbox.write("out/7.hip", "// mine\n");
    sandbox.run(PORT).expect(1);
    assert_eq!(sandbox.json("out/manifest.json")["findings"].as_array().unwrap().len(), 1);
    assert!(sandbox.read("out/8.hip").contains("round = 3") && names(&sandbox).len() == 20);
}

#[test]
fn the_record_follows_the_run_that_wrote_last_and_not_the_one_that_ended_last() {
    let sandbox = Sandbox::with(&[("a.cu", ""), ("b.cu", "")]);
    let port = |rest: &str| sandbox.command(&format!("compile -o out --emit hip --passes none {rest}"));
    Outcome::of(&mut port("a.cu")).expect(0);
    // The run stops at this pipe after it has written its listings.
    Outcome::of(std::process::Command::new("mkfifo").arg(sandbox.path("pipe"))).expect(0);
    let mut slow = port("b.cu --depfile pipe").stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.read("out/manifest.json").contains("b.hip") && slow.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    let overtaking = Outcome::of(&mut port("a.cu"));
    assert!(sandbox.read("pipe").contains("b.cu") && slow.wait().unwrap().success());
    overtaking.expect(0);
    Outcome::of(&mut port("b.cu")).expect(0);
}

#[test]
fn many_runs_at_once_give_the_folder_of_one_run() {
    let sandbox = Sandbox::with(&[]);
    let run_all = |options: &str| {
        let start = |unit| {
            let arguments = format!("compile in/{unit}/k.cu --root in --emit hip --passes none {options}");
            sandbox.command(&arguments).stderr(Stdio::null()).spawn().unwrap()
        };
        let runs: Vec<_> = (0..8).map(start).collect();
        runs.into_iter().for_each(|mut run| assert!(run.wait().unwrap().success()));
    };
    for round in 0..2 {
        sandbox.write("in/shared.h", format!("int lanes = warpSize + {round};\n"));
        (0..8).for_each(|unit| {
            sandbox.write(&format!("in/{unit}/k.cu"), format!("#include \"../shared.h\"\n// {round}\n"))
        });
        run_all("-o out --merge");
        run_all("-o unmerged");
    }
    let merged = tree(&sandbox.path("out"));
    fs::remove_dir_all(sandbox.path("out")).unwrap();
    sandbox.run(PORT).expect(0);
    assert!(merged == tree(&sandbox.path("out")));
    assert!(merged.keys().eq(tree(&sandbox.path("unmerged")).keys()));
}

#[test]
fn runs_that_share_a_folder_cannot_share_an_output_or_disagree_unnoticed() {
    let sandbox = Sandbox::with(&[
        ("a/main.cu", "int a;"),
        ("b/main.cu", "int b;"),
        ("c/sum.cu", "#include \"point.h\"\nfloat2 operator+(float2 a, float2 b) { return a; }\n"),
        ("c/other.cu", "#include \"point.h\"\nPoint origin;\n"),
        ("c/point.h", "struct Point { float2 at; };\n"),
    ]);
    let port = |file| sandbox.run(&format!("compile {file} -o out --merge --emit hip --passes none"));
    port("a/main.cu").expect(0);
    assert!(port("b/main.cu").expect(1).stderr.contains("out/main.hip is also the output of a/main.cu"));
    assert!(sandbox.read("out/main.hip").ends_with("int a;"));
    for unit in ["c/sum.cu", "c/other.cu"] {
        port(unit).expect(0);
        assert!(sandbox.read("out/include/point.h").contains("wp_float2 at"), "{unit}");
    }
}

#[test]
fn a_deleted_input_is_missed_however_its_directory_is_spelled() {
    let sandbox = Sandbox::with(&[("in/a.cu", ""), ("elsewhere/c.cu", "")]);
    symlink("in", sandbox.path("link")).unwrap();
    symlink("../elsewhere", sandbox.path("in/far")).unwrap();
    let whole = sandbox.path("in").display().to_string();
    for (folder, paths) in [("", &*format!("{whole} -o out")), ("", "link -o out"), ("in", ". -o ../out")] {
        ["in/b.cu", "in/far/d.cu"].iter().for_each(|name| sandbox.write(name, ""));
        sandbox.run(PORT).expect(0);
        ["in/b.cu", "in/far/d.cu"].iter().for_each(|name| fs::remove_file(sandbox.path(name)).unwrap());
        for (check, status) in [(" --check", 1), ("", 0)] {
            let mut port = sandbox.command(&format!("compile {paths} --emit hip --passes none{check}"));
            Outcome::of(port.current_dir(sandbox.path(folder))).expect(status);
        }
        assert_eq!(names(&sandbox), ["a.hip", "far/c.hip"], "{paths}");
    }
}

#[test]
fn a_deleted_input_is_missed_after_its_directory_has_moved() {
    let sandbox = Sandbox::with(&[("old/a.cu", "int a;"), ("old/b.cu", ""), ("other/c.cu", "")]);
    for directory in ["old", "other"] {
        sandbox.run(&format!("compile {directory} -o out --emit hip --passes none")).expect(0);
    }
    fs::rename(sandbox.path("old"), sandbox.path("in")).unwrap();
    fs::remove_file(sandbox.path("in/b.cu")).unwrap();
    // These ports are now all that is left of their sources.
    fs::remove_dir_all(sandbox.path("other")).unwrap();
    sandbox.run(&format!("{PORT} --check")).expect(1);
    sandbox.run(PORT).expect(0);
    assert_eq!(names(&sandbox), ["a.hip", "c.hip"]);
}

#[test]
fn no_port_includes_another_file_in_place_of_its_header() {
    const UNIT: &str = "#include \"size.h\"\n";
    let sandbox = Sandbox::with(&[
        ("p/a.cu", UNIT),
        ("p/size.h", "int size = warpSize;\n"),
        ("q/b.cu", UNIT),
        ("q/size.h", "int size = 2;\n"),
    ]);
    let port = |paths: &str| sandbox.run(&format!("compile {paths} --emit hip --passes none"));
    for (first, second) in
        [("p -o one", "q/b.cu -o one"), ("q/b.cu -o two", "p -o two"), ("q -o o", "p/a.cu -o p")]
    {
        port(first).expect(0);
        for _ in 0..2 {
            let stderr = port(second).expect(1).stderr;
            assert!(stderr.contains("size.h in place of its own header"), "{second}: {stderr}");
        }
    }
    assert!(!sandbox.path("two/size.h").exists());

    // A second port of the same header hides nothing, and neither does one that goes with its source.
    for paths in ["p/a.cu -o out", "p -o out", "p/a.cu -o out", "p -o out"] {
        port(paths).expect(0);
    }
    fs::remove_file(sandbox.path("p/size.h")).unwrap();
    port("p -o out -I q").expect(0);
}

#[test]
fn the_outputs_of_another_directory_are_neither_removed_nor_replaced() {
    let sandbox = Sandbox::with(&[("p/a.cu", "int p;"), ("p/b.cu", ""), ("q/c.cu", "")]);
    let port = |folder: &str, more: &str| {
        let mut command = sandbox.command(&format!("compile . -o ../out --emit hip --passes none{more}"));
        Outcome::of(command.current_dir(sandbox.path(folder)))
    };
    port("p", "").expect(0);
    port("q", "").expect(0);
    assert_eq!(names(&sandbox), ["a.hip", "b.hip", "c.hip"]);

    sandbox.write("q/a.cu", "int q;");
    let said = port("q", "").expect(2).stderr;
    assert!(said.contains("../out/a.hip is the output of") && said.contains("p/a.cu"), "{said}");
    assert!(sandbox.read("out/a.hip").ends_with("int p;"));
    port("q", " --force").expect(0);
    assert!(sandbox.read("out/a.hip").ends_with("int q;"));
}

#[test]
fn a_header_may_come_from_elsewhere_only_while_no_other_unit_needs_it() {
    let unit = "#include <config.h>\n";
    let sandbox = Sandbox::with(&[("a.cu", unit), ("b.cu", unit), ("1/config.h", "1"), ("2/config.h", "2")]);
    let port = |inputs: &str| sandbox.run(&format!("compile {inputs} -o out --emit hip --passes none"));
    port("a.cu -I 1").expect(0);
    port("a.cu -I 2").expect(0);
    port("b.cu -I 1").expect(2);
    assert_eq!(sandbox.read("out/include/config.h"), "2");
}

#[test]
fn the_record_of_the_last_release_is_migrated_only_where_its_paths_hold() {
    let sandbox = Sandbox::with(&[("other/src/c.cu", "")]);
    tree(&repository().join("tests/stored/b92a61f"))
        .iter()
        .for_each(|(name, bytes)| sandbox.write(name, bytes));
    let entry = |name: &str| sandbox.json("out/.waveport.json")["files"][name].clone();
    let mut from_elsewhere = sandbox.command("compile src -o ../out --emit hip --passes none");
    Outcome::of(from_elsewhere.current_dir(sandbox.path("other"))).expect(0);
    assert_eq!(names(&sandbox), ["c.hip", "gone.hip", "sum.hip", "twice.cuh"]);
    assert_eq!(entry("gone.hip")["source"], "src/gone.cu");

    sandbox.run("compile src/sum.cu -o out --emit hip --passes none").expect(0);
    assert_eq!(sandbox.json("out/.waveport.json")["version"], 2);
    assert_eq!(entry("gone.hip")["origin"], "../src/gone.cu");
    fs::remove_file(sandbox.path("src/gone.cu")).unwrap();
    let mut from_inside = sandbox.command("compile . -o ../out --emit hip --passes none");
    Outcome::of(from_inside.current_dir(sandbox.path("src"))).expect(0);
    assert!(!sandbox.path("out/gone.hip").exists() && sandbox.path("out/c.hip").exists());
}

#[test]
fn an_edit_leaves_no_outdated_output_of_any_target_or_kind() {
    let sandbox = Sandbox::with(&[("in/a.cu", "#include \"a.h\"\n"), ("in/a.h", ""), ("in/b.cu", "")]);
    sandbox.run("compile in -o out --emit hip,object,asm").expect(0);
    let all = names(&sandbox);
    sandbox.run(PORT).expect(0);
    assert_eq!(names(&sandbox), all);

    sandbox.write("in/a.h", "// edited\n");
    let diff = sandbox.run(&format!("{PORT} --check")).expect(1).stdout;
    assert!(diff.contains("out/a.gfx942.hsaco and /dev/null differ") && !diff.contains("b.gfx942"), "{diff}");
    sandbox.run("compile in/a.cu -o out --root in --arch gfx90a --emit object").expect(0);
    assert_eq!(names(&sandbox), ["a.gfx90a.hsaco", "b.gfx942.hsaco", "b.gfx942.s", "b.hip"]);
    sandbox.run(&format!("{PORT} -DOTHER")).expect(0);
    assert_eq!(names(&sandbox), ["a.h", "a.hip", "b.hip"]);
}

#[test]
fn a_failure_of_the_machine_leaves_good_outputs_as_they_were() {
    // The shift gets a fix, which a port that clang has not read would lack.
    let sandbox = Sandbox::with(&[("in/a.cu", "__global__ void k(unsigned *p, int n) { *p <<= n; }")]);
    sandbox.run("compile in -o out").expect(0);
    let before = tree(&sandbox.path("out"));
    let mut without_scratch = sandbox.command("compile in -o out --no-cache");
    let said = Outcome::of(without_scratch.env("TMPDIR", sandbox.path("absent"))).expect(2).stderr;
    assert!(said.contains("TMPDIR") && tree(&sandbox.path("out")) == before, "{said}");

    let files = sandbox.json("out/manifest.json")["files"].clone();
    let starved = "compile in -o out --no-cache --memory-limit 1MiB";
    assert!(sandbox.run(starved).expect(1).stderr.contains("limit-exceeded"));
    assert!(["a.hip", "a.gfx942.hsaco"].iter().all(|&name| tree(&sandbox.path("out"))[name] == before[name]));
    assert_eq!(sandbox.json("out/manifest.json")["files"], files);
    sandbox.write("in/a.cu", "__global__ void edited() {}");
    sandbox.run(starved).expect(1);
    assert!(!sandbox.path("out/a.gfx942.hsaco").exists());
}

#[test]
fn a_slip_in_the_inputs_name_changes_nothing() {
    let sandbox = project();
    sandbox.write("notes.txt", "");
    sandbox.run(PORT).expect(0);
    for input in ["ni", "in/absent.cu", "notes.txt"] {
        let slip =
            || assert!(sandbox.run(&format!("compile {input} -o out")).expect(2).stderr.contains(input));
        assert_eq!(rewritten(&sandbox, slip), [""; 0]);
    }
}

#[test]
fn no_option_replaces_a_file_of_the_users_without_force() {
    let mine = "all: a.o\n\tcc a.o\n";
    let cases = [
        ("--depfile Makefile", "Makefile", 2),
        ("--report index.html", "index.html", 2),
        ("--export backup.zip", "backup.zip", 2),
        ("--stage parse --dump-dir notes", "notes/a.cu/parse.txt", 1),
    ];
    for (option, name, status) in cases {
        let sandbox = Sandbox::with(&[("in/a.cu", ""), (name, mine)]);
        let said = sandbox.run(&format!("{PORT} {option}")).expect(status).stderr;
        assert!(said.contains(name) && said.contains("--force") && sandbox.read(name) == mine, "{said}");
        sandbox.run(&format!("{PORT} {option} --force")).expect(0);
        let first = fs::read(sandbox.path(name)).unwrap();
        sandbox.write("in/a.cu", "#include \"a b.h\"\n__global__ void k() {}");
        sandbox.write("in/a b.h", "");
        for _ in 0..2 {
            sandbox.run(&format!("{PORT} {option}")).expect(0);
        }
        assert!(first != mine.as_bytes() && fs::read(sandbox.path(name)).unwrap() != first, "{option}");
    }
    let sandbox = Sandbox::with(&[("a.cu", ""), ("Makefile", mine)]);
    assert!(sandbox.run("run a.cu --stats Makefile").expect(2).stderr.contains("waveport did not write"));
}
