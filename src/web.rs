//! Puts the files of `web/` together into pages that load nothing else.

use crate::review::Review;
use base64::prelude::{BASE64_STANDARD, Engine};
use include_dir::{Dir, include_dir};
use serde::Serialize;
use sha2::{Digest, Sha256};

static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/web/src");

const REPORT_TITLE: &str = "migration report";

/// Each file's details are in a block of their own, which the browser passes over until it is asked for.
pub fn report(mut review: Review) -> String {
    let details = review.take_details();
    let details = details.iter().enumerate().map(|(index, detail)| data(&format!("detail-{index}"), detail));
    page("report", REPORT_TITLE, "'none'", &(data("review-data", &review) + &details.collect::<String>()))
}

/// Whether a file is a page that [`report`] made, in this release or an earlier one.
pub fn is_report(page: &[u8]) -> bool {
    memchr::memmem::find(page, format!("<title>waveport: {REPORT_TITLE}</title>").as_bytes()).is_some()
}

pub fn app() -> String {
    page("app", "CUDA to HIP", "'self'", "")
}

/// For a browser whose address is wrong.
pub fn refused() -> String {
    page("refused", "CUDA to HIP", "'none'", "")
}

/// A page is the frame, `NAME.js`, and `NAME.html` and `NAME.css` if it has them. The policy lets no other script or
/// style run, so even markup that slipped in would be inert.
fn page(name: &str, title: &str, may_connect_to: &str, data: &str) -> String {
    let style = [asset("style.css"), asset(&format!("{name}.css"))].concat();
    let mut script = String::new();
    add_module(&format!("{name}.js"), &mut Vec::new(), &mut script);
    let [style_hash, script_hash] =
        [&style, &script].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; img-src data:; \
         connect-src {may_connect_to}; base-uri 'none'; form-action 'none'"
    );
    let head =
        format!("<meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n<style>{style}</style>");
    let slots = [
        ("style", &*head),
        ("title", title),
        ("version", env!("CARGO_PKG_VERSION")),
        ("controls", asset(&format!("{name}.html"))),
        // Last, so that the user's text is never searched for a slot.
        ("script", &format!("{data}<script type=\"module\">{script}</script>")),
    ];
    slots.iter().fold(asset("frame.html").to_owned(), |page, (slot, text)| {
        page.replace(&format!("<!-- {slot} -->"), text)
    })
}

fn asset(name: &str) -> &'static str {
    ASSETS.get_file(name).and_then(|file| file.contents_utf8()).unwrap_or_default()
}

/// Joins a module and those that it imports into one scope. An import is one line, and renames nothing.
fn add_module(name: &str, added: &mut Vec<String>, script: &mut String) {
    if added.iter().any(|it| it == name) {
        return;
    }
    added.push(name.to_owned());
    for line in asset(name).lines() {
        match line.strip_prefix("import ").and_then(|rest| rest.split_once("\"./")?.1.split_once('"')) {
            Some((imported, _)) => add_module(imported, added, script),
            None => script.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]),
        }
    }
}

/// Without a `<`, no text can end the block or start a comment.
fn data(id: &str, value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).unwrap_or_default().replace('<', "\\u003c");
    format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n")
}
