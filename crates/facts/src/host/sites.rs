//! What the host code says of its launches: which of their arguments, shapes and streams are likely equal.

use super::symbols::{Symbol, Symbols};
use crate::Program;
use std::collections::BTreeMap;
use waveport_ir::LaunchId;
use waveport_ir::syntax::{Kind, NodeId, Syntax, TypeKind};

/// One launch that is a statement of a block.
#[derive(Clone)]
pub struct Site {
    pub statement: NodeId,
    pub grid: Symbol,
    pub block: Symbol,
    pub stream: Symbol,
    /// For each of the kernel's parameters, an index into [`Block::values`].
    pub arguments: Vec<usize>,
}

pub struct Block {
    pub sites: BTreeMap<LaunchId, Site>,
    /// Each with the type that it is passed as, or `*` for any pointer.
    pub values: Vec<(Symbol, String)>,
}

/// The statement that is nothing but this launch, and the block that it stands in.
pub fn statement_of(syntax: &Syntax, launch: NodeId) -> Option<(NodeId, NodeId)> {
    let wrappers = syntax.ancestors(launch).take_while(|&it| syntax[it].kind == Kind::Implicit);
    let statement = wrappers.last().unwrap_or(launch);
    Some((statement, syntax[statement].parent.filter(|&it| syntax[it].kind == Kind::Block)?))
}

/// Whether a jump can enter the block after its start. None may pass a declaration on its way.
pub fn has_labels(syntax: &Syntax, block: NodeId) -> bool {
    let is_foreign = |case: NodeId| {
        syntax.ancestors(case).find(|&it| syntax[it].kind == Kind::Switch).is_none_or(|it| it < block)
    };
    syntax
        .descendants(block)
        .any(|it| syntax[it].kind == Kind::Label || syntax[it].kind == Kind::Case && is_foreign(it))
}

/// The parameters of the kernel that a launch names.
pub fn parameters(program: &Program<'_>, launch: LaunchId) -> Vec<NodeId> {
    let module = program.module;
    let definition =
        module[launch].kernel.and_then(|kernel| program.syntax.definition(module[kernel].declaration?));
    definition.map_or(Vec::new(), |function| program.parameters(function))
}

impl Block {
    pub fn read(program: &Program<'_>, block: NodeId) -> Self {
        let (module, syntax) = (program.module, program.syntax);
        let statement = |id: LaunchId| Some((statement_of(syntax, module[id].node?)?.0, id));
        let launches: BTreeMap<_, _> = module.launch_ids().filter_map(statement).collect();
        let (mut symbols, mut found) =
            (Symbols::new(program), Self { sites: BTreeMap::new(), values: Vec::new() });
        for &statement in &syntax[block].children {
            if let Some((&id, node)) = launches.get(&statement).and_then(|id| Some((id, module[*id].node?))) {
                let given = program.configuration(node);
                let mut part = |index: usize| {
                    given.get(index).map(|&it| symbols.of(it)).unwrap_or_else(|| symbols.fresh())
                };
                let (grid, block) = (part(0), part(1));
                let stream =
                    if module[id].stream.is_some() { part(3) } else { Symbol { root: None, offset: 0 } };
                let count = module[id].kernel.map_or(0, |it| module[it].parameters.len());
                let argument = |index: usize| {
                    let Some(&argument) = syntax.arguments(node).get(index) else {
                        return found.number(symbols.fresh(), String::new());
                    };
                    let ty = syntax.type_of(argument);
                    let is_written = syntax[argument].span.is_some() || syntax[argument].value.is_some();
                    // Kernels that shared a floating-point value could come to share a product, and its rounding.
                    let symbol = if is_written && ty.kind != TypeKind::Float {
                        symbols.of(argument)
                    } else {
                        symbols.fresh()
                    };
                    found.number(
                        symbol,
                        if matches!(ty.kind, TypeKind::Pointer(_)) {
                            "*".into()
                        } else {
                            ty.name.replace("const ", "")
                        },
                    )
                };
                let arguments = (0..count).map(argument).collect();
                found.sites.insert(id, Site { statement, grid, block, stream, arguments });
            }
            symbols.step_over(statement);
        }
        found
    }

    fn number(&mut self, symbol: Symbol, ty: String) -> usize {
        let value = (symbol, ty);
        self.values.iter().position(|it| *it == value).unwrap_or_else(|| {
            self.values.push(value);
            self.values.len() - 1
        })
    }

    pub fn constant(&self, value: usize) -> Option<i64> {
        let (symbol, _) = &self.values[value];
        symbol.root.is_none().then_some(symbol.offset)
    }
}

/// A call by which the program could see, or change, the nodes that its launches are captured as.
pub fn inspects_graphs(program: &Program<'_>) -> Option<&'static str> {
    const CALLS: [&str; 4] = ["GraphGetEdges", "GraphGetNodes", "GraphGetRootNodes", "StreamGetCaptureInfo"];
    CALLS.into_iter().find(|call| program.text.all_words().any(|word| word.contains(call)))
}
