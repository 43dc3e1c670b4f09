//! Conversions of floating-point numbers to integers, where the number may not fit or may be NaN.

use super::written::{call_around, exact_span, is_generic, starts_of};
use super::{Fixed, repeatable};
use crate::results::token::Token;
use rustc_hash::FxHashSet;
use waveport_facts::Program;
use waveport_facts::text::is_word;
use waveport_facts::values::{Bounder, Bounds};
use waveport_ir::syntax::{Kind, NodeId, Origin, TypeKind};
use waveport_ir::{FileId, FindingId, Repair, Span};

const HEADER: &str = "waveport/conversions.h";

#[derive(Clone, Copy)]
enum Conversion {
    Cast(NodeId),
    /// Of an operand, for the assignment, variable, call or other node that takes it.
    Implicit {
        operand: NodeId,
        user: NodeId,
    },
}

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let (bounder, nodes) = (Bounder::new(program), program.device_nodes());
    let mut conversions: Vec<_> =
        nodes.iter().filter_map(|&node| unsafe_conversion(program, &bounder, node)).collect();
    conversions.extend(nodes.iter().flat_map(|&call| forwarded_conversions(program, call)));
    let converted = |conversion: &Conversion| match *conversion {
        Conversion::Implicit { operand, .. } => Some(program.context(operand).0),
        Conversion::Cast(_) => None,
    };
    // A macro may use one argument both as an integer and as it is.
    let converted: FxHashSet<_> = conversions.iter().filter_map(converted).collect();
    let syntax = program.syntax;
    // The call of a conversion operator has the text of its object.
    let is_converted = |node: NodeId| {
        let alike = syntax.ancestors(node).take_while(|&outer| syntax[outer].span == syntax[node].span);
        std::iter::once(node).chain(alike).any(|node| converted.contains(&program.context(node).0))
    };
    let arguments =
        nodes.iter().filter(|&&node| syntax[node].origin == Origin::MacroArgument && !is_converted(node));
    let has_other_uses: FxHashSet<_> =
        arguments.filter_map(|&node| program.syntax[node].span.as_ref()).collect();
    for &call in nodes.iter().filter(|&&call| converts_members(program, call)) {
        let message = "the library converts the members of this to integers, which they may not fit";
        let advice = "give the numbers one by one, or cast each of them";
        fixed.refuse(program, call, FindingId::UndefinedValue, message, advice);
    }
    for conversion in conversions {
        let (node, repairs) = match conversion {
            Conversion::Cast(cast) => (cast, repair_cast(program, cast).into_iter().collect()),
            Conversion::Implicit { operand, user } => {
                (operand, repair_operand(program, operand, user, &has_other_uses))
            }
        };
        if repairs.is_empty() {
            let message = "this number may not fit the integer that it is converted to, and the conversion cannot be rewritten";
            let advice = "write it as a cast, as in `i = (int)(i + x)`";
            fixed.refuse(program, node, FindingId::UndefinedValue, message, advice);
        }
        fixed.repairs.extend(repairs.into_iter().map(|(file, repair)| (file, repair.needing(HEADER))));
    }
}

fn unsafe_conversion(program: &Program<'_>, bounder: &Bounder<'_>, node: NodeId) -> Option<Conversion> {
    let syntax = program.syntax;
    let kind = |node| syntax.type_of(node).kind;
    let is_integer = matches!(kind(node), TypeKind::Integer { .. } | TypeKind::Enum);
    let may_not_fit = |operand| {
        let whole = Bounds::of_type(syntax.type_of(node));
        !bounder.bounds(operand).zip(whole).is_some_and(|(value, whole)| value.truncated().is_within(whole))
    };
    match (&syntax[node].kind, &syntax[node].children[..]) {
        // It is a helper's call already.
        _ if syntax[node].declaration.is_some() => None,
        (Kind::Implicit, &[operand])
            if is_integer && kind(operand) == TypeKind::Float && may_not_fit(operand) =>
        {
            let user = syntax.ancestors(node).find(|&user| syntax[user].kind != Kind::Implicit)?;
            // A default argument has no text at the call.
            syntax[operand].span.as_ref()?;
            Some(if syntax[user].kind == Kind::Cast {
                Conversion::Cast(user)
            } else {
                Conversion::Implicit { operand, user }
            })
        }
        // A cast to an enumeration has no conversion under it, nor has one in a template with no instance.
        (Kind::Cast, &[.., operand])
            if kind(operand) == TypeKind::Float && syntax[operand].kind != Kind::List =>
        {
            let is_open =
                kind(node) == TypeKind::Other && syntax[syntax.stripped(operand)].kind != Kind::Literal;
            let is_value = !program.is_reference_cast(node);
            ((is_integer || is_open) && is_value && may_not_fit(operand)).then_some(Conversion::Cast(node))
        }
        (Kind::Binary(operator), &[_, operand]) if is_integer && kind(operand) == TypeKind::Float => {
            let is_compound = matches!(operator.as_str(), "+=" | "-=" | "*=" | "/=");
            is_compound.then_some(Conversion::Implicit { operand, user: node })
        }
        _ => None,
    }
}

/// The types of the members of one of the library's pairs, tuples or optionals.
fn member_types<'p>(program: &Program<'p>, node: NodeId) -> Vec<&'p str> {
    let (syntax, mut depth) = (program.syntax, 0);
    let ty = syntax.type_of(node);
    let is_tuple =
        ty.class.as_ref().map(|class| &syntax[class.declaration]).is_some_and(|class| {
            !class.is_users && matches!(class.name.as_str(), "pair" | "tuple" | "optional")
        });
    let list = ty.name.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>')).filter(|_| is_tuple);
    let ends_member = |letter: char| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        depth == 0 && letter == ','
    };
    list.map_or(Vec::new(), |list| list.split(ends_member).map(str::trim).collect())
}

fn names_integer(ty: &str) -> bool {
    ty.split(' ')
        .all(|word| matches!(word, "const" | "signed" | "unsigned" | "char" | "short" | "int" | "long"))
}

/// Such a class takes its members as they come, and converts them in code that no fix can edit.
fn forwarded_conversions(program: &Program<'_>, call: NodeId) -> Vec<Conversion> {
    let syntax = program.syntax;
    if !matches!(program.library_callee(call), Some("pair" | "tuple" | "optional")) {
        return Vec::new();
    }
    let members = syntax.arguments(call).iter().zip(member_types(program, call));
    let converted = members.filter(|&(&value, ty)| {
        names_integer(ty)
            && syntax.type_of(value).kind == TypeKind::Float
            && syntax[syntax.stripped(value)].kind != Kind::Literal
    });
    converted
        .map(|(&value, _)| Conversion::Implicit { operand: syntax.stripped(value), user: call })
        .collect()
}

/// Whether a call makes or assigns such an object from another one, which has floats for some of its integers.
fn converts_members(program: &Program<'_>, call: NodeId) -> bool {
    let (to, from) = match (program.library_callee(call), program.syntax.arguments(call)) {
        (Some("pair" | "tuple" | "optional"), &[from]) => (call, from),
        (Some("operator="), &[to, from]) => (to, from),
        _ => return false,
    };
    let mut members = member_types(program, to).into_iter().zip(member_types(program, from));
    members
        .any(|(to, from)| names_integer(to) && from.split(' ').any(|word| matches!(word, "float" | "double")))
}

fn repair_cast(program: &Program<'_>, cast: NodeId) -> Option<(FileId, Repair)> {
    let first = Token::first_of(program, cast);
    let repair = match first.map(|token| (token, token.word())) {
        Some((first, "(")) => first.prefixed("WP_CAST"),
        Some((first, "static_cast")) => Repair::replace(first.start()..first.end(), "wp_cast"),
        _ => return repair_functional_cast(program, cast, first),
    };
    Some((first?.file, repair))
}

/// `int(x)`, whose type may come from a macro or a macro's argument. Its operand is repaired then.
fn repair_functional_cast(
    program: &Program<'_>,
    cast: NodeId,
    first: Option<Token<'_>>,
) -> Option<(FileId, Repair)> {
    let is_in_type = |token: &Token<'_>| is_word(token.word()) || matches!(token.word(), "::" | "<" | ">");
    let last = first.and_then(|first| first.onwards().take_while(is_in_type).last());
    if let (Some(first), Some(last)) =
        (first, last.filter(|last| last.next().word() == "(" && last.word() != "decltype"))
    {
        return Some((first.file, Repair::wrap(first.start()..last.end(), "wp_cast<", ">")));
    }
    let operand = exact_span(program, *program.syntax[cast].children.last()?)?;
    Some((operand.file, Repair::wrap(operand.range.clone(), "wp_converted(", ")")))
}

fn repair_operand(
    program: &Program<'_>,
    operand: NodeId,
    user: NodeId,
    has_other_uses: &FxHashSet<&Span>,
) -> Vec<(FileId, Repair)> {
    let syntax = program.syntax;
    let (operator, target) = match &syntax[user].kind {
        Kind::Binary(operator) => (operator.as_str(), Some(syntax[user].children[0])),
        _ => ("=", None),
    };
    let is_bit_field = target
        .and_then(|it| syntax[syntax.stripped(it)].declaration)
        .is_some_and(|it| syntax[it].bits.is_some());
    if is_bit_field && operator != "=" {
        return Vec::new();
    }
    if let Some(span) = exact_span(program, operand).filter(|span| !has_other_uses.contains(span)) {
        // A class may have an `operator=` for each type of number, and then takes no stand-in for one.
        let generic_target = target.filter(|_| operator == "=" && is_generic(program, user));
        let call = match generic_target.and_then(|target| repeatable(program, target)) {
            Some(target) => format!("wp_converted_to<decltype({target})>"),
            None => "wp_converted".to_owned(),
        };
        return vec![(span.file, call_around(program, span.file, span.range.clone(), &call))];
    }
    let position = syntax.arguments(user).iter().position(|&argument| argument == program.context(operand).0);
    let fits = |start: Token<'_>| match syntax[user].kind {
        _ if start.definition.is_none() => false,
        Kind::Return => start.previous().word() == "return",
        Kind::Call { .. } | Kind::List => {
            let is_its_own = |(open, commas): (Token<'_>, usize)| match syntax[user].kind {
                Kind::List => open.word() == "{",
                _ => open.previous().word() == syntax.name(user) && Some(commas) == position,
            };
            matches!(start.previous().word(), "(" | "{" | ",") && start.enclosing().is_some_and(is_its_own)
        }
        _ => {
            let is_deduced = start.backwards().take(5).any(|token| token.word() == "auto");
            start.operator_before(operator).is_some() && !is_deduced
        }
    };
    let starts = starts_of(program, user, operand, fits);
    starts.into_iter().map(|start| (start.file, start.prefixed("WP_CONVERTED "))).collect()
}
