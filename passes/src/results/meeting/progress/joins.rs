//! `joined-barriers`: threads that wait at a `__syncthreads()` in each branch of an `if` come to the same one.
//!
//! ```text
//! if (warp == 0) {              { WP_JOINS_BARRIERS; if (warp == 0) wp_barrier_branch: {
//!   int sum = parts[lane];        int sum = WP_IN_OWN_BRANCH(parts[lane]);
//!   __syncthreads();              __syncthreads();
//!   parts[lane] = 2 * sum;        if (wp_in_own_branch) { parts[lane] = 2 * sum; }
//! } else __syncthreads();       } else WP_SYNC_IN_OTHER_BRANCH(); }
//! ```
//!
//! The threads whose branch ends with its barrier pass through the other branch, and do nothing there but wait. Unlike
//! a wavefront for each warp, this leaves no lane idle in the rest of the kernel.

use super::roles::keeps_wavefronts_whole;
use crate::results::Fixed;
use crate::results::meeting::Analyses;
use crate::results::meeting::contents::{Contents, is_within, own_nodes};
use crate::results::meeting::variation::Variation;
use crate::results::token::Token;
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, Space, TypeId, TypeKind};
use waveport_ir::{FileId, Repair};

pub struct Join {
    pub choice: NodeId,
    /// The barriers that become jumps.
    pub replaced: Vec<NodeId>,
    file: FileId,
    repairs: Vec<Repair>,
}

pub fn run<'a>(analyses: &'a Analyses<'a>, fixed: &mut Fixed) {
    for join in analyses.joins() {
        crate::results::meeting::add(fixed, join.file, join.repairs.iter().cloned());
    }
}

pub fn find<'a>(analyses: &'a Analyses<'a>) -> Vec<Join> {
    let (program, syntax, contents) = (analyses.program, analyses.program.syntax, analyses.contents());
    let functions = contents.functions().filter(|&function| contents.holds(function).barrier);
    let mut joins: Vec<_> = functions
        .flat_map(|function| own_nodes(syntax, function))
        .filter_map(|choice| match (&syntax[choice].kind, &syntax[choice].children[..]) {
            (Kind::If, &[_, taken, otherwise]) => {
                join(contents, choice, taken, otherwise).or_else(|| join(contents, choice, otherwise, taken))
            }
            _ => None,
        })
        .collect();
    joins.retain(|join| {
        let variations = analyses.variations();
        variations.of_choice(join.choice) > Variation::None
            && !keeps_wavefronts_whole(program, variations, join.choice)
    });
    joins.dedup_by(|inner, outer| is_within(syntax, inner.choice, outer.choice));
    joins
}

/// Leads the threads of the branch `guest` through the branch `host`.
fn join(contents: &Contents<'_>, choice: NodeId, host: NodeId, guest: NodeId) -> Option<Join> {
    let (program, syntax) = (contents.program, contents.program.syntax);
    let statements = &syntax[host].children;
    let mut waiting = (0..statements.len()).filter(|&index| contents.holds(statements[index]).barrier);
    let (Kind::Block, Some(barrier), None) = (&syntax[host].kind, waiting.next(), waiting.next()) else {
        return None;
    };
    let replaced = last_barriers(contents, guest).filter(|barriers| !barriers.is_empty())?;
    let keyword = Token::first_of(program, choice).filter(|keyword| !keyword.is_in_macro())?;
    let is_plain = is_plain_barrier(program, statements[barrier])
        && keyword.next().word() == "("
        && !program.has_branches(syntax[choice].span.as_ref()?)
        && !syntax.descendants(choice).any(|node| syntax[node].kind == Kind::Label);
    let brace = Token::first_of(program, host).filter(|brace| is_plain && brace.is_beside(keyword))?;
    let mut repairs = vec![
        Repair::wrap(keyword.extent(choice)?, "{ WP_JOINS_BARRIERS; ", " }"),
        Repair::insert(brace.expect("{")?.start, "wp_barrier_branch: "),
    ];
    for &call in &replaced {
        let name = Token::first_of(program, call).filter(|name| name.is_beside(keyword))?;
        repairs.push(Repair::replace(name.expect("__syncthreads")?, "WP_SYNC_IN_OTHER_BRANCH"));
    }
    // What is declared before the barrier has to stay in scope after it.
    let declares = |statement: &NodeId| syntax[*statement].kind == Kind::Declarations;
    let (before, after) = (&statements[..barrier], &statements[barrier + 1..]);
    for &variable in before.iter().filter(|it| declares(it)).flat_map(|&it| &syntax[it].children) {
        repairs.extend(guard_initialiser(program, variable, keyword)?);
    }
    for run in before.split(declares).chain([after]) {
        let (Some(&first), Some(&last)) = (run.first(), run.last()) else { continue };
        // The guard follows the token before, so that it takes in what other fixes put ahead of the statement.
        let start = Token::in_code(program, keyword.file, keyword.extent(first)?.start).previous().end();
        repairs.push(Repair::insert(start, " if (wp_in_own_branch) {"));
        repairs.push(Repair::insert(keyword.extent(last)?.end, " }"));
    }
    Some(Join { choice, replaced, file: keyword.file, repairs })
}

fn is_plain_barrier(program: &Program<'_>, statement: NodeId) -> bool {
    program.library_callee(program.syntax.stripped(statement)) == Some("__syncthreads")
}

/// The barriers of a statement, if each is the last thing that a thread does in it.
fn last_barriers(contents: &Contents<'_>, statement: NodeId) -> Option<Vec<NodeId>> {
    let syntax = contents.program.syntax;
    let waits = |part: &NodeId| contents.holds(*part).barrier;
    match (&syntax[statement].kind, &syntax[statement].children[..]) {
        _ if !waits(&statement) => Some(Vec::new()),
        _ if is_plain_barrier(contents.program, statement) => Some(vec![syntax.stripped(statement)]),
        (Kind::Block, [earlier @ .., last]) if !earlier.iter().any(waits) => last_barriers(contents, *last),
        (Kind::If, [test, branches @ ..]) if !waits(test) => {
            let barriers = branches.iter().map(|&branch| last_barriers(contents, branch));
            Some(barriers.collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}

/// What keeps the passing threads from computing a variable's value, if that takes anything. `None` if nothing can.
fn guard_initialiser(program: &Program<'_>, variable: NodeId, code: Token<'_>) -> Option<Option<Repair>> {
    let syntax = program.syntax;
    if syntax[variable].kind != Kind::Variable {
        let binds_names = program.spelling(variable).contains("auto");
        return (!binds_names).then_some(None);
    }
    let declared = &syntax[syntax[variable].declaration?];
    let name = Token::name_of(program, variable).filter(|name| name.is_beside(code))?;
    let mut specifiers =
        name.backwards().map(Token::word).take_while(|word| !matches!(*word, ";" | "{" | "}"));
    if declared.is_static || declared.space != Space::Host || specifiers.any(|word| word == "constexpr") {
        return Some(None);
    }
    if !is_plain_data(program, syntax[variable].ty) {
        return None;
    }
    let mut after = name.next();
    while after.word() == "[" {
        after = after.closing()?.next();
    }
    if matches!(after.word(), "," | ";") {
        return Some(None);
    }
    let value = program.initialiser(variable)?;
    let has = |wanted: fn(&Kind) -> bool| syntax.descendants(value).any(|part| wanted(&syntax[part].kind));
    let has_call = has(|kind| matches!(kind, Kind::Call { .. }));
    if !has_call && (syntax[value].value.is_some() || !has(|kind| matches!(kind, Kind::Name | Kind::Member)))
    {
        return Some(None);
    }
    // A constant has to stay one, and a template does not show whether it is.
    let ty = syntax.type_of(variable);
    let may_be_constant = ty.is_const && !matches!(ty.kind, TypeKind::Pointer(_) | TypeKind::Float);
    if may_be_constant && has(|kind| *kind == Kind::SizeOf) {
        return None;
    }
    if may_be_constant && !program.inputs_of(value).any(|input| is_run_time_value(program, input)) {
        return (!has_call).then_some(None);
    }
    let start = after.expect("=").and(after.next().offset()).filter(|_| after.next().word() != "{")?;
    let end = Token::in_code(program, code.file, syntax[variable].span.as_ref()?.range.end);
    matches!(end.word(), "," | ";")
        .then(|| Some(Repair::wrap(start..end.previous().end(), "WP_IN_OWN_BRANCH(", ")")))
}

/// Whether making and dropping a value runs none of the program's code.
fn is_plain_data(program: &Program<'_>, ty: TypeId) -> bool {
    let syntax = program.syntax;
    match syntax[ty].kind {
        TypeKind::Reference(_) => false,
        TypeKind::Array(element, _) => is_plain_data(program, element),
        TypeKind::Record { is_plain_data } => {
            let is_librarys =
                syntax[ty].class.as_ref().is_some_and(|class| !syntax[class.declaration].is_users);
            is_plain_data || is_librarys && !program.holds_pointer(ty)
        }
        _ => true,
    }
}

fn is_run_time_value(program: &Program<'_>, node: NodeId) -> bool {
    let syntax = program.syntax;
    let named = syntax[node].declaration.filter(|_| syntax[node].kind == Kind::Name).map(|it| &syntax[it]);
    program.builtin(node).is_some()
        || named.is_some_and(|it| {
            it.kind == Kind::Parameter || it.kind == Kind::Variable && !syntax[it.ty].is_const
        })
}
