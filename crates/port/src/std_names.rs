//! Qualifies the user's global names that `using namespace std` would make ambiguous.
//!
//! clang includes `<complex>` and more in every HIP file, so `std` holds names that it lacks under nvcc. A use that is
//! left as it is fails to compile, while a wrong `::` could mean another thing. So any doubt leaves it.

use super::declarators::{Declared, declared_at, enclosing_bracket, is_template_parameter};
use super::own_names::{Member, OwnNames};
use super::port::Port;
use super::scopes::{ScopeKind, Scopes};
use super::tokens::{Directive, Lexed, Tokens};
use std::collections::BTreeSet;

/// Those that programs often give to a type.
const NAMES: [&[u8]; 2] = [b"real", b"complex"];

/// The owners under which a header tells its includers of a name. No class or namespace can be called so.
pub const GLOBAL: &[u8] = b"::";
pub const BESIDE_STD: &[u8] = b"using";
/// A macro, or a header inside braces, may give it another meaning.
pub const UNSURE: &[u8] = b"#";

/// `members` has what the file's headers declare, and gets what the file does.
pub fn qualify(lexed: &Lexed<'_>, scopes: &Scopes<'_>, members: &mut BTreeSet<Member>, port: &mut Port<'_>) {
    let code = lexed.code();
    let is_nested_include = |it: &Directive| {
        lexed.tokens_of(it).word(0) == b"include" && scopes.at(it.position).kind != ScopeKind::Global
    };
    for name in NAMES {
        if memchr::memmem::find(lexed.text(), name).is_none() && !members.contains(&Member::new(GLOBAL, name))
        {
            continue;
        }
        if lexed.definitions().any(|it| may_declare(it, name)) {
            members.insert(Member::new(UNSURE, name));
        }
        let is_known = |members: &BTreeSet<Member>, owner| members.contains(&Member::new(owner, name));
        let (globals, others): (Vec<_>, Vec<_>) =
            lexed.find(|word| word == name).partition(|&index| declares_global(code, scopes, index));
        let declared = if is_known(members, GLOBAL) { Some(0) } else { globals.first().copied() };
        if declared.is_none() && others.is_empty() {
            continue;
        }
        let own = inner_names(code, scopes, &others, members);
        members.extend(own.members.iter().cloned());
        let Some(declared) = declared else { continue };

        if lexed.directives.iter().any(is_nested_include) {
            members.insert(Member::new(UNSURE, name));
        }
        let mut ambiguous = Vec::from_iter(is_known(members, BESIDE_STD).then_some(0..code.len()));
        let directives = (0..code.len()).filter(|&index| is_using_std(code, index));
        ambiguous.extend(directives.map(|index| index..scopes.at(index).close));
        members.insert(Member::new(GLOBAL, name));
        members
            .extend(ambiguous.iter().any(|it| it.end == code.len()).then(|| Member::new(BESIDE_STD, name)));
        if is_known(members, UNSURE) {
            continue;
        }
        let is_member =
            members.iter().any(|it| it.name == name && ![GLOBAL, BESIDE_STD].contains(&&it.owner[..]));
        for index in others {
            // A base may be named through an alias, or be the library's `complex`, which has a method `real`.
            let may_be_inherited = (is_member || code.after(index) == b"(") && may_inherit(scopes, index);
            let is_looked_up =
                !matches!(code.before(index), b"." | b"->" | b"::" | b"~" | b"struct" | b"class");
            if index > declared
                && ambiguous.iter().any(|it| it.contains(&index))
                && is_looked_up
                && !may_be_inherited
                && !own.is_own(name, index)
            {
                let follows_colon = code.before(index) == b":" && code.touches_next(index - 1);
                let qualifier: &[u8] = if follows_colon { b" ::" } else { b"::" };
                port.replace(code.range(index), [qualifier, name].concat());
            }
        }
    }
}

fn is_using_std(code: Tokens<'_>, index: usize) -> bool {
    let words = [&b"using"[..], b"namespace", b"std", b";"];
    words.into_iter().zip(index..).all(|(word, at)| code.word(at) == word)
}

fn declares_global(code: Tokens<'_>, scopes: &Scopes<'_>, index: usize) -> bool {
    scopes.at(index).kind == ScopeKind::Global
        && declared_at(code, index, ScopeKind::Global) == Some(Declared::Value)
        && enclosing_bracket(code, index).is_none()
        && !is_template_parameter(code, index)
}

/// Whether a macro has the name, or gives it a meaning where it is used.
fn may_declare(definition: Tokens<'_>, name: &[u8]) -> bool {
    let declares = |index| {
        matches!(definition.before(index), b"define" | b"typename" | b"class")
            || declared_at(definition, index, ScopeKind::Class).is_some()
    };
    (0..definition.len()).any(|index| definition.word(index) == name && declares(index))
}

/// Where a local, a member or a template's parameter hides the global name.
fn inner_names(
    code: Tokens<'_>,
    scopes: &Scopes<'_>,
    places: &[usize],
    known: &BTreeSet<Member>,
) -> OwnNames {
    let mut own = OwnNames::find(code, scopes, places.iter().copied(), |_| false, known);
    for &index in places {
        if matches!(code.before(index), b"typename" | b"class") && is_template_parameter(code, index) {
            own.add_parameter(code, scopes, index);
        }
    }
    own
}

/// Whether a token is in a derived class, or in a method that is defined outside its class.
fn may_inherit(scopes: &Scopes<'_>, index: usize) -> bool {
    let mut outwards = std::iter::successors(Some(scopes.at(index)), |it| {
        (it.kind != ScopeKind::Global).then(|| &scopes.list[it.parent])
    });
    outwards.any(|it| !it.imports.is_empty())
}
