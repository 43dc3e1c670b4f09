//! Turns kernels into flows. The optimiser's IR will not do: it has lost the masks and merged the branches.

mod describe;

use crate::toolchain::llvm::{self, is_kernel};
use crate::toolchain::with_llvm;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::{Linkage, Module};
use inkwell::values::FunctionValue;
use std::collections::{HashMap, HashSet};
use waveport_ir::Target;
use waveport_ir::demangled;
use waveport_ir::flow::{
    Arithmetic, Block, BlockId, COUNT_POLL, Class, Comparison, Detail, Flow, IS_MARKED_APART, LaunchQueries,
    Operation, PAUSE_POINT, PHASE_FUNCTIONS, UNSUPPORTED_TENSOR_CORE, Value, ValueId,
};
use waveport_llvm::IntPredicate::{self, *};
use waveport_llvm::Opcode::*;
use waveport_llvm::{BasicBlock, Layout, Step, Value as Raw};

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Always,
    /// None are read if no thread can wait for another, and no operation lacks a translation.
    IfThreadsWait,
}

pub fn flows(bitcode: &[u8], wanted: Wanted) -> Result<Vec<Flow>, String> {
    let bitcode = bitcode.to_vec();
    with_llvm(move |context| {
        let (module, machine) = (llvm::load(context, &bitcode)?, llvm::machine(Target::default())?);
        llvm::internalise(&module);
        llvm::run_passes(&module, &machine, "globaldce")?;
        if wanted == Wanted::IfThreadsWait
            && !module.get_functions().any(may_wait)
            && module.get_function(UNSUPPORTED_TENSOR_CORE).is_none()
        {
            return Ok(Vec::new());
        }
        let kernels: Vec<_> = module.get_functions().filter(is_kernel).collect();
        let asked: Vec<_> = kernels.iter().map(|&kernel| asked_by_callees(&module, kernel)).collect();
        choose_what_to_inline(&module);
        llvm::run_passes(
            &module,
            &machine,
            "function(sroa),always-inline,function(sroa,early-cse,simplifycfg)",
        )?;
        let layout = Layout::of(&module);
        let read =
            |(kernel, asked_by_callees)| Flow { asked_by_callees, ..Reader::read(Raw::of(&kernel), layout) };
        Ok(kernels.into_iter().zip(asked).map(read).collect())
    })
}

/// `blockIdx` and its like are calls too, which count only outside the kernel's own body.
fn asked_by_callees<'a>(module: &Module<'a>, kernel: FunctionValue<'a>) -> LaunchQueries {
    let callees = |function: FunctionValue<'a>| {
        let instructions = function.get_basic_block_iter().flat_map(|block| block.get_instructions());
        let calls = instructions.map(|it| Raw::of(&it)).filter(|it| it.opcode() == Some(LLVMCall));
        calls.filter_map(|call| Some(call.operands().last()?.name())).collect::<Vec<_>>()
    };
    let (mut pending, mut seen) = (callees(kernel), HashSet::new());
    pending.retain(|symbol| !symbol.contains("__hip_builtin_"));
    while let Some(symbol) = pending.pop() {
        if seen.insert(symbol.clone()) && meaning(&symbol).is_none() {
            pending.extend(module.get_function(&symbol).map(callees).unwrap_or_default());
        }
    }
    LaunchQueries {
        grid_size: seen.contains("__ockl_get_num_groups"),
        block_size: seen.contains("__ockl_get_local_size"),
        block_index: seen.contains("__ockl_get_group_id"),
    }
}

/// What a call to a function means, unless its body has to be looked into.
fn meaning(symbol: &str) -> Option<Operation> {
    Some(match symbol {
        "__ockl_get_local_id" => Operation::ThreadIndex,
        "__ockl_get_group_id" => Operation::BlockIndex,
        "__ockl_get_local_size" => Operation::BlockSize,
        "llvm.amdgcn.mbcnt.lo" => Operation::CountLanesBelow { upper_half: false },
        "llvm.amdgcn.mbcnt.hi" => Operation::CountLanesBelow { upper_half: true },
        "llvm.amdgcn.s.barrier" => Operation::Barrier,
        PAUSE_POINT | COUNT_POLL | IS_MARKED_APART => Operation::Uniform,
        _ if symbol.starts_with("__ockl_wgred_") => Operation::Barrier,
        _ if symbol.starts_with("_ZN8waveport6detail13shuffle_lanesI") => Operation::Varying,
        _ if symbol.starts_with(PHASE_FUNCTIONS) => Operation::Varying,
        _ if symbol.contains("cyclecounter")
            || symbol.contains("steadycounter")
            || symbol.contains("time") && symbol.starts_with("llvm.") =>
        {
            Operation::Varying
        }
        _ if ["llvm.", "__ockl_", "__ocml_", "__assert"].iter().any(|prefix| symbol.starts_with(prefix)) => {
            Operation::Pure
        }
        _ if symbol.contains("wp_") => {
            let name = demangled(symbol);
            let name = name.split('<').next()?.strip_prefix("wp_")?;
            if name.starts_with("syncthreads") {
                return Some(Operation::Barrier);
            }
            let waits = name == "syncwarp" || name.ends_with("_sync");
            return waits.then(|| Operation::WarpSync(format!("__{name}")));
        }
        _ => return None,
    })
}

fn may_wait(function: FunctionValue<'_>) -> bool {
    let symbol = llvm::symbol(function);
    match meaning(&symbol) {
        _ if symbol.starts_with(PHASE_FUNCTIONS) => true,
        Some(operation) => matches!(operation, Operation::Barrier | Operation::WarpSync(_)),
        None => {
            function.get_basic_block_iter().flat_map(|block| block.get_instructions()).any(|instruction| {
                let raw = Raw::of(&instruction);
                describe::is_polled_load(raw)
                    || matches!(raw.opcode(), Some(LLVMAtomicRMW | LLVMAtomicCmpXchg))
            })
        }
    }
}

fn choose_what_to_inline(module: &Module<'_>) {
    let [always, never, unoptimised] =
        ["alwaysinline", "noinline", "optnone"].map(Attribute::get_named_enum_kind_id);
    for function in module.get_functions().filter(|it| it.count_basic_blocks() > 0 && !is_kernel(it)) {
        [always, never, unoptimised]
            .into_iter()
            .for_each(|kind| function.remove_enum_attribute(AttributeLoc::Function, kind));
        if meaning(&llvm::symbol(function)).is_some() {
            // The body is then neither inlined nor optimised.
            function.set_linkage(Linkage::WeakAny);
            function
                .add_attribute(AttributeLoc::Function, module.get_context().create_enum_attribute(never, 0));
        } else {
            function
                .add_attribute(AttributeLoc::Function, module.get_context().create_enum_attribute(always, 0));
        }
    }
}

struct Reader<'a> {
    flow: Flow,
    values: HashMap<Raw<'a>, ValueId>,
    blocks: HashMap<BasicBlock<'a>, BlockId>,
    layout: Layout<'a>,
}

impl<'a> Reader<'a> {
    fn read(kernel: Raw<'a>, layout: Layout<'a>) -> Flow {
        let blocks = kernel.blocks().zip(0..).collect();
        let flow = Flow { symbol: kernel.name(), parameters: kernel.parameters().len(), ..Flow::default() };
        let mut reader = Reader { flow, values: HashMap::new(), blocks, layout };
        // Instructions are numbered first, since a phi may name a later one.
        let mut instructions = Vec::new();
        for (block, basic_block) in kernel.blocks().enumerate() {
            for raw in basic_block.instructions() {
                let id = reader.add(Operation::Uniform, Vec::new(), Some(block));
                reader.values.insert(raw, id);
                instructions.push((raw, id));
            }
        }
        instructions.into_iter().for_each(|(raw, id)| reader.define(raw, id));
        for basic_block in kernel.blocks() {
            let exit =
                basic_block.instructions().last().map(|terminator| reader.exit(basic_block, terminator));
            reader.flow.blocks.push(exit.unwrap_or_default());
        }
        reader.flow
    }

    fn add(&mut self, operation: Operation, operands: Vec<ValueId>, block: Option<BlockId>) -> ValueId {
        self.flow.values.push(Value {
            operation,
            operands,
            bits: 64,
            class: Class::Integer,
            detail: Detail::None,
            block,
            places: Vec::new(),
        });
        self.flow.values.len() - 1
    }

    fn id(&mut self, raw: Raw<'a>) -> ValueId {
        if let Some(&id) = self.values.get(&raw) {
            return id;
        }
        let id = self.add(Operation::Uniform, Vec::new(), None);
        self.values.insert(raw, id);
        self.define(raw, id);
        id
    }

    fn exit(&mut self, block: BasicBlock<'a>, terminator: Raw<'a>) -> Block {
        let successors: Vec<_> = block.successors().iter().map(|block| self.blocks[block]).collect();
        let selector =
            terminator.operands().first().filter(|_| successors.len() > 1).map(|&selector| self.id(selector));
        let case = |index: usize| {
            (terminator.case_value(index as u32).and_then(describe::constant).unwrap_or(0), successors[index])
        };
        Block {
            selector,
            cases: (1..successors.len()).map(case).collect(),
            otherwise: successors.first().copied(),
        }
    }

    fn define(&mut self, raw: Raw<'a>, id: ValueId) {
        // The operand of a variable is its initialiser, which is no part of the flow.
        let mut inputs = if raw.opcode().is_some() { raw.operands() } else { Vec::new() };
        self.flow
            .variables
            .extend(describe::variable(raw, self.layout).map(|variable| (raw.name(), variable)));
        let on_integers = |operation| {
            if describe::integer_bits(raw).is_some() {
                Operation::Arithmetic(operation)
            } else {
                Operation::Pure
            }
        };
        let operation = match raw.opcode() {
            None => describe::constant(raw).map_or(Operation::Uniform, Operation::Constant),
            Some(LLVMBr | LLVMSwitch) => return,
            Some(LLVMAdd) => on_integers(Arithmetic::Add),
            Some(LLVMSub) => on_integers(Arithmetic::Subtract),
            Some(LLVMMul) => on_integers(Arithmetic::Multiply),
            Some(opcode @ (LLVMSDiv | LLVMUDiv)) => {
                on_integers(Arithmetic::Divide { signed: opcode == LLVMSDiv })
            }
            Some(opcode @ (LLVMSRem | LLVMURem)) => {
                on_integers(Arithmetic::Remainder { signed: opcode == LLVMSRem })
            }
            Some(LLVMShl) => on_integers(Arithmetic::ShiftLeft),
            Some(opcode @ (LLVMAShr | LLVMLShr)) => {
                on_integers(Arithmetic::ShiftRight { signed: opcode == LLVMAShr })
            }
            Some(LLVMAnd) => on_integers(Arithmetic::And),
            Some(LLVMOr) => on_integers(Arithmetic::Or),
            Some(LLVMXor) => on_integers(Arithmetic::Xor),
            Some(LLVMICmp) => raw
                .int_predicate()
                .map_or(Operation::Pure, |predicate| Operation::Compare(comparison(predicate))),
            Some(LLVMZExt) => Operation::Convert { signed: false },
            Some(LLVMSExt | LLVMTrunc | LLVMAddrSpaceCast | LLVMPtrToInt | LLVMIntToPtr | LLVMFreeze) => {
                Operation::Convert { signed: true }
            }
            Some(LLVMSelect) => Operation::Select,
            Some(LLVMPHI) => {
                Operation::Phi(raw.incoming_blocks().iter().map(|block| self.blocks[block]).collect())
            }
            Some(LLVMGetElementPtr) => return self.define_address(raw, id),
            Some(LLVMLoad) => Operation::Load { is_polled: describe::is_polled_load(raw) },
            Some(LLVMStore) => {
                inputs.reverse();
                Operation::Store
            }
            Some(_) if describe::is_atomic_read(raw) => Operation::Load { is_polled: true },
            Some(LLVMAtomicCmpXchg) => Operation::CompareExchange,
            Some(LLVMAtomicRMW) if describe::is_exchange(raw) => Operation::Exchange,
            Some(LLVMAtomicRMW) => Operation::Update,
            Some(LLVMCall) => {
                inputs.pop().and_then(|callee| meaning(&callee.name())).unwrap_or(Operation::Varying)
            }
            // What is left in memory is mostly a copy of a parameter, and is taken to be alike in all threads.
            Some(_) => Operation::Pure,
        };
        let operands = inputs.into_iter().map(|input| self.id(input)).collect();
        let block = self.flow.values[id].block;
        self.flow.values[id] = Value {
            operation,
            operands,
            bits: describe::integer_bits(raw).unwrap_or(64),
            class: describe::class(raw),
            detail: describe::detail(raw, self.layout),
            block,
            places: describe::places(raw),
        };
    }

    fn define_address(&mut self, raw: Raw<'a>, id: ValueId) {
        let block = self.flow.values[id].block;
        let mut address = self.id(raw.operands()[0]);
        for step in self.layout.steps(raw).unwrap_or_default() {
            let bytes = match step {
                Step::Bytes(bytes) => self.add(Operation::Constant(bytes), Vec::new(), None),
                Step::Elements { index, size } => {
                    let factors = vec![self.id(index), self.add(Operation::Constant(size), Vec::new(), None)];
                    self.add(Operation::Arithmetic(Arithmetic::Multiply), factors, block)
                }
            };
            address = self.add(Operation::Arithmetic(Arithmetic::Add), vec![address, bytes], block);
            self.flow.values[address].class = describe::class(raw);
        }
        self.flow.values[id].class = describe::class(raw);
        (self.flow.values[id].operation, self.flow.values[id].operands) =
            (Operation::Convert { signed: true }, vec![address]);
    }
}

fn comparison(predicate: IntPredicate) -> Comparison {
    Comparison {
        signed: matches!(predicate, LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE),
        less: matches!(predicate, LLVMIntNE | LLVMIntSLT | LLVMIntSLE | LLVMIntULT | LLVMIntULE),
        equal: matches!(predicate, LLVMIntEQ | LLVMIntSLE | LLVMIntSGE | LLVMIntULE | LLVMIntUGE),
        greater: matches!(predicate, LLVMIntNE | LLVMIntSGT | LLVMIntSGE | LLVMIntUGT | LLVMIntUGE),
    }
}
