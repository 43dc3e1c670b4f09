//! `run --sanitize`, and what `verify` adds to a difference.

mod common;

use common::{Sandbox, on_device_programs, repository};

#[test]
fn each_flaw_is_reported_on_its_line_and_nothing_else_is() {
    let source = std::fs::read_to_string(repository().join("tests/programs/device/flaws.cu")).unwrap();
    let marks =
        (1..).zip(source.lines()).filter_map(|(number, line)| Some((number, line.split_once("//~ ")?.1)));
    let outcome = on_device_programs("run", "flaws.cu --sanitize").expect(1);
    let reports: Vec<_> = outcome.stderr.split("error: ").skip(1).collect();
    for (number, title) in marks.clone() {
        let is_there = |report: &&str| {
            report.starts_with(title)
                && report.lines().nth(1).unwrap().contains(&format!("flaws.cu:{number}:"))
        };
        assert!(reports.iter().any(is_there), "line {number}: {title}\n{}", outcome.stderr);
    }
    assert_eq!((reports.len(), outcome.stdout.as_str()), (marks.count(), "done\n"), "{}", outcome.stderr);
    assert!(
        outcome.stderr.contains("block (0, 0, 0), thread (31, 0, 0) writes it here"),
        "{}",
        outcome.stderr
    );
}

/// With 64 lanes in step, both warps read before either writes.
#[test]
fn verify_names_the_race_behind_a_difference() {
    let program = "__global__ void mirror(int *v) { v[threadIdx.x] = v[63 - threadIdx.x]; }
        int main() {
            int *v;
            cudaMallocManaged(&v, 256);
            for (int i = 0; i < 64; i++) v[i] = i;
            mirror<<<1, 64>>>(v);
            return cudaDeviceSynchronize();
        }";
    let said = Sandbox::with(&[("mirror.cu", program)]).run("verify mirror.cu").expect(1).stderr;
    assert!(said.contains("warning: data race"), "{said}");
}

#[test]
fn host_code_that_touches_a_device_buffer_is_stopped_without_the_option() {
    let program = "int main() {\nint *values;\ncudaMalloc(&values, 16);\nreturn values[2];\n}";
    let said = Sandbox::with(&[("peek.cu", program)]).run("run peek.cu").expect(1).stderr;
    let title = "host code touches device memory: offset 8 of the 16-byte device buffer `values`";
    assert!(said.contains(title) && said.contains("peek.cu:4:"), "{said}");
}
