//! Picks from a command line of nvcc, clang or gcc the options that decide what a file means.

use super::flags::Build;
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
    (Kind::ResponseFile, "-optf --options-file @"),
    (Kind::Forwarded, "-Xcompiler --compiler-options -Wp,"),
];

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
    reader.read(words, is_nvcc)?;
    read.extend(reader.response_files);

    let mut build = Build::of(options);
    let paths = |wanted| {
        reader.found.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, it)| folder(directory, it))
    };
    build.quote_dirs = paths(Kind::QuoteDir).collect();
    build.include_dirs =
        paths(Kind::IncludeDir).chain(build.include_dirs).chain(paths(Kind::SystemDir)).collect();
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
            _ => {}
        }
    }
    build.flags.defines = defines;
    Ok(build)
}

fn folder(directory: &Path, path: &str) -> PathBuf {
    let path = directory.join(path);
    files::from_here(&path.canonicalize().unwrap_or(path))
}

fn macro_name(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or(define)
}

struct Reader<'a> {
    directory: &'a Path,
    found: Vec<(Kind, String)>,
    response_files: Vec<PathBuf>,
}

impl Reader<'_> {
    fn read(&mut self, words: Vec<String>, is_nvcc: bool) -> io::Result<()> {
        let mut words = words.into_iter().filter(|word| !matches!(&word[..], "-Xclang" | "-Xpreprocessor"));
        while let Some(word) = words.next() {
            let Some((kind, joined)) = recognise(&word) else { continue };
            let Some(value) = joined.map(str::to_owned).or_else(|| words.next()) else { break };
            if kind == Kind::Forwarded {
                let first = self.found.len();
                self.read(split(&split_list(&value).join(" "))?, false)?;
                // The host's compiler does not decide how device code rounds, or which standard it has.
                let forwarded = self.found.split_off(first).into_iter();
                self.found.extend(
                    forwarded.filter(|(kind, _)| !matches!(kind, Kind::Standard | Kind::Contraction)),
                );
                continue;
            }
            for value in if is_nvcc { split_list(&value) } else { vec![value] } {
                match kind {
                    Kind::ResponseFile => self.read_response_file(&value, is_nvcc)?,
                    _ => self.found.push((kind, value)),
                }
            }
        }
        Ok(())
    }

    fn read_response_file(&mut self, name: &str, is_nvcc: bool) -> io::Result<()> {
        let path = folder(self.directory, name);
        let blame = |error: io::Error| io::Error::other(format!("{}: {error}", path.display()));
        if self.response_files.len() == MOST_RESPONSE_FILES {
            return Err(blame(io::Error::other("response files name each other without end")));
        }
        let text = files::read_source(&path).map_err(blame)?;
        let words = split(&encoding_rs::UTF_8.decode(&text).0.replace('\r', "")).map_err(blame)?;
        self.response_files.push(path);
        self.read(words, is_nvcc)
    }
}

/// The kind of option, and its value if that is in the same word.
fn recognise(word: &str) -> Option<(Kind, Option<&str>)> {
    let mut names = OPTIONS.iter().flat_map(|&(kind, names)| names.split(' ').map(move |name| (kind, name)));
    names.find_map(|(kind, name)| match word.strip_prefix(name)? {
        "" => Some((kind, None)),
        rest => Some((kind, Some(rest.strip_prefix('=').or(JOINED.contains(&name).then_some(rest))?))),
    })
}

/// nvcc splits a value at each comma that is neither escaped nor in double quotes.
fn split_list(value: &str) -> Vec<String> {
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
