//! Intrinsics and PTX instructions give what they gave on an NVIDIA GPU. `docs/intrinsics.md` says how to record.

mod common;

use common::{Outcome, Sandbox, TARGETS, repository, waveport};
use std::fs;

/// Whether a line of the port's output agrees with the recorded one. `record.cuh` and `types.cuh` describe the lines.
fn agrees(recorded: &str, ported: &str) -> bool {
    let values = |line: &str| line.split(" #").next().unwrap().to_owned();
    let (recorded, ported) = (values(recorded), values(ported));
    if let (Some(recorded), Some(ported)) = (recorded.strip_prefix("types "), ported.strip_prefix("types ")) {
        // A call that either compiler refuses gives no result at all.
        let is_alike = |(wanted, got)| wanted == got || wanted == '-' || got == '-';
        let compiles = ported.contains(char::is_alphabetic) || !recorded.contains(char::is_alphabetic);
        return compiles
            && recorded.len() == ported.len()
            && recorded.chars().zip(ported.chars()).all(is_alike);
    }
    let numbers = |line: &str| -> Option<Vec<f64>> {
        Some(line.strip_prefix("near ")?.split(' ').map(|word| word.parse().unwrap()).collect())
    };
    let (Some(recorded), Some(ported)) = (numbers(&recorded), numbers(&ported)) else {
        return recorded == ported;
    };
    let (relative, absolute) = (recorded[0], recorded[1]);
    let is_near = |(&wanted, &got): (&f64, &f64)| {
        let is_within = wanted.is_finite() && (wanted - got).abs() <= relative * wanted.abs() + absolute;
        wanted == got || wanted.is_nan() && got.is_nan() || is_within
    };
    recorded.len() == ported.len() && recorded.iter().zip(&ported).skip(2).all(is_near)
}

fn check(name: &str, target: &str) {
    let program = repository().join("tests/recordings").join(name).with_extension("cu");
    let recorded = fs::read_to_string(program.with_extension("expected")).unwrap();
    let ported = Outcome::of(waveport().args(["run", "--arch", target]).arg(&program)).expect(0).stdout;
    assert_eq!(ported.lines().count(), recorded.lines().count());
    let wrong = recorded.lines().zip(ported.lines()).filter(|(recorded, ported)| !agrees(recorded, ported));
    let wrong: Vec<_> =
        wrong.map(|(recorded, ported)| format!("NVIDIA: {recorded}\nport:   {ported}\n")).collect();
    assert!(wrong.is_empty(), "{}", wrong.concat());
}

macro_rules! recordings {
    ($($name:ident)*) => {
        $(#[test] fn $name() { check(stringify!($name), "gfx942") })*
    };
}

recordings! {
    bfloat16 fp8 half host integer math matrix_kept matrix_ptx memory namesakes namesakes_host rounding simd types
    ptx_convert ptx_float ptx_integer ptx_memory ptx_video ptx_warp
}

/// Each of these has matrix instructions or layouts of its own.
#[test]
fn matrices_on_the_other_targets() {
    check("matrix_kept", "gfx90a");
    check("matrix_ptx", "gfx1201");
    check("matrix_wmma", "gfx1100");
}

#[test]
fn a_value_outside_the_tolerance_disagrees() {
    assert!(agrees("near 0.1 0 10 inf nan # f", "near 0.1 0 10.5 inf -nan # wp_f"));
    assert!(!agrees("near 0.1 0 10 # f", "near 0.1 0 11.5 # f"));
    assert!(!agrees("near 0.1 0 inf # f", "near 0.1 0 1e30 # f"));
    assert!(agrees("types f-d # f", "types fd- # f") && !agrees("types fd # f", "types dd # f"));
    assert!(!agrees("types fd # f", "types -- # f"));
    assert!(!agrees("00ff # f", "00fe # f"));
}

/// These programs reach every built-in and atomic that could be missing from a target.
#[test]
fn the_headers_build_for_every_target() {
    let output = tempfile::tempdir().unwrap();
    let programs =
        ["memory", "ptx_memory", "ptx_float", "ptx_warp"].map(|name| format!("tests/recordings/{name}.cu"));
    let mut command = waveport();
    command.arg("compile").args(programs).args(["--arch", &TARGETS.join(","), "-o"]).arg(output.path());
    Outcome::of(&mut command).expect(0);
    for target in TARGETS {
        assert!(output.path().join(format!("ptx_float.{target}.hsaco")).exists());
    }
}

/// NVIDIA's own `jn` gives NaN for small arguments, so the host's C library is the reference.
#[test]
fn bessel_functions_of_high_order_match_the_c_library() {
    let program = r#"
        #include <cmath>
        #include <cstdio>
        __host__ __device__ double at(int k) { return (k - 3) * 0.77; }
        __global__ void bessel(double *out) { out[blockIdx.x * 40 + threadIdx.x] = jn(blockIdx.x, at(threadIdx.x)); }
        int main() {
            double *out, errors = 0;
            cudaMallocManaged(&out, 40 * 40 * sizeof(double));
            bessel<<<40, 40>>>(out);
            cudaDeviceSynchronize();
            for (int k = 0; k < 40 * 40; ++k) {
                const double wanted = jn(k / 40, at(k % 40)), error = fabs(out[k] - wanted);
                if (error != 0) errors += error / fabs(wanted);
            }
            printf("%g", errors);
        }"#;
    let errors = Sandbox::with(&[("bessel.cu", program)]).run("run bessel.cu").expect(0).stdout;
    assert!(errors.parse::<f64>().unwrap() < 1e-9, "{errors}");
}
