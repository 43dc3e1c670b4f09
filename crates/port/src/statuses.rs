//! `CUresult` as a type of its own, for a unit that tells it from `cudaError_t`. HIP has one type for both.

use super::declarators::enclosing_bracket;
use super::port::FilePort;
use super::tables;
use super::tokens::{Lexed, Tokens};
use rustc_hash::FxHashMap;
use waveport_ir::Edit;

const HEADER: &str = "waveport/driver_result.h";
pub const DRIVER_ERRORS: &str = "waveport/driver_errors.h";
/// How the names of `cuComplex.h` start. They look like the driver's.
const COMPLEX: [&str; 11] =
    ["cuCa", "cuCs", "cuCm", "cuCd", "cuCf", "cuCr", "cuCi", "cuCon", "cuCom", "cuDouble", "cuFloat"];

#[derive(Clone, Copy, PartialEq)]
enum Api {
    Driver,
    Runtime,
}

fn status_type(word: &[u8]) -> Option<Api> {
    match word {
        b"CUresult" | b"cudaError_enum" => Some(Api::Driver),
        b"cudaError_t" | b"cudaError" => Some(Api::Runtime),
        _ => None,
    }
}

/// What one file does with the two types.
#[derive(Default)]
pub struct StatusUse {
    /// Whether a template asks which of them it was given.
    asks: bool,
    /// The functions that take each.
    of_driver: Vec<Overload>,
    of_runtime: Vec<Overload>,
}

struct Overload {
    name: Vec<u8>,
    /// The macro that has to be defined for it to be compiled.
    switch: Option<Vec<u8>>,
}

impl StatusUse {
    pub fn find(text: &[u8]) -> Self {
        let mut found = Self::default();
        if ["CUresult", "cudaError"].iter().all(|word| memchr::memmem::find(text, word.as_bytes()).is_none())
        {
            return found;
        }
        let lexed = Lexed::new(text);
        let code = lexed.code();
        for (index, api) in lexed
            .find(|word| status_type(word).is_some())
            .filter_map(|index| Some((index, status_type(code.word(index))?)))
        {
            found.asks |= is_asked_for(code, index, api);
            let Some(name) = function_with_parameter(code, index) else { continue };
            // Widely shared headers have an overload for the driver in a branch that few programs take.
            let switch = lexed.switch_of(index);
            if switch.is_some() || !lexed.is_conditional(index) {
                let switch = switch.filter(|name| tables::name(name).is_none()).map(<[u8]>::to_vec);
                if api == Api::Driver { &mut found.of_driver } else { &mut found.of_runtime }
                    .push(Overload { name: name.to_vec(), switch });
            }
        }
        found
    }
}

/// Whether the files of one unit overload a function for both types, or have a template ask which it was given.
pub fn tell_statuses_apart(files: &[&StatusUse], is_defined: impl Fn(&[u8]) -> bool) -> bool {
    let is_compiled = |function: &Overload| function.switch.as_deref().is_none_or(&is_defined);
    let has_rival = |own: &Overload| {
        let mut others = files.iter().flat_map(|file| &file.of_runtime);
        others.any(|other| other.name == own.name && is_compiled(own) && is_compiled(other))
    };
    files.iter().any(|file| file.asks || file.of_driver.iter().any(has_rival))
}

pub fn defines_macro(text: &[u8], name: &[u8]) -> bool {
    memchr::memmem::find(text, name).is_some() && Lexed::new(text).defines(name)
}

/// In `is_same`, or as the argument of a specialisation.
fn is_asked_for(code: Tokens<'_>, index: usize, api: Api) -> bool {
    let compares = || (1..=10).any(|back| code.word(index.wrapping_sub(back)).starts_with(b"is_same"));
    let specialises = || {
        api == Api::Driver
            && code.before(index) == b"<"
            && matches!(code.word(index.wrapping_sub(3)), b"struct" | b"class")
    };
    (code.before(index) == b"<" || code.after(index) == b">") && (compares() || specialises())
}

fn function_with_parameter(code: Tokens<'_>, index: usize) -> Option<&[u8]> {
    let is_parameter = matches!(code.before(index), b"(" | b"," | b"const");
    let open = is_parameter.then(|| enclosing_bracket(code, index))??;
    let is_named = code.is_identifier(open.wrapping_sub(1)) && code.before(open) != b"return";
    (is_named || code.before(open) == b"<").then(|| code.before(open))
}

/// Calls `visit` with each token that the port has renamed, and with the position of its edit. What the port has left
/// alone is the program's own, or lies in a marked region.
fn for_each_renamed(
    port: &mut FilePort,
    text: &[u8],
    mut visit: impl FnMut(&mut FilePort, Tokens<'_>, usize, usize),
) {
    let lexed = Lexed::new(text);
    let positions: FxHashMap<_, _> =
        port.edits.iter().enumerate().map(|(position, edit)| (edit.range.clone(), position)).collect();
    for tokens in lexed.definitions().map(|definition| definition.skip(2)).chain([lexed.code()]) {
        for index in 0..tokens.len() {
            if let Some(&position) = positions.get(&tokens.range(index)) {
                visit(port, tokens, index, position);
            }
        }
    }
}

/// Gives the type, the driver's calls and its status codes the type of their own.
pub fn separate_driver_status(port: &mut FilePort, text: &[u8]) {
    for_each_renamed(port, text, |port, tokens, index, position| {
        let code = is_status_code(tokens, index).then_some(index);
        if status_type(tokens.word(index)) == Some(Api::Driver) {
            port.edits[position].replacement = "wp_result".into();
        } else if let Some(last) = code.or_else(|| end_of_driver_call(tokens, index)) {
            let first = index - usize::from(tokens.before(index) == b"::");
            port.edits.push(Edit::insert(tokens.range(first).start, "WP_RESULT("));
            port.edits.push(Edit::insert(tokens.range(last).end, ")"));
        } else {
            return;
        }
        port.headers.insert(HEADER);
    });
}

/// Keeps the errors of the driver's calls from the runtime's last error. HIP has one for both.
pub fn hide_driver_errors(port: &mut FilePort, text: &[u8]) {
    for_each_renamed(port, text, |port, tokens, index, position| {
        let name = &mut port.edits[position].replacement;
        if let Some(last) = end_of_driver_call(tokens, index) {
            // These replace tokens, so that `WP_RESULT` can go around them.
            name.splice(..0, *b"WP_DRIVER(");
            port.edits.push(Edit::replace(tokens.range(last), "))"));
        } else if is_driver_function(tokens.word(index)) && port.values.contains(&tokens.range(index)) {
            *name = [b"WP_DRIVER_FUNCTION(", &name[..], b")"].concat();
        } else {
            return;
        }
        port.headers.insert(DRIVER_ERRORS);
    });
}

/// Whether one of CUDA's names is that of a function of the driver.
pub fn is_driver_function(name: &[u8]) -> bool {
    matches!(name, [b'c', b'u', b'A'..=b'Z', ..])
        && !COMPLEX.iter().any(|start| name.starts_with(start.as_bytes()))
}

fn is_status_code(tokens: Tokens<'_>, index: usize) -> bool {
    let word = tokens.word(index);
    (word == b"CUDA_SUCCESS" || word.starts_with(b"CUDA_ERROR_")) && tokens.before(index) != b"::"
}

/// The closing bracket, if a call of the driver starts here.
fn end_of_driver_call(tokens: Tokens<'_>, index: usize) -> Option<usize> {
    let is_declared =
        tokens.is_identifier(index.wrapping_sub(1)) && !matches!(tokens.before(index), b"return" | b"else");
    let is_member = matches!(tokens.before(index), b"." | b"->");
    let is_call = !is_declared && !is_member && tokens.after(index) == b"(";
    (is_call && is_driver_function(tokens.word(index))).then(|| tokens.closing(index + 1))?
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;
    use waveport_ir::EditSet;

    #[test]
    fn only_overloads_and_questions_tell_the_types_apart() {
        let tells =
            |text: &str| tell_statuses_apart(&[&StatusUse::find(text.as_bytes())], |name| name == b"SET");
        let under =
            |test: &str| tells(&format!("void f(cudaError_t);\n#{test}\nvoid f(CUresult);\n#endif\n"));
        assert!(under("ifdef SET") && under("if defined(SET)") && under("ifdef __cuda_cuda_h__"));
        assert!(!under("ifdef UNSET") && !under("ifdef SET\n#else"));
        assert!(tells("void check(CUresult r); void check(const cudaError_t &e);"));
        assert!(tells("bool b = std::is_same<T, cudaError_t>::value;"));
        assert!(tells("template <> struct Api<CUresult> {};"));
        assert!(!tells(
            "void driver(CUresult r); void runtime(cudaError_t e); auto r = static_cast<CUresult>(0);"
        ));
    }

    #[test]
    fn calls_and_codes_of_the_driver_get_its_type() {
        let text = b"CUresult r = ::cuInit(0) ? CUDA_SUCCESS : f(cudaFree(0), cuCabs(z), &cuInit);";
        let mut port = FilePort::find("a.cu", text, &BTreeSet::new());
        separate_driver_status(&mut port, text);
        assert_eq!(
            String::from_utf8(EditSet::new(port.edits).unwrap().apply(text).unwrap()).unwrap(),
            "wp_result r = WP_RESULT(::hipInit(0)) ? WP_RESULT(hipSuccess) : f(hipFree(0), wp_cuCabs(z), &hipInit);"
        );
    }
}
