//! The user's code and clang's names for types, as HIP or as CUDA has them.

use crate::fuse::member::Written;
use crate::fuse::source::Source;
use std::collections::BTreeMap;
use std::ops::Range;
use waveport_ir::Span;
use waveport_ir::syntax::TypeKind;
use waveport_port::{Lexer, TokenKind};

const VECTOR_ELEMENTS: [(&str, &str); 12] = [
    ("char", "char"),
    ("unsigned char", "uchar"),
    ("short", "short"),
    ("unsigned short", "ushort"),
    ("int", "int"),
    ("unsigned int", "uint"),
    ("long", "long"),
    ("unsigned long", "ulong"),
    ("long long", "longlong"),
    ("unsigned long long", "ulonglong"),
    ("float", "float"),
    ("double", "double"),
];

pub struct Spelling<'a> {
    source: Source<'a>,
    is_cuda: bool,
    /// What the port has renamed, back to the user's words.
    unported: BTreeMap<&'a [u8], &'a [u8]>,
}

impl<'a> Spelling<'a> {
    pub fn new(source: Source<'a>, is_cuda: bool) -> Self {
        let renamings = source.inputs.iter().filter(|_| is_cuda).flat_map(|input| {
            let edits = input.exact_port.edits().iter().filter(|edit| !edit.range.is_empty());
            edits.filter_map(|edit| Some((&edit.replacement[..], input.original.get(edit.range.clone())?)))
        });
        let known: [(&[u8], &[u8]); 2] =
            [(b"__hip_bfloat16", b"__nv_bfloat16"), (b"__hip_bfloat162", b"__nv_bfloat162")];
        Self { source, is_cuda, unported: known.into_iter().filter(|_| is_cuda).chain(renamings).collect() }
    }

    pub fn code(&self, piece: &Span) -> &'a [u8] {
        if self.is_cuda { self.source.original(piece) } else { self.source.text.bytes(piece) }
    }

    /// A kernel's parameters, or its template's, as the function with its body has them.
    pub fn for_body(&self, list: &Span, defaults: &[Range<usize>]) -> Vec<u8> {
        let (mut code, mut start) = (Vec::new(), list.range.start);
        let defaults = defaults.iter().filter(|default| list.range.contains(&default.start)).cloned();
        for left_out in defaults.chain(std::iter::once(list.range.end..list.range.end)) {
            code.extend(self.code(&Span { file: list.file, range: start..left_out.start }));
            start = left_out.end;
        }
        // NVIDIA's compiler would take what is read through such a pointer never to change during the fused kernel.
        without_qualifiers(&code, self.is_cuda)
    }

    pub fn for_host(&self, list: &Span) -> Vec<u8> {
        without_qualifiers(self.code(list), true)
    }

    /// A name in a kernel's namespace. A bare one could be taken for one of `std`'s too, or for a member's.
    pub fn qualified(&self, written: &Written, name: &str) -> String {
        let scopes = written.definition.namespaces.iter().filter(|name| !name.is_empty());
        let scopes: String = scopes.map(|name| format!("{name}::")).collect();
        let is_exposed = self.source.text.has_word("using") && self.source.text.has_word("namespace");
        format!("{}{scopes}{name}", if is_exposed { "::" } else { "" })
    }

    /// Of the kernel's instance, with their brackets.
    pub fn template_arguments(&self, written: &Written) -> String {
        let name = &written.name;
        self.printed(&name[name.find('<').unwrap_or(name.len())..])
    }

    /// The type that a parameter's value has.
    pub fn parameter_type(&self, written: &Written, index: usize) -> String {
        let syntax = self.source.syntax;
        let ty = syntax.type_of(written.typed[index]);
        let as_written = &self.source.module[written.kernel].parameters[index].type_name;
        // Aliases keep the code portable, where they are sure to be in scope.
        let keeps_aliases = written.definition.template_parameters.is_empty()
            && written.definition.namespaces.is_empty()
            && as_written.contains('*') == ty.name.contains('*')
            && as_written.contains("const") == ty.name.contains("const");
        let name = match ty.kind {
            TypeKind::Array(element, _) => {
                let constness = if ty.is_const && !syntax[element].is_const { "const " } else { "" };
                match syntax[element].name.split_once('[') {
                    Some((inner, rest)) => format!("{constness}{inner} (*)[{rest}"),
                    None => format!("{constness}{} *", syntax[element].name),
                }
            }
            _ if keeps_aliases => as_written.clone(),
            _ => ty.name.clone(),
        };
        let name = self.printed(&name.replace("__restrict__", "").replace("__restrict", ""));
        let name = name.trim();
        match ty.kind {
            TypeKind::Pointer(_) | TypeKind::Array(..) => {
                name.strip_suffix("const").unwrap_or(name).trim().replace("*const)", "*)")
            }
            _ => name.strip_prefix("const ").unwrap_or(name).to_owned(),
        }
    }

    /// Makes code of what clang or the demangler has printed.
    fn printed(&self, name: &str) -> String {
        let mut name = name.replace("(anonymous namespace)::", "");
        for (element, short) in
            VECTOR_ELEMENTS.into_iter().filter(|_| name.contains("HIP_vector_type")).collect::<Vec<_>>()
        {
            for count in 1..=4 {
                for size in [
                    format!("{count}"),
                    format!("{count}u"),
                    format!("{count}U"),
                    format!("(unsigned int){count}"),
                ] {
                    name = name
                        .replace(&format!("HIP_vector_type<{element}, {size}>"), &format!("{short}{count}"));
                }
            }
        }
        let word = |token: waveport_port::Token| {
            let word = &name.as_bytes()[token.range()];
            let unported = self.unported.get(word).filter(|_| token.kind == TokenKind::Identifier);
            String::from_utf8_lossy(unported.copied().unwrap_or(word)).into_owned()
        };
        Lexer::new(name.as_bytes()).map(word).collect()
    }
}

/// Leaves out of a list of parameters what only a kernel's may have.
fn without_qualifiers(code: &[u8], drops_restrict: bool) -> Vec<u8> {
    let (mut kept, mut skips_space) = (Vec::new(), false);
    for token in Lexer::new(code).filter(|_| code.trim_ascii() != b"void") {
        let word = &code[token.range()];
        let is_dropped =
            word == b"__grid_constant__" || drops_restrict && matches!(word, b"__restrict__" | b"__restrict");
        if !(is_dropped || skips_space && token.kind == TokenKind::Space) {
            kept.extend(word);
        }
        skips_space = is_dropped;
    }
    kept
}

/// A declaration of `name`, which goes inside the type of a pointer to an array.
pub fn declared(ty: &str, name: &str) -> String {
    match ty.split_once("(*)") {
        Some((element, rest)) => format!("{element}(*{name}){rest}"),
        None if ty.ends_with('*') || name.is_empty() => format!("{ty}{name}"),
        None => format!("{ty} {name}"),
    }
}
