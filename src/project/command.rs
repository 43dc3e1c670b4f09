//! Picks from a command line of nvcc, clang or gcc the options that decide what a file means.

use super::flags::{Build, Math};
use crate::cuda_release::{DEFAULT_CAPABILITY, capability};
use crate::{Options, files};
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

/// A response file may name others, and even itself.
const MOST_RESPONSE_FILES: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Define,
    Undefine,
    QuoteDir,
    IncludeDir,
    SystemDir,
    ForcedInclude,
    Standard,
    Language,
    Fmad,
    Contraction,
    FastMath,
    Flush,
    ExactDivision,
    ExactRoots,
    Relocatable,
    DefaultStream,
    Architecture,
    /// A flag of the host's compiler that is none of the others.
    Host,
    ResponseFile,
    /// Its value is more options, for the host's compiler or the preprocessor.
    Forwarded,
    /// Its value is for another tool, and may look like one of ours.
    Foreign,
}

/// A name stands before any that is a prefix of it.
const OPTIONS: &[(Kind, &str)] = &[
    (
        Kind::Foreign,
        "-o -MF -MT -MQ -Xlinker -Xptxas -Xnvlink -Xcudafe -Xfatbin -Xassembler -mllvm -include-pch",
    ),
    (Kind::Foreign, "--linker-options --ptxas-options --nvlink-options -isystem-after"),
    (Kind::Define, "-D --define-macro"),
    (Kind::Undefine, "-U --undefine-macro"),
    (Kind::QuoteDir, "-iquote"),
    (Kind::IncludeDir, "-I --include-path --include-directory"),
    (Kind::SystemDir, "-isystem --system-include -idirafter"),
    (Kind::ForcedInclude, "-include --include --pre-include -imacros"),
    (Kind::Standard, "-std --std"),
    (Kind::Language, "-x --x"),
    (Kind::Fmad, "-fmad --fmad"),
    (Kind::Contraction, "-ffp-contract"),
    (Kind::Flush, "-ftz --ftz"),
    (Kind::ExactDivision, "-prec-div --prec-div"),
    (Kind::ExactRoots, "-prec-sqrt --prec-sqrt"),
    (Kind::Relocatable, "-rdc --relocatable-device-code"),
    (Kind::DefaultStream, "-default-stream --default-stream -fgpu-default-stream"),
    (Kind::Architecture, "-arch --gpu-architecture -gencode --generate-code --cuda-gpu-arch"),
    (Kind::ResponseFile, "-optf --options-file @"),
    (Kind::Forwarded, "-Xcompiler --compiler-options -Wp,"),
];

/// The options that take no value, and stand for `true`.
const SWITCHES: &[(Kind, &str)] = &[
    (Kind::FastMath, "-use_fast_math --use_fast_math"),
    (Kind::Flush, "-fgpu-flush-denormals-to-zero -fcuda-flush-denormals-to-zero"),
    (Kind::Relocatable, "-dc --device-c -fgpu-rdc"),
];

/// The host's flags that decide no result: those for messages, the linker, the preprocessor's other outputs and GCC's
/// own workings. A `*` stands for any ending.
const WITHOUT_EFFECT: &str = "-W* -w -pedantic* -fdiagnostics* -fno-diagnostics* -fmessage-length* -fmax-errors* \
    -fpermissive -l* -L* -s -shared* -static* -rdynamic -pie -no-pie -fuse-l* -M* -c -v -pipe -m64 -fPIC -fpic -fPIE -fpie \
    -flto* -fno-fat-lto-objects -ffat-lto-objects -fno-gnu-unique -fconcepts* -fopt-info* -fabi-version* --param* \
    -fno-var-tracking* -fvar-tracking* -fno-ipa-* -fipa-* -fno-tree-loop-* -ftree-loop-* -ftree-vectorizer-verbose* \
    -fno-lifetime-dse -flifetime-dse* -fgraphite* -floop-* -fprefetch-loop-arrays -fexpensive-optimizations";
/// Those that change the layout of types or the text that is read, so that the device's code needs them too.
const FOR_BOTH_SIDES: &str = "-funsigned-char -fsigned-char -fshort-enums -fshort-wchar -fpack-struct* -fno-rtti \
    -fno-exceptions -ftemplate-depth* -fconstexpr-depth* -fms-extensions -pthread -march=* -mavx* -msse* -mssse3 -mfma -mf16c";

/// The options whose value may follow with nothing between.
const JOINED: &[&str] =
    &["-D", "-U", "-I", "-iquote", "-isystem", "-idirafter", "-include", "-x", "@", "-Wp,"];

pub fn split(command: &str) -> io::Result<Vec<String>> {
    shlex::split(command).ok_or_else(|| io::Error::other("a quote is not closed"))
}

/// waveport's own `options` come last: its macros win, and its folders are searched after the command's.
pub fn read(
    words: Vec<String>,
    directory: &Path,
    options: &Options,
    read: &mut BTreeSet<PathBuf>,
) -> io::Result<Build> {
    // A launcher such as ccache may come first.
    let mut programs = words.iter().take_while(|word| !word.starts_with('-'));
    let is_nvcc = programs.any(|word| Path::new(word).file_stem().is_some_and(|stem| stem == "nvcc"));
    let mut reader = Reader { directory, found: Vec::new(), response_files: Vec::new() };
    reader.read(words, if is_nvcc { Tool::Nvcc } else { Tool::Other })?;
    read.extend(reader.response_files);

    let mut build = Build::of(options);
    let paths = |wanted| {
        reader.found.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, it)| folder(directory, it))
    };
    build.quote_dirs = paths(Kind::QuoteDir).collect();
    build.include_dirs =
        paths(Kind::IncludeDir).chain(build.include_dirs).chain(paths(Kind::SystemDir)).collect();
    read_code_generation(&reader.found, &mut build);
    let mut defines: Vec<String> = Vec::new();
    let own = options.defines.iter().map(|define| (Kind::Define, define.clone()));
    for (kind, value) in reader.found.into_iter().chain(own) {
        match kind {
            Kind::Define | Kind::Undefine => {
                defines.retain(|earlier| macro_name(earlier) != macro_name(&value));
                defines.extend((kind == Kind::Define).then_some(value));
            }
            Kind::ForcedInclude if directory.join(&value).is_file() => {
                build.forced_includes.push(std::path::absolute(directory.join(&value))?)
            }
            Kind::ForcedInclude => build.forced_includes.push(value.into()),
            // HIP's headers need C++11.
            Kind::Standard => build.flags.standard = value.replace("++98", "++11").replace("++03", "++11"),
            Kind::Language => build.is_cuda = matches!(&value[..], "cu" | "cuda"),
            Kind::Fmad => build.flags.fmad = options.fmad && value != "false",
            Kind::Contraction => build.flags.fmad = options.fmad && value != "off",
            Kind::DefaultStream if value == "per-thread" => {
                defines.push("CUDA_API_PER_THREAD_DEFAULT_STREAM=1".to_owned());
                build.flags.language.push(super::flags::PER_THREAD_STREAM.to_owned());
            }
            // Only the host has OpenMP, and the device's side must take the same branches.
            Kind::Host if value == "-fopenmp" => {
                defines.push("_OPENMP=201511".to_owned());
                build.flags.host.extend([value, "-fopenmp-version=45".to_owned()]);
            }
            Kind::Host if value == "-fno-strict-aliasing" => build.flags.has_unmarked_aliases = true,
            Kind::Host if is_among(FOR_BOTH_SIDES, &value) => build.flags.language.push(value),
            Kind::Host if !is_among(WITHOUT_EFFECT, &value) => build.flags.host.push(value),
            _ => {}
        }
    }
    build.flags.defines = defines;
    Ok(build)
}

/// The options that count wherever they stand: `--ftz=false` overrides a `--use_fast_math` after it.
fn read_code_generation(found: &[(Kind, String)], build: &mut Build) {
    let values = |wanted| found.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, value)| &value[..]);
    let setting = |wanted| values(wanted).next_back().map(|value| value == "true");
    let is_fast = setting(Kind::FastMath).is_some();
    let flags = &mut build.flags;
    flags.math = Math {
        flushes_subnormals: setting(Kind::Flush).unwrap_or(is_fast),
        approximates_division: !setting(Kind::ExactDivision).unwrap_or(!is_fast),
        approximates_roots: !setting(Kind::ExactRoots).unwrap_or(!is_fast),
        uses_intrinsics: is_fast,
    };
    flags.is_relocatable |= setting(Kind::Relocatable) == Some(true);

    // Of several architectures, an H100 runs the newest that is not beyond it.
    let names = values(Kind::Architecture).map(|value| value.strip_prefix("arch=").unwrap_or(value));
    let numbers: BTreeSet<_> = names.filter_map(|name| capability(name).ok()).collect();
    let chosen = numbers.range(..=DEFAULT_CAPABILITY).next_back().or(numbers.first());
    flags.capability = flags.capability.or(chosen.copied());
}

fn is_among(patterns: &str, flag: &str) -> bool {
    patterns
        .split(' ')
        .any(|pattern| pattern.strip_suffix('*').map_or(pattern == flag, |start| flag.starts_with(start)))
}

fn folder(directory: &Path, path: &str) -> PathBuf {
    let path = directory.join(path);
    files::from_here(&path.canonicalize().unwrap_or(path))
}

pub(super) fn macro_name(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or(define)
}

/// Whose options are being read.
#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Nvcc,
    /// The compiler to which nvcc passes them on.
    HostOfNvcc,
    Other,
}

struct Reader<'a> {
    directory: &'a Path,
    found: Vec<(Kind, String)>,
    response_files: Vec<PathBuf>,
}

impl Reader<'_> {
    fn read(&mut self, words: Vec<String>, tool: Tool) -> io::Result<()> {
        let mut words = words.into_iter().filter(|word| !matches!(&word[..], "-Xclang" | "-Xpreprocessor"));
        while let Some(word) = words.next() {
            let Some((kind, joined)) = recognise(&word) else {
                self.found.extend(
                    (tool == Tool::HostOfNvcc && word.starts_with('-')).then_some((Kind::Host, word)),
                );
                continue;
            };
            let Some(value) = joined.map(str::to_owned).or_else(|| words.next()) else { break };
            if kind == Kind::Forwarded {
                self.read(
                    forwarded_words(&value)?,
                    if tool == Tool::Nvcc { Tool::HostOfNvcc } else { tool },
                )?;
                continue;
            }
            for value in if tool == Tool::Nvcc { split_list(&value) } else { vec![value] } {
                match kind {
                    Kind::ResponseFile => self.read_response_file(&value, tool)?,
                    // The host's compiler does not decide how device code rounds, or which standard it has.
                    Kind::Standard if tool == Tool::HostOfNvcc => {}
                    Kind::Contraction if tool == Tool::HostOfNvcc => {
                        self.found.push((Kind::Host, word.clone()))
                    }
                    _ => self.found.push((kind, value)),
                }
            }
        }
        Ok(())
    }

    fn read_response_file(&mut self, name: &str, tool: Tool) -> io::Result<()> {
        let path = folder(self.directory, name);
        let words = response_file(&path, self.response_files.len())?;
        self.response_files.push(path);
        self.read(words, tool)
    }
}

/// The words in a file of options. `earlier` is how many such files the command has named before.
pub fn response_file(path: &Path, earlier: usize) -> io::Result<Vec<String>> {
    let blame = |error: io::Error| io::Error::other(format!("{}: {error}", path.display()));
    if earlier == MOST_RESPONSE_FILES {
        return Err(blame(io::Error::other("response files name each other without end")));
    }
    let text = files::read_source(path).map_err(blame)?;
    split(&encoding_rs::UTF_8.decode(&text).0.replace('\r', "")).map_err(blame)
}

/// The words that another tool gets from the value of an option such as `-Xcompiler`.
pub fn forwarded_words(value: &str) -> io::Result<Vec<String>> {
    split(&split_list(value).join(" "))
}

/// The kind of option, and its value if that is in the same word.
fn recognise(word: &str) -> Option<(Kind, Option<&str>)> {
    if let Some(&(kind, _)) = SWITCHES.iter().find(|(_, names)| is_among(names, word)) {
        return Some((kind, Some("true")));
    }
    let mut names = OPTIONS.iter().flat_map(|&(kind, names)| names.split(' ').map(move |name| (kind, name)));
    names.find_map(|(kind, name)| match word.strip_prefix(name)? {
        "" => Some((kind, None)),
        rest => Some((kind, Some(rest.strip_prefix('=').or(JOINED.contains(&name).then_some(rest))?))),
    })
}

/// nvcc splits a value at each comma that is neither escaped nor in double quotes.
pub fn split_list(value: &str) -> Vec<String> {
    let (mut items, mut item, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut characters = value.chars().peekable();
    while let Some(character) = characters.next() {
        is_quoted ^= character == '"';
        match character {
            '\\' => item.push(characters.next_if_eq(&',').unwrap_or('\\')),
            ',' if !is_quoted => items.push(std::mem::take(&mut item)),
            _ => item.push(character),
        }
    }
    items.into_iter().chain([item]).filter(|item| !item.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(command: &str) -> Build {
        let mut options = Options::new(["a.cu"], "out");
        options.defines = vec!["OWN=2".to_owned()];
        read(split(command).unwrap(), Path::new("/absent"), &options, &mut BTreeSet::new()).unwrap()
    }

    #[test]
    fn each_spelling_of_a_macro_counts_and_the_last_one_wins() {
        let nvcc = build(
            r#"ccache /opt/bin/nvcc -DA,B=1 -D C --define-macro=D -DL=1\\,2 -DS=\"x,y\" -UA -DOWN=1 -o -DNO
               -Xptxas -DNO -Xcompiler=-fPIC,-DH -Xcompiler "-Wall -D I" -DB=3"#,
        );
        assert_eq!(nvcc.flags.defines, ["C", "D", "L=1,2", "S=\"x,y\"", "H", "I", "B=3", "OWN=2"]);
        assert_eq!(build("clang++ '-DF(a,b)=a' -Wp,-DW").flags.defines, ["F(a,b)=a", "W", "OWN=2"]);
    }

    #[test]
    fn folders_are_searched_in_the_compilers_order() {
        let build =
            build("nvcc -isystem=s -Ia,/b -I c --include-path d -iquote q -Xclang -include-pch -Xclang p");
        assert_eq!(
            build.include_dirs,
            ["/absent/a", "/b", "/absent/c", "/absent/d", "/absent/s"].map(Path::new)
        );
        assert_eq!((build.quote_dirs, build.forced_includes), (vec!["/absent/q".into()], vec![]));
    }

    #[test]
    fn flags_that_change_results_reach_the_compiler() {
        let arguments = |command| build(command).flags.arguments().join(" ").replace(" -DOWN=2", "");
        assert_eq!(
            arguments("nvcc --use_fast_math -dc -Xcompiler -Wall,-fwrapv,-funsigned-char"),
            "-std=c++17 -funsigned-char -fgpu-flush-denormals-to-zero -fno-hip-fp32-correctly-rounded-divide-sqrt \
             -fgpu-rdc -Xarch_host -fwrapv"
        );
        assert_eq!(arguments("nvcc -ftz=false --prec-div true -use_fast_math -rdc=false"), "-std=c++17");
        assert!(arguments("nvcc --default-stream per-thread").contains("-fgpu-default-stream=per-thread"));
    }

    #[test]
    fn the_architecture_is_the_one_that_an_h100_would_run() {
        let capability = |command| build(command).flags.capability;
        assert_eq!(capability("nvcc -arch sm_61"), Some(61));
        assert_eq!(
            capability("nvcc -gencode arch=compute_70,code=sm_86 -gencode=arch=compute_100a,code=sm_100a"),
            Some(70)
        );
        assert_eq!(capability("nvcc --generate-code=arch=compute_120,code=[compute_120,sm_120]"), Some(120));
        assert_eq!(capability("nvcc -arch=native"), None);
    }

    #[test]
    fn standard_language_and_contraction_are_read() {
        let facts = |command| {
            let Build { flags, is_cuda, .. } = build(command);
            (flags.standard, flags.fmad, is_cuda)
        };
        assert_eq!(facts("nvcc --std c++20 --fmad=false -x cu"), ("c++20".into(), false, true));
        assert_eq!(facts("clang++ -std=gnu++03 -ffp-contract=off -xcuda"), ("gnu++11".into(), false, true));
        assert_eq!(
            facts("nvcc -Xcompiler -ffp-contract=off,-std=c++11 -stdlib=x"),
            ("c++17".into(), true, false)
        );
    }
}
