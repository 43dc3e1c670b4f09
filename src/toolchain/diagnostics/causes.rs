//! The errors of clang and LLVM whose cause in the CUDA is known.

use waveport_ir::FindingId::{self, *};

const LAUNCH_FROM_HOST: &str = "device code can launch a kernel by its name, outside macros and __host__ __device__ functions, \
                                and cannot wait for it: put what has to follow into a tail launch";

pub const CRASH_ADVICE: &str = "split any expression of thousands of terms, which overflows the compiler's stack; \
                                if there is none, please report this with the file";

/// The pieces that a message holds, its cause, and the advice. The first row that fits decides.
const CAUSES: &[(&[&str], FindingId, &str)] = &[
    (&[" crashed on this file"], CompilerCrash, CRASH_ADVICE),
    (&[" ran out of memory on this file"], LimitExceeded, "allow waveport more memory"),
    (&["'hipblas/", "' file not found"], MissingHeader, "install ROCm's package hipblas-dev"),
    (&["'hipcub/", "' file not found"], MissingHeader, "install ROCm's package hipcub-dev"),
    (&["'hipsolver/", "' file not found"], MissingHeader, "install ROCm's package hipsolver-dev"),
    (&["'hipsparse/", "' file not found"], MissingHeader, "install ROCm's package hipsparse-dev"),
    (&["'rccl/", "' file not found"], MissingHeader, "install ROCm's package rccl-dev"),
    (&["undeclared identifier 'hipfftXt"], MissingHeader, "install ROCm's package hipfft-dev"),
    (&["'omp.h' file not found"], MissingHeader, "install clang's OpenMP, which Debian calls libomp-22-dev"),
    (&["' file not found"], MissingHeader, "give the folder that holds it with -I"),
    (&["device-side kernel call"], DeviceSideLaunch, LAUNCH_FROM_HOST),
    (&["reference to __global__ function"], DeviceSideLaunch, LAUNCH_FROM_HOST),
    (&["call to 'hip", "call to __host__ function from"], DeviceSideLaunch, LAUNCH_FROM_HOST),
    (&["reference to __host__ function 'hip"], DeviceSideLaunch, LAUNCH_FROM_HOST),
    (
        &["The image/texture API not supported"],
        UnsupportedTexture,
        "gfx942 and gfx950 have no texture units: write CUDA's functions, which are ported, in place of HIP's",
    ),
    (
        &["initialization is not supported for __shared__"],
        CompileError,
        "nvcc skips the constructor and clang will not: write the declaration without a macro or an initialiser",
    ),
    (
        &["cannot overload __"],
        CompileError,
        "give every declaration of the function the same __host__ and __device__ as its definition",
    ),
    (
        &["out-of-line definition of"],
        CompileError,
        "clang needs the definition to repeat the __host__ and __device__ of the declaration",
    ),
    (
        &["reference to __host__ function", "in __host__ __device__ function"],
        CompileError,
        "nvcc only warns of this: put the call under #ifndef __CUDA_ARCH__",
    ),
    (
        &["reference to '", "' is ambiguous", "name lookup is 'std::"],
        CompileError,
        "HIP's headers declare more of `std` than CUDA's, and `using namespace std` makes this name clash with \
         yours: rename yours, or put `::` before it",
    ),
    (&["tiles of more than 32 threads"], UnsupportedApi, "use tiles of 32, or the whole block"),
    (&["local memory (", "exceeds limit"], SharedMemoryLimit, "use smaller tiles"),
];

/// The message and the advice for an error that is one of many which a fault of the installed libraries gives.
/// With one message, they become one finding.
pub fn library_fault(message: &str) -> Option<(&'static str, &'static str)> {
    ["128-bit atomics not implemented", "'ROCPRIM_ATOMIC_"]
        .iter()
        .any(|piece| message.contains(piece))
        .then_some((
            "the CUB and Thrust of this ROCm do not build for the target",
            "those of ROCm 6.4 lack gfx950: use ROCm 7, or another --arch",
        ))
}

pub fn recognise(message: &str) -> Option<(FindingId, &'static str)> {
    let fitting = CAUSES.iter().find(|(pieces, ..)| pieces.iter().all(|piece| message.contains(piece)));
    fitting.map(|&(_, id, advice)| (id, advice))
}
