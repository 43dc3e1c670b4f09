//! How a kernel's floating-point results could change if the compiler knew more about its memory.
//!
//! A multiply and an add contract into one operation, with one rounding, where the compiler sees both in one basic
//! block. So a result changes when a stored product reaches a later sum in a register, and also when a product moves
//! away from its sum: out of a loop, or to an earlier place that computes the same.

use super::origins::{Base, Origin, origins};
use super::{Control, Loop};
use crate::flood;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use waveport_ir::flow::{BlockId, Class, Detail, Flow, Operation, Value, ValueId};

/// A product that is a longer chain of operations than this is taken to be the only one of its kind.
const DEEPEST: usize = 200;

#[derive(Default)]
pub struct Rounding {
    /// Whether a result could change once the compiler knows which of its pointers are equal or apart.
    pub depends_on_aliasing: bool,
    /// The buffers whose values go into floating-point arithmetic.
    pub inputs: BTreeSet<Base>,
    /// Those that the code of another launch might compute too.
    pub products: Vec<Product>,
}

#[derive(Clone, Copy)]
pub struct Product {
    /// Two products that may be the same have the same key.
    pub key: u64,
    pub may_contract: bool,
    /// Whether a factor comes from global memory.
    pub reads_memory: bool,
    /// Whether the kernel replaces such a factor, so that no later launch can compute the product again.
    pub is_overwritten: bool,
}

struct MemoryAccess {
    id: ValueId,
    address: ValueId,
    block: BlockId,
    bases: BTreeSet<Base>,
}

struct Analysis<'a> {
    flow: &'a Flow,
    arguments: &'a [usize],
    control: Control<'a>,
    loops: Vec<Loop>,
    loads: FxHashMap<ValueId, MemoryAccess>,
    stores: Vec<MemoryAccess>,
    /// What is added or subtracted, as it is or after a step that keeps it a product.
    addends: FxHashSet<ValueId>,
    /// All that floating-point arithmetic is computed from.
    operands: FxHashSet<ValueId>,
}

/// An instruction's opcode, or the symbol that a value calls or names.
fn name(value: &Value) -> &str {
    match &value.detail {
        Detail::Instruction(name) | Detail::Call(name) | Detail::Symbol { name, .. } => name,
        _ => "",
    }
}

fn is_sum(value: &Value) -> bool {
    matches!(name(value), "FAdd" | "FSub")
}

fn is_product(value: &Value) -> bool {
    name(value) == "FMul"
}

/// A function of the maths library, whose last step may be a multiplication.
fn is_function(value: &Value) -> bool {
    value.class == Class::Other
        && value.operation == Operation::Pure
        && matches!(value.detail, Detail::Call(_))
}

fn is_load(value: &Value) -> bool {
    matches!(value.operation, Operation::Load { .. })
}

fn is_arithmetic(value: &Value) -> bool {
    is_sum(value) || is_product(value) || is_function(value) || name(value) == "FDiv"
}

impl Rounding {
    /// `arguments` numbers the value that the launch passes for each parameter.
    pub fn of(flow: &Flow, arguments: &[usize]) -> Self {
        if !flow.values.iter().any(is_arithmetic) {
            return Self::default();
        }
        let analysis = Analysis::new(flow, arguments);
        let inputs = analysis.loads.values().filter(|load| analysis.operands.contains(&load.id));
        Self {
            depends_on_aliasing: analysis.may_forward_a_store()
                || analysis.may_hoist_a_product()
                || analysis.may_reuse_a_product(),
            inputs: inputs.flat_map(|load| load.bases.clone()).collect(),
            products: analysis.products(Scope::Launches),
        }
    }
}

/// Where two values are compared.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// Within the kernel, where loads are the same if their addresses are.
    Kernel,
    /// Between launches, where any two loads from a buffer may be the same.
    Launches,
}

/// What a value is computed from. It has no key if no other value can be the same.
#[derive(Clone, Copy, Default)]
struct Derivation {
    key: Option<u64>,
    reads_memory: bool,
    is_overwritten: bool,
}

fn hashed(parts: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    parts.hash(&mut hasher);
    hasher.finish()
}

impl<'a> Analysis<'a> {
    fn new(flow: &'a Flow, arguments: &'a [usize]) -> Self {
        let bases_of = |address| -> BTreeSet<Base> {
            let global = |origin| if let Origin::Global(base) = origin { Some(base) } else { None };
            origins(flow, arguments, address).into_iter().filter_map(global).collect()
        };
        let (mut loads, mut stores) = (FxHashMap::default(), Vec::new());
        // What passes through the thread's own memory or the block's may come out of any load from there.
        let mut parked = Vec::new();
        for (id, value) in flow.values.iter().enumerate() {
            let (Detail::Access(_), Some(block)) = (&value.detail, value.block) else { continue };
            let (address, bases) = (value.operands[0], bases_of(value.operands[0]));
            if bases.is_empty() {
                parked.extend(value.operands.get(1));
            } else if is_load(value) {
                loads.insert(id, MemoryAccess { id, address, block, bases });
            } else if value.operation == Operation::Store {
                stores.push(MemoryAccess { id, address, block, bases });
            }
        }
        let inputs_of = |is_user: fn(&Value) -> bool| {
            flow.values.iter().filter(move |value| is_user(value)).flat_map(|value| value.operands.clone())
        };
        let sources = |id: ValueId, stops: fn(&Value) -> bool| {
            let value = &flow.values[id];
            if is_load(value) || stops(value) { Vec::new() } else { value.operands.clone() }
        };
        let ends_a_product =
            |value: &Value| is_arithmetic(value) || matches!(name(value), "FCmp" | "SIToFP" | "UIToFP");
        let addends = flood(inputs_of(is_sum), |id| sources(id, ends_a_product));
        let mut operands = flood(inputs_of(is_arithmetic).chain(parked), |id| sources(id, |_| false));
        // A copy of a whole struct into the thread's own memory is a call, and no load.
        for (id, value) in flow.values.iter().enumerate() {
            if let (Detail::Call(symbol), &[_, address, ..], Some(block)) =
                (&value.detail, &value.operands[..], value.block)
                && symbol.starts_with("llvm.mem")
            {
                loads.insert(id, MemoryAccess { id, address, block, bases: bases_of(address) });
                operands.insert(id);
            }
        }
        let control = Control::of(flow);
        let loops = control.loops().collect();
        Self { flow, arguments, control, loops, loads, stores, addends, operands }
    }

    /// Whether a stored value could reach arithmetic in a register. A sum is rounded for good, and so does no harm.
    fn may_forward_a_store(&self) -> bool {
        let flow = self.flow;
        self.stores.iter().any(|store| {
            let stored = flow.values[store.id].operands[1];
            // NVIDIA's compiler contracts a product only if nothing else uses it, and the store might be dropped.
            if is_product(&flow.values[stored]) && self.addends.contains(&stored) {
                return true;
            }
            let (following, is_constant) =
                (self.control.following(store.block), flow.values[stored].block.is_none());
            let is_sensitive = |load: &MemoryAccess| match is_constant {
                true => self.operands.contains(&load.id),
                false => self.addends.contains(&load.id) && !is_sum(&flow.values[stored]),
            };
            let comes_later = |load: &MemoryAccess| {
                let in_next_turn = |cycle: &Loop| {
                    cycle.blocks.contains(&store.block)
                        && cycle.blocks.contains(&load.block)
                        && (load.address != store.address || self.is_invariant(load.address, cycle))
                };
                following.contains(&load.block) && (load.block != store.block || load.id > store.id)
                    || self.loops.iter().any(in_next_turn)
            };
            let mut loads = self.loads.values().filter(|load| !load.bases.is_disjoint(&store.bases));
            loads.any(|load| is_sensitive(load) && comes_later(load))
        })
    }

    /// All that a value is computed from within a loop.
    fn ingredients(&self, id: ValueId, cycle: &Loop) -> Vec<ValueId> {
        let is_inside =
            |id: &ValueId| self.flow.values[*id].block.is_some_and(|block| cycle.blocks.contains(&block));
        let operands = |id: ValueId| self.flow.values[id].operands.iter().copied().filter(is_inside);
        flood(Some(id).filter(is_inside), operands).into_iter().collect()
    }

    /// Whether a value is the same in every turn, provided that the loop changes none of the memory that it reads.
    fn is_invariant(&self, id: ValueId, cycle: &Loop) -> bool {
        let is_carried = |id: ValueId| {
            let value = &self.flow.values[id];
            matches!(value.operation, Operation::Phi(_)) && value.block == Some(cycle.header)
        };
        !self.ingredients(id, cycle).into_iter().any(is_carried)
    }

    /// Whether only a store that might alias keeps a product in the loop that has its sum.
    fn may_hoist_a_product(&self) -> bool {
        let products = || self.addends.iter().copied().filter(|&id| is_product(&self.flow.values[id]));
        self.loops.iter().any(|cycle| {
            let stores = || self.stores.iter().filter(|store| cycle.blocks.contains(&store.block));
            let is_held_in = |id: ValueId| {
                let ingredients = self.ingredients(id, cycle);
                let loads: Vec<_> = ingredients.iter().filter_map(|id| self.loads.get(id)).collect();
                let is_stored = |load: &&MemoryAccess| stores().any(|store| store.address == load.address);
                !loads.is_empty() && !loads.iter().any(is_stored) && self.is_invariant(id, cycle)
            };
            stores().next().is_some() && products().any(is_held_in)
        })
    }

    /// Whether two products differ only in that each loads its factors anew.
    fn may_reuse_a_product(&self) -> bool {
        let mut seen = FxHashMap::default();
        let mut products = self.products(Scope::Kernel).into_iter().filter(|product| product.reads_memory);
        products.any(|product| {
            seen.insert(product.key, product.may_contract)
                .is_some_and(|earlier| earlier || product.may_contract)
        })
    }

    fn products(&self, scope: Scope) -> Vec<Product> {
        let mut known = FxHashMap::default();
        let products = (0..self.flow.values.len()).filter(|&id| is_product(&self.flow.values[id]));
        let product = |id| {
            let Derivation { key, reads_memory, is_overwritten } = self.derivation(id, scope, &mut known, 0);
            Some(Product {
                key: key?,
                may_contract: self.addends.contains(&id),
                reads_memory,
                is_overwritten,
            })
        };
        products.filter_map(product).collect()
    }

    fn derivation(
        &self,
        id: ValueId,
        scope: Scope,
        known: &mut FxHashMap<ValueId, Derivation>,
        depth: usize,
    ) -> Derivation {
        if let Some(&derivation) = known.get(&id) {
            return derivation;
        }
        let value = &self.flow.values[id];
        let itself =
            Derivation { key: (scope == Scope::Kernel).then(|| hashed(id)), ..Derivation::default() };
        // A value that a loop carries comes back to this entry.
        known.insert(id, itself);
        let with_key = |key| Derivation { key: Some(key), ..Derivation::default() };
        let is_counter = matches!(value.operation, Operation::Phi(_))
            && value.class == Class::Integer
            && self.loops.iter().any(|cycle| value.block == Some(cycle.header));
        let derivation = match (self.loads.get(&id), &value.detail) {
            _ if depth > DEEPEST => itself,
            (Some(load), _) if scope == Scope::Kernel => {
                Derivation { reads_memory: true, ..self.derivation(load.address, scope, known, depth + 1) }
            }
            (Some(load), _) => Derivation {
                key: Some(hashed(&load.bases)),
                reads_memory: true,
                is_overwritten: self.is_overwritten(load),
            },
            _ if scope == Scope::Kernel && (value.block.is_none() || is_counter) => itself,
            (_, &Detail::Parameter(index)) => with_key(hashed(("argument", self.arguments.get(index)))),
            // The loops of two launches may become one.
            _ if is_counter => with_key(hashed("counter")),
            // Each launch has shared and private memory of its own.
            _ if is_load(value) && self.is_scratch(value.operands[0]) => itself,
            _ => {
                let parts: Vec<_> =
                    value.operands.iter().map(|&id| self.derivation(id, scope, known, depth + 1)).collect();
                let mut keys: Option<Vec<_>> = parts.iter().map(|part| part.key).collect();
                keys.iter_mut().for_each(|keys| keys.sort_unstable());
                let constant =
                    if let Operation::Constant(number) = value.operation { Some(number) } else { None };
                Derivation {
                    key: keys.map(|keys| hashed((name(value), constant, keys))),
                    reads_memory: parts.iter().any(|part| part.reads_memory),
                    is_overwritten: parts.iter().any(|part| part.is_overwritten),
                }
            }
        };
        known.insert(id, derivation);
        derivation
    }

    fn is_scratch(&self, address: ValueId) -> bool {
        origins(self.flow, self.arguments, address)
            .iter()
            .all(|origin| matches!(origin, Origin::Shared | Origin::Private))
    }

    fn is_overwritten(&self, load: &MemoryAccess) -> bool {
        self.stores.iter().any(|store| {
            store.address == load.address
                && store.id > load.id
                && self.control.always_leads_to(load.block, store.block)
        })
    }
}
