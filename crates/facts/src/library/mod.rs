//! The part of the library that computes on one thread's own values. The tree has none of the library's code, so
//! whatever is not listed here may involve other threads, or tell threads apart.

pub mod symbols;

use crate::Program;
use waveport_ir::syntax::{Kind, NodeId, TypeId, TypeKind};

/// Each also with the ending `f`.
const MATHEMATICS: &str = "abs acos acosh arg asin asinh atan atan2 atanh cbrt ceil clamp conj copysign cos cosh cospi \
    cyl_bessel_i0 cyl_bessel_i1 erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim fdivide finite floor fma \
    fmax fmin fmod fpclassify frexp huge_val hypot ilogb imag inf isfinite isinf isnan isnormal j0 j1 jn ldexp lgamma \
    llrint llround log log10 log1p log2 logb lrint lround max min modf nan nearbyint nextafter norm norm3d norm4d \
    normcdf normcdfinv polar pow powi rcbrt real remainder remquo rhypot rint rnorm rnorm3d rnorm4d round rsqrt \
    saturate scalbln scalbn signbit sin sincos sincospi sinh sinpi sqrt tan tanh tgamma trunc y0 y1 yn";

/// Each also after the letter of a type, as in `__fadd_rn` and `__hadd2`.
const ARITHMETIC: &str = "add cmadd div eq equ ge geu gt gtu le leu lt ltu mul ne neg neu rcp sub";

const INTEGERS: &str = "brev brevll bswap16 bswap32 bswap64 byte_perm clz clzll ctz ctzll dp2a_hi dp2a_lo dp4a ffs ffsll \
    fns funnelshift_l funnelshift_lc funnelshift_r funnelshift_rc labs llabs llmax llmin mul24 mul64hi mulhi popc \
    popcll popcount popcountll rhadd sad uhadd ullmax ullmin umax umin umul24 umul64hi umulhi urhadd usad";

const UTILITIES: &str = "abort assert_fail back begin data denorm_min end epsilon expect forward front get infinity ldca \
    ldcs ldg ldlu lowest make_pair make_tuple memcpy memset move quiet_NaN size stcs stwb swap tie trap unreachable";

/// What the names of conversions are made of, as in `__float2int_rn`, `__int_as_float` and `make_float4`.
const NUMBERS: &str = "bfloat16 char double float floats half halves high highs hiint hiloint int ll loint long longlong \
    low lowhigh lows short uchar uint ull ulong ulonglong ushort";

/// The words of the types whose objects are plain values, and of the classes whose static members are.
const VALUES: &str = "_Bool _Complex _Float16 __bf16 __half __half2 __half2_raw __half_raw __hip_bfloat16 __hip_bfloat162 \
    __hip_bfloat162_raw __hip_bfloat16_raw __int128 __restrict HIP_vector_base HIP_vector_type array auto bool char \
    complex const dim3 double float initializer_list int long nullptr_t numeric_limits pair parameter short signed std \
    thrust tuple type typename unsigned void volatile wp_cuda";

/// These only tell of types, and those are judged where they are named.
const TRAITS: &str =
    "conditional enable_if is_arithmetic is_floating_point is_integral is_same is_signed is_unsigned";

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// A number, or a vector of them.
fn is_number(word: &str) -> bool {
    has(NUMBERS, word) || word.strip_suffix(['1', '2', '3', '4']).is_some_and(|it| has(NUMBERS, it))
}

fn is_value(word: &str) -> bool {
    has(VALUES, word) || word.strip_prefix("wp_").is_some_and(is_number) || word.starts_with("__hip_builtin_")
}

/// Operators are among these, since the types of their operands are judged.
fn computes(name: &str) -> bool {
    const ENDINGS: [&str; 9] = ["_rn", "_rz", "_ru", "_rd", "_sat", "_relu", "_nan", "_approx", "_mask"];
    let bare = ["__builtin_", "__", "wp_"].iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name);
    let bare = ENDINGS.iter().find_map(|it| bare.strip_suffix(it)).unwrap_or(bare);
    let is_mathematics =
        |it: &str| has(MATHEMATICS, it) || it.strip_suffix('f').is_some_and(|it| has(MATHEMATICS, it));
    let is_typed = |letter: &&str| {
        let operation = bare.strip_prefix(letter).map(|it| [it, it.trim_end_matches(['2', 'f'])]);
        operation.into_iter().flatten().any(|it| has(ARITHMETIC, it) || is_mathematics(it))
    };
    let converts =
        |(at, joint): (usize, &str)| is_number(&bare[..at]) && is_number(&bare[at + joint.len()..]);
    let is_operator = name.strip_prefix("operator").is_some_and(|it| {
        !it.starts_with(|it: char| it == '_' || it.is_alphanumeric())
            && !it.contains("new")
            && !it.contains("delete")
    });
    is_operator
        || is_value(name.split('<').next().unwrap_or(name))
        || is_mathematics(bare)
        || has(INTEGERS, bare)
        || has(UTILITIES, bare)
        || ["f", "d", "h", "h2", "hb", "hipC"].iter().any(is_typed)
        || bare.match_indices('2').chain(bare.match_indices("_as_")).any(converts)
        || bare.strip_prefix("make_").is_some_and(|it| is_number(it.trim_start_matches("wp_")))
        || name.starts_with("make_hip") && name.ends_with("Complex")
        // The SIMD functions.
        || name.starts_with("wp_v")
}

impl Program<'_> {
    /// Whether a node leaves other threads alone, as a call of `sqrtf` does. The user's own functions are judged by
    /// their bodies, and [`Reach::opaque`](crate::device::Reach::opaque) has the calls whose callee is not known.
    pub fn is_solitary(&self, node: NodeId) -> bool {
        let syntax = self.syntax;
        let is_open = syntax.type_of(node).kind == TypeKind::Other;
        match syntax[node].kind {
            // In a template, an operator on such a type is no call in the tree.
            Kind::Variable | Kind::Parameter | Kind::Field => {
                !is_open || self.is_plain_value(syntax[node].ty)
            }
            Kind::Reference => syntax[node].declaration.is_none_or(|it| {
                let is_template = syntax[it].kind == Kind::Record && is_open;
                syntax[it].is_users
                    || !is_template
                    || is_value(&syntax[it].name)
                    || has(TRAITS, &syntax[it].name)
            }),
            Kind::Call { .. } => self.is_solitary_call(node) && !self.is_ptx(node),
            _ => true,
        }
    }

    fn is_solitary_call(&self, call: NodeId) -> bool {
        let syntax = self.syntax;
        let library: Vec<_> = self.callees(call).into_iter().filter(|&it| !syntax[it].is_users).collect();
        // The object of a member, or the classes that qualify a static one.
        let owners =
            syntax[call].children.iter().take(1).flat_map(|&it| &syntax[syntax.stripped(it)].children);
        let owners = owners.filter(|&&it| syntax[it].kind != Kind::Candidate);
        let mut values = syntax.arguments(call).iter().chain(owners).chain([&call]);
        library.is_empty()
            || library.iter().all(|&it| computes(&syntax[it].name))
                && values.all(|&it| self.is_plain_value(syntax[it].ty))
    }

    /// For messages about a node that is not solitary.
    pub fn use_of_library(&self, node: NodeId) -> String {
        match self.syntax[node].kind {
            Kind::Call { .. } => format!("calls `{}`", self.callee_name(node)),
            _ => format!("uses `{}`", self.syntax.name(node)),
        }
    }

    /// Whether a type names no class of the library's but those that are only data.
    fn is_plain_value(&self, ty: TypeId) -> bool {
        let (syntax, name) = (self.syntax, &self.syntax[ty].name);
        let is_users = |word: &str| {
            let kinds = [Kind::Record, Kind::Namespace, Kind::TemplateParameter, Kind::OtherDeclaration];
            self.named(word).iter().any(|&it| kinds.contains(&syntax[it].kind))
        };
        // Brackets hold the place of a lambda or an unnamed type, and one such as `<dependent type>` has no name.
        let outside = name.split('(').map(|it| it.rsplit(')').next().unwrap_or(it));
        let words = outside.flat_map(|it| it.split(|it: char| it != '_' && !it.is_alphanumeric()));
        let mut names = words.filter(|it| it.starts_with(|it: char| !it.is_ascii_digit()));
        match syntax[ty].kind {
            TypeKind::Pointer(inner) | TypeKind::Reference(inner) | TypeKind::Array(inner, _) => {
                self.is_plain_value(inner)
            }
            TypeKind::Record { .. } | TypeKind::Other => {
                name.starts_with('<') || names.all(|it| is_value(it) || is_users(it))
            }
            _ => true,
        }
    }

    /// What was inline PTX can name special registers, and order memory.
    fn is_ptx(&self, call: NodeId) -> bool {
        self.syntax[call].span.as_ref().is_some_and(|span| self.text.expansion(span).contains("wp_ptx"))
    }
}

#[cfg(test)]
mod tests {
    use super::computes;

    #[test]
    fn a_function_that_is_not_listed_may_involve_other_threads() {
        let own = "sqrtf erf erff __expf modf __fdividef wp_fadd_rn wp_fmaf_rz wp_frsqrt_rn __hadd2 h2exp2 wp_hbneu2 \
            hipCmulf __float2half_rn __half22float2 wp_bfloat162int_rz __int_as_float make_uchar4 make_wp_float4 \
            wp_vadd4 wp_umul24 __builtin_expect __half operator+= operator()";
        let others = "__syncthreads __lane_id __smid clock64 __builtin_readcyclecounter atomicAdd wp_ldcv wp_fence \
            wp_cvta_global_to_generic wp_shfl_xor_sync hiprand malloc make_pipeline operators yet_to_come";
        assert_eq!(own.split(' ').find(|it| !computes(it)), None);
        assert_eq!(others.split(' ').find(|it| computes(it)), None);
    }
}
