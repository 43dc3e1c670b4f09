use super::*;
use proptest::prelude::*;

/// A file is included by its number.
struct Numbered;

impl Surroundings for Numbered {
    fn resolve(&self, _: usize, spelling: &str, _: bool) -> Option<usize> {
        spelling.parse().ok()
    }

    fn has_standard(&self, name: &str) -> bool {
        name == "size_t"
    }
}

fn words(text: &[u8]) -> String {
    string(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What stands between `«` and `»` must go, and the rest must stay.
#[track_caller]
fn check(files: &[&str]) {
    let texts: Vec<_> = files.iter().map(|file| file.replace(['«', '»'], "").into_bytes()).collect();
    for (file, part) in files.iter().zip(device_part(&texts, "", &Numbered).files) {
        let kept: Vec<_> = file.split(['«', '»']).step_by(2).collect();
        assert_eq!(words(&part.text), words(kept.join(" ").as_bytes()));
    }
}

#[test]
fn host_code_goes_and_what_kernels_mention_stays() {
    check(&["using namespace std; «using namespace std::chrono; using std::vector;» using std::size_t;
        const int N = 4, M(5); «const int UNUSED = 1; int n; const std::string vector = \"\"; struct timeval i;»
        typedef struct { int a; } Pair; «typedef std::vector<Pair> T;» enum { A, B }; typedef int (*Op)(int);
        namespace a { extern \"C\" { «void k(int) { k<<<1, 1>>>([] __device__ {}); }» } }
        constexpr int twice(int x) { return 2 * x; } «__host__ __device__ int spare() { return 0; }»
        __global__ void __launch_bounds__(N) k(Pair p, Op, size_t n, int vector, int i, int T) { twice(B); }
        «int main() { return 0; }»"]);
}

#[test]
fn a_type_that_a_declaration_only_uses_is_not_declared() {
    let text = "enum class E : uint8_t { A }; typedef uint32_t (*F)(int); struct S : Base {}; __global__ void k(E, F, S) {}";
    let declared = device_part(&[text.into()], "", &Numbered).declared;
    assert_eq!(Vec::from_iter(declared), ["A", "E", "F", "S", "k"]);
}

#[test]
fn no_specialisation_or_overload_is_left_behind() {
    check(&["template <class T> struct Limit { enum { of = 1 }; }; template <> struct Limit<char> { enum { of = 2 }; };
        template <class T> constexpr int size = 1; template <> constexpr int size<char> = 2;
        template <class T> __device__ T f(T x) { return x; } template <> int f<int>(int) { return 0; }
        constexpr bool operator<(Limit<int>, int) { return true; }
        #define TRAIT(T) template <> struct Limit<T> {};
        TRAIT(long)
        template <class T> __global__ void k() { f(Limit<T>::of + size<T>); } template void k<int>();
        «template <class T> void launch() {} template void launch<int>();»"]);
}

#[test]
fn macros_and_branches_are_seen_through() {
    check(&[
        "#define HD __host__ __device__\n#define BOTH HD inline\n#define OPEN namespace n {\n#define CLOSE }
        #define KERNEL(name) __global__ void name()\n#define HOST(name) void name() {}\n#define WIDTH width
        OPEN const int width = 1; BOTH int f() { return WIDTH; } «HOST(h)» KERNEL(k) { f(); } CLOSE
        #ifdef CPU\n void g() {\n#else\n __global__ void g() {\n#endif\n }
        «void host() {»\n#«pragma omp parallel»\n#if X\n«}»\n#endif",
    ]);
}

#[test]
fn a_file_that_is_included_inside_braces_goes_with_them() {
    check(&[
        "__constant__ int t[] = {\n#include \"1\"\n};\n«int u[] = {»\n#«include \"2\"»\n«};»",
        "1, 2",
        "«3, 4»",
    ]);
}

#[test]
fn a_class_loses_its_host_functions_and_keeps_its_layout() {
    let text = "struct S { S(std::string s) : a{1}, b(2) { f(); } ~S() { g(); } void print() const { g(); }
        virtual int v() { return g(); } __device__ int get() { return a; } int a, b; }; __global__ void k(S) {}";
    let part = device_part(&[text.into()], "", &Numbered);
    let expected = "struct S { S(char (*)[4]); ~S() {} virtual int v() ; __device__ int get() { return a; } int a, b; };";
    assert_eq!(words(&part.files[0].text), format!("{expected} __global__ void k(S) {{}}"));
}

proptest! {
    #![proptest_config(crate::properties::seeded())]

    #[test]
    fn any_text_keeps_its_lines(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..40)) {
        let text = pieces.join(" ").into_bytes();
        let lines = |text: &[u8]| text.iter().filter(|&&byte| byte == b'\n').count();
        let part = device_part(std::slice::from_ref(&text), "S", &Numbered);
        prop_assert_eq!(lines(&part.files[0].text), lines(&text));
    }
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "{", "}", "(", ")", "<", ">", ";", ":", "::", "=", "~", "S", "S(", "struct S {", "namespace", "operator", "template",
    "__global__", "virtual", "using", "extern", "inline", "\n#if A\n", "\n#else\n", "\n#endif\n", "\n#define S(x) {\n",
    "\n#include \"0\"\n",
];
