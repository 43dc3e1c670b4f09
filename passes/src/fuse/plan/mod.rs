//! Decides whether some launches can run as one, how their blocks are laid out, and what the launch has to check.

mod buffers;
mod explain;
mod loops;
mod ownership;
mod ranges;

pub use loops::LoopText;
pub use ranges::{AXES, Check};

use super::member::Member;
use super::source::Source;
use super::{Refusal, refusal};
use ranges::{Argument, Ranges};
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::device::{Atom, Base, Polynomial};
use waveport_facts::host::Block;
use waveport_facts::text::words_in;
use waveport_ir::Cause;
use waveport_ir::syntax::{Kind, NodeId, Syntax, Type, TypeKind};

/// What a kernel may be given on every GPU, less room for the members' shapes.
const MOST_PARAMETER_BYTES: u64 = 4096;
const MOST_SHARED_BYTES: u64 = 48 * 1024;
const MOST_THREADS: u32 = 1024;

/// A parameter of the fused kernel.
pub struct Parameter {
    /// The number of the value that it is given.
    pub value: usize,
    pub name: String,
    /// The first member that takes the value, and its parameter.
    pub first: (usize, usize),
    /// The same for the one whose type it has.
    pub typed_as: (usize, usize),
    pub is_restricted: bool,
}

/// How a member's threads are found among those of the fused kernel.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// Each member has blocks of its own. Otherwise, each block does the work of every member.
    pub is_side_by_side: bool,
    pub grids_differ: bool,
    pub blocks_differ: bool,
}

/// What has to stand before a member in the fused kernel.
#[derive(Clone, Copy, PartialEq)]
pub enum Seam {
    Nothing,
    /// It may reuse shared memory that a slower thread still reads.
    Barrier,
    /// It may read memory as another type than it was written as, which the compiler must not take for other memory.
    Ordering,
}

pub struct Plan {
    pub parameters: Vec<Parameter>,
    pub layout: Layout,
    pub seams: Vec<Seam>,
    /// For each member, if their loops become one.
    pub loops: Vec<LoopText>,
    /// The threads in a block, if that is known.
    pub threads: Option<u32>,
    /// What the members must have in common, as the analysis assumed.
    pub assumptions: Vec<String>,
    pub check: Check,
    /// The buffers through which the members depend on one another, as the host names them.
    pub links: Vec<String>,
}

struct Planner<'a> {
    source: &'a Source<'a>,
    block: &'a Block,
    members: &'a [&'a Member<'a>],
    arguments: BTreeMap<usize, Argument>,
    is_reserved: &'a dyn Fn(&str) -> bool,
    check: Check,
}

/// The last member is the one that is blamed, since the others are known to fuse.
pub fn plan(
    source: &Source<'_>,
    block: &Block,
    members: &[&Member<'_>],
    is_for_nvidia: bool,
) -> Result<Plan, Refusal> {
    // A parameter must not hide anything that the launcher or the fused kernel names.
    let is_reserved = |name: &str| {
        let is_named = |member: &&Member<'_>| {
            let types = member.written.kernel.parameters.iter().map(|it| it.type_name.clone());
            let variables = member.behaviour.variables.keys().map(|it| waveport_ir::demangled(it));
            let mut texts = types.chain(variables).chain([member.name().to_owned()]);
            let suffix = name.strip_prefix(member.written.definition.name.trim_start_matches('_'));
            suffix.is_some_and(|it| it.starts_with("_body") || it.starts_with("_turn"))
                || texts.any(|text| words_in(text.as_bytes()).any(|it| it == name))
        };
        source.text.is_macro(name)
            || name.starts_with("wp_")
            || ["launch", "shape", "dim3", "size_t", "blockIdx", "threadIdx", "strcmp"].contains(&name)
            || name.starts_with("fused_")
            || members.iter().any(is_named)
    };
    let mut planner = Planner {
        source,
        block,
        members,
        arguments: BTreeMap::new(),
        is_reserved: &is_reserved,
        check: Check::default(),
    };
    let mut parameters = planner.parameters()?;
    let mut links = planner.links()?;
    let aliases = planner.possible_aliases();
    links.extend(aliases.iter().map(|base| (base.clone(), true)));
    let layout = planner.layout(links.is_empty())?;
    planner.require_apart(&aliases)?;
    if is_for_nvidia && !links.is_empty() {
        planner.refuse_cached_reads()?;
    }
    let is_punned = !links.is_empty() && planner.reads_as_other_types(&links);
    let is_quiet = members.iter().all(|it| !it.behaviour.cooperates && !it.behaviour.signals);
    for parameter in &mut parameters {
        // `__restrict__` lets an access move across a barrier, which only what no other thread touches can bear.
        let base = planner.base_of(parameter.value);
        let is_private = links.get(&base).map_or_else(|| !planner.is_written(&base), |&is_whole| is_whole);
        parameter.is_restricted = planner.arguments[&parameter.value].is_pointer
            && !links.is_empty()
            && !is_punned
            && !aliases.contains(&base)
            && (is_quiet || is_private);
    }
    let uses_shared = |member: &&Member<'_>| !member.behaviour.shared.is_empty();
    let seam = |(index, member): (usize, &&Member<'_>)| match () {
        _ if !layout.is_side_by_side && uses_shared(member) && members[..index].iter().any(uses_shared) => {
            Seam::Barrier
        }
        _ if is_punned && index > 0 => Seam::Ordering,
        _ => Seam::Nothing,
    };
    Ok(Plan {
        layout,
        seams: members.iter().enumerate().map(seam).collect(),
        loops: if is_quiet && !is_punned && !members.iter().any(uses_shared) {
            planner.shared_loop(&links)
        } else {
            Vec::new()
        },
        threads: planner.covering_block().map(|it| it.iter().product()),
        assumptions: planner.assumptions(&parameters),
        links: links.keys().map(|base| planner.buffer_name(base)).collect(),
        parameters,
        check: planner.check,
    })
}

impl<'a> Planner<'a> {
    fn ranges(&mut self, member: usize) -> Ranges<'_> {
        let launch = self.first_with_shape(member);
        let (arguments, is_reserved) = (&self.arguments, self.is_reserved);
        Ranges {
            check: &mut self.check,
            member: (member, self.members[member]),
            launch,
            arguments,
            is_reserved,
        }
    }

    fn has_same_block(&self, one: usize, other: usize) -> bool {
        let (one, other) = (self.members[one], self.members[other]);
        one.block == other.block && (one.block.is_some() || one.site.block == other.site.block)
    }

    fn has_same_grid(&self, one: usize, other: usize) -> bool {
        self.members[one].site.grid == self.members[other].site.grid
    }

    fn first_with_shape(&self, member: usize) -> usize {
        (0..member)
            .find(|&it| self.has_same_block(it, member) && self.has_same_grid(it, member))
            .unwrap_or(member)
    }

    /// The value of a polynomial, if the host code shows those of its arguments.
    fn evaluated(&self, polynomial: &Polynomial) -> Option<i64> {
        polynomial.terms().try_fold(0i64, |sum, (factors, coefficient)| {
            let product = factors.iter().try_fold(coefficient, |product, atom| match atom {
                Atom::Argument(field) => product.checked_mul(self.block.constant(field.value)?),
                _ => None,
            });
            sum.checked_add(product?)
        })
    }

    /// Each member and parameter that a value is passed for.
    fn takers(&self, value: usize) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        self.members.iter().enumerate().flat_map(move |(member, it)| {
            let arguments = it.site.arguments.iter().enumerate();
            arguments.filter(move |&(_, &it)| it == value).map(move |(index, _)| (member, index))
        })
    }

    fn parameter(&self, (member, index): (usize, usize)) -> NodeId {
        self.members[member].written.parameters[index]
    }

    fn parameter_type(&self, (member, index): (usize, usize)) -> &'a Type {
        self.source.module.syntax.type_of(self.members[member].written.typed[index])
    }

    fn parameters(&mut self) -> Result<Vec<Parameter>, Refusal> {
        let (module, syntax) = (self.source.module, &self.source.module.syntax);
        let values: indexmap::IndexSet<_> =
            self.members.iter().flat_map(|it| &it.site.arguments).copied().collect();
        let (mut parameters, mut bytes) = (Vec::new(), 32 * self.members.len() as u64);
        for value in values {
            let Some(first) = self.takers(value).next() else { continue };
            let pointee = |taker| match self.parameter_type(taker).kind {
                TypeKind::Pointer(to) | TypeKind::Array(to, _) => Some(&syntax[to]),
                _ => None,
            };
            let typed_as =
                self.takers(value).find(|&it| pointee(it).is_some_and(|it| !it.is_const)).unwrap_or(first);
            let ty = self.parameter_type(first);
            let integer = match (ty.kind, ty.bytes) {
                (TypeKind::Integer { signed }, Some(bytes @ ..=8)) => Some((bytes as u32 * 8, signed)),
                _ => None,
            };
            let is_pointer = pointee(first).is_some();
            bytes += if is_pointer { 8 } else { ty.bytes.unwrap_or(8).next_multiple_of(8) };
            // The host's name for it says more than one member's does.
            let launch = module[self.members[first.0].written.id].node;
            let given = launch
                .and_then(|it| syntax.arguments(it).get(first.1))
                .map_or("", |&it| variable_name(syntax, it));
            let is_name = |text: &&str| self.source.text.has_word(text) && !(self.is_reserved)(text);
            let wanted =
                [given, syntax.name(self.parameter(first))].into_iter().find(is_name).unwrap_or("value");
            let name = self.check.fresh_name(wanted, self.is_reserved);
            self.arguments.insert(value, Argument { name: name.clone(), integer, is_pointer });
            parameters.push(Parameter { value, name, first, typed_as, is_restricted: false });
        }
        match bytes <= MOST_PARAMETER_BYTES {
            true => Ok(parameters),
            false => Err(refusal(Cause::Limit, "one kernel's parameters could not hold all their arguments")),
        }
    }

    /// The block that holds every member's, if those are known.
    fn covering_block(&self) -> Option<[u32; 3]> {
        let mut blocks = self
            .members
            .iter()
            .map(|it| it.block.filter(|it| it.iter().all(|size| (1..=MOST_THREADS).contains(size))));
        blocks.try_fold([1; 3], |all, block| {
            block.map(|block| [0, 1, 2].map(|axis| all[axis].max(block[axis])))
        })
    }

    fn layout(&self, is_independent: bool) -> Result<Layout, Refusal> {
        let members = self.members;
        let grids_differ = (1..members.len()).any(|it| !self.has_same_grid(0, it));
        let blocks_differ = (1..members.len()).any(|it| !self.has_same_block(0, it));
        let can_move = members.iter().all(|it| !it.asked_indirectly.block_index);
        let layout = Layout {
            is_side_by_side: is_independent && grids_differ && can_move,
            grids_differ,
            blocks_differ,
        };
        let covering = self.covering_block();
        let threads = |block: [u32; 3]| block.iter().product::<u32>();
        if blocks_differ
            && covering.is_some_and(|all| {
                threads(all) > MOST_THREADS
                    || members.iter().any(|it| it.block.is_some_and(|it| threads(it) * 4 < threads(all)))
            })
        {
            return Err(refusal(Cause::Shape, "their blocks differ too much to share one"));
        }
        let shared: BTreeMap<_, _> = members
            .iter()
            .enumerate()
            .flat_map(|(index, it)| {
                it.behaviour.shared.iter().map(move |(symbol, &bytes)| ((index, symbol), bytes))
            })
            .collect();
        if shared.values().sum::<u64>() > MOST_SHARED_BYTES {
            return Err(refusal(Cause::Limit, "together they need too much shared memory"));
        }
        for (index, member) in members.iter().enumerate() {
            let (name, behaviour, asked) = (member.name(), &member.behaviour, member.asked_indirectly);
            let gets_idle_threads = blocks_differ && (covering.is_none() || covering != member.block);
            if grids_differ && asked.grid_size || blocks_differ && asked.block_size {
                return Err(refusal(
                    Cause::Shape,
                    format!("their shapes differ, and a function that `{name}` calls asks for its own"),
                ));
            }
            if gets_idle_threads && behaviour.cooperates {
                return Err(refusal(
                    Cause::Shape,
                    format!("their blocks differ, and the threads of `{name}` work together"),
                ));
            }
            if behaviour.cooperates_in_part && index + 1 < members.len() && !layout.is_side_by_side {
                let reason = format!(
                    "some threads of `{name}` may pass by a barrier or a warp operation, and would not have exited"
                );
                return Err(refusal(Cause::Cooperation, reason));
            }
        }
        Ok(layout)
    }

    /// NVIDIA's compiler takes what is read in these ways never to change during a kernel.
    fn refuse_cached_reads(&self) -> Result<(), Refusal> {
        let is_special = |word: &&str| {
            ["__ld", "__st", "LOAD_", "STORE_", "__restrict", "__asm"].iter().any(|it| word.starts_with(it))
                || *word == "asm"
        };
        for member in self.members {
            let pieces =
                member.written.reach.pieces.iter().filter(|&it| *it != member.written.definition.parameters);
            if let Some(word) =
                pieces.flat_map(|piece| words_in(self.source.original(piece))).find(is_special)
            {
                let reason = format!(
                    "`{}` uses `{word}`, and so might not see what the same kernel stored",
                    member.name()
                );
                return Err(refusal(Cause::NotUnderstood, reason));
            }
        }
        Ok(())
    }

    fn reads_as_other_types(&self, links: &BTreeMap<Base, bool>) -> bool {
        let syntax = &self.source.module.syntax;
        let plain = |name: &str| {
            ["const", "volatile", "__restrict", " "]
                .iter()
                .fold(name.replace("[]", "*"), |name, it| name.replace(it, ""))
        };
        let is_passed_as_two = |base: &Base| {
            let Base::Pointer(field) = base else { return false };
            let types = self.takers(field.value).map(|it| plain(&self.parameter_type(it).name));
            types.collect::<BTreeSet<_>>().len() > 1
        };
        let casts_a_pointer = |node: NodeId| {
            let is_indirect =
                matches!(syntax.type_of(node).kind, TypeKind::Pointer(_) | TypeKind::Reference(_));
            let is_reinterpreted = || {
                syntax[node].span.as_ref().is_some_and(|span| {
                    let text = self.source.text.bytes(span);
                    text.starts_with(b"reinterpret_cast")
                        || text.split(|&it| it == b')').next().is_some_and(|it| it.ends_with(b"&"))
                })
            };
            syntax[node].kind == Kind::Cast && (is_indirect || is_reinterpreted())
        };
        // Two widths on one buffer are no sign of it: a struct may be copied whole, and read by its fields.
        let code = self.members.iter().flat_map(|it| {
            let kernel = it.written.parameters.first().and_then(|&it| syntax[it].parent);
            it.written.reach.declarations.iter().copied().chain(kernel)
        });
        links.keys().any(is_passed_as_two) || code.flat_map(|it| syntax.descendants(it)).any(casts_a_pointer)
    }

    fn assumptions(&self, parameters: &[Parameter]) -> Vec<String> {
        let mut found = indexmap::IndexSet::new();
        for (index, member) in self.members.iter().enumerate() {
            found.extend(
                member.written.settings.iter().map(|(name, value)| format!("WP_EXPANDS_TO({name}, {value})")),
            );
            let launch = self.first_with_shape(index);
            let same_block = (0..index).find(|&it| self.has_same_block(it, index));
            let same_grid = (0..index).find(|&it| self.has_same_grid(it, index));
            if launch != index {
                found.insert(format!("launch[{index}].has_shape_of(launch[{launch}])"));
            } else {
                found.extend(same_block.map(|it| format!("launch[{index}].has_block(launch[{it}].block)")));
                found.extend(same_grid.map(|it| format!("launch[{index}].has_grid(launch[{it}].grid)")));
            }
            found.extend(member.block.map(|block| match block {
                [x, 1, 1] => format!("launch[{launch}].has_block({x})"),
                [x, y, z] => format!("launch[{launch}].has_block(dim3({x}, {y}, {z}))"),
            }));
            found.extend(member.is_one_block.then(|| format!("launch[{launch}].has_grid(1)")));
        }
        for Parameter { value, name, .. } in parameters {
            for (member, index) in self.takers(*value).skip(1) {
                let passes = format!("launch[{member}].passes({index}, {name}");
                // The padding of a struct may differ between two copies.
                match self.members[member].behaviour.fields.get(&index) {
                    Some(fields) if fields.iter().all(|it| it.1 != u64::MAX) => {
                        found.extend(
                            merged(fields)
                                .into_iter()
                                .map(|(start, end)| format!("{passes}, {start}, {end})")),
                        );
                    }
                    _ => drop(found.insert(passes + ")")),
                }
            }
        }
        found.into_iter().collect()
    }
}

/// Of the user's variable that an argument is, or is a copy of. Empty for anything else, such as a library's macro.
fn variable_name(syntax: &Syntax, argument: NodeId) -> &str {
    let node = syntax.stripped(argument);
    match (&syntax[node].kind, &syntax[node].children[..]) {
        (Kind::Call { arguments: 1 }, &[copied]) => variable_name(syntax, copied),
        (Kind::Name, _) | (Kind::Member, [])
            if syntax[node].declaration.is_some_and(|it| syntax[it].is_users) =>
        {
            syntax.name(node)
        }
        _ => "",
    }
}

fn merged(ranges: &BTreeSet<(u64, u64)>) -> Vec<(u64, u64)> {
    let mut merged: Vec<(u64, u64)> = Vec::new();
    for &(start, end) in ranges {
        match merged.last_mut() {
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ => merged.push((start, end)),
        }
    }
    merged
}
