//! Gives a file the plain form of some vector types, and adapts the calls that exchange them with HIP.

use super::{ELEMENTS, Vectors, is_copied_index, is_whole_index, may_meet_vectors};
use crate::declarators::enclosing_bracket;
use crate::port::FilePort;
use crate::tables;
use crate::tokens::{Lexed, Tokens};
use waveport_ir::{Edit, Finding, FindingId, Location};

const HEADER: &str = "waveport/vector_types.h";

/// How one of CUDA's functions meets vectors.
#[derive(Clone, Copy, PartialEq)]
enum Exchange {
    Returns(Vectors),
    /// Through pointers.
    Takes(Vectors),
}

fn exchange(word: &[u8]) -> Option<Exchange> {
    let returns = |name: &[u8]| Some(Exchange::Returns(Vectors::spelled(name)));
    match word {
        b"__half22float2" | b"__bfloat1622float2" | b"make_cuComplex" | b"make_cuFloatComplex" => {
            returns(b"float2")
        }
        b"cuCaddf" | b"cuCsubf" | b"cuCmulf" | b"cuCdivf" | b"cuCfmaf" | b"cuConjf" => returns(b"float2"),
        b"cuCadd" | b"cuCsub" | b"cuCmul" | b"cuCdiv" | b"cuCfma" | b"cuConj" => returns(b"double2"),
        b"cuComplexDoubleToFloat" | b"curand_normal2" | b"curand_log_normal2" => returns(b"float2"),
        b"cuComplexFloatToDouble" | b"make_cuDoubleComplex" | b"curand_uniform2_double" => {
            returns(b"double2")
        }
        b"curand_normal2_double" | b"curand_log_normal2_double" => returns(b"double2"),
        b"curand_uniform4" | b"curand_normal4" | b"curand_log_normal4" => returns(b"float4"),
        b"curand_uniform4_double" | b"curand_normal4_double" | b"curand_log_normal4_double" => {
            returns(b"double4")
        }
        b"_curand_box_muller" => returns(b"float2"),
        b"curand4" | b"curand_Philox4x32_10" | b"curand_poisson4" | b"curand_discrete4" => returns(b"uint4"),
        [b'c', b'u', ..] => complex_library_call(word).map(Exchange::Takes),
        _ => None,
    }
}

/// The libraries name the type of their data with a letter: C and Z for single and double complex.
fn complex_library_call(word: &[u8]) -> Option<Vectors> {
    let libraries: [&[u8]; 5] = [b"cublas", b"cusparse", b"cusolverDn", b"cusolverSp", b"cufftExec"];
    let rest = libraries.iter().find_map(|library| word.strip_prefix(*library))?;
    let name = match rest {
        [b'C', b'r', b'e', b'a', ..]
        | [b'C', b'o', b'o' | b'n', ..]
        | [b'C', b's', b'r' | b'c', b'S' | b'G', ..] => {
            return None;
        }
        [b'C', ..] | [b'R', b'2', b'C'] | [b'I', b'c', b'a', ..] | [b'S', b'c', b'a', b's', ..] => "float2",
        [b'S', b'c', b'n', ..] => "float2",
        [b'Z', ..] | [b'D', b'2', b'Z'] | [b'I' | b'D', b'z', ..] => "double2",
        _ => return None,
    };
    tables::name(word)?.replacement.map(|_| Vectors::spelled(name.as_bytes()))
}

/// The vectors that a function returns or takes, whatever its arguments.
pub(super) fn exchanged_by(word: &[u8]) -> Vectors {
    match exchange(word) {
        Some(Exchange::Returns(vectors) | Exchange::Takes(vectors)) => vectors,
        None => Vectors::default(),
    }
}

/// Adds to a file's port. `plain` has to be the same for all files that share a type.
pub fn make_plain(port: &mut FilePort, name: &str, text: &[u8], plain: Vectors) {
    let lexed = Lexed::new(text);
    let mut edits = Vec::new();
    for (tokens, index) in lexed.candidates(may_meet_vectors) {
        rewrite(tokens, index, plain, &mut edits);
        // What is assigned to, or is the last of some arguments, is more likely one of `ne0` to `ne3`.
        let is_variable = tokens.word(index + 3) == b"="
            || tokens.word(index + 3) == b")" && tokens.word(index + 4) == b";";
        if !is_pasted_vector(tokens, index, plain) || is_variable || port.frozen.touches(&tokens.range(index))
        {
            continue;
        }
        match pasted_use(&lexed, tokens, index) {
                PastedUse::Whole => choose_pasted(tokens, index, plain, &mut edits),
                PastedUse::Piece => {}
                PastedUse::Both => port.findings.push(Finding::error(
                    FindingId::HiddenByMacro,
                    Location::in_text(name, text, tokens.range(index)),
                    "this may paste a vector type together, for a macro that both uses it and pastes more onto it",
                    "if this names a vector type, pass the whole name to the macro",
                )),
            }
    }
    edits.retain(|edit| !port.frozen.touches(&edit.range));
    // A complex type was given HIP's name, and another rule may have rewritten a whole statement.
    port.edits.sort_by_key(|edit| edit.range.start);
    let is_swallowed = |edit: &Edit| {
        let earlier = &port.edits[..port.edits.partition_point(|other| other.range.start < edit.range.start)];
        earlier.last().is_some_and(|other| other.range.end > edit.range.start)
    };
    edits.retain(|edit| !is_swallowed(edit));
    let renamed: rustc_hash::FxHashSet<_> = edits.iter().map(|edit| edit.range.clone()).collect();
    port.edits.retain(|edit| edit.range.is_empty() || !renamed.contains(&edit.range));
    port.headers.extend((!edits.is_empty()).then_some(HEADER));
    port.edits.append(&mut edits);
}

fn rewrite(tokens: Tokens<'_>, index: usize, plain: Vectors, edits: &mut Vec<Edit>) {
    let word = tokens.word(index);
    let (maker, type_name) = word.strip_prefix(b"make_").map_or(("", word), |name| ("make_", name));
    if Vectors::of_type(type_name).meets(plain) {
        let name = match type_name {
            b"cuComplex" | b"cuFloatComplex" | b"cufftComplex" if maker.is_empty() => "floatComplex",
            b"cuDoubleComplex" | b"cufftDoubleComplex" if maker.is_empty() => "doubleComplex",
            b"cuComplex" | b"cuFloatComplex" => "float2",
            b"cuDoubleComplex" => "double2",
            _ => &String::from_utf8_lossy(type_name),
        };
        return edits.push(Edit::replace(tokens.range(index), format!("{maker}wp_{name}")));
    }
    let mut wrap = |function: &str, first: usize, last: usize| {
        if tokens.word(first.wrapping_sub(2)) != function.trim_end_matches('(').as_bytes() {
            edits.push(Edit::insert(tokens.range(first).start, function));
            edits.push(Edit::insert(tokens.range(last).end, ")"));
        }
    };
    if is_whole_index(tokens, index) && plain.meets(Vectors::spelled(b"uint3")) {
        let is_size = is_copied_index(tokens, index) && word.ends_with(b"Dim");
        return wrap(if is_size { "dim3(" } else { "wp_as_uint3(" }, index, index);
    }
    let is_global = tokens.before(index) == b"::" && !tokens.is_identifier(index.wrapping_sub(2));
    let is_declared = tokens.is_identifier(index.wrapping_sub(1))
        && !matches!(tokens.before(index), b"return" | b"else")
        && tokens.word(0) != b"define";
    if is_declared || matches!(tokens.before(index), b"." | b"->" | b"::") && !is_global {
        return;
    }
    let first = index - usize::from(is_global);
    let end_of_call = |open| (tokens.word(open) == b"(").then(|| tokens.closing(open)).flatten();
    match (exchange(word), end_of_call(index + 1)) {
        (Some(Exchange::Returns(vectors)), Some(close)) if vectors.meets(plain) => {
            wrap("wp_plain(", first, close)
        }
        (Some(Exchange::Takes(vectors)), Some(_)) if vectors.meets(plain) => {
            wrap("wp_taking_plain(", first, index)
        }
        _ => {}
    }
}

/// What becomes of a pasted name in the macro that it is passed to.
enum PastedUse {
    /// Also if it is passed to none, or to one of another file. If that one pastes, the port does not build.
    Whole,
    /// It is only a piece of a longer name, or of a string.
    Piece,
    Both,
}

/// The first and the last token of all that is pasted together there.
fn pasted_run(tokens: Tokens<'_>, index: usize) -> (usize, usize) {
    let (mut first, mut last) = (index, index);
    while tokens.before(first) == b"##" && first >= 2 {
        first -= 2;
    }
    while tokens.after(last) == b"##" && last + 2 < tokens.len() {
        last += 2;
    }
    (first, last)
}

fn pasted_use(lexed: &Lexed<'_>, tokens: Tokens<'_>, index: usize) -> PastedUse {
    let uses = || {
        let open = enclosing_bracket(tokens, index)?;
        let position = tokens.arguments(open)?.iter().position(|argument| argument.contains(&index))?;
        let callee = lexed.definitions().find(|definition| definition.word(1) == tokens.before(open))?;
        let (parameter, body) = (callee.word(callee.arguments(2)?.get(position)?.start), callee.macro_body());
        let is_piece = move |at| matches!(body.before(at), b"#" | b"##") || body.after(at) == b"##";
        Some(Vec::from_iter((0..body.len()).filter(|&at| body.word(at) == parameter).map(is_piece)))
    };
    match uses().unwrap_or_default() {
        pieces if !pieces.contains(&true) => PastedUse::Whole,
        pieces if !pieces.contains(&false) => PastedUse::Piece,
        _ => PastedUse::Both,
    }
}

/// Has a pasted name become that of the plain type, if it turns out to be a plain type's.
fn choose_pasted(tokens: Tokens<'_>, index: usize, plain: Vectors, edits: &mut Vec<Edit>) {
    let (first, last) = pasted_run(tokens, index);
    let sign = memchr::memrchr(b'#', &tokens.text[..tokens.range(0).start]);
    let Some(sign) = sign.filter(|_| tokens.word(0) == b"define") else { return };
    let maker = if tokens.word(first).starts_with(b"make_") { "make_" } else { "" };
    for name in super::vector_names().filter(|name| Vectors::spelled(name.as_bytes()).meets(plain)) {
        let line =
            format!("#define WP_PLAIN_{maker}{name} , {maker}wp_{name}{}", crate::line_end(tokens.text));
        let definition = Edit::insert(sign, line);
        if !edits.contains(&definition) {
            edits.push(definition);
        }
    }
    edits.push(Edit::insert(tokens.range(first).start, "WP_PASTED("));
    edits.push(Edit::insert(tokens.range(last).end, ")"));
}

/// `T##4` or `float##N`.
pub(super) fn is_pasted_vector(tokens: Tokens<'_>, index: usize, plain: Vectors) -> bool {
    let (left, right) = (tokens.word(index), tokens.word(index + 2));
    let may_give = |element: &[u8], length: u8| Vectors::spelled(&[element, &[length]].concat()).meets(plain);
    tokens.after(index) == b"##"
        && match right {
            [length @ b'1'..=b'4'] => ELEMENTS.iter().any(|element| may_give(element.as_bytes(), *length)),
            _ => (b'1'..=b'4').any(|length| may_give(left.strip_prefix(b"make_").unwrap_or(left), length)),
        }
}
