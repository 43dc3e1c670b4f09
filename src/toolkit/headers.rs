//! A toolkit's `include`: CUDA's headers for the files that a project builds with its C or C++ compiler.
//!
//! Such a file is not ported, so macros give each CUDA name the counterpart that it has in the ports.

use super::Toolkit;
use super::wrappers::{Wrappers, driver_name, runtime_name};
use crate::driver::RENAMED_STRUCTS;
use crate::project::{handle_structs, is_wrapped};
use crate::toolchain::{self, Toolchain};
use crate::{Error, support};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use waveport_port::{Counterpart, DRIVER_ERRORS, cuda_headers, cuda_names, is_driver_function, vector_names};

/// Holds what every other header needs.
const RUNTIME: &str = "cuda_runtime_api.h";
const DRIVER: &str = "cuda.h";
/// The runtime's overloads for C++. CUDA keeps them out of these headers, where `decltype(&cudaMalloc)` therefore compiles.
const OVERLOADS: &str = "crt/runtime_overloads.h";
const WITHOUT_OVERLOADS: [&str; 3] = [RUNTIME, DRIVER, "driver_types.h"];
/// A folder of its own for the host compiler's headers that clang lacks.
pub const HOST_HEADERS: &str = "include/waveport/host";

/// How names start, and the header that declares them. The first row that fits decides.
const HOMES: &[(&[&str], &str)] = &[
    // These are for CUDA files alone.
    (&["CUB_", "CUDA_API_PER_THREAD", "cudaRound"], ""),
    (&["cublasLt", "CUBLASLT"], "cublasLt.h"),
    (&["cublas", "CUBLAS"], "cublas_v2.h"),
    (&["cufft", "CUFFT", "_CUFFT", "cudaLibXt", "cudaXt"], "cufft.h"),
    (&["curand", "CURAND", "_curand"], "curand.h"),
    (&["cusolver", "CUSOLVER"], "cusolver_common.h"),
    (&["cusparse", "CUSPARSE"], "cusparse.h"),
    (&["nvrtc", "NVRTC"], "nvrtc.h"),
    (&["nvml", "NVML"], "nvml.h"),
    (&["nvtx", "NVTX"], "nvToolsExt.h"),
    (
        &[
            "cuda",
            "make_cuda",
            "CUDART",
            "CUDA_R_",
            "CUDA_C_",
            "__CUDART",
            "__CUDA_RUNTIME",
            "__DRIVER_",
            "__VECTOR_",
        ],
        RUNTIME,
    ),
    (&["make_cu", "cuComplex", "cuFloat", "cuDouble", "cuConj", "CU_COMPLEX"], "cuComplex.h"),
    (&["cuCa", "cuCdiv", "cuCfma", "cuCimag", "cuCmul", "cuCreal", "cuCsub"], "cuComplex.h"),
    (&["__CUDA_FP16"], "cuda_fp16.h"),
    (&["__CUDA_BF16"], "cuda_bf16.h"),
    (&["cu", "CU", "__cuda_cuda_h__"], DRIVER),
];

/// How the names of headers start, and the header whose names they bring too.
const INCLUDES: &[(&str, &str)] = &[
    ("cublas", "cublas_v2.h"),
    ("cufft", "cufft.h"),
    ("curand", "curand.h"),
    ("cusolver", "cusolver_common.h"),
    ("cusolver", "cublas_v2.h"),
    ("cublas", "cuComplex.h"),
    ("cufft", "cuComplex.h"),
    ("cusparse", "cuComplex.h"),
    ("cusparse", "cusparse.h"),
    ("cublas", "cuda_fp16.h"),
    ("cublas", "cuda_bf16.h"),
    ("cusparse", "cuda_fp16.h"),
    ("cuda_bf16", "cuda_fp16.h"),
    ("cuda_fp8", "cuda_bf16.h"),
    ("cuda_fp4", "cuda_fp8.h"),
    ("nvToolsExt", "nvToolsExt.h"),
    ("nvtx3/", "nvToolsExt.h"),
    ("cudaGL", DRIVER),
    ("cudaProfiler", DRIVER),
];

/// HIP's headers must not take the compiler for nvcc. And only they may see the platform's macro, since a project may
/// test it to choose its own code for AMD.
const BEFORE_HIP: &str = r#"#pragma push_macro("__NVCC__")
#undef __NVCC__
#pragma push_macro("__HIP_PLATFORM_AMD__")
#define __HIP_PLATFORM_AMD__ 1
#ifdef __cplusplus
extern "C++" {
#endif
"#;
const AFTER_HIP: &str = r#"#ifdef __cplusplus
}
#endif
#pragma pop_macro("__HIP_PLATFORM_AMD__")
#pragma pop_macro("__NVCC__")
"#;

/// CUDA lets a call's status go unread, and has not deprecated contexts.
const WITHOUT_HIPS_WARNINGS: &str = r#"#pragma push_macro("nodiscard")
#pragma push_macro("deprecated")
#define nodiscard maybe_unused
#define deprecated(message)
#include <hip/hip_runtime_api.h>
#pragma pop_macro("deprecated")
#pragma pop_macro("nodiscard")
"#;

type Names = BTreeMap<&'static str, &'static Counterpart>;

pub fn write(toolkit: &Toolkit, toolchain: &Toolchain) -> Result<(), Error> {
    let is_for_host = |name: &str| {
        name.ends_with(".h") && !name.starts_with("thrust/") && !name.starts_with("cooperative_groups")
    };
    // The host's compiler has its own OpenMP.
    let headers: BTreeMap<_, _> =
        cuda_headers().filter(|&(name, _)| is_for_host(name) && name != "omp.h").collect();
    let mut names = BTreeMap::<_, Names>::new();
    let structs = structs();
    for (name, row) in cuda_names().filter(|(name, _)| !structs.contains_key(name)) {
        let by_start = HOMES.iter().find(|(starts, _)| starts.iter().any(|start| name.starts_with(start)));
        // The 16-bit floats have names of all sorts, but a support header in common.
        let mut supported =
            headers.iter().filter(|(_, header)| row.header.is_some() && header.replacement == row.header);
        let by_support = supported.find(|(home, _)| home.starts_with("cuda_"));
        let home = by_support.map(|(&home, _)| home).or(by_start.map(|&(_, home)| home));
        if let Some(home) = home.filter(|_| row.replacement.is_some_and(|replacement| replacement != name)) {
            names.entry(home).or_default().insert(name, row);
        }
    }
    let driver_names = names.remove(DRIVER).unwrap_or_default();
    let runtime_names = names.remove(RUNTIME).unwrap_or_default();
    for (&name, row) in headers.iter().filter(|(name, _)| ![RUNTIME, DRIVER].contains(name)) {
        let text = text(toolkit, name, row, &names.remove(name).unwrap_or_default(), "");
        toolkit.write(&format!("include/{name}"), text)?;
    }
    // waveport knows a toolkit's folder by this one, and does not port the headers in it.
    toolkit.write("include/crt/host_defines.h", "#include <host_defines.h>\n")?;
    for (name, text) in support::all() {
        toolkit.write(&format!("include/{name}"), text)?;
    }
    link_rocm(toolkit, toolchain)?;
    // These come last, since clang has to read the other headers for them.
    let wrappers = Wrappers::read(
        toolkit,
        toolchain,
        &[
            (RUNTIME, text(toolkit, RUNTIME, headers[RUNTIME], &runtime_names, "")),
            (DRIVER, text(toolkit, DRIVER, headers[DRIVER], &driver_names, "")),
        ],
    )?;
    write_driver_header(toolkit, &wrappers, headers[DRIVER], &driver_names)?;
    write_runtime_headers(toolkit, &wrappers, headers[RUNTIME], &runtime_names)?;
    link_openmp(toolkit)
}

fn write_driver_header(
    toolkit: &Toolkit,
    wrappers: &Wrappers,
    header: &Counterpart,
    names: &Names,
) -> Result<(), Error> {
    let functions = names.iter().filter(|(name, _)| is_driver_function(name.as_bytes()));
    let definitions = wrappers.for_driver(&functions.filter_map(|(_, row)| row.replacement).collect());
    let definitions = format!("#include <{DRIVER_ERRORS}>\n{definitions}");
    toolkit.write(&format!("include/{DRIVER}"), text(toolkit, DRIVER, header, names, &definitions))
}

fn write_runtime_headers(
    toolkit: &Toolkit,
    wrappers: &Wrappers,
    header: &Counterpart,
    names: &Names,
) -> Result<(), Error> {
    let functions = names.values().filter_map(|row| row.replacement).filter(|it| is_wrapped(it)).collect();
    let definitions = wrappers.for_runtime(&functions);
    toolkit.write(&format!("include/{RUNTIME}"), text(toolkit, RUNTIME, header, names, &definitions))?;
    let overloads = include_str!("files/runtime_overloads.h")
        .replace("@OVERLOADS@\n", &wrappers.runtime_overloads(&functions));
    toolkit.write(&format!("include/{OVERLOADS}"), overloads)
}

fn text(toolkit: &Toolkit, name: &str, header: &Counterpart, names: &Names, wrappers: &str) -> String {
    let mut text =
        format!("/* {name} for a C or C++ compiler. `waveport toolkit` wrote it. */\n#pragma once\n");
    let Some(replacement) = header.replacement else {
        return text
            + &format!("#error \"{name} has no HIP counterpart: {}\"\n", header.advice.unwrap_or_default());
    };
    text += "#pragma GCC system_header\n";
    // The small floats and the port of cuBLASLt are for C++ alone, but C files include them through other headers.
    let is_for_cxx = ["cuda_fp", "cuda_bf", "cublasLt"].iter().any(|start| name.starts_with(start));
    text += if is_for_cxx { "#ifdef __cplusplus\n" } else { "" };
    let mut wanted = vec![replacement];
    if name == RUNTIME {
        text += &defaults(toolkit);
        wanted.push("hip/hip_runtime.h");
    } else {
        let related = INCLUDES.iter().filter(|(start, other)| name.starts_with(start) && *other != name);
        let related = [RUNTIME].into_iter().chain(related.map(|&(_, other)| other));
        let overloads = (!WITHOUT_OVERLOADS.contains(&name)).then_some(OVERLOADS);
        text.extend(related.chain(overloads).map(|other| format!("#include <{other}>\n")));
    }
    wanted.extend(names.values().filter_map(|row| row.header).collect::<BTreeSet<_>>());
    text += BEFORE_HIP;
    if name == RUNTIME {
        text += &vector_structs();
        text += WITHOUT_HIPS_WARNINGS;
    }
    text.extend(wanted.iter().map(|header| format!("#include <{header}>\n")));
    text += wrappers;
    text += AFTER_HIP;
    for (name, replacement) in names.iter().filter_map(|(name, row)| Some((name, row.replacement?))) {
        text += &format!("#undef {name}\n");
        text += &if is_driver_function(name.as_bytes()) {
            format!("#define {name} {}\n", driver_name(replacement))
        } else if is_wrapped(replacement) {
            format!("#define {name} {}\n", runtime_name(replacement))
        } else {
            format!("#define {name} {replacement}\n")
        };
    }
    if name == RUNTIME {
        text.extend(
            vector_names().map(|name| format!("#undef {name}\n#define make_{name} make_wp_{name}\n")),
        );
        text += include_str!("files/runtime_extras.h");
    }
    text + if is_for_cxx { "#endif\n" } else { "" }
}

/// The structs that keep CUDA's names, each with the name of HIP's that gives way.
fn structs() -> BTreeMap<&'static str, &'static str> {
    handle_structs().into_iter().chain(RENAMED_STRUCTS).collect()
}

/// The plain vectors take CUDA's names too, and HIP's get others while its headers are read.
fn vector_structs() -> String {
    let before = vector_names().map(|name| format!("#define wp_{name} {name}\n"));
    let after = vector_names()
        .map(|name| format!("#undef wp_{name}\ntypedef {name} wp_{name};\n#define {name} wp_hip_{name}\n"));
    before.chain(["#include <waveport/vector_types.h>\n".to_owned()]).chain(after).collect()
}

/// What nvcc tells a CUDA file by flags.
fn defaults(toolkit: &Toolkit) -> String {
    let define = |definition: &String| format!("#define {}\n", definition.replace('=', " "));
    let mut text = format!(
        "#ifndef WP_CUDA_VERSION\n{}#endif\n",
        String::from_iter(toolkit.config.cuda_release.macros().iter().map(define))
    );
    if let Some(capability) = toolkit.config.cuda_arch {
        text += &format!("#ifndef WP_CAPABILITY\n#define WP_CAPABILITY {capability}\n#endif\n");
    }
    text.extend(structs().iter().map(|(cuda, hip)| format!("#define {hip} {cuda}\n")));
    text += &format!("#define WP_PROGRAM \"{}\"\n", toolkit.path(super::NVCC).display());
    text + "#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM\n#define HIP_API_PER_THREAD_DEFAULT_STREAM 1\n#endif\n"
}

/// A project puts only the toolkit's folder on its include path.
fn link_rocm(toolkit: &Toolkit, toolchain: &Toolchain) -> Result<(), Error> {
    let folder = toolchain.rocm.root.join("include");
    for entry in
        folder.read_dir().map_err(Error::io(&folder))?.flatten().filter(|entry| entry.path().is_dir())
    {
        let name = entry.file_name().to_string_lossy().into_owned();
        if ["hip", "roc", "rccl", "thrust"].iter().any(|start| name.starts_with(start)) {
            toolkit.link(&format!("include/{name}"), &entry.path())?;
        }
    }
    Ok(())
}

/// Programs link with GCC's OpenMP, so their CUDA files need its header.
fn link_openmp(toolkit: &Toolkit) -> Result<(), Error> {
    let printed = toolchain::run(Command::new("gcc").arg("-print-file-name=include/omp.h"));
    let printed =
        printed.map(|output| String::from_utf8_lossy(&output.bytes).into_owned()).unwrap_or_default();
    let header = Path::new(printed.trim_end());
    if header.is_absolute() { toolkit.link(&format!("{HOST_HEADERS}/omp.h"), header) } else { Ok(()) }
}
