//! The exact port of one file, found from its text alone.

use super::address_spaces::{self, AddressSpaces};
use super::asm::{self, Macro, MacroFacts};
use super::budget::FindingBudget;
use super::identity::{self, Identity};
use super::includes::{self, Include, Prologue};
use super::markers::Frozen;
use super::own_names::Member;
use super::scopes::Scopes;
use super::tables::Counterpart;
use super::tokens::Lexed;
use super::vectors::VectorUse;
use super::{
    device_launches, dialect, field_order, launches, namespaces, nesting, overloads, random, rename,
    std_names,
};
use std::collections::BTreeSet;
use std::ops::Range;
use waveport_ir::{Edit, Finding, FindingId, Location, Severity};

/// Collects what the rules find in one file.
#[derive(Default)]
pub struct Port<'a> {
    name: &'a str,
    text: &'a [u8],
    edits: Vec<Edit>,
    findings: Vec<Finding>,
    headers: BTreeSet<&'static str>,
    unit_headers: BTreeSet<&'static str>,
    calls: BTreeSet<&'a [u8]>,
    values: Vec<Range<usize>>,
    frozen: Frozen,
    budget: FindingBudget,
}

impl Port<'_> {
    pub fn frozen(&self) -> &Frozen {
        &self.frozen
    }

    pub fn note_call(&mut self, name: Range<usize>) {
        self.calls.insert(&self.text[name]);
    }

    pub fn note_value(&mut self, name: Range<usize>) {
        self.values.push(name);
    }

    pub fn replace(&mut self, range: Range<usize>, replacement: impl Into<Vec<u8>>) {
        let edit = Edit::replace(range, replacement);
        if self.text[edit.range.clone()] != edit.replacement && !self.frozen.touches(&edit.range) {
            self.edits.push(edit);
        }
    }

    /// Does nothing if the name has no counterpart.
    pub fn rename(&mut self, range: Range<usize>, counterpart: &Counterpart) {
        if let Some(replacement) = counterpart.replacement.filter(|_| !self.frozen.touches(&range)) {
            self.replace(range, replacement);
            counterpart.header.into_iter().for_each(|header| self.require(header));
        }
    }

    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// Replaces ranges whose new text has taken in the edits made there so far.
    pub fn supersede(&mut self, mut rewrites: Vec<(Range<usize>, String)>) {
        rewrites.sort_by_key(|(range, _)| range.start);
        self.edits.retain(|edit| {
            let next = rewrites.partition_point(|(range, _)| range.end <= edit.range.start);
            rewrites.get(next).is_none_or(|(range, _)| !range.contains(&edit.range.start))
        });
        rewrites.into_iter().for_each(|(range, text)| self.replace(range, text));
    }

    /// Has the file include a support header.
    pub fn require(&mut self, header: &'static str) {
        self.headers.insert(header);
    }

    /// Has each CUDA unit that includes the file include a support header.
    pub fn require_in_unit(&mut self, header: &'static str) {
        self.unit_headers.insert(header);
    }

    pub fn report(
        &mut self,
        id: FindingId,
        severity: Severity,
        range: Range<usize>,
        message: String,
        advice: &str,
    ) {
        if self.budget.admits(severity) && !self.frozen.touches(&range) {
            let location = Location::in_text(self.name, self.text, range.clone());
            self.findings
                .push(self.budget.spend(Finding::new(id, severity, location, message, advice), range.start));
        }
    }
}

/// The port of a file but for its `#include` lines, which depend on the files around it.
#[derive(Debug, Default)]
pub struct FilePort {
    pub edits: Vec<Edit>,
    pub findings: Vec<Finding>,
    /// The support headers that the edits need.
    pub headers: BTreeSet<&'static str>,
    /// Those that stand for what nvcc declares by itself, and so only a CUDA unit that includes the file needs.
    pub unit_headers: BTreeSet<&'static str>,
    /// The CUDA functions that it calls.
    pub apis: Vec<String>,
    /// Where one of the runtime's or the driver's names stands as a value. If it is a function's, its address is taken.
    pub values: Vec<Range<usize>>,
    pub includes: Vec<Include>,
    pub prologue: Prologue,
    pub frozen: Frozen,
    /// Names from the tables or from `std` that it or its headers declare.
    pub members: BTreeSet<Member>,
    /// Those of its headers that were known when it was ported.
    pub included_members: BTreeSet<Member>,
    pub asm: MacroFacts,
    pub vectors: VectorUse,
    pub identity: Identity,
    pub address_spaces: AddressSpaces,
    /// Whether it is beyond a limit, and so has a finding and no port.
    pub is_refused: bool,
    pub has_launch: bool,
    pub has_main: bool,
    pub has_pragma_once: bool,
    /// Whether it defines a macro that changes a library's headers, or asks whether they were included.
    pub configures_libraries: bool,
}

impl FilePort {
    /// `included` holds what the files that this one includes declare.
    pub fn find(name: &str, text: &[u8], included: &BTreeSet<Member>) -> Self {
        Self::find_with_macros(name, text, included, &[])
    }

    /// The macros that a header defines, ported, for `find_with_macros`.
    pub fn macros(&self, text: &[u8]) -> Vec<Macro> {
        let lexed = Lexed::new(text);
        let mut port = Port { text, ..Port::default() };
        rename::rename(&lexed, &Scopes::of_code(&lexed), &self.included_members, &mut port);
        asm::exported_macros(&lexed, &port.edits)
    }

    /// For a file whose asm statements are built from the macros of its headers.
    pub fn find_with_macros(
        name: &str,
        text: &[u8],
        included: &BTreeSet<Member>,
        included_macros: &[Macro],
    ) -> Self {
        let lexed = Lexed::new(text);
        if let Some((range, cause)) = nesting::too_deep(&lexed) {
            let (id, location) = (FindingId::UnreadableInput, Location::in_text(name, text, range));
            let findings =
                vec![Finding::error(id, location, cause, "fix the file, or leave it out with --exclude")];
            return Self { findings, is_refused: true, ..Self::default() };
        }
        let (code, scopes) = (lexed.code(), Scopes::of_code(&lexed));
        let (frozen, findings) = Frozen::find(name, text);
        let mut port = Port { name, text, frozen, findings, ..Port::default() };
        let macros = lexed.directive_runs().filter(|tokens| matches!(tokens.word(0), b"define" | b"undef"));

        let mut members = rename::rename(&lexed, &scopes, included, &mut port);
        std_names::qualify(&lexed, &scopes, &mut members, &mut port);
        namespaces::rename(&lexed, &mut port);
        let identity = identity::hide(&lexed, &mut port);
        let (mut has_launch, may_draw) = (false, lexed.may_mention(&["curand", "CURAND"]));
        let may_reorder = lexed.may_mention(&field_order::REORDERED);
        for (tokens, scopes) in macros.clone().map(|body| (body, None)).chain([(code, Some(&scopes))]) {
            has_launch |= launches::port(tokens, scopes, &mut port);
            if may_draw {
                random::report_stand_ins(tokens, &mut port);
            }
            if may_reorder {
                field_order::refuse_lists(tokens, &mut port);
            }
        }
        device_launches::provide_runtime(&lexed, &scopes, &mut port);
        super::line_numbers::keep(&lexed, &mut port);
        dialect::adapt(&lexed, &scopes, &mut port);
        overloads::require(name, &lexed, &scopes, &mut port);
        let asm = asm::translate(&lexed, &scopes, included_macros, &mut port);
        let includes = includes::find(&lexed, &scopes, &mut port);

        let address_spaces = address_spaces::find(name, &lexed, &port);

        let has_main = lexed
            .find(|word| word == b"main")
            .any(|index| code.after(index) == b"(" && scopes.is_top_level(index));
        Self {
            edits: port.edits,
            findings: port.findings,
            headers: port.headers,
            unit_headers: port.unit_headers,
            apis: port.calls.into_iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect(),
            values: port.values,
            includes,
            prologue: Prologue::find(&lexed, &port.frozen),
            frozen: port.frozen,
            members,
            included_members: included.clone(),
            asm,
            vectors: VectorUse::find(&lexed),
            identity,
            address_spaces,
            is_refused: false,
            has_launch,
            has_main,
            has_pragma_once: lexed
                .directive_runs()
                .any(|it| (it.word(0), it.word(1)) == (b"pragma", b"once")),
            configures_libraries: tests_for_library(&lexed)
                || macros.skip(usize::from(lexed.has_guard)).any(|it| is_library_switch(it.word(1))),
        }
    }

    /// For a file that is HIP already: nothing changes.
    pub fn verbatim(self) -> Self {
        let findings = if self.is_refused { self.findings } else { Vec::new() };
        Self { edits: Vec::new(), findings, headers: BTreeSet::new(), unit_headers: BTreeSet::new(), ..self }
    }
}

fn tests_for_library(lexed: &Lexed<'_>) -> bool {
    let prefixes: [&[u8]; 6] =
        [b"_GLIBCXX_", b"__CUDA_FP", b"__CUDA_BF", b"CUB_", b"THRUST_", b"HIP_INCLUDE_"];
    let mut conditions = lexed
        .directive_runs()
        .filter(|tokens| tokens.word(0).starts_with(b"if") || tokens.word(0).starts_with(b"elif"));
    // The runtime's header has defined these already, so no later header changes them.
    let settled: [&[u8]; 3] = [b"_GLIBCXX_RELEASE", b"_GLIBCXX_USE_", b"_GLIBCXX_HAVE_"];
    let is_librarys = |word: &[u8]| {
        prefixes.iter().any(|it| word.starts_with(it)) && !settled.iter().any(|it| word.starts_with(it))
    };
    conditions.any(|tokens| (1..tokens.len()).any(|index| is_librarys(tokens.word(index))))
}

pub fn is_library_switch(name: &[u8]) -> bool {
    let prefixes: [&[u8]; 9] = [
        b"NDEBUG",
        b"_GLIBCXX",
        b"CUB_",
        b"THRUST_",
        b"ROCPRIM_",
        b"HIP",
        b"__HIP",
        b"__CUDA_NO",
        b"CUDA_NO",
    ];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}
