//! Members that a constructor may leave unset, and that clang may then treat as [`super::unset`] describes.

use super::Fixed;
use super::unset::{LARGEST, is_passed_on};
use crate::results::token::Token;
use waveport_facts::Program;
use waveport_facts::host::Access;
use waveport_ir::syntax::{Kind, NodeId, TypeKind};
use waveport_ir::{FileId, FindingId, Repair};

const HEADER: &str = "waveport/kept.h";

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let constructors = program.device_nodes().iter().copied().filter(|&node| program.is_constructor(node));
    // An empty one has to stay so, for `__shared__` variables. Its objects are cleared where they are declared.
    let constructors = constructors.filter(|&constructor| !program.is_empty_constructor(constructor));
    for constructor in constructors {
        let unset = unset_fields(program, constructor).unwrap_or_default();
        if unset.is_empty() {
            continue;
        }
        if let Some(repair) = initialise(program, constructor, &unset) {
            fixed.repairs.push(repair);
            continue;
        }
        for field in unset.into_iter().filter(|&field| may_be_passed_on(program, field)) {
            let repair = give_default(program, field);
            if repair.is_none() {
                let message = "a constructor may leave this member unset, and neither can be rewritten";
                let advice = "give it a value in each constructor's list";
                fixed.refuse(program, field, FindingId::UndefinedValue, message, advice);
            }
            fixed.repairs.extend(repair);
        }
    }
}

fn may_be_passed_on(program: &Program<'_>, field: NodeId) -> bool {
    let syntax = program.syntax;
    let is_its_read = |&&node: &&NodeId| {
        syntax[node].kind == Kind::Member
            && syntax.name(node) == syntax.name(field)
            && program.access(node) == Access::Read
    };
    program.device_nodes().iter().filter(is_its_read).any(|&read| is_passed_on(program, read))
}

/// `None` if the constructor is a union's, or leaves the work to another.
fn unset_fields(program: &Program<'_>, constructor: NodeId) -> Option<Vec<NodeId>> {
    let syntax = program.syntax;
    let (class, body) = (program.class_of(constructor)?, syntax.body(constructor)?);
    let header: Vec<_> =
        program.header(constructor).iter().flat_map(|span| program.text.tokens(span)).collect();
    let listed = header.iter().position(|&word| word == ":").map_or(&[][..], |colon| &header[colon..]);
    let is_written =
        |name: &str| listed.windows(2).any(|pair| matches!(pair[0], ":" | ",") && pair[1] == name);
    let is_listed = |name: &str| {
        let mut parts = syntax[constructor].children.iter();
        is_written(name)
            || parts.any(|&part| syntax[part].kind == Kind::Reference && syntax.name(part) == name)
    };
    let is_union = syntax.type_of(class).class.as_ref().is_some_and(|class| class.is_union);
    if is_union || is_written(syntax.name(class)) {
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
        let is_small = syntax.type_of(field).bytes.is_none_or(|bytes| bytes <= LARGEST);
        let has_default = program.has_default(field) && bare_name(program, field).is_none();
        !name.is_empty() && is_small && !is_set && !is_listed(name) && !has_default
    };
    let fields = syntax[class].children.iter().copied().filter(|&member| syntax[member].kind == Kind::Field);
    Some(fields.filter(is_unset).collect())
}

/// A field's name, in the code or in a macro, if it ends the declarator.
fn bare_name<'p>(program: &'p Program<'p>, field: NodeId) -> Option<Token<'p>> {
    let is_argument = |name: &Token<'_>| program.text.is_macro_argument((name.file, name.start()));
    Token::name_of(program, field)
        .filter(|name| matches!(name.next().word(), ";" | ",") && !is_argument(name))
}

/// For a constructor whose list cannot be added to. The default would keep an empty constructor from being empty.
fn give_default(program: &Program<'_>, field: NodeId) -> Option<(FileId, Repair)> {
    let syntax = program.syntax;
    let is_empty = |&member: &NodeId| {
        let is_defaulted = syntax[member]
            .span
            .as_ref()
            .is_some_and(|span| program.text.tokens(span).last() == Some("default"));
        program.is_constructor(member)
            && (program.is_empty_constructor(member) || is_defaulted && program.parameters(member).is_empty())
    };
    let name = bare_name(program, field)?;
    (!syntax[syntax[field].parent?].children.iter().any(is_empty)).then(|| {
        (name.file, Repair::insert(name.end(), format!("{{WP_KEPT({})}}", name.word())).needing(HEADER))
    })
}

fn initialise(program: &Program<'_>, constructor: NodeId, unset: &[NodeId]) -> Option<(FileId, Repair)> {
    let syntax = program.syntax;
    let (class, body) = (program.class_of(constructor)?, syntax.body(constructor)?);
    let open =
        Token::first_of(program, body).filter(|open| open.word() == "{" && open.definition.is_none())?;
    let header = program.header(constructor)?;
    let listed: Vec<_> = program.text.tokens(&header).skip_while(|&word| word != ":").collect();
    let varies = |&node: &NodeId| syntax[node].span.as_ref().is_none_or(|span| program.has_branches(span));
    if listed.iter().any(|word| program.text.is_macro(word)) || [class, constructor].iter().any(varies) {
        return None;
    }
    let unset: Vec<_> = unset.iter().map(|&field| format!("{0}(WP_KEPT({0}))", syntax.name(field))).collect();
    let text = format!("{} {}", if listed.is_empty() { " :" } else { "," }, unset.join(", "));
    Some((open.file, Repair::insert(open.previous().end(), text).needing(HEADER)))
}
