//! `waveport check`: what it finds, what it leaves alone, and how it reports.

mod common;

use common::{Outcome, Sandbox, assert_snapshot, repository, tree, waveport};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Each finding as `file:line grade id`.
fn check(folder: &str, flags: &[&str]) -> BTreeSet<String> {
    let mut command = waveport();
    command.current_dir(repository().join(folder)).args(["check", ".", "--format", "json"]).args(flags);
    let report: Value = serde_json::from_str(&Outcome::of(&mut command).stdout).unwrap();
    let line = |it: &Value| {
        format!("{}:{} {} {}", it["file"], it["line"], it["severity"], it["id"]).replace('"', "")
    };
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

/// `file:line` and the rest of the line, for each line that holds the marker.
fn marked(folder: &str, marker: &str) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for (name, text) in tree(&repository().join(folder)) {
        for (index, line) in String::from_utf8(text).unwrap().lines().enumerate() {
            lines.extend(line.split_once(marker).map(|(_, rest)| format!("{name}:{}{rest}", index + 1)));
        }
    }
    assert!(!lines.is_empty());
    lines
}

#[test]
fn the_marked_lines_have_their_findings_and_no_other_line_has_any() {
    let (found, expected) = (check("tests/checks", &[]), marked("tests/checks", "  //~"));
    let (missed, surplus): (Vec<_>, Vec<_>) =
        (expected.difference(&found).collect(), found.difference(&expected).collect());
    assert!(missed.is_empty() && surplus.is_empty(), "missed {missed:#?}\nsurplus {surplus:#?}");
}

#[test]
fn every_hazard_is_named_on_its_line() {
    let found = check("tests/programs/hazards", &[]);
    for line in marked("tests/programs/hazards", "// hazard") {
        let names_cause = |it: &&String| !it.ends_with("compile-error") && !it.ends_with("codegen-error");
        assert!(
            found.iter().filter(names_cause).any(|it| it.starts_with(&format!("{line} error"))),
            "{line}: {found:#?}"
        );
    }
}

#[test]
fn a_hazard_between_warps_needs_64_lanes() {
    let found = check("tests/checks", &["--arch", "gfx1100"]);
    let has = |text: &str| found.iter().any(|it| it.contains(text));
    assert!(has("spin-lock") && has("divergent-sync") && has("shared-memory-limit"));
    // Those in this file part the lanes of a single warp.
    let parts_warps =
        found.iter().any(|line| line.contains("partial-barrier") && !line.starts_with("meetings.cu"));
    assert!(
        !found.iter().any(|line| line.starts_with("waits.cu") && !line.contains(" note "))
            && !parts_warps
            && !has("small-block"),
        "{found:#?}"
    );
}

#[test]
fn lanes_that_meet_apart_stop_the_program() {
    for kernel in 0..7 {
        let outcome = common::on_device_programs("run", &format!("meet_apart.cu --passes none -- {kernel}"));
        assert!(outcome.status != Some(0) && outcome.stdout.is_empty(), "{kernel}: {}", outcome.stdout);
        assert!(outcome.stderr.contains("in different branches or trips"), "{kernel}: {}", outcome.stderr);
    }
}

#[test]
fn what_no_check_can_foresee_stops_the_program() {
    let cases = [
        ("driver", "warps wait for each other"),
        ("module", "warps wait for each other"),
        ("alias", "this wait does not end"),
        ("atomic", "this wait does not end"),
        ("read-back", "and read it back"),
        ("rows", "this wait does not end"),
        ("sort", "which needs them all"),
        ("scan", "later ones need them"),
    ];
    for (case, words) in cases {
        let outcome = common::on_device_programs("run", &format!("stops.cu -DWP_MOST_POLLS=1000 -- {case}"));
        assert!(outcome.status != Some(0) && outcome.stdout.is_empty(), "{case}: {}", outcome.stdout);
        assert!(outcome.stderr.contains(words), "{case}: {}", outcome.stderr);
    }
}

/// The warp operation keeps the lock from being rewritten.
const LOCK: &str = "__global__ void k(int *lock) {\n    while (atomicCAS(lock, 0, 1)) {}\n    __syncwarp(1u << threadIdx.x);\n    atomicExch(lock, 0);\n}\n\
                    void f(int *p) { cudaMemset(p, 0, 4); k<<<1, 32>>>(p); }\n";

#[test]
fn check_reports_in_three_formats_and_writes_nothing() {
    let sandbox = Sandbox::with(&[("a/maín.cu", LOCK), ("b/maín.cu", "__global__ void idle() {}\n")]);
    assert_snapshot("check", "text", &sandbox.run("check a/maín.cu b").expect(1).stderr);
    assert_snapshot("check", "json", &sandbox.run("check a b --format json").expect(1).stdout);
    let log: Value = serde_json::from_str(&sandbox.run("check a b --format sarif").expect(1).stdout).unwrap();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!(
        (&log["version"], &result["ruleId"], &result["level"]),
        (&json!("2.1.0"), &json!("spin-lock"), &json!("error"))
    );
    let place = json!({"artifactLocation": {"uri": "a/ma%C3%ADn.cu"}, "region": {"startLine": 2, "startColumn": 12, "endColumn": 21}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
    assert!(
        run["tool"]["driver"]["rules"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["shortDescription"]["text"].is_string())
    );
    assert_eq!(tree(&sandbox.path("")).len(), 2);
}

#[test]
fn sarif_doubles_the_braces_in_a_message() {
    let sandbox = Sandbox::with(&[("a.cu", "static_assert(false, \"{0}\");")]);
    let log = sandbox.run("check a.cu --format sarif").expect(1).stdout;
    assert!(log.contains("{{0}}"), "{log}");
}

#[test]
fn a_comment_or_a_flag_allows_a_finding() {
    let sandbox = Sandbox::with(&[
        ("plain.cu", LOCK),
        ("beside.cu", &LOCK.replace("{}", "{}  // waveport: allow(small-block, spin-lock)")),
        ("above.cu", &LOCK.replace("    while", "    // waveport: allow(spin-lock)\n    while")),
        ("other.cu", &LOCK.replace("{}", "{}  // waveport: allow(warp-wait)")),
        ("broken.cu", "oops  // waveport: allow(compile-error)\n"),
    ]);
    sandbox.run("check beside.cu above.cu").expect(0);
    sandbox.run("check other.cu").expect(1);
    sandbox.run("check broken.cu").expect(1);
    sandbox.run("compile plain.cu -o out --emit hip").expect(1);
    sandbox.run("compile plain.cu -o out --allow spin-lock").expect(0);
    sandbox.run("check plain.cu --allow compile-error").expect(2);
}
