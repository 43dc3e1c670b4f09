//! The cache: when it answers, when it must not, and what it leaves on the disk.

mod common;

use common::{Outcome, Sandbox, tool, tree};
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

/// Its kernel stores a number that is made of every way in which a unit can depend on another file.
const DEPENDENT: &str = "#include \"own.h\"
#include <lib/system.h>
#if __has_include(<optional/extra.h>)
#define EXTRA 1
#else
#define EXTRA 0
#endif
#if __has_include(\"beside.h\")
#define BESIDE 1
#else
#define BESIDE 0
#endif
__global__ void k(int *p) { *p = OWN * 1000 + SYSTEM * 100 + EXTRA * 10 + BESIDE; }
int difference(int i) { return fmax(i++, i); }
void start(int *p) { k<<<1, 64>>>(p); }
";

/// Runs `command`, and returns how many units the cache could not answer for.
fn units_compiled(sandbox: &Sandbox, command: &mut Command, status: i32) -> (u64, Outcome) {
    let misses = || {
        let stats = sandbox.run("cache stats --cache-dir cache --format json").expect(0).stdout;
        serde_json::from_str::<serde_json::Value>(&stats).unwrap()["results"]["misses"].as_u64().unwrap()
    };
    let folders = std::env::join_paths(["first", "second"].map(|name| sandbox.path(name))).unwrap();
    let before = misses();
    let outcome = Outcome::of(command.env("CPATH", folders)).expect(status);
    (misses() - before, outcome)
}

#[test]
fn a_result_is_used_again_until_something_that_it_depends_on_changes() {
    let sources = [("a.cu", DEPENDENT), ("own.h", "#define OWN 1\n"), ("b.cu", "__global__ void k() {}\n")];
    let sandbox = Sandbox::with(&[("second/lib/system.h", "#define SYSTEM 1\n")]);
    for (name, text) in sources {
        sandbox.write(&format!("in/{name}"), text);
        sandbox.write(&format!("elsewhere/{name}"), text);
    }
    ["first/lib", "second/optional"].iter().for_each(|it| fs::create_dir_all(sandbox.path(it)).unwrap());
    const COMPILE: &str = "compile in -o out --cache-dir cache --emit hip,object,llvm";
    let compile = |arguments: &str, status| units_compiled(&sandbox, &mut sandbox.command(arguments), status);
    let stores = |value: u32| {
        assert_eq!(compile(COMPILE, 0).0, 1, "{value}");
        assert!(sandbox.read("out/a.gfx942.ll").contains(&format!("store i32 {value},")), "{value}");
    };

    let (compiled, cold) = compile(COMPILE, 0);
    assert_eq!(compiled, 2);
    let output = tree(&sandbox.path("out"));
    fs::remove_dir_all(sandbox.path("out")).unwrap();
    let (compiled, warm) = compile(COMPILE, 0);
    assert!(compiled == 0 && warm.stderr.contains("2 of 2 units cached"), "{}", warm.stderr);
    assert!(output == tree(&sandbox.path("out")));
    let findings = |outcome: &Outcome| outcome.stderr.rsplit_once("ported").unwrap().0.to_owned();
    assert!(findings(&cold).contains("warning[argument-order]"), "{}", cold.stderr);
    assert_eq!(findings(&cold), findings(&warm));

    // Another checkout gets the same results, under its own names.
    let elsewhere = sandbox.path("elsewhere").display().to_string();
    let (compiled, moved) = compile(&COMPILE.replace("in -o out", &format!("{elsewhere} -o moved -j1")), 0);
    assert_eq!(compiled, 0);
    assert_eq!(findings(&moved), findings(&cold).replace("in/", &format!("{elsewhere}/")));
    let manifest = sandbox.read("moved/manifest.json");
    assert!(manifest.contains(&format!("\"{elsewhere}/a.cu:15:")));
    assert_eq!(manifest.replace(&elsewhere, "in"), sandbox.read("out/manifest.json"));

    sandbox.write("in/own.h", "#define OWN 2\n");
    stores(2100);
    let system_header = sandbox.path("second/lib/system.h");
    let modified = system_header.metadata().unwrap().modified().unwrap();
    sandbox.write("second/lib/system.h", "#define SYSTEM 2\n");
    fs::File::open(&system_header).unwrap().set_modified(modified).unwrap();
    stores(2200);
    sandbox.write("first/lib/system.h", "#define SYSTEM 3\n");
    stores(2300);
    sandbox.write("second/optional/extra.h", "");
    stores(2310);
    sandbox.write("in/beside.h", "");
    stores(2311);
    sandbox
        .write("in/a.cu", "#define NAME \"own.h\"\n#include NAME\n__global__ void k(int *p) { *p = OWN; }");
    stores(2);
    sandbox.write("in/own.h", "#define OWN 3\n");
    stores(3);

    // An error is a result too, until the header that it lacks appears.
    sandbox.write("in/a.cu", "#include <optional/late.h>\n__global__ void k(int *p) { *p = LATE; }");
    let (first, second) = (compile(COMPILE, 1).1, compile(COMPILE, 1).1);
    assert!(second.stderr.contains("2 of 2 units cached") && findings(&first) == findings(&second));
    sandbox.write("second/optional/late.h", "#define LATE 4\n");
    stores(4);

    sandbox.write("in/a.cu", "__global__ void k(int *p) { *p = sizeof __TIME__; }");
    stores(9);
    stores(9);
    sandbox.write("second/optional/stamp.h", "#define STAMP __DATE__\n");
    sandbox.write("in/a.cu", "#include <optional/stamp.h>\n__global__ void k(int *p) { *p = sizeof STAMP; }");
    stores(12);
    stores(12);

    fs::remove_file(sandbox.path("in/a.cu")).unwrap();
    assert_eq!(compile(&format!("{COMPILE} --passes none"), 0).0, 1);
    // Another build of waveport has the same version number.
    let program = env!("CARGO_BIN_EXE_waveport");
    let mut patch = Command::new("sh");
    patch.current_dir(sandbox.path("")).args(["-c", "cp \"$0\" patched && echo >> patched", program]);
    Outcome::of(&mut patch).expect(0);
    let mut patched = Command::new(sandbox.path("patched"));
    patched.current_dir(sandbox.path("")).args(COMPILE.split(' '));
    assert_eq!(units_compiled(&sandbox, &mut patched, 0).0, 1);
}

#[test]
fn the_clang_behind_a_wrapper_counts_for_the_code_that_it_compiles() {
    let sandbox = Sandbox::with(&[("a.cu", "#include <cstdio>\nint main() { printf(\"%d\", RELEASE); }")]);
    let script = |name: &str, text: &str| {
        sandbox.write(name, format!("#!/bin/sh\n{text}\n"));
        fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    };
    script("wrapper", &format!("exec {} \"$@\"", sandbox.path("compiler").display()));
    for release in ["1", "2"] {
        let start = format!("{} \"$@\" -URELEASE -DRELEASE={release}", common::tool("clang"));
        script("compiler", &format!("case $1 in -print-prog-name=*) echo \"$0\";; *) exec {start};; esac"));
        let mut command = sandbox.command("run a.cu -DRELEASE=0");
        assert_eq!(
            Outcome::of(command.env("WAVEPORT_CLANG", sandbox.path("wrapper"))).expect(0).stdout,
            release
        );
    }
}

#[test]
fn a_shared_folder_survives_damage_and_keeps_to_its_limit_and_to_its_own_files() {
    let foreign =
        ["cache/notes.txt", "cache/store-v1/results/notes.txt", "cache/0123456789abcdef0123456789abcdef"];
    let sandbox = Sandbox::with(&[("a.cu", "__global__ void k(int *p) { *p = 1; }")]);
    foreign.iter().for_each(|name| sandbox.write(name, "mine"));
    let compile = |output: &str| sandbox.command(&format!("compile a.cu -o {output} --cache-dir cache"));
    let stats = || {
        let printed = sandbox.run("cache stats --cache-dir cache --format json").expect(0).stdout;
        serde_json::from_str::<serde_json::Value>(&printed).unwrap()
    };
    let code = |output: &str| fs::read(sandbox.path(&format!("{output}/a.gfx942.hsaco"))).unwrap();
    let entries = || {
        let mut entries = tree(&sandbox.path("cache"));
        entries.retain(|name, _| !foreign.contains(&&*format!("cache/{name}")));
        entries
    };

    let outputs = ["one", "two", "three"];
    for mut process in outputs.map(|output| compile(output).stderr(Stdio::null()).spawn().unwrap()) {
        assert!(process.wait().unwrap().success());
    }
    assert!(outputs.iter().all(|output| code(output) == code("one")));
    assert_eq!((&stats()["results"]["entries"], &stats()["headers"]["entries"]), (&1.into(), &1.into()));

    // One bit changes in each file but the records of the headers, and neither its size nor its time shows it.
    let mut damaged = BTreeMap::new();
    for (name, mut bytes) in
        entries().into_iter().filter(|it| it.0.contains("results/") || it.0.ends_with(".pch"))
    {
        let path = sandbox.path(&format!("cache/{name}"));
        let (modified, middle) = (path.metadata().unwrap().modified().unwrap(), bytes.len() / 2);
        bytes[middle] ^= 1;
        fs::write(&path, &bytes).unwrap();
        fs::File::open(&path).unwrap().set_modified(modified).unwrap();
        damaged.insert(name, bytes);
    }
    assert_eq!(damaged.len(), 2);
    assert!(!Outcome::of(&mut compile("rebuilt")).expect(0).stderr.contains("cached"));
    let rebuilt = entries();
    assert!(code("rebuilt") == code("one") && damaged.iter().all(|(name, bytes)| rebuilt[name] != *bytes));

    // The precompiled header was used longest ago, and is too large to stay.
    let before = stats();
    assert!(before["bytes"].as_u64() > Some(1 << 20));
    Outcome::of(compile("one").args(["--cache-limit", "1MiB"])).expect(0);
    assert!(entries().values().map(Vec::len).sum::<usize>() <= 1 << 20);
    assert!(Outcome::of(&mut compile("one")).expect(0).stderr.contains("1 of 1 unit cached"));
    assert_eq!(stats()["results"]["hits"], before["results"]["hits"].as_u64().unwrap() + 2);
    assert_eq!(stats()["headers"]["entries"], 0);

    sandbox.run("cache clear --cache-dir cache").expect(0);
    assert!(entries().is_empty() && foreign.iter().all(|name| sandbox.read(name) == "mine"));
    assert_eq!(stats()["bytes"], 0);
}

#[test]
fn after_an_edit_to_one_heavy_kernel_only_that_one_goes_through_the_back_end() {
    let sandbox = Sandbox::with(&[]);
    // The tests share a cache, which must not have seen these kernels.
    let unique = sandbox.path("").display().to_string().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    let kernel = |number: usize, extra: &str| {
        format!(
            "__global__ void k{number}{unique}(float *p) {{ {extra}
                static int calls; float x = p[threadIdx.x] + calls++ + total;
                _Pragma(\"unroll\") for (int i = 0; i < 300; i++) x = x * x * p[1] + fabsf(x - {number});
                asm volatile(\"s_nop 0\"); p[threadIdx.x] = floorf(x) + \"text {number}\"[(int)x & 3]; }}\n"
        )
    };
    let compile = |edit: &str, flags: &str| {
        let kernels: String =
            (0..5).map(|number| kernel(number, if number == 1 { edit } else { "" })).collect();
        sandbox.write("heavy.cu", format!("__device__ float total;\n{kernels}"));
        let said = sandbox.run(&format!("compile heavy.cu -o out {flags}")).expect(0).stderr;
        (said, fs::read(sandbox.path("out/heavy.gfx942.hsaco")).unwrap())
    };
    // It moves the others' lines, takes a literal's number, and is the first to use an intrinsic.
    const EDIT: &str = "\np[2] = ceilf(p[3]) + \"another\"[threadIdx.x & 3] + floorf(p[4]);";
    let (first, original) = compile("", "-j2");
    let (second, edited) = compile(EDIT, "-j2");
    assert!(!first.contains("cached") && second.contains("4 of 5 kernel pieces cached"), "{first}{second}");
    assert!(edited != original && edited == compile(EDIT, "-j1 --no-cache").1);
}

#[test]
fn units_share_a_precompiled_header_unless_it_names_a_macro_in_which_they_differ() {
    let sandbox =
        Sandbox::with(&[("a.cu", "__global__ void k(int *p) { *p = DEPTH; }\nstatic_assert(DEPTH > 1);")]);
    let headers_after = |defines: &str, status| {
        sandbox.run(&format!("compile a.cu -o out --stage parse --cache-dir cache {defines}")).expect(status);
        let stats = sandbox.run("cache stats --cache-dir cache --format json").expect(0).stdout;
        serde_json::from_str::<serde_json::Value>(&stats).unwrap()["headers"]["entries"].as_u64().unwrap()
    };
    assert_eq!(headers_after("-DDEPTH=2", 0), 1);
    assert_eq!(headers_after("-DDEPTH=1 -Dkernels_EXPORTS", 1), 1);
    assert_eq!(headers_after("-DDEPTH=2 -DFILENAME_MAX=4096", 0), 2);
}

/// How many precompiled headers two runs leave. Each must give the output of a run without shortcuts.
fn layers_after_each_run(program: &str, kinds: &str) -> [usize; 2] {
    let sandbox = Sandbox::with(&[("a.cu", program)]);
    let compile = |command: &mut Command| {
        let _ = fs::remove_dir_all(sandbox.path("out"));
        ["results", "summaries"]
            .iter()
            .for_each(|it| drop(fs::remove_dir_all(sandbox.path("cache/store-v1").join(it))));
        Outcome::of(command).expect(0);
        let layers = tree(&sandbox.path("cache")).keys().filter(|name| name.ends_with(".pch")).count();
        (layers, tree(&sandbox.path("out")))
    };
    let command = || sandbox.command(&format!("compile a.cu -o out --emit {kinds} --cache-dir cache"));
    let (first, second) = (compile(&mut command()), compile(&mut command()));
    let plain = compile(command().env("WAVEPORT_NO_SHORTCUTS", "1").env("WAVEPORT_LLD", tool("lld")));
    assert!(first.1 == plain.1 && second.1 == plain.1);
    [first.0, second.0]
}

#[test]
fn a_layer_is_built_when_a_second_reading_needs_it_and_no_shortcut_changes_the_output() {
    let program = "#include <vector>
        template <class T> __global__ void k(T *p) { p[threadIdx.x] = sinf(*p) + __activemask() + __FILE__[3]; }
        void start(std::vector<float *> all) { k<<<1, 64>>>(all.at(0)); }\n";
    assert_eq!(layers_after_each_run(program, "hip,object,llvm"), [1, 3]);
}

#[test]
fn a_layer_changes_neither_the_names_of_support_headers_nor_the_variables_that_they_export() {
    let with_message = "#include <cuda/barrier>
        __global__ void k(cuda::barrier<cuda::thread_scope_block> *all) { init(all, 64), all->arrive_and_wait(); }\n";
    assert_eq!(layers_after_each_run(with_message, "hip,object"), [1, 2]);
    let with_variable = "__global__ void child() {}
        __global__ void parent() { child<<<1, 1>>>(); }
        void start() { parent<<<1, 1>>>(); }\n";
    assert_eq!(
        layers_after_each_run(with_variable, "hip,object"),
        [2, 2],
        "the support headers must get none"
    );
}

#[test]
fn a_whole_run_is_repeated_only_while_nothing_that_it_saw_has_changed() {
    let kernel = "#include \"own.h\"\n#include <lib/system.h>\n#if __has_include(\"Extra.h\")\n#include \"Extra.h\"\n#endif
__global__ void k(int *p) { *p = OWN + SYSTEM; }
int difference(int i) { return fmax(i++, i); }\n";
    let sandbox = Sandbox::with(&[
        ("in/a.cu", kernel),
        ("one/own.h", "#define OWN 1\n"),
        ("other/own.h", "#define OWN 2\n"),
        ("second/lib/system.h", "#define SYSTEM 10\n"),
    ]);
    let link = |folder: &str| {
        let _ = fs::remove_file(sandbox.path("headers"));
        std::os::unix::fs::symlink(folder, sandbox.path("headers")).unwrap();
    };
    link("one");
    let compile = |status| {
        let command = "compile in -o out -I headers --cache-dir cache --emit hip,llvm";
        units_compiled(&sandbox, &mut sandbox.command(command), status).1.stderr
    };
    // Only a run that is repeated as a whole can do without the summaries.
    let summaries = sandbox.path("cache/store-v1/summaries");
    let is_repeated = |status| {
        // A file that is younger than a tick of the file system's clock could change again unseen.
        std::thread::sleep(std::time::Duration::from_millis(50));
        let said = compile(status);
        fs::rename(&summaries, sandbox.path("aside")).unwrap();
        let again = compile(status);
        assert_eq!(said.rsplit_once(" (").unwrap().0, again.rsplit_once(" (").unwrap().0);
        let is_repeated = !summaries.exists();
        let _ = fs::rename(sandbox.path("aside"), &summaries);
        is_repeated
    };
    let stores = |value: u32| {
        assert!(compile(0).contains("warning[argument-order]"));
        assert!(sandbox.read("out/a.gfx942.ll").contains(&format!("store i32 {value},")), "{value}");
        assert!(is_repeated(0), "{value}");
    };
    stores(11);
    link("other");
    stores(12);
    let header = sandbox.path("other/own.h");
    let modified = header.metadata().unwrap().modified().unwrap();
    sandbox.write("other/own.h", "#define OWN 3\n");
    fs::File::open(&header).unwrap().set_modified(modified).unwrap();
    stores(13);
    sandbox.write("in/own.h", "#define OWN 4\n");
    stores(14);
    sandbox.write("first/lib/system.h", "#define SYSTEM 20\n");
    stores(24);
    sandbox.write("other/Extra.h", "#undef OWN\n#define OWN 5\n");
    stores(25);
    fs::rename(sandbox.path("other"), sandbox.path("moved")).unwrap();
    std::os::unix::fs::symlink("moved", sandbox.path("other")).unwrap();
    stores(25);
    assert!(sandbox.read("out/.waveport.json").contains("moved/Extra.h"));
    fs::remove_file(sandbox.path("out/a.gfx942.ll")).unwrap();
    stores(25);

    sandbox.write("in/deeper/b.cu", "int broken(");
    assert!(compile(1).contains("in/deeper/b.cu") && is_repeated(1));
    sandbox.write("in/.gitignore", "deeper\n");
    assert!(!compile(0).contains("b.cu"));
    fs::remove_dir_all(sandbox.path("in/deeper")).unwrap();
    stores(25);
    assert!(!sandbox.path("out/deeper").exists());
    sandbox.write("out/a.hip", sandbox.read("out/a.hip").replace("OWN", "NWO"));
    assert!(compile(1).contains("error[edited-output]") && !is_repeated(1));
}

#[test]
fn an_edit_during_a_run_that_keeps_the_size_gives_an_error_and_leaves_nothing_stale() {
    let kernel = |value: u32| format!("__global__ void k(int *p) {{ *p = {value}; }}\n");
    let sandbox = Sandbox::with(&[("in/a.cu", &kernel(111)), ("in/b.cu", &kernel(111))]);
    let mut options = waveport::Options::new([sandbox.path("in")], sandbox.path("out"));
    (options.cache, options.jobs) = (waveport::Cache::Folder(sandbox.path("cache")), 1.try_into().ok());
    options.emit.push(waveport::Emit::Llvm);
    // Both units have been read by then, and only one has been compiled.
    let edit =
        |_: waveport::Progress<'_>| ["in/a.cu", "in/b.cu"].map(|name| sandbox.write(name, kernel(222)));
    assert!(waveport::compile_with_progress(&options, |progress| _ = edit(progress)).unwrap().has_errors());
    assert!(!waveport::compile(&options).unwrap().has_errors());
    assert!(["a", "b"].iter().all(|unit| sandbox.read(&format!("out/{unit}.gfx942.ll")).contains("i32 222")));
}

#[test]
fn variables_that_the_host_uses_stand_in_the_order_of_their_names() {
    let uses: String = ["short", "int", "long", "char"].map(|ty| format!("clear<{ty}>();")).concat();
    let sandbox = Sandbox::with(&[(
        "a.cu",
        &format!(
            "template <class T> __device__ T bias = 3;
            template <class T> void clear() {{ T zero = 0; cudaMemcpyToSymbol(bias<T>, &zero, sizeof zero); }}
            void start() {{ {uses} }}"
        ),
    )]);
    sandbox.run("compile a.cu -o out --emit llvm").expect(0);
    let listing = sandbox.read("out/a.gfx942.ll");
    let variables: Vec<_> = listing.lines().filter(|line| line.starts_with("@_Z4bias")).collect();
    assert!(variables.len() == 4 && variables.is_sorted(), "{variables:#?}");
}
