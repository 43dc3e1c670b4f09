//! Ports the tests in `#if` and its relatives, so that they pick the code that an NVIDIA GPU would run.

use super::port::Port;
use super::tables;
use super::tokens::{Lexed, Tokens};
use std::ops::Range;
use waveport_ir::{FindingId, Location, Severity};

pub fn rename(lexed: &Lexed<'_>, directive: Tokens<'_>, port: &mut Port<'_>) {
    let asks_only_if_defined = match directive.word(0) {
        b"ifdef" | b"ifndef" | b"elifdef" | b"elifndef" => true,
        b"if" | b"elif" | b"undef" => false,
        _ => return,
    };
    let probes = rename_probed_headers(directive, port);
    for index in (1..directive.len()).filter(|index| !probes.iter().any(|probe| probe.contains(index))) {
        let is_operand_of_defined = directive.before(index) == b"defined"
            || directive.before(index) == b"(" && directive.before(index - 1) == b"defined";
        match directive.word(index) {
            _ if !asks_only_if_defined && !is_operand_of_defined => rename_known(directive, index, port),
            // HIP has macros that are defined in the same cases, and need no support header.
            name if tables::name(name).is_some() && lexed.defines(name) => {
                rename_known(directive, index, port)
            }
            b"__CUDA_ARCH__" => port.replace(directive.range(index), "__HIP_DEVICE_COMPILE__"),
            b"CUDA_VERSION" | b"CUDART_VERSION" => port.replace(directive.range(index), "HIP_VERSION"),
            _ => rename_known(directive, index, port),
        }
    }
    report_unported_guards(lexed, directive, port);
}

/// The lines under `#if 0`, which no build reads.
pub fn dead_lines(text: &[u8]) -> Vec<Range<usize>> {
    let (lexed, line_starts) = (Lexed::new(text), Vec::from_iter(Location::line_starts(text)));
    // For each `#if` that is open, the first line of its branch if that is dead.
    let (mut open, mut dead) = (Vec::new(), Vec::new());
    for tokens in lexed.directive_runs().filter(|tokens| !tokens.is_empty()) {
        let (name, line) =
            (tokens.word(0), line_starts.partition_point(|&start| start <= tokens.range(0).start));
        if name.starts_with(b"el") || name == b"endif" {
            dead.extend(open.pop().flatten().map(|first| first..line));
        }
        if name.starts_with(b"el") || name.starts_with(b"if") {
            open.push((tokens.len() == 2 && matches!(tokens.word(1), b"0" | b"false")).then_some(line + 1));
        }
    }
    dead
}

/// Renames a token if it is a CUDA name with a counterpart.
pub fn rename_known(tokens: Tokens<'_>, index: usize, port: &mut Port<'_>) {
    if let Some(counterpart) = tables::name(&tokens.spelling(index)) {
        port.rename(tokens.range(index), counterpart);
    }
}

/// The tokens from the opening to the closing bracket of each `__has_include`.
pub fn probes(directive: Tokens<'_>) -> impl Iterator<Item = Range<usize>> {
    let opens = (1..directive.len()).filter(move |&index| directive.before(index) == b"__has_include");
    opens.filter_map(move |open| Some(open..directive.closing(open).filter(|&close| close > open + 1)?))
}

/// `__has_include` has to ask for the header that the port would include. Returns the tokens of each question.
fn rename_probed_headers(directive: Tokens<'_>, port: &mut Port<'_>) -> Vec<Range<usize>> {
    let probes: Vec<_> = probes(directive).collect();
    for &Range { start: open, end: close } in &probes {
        let inside = directive.range(open + 1).start + 1..directive.range(close - 1).end - 1;
        let spelling = directive.text.get(inside.clone()).and_then(|bytes| str::from_utf8(bytes).ok());
        if let Some(header) = spelling.and_then(tables::header).and_then(|row| row.replacement) {
            // A support header is there only if some file includes it, but can always be had.
            port.replace(inside, if header.starts_with("waveport/") { "hip/hip_runtime.h" } else { header });
        }
    }
    probes
}

/// A test of whether one of CUDA's headers was included is now always false.
fn report_unported_guards(lexed: &Lexed<'_>, directive: Tokens<'_>, port: &mut Port<'_>) {
    for index in 1..directive.len() {
        let name = directive.word(index);
        let is_guard =
            name.starts_with(b"__CUDA") && (name.ends_with(b"_H__") || name.ends_with(b"_EXIST__"));
        if is_guard && tables::name(name).is_none() && !lexed.defines(name) {
            let message = format!("`{}` is never defined in the port", String::from_utf8_lossy(name));
            let advice = "if it is one of CUDA's own macros, test for the HIP header's instead";
            port.report(
                FindingId::UnsupportedApi,
                Severity::Warning,
                directive.range(index),
                message,
                advice,
            );
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_branches_of_a_plain_zero_are_dead() {
        let text = b"#if 0\n#if A\n#else\n#endif\n#elif 0 || B\nb\n#elif 0\nc\n#else\nd\n#endif\n";
        assert_eq!(super::dead_lines(text), [2..5, 8..9]);
    }
}
