//! What `waveport devices` learns from AMD's SMI library. `smi.c` stands in for it.

#[path = "../common/mod.rs"]
mod common;

use common::{Outcome, Sandbox, repository};
use serde_json::{Value, json};
use std::process::Command;

/// With a negative count of cards, the library does not start.
fn devices(version: u32, cards: i32, format: &str) -> String {
    let sandbox = Sandbox::with(&[("rocm/lib/empty", "")]);
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", &format!("-DVERSION={version}"), &format!("-DCARDS={cards}"), "-o"]);
    compiler.arg(sandbox.path(&format!("rocm/lib/libamd_smi.so.{version}")));
    Outcome::of(compiler.arg(repository().join("tests/devices/smi.c"))).expect(0);
    let mut devices = sandbox.command(&format!("devices --format {format}"));
    Outcome::of(devices.env("ROCM_PATH", sandbox.path("rocm"))).expect(0).stdout
}

#[test]
fn each_version_of_the_library_gives_the_same_figures_and_all_ones_is_none() {
    let card = |number: u64, [graphics, memory, watts]: [Option<u16>; 3], metrics: &[&str]| {
        let bytes = |count: u64| (number < 3).then_some(count);
        json!({
            "address": format!("0001:c{number}:02.1"), "used_bytes": bytes(number << 29), "memory_bytes": bytes(192 << 30),
            "graphics_mhz": graphics, "memory_mhz": memory, "watts": watts, "metrics": metrics,
        })
    };
    let expected = json!([
        card(1, [Some(2100), Some(1300), Some(140)], &["video", "jpeg", "xgmi"]),
        card(2, [Some(500), None, Some(30)], &["jpeg", "pcie"]),
        card(3, [None; 3], &[]),
    ]);
    for version in [25, 26, 27] {
        let report: Value = serde_json::from_str(&devices(version, 3, "json")).unwrap();
        assert_eq!(report["cards"], expected, "{version}");
    }
    let text = devices(27, 1, "text").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        text.contains("0001:c1:02.1 0.5 GiB of 192.0 GiB 2100 MHz 1300 MHz 140 W video, jpeg, xgmi"),
        "{text}"
    );
}

#[test]
fn without_a_card_or_a_driver_it_says_so_and_succeeds() {
    assert!(devices(26, 0, "text").contains("AMD's SMI library finds no card"));
    assert!(devices(26, -1, "text").contains("`amdsmi_init` gives the driver is not loaded\n"));
}

/// This meets the real library where that is installed.
#[test]
fn a_machine_has_cards_or_a_note_on_the_library() {
    let report = Sandbox::with(&[]).run("devices --format json").expect(0).stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!(
        report["cards"] == json!([]),
        report["notes"].to_string().contains("AMD's SMI library"),
        "{report}"
    );
}
