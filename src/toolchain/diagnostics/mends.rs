//! Code that nvcc accepts and clang refuses, where clang's error shows the remedy.

use super::Diagnostic;
use std::ops::Range;
use waveport_ir::Repair;
use waveport_port::tokens::{Tokens, nesting};
use waveport_port::{Lexer, Token, TokenKind, cuda_names, line_end};

/// What a unit needs in order to be read.
pub enum Mend {
    /// A line at its top.
    Line(Repair),
    /// Repairs at one of the error's places, by its index.
    At(usize, Vec<Repair>),
}

/// The text of a file, and the offset of an error's place in it.
pub type Place<'a> = Option<(&'a [u8], usize)>;

/// How Thrust's names start or end, and their header. NVIDIA's headers include many more of each other than ROCm's.
#[rustfmt::skip]
const THRUST_HEADERS: &[(&str, &str)] = &[
    ("device host seq", "execution_policy"), ("min_element max_element minmax_element min max", "extrema"),
    ("inclusive_scan exclusive_scan inclusive_scan_by_key exclusive_scan_by_key", "scan"),
    ("sort_by_key stable_sort stable_sort_by_key is_sorted", "sort"), ("reduce_by_key", "reduce"),
    ("copy_if copy_n", "copy"), ("count_if", "count"), ("fill_n", "fill"), ("find_if", "find"), ("for_each_n", "for_each"),
    ("remove_if remove_copy_if", "remove"), ("replace_if", "replace"), ("unique_by_key unique_copy", "unique"),
    ("transform_if", "transform"), ("lower_bound upper_bound", "binary_search"), ("all_of any_of none_of", "logical"),
    ("plus minus multiplies divides negate maximum minimum less greater equal_to identity", "functional"),
    ("make_tuple get tie", "tuple"), ("make_pair", "pair"), ("raw_pointer_cast", "memory"), ("device_pointer_cast", "device_ptr"),
];
const THRUST_NAMESAKES: &str = "advance binary_search copy count device_ptr device_vector distance equal fill find for_each \
    gather generate host_vector inner_product pair reduce remove replace reverse scatter sequence sort swap tabulate transform \
    transform_reduce tuple unique";
const THRUST_ITERATORS: &str = "constant counting discard permutation reverse transform zip";

/// `top` is where the unit takes new lines, and `places` are those of the error.
pub fn find(error: &Diagnostic, top: usize, places: &[Place<'_>]) -> Vec<Mend> {
    let tokens =
        |index: usize| places.get(index).copied().flatten().and_then(|(text, offset)| Code::at(text, offset));
    let here = |repairs: Option<Vec<Repair>>| Vec::from_iter(repairs.map(|repairs| Mend::At(0, repairs)));
    match Kind::of(&error.message) {
        None => Vec::new(),
        Some(Kind::Typename) => here(tokens(0).and_then(|code| code.add_typename())),
        Some(Kind::Template) => here(tokens(0).and_then(|code| code.add_template())),
        Some(Kind::SharedConstructor) => here(tokens(0).and_then(|code| code.skip_constructors())),
        Some(Kind::SizedAtRunTime) => here(tokens(0).and_then(|code| code.assign_elements())),
        Some(Kind::Attributes(lacking)) => {
            let add = |(index, attributes): (usize, String)| {
                Some(Mend::At(index, tokens(index)?.add_attributes(&attributes)?))
            };
            lacking
                .into_iter()
                .enumerate()
                .filter(|(_, attributes)| !attributes.is_empty())
                .filter_map(add)
                .collect()
        }
        Some(Kind::Line(line, header)) => {
            let repair = Repair::insert(top, line);
            vec![Mend::Line(header.into_iter().fold(repair, Repair::needing))]
        }
    }
}

/// Whether an error with this message may have a remedy.
pub fn is_known(message: &str) -> bool {
    Kind::of(message).is_some()
}

/// Turns a template's body off. An instance of it is then an error, so the repairs hide nothing from another build.
pub fn skip_body(text: &[u8], body: Range<usize>) -> [Repair; 2] {
    let newline = line_end(text);
    let refusal =
        r#"static_assert(false, "this template did not compile when it was ported, and had no instance");"#;
    [
        Repair::wrap(body.start..body.start + 1, "", format!(" {refusal}{newline}#if 0{newline}")),
        Repair::wrap(body.end - 1..body.end, format!("{newline}#endif{newline}"), ""),
    ]
}

enum Kind {
    Typename,
    Template,
    SharedConstructor,
    SizedAtRunTime,
    /// Those that the declaration lacks, and those that the one before it lacks.
    Attributes([String; 2]),
    /// With the support header that it needs.
    Line(String, Option<&'static str>),
}

impl Kind {
    fn of(message: &str) -> Option<Self> {
        let says = |pieces: &[&str]| pieces.iter().any(|piece| message.contains(piece));
        let name = message.split('\'').nth(1).unwrap_or_default();
        if says(&["missing 'typename'", "did you forget 'typename'"]) {
            Some(Self::Typename)
        } else if says(&[
            "missing 'template' keyword",
            "use 'template' keyword",
            "reference to overloaded function",
            "non-static member function must be called",
        ]) {
            Some(Self::Template)
        } else if says(&["initialization is not supported for __shared__"]) {
            Some(Self::SharedConstructor)
        } else if says(&["variable-sized object may not be initialized"]) {
            Some(Self::SizedAtRunTime)
        } else if let Some((later, earlier)) = message.split_once(" cannot overload ") {
            // nvcc gives a function the attributes of all its declarations.
            let lacking = |own: &str, other: &str| {
                let wanted = if other.contains("__global__") {
                    &["__global__ "][..]
                } else {
                    &["__host__ ", "__device__ "]
                };
                let is_settled = own.contains("__global__") || own.contains("__host__ __device__");
                if is_settled { String::new() } else { wanted.concat() }
            };
            later
                .starts_with("__")
                .then(|| Self::Attributes([lacking(later, earlier), lacking(earlier, later)]))
        } else if says(&["reference to __host__ function 'printf'"]) {
            Some(Self::Line(String::new(), Some("waveport/printf.h")))
        } else if says(&["in namespace 'thrust'"]) {
            Some(Self::Line(
                format!("#include <thrust/{}.h>  // NVIDIA's Thrust includes this\n", thrust_header(name)?),
                None,
            ))
        } else if says(&["unknown type name '", "use of undeclared identifier '"]) {
            // The lexer took it for the program's own, or a macro has pasted it together.
            let (_, row) = cuda_names().find(|&(known, _)| known == name)?;
            let replacement = row.replacement.filter(|&replacement| replacement != name)?;
            Some(Self::Line(format!("#define {name} {replacement}  // CUDA's, in this build\n"), row.header))
        } else {
            None
        }
    }
}

fn thrust_header(name: &str) -> Option<String> {
    let is_among = |names: &str, wanted: &str| names.split_whitespace().any(|known| known == wanted);
    let iterator = name
        .trim_start_matches("make_")
        .strip_suffix("_iterator")
        .filter(|kind| is_among(THRUST_ITERATORS, kind));
    let listed = THRUST_HEADERS.iter().find(|(names, _)| is_among(names, name)).map(|&(_, header)| header);
    let plain = listed.or(is_among(THRUST_NAMESAKES, name).then_some(name));
    iterator.map(|kind| format!("iterator/{kind}_iterator")).or(plain.map(str::to_owned))
}

/// The tokens of a file, and the one that an error points at.
struct Code<'a> {
    text: &'a [u8],
    tokens: Vec<Token>,
    at: usize,
}

impl<'a> Code<'a> {
    fn at(text: &'a [u8], offset: usize) -> Option<Self> {
        let tokens: Vec<_> = Lexer::new(text).filter(|token| !token.is_trivia()).collect();
        let at = tokens.binary_search_by_key(&offset, |token| token.start()).ok()?;
        Some(Self { text, tokens, at })
    }

    /// Empty beyond either end.
    fn word(&self, index: usize) -> &'a [u8] {
        self.tokens.get(index).map_or(b"", |token| &self.text[token.range()])
    }

    fn is_name(&self, index: usize) -> bool {
        self.tokens.get(index).is_some_and(|token| token.kind == TokenKind::Identifier)
    }

    fn prefix(&self, index: usize, text: &str) -> Repair {
        Repair::wrap(self.tokens[index].range(), text, "")
    }

    /// The first token of `a::b<c>::d`, given one of its names.
    fn start_of_name(&self, mut name: usize) -> usize {
        while name >= 2 && self.word(name - 1) == b"::" {
            let mut depth = 0;
            let qualifier = (0..name - 1).rfind(|&index| {
                depth += i32::from(self.word(index) == b">")
                    - i32::from(self.word(index + 1) == b"<" && index + 2 < name);
                depth == 0
            });
            match qualifier.filter(|&index| self.is_name(index)) {
                Some(qualifier) => name = qualifier,
                None => return name - 1,
            }
        }
        name
    }

    fn add_typename(&self) -> Option<Vec<Repair>> {
        let start = self.start_of_name(self.at);
        let is_qualified = start < self.at || matches!(self.word(start + 1), b"::" | b"<");
        (is_qualified && self.word(start.wrapping_sub(1)) != b"typename")
            .then(|| vec![self.prefix(start, "typename ")])
    }

    /// The error may point at the name, or at what qualifies it.
    fn add_template(&self) -> Option<Vec<Repair>> {
        let is_selector = |index: usize| matches!(self.word(index), b"::" | b"." | b"->");
        let mut rest = (self.at.max(1)..self.tokens.len())
            .take_while(|&index| !matches!(self.word(index), b";" | b"{" | b"}"));
        let name = rest
            .find(|&index| self.is_name(index) && is_selector(index - 1) && self.word(index + 1) == b"<")?;
        Some(vec![self.prefix(name, "template ")])
    }

    fn add_attributes(&self, attributes: &str) -> Option<Vec<Repair>> {
        (self.word(self.at + 1) == b"(").then(|| vec![self.prefix(self.start_of_name(self.at), attributes)])
    }

    /// nvcc runs no constructor on a `__shared__` variable. The declaration becomes that of each variable's type, and
    /// the variable the member of a union, which has none run either.
    fn skip_constructors(&self) -> Option<Vec<Repair>> {
        let statement = self.statement()?;
        let keyword = statement.clone().find(|&index| self.word(index) == b"__shared__")?;
        let mut repairs = vec![Repair::replace(self.tokens[keyword].range(), "typedef")];
        let (mut variables, mut depth) = (String::new(), 0);
        for index in statement.clone() {
            match self.word(index) {
                b"(" | b"[" | b"<" => depth += 1,
                b")" | b"]" | b">" => depth -= 1,
                b"=" if depth == 0 => return None,
                b"static" => repairs.push(Repair::replace(self.tokens[index].range(), "")),
                name if depth == 0
                    && self.is_name(index)
                    && matches!(self.word(index + 1), b"[" | b"," | b";") =>
                {
                    let name = String::from_utf8_lossy(name);
                    repairs.push(self.prefix(index, "wp_type_of_"));
                    variables += &format!(" WP_SHARED_WITHOUT_CONSTRUCTOR({name});");
                }
                _ => {}
            }
        }
        repairs.push(
            Repair::wrap(self.tokens[statement.end].range(), "", variables)
                .needing("waveport/unconstructed.h"),
        );
        Some(repairs)
    }

    /// GCC initialises an array whose size is known only at run time. One more declarator zeroes it and assigns the rest.
    fn assign_elements(&self) -> Option<Vec<Repair>> {
        let code = Tokens { text: self.text, list: &self.tokens };
        let equals =
            (self.at..code.len()).find(|&index| (code.before(index), code.word(index)) == (b"]", b"="))?;
        let mut name = equals - 1;
        while code.word(name) == b"]" {
            name = code.opening(name)?.checked_sub(1)?;
        }
        let close = code.closing(equals + 1).filter(|_| code.after(equals) == b"{" && name < self.at)?;
        let array = String::from_utf8_lossy(code.word(name));
        let zeroing = format!(
            ", *wp_{array}_is_set = (__is_trivial(__remove_all_extents(decltype({array}))) && __builtin_memset({array}, 0, sizeof {array})"
        );
        let replace = |index: usize, text: &str| Repair::replace(code.range(index), text);
        let mut repairs = vec![replace(equals, &zeroing), replace(close, ", nullptr)")];
        let values = equals + 2..close;
        if values
            .clone()
            .all(|index| matches!(code.word(index), b"{" | b"}" | b"0" | b"0.0" | b"0.f" | b"0.0f"))
        {
            repairs.extend((equals + 1..close).map(|index| replace(index, "")));
            return Some(repairs);
        }
        let (mut depth, mut count) = (0, 0);
        for index in equals + 1..close {
            if index == equals + 1 || depth == 1 && code.word(index) == b"," {
                let assignment =
                    if index + 1 == close { String::new() } else { format!(", {array}[{count}] = ") };
                repairs.push(replace(index, &assignment));
                count += 1;
            }
            depth += nesting(code.word(index));
        }
        Some(repairs)
    }

    /// The tokens around the error's, without the `;` that ends them.
    fn statement(&self) -> Option<Range<usize>> {
        let is_boundary = |index: &usize| matches!(self.word(*index), b";" | b"{" | b"}");
        let start = (0..self.at).rfind(is_boundary).map_or(0, |boundary| boundary + 1);
        let end = (self.at..self.tokens.len()).find(is_boundary).filter(|&end| self.word(end) == b";")?;
        // A directive in between may hold a declaration for another build.
        (start..end)
            .all(|index| self.word(index) != b"#" || index < self.at && self.is_before_keyword(index))
            .then_some(start..end)
    }

    fn is_before_keyword(&self, index: usize) -> bool {
        (index..self.at).any(|later| self.word(later) == b"__shared__")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` marks the error's place.
    fn mended(message: &str, marked: &str) -> String {
        let text = marked.replace('@', "");
        let error = Diagnostic { message: message.to_owned(), ..Diagnostic::default() };
        let repairs = find(&error, 0, &[Some((text.as_bytes(), marked.find('@').unwrap()))])
            .into_iter()
            .flat_map(|mend| match mend {
                Mend::Line(repair) => vec![repair],
                Mend::At(_, repairs) => repairs,
            });
        String::from_utf8(Repair::edits(&repairs.collect()).unwrap().apply(text.as_bytes()).unwrap()).unwrap()
    }

    #[test]
    fn keywords_go_before_the_whole_name() {
        assert_eq!(mended("missing 'typename' prior", "f<n::A<B<T>>::@C>()"), "f<typename n::A<B<T>>::C>()");
        assert_eq!(mended("missing 'typename' prior", "@MACRO(x);"), "MACRO(x);");
        assert_eq!(mended("missing 'template' keyword", "a < @T::f<2>(x)"), "a < T::template f<2>(x)");
        let overload = "__host__ function 'f' cannot overload __host__ __device__ function 'f'";
        assert_eq!(mended(overload, "int n::@f() {}"), "int __host__ __device__ n::f() {}");
    }

    #[test]
    fn every_variable_of_a_shared_declaration_loses_its_constructor() {
        assert_eq!(
            mended(
                "initialization is not supported for __shared__ variables",
                "{ static __shared__ P<a, b> @x[N], y; }"
            ),
            "{  typedef P<a, b> wp_type_of_x[N], wp_type_of_y; WP_SHARED_WITHOUT_CONSTRUCTOR(x); WP_SHARED_WITHOUT_CONSTRUCTOR(y); }"
        );
    }

    #[test]
    fn only_names_of_cuda_and_thrust_are_declared() {
        assert!(
            mended("no member named 'make_zip_iterator' in namespace 'thrust'", "@a")
                .contains("<thrust/iterator/zip_iterator.h>")
        );
        assert!(
            mended("use of undeclared identifier 'cudaFree'", "@a").starts_with("#define cudaFree hipFree")
        );
        assert_eq!(mended("use of undeclared identifier 'mine'", "@a"), "a");
    }
}
