//! Device variables in a program that resets the device. CUDA then gives them their initial values again, and HIP does not.

use super::{Fixed, Habit, calls_other_unit};
use crate::results::token::Token;
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, Space, TypeId, TypeKind};
use waveport_ir::{FileId, Repair};

const HEADER: &str = "waveport/resets.h";

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    if Habit::RESETTING_CALLS.iter().any(|call| program.text.has_word(call)) {
        fixed.habits.insert(Habit::ResetsDevice);
    }
    let declaration = |node: NodeId| syntax[node].declaration.map(|declaration| &syntax[declaration]);
    let is_on_device =
        |node| declaration(node).is_some_and(|it| matches!(it.space, Space::Device | Space::Constant));
    let is_variable = |&node: &NodeId| syntax[node].kind == Kind::Variable && may_change(program, node);
    let is_static_local = |node: &NodeId| {
        is_variable(node) && declaration(*node).is_some_and(|it| it.is_static && it.space == Space::Host)
    };
    // The tree says nothing of a variable template but its name and its text.
    let is_template = |&node: &NodeId| {
        syntax[node].kind == Kind::OtherDeclaration
            && has_attribute(program, node, &["__device__", "__constant__"])
    };
    let templates: Vec<_> = syntax.ids().filter(is_template).map(|node| syntax.name(node)).collect();
    let is_instance = |node: NodeId| {
        syntax[node].kind == Kind::Name
            && declaration(node).is_some_and(|it| it.kind == Kind::OtherDeclaration)
            && templates.contains(&syntax.name(node))
            && may_change(program, node)
    };
    let mut has_unnamed = program.device_nodes().iter().any(is_static_local) || syntax.ids().any(is_instance);
    let (mut repairs, mut last_lines) = (Vec::new(), String::new());
    let variables = syntax.ids().filter(is_variable).filter(|&node| is_on_device(node));
    // A reset leaves a managed variable as it is. Where one macro declares several, the text does not tell which are.
    let (managed, variables): (Vec<_>, Vec<_>) =
        variables.partition(|&node| has_attribute(program, node, &["__managed__"]));
    let has_neighbour = |variable: NodeId| {
        let is_beside = |other| other != variable && program.place(other) == program.place(variable);
        plain_name(program, variable).is_none() && syntax.ids().filter(is_variable).any(is_beside)
    };
    has_unnamed |= managed.into_iter().any(has_neighbour);
    for variable in variables {
        if declaration(variable).is_some_and(|it| it.definition != Some(variable))
            && syntax.function_around(variable).is_none()
        {
            repairs.push(tell_of_uses());
        } else if syntax.ancestors(variable).any(|outer| syntax[outer].kind != Kind::Namespace) {
            has_unnamed = true;
        } else if let Some(repair) = list_beside(program, variable) {
            repairs.push(repair);
        } else {
            last_lines += &format!("\n{}", listing(program, variable, &qualified_name(program, variable)));
        }
    }
    let is_call = |node: NodeId| matches!(syntax[node].kind, Kind::Call { .. });
    if program.device_nodes().iter().any(|&node| is_call(node) && calls_other_unit(program, node)) {
        repairs.push(tell_of_uses());
    }
    last_lines += if has_unnamed { "\nWP_RESET_STOPS();" } else { "" };
    if !last_lines.is_empty() {
        repairs.push((FileId(0), Repair::insert(program.text.bottom(), last_lines + "\n").needing(HEADER)));
    }
    if !repairs.is_empty() {
        fixed.contingent.push(([Habit::ResetsDevice].into(), Fixed { repairs, ..Fixed::default() }));
    }
}

/// For a unit whose launches and copies may change the variables that another one lists.
fn tell_of_uses() -> (FileId, Repair) {
    (FileId(0), Repair::insert(0, "").needing(HEADER))
}

fn may_change(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let element =
        |&ty: &TypeId| if let TypeKind::Array(element, _) = syntax[ty].kind { Some(element) } else { None };
    !std::iter::successors(Some(syntax[node].ty), element).any(|ty| syntax[ty].is_const)
}

fn has_attribute(program: &Program<'_>, declaration: NodeId, wanted: &[&str]) -> bool {
    let Some(span) = &program.syntax[declaration].span else { return false };
    // clang's declaration may start after its attributes, and a macro may hold the end of the one before it.
    let before = Token::in_code(program, span.file, span.range.start).previous().backwards();
    let before = before.map(|token| program.text.expanded([token.word()]));
    let mut own = before.take_while(|words| ![";", "{", "}"].iter().any(|end| words.contains(end)));
    program.text.may_have_token(span, wanted) || own.any(|words| wanted.iter().any(|it| words.contains(it)))
}

/// Lists a variable right after its declaration, and so in the same `#if` branch. A macro's has no such place.
fn list_beside(program: &Program<'_>, variable: NodeId) -> Option<(FileId, Repair)> {
    let name = plain_name(program, variable)?;
    // A header stays as it is if the unit's last lines can name the variable, since other runs may port it too.
    let needs_place =
        name.previous().word() == "::" || program.text.is_conditional((name.file, name.start()));
    if name.file != FileId(0) && !needs_place {
        return None;
    }
    let end = name.find(";")?;
    let mut first = name;
    while first.previous().word() == "::" {
        first = first.previous().previous();
    }
    let spelled = program.text.slice(name.file, &(first.start()..name.end()));
    Some((
        name.file,
        Repair::insert(end.end(), format!(" {}", listing(program, variable, spelled))).needing(HEADER),
    ))
}

/// Zeros need no saving, which matters for a large array.
fn listing(program: &Program<'_>, variable: NodeId, name: &str) -> String {
    let is_zero = || {
        let mut after = plain_name(program, variable)?.next();
        while after.word() == "[" {
            after = after.closing()?.next();
        }
        let mut initialiser = after.onwards().map(Token::word).take_while(|&word| word != ";");
        Some(after.word() == "," || initialiser.all(|word| matches!(word, "=" | "{" | "0" | "}")))
    };
    format!("WP_RESET_{}({name});", if is_zero() == Some(true) { "CLEARS" } else { "RESTORES" })
}

/// The name in a declaration, unless a macro makes that.
fn plain_name<'p>(program: &'p Program<'p>, variable: NodeId) -> Option<Token<'p>> {
    Token::name_of(program, variable).filter(|name| {
        !name.is_in_macro() && !name.is_macro() && !program.text.is_macro_argument((name.file, name.start()))
    })
}

fn qualified_name(program: &Program<'_>, variable: NodeId) -> String {
    let syntax = program.syntax;
    let names = std::iter::once(variable).chain(syntax.ancestors(variable)).map(|node| syntax.name(node));
    names.filter(|name| !name.is_empty()).fold(String::new(), |inner, name| format!("::{name}{inner}"))
}
