//! Turns the paths and commands of a compilation database from Windows into those of Linux.

use std::io;
use std::path::{Path, PathBuf};

/// The options of `cl.exe` that decide what a file means, without their `/` or `-`, and clang's name for each.
const OPTIONS: [(&str, &str); 7] = [
    ("D", "-D"),
    ("U", "-U"),
    ("I", "-I"),
    ("FI", "-include"),
    ("external:I", "-isystem"),
    ("imsvc", "-isystem"),
    ("std:", "-std"),
];

/// Like [`Path::join`], but a backslash parts folders unless a file has it in its name, and a drive is a root.
pub fn join(folder: &Path, path: &Path) -> PathBuf {
    let Some(text) = path.to_str().filter(|_| !folder.join(path).exists()) else { return folder.join(path) };
    let path = text.replace('\\', "/");
    if path.get(1..3) == Some(":/") { path.into() } else { folder.join(path) }
}

/// Splits a command by the rules of Windows, where backslashes escape only a quote that follows them.
pub fn split(command: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let (mut is_quoted, mut backslashes) = (false, 0);
    for letter in command.chars() {
        match letter {
            '"' => {
                word.truncate(word.len() - backslashes + backslashes / 2);
                if backslashes % 2 == 1 { word.push('"') } else { is_quoted = !is_quoted }
            }
            ' ' | '\t' if !is_quoted => words.push(std::mem::take(&mut word)),
            _ => word.push(letter),
        }
        backslashes = if letter == '\\' { backslashes + 1 } else { 0 };
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).collect()
}

/// The same command for a compiler on Linux. `None` if it is not from Windows.
pub fn translate(words: &[String]) -> Option<io::Result<Vec<String>>> {
    // A launcher such as sccache may come first.
    let programs =
        || words.iter().take(2).filter(|word| !word.starts_with('-')).map(|word| program_name(word));
    let is_cl = programs().any(|name| matches!(name.trim_end_matches(".exe"), "cl" | "clang-cl"));
    let folders = words.iter().enumerate().filter_map(|(at, word)| match word.strip_prefix("-I")? {
        "" => words.get(at + 1).map(String::as_str),
        folder => Some(folder),
    });
    // A shell's backslash stands before a blank or a sign, and never before a name.
    let has_windows_folder = folders
        .flat_map(|folder| folder.split('\\').skip(1))
        .any(|part| part.starts_with(char::is_alphanumeric) || part.starts_with('.'));
    if !is_cl && !has_windows_folder && !programs().any(|name| name.ends_with(".exe")) {
        return None;
    }
    if words
        .iter()
        .any(|word| word.starts_with('@') || word.starts_with("--options-file") || word.starts_with("-optf"))
    {
        return Some(Err(io::Error::other("it is from Windows, and has a response file")));
    }
    Some(Ok(if is_cl { from_cl(words) } else { from_nvcc(words) }))
}

fn program_name(word: &str) -> String {
    word.rsplit(['/', '\\']).next().unwrap_or(word).to_ascii_lowercase()
}

fn from_cl(words: &[String]) -> Vec<String> {
    let (mut words, mut translated) = (words.iter(), Vec::new());
    while let Some(word) = words.next() {
        let known = |option: &str| {
            OPTIONS.iter().find_map(|&(name, ours)| Some((ours, option.strip_prefix(name)?.to_owned())))
        };
        let Some((option, joined)) = word.strip_prefix(['/', '-']).and_then(known) else { continue };
        let value = if joined.is_empty() { words.next().cloned().unwrap_or_default() } else { joined };
        let value = match option {
            "-D" | "-U" => value,
            "-std" => value.replace("latest", "23"),
            _ => value.replace('\\', "/"),
        };
        translated.extend([option.to_owned(), value]);
    }
    translated
}

/// nvcc and clang have the same options everywhere, but nvcc forwards those of `cl.exe`.
fn from_nvcc(words: &[String]) -> Vec<String> {
    let (mut words, mut translated) = (words.iter(), Vec::new());
    while let Some(word) = words.next() {
        let (option, joined) =
            word.split_once('=').map_or((&word[..], None), |(option, value)| (option, Some(value)));
        match option {
            "-Xcompiler" | "--compiler-options" => {
                let forwarded = joined.or_else(|| words.next().map(String::as_str)).unwrap_or_default();
                let pairs = from_cl(&split(&forwarded.replace(',', " ")));
                // The host's compiler does not decide which standard device code has.
                translated.extend(pairs.chunks(2).filter(|pair| pair[0] != "-std").flatten().cloned());
            }
            "-D" | "--define-macro" if joined.is_none() => {
                translated.extend([word].into_iter().chain(words.next()).cloned())
            }
            _ if option.starts_with("-D") || option == "--define-macro" => translated.push(word.clone()),
            _ => translated.push(word.replace('\\', "/")),
        }
    }
    translated
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(command: &str) -> Option<String> {
        Some(translate(&split(command))?.unwrap().join(" "))
    }

    #[test]
    fn macros_keep_their_backslashes_and_folders_lose_theirs() {
        assert_eq!(
            translated(r#""C:\Program Files\CL.EXE" /nologo /DA=1 /D S=\"a\n\" -I..\inc /FIpre.h /std:c++20 /c a.cpp"#).unwrap(),
            r#"-D A=1 -D S="a\n" -I ../inc -include pre.h -std c++20"#
        );
        assert_eq!(
            translated(r#"nvcc -I ..\inc -D S=\n -Xcompiler="/EHsc /DB" -Xcompiler /DC,/W3 -c src\a.cu"#)
                .unwrap(),
            r"nvcc -I ../inc -D S=\n -D B -D C -c src/a.cu"
        );
        assert_eq!(translated(r#"/opt/bin/nvcc -Imy\ headers -DS=\"a\\n\" -c /Data/a.cu"#), None);
    }
}
