//! A unit's first job: it reads the lexer's port, and says what the other units and its own second job must know.

use crate::parse::{self, Parsed};
use crate::process::Step;
use crate::project::Locator;
use crate::settings::Purpose;
use crate::toolchain::Workspace;
use crate::toolchain::diagnostics::leniency;
use serde::{Deserialize, Serialize};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use waveport_facts::Program;
use waveport_facts::text::Setting;
use waveport_ir::{Finding, FindingId, Interface, Repair, Span};
use waveport_passes::results::builds::{self, Builds};
use waveport_passes::results::{self, Fixed, Habit, Problem, spellings};

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub needs: Needs,
    pub habits: BTreeSet<Habit>,
    /// What it also needs if another unit has one of some habits.
    pub contingent: Vec<(BTreeSet<Habit>, Needs)>,
    /// Empty unless the run has the whole program.
    pub interface: Interface,
    /// The headers that later jobs may precompile.
    pub fixed_headers: Option<BTreeSet<String>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Needs {
    /// Each with its file's index in the project.
    pub repairs: Vec<(usize, Repair)>,
    /// About what cannot be repaired.
    pub findings: Vec<Finding>,
}

impl Summary {
    pub fn all_needs(&mut self) -> impl Iterator<Item = &mut Needs> {
        std::iter::once(&mut self.needs).chain(self.contingent.iter_mut().map(|(_, needs)| needs))
    }
}

/// The error is what kept clang from reading the unit.
pub fn summarise(workspace: &Workspace<'_>) -> Result<Summary, Vec<Finding>> {
    let (parsed, reading) = parse::parse_with(workspace, &[], true)?;
    let program = workspace.timings.time(Step::Facts, || Program::of(&parsed.module));
    let mut summary = fix(workspace, &parsed, &program);
    // The reading goes before any other starts, since it may hold most of the job's memory.
    let bitcode =
        Some(reading).filter(|_| summary.needs.repairs.is_empty()).and_then(|it| it.into_bitcode(workspace));
    if workspace.settings.is_whole_program {
        summary.interface = program.interface();
    }
    // A port that becomes a program is built in one way only.
    if workspace.settings.purpose != Purpose::Run {
        summary
            .needs
            .repairs
            .extend(workspace.timings.time(Step::Fix, || other_builds(workspace, &program, parsed.files[0])));
    }
    if summary.needs.repairs.is_empty() {
        parse::keep(workspace, &parsed, bitcode);
    }
    Ok(summary)
}

fn fix(workspace: &Workspace<'_>, parsed: &Parsed, program: &Program<'_>) -> Summary {
    let file_of = |span: &Span| &workspace.project.files[parsed.files[span.file.0 as usize]];
    let locators: Vec<_> = parsed.files.iter().map(|_| OnceCell::new()).collect();
    let locator = |span: &Span| locators[span.file.0 as usize].get_or_init(|| Locator::new(file_of(span)));
    let mut fixed = workspace.timings.time(Step::Fix, || {
        let mut fixed = results::fix(program, &workspace.settings.disabled_fixes);
        spellings::keep(program, &|span| locator(span).original(span.range.clone()).to_vec(), &mut fixed);
        fixed
    });

    let finding = |Problem { id, severity, span, message, advice }| {
        let file = file_of(&span);
        (!file.is_verbatim && !file.frozen.touches(&span.range))
            .then(|| Finding::new(id, severity, locator(&span).range(span.range.clone()), message, advice))
    };
    let needs = |Fixed { repairs, problems, .. }| Needs {
        repairs: repairs.into_iter().map(|(file, repair)| (parsed.files[file.0 as usize], repair)).collect(),
        findings: problems.into_iter().filter_map(finding).collect(),
    };
    let (habits, contingent) = (std::mem::take(&mut fixed.habits), std::mem::take(&mut fixed.contingent));
    let contingent = contingent.into_iter().map(|(habits, fixed)| (habits, needs(fixed))).collect();
    let mut needs = needs(fixed);
    needs.findings.extend_from_slice(&parsed.findings);
    let pragmas = leniency::pragmas(&parsed.module.files[0].text, &parsed.warnings);
    needs.repairs.extend(pragmas.map(|repair| (parsed.files[0], repair)));
    let fixed_headers = workspace.unit().unit.fixed_headers.clone();
    Summary { needs, habits, contingent, interface: Interface::default(), fixed_headers }
}

/// The repairs that the unit needs under other `-D` options, and the tests that stop the builds which they do not cover.
fn other_builds(workspace: &Workspace<'_>, program: &Program<'_>, unit: usize) -> Vec<(usize, Repair)> {
    let repairs_for = |build: &Vec<Setting>| match parse::parse_with(workspace, build, false) {
        Ok((parsed, _)) => {
            let Needs { repairs, findings } = fix(workspace, &parsed, &Program::of(&parsed.module)).needs;
            (!findings.iter().any(Finding::is_error)).then_some(repairs)
        }
        // Any other error stops that build by itself.
        Err(errors) => errors.iter().all(|error| error.id != FindingId::MissingHeader).then(Vec::new),
    };
    let (is_included, stop) = (workspace.unit().is_included, |repair| vec![(unit, repair)]);
    match Builds::of(program) {
        Builds::Few(others) => {
            let each = |build| {
                repairs_for(build).unwrap_or_else(|| stop(builds::refuse(program, build, is_included)))
            };
            others.iter().flat_map(each).collect()
        }
        Builds::Many(mut own) => {
            let predefined = workspace.predefined_macros();
            own.retain(|setting| setting.value.is_some() || !predefined.contains(&setting.name));
            if own.is_empty() { Vec::new() } else { stop(builds::allow_only(program, &own, is_included)) }
        }
    }
}
