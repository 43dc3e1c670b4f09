use super::{VectorUse, make_plain, needed_plain};
use crate::FilePort;
use crate::properties::seeded;
use crate::tokens::Lexed;
use proptest::prelude::*;
use std::collections::BTreeSet;
use waveport_ir::{EditSet, FindingId};

fn port(text: &str) -> FilePort {
    let mut port = FilePort::find("a.cu", text.as_bytes(), &BTreeSet::new());
    let plain =
        needed_plain(&[text.into()], &[vec![0]])[0] & VectorUse::find(&Lexed::new(text.as_bytes())).named;
    make_plain(&mut port, "a.cu", text.as_bytes(), plain);
    port
}

fn ported(text: &str) -> String {
    String::from_utf8(EditSet::new(port(text).edits).unwrap().apply(text.as_bytes()).unwrap()).unwrap()
}

/// `$` marks the types that become plain.
#[track_caller]
fn check(marked: &str) {
    let expected = marked.replace('$', "wp_");
    assert_eq!(ported(&marked.replace('$', "")), expected);
    assert_eq!(ported(&expected), expected);
}

#[test]
fn a_program_that_cannot_tell_keeps_hips_types() {
    check(
        "float4 a = {1, 2, 3, 4}, b{}; int2 c[] = {{1, 2}, make_int2(3, 4)}; float3 f() { return {x, y, z}; }",
    );
    check(
        "struct M { float4 r; M operator*(const M &) const; M operator-() const; }; bool operator<(int2, int2);",
    );
    check("std::ostream &operator<<(std::ostream &, float3); template <class T> T zero() { return T{0}; }");
    check(
        "struct B { int n, *p; float *q; B() : n{1}, q{f()} {} }; std::vector<int> v{3}; B b{c}; enum E { A }; int2 i;",
    );
    check("template <class T> Box<T> operator*(Box<T> a, T b); float2 x;");
    check(
        "#define SQUARE(n) n * n\nint n{5}; float2 x; uint3 u; void f(int blockIdx) { g(blockIdx, blockDim); }",
    );
    check("#ifndef GPU\nstruct float3 { float x, y, z; };\n#endif\n");
    check("struct float3 { float x, y, z; }; float3 operator+(float3, float3);");
}

#[test]
fn only_the_types_that_an_operator_applies_to_become_plain() {
    check("$float3 operator*($float3, float); int2 i = make_int2(1, 2); auto v = make_$float3(1, 2, 3);");
    check("typedef $float2 C; using D = C; void operator*=(D &, const D &); float4 x;");
    check("typedef $float2 A, B; A operator*(A, A);");
    check("template <class V> V operator*(V a, Real s); $int2 a;");
    check("#ifndef GPU\nstruct $float3 { float x, y, z; };\n#endif\n$float3 operator+($float3, float);");
    check("#define REAL $double2\nbool operator==(REAL, REAL);");
    check("struct Q { Q($float4); }; Q operator*(Q, Q);");
    check("template <class V> V operator+(V a, V b); $int2 a; $float4 b;");
    check("#define OP(T, op) T operator op(T a, T b);\nOP($int3, +)");
}

#[test]
fn lists_that_hip_reads_differently_make_a_type_plain() {
    check("$float4 a{1};");
    check("$float4 a; decltype(a) b{1}; auto f() -> decltype(g()) { return 0; }");
    check("$float4 a{}, b = {0};");
    check("$int2 a[] = {1, 2, 3, 4};");
    check("$int2 a = {.x = 1, .y = 2};");
    check("void f($int3 *p) { p[0] = {1}; }");
    check("$int3 f() { if (x) { return {1, 2}; } }");
    check("struct S { $float2 p; int n; }; S s = {1, 2, 3};");
    check("template <class S> using V = typename P<S>::type; $short4 a; V<short> s{short(n)};");
    check("std::vector<$uint2>::value_type e{1u};");
    check("template <class T> struct B { T v; B(float x) : v{x} {} }; B<$float4> b(1);");
    check("$int2 a; auto p = new VECTOR{n};");
    check("template <class T> T one() { return T{1}; } auto x = one<$float2>();");
}

#[test]
fn layouts_and_other_uses_of_a_struct_make_a_type_plain() {
    check("$double4 a; $ulonglong4 b; double2 c; double3 d;");
    check("constexpr $int2 a = {1, 2}; struct $float4 *p; struct D : $float3 {};");
    check("void f($int2 v) { auto [x, y] = v; }");
}

#[test]
fn calls_that_exchange_vectors_with_hip_are_adapted() {
    let operators = "cuComplex operator*(cuComplex a, float2 b);";
    let tail = |code: &str| {
        let once = ported(&format!("{operators}{code}"));
        assert_eq!(ported(&once), once);
        once.split_once(';').unwrap().1.to_owned()
    };
    assert_eq!(
        tail("z = cuConjf(a) * make_cuComplex(1, 2);"),
        "z = wp_plain(hipConjf(a)) * make_wp_float2(1, 2);"
    );
    assert_eq!(tail("v = tex2D<float2>(t, x, y);"), "v = wp_tex2D<wp_float2>(t, x, y);");
    assert_eq!(ported("uint3 t = threadIdx;"), "wp_uint3 t = wp_as_uint3(threadIdx);");
}

#[test]
fn a_pasted_type_becomes_plain_or_is_reported() {
    assert_eq!(
        ported("#define V(T) T##4\nfloat4 operator+(float4, float4);"),
        "#define WP_PLAIN_float4 , wp_float4\n#define V(T) WP_PASTED(T##4)\nwp_float4 operator+(wp_float4, wp_float4);"
    );
    let passed_to =
        |callee: &str| format!("#define V(T) F(T##4, x)\n{callee}\nfloat4 operator+(float4, float4);");
    assert!(ported(&passed_to("#define F(T, name) T name##s;")).contains("F(WP_PASTED(T##4), x)"));
    assert!(ported(&passed_to("#define F(T, name) int T##name;")).contains("F(T##4, x)"));
    let findings = port(&passed_to("#define F(T, name) T T##name;")).findings;
    assert_eq!(
        findings.iter().map(|it| (it.location.line, it.id, it.is_error())).collect::<Vec<_>>(),
        [(1, FindingId::HiddenByMacro, true)]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_can_be_ported(pieces in prop::collection::vec(prop::sample::select(
        "float2|cuComplex|cuCmulf|tex2D|surf2Dwrite|&|uint3|threadIdx|operator|typedef|using|struct|return|auto|T|a|1|\n#define|\n|##|\
         (|)|{|}|[|]|<|>|::|,|;|:|=|*|-".split('|').collect::<Vec<_>>()), 0..40))
    {
        ported(&pieces.join(" "));
    }
}
