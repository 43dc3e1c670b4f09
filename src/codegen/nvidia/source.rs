//! A unit as NVRTC can take it: the device part of each of the user's files, behind a stand-in for the standard library.

use super::standard;
use crate::files;
use crate::project::File;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use waveport_ir::Location;
use waveport_port::{DevicePart, PartFile, Surroundings, device_part};

/// The toolkit's headers that hold device code, by the starts of their names.
#[rustfmt::skip]
const DEVICE_HEADERS: &[&str] = &[
    "cuda_fp", "cuda_bf16", "cuda_pipeline", "cuda_awbarrier", "cuComplex.h", "math_constants.h", "mma.h",
    "cooperative_groups", "cuda/", "nv/", "cub/block/", "cub/warp/", "cub/thread/", "cub/util_ptx", "cub/util_type",
    "curand_kernel.h",
];

/// What NVRTC has built in, or what only the host needs. These are often included in quotes.
#[rustfmt::skip]
const HOST_HEADERS: &[&str] = &[
    "cuda.h", "cuda_runtime", "cuda_profiler", "cuda_gl", "device_", "vector_types.h", "vector_functions.h", "driver_",
    "builtin_types.h", "math_functions.h", "sm_", "cublas", "cufft", "curand", "cusparse", "cusolver", "cudnn", "nccl",
    "nvtx", "nvToolsExt", "cub/", "thrust/", "hip/", "stdio.h", "stdlib.h", "stdint.h", "string.h", "math.h", "float.h",
    "limits.h", "assert.h", "time.h", "omp.h", "mpi.h",
];

pub struct Source {
    pub main: Vec<u8>,
    /// Each one's name and text.
    pub headers: Vec<(String, Vec<u8>)>,
    pub kernel_templates: BTreeSet<String>,
}

/// A unit and the user's headers that it includes.
struct Unit<'a> {
    files: &'a [&'a File],
    paths: Vec<Option<PathBuf>>,
}

impl<'a> Unit<'a> {
    fn of(files: &'a [&'a File]) -> Self {
        Self { files, paths: files.iter().map(|file| file.path.canonicalize().ok()).collect() }
    }
}

impl Surroundings for Unit<'_> {
    fn resolve(&self, from: usize, spelling: &str, is_angled: bool) -> Option<usize> {
        let beside = self.files[from].path.parent();
        let search_path = self.files[0].build.include_dirs.iter().map(PathBuf::as_path);
        let mut folders = beside.filter(|_| !is_angled).into_iter().chain(search_path).chain(beside);
        folders.find_map(|folder| {
            let path = Some(folder.join(spelling).canonicalize().ok()?);
            self.paths.iter().position(|known| *known == path)
        })
    }

    fn has_standard(&self, name: &str) -> bool {
        standard::has(name)
    }
}

/// `files` are a unit and its headers, and `texts` theirs. What `instances` mention is kept too.
pub fn part(files: &[&File], texts: &[Vec<u8>], instances: &[&str]) -> DevicePart {
    let define = |define: &String| format!("#define {}\n", define.replacen('=', " ", 1));
    let roots = files[0].build.flags.defines.iter().map(define).collect::<String>() + &instances.join(" ");
    device_part(texts, &roots, &Unit::of(files))
}

/// What messages and `__FILE__` call a file. It does not depend on where the project lies.
pub fn label(file: &File) -> String {
    let name = file.path.file_name().map_or(file.output.clone(), |name| file.output.with_file_name(name));
    files::display(Path::new(&name)).replace(['"', '\\', '\n'], "_")
}

impl Source {
    /// `version` is the toolkit's, as `CUDA_VERSION` has it.
    pub fn new(files: &[&File], part: DevicePart, version: u32) -> Self {
        let mut headers = Vec::new();
        for (index, (file, PartFile { text, includes })) in files.iter().zip(&part.files).enumerate() {
            let mut text = text.clone();
            for include in includes.iter().rev() {
                let is_one_of =
                    |starts: &[&str]| starts.iter().any(|start| include.spelling.starts_with(start));
                let name = match include.file {
                    Some(index) => format!("wp_file_{index}"),
                    // It is missing, which is an error unless an `#if` leaves it out.
                    None if !include.is_angled && !is_one_of(HOST_HEADERS) && !is_one_of(DEVICE_HEADERS) => {
                        continue;
                    }
                    None => {
                        let contents = library_header(&include.spelling, &part, version);
                        let line = Location::line_starts(&text[..include.range.start]).count();
                        let placed = format!("#line {line} \"{}\"\n{contents}", label(file));
                        let name = format!("wp_library_{}", headers.len());
                        headers.push((name.clone(), standard::shielded(&part, &placed).into_bytes()));
                        name
                    }
                };
                text.splice(include.range.clone(), format!("\"{name}\"").into_bytes());
            }
            headers.push((
                format!("wp_file_{index}"),
                [format!("#line 1 \"{}\"\n", label(file)).as_bytes(), &text, b"\n"].concat(),
            ));
        }
        let force = |header: &PathBuf| {
            let spelling = header.to_string_lossy();
            match Unit::of(files).resolve(0, &spelling, false) {
                Some(index) => format!("#include \"wp_file_{index}\"\n"),
                None => standard::shielded(&part, &library_header(&spelling, &part, version)),
            }
        };
        let forced: String = files[0].build.forced_includes.iter().map(force).collect();
        let main = (standard::prelude(&part) + &forced + "#include \"wp_file_0\"\n").into_bytes();
        Self { main, headers, kernel_templates: part.kernel_templates }
    }
}

/// What device code gets from a header that is not the user's.
fn library_header(spelling: &str, part: &DevicePart, version: u32) -> String {
    #[rustfmt::skip]
    const COLLECTIVES: [(&str, &str); 15] = [
        ("BlockReduce", "block/block_reduce"), ("BlockScan", "block/block_scan"), ("BlockLoad", "block/block_load"),
        ("BlockStore", "block/block_store"), ("BlockExchange", "block/block_exchange"),
        ("BlockRadixSort", "block/block_radix_sort"), ("BlockMergeSort", "block/block_merge_sort"),
        ("BlockHistogram", "block/block_histogram"), ("BlockDiscontinuity", "block/block_discontinuity"),
        ("BlockAdjacentDifference", "block/block_adjacent_difference"), ("WarpReduce", "warp/warp_reduce"),
        ("WarpScan", "warp/warp_scan"), ("WarpMergeSort", "warp/warp_merge_sort"), ("WarpLoad", "warp/warp_load"),
        ("cub", "util_ptx"),
    ];
    match spelling {
        _ if DEVICE_HEADERS.iter().any(|start| spelling.starts_with(start)) => format!("#include <{spelling}>\n"),
        waveport_passes::fuse::HEADER => crate::support::text("waveport/fusion_body.h").unwrap_or_default().to_owned(),
        "cuda.h" => format!("#define CUDA_VERSION {version}\n{}", standard::header(spelling)),
        "cub/cub.cuh" => {
            let used = COLLECTIVES.iter().filter(|(name, _)| part.mentioned.contains(*name));
            used.map(|(_, header)| format!("#include <cub/{header}.cuh>\n")).collect()
        }
        // These include the 16-bit floats.
        "cublas_v2.h" | "cublasLt.h" | "cusparse.h" | "cudnn.h" if part.mentioned.iter().any(|it| it.contains("half")) => {
            "#include <cuda_fp16.h>\n".to_owned()
        }
        "cublas_v2.h" | "cusparse.h" | "cufft.h" if part.mentioned.iter().any(|it| it.contains("Complex")) => {
            "#include <cuComplex.h>\ntypedef cuComplex cufftComplex;\ntypedef cuDoubleComplex cufftDoubleComplex;\n".to_owned()
        }
        _ => standard::header(spelling),
    }
}
