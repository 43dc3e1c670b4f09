//! Fixes for threads that wait for each other, which NVIDIA's GPUs schedule independently and a wavefront does not.

mod answers;
pub mod counters;
mod elections;
pub mod joins;
pub mod limits;
pub mod locks;
pub mod parents;
mod pauses;
mod places;
mod roles;
mod sections;
pub mod signals;
mod spins;
pub mod waits;
pub mod warps_apart;

use crate::results::token::Token;
use waveport_facts::{Family, Program};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space};
use waveport_ir::{FileId, Repair};

/// Each kernel that the unit defines, once for all its instances.
fn families(program: &Program<'_>) -> Vec<Family> {
    let mut families: Vec<_> =
        program.module.kernel_ids().filter_map(|kernel| program.family(kernel)).collect();
    families.sort_by_key(|family| family.root);
    families.dedup_by_key(|family| family.root);
    families
}

/// Makes a statement the first of a kernel, and of each of its specialisations. It is given each one's definition.
fn start_with(
    program: &Program<'_>,
    family: &Family,
    statement: impl Fn(NodeId) -> Option<String>,
) -> Option<Vec<(FileId, Repair)>> {
    let syntax = program.syntax;
    let definitions =
        program.relatives(family.root).iter().filter_map(|&instance| syntax[instance].definition);
    let insert = |(definition, body)| {
        let brace = Token::first_of(program, body)?;
        Some((brace.file, Repair::insert(brace.expect("{")?.end, format!(" {};", statement(definition)?))))
    };
    definitions.filter_map(|definition| Some((definition, syntax.body(definition)?))).map(insert).collect()
}

/// How a definition's body names the very kernel that it is. `None` if an overload or a parameter has the same name.
fn own_name(program: &Program<'_>, family: &Family, definition: NodeId) -> Option<String> {
    let syntax = program.syntax;
    let name = Token::name_of(program, definition).filter(|name| name.word() == family.name)?;
    let is_overload =
        |&other: &DeclarationId| syntax[other].space == Space::Kernel && program.root(other) != family.root;
    let hides_it = |&parameter: &NodeId| syntax.name(parameter) == family.name;
    if program.named(&family.name).iter().any(is_overload)
        || program.parameters(definition).iter().any(hides_it)
    {
        return None;
    }
    // A specialisation spells its arguments out.
    if name.next().word() == "<" {
        return Some(
            program
                .text
                .slice(name.file, &(name.start()..name.find("(")?.previous().end()))
                .replace('\n', " "),
        );
    }
    let parameters = syntax[family.definition]
        .children
        .iter()
        .filter(|&&child| syntax[child].kind == Kind::TemplateParameter);
    let argument = |&parameter: &NodeId| {
        let name = Token::name_of(program, parameter).filter(|name| name.word() == syntax.name(parameter))?;
        Some(format!("{}{}", name.word(), if name.previous().word().ends_with('.') { "..." } else { "" }))
    };
    let arguments: Vec<_> = parameters.map_while(argument).collect();
    Some(if program.is_template(family) {
        format!("{}<{}>", family.name, arguments.join(", "))
    } else {
        family.name.clone()
    })
}
