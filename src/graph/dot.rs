//! The graph in Graphviz's language, with a box around each group.

use petgraph::visit::EdgeRef;
use std::fmt;
use waveport_ir::{Dependence, FusionGraph, Module};

pub struct Graphviz<'a>(pub &'a Module, pub &'a FusionGraph);

impl fmt::Display for Graphviz<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(module, graph @ FusionGraph { dependences, groups, obstacles, .. }) = self;
        writeln!(f, "digraph {{\n  node [shape=box]")?;
        for group in groups {
            let fused =
                group.fusion.as_ref().map(|fusion| format!(": {}", fusion.kernel)).unwrap_or_default();
            writeln!(f, "  subgraph cluster_{} {{\n    label=\"{0}{fused}\"", group.id)?;
            for &id in &group.launches {
                let kernel = module[id].kernel.map_or("?", |kernel| &module[kernel].name);
                writeln!(f, "    {id} [label={:?}]", format!("{kernel}\nline {}", module[id].location.line))?;
            }
            for &id in group.kernels.iter().filter(|_| group.launches.is_empty()) {
                writeln!(f, "    {id} [label={:?} style=dashed]", module[id].name)?;
            }
            writeln!(f, "  }}")?;
        }
        for edge in dependences.edge_references() {
            let (from, to) = (dependences[edge.source()], dependences[edge.target()]);
            let style = if *edge.weight() == Dependence::StreamOrder { " style=dotted" } else { "" };
            writeln!(f, "  {from} -> {to} [label={:?}{style}]", graph.describe(edge.weight()))?;
        }
        for (later, obstacle) in obstacles {
            let (earlier, style) = (later.previous(), "style=dashed color=red fontcolor=red arrowhead=tee");
            writeln!(f, "  {earlier} -> {later} [label={:?} {style}]", obstacle.reason)?;
        }
        writeln!(f, "}}")
    }
}
