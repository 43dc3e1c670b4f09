//! Bad input, and a toolchain or a machine that fails. Each costs one file at most.

mod common;

use common::{Outcome, Sandbox, tool, tree};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;

const GOOD: &str = "__global__ void k(int *p) { *p = 1; }\n";

/// `command`, after a shell has run `setup`, and for five minutes at most.
fn capped(setup: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{setup} && exec timeout 300 \"$@\""), "sh"]);
    shell.arg(command.get_program()).args(command.get_args()).current_dir(command.get_current_dir().unwrap());
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}

/// Building the precompiled header would count against a short time limit.
fn precompile() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("new.cu", format!("// {}\n", sandbox.path("").display()));
    sandbox.run("compile new.cu -o out").expect(0);
}

/// The first error of each file, as `id: message`.
fn errors(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let manifest: waveport::Manifest = serde_json::from_str(&sandbox.read("out/manifest.json")).unwrap();
    let errors = manifest.findings.into_iter().rev().filter(waveport::Finding::is_error);
    errors.map(|it| (it.location.file, format!("{}: {}", it.id, it.message))).collect()
}

#[track_caller]
fn assert_errors(sandbox: &Sandbox, expected: &[(&str, &str)]) {
    let errors = errors(sandbox);
    for (file, start) in expected {
        assert!(errors.get(*file).is_some_and(|error| error.starts_with(start)), "{file}: {errors:#?}");
    }
    assert_eq!(errors.len(), expected.len(), "{errors:#?}");
}

#[test]
fn each_kind_of_bad_input_is_named_under_a_cap_and_the_other_files_are_compiled() {
    let kernel = |body: String| format!("__global__ void k(int *p) {{ {body}; }}\n");
    let doubling: String = (1..60).map(|n| format!("#define A{n} A{0} A{0}\n", n - 1)).collect();
    let sandbox = Sandbox::with(&[
        ("in/brackets.cu", &kernel(format!("*p = {}1{}", "(".repeat(200_000), ")".repeat(200_000)))),
        ("in/stack.cu", &kernel(format!("*p = {}1", "!".repeat(1_000_000)))),
        ("in/cycle.cu", "#include \"cycle.cu\"\n#include \"cycle.cu\"\nint main() {}\n"),
        ("in/macro_time.cu", &format!("#define A0\n{doubling}A59\n")),
        (
            "in/macro_memory.cu",
            &format!("#define D(x) x x x x\n{}\n", ["D(".repeat(40), ")".repeat(40)].join(";")),
        ),
        (
            "in/template.cu",
            "template <class T, int N> struct B { enum { v = B<T *, N - 1>::v + B<T (*)[2], N - 1>::v }; };
             template <class T> struct B<T, 0> { enum { v = 1 }; };
             int x = B<int, 60>::v;",
        ),
        (
            "in/functions.cu",
            "template <class T, int N> void f() { if constexpr (N > 0) f<T *, N - 1>(), f<T (*)[2], N - 1>(); }
             void g() { f<int, 60>(); }",
        ),
        ("in/ptx.cu", &kernel("asm(\"add.s32 {%0, ; @@\" : \"=r\"(*p))".to_owned())),
    ]);
    let noise = (1..4000u32).map(|it| (it.wrapping_mul(it).wrapping_mul(2_654_435_761) >> 24) as u8 | 1);
    sandbox.write("in/noise.cu", noise.collect::<Vec<_>>());
    fs::File::create(sandbox.path("in/huge.cu")).unwrap().set_len(65 << 20).unwrap();
    let names: [&[u8]; 3] = [b"$(touch hit) `touch hit`; touch hit '\"", b"-o @x\nb", b"caf\xe9"];
    let path = |folder: &str, name: &[u8], end: &str| {
        sandbox.path(folder).join(OsStr::from_bytes(&[name, end.as_bytes()].concat()))
    };
    names.iter().for_each(|name| fs::write(path("in", name, ".cu"), GOOD).unwrap());

    precompile();
    let compile = sandbox.command("compile in -o out -j2 --time-limit 10 --memory-limit 900MiB");
    Outcome::of(&mut capped("ulimit -v 3000000", &compile)).expect(1);
    assert_errors(
        &sandbox,
        &[
            ("in/brackets.cu", "unreadable-input: brackets nest more than"),
            ("in/cycle.cu", "compile-error: #include nested too deeply"),
            ("in/functions.cu", "limit-exceeded: clang was still"),
            ("in/huge.cu", "unreadable-input: cannot read it: it is larger than 64 MiB"),
            ("in/macro_memory.cu", "limit-exceeded: clang"),
            ("in/macro_time.cu", "limit-exceeded: clang was still expanding one macro or template after 1 s"),
            ("in/noise.cu", "compile-error"),
            ("in/ptx.cu", "untranslated-ptx"),
            ("in/stack.cu", "compiler-crash: clang crashed on this file with signal: 11"),
            ("in/template.cu", "limit-exceeded: clang was still"),
        ],
    );
    assert!(names.iter().all(|name| path("out", name, ".gfx942.hsaco").exists()));
    assert!(sandbox.path("out/template.hip").exists());
    assert!(tree(&sandbox.path("")).keys().all(|name| !name.ends_with("hit")));

    let compile = "compile in/macro_memory.cu -o out --memory-limit 300MiB";
    let said = sandbox.run(compile).expect(1).stderr;
    assert!(said.contains("clang went beyond the memory limit of 300.0 MiB"), "{said}");
}

#[test]
fn a_header_that_includes_itself_and_a_name_that_doubles_are_stopped_as_a_macro_is() {
    let header = ";\n#if __INCLUDE_LEVEL__ < 40\n#include \"self.h\"\n#include \"self.h\"\n#endif\n";
    let aliases: String = (1..60).map(|n| format!("using T{n} = Pair<T{0}, T{0}>;\n", n - 1)).collect();
    let sandbox = Sandbox::with(&[
        ("in/alias.cu", &format!("template <class, class> struct Pair {{}};\nusing T0 = int;\n{aliases}")),
        ("in/includes.cu", "#include \"self.h\"\n"),
        ("in/self.h", header),
    ]);
    precompile();
    sandbox.run("compile in -o out --time-limit 40").expect(1);
    let stopped = "limit-exceeded: clang was still expanding";
    assert_errors(&sandbox, &[("in/alias.cu", stopped), ("in/includes.cu", stopped)]);
}

#[test]
fn a_macro_that_takes_long_to_read_is_no_bomb_while_it_declares_things() {
    let sum = "constexpr int sum(int n) { int s = 0; for (int i = 0; i < n; i++) s += i % 3; return s; }";
    let tables: String = (0..12).map(|n| format!("constexpr int t{n} = sum(30000 + {n}); ")).collect();
    let sandbox = Sandbox::with(&[("a.cu", &format!("{sum}\n#define TABLES {tables}\nTABLES\n"))]);
    sandbox.run("compile a.cu -o out --stage parse --time-limit 48").expect(0);
}

#[test]
fn an_optimiser_that_does_not_finish_is_stopped() {
    let endless =
        "template <int N> __device__ __forceinline__ float f(float x) { return f<N - 1>(f<N - 1>(x) * x); }
        template <> __device__ __forceinline__ float f<0>(float x) { return x * x + 1; }
        __global__ void k(float *p) { *p = f<40>(*p); }";
    let sandbox = Sandbox::with(&[("in/endless.cu", endless), ("in/good.cu", GOOD)]);
    precompile();
    Outcome::of(&mut capped("true", &sandbox.command("compile in -o out -j1 --time-limit 3"))).expect(1);
    assert_errors(&sandbox, &[("in/endless.cu", "limit-exceeded: LLVM was still at work")]);
}

fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        condition()
    })
}

fn has_ended(process: &str) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

#[test]
fn a_crash_a_hang_a_kill_and_a_full_disk_leave_nothing_that_spoils_the_next_run() {
    let units = ["crashes", "good", "hangs", "kills_worker"];
    let sandbox = Sandbox::with(&[("tmp/keep", "")]);
    units
        .iter()
        .for_each(|name| sandbox.write(&format!("in/{name}.cu"), format!("__global__ void {name}() {{}}")));
    let script = format!(
        "#!/bin/sh
        case \"$FAULTS $(grep --text --only-matching --max-count=1 -E 'crashes|kills_worker|hangs' 0.o)\" in
            on*crashes*) kill -SEGV $$ ;;
            on*kills_worker*) kill -KILL $PPID ;;
            on*hangs*) sleep 600 & echo $PPID $$ $! > '{0}.new'; mv '{0}.new' '{0}'; wait ;;
        esac
        exec '{1}' \"$@\"\n",
        sandbox.path("hanging").display(),
        tool("lld")
    );
    sandbox.write("lld", script);
    fs::set_permissions(sandbox.path("lld"), fs::Permissions::from_mode(0o755)).unwrap();
    let compile = |faults: &str, arguments: &str| {
        let mut command = sandbox.command(&format!("compile -o out --cache-dir cache {arguments}"));
        command
            .env("WAVEPORT_LLD", sandbox.path("lld"))
            .env("TMPDIR", sandbox.path("tmp"))
            .env("FAULTS", faults);
        command
    };
    let is_tidy = || {
        sandbox.read("hanging").split_whitespace().all(has_ended)
            && fs::read_dir(sandbox.path("tmp")).unwrap().count() == 1
    };

    let mut killed = compile("on", "in/hangs.cu").stderr(Stdio::null()).spawn().unwrap();
    assert!(eventually(|| sandbox.path("hanging").exists()));
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert!(eventually(is_tidy));

    Outcome::of(&mut compile("on", "in -j2 --time-limit 8")).expect(1);
    assert!(eventually(is_tidy));
    let crash =
        format!("compiler-crash: {} crashed on this file with signal: 11", sandbox.path("lld").display());
    assert_errors(
        &sandbox,
        &[
            ("in/crashes.cu", &crash),
            ("in/hangs.cu", "limit-exceeded: lld was still at work"),
            ("in/kills_worker.cu", "compiler-crash: lld crashed on this file with signal: 9"),
        ],
    );

    // No file can grow beyond 2 KiB, which a code object needs. `good.cu` comes from the cache.
    fs::remove_dir_all(sandbox.path("out")).unwrap();
    let full = Outcome::of(&mut capped("trap '' XFSZ && ulimit -f 4", &compile("off", "in")));
    assert!(full.status != Some(0) && full.stderr.contains("File too large"), "{}", full.stderr);
    let left = tree(&sandbox.path("out"));

    let said = Outcome::of(&mut compile("off", "in")).expect(0).stderr;
    assert!(said.contains("1 of 4 units cached"), "{said}");
    let output = tree(&sandbox.path("out"));
    assert!(units.iter().all(|name| output.contains_key(&format!("{name}.gfx942.hsaco"))));
    let is_whole = |(name, bytes): (&String, &Vec<u8>)| {
        name.contains("manifest") || name.starts_with('.') || output.get(name) == Some(bytes)
    };
    assert!(left.iter().all(is_whole), "{:?}", left.keys());
    assert!(tree(&sandbox.path("cache")).keys().all(|name| !name.ends_with(".partial")));
}
