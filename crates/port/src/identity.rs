//! Hides from a source that HIP and clang compile it, so that each `#if` takes the branch that nvcc took.
//!
//! A macro that only HIP or clang defines gets a name that nothing defines. The source's own `#define` of it is
//! renamed too, and so stays in force.

use super::FindingBudget;
use super::conditions::probes;
use super::port::{FilePort, Port};
use super::tokens::{Lexed, Tokens};
use std::ops::Range;
use waveport_ir::{Finding, FindingId, Location, Severity};

const UNSET: &str = "WP_UNSET";
const ARCH: &str = "waveport/arch.h";

#[rustfmt::skip]
const AMD_MACROS: &[&str] = &[
    "__HIP__", "__HIPCC__", "__HIP_DEVICE_COMPILE__", "__HIP_CLANG_ONLY__", "__HIP_PLATFORM_AMD__",
    "__HIP_PLATFORM_HCC__", "__AMD__", "__AMDGPU__", "__HAS_FMAF__", "__HAS_FP64__", "__HAS_LDEXPF__", "FP_FAST_FMA",
    "FP_FAST_FMAF",
];
#[rustfmt::skip]
const AMD_PREFIXES: &[&str] = &[
    "__AMDGCN_", "__amdgcn_", "__gfx", "__GFX", "__HIP_ARCH_", "__HIP_MEMORY_SCOPE_", "__HIP_NO_IMAGE_", "HIP_VERSION",
    "HIP_INCLUDE_HIP_",
];
const CLANG_PREFIXES: &[&str] = &["__clang_", "__llvm__", "__CLANG_ATOMIC_", "__LITTLE_ENDIAN__"];
const AMD_FOLDERS: &[&str] = &["hip/", "hipblas/", "hipcub/", "rocprim/", "rocblas/", "rocm", "hsa/"];

/// What one file's tests depend on in the files around it.
#[derive(Debug, Default)]
pub struct Identity {
    /// Whether it includes HIP or a support header whatever the conditions, which nvcc could not compile.
    pub is_hip: bool,
    /// Whether it has a `#define` of a macro that `cuda.h` defines.
    pub defines_driver_macro: bool,
    /// The edits that hide HIP and clang.
    hidden: Vec<Range<usize>>,
    /// Where a condition asks whether the GPU is AMD's.
    amd_tests: Vec<Range<usize>>,
    /// Where a condition names a macro that only `cuda.h` defines.
    driver_tests: Vec<DriverTest>,
}

#[derive(Debug)]
struct DriverTest {
    range: Range<usize>,
    unset_name: String,
}

impl Identity {
    pub fn depends_on_units(&self) -> bool {
        !self.hidden.is_empty() || !self.driver_tests.is_empty() || self.asks_for_amd()
    }

    pub fn asks_for_amd(&self) -> bool {
        !self.amd_tests.is_empty()
    }
}

impl FilePort {
    /// For a header that only HIP sources include.
    pub fn keep_hip_tests(&mut self) {
        let hidden = std::mem::take(&mut self.identity.hidden);
        self.edits
            .retain(|edit| hidden.binary_search_by_key(&edit.range.start, |range| range.start).is_err());
    }

    /// For a file whose tests for AMD stay in force. Such a branch may assume warps of 64 lanes.
    pub fn report_amd_tests(&mut self, name: &str, text: &[u8], has_ported_warps: bool) {
        let (severity, message, advice) = if has_ported_warps {
            (
                Severity::Error,
                "this test for AMD stays in force, since the unit includes HIP, but its warps are ported with 32 lanes",
                "remove the include of HIP's header, so that the branch for NVIDIA is ported, or name the file `.hip`",
            )
        } else {
            (
                Severity::Warning,
                "this file includes HIP by itself, so its test for AMD stays as it is",
                "check that the AMD branch does not assume 64 lanes, or name the file `.hip`",
            )
        };
        let mut budget = FindingBudget::default();
        for range in std::mem::take(&mut self.identity.amd_tests) {
            if budget.admits(severity) && (has_ported_warps || self.identity.is_hip) {
                let location = Location::in_text(name, text, range.clone());
                let finding = Finding::new(FindingId::ExistingHipBranch, severity, location, message, advice);
                self.findings.push(budget.spend(finding, range.start));
            }
        }
    }

    /// For a file whose units never include `cuda.h`, where nvcc found no `CUDA_VERSION`.
    pub fn unset_driver_macros(&mut self) {
        for test in std::mem::take(&mut self.identity.driver_tests) {
            if let Some(edit) = self.edits.iter_mut().find(|edit| edit.range == test.range) {
                edit.replacement = test.unset_name.into_bytes();
            }
        }
    }
}

pub fn hide(lexed: &Lexed<'_>, port: &mut Port<'_>) -> Identity {
    let mut identity = Identity {
        is_hip: includes_hip(lexed, port),
        defines_driver_macro: lexed.definitions().any(|definition| is_driver_macro(definition.word(1))),
        amd_tests: lexed
            .directive_runs()
            .filter(|&tokens| is_condition(tokens))
            .filter_map(amd_test)
            .filter(|it| !port.frozen().touches(it))
            .collect(),
        ..Identity::default()
    };
    if identity.is_hip {
        return identity;
    }
    let first_edit = port.edits().len();
    let has_macros =
        |tokens: &Tokens<'_>| is_condition(*tokens) || matches!(tokens.word(0), b"define" | b"undef");
    let in_directives =
        lexed.directive_runs().filter(has_macros).map(|tokens| (tokens, tokens.identifiers().collect()));
    let in_code: Vec<_> = lexed.find(may_be_foreign).collect();
    for (tokens, identifiers) in in_directives.chain([(lexed.code(), in_code)]) {
        for index in identifiers {
            let word = tokens.word(index);
            if is_foreign(tokens, index) {
                port.replace(tokens.range(index), unset_name(word));
            } else if let Some(name) = host_compiler_version(tokens, index) {
                port.replace(tokens.range(index), name);
                port.require(ARCH);
            } else if is_condition(tokens) && is_driver_macro(word) {
                let test = DriverTest { range: tokens.range(index), unset_name: unset_name(word) };
                identity.driver_tests.push(test);
            } else if is_condition(tokens)
                && matches!(word, b"linux" | b"unix")
                && is_plain_test(lexed, tokens, index)
            {
                // nvcc's default dialect is GNU's, which defines these.
                port.replace(tokens.range(index), [b"__", word, b"__"].concat());
            }
        }
        if is_condition(tokens) {
            hide_probed_headers(tokens, port);
        }
    }
    identity.hidden = port.edits()[first_edit..].iter().map(|edit| edit.range.clone()).collect();
    identity.hidden.sort_by_key(|range| range.start);
    identity
}

fn starts_with_any(word: &[u8], prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| word.starts_with(prefix.as_bytes()))
}

fn is_condition(tokens: Tokens<'_>) -> bool {
    matches!(tokens.word(0), b"if" | b"ifdef" | b"ifndef" | b"elif" | b"elifdef" | b"elifndef")
}

/// Whether a name in a condition is neither the file's own macro nor a part of a header's path.
fn is_plain_test(lexed: &Lexed<'_>, condition: Tokens<'_>, index: usize) -> bool {
    !lexed.defines(condition.word(index)) && !probes(condition).any(|probe| probe.contains(&index))
}

fn is_amd_macro(word: &[u8]) -> bool {
    AMD_MACROS.iter().any(|name| name.as_bytes() == word) || starts_with_any(word, AMD_PREFIXES)
}

fn is_driver_macro(word: &[u8]) -> bool {
    matches!(word, b"CUDA_VERSION" | b"__cuda_cuda_h__")
}

/// It holds for the versions of GCC too.
fn may_be_foreign(word: &[u8]) -> bool {
    matches!(word[0], b'_' | b'H' | b'F')
        && (is_amd_macro(word)
            || starts_with_any(word, CLANG_PREFIXES)
            || starts_with_any(word, &["__builtin_amdgcn_", "__GNU"]))
}

fn is_foreign(tokens: Tokens<'_>, index: usize) -> bool {
    let word = tokens.word(index);
    let is_probed_builtin =
        word.starts_with(b"__builtin_amdgcn_") && tokens.word(index.wrapping_sub(2)).ends_with(b"builtin");
    matches!(word[0], b'_' | b'H' | b'F')
        && (is_amd_macro(word) || starts_with_any(word, CLANG_PREFIXES) || is_probed_builtin)
}

fn unset_name(word: &[u8]) -> String {
    let joint = if word.starts_with(b"_") { "" } else { "_" };
    format!("{UNSET}{joint}{}", String::from_utf8_lossy(word))
}

/// clang defines GCC's macros too, but as those of GCC 4.2.
fn host_compiler_version(tokens: Tokens<'_>, index: usize) -> Option<&'static str> {
    let name = match tokens.word(index) {
        b"__GNUC__" | b"__GNUG__" => "WP_GNUC",
        b"__GNUC_MINOR__" => "WP_GNUC_MINOR",
        b"__GNUC_PATCHLEVEL__" => "WP_GNUC_PATCHLEVEL",
        b"__GNUC_PREREQ" => "WP_GNUC_PREREQ",
        _ => return None,
    };
    let before = tokens.before(if tokens.before(index) == b"(" { index - 1 } else { index });
    let is_value = !before.ends_with(b"def") && !matches!(before, b"defined" | b"define");
    is_value.then_some(name)
}

/// A machine that builds with nvcc has none of ROCm's headers.
fn hide_probed_headers(condition: Tokens<'_>, port: &mut Port<'_>) {
    for probe in probes(condition) {
        let start = condition.range(probe.start + 1).start + 1;
        if starts_with_any(&condition.text[start..], AMD_FOLDERS) {
            port.replace(start..start, "wp_unset/");
        }
    }
}

fn includes_hip(lexed: &Lexed<'_>, port: &Port<'_>) -> bool {
    let unconditional = lexed.directives.iter().filter(|directive| !directive.is_conditional);
    unconditional.map(|directive| lexed.tokens_of(directive)).any(|tokens| {
        tokens.word(0) == b"include"
            && starts_with_any(tokens.word(1), &["<hip/", "\"hip/hip_", "<waveport/"])
            && !port.frozen().touches(&tokens.range(1))
    })
}

fn amd_test(directive: Tokens<'_>) -> Option<Range<usize>> {
    const PLATFORMS: &[&str] = &["__HIP_PLATFORM_", "__HIP__", "__AMDGPU__", "__AMDGCN_", "__gfx", "__GFX"];
    let index = (1..directive.len()).find(|&index| starts_with_any(directive.word(index), PLATFORMS))?;
    Some(directive.range(index))
}

#[cfg(test)]
mod tests {
    use crate::tests::ported;

    /// `@` marks the macros that are hidden.
    #[track_caller]
    fn check(marked: &str) {
        assert_eq!(ported(&marked.replace('@', "")), marked.replace('@', "WP_UNSET"));
    }

    #[test]
    fn macros_that_nvcc_lacks_stay_undefined() {
        check(
            "#if defined(@__HIPCC__) || @__gfx942__ || @__clang_major__ > 3\n#elifdef @__HIP_PLATFORM_AMD__\n#endif\n",
        );
        check(
            "#ifndef @__AMDGCN_WAVEFRONT_SIZE\n#define @__AMDGCN_WAVEFRONT_SIZE 32\n#endif\nint n = @__AMDGCN_WAVEFRONT_SIZE;",
        );
        check(
            "#if __has_builtin(@__builtin_amdgcn_ds_swizzle)\nint n = __builtin_amdgcn_ds_swizzle(1, 2);\n#endif\n",
        );
        assert_eq!(
            ported("#if __has_include(<hip/hip_runtime.h>)\n"),
            "#if __has_include(<wp_unset/hip/hip_runtime.h>)\n"
        );
    }

    #[test]
    fn the_host_compiler_is_a_recent_gcc() {
        assert_eq!(
            ported("#if defined(__GNUC__) && __GNUC__ > 4\n"),
            "#if defined(__GNUC__) && WP_GNUC > 4\n"
        );
        assert_eq!(ported("#ifdef linux\n"), "#ifdef __linux__\n");
        check("#ifdef __GNUC__\n#if __has_include(<linux/types.h>)\n");
    }

    #[test]
    fn code_for_amd_keeps_its_tests() {
        check("// waveport: off\n#ifdef __HIPCC__\n// waveport: on\n#ifdef @__HIPCC__\n");
        let hip = "#include <hip/hip_runtime.h>\n#ifdef __HIP_PLATFORM_AMD__\n#endif\n";
        check(hip);
    }
}
