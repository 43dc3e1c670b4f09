//! Says why the device stopped a program, in terms of the user's own source.

use super::sources::allocated_name;
use super::{Program, Run};
use crate::Location;
use serde::Serialize;
use std::os::unix::process::ExitStatusExt;
use waveport_sim::host::{Flaw, MissingWait, Stop};
use waveport_sim::{Allocation, Fault, FaultKind};

/// A fault or a mismatch, in terms of the user's own source.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// What is wrong.
    pub title: String,
    /// The places that bear on it. The first is where it happened.
    pub places: Vec<Place>,
    /// What else is known.
    pub notes: Vec<String>,
}

/// A place in an [`Explanation`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// Where it is.
    #[serde(flatten)]
    pub location: Location,
    /// What happened there, such as `allocated here`.
    pub label: String,
}

impl Explanation {
    pub(super) fn new(title: impl ToString) -> Self {
        Self { title: title.to_string(), ..Self::default() }
    }

    pub(super) fn at(mut self, place: Option<Location>, label: impl Into<String>) -> Self {
        self.places.extend(place.map(|location| Place { location, label: label.into() }));
        self
    }

    pub(super) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    fn with_history(self, program: &Program, kind: &FaultKind) -> Self {
        let Some(allocation) = kind.allocation() else { return self };
        let (named, allocated) = program.name_allocation(allocation);
        let title = self.title.replace(&allocation.to_string(), &named.to_string());
        Self { title, ..self }
            .at(allocated, "allocated here")
            .at(program.locate_call(&allocation.freed_by), "freed here")
    }
}

impl Program {
    /// `launch` is the host's stack at the launch, as far as it is known.
    pub(super) fn explain_fault(&self, fault: &Fault, launch: &[u64]) -> Explanation {
        let who = format!("kernel `{}`, block {}, thread {}", fault.kernel, fault.block, fault.thread);
        let mut lines = self.locate(&fault.trace).into_iter();
        let mut explanation = match lines.next() {
            Some(line) => Explanation::new(&fault.kind).at(Some(line), who),
            None => Explanation::new(&fault.kind).note(format!("in {who}")),
        };
        explanation =
            lines.fold(explanation, |explanation, caller| explanation.at(Some(caller), "called from here"));
        if let FaultKind::BarrierCannotComplete { thread, trace, .. } = &fault.kind {
            explanation =
                explanation.at(self.locate(trace).into_iter().next(), format!("thread {thread} is here"));
        }
        let first = |trace| self.locate(trace).into_iter().next();
        explanation = match &fault.kind {
            FaultKind::Race { rival, .. } => {
                let who =
                    format!("block {}, thread {} {} it here", rival.block, rival.thread, verb(rival.writes));
                explanation.at(first(&rival.trace), who)
            }
            FaultKind::UnsetUse { read_at, .. } => explanation.at(first(read_at), "read here"),
            _ => explanation,
        };
        explanation.at(self.locate_call(launch), "launched here").with_history(self, &fault.kind)
    }

    fn explain_flaw(&self, flaw: &Flaw) -> Explanation {
        let MissingWait { allocation, earlier, later, is_by_host } = match flaw {
            Flaw::Kernel { fault, launch } => return self.explain_fault(fault, launch),
            Flaw::MissingWait(missing) => missing,
        };
        let (named, allocated) = self.name_allocation(allocation);
        let mut explanation = Explanation::new(match is_by_host {
            true => {
                format!("missing wait: host code uses {named}, and has not waited for a stream that does")
            }
            false => format!("missing wait: two streams use {named}, and nothing orders them"),
        });
        let parties = if *is_by_host {
            let label = if later.writes { "the host writes it here" } else { "the host touches it here" };
            explanation = explanation.at(self.locate_call(&later.call), label);
            vec![(earlier, "this work")]
        } else {
            vec![(later, "this work"), (earlier, "earlier work in another stream")]
        };
        for (party, which) in parties {
            explanation = explanation
                .at(self.locate_call(&party.call), format!("{which} {} it", verb(party.writes)))
                .at(
                    self.locate(&party.trace).into_iter().next(),
                    format!("its kernel {} it here", verb(party.writes)),
                );
        }
        explanation.at(allocated, "allocated here")
    }

    /// `allocation` under the name that the source has for it, and the line that made it.
    pub(super) fn name_allocation(&self, allocation: &Allocation) -> (Allocation, Option<Location>) {
        let (mut named, call) = (allocation.clone(), self.locate_call(&allocation.allocated_by));
        named.name = named.name.or_else(|| allocated_name(call.as_ref()?));
        (named, call)
    }
}

fn verb(writes: bool) -> &'static str {
    if writes { "writes" } else { "reads" }
}

/// What the sanitizer has found.
pub fn explain_flaws(run: &Run<'_>) -> Vec<Explanation> {
    run.journal.iter().flat_map(|journal| &journal.flaws).map(|flaw| run.program.explain_flaw(flaw)).collect()
}

/// `None` if the program ended of its own accord.
pub fn explain_stop(run: &Run<'_>) -> Option<Explanation> {
    let program = run.program;
    if run.status.signal().is_some_and(|signal| signal != libc::SIGPIPE) {
        return Some(Explanation::new(format!("the program's host code was ended by {}", run.status)));
    }
    Some(match run.journal.as_ref()?.stop.as_ref()? {
        Stop::Other { message, stack } => {
            Explanation::new(message).at(program.locate_call(stack), "called here")
        }
        Stop::Call { kind, stack } => {
            let label =
                if matches!(kind, FaultKind::HostAccess { .. }) { "touched here" } else { "called here" };
            Explanation::new(kind).at(program.locate_call(stack), label).with_history(program, kind)
        }
        Stop::Kernel { fault, launch } => program.explain_fault(fault, launch),
    })
}
