//! `meeting-check`: stops the program where threads that have to meet turn out to be in different branches or trips.
//!
//! ```text
//! for (int i = 0; i < 4; i++) {             for (int i = 0; i < 4; i++) {
//!   if (key[t] != i) continue;                if (key[t] != i) continue;
//!   v = __shfl_xor_sync(~0u, v, 1);           wp_warps.of_lanes(0xffffffff); v = wp_shfl_xor_sync(~0u, v, 1);
//! }                                         }
//! ```
//!
//! NVIDIA's GPUs pair such calls, and a wavefront cannot. Whether lanes do part there often depends on the data, so
//! the function keeps a record of who was absent, and looks at it when it returns.

use super::Analyses;
use super::contents::{
    Contents, Meeting, is_function, is_loop, is_within, jump_target, meeting, operand_types, own_nodes,
    repeats,
};
use super::variation::{Variation, Variations, tests};
use crate::results::Fixed;
use crate::results::token::Token;
use crate::results::values::written::exact_span;
use std::collections::BTreeSet;
use waveport_facts::Program;
use waveport_facts::host::Access;
use waveport_ir::syntax::{Kind, NodeId, Origin, Syntax, TypeKind};
use waveport_ir::{FileId, FindingId, Repair, Span};

/// The threads that a call waits for.
#[derive(Clone, Copy, PartialEq)]
enum Members {
    Block,
    Tile(u32),
    /// The lanes in the value of this expression.
    Mask(NodeId),
}

/// A call at which threads meet, directly or in a helper.
struct Site<'a> {
    call: NodeId,
    /// The library's function, since only calls of one kind are paired.
    name: &'a str,
    members: Members,
}

/// A choice that may keep some of the members from a site.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Guard {
    choice: NodeId,
    /// The part of the choice that holds the site. `None` if the site comes after a jump in it.
    arm: Option<NodeId>,
    /// Whether lanes that it keeps away may come to the site in a later trip.
    is_per_trip: bool,
}

struct Guarded<'a> {
    site: Site<'a>,
    guards: BTreeSet<Guard>,
}

/// What it means if a thread that has entered a function is absent from a meeting in it.
#[derive(Clone, Copy, PartialEq)]
enum Absence {
    /// That is a fault only if it comes to another.
    IsRecorded,
    /// It will come to another in the caller, where the record does not reach.
    IsFault,
}

struct Search<'a> {
    program: &'a Program<'a>,
    syntax: &'a Syntax,
    contents: &'a Contents<'a>,
    variations: &'a Variations<'a>,
}

pub fn run<'a>(analyses: &'a Analyses<'a>, fixed: &mut Fixed) {
    let (program, contents, variations) = (analyses.program, analyses.contents(), analyses.variations());
    let search = Search { program, syntax: program.syntax, contents, variations };
    let replaced: BTreeSet<_> = analyses.joins().iter().flat_map(|join| &join.replaced).collect();
    for function in contents.functions() {
        let calls = own_nodes(program.syntax, function).filter(|node| !replaced.contains(node));
        let sites: Vec<_> = calls.filter_map(|node| search.site(node, 0)).collect();
        let jumps: Vec<_> =
            own_nodes(program.syntax, function).filter(|&node| is_jump(program.syntax, node)).collect();
        let guarded: Vec<_> = sites
            .into_iter()
            .map(|site| Guarded { guards: search.guards(&site, function, &jumps), site })
            .collect();
        for own in &guarded {
            let may_pair = |other: &Guarded<'_>| search.may_pair(own, other) || search.may_pair(other, own);
            let absence = if search.may_pair_in_caller(own, function) {
                Absence::IsFault
            } else if own.guards.iter().any(|guard| guard.is_per_trip) || guarded.iter().any(may_pair) {
                Absence::IsRecorded
            } else {
                continue;
            };
            if search.record(&own.site, function, absence, fixed).is_none() {
                let message = "threads may come here in different branches or trips, and a macro or a template keeps the port from checking that";
                let advice = "write the call out, or move it to where the branches have joined";
                fixed.refuse(program, own.site.call, FindingId::HiddenByMacro, message, advice);
            }
        }
    }
}

impl<'a> Search<'a> {
    /// Whether threads that a guard keeps from the first call may come to the second in its place.
    fn may_pair(&self, first: &Guarded<'_>, second: &Guarded<'_>) -> bool {
        let (syntax, call) = (self.syntax, second.site.call);
        let leads_on = |guard: &Guard| {
            let is_in_one_loop = || {
                syntax
                    .ancestors(guard.choice)
                    .any(|outer| repeats(syntax, outer) && is_within(syntax, call, outer))
            };
            first.site.call < call || guard.arm.is_some() && is_in_one_loop()
        };
        // A barrier that only some warps pass is common. It does harm if the others store before their next one.
        let stores_between = |guard: &Guard| {
            let is_apart = |&node: &NodeId| guard.arm.is_none_or(|arm| !is_within(syntax, node, arm));
            let mut between = (guard.choice.0 + 1..call.0).map(NodeId).filter(is_apart);
            between.any(|node| self.contents.holds(node).store && !is_within(syntax, call, node))
        };
        let matters = |guard: &Guard| {
            first.site.members != Members::Block
                || !second.guards.is_subset(&first.guards)
                || stores_between(guard)
        };
        first.site.name == second.site.name
            && first.guards.difference(&second.guards).any(|guard| leads_on(guard) && matters(guard))
    }

    /// Whether threads that a guard keeps from a helper's meeting may come to it in another call of the helper.
    fn may_pair_in_caller(&self, own: &Guarded<'_>, helper: NodeId) -> bool {
        let (program, syntax) = (self.program, self.syntax);
        let has_own_mask = matches!(own.site.members, Members::Mask(mask) if syntax[mask].value.is_none());
        let names =
            syntax[helper].declaration.filter(|_| !has_own_mask).map_or(&[][..], |named| program.uses(named));
        let calls = names.iter().filter_map(|&name| program.context(name).1);
        let calls: Vec<_> = calls.filter(|&call| matches!(syntax[call].kind, Kind::Call { .. })).collect();
        let guard_tests = || own.guards.iter().flat_map(|guard| tests(syntax, guard.choice));
        let tested: BTreeSet<_> = guard_tests().flat_map(|test| program.inputs_of(test)).collect();
        let parameters = program.parameters(helper);
        let is_tested = |parameter: NodeId| {
            tested.iter().any(|&node| {
                syntax[node].kind == Kind::Name && syntax[node].declaration == syntax[parameter].declaration
            })
        };
        let deciding = |call: NodeId| {
            let passed = parameters.iter().rev().zip(syntax.arguments(call).iter().rev());
            passed
                .filter(|&(&parameter, _)| is_tested(parameter))
                .map(|(_, &argument)| argument)
                .collect::<Vec<_>>()
        };
        let spelled = |call: NodeId| {
            deciding(call).into_iter().map(|argument| program.spelling(argument)).collect::<Vec<_>>()
        };
        // A thread that has passed a bound in one trip stays absent in the next.
        let is_only_bound = !tested.iter().any(|&node| {
            matches!(&syntax[node].kind, Kind::Binary(operator) if matches!(operator.as_str(), "==" | "!=" | "&"))
        }) && !guard_tests().any(|test| program.comes_from_data(test));
        calls.iter().any(|&call| {
            let is_rival = |&other: &NodeId| {
                syntax.function_around(other) == syntax.function_around(call)
                    && spelled(other) != spelled(call)
            };
            calls.iter().any(is_rival) || !is_only_bound && self.changes_in_loop(call, deciding(call))
        })
    }

    fn site(&self, call: NodeId, depth: usize) -> Option<Site<'a>> {
        const DEEPEST_HELPER: usize = 8;
        let (program, syntax) = (self.program, self.syntax);
        if !matches!(syntax[call].kind, Kind::Call { .. }) || !self.contents.holds(call).meeting {
            return None;
        }
        let Some(kind) = meeting(program, call) else {
            let &[helper] = self.contents.bodies(call) else { return None };
            return (depth < DEEPEST_HELPER).then(|| self.site_in_helper(call, helper, depth))?;
        };
        let name = program.callee_name(call);
        let members = match kind {
            Meeting::Barrier if operand_types(syntax, call).any(|ty| ty.ends_with("thread_group")) => {
                return None;
            }
            Meeting::Barrier => return Some(Site { call, name: "__syncthreads", members: Members::Block }),
            _ if name == "wp_syncwarp"
                && syntax.arguments(call).iter().all(|&mask| syntax[mask].span.is_none()) =>
            {
                Members::Tile(32)
            }
            _ if name == "wp_syncwarp" || name.starts_with("wp_") && name.ends_with("_sync") => {
                Members::Mask(*syntax.arguments(call).first()?)
            }
            _ => Members::Tile(operand_types(syntax, call).find_map(tile_size)?),
        };
        Some(Site { call, name, members })
    }

    /// The first meeting that every call of a helper comes to.
    fn site_in_helper(&self, call: NodeId, helper: NodeId, depth: usize) -> Option<Site<'a>> {
        let syntax = self.syntax;
        let first_return = own_nodes(syntax, helper)
            .find(|&node| syntax[node].kind == Kind::Return && !self.is_certain(node, helper));
        let certain = own_nodes(syntax, helper).filter(|&node| first_return.is_none_or(|exit| node < exit));
        let inner = certain
            .filter_map(|node| self.site(node, depth + 1))
            .find(|site| self.is_certain(site.call, helper))?;
        let members = match inner.members {
            Members::Mask(mask) if syntax[mask].value.is_none() => {
                let parameters = self.program.parameters(helper);
                let named = syntax[syntax.stripped(mask)].declaration;
                let from_end =
                    parameters.iter().rev().position(|&parameter| syntax[parameter].declaration == named)?;
                Members::Mask(*syntax.arguments(call).iter().rev().nth(from_end)?)
            }
            members => members,
        };
        Some(Site { call, members, ..inner })
    }

    fn is_certain(&self, node: NodeId, function: NodeId) -> bool {
        self.syntax[self.outermost_unconditional(node)].parent == self.syntax.body(function)
    }

    /// The largest statement or expression that cannot run without running the node.
    ///
    /// A `for` loop that all threads make alike counts as running, so that a record leaves a tree of shuffles whole.
    fn outermost_unconditional(&self, node: NodeId) -> NodeId {
        let syntax = self.syntax;
        let (mut inner, mut found) = (node, node);
        for outer in syntax.ancestors(node).take_while(|&outer| !is_function(syntax, outer)) {
            let choices = tests(syntax, outer);
            let has_jump = || syntax.descendants(outer).any(|part| is_jump(syntax, part) && part < node);
            let runs = match syntax[outer].kind {
                Kind::Block => {
                    syntax[outer]
                        .parent
                        .is_some_and(|above| matches!(syntax[above].kind, Kind::For | Kind::Do))
                        && !has_jump()
                }
                Kind::For => self.variations.of_choice(outer) == Variation::None && !choices.contains(&inner),
                Kind::Do => !repeats(syntax, outer),
                Kind::While | Kind::Case | Kind::Label => false,
                _ => choices.is_empty() || choices.contains(&inner),
            };
            if !runs {
                break;
            }
            inner = outer;
            if syntax[outer].kind != Kind::Block {
                found = outer;
            }
        }
        found
    }

    fn guards(&self, site: &Site<'_>, function: NodeId, jumps: &[NodeId]) -> BTreeSet<Guard> {
        let syntax = self.syntax;
        let agreed = if site.members == Members::Block { Variation::None } else { Variation::Warps };
        let splits = |choice: NodeId| self.variations.of_choice(choice) > agreed;
        let mut guards = BTreeSet::new();
        let mut arm = site.call;
        for choice in syntax.ancestors(site.call).take_while(|&outer| outer != function) {
            if splits(choice) && (is_loop(syntax, choice) || !tests(syntax, choice).contains(&arm)) {
                let case = || {
                    (choice.0..site.call.0).rev().map(NodeId).find(|&case| syntax[case].kind == Kind::Case)
                };
                let part = (syntax[choice].kind == Kind::Switch).then(case).flatten().unwrap_or(arm);
                guards.insert(Guard {
                    choice,
                    arm: Some(part),
                    is_per_trip: self.changes_between_trips(choice),
                });
            }
            arm = choice;
        }
        for &jump in jumps.iter().filter(|&&jump| jump < site.call) {
            let is_local = matches!(syntax[jump].kind, Kind::Break | Kind::Continue);
            let left = jump_target(syntax, jump).filter(|_| is_local).unwrap_or(function);
            let choices = syntax.ancestors(jump).take_while(|&outer| !is_within(syntax, site.call, outer));
            for choice in choices.filter(|&choice| is_within(syntax, site.call, left) && splits(choice)) {
                let comes_back = match syntax[jump].kind {
                    Kind::Return => false,
                    Kind::Break => {
                        syntax.ancestors(left).any(|outer| outer > function && repeats(syntax, outer))
                    }
                    _ => true,
                };
                guards.insert(Guard {
                    choice,
                    arm: None,
                    is_per_trip: comes_back && self.changes_between_trips(choice),
                });
            }
        }
        guards
    }

    /// Whether a choice is in a loop, and may fall differently in two of its trips.
    fn changes_between_trips(&self, choice: NodeId) -> bool {
        self.changes_in_loop(choice, tests(self.syntax, choice))
    }

    /// Whether some expressions of a node may have other values in another trip of a loop around it.
    fn changes_in_loop(&self, node: NodeId, expressions: Vec<NodeId>) -> bool {
        let (program, syntax) = (self.program, self.syntax);
        let around = syntax.ancestors(node).take_while(|&outer| !is_function(syntax, outer));
        let Some(cycle) = around.filter(|&outer| repeats(syntax, outer)).last() else { return false };
        let changes = |node: NodeId| match &syntax[node].kind {
            Kind::Subscript => true,
            Kind::Unary(operator) => operator == "*",
            Kind::Call { .. } => {
                !program.callee_name(node).starts_with("__get_") && program.callee_name(node) != "thread_rank"
            }
            Kind::Name => syntax[node].declaration.is_some_and(|variable| {
                let is_inside = |&other: &NodeId| is_within(syntax, other, cycle);
                syntax[variable].definition.iter().any(is_inside)
                    || program.uses(variable).iter().any(|other| {
                        syntax[variable].is_users
                            && is_inside(other)
                            && program.access(*other) != Access::Read
                    })
            }),
            _ => false,
        };
        expressions.into_iter().flat_map(|expression| syntax.descendants(expression)).any(changes)
    }

    fn record(&self, site: &Site<'_>, function: NodeId, absence: Absence, fixed: &mut Fixed) -> Option<()> {
        let (program, syntax) = (self.program, self.syntax);
        let body = Token::first_of(program, syntax.body(function)?)?;
        let anchor = self.outermost_unconditional(site.call);
        let (variable, option) = match (absence, site.members) {
            (Absence::IsFault, _) => ("wp_all_due", ", true"),
            (_, Members::Block) => ("wp_block", ""),
            _ => ("wp_warps", ""),
        };
        let declaration = Repair::insert(
            body.expect("{")?.end,
            format!(" wp_meetings {variable}(__FILE__, __LINE__{option});"),
        );
        // Unlike a wrap, these go around another fix's helper that has the same bytes.
        let around = |node: NodeId, before: String| {
            let Span { range, .. } = exact_span(program, node)
                .filter(|span| span.file == body.file && is_within(syntax, node, function))?;
            Some(vec![Repair::insert(range.start, before), Repair::insert(range.end, ")")])
        };
        let ahead = |note: String| {
            let repair = self.before(body, anchor, &format!("{variable}.{note}"));
            repair.map(|repair| vec![repair]).or_else(|| around(site.call, format!("({variable}.{note}, ")))
        };
        let repairs = match site.members {
            Members::Block => ahead("of_block()".to_owned()),
            Members::Tile(size) => ahead(format!("of_tile({})", self.tile_before(site.call, size, anchor))),
            Members::Mask(mask) => {
                match self.mask_before(mask, anchor).and_then(|lanes| ahead(format!("of_lanes({lanes})"))) {
                    Some(repairs) => Some(repairs),
                    None if self.is_voted_within(mask, anchor) => return Some(()),
                    None => around(mask, format!("{variable}.of_lanes(")),
                }
            }
        };
        let in_function = repairs.map(|repairs| (body.file, repairs));
        let (file, repairs) = in_function.or_else(|| self.in_macro(site, variable))?;
        super::add(fixed, file, repairs);
        super::add(fixed, body.file, [declaration]);
        Some(())
    }

    /// Puts the check into the macro that makes the call. In a function without the variable, its name means one that does nothing.
    fn in_macro(&self, site: &Site<'_>, variable: &str) -> Option<(FileId, Vec<Repair>)> {
        let (program, syntax) = (self.program, self.syntax);
        let first = Token::first_of(program, site.call).filter(|first| first.is_in_macro())?;
        let name = Token::name_of(program, syntax.stripped(*syntax[site.call].children.first()?))?;
        let open = Some(name.next()).filter(|open| name.is_beside(first) && open.word() == "(")?;
        let close = open.closing()?;
        let around = |start: Token<'_>, before: String, end: usize| {
            Some((first.file, vec![start.prefixed(&before), Repair::insert(end, ")")]))
        };
        // The macro's other uses may pass another mask or tile, so the check takes the call's own words where it can.
        let note = match site.members {
            Members::Mask(mask) if syntax.arguments(site.call).first() == Some(&mask) => {
                let end =
                    open.next().find(",").filter(|comma| comma.start() < close.start()).unwrap_or(close);
                return around(open.next(), format!("{variable}.of_lanes("), end.previous().end());
            }
            Members::Mask(mask) if !is_within(syntax, mask, site.call) => {
                format!("of_lanes({:#x})", syntax[mask].value? as u32)
            }
            Members::Mask(_) => return None,
            Members::Tile(_) if first.is_parameter() && first.next().word() == "." => {
                format!("of_tile({})", first.word())
            }
            Members::Tile(size) => format!("of_tile({size})"),
            Members::Block => "of_block()".to_owned(),
        };
        around(first, format!("({variable}.{note}, "), close.end())
    }

    /// Makes a call before a statement or an expression of the function that starts at `body`.
    fn before(&self, body: Token<'_>, anchor: NodeId, call: &str) -> Option<Repair> {
        let syntax = self.syntax;
        let (extent, parent) = (body.extent(anchor)?, syntax[anchor].parent?);
        let is_branch =
            matches!(syntax[parent].kind, Kind::If | Kind::For | Kind::RangeFor | Kind::While | Kind::Do)
                && !tests(syntax, parent).contains(&anchor);
        Some(match syntax[parent].kind {
            Kind::Block | Kind::Case | Kind::Label => Repair::insert(extent.start, format!("{call}; ")),
            _ if is_branch => Repair::wrap(extent, format!("{{ {call}; "), " }"),
            _ if body.is_in_macro() || matches!(syntax[anchor].kind, Kind::Declarations | Kind::Variable) => {
                return None;
            }
            _ => Repair::wrap(syntax[anchor].span.clone()?.range, format!("({call}, "), ")"),
        })
    }

    /// How to spell a tile before a statement that uses it. The instances of a template may have tiles of several sizes.
    fn tile_before(&self, call: NodeId, size: u32, statement: NodeId) -> String {
        let syntax = self.syntax;
        let is_tile = |&name: &NodeId| {
            let ty = syntax.type_of(name);
            syntax[name].kind == Kind::Name
                && matches!(ty.kind, TypeKind::Record { .. })
                && ty.name.split('<').next().is_some_and(|class| class.ends_with("thread_block_tile"))
                && tile_size(&ty.name) == Some(size)
                && syntax[name]
                    .declaration
                    .and_then(|it| syntax[it].definition)
                    .is_some_and(|it| it < statement)
        };
        let named =
            syntax.descendants(call).find(is_tile).filter(|_| self.program.instance_around(call).is_some());
        named.map_or(size.to_string(), |name| syntax.name(name).to_owned())
    }

    /// Whether a mask comes from the lanes that run a statement, so that none of them can be absent in it.
    fn is_voted_within(&self, mask: NodeId, statement: NodeId) -> bool {
        let syntax = self.syntax;
        // The use of a macro counts as one statement.
        let is_near = |node: NodeId| {
            is_within(syntax, node, statement)
                || syntax[node].origin == Origin::MacroBody && syntax[node].span == syntax[mask].span
        };
        let is_vote = |node: NodeId| {
            (meeting(self.program, node).is_some() || syntax.name(node) == "wp_activemask") && is_near(node)
        };
        self.program.inputs_of(mask).any(is_vote)
    }

    /// How to spell a mask before a statement that uses it.
    fn mask_before(&self, mask: NodeId, statement: NodeId) -> Option<String> {
        let (program, syntax) = (self.program, self.syntax);
        // The instances of a template share one text.
        let is_in_all_instances = |&lanes: &i64| {
            let is_twin = |&other: &NodeId| {
                syntax[other].span == syntax[mask].span
                    && syntax[other].ty == syntax[mask].ty
                    && syntax[other].starts_at == syntax[mask].starts_at
            };
            lanes == 0xffff_ffff
                || program.instance_around(mask).is_none()
                || program
                    .device_nodes()
                    .iter()
                    .copied()
                    .filter(is_twin)
                    .all(|twin| syntax[twin].value == Some(lanes))
        };
        if let Some(lanes) = syntax[mask].value.filter(is_in_all_instances) {
            return Some(format!("{:#x}", lanes as u32));
        }
        let name = syntax.stripped(mask);
        let variable = syntax[name].declaration.filter(|_| syntax[name].kind == Kind::Name)?;
        let is_changed =
            |&other: &NodeId| is_within(syntax, other, statement) && program.access(other) != Access::Read;
        let is_ready =
            syntax[variable].definition? < statement && !program.uses(variable).iter().any(is_changed);
        is_ready.then(|| syntax[variable].name.clone())
    }
}

fn is_jump(syntax: &Syntax, node: NodeId) -> bool {
    matches!(syntax[node].kind, Kind::Return | Kind::Break | Kind::Continue | Kind::Goto)
}

/// The lanes in a cooperative group's tile or in one of CUB's logical warps, from the name of its type.
fn tile_size(ty: &str) -> Option<u32> {
    let (_, arguments) = ty
        .split_once("thread_block_tile<")
        .or_else(|| ty.split_once("::WarpReduce<"))
        .or_else(|| ty.split_once("::WarpScan<"))?;
    let mut words = arguments.split(|character: char| !character.is_alphanumeric() && character != '_');
    let size = words.find_map(|word| word.trim_end_matches('U').parse::<u32>().ok());
    size.or(ty.contains("::Warp").then_some(32)).filter(|size| size.is_power_of_two() && *size <= 32)
}
