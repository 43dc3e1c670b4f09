//! Whether a launch can be held back over the host code that stands between it and the next.

use super::builds::Builds;
use super::source::Source;
use super::{Refusal, refusal};
use waveport_facts::host::{Block, Effects, Interpreter, has_labels, parameters};
use waveport_facts::text::{Dependencies, Side, Text, words_in};
use waveport_ir::syntax::{Kind, NodeId};
use waveport_ir::{Cause, LaunchId, Span};

/// What the host does after it has evaluated one launch's arguments, until it has those of the next.
pub struct Gap {
    pub effects: Effects,
    pub builds: Builds,
}

impl Gap {
    pub fn before(source: Source<'_>, block: &Block, later: LaunchId) -> Result<Self, Refusal> {
        let (module, text, earlier) = (source.module, source.text, later.previous());
        // libclang shows a class twice if its definition also declares a variable, and the block knows each launch once.
        let Some((later_site, earlier_site)) = block.sites.get(&later).zip(block.sites.get(&earlier)) else {
            return Err(refusal(Cause::NotUnderstood, "their place in the host code is not understood"));
        };
        if later_site.stream != earlier_site.stream {
            return Err(refusal(Cause::Stream, "they may be on different streams"));
        }
        let effects = run_host_code(source, block, later)?;
        let (first, second) = (&module[earlier].span, &module[later].span);
        if !text.is_read_with(first.start(), second.start())
            || !text.is_read_with(second.start(), first.start())
        {
            return Err(refusal(Cause::Configuration, "an `#if` may leave out one of them"));
        }
        // What the kernel's name leads to is not host code, and is not followed.
        let between = Span { file: first.file, range: first.range.end..second.range.end };
        let code = Dependencies::of(source.program, Side::Host, vec![between], "");
        let builds = Builds::of(source.program, &code, Side::Host, first.start()).map_err(|what| {
            refusal(Cause::Configuration, format!("the host code between them depends on {what}"))
        })?;
        let previous_token = text.end(first.file, text.index_at(first.start()).wrapping_sub(1));
        let leading = Span { file: first.file, range: previous_token..first.range.start };
        if code.pieces.iter().chain([&leading]).any(|piece| has_thread_pragma(text, piece)) {
            let reason = "a pragma at or between them may order them with other threads of the host";
            return Err(refusal(Cause::HostEffect, reason));
        }
        let own_stream = module[earlier].stream.as_deref().unwrap_or("0").as_bytes();
        let waits_for_another = |&&call: &&NodeId| match source.syntax.arguments(call) {
            &[stream] => {
                source.syntax[stream].span.as_ref().is_none_or(|span| text.bytes(span) != own_stream)
            }
            _ => false,
        };
        if let Some(&call) = effects.waits.iter().find(waits_for_another) {
            let reason = format!("the host runs `{}` between them, for another stream", source.quote(call));
            return Err(refusal(Cause::Stream, reason));
        }
        Ok(Self { effects, builds })
    }
}

fn run_host_code(source: Source<'_>, block: &Block, later: LaunchId) -> Result<Effects, Refusal> {
    let (module, syntax, earlier) = (source.module, source.syntax, later.previous());
    let (first, last) = (block.sites[&earlier].statement, block.sites[&later].statement);
    let siblings = syntax[first].parent.into_iter().flat_map(|parent| &syntax[parent].children).copied();
    let statements: Vec<_> = siblings.filter(|&statement| first < statement && statement < last).collect();
    let declares = statements.iter().any(|&statement| syntax[statement].kind == Kind::Declarations);
    if declares && syntax[first].parent.is_some_and(|parent| has_labels(syntax, parent)) {
        return Err(refusal(
            Cause::ControlFlow,
            "a declaration stands between them, in a block that a jump can enter",
        ));
    }
    let mut interpreter = Interpreter::new(source.program);
    if let Some(&statement) = statements.iter().find(|&&statement| interpreter.run(statement).is_err()) {
        let code = source.quote(statement);
        return Err(refusal(Cause::HostEffect, format!("the host runs `{code}` between them")).about(code));
    }
    let blame = |node: NodeId| {
        let code = source.quote(node);
        refusal(Cause::HostEffect, format!("`{code}` in a launch may have an effect that cannot be moved"))
            .about(code)
    };
    let operands = |id: LaunchId| {
        let launch = module[id].node.into_iter();
        launch
            .flat_map(|node| source.program.configuration(node).iter().chain(syntax.arguments(node)))
            .copied()
    };
    // A temporary is destroyed before the launch that is held back is made.
    let is_lively_temporary = |&node: &NodeId| {
        matches!(syntax[node].kind, Kind::Call { .. } | Kind::List)
            && !interpreter.is_inert(syntax.type_of(node))
    };
    if let Some(temporary) =
        operands(earlier).flat_map(|operand| syntax.descendants(operand)).find(is_lively_temporary)
    {
        return Err(blame(temporary));
    }
    let given = module[later].arguments.iter().filter(|argument| !argument.text.is_empty()).count();
    let omitted = parameters(source.program, later).into_iter().skip(given);
    let defaults = omitted.filter_map(|parameter| syntax[parameter].children.last().copied());
    operands(later).chain(defaults).try_for_each(|operand| interpreter.run(operand).map_err(blame))?;
    Ok(interpreter.effects)
}

/// Clang's tree shows nothing of OpenMP and OpenACC.
fn has_thread_pragma(text: &Text<'_>, span: &Span) -> bool {
    let is_for_threads = |name: &&str| name.starts_with("omp") || name.starts_with("acc");
    words_in(text.bytes(span)).any(|word| word == "_Pragma")
        || text
            .directives_in(span)
            .any(|line| line.name == "pragma" && line.operands.first().is_some_and(is_for_threads))
}
