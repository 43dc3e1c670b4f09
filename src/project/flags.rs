//! The compiler options that can differ from one translation unit to the next.

use crate::cuda_release::DEFAULT_CAPABILITY;
use crate::{CudaRelease, Options};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use waveport_ir::EditSet;
use waveport_port::FilePort;

/// How the user's own build compiles a unit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Build {
    pub flags: UnitFlags,
    pub include_dirs: Vec<PathBuf>,
    /// Searched first, and only for a name in quotes.
    pub quote_dirs: Vec<PathBuf>,
    /// Headers that are read before the file's own text.
    pub forced_includes: Vec<PathBuf>,
    /// Whether the file is CUDA whatever its ending.
    pub is_cuda: bool,
    /// Whether it is linked with files that the run does not see. All must then agree on the form of each vector type.
    pub is_linked_unseen: bool,
    /// Whether the toolkit compiles it. Its port is then built with these options alone, and any file may call it.
    pub is_for_toolkit: bool,
    /// Whether other runs port other files of its program into the same folder.
    pub is_merged: bool,
}

impl Build {
    pub fn of(options: &Options) -> Self {
        let flags = UnitFlags {
            standard: options.standard.clone(),
            defines: options.defines.clone(),
            fmad: options.fmad,
            capability: options.cuda_arch,
            release: options.cuda_release,
            is_relocatable: options.is_relocatable,
            language: if options.command.is_some() { handle_macros() } else { Vec::new() },
            ..UnitFlags::default()
        };
        Self {
            flags,
            include_dirs: options.include_dirs.clone(),
            is_linked_unseen: options.command.is_some(),
            is_for_toolkit: options.command.as_ref().is_some_and(|words| !words.is_empty()),
            is_merged: options.merge,
            ..Self::default()
        }
    }
}

/// The structs behind CUDA's handles, each with HIP's name for it. Projects declare them by themselves, to keep CUDA's
/// headers out of their own, so in files that are built apart HIP's structs take CUDA's names.
pub fn handle_structs() -> BTreeMap<&'static str, &'static str> {
    let rows = waveport_port::cuda_names().filter_map(|(name, row)| Some((name, row.replacement?)));
    rows.filter(|(name, replacement)| {
        name.ends_with("_st") && replacement.starts_with("ihip") || *name == "cudaGraphicsResource"
    })
    .collect()
}

fn handle_macros() -> Vec<String> {
    handle_structs().iter().map(|(cuda, hip)| format!("-D{hip}={cuda}")).collect()
}

/// The options that reach the compiler. The include path is not among them: the port's layout replaces it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnitFlags {
    pub standard: String,
    /// As `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub fmad: bool,
    /// Whether it reads memory as several types in a way that no repair could mark.
    pub has_unmarked_aliases: bool,
    /// The compute capability that it is told of, times ten.
    pub capability: Option<u32>,
    pub release: CudaRelease,
    pub math: Math,
    /// Whether its device code is linked with that of other files.
    pub is_relocatable: bool,
    /// clang's flags that change the meaning of host and device code alike.
    pub language: Vec<String>,
    /// Those for the host's code alone.
    pub host: Vec<String>,
}

/// The accuracy that device code gives up in single precision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Math {
    pub flushes_subnormals: bool,
    pub approximates_division: bool,
    pub approximates_roots: bool,
    /// Whether `sinf` means `__sinf`, and so on.
    pub uses_intrinsics: bool,
}

const RELOCATABLE: &str = "-fgpu-rdc";
pub const PER_THREAD_STREAM: &str = "-fgpu-default-stream=per-thread";

impl UnitFlags {
    /// What they stand for in any build of a port that has device code.
    pub fn arguments(&self) -> Vec<String> {
        let mut arguments = self.common_arguments(false);
        arguments.extend(self.device_arguments().chain(self.is_relocatable.then(|| RELOCATABLE.to_owned())));
        arguments.extend(self.host.iter().flat_map(|flag| ["-Xarch_host".to_owned(), flag.clone()]));
        arguments
    }

    /// The same for a C or C++ file.
    pub fn arguments_for_host_file(&self, is_c: bool) -> Vec<String> {
        [self.common_arguments(is_c), self.host.clone()].concat()
    }

    /// For waveport's own builds. Relocatable code renames `static` kernels, so the stages compile it as any other.
    pub fn arguments_for_both_sides(&self) -> Vec<String> {
        let mut arguments = self.common_arguments(false);
        arguments
            .extend(self.device_arguments().chain(self.is_relocatable.then(|| "-D__CLANG_RDC__".to_owned())));
        arguments
    }

    /// For the build that follows the stages, whose relocatable code is in fact linked.
    pub fn prepare_for_device_link(&mut self) {
        if self.is_relocatable {
            self.language.extend([RELOCATABLE, "--no-offload-new-driver"].map(String::from));
        }
    }

    fn common_arguments(&self, is_c: bool) -> Vec<String> {
        let standard = (self.standard.contains("++") != is_c).then(|| format!("-std={}", self.standard));
        let contraction = (!self.fmad).then(|| "-ffp-contract=off".to_owned());
        let defines =
            self.defines.iter().cloned().chain(self.version_macros()).map(|define| format!("-D{define}"));
        let aliasing = self.has_unmarked_aliases.then(|| "-fno-strict-aliasing".to_owned());
        standard
            .into_iter()
            .chain(aliasing)
            .chain(contraction)
            .chain(self.language.clone())
            .chain(defines)
            .collect()
    }

    fn device_arguments(&self) -> impl Iterator<Item = String> {
        let Math { flushes_subnormals, approximates_division, approximates_roots, .. } = self.math;
        // clang has one flag for both, and an exact result is within the error that nvcc's flags allow.
        let approximate = (approximates_division && approximates_roots)
            .then_some("-fno-hip-fp32-correctly-rounded-divide-sqrt");
        flushes_subnormals
            .then_some("-fgpu-flush-denormals-to-zero")
            .into_iter()
            .chain(approximate)
            .map(String::from)
    }

    /// Where clang finds headers that are not ported, beside the system's folders.
    pub fn library_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.language.iter().filter_map(|flag| flag.strip_prefix("-isystem")).map(PathBuf::from)
    }

    /// What `waveport/arch.h` needs to be told, as `NAME=VALUE`.
    pub fn version_macros(&self) -> impl Iterator<Item = String> {
        let capability = self.capability.filter(|&number| number != DEFAULT_CAPABILITY);
        let release = (self.release != CudaRelease::default()).then(|| self.release.macros());
        capability
            .map(|number| format!("WP_CAPABILITY={number}"))
            .into_iter()
            .chain(release.into_iter().flatten())
    }

    /// What a port says ahead of all headers, so that it means the same in a build that lacks these flags.
    pub fn leading_lines(&self, has_device_code: bool) -> Vec<String> {
        let define = |definition: String| {
            let (name, value) = definition.split_once('=').unwrap_or_default();
            [format!("#ifndef {name}"), format!("#define {name} {value}"), "#endif".to_owned()]
        };
        let contraction =
            (has_device_code && !self.fmad).then(|| "#pragma clang fp contract(off)".to_owned());
        self.version_macros().flat_map(define).chain(contraction).collect()
    }

    /// The headers that stop a build which lacks a flag that no text can replace.
    pub fn guards(&self) -> impl Iterator<Item = &'static str> {
        // Fast math accepts any result that is close, and so a subnormal one in place of zero.
        let flushes = self.math.flushes_subnormals && !self.math.uses_intrinsics;
        let has_own_streams = self.language.iter().any(|flag| flag == PER_THREAD_STREAM);
        let guards =
            [(flushes, "waveport/flushed_subnormals.h"), (has_own_streams, "waveport/per_thread_stream.h")];
        guards.into_iter().filter_map(|(is_needed, header)| is_needed.then_some(header))
    }

    /// Takes out the macros whose names HIP's headers and the support headers may use for their own parameters, as with
    /// `-DB=4` or `-Dreal=double`. Returns them as lines that can follow those headers.
    pub fn postpone_plain_macros(&mut self) -> Vec<String> {
        let is_plain = |define: &mut String| {
            let name = super::command::macro_name(define);
            !name.starts_with('_') && (name.len() <= 3 || name.contains(|it: char| it.is_ascii_lowercase()))
        };
        let line = |define: String| {
            let (name, value) = define.split_once('=').unwrap_or((&define, "1"));
            format!("#define {name} {value}")
        };
        self.defines.extract_if(.., is_plain).map(line).collect()
    }

    /// With each macro ported as its `#define` would be, and the support headers that they then need.
    pub fn ported(&self) -> (Self, BTreeSet<&'static str>) {
        let mut headers =
            BTreeSet::from_iter(self.math.uses_intrinsics.then_some("waveport/use_fast_math.h"));
        let defines = self.defines.iter();
        let defines = defines.map(|it| port_define(it, &mut headers).unwrap_or_else(|| it.clone())).collect();
        (Self { defines, ..self.clone() }, headers)
    }
}

fn port_define(define: &str, headers: &mut BTreeSet<&'static str>) -> Option<String> {
    const DIRECTIVE: &str = "#define ";
    // No rule touches the comment, so it still marks the `=` afterwards.
    const EQUALS: &str = " /*=*/ ";
    let text = format!("{DIRECTIVE}{}", define.replacen('=', EQUALS, 1));
    let port = FilePort::find("", text.as_bytes(), &BTreeSet::new());
    let ported = String::from_utf8(EditSet::new(port.edits).ok()?.apply(text.as_bytes()).ok()?).ok()?;
    let ported = ported.strip_prefix(DIRECTIVE).filter(|it| !it.contains('\n'))?;
    headers.extend(port.headers);
    Some(ported.replacen(EQUALS, "=", 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_on_the_command_line_is_ported_as_one_in_a_file_is() {
        let defines = ["A", "B=", "S=cudaStream_t", "F(p)=cudaFree(p)", "N=warpSize", "T=\"cudaFree=1\""];
        let flags = UnitFlags { defines: defines.map(String::from).into(), ..UnitFlags::default() };
        let (ported, headers) = flags.ported();
        assert_eq!(
            ported.defines,
            ["A", "B=", "S=hipStream_t", "F(p)=hipFree(p)", "N=WP_WARP_SIZE", "T=\"cudaFree=1\""]
        );
        assert_eq!(headers, BTreeSet::from(["waveport/allocations.h", "waveport/warp.h"]));
    }
}
