//! Whether a launch can be held back over the host code that stands between it and the next.

use super::{Refusal, refusal};
use waveport_facts::host::{Block, Effects, Interpreter, Variables, configuration, has_labels, parameters};
use waveport_facts::text::{Dependencies, Piece, Side, Source, words_in};
use waveport_ir::syntax::{Kind, NodeId};
use waveport_ir::{Cause, LaunchId};

/// Clang's tree shows nothing of OpenMP and OpenACC.
fn has_thread_pragma(source: &Source<'_>, piece: &Piece) -> bool {
    let text = &source.texts[piece.0];
    let is_for_threads = |name: &str| ["omp", "acc"].iter().any(|it| name.starts_with(it));
    words_in(source.bytes(piece)).any(|it| it == "_Pragma")
        || text
            .directives_in(piece.1.clone())
            .any(|it| text.keyword(it) == "pragma" && is_for_threads(text.word(it.tokens.start + 2)))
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
    let reach = Dependencies::of(source, Side::Host, vec![gap], "");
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
