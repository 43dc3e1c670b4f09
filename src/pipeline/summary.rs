//! A unit's first job: it reads the lexer's port, and says what the other units and its own second job must know.

use crate::parse::{self, Depth, Parsed};
use crate::process::Step;
use crate::project::Locator;
use crate::toolchain::Workspace;
use crate::toolchain::diagnostics::leniency;
use serde::{Deserialize, Serialize};
use waveport_facts::Program;
use waveport_ir::{Finding, Interface, Repair};
use waveport_passes::results::{Fixed, Problem, fixes};

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    /// Each with its file's index in the project.
    pub repairs: Vec<(usize, Repair)>,
    /// Empty unless the run has the whole program.
    pub interface: Interface,
}

/// The findings come with the summary, unless they are errors that leave none.
pub fn summarise(workspace: &Workspace<'_>) -> (Option<Summary>, Vec<Finding>) {
    let Parsed { module, files, mut findings, warnings } = match parse::parse(workspace, Depth::Instances) {
        Ok(parsed) => parsed,
        Err(errors) => return (None, errors),
    };
    let mut fixed = Fixed::default();
    let interface = workspace.timings.time(Step::Fix, || {
        let program = Program::of(&module);
        let enabled =
            fixes().filter(|fix| workspace.settings.disabled_fixes.iter().all(|name| name != fix.name));
        enabled.for_each(|fix| (fix.run)(&program, &mut fixed));
        if workspace.settings.is_whole_program { program.interface() } else { Interface::default() }
    });
    for Problem { id, severity, span, message, advice } in fixed.problems {
        let file = &workspace.project.files[files[span.file.0 as usize]];
        if !file.is_verbatim && !file.frozen.touches(&span.range) {
            findings.push(Finding::new(id, severity, Locator::new(file).range(span.range), message, advice));
        }
    }
    let pragmas = leniency::pragmas(&module.files[0].text, &warnings).map(|repair| (files[0], repair));
    let repairs = fixed.repairs.into_iter().map(|(file, repair)| (files[file.0 as usize], repair));
    (Some(Summary { repairs: repairs.chain(pragmas).collect(), interface }), findings)
}
