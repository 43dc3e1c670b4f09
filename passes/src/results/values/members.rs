//! Members that a constructor may leave unset, and that clang may then treat as [`super::unset`] describes.

use super::Fixed;
use crate::results::token::Token;
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, TypeKind};
use waveport_ir::{FileId, Repair};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let constructors = program.device_nodes().iter().copied().filter(|&node| program.is_constructor(node));
    // An empty one has to stay so, for `__shared__` variables. Its objects are cleared where they are declared.
    let constructors = constructors.filter(|&constructor| !program.is_empty_constructor(constructor));
    fixed.repairs.extend(constructors.filter_map(|constructor| initialise(program, constructor)));
}

fn initialise(program: &Program<'_>, constructor: NodeId) -> Option<(FileId, Repair)> {
    let syntax = program.syntax;
    let (class, body) = (program.class_of(constructor)?, syntax.body(constructor)?);
    let open =
        Token::first_of(program, body).filter(|open| open.word() == "{" && open.definition.is_none())?;
    let header: Vec<_> = program.text.tokens(&program.header(constructor)?).collect();
    let listed = header.iter().position(|&word| word == ":").map(|colon| &header[colon..]);
    let is_listed = |name: &str| {
        listed
            .is_some_and(|words| words.windows(2).any(|pair| matches!(pair[0], ":" | ",") && pair[1] == name))
    };
    let is_union = syntax.type_of(class).class.as_ref().is_some_and(|class| class.is_union);
    let is_hidden = listed.into_iter().flatten().any(|word| program.text.is_macro(word));
    let varies = |&node: &NodeId| syntax[node].span.as_ref().is_none_or(|span| program.has_branches(span));
    if is_union || is_hidden || is_listed(syntax.name(class)) || [class, constructor].iter().any(varies) {
        return None;
    }
    let is_unset = |&field: &NodeId| {
        let name = syntax.name(field);
        let is_named = |node: NodeId| syntax[node].kind == Kind::Member && syntax.name(node) == name;
        let sets = |&statement: &NodeId| match (&syntax[statement].kind, &syntax[statement].children[..]) {
            (Kind::Binary(operator), &[target, _]) => operator == "=" && is_named(target),
            _ => false,
        };
        let is_set = match syntax.type_of(field).kind {
            TypeKind::Array(..) | TypeKind::Reference(_) | TypeKind::Record { is_plain_data: false } => true,
            // These are set in parts, or through their own operators.
            TypeKind::Record { .. } | TypeKind::Other => syntax.descendants(body).any(is_named),
            _ => syntax[body].children.iter().any(sets),
        };
        let is_small = syntax.type_of(field).bytes.is_none_or(|bytes| bytes <= super::unset::LARGEST);
        !name.is_empty() && is_small && !is_set && !is_listed(name) && !program.has_default(field)
    };
    let fields = syntax[class].children.iter().copied().filter(|&member| syntax[member].kind == Kind::Field);
    let unset: Vec<_> = fields.filter(is_unset).map(|field| format!("{}()", syntax.name(field))).collect();
    let text = format!("{} {}", if listed.is_some() { "," } else { " :" }, unset.join(", "));
    (!unset.is_empty()).then(|| (open.file, Repair::insert(open.previous().end(), text)))
}
