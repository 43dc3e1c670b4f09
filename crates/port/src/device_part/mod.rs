//! The part of a unit that its device code needs, for a compiler that takes no host code.
//!
//! Device code is kept, with every type, constant and `constexpr` function that shares a name with something that it
//! mentions, so an overload or a specialisation is never parted from the others. The rest becomes blanks, and lines
//! and columns stay. It works on every `#if` branch at once; a wrong guess gives a compile error, not other code.

mod declarations;
mod macros;
#[cfg(test)]
mod tests;

use super::lexer::BYTE_ORDER_MARK;
use super::scopes::{ScopeKind, Scopes};
use super::tokens::{Lexed, Tokens};
use declarations::{Declaration, Kind, Splitter};
use macros::Macros;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;

/// The language calls these without naming them.
const IMPLICIT_NAMES: [&[u8]; 6] = [b"operator", b"begin", b"end", b"get", b"tuple_size", b"tuple_element"];
/// Of the libraries that have device code.
const LIBRARY_NAMESPACES: [&[u8]; 4] = [b"nvcuda", b"cooperative_groups", b"cuda", b"cub"];

/// What the caller knows of the unit and of the compiler.
pub trait Surroundings {
    /// The number of the file that an `#include` in the file `from` names, if it is one of the unit's.
    fn resolve(&self, from: usize, spelling: &str, is_angled: bool) -> Option<usize>;
    /// Whether the compiler will have this member of `std`.
    fn has_standard(&self, name: &str) -> bool;
}

pub struct DevicePart {
    pub files: Vec<PartFile>,
    /// Every identifier in what is kept, and in the macros that it uses.
    pub mentioned: BTreeSet<String>,
    /// The names that what is kept declares, and the macros that it uses.
    pub declared: BTreeSet<String>,
    /// The names that follow `std::` anywhere in the unit.
    pub in_std: BTreeSet<String>,
    /// The kernel templates that it defines, without their namespaces.
    pub kernel_templates: BTreeSet<String>,
}

pub struct PartFile {
    pub text: Vec<u8>,
    pub includes: Vec<PartInclude>,
}

/// An `#include` that is not inside host code.
pub struct PartInclude {
    /// The header's name in the text, with its delimiters.
    pub range: Range<usize>,
    pub spelling: String,
    pub is_angled: bool,
    pub file: Option<usize>,
}

fn string(word: &[u8]) -> String {
    String::from_utf8_lossy(word).into_owned()
}

/// `texts` are the unit and its headers. `roots` is code, such as macros and instances, whose names count as mentioned.
pub fn device_part(texts: &[Vec<u8>], roots: &str, surroundings: &dyn Surroundings) -> DevicePart {
    let lexed: Vec<_> = texts.iter().map(Vec::as_slice).chain([roots.as_bytes()]).map(Lexed::new).collect();
    let (macros, mut namespaces) = (Macros::of(&lexed), LIBRARY_NAMESPACES.to_vec());
    let scopes: Vec<_> = lexed.iter().map(Scopes::of_code).collect();
    let mut files = Vec::new();
    for (index, (lexed, scopes)) in lexed.iter().zip(&scopes).enumerate().take(texts.len()) {
        let code = lexed.code();
        let declarations =
            Splitter { code, scopes, macros: &macros, namespaces: &mut namespaces }.split(0..code.len());
        let mut is_kept = vec![true; code.len()];
        declarations.iter().for_each(|it| is_kept[it.tokens.clone()].fill(false));
        let includes = includes(lexed, scopes, index, surroundings);
        files.push((declarations, Selection { code, is_kept, includes, insertions: Vec::new() }));
    }
    let (declarations, mut selections): (Vec<_>, Vec<_>) = files.into_iter().unzip();
    let all =
        || declarations.iter().enumerate().flat_map(|(file, list)| list.iter().map(move |it| (file, it)));
    let device_names: BTreeSet<_> =
        all().filter(|(_, it)| it.marks.device).flat_map(|(_, it)| it.names.first()).collect();

    let (mut work, mut by_name) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
    for (file, it) in all() {
        let inherits_device = it.names.first().is_some_and(|name| device_names.contains(name));
        match need(it, selections[file].code, inherits_device, &namespaces, surroundings) {
            Need::Always => work.push((file, it)),
            Need::ByName => {
                it.names.iter().for_each(|name| by_name.entry(*name).or_default().push((file, it)))
            }
            Need::Never => {}
        }
    }
    let roots = lexed[texts.len()].code();
    let mut words: Vec<_> = (0..roots.len()).map(|at| roots.word(at)).chain(IMPLICIT_NAMES).collect();
    let (mut mentioned, mut declared, mut fragments) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    loop {
        if let Some(word) = words.pop() {
            if mentioned.insert(word) {
                declared.extend(macros.get(word).map(|_| string(word)));
                words.extend(macros.get(word).into_iter().flat_map(|it| &it.words));
                work.extend(by_name.remove(word).unwrap_or_default());
            }
        } else if let Some((file, it)) = work.pop() {
            declared.extend(it.names.iter().map(|name| string(name)));
            let mut included = selections[file].keep(it, &mut words);
            // A file that is included inside a declaration is a piece of that.
            while let Some(fragment) = included.pop() {
                if fragments.insert(fragment) {
                    included.extend(selections[fragment].keep_all(&mut words));
                }
            }
        } else {
            break;
        }
    }
    let is_kernel_template = |&(file, it): &(usize, &Declaration<'_>)| {
        it.marks.kernel && it.body.is_some() && selections[file].code.word(it.tokens.start) == b"template"
    };
    DevicePart {
        kernel_templates: all()
            .filter(is_kernel_template)
            .flat_map(|(_, it)| it.names.first())
            .map(|it| string(it))
            .collect(),
        mentioned: mentioned.into_iter().map(string).collect(),
        declared,
        in_std: lexed.iter().flat_map(names_in_std).collect(),
        files: selections.into_iter().zip(&lexed).map(|(selection, lexed)| selection.write(lexed)).collect(),
    }
}

fn names_in_std(lexed: &Lexed<'_>) -> Vec<String> {
    let runs = lexed.directives.iter().map(|it| lexed.tokens_of(it)).chain([lexed.code()]);
    let places = runs.flat_map(|run| (0..run.len()).map(move |at| (run, at)));
    places.filter_map(|(run, at)| member_of_std(run, at)).collect()
}

/// `name`, if `std::name` starts at this token, and is not the end of `cuda::std::name`.
fn member_of_std(code: Tokens<'_>, at: usize) -> Option<String> {
    let is_std =
        (code.word(at), code.after(at)) == (b"std", b"::") && code.word(at.wrapping_sub(2)) != b"cuda";
    is_std.then(|| string(code.word(at + 2)))
}

enum Need {
    Always,
    ByName,
    Never,
}

fn need(
    it: &Declaration<'_>,
    code: Tokens<'_>,
    has_device_name: bool,
    namespaces: &[&[u8]],
    surroundings: &dyn Surroundings,
) -> Need {
    let (start, marks) = (it.tokens.start, it.marks);
    let uses_host_library = it
        .tokens
        .clone()
        .filter_map(|at| member_of_std(code, at))
        .any(|name| !surroundings.has_standard(&name));
    // A specialisation or an instantiation need not repeat where its template runs.
    let follows_template =
        code.word(start) == b"template" && (code.word(start + 1) != b"<" || code.word(start + 2) == b">");
    match it.kind {
        Kind::Macro if marks.device || marks.structure || marks.constexpr => Need::Always,
        Kind::Macro => Need::Never,
        Kind::UsingNamespace => {
            let name = if code.word(start + 2) == b"::" { start + 3 } else { start + 2 };
            let is_std = (code.word(name), code.after(name)) == (b"std", b";");
            if is_std || namespaces.contains(&code.word(name)) { Need::Always } else { Need::Never }
        }
        Kind::Function if code.word(start) == b"static_assert" => Need::Never,
        Kind::Function if follows_template && has_device_name => Need::Always,
        // A member belongs to its class, and a function for both sides may serve only the host's libraries.
        Kind::Function if marks.device && !marks.kernel && (marks.host || it.names.len() > 1) => Need::ByName,
        _ if marks.device => Need::Always,
        Kind::Function if marks.constexpr => Need::ByName,
        Kind::Variable if marks.constant && !uses_host_library => Need::ByName,
        Kind::Type if !uses_host_library || !it.members.is_empty() => Need::ByName,
        _ => Need::Never,
    }
}

/// An `#include`, the code token after it, and whether it stands inside a declaration's braces.
type Placed = (PartInclude, usize, bool);

fn includes(
    lexed: &Lexed<'_>,
    scopes: &Scopes<'_>,
    file: usize,
    surroundings: &dyn Surroundings,
) -> Vec<Placed> {
    let include = |directive| {
        let tokens = lexed.tokens_of(directive);
        let (b"include", [open @ (b'<' | b'"'), name @ .., b'>' | b'"']) = (tokens.word(0), tokens.word(1))
        else {
            return None;
        };
        let (spelling, is_angled) = (string(name).replace('\\', "/"), *open == b'<');
        let file = surroundings.resolve(file, &spelling, is_angled);
        let is_nested =
            !matches!(scopes.at(directive.position).kind, ScopeKind::Global | ScopeKind::Namespace);
        Some((
            PartInclude { range: tokens.range(1), spelling, is_angled, file },
            directive.position,
            is_nested,
        ))
    };
    lexed.directives.iter().filter_map(include).collect()
}

/// Which of a file's tokens are kept.
struct Selection<'a> {
    code: Tokens<'a>,
    is_kept: Vec<bool>,
    includes: Vec<Placed>,
    /// Text that goes in place of a token which is not kept.
    insertions: Vec<(usize, String)>,
}

impl<'a> Selection<'a> {
    /// Adds the declaration's identifiers to `words`, and returns the files that are included inside it.
    fn keep(&mut self, it: &Declaration<'a>, words: &mut Vec<&'a [u8]>) -> Vec<usize> {
        if self.is_kept[it.tokens.start] {
            return Vec::new();
        }
        self.is_kept[it.tokens.clone()].fill(true);
        self.drop_host_members(it);
        words.extend(self.identifiers(it.tokens.clone()));
        let is_inside = |at: &usize| it.tokens.contains(at) && self.is_kept[*at];
        self.includes
            .iter()
            .filter(|(_, at, is_nested)| *is_nested && is_inside(at))
            .flat_map(|it| it.0.file)
            .collect()
    }

    fn keep_all(&mut self, words: &mut Vec<&'a [u8]>) -> Vec<usize> {
        self.is_kept.fill(true);
        self.insertions.clear();
        words.extend(self.identifiers(0..self.code.len()));
        self.includes.iter().flat_map(|it| it.0.file).collect()
    }

    fn identifiers(&self, range: Range<usize>) -> impl Iterator<Item = &'a [u8]> {
        range.filter(|&at| self.is_kept[at] && self.code.is_identifier(at)).map(|at| self.code.word(at))
    }

    /// A class keeps its layout, which depends on its having a constructor, a destructor or a virtual function.
    fn drop_host_members(&mut self, class: &Declaration<'a>) {
        let code = self.code;
        for member in &class.members {
            self.drop_host_members(member);
            let (Range { start, end }, Some(open)) = (member.tokens.clone(), member.parameters) else {
                continue;
            };
            let head_end = member.body.unwrap_or(end - 1);
            let has = |wanted: &[u8]| (start..head_end).any(|at| code.word(at) == wanted);
            let is_empty =
                code.after(open) == b")" && (code.word(head_end), code.after(head_end)) == (b"{", b"}");
            if member.marks.device || member.marks.constexpr || has(b"default") || has(b"delete") || is_empty
            {
                continue;
            }
            let name = member.names[0];
            let (dropped, replacement) = if has(b"virtual") || has(b"override") {
                (head_end, ";".to_owned())
            } else if has(b"~") && name != b"operator" {
                (head_end, "{}".to_owned())
            } else if class.names.contains(&name) {
                (start, format!("{}(char (*)[{}]);", string(name), start + 1))
            } else {
                (start, String::new())
            };
            self.is_kept[dropped..end].fill(false);
            self.insertions.push((dropped, replacement));
        }
    }

    fn write(self, lexed: &Lexed<'_>) -> PartFile {
        let mut text = lexed.text().to_vec();
        let mut blank = |range: Range<usize>| {
            text[range]
                .iter_mut()
                .filter(|byte| !matches!(byte, b'\n' | b'\r'))
                .for_each(|byte| *byte = b' ');
        };
        blank(0..if lexed.text().starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 });
        let is_dropped = |at: usize| self.is_kept.get(at) == Some(&false);
        (0..self.code.len()).filter(|&at| is_dropped(at)).for_each(|at| blank(self.code.range(at)));
        for directive in &lexed.directives {
            let (tokens, at) = (lexed.tokens_of(directive), directive.position);
            let is_of_next_code = match (tokens.word(0), tokens.word(1)) {
                (b"pragma", kind) => matches!(
                    kind,
                    b"omp" | b"acc" | b"unroll" | b"nv_exec_check_disable" | b"hd_warning_disable"
                ),
                (b"include", _) => self.includes.iter().any(|it| it.1 == at && it.2),
                _ => false,
            };
            // What is left is the null directive.
            if is_of_next_code && is_dropped(at) {
                (0..tokens.len()).for_each(|index| blank(tokens.range(index)));
            }
        }
        let kept = self.includes.into_iter().filter(|&(_, at, is_nested)| !is_nested || !is_dropped(at));
        let mut includes: Vec<_> = kept.map(|(include, ..)| include).collect();
        let mut insertions = self.insertions;
        insertions.sort();
        for (token, insertion) in insertions.into_iter().rev() {
            let at = self.code.range(token).start;
            text.splice(at..at, insertion.bytes());
            for include in includes.iter_mut().filter(|include| include.range.start > at) {
                include.range = include.range.start + insertion.len()..include.range.end + insertion.len();
            }
        }
        PartFile { text, includes }
    }
}
