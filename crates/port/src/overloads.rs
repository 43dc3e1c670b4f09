//! Includes the support headers that add overloads to names which HIP has too.
//!
//! A row in the tables would do so for every file that mentions the name, and these names are common. Any mention
//! counts, since a macro or a template may be what calls the function.

use super::asm::is_device_only;
use super::declarators::is_leading_keyword;
use super::port::Port;
use super::scopes::Scopes;
use super::tokens::{Lexed, Tokens};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::sync::LazyLock;

const ATOMICS: &str = "waveport/atomics.h";
const MATH: &str = "waveport/math_library.h";

/// HIP's differ on the device, in their overloads or at the edges of their domains.
const DEVICE_MATH: &str = "abs labs llabs pow powf ilogb ilogbf jn jnf yn ynf norm normf rnorm rnormf lrint lrintf llrint llrintf lround \
    lroundf llround llroundf rsqrt rcbrt exp10 sinpi cospi sincos sincospi erfcx erfinv erfcinv normcdf normcdfinv j0 j1 \
    y0 y1 cyl_bessel_i0 cyl_bessel_i0f cyl_bessel_i1 cyl_bessel_i1f \
    __finite __finitef __isinf __isinff __isnan __isnanf __signbit __signbitf";
/// HIP's can lose updates in managed and pinned memory, and its sum of floats keeps subnormal numbers.
const ATOMIC_UPDATES: &str = "atomicAdd atomicAnd atomicOr atomicXor atomicMin atomicMax atomicInc atomicDec \
    atomicAdd_system atomicAnd_system atomicOr_system atomicXor_system atomicMin_system atomicMax_system";
/// HIP has these on the device alone.
const HOST_MATH: &str = "rsqrtf rcbrtf sinpif cospif sincospif erfcxf erfinvf erfcinvf normcdff normcdfinvf";
/// On the host these take only `double`, unless `math.h` is included, as it always is by nvcc.
const STANDARD_MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 \
    fabs fdim floor fma fmax fmin fmod frexp hypot isfinite isinf isnan ldexp lgamma log log10 log1p log2 logb modf \
    nearbyint nextafter remainder remquo rint round scalbln scalbn signbit sin sinh sqrt tan tanh tgamma trunc";

#[derive(Clone, Copy)]
enum Need {
    /// The wrong overload would be taken silently, and the arguments' types are not known here.
    Always(&'static str),
    OnHost(&'static str),
    OnHostWithoutMathHeader,
    /// For a class template of the standard library's.
    Template(&'static str),
    /// For a type that one of these words would name. If it is named elsewhere, clang reports the call.
    Beside(&'static [&'static str], &'static str),
}

static NEEDS: LazyLock<FxHashMap<&'static [u8], Need>> = LazyLock::new(|| {
    let groups = [
        ("min max", Need::Always("waveport/minmax.h")),
        (DEVICE_MATH, Need::Always(MATH)),
        (HOST_MATH, Need::OnHost(MATH)),
        (STANDARD_MATH, Need::OnHostWithoutMathHeader),
        (ATOMIC_UPDATES, Need::Always(ATOMICS)),
        ("atomicCAS atomicCAS_system", Need::Beside(&["short", "ushort", "uint16_t"], ATOMICS)),
        ("divides modulus", Need::Template("waveport/division_functors.h")),
        ("__ldg", Need::Beside(&["ushort4"], "waveport/memory.h")),
    ];
    let names =
        |(names, need): (&'static str, Need)| names.split(' ').map(move |name| (name.as_bytes(), need));
    groups.into_iter().flat_map(names).collect()
});

/// Whether a name may mean the function of the global namespace.
fn may_be_global(tokens: Tokens<'_>, index: usize, need: Need) -> bool {
    let previous = index.wrapping_sub(1);
    match tokens.word(previous) {
        b"." | b"->" | b"define" => false,
        // clang puts HIP's math functions into `std` too.
        b"::" if tokens.before(previous) == b"std" => matches!(need, Need::Always(MATH)),
        b"::" => {
            let qualifier = index.wrapping_sub(2);
            !tokens.touches_next(qualifier)
                || !tokens.is_identifier(qualifier) && tokens.word(qualifier) != b">"
        }
        // After a type, the name is being declared.
        word if tokens.is_identifier(previous) && tokens.word(0) != b"define" => {
            tokens.after(index) == b"(" || is_leading_keyword(word)
        }
        _ => !matches!(tokens.after(index), b"=" | b"[" | b"."),
    }
}

pub fn require(name: &str, lexed: &Lexed<'_>, scopes: &Scopes<'_>, port: &mut Port<'_>) {
    super::dialect::complete_calls_for_c(name, lexed, port);
    let code = lexed.code();
    let known = RefCell::new(FxHashMap::default());
    let mentions = |wanted: &'static [&'static str]| {
        let is_wanted = |word: &[u8]| wanted.iter().any(|it| it.as_bytes() == word);
        let search = || lexed.candidates(is_wanted).any(|(tokens, index)| is_wanted(tokens.word(index)));
        *known.borrow_mut().entry(wanted).or_insert_with(search)
    };
    let has_math_header = lexed.directives.iter().any(|directive| {
        directive.position == 0
            && !directive.is_conditional
            && lexed.tokens_of(directive).word(1) == b"<math.h>"
    });
    // Only nvcc has these overloads. A file that may be for the host's compiler leaves them to the CUDA unit.
    let is_for_nvcc =
        || name.ends_with(".cu") || name.ends_with(".cuh") || mentions(&["__global__", "__device__"]);
    for (tokens, index) in lexed.candidates(|word| NEEDS.contains_key(word)) {
        let is_code = std::ptr::eq(tokens.list, code.list);
        let Some(&need) = NEEDS.get(tokens.word(index)) else { continue };
        let is_on_device = || is_code && is_device_only(code, scopes, index);
        let header = match need {
            Need::Template(header) if tokens.after(index) == b"<" => header,
            _ if !may_be_global(tokens, index, need) => continue,
            Need::Always(header) => header,
            Need::OnHost(header) if !is_on_device() => header,
            Need::OnHostWithoutMathHeader if !has_math_header && !is_on_device() => MATH,
            Need::Beside(types, header) if mentions(types) => header,
            _ => continue,
        };
        // atomics.h needs HIP's compiler, and so cannot stand in a header that the host's may read.
        if is_for_nvcc() && !matches!(need, Need::Always(ATOMICS)) {
            port.require(header);
        } else {
            port.require_in_unit(header);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{ATOMICS, MATH};
    use crate::FilePort;

    const MINMAX: &str = "waveport/minmax.h";

    /// What a CUDA unit with this text includes.
    fn headers(text: &str) -> Vec<&'static str> {
        let port = FilePort::find("a.cu", text.as_bytes(), &Default::default());
        port.headers.union(&port.unit_headers).copied().collect()
    }

    #[test]
    fn any_mention_that_may_become_a_call_includes_the_overloads() {
        assert_eq!(headers("float f() { return ::min(a, b); }"), [MINMAX]);
        assert_eq!(headers("void f() { FOLD(max, a, b); }"), [MINMAX]);
        assert_eq!(headers("#define OP max\n"), [MINMAX]);
        assert_eq!(headers("#ifdef _WIN32\n#define max(a, b) a\n#endif\nint x = max(1, 2);"), [MINMAX]);
        assert_eq!(headers("float f() { return rsqrtf(a); }"), [MATH]);
        assert_eq!(headers("float f() { return sqrt(a); }"), [MATH]);
        assert_eq!(headers("__device__ float f() { return std::pow(a, 2); }"), [MATH]);
        assert_eq!(headers("void f(float2 *p) { atomicAdd(p, v); }"), [ATOMICS]);
    }

    #[test]
    fn names_that_plainly_need_no_overload_include_none() {
        assert_eq!(
            headers("__device__ void f(int min) { y0 = sqrt(rsqrtf(std::min(a, b.max(c)))); }"),
            [""; 0]
        );
        assert_eq!(headers("#include <math.h>\nfloat f() { return sqrt(a) + std::exp(a); }"), [""; 0]);
    }

    #[test]
    fn a_file_that_may_be_for_the_host_leaves_the_overloads_to_its_unit() {
        let port = FilePort::find("a.h", b"float f() { return min(a, b); }", &Default::default());
        assert!(port.headers.is_empty() && port.unit_headers.contains(MINMAX));
    }
}
