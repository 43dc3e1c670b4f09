//! Findings as a SARIF 2.1.0 log, which code-review tools read.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use strum::{EnumMessage, VariantArray};
use waveport::{Finding, FindingId};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(findings: &[Finding]) -> Value {
    let rule = |id: &FindingId| json!({"id": id, "shortDescription": {"text": id.get_documentation()}});
    let rules: Vec<_> = FindingId::VARIANTS.iter().map(rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "waveport", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let Finding { location, id, severity, message, advice, .. } = finding;
    let scheme = if location.file.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&location.file, ESCAPED_IN_PATHS));
    let mut place = json!({"artifactLocation": {"uri": uri}});
    if location.line > 0 {
        place["region"] = json!({
            "startLine": location.line,
            "startColumn": location.column,
            "endColumn": location.column + location.length,
        });
    }
    // In SARIF, a single brace opens a placeholder.
    let text = format!("{message}; {advice}").replace('{', "{{").replace('}', "}}");
    json!({
        "ruleId": id,
        "level": severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    })
}
