//! Spellings that nvcc accepts and clang does not, where the tokens alone show the remedy.

mod managed;
mod one_sided;
mod texture_references;

use super::port::Port;
use super::scopes::{ScopeKind, Scopes};
use super::tokens::{Lexed, Tokens};

pub fn adapt(lexed: &Lexed<'_>, scopes: &Scopes<'_>, port: &mut Port<'_>) {
    let code = lexed.code();
    for body in lexed.definitions().map(|tokens| tokens.skip(2)) {
        body.identifiers().for_each(|index| adapt_qualifier(body, index, port));
    }
    lexed.find(|word| word.starts_with(b"__")).for_each(|index| adapt_qualifier(code, index, port));
    for index in lexed.find(|word| word.starts_with(b"atomic")) {
        if scopes.at(index).kind == ScopeKind::Global {
            prefer_own_atomic(code, index, port);
        }
    }
    disable_stray_unrolling(lexed, port);
    texture_references::port(lexed, scopes, port);
    one_sided::share_attributes(lexed, port);
    managed::hide_addresses(lexed, scopes, port);
}

/// C has no default arguments, and HIP's function takes flags. A header may be C too.
pub fn complete_calls_for_c(name: &str, lexed: &Lexed<'_>, port: &mut Port<'_>) {
    if !(name.ends_with(".c") || name.ends_with(".h")) || !lexed.may_mention(&["cudaMallocHost"]) {
        return;
    }
    for tokens in lexed.definitions().chain([lexed.code()]) {
        for call in (0..tokens.len())
            .filter(|&index| tokens.word(index) == b"cudaMallocHost" && tokens.after(index) == b"(")
        {
            if let Some([_, size]) = tokens.arguments(call + 1).as_deref() {
                let end = tokens.range(size.end).start;
                port.replace(end..end, ", hipHostMallocDefault");
            }
        }
    }
}

/// Qualifiers that only guide NVIDIA's compiler are dropped.
fn adapt_qualifier(tokens: Tokens<'_>, index: usize, port: &mut Port<'_>) {
    let last = match tokens.word(index) {
        b"__builtin_align__" => return port.replace(tokens.range(index), "__align__"),
        b"__grid_constant__" | b"__device_builtin__" => Some(index),
        b"__maxnreg__" if tokens.after(index) == b"(" => tokens.closing(index + 1),
        b"__device__" if [tokens.before(index), tokens.after(index)].contains(&&b"__shared__"[..]) => {
            Some(index)
        }
        b"__device__" | b"__host__" if is_on_one_side_and_defaulted(tokens, index) => Some(index),
        _ => None,
    };
    if let Some(last) = last {
        let end = tokens.range(last).end;
        port.replace(tokens.range(index).start..end + usize::from(tokens.text.get(end) == Some(&b' ')), "");
    }
}

/// nvcc ignores the attribute of a member that is defaulted in its class, and clang then finds the sides itself.
fn is_on_one_side_and_defaulted(tokens: Tokens<'_>, attribute: usize) -> bool {
    let is_side = |word: &[u8]| matches!(word, b"__host__" | b"__device__");
    let stops = |&index: &usize| matches!(tokens.word(index), b";" | b"{" | b"}" | b"default");
    let end = (attribute..tokens.len()).find(stops).unwrap_or(attribute);
    let mut head = (attribute..end).map(|index| tokens.word(index)).take_while(|&word| word != b"(");
    (tokens.before(end), tokens.word(end)) == (b"=", b"default")
        && !is_side(tokens.before(attribute))
        && !head.clone().skip(1).any(is_side)
        && !head.any(|word| matches!(word, b"::" | b"virtual"))
}

/// HIP has floating-point atomics that CUDA programs write for themselves. The attribute makes the user's
/// function an overload of HIP's, and the one that calls choose.
fn prefer_own_atomic(code: Tokens<'_>, name: usize, port: &mut Port<'_>) {
    let is_in_hip = matches!(
        code.word(name),
        b"atomicAdd" | b"atomicSub" | b"atomicMin" | b"atomicMax" | b"atomicCAS" | b"atomicExch"
    );
    let is_floating = |word: &[u8]| matches!(word, b"float" | b"double");
    let is_declared = code.after(name) == b"(" && (code.is_identifier(name.wrapping_sub(1)));
    let Some(close) = (is_in_hip && is_declared).then(|| code.closing(name + 1)).flatten() else { return };
    let is_plain_pointer = is_floating(code.word(name + 2)) && code.word(name + 3) == b"*";
    if is_plain_pointer && matches!(code.after(close), b"{" | b";") {
        let end = code.range(close).end;
        port.replace(end..end, " __attribute__((enable_if(true, \"\")))");
    }
}

/// nvcc ignores a `#pragma unroll` that no loop follows, and all but the last of several.
fn disable_stray_unrolling(lexed: &Lexed<'_>, port: &mut Port<'_>) {
    let code = lexed.code();
    let is_unroll = |tokens: Tokens<'_>| (tokens.word(0), tokens.word(1)) == (b"pragma", b"unroll");
    for (index, directive) in lexed.directives.iter().enumerate() {
        let (tokens, next) = (lexed.tokens_of(directive), directive.position);
        if !is_unroll(tokens) {
            continue;
        }
        let is_stray = match lexed.directives.get(index + 1).filter(|other| other.position == next) {
            Some(other) => is_unroll(lexed.tokens_of(other)),
            // A name by itself may be a macro for a loop.
            None => match code.word(next) {
                b"for" | b"while" | b"do" | b"" => false,
                b"if" | b"switch" | b"{" | b"}" | b"asm" | b"__asm" | b"__asm__" => true,
                _ => {
                    code.is_identifier(next + 1) && !code.word(next)[0].is_ascii_uppercase()
                        || matches!(code.after(next), b"=" | b"[")
                }
            },
        };
        let name = tokens.range(0).start;
        if let (true, Some(hash)) = (is_stray, lexed.text()[..name].iter().rposition(|&byte| byte == b'#')) {
            port.replace(hash..hash, "// ");
        }
    }
}
