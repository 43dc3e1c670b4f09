//! A text form of all that the passes read, so that they can be tested without clang.
//!
//! ```text
//! --- a.hip
//! |static __global__ void k() {}
//!
//! [/nodes] origin="Plain"
//! 0 kind="Function" children=[1] declaration=0 span=@0:0..29 ty=0  // static __global__ void k() {}
//! 1 kind="Block" parent=0 span=@0:27..29 ty=1  // {}
//! ```
//!
//! The files come first, and must be UTF-8. Then each list of records is a table, named by its JSON pointer. A heading
//! has the values that most rows share, and a row has its index and the rest. A value is JSON, or a span after `@`.
//! The fields are serde's, so a new field of the IR needs no code here.

use crate::flow::Flow;
use crate::{Module, Span};
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;
use std::fmt::Write;

type Record = Map<String, Value>;

/// Prints a unit as the passes see it.
pub fn print(module: &Module, flows: &[Flow]) -> String {
    let mut text = String::new();
    for file in &module.files {
        let _ = writeln!(text, "--- {}", file.path);
        String::from_utf8_lossy(&file.text).split('\n').for_each(|line| text += &format!("|{line}\n"));
    }
    // Places name temporary folders, and only the hazard checks' findings use them.
    let mut flows = flows.to_vec();
    flows.iter_mut().flat_map(|flow| &mut flow.values).for_each(|value| value.places.clear());
    let whole = json!({ "module": [module], "tokens": [module.tokens], "flows": flows });
    for tables in [json!(module.syntax), whole] {
        for (name, rows) in tables.as_object().into_iter().flatten() {
            print_table(&mut text, module, &format!("/{name}"), &records(rows).unwrap_or_default());
        }
    }
    text
}

/// The rows of a value that is a list of records, and so gets a table of its own.
fn records(value: &Value) -> Option<Vec<&Record>> {
    value.as_array().filter(|rows| !rows.is_empty())?.iter().map(Value::as_object).collect()
}

fn print_table(text: &mut String, module: &Module, pointer: &str, rows: &[&Record]) {
    let usual_value = |name: &String| {
        let values = || rows.iter().map(|row| row.get(name));
        let value = majority_candidate(values())??;
        let is_usual = rows.len() > 2 && 2 * values().filter(|&it| it == Some(value)).count() > rows.len();
        (is_usual && records(value).is_none()).then(|| (name.clone(), value.clone()))
    };
    let names: BTreeSet<_> = rows.iter().flat_map(|row| row.keys()).collect();
    let usual: Record = names.into_iter().filter_map(usual_value).collect();
    let _ = writeln!(text, "\n[{pointer}]{}", fields(&usual, &Record::new()));
    for (index, row) in rows.iter().enumerate() {
        let code = row.get("span").and_then(span).map(|span| String::from_utf8_lossy(module.text(&span)));
        let excerpt = |code: &str| {
            format!("  // {}", code.lines().next().unwrap_or_default().chars().take(40).collect::<String>())
        };
        let comment = code.as_deref().map(excerpt).unwrap_or_default();
        let _ = writeln!(text, "{index}{}{}", fields(row, &usual), comment.trim_end());
    }
    for (index, row) in rows.iter().enumerate() {
        for (name, inner) in row.iter().filter_map(|(name, value)| Some((name, records(value)?))) {
            print_table(text, module, &format!("{pointer}/{index}/{name}"), &inner);
        }
    }
}

/// The item that more than half of them equal, if any does. This is Boyer and Moore's vote.
fn majority_candidate<T: PartialEq>(items: impl Iterator<Item = T>) -> Option<T> {
    let vote = |(leader, lead): (Option<T>, usize), item: T| match leader {
        _ if lead == 0 => (Some(item), 1),
        Some(ref same) if *same == item => (leader, lead + 1),
        _ => (leader, lead - 1),
    };
    items.fold((None, 0), vote).0
}

fn span(value: &Value) -> Option<Span> {
    serde_json::from_value(value.clone())
        .ok()
        .filter(|_| value.as_object().is_some_and(|fields| fields.len() == 2))
}

/// The fields that differ from the usual ones, with those first that say what the record is.
fn fields(row: &Record, usual: &Record) -> String {
    let differs = |(name, value): &(&String, &Value)| {
        usual.get(*name).unwrap_or(&Value::Null) != *value && records(value).is_none()
    };
    let mut fields: Vec<_> = row.iter().filter(differs).collect();
    fields.sort_by_key(|(name, _)| !matches!(name.as_str(), "kind" | "name" | "operation"));
    let field = |(name, value)| match span(value) {
        Some(Span { file, range }) => format!(" {name}=@{}:{range:?}", file.0),
        None => format!(" {name}={value}"),
    };
    fields.into_iter().map(field).collect()
}

/// Reads what [`print`] wrote.
pub fn parse(text: &str) -> Result<(Module, Vec<Flow>), String> {
    let (mut whole, mut files) = (json!({}), Vec::<Vec<&str>>::new());
    let (mut table, mut usual) = ("", Record::new());
    for line in text.split('\n').filter(|line| !line.is_empty()) {
        let (head, rest) = line.split_once(' ').unwrap_or((line, ""));
        let read =
            match (line.strip_prefix('|'), head.strip_prefix('[').and_then(|head| head.strip_suffix(']'))) {
                (Some(code), _) => files.last_mut().map(|file| file.push(code)),
                _ if head == "---" => {
                    files.push(Vec::new());
                    Some(())
                }
                (_, Some(pointer)) => pointer.rsplit_once('/').and_then(|(owner, name)| {
                    (table, usual) = (pointer, parse_fields(rest, Record::new())?);
                    whole.pointer_mut(owner)?.as_object_mut()?.insert(name.to_owned(), json!([]));
                    Some(())
                }),
                _ => whole
                    .pointer_mut(table)
                    .and_then(Value::as_array_mut)
                    .zip(parse_fields(rest, usual.clone()))
                    .map(|(rows, row)| rows.push(row.into())),
            };
        read.ok_or_else(|| format!("cannot read the line `{line}`"))?;
    }
    let build = || {
        let mut module: Module = serde_json::from_value(whole["module"][0].clone())?;
        module.tokens = serde_json::from_value(whole["tokens"][0].clone())?;
        module.syntax = serde_json::from_value(whole.clone())?;
        module.files.iter_mut().zip(&files).for_each(|(file, lines)| file.text = lines.join("\n").into());
        Ok((module, serde_json::from_value(whole["flows"].clone())?))
    };
    build().map_err(|cause: serde_json::Error| cause.to_string())
}

fn parse_fields(mut rest: &str, mut record: Record) -> Option<Record> {
    while !rest.is_empty() && !rest.starts_with("//") {
        let (name, text) = rest.split_once('=')?;
        let (value, length) = match text.strip_prefix('@').and_then(|span| span.split(' ').next()) {
            Some(span) => {
                let numbers = span.split([':', '.']).filter_map(|number| number.parse().ok());
                let [file, start, end]: [usize; 3] = numbers.collect::<Vec<_>>().try_into().ok()?;
                (json!({ "file": file, "range": start..end }), span.len() + 1)
            }
            None => {
                let mut values = serde_json::Deserializer::from_str(text).into_iter();
                (values.next()?.ok()?, values.byte_offset())
            }
        };
        record.insert(name.to_owned(), value);
        rest = text[length..].trim_start();
    }
    Some(record)
}
