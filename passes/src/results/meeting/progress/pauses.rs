//! Has a lane that waits for a flag pause, so that the lanes beside it can go on to set the flag.
//!
//! ```text
//! for (int k = a; k < b; ++k)     wp_with_pauses<3>([&](wp_pauses<3> &wp_pause) {
//!   while (!ready[k]) {}          for (int k = WP_KEPT(0, a); WP_KEPT(1, !!(k < b)); ++k)
//! ready[row] = 1;                   while (WP_KEPT(2, !!(!ready[k]))) { if (wp_pause.pauses<3>(1, k)) return; {} }
//!                                 ready[row] = 1; });
//! ```

use super::sections::{Form, Section, outwards, preceding};
use crate::results::meeting::contents::loop_body;
use crate::results::meeting::variation::tests;
use crate::results::token::Token;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use waveport_facts::Program;
use waveport_facts::host::Access;
use waveport_ir::syntax::{Kind, NodeId, Space, TypeKind};
use waveport_ir::{FileId, Repair, Span};

/// A section in which lanes pause, and the edits for that.
pub struct Paused {
    pub section: Section,
    /// The loops that wait, in order.
    pub loops: Vec<NodeId>,
    pub file: FileId,
    pub repairs: Vec<Repair>,
}

/// What an expression that is kept gives.
#[derive(Clone, Copy)]
enum Kept {
    Value,
    Condition,
    Nothing,
}

/// What a lane passes on its way back to the waits.
struct Way<'a> {
    program: &'a Program<'a>,
    code: Token<'a>,
    /// By their bytes.
    kept: BTreeMap<(usize, usize), Kept>,
    skipped: BTreeSet<NodeId>,
}

impl Paused {
    /// `None` if a lane could not retrace its way to each of the loops.
    pub fn new(program: &Program<'_>, section: Section, loops: Vec<NodeId>) -> Option<Self> {
        let syntax = program.syntax;
        let function = syntax.function_around(section.first)?;
        let code = Token::first_of(program, syntax.body(function)?).filter(|code| !code.is_in_macro())?;
        let range = code.extent(section.first)?.start..code.extent(section.last)?.end;
        if !has_one_form(program, section, &Span { file: code.file, range: range.clone() }) {
            return None;
        }
        let mut way = Way { program, code, kept: BTreeMap::new(), skipped: BTreeSet::new() };
        let saved: Vec<_> = loops.iter().map(|&cycle| way.retrace(section, cycle)).collect::<Option<_>>()?;
        let result = if section.form == Form::TurnsToEnd { result_type(program, function)? } else { "void" };
        let slots = way.kept.len() + saved.iter().map(Vec::len).max()?;
        let step = format!("[&](wp_pauses<{slots}> &wp_pause)");
        let (start, leave) = match result {
            "void" => (format!("wp_with_pauses<{slots}>({step} {{ "), "return"),
            _ => (
                format!("return wp_result_with_pauses<{slots}, {result}>({step} -> {result} {{ "),
                "return {}",
            ),
        };
        // The space puts this wrap around any other of the same bytes.
        let mut repairs = vec![Repair::wrap(range, format!(" {start}"), " });")];
        for (number, (&cycle, names)) in (1..).zip(loops.iter().zip(saved)) {
            let variables: String = names.iter().map(|name| format!(", {name}")).collect();
            let pause = format!(
                "{{ if (wp_pause.template pauses<{}>({number}{variables})) {leave}; ",
                way.kept.len()
            );
            repairs.push(Repair::wrap(code.extent(loop_body(syntax, cycle)?)?, pause, " }"));
        }
        repairs.extend(way.repairs(&loops)?);
        Some(Self { section, loops, file: code.file, repairs })
    }
}

impl<'a> Way<'a> {
    /// Returns the variables that the lane has to save at this loop, since they may have changed.
    fn retrace(&mut self, section: Section, cycle: NodeId) -> Option<Vec<&'a str>> {
        let syntax = self.program.syntax;
        let mut variables = Vec::new();
        for statement in outwards(syntax, cycle).take_while(|&outer| section.holds(syntax, outer)) {
            for &earlier in
                preceding(syntax, statement).iter().filter(|&&earlier| section.holds(syntax, earlier))
            {
                match syntax[earlier].kind {
                    Kind::Declarations => variables.extend(self.declare(earlier)?),
                    Kind::Empty => {}
                    _ => drop(self.skipped.insert(earlier)),
                }
            }
            variables.extend(self.enter(statement)?);
        }
        let names: BTreeSet<_> = variables.iter().map(|&variable| syntax.name(variable)).collect();
        let changes = |&&variable: &&NodeId| {
            let uses = syntax[variable].declaration.map_or(&[][..], |name| self.program.uses(name));
            !syntax.type_of(variable).is_const
                && uses.iter().any(|&user| self.program.access(user) != Access::Read)
        };
        // A variable that another hides could not be named.
        (names.len() == variables.len())
            .then(|| variables.iter().filter(changes).map(|&variable| syntax.name(variable)).collect())
    }

    /// Keeps what leads into a statement, and returns the variables that this declares.
    fn enter(&mut self, statement: NodeId) -> Option<Vec<NodeId>> {
        let syntax = self.program.syntax;
        if matches!(syntax[statement].kind, Kind::Block | Kind::Do | Kind::OtherStatement) {
            return Some(Vec::new());
        }
        let open =
            Token::first_of(self.program, statement).filter(|keyword| keyword.is_beside(self.code))?.next();
        open.expect("(")?;
        let declares = |&part: &NodeId| matches!(syntax[part].kind, Kind::Declarations | Kind::Variable);
        let declarations: Vec<_> = tests(syntax, statement).into_iter().filter(declares).collect();
        match (&syntax[statement].kind, &declarations[..]) {
            (Kind::If | Kind::While, []) if open.next().find(";").is_none() => {
                self.keep(open, open.closing()?, Kept::Condition);
                Some(Vec::new())
            }
            (Kind::For, [] | [_])
                if declarations.iter().all(|&part| syntax[part].kind == Kind::Declarations) =>
            {
                let first_end = open.next().find(";")?;
                self.keep(first_end, first_end.next().find(";")?, Kept::Condition);
                if declarations.is_empty() {
                    self.keep(open, first_end, Kept::Nothing);
                }
                declarations.first().map_or(Some(Vec::new()), |&start| self.declare(start))
            }
            _ => None,
        }
    }

    /// Keeps the first values of the thread's own variables, and returns these.
    fn declare(&mut self, declarations: NodeId) -> Option<Vec<NodeId>> {
        let (program, syntax) = (self.program, self.program.syntax);
        let is_own = |&part: &NodeId| {
            let declared = syntax[part].declaration.map(|name| &syntax[name]);
            syntax[part].kind == Kind::Variable
                && declared.is_some_and(|name| !name.is_static && name.space == Space::Host)
        };
        let variables: Vec<_> = syntax[declarations].children.iter().copied().filter(is_own).collect();
        for &variable in &variables {
            let is_addressed = |&user: &NodeId| {
                program.context(user).1.is_some_and(|outer| syntax[outer].kind == Kind::Unary("&".to_owned()))
            };
            if !fits_a_slot(program, variable)
                || program.uses(syntax[variable].declaration?).iter().any(is_addressed)
            {
                return None;
            }
            let Some(value) = program.initialiser(variable).filter(|&value| !is_constant(program, value))
            else {
                continue;
            };
            let sign = Token::name_of(program, variable).filter(|name| name.is_beside(self.code))?.next();
            let end = if variables.last() == Some(&variable) {
                sign.find(";")?
            } else {
                Token::in_code(program, self.code.file, syntax[value].span.as_ref()?.range.end)
            };
            let written = syntax.stripped(value);
            let is_plain = syntax[written].kind != Kind::List && fits_a_slot(program, written);
            if sign.word() != "=" || !matches!(end.word(), ";" | ",") || !is_plain {
                return None;
            }
            self.keep(sign, end, Kept::Value);
        }
        Some(variables)
    }

    /// For the expression between two tokens, if there is one.
    fn keep(&mut self, before: Token<'_>, after: Token<'_>, kept: Kept) {
        let Range { start, end } = before.next().start()..after.previous().end();
        if start < end {
            self.kept.insert((start, end), kept);
        }
    }

    fn repairs(&self, loops: &[NodeId]) -> Option<Vec<Repair>> {
        let syntax = self.program.syntax;
        let keep = |(slot, (&(start, end), kept)): (usize, (&(usize, usize), &Kept))| {
            let (before, after) = match kept {
                Kept::Value => ("", ""),
                Kept::Condition => ("!!(", ")"),
                Kept::Nothing => ("void((", ")), true"),
            };
            Some(Repair::wrap(start..end, format!("WP_KEPT({slot}, {before}"), format!("{after})")))
        };
        let skip = |&statement: &NodeId| {
            let end = syntax.descendants(statement).last()?;
            let passed = loops.partition_point(|&cycle| cycle <= end);
            Some(Repair::wrap(
                self.code.extent(statement)?,
                format!("if (!wp_pause.is_paused_after({passed})) {{ "),
                " }",
            ))
        };
        self.kept.iter().enumerate().map(keep).chain(self.skipped.iter().map(skip)).collect()
    }
}

fn fits_a_slot(program: &Program<'_>, node: NodeId) -> bool {
    let ty = program.syntax.type_of(node);
    let is_scalar = matches!(
        ty.kind,
        TypeKind::Bool | TypeKind::Integer { .. } | TypeKind::Float | TypeKind::Enum | TypeKind::Pointer(_)
    );
    is_scalar && ty.bytes.is_some_and(|bytes| bytes <= 8)
}

/// Whether computing a value again does nothing, and gives the same.
fn is_constant(program: &Program<'_>, value: NodeId) -> bool {
    let syntax = program.syntax;
    let may_act =
        |node: NodeId| matches!(syntax[node].kind, Kind::Call { .. }) && syntax[node].value.is_none();
    syntax[syntax.stripped(value)].kind == Kind::Literal
        || (syntax[value].value.is_some() || syntax[value].float_value.is_some())
            && !syntax.descendants(value).any(may_act)
}

/// Whether the slots and waits have the same numbers in every build and instance, and no jump passes the edits.
fn has_one_form(program: &Program<'_>, section: Section, span: &Span) -> bool {
    let (syntax, text) = (program.syntax, &program.text);
    let is_static_choice = |index: usize| {
        text.token(span.file, index) == "if" && text.token(span.file, index + 1) == "constexpr"
    };
    !program.has_branches(span)
        && !text.tokens_in(span).any(is_static_choice)
        && !section.nodes(syntax).any(|node| syntax[node].kind == Kind::Label)
}

/// `None` for a type that may differ between a template's instances.
fn result_type<'a>(program: &Program<'a>, function: NodeId) -> Option<&'a str> {
    let syntax = program.syntax;
    let declaration = &syntax[syntax[function].declaration?];
    let result = &syntax[declaration.result?];
    let is_generic = declaration.template.is_some() || program.instance_around(function).is_some();
    let is_spelled =
        || Token::name_of(program, function).is_some_and(|name| name.previous().word() == result.name);
    let has_default = !matches!(result.kind, TypeKind::Reference(_) | TypeKind::Other);
    (result.kind == TypeKind::Void || has_default && (!is_generic || is_spelled()))
        .then_some(result.name.as_str())
}
