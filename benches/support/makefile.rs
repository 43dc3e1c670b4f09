//! The compiler flags in a program's Makefile.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Default)]
pub struct Flags {
    pub include: Vec<PathBuf>,
    pub defines: Vec<String>,
    is_cpp20: bool,
}

impl Flags {
    pub fn standard(&self) -> &'static str {
        if self.is_cpp20 { "c++20" } else { "c++17" }
    }

    pub fn give<'a>(&self, waveport: &'a mut Command) -> &'a mut Command {
        let folders = self.include.iter().flat_map(|it| [Path::new("-I"), it]);
        waveport.args(["--std", self.standard()]).args(&self.defines).args(folders)
    }
}

/// Reads the assignments outside `ifeq`, and runs nothing. `include` comes after the Makefile's own folders.
pub fn makefile_flags(program: &Path, include: &[PathBuf]) -> Flags {
    let text = fs::read_to_string(program.join("Makefile")).unwrap_or_default().replace("\\\n", " ");
    let (mut variables, mut flags, mut depth) = (HashMap::<String, String>::new(), Flags::default(), 0);
    for line in text.lines().filter_map(|line| line.split('#').next()) {
        depth += i32::from(line.trim_start().starts_with("if")) - i32::from(line.trim() == "endif");
        let expand = |text: String, (name, value): (&String, &String)| {
            text.replace(&format!("$({name})"), value).replace(&format!("${{{name}}}"), value)
        };
        let line = variables.iter().fold(if depth == 0 { line.to_owned() } else { String::new() }, expand);
        if let Some((name, value)) = line.split_once('=') {
            variables.insert(
                name.trim_end_matches([':', '?', ' ', '\t']).trim().to_owned(),
                value.trim().to_owned(),
            );
        }
        let line = line.replace("-I ", "-I").replace("-D ", "-D").replace("=-", "= -");
        for word in line.split_whitespace().filter(|word| !word.contains('$')) {
            flags
                .include
                .extend(word.strip_prefix("-I").and_then(|folder| program.join(folder).canonicalize().ok()));
            flags.defines.extend(word.starts_with("-D").then(|| word.replace('\\', "")));
            flags.is_cpp20 |= word.ends_with("std=c++20");
        }
    }
    flags.include.extend(include.iter().map(|folder| folder.canonicalize().unwrap()));
    flags
}
