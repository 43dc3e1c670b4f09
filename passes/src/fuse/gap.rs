//! Whether a launch can be held back over the host code that stands between it and the next.

use super::source::Source;
use super::{OWN, Refusal, own_span, refusal};
use waveport_facts::host::{Block, Effects, Interpreter, has_labels, parameters};
use waveport_facts::text::{Dependencies, Side, Text, words_in};
use waveport_ir::syntax::{Kind, NodeId};
use waveport_ir::{Cause, LaunchId, Span};

/// Clang's tree shows nothing of OpenMP and OpenACC.
fn has_thread_pragma(text: &Text<'_>, span: &Span) -> bool {
    let is_for_threads = |name: &&str| name.starts_with("omp") || name.starts_with("acc");
    words_in(text.bytes(span)).any(|word| word == "_Pragma")
        || text
            .directives_in(span)
            .any(|line| line.name == "pragma" && line.operands.first().is_some_and(is_for_threads))
}

/// What the host does after it has evaluated the `earlier` launch's arguments, until it has those of the `later` one.
pub fn between(
    source: &Source<'_>,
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
    let mut interpreter = Interpreter::new(source.program);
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
        node.flat_map(|it| source.program.configuration(it).iter().chain(syntax.arguments(it))).copied()
    };
    // A temporary is destroyed before the launch that is held back is made.
    if let Some(temporary) = operands(earlier).flat_map(|it| syntax.descendants(it)).find(|&it| {
        matches!(syntax[it].kind, Kind::Call { .. } | Kind::List) && !interpreter.is_inert(syntax.type_of(it))
    }) {
        return Err(blame(temporary));
    }
    let written = module[later].arguments.iter().filter(|it| !it.text.is_empty()).count();
    let defaults = parameters(source.program, later)
        .into_iter()
        .skip(written)
        .flat_map(|it| syntax[it].children.last().copied());
    operands(later).chain(defaults).try_for_each(|it| interpreter.run(it).map_err(blame))?;

    let (text, start) = (source.text, module[earlier].span.range.start);
    let gap = own_span(module[earlier].span.range.end..module[later].span.range.end);
    // What the kernel's name leads to is not host code, and is not followed.
    let reach = Dependencies::of(source.program, Side::Host, vec![gap], "");
    reach.settings(source.program, Side::Host, (OWN, start)).map_err(|what| {
        refusal(Cause::Configuration, format!("the host code between them depends on {what}"))
    })?;
    let leading = own_span(text.end(OWN, text.index_at((OWN, start)).wrapping_sub(1))..start);
    if reach.pieces.iter().chain([&leading]).any(|piece| has_thread_pragma(text, piece)) {
        let reason = "a pragma at or between them may order them with other threads of the host";
        return Err(refusal(Cause::HostEffect, reason));
    }
    let waits_for_another = |&&call: &&NodeId| match syntax.arguments(call) {
        &[stream] => {
            module[earlier].stream.as_deref().unwrap_or("0").as_bytes()
                != syntax[stream].span.as_ref().map_or(&[][..], |span| text.bytes(span))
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
