//! Writes fused groups as edits of the unit's own file.
//!
//! ```text
//! after each kernel    a __device__ function with its body
//! at the launches      fusion.hold(scale, grid, block)(t, x, n); ... fusion.launch();
//! at the end           the fused kernel, and the function that checks the arguments and launches it
//! ```

mod definitions;
mod spelling;

use super::member::{Member, Written};
use super::plan::Plan;
use super::source::Source;
use super::{OWN, own_span};
use indexmap::IndexMap;
use spelling::Spelling;
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::host::has_labels;
use waveport_facts::text::words_in;
use waveport_ir::{Edit, Fusion, LaunchId};

pub const HEADER: &str = "waveport/fusion.h";

/// The words of the emitted code that cannot be chosen freely.
const FIXED_WORDS: &str = "argument below block block_indices by_thread configure counting_below extends_only_along from \
                           global_indices grid has_block has_grid has_shape_of hold launch passes runs shape \
                           shared_bytes stream suits thread_indices x y z";

/// A group in one instance of its host function.
pub struct Instance<'a> {
    pub members: Vec<&'a Member<'a>>,
    pub plan: Plan,
    pub checks_errors: bool,
    pub waits: bool,
}

/// A group as it is written.
pub struct Run<'a> {
    pub instances: Vec<Instance<'a>>,
}

/// A macro of the user's that would change the emitted code, or its support headers.
pub fn clashing_macro<'a>(source: &'a Source<'_>, headers: &[&str]) -> Option<&'a str> {
    let is_in_header =
        |name: &&str| headers.iter().any(|it| words_in(it.as_bytes()).any(|word| word == *name));
    let given = source.text.given_names().find(is_in_header);
    given.or(FIXED_WORDS.split_whitespace().find(|it| source.text.is_macro(it)))
}

struct Writer<'a> {
    source: &'a Source<'a>,
    spelling: Spelling<'a>,
    taken: BTreeSet<String>,
    /// All that is inserted at each place. Groups that need any of it make the same edit.
    insertions: BTreeMap<usize, Vec<u8>>,
    /// The places at which the current group needs something.
    needed: BTreeSet<usize>,
    /// The name of each function written so far, by what determines its text.
    functions: IndexMap<String, String>,
    declarations_place: usize,
}

pub fn write(source: &Source<'_>, runs: &[Run<'_>], is_for_nvidia: bool) -> Vec<(Vec<LaunchId>, Fusion)> {
    let (taken, insertions, needed, functions) = Default::default();
    let declarations_place = declarations_place(source, is_for_nvidia);
    let spelling = Spelling::new(source, is_for_nvidia);
    let mut writer = Writer { source, spelling, taken, insertions, needed, functions, declarations_place };
    let include = if is_for_nvidia { format!("#include <{HEADER}>\n") } else { String::new() };
    writer.insert(
        declarations_place,
        format!("{include}\n// The launchers of the fused kernels, which are defined further down.\n"),
    );
    let mut groups = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        writer.needed = BTreeSet::from([declarations_place]);
        let (launcher, mut fusions) = writer.define(run);
        let function = |run: &Run<'_>| &source.module[run.instances[0].members[0].written.id].function;
        let earlier = runs[..index].iter().filter(|it| function(it) == function(run)).count();
        let edits = writer.rewrite_launches(run, &launcher, earlier);
        for (instance, mut fusion) in run.instances.iter().zip(fusions.drain(..)) {
            fusion.edits.clone_from(&edits);
            fusion.headers.extend((!is_for_nvidia).then(|| HEADER.to_owned()));
            groups.push((
                instance.members.iter().map(|it| it.written.id).collect(),
                fusion,
                writer.needed.clone(),
            ));
        }
    }
    if !source.module[OWN].text[declarations_place..].starts_with(b"\n") {
        writer.insert(declarations_place, "\n");
    }
    let complete = |(launches, mut fusion, needed): (_, Fusion, BTreeSet<usize>)| {
        fusion.edits.extend(needed.into_iter().map(|at| Edit::insert(at, writer.insertions[&at].clone())));
        (launches, fusion)
    };
    groups.into_iter().map(complete).collect()
}

/// After the includes at the top. CUDA's text needs the support header first, ahead of the user's macros.
fn declarations_place(source: &Source<'_>, is_for_nvidia: bool) -> usize {
    let text = source.text;
    let code =
        super::member::roots(source).filter(|root| root.file == OWN).map(|root| root.range.start).min();
    let includes = text
        .directives_in(&own_span(0..code.unwrap_or(0)))
        .filter(|it| it.name == "include" && text.branch_around((OWN, it.range.start)).is_none());
    let first = text.directives(OWN).first().map_or(usize::MAX, |it| it.range.start).min(text.start(OWN, 0));
    includes.last().filter(|_| !is_for_nvidia).map_or(first, |it| it.line_end)
}

impl Writer<'_> {
    fn insert(&mut self, at: usize, text: impl AsRef<[u8]>) {
        self.insertions.entry(at).or_default().extend(text.as_ref());
        self.needed.insert(at);
    }

    fn is_free(&self, name: &str) -> bool {
        !self.source.text.has_word(name) && !self.source.text.is_macro(name) && !self.taken.contains(name)
    }

    fn candidates(wanted: &str) -> impl Iterator<Item = String> {
        let wanted = wanted.trim_start_matches('_');
        std::iter::once(wanted.to_owned()).chain((2..).map(move |number| format!("{wanted}_{number}")))
    }

    fn fresh_name(&mut self, wanted: &str) -> String {
        let name = Self::candidates(wanted).find(|it| self.is_free(it)).unwrap_or_default();
        self.taken.insert(name.clone());
        name
    }

    /// A function beside a kernel, with its template header and its parameters after some others. Returns its name.
    fn beside_kernel(
        &mut self,
        written: &Written<'_>,
        wanted: &str,
        marks: &str,
        leading: &[String],
        body: &[u8],
    ) -> String {
        let text = &written.definition;
        let key = format!("{:?} {marks} {leading:?}", text.body);
        self.needed.insert(text.copy_place);
        if !self.functions.contains_key(&key) {
            let name = self.fresh_name(wanted);
            let own = self.spelling.parameters(&text.parameters);
            let comma = if leading.is_empty() || own.is_empty() { "" } else { ", " };
            let header = self.spelling.code(&text.header);
            let reopened = if text.body.file == OWN { &[][..] } else { &text.namespaces };
            let opening: String = reopened.iter().map(|it| format!("namespace {it} {{\n")).collect();
            let signature = format!(
                "{}static {marks} {name}({}{comma}",
                if header.is_empty() { "" } else { "\n" },
                leading.join(", ")
            );
            let closing = "\n}".repeat(reopened.len());
            let parts: [&[u8]; 8] = [
                b"\n\n",
                opening.as_bytes(),
                header,
                signature.as_bytes(),
                &own,
                b") ",
                body,
                closing.as_bytes(),
            ];
            self.insert(text.copy_place, parts.concat());
            self.functions.insert(key.clone(), name);
        }
        self.spelling.qualified(written, &self.functions[&key])
    }

    /// Takes a launch's arguments as the kernel's own signature would.
    fn holder(&mut self, written: &Written<'_>) -> String {
        let (text, syntax) = (&written.definition, &self.source.module.syntax);
        let held = Self::candidates("held")
            .find(|it| !written.reach.words.contains(it) && !self.source.text.is_macro(it));
        let held = held.unwrap_or_default();
        let names: Vec<_> = written.parameters.iter().map(|&it| syntax.name(it)).collect();
        let arguments = if text.template_parameters.is_empty() {
            String::new()
        } else {
            format!("<{}>", text.template_parameters.join(", "))
        };
        let kernel = self.spelling.qualified(written, &text.name);
        let body = format!(
            "{{\n  {held}.hold(::{}{arguments})({});\n}}",
            kernel.trim_start_matches("::"),
            names.join(", ")
        );
        self.beside_kernel(
            written,
            &format!("hold_{}", text.name),
            "void",
            &[format!("wp_held_launches &{held}")],
            body.as_bytes(),
        )
    }

    /// `earlier` counts the groups before it in its function.
    fn rewrite_launches(&mut self, run: &Run<'_>, launcher: &str, earlier: usize) -> Vec<Edit> {
        let (source, members) = (self.source, &run.instances[0].members);
        let (text, syntax) = (&source.module[OWN].text, &source.module.syntax);
        let fusion =
            Self::candidates("fusion").filter(|it| self.is_free(it)).nth(earlier).unwrap_or_default();
        let separator = |written: &Written<'_>| {
            let before = &text[..written.launch.head.start];
            let line = &before[before.iter().rposition(|it| b"\r\n".contains(it)).map_or(0, |it| it + 1)..];
            if line.trim_ascii().is_empty() {
                format!("\n{}", String::from_utf8_lossy(line))
            } else {
                " ".to_owned()
            }
        };
        let flags = [
            ("wp_checks_errors", run.instances.iter().any(|it| it.checks_errors)),
            ("wp_waits", run.instances.iter().any(|it| it.waits)),
        ];
        let flags: Vec<_> = flags.into_iter().filter(|it| it.1).map(|it| it.0).collect();
        let flags = if flags.is_empty() { String::new() } else { format!(", {}", flags.join(" | ")) };
        let is_enclosed = syntax[members[0].site.statement].parent.is_some_and(|it| has_labels(syntax, it));
        let (open, close) = if is_enclosed { ("{ ", " }") } else { ("", "") };
        let mut edits = Vec::new();
        for (index, written) in members.iter().map(|it| it.written).enumerate() {
            let (launch, separator) = (&written.launch, separator(written));
            let start = (index == 0).then(|| {
                format!("{open}wp_fusion<{}> {fusion}({launcher}{flags});{separator}", members.len())
            });
            let (start, configuration) =
                (start.unwrap_or_default(), self.spelling.code(&own_span(launch.configuration.clone())));
            edits.push(if written.definition.needs_signature {
                let call = format!(");{separator}{}", self.holder(written));
                let given = self.spelling.code(&own_span(launch.template_arguments.clone())).trim_ascii_end();
                let first = format!("({fusion}{}", if launch.has_arguments { ", " } else { "" });
                let start = format!("{start}{fusion}.configure(");
                let parts = [start.as_bytes(), configuration, call.as_bytes(), given, first.as_bytes()];
                Edit::replace(launch.head.start..launch.head.end + 1, parts.concat())
            } else {
                let start = format!(
                    "{start}{fusion}.hold({}, ",
                    self.spelling.qualified(written, &written.definition.name)
                );
                Edit::replace(launch.head.clone(), [start.as_bytes(), configuration, b")"].concat())
            });
            if index + 1 == members.len() {
                let end = super::member::line_end_after(source, launch.end);
                let separator = if end > launch.end && separator == " " { "\n" } else { &separator };
                edits.push(Edit::insert(end, format!("{separator}{fusion}.launch();{close}")));
            }
        }
        edits
    }
}
