//! A file as an editor shows it, and an editor's text as that file was saved.

use super::comparison::differences;
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use similar::{DiffOp, DiffTag};
use waveport::Location;

/// The encoding, and the length of the byte-order mark. Every byte is a letter in Windows-1252, so none is lost.
fn encoding(bytes: &[u8]) -> (&'static Encoding, usize) {
    match (Encoding::for_bom(bytes), str::from_utf8(bytes)) {
        (Some((marked, length)), valid) if marked != UTF_8 || valid.is_ok() => (marked, length),
        (_, Ok(_)) => (UTF_8, 0),
        (_, Err(_)) => (WINDOWS_1252, 0),
    }
}

/// With its line ends as they are. `web/src/source.js` reads a file in the same way.
pub fn decoded(bytes: &[u8]) -> String {
    let (encoding, mark) = encoding(bytes);
    encoding.decode_without_bom_handling(&bytes[mark..]).0.into_owned()
}

/// With lines that end where a compiler's do, and all alike.
pub fn shown(bytes: &[u8]) -> String {
    decoded(bytes).replace("\r\n", "\n").replace('\r', "\n")
}

/// `text`, which was edited from the file `saved`, in that file's form. A line that was not edited keeps its bytes.
/// An edit of a file in UTF-16 is saved in UTF-8, as its port is.
pub fn saved_like(saved: &[u8], text: &str) -> Vec<u8> {
    let (old, new) = (shown(saved), shown(text.as_bytes()));
    let (encoding, mark) = encoding(saved);
    if old == new {
        return saved.to_owned();
    }
    if !encoding.is_ascii_compatible() {
        return saved_like(decoded(saved).as_bytes(), text);
    }
    let (mark, body) = saved.split_at(mark);
    let starts: Vec<_> = Location::line_starts(body).chain([body.len()]).collect();
    let first_line = &body[..starts[1]];
    let line_end =
        ["\r\n", "\r"].into_iter().find(|end| first_line.ends_with(end.as_bytes())).unwrap_or("\n");
    let [old, new] = [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut bytes = mark.to_owned();
    for (tag, old_lines, new_lines) in differences(&old, &new).iter().map(DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            bytes.extend(&body[starts[old_lines.start]..starts[old_lines.end]]);
            continue;
        }
        for line in new[new_lines].iter().map(|line| line.replace('\n', line_end)) {
            let (encoded, _, lacks_a_letter) = encoding.encode(&line);
            bytes.extend(if lacks_a_letter { line.as_bytes() } else { &encoded });
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_form_of_the_file() {
        let cases: [(&[u8], &str, &[u8]); 5] = [
            (b"caf\xe9\r\na\rb\n", "café\na\nb\n", b"caf\xe9\r\na\rb\n"),
            (b"caf\xe9\r\na\nb", "café\nnäh\na\nb\n→", b"caf\xe9\r\nn\xe4h\r\na\nb\r\n\xe2\x86\x92"),
            (b"\xef\xbb\xbfa\n", "é\na\n", b"\xef\xbb\xbf\xc3\xa9\na\n"),
            (b"\xff\xfea\0\r\0\n\0", "a\nb\n", b"a\r\nb\r\n"),
            (b"", "a\n", b"a\n"),
        ];
        for (saved, text, expected) in cases {
            assert_eq!(saved_like(saved, text), expected, "{text}");
        }
    }
}
