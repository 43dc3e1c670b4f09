//! A toolkit's `lib64`. Each of CUDA's libraries is a linker script that names what stands in for it.

use super::{NVCC, Toolkit};
use crate::settings::Device;
use crate::toolchain::{self, Toolchain, joined};
use crate::{Error, files, support};
use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use waveport_sim::host::{entry_point, is_hip_function};

struct Library {
    /// As `-l` names them.
    cuda_names: &'static [&'static str],
    rocm_name: &'static str,
    /// How the names of its functions start. Empty for the runtime, which has all that no other has.
    prefix: &'static str,
}

/// The port of cuBLASLt calls it beside hipBLAS, where it is installed.
const HIPBLASLT: Library = Library { cuda_names: &[], rocm_name: "hipblaslt", prefix: "hipblasLt" };

const LIBRARIES: &[Library] = &[
    Library {
        cuda_names: &["cudart", "cuda", "cudadevrt", "culibos", "nvToolsExt", "nvrtc", "curand", "nvidia-ml"],
        rocm_name: "amdhip64",
        prefix: "",
    },
    Library { cuda_names: &["cublas", "cublasLt"], rocm_name: "hipblas", prefix: "hipblas" },
    HIPBLASLT,
    Library { cuda_names: &["cufft"], rocm_name: "hipfft", prefix: "hipfft" },
    Library { cuda_names: &["cusolver"], rocm_name: "hipsolver", prefix: "hipsolver" },
    Library { cuda_names: &["cusparse"], rocm_name: "hipsparse", prefix: "hipsparse" },
    Library { cuda_names: &["nccl"], rocm_name: "rccl", prefix: "nccl" },
];

/// Holds the stubs under ROCm's own names. The linker looks for those when a program uses a project's shared library.
pub const STUBS: &str = "lib64/rocm-stubs";

/// What clang's start-up code calls. No header declares these.
const REGISTRATION: &str = "__hipRegisterFatBinary() __hipUnregisterFatBinary() __hipRegisterFunction() \
    __hipRegisterVar() __hipRegisterManagedVar() __hipRegisterSurface() __hipRegisterTexture()";
const API_HEADERS: [&str; 6] = [
    "hip/hip_runtime_api.h",
    "hip/amd_detail/amd_hip_runtime_pt_api.h",
    "hip/amd_detail/amd_channel_descriptor.h",
    "hip/hip_ext.h",
    "hip/hip_gl_interop.h",
    "hipblas/hipblas.h",
];

pub fn write(toolkit: &Toolkit, toolchain: &Toolchain) -> Result<(), Error> {
    // They would hide a ROCm that has been installed since.
    if toolkit.path(STUBS).exists() && rocm_folder(toolchain).is_some() {
        fs::remove_dir_all(toolkit.path(STUBS)).map_err(Error::io(&toolkit.path(STUBS)))?;
    }
    let (builder, functions) = (Builder { toolkit, toolchain }, functions(toolchain));
    let openmp = builder.build("libwaveport-openmp.so", None, include_str!("files/openmp.c"), &["-lgomp"])?;
    let cpu_runtime =
        (toolkit.config.device == Device::Cpu).then(|| builder.cpu_runtime(&functions)).transpose()?;
    let stand_in = |library| {
        cpu_runtime.clone().map_or_else(|| builder.of_rocm(library, &functions), |own| Ok(Some(own)))
    };
    let (random, hipblaslt) = (builder.random_for_c()?, stand_in(&HIPBLASLT)?);
    for library in LIBRARIES {
        let stand_in = stand_in(library)?;
        if stand_in.is_none() && library.prefix.is_empty() {
            let part = format!("libamdhip64.so in {}", toolchain.rocm.root.display());
            return Err(Error::MissingTool { part, install: "waveport setup".to_owned() });
        }
        for name in library.cuda_names {
            let further = match *name {
                "curand" => Some(&random),
                "cublasLt" => hipblaslt.as_ref(),
                _ => None,
            };
            let optional: String =
                further.into_iter().chain([&openmp]).map(|path| format!("\"{}\" ", path.display())).collect();
            // The objects of CUDA files are C++, even where a project links them as C.
            let script = stand_in
                .as_ref()
                .map(|path| format!("INPUT(\"{}\" AS_NEEDED({optional}-lstdc++ -lm))\n", path.display()));
            for file in [".so", ".a", "_static.a"].map(|ending| format!("lib64/lib{name}{ending}")) {
                match &script {
                    Some(script) => toolkit.write(&file, script)?,
                    None => drop(fs::remove_file(toolkit.path(&file))),
                }
            }
        }
    }
    toolkit.link("lib64/stubs", Path::new("."))?;
    toolkit.link("lib", Path::new("lib64"))
}

/// The folder that holds ROCm's libraries, unless only their headers are installed.
pub fn rocm_folder(toolchain: &Toolchain) -> Option<PathBuf> {
    rocm_link(toolchain, "amdhip64").filter(|path| path.exists())?.parent().map(Path::to_owned)
}

/// The name by which the linker finds one of ROCm's libraries. It may be a link that leads nowhere.
fn rocm_link(toolchain: &Toolchain, name: &str) -> Option<PathBuf> {
    let place = |folder| toolchain.rocm.root.join(folder).join(format!("lib{name}.so"));
    ["lib", "lib64", "lib/x86_64-linux-gnu"]
        .map(place)
        .into_iter()
        .find(|path| path.symlink_metadata().is_ok())
}

/// Every function of ROCm's that a port can call. Names that are none, such as those of types, do no harm.
fn functions(toolchain: &Toolchain) -> BTreeSet<String> {
    let declarations = API_HEADERS
        .iter()
        .filter_map(|name| fs::read_to_string(toolchain.rocm.root.join("include").join(name)).ok());
    let own = support::all().map(|(_, text)| text).chain([REGISTRATION]).map(str::to_owned);
    let replacements = waveport_port::cuda_names().filter_map(|(_, row)| row.replacement);
    let mut names: BTreeSet<_> =
        replacements.filter(|name| is_hip_function(name)).map(str::to_owned).collect();
    for text in declarations.chain(own) {
        for piece in text.split_inclusive(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_') {
            let word =
                piece.trim_end_matches(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            // A macro may give a function the name that is linked, as `hipGetDevicePropertiesR0600`.
            let may_be_function = piece.ends_with(['(', ')', '\n']) || entry_point_exists(word);
            if is_hip_function(word) && may_be_function {
                names.insert(word.to_owned());
            }
        }
    }
    // `waveport/nvtx.h` calls these only if some library has them.
    names.retain(|name| !name.starts_with("roctx"));
    // Launches on a default stream for each thread call functions with this ending.
    let per_thread: Vec<_> =
        names.iter().filter(|name| entry_point_exists(name)).map(|name| format!("{name}_spt")).collect();
    names.into_iter().chain(per_thread).collect()
}

fn entry_point_exists(name: &str) -> bool {
    is_hip_function(name) && entry_point(name).is_some()
}

struct Builder<'a> {
    toolkit: &'a Toolkit,
    toolchain: &'a Toolchain,
}

impl Builder<'_> {
    fn cpu_runtime(&self, functions: &BTreeSet<String>) -> Result<PathBuf, Error> {
        let (program, target) = (self.toolkit.path(NVCC), self.toolkit.config.targets[0]);
        let mut source =
            format!("#define WP_PROGRAM \"{}\"\n#define WP_TARGET \"{target}\"\n", program.display());
        source += include_str!("files/cpu_runtime.c");
        source.extend(functions.iter().map(|name| format!("ENTRY({name})\n")));
        self.build("libwaveport-cpu.so", None, &source, &["-fno-builtin", "-ldl"])
    }

    fn random_for_c(&self) -> Result<PathBuf, Error> {
        // The headers' digest is there so that the library is built again when they change.
        let texts = support::closure([support::RANDOM_FOR_C]).into_iter().filter_map(support::text);
        let source = format!(
            "#include <{}>\n// {}\n",
            support::RANDOM_FOR_C,
            blake3::hash(String::from_iter(texts).as_bytes())
        );
        let include = format!("-I{}", self.toolkit.path("include").display());
        let flags = ["-xc++", "-D__HIP_PLATFORM_AMD__", &include, "-lstdc++", "-lm"];
        self.build("libwaveport-curand.so", None, &source, &flags)
    }

    /// Where only ROCm's headers are installed, executables link with a stub, and run on a machine that has the rest.
    fn of_rocm(&self, library: &Library, functions: &BTreeSet<String>) -> Result<Option<PathBuf>, Error> {
        let link = rocm_link(self.toolchain, library.rocm_name);
        let Some(dangling) = link.as_ref().filter(|link| !link.exists()) else { return Ok(link) };
        let soname = fs::read_link(dangling).map_err(Error::io(dangling))?;
        let owner = |name: &str| {
            LIBRARIES.iter().rfind(|other| name.starts_with(other.prefix)).map(|other| other.rocm_name)
        };
        let own = functions.iter().filter(|name| owner(name) == Some(library.rocm_name));
        let source: String = own
            .map(|name| format!("__asm__(\".globl {name}\\n.type {name}, @function\\n{name}: ud2\");\n"))
            .collect();
        let stub =
            self.build(&format!("libwaveport-{}-stub.so", library.rocm_name), Some(&soname), &source, &[])?;
        self.toolkit.link(&format!("{STUBS}/{}", soname.file_name().unwrap_or_default().display()), &stub)?;
        Ok(Some(stub))
    }

    /// Without a `soname`, programs record the library's path, and so find it with nothing in their environment.
    fn build(
        &self,
        name: &str,
        soname: Option<&Path>,
        source: &str,
        flags: &[&str],
    ) -> Result<PathBuf, Error> {
        let (name, stamp) = (format!("lib64/{name}"), format!("lib64/.{name}.key"));
        let path = self.toolkit.path(&name);
        let key = blake3::hash(format!("{path:?}{soname:?}{flags:?}{source}").as_bytes());
        if path.exists() && fs::read(self.toolkit.path(&stamp)).is_ok_and(|old| old == key.as_bytes()) {
            return Ok(path);
        }
        let scratch = files::scratch_folder()?;
        let file = scratch.path().join("library.c");
        files::write(&file, source.as_bytes()).map_err(Error::io(&file))?;
        self.toolkit.replace(&name, |output| {
            let mut clang = Command::new(&self.toolchain.clang);
            clang
                .args(["--driver-mode=gcc", "-shared", "-fPIC", "-O1", "-w"])
                .arg(joined("--ld-path=", &self.toolchain.lld));
            clang.arg("-Xlinker").arg(joined("-soname=", soname.unwrap_or(&path)));
            toolchain::run(clang.args(flags).arg(&file).arg("-o").arg(output))
                .map(drop)
                .map_err(io::Error::other)
        })?;
        self.toolkit.write(&stamp, key.as_bytes())?;
        Ok(path)
    }
}
