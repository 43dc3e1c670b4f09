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

#[test]
fn hipsparse_declares_every_name_in_the_table() {
    assert_declared("cusparse.tsv", 400, &["waveport/sparse.h"]);
}

#[test]
fn every_call_of_the_runtime_has_its_error_noted() {
    let read =
        |name| std::fs::read_to_string(repository().join(format!("include/waveport/{name}.h"))).unwrap();
    let noted = ["last_error_calls", "last_error", "allocations"].map(read).concat();
    let mut clang = stock_clang("gfx942");
    clang.args(["--cuda-host-only", "-E", "-P", "-include", "hip/hip_runtime_api.h", "/dev/null"]);
    let declarations = Outcome::of(&mut clang).expect(0).stdout;
    let is_function = |name: &&str| declarations.contains(&format!("hipError_t {name}("));
    let of_runtime = waveport_port::cuda_names().filter(|(name, _)| name.starts_with("cuda"));
    let calls: Vec<_> = of_runtime.filter_map(|(_, row)| row.replacement).filter(is_function).collect();
    assert!(calls.len() > 150, "{calls:?}");
    let missing: Vec<_> = calls
        .iter()
        .filter(|name| !noted.contains(&format!("({name},")) && !noted.contains(&format!("({name})")))
        .collect();
    assert_eq!(missing, [&""; 0]);
}

fn assert_declared(table: &str, fewest_names: usize, headers: &[&str]) {
    let table = std::fs::read_to_string(repository().join("crates/port/src/tables").join(table)).unwrap();
    let names: Vec<_> =
        table.lines().filter_map(|row| row.split('\t').nth(1)).filter(|name| *name != "-").collect();
    assert!(names.len() > fewest_names);
    let mut text: String = headers.iter().map(|header| format!("#include <{header}>\n")).collect();
    // A using-declaration accepts a function, a type or a constant, and nothing that is not declared.
    for name in names {
        text += &format!("#ifndef {name}\nnamespace check {{ using ::{name}; }}\n#endif\n");
        // An adapted function is a macro.
        if name.starts_with("wp_") {
            text += &format!("#ifdef {name}\nstatic_assert(sizeof(&{name}) != 0);\n#endif\n");
        }
    }
    let sandbox = Sandbox::with(&[("names.hip", &text)]);
    let mut clang = stock_clang("gfx942");
    clang.arg("-I").arg(repository().join("include"));
    Outcome::of(
        clang.args(["--cuda-host-only", "-fsyntax-only", "-ferror-limit=0"]).arg(sandbox.path("names.hip")),
    )
    .expect(0);
}
