//! Writes the function that checks a group's arguments, and launches its fused kernel.

use super::kernel::Names;
use super::layout::{giving_up, requiring, wrapped};
use super::{AXES, Writer};
use crate::fuse::plan::{Condition, Extent, Footprint, Limit, Plan, Range, Taker, Term};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use waveport_facts::device::{Base, Field, Index};
use waveport_ir::demangled;

impl Writer<'_> {
    pub(super) fn launcher(&self, names: &Names<'_>) -> String {
        let (plan, kernel) = (self.plan, &self.fusion.kernel);
        let mut text = "// Launches it if that gives the same results with these arguments.\n".to_owned();
        text += &format!("static bool {}(const wp_launch *launch) {{\n", self.fusion.launcher);
        // The instances of a host function template have one launcher each, and try them all.
        let templates = self.members.iter().map(|member| &member.written).enumerate();
        let runs = templates.filter(|(_, written)| !written.definition.template_parameters.is_empty()).map(
            |(at, written)| {
                let name = self.spelling.qualified(written, &written.definition.name);
                format!("launch[{at}].runs({name}{})", self.spelling.template_arguments(written))
            },
        );
        text += &requiring(&runs.collect::<Vec<_>>());
        for (parameter, declared) in plan.parameters.iter().zip(&self.fusion.parameters) {
            let Taker { member, index } = parameter.takers[0];
            text += &format!(
                "  auto {} = launch[{member}].argument<{}>({index});\n",
                declared.name, declared.type_name
            );
        }
        text += &requiring(&self.assumptions(names));

        let mut printer = Printer {
            plan,
            names: names.clone(),
            variables: FxHashMap::default(),
            declarations: String::new(),
        };
        let conditions: Vec<_> =
            plan.conditions.iter().map(|condition| printer.condition(condition)).collect();
        let footprints: Vec<_> =
            plan.footprints.iter().map(|footprint| printer.footprint(footprint)).collect();
        text += &(printer.declarations + &requiring(&conditions));
        if !footprints.is_empty() {
            text += &giving_up(&wrapped("  if (!wp_apart({", &footprints, ",", "}))", 17));
        }

        let joining = if plan.layout.is_side_by_side { "wp_side_by_side" } else { "wp_overlaid" };
        text += &format!("  const wp_shape shape = {joining}(launch, {});\n", self.members.len());
        text += &requiring(&[format!("shape.suits({kernel})")]);
        let mut arguments = names.parameters.clone();
        arguments.extend((0..names.grids.len()).map(|member| format!("launch[{member}].grid")));
        arguments.extend((0..names.blocks.len()).map(|member| format!("launch[{member}].block")));
        arguments.push("wp_checked()".to_owned());
        let launch =
            format!("  {kernel}<<<shape.grid, shape.block, shape.shared_bytes, shape.stream>>>(\n      ");
        text + &wrapped(&launch, &arguments, ",", ");\n  return true;\n}", 6)
    }

    /// What the analysis took the launches to have, or to have in common.
    fn assumptions(&self, names: &Names<'_>) -> Vec<String> {
        let values = self.plan.builds.values.iter();
        let mut found: IndexSet<_> =
            values.map(|(name, value)| format!("WP_EXPANDS_TO({name}, {value})")).collect();
        for (at, member) in self.plan.members.iter().enumerate() {
            let first = member.shape_of;
            if first != at {
                found.insert(format!("launch[{at}].has_shape_of(launch[{first}])"));
            } else {
                found.extend(
                    (member.block_of != at)
                        .then(|| format!("launch[{at}].has_block(launch[{}].block)", member.block_of)),
                );
                found.extend(
                    (member.grid_of != at)
                        .then(|| format!("launch[{at}].has_grid(launch[{}].grid)", member.grid_of)),
                );
            }
            found.extend(member.block.map(|block| match block {
                [x, 1, 1] => format!("launch[{first}].has_block({x})"),
                [x, y, z] => format!("launch[{first}].has_block(dim3({x}, {y}, {z}))"),
            }));
            found.extend(member.is_one_block.then(|| format!("launch[{first}].has_grid(1)")));
        }
        for (parameter, name) in self.plan.parameters.iter().zip(&names.parameters) {
            for &Taker { member, index } in &parameter.takers[1..] {
                // The padding of a struct may differ between two copies, so only what is read of it counts.
                let fields = self.members[member].behaviour.fields.get(&index);
                let parts = match fields.filter(|fields| fields.iter().all(|&(_, end)| end != u64::MAX)) {
                    Some(fields) => merged(fields)
                        .iter()
                        .map(|bytes| format!(", {}, {}", bytes.start, bytes.end))
                        .collect(),
                    None => vec![String::new()],
                };
                found.extend(
                    parts.iter().map(|part| format!("launch[{member}].passes({index}, {name}{part})")),
                );
            }
        }
        found.into_iter().collect()
    }
}

fn merged(fields: &BTreeSet<(u64, u64)>) -> Vec<std::ops::Range<u64>> {
    let mut merged: Vec<std::ops::Range<u64>> = Vec::new();
    for &(start, end) in fields {
        match merged.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => merged.push(start..end),
        }
    }
    merged
}

fn integer_type(bits: u64, signed: bool) -> &'static str {
    match (bits, signed) {
        (8, true) => "signed char",
        (8, false) => "unsigned char",
        (16, true) => "short",
        (16, false) => "unsigned short",
        (32, true) => "int",
        (32, false) => "unsigned",
        (_, true) => "long long",
        (_, false) => "size_t",
    }
}

/// Whether it is written as an integer, and not as a `wp_range`.
fn is_plain(range: &Range) -> bool {
    matches!(range, Range::Number(_) | Range::Argument(_) | Range::BlockSize { .. } | Range::GridSize { .. })
}

/// Writes a check's expressions, and declares each variable that they need ahead of its first use.
struct Printer<'a> {
    plan: &'a Plan,
    names: Names<'a>,
    variables: FxHashMap<Range, String>,
    declarations: String,
}

impl Printer<'_> {
    fn condition(&mut self, condition: &Condition) -> String {
        match condition {
            Condition::Fits { values, bits, signed } => {
                format!("wp_fits<{}>({})", integer_type((*bits).into(), *signed), self.range(values))
            }
            Condition::Distinct(terms) => {
                let term = |Term { stride, index }: &Term| {
                    format!("{{{}, {}}}", self.range(stride), self.range(index))
                };
                format!("wp_distinct({{{}}})", terms.iter().map(term).collect::<Vec<_>>().join(", "))
            }
            Condition::ExtendsOnlyAlong { launch, axes } => {
                let axes: Vec<_> = axes.iter().map(|&axis| format!("wp_{}", AXES[axis])).collect();
                format!("launch[{launch}].extends_only_along({})", axes.join(" | "))
            }
        }
    }

    fn footprint(&mut self, footprint: &Footprint) -> String {
        let pointer = match &footprint.base {
            &Base::Pointer(field) if self.plan.parameters[field.value].is_whole(field) => {
                self.argument(field)
            }
            &Base::Pointer(field) => format!("(const void *){}", self.argument(field)),
            Base::Variable(symbol) => format!("wp_address_of(::{})", demangled(symbol)),
        };
        let extent = match &footprint.extent {
            Extent::Elements { indices, bytes } => format!("{}, {bytes}", self.range(indices)),
            Extent::Allocation => "wp_from_start()".to_owned(),
        };
        let mark = if footprint.is_by_thread { format!(".by_thread({pointer})") } else { String::new() };
        format!("{}({pointer}, {extent}){mark}", if footprint.is_written { "wp_writes" } else { "wp_reads" })
    }

    fn variable(
        &mut self,
        key: Range,
        wanted: &str,
        ty: &str,
        value: impl FnOnce(&mut Self) -> String,
    ) -> String {
        if !self.variables.contains_key(&key) {
            let (value, name) = (value(self), self.names.fresh(wanted));
            self.declarations += &format!("  {ty} {name} = {value};\n");
            self.variables.insert(key.clone(), name);
        }
        self.variables[&key].clone()
    }

    fn argument(&mut self, field @ Field { offset, bytes, .. }: Field) -> String {
        let (parameter, name) = (&self.plan.parameters[field.value], &self.names.parameters[field.value]);
        if parameter.is_whole(field) {
            return name.clone();
        }
        let (Taker { member, index }, wanted) =
            (parameter.takers[0], format!("{}_at_{offset}", name.trim_end_matches('_')));
        let value =
            format!("launch[{member}].argument<{}>({index}, {offset})", integer_type(bytes * 8, true));
        self.variable(Range::Argument(field), &wanted, "auto", |_| value)
    }

    /// As the right operand of an operator whose left one is a `wp_range`.
    fn operand(&mut self, range: &Range) -> String {
        let text = self.range(range);
        if matches!(range, Range::Sum(_) | Range::Union(_) | Range::Quotient(..)) {
            format!("({text})")
        } else {
            text
        }
    }

    /// No operator may have two plain integers as its operands, since those could overflow.
    fn left_operand(&mut self, range: &Range) -> String {
        if is_plain(range) { format!("wp_range({})", self.range(range)) } else { self.operand(range) }
    }

    fn joined(&mut self, parts: &[&Range], operator: &str) -> String {
        let part = |(position, range): (usize, &&Range)| {
            if position == 0 { self.left_operand(range) } else { self.operand(range) }
        };
        parts.iter().enumerate().map(part).collect::<Vec<_>>().join(operator)
    }

    fn range(&mut self, range: &Range) -> String {
        match range {
            Range::Number(number) => number.to_string(),
            Range::Argument(field) => self.argument(*field),
            Range::BlockSize { launch, axis } => format!("launch[{launch}].block.{}", AXES[*axis]),
            Range::GridSize { launch, axis } => format!("launch[{launch}].grid.{}", AXES[*axis]),
            Range::Between(first, last) => format!("wp_range({first}, {last})"),
            Range::Positions { launch, coordinate } => {
                let kind = match coordinate.index {
                    Index::Global => "global",
                    Index::Block => "block",
                    Index::Thread => "thread",
                };
                format!("launch[{launch}].{kind}_indices(wp_{})", AXES[coordinate.axis])
            }
            Range::Naturals => "wp_range::naturals()".to_owned(),
            Range::Sum(terms) => self.sum(terms),
            Range::Quotient(dividend, divisor) => self.joined(&[dividend, divisor], " / "),
            Range::Union(parts) => self.joined(&Vec::from_iter(parts), " | "),
            Range::Limited(whole, limits) => {
                let mut text = self.left_operand(whole);
                for Limit { is_upper, bound, factor } in limits {
                    let factor = if *factor == 1 { String::new() } else { format!(", {factor}") };
                    text += &format!(
                        ".{}({}{factor})",
                        if *is_upper { "below" } else { "from" },
                        self.range(bound)
                    );
                }
                text
            }
            Range::Named(name, value) => {
                self.variable(range.clone(), name, "const wp_range", |this| this.range(value))
            }
        }
    }

    fn sum(&mut self, terms: &[(i64, Vec<Range>)]) -> String {
        let mut text = String::new();
        for (position, (coefficient, factors)) in terms.iter().enumerate() {
            let size = Range::Number(if position == 0 { *coefficient } else { coefficient.wrapping_abs() });
            let mut factors = Vec::from_iter(factors);
            factors.sort_by_key(|factor| is_plain(factor));
            factors.extend((size != Range::Number(1) || factors.is_empty()).then_some(&size));
            if position > 0 {
                text += if *coefficient < 0 { " - " } else { " + " };
            }
            text += &match factors[..] {
                [only] if position > 0 => self.operand(only),
                _ => self.joined(&factors, " * "),
            };
        }
        text
    }
}
