//! The exact port of small texts, without the `#include` lines that the project adds.

use super::FilePort;
use std::collections::BTreeSet;
use waveport_ir::{EditSet, FindingId, Severity};

fn find(text: &[u8]) -> FilePort {
    FilePort::find("test.cu", text, &BTreeSet::new())
}

pub fn ported(text: &str) -> String {
    String::from_utf8(EditSet::new(find(text.as_bytes()).edits).unwrap().apply(text.as_bytes()).unwrap())
        .unwrap()
}

/// `$W` marks a `warpSize` that is CUDA's, and `$` a `cuda` that is. Everything else must stay as it is.
#[track_caller]
fn check(marked: &str) {
    let cuda = marked.replace("$W", "warpSize").replace('$', "cuda");
    assert_eq!(ported(&cuda), marked.replace("$W", "WP_WARP_SIZE").replace('$', "hip"));
}

pub fn findings(text: &str) -> Vec<(usize, FindingId, Severity)> {
    find(text.as_bytes()).findings.iter().map(|it| (it.location.line, it.id, it.severity)).collect()
}

#[test]
fn comments_strings_and_lookalikes_stay() {
    check("cudaCheck($Free(p)); // cudaFree\nputs(\"cudaFree\"); my_cudaFree(R\"(cudaFree)\");");
    check("#error cudaFree is needed\n#pragma message cudaFree\n");
}

#[test]
fn every_branch_and_macro_is_ported() {
    check("#if 0\n$Free(a);\n#elif X\n$Free(b);\n#else\n#define F(p) \\\n $Free(p)\n#endif\n");
    check("#pragma unroll $W\n#define $Malloc(p, n) (log(n), $Malloc(p, n))\n#undef $Malloc\n");
    check("#define LANE(warpSize) (threadIdx.x % warpSize)\n#define OTHER (x % $W)\n");
}

#[test]
fn a_global_name_that_std_has_too_is_qualified_where_nothing_hides_it() {
    // `@` marks where the port adds `::`.
    let check = |marked: &str| assert_eq!(ported(&marked.replace('@', "")), marked.replace('@', "::"));
    let after_both = |marked: &str| check(&format!("using namespace std;\ntypedef float real;\n{marked}"));
    after_both(
        "@real f(const @real *x, vector<@real> v) { return @real(z.real() + std::real(z)) * sizeof(@real); }",
    );
    after_both("#if A\ntypedef double real;\n#endif\n::real a; @real b;");
    after_both(
        "void f(int real) { g(real); } void h() { @real a; { using real = double; real b; } @real c; }",
    );
    after_both("template <typename real> real f(real x) { return real(1); } @real y;");
    after_both("template <int N, class real = float> struct S { real x; }; @real y;");
    after_both("struct C { float real; C() : real(0) {} int f(); }; int C::f() { return real; } @real y;");
    after_both(
        "namespace n { typedef int real; } namespace n { real a; } void f() { using n::real; real b; }",
    );
    after_both("struct A { typedef int real; }; using B = A; struct D : B { void f() { real x; } };");
    after_both("struct D : std::complex<float> { @real f() { return real(); } };");
    after_both("#define TEMPLATE template <class real>\nTEMPLATE void f(real x);");
    after_both("#ifdef A\n#define real double\n#endif\nreal x;");
    after_both("namespace n {\n#include \"types.h\"\nreal x; }");
    check("typedef float real; real a; void f() { using namespace std; @real b; } real c;");
    check("using namespace std; float a = real(z); typedef struct { float x; } complex; @complex b;");
    assert!(
        ported("using namespace std; using real = int; int a = b ? 1 :real(2);").ends_with(": ::real(2);")
    );
}

#[test]
fn members_stay() {
    check(
        "struct C { int cudaMemcpy = 0; void f() { ++cudaMemcpy; ::$Memcpy(); } }; void g() { c.cudaMemcpy++; $Memcpy(); }",
    );
    check(
        "struct A { int get() { return warpSize; } A() : warpSize(8) {} int warpSize; }; int f() { return $W; }",
    );
    check(
        "struct A { int warpSize; }; struct B : A { int f(); }; int B::f() { return warpSize + p->warpSize; }",
    );
    check(
        "template <class T> struct A { static int warpSize; }; template <class T> A<T>::A() { warpSize = A<T>::warpSize; }",
    );
    check("struct A { int warpSize; }; int f(A a) { return $W + get()->warpSize; }");
}

#[test]
fn members_stay_however_they_are_reached() {
    check("namespace a { namespace { int warpSize; } int f() { return warpSize; } } int x = $W;");
    check("namespace a { inline namespace v1 { int warpSize; } int f() { return warpSize; } }");
    check("struct A { union { int warpSize; float f; }; int get() { return warpSize; } }; int x = $W;");
    check(
        "struct S { int warpSize; }; template <class B> struct E : B { using B::warpSize; int n() { return warpSize; } };",
    );
    check("int a = offsetof(P, warpSize), b = T<4> ::warpSize, c = a > ::$W;");
}

#[test]
fn locals_and_parameters_shadow_only_in_their_scope() {
    check("void f() { { const int warpSize = 16; g(warpSize); } g($W); }");
    check("void f(int a, unsigned warpSize) { g(warpSize); } void h() { g($W); }");
    check("void f(int warpSize); void h() { g($W); }");
    check("void f() { int a = g(1, 2), warpSize = 4; g(warpSize); }");
    check("void f() { for (int i = 0, warpSize = 2; i < warpSize; ++i) g(warpSize); g($W); }");
    check("template <int warpSize> void f() { g(warpSize); } void h() { g($W); }");
    check("void f() { auto g = [warpSize = 4](int x) { return x / warpSize; }; g($W); }");
    check("void f(float *cudaArray) { Thing *cudaEvent_t = cudaArray; use(cudaEvent_t); } $Array *real;");
    check("void f() { enum { warpSize = 8 }; g(warpSize); } enum class E { warpSize }; int x = $W;");
}

#[test]
fn expressions_are_not_taken_for_declarations() {
    check("void f() { a = b * $W; g(a * $W, a & $W); int c[] = {a, $W, b * $W}; g($W); }");
    check("void f() { int x = g<1, $W, 2>(); if (a > $W) return $W; y = a < b ? c : $W; }");
    check("void f() { if (flags & $HostRegisterMapped) TRACE $Free(p); k<<<1, $W, 0>>>(); }");
    check("static const $Error_t ok = $Success; API $Error_t f(const $Stream_t, struct $Array *);");
    check("auto f() -> $Error_t { return $Success; } auto k = $MemcpyKind::$MemcpyDefault;");
    check("void f() { dim3 b($W, 4), g(n / $W); int a = 1, n = $W, m = a * $W; x == $W; }");
}

#[test]
fn namespaces_of_the_user_keep_their_names() {
    check(
        "namespace my { int cudaFree(int); int f() { return cudaFree(1); } } void g() { my::cudaFree(1); $Free(p); }",
    );
    check(
        "namespace my { const int warpSize = 8; } void g() { using namespace my; h(warpSize); } int x = $W;",
    );
    check("namespace my { const int warpSize = 8; } void g() { using my::warpSize; h(warpSize); }");
}

#[test]
fn a_global_of_the_user_stays_but_a_stand_in_is_renamed() {
    check("struct cuComplex { float r; cuComplex f(); }; cuComplex c;");
    check("#ifndef HAVE_GPU\ntypedef int $Error_t;\n#endif\n$Error_t e;");
    check(
        "namespace lib {\n#if OLD\nint $Free(void *p) { return 0; }\n#endif\nint f() { return $Free(0); } }",
    );
    check("template <class T> int $Free(Box<T> b) { return $Free(b.p); }");
}

#[test]
fn branches_that_open_the_same_brace_keep_scopes_apart() {
    check("#if A\nvoid f(int warpSize) {\n#else\nvoid f() {\n#endif\n g(warpSize); }\nint x = $W;");
    check("#if 0\nvoid f() { int warpSize;\n#else\n#endif\nvoid g() { int warpSize; }\n");
}

#[test]
fn a_macro_takes_the_meaning_that_its_uses_give_it() {
    check("#define LANE (t % warpSize)\nvoid f() { int warpSize = 8; g(LANE); }");
    let mixed = "#define LANE (t % warpSize)\nvoid f() { int warpSize = 8; g(LANE); } void h() { g(LANE); }";
    assert_eq!(findings(mixed), [(1, FindingId::AmbiguousName, Severity::Error)]);
}

#[test]
fn a_macro_for_another_vendor_brings_no_launches_from_the_device() {
    let queues = |text: &str| find(text.as_bytes()).headers.contains("waveport/device_launches.h");
    assert!(!queues("#define cudaStreamFireAndForget musaStreamFireAndForget\n"));
    assert!(queues("__device__ cudaStream_t tail() { return cudaStreamTailLaunch; }"));
}

#[test]
fn launch_brackets_are_closed_up() {
    assert_eq!(ported("k<a<b>> << <n >> 1, f<g<1>>>> > (x);"), "k<a<b>> <<<n >> 1, f<g<1>>>>> (x);");
    assert_eq!(ported("#define GO(k) k < < <1, 2> > >()\n"), "#define GO(k) k <<<1, 2>>>()\n");
    assert_eq!(ported("k<< /* a */ <1, 2>>\n>();"), "k<<< /* a */ 1, 2>>>\n();");
    check("friend S &operator<< <T>(S &, const V<V<T>> > &);");
}

#[test]
fn a_launch_is_checked_unless_its_numbers_are_plainly_valid() {
    let is_checked =
        |sizes: &str| find(format!("k<<<{sizes}>>>();").as_bytes()).headers.contains("waveport/launch.h");
    assert!(!is_checked("1, 1") && !is_checked("4096, 1024"));
    assert!(["n, 32", "1, 2048", "4200000, 1024", "1, 32, 70000", "SIZES"].into_iter().all(is_checked));
}

#[test]
fn unrolling_is_disabled_only_where_no_loop_can_follow() {
    let after = |code: &str| ported(&format!("#pragma unroll\n{code}")).starts_with("// ");
    assert!(after("int x = 0;") && after("if (a) for (;;);") && after("#pragma unroll 2\nfor (;;);"));
    assert!(!after("for (;;);") && !after("FOR_EACH(i) {}") && !after("#if A\nfor (;;);\n#endif"));
}

#[test]
fn architecture_tests_need_a_header_only_for_the_value() {
    let tested = "#if defined(__CUDA_ARCH__) && defined __CUDACC__\n#endif\n";
    assert_eq!(ported(tested), "#if defined(__HIP_DEVICE_COMPILE__) && defined __HIPCC__\n#endif\n");
    assert!(find(tested.as_bytes()).headers.is_empty());
    assert_eq!(ported("#if __CUDA_ARCH__ >= 700\n"), "#if WP_CUDA_ARCH >= 700\n");
    let own = "#ifndef __CUDA_ARCH__\n#define __CUDA_ARCH__ 0\n#endif\n";
    assert_eq!(ported(own), own.replace("__CUDA_ARCH__", "WP_CUDA_ARCH"));
}

#[test]
fn tests_for_cuda_headers_ask_for_their_ports() {
    let probes = "#if __has_include(<cuComplex.h>) && __has_include(\"cuda_fp16.h\") && __has_include(<cuda_occupancy.h>)\n";
    assert_eq!(
        ported(probes),
        probes.replace("cuComplex", "hip/hip_complex").replace("cuda_fp16", "hip/hip_runtime")
    );
    assert_eq!(ported("#ifdef __CUDA_FP16_H__\n"), "#ifdef HIP_INCLUDE_HIP_HIP_FP16_H\n");
    assert_eq!(findings("#ifdef __CUDA_FP6_H__\n"), [(1, FindingId::UnsupportedApi, Severity::Warning)]);
    assert_eq!(findings("#ifndef __CUDA_UTILS_H__\n#define __CUDA_UTILS_H__\n#endif\n"), []);
}

#[test]
fn device_queries_are_wrapped_unless_what_changes_is_plainly_unseen() {
    let is_wrapped = |body: &str| ported(&format!("void f() {{ {body} }}")).contains("wp_");
    assert!(!is_wrapped("cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); puts(p.name);"));
    assert!(is_wrapped("cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); use(p.warpSize);"));
    assert!(is_wrapped("cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); show(p);"));
    assert!(is_wrapped("cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); use(p.major);"));
    assert!(is_wrapped("cudaGetDeviceProperties(&global, 0);"));
    assert!(!is_wrapped("cudaDeviceGetAttribute(&v, cudaDevAttrMultiProcessorCount, 0);"));
    assert!(is_wrapped("cuDeviceGetAttribute(&v, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0);"));
    assert!(is_wrapped("cudaDeviceGetAttribute(&v, which, 0);"));
}

#[test]
fn a_name_with_no_counterpart_is_an_error_where_it_must_be_compiled() {
    let text = "void f() {\ncudaGraphConditionalHandle h;\n#if X\ncudaGraphConditionalHandle g;\n#endif\n}";
    let expected =
        [(2, FindingId::UnsupportedApi, Severity::Error), (4, FindingId::UnsupportedApi, Severity::Warning)];
    assert_eq!(findings(text), expected);
}

#[test]
fn what_the_port_cannot_see_is_reported() {
    let warning = |id| [(1, id, Severity::Warning)];
    assert_eq!(findings("#define CALL(f) cuda##f()"), warning(FindingId::HiddenByMacro));
    assert_eq!(findings("#include KERNELS"), warning(FindingId::HiddenByMacro));
    assert_eq!(findings("#if defined(__CUDACC__) || defined(__HIPCC__)\n#endif"), []);
}

pub fn support_header(name: &str) -> Option<String> {
    std::fs::read_to_string(format!("{}/../../include/{name}", env!("CARGO_MANIFEST_DIR"))).ok()
}

#[test]
fn a_line_number_keeps_its_value_unless_it_names_a_place_in_the_port() {
    let place = "void g() { fail(__FILE__, __LINE__); }\n";
    assert_eq!(
        ported(&format!("{place}\r\nint seed = hash(__LINE__);")),
        format!("{place}\r\nint seed = hash(3);")
    );
}

#[test]
fn an_asynchronous_copy_of_a_symbol_keeps_its_default_arguments() {
    assert_eq!(ported("cudaMemcpyToSymbolAsync(s, p, 4);"), "wp_memcpyToSymbolAsync(s, p, 4);");
}

#[test]
fn the_description_of_a_copy_takes_the_drivers_pointers_as_they_are() {
    let port = ported("void f(CUdeviceptr p) { CUDA_MEMCPY2D copy; copy.srcDevice = p; }");
    assert!(port.ends_with("copy.srcDevice = p; }"), "{port}");
}

#[test]
fn a_list_for_fields_that_hip_orders_otherwise_is_refused() {
    for text in [
        "cudaAccessPolicyWindow w = {p, bytes, 0.6f};",
        "CUgraphEdgeData_st edges[2] = {{0}, {0, 1}};",
        "void f() { g(&(cudaGraphInstantiateParams){flags}); }",
        "#define COPY CUDA_MEMCPY_NODE_PARAMS{1, 2}",
    ] {
        assert_eq!(findings(text), [(1, FindingId::UnsupportedApi, Severity::Error)], "{text}");
    }
    for text in [
        "CUDA_MEMCPY_NODE_PARAMS a = {0}, b; cudaFuncAttributes c{}; cudaGraphEdgeData d[2] = {{0}, {}};",
        "cudaGraphInstantiateParams p = {.flags = 1};",
        "void f(cudaAccessPolicyWindow) { g(1); } cudaFuncAttributes h(int x) { return i(x); }",
    ] {
        assert_eq!(findings(text), [], "{text}");
    }
}
