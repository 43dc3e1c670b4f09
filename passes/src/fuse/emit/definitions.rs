//! Writes a group's fused kernel, and the launcher that checks its arguments.

use super::spelling::declared;
use super::{Instance, Run, Writer};
use crate::fuse::plan::{AXES, Check, LoopText, Seam};
use std::fmt::Write;
use waveport_ir::{Fusion, Parameter};

const INLINED: &str = "__device__ __forceinline__";
const LINE_WIDTH: usize = 110;
/// What stands for the two names until it is known whether the same text has been written before.
const KERNEL: &str = "\u{1}";
const LAUNCHER: &str = "\u{2}";

/// The parameters through which the fused kernel learns a member's own shape, with their values.
struct Shapes {
    grids: Vec<Option<String>>,
    blocks: Vec<Option<String>>,
    block_index: String,
}

impl Shapes {
    fn parameters(&self) -> impl Iterator<Item = (&String, String)> {
        let grids = self
            .grids
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((it.as_ref()?, format!("launch[{at}].grid"))));
        grids.chain(
            self.blocks
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((it.as_ref()?, format!("launch[{at}].block")))),
        )
    }
}

/// Breaks the line between the items where it would get too long.
fn wrapped(start: &str, items: &[String], separator: &str, end: &str, indent: usize) -> String {
    let mut text = start.to_owned();
    for (index, item) in items.iter().enumerate() {
        let column = text.len() - text.rfind('\n').map_or(0, |it| it + 1);
        if index > 0 {
            text += separator;
            text += &if column + item.len() + 4 > LINE_WIDTH {
                format!("\n{:indent$}", "")
            } else {
                " ".to_owned()
            };
        }
        text += item;
    }
    text + end
}

/// The same for a test on which the launcher gives up.
fn unless(start: &str, items: &[String], separator: &str, end: &str, indent: usize) -> String {
    let test = wrapped(start, items, separator, end, indent);
    let gap = if test.len() + 14 > LINE_WIDTH { "\n    " } else { " " };
    format!("{test}{gap}return false;\n")
}

fn quoted(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    let mut names: Vec<_> = names.map(|it| format!("`{}`", it.as_ref())).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

impl Writer<'_> {
    /// Returns the name of the launcher, and what the graph records of each instance.
    pub(super) fn define(&mut self, run: &Run<'_>) -> (String, Vec<Fusion>) {
        let members = &run.instances[0].members;
        let place = members[0].written.launch.definitions_place;
        let mut names: Vec<_> =
            members.iter().map(|it| it.written.definition.name.trim_matches('_')).collect();
        names.dedup();
        let stem = if names.len() > 4 {
            format!("{}_to_{}", names[0], names[names.len() - 1])
        } else {
            names.join("_")
        };
        let (mut launchers, mut fusions) = (indexmap::IndexSet::new(), Vec::new());
        for instance in &run.instances {
            let (text, parameters) = self.instance(instance);
            let key = format!("{place} {text}");
            self.needed.insert(place);
            if !self.functions.contains_key(&key) {
                let (kernel, launcher) =
                    (self.fresh_name(&format!("fused_{stem}")), self.fresh_name(&format!("launch_{stem}")));
                self.insert(place, text.replace(KERNEL, &kernel).replace(LAUNCHER, &launcher));
                self.functions.insert(format!("launcher of {kernel}"), launcher);
                self.functions.insert(key.clone(), kernel);
            }
            let kernel = self.functions[&key].clone();
            launchers.insert(self.functions[&format!("launcher of {kernel}")].clone());
            let layout = instance.plan.layout;
            let (summary, has_one_shape) =
                (summary(instance, &kernel), !layout.grids_differ && !layout.blocks_differ);
            fusions.push(Fusion {
                kernel,
                parameters,
                has_one_shape,
                summary,
                edits: Vec::new(),
                headers: Vec::new(),
            });
        }
        let mut launcher = launchers[0].clone();
        if launchers.len() > 1 {
            launcher = self.fresh_name(&format!("launch_any_{stem}"));
            let calls: Vec<_> = launchers.iter().map(|it| format!("{it}(launch)")).collect();
            let body = wrapped("  return ", &calls, " ||", ";", 9);
            self.insert(place, format!("\nstatic bool {launcher}(const wp_launch *launch) {{\n{body}\n}}\n"));
        }
        if self.functions.insert(format!("declaration of {launcher}"), String::new()).is_none() {
            self.insert(
                self.declarations_place,
                format!("static bool {launcher}(const wp_launch *launch);\n"),
            );
        }
        (launcher, fusions)
    }

    fn instance(&mut self, instance: &Instance<'_>) -> (String, Vec<Parameter>) {
        let (plan, source) = (&instance.plan, self.source);
        let mut check = plan.check.clone();
        let is_reserved =
            |name: &str| source.text.is_macro(name) || !source.program.outer_named(name).is_empty();
        let mut names = |differ: bool, stem: &str| -> Vec<_> {
            (1..=instance.members.len())
                .map(|it| differ.then(|| check.fresh_name(&format!("{stem}_{it}"), &is_reserved)))
                .collect()
        };
        let (grids, blocks) =
            (names(plan.layout.grids_differ, "grid"), names(plan.layout.blocks_differ, "block"));
        let block_index = if plan.layout.is_side_by_side {
            check.fresh_name("own_block", &is_reserved)
        } else {
            "blockIdx".to_owned()
        };
        let shapes = Shapes { grids, blocks, block_index };

        let ty = |(member, index): (usize, usize)| {
            self.spelling.parameter_type(instance.members[member].written, index)
        };
        let types: Vec<_> = plan.parameters.iter().map(|it| ty(it.typed_as)).collect();
        let own = plan
            .parameters
            .iter()
            .zip(&types)
            .map(|(it, ty)| (it.name.clone(), ty.clone(), it.is_restricted));
        let all: Vec<_> = own
            .chain(shapes.parameters().map(|(name, _)| (name.clone(), "dim3".to_owned(), false)))
            .collect();
        let declaration = |(name, ty, is_restricted): &(String, String, bool)| {
            declared(ty, &if *is_restricted { format!("__restrict__ {name}") } else { name.clone() })
        };
        let bounds = plan.threads.map(|it| format!("__launch_bounds__({it}) ")).unwrap_or_default();
        let declarations: Vec<_> = all.iter().map(declaration).collect();
        let mut text = format!(
            "\n// {}, as one kernel.\n",
            quoted(instance.members.iter().map(|it| format!(
                "{}{}",
                it.written.definition.name,
                self.spelling.template_arguments(it.written)
            )))
        );
        text += &wrapped(
            &format!("static __global__ void {bounds}{KERNEL}(\n    "),
            &declarations,
            ",",
            ") {\n",
            4,
        );
        text += &self.kernel_body(instance, &shapes, &types);
        text += "}\n\n// Launches it if that gives the same results with these arguments.\n";
        text += &self.launcher(instance, &check, &shapes, &types);
        (
            text,
            all.into_iter()
                .map(|(name, type_name, _)| Parameter {
                    name,
                    is_pointer: type_name.contains('*'),
                    type_name,
                })
                .collect(),
        )
    }

    fn kernel_body(&mut self, instance: &Instance<'_>, shapes: &Shapes, types: &[String]) -> String {
        let (plan, index, mut text) = (&instance.plan, &shapes.block_index, String::new());
        if plan.layout.is_side_by_side {
            _ = writeln!(text, "  dim3 {index}(blockIdx.x, blockIdx.y, blockIdx.z);");
        }
        for (at, member) in instance.members.iter().enumerate() {
            let (written, grid, block) =
                (member.written, shapes.grids[at].as_ref(), shapes.blocks[at].as_ref());
            if let Some(Some(passed)) = shapes.grids[..at].last().filter(|_| plan.layout.is_side_by_side) {
                _ = writeln!(text, "  {index}.x -= {passed}.x;  // The blocks before these wrap round.");
            }
            text += match plan.seams[at] {
                Seam::Nothing => "",
                Seam::Barrier => "  __syncthreads();\n",
                Seam::Ordering => {
                    "  asm volatile(\"\" ::: \"memory\");  // One buffer may be used as two types.\n"
                }
            };
            // Parameters with the names of the built-in variables give the body its own launch's values.
            let stand_ins = [
                ("gridDim", grid.filter(|_| member.behaviour.reads_grid_size)),
                ("blockDim", block.filter(|_| member.behaviour.reads_block_size)),
                ("blockIdx", Some(index).filter(|_| plan.layout.is_side_by_side)),
            ];
            let (mut leading, mut arguments): (Vec<_>, Vec<_>) = stand_ins
                .into_iter()
                .filter_map(|(name, value)| Some((format!("dim3 {name}"), value?.clone())))
                .unzip();
            for (position, value) in member.site.arguments.iter().enumerate() {
                let wanted = self.spelling.parameter_type(written, position);
                let given = plan.parameters.iter().zip(types).filter(|(it, _)| it.value == *value);
                arguments.extend(given.map(|(it, ty)| {
                    let converts = wanted == *ty || wanted == format!("const {ty}") || !ty.contains('*');
                    if converts { it.name.clone() } else { format!("({wanted}){}", it.name) }
                }));
            }
            let name = &written.definition.name;
            if let Some(cycle) = plan.loops.get(at) {
                leading.push("size_t wp_turn".to_owned());
                let body = self.beside_kernel(
                    written,
                    &format!("{name}_turn"),
                    &format!("{INLINED} bool"),
                    &leading,
                    &self.one_turn(cycle),
                );
                let call = format!(
                    "{body}{}(wp_turn, {})",
                    self.spelling.template_arguments(written),
                    arguments.join(", ")
                );
                _ = if at == 0 {
                    writeln!(text, "  for (size_t wp_turn = 0; {call}; ++wp_turn) {{")
                } else {
                    writeln!(text, "    {call};")
                };
                continue;
            }
            let code = self.spelling.code(&written.definition.body);
            let body = self.beside_kernel(
                written,
                &format!("{name}_body"),
                &format!("{INLINED} void"),
                &leading,
                code,
            );
            let within = |position: &str, size: Option<&String>| {
                size.map(|size| AXES.map(|it| format!("{position}.{it} < {size}.{it}")))
            };
            let guards: Vec<_> =
                within(index, grid).into_iter().chain(within("threadIdx", block)).flatten().collect();
            text += &if guards.is_empty() {
                "  ".to_owned()
            } else {
                wrapped("  if (", &guards, " &&", ")\n    ", 6)
            };
            text += &wrapped(
                &format!("{body}{}(", self.spelling.template_arguments(written)),
                &arguments,
                ",",
                ");\n",
                8,
            );
        }
        text + if plan.loops.is_empty() { "" } else { "  }\n" }
    }

    /// A body that does one turn of its loop, and returns whether there was one.
    fn one_turn(&self, cycle: &LoopText) -> Vec<u8> {
        let code = |piece| self.spelling.code(piece);
        let advance = format!(";\n  {} += wp_turn * (", cycle.variable);
        let parts: [&[u8]; 9] = [
            code(&cycle.before),
            code(&cycle.start),
            advance.as_bytes(),
            code(&cycle.step),
            b");\n  if (!(",
            code(&cycle.condition),
            b")) return false;\n  ",
            code(&cycle.rest).trim_ascii_end(),
            b"\n  return true;\n}",
        ];
        parts.concat()
    }

    fn launcher(&self, instance: &Instance<'_>, check: &Check, shapes: &Shapes, types: &[String]) -> String {
        let (plan, members) = (&instance.plan, &instance.members);
        let mut text = format!("static bool {LAUNCHER}(const wp_launch *launch) {{\n");
        let require = |conditions: &[String]| match conditions {
            [] => String::new(),
            [only] => format!("  if (!{only}) return false;\n"),
            _ => unless("  if (!(", conditions, " &&", "))", 8),
        };
        let templates =
            members.iter().map(|it| it.written).enumerate().filter(|(_, it)| it.kernel.is_templated);
        let runs = templates.map(|(at, it)| {
            format!(
                "launch[{at}].runs({}{})",
                self.spelling.qualified(it, &it.definition.name),
                self.spelling.template_arguments(it)
            )
        });
        text += &require(&runs.collect::<Vec<_>>());
        for (parameter, ty) in plan.parameters.iter().zip(types) {
            let (member, index) = parameter.first;
            _ = writeln!(text, "  auto {} = launch[{member}].argument<{ty}>({index});", parameter.name);
        }
        for (field, name) in &check.fields {
            let ty = match field.bytes {
                1 => "signed char",
                2 => "short",
                4 => "int",
                _ => "long long",
            };
            for (member, index) in
                plan.parameters.iter().filter(|it| it.value == field.value).map(|it| it.first)
            {
                _ = writeln!(
                    text,
                    "  auto {name} = launch[{member}].argument<{ty}>({index}, {});",
                    field.offset
                );
            }
        }
        text += &require(&plan.assumptions);
        let conditions: Vec<_> = check.conditions.iter().cloned().collect();
        for (expression, name) in check.used_ranges() {
            _ = writeln!(text, "  const wp_range {name} = {expression};");
        }
        let (long, short): (Vec<_>, Vec<_>) =
            conditions.into_iter().partition(|it| it.starts_with("wp_apart"));
        text += &require(&short);
        for apart in long {
            let footprints: Vec<_> = apart
                .split(", wp_")
                .enumerate()
                .map(|(at, it)| if at == 0 { it.to_owned() } else { format!("wp_{it}") })
                .collect();
            text += &unless("  if (!", &footprints, ",", ")", 17);
        }
        let joining = if plan.layout.is_side_by_side { "wp_side_by_side" } else { "wp_overlaid" };
        _ = writeln!(text, "  const wp_shape shape = {joining}(launch, {});", members.len());
        _ = writeln!(text, "  if (!shape.suits({KERNEL})) return false;");
        let arguments: Vec<_> = plan
            .parameters
            .iter()
            .map(|it| it.name.clone())
            .chain(shapes.parameters().map(|it| it.1))
            .collect();
        let launch =
            format!("  {KERNEL}<<<shape.grid, shape.block, shape.shared_bytes, shape.stream>>>(\n      ");
        text + &wrapped(&launch, &arguments, ",", ");\n  return true;\n}\n", 6)
    }
}

fn summary(instance: &Instance<'_>, kernel: &str) -> String {
    let plan = &instance.plan;
    let how = match () {
        _ if !plan.links.is_empty() => {
            format!("each thread keeps to its own elements of {}", quoted(plan.links.iter()))
        }
        _ if plan.layout.is_side_by_side => {
            "they are independent, and their blocks stand side by side".to_owned()
        }
        _ => "they are independent".to_owned(),
    };
    format!(
        "{} run as `{kernel}` if the check at the launch passes: {how}",
        quoted(instance.members.iter().map(|it| it.name()))
    )
}
