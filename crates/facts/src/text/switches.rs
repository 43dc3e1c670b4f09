//! The macros by which another command line could choose other device code.

use super::branches::Branch;
use super::{Definition, is_word};
use crate::{Program, flood};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use waveport_ir::{FileId, Span};

/// The starts of the names that differ between targets, between host and device, or between CUDA and its port.
const TOOLCHAIN_PREFIXES: [&str; 4] = ["__", "HIP", "CUDA", "WP_"];

pub fn is_toolchain_macro(name: &str) -> bool {
    TOOLCHAIN_PREFIXES.iter().any(|start| name.starts_with(start))
}

/// What a command line says of one macro.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting {
    pub name: String,
    /// `None` leaves it undefined.
    pub value: Option<String>,
}

impl Setting {
    /// A test for `#if` that holds under any other setting. Values that are no numbers cannot be told apart.
    pub fn differs(&self) -> String {
        let name = &self.name;
        match &self.value {
            Some(value) if self.is_comparable() => format!("!defined({name}) || {name} + 0 != {value}"),
            Some(_) => format!("!defined({name})"),
            None => format!("defined({name})"),
        }
    }

    pub fn is_comparable(&self) -> bool {
        let is_number =
            |value: &str| value.parse::<i64>().is_ok() || value.len() == 3 && value.starts_with('\'');
        self.value.as_deref().is_none_or(is_number)
    }
}

pub struct Switch {
    pub current: Setting,
    /// Each may take branches that the current one does not.
    pub others: Vec<Setting>,
}

impl<'a> Program<'a> {
    pub fn setting(&self, name: &str) -> Setting {
        Setting { name: name.to_owned(), value: self.text.given(name).map(str::to_owned) }
    }

    /// In alphabetical order.
    pub fn device_switches(&self) -> Vec<Switch> {
        let text = &self.text;
        if text.all_branches().next().is_none() {
            return Vec::new();
        }
        let device = DeviceText::of(self);
        let branches = text
            .file_ids()
            .flat_map(|file| text.file(file).branches.iter().map(move |branch| (file, branch)));
        let tests: Vec<_> = branches
            .filter(|&(file, branch)| !self.is_guard(branch) && device.depends_on(self, file, branch))
            .map(|(_, branch)| &branch.tested)
            .collect();
        // A macro that a test names may itself be defined under a test.
        let deciding = flood(tests.iter().copied().flatten().copied(), |word| {
            let places = text.definitions(word).iter().map(Definition::place);
            let tested = places.flat_map(|place| text.tested_for(place).unwrap_or_default());
            tested.chain(text.expanded([word])).collect::<Vec<_>>()
        });
        let names: BTreeSet<_> = deciding.into_iter().filter(|name| self.is_settable(name)).collect();
        names.into_iter().map(|name| self.switch(name)).collect()
    }

    /// Whether a branch only keeps a header from being read twice.
    fn is_guard(&self, branch: &Branch<'a>) -> bool {
        let is_mark =
            |definition: &Definition<'_>| definition.body.is_empty() && branch.holds(definition.place().1);
        matches!(branch.tested[..], [name] | ["defined", name] if self.text.defines(name).any(is_mark))
    }

    fn is_settable(&self, name: &str) -> bool {
        let text = &self.text;
        let is_tested =
            || text.all_branches().any(|branch| branch.tested.contains(&name) && !self.is_guard(branch));
        let is_own = |definition: &Definition<'_>| text.branch_around(definition.place()).is_none();
        let is_platform = matches!(name, "WIN32" | "WIN64" | "linux" | "unix")
            || name.starts_with("_M")
            || name.starts_with("_WIN");
        !matches!(name, "defined" | "true" | "false" | "and" | "or" | "not")
            && !is_toolchain_macro(name)
            && !is_platform
            && !text.definitions(name).iter().any(is_own)
            && is_tested()
    }

    /// A macro that is compared gets each number that it is compared with, and those beside it.
    fn switch(&self, name: &'a str) -> Switch {
        let text = &self.text;
        let tests = text.file_ids().flat_map(|file| text.directives(file));
        let tests = tests.filter(|test| matches!(test.name, "if" | "elif") && test.operands.contains(&name));
        let mut values = BTreeSet::from([1]);
        let mut is_read_as_number = false;
        for test in tests {
            let asks_only_if_defined =
                |at: usize| test.operands[at.saturating_sub(2)..at].contains(&"defined");
            let mut uses = (0..test.operands.len()).filter(|&at| test.operands[at] == name);
            if uses.all(asks_only_if_defined) {
                continue;
            }
            is_read_as_number = true;
            let words = text.expanded(test.operands.iter().copied().filter(|&word| word != name));
            let bodies =
                words.iter().flat_map(|word| text.defines(word)).flat_map(|definition| &definition.body);
            for number in words.iter().chain(bodies).filter_map(|word| word.parse::<i64>().ok()) {
                let has = |sign: &str| test.operands.iter().any(|operand| operand.starts_with(sign));
                let spread = i64::from(has("<") || has(">"));
                values.extend([number.saturating_sub(spread), number, number.saturating_add(spread)]);
            }
        }
        // Left undefined, it counts as 0, unless the file has a default for it.
        if is_read_as_number && text.defines(name).next().is_some() {
            values.insert(0);
        }
        let current = self.setting(name);
        let values = values.into_iter().map(|value| Some(value.to_string()));
        let mut others: Vec<_> =
            values.chain([None]).map(|value| Setting { name: name.to_owned(), value }).collect();
        others.retain(|other| {
            *other != current && (is_read_as_number || other.value.is_some() != current.value.is_some())
        });
        Switch { current, others }
    }
}

/// Where this build's device code stands, and the words that it is made of.
struct DeviceText<'a> {
    spans: Vec<Span>,
    words: FxHashSet<&'a str>,
}

impl<'a> DeviceText<'a> {
    fn of(program: &Program<'a>) -> Self {
        let entries =
            program.device_entries().into_iter().filter(|&entry| program.instance_around(entry).is_none());
        let spans: Vec<_> = entries.filter_map(|entry| program.syntax[entry].span.clone()).collect();
        let words = program.text.expanded(spans.iter().flat_map(|span| program.text.tokens(span)));
        Self { spans, words }
    }

    /// Whether a branch holds device code, or gives a meaning to a word of it. Numbers are left out, since no fix
    /// relies on one that another build may change.
    fn depends_on(&self, program: &Program<'a>, file: FileId, branch: &Branch<'a>) -> bool {
        let (text, span) = (&program.text, Span { file, range: branch.range.clone() });
        let tokens: Vec<_> = text.tokens(&span).collect();
        let statements = || tokens.split_inclusive(|&token| token == ";");
        let is_inside = |code: &Span| code.file == file && code.range.contains(&span.range.start);
        if self.spans.iter().any(is_inside) && !statements().all(only_reports) {
            return true;
        }
        let holds_device_code =
            |words: FxHashSet<&str>| words.contains("__device__") || words.contains("__global__");
        let names_type = |statement: &[&str]| match statement {
            ["typedef", .., name, ";"] | ["using" | "struct" | "class", name, ..] => {
                self.words.contains(name)
            }
            _ => false,
        };
        let matters = |directive: &super::Directive<'a>| match (directive.name, &directive.operands[..]) {
            ("define", [name, body @ ..]) => {
                let computes = |token: &&str| is_word(token) && !text.is_macro(token) || token.contains('.');
                self.words.contains(name) && body.iter().any(computes) && !branch.tested.contains(name)
            }
            ("include", _) => text.file_ids().skip(1).any(|header| {
                let whole = Span { file: header, range: 0..usize::MAX };
                text.may_include(directive, header) && holds_device_code(text.expansion(&whole))
            }),
            _ => false,
        };
        holds_device_code(text.expanded(tokens.iter().copied()))
            || statements().any(names_type)
            || text.directives_in(&span).any(matters)
    }
}

/// Whether a statement prints or asserts plain values.
fn only_reports(statement: &[&str]) -> bool {
    let computes = |token: &&str| matches!(*token, "<" | ">" | "/" | "%" | "(");
    matches!(statement, ["printf" | "assert", "(", arguments @ ..] if !arguments.iter().any(computes))
}
