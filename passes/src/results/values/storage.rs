//! Variables in the device's memory that nvcc lays out in its own way.

use super::{Fixed, unrepairable};
use crate::results::Habit;
use crate::results::token::Token;
use rustc_hash::FxHashSet;
use waveport_facts::Program;
use waveport_facts::host::Access;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeId, TypeKind};
use waveport_ir::{FileId, FindingId, Repair};

fn variables<'p>(program: &'p Program<'p>) -> impl Iterator<Item = (NodeId, DeclarationId)> {
    let syntax = program.syntax;
    let nodes =
        syntax.ids().filter(|&node| syntax[node].kind == Kind::Variable && !program.is_superseded(node));
    nodes.filter_map(|node| Some((node, syntax[node].declaration?)))
}

/// The words of a declaration up to its first bracket or initialiser.
fn specifiers<'p>(program: &'p Program<'p>, variable: NodeId) -> Vec<Token<'p>> {
    let is_end = |token: &Token<'_>| matches!(token.word(), ";" | "{" | "}");
    let first = Token::first_of(program, variable);
    // clang's declaration starts after any attribute, and a macro may hold the whole of it or only its first words.
    let in_code = program.place(variable).map(|(file, at)| Token::in_code(program, file, at));
    let around = |first: Token<'p>| {
        let before = first.previous().backwards().take_while(move |token| !is_end(token));
        before.chain(
            first.onwards().take_while(move |token| !is_end(token) && !matches!(token.word(), "[" | "=")),
        )
    };
    first.into_iter().chain(in_code).flat_map(around).collect()
}

/// nvcc aligns dynamic shared memory to 16 bytes, whatever its type, and programs cast it to wider ones.
pub fn align_shared(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let shows_address =
        |&name: &NodeId| matches!(program.access(name), Access::Addressed(_) | Access::Escapes);
    for (node, variable) in variables(program) {
        let is_dynamic = syntax[variable].space == Space::Shared
            && matches!(syntax.type_of(node).kind, TypeKind::Array(_, None));
        if !is_dynamic || !program.uses(variable).iter().any(shows_address) {
            continue;
        }
        let words = specifiers(program, node);
        let is_aligned = |token: &Token<'_>| {
            token.word().contains("align")
                && matches!(token.next().next().word(), "16" | "32" | "64" | "128" | "256" | "1024")
        };
        let keyword = ["__shared__", "extern"]
            .iter()
            .find_map(|&keyword| words.iter().find(|token| token.word() == keyword));
        match keyword {
            _ if words.iter().any(is_aligned) => {}
            Some(keyword) => fixed
                .repairs
                .push((keyword.file, Repair::insert(keyword.end(), " __attribute__((aligned(16)))"))),
            None => {
                let message =
                    "nvcc aligns this to 16 bytes, and its declaration cannot be rewritten to say so";
                let advice = "declare it as `extern __shared__ __align__(16)`";
                fixed.refuse(program, node, FindingId::UndefinedValue, message, advice);
            }
        }
    }
}

/// Under nvcc the host's copy of a constant of the device's has its values. Under clang it has none, unless the
/// host's side of the build sees an ordinary constant.
pub fn share_constants(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    const ADVICE: &str = "read it with `cudaMemcpyFromSymbol`, or keep a second copy for the host";
    let is_attribute = |word: &str| matches!(word, "__device__" | "__constant__");
    let on_device: FxHashSet<_> =
        program.device_entries().into_iter().filter(|&entry| !runs_on_host(program, entry)).collect();
    for (node, variable) in
        variables(program).filter(|&(node, variable)| is_device_constant(program, node, variable))
    {
        let is_on_host = |&&name: &&NodeId| {
            !syntax.ancestors(name).any(|it| on_device.contains(&it) || syntax[it].kind == Kind::SizeOf)
        };
        let on_host = program.uses(variable).iter().filter(is_on_host);
        let (symbols, reads): (Vec<NodeId>, Vec<NodeId>) =
            on_host.partition(|&&name| is_used_as_symbol(program, name));
        let habit = Habit::ReadsConstant(syntax[variable].name.clone());
        if let Some(&symbol) =
            symbols.first().filter(|_| program.place(node).is_some_and(|(file, _)| file != FileId(0)))
        {
            let message =
                "another file reads this constant on the host, so it cannot be a symbol of the runtime's too";
            let problem = unrepairable(program, symbol, FindingId::UndefinedValue, message, ADVICE);
            fixed.contingent.push((
                [habit.clone()].into(),
                Fixed { problems: Vec::from_iter(problem), ..Fixed::default() },
            ));
        }
        // clang itself folds a plain read of a number.
        let is_aggregate = matches!(syntax.type_of(node).kind, TypeKind::Array(..) | TypeKind::Record { .. });
        let Some(&read) = reads.iter().find(|&&name| is_aggregate || program.access(name) != Access::Read)
        else {
            continue;
        };
        let is_only_attribute = |token: &Token<'_>| {
            let mut words = program
                .text
                .expanded([token.word()])
                .into_iter()
                .filter(|word| !program.text.is_macro(word))
                .peekable();
            words.peek().is_some() && words.all(is_attribute)
        };
        let attributes: Vec<_> = specifiers(program, node).into_iter().filter(is_only_attribute).collect();
        if attributes.is_empty()
            || !symbols.is_empty()
            || attributes.iter().any(|token| token.definition.is_some())
        {
            let message = "the host reads a constant of the device's here, and its declaration cannot be shared with the host";
            fixed.refuse(program, read, FindingId::UndefinedValue, message, ADVICE);
            continue;
        }
        let hide = |token: Token<'_>| {
            (
                token.file,
                Repair::wrap(token.start()..token.end(), "WP_ON_DEVICE(", ")")
                    .needing("waveport/on_device.h"),
            )
        };
        fixed.repairs.extend(attributes.into_iter().map(hide));
        fixed.habits.insert(habit);
    }
}

fn runs_on_host(program: &Program<'_>, entry: NodeId) -> bool {
    program.syntax[entry]
        .declaration
        .is_some_and(|function| program.syntax[function].space == Space::HostAndDevice)
}

fn is_device_constant(program: &Program<'_>, node: NodeId, variable: DeclarationId) -> bool {
    let syntax = program.syntax;
    let element =
        |&ty: &TypeId| if let TypeKind::Array(element, _) = syntax[ty].kind { Some(element) } else { None };
    matches!(syntax[variable].space, Space::Device | Space::Constant)
        && std::iter::successors(Some(syntax[node].ty), element).any(|ty| syntax[ty].is_const)
        && syntax[variable].definition == Some(node)
        && syntax.function_around(node).is_none()
}

fn is_used_as_symbol(program: &Program<'_>, name: NodeId) -> bool {
    let syntax = program.syntax;
    let user = syntax.ancestors(name).find(|&it| {
        !matches!(syntax[it].kind, Kind::Implicit | Kind::Parentheses | Kind::Cast | Kind::Unary(_))
    });
    user.and_then(|call| program.library_callee(call)).is_some_and(|callee| callee.contains("Symbol"))
}
