//! What holds for any input. The property tests and the fuzz targets both check these; each panics if broken.

use super::lexer::{Lexer, Token, TokenKind};
use super::{FilePort, asm, make_plain, needed_plain};
use std::collections::BTreeSet;
use waveport_ir::{EditSet, Finding};

pub fn lexer_loses_no_byte(text: &[u8]) {
    let mut end = 0;
    for token in Lexer::new(text) {
        assert!(token.start() == end && token.end() > end, "{token:?} follows byte {end}");
        end = token.end();
    }
    assert_eq!(end, text.len());
    let (mut lexer, is_visible) =
        (Lexer::new(text), |token: &Token| !matches!(token.kind, TokenKind::Space | TokenKind::Comment));
    assert!(std::iter::from_fn(|| lexer.next_visible()).eq(Lexer::new(text).filter(is_visible)));
}

/// Ports a file that includes nothing. Its edits lie within it, and never overlap.
pub fn port(text: &[u8]) -> (Vec<u8>, Vec<Finding>) {
    let mut port = FilePort::find("a.cu", text, &BTreeSet::new());
    if !port.vectors.named.is_empty() {
        let plain = needed_plain(&[text.to_vec()], &[vec![0]])[0] & port.vectors.named;
        make_plain(&mut port, "a.cu", text, plain);
    }
    assert!(port.edits.iter().all(|edit| !port.frozen.touches(&edit.range)), "a marked region is edited");
    (EditSet::new(port.edits).and_then(|edits| edits.apply(text)).unwrap(), port.findings)
}

/// The parser takes any text, and a statement that holds it is either translated or has a finding.
pub fn ptx_is_translated_or_refused(ptx: &str) {
    let is_well_formed = asm::parses(ptx);
    let string = ptx.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r");
    let operands = r#""+r"(r), "=f"(f), "+l"(l), "=h"(h), "=d"(d) : [a] "r"(a), "l"(p), "f"(g), "n"(4)"#;
    let text = format!("__device__ void k() {{ asm(\"{string}\" : {operands}); }}");
    let (ported, findings) = port(text.as_bytes());
    if findings.is_empty() && ported == text.as_bytes() {
        assert!(ptx.contains('_'), "left with no finding, though it is not AMD's own assembly");
    } else if findings.is_empty() && string == ptx {
        assert!(is_well_formed, "translated, though it is not PTX");
    }
}
