//! Files as people save them give the result of a clean file.

mod common;

use common::{Outcome, Sandbox, repository, tree};
use serde_json::Value;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

const EXACT: &str = "--emit hip --passes none";

/// `NOTE` stands where people write their own language.
const CLEAN: &str = r#"// NOTE
#include <cuda_runtime.h>
#include "lib/twice.h"
#define LANE(x) \
    __shfl_sync(~0u, x, \
                warpSize - 1)
const char *text = "NOTE", *raw = R"x(cudaFree )" // NOTE
cudaFree)x";
/* NOTE */ __global__ void k(int *p, register int n) {
    int v = twice(LANE(*p)) + 1'000 + warpSize + 0xf'f;
    asm("not.b32 %0, %0;"
        "add.s32 %0, %0, 1;" : "+r"(v));
    *p = v + n;
}
cudaError_t go(int *p) { k<<<1, 64>>>(p, 1); return cudaDeviceSynchronize(); }
"#;
const HEADER: &str = "#pragma once\n__device__ inline int twice(int x) { return 2 * x; }\n";

fn replace(text: &[u8], from: &str, to: &[u8]) -> Vec<u8> {
    let (mut result, mut done) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(text, from) {
        result.extend([&text[done..at], to].concat());
        done = at + from.len();
    }
    [&result, &text[done..]].concat()
}

fn utf16(text: &[u8], bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    ["\u{feff}", str::from_utf8(text).unwrap()].concat().encode_utf16().flat_map(bytes).collect()
}

type Form = fn(&[u8]) -> Vec<u8>;
const SAME: Form = <[u8]>::to_vec;

/// The name of a file, how it differs from the clean one, and how its port does.
fn forms() -> Vec<(&'static str, Form, Form)> {
    let kept = |name, form: Form| (name, form, form);
    vec![
        kept("crlf.cu", |it| replace(it, "\n", b"\r\n")),
        kept("cr.cu", |it| replace(it, "\n", b"\r")),
        kept("mixed.cu", |it| replace(&replace(it, "\\\n", b"\\\r\n"), "n;\n", b"n;\r")),
        kept("mark.cu", |it| [b"\xef\xbb\xbf", it].concat()),
        kept("latin1.cu", |it| replace(it, "NOTE", b"Gr\xf6\xdfe caf\xe9")),
        kept("gbk.cu", |it| replace(it, "NOTE", b"\xd6\xd0\xce\xc4")),
        kept("sjis.cu", |it| replace(it, "NOTE", b"\x93\xfa\x96\x7b\x8c\xea")),
        kept("unended.cu", |it| it.trim_ascii_end().to_vec()),
        kept("UPPER.CU", SAME),
        kept("-é $(x) 'y'.cu", SAME),
        ("utf16le.cu", |it| utf16(it, u16::to_le_bytes), SAME),
        ("utf16be.cu", |it| utf16(it, u16::to_be_bytes), SAME),
        ("spliced.cu", |it| replace(it, "cudaDeviceSynchronize", b"cudaDevice\\\nSynchronize"), SAME),
        ("dos.cu", |it| [it, b"\x1a"].concat(), SAME),
        ("backslash.cu", |it| replace(it, "lib/twice", b"lib\\twice"), SAME),
    ]
}

#[test]
fn every_form_gives_the_port_and_the_code_of_the_clean_file() {
    let sandbox = Sandbox::with(&[("in/clean.cu", CLEAN), ("in/lib/twice.h", HEADER)]);
    forms().iter().for_each(|(name, form, _)| sandbox.write(&format!("in/{name}"), form(CLEAN.as_bytes())));
    let stderr = sandbox.run("compile in -o out").expect(0).stderr;
    assert!(stderr.contains("0 warnings"), "{stderr}");
    let out = tree(&sandbox.path("out"));
    let clean = sandbox.read("out/clean.hip");
    assert!(
        clean.contains("cudaFree )\" // NOTE\ncudaFree)x") && clean.contains("1'000 + WP_WARP_SIZE + 0xf'f")
    );
    for (name, _, form) in forms() {
        let stem = &name[..name.len() - 3];
        let shown = |bytes: &[u8]| bytes.escape_ascii().to_string();
        assert_eq!(shown(&out[&format!("{stem}.hip")]), shown(&form(clean.as_bytes())), "{name}");
        assert!(out[&format!("{stem}.gfx942.hsaco")] == out["clean.gfx942.hsaco"], "{name}");
    }
}

#[test]
fn findings_and_allowances_keep_their_lines_under_any_line_end() {
    let text = "// waveport: allow(hidden-by-macro)\n#define A(f) cuda##f\n#define B(f) cuda##f\n\n  int x = cudaSuccess + oops;\n";
    let sandbox = Sandbox::with(&[
        ("in/cr.cu", &text.replace('\n', "\r")),
        ("in/crlf.cu", &text.replace('\n', "\r\n")),
    ]);
    sandbox.run("compile in -o out").expect(1);
    let place = |it: &Value| format!("{}:{} {}", it["line"], it["column"], it["source_line"]);
    let places: Vec<_> =
        sandbox.json("out/manifest.json")["findings"].as_array().unwrap().iter().map(place).collect();
    assert_eq!(
        places,
        [r##"3:14 "#define B(f) cuda##f""##, r#"5:25 "  int x = cudaSuccess + oops;""#].repeat(2)
    );
}

#[test]
fn utf_16_without_a_mark_is_refused_with_the_remedy() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("a.cu", &utf16(CLEAN.as_bytes(), u16::to_le_bytes)[2..]);
    let said = sandbox.run(&format!("compile a.cu -o out {EXACT}")).expect(1).stderr;
    assert!(said.contains("NUL bytes") && said.contains("save it as UTF-8"), "{said}");
}

#[test]
fn half_a_character_is_a_backslash_as_under_nvcc() {
    let sandbox = Sandbox::with(&[]);
    let text = b"// \x95\\\nint swallowed = warpSize;\n";
    sandbox.write("a.h", text);
    sandbox.run(&format!("compile a.h -o out {EXACT}")).expect(0);
    assert_eq!(tree(&sandbox.path("out"))["a.h"], text);
}

#[test]
fn links_are_followed_once_and_odd_paths_are_kept() {
    let sandbox = Sandbox::with(&[
        ("my café/real/a.cu", "#include <sys\\time.h>\n#include \"a.h\"\n#include \"alias.h\"\nOnce once;\n"),
        ("my café/real/a.h", "#pragma once\nstruct Once {};\n"),
        ("elsewhere/b.cu", ""),
        ("stranger.cu", ""),
    ]);
    let links = [
        ("link", "real"),
        ("real/alias.h", "a.h"),
        ("real/loop", ".."),
        ("up", ".."),
        ("self", "self"),
        ("far", "../elsewhere"),
    ];
    links.iter().for_each(|(link, target)| symlink(target, sandbox.path("my café").join(link)).unwrap());
    std::fs::write(sandbox.path("my café").join(OsStr::from_bytes(b"caf\xe9.cu")), "").unwrap();
    Outcome::of(sandbox.command("compile").args(["my café", "-o", "the output"])).expect(0);
    let ports: Vec<_> =
        tree(&sandbox.path("the output")).into_keys().filter(|name| name.ends_with(".hip")).collect();
    assert_eq!(ports, ["caf\u{fffd}.hip", "far/b.hip", "real/a.hip"]);

    symlink("knot.cu", sandbox.path("elsewhere/knot.cu")).unwrap();
    assert!(
        sandbox
            .run(&format!("compile elsewhere -o out {EXACT}"))
            .expect(1)
            .stderr
            .contains("elsewhere/knot.cu")
    );
    assert!(sandbox.path("out/b.hip").exists());
}

#[test]
fn porting_the_test_programs_twice_changes_nothing_more() {
    let sandbox = Sandbox::with(&[]);
    let programs = repository().join("tests/programs");
    tree(&programs).iter().for_each(|(name, text)| sandbox.write(&format!("first/{name}"), text));
    sandbox.write(
        "first/guarded.cu",
        "#ifndef G\n#define G\n__device__ int f() { return min(warpSize, 1u); }\n#endif\n",
    );
    sandbox.write("first/once.h", "#pragma once\n__device__ int f() { return min(warpSize, 1u); }\n");
    sandbox
        .run(&format!(
            "compile first -o once {EXACT} --exclude hazards --exclude device --allow random-sequence"
        ))
        .expect(0);
    let is_port = |name: &String| !name.ends_with(".json") && !name.starts_with("include/waveport/");
    let ports: Vec<_> = tree(&sandbox.path("once")).into_iter().filter(|(name, _)| is_port(name)).collect();
    ports.iter().for_each(|(name, text)| sandbox.write(&format!("in/{}", name.replace(".hip", ".cu")), text));
    sandbox.run(&format!("compile in -o twice {EXACT}")).expect(0);
    assert!(ports.len() > 30);
    for (name, text) in ports {
        assert_eq!(sandbox.read(&format!("twice/{name}")), String::from_utf8(text).unwrap(), "{name}");
    }
}
