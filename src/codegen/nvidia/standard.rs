//! The part of the standard library that device code uses. NVRTC has no standard headers.
//!
//! Only what the code mentions and does not declare is supplied, so a file that was written for NVRTC, with typedefs of
//! its own, compiles too.

use std::fmt::Write;
use waveport_port::DevicePart;

const ALWAYS: &str = include_str!("standard.h");

#[rustfmt::skip]
const TYPES: &[(&str, &str)] = &[
    ("int8_t int_least8_t int_fast8_t", "signed char"),
    ("uint8_t uint_least8_t uint_fast8_t u_int8_t u_char", "unsigned char"),
    ("int16_t int_least16_t", "short"),
    ("uint16_t uint_least16_t u_int16_t ushort", "unsigned short"),
    ("int32_t int_least32_t", "int"),
    ("uint32_t uint_least32_t u_int32_t uint u_int", "unsigned"),
    ("int64_t int_least64_t int_fast16_t int_fast32_t int_fast64_t intptr_t intmax_t ssize_t off_t", "long"),
    ("uint64_t uint_least64_t uint_fast16_t uint_fast32_t uint_fast64_t uintptr_t uintmax_t u_int64_t ulong", "unsigned long"),
    ("nullptr_t", "decltype(nullptr)"),
];

/// The macros of headers that a file has to ask for. Without the header, it may define them otherwise.
#[rustfmt::skip]
const MACROS: &[(&str, &str)] = &[
    ("cfloat float.h",
     "FLT_MAX=3.40282346638528859812e+38F FLT_MIN=1.17549435082228750797e-38F FLT_EPSILON=1.1920928955078125e-7F \
      DBL_MAX=1.79769313486231570815e+308 DBL_MIN=2.22507385850720138309e-308 DBL_EPSILON=2.22044604925031308085e-16 \
      FLT_RADIX=2 FLT_DIG=6 FLT_MANT_DIG=24 FLT_MAX_EXP=128 FLT_MIN_EXP=(-125) \
      DBL_DIG=15 DBL_MANT_DIG=53 DBL_MAX_EXP=1024 DBL_MIN_EXP=(-1021)"),
    ("cstdint stdint.h cinttypes inttypes.h cuda.h",
     "INT8_MIN=(-128) INT8_MAX=127 UINT8_MAX=255 INT16_MIN=(-32768) INT16_MAX=32767 UINT16_MAX=65535 \
      INT32_MIN=INT_MIN INT32_MAX=INT_MAX UINT32_MAX=UINT_MAX INT64_MIN=LONG_MIN INT64_MAX=LONG_MAX \
      UINT64_MAX=ULONG_MAX SIZE_MAX=ULONG_MAX INT8_C(n)=n UINT8_C(n)=n INT16_C(n)=n UINT16_C(n)=n \
      INT32_C(n)=n UINT32_C(n)=n##U INT64_C(n)=n##L UINT64_C(n)=n##UL"),
];

/// NVRTC has these for `float` and `double` alone.
const UNARY: &str = "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor lgamma log \
                     log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc";
const BINARY: &str = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder";
/// NVRTC has these as they are, outside `std`.
const GLOBAL: &str = "size_t ptrdiff_t abs labs llabs fma frexp ldexp modf ilogb scalbn lrint llrint lround llround isnan \
                      isinf isfinite signbit printf memcpy memset malloc free sqrtf expf logf powf sinf cosf tanhf fabsf \
                      floorf ceilf fmaxf fminf";
const BUILT_IN: &str = "move forward initializer_list";

#[rustfmt::skip]
const OWN: &[(&str, &str)] = &[
    ("min", "template <class T> constexpr const T &min(const T &a, const T &b) { return b < a ? b : a; }"),
    ("max", "template <class T> constexpr const T &max(const T &a, const T &b) { return a < b ? b : a; }"),
    ("clamp", "template <class T> constexpr const T &clamp(const T &x, const T &low, const T &high) \
               { return x < low ? low : high < x ? high : x; }"),
];

/// These are libcu++'s, which comes with the toolkit. Each stands also for its `_t` and `_v` forms.
#[rustfmt::skip]
const BORROWED: &[(&str, &str)] = &[
    ("limits", "numeric_limits"),
    ("array", "array"),
    ("utility", "pair make_pair declval index_sequence make_index_sequence integer_sequence make_integer_sequence"),
    ("tuple", "tuple make_tuple tie"),
    ("type_traits",
     "enable_if conditional decay common_type underlying_type integral_constant bool_constant true_type false_type \
      void_t is_same is_integral is_floating_point is_arithmetic is_signed is_unsigned is_pointer is_enum is_const \
      is_convertible is_base_of is_trivially_copyable make_signed make_unsigned remove_cv remove_const \
      remove_reference remove_pointer alignment_of aligned_storage add_const add_pointer is_void is_scalar \
      is_fundamental is_class is_array is_reference is_trivial conjunction disjunction negation"),
];

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|it| it == name)
}

fn row<'a>(table: &[(&'a str, &'a str)], name: &str) -> Option<&'a str> {
    table.iter().find(|(names, _)| lists(names, name)).map(|(_, value)| *value)
}

fn borrowed_from(name: &str) -> Option<&'static str> {
    let stem = name.strip_suffix("_t").or(name.strip_suffix("_v")).unwrap_or(name);
    BORROWED.iter().find(|(_, names)| lists(names, name) || lists(names, stem)).map(|(header, _)| *header)
}

pub fn has(name: &str) -> bool {
    [UNARY, BINARY, GLOBAL, BUILT_IN].iter().any(|names| lists(names, name))
        || row(TYPES, name).or(row(OWN, name)).or(borrowed_from(name)).is_some()
}

/// What an `#include` of this standard header comes to.
pub fn header(name: &str) -> String {
    row(MACROS, name).into_iter().flat_map(|macros| macros.split(' ')).map(definition).collect()
}

fn definition(entry: &str) -> String {
    let name = entry.split(['=', '(']).next().unwrap_or_default();
    format!("#ifndef {name}\n#define {}\n#endif\n", entry.replacen('=', " ", 1))
}

/// The 64-bit types that the code takes from the standard library. They are `long` for nvcc, and `long long` where the
/// toolkit's headers declare them for NVRTC, so macros give the user's code names of its own for them.
fn renamed(part: &DevicePart) -> impl Iterator<Item = &String> {
    let is_long =
        |name: &str| row(TYPES, name).is_some_and(|it| it.ends_with("long")) && name.ends_with("_t");
    part.mentioned.iter().filter(move |name| is_long(name) && !part.declared.contains(*name))
}

/// Lines that include the toolkit's headers, with those macros out of the way.
pub fn shielded(part: &DevicePart, includes: &str) -> String {
    let before = renamed(part).map(|name| format!("#undef {name}\n"));
    let after = renamed(part).map(|name| format!("#define {name} wp_{name}\n"));
    before.chain([includes.to_owned()]).chain(after).collect()
}

/// What goes before the unit.
pub fn prelude(part: &DevicePart) -> String {
    // After `using namespace std`, a name such as `numeric_limits` needs no prefix. One such as `array` may be anything.
    let is_unmistakable =
        |name: &str| name.contains('_') && !part.declared.contains(name) && !part.mentioned.contains("cuda");
    let in_std =
        |name: &str| part.in_std.contains(name) || part.mentioned.contains("std") && is_unmistakable(name);
    let (mut includes, mut text) = (String::new(), String::new());
    for name in &part.mentioned {
        if let Some(type_name) = row(TYPES, name).filter(|_| renamed(part).any(|it| it == name)) {
            let _ = writeln!(text, "typedef {type_name} wp_{name}; namespace std {{ using ::wp_{name}; }}");
            if part.mentioned.contains("cuda") {
                let _ = writeln!(text, "namespace cuda {{ namespace std {{ using ::wp_{name}; }} }}");
            }
            continue;
        }
        let real = |type_name| format!("typename wp_standard::real<{type_name}>::type");
        let is_own = part.declared.contains(name);
        let global = match row(TYPES, name) {
            _ if is_own => None,
            Some(type_name) => Some(format!("typedef {type_name} {name};")),
            None if lists(UNARY, name) => {
                Some(format!("template <class T> inline {} {name}(T x) {{ return {name}(double(x)); }}", real("T")))
            }
            None => lists(BINARY, name).then(|| {
                let (a, b) = (real("A"), real("B"));
                format!("template <class A, class B, class = {b}> inline {a} {name}(A a, B b) {{ return {name}(double(a), double(b)); }}")
            }),
        };
        let member = match (row(TYPES, name), row(OWN, name), borrowed_from(name)) {
            _ if !in_std(name) => None,
            (Some(type_name), ..) => Some(format!("typedef {type_name} {name};")),
            (_, Some(definition), _) => Some(definition.to_owned()),
            (.., Some(header)) => {
                let _ = writeln!(includes, "#include <cuda/std/{header}>");
                Some(format!("using ::cuda::std::{name};"))
            }
            _ => (has(name) && !lists(BUILT_IN, name)).then(|| format!("using ::{name};")),
        };
        text.extend(
            global
                .into_iter()
                .chain(member.map(|it| format!("namespace std {{ {it} }}")))
                .map(|it| it + "\n"),
        );
    }
    // The C++ headers bring these in, so many files use them unasked.
    let unasked = MACROS.iter().flat_map(|(_, macros)| macros.split(' ')).filter(|entry| {
        let name = entry.split(['=', '(']).next().unwrap_or_default();
        part.mentioned.contains(name) && !part.declared.contains(name)
    });
    [ALWAYS.to_owned(), shielded(part, &includes), text, unasked.map(definition).collect()].concat()
}
