//! Worker processes: how many cores they keep busy, and that they serve a program other than waveport.

mod common;

use common::{Outcome, Sandbox, TARGETS};
use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use waveport::{Cache, FindingId, Options};

#[test]
fn one_file_uses_as_many_cores_as_there_are_jobs_and_no_more() {
    // After the first, each target's compile waits at a pipe of its own, for as long as this test holds that open.
    let (sandbox, later_targets) = (Sandbox::with(&[]), &TARGETS[1..]);
    let mut text = String::new();
    for target in later_targets {
        Outcome::of(Command::new("mkfifo").arg(sandbox.path(target))).expect(0);
        text += &format!("#ifdef __{target}__\n#include {:?}\n#endif\n", sandbox.path(target));
    }
    sandbox.write("a.hip", text);
    let compile = format!("compile a.hip -o out --no-cache -j3 --arch {}", TARGETS.join(","));
    let mut compile = sandbox.command(&compile).stderr(Stdio::null()).spawn().unwrap();
    // This succeeds only while a reader is there.
    let open = |target| File::options().write(true).custom_flags(libc::O_NONBLOCK).open(sandbox.path(target));
    let mut held = BTreeMap::new();
    let mut hold_waiting = |pause| {
        std::thread::sleep(Duration::from_millis(pause));
        held.extend(later_targets.iter().filter_map(|&target| Some((target, open(target).ok()?))));
        held.len()
    };
    while hold_waiting(50) < 3 {
        assert!(compile.try_wait().unwrap().is_none());
    }
    let running = hold_waiting(1000);
    compile.kill().and_then(|()| compile.wait()).unwrap();
    assert_eq!((running, later_targets.len()), (3, 4));
}

#[test]
fn a_crash_does_not_end_a_program_that_calls_the_library() {
    let deep = format!("int x = {}1;", "!".repeat(1_000_000));
    let sandbox = Sandbox::with(&[("in/deep.cu", &deep), ("in/good.cu", "__global__ void k() {}")]);
    let mut options = Options::new([sandbox.path("in")], sandbox.path("out"));
    options.cache = Cache::Folder(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/waveport"));
    let report = waveport::compile(&options).unwrap();
    let found: Vec<_> = report.manifest().findings.iter().map(|finding| finding.id).collect();
    assert_eq!(found, [FindingId::CompilerCrash]);
    assert!(sandbox.path("out/good.gfx942.hsaco").exists());
}
