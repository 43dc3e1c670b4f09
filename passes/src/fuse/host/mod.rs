//! What the host code says of its launches: their arguments, their shapes, and what happens between them.

mod effects;
mod variables;

pub use effects::Effects;
pub use variables::{Symbol, Variables, changed_by};

use super::reach::{Reach, Side};
use super::source::{Piece, Source, words_in};
use super::{Refusal, refusal};
use effects::Interpreter;
use std::collections::BTreeMap;
use variables::Symbols;
use waveport_ir::syntax::{Kind, NodeId, Syntax, TypeKind};
use waveport_ir::{Cause, LaunchId};

/// One launch that is a statement of a block.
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

/// The grid, the block, and as far as they are given the shared memory and the stream.
fn configuration(syntax: &Syntax, launch: NodeId) -> &[NodeId] {
    syntax[launch].children.get(1).map_or(&[], |&call| syntax.arguments(syntax.stripped(call)))
}

/// The parameters of the kernel that a launch names.
pub fn parameters(source: &Source<'_>, launch: LaunchId) -> Vec<NodeId> {
    let (module, syntax) = (source.module, &source.module.syntax);
    let definition = module[launch].kernel.and_then(|it| syntax.definition(module[it].declaration?));
    let parts = definition.into_iter().flat_map(|it| &syntax[it].children).copied();
    parts.filter(|&it| syntax[it].kind == Kind::Parameter).collect()
}

impl Block {
    pub fn read(source: &Source<'_>, variables: &Variables, block: NodeId) -> Self {
        let (module, syntax) = (source.module, &source.module.syntax);
        let statement = |id: LaunchId| Some((statement_of(syntax, module[id].node?)?.0, id));
        let launches: BTreeMap<_, _> = module.launch_ids().filter_map(statement).collect();
        let (mut symbols, mut found) =
            (Symbols::new(source, variables), Self { sites: BTreeMap::new(), values: Vec::new() });
        for &statement in &syntax[block].children {
            if let Some((&id, node)) = launches.get(&statement).and_then(|id| Some((id, module[*id].node?))) {
                let given = configuration(syntax, node);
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
                    let symbol = if is_written { symbols.of(argument) } else { symbols.fresh() };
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

/// Clang's tree shows nothing of OpenMP and OpenACC.
fn has_thread_pragma(source: &Source<'_>, piece: &Piece) -> bool {
    let text = &source.texts[piece.0];
    let is_for_threads = |name: &str| ["omp", "acc"].iter().any(|it| name.starts_with(it));
    words_in(source.bytes(piece)).any(|it| it == "_Pragma")
        || text
            .directives_in(piece.1.clone())
            .any(|it| text.keyword(it) == "pragma" && is_for_threads(text.word(it.tokens.start + 2)))
}

/// A call by which the program could see, or change, the nodes that its launches are captured as.
pub fn inspects_graphs(source: &Source<'_>) -> Option<&'static str> {
    const CALLS: [&str; 4] = ["GraphGetEdges", "GraphGetNodes", "GraphGetRootNodes", "StreamGetCaptureInfo"];
    CALLS.into_iter().find(|call| source.words.iter().any(|word| word.contains(call)))
}

/// What the host does after it has evaluated the `earlier` launch's arguments, until it has those of the `later` one.
pub fn between(
    source: &Source<'_>,
    variables: &Variables,
    block: &Block,
    earlier: LaunchId,
    later: LaunchId,
) -> Result<Effects, Refusal> {
    let (module, syntax) = (source.module, &source.module.syntax);
    let (first, last) = (block.sites[&earlier].statement, block.sites[&later].statement);
    let siblings = syntax[first].parent.into_iter().flat_map(|it| &syntax[it].children).copied();
    let statements: Vec<_> = siblings.filter(|&it| first < it && it < last).collect();
    let declares = statements.iter().any(|&it| syntax[it].kind == Kind::Declarations);
    if declares && syntax[first].parent.is_some_and(|it| has_labels(syntax, it)) {
        return Err(refusal(
            Cause::ControlFlow,
            "a declaration stands between them, in a block that a jump can enter",
        ));
    }
    let mut interpreter = Interpreter::new(source, variables);
    for &statement in &statements {
        let code = source.quote(statement);
        interpreter.run(statement).map_err(|_| {
            refusal(Cause::HostEffect, format!("the host runs `{code}` between them")).about(code.clone())
        })?;
    }
    let blame = |node: NodeId| {
        let reason = format!("`{}` in a launch may have an effect that cannot be moved", source.quote(node));
        refusal(Cause::HostEffect, reason).about(source.quote(node))
    };
    let operands = |id: LaunchId| {
        let node = module[id].node.into_iter();
        node.flat_map(|it| configuration(syntax, it).iter().chain(syntax.arguments(it))).copied()
    };
    // A temporary is destroyed before the launch that is held back is made.
    if let Some(temporary) = operands(earlier).flat_map(|it| syntax.descendants(it)).find(|&it| {
        matches!(syntax[it].kind, Kind::Call { .. } | Kind::List) && !interpreter.is_inert(syntax.type_of(it))
    }) {
        return Err(blame(temporary));
    }
    let written = module[later].arguments.iter().filter(|it| !it.text.is_empty()).count();
    let defaults = parameters(source, later)
        .into_iter()
        .skip(written)
        .flat_map(|it| syntax[it].children.last().copied());
    operands(later).chain(defaults).try_for_each(|it| interpreter.run(it).map_err(blame))?;

    let gap = (0, module[earlier].span.range.end..module[later].span.range.end);
    let around = [gap.clone()];
    // What the kernel's name leads to is not host code, and is not followed.
    let reach = Reach::of(source, Side::Host, vec![gap], "");
    reach.settings(source, Side::Host, &around).map_err(|what| {
        refusal(Cause::Configuration, format!("the host code between them depends on {what}"))
    })?;
    let (own, start) = (&source.texts[0], module[earlier].span.range.start);
    let token_before = own.tokens_in(&(start..start)).start.checked_sub(1);
    let leading = own.directives.iter().find(|it| token_before.is_some_and(|at| it.tokens.contains(&at)));
    let leading = leading.map(|it| (0, it.bytes.clone()));
    if reach.pieces.iter().chain(&leading).any(|it| has_thread_pragma(source, it)) {
        let reason = "a pragma at or between them may order them with other threads of the host";
        return Err(refusal(Cause::HostEffect, reason));
    }
    let waits_for_another = |&&call: &&NodeId| match syntax.arguments(call) {
        &[stream] => {
            module[earlier].stream.as_deref().unwrap_or("0").as_bytes()
                != source.piece_of(stream).map_or(&[][..], |it| source.bytes(&it))
        }
        _ => false,
    };
    match interpreter.effects.waits.iter().find(waits_for_another) {
        Some(&call) => Err(refusal(
            Cause::Stream,
            format!("the host runs `{}` between them, for another stream", source.quote(call)),
        )),
        None => Ok(interpreter.effects),
    }
}
