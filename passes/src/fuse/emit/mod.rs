//! The `fuse` pass: writes the C++ of each fused group, and says why neighbouring launches stay apart.
//!
//! ```text
//! in each kernel       its body becomes a __device__ function, which the kernel calls
//! at the launches      fusion.hold(scale, grid, block)(t, x, n); ... fusion.launch();
//! at the end           the fused kernel, and the function that checks the arguments and launches it
//! ```
//!
//! A body stays where it is, so the other passes' edits reach both its kernel and the fused one. Groups that share a
//! kernel make equal edits to it, which count once.

mod bodies;
mod kernel;
mod launcher;
mod layout;
mod sites;
mod spelling;
mod twin;

pub(super) use kernel::parameters;
pub use twin::twin;

use super::member::Member;
use super::plan::{Plan, plan};
use super::source::Source;
use super::{MAIN_FILE, Survey};
use crate::{Cost, FUSE, Pass, Unit};
use spelling::Spelling;
use waveport_facts::listed;
use waveport_facts::text::Setting;
use waveport_facts::text::{Place, words_in};
use waveport_ir::{Cause, Edit, FileEdit, Fusion, FusionGraph, Group, LaunchId, Lowered, Remark};

/// It saves a launch and mostly a trip through memory, which even half the occupancy is worth.
pub(crate) const PASS: Pass = Pass::new(FUSE, run, Cost { worth: 50, grows_lds: true });

pub const HEADER: &str = "waveport/fusion.h";
pub const AXES: [&str; 3] = ["x", "y", "z"];

/// The words of the emitted code that cannot be chosen freely.
const FIXED_WORDS: &str = "argument below block block_indices by_thread configure extends_only_along from \
                           global_indices grid has_block has_grid has_shape_of has_taken hold launch naturals passes runs shape \
                           shared_bytes skipped stream suits takes thread_indices x y z";

/// A macro of the user's that would change the emitted code, or its support headers.
pub fn clashing_macro<'a>(source: Source<'a>, headers: &[&str]) -> Option<&'a str> {
    let is_in_header =
        |name: &&str| headers.iter().any(|header| words_in(header.as_bytes()).any(|word| word == *name));
    let given = source.text.given_names().filter(|&name| name != "WP_NO_FUSION").find(is_in_header);
    given.or(FIXED_WORDS.split_whitespace().find(|word| source.text.is_macro(word)))
}

/// Writes one group.
struct Writer<'a> {
    graph: &'a FusionGraph,
    survey: &'a Survey<'a>,
    source: Source<'a>,
    spelling: Spelling<'a>,
    fusion: &'a Fusion,
    members: &'a [&'a Member],
    plan: &'a Plan,
}

fn insertion((file, at): Place, text: impl Into<Vec<u8>>) -> FileEdit {
    FileEdit { file, edit: Edit::insert(at, text) }
}

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    let mut lowered =
        Lowered { remarks: Vec::from_iter(remark_on_obstacle(unit, group)), ..Lowered::default() };
    let (survey, source) = (unit.survey, Source::new(unit.program, &unit.survey.inputs));
    let Some(fusion) = &group.fusion else { return lowered };
    // The partition has made the same plan, or there would be no such group.
    let Ok(plan) = &plan(source, survey, unit.graph, &group.launches) else { return lowered };
    let members: &Vec<_> = &group.launches.iter().map(|id| &survey.members[id]).collect();
    let writer = Writer {
        graph: unit.graph,
        survey,
        source,
        spelling: Spelling::new(source, survey.is_for_nvidia),
        fusion,
        members,
        plan,
    };
    lowered.edits = [writer.preamble(), writer.bodies(), writer.sites(), vec![writer.definitions()]].concat();
    lowered.headers.extend((!survey.is_for_nvidia).then(|| HEADER.to_owned()));
    lowered.remarks.push(Remark::new(FUSE, true, writer.summary(group)));
    lowered
}

fn remark_on_obstacle(unit: &Unit<'_>, group: &Group) -> Option<Remark> {
    let (module, &first) = (unit.module, group.launches.first()?);
    // The loop that measures has its own remark.
    let obstacle = unit.graph.obstacles.get(&first).filter(|obstacle| obstacle.cause != Cause::Measured)?;
    let [later, earlier] = [first, first.previous()].map(|id: LaunchId| {
        let name =
            module[id].kernel.map_or("the launch".to_owned(), |kernel| format!("`{}`", module[kernel].name));
        format!("{name} (line {})", module[id].location.line)
    });
    Some(Remark::new(FUSE, false, format!("{later} stays apart from {earlier}: {}", obstacle.reason)))
}

impl Writer<'_> {
    /// What stands at the top of the main file: CUDA's `#include`, and the test for a build that was not analysed.
    fn preamble(&self) -> Vec<FileEdit> {
        let top = (MAIN_FILE, self.source.text.top());
        let mut edits = Vec::from_iter(
            self.survey.is_for_nvidia.then(|| insertion(top, format!("#include <{HEADER}>\n"))),
        );
        if self.is_conditional() {
            let test =
                self.plan.builds.switches.iter().map(Setting::differs).collect::<Vec<_>>().join(" || ");
            let Fusion { kernel, launcher, .. } = self.fusion;
            let comment = format!("// `{kernel}` is not known to be right with other settings.");
            edits
                .push(insertion(top, format!("{comment}\n#if {test}\n#define {launcher} nullptr\n#endif\n")));
        }
        edits
    }

    fn is_conditional(&self) -> bool {
        !self.plan.builds.switches.is_empty()
    }

    /// Leaves some lines out of the builds that the preamble has found to differ.
    fn if_analysed(&self, lines: String) -> String {
        if self.is_conditional() {
            format!("#ifndef {}\n{lines}\n#endif", self.fusion.launcher)
        } else {
            lines
        }
    }

    fn definitions(&self) -> FileEdit {
        let names = kernel::Names::new(self.source, self.members, self.plan);
        let lines = self.if_analysed(format!("{}\n\n{}", self.kernel(&names), self.launcher(&names)));
        let (file, at) = self.plan.place;
        let starts_a_line = self.source.module[file].text[..at].ends_with(b"\n");
        insertion(self.plan.place, format!("{}{lines}\n", if starts_a_line { "\n" } else { "\n\n" }))
    }

    fn summary(&self, group: &Group) -> String {
        let graph = self.graph;
        let links: Vec<_> =
            graph.buffers_between(&group.launches).into_iter().map(|buffer| graph.name_of(buffer)).collect();
        let how = if !links.is_empty() {
            format!("each thread keeps to its own elements of {}", listed(&links))
        } else if self.plan.layout.is_side_by_side {
            "they are independent, and their blocks stand side by side".to_owned()
        } else {
            "they are independent".to_owned()
        };
        let names: Vec<_> = self.members.iter().map(|member| member.name()).collect();
        format!("{} run as `{}` if the check at the launch passes: {how}", listed(&names), self.fusion.kernel)
    }
}
