//! The table of runtime and driver names, against the installed HIP headers.

mod common;

use common::{Outcome, Sandbox, repository, stock_clang};

#[test]
fn hip_declares_every_name_in_the_table() {
    let table = std::fs::read_to_string(repository().join("src/parse/tables/api.tsv")).unwrap();
    let names: Vec<_> =
        table.lines().filter_map(|row| row.split('\t').nth(1)).filter(|name| *name != "-").collect();
    assert!(names.len() > 2000);
    let headers = ["hip_runtime", "hip_complex", "hip_math_constants", "hiprtc"];
    let mut text = headers.map(|header| format!("#include <hip/{header}.h>\n")).concat();
    // A using-declaration accepts a function, a type or a constant, and nothing that is not declared.
    text.extend(
        names.iter().map(|name| format!("#ifndef {name}\nnamespace check {{ using ::{name}; }}\n#endif\n")),
    );
    let sandbox = Sandbox::with(&[("names.hip", &text)]);
    let mut clang = stock_clang("gfx942");
    Outcome::of(
        clang.args(["--cuda-host-only", "-fsyntax-only", "-ferror-limit=0"]).arg(sandbox.path("names.hip")),
    )
    .expect(0);
}
