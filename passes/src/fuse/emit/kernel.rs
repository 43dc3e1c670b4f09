//! Writes a group's fused kernel.

use super::bodies::Leading;
use super::layout::wrapped;
use super::spelling::{Spelling, declared};
use super::{AXES, Writer};
use crate::fuse::Survey;
use crate::fuse::member::Member;
use crate::fuse::plan::{Plan, Seam};
use crate::fuse::source::{Source, numbered};
use std::collections::BTreeSet;
use waveport_facts::listed;
use waveport_facts::text::words_in;
use waveport_ir::{Parameter, demangled};

/// The names within a fused kernel and its launcher.
#[derive(Clone)]
pub struct Names<'a> {
    source: Source<'a>,
    /// Those that are given out, and those that must not be hidden.
    taken: BTreeSet<String>,
    pub parameters: Vec<String>,
    /// The parameters through which each member learns its own shape. They are empty where all have the same.
    pub grids: Vec<String>,
    pub blocks: Vec<String>,
    block_index: String,
}

impl<'a> Names<'a> {
    pub fn new(source: Source<'a>, members: &[&Member], plan: &Plan) -> Self {
        let fixed = "launch shape dim3 size_t blockIdx blockDim gridDim threadIdx strcmp".split(' ');
        let mut taken: BTreeSet<_> = fixed.map(str::to_owned).collect();
        for member in members {
            let types = source.module[member.written.kernel]
                .parameters
                .iter()
                .map(|parameter| parameter.type_name.clone());
            let variables = member.behaviour.variables.keys().map(|symbol| demangled(symbol));
            for code in types.chain(variables).chain([member.name().to_owned()]) {
                taken.extend(words_in(code.as_bytes()).map(str::to_owned));
            }
        }
        let (parameters, grids, blocks, block_index) = Default::default();
        let mut names = Self { source, taken, parameters, grids, blocks, block_index };
        names.parameters = plan.parameters.iter().map(|parameter| names.fresh(&parameter.name)).collect();
        let numbers = |differ: bool| 1..=if differ { members.len() } else { 0 };
        names.grids =
            numbers(plan.layout.grids_differ).map(|number| names.fresh(&format!("grid_{number}"))).collect();
        names.blocks = numbers(plan.layout.blocks_differ)
            .map(|number| names.fresh(&format!("block_{number}")))
            .collect();
        names.block_index =
            if plan.layout.is_side_by_side { names.fresh("own_block") } else { "blockIdx".to_owned() };
        names
    }

    /// A name of the user's cannot be that of a function which fusion adds, so nothing else can be hidden.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let mut candidates = numbered(if wanted.starts_with("wp_") { "value" } else { wanted });
        let name = candidates
            .find(|name| !self.source.text.is_macro(name) && !self.taken.contains(name))
            .unwrap_or_default();
        self.taken.insert(name.clone());
        name
    }
}

/// The members' values, then their shapes where those differ, and last the mark of a fused kernel.
pub fn parameters(
    source: Source<'_>,
    survey: &Survey<'_>,
    members: &[&Member],
    plan: &Plan,
) -> Vec<Parameter> {
    let (names, spelling) = (Names::new(source, members, plan), Spelling::new(source, survey.is_for_nvidia));
    let types = plan.parameters.iter().map(|parameter| {
        spelling.parameter_type(&members[parameter.typed_as.member].written, parameter.typed_as.index)
    });
    let shapes = names.grids.into_iter().chain(names.blocks).map(|name| (name, "dim3".to_owned()));
    let all = names
        .parameters
        .into_iter()
        .zip(types)
        .chain(shapes)
        .chain([(String::new(), "wp_checked".to_owned())]);
    all.map(|(name, type_name)| Parameter {
        name,
        is_pointer: type_name.contains('*'),
        type_name,
        fields: Vec::new(),
    })
    .collect()
}

impl Writer<'_> {
    pub(super) fn kernel(&self, names: &Names<'_>) -> String {
        let declaration = |(index, Parameter { name, type_name, .. }): (usize, &Parameter)| {
            let is_restricted =
                self.plan.parameters.get(index).is_some_and(|parameter| parameter.is_restricted);
            declared(type_name, &if is_restricted { format!("__restrict__ {name}") } else { name.clone() })
        };
        let declarations: Vec<_> = self.fusion.parameters.iter().enumerate().map(declaration).collect();
        let instance = |member: &&Member| {
            member.written.definition.name.clone() + &self.spelling.template_arguments(&member.written)
        };
        let instances: Vec<_> = self.members.iter().map(instance).collect();
        let bounds =
            self.plan.threads.map(|threads| format!("__launch_bounds__({threads}) ")).unwrap_or_default();
        let start = format!(
            "// {}, as one kernel.\nstatic __global__ void {bounds}{}(\n    ",
            listed(&Vec::from_iter(instances.iter().map(String::as_str))),
            self.fusion.kernel
        );
        let body = if self.plan.members[0].cycle.is_some() {
            self.shared_loop(names)
        } else {
            self.in_sequence(names)
        };
        wrapped(&start, &declarations, ",", ") {\n", 4) + &body + "}"
    }

    fn shared_loop(&self, names: &Names<'_>) -> String {
        let mut text = format!("  for (size_t wp_turn = 0; {}; ++wp_turn) {{\n", self.call(0, names));
        text.extend((1..self.members.len()).map(|member| format!("    {};\n", self.call(member, names))));
        text + "  }\n"
    }

    fn in_sequence(&self, names: &Names<'_>) -> String {
        let (block_index, mut text) = (&names.block_index, String::new());
        for (member, plan) in self.plan.members.iter().enumerate() {
            if self.plan.layout.is_side_by_side {
                text += &match member.checked_sub(1) {
                    None => format!("  dim3 {block_index}(blockIdx.x, blockIdx.y, blockIdx.z);\n"),
                    Some(passed) => format!(
                        "  {block_index}.x -= {}.x;  // The blocks before these wrap round.\n",
                        names.grids[passed]
                    ),
                };
            }
            text += match plan.seam {
                Seam::Nothing => "",
                Seam::Barrier => "  __syncthreads();\n",
                Seam::Memory => "  wp_through_memory();\n",
            };
            let within =
                |position: &str, size: &String| AXES.map(|axis| format!("{position}.{axis} < {size}.{axis}"));
            let in_grid = names.grids.get(member).map(|grid| within(block_index, grid));
            let in_block = names.blocks.get(member).map(|block| within("threadIdx", block));
            let guards: Vec<_> = in_grid.into_iter().chain(in_block).flatten().collect();
            text += &if guards.is_empty() {
                "  ".to_owned()
            } else {
                wrapped("  if (", &guards, " &&", ")\n    ", 6)
            };
            text += &(self.call(member, names) + ";\n");
        }
        text
    }

    fn call(&self, member: usize, names: &Names<'_>) -> String {
        let (written, plan, launched) =
            (&self.members[member].written, &self.plan.members[member], Leading::as_launched());
        let leading = Leading {
            grid_size: names.grids.get(member).cloned().unwrap_or(launched.grid_size),
            block_size: names.blocks.get(member).cloned().unwrap_or(launched.block_size),
            block_index: if plan.needs.block_index {
                names.block_index.clone()
            } else {
                launched.block_index
            },
            turns: if plan.needs.turns { "wp_one_turn(wp_turn)".to_owned() } else { launched.turns },
        };
        let mut arguments = leading.selected(self.needs_of(written));
        for (position, &index) in plan.arguments.iter().enumerate() {
            let (wanted, given) =
                (self.spelling.parameter_type(written, position), &self.fusion.parameters[index]);
            let converts = !given.is_pointer
                || wanted == given.type_name
                || wanted == format!("const {}", given.type_name);
            arguments.push(if converts { given.name.clone() } else { format!("({wanted}){}", given.name) });
        }
        let body = self.spelling.qualified(written, &self.body_name(written));
        wrapped(&format!("{body}{}(", self.spelling.template_arguments(written)), &arguments, ",", ")", 8)
    }
}
