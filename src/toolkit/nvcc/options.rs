//! nvcc's options, in every spelling that it takes.

use super::invocation::Phase;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Stop(Phase),
    /// `-c`, with relocatable device code or without.
    Compile {
        is_relocatable: bool,
    },
    /// It decides what a CUDA file means, as it does in a compilation database.
    Meaning,
    /// The same, but the preprocessor of any file needs it. This is the host compiler's name for it.
    Preprocessor(&'static str),
    Standard,
    Language,
    Output,
    OutputFolder,
    Optimisation,
    /// It stands for this flag of the host's compiler, which is followed by the value if there is one.
    HostFlag(&'static str),
    HostFlags,
    HostCompiler,
    Archiver,
    ArchiverFlags,
    LinkerFlags,
    AssemblerFlags,
    Library,
    LibraryFolder,
    Shared,
    NoDeviceLink,
    DeviceDebug,
    DefaultStream,
    Dependencies {
        with_system: bool,
        with_object: bool,
    },
    DependencyFile,
    DependencyTarget,
    PhonyTargets,
    ForwardUnknown,
    OptionsFile,
    Keep,
    KeepFolder,
    Threads,
    NoWarnings,
    Verbose,
    DryRun,
    Run,
    RunArguments,
    Help,
    Version,
    /// Prints the architectures, with this before each number.
    List(&'static str),
    /// It tunes NVIDIA's compiler or its messages, or allows what is always allowed here.
    None,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Takes {
    Nothing,
    Value,
    OneOf(&'static [&'static str]),
}

const BOOL: Takes = Takes::OneOf(&["true", "false"]);

/// Each row has long names without their dashes, and after a `/` any short name that differs.
#[rustfmt::skip]
const OPTIONS: &[(&str, Takes, Effect)] = {
    use Effect::*;
    use Takes::*;
    &[
        ("compile/c", Nothing, Stop(Phase::Compile)),
        ("device-c/dc", Nothing, Compile { is_relocatable: true }),
        ("device-w/dw", Nothing, Compile { is_relocatable: false }),
        ("preprocess/E", Nothing, Stop(Phase::Preprocess)),
        ("cubin", Nothing, Stop(Phase::Image("cubin"))),
        ("fatbin", Nothing, Stop(Phase::Image("fatbin"))),
        ("ptx", Nothing, Stop(Phase::Text)),
        ("device-link/dlink", Nothing, Stop(Phase::DeviceLink)),
        ("lib", Nothing, Stop(Phase::Archive)),
        ("link", Nothing, Stop(Phase::Link)),
        ("generate-dependencies/M", Nothing, Dependencies { with_system: true, with_object: false }),
        ("generate-nonsystem-dependencies/MM", Nothing, Dependencies { with_system: false, with_object: false }),
        ("generate-dependencies-with-compile/MD", Nothing, Dependencies { with_system: true, with_object: true }),
        ("generate-nonsystem-dependencies-with-compile/MMD", Nothing, Dependencies { with_system: false, with_object: true }),
        ("dependency-output/MF", Value, DependencyFile),
        ("dependency-target-name/MT", Value, DependencyTarget),
        ("generate-dependency-targets/MP", Nothing, PhonyTargets),
        ("define-macro/D", Value, Preprocessor("-D")),
        ("undefine-macro/U", Value, Preprocessor("-U")),
        ("include-path/I", Value, Preprocessor("-I")),
        ("system-include/isystem", Value, Preprocessor("-isystem")),
        ("pre-include/include", Value, Preprocessor("-include")),
        ("std", OneOf(&["c++03", "c++11", "c++14", "c++17", "c++20", "c++23"]), Standard),
        ("x", OneOf(&["c", "c++", "cu"]), Language),
        ("gpu-architecture/arch generate-code/gencode", Value, Meaning),
        ("relocatable-device-code/rdc ftz prec-div prec-sqrt fmad", BOOL, Meaning),
        ("use_fast_math", Nothing, Meaning),
        ("default-stream", OneOf(&["legacy", "null", "per-thread"]), DefaultStream),
        ("device-debug/G", Nothing, DeviceDebug),
        ("optimize/O", Value, Optimisation),
        ("debug/g", Nothing, HostFlag("-g")),
        ("profile/pg", Nothing, HostFlag("-pg")),
        ("no-exceptions/noeh", Nothing, HostFlag("-fno-exceptions")),
        ("ftemplate-depth", Value, HostFlag("-ftemplate-depth=")),
        ("compiler-options/Xcompiler", Value, HostFlags),
        ("compiler-bindir/ccbin", Value, HostCompiler),
        ("archiver-binary/arbin", Value, Archiver),
        ("archive-options/Xarchive", Value, ArchiverFlags),
        ("linker-options/Xlinker", Value, LinkerFlags),
        ("ptxas-options/Xptxas", Value, AssemblerFlags),
        ("library/l", Value, Library),
        ("library-path/L", Value, LibraryFolder),
        ("shared", Nothing, Shared),
        ("no-device-link/nodlink", Nothing, NoDeviceLink),
        ("output-file/o", Value, Output),
        ("output-directory/odir", Value, OutputFolder),
        ("forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts", Nothing, ForwardUnknown),
        ("options-file/optf", Value, OptionsFile),
        ("keep save-temps", Nothing, Keep),
        ("keep-dir", Value, KeepFolder),
        ("threads/t", Value, Threads),
        ("disable-warnings/w", Nothing, NoWarnings),
        ("verbose/v", Nothing, Verbose),
        ("dryrun", Nothing, DryRun),
        ("run", Nothing, Run),
        ("run-args", Value, RunArguments),
        ("help/h", Nothing, Help),
        ("version/V", Nothing, Version),
        ("list-gpu-code/code-ls", Nothing, List("sm_")),
        ("list-gpu-arch/arch-ls", Nothing, List("compute_")),
        ("machine/m", OneOf(&["64"]), None),
        ("cudart", OneOf(&["none", "shared", "static", "hybrid"]), None),
        ("cudadevrt", OneOf(&["none", "static"]), None),
        ("static-global-template-stub device-entity-has-hidden-visibility brief-diagnostics/brief-diag", BOOL, None),
        ("gpu-code/code maxrregcount nvlink-options/Xnvlink Xfatbin Xcudafe Xcicc Werror diag-error diag-suppress diag-warn \
          optimization-info/opt-info Ofast-compile/Ofc dopt ftemplate-backtrace-limit split-compile split-compile-extended \
          libdevice-directory/ldir target-directory/target-dir jump-table-density/jtd compress-mode frandom-seed \
          device-stack-protector", Value, None),
        ("m64 generate-line-info/lineinfo expt-relaxed-constexpr extended-lambda expt-extended-lambda restrict \
          extra-device-vectorization dlink-time-opt/dlto lto gen-opt-lto allow-unsupported-compiler use-local-env \
          objdir-as-tempdir/objtemp dont-use-profile/noprof keep-device-functions source-in-ptx/src-in-ptx \
          no-host-device-initializer-list/nohdinitlist no-host-device-move-forward/nohdmoveforward Wreorder \
          Wdefault-stream-launch Wmissing-launch-bounds Wext-lambda-captures-this Wno-deprecated-declarations \
          Wno-deprecated-gpu-targets resource-usage/res-usage extensible-whole-program/ewp no-compress jobserver \
          display-error-number/err-no no-display-error-number/no-err-no", Nothing, None),
        ("cuda optix-ir ltoir relocatable-link/r relocatable-ptx/reloc-ptx clean-targets/clean no-align-double \
          fdevice-syntax-only compile-as-tools-patch/astoolspatch augment-host-linker-script/aug-hls", Nothing, Refused),
        ("entries/e sanitize time fdevice-time-trace host-linker-script/hls", Value, Refused),
    ]
};

/// One word of a command that names an option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spelled<'a> {
    /// The long one, without its dashes.
    pub name: &'static str,
    pub takes: Takes,
    pub effect: Effect,
    /// Its value, if that is in the same word.
    pub value: Option<&'a str>,
}

pub fn recognise(word: &str) -> Option<Spelled<'_>> {
    let (head, value) = word.split_once('=').map_or((word, None), |(head, value)| (head, Some(value)));
    let whole = find(head, value).filter(|option| option.takes != Takes::Nothing || value.is_none());
    whole.or_else(|| {
        // A value may follow a name of one letter at once. The host's flags have to stay apart from these.
        let (letter, value) = word.split_at_checked(2)?;
        let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
        let is_joined = matches!(letter, "-D" | "-U" | "-I" | "-L" | "-l" | "-O" | "-o" | "-x") || is_number;
        find(letter, Some(value)).filter(|option| is_joined && option.takes != Takes::Nothing)
    })
}

fn find<'a>(head: &str, value: Option<&'a str>) -> Option<Spelled<'a>> {
    OPTIONS.iter().find_map(|&(names, takes, effect)| {
        let mut pairs = names.split_whitespace().map(|pair| pair.split_once('/').unwrap_or((pair, pair)));
        let (name, _) = pairs.find(|&(long, short)| {
            head.strip_prefix("--") == Some(long) || head.strip_prefix('-') == Some(short)
        })?;
        Some(Spelled { name, takes, effect, value })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_name_comes_before_a_letter_with_its_value() {
        let read = |word| recognise(word).map(|option| (option.name, option.value));
        assert_eq!(read("-lib"), Some(("lib", None)));
        assert_eq!(read("-lm"), Some(("library", Some("m"))));
        assert_eq!(read("-DA=1"), Some(("define-macro", Some("A=1"))));
        assert_eq!(read("-isystem=/a=b"), Some(("system-include", Some("/a=b"))));
        assert_eq!(read("-m32"), Some(("machine", Some("32"))));
        assert_eq!([read("-march=native"), read("-g3"), read("-Wall"), read("--c"), read("-é")], [None; 5]);
    }
}
