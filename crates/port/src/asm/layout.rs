//! Sets a translation into the text around it.

use super::emit::{Line, Translation};

const INDENT: &str = "    ";

/// What stands around an asm statement.
#[derive(Clone, Default)]
pub struct Setting {
    pub indent: String,
    /// In a macro, with its backslash.
    pub line_end: &'static str,
    /// Whether the statement's `;` is replaced with it. A macro often leaves the `;` to its user.
    pub has_semicolon: bool,
    /// Whether a `//` comment after the statement would swallow nothing.
    pub ends_line: bool,
    /// The C++ comments from inside the statement.
    pub comments: Vec<String>,
}

impl Setting {
    fn comment(&self, text: &str, ends_line: bool) -> String {
        if ends_line && !self.line_end.contains('\\') && !text.ends_with('\\') {
            format!("// {text}")
        } else {
            block_comment(text)
        }
    }

    fn line(&self, line: &Line, ends_line: bool) -> String {
        match (&line.code[..], &line.ptx) {
            (code, None) => code.to_owned(),
            ("", Some(ptx)) => self.comment(ptx, ends_line),
            (code, Some(ptx)) => format!("{code}  {}", self.comment(ptx, ends_line)),
        }
    }

    pub fn render(&self, translation: &Translation) -> String {
        let new_line = format!("{}{}", self.line_end, self.indent);
        let mut text: String =
            translation.outer.iter().map(|declaration| format!("{declaration}{new_line}")).collect();
        if let ([line], true) =
            (&translation.lines[..], translation.is_expression && self.comments.is_empty())
        {
            let code = if self.has_semicolon { &line.code } else { line.code.trim_end_matches(';') };
            return text + &self.line(&Line { code: code.to_owned(), ptx: line.ptx.clone() }, self.ends_line);
        }
        text += if self.has_semicolon { "{" } else { "do {" };
        let comments = self.comments.iter().map(|comment| self.comment(comment, true));
        for line in comments.chain(translation.lines.iter().map(|line| self.line(line, true))) {
            text += &format!("{new_line}{INDENT}{line}");
        }
        text + &new_line + if self.has_semicolon { "}" } else { "} while (0)" }
    }
}

pub const LONGEST_LINE: usize = 4096;

/// The blanks at the start of the last line of `text`.
pub fn indent_of_last_line(text: &[u8]) -> String {
    // Keeps a file of one endless line from taking quadratic time.
    let text = &text[text.len().saturating_sub(LONGEST_LINE)..];
    let line = text.rsplit(crate::ends_line).next().unwrap_or_default();
    line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).map(|&byte| char::from(byte)).collect()
}

/// On one line, so that it may stand in a macro.
pub fn block_comment(text: &str) -> String {
    let lines: Vec<_> = text
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(|line| line.trim_end().trim_end_matches('\\'))
        .collect();
    format!("/* {} */", lines.join(" ").replace("*/", "* /").replace("/*", "/ *"))
}
