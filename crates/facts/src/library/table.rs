//! The table of what the libraries' functions do. A function that is not listed may do anything.
//!
//! One table serves the syntax tree, which has C++ names, and the flows, which have LLVM's and the device library's
//! symbols. To teach every pass about a function, add its name to a row.

use crate::host::Memory;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Gives a value that follows from its arguments and the thread's position, and does nothing else.
    Computes,
    /// Computes too, and may read or write what its arguments point or refer to.
    UsesArguments,
    /// Reads the object that it is a method of.
    ReadsObject,
    /// Takes a destination, a source and a size.
    Copies,
    /// Takes a destination, a byte and a size.
    Fills,
    /// Only informs the compiler, so its pointers do not matter.
    Hints,
    Prints,
    Aborts,

    /// Gives the thread's lane in its warp of 32.
    LaneId,
    /// Involves other lanes of the warp or the wavefront.
    CrossesLanes,
    /// Waits for the whole block.
    Barrier,
    /// An atomic update whose order does not matter to integers.
    CommutingUpdate,
    SynchronisesGrid,
    ReadsClock,
    UsesTexture,
    UsesDeviceHeap,
    /// A part of the device library that no other row describes.
    Unknown,

    /// Stores a new buffer through its first argument.
    Allocates(Memory),
    /// Stores a new stream through its first argument.
    CreatesStream,
    /// Copies, fills or frees buffers, whose pointers it takes by value.
    ManagesBuffers,
    ReadsLastError,
    WaitsForDevice,
    WaitsForStream,
}

pub const GRID_SIZE: &str = "__ockl_get_num_groups";

/// The first row that matches counts. A `*` stands for any text. A name that matches no row is tried again without
/// its prefix (`__builtin_`, `__` or `wp_`) and its rounding mode.
const TABLE: &[(Effect, &str)] = &[
    (
        Effect::Allocates(Memory::Device),
        "hipMalloc hipMallocPitch hipMallocAsync Malloc MallocPitch MallocAsync",
    ),
    (
        Effect::Allocates(Memory::Coherent),
        "hipMallocManaged hipHostMalloc hipHostAlloc hipMallocHost MallocManaged HostMalloc HostAlloc MallocHost",
    ),
    (Effect::CreatesStream, "hipStreamCreate*"),
    (Effect::ManagesBuffers, "hipMemcpy* hipMemset* hipFree* wp_freeAsync"),
    (Effect::ReadsLastError, "hipGetLastError hipPeekAtLastError wp_getLastError wp_peekAtLastError"),
    (Effect::WaitsForDevice, "hipDeviceSynchronize"),
    (Effect::WaitsForStream, "hipStreamSynchronize"),
    (Effect::Prints, "printf fprintf puts fputs putchar fflush __ockl_*printf*"),
    (Effect::Aborts, "abort trap unreachable __assert*"),
    (Effect::LaneId, "wp_lane_id LaneId"),
    (Effect::Barrier, "__syncthreads* wp_syncthreads* __ockl_wgred_* llvm.amdgcn.s.barrier"),
    (
        Effect::CrossesLanes,
        "wp_shfl* wp_syncwarp* wp_ballot* wp_any* wp_all wp_all_sync wp_activemask \
         mma mma_quad_pairs mma_sync ldmatrix stmatrix movmatrix load_matrix_sync llvm.amdgcn.*mfma* llvm.amdgcn.wmma* \
         _ZN8waveport6detail13shuffle_lanesI* __ockl_activelane* __ockl_lane* __ockl_wf* llvm.amdgcn.ballot* \
         llvm.amdgcn.ds.*permute* llvm.amdgcn.ds.swizzle* llvm.amdgcn.fcmp* llvm.amdgcn.icmp* llvm.amdgcn.mbcnt* \
         llvm.amdgcn.*.dpp* llvm.amdgcn.permlane* llvm.amdgcn.read*lane* llvm.amdgcn.wave.* llvm.amdgcn.writelane*",
    ),
    (Effect::CommutingUpdate, "atomicAdd atomicSub atomicMin atomicMax atomicAnd atomicOr atomicXor"),
    (Effect::SynchronisesGrid, "__ockl_*grid_sync* __ockl_multi_grid* __ockl_gws* llvm.amdgcn.ds.gws*"),
    (Effect::ReadsClock, "llvm.*counter* __ockl_*counter* llvm.amdgcn.s.mem*time* llvm.amdgcn.s.sendmsg*"),
    (Effect::UsesTexture, "__ockl_image* llvm.amdgcn.image*"),
    (Effect::UsesDeviceHeap, "__ockl_dm_*"),
    (Effect::Copies, "memcpy llvm.memcpy* llvm.memmove*"),
    (Effect::Fills, "memset llvm.memset*"),
    (
        Effect::Hints,
        "llvm.amdgcn.is.* llvm.assume* llvm.experimental.noalias* llvm.invariant* llvm.lifetime* llvm.prefetch*",
    ),
    (Effect::ReadsObject, "back begin c_str data empty end front get length operator[] size"),
    (
        Effect::UsesArguments,
        "frexp frexpf modf modff nan nanf norm normf remquo remquof rnorm rnormf sincos sincosf sincospi sincospif \
         ldca ldcs ldg ldlu stcs stwb make_pair make_tuple swap tie",
    ),
    (
        Effect::Computes,
        "brev brevll bswap16 bswap32 bswap64 byte_perm clz clzll ctz ctzll dp2a_hi dp2a_lo dp4a ffs ffsll fns \
         funnelshift_* labs llabs llmax llmin mul24 mul64hi mulhi popc popcll popcount popcountll rhadd sad uhadd \
         ullmax ullmin umax umin umul24 umul64hi umulhi urhadd usad wp_v* make_hip*Complex \
         denorm_min epsilon infinity lowest quiet_NaN expect forward move raw_pointer_cast wp_getErrorName \
         wp_getErrorString hipGetErrorString \
         __ocml_* __ockl_add_sat* __ockl_bfrev* __ockl_clz* __ockl_ctz* __ockl_fdot* __ockl_get_group_id \
         __ockl_get_local_id __ockl_get_local_size __ockl_get_num_groups __ockl_mul* __ockl_popcount* __ockl_sad* \
         __ockl_sdot* __ockl_sub_sat* __ockl_udot* llvm.amdgcn.alignb* llvm.amdgcn.class* llvm.amdgcn.cos* \
         llvm.amdgcn.cvt* llvm.amdgcn.exp2* llvm.amdgcn.*dot* llvm.amdgcn.fmed3* llvm.amdgcn.fract* llvm.amdgcn.frexp* \
         llvm.amdgcn.log* llvm.amdgcn.perm* llvm.amdgcn.rcp* llvm.amdgcn.rsq* llvm.amdgcn.sad* llvm.amdgcn.sbfe* \
         llvm.amdgcn.sin* llvm.amdgcn.sqrt* llvm.amdgcn.ubfe* llvm.amdgcn.wavefrontsize* llvm.amdgcn.workitem.id*",
    ),
    (Effect::Unknown, "__ockl_* llvm.amdgcn.* llvm.set.* llvm.reset.* llvm.write_register*"),
    (Effect::Computes, "llvm.*"),
];

/// These compute. Each also comes with the ending `f`, and after the letter of a type.
const MATHEMATICS: &str = "abs acos acosh arg asin asinh atan atan2 atanh cbrt ceil clamp conj copysign cos cosh cospi \
    cyl_bessel_i0 cyl_bessel_i1 erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim fdivide finite floor fma \
    fmax fmin fmod fpclassify huge_val hypot ilogb imag inf isfinite isinf isnan isnormal j0 j1 jn ldexp lgamma \
    llrint llround log log10 log1p log2 logb lrint lround max min nearbyint nextafter norm3d norm4d \
    normcdf normcdfinv polar pow powi rcbrt real remainder rhypot rint rnorm3d rnorm4d round rsqrt \
    saturate scalbln scalbn signbit sin sinh sinpi sqrt tan tanh tgamma trunc y0 y1 yn";

/// These compute after the letter of a type, as in `__fadd_rn` and `__hadd2`.
const ARITHMETIC: &str = "add cmadd div eq equ ge geu gt gtu le leu lt ltu mul ne neg neu rcp sub";

/// What the names of conversions are made of, as in `__float2int_rn`, `__int_as_float` and `make_float4`.
const NUMBERS: &str = "bfloat16 char double float floats half halves high highs hiint hiloint int ll loint long longlong \
    low lowhigh lows short uchar uint ull ulong ulonglong ushort";

/// Whether a function stores what its second argument gives where its first points.
pub fn is_store(name: &str) -> bool {
    lists("memcpy st wp_stcg wp_stcs wp_stwb wp_stwt", name)
}

/// Whether a function gives its argument's address in another address space.
pub fn converts_address(name: &str) -> bool {
    lists("global shared wp_cvta_*", name)
}

/// What a function of the libraries does, by its name in C++ or its symbol in a flow.
pub fn effect(name: &str) -> Option<Effect> {
    const ENDINGS: [&str; 9] = ["_rn", "_rz", "_ru", "_rd", "_sat", "_relu", "_nan", "_approx", "_mask"];
    let bare =
        ["__builtin_", "__", "wp_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let bare = ENDINGS.iter().find_map(|ending| bare.strip_suffix(ending)).unwrap_or(bare);
    let row = |name: &str| Some(TABLE.iter().find(|(_, patterns)| lists(patterns, name))?.0);
    row(name).or_else(|| row(bare)).or_else(|| is_arithmetic(bare).then_some(Effect::Computes))
}

/// Whether a name matches one of some patterns, which spaces keep apart.
pub(super) fn lists(patterns: &str, name: &str) -> bool {
    patterns.split(' ').any(|pattern| matches(pattern, name))
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == name };
    let ends_alike =
        |rest: &str| (0..=rest.len()).filter_map(|at| rest.get(at..)).any(|end| matches(tail, end));
    name.strip_prefix(head).is_some_and(ends_alike)
}

/// Whether a word names a number, or a vector of them.
pub(super) fn is_number(word: &str) -> bool {
    lists(NUMBERS, word)
        || word.strip_suffix(['1', '2', '3', '4']).is_some_and(|scalar| lists(NUMBERS, scalar))
}

/// Whether a name belongs to one of the families of functions that are too large to list.
fn is_arithmetic(bare: &str) -> bool {
    let is_mathematics = |name: &str| {
        lists(MATHEMATICS, name) || name.strip_suffix('f').is_some_and(|stem| lists(MATHEMATICS, stem))
    };
    let follows_type = |letter: &&str| {
        let operations = bare.strip_prefix(letter).map(|rest| [rest, rest.trim_end_matches(['2', 'f'])]);
        operations.into_iter().flatten().any(|name| lists(ARITHMETIC, name) || is_mathematics(name))
    };
    let converts =
        |(at, joint): (usize, &str)| is_number(&bare[..at]) && is_number(&bare[at + joint.len()..]);
    is_mathematics(bare)
        || ["f", "d", "h", "h2", "hb", "hipC", "cuC"].iter().any(follows_type)
        || bare.match_indices('2').chain(bare.match_indices("_as_")).any(converts)
        || bare.strip_prefix("make_").is_some_and(|made| is_number(made.trim_start_matches("wp_")))
}

#[cfg(test)]
mod tests {
    use super::{Effect, effect};

    #[test]
    fn a_name_has_the_effect_of_its_row_or_of_its_family() {
        let cases = [
            (
                Some(Effect::Computes),
                "sqrtf erf erff __expf __fdividef wp_fadd_rn wp_fmaf_rz wp_frsqrt_rn __hadd2 h2exp2 wp_hbneu2 \
                 hipCmulf __float2half_rn __half22float2 wp_bfloat162int_rz __int_as_float make_uchar4 \
                 make_wp_float4 wp_vadd4 wp_umul24 __builtin_expect __ocml_sin_f32 llvm.fma.f32 llvm.amdgcn.perm",
            ),
            (Some(Effect::UsesArguments), "modf __sincosf wp_ldg"),
            (
                Some(Effect::CrossesLanes),
                "wp_shfl_xor_sync llvm.amdgcn.permlane16 llvm.amdgcn.update.dpp.i32",
            ),
            (Some(Effect::ReadsClock), "llvm.readcyclecounter llvm.amdgcn.s.memrealtime"),
            (Some(Effect::Unknown), "llvm.amdgcn.s.sleep __ockl_hostcall_preview"),
            (None, "__smid clock64 atomicCAS wp_ldcv wp_fence hiprand malloc make_pipeline _Z4ownsv"),
        ];
        for (expected, names) in cases {
            names.split(' ').for_each(|name| assert_eq!(effect(name), expected, "{name}"));
        }
    }
}
