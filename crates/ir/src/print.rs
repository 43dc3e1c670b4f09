//! The text form of the IR, as the dumps show it.

use crate::{Extent, FusionGraph, Group, Instruction, Kernel, Launch, Lowered, Module};
use petgraph::visit::EdgeRef;
use std::fmt::{self, Display, Formatter};

/// Prints a part of the IR with the names that its module gives to ids.
pub struct Printed<'a, T>(pub &'a Module, pub &'a T);

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for id in self.kernel_ids() {
            writeln!(f, "{id} = {}", self[id])?;
        }
        for id in self.launch_ids() {
            writeln!(f, "{id} = {}", Printed(self, &self[id]))?;
        }
        Ok(())
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let parameters = self.parameters.iter().map(|it| format!("{}: {}", it.name, it.type_name));
        write!(f, "{}({})\n    at {}", self.name, list(parameters), self.location)?;
        match &self.symbol {
            Some(symbol) => write!(f, ", symbol {symbol}")?,
            None => write!(f, ", template")?,
        }
        let facts = [
            (!self.is_defined, "defined elsewhere"),
            (self.is_internal, "internal"),
            (self.address_escapes, "address escapes"),
            (self.has_launch_bounds, "has launch bounds"),
        ];
        facts.iter().filter(|(holds, _)| *holds).try_for_each(|(_, fact)| write!(f, ", {fact}"))
    }
}

impl Display for Extent {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.value {
            Some([x, y, z]) => write!(f, "{x}x{y}x{z}"),
            None => f.write_str(&self.text),
        }
    }
}

impl Display for Printed<'_, Launch> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(module, launch) = self;
        let kernel = launch.kernel.map_or("?", |id| &module[id].name);
        write!(f, "{kernel}<<<{}, {}", launch.grid, launch.block)?;
        if let Some(bytes) = &launch.shared_bytes {
            write!(f, ", shared {bytes}")?;
        }
        if let Some(stream) = &launch.stream {
            write!(f, ", stream {stream}")?;
        }
        let arguments = list(launch.arguments.iter().map(|argument| &argument.text));
        write!(f, ">>>({arguments})\n    at {}, in {}", launch.location, launch.function)
    }
}

impl Display for Printed<'_, Group> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(module, group) = self;
        let kernels = list(group.kernels.iter().map(|&id| &module[id].name));
        write!(f, "{} = [{}] of [{kernels}]", group.id, list(&group.launches))?;
        group.fusion.iter().try_for_each(|fusion| write!(f, ", fused as {}", fusion.kernel))
    }
}

impl Display for Printed<'_, FusionGraph> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(module, graph @ FusionGraph { dependences, groups, obstacles, .. }) = self;
        for group in groups {
            writeln!(f, "{}", Printed(module, group))?;
        }
        for edge in dependences.edge_references() {
            writeln!(
                f,
                "{} -> {}: {}",
                dependences[edge.source()],
                dependences[edge.target()],
                graph.describe(edge.weight())
            )?;
        }
        obstacles.iter().try_for_each(|(launch, it)| writeln!(f, "{launch} stays apart: {}", it.reason))
    }
}

impl Display for Printed<'_, Lowered> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(module, lowered) = self;
        for remark in &lowered.remarks {
            let outcome = if remark.applied { "applied" } else { "skipped" };
            writeln!(f, "{} {outcome}: {}", remark.pass, remark.message)?;
        }
        for crate::FileEdit { file, edit } in &lowered.edits {
            let file = &module[*file];
            let old = String::from_utf8_lossy(file.text.get(edit.range.clone()).unwrap_or_default());
            let place = crate::Location::in_text(&file.path, &file.text, edit.range.clone());
            writeln!(f, "edit {place}: {old:?} -> {:?}", String::from_utf8_lossy(&edit.replacement))?;
        }
        Ok(())
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} on {}\n  symbol {}", self.kernel, self.target, self.symbol)?;
        if let Some(shape) = &self.shape {
            writeln!(f, "  grid {}, block {}", shape.grid, shape.block)?;
        }
        writeln!(f, "  arguments, {} bytes", self.argument_bytes)?;
        for argument in &self.arguments {
            let access = argument.access.map(|access| format!(", {access}")).unwrap_or_default();
            let bytes = argument.offset..argument.offset + argument.size;
            writeln!(f, "    {bytes:?} {}: {}{access}", argument.name, argument.type_name)?;
        }
        let used = self.resources;
        writeln!(f, "  registers: {} vector, {} scalar", used.vgprs, used.sgprs)?;
        writeln!(f, "  spills: {} vector, {} scalar", used.spilled_vgprs, used.spilled_sgprs)?;
        writeln!(f, "  memory: {} bytes of LDS, {} of scratch", used.lds_bytes, used.scratch_bytes)?;
        writeln!(f, "  at most {} threads a block", used.max_block_threads)?;
        writeln!(f, "  occupancy: {} wavefronts a SIMD", self.occupancy)
    }
}
