//! Pads the rows of a tile in shared memory whose columns fall into few LDS banks.
//!
//! ```text
//! __shared__ float tile[32][32];          __shared__ float tile[32][32 + 1];
//! ```
//!
//! Padding moves every element, so the tile must only ever be used as `tile[i][j]`, with `j` inside its row.

use crate::verdict::{Verdict, for_each_kernel};
use crate::{Cost, Pass, Unit};
use std::collections::BTreeSet;
use waveport_facts::device::{BlockShape, Claim, Domain, Indices, Interval, Reach, Thread};
use waveport_facts::host::{Access, Shape, Size, Sizer, integer_argument};
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeKind};
use waveport_ir::{Assumption, Edit, Group, Lowered, Target};

pub(crate) const PASS: Pass = Pass::new("bank-conflicts", run, Cost { grows_lds: true, ..Cost::SAVING });

/// The shared memory that every target has, since one HIP text serves them all.
const LDS_BYTES: u64 = 64 * 1024;
const BANK_BYTES: u64 = 4;
/// Fewer addresses in one bank are left alone.
const NOTABLE_WAYS: u64 = 4;
const ASSUMED_TRIPS: u64 = 8;

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    let banks: BTreeSet<u64> =
        unit.targets.iter().map(|&target| if target == Target::Gfx950 { 64 } else { 32 }).collect();
    for_each_kernel(unit, group, PASS.name, |program, family| pad_tiles(program, family, &banks))
}

/// A shared array in the launches that have the same template arguments.
struct Tile<'p> {
    program: &'p Program<'p>,
    family: &'p Family,
    definition: NodeId,
    axes: Vec<Axis>,
    element_bytes: u64,
    /// Each use as `tile[i][j]`. `Err` holds any other use.
    uses: Vec<Result<Element, NodeId>>,
    launches: &'p [NodeId],
    indices: Indices<'p>,
    samples: Indices<'p>,
}

/// One pair of brackets in a tile's declaration.
struct Axis {
    expression: NodeId,
    length: u64,
}

struct Element {
    place: NodeId,
    indices: Vec<NodeId>,
}

/// The most addresses that one bank has to serve, and the use that has them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Worst {
    ways: u64,
    place: Option<NodeId>,
}

/// How often the LDS must serve a block's first wavefront again.
#[derive(Clone, Copy, Default)]
struct Conflicts {
    /// Summed over the uses, with those in loops counted more.
    cycles: u64,
    worst: Worst,
}

fn pad_tiles(program: &Program<'_>, family: &Family, banks: &BTreeSet<u64>) -> Result<Verdict, Obstacle> {
    let syntax = program.syntax;
    let is_tile = |&node: &NodeId| {
        syntax[node].kind == Kind::Variable
            && syntax[node].declaration.is_some_and(|declaration| syntax[declaration].space == Space::Shared)
    };
    let tiles: Vec<_> = syntax.descendants(family.definition).filter(is_tile).collect();
    // Of several instances the last is judged, and the padding is for it alone.
    let arguments = family
        .launches
        .iter()
        .map(|&launch| program.template_arguments(launch))
        .next_back()
        .unwrap_or_default();
    let numbers = |all: &[&str]| all.iter().map(|argument| integer_argument(argument)).collect::<Vec<_>>();
    let launches: Vec<_> = family
        .launches
        .iter()
        .copied()
        .filter(|&launch| numbers(&program.template_arguments(launch)) == numbers(&arguments))
        .collect();
    let parameters = program.template_parameters(family).into_iter().zip(numbers(&arguments));
    let values: Vec<_> =
        parameters.filter_map(|(parameter, value)| Some((syntax[parameter].declaration?, value?))).collect();
    let (mut verdict, mut added_bytes) = (Verdict::default(), 0);
    for tile in
        tiles.into_iter().filter_map(|variable| Tile::read(program, family, variable, &launches, &values))
    {
        let judge = |padding| banks.iter().map(|&banks| tile.conflicts(padding, banks)).collect::<Vec<_>>();
        let worst = |all: &[Conflicts]| all.iter().map(|conflicts| conflicts.worst).max().unwrap_or_default();
        let total = |all: &[Conflicts]| all.iter().map(|conflicts| conflicts.cycles).sum::<u64>();
        let (before, name) = (judge(0), syntax.name(tile.definition));
        let Worst { ways: ways @ NOTABLE_WAYS.., place: Some(place) } = worst(&before) else { continue };
        let paddings = (1..=4)
            .map(|words| words * (BANK_BYTES / tile.element_bytes).max(1))
            .filter(|_| tile.axes.len() > 1);
        let helps = |(_, after): &(u64, Vec<Conflicts>)| {
            4 * total(after) <= 3 * total(&before)
                && after.iter().zip(&before).all(|(a, b)| a.cycles <= b.cycles)
        };
        let padded = match paddings
            .map(|padding| (padding, judge(padding)))
            .filter(helps)
            .min_by_key(|(_, after)| total(after))
        {
            Some((padding, after)) => {
                tile.pad(padding, &values, &mut added_bytes).map(|edits| (edits, padding, worst(&after).ways))
            }
            None if tile.axes.len() == 1 => Err("it has no rows to pad".to_owned()),
            None => Err("no padding helps enough".to_owned()),
        };
        let place = program.spelling(place);
        verdict = verdict.and(match padded {
            Ok((edits, padding, left)) => {
                let gain = format!("a bank serves at most {left} where `{place}` had {ways} addresses");
                let what = format!("has {padding} more in each row of `{name}`, so that {gain}");
                Verdict::did(edits, what)
                    .assuming(knows_launches(program, family).then_some(Assumption::KnownBlockShapes))
            }
            Err(cause) => {
                Verdict::could_not(format!("has {ways} addresses in one LDS bank at `{place}`, but {cause}"))
            }
        });
    }
    Ok(verdict)
}

/// Whether this build shows every launch. If it does not, a padding has to be proved for any block.
fn knows_launches(program: &Program<'_>, family: &Family) -> bool {
    program.all_launches(family).is_ok_and(|all| all.iter().all(|launch| family.launches.contains(launch)))
}

impl<'p> Tile<'p> {
    fn read(
        program: &'p Program<'p>,
        family: &'p Family,
        definition: NodeId,
        launches: &'p [NodeId],
        values: &'p [(DeclarationId, i64)],
    ) -> Option<Self> {
        let syntax = program.syntax;
        let [indices, samples] = [Claim::ThisBuild, Claim::Sample]
            .map(|claim| Indices::new(program, claim).given(values.iter().copied()));
        let (mut element, mut rank) = (syntax.type_of(definition), 0);
        while let TypeKind::Array(inner, _) = element.kind {
            (element, rank) = (&syntax[inner], rank + 1);
        }
        let name = syntax[definition].spelled_at?;
        let mut bounds: Vec<_> = syntax[definition]
            .children
            .iter()
            .copied()
            .filter(|&child| program.place(child) > Some(name))
            .collect();
        bounds.sort_by_key(|&bound| program.place(bound));
        let value = |bound: NodeId| {
            let length = u64::try_from(indices.range(bound, Thread::ANY).known()?).ok()?;
            (1..=LDS_BYTES).contains(&length).then_some(Axis { expression: bound, length })
        };
        let axes = bounds
            .into_iter()
            .map(value)
            .collect::<Option<Vec<_>>>()
            .filter(|axes| axes.len() == rank && (1..=3).contains(&rank))?;
        let argument = |&launch: &NodeId| {
            let index: usize = element
                .name
                .trim_start_matches("volatile ")
                .strip_prefix("type-parameter-0-")?
                .parse()
                .ok()?;
            match *program.template_arguments(launch).get(index)? {
                "float" | "int" | "unsigned int" => Some(4),
                "double" | "long" | "unsigned long" | "long long" | "unsigned long long" => Some(8),
                _ => None,
            }
        };
        let element_bytes = element
            .bytes
            .or_else(|| launches.iter().map(argument).collect::<Option<Vec<_>>>()?.into_iter().max());
        let subscripted = |&name: &NodeId| {
            let (mut object, mut indices) = (name, Vec::new());
            for _ in 0..rank {
                let (inner, parent) = program.context(object);
                object = parent
                    .filter(|&holder| {
                        syntax[holder].kind == Kind::Subscript && syntax[holder].children[0] == inner
                    })
                    .ok_or(parent.unwrap_or(name))?;
                indices.push(syntax[object].children[1]);
            }
            Ok(Element { place: object, indices })
        };
        let uses = program.uses(syntax[definition].declaration?).iter().map(subscripted).collect();
        Some(Self {
            program,
            family,
            definition,
            axes,
            element_bytes: element_bytes.filter(|bytes| (1..=16).contains(bytes))?,
            uses,
            launches,
            indices,
            samples,
        })
    }

    /// `None` unless every launch's block is known exactly.
    fn shapes(&self) -> Option<Vec<Shape>> {
        let shapes = self
            .launches
            .iter()
            .map(|&launch| self.program.shapes(self.family, launch, 1).ok())
            .collect::<Option<Vec<_>>>()?
            .concat();
        let is_exact = |shape: &Shape| {
            shape.iter().all(|size| !size.is_limit)
                && (1..=1024).contains(&shape.iter().fold(1_u32, |all, size| all.saturating_mul(size.value)))
        };
        (!shapes.is_empty() && shapes.iter().all(is_exact)).then_some(shapes)
    }

    /// The LDS serves as many lanes at once as fill its banks. Lanes that share a word count once.
    fn conflicts(&self, padding: u64, banks: u64) -> Conflicts {
        let syntax = self.program.syntax;
        let block = self.shapes().map_or([32.min(self.axes[0].length.max(16) as u32), 4, 1], |shapes| {
            shapes[0].clone().map(|size| size.value)
        });
        let words = self.element_bytes.div_ceil(BANK_BYTES);
        let mut conflicts = Conflicts::default();
        for Element { place, indices } in self.uses.iter().flatten() {
            let first_word = |thread: Thread| {
                let mut element = 0_i64;
                for (count, (&index, axis)) in indices.iter().zip(&self.axes).enumerate() {
                    let length = axis.length + if count + 1 == indices.len() { padding } else { 0 };
                    element = element
                        .checked_mul(length as i64)?
                        .checked_add(self.samples.range(index, thread).known()?)?;
                }
                Some(element.checked_mul(self.element_bytes as i64)?.div_euclid(BANK_BYTES as i64))
            };
            let lanes = BlockShape::exactly(block)
                .threads()
                .take((banks / words) as usize)
                .filter(|&thread| self.indices.may_reach(*place, thread));
            let Some(firsts) = lanes.map(first_word).collect::<Option<BTreeSet<_>>>() else { continue };
            let mut loads = vec![0; banks as usize];
            for word in firsts.into_iter().flat_map(|first| first..first + words as i64) {
                loads[word.rem_euclid(banks as i64) as usize] += 1;
            }
            let ways = loads.into_iter().max().unwrap_or(0);
            let loops = syntax
                .ancestors(*place)
                .filter(|&outer| matches!(syntax[outer].kind, Kind::For | Kind::While | Kind::Do))
                .count();
            conflicts.cycles += ways * ASSUMED_TRIPS.pow(loops.min(4) as u32);
            if ways > conflicts.worst.ways {
                conflicts.worst = Worst { ways, place: Some(*place) };
            }
        }
        conflicts
    }

    fn pad(
        &self,
        padding: u64,
        values: &[(DeclarationId, i64)],
        added_bytes: &mut u64,
    ) -> Result<Vec<(waveport_ir::FileId, Edit)>, Obstacle> {
        let (program, syntax) = (self.program, self.program.syntax);
        let reach = program.reach(self.family);
        self.check_layout_is_private()?;
        self.indices.constants.take();
        let shapes = self.check_columns()?;
        let rows: u64 = self.axes.iter().rev().skip(1).map(|axis| axis.length).product();
        let added = *added_bytes + rows * padding * self.element_bytes;
        self.check_room(&reach, added, values)?;

        // The proof is for this build and this instance, so others keep their rows.
        let sizer = Sizer::new(program, self.family);
        let mut assumed: Vec<Size> = shapes.concat();
        for &constant in self.indices.constants.borrow().iter() {
            assumed.extend(sizer.refuel().varying_parts(constant)?);
        }
        let named = |size: &Size| format!("{} == {}", size.grouped().text, size.value);
        let mut tests: BTreeSet<_> = assumed.iter().filter(|size| size.varies).map(named).collect();
        tests.extend(
            values
                .iter()
                .filter(|&&(parameter, _)| !syntax[parameter].name.is_empty())
                .map(|&(parameter, value)| format!("{} == {value}", syntax[parameter].name)),
        );
        let extra = if tests.is_empty() {
            padding.to_string()
        } else {
            format!("({} ? {padding} : 0)", Vec::from_iter(tests).join(" && "))
        };

        let row = self.axes.last().and_then(|axis| syntax[axis.expression].span.clone()).filter(|span| {
            let token = |at, step: isize| {
                program
                    .text
                    .token(span.file, program.text.index_at((span.file, at)).wrapping_add_signed(step))
            };
            program.plain_token(self.definition).is_some()
                && (token(span.range.start, -1), token(span.range.end, 0)) == ("[", "]")
        });
        let row = row.ok_or("it is declared by a macro")?;
        let needs_brackets = program.text_varies(&row)
            || program.text.may_have_token(&row, &["<", ">", "&", "|", "^", "?", "="]);
        *added_bytes = added;
        let opening = needs_brackets.then(|| Edit::insert(row.range.start, "("));
        let closing =
            Edit::insert(row.range.end, format!("{} + {extra}", if needs_brackets { ")" } else { "" }));
        Ok(opening.into_iter().chain([closing]).map(|edit| (row.file, edit)).collect())
    }

    fn check_layout_is_private(&self) -> Result<(), Obstacle> {
        let (program, syntax) = (self.program, self.program.syntax);
        let is_atomic = |address: NodeId| {
            program
                .context(address)
                .1
                .and_then(|parent| program.library_callee(parent))
                .is_some_and(|callee| callee.starts_with("atomic"))
        };
        let exposure = self.uses.iter().find_map(|mention| match *mention {
            Err(place) => Some(place),
            Ok(Element { place: element, .. }) => match program.access(element) {
                Access::Addressed(address) if !is_atomic(address) => Some(address),
                Access::Escapes => syntax[element].parent,
                _ => None,
            },
        });
        if let Some(place) = exposure {
            return Err(format!("`{}` may depend on its layout", program.spelling(place)));
        }
        let span = syntax[self.family.definition].span.as_ref();
        if program.has_unseen_use(syntax.name(self.definition), span)
            || program.statements_vary(self.family.definition)
        {
            return Err("another build may use it otherwise".to_owned());
        }
        program.check_one_body(self.family).map_err(|cause| format!("the kernel {cause}"))
    }

    /// Fails unless every last index stays inside its row. Gives the blocks that this holds for.
    fn check_columns(&self) -> Result<Vec<Shape>, Obstacle> {
        let (program, syntax) = (self.program, self.program.syntax);
        let shapes = self.shapes().ok_or("the shape of its blocks is not known")?;
        let jumps = syntax
            .descendants(self.family.definition)
            .any(|node| matches!(syntax[node].kind, Kind::Goto | Kind::Switch));
        let (rows, columns) = (self.axes[0].length, self.axes[self.axes.len() - 1].length);
        let blocks: BTreeSet<_> = shapes.iter().map(|shape| shape.clone().map(|size| size.value)).collect();
        let is_closed = knows_launches(program, self.family);
        for Element { place, indices } in self.uses.iter().flatten() {
            let column = indices[indices.len() - 1];
            let is_inside = |thread| {
                let Interval { least, most } = self.indices.range(column, thread);
                least >= 0 && most < columns as i64
            };
            let is_safe = |thread| is_inside(thread) || !jumps && !self.indices.may_reach(*place, thread);
            if !blocks.iter().all(|&block| BlockShape::exactly(block).threads().all(is_safe)) {
                return Err(format!("`{}` may run past its row", program.spelling(*place)));
            }
            // A launch that is not seen may have a larger block. An index that also picks rows would leave the tile,
            // provided that nothing keeps the thread from that use.
            let far = Thread { index: [Some(1023); 3], block: BlockShape::exactly([1024; 3]), lane: None };
            let picks_rows = self.uses.iter().flatten().any(|Element { place: other, indices }| {
                let is_alike = |index: [usize; 3]| {
                    let thread = Thread { index: index.map(Some), ..far };
                    self.indices.range(indices[0], thread) == self.indices.range(column, thread)
                };
                program.spelling(indices[0]) == program.spelling(column)
                    && [[1023, 0, 0], [0, 1023, 0], [0, 0, 1023]].into_iter().all(is_alike)
                    && self.runs_with(*other, *place)
            });
            let suits_any_block = || picks_rows && rows <= columns || is_inside(Thread::ANY);
            if !is_closed && !suits_any_block() {
                return Err(format!(
                    "`{}` may run past its row in a launch that is not known",
                    program.spelling(*place)
                ));
            }
        }
        Ok(shapes)
    }

    /// Whether a thread that comes to `place` is sure to come to `other` too, whatever the kernel is given.
    fn runs_with(&self, other: NodeId, place: NodeId) -> bool {
        let syntax = self.program.syntax;
        let may_part_them = |node: NodeId| match syntax[node].kind {
            Kind::Return => node > other.min(place),
            ref kind => matches!(kind, Kind::Break | Kind::Continue | Kind::Goto | Kind::Switch),
        };
        let is_sure = |(child, parent): (NodeId, NodeId)| match &syntax[parent].kind {
            Kind::For => syntax[parent].children.last() == Some(&child) && self.indices.makes_a_trip(parent),
            Kind::Binary(operator) => operator != "&&" && operator != "||",
            Kind::Block | Kind::Declarations | Kind::Variable | Kind::Call { .. } | Kind::Subscript => true,
            kind => matches!(
                kind,
                Kind::Implicit | Kind::Parentheses | Kind::Cast | Kind::Unary(_) | Kind::Member
            ),
        };
        let is_apart = |child: NodeId| syntax.ancestors(place).all(|outer| outer != child);
        let path = std::iter::once(other).chain(syntax.ancestors(other)).zip(syntax.ancestors(other));
        other == place
            || !syntax.descendants(self.family.definition).any(may_part_them)
                && path.take_while(|&(child, _)| is_apart(child)).all(is_sure)
    }

    /// Fails unless all the kernel's shared memory still fits.
    fn check_room(
        &self,
        reach: &Reach,
        added_bytes: u64,
        values: &'p [(DeclarationId, i64)],
    ) -> Result<(), Obstacle> {
        const ALIGNMENT: u64 = 16;
        let (program, syntax) = (self.program, self.program.syntax);
        let unknown = || "it is not known how much shared memory the kernel has".to_owned();
        let used = reach
            .nodes
            .iter()
            .filter_map(|&node| syntax[node].declaration)
            .filter(|&variable| syntax[variable].space == Space::Shared);
        let mut sizes = std::collections::BTreeMap::new();
        for variable in used {
            let definition = syntax[variable].definition;
            let written = || {
                Tile::read(program, self.family, definition?, self.launches, values)
                    .map(|tile| tile.axes.iter().fold(tile.element_bytes, |all, axis| all * axis.length))
            };
            let is_dynamic = definition.is_none() && program.all_launches(self.family).is_ok();
            let bytes = syntax[syntax[variable].ty]
                .bytes
                .or_else(written)
                .or(is_dynamic.then_some(0))
                .ok_or_else(unknown)?;
            let size = sizes
                .entry(program.declaring(variable).first().map(|&node| syntax[node].spelled_at))
                .or_insert(0);
            *size = bytes.next_multiple_of(ALIGNMENT).max(*size);
        }
        let dynamic = |&launch: &NodeId| {
            let given = program.configuration(launch).get(2).filter(|&&bytes| syntax[bytes].span.is_some());
            let Some(&bytes) = given else { return Some(0) };
            let sizes = Sizer::new(program, self.family).refuel().integers(bytes).ok()?;
            sizes.iter().map(|size| u64::from(size.value)).max()
        };
        let dynamic = self
            .launches
            .iter()
            .map(dynamic)
            .collect::<Option<Vec<_>>>()
            .filter(|_| reach.opaque.is_none())
            .ok_or_else(unknown)?;
        let dynamic = dynamic.into_iter().max().unwrap_or(0);
        let own = sizes.values().sum::<u64>() + dynamic;
        // A launch with dynamic shared memory is refused beyond this, unless the program has asked for more.
        let unasked = Some(48 << 10).filter(|&most| dynamic > 0 && own <= most);
        if own + added_bytes <= unasked.unwrap_or(LDS_BYTES) {
            Ok(())
        } else {
            Err("padding would take more shared memory than there is".to_owned())
        }
    }
}
