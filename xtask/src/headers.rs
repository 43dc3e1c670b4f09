//! Reads the names that a set of headers declares, from clang's own dumps.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::Write;
use std::process::Command;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// With the parameter count of each overload.
    Function(Vec<usize>),
    Type,
    Constant,
}

pub type Names = BTreeMap<String, Kind>;

#[derive(Deserialize)]
struct Node {
    #[serde(default)]
    kind: String,
    name: Option<String>,
    #[serde(default)]
    inner: Vec<Node>,
}

/// Headers that the include path lacks are passed over, since versions differ in what they have.
pub fn dump(clang: &str, flags: &[String], headers: &[&str], mode: &[&str]) -> Result<String> {
    let mut source = tempfile::Builder::new().suffix(".cpp").tempfile()?;
    for header in headers {
        writeln!(source, "#if __has_include(<{header}>)\n#include <{header}>\n#endif")?;
    }
    let output = Command::new(clang).args(flags).args(mode).arg("-w").arg(source.path()).output();
    let output = output.with_context(|| format!("cannot run {clang}"))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn declared_names(clang: &str, flags: &[String], headers: &[&str]) -> Result<Names> {
    let dump = |mode| dump(clang, flags, headers, mode);
    let tree = dump(&["-fsyntax-only", "-Xclang", "-ast-dump=json"])?;
    let mut reader = serde_json::Deserializer::from_str(&tree);
    reader.disable_recursion_limit();
    let mut names = Names::new();
    add_declarations(&Node::deserialize(&mut reader)?, &mut names);
    add_macros(&dump(&["-E", "-dM"])?, &mut names);
    Ok(names)
}

fn add_declarations(node: &Node, names: &mut Names) {
    match (node.kind.as_str(), &node.name) {
        ("FunctionDecl", Some(name)) => {
            let count = node.inner.iter().filter(|child| child.kind == "ParmVarDecl").count();
            if let Kind::Function(counts) = names.entry(name.clone()).or_insert(Kind::Function(Vec::new())) {
                counts.push(count);
            }
        }
        ("TypedefDecl" | "CXXRecordDecl" | "EnumDecl", Some(name)) => {
            names.insert(name.clone(), Kind::Type);
        }
        ("EnumConstantDecl" | "VarDecl", Some(name)) => {
            names.insert(name.clone(), Kind::Constant);
        }
        _ => {}
    }
    if matches!(&*node.kind, "TranslationUnitDecl" | "LinkageSpecDecl" | "FunctionTemplateDecl" | "EnumDecl")
    {
        node.inner.iter().for_each(|child| add_declarations(child, names));
    }
}

/// A macro that stands for a declared name, as `cuMemAlloc` does for `cuMemAlloc_v2`, has that name's kind.
fn add_macros(definitions: &str, names: &mut Names) {
    for line in definitions.lines() {
        let Some((name, body)) = line.strip_prefix("#define ").and_then(|rest| rest.split_once(' ')) else {
            continue;
        };
        // An empty macro is an include guard or a calling convention.
        if body.is_empty() || name.contains('(') {
            continue;
        }
        let aliased = body.trim_end_matches(')').rsplit('(').next().and_then(|target| names.get(target));
        names.insert(name.to_owned(), aliased.cloned().unwrap_or(Kind::Constant));
    }
}
