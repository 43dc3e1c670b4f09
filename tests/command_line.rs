//! Options, exit statuses, and the library's twin of the command.

mod common;

use common::{Outcome, Sandbox};
use std::sync::Mutex;
use waveport::{Access, Cache, Error, Milestone, Options, Progress, Stage, Target};

const KERNEL: &str = "__global__ void axpy(float *y, const float *x, float a) { *y += a * *x; }\n";

#[test]
fn a_wrong_call_says_why_and_exits_with_2() {
    let sandbox = Sandbox::with(&[("a.cu", KERNEL), ("empty/readme.txt", "")]);
    for (arguments, reason) in [
        ("a.cu -o out --arch gfx803", "gfx90a, gfx942"),
        ("a.cu -o out --passes unroll", "there is no pass `unroll`"),
        ("a.cu -o out --std c++03", "`c++03` is not one of"),
        ("a.cu -o out --exclude [", "unclosed character class"),
        ("a.cu -o out -j0", "--jobs"),
        ("a.cu -o a.cu", "a.cu: File exists"),
        ("empty -o out", "no CUDA, C or C++ file in empty"),
    ] {
        let stderr = sandbox.run(&format!("compile {arguments}")).expect(2).stderr;
        assert!(stderr.contains(reason), "{arguments}: {stderr}");
    }
}

#[test]
fn a_missing_tool_is_named_with_its_installation_and_the_exact_port_needs_none() {
    let sandbox = Sandbox::with(&[("a.cu", KERNEL)]);
    for (variable, advice) in [
        ("WAVEPORT_CLANG", "apt-get install clang-22"),
        ("WAVEPORT_LLD", "apt-get install lld-22"),
        ("ROCM_PATH", "waveport setup"),
    ] {
        let run = |arguments| Outcome::of(sandbox.command(arguments).env(variable, sandbox.path("absent")));
        let stderr = run("compile a.cu -o out").expect(2).stderr;
        assert!(stderr.contains(variable) && stderr.contains(advice), "{stderr}");
        run("compile a.cu -o out --passes none --emit hip").expect(0);
    }
}

#[test]
fn source_options_reach_the_compiler_and_the_build_commands() {
    let text = format!("static_assert(SIZE == 4 && __cplusplus == 202002L);\n{KERNEL}");
    let sandbox = Sandbox::with(&[("a.cu", &text), ("plain.cu", KERNEL)]);
    sandbox.run("compile a.cu -o out --emit hip,asm -DSIZE=4 --std c++20 --fmad=false").expect(0);
    let command = sandbox.json("out/compile_commands.json")[0]["arguments"].to_string();
    assert!(
        ["-DSIZE=4", "-std=c++20", "-ffp-contract=off"].iter().all(|flag| command.contains(flag)),
        "{command}"
    );
    sandbox.run("compile plain.cu -o out --emit asm").expect(0);
    assert!(
        sandbox.read("out/plain.gfx942.s").contains("v_fma")
            && !sandbox.read("out/a.gfx942.s").contains("v_fma")
    );
}

#[test]
fn the_summary_is_one_line_on_standard_error() {
    let sandbox = Sandbox::with(&[("a.cu", KERNEL)]);
    let Outcome { stdout, stderr, .. } = sandbox.run("compile a.cu -o out").expect(0);
    assert_eq!((stdout.as_str(), stderr.lines().count()), ("", 1));
    assert!(
        stderr.starts_with("ported 1 file and built 1 code object in out: 0 errors, 0 warnings"),
        "{stderr}"
    );
    // A text that the cache has never seen.
    sandbox.write("a.cu", format!("// {}\n{KERNEL}", sandbox.path("").display()));
    assert!(sandbox.run("compile a.cu -o out --timings").stderr.contains("codegen-and-jit: back end"));
}

#[test]
fn the_library_does_the_same_job() {
    let sandbox = Sandbox::with(&[("in/a.cu", KERNEL)]);
    let mut options = Options::new([sandbox.path("in")], sandbox.path("out"));
    options.cache = Cache::Folder(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/waveport"));
    options.targets = vec![Target::Gfx1100];
    let seen = Mutex::new(Vec::new());
    let observe = |it: Progress<'_>| seen.lock().unwrap().push((it.reached.clone(), it.done, it.total));
    let report = waveport::compile_with_progress(&options, observe).unwrap();
    let seen = seen.into_inner().unwrap();
    assert_eq!(seen[0], (Milestone::Stage(Stage::Parse), 0, 1));
    assert_eq!((report.has_errors(), seen.last()), (false, Some(&(Milestone::End, 1, 1))));
    let instruction = &report.manifest().files[0].groups[0].instructions[0];
    let accesses: Vec<_> = instruction.arguments.iter().map(|argument| argument.access).collect();
    assert_eq!(accesses, [Some(Access::ReadWrite), Some(Access::Read), None]);
    assert_eq!(
        &serde_json::from_str::<waveport::Manifest>(&sandbox.read("out/manifest.json")).unwrap(),
        report.manifest()
    );
    options.targets.clear();
    assert!(matches!(waveport::compile(&options), Err(Error::Usage(_))));
}

#[test]
fn every_example_in_the_help_uses_flags_that_exist() {
    let sandbox = Sandbox::with(&[]);
    let help = |command: &str| sandbox.run(format!("help {command}").trim_end()).expect(0).stdout;
    for command in ["", "compile", "check", "run", "verify", "completions"] {
        let text = help(command);
        let examples: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("  waveport ")).collect();
        assert!(examples.len() >= 3, "{command}: {text}");
        for example in examples {
            let mut words = example.split(' ').take_while(|word| !["#", "--"].contains(word));
            let own = help(words.next().unwrap());
            let options = own.split("Examples:").next().unwrap();
            assert!(
                words.filter(|word| word.starts_with('-')).all(|flag| options.contains(flag)),
                "{example}"
            );
        }
    }
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("waveport.bash", sandbox.run("completions bash").expect(0).stdout);
    let complete = |line: &str| {
        let script = r#"source waveport.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _waveport waveport "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
        let mut bash = std::process::Command::new("bash");
        bash.current_dir(sandbox.path("")).args(["-c", script, "bash"]).args(line.split(' '));
        Outcome::of(&mut bash).expect(0).stdout
    };
    assert_eq!(complete("waveport h"), "hipify help\n");
    assert_eq!(complete("waveport compile --for"), "--force --format\n");
    assert_eq!(complete("waveport compile --arch gfx11"), "gfx1100\n");
    for shell in ["zsh", "fish"] {
        assert!(sandbox.run(&format!("completions {shell}")).expect(0).stdout.contains("depfile-target"));
    }
}

#[test]
fn remarks_are_printed_on_request_and_once() {
    let text = "static __global__ void clear(int *x) { x[threadIdx.x] = 0; }
void first(int *x) { clear<<<1, 128>>>(x); }
void second(int *x) { clear<<<1, 256>>>(x); }
";
    let sandbox = Sandbox::with(&[("a.cu", text)]);
    let said = |flags: &str| {
        let stderr =
            sandbox.run(&format!("compile a.cu -o out --passes launch-bounds{flags}")).expect(0).stderr;
        stderr.lines().filter(|line| line.contains("launch-bounds")).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(said(""), "");
    let expected = "a.cu:2:22: launch-bounds applied: `clear` never has more than 256 threads a block";
    assert_eq!(said(" --remarks"), expected);
}

#[test]
fn a_result_that_cannot_be_printed_is_an_error() {
    let sandbox = Sandbox::with(&[("a.cu", KERNEL)]);
    for arguments in [
        "compile a.cu -o out --passes none --emit hip --format json",
        "compile a.cu -o absent --passes none --emit hip --check",
        "check a.cu --format json",
        "check a.cu --format sarif",
        "devices",
        "cache stats",
        "completions bash",
    ] {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        let said = Outcome::of(sandbox.command(arguments).stdout(full)).expect(2).stderr;
        assert!(said.contains("standard output: No space left"), "{arguments}: {said}");
    }
}

#[test]
fn nvccs_spellings_are_accepted_and_a_folder_that_is_not_there_gets_a_warning() {
    let sandbox = Sandbox::with(&[("a.cu", KERNEL)]);
    let compile = "compile a.cu -o out --passes none --emit hip -std=c++20 -fmad false -I nope";
    assert!(sandbox.run(compile).expect(0).stderr.starts_with("warning: -I names nope"));
    let commands = sandbox.read("out/compile_commands.json");
    assert!(commands.contains("-std=c++20") && commands.contains("-ffp-contract=off"), "{commands}");
}

#[test]
fn a_library_that_does_not_build_for_the_target_gives_one_error_at_most() {
    // The part of CUB that ROCm 6.4 cannot build for gfx950. A later ROCm can.
    let sandbox = Sandbox::with(&[("a.cu", "#include <rocprim/intrinsics/atomic.hpp>\n")]);
    let Outcome { status, stderr, .. } = sandbox.run("compile a.cu -o out --arch gfx950");
    let errors = usize::from(status != Some(0));
    assert_eq!(
        [stderr.matches("error[").count(), stderr.matches("use ROCm 7").count()],
        [errors; 2],
        "{stderr}"
    );
}
