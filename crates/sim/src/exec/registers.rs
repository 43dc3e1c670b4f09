//! The register file of one wavefront, and the loops that apply an operation to all its lanes.
//!
//! Arithmetic ignores the execution mask within a half of 32 lanes, which lets the host vectorise it.
//! That is safe because a register has one definition: a lane that waits elsewhere either runs that
//! definition again before it reads the register, or took a copy when it left the loop.

use multiversion::multiversion;

use crate::code::{Bank, Operands, Reg};

pub(crate) const HALF: usize = 32;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Lanes<W>(pub [[W; HALF]; 2]);

#[derive(Clone, Default)]
pub(crate) struct Registers {
    b32: Vec<Lanes<u32>>,
    b64: Vec<Lanes<u64>>,
    b128: Vec<Lanes<u128>>,
    /// For each register, the lanes whose values the sanitizer has found unset. It grows when there are any.
    unset: Vec<u32>,
}

/// What a bank stores.
pub(crate) trait Word: Copy + Default + Ord + Into<u128> + Send + Sync + 'static {
    const BANK: Bank;
    fn truncate(value: u128) -> Self;
    fn widen(self) -> u128 {
        self.into()
    }
    fn bank(registers: &Registers) -> &[Lanes<Self>];
    fn bank_mut(registers: &mut Registers) -> &mut [Lanes<Self>];
}

/// A way to read the words of a bank.
pub(crate) trait Lane: Copy + 'static {
    type Word: Word;
    fn from_word(word: Self::Word) -> Self;
    fn to_word(self) -> Self::Word;
}

macro_rules! words {
    ($($word:ty: $bank:ident $field:ident),*) => {$(
        impl Word for $word {
            const BANK: Bank = Bank::$bank;
            #[inline(always)]
            fn truncate(value: u128) -> Self {
                value as $word
            }
            #[inline(always)]
            fn bank(registers: &Registers) -> &[Lanes<Self>] {
                &registers.$field
            }
            #[inline(always)]
            fn bank_mut(registers: &mut Registers) -> &mut [Lanes<Self>] {
                &mut registers.$field
            }
        }
    )*};
}
words!(u32: B32 b32, u64: B64 b64, u128: B128 b128);

macro_rules! lane_types {
    ($($lane:ty: $word:ty = $from:expr, $to:expr;)*) => {$(
        impl Lane for $lane {
            type Word = $word;
            #[inline(always)]
            fn from_word(word: $word) -> Self {
                $from(word)
            }
            #[inline(always)]
            fn to_word(self) -> $word {
                $to(self)
            }
        }
    )*};
}
lane_types! {
    bool: u32 = |word| word != 0, u32::from;
    u32: u32 = u32::from, u32::from;
    u64: u64 = u64::from, u64::from;
    u128: u128 = u128::from, u128::from;
    i32: u32 = u32::cast_signed, i32::cast_unsigned;
    i64: u64 = u64::cast_signed, i64::cast_unsigned;
    i128: u128 = u128::cast_signed, i128::cast_unsigned;
    f32: u32 = f32::from_bits, f32::to_bits;
    f64: u64 = f64::from_bits, f64::to_bits;
}

/// Evaluates `$body` with `$word` naming the word type of `$bank`, and `$signed` its signed twin.
macro_rules! with_word {
    ($bank:expr, $word:ident $(, $signed:ident)? => $body:expr) => {
        match $bank {
            $crate::code::Bank::B32 => {
                type $word = u32;
                $(type $signed = i32;)?
                $body
            }
            $crate::code::Bank::B64 => {
                type $word = u64;
                $(type $signed = i64;)?
                $body
            }
            $crate::code::Bank::B128 => {
                type $word = u128;
                $(type $signed = i128;)?
                $body
            }
        }
    };
}
pub(crate) use with_word;

/// The halves of a wavefront in which `mask`, which is not empty, has a lane.
#[inline(always)]
pub(crate) fn halves(mask: u64) -> std::ops::Range<usize> {
    usize::from(mask as u32 == 0)..1 + usize::from(mask >> HALF != 0)
}

impl Registers {
    pub fn new([b32, b64, b128]: [u32; 3]) -> Registers {
        fn bank<W: Word>(count: u32) -> Vec<Lanes<W>> {
            vec![Lanes([[W::default(); HALF]; 2]); count as usize]
        }
        Registers { b32: bank(b32), b64: bank(b64), b128: bank(b128), unset: Vec::new() }
    }

    #[inline(always)]
    pub fn half<W: Word>(&self, reg: Reg, half: usize) -> &[W; HALF] {
        &W::bank(self)[reg.index as usize].0[half]
    }

    #[inline(always)]
    pub fn half_mut<W: Word>(&mut self, reg: Reg, half: usize) -> &mut [W; HALF] {
        &mut W::bank_mut(self)[reg.index as usize].0[half]
    }

    #[inline]
    pub fn get(&self, reg: Reg, lane: usize) -> u128 {
        with_word!(reg.bank, W => self.half::<W>(reg, lane / HALF)[lane % HALF].widen())
    }

    #[inline]
    pub fn set(&mut self, reg: Reg, lane: usize, value: u128) {
        with_word!(reg.bank, W => self.half_mut::<W>(reg, lane / HALF)[lane % HALF] = W::truncate(value))
    }

    #[inline]
    pub fn fill(&mut self, reg: Reg, value: u128) {
        fill(self, reg, value);
    }

    /// The lanes of `mask` in which the 32-bit `reg` is not zero.
    #[inline]
    pub fn ballot(&self, reg: Reg, mask: u64) -> u64 {
        ballot(self, reg, mask)
    }

    pub fn unset_lanes(&self, reg: Reg) -> u32 {
        self.unset.get(place_of(reg)).copied().unwrap_or(0)
    }

    /// Of the lanes in `among`, those in `lanes` become unset, and the others set.
    pub fn mark_unset(&mut self, reg: Reg, lanes: u32, among: u32) {
        self.mark_place(place_of(reg), lanes, among);
    }

    fn mark_place(&mut self, place: usize, lanes: u32, among: u32) {
        if lanes & among != 0 && self.unset.len() <= place {
            self.unset.resize(place + 1, 0);
        }
        if let Some(unset) = self.unset.get_mut(place) {
            *unset = *unset & !among | lanes & among;
        }
    }

    /// Takes the lanes of `mask` from another file of the same function.
    pub fn copy_lanes(&mut self, from: &Registers, mask: u64) {
        for place in 0..self.unset.len().max(from.unset.len()) {
            self.mark_place(place, from.unset.get(place).copied().unwrap_or(0), mask as u32);
        }
        for bank in [Bank::B32, Bank::B64, Bank::B128] {
            with_word!(bank, W => for (to, from) in W::bank_mut(self).iter_mut().zip(W::bank(from)) {
                halves(mask).for_each(|half| blend(&mut to.0[half], &from.0[half], (mask >> (half * HALF)) as u32));
            })
        }
    }

    /// Carries out `(to, from)` moves in the lanes of `mask` alone.
    #[inline]
    pub fn move_lanes(&mut self, moves: &[(Reg, Reg)], mask: u64) {
        if !moves.is_empty() {
            move_lanes(self, moves, mask);
        }
        if !self.unset.is_empty() {
            moves.iter().for_each(|&(to, from)| self.mark_unset(to, self.unset_lanes(from), mask as u32));
        }
    }
}

fn place_of(reg: Reg) -> usize {
    3 * reg.index as usize + reg.bank as usize
}

/// Compiles functions a second time for hosts with wide vectors and fused multiply-add.
macro_rules! vectorised {
    ($($function:item)*) => {$(
        #[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
        $function
    )*};
}
pub(crate) use vectorised;

vectorised! {
    fn fill(regs: &mut Registers, reg: Reg, value: u128) {
        with_word!(reg.bank, W => W::bank_mut(regs)[reg.index as usize].0 = [[W::truncate(value); HALF]; 2])
    }

    fn ballot(regs: &Registers, reg: Reg, mask: u64) -> u64 {
        let mut result = 0;
        for half in halves(mask) {
            let mut bits = 0;
            for (lane, &flag) in regs.half::<u32>(reg, half).iter().enumerate() {
                bits |= if flag != 0 { 1u32 << lane } else { 0 };
            }
            result |= u64::from(bits) << (half * HALF);
        }
        result & mask
    }

    fn move_lanes(regs: &mut Registers, moves: &[(Reg, Reg)], mask: u64) {
        for half in halves(mask) {
            let active = (mask >> (half * HALF)) as u32;
            for &(to, from) in moves {
                with_word!(to.bank, W => {
                    let indices = [to.index as usize, from.index as usize];
                    let Ok([to, from]) = W::bank_mut(regs).get_disjoint_mut(indices) else { continue };
                    blend(&mut to.0[half], &from.0[half], active);
                });
            }
        }
    }

    pub(crate) fn map1<A: Lane, R: Lane, F: Fn(A) -> R>(
        regs: &mut Registers,
        exec: u64,
        o: &Operands,
        f: &F,
    ) {
        for half in halves(exec) {
            let a = regs.half(o.args[0], half);
            let mut result = [R::Word::default(); HALF];
            for lane in 0..HALF {
                result[lane] = f(A::from_word(a[lane])).to_word();
            }
            *regs.half_mut(o.result, half) = result;
        }
    }

    pub(crate) fn map2<A: Lane, B: Lane, R: Lane, F: Fn(A, B) -> R>(
        regs: &mut Registers,
        exec: u64,
        o: &Operands,
        f: &F,
    ) {
        for half in halves(exec) {
            let (a, b) = (regs.half(o.args[0], half), regs.half(o.args[1], half));
            let mut result = [R::Word::default(); HALF];
            for lane in 0..HALF {
                result[lane] = f(A::from_word(a[lane]), B::from_word(b[lane])).to_word();
            }
            *regs.half_mut(o.result, half) = result;
        }
    }

    pub(crate) fn map3<A: Lane, B: Lane, C: Lane, R: Lane, F: Fn(A, B, C) -> R>(
        regs: &mut Registers,
        exec: u64,
        o: &Operands,
        f: &F,
    ) {
        for half in halves(exec) {
            let (a, b, c) =
                (regs.half(o.args[0], half), regs.half(o.args[1], half), regs.half(o.args[2], half));
            let mut result = [R::Word::default(); HALF];
            for lane in 0..HALF {
                result[lane] =
                    f(A::from_word(a[lane]), B::from_word(b[lane]), C::from_word(c[lane])).to_word();
            }
            *regs.half_mut(o.result, half) = result;
        }
    }
}

#[inline(always)]
fn blend<W: Word>(to: &mut [W; HALF], from: &[W; HALF], active: u32) {
    if active == u32::MAX {
        *to = *from;
        return;
    }
    let mut result = *to;
    for lane in 0..HALF {
        let (new, old) = (from[lane], result[lane]);
        result[lane] = if active & 1 << lane != 0 { new } else { old };
    }
    *to = result;
}
