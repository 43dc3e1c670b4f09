//! Worker processes: how many cores they keep busy, and that they serve a program other than waveport.

mod common;

use common::{Outcome, Sandbox, TARGETS};
use std::os::unix::fs::PermissionsExt;
use waveport::{Cache, FindingId, Options};

#[test]
fn one_file_uses_as_many_cores_as_there_are_jobs_and_no_more() {
    // It compiles nothing. It waits until three have started, and then notes how many are running.
    let clang = "#!/bin/sh
        case \"$*\" in *./a.hip) ;; *) exit 1 ;; esac
        cd \"$(dirname \"$0\")\" && touch running.$$ started.$$
        until [ $(ls started.* | wc -l) -ge 3 ]; do sleep 0.1; done
        sleep 0.5; ls running.* | wc -l >> counts; rm running.$$; exit 1\n";
    let sandbox = Sandbox::with(&[("a.cu", ""), ("clang", clang)]);
    std::fs::set_permissions(sandbox.path("clang"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut compile =
        sandbox.command(&format!("compile a.cu -o out --no-cache -j3 --arch {}", TARGETS.join(",")));
    Outcome::of(compile.env("WAVEPORT_CLANG", sandbox.path("clang"))).expect(1);
    let counts = sandbox.read("counts");
    assert_eq!((counts.lines().count(), counts.lines().max()), (TARGETS.len(), Some("3")), "{counts}");
}

#[test]
fn a_crash_does_not_end_a_program_that_calls_the_library() {
    let deep = format!("int x = {}1;", "!".repeat(20_000));
    let sandbox = Sandbox::with(&[("in/deep.cu", &deep), ("in/good.cu", "__global__ void k() {}")]);
    let mut options = Options::new([sandbox.path("in")], sandbox.path("out"));
    options.cache = Cache::Folder(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/waveport"));
    let report = waveport::compile(&options).unwrap();
    let found: Vec<_> = report.manifest().findings.iter().map(|finding| finding.id).collect();
    assert_eq!(found, [FindingId::CompilerCrash]);
    assert!(sandbox.path("out/good.gfx942.hsaco").exists());
}
