//! The derived tables, against those of ROCm's headers that `waveport setup` installs.

mod common;

use common::{Outcome, Sandbox, repository, stock_clang};

#[test]
fn hip_declares_every_name_in_the_table() {
    let headers = ["hip/hip_runtime.h", "hip/hip_complex.h", "hip/hip_math_constants.h", "hip/hiprtc.h"];
    assert_declared("api.tsv", 2000, &headers);
    assert_declared("opengl.tsv", 10, &["hip/hip_runtime.h", "hip/hip_gl_interop.h"]);
}

#[test]
fn hipblas_declares_every_name_in_the_table() {
    assert_declared("cublas.tsv", 700, &["waveport/blas.h"]);
}

fn assert_declared(table: &str, fewest_names: usize, headers: &[&str]) {
    let table = std::fs::read_to_string(repository().join("crates/port/src/tables").join(table)).unwrap();
    let names: Vec<_> =
        table.lines().filter_map(|row| row.split('\t').nth(1)).filter(|name| *name != "-").collect();
    assert!(names.len() > fewest_names);
    let mut text: String = headers.iter().map(|header| format!("#include <{header}>\n")).collect();
    // A using-declaration accepts a function, a type or a constant, and nothing that is not declared.
    text.extend(
        names.iter().map(|name| format!("#ifndef {name}\nnamespace check {{ using ::{name}; }}\n#endif\n")),
    );
    let sandbox = Sandbox::with(&[("names.hip", &text)]);
    let mut clang = stock_clang("gfx942");
    clang.arg("-I").arg(repository().join("include"));
    Outcome::of(
        clang.args(["--cuda-host-only", "-fsyntax-only", "-ferror-limit=0"]).arg(sandbox.path("names.hip")),
    )
    .expect(0);
}
