//! What one launch of a kernel does: the memory that it touches, at which addresses and under which guards, and how
//! its threads work together.

use super::addresses::Evaluator;
use super::origins::{Origin, origins, place_in_struct};
use super::{Atom, Base, Control, Fit, Polynomial, divergence};
use crate::library::{Effect, GRID_SIZE, effect_in_flow};
use std::collections::{BTreeMap, BTreeSet};
use waveport_ir::flow::{BlockId, Class, Detail, Flow, Operation, ValueId};

/// Beyond these, the analysis and the check at the launch would take too long.
const MOST_BLOCKS: usize = 2000;
const MOST_ACCESSES: usize = 500;

/// What the host code says of a launch. The check at the launch confirms it.
pub struct Call<'a> {
    /// For each parameter, the number of the value that it is given.
    pub arguments: &'a [usize],
    pub block: Option<[u32; 3]>,
    pub is_one_block: bool,
}

/// An integer, provided that the conditions hold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value {
    pub polynomial: Polynomial,
    pub fits: BTreeSet<Fit>,
}

/// `slack >= 0`, provided that the conditions hold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Guard {
    pub slack: Polynomial,
    pub fits: BTreeSet<Fit>,
}

pub struct Induction {
    /// What each turn adds to the atom.
    pub step: Polynomial,
    /// What holds in a turn that another one follows.
    pub to_go_on: BTreeSet<Guard>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub base: Base,
    pub reads: bool,
    pub writes: bool,
    /// The offset from the base and the width, in bytes. `None` if it can be anywhere.
    pub bytes: Option<(Value, i64)>,
    pub guards: BTreeSet<Guard>,
}

#[derive(Default)]
pub struct Behaviour {
    pub accesses: BTreeSet<Access>,
    pub inductions: BTreeMap<Atom, Induction>,
    /// By parameter: the starts and ends of what is read of a struct. An end of `u64::MAX` stands for all of it.
    pub fields: BTreeMap<usize, BTreeSet<(u64, u64)>>,
    /// The sizes of the `__device__` variables that it uses, by symbol.
    pub variables: BTreeMap<String, u64>,
    /// The same of the `__shared__` ones.
    pub shared: BTreeMap<String, u64>,
    /// Whether it has a barrier or a warp operation.
    pub cooperates: bool,
    /// Whether some threads may miss one of those.
    pub cooperates_in_part: bool,
    /// Whether it has a fence, an atomic or a volatile load, by which threads may signal.
    pub signals: bool,
    /// Whether it has one loop, which holds all its accesses and carries nothing but its index from turn to turn.
    pub is_one_loop: bool,
    pub reads_grid_size: bool,
    pub reads_block_size: bool,
}

struct Reader<'a> {
    flow: &'a Flow,
    call: &'a Call<'a>,
    evaluator: Evaluator<'a>,
    guards: BTreeMap<BlockId, BTreeSet<Guard>>,
    polled: BTreeSet<ValueId>,
    meetings: BTreeSet<BlockId>,
    /// The blocks that touch global memory. `None` stands for any use of the thread's own memory.
    accessing: BTreeSet<Option<BlockId>>,
    behaviour: Behaviour,
}

/// Or else what the kernel does that is not understood, in words that follow its name.
pub fn analyse(flow: &Flow, call: &Call<'_>) -> Result<Behaviour, &'static str> {
    if flow.blocks.len() > MOST_BLOCKS {
        return Err("is too large to analyse");
    }
    let control = Control::of(flow);
    let evaluator = Evaluator::new(flow, &control, call);
    let (guards, polled, meetings, accessing, behaviour) = Default::default();
    let mut reader = Reader { flow, call, evaluator, guards, polled, meetings, accessing, behaviour };
    (0..flow.values.len()).try_for_each(|id| reader.read(id))?;
    let Reader { mut evaluator, polled, meetings, accessing, mut behaviour, .. } = reader;
    if divergence::polls(flow, &control, &polled) {
        return Err("may wait for other blocks");
    }
    for unused in (0..flow.parameters)
        .filter(|&parameter| flow.values.iter().all(|value| value.detail != Detail::Parameter(parameter)))
    {
        behaviour.fields.insert(unused, BTreeSet::new());
    }
    behaviour.inductions = evaluator.inductions();
    if let [cycle] = &control.loops().collect::<Vec<_>>()[..] {
        let carried = flow.values.iter().filter(|value| {
            value.block == Some(cycle.header) && matches!(value.operation, Operation::Phi(_))
        });
        behaviour.is_one_loop = carried.count() == 1
            && accessing.iter().all(|place| place.is_some_and(|block| cycle.blocks.contains(&block)));
    }
    behaviour.cooperates = !meetings.is_empty();
    behaviour.cooperates_in_part =
        behaviour.cooperates && !divergence::all_threads_reach(flow, &control, meetings);
    Ok(behaviour)
}

/// The effect of a call, if the analysis can account for it.
fn understood(call: &waveport_ir::flow::Value, symbol: &str) -> Result<Effect, &'static str> {
    Err(match effect_in_flow(call) {
        None if symbol.is_empty() => "has inline assembly, or calls through a pointer",
        None => "calls a function that is recursive, or defined in another file",
        Some(Effect::Prints) => "prints, and its lines must keep their order",
        Some(Effect::ReadsClock) => "reads the clock",
        Some(Effect::SynchronisesGrid) => "synchronises its grid",
        Some(Effect::UsesTexture) => "uses a texture or a surface",
        Some(Effect::UsesDeviceHeap) => "allocates memory",
        Some(Effect::Unknown) => "uses a part of the device library whose effect is not known",
        Some(effect) => return Ok(effect),
    })
}

impl Reader<'_> {
    fn read(&mut self, id: ValueId) -> Result<(), &'static str> {
        let value = &self.flow.values[id];
        match (&value.operation, &value.detail) {
            (_, Detail::Symbol { name, address_space }) => self.note_variable(name, *address_space)?,
            (_, Detail::Call(symbol)) => self.read_call(id, symbol)?,
            (operation, &Detail::Access(bytes)) => {
                // An atomic with a neutral operand counts as a load in the flow.
                let writes = operation.writes() || value.operands.len() > 1;
                let (reads, is_plain_load) =
                    (*operation != Operation::Store, *operation == Operation::Load { is_polled: false });
                let is_global = self.access(id, value.operands[0], Some(bytes), reads, writes)?;
                if reads && !is_plain_load {
                    self.behaviour.signals = true;
                    // A loop round a compare-and-swap of the value just read waits for nobody.
                    let retries = *operation == Operation::CompareExchange
                        && self.flow.values[value.operands[1]].block.is_some();
                    self.polled.extend((is_global && !retries).then_some(id));
                }
            }
            (_, Detail::Instruction(opcode)) => self.behaviour.signals |= opcode == "Fence",
            _ => {}
        }
        Ok(())
    }

    fn note_variable(&mut self, symbol: &str, address_space: u32) -> Result<(), &'static str> {
        let Some(variable) = self.flow.variables.get(symbol).filter(|variable| !variable.is_constant) else {
            return Ok(());
        };
        if address_space == 3 {
            self.behaviour.shared.insert(symbol.to_owned(), variable.bytes);
        } else if symbol.starts_with("_ZZ") {
            return Err("has a static variable, which a copy of its body would not share");
        }
        Ok(())
    }

    fn read_call(&mut self, id: ValueId, symbol: &str) -> Result<(), &'static str> {
        let flow = self.flow;
        let value = &flow.values[id];
        let effect = understood(value, symbol)?;
        self.behaviour.reads_grid_size |= symbol == GRID_SIZE;
        self.behaviour.reads_block_size |= value.operation == Operation::BlockSize;
        if matches!(effect, Effect::CrossesLanes | Effect::Barrier) {
            self.meetings.extend(value.block);
        }
        match (effect, &value.operands[..]) {
            (Effect::Hints | Effect::Aborts | Effect::Barrier, _) => {}
            (Effect::Copies | Effect::Fills, &[destination, source, size, ..]) => {
                let bytes =
                    if let Operation::Constant(it) = flow.values[size].operation { Some(it) } else { None };
                self.access(id, destination, bytes, false, true)?;
                if effect == Effect::Copies {
                    self.access(id, source, bytes, true, false)?;
                }
            }
            (_, operands) => {
                for &pointer in operands
                    .iter()
                    .filter(|&&operand| matches!(flow.values[operand].class, Class::Pointer { .. }))
                {
                    self.access(id, pointer, None, true, true)?;
                }
            }
        }
        Ok(())
    }

    /// Returns whether it may be in global memory.
    fn access(
        &mut self,
        id: ValueId,
        pointer: ValueId,
        width: Option<u64>,
        reads: bool,
        writes: bool,
    ) -> Result<bool, &'static str> {
        let flow = self.flow;
        let origins = origins(flow, self.call.arguments, pointer);
        let mut is_global = false;
        for origin in &origins {
            match origin {
                Origin::Unknown => {
                    return Err("goes through a pointer that is neither an argument nor a variable");
                }
                Origin::Private => {
                    self.accessing.insert(None);
                }
                Origin::Shared | Origin::Constant => {}
                &Origin::Parameter(index) => {
                    let place = place_in_struct(flow, pointer).zip(width);
                    let bytes = place.map_or((0, u64::MAX), |((_, start), width)| (start, start + width));
                    self.behaviour.fields.entry(index).or_default().insert(bytes);
                }
                Origin::Global(base) => {
                    is_global = true;
                    self.accessing.insert(flow.values[id].block);
                    if let Base::Variable(symbol) = base {
                        self.behaviour.variables.insert(symbol.clone(), flow.variables[symbol].bytes);
                    }
                    let width = width.filter(|width| origins.len() == 1 && (1..1 << 24).contains(width));
                    let bytes = width.map(|width| (self.evaluator.offset(pointer), width as i64));
                    let bytes = bytes.filter(|(offset, _)| {
                        offset.polynomial.atoms().all(|atom| !matches!(atom, Atom::Opaque(_)))
                    });
                    let block = flow.values[id].block.filter(|_| bytes.is_some());
                    let guards = block.map(|basic_block| {
                        self.guards
                            .entry(basic_block)
                            .or_insert_with(|| self.evaluator.guards(basic_block))
                            .clone()
                    });
                    let access = Access {
                        base: base.clone(),
                        reads,
                        writes,
                        bytes,
                        guards: guards.unwrap_or_default(),
                    };
                    self.behaviour.accesses.insert(access);
                }
            }
        }
        if self.behaviour.accesses.len() > MOST_ACCESSES {
            Err("is too large to analyse")
        } else {
            Ok(is_global)
        }
    }
}
