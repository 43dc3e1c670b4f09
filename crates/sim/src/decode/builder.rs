//! Emits operations. Pure ones whose operands hold for the whole launch go to the prologue.

use std::collections::HashMap;

use waveport_llvm::Scalar;

use super::mask;
use crate::code::{Bank, Handler, LocationId, Op, Operands, Purity, Reg};
use crate::exec::registers::{self, Lane, Word};
use crate::exec::{Machine, Trap, lanes};
use crate::memory::POISON;

#[derive(Default)]
pub(super) struct Builder {
    pub prologue: Vec<Op>,
    /// The block being decoded.
    pub ops: Vec<Op>,
    pub cross_lane_operations: u32,
    pub location: LocationId,
    /// For each register, whether the prologue fills it.
    pub invariant: Vec<bool>,
    constants: HashMap<(Bank, u128), Reg>,
}

impl Builder {
    pub fn register(&mut self, bank: Bank) -> Reg {
        self.invariant.push(false);
        Reg { bank, index: self.invariant.len() as u32 - 1 }
    }

    fn push(&mut self, purity: Purity, result: Option<Bank>, args: &[Reg], run: Handler) -> Reg {
        let mut operands = Operands {
            result: result.map(|bank| self.register(bank)).unwrap_or_default(),
            ..Operands::default()
        };
        operands.args[..args.len()].copy_from_slice(args);
        let op = Op {
            run,
            operands,
            arity: args.len() as u8,
            has_result: result.is_some(),
            purity,
            location: self.location,
        };
        if purity == Purity::Pure && args.iter().all(|arg| self.invariant[arg.index as usize]) {
            self.invariant[operands.result.index as usize] = true;
            self.prologue.push(op);
        } else {
            self.ops.push(op);
        }
        operands.result
    }

    /// An operation with a result, which may fault.
    pub fn emit(
        &mut self,
        purity: Purity,
        result: Bank,
        args: &[Reg],
        run: impl Fn(&mut Machine, &Operands) -> Result<(), Box<Trap>> + Send + Sync + 'static,
    ) -> Reg {
        self.push(purity, Some(result), args, Box::new(run))
    }

    /// An operation without a result.
    pub fn effect(
        &mut self,
        args: &[Reg],
        run: impl Fn(&mut Machine, &Operands) -> Result<(), Box<Trap>> + Send + Sync + 'static,
    ) {
        self.push(Purity::Effect, None, args, Box::new(run));
    }

    /// One value for all lanes.
    pub fn uniform(
        &mut self,
        purity: Purity,
        result: Bank,
        args: &[Reg],
        value: impl Fn(&mut Machine, &Operands) -> u128 + Send + Sync + 'static,
    ) -> Reg {
        self.emit(purity, result, args, move |m, o| {
            let value = value(m, o);
            m.regs.fill(o.result, value);
            Ok(())
        })
    }

    pub fn constant(&mut self, bank: Bank, value: u128) -> Reg {
        if let Some(&reg) = self.constants.get(&(bank, value)) {
            return reg;
        }
        let reg = self.uniform(Purity::Pure, bank, &[], move |_, _| value);
        self.constants.insert((bank, value), reg);
        reg
    }

    /// Poison rather than zero, so that a program which depends on it goes visibly wrong.
    pub fn undefined(&mut self, scalar: Scalar) -> Reg {
        self.constant(Bank::of(scalar), POISON & mask(scalar.bits()))
    }

    pub fn lane_id(&mut self) -> Reg {
        self.emit(Purity::Pure, Bank::B32, &[], |m, o| {
            (0..64).for_each(|lane| m.regs.set(o.result, lane, lane as u128));
            Ok(())
        })
    }

    /// A vectorised function of one register. `f` also runs on inactive lanes, so it must not panic.
    pub fn map1<A: Lane, R: Lane>(&mut self, a: Reg, f: impl Fn(A) -> R + Send + Sync + 'static) -> Reg {
        self.emit(Purity::Pure, R::Word::BANK, &[a], move |m, o| {
            registers::map1(m.regs, m.exec, o, &f);
            Ok(())
        })
    }

    pub fn map2<A: Lane, B: Lane, R: Lane>(
        &mut self,
        a: Reg,
        b: Reg,
        f: impl Fn(A, B) -> R + Send + Sync + 'static,
    ) -> Reg {
        self.emit(Purity::Pure, R::Word::BANK, &[a, b], move |m, o| {
            registers::map2(m.regs, m.exec, o, &f);
            Ok(())
        })
    }

    pub fn map3<A: Lane, B: Lane, C: Lane, R: Lane>(
        &mut self,
        args: [Reg; 3],
        f: impl Fn(A, B, C) -> R + Send + Sync + 'static,
    ) -> Reg {
        self.emit(Purity::Pure, R::Word::BANK, &args, move |m, o| {
            registers::map3(m.regs, m.exec, o, &f);
            Ok(())
        })
    }

    /// A function of registers of any bank, applied to one active lane after another: for what is rare or
    /// would not vectorise. The result is cut to `bits`.
    pub fn per_lane<const N: usize>(
        &mut self,
        bits: u32,
        args: [Reg; N],
        f: impl Fn([u128; N]) -> u128 + Send + Sync + 'static,
    ) -> Reg {
        self.per_lane_boxed(bits, &args, Box::new(move |values| f(std::array::from_fn(|i| values[i]))))
    }

    fn per_lane_boxed(&mut self, bits: u32, args: &[Reg], f: Box<LaneFunction>) -> Reg {
        let (arity, kept) = (args.len(), mask(bits));
        self.emit(Purity::Pure, Bank::holding(bits), args, move |m, o| {
            let mut values = [0; 4];
            for lane in lanes(m.exec) {
                values
                    .iter_mut()
                    .zip(&o.args[..arity])
                    .for_each(|(value, &arg)| *value = m.regs.get(arg, lane));
                m.regs.set(o.result, lane, f(&values) & kept);
            }
            Ok(())
        })
    }
}

type LaneFunction = dyn Fn(&[u128; 4]) -> u128 + Send + Sync;
