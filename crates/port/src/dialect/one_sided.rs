//! `__host__ __device__` that only the device's pass sees.
//!
//! nvcc's host pass skips the bodies of kernels, so it does not mind that they call what it takes for host functions.
//! clang checks them in both passes, so both get the attributes.

use crate::port::Port;
use crate::tokens::{Lexed, Tokens};

const BOTH: &str = "WP_HOST_DEVICE ";

pub fn share_attributes(lexed: &Lexed<'_>, port: &mut Port<'_>) {
    let directive = |index: usize| lexed.directives.get(index).map(|directive| lexed.tokens_of(directive));
    for (open, test) in lexed.directive_runs().enumerate().filter(|(_, test)| tests_for_device_pass(*test)) {
        // The branches of a test that holds no other.
        let ends_branch = |index: &usize| {
            directive(*index)
                .is_some_and(|tokens| !matches!(tokens.word(0), b"define" | b"undef" | b"include"))
        };
        let mut ends = (open + 1..lexed.directives.len()).filter(ends_branch);
        let Some(middle) = ends.next() else { continue };
        let name = |index| directive(index).map(|tokens| tokens.word(0));
        match (name(middle), ends.next()) {
            (Some(b"else"), Some(close)) if name(close) == Some(b"endif") => {
                let definitions = |range: std::ops::Range<usize>| {
                    range.filter_map(directive).filter(|tokens| tokens.word(0) == b"define")
                };
                for first in definitions(open + 1..middle) {
                    for second in
                        definitions(middle + 1..close).filter(|second| second.word(1) == first.word(1))
                    {
                        level(first, second, port);
                        level(second, first, port);
                    }
                }
            }
            (Some(b"endif"), _) if is_positive(test) => {
                let (code, inside) =
                    (lexed.code(), lexed.directives[open].position..lexed.directives[middle].position);
                if has_both_sides(inside.clone().map(|index| code.word(index))) && inside.end < code.len() {
                    let start = code.range(inside.end).start;
                    port.replace(start..start, BOTH);
                    port.require("waveport/arch.h");
                }
            }
            _ => {}
        }
    }
}

fn tests_for_device_pass(directive: Tokens<'_>) -> bool {
    directive.word(0).starts_with(b"if")
        && (1..directive.len()).any(|index| directive.word(index) == b"__CUDA_ARCH__")
}

fn is_positive(test: Tokens<'_>) -> bool {
    test.word(0) != b"ifndef" && test.word(1) != b"!"
}

/// Gives the macro `poorer` the attributes that `richer` has.
fn level(richer: Tokens<'_>, poorer: Tokens<'_>, port: &mut Port<'_>) {
    fn body(definition: Tokens<'_>) -> impl Iterator<Item = &[u8]> + Clone {
        (2..definition.len()).map(move |index| definition.word(index))
    }
    if has_both_sides(body(richer)) && body(poorer).all(|word| is_specifier(word) && word != b"__device__") {
        let end = poorer.range(1).end;
        port.replace(end..end, format!(" {}", BOTH.trim_end()));
        port.require("waveport/arch.h");
    }
}

fn has_both_sides<'a>(mut words: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    [&b"__host__"[..], b"__device__"].iter().all(|side| words.clone().any(|word| word == *side))
        && words.all(is_specifier)
}

fn is_specifier(word: &[u8]) -> bool {
    matches!(
        word,
        b"__host__"
            | b"__device__"
            | b"inline"
            | b"__inline__"
            | b"__forceinline__"
            | b"static"
            | b"constexpr"
    )
}

#[cfg(test)]
mod tests {
    use crate::tests::ported;

    #[test]
    fn the_hosts_pass_gets_the_attributes_of_the_devices() {
        let macros = "#ifndef __CUDA_ARCH__\n#define A inline\n#define B\n#else\n#define A __host__ __device__ inline\n#define B __device__\n#endif\n";
        assert!(
            ported(macros).contains("#define A WP_HOST_DEVICE inline\n#define B\n#else\n#define A __host__")
        );
        let bare = "#ifdef __CUDA_ARCH__\n__host__ __device__\n#endif\nint f();";
        assert!(ported(bare).ends_with("#endif\nWP_HOST_DEVICE int f();"));
    }
}
