//! CUDA's `_sync` operations. A thread waits until every member of its mask has exited, or has reached the same
//! operation with the same mask, at whichever place in the code.

use super::lanes;

const WARP: usize = 32;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum WarpOperation {
    #[default]
    Wait,
    Shuffle,
    Ballot,
    Any,
    All,
    Uniform,
    Match,
    Reduce(Reduction),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reduction {
    Add,
    And,
    Or,
    Xor,
    Min { signed: bool },
    Max { signed: bool },
}

impl Reduction {
    fn combine(self, x: u32, y: u32) -> u32 {
        let order = |signed: bool| move |value: &u32| value ^ u32::from(signed) << 31;
        match self {
            Reduction::Add => x.wrapping_add(y),
            Reduction::And => x & y,
            Reduction::Or => x | y,
            Reduction::Xor => x ^ y,
            Reduction::Min { signed } => std::cmp::min_by_key(x, y, order(signed)),
            Reduction::Max { signed } => std::cmp::max_by_key(x, y, order(signed)),
        }
    }
}

/// What one lane brings to a meeting.
#[derive(Clone, Copy, Default)]
pub(crate) struct Offer {
    pub operation: WarpOperation,
    pub members: u32,
    pub value: u64,
    /// Whether the sanitizer has found the value unset.
    pub is_unset: bool,
    /// The lane that a shuffle reads.
    pub source: u8,
    /// The lanes that ran the operation together with this one, whatever their masks.
    pub companions: u32,
}

#[derive(Default)]
pub(crate) struct Meetings {
    offers: [Offer; WARP],
    /// The lanes that have made an offer and have no answer yet.
    waiting: u32,
    pub answers: [u32; WARP],
    /// The lanes whose shuffle has brought them an unset value.
    pub unset_answers: u32,
    /// For each lane, the mask of the shuffle that it is in, or 0.
    pub shuffle_members: [u32; WARP],
}

impl Meetings {
    pub fn offer(&mut self, lane: usize, offer: Offer) {
        self.offers[lane] = offer;
        self.waiting |= 1 << lane;
    }

    /// The mask of a lane's last operation.
    pub fn members_of(&self, lane: usize) -> u32 {
        self.offers[lane].members
    }

    pub fn waiting(&self) -> u64 {
        self.waiting.into()
    }

    /// Answers each lane among `asking` whose members have all arrived, as far as they are among `expected`.
    pub fn settle(&mut self, asking: u64, expected: u64) {
        let mut answered = 0;
        for lane in lanes(asking & self.waiting()) {
            let Offer { operation, members, companions, source, .. } = self.offers[lane];
            let is_alike = |other: &Offer| (other.operation, other.members) == (operation, members);
            let present = companions | self.lanes_where(members & self.waiting & !companions, is_alike);
            if members & expected as u32 & !present == 0 {
                self.answers[lane] = self.answer(lane, present);
                let is_unset =
                    operation == WarpOperation::Shuffle && self.offers[usize::from(source) % WARP].is_unset;
                self.unset_answers = self.unset_answers & !(1 << lane) | u32::from(is_unset) << lane;
                answered |= 1 << lane;
            }
        }
        self.waiting &= !answered;
    }

    fn lanes_where(&self, among: u32, holds: impl Fn(&Offer) -> bool) -> u32 {
        lanes(among.into()).filter(|&lane| holds(&self.offers[lane])).fold(0, |all, lane| all | 1 << lane)
    }

    fn answer(&self, lane: usize, present: u32) -> u32 {
        let own = &self.offers[lane];
        let members = own.members & present;
        let ballot = || self.lanes_where(members, |offer| offer.value != 0);
        match own.operation {
            WarpOperation::Wait => 0,
            // CUDA leaves the value of an absent lane undefined.
            WarpOperation::Shuffle if present >> own.source & 1 == 0 => 0,
            WarpOperation::Shuffle => self.offers[usize::from(own.source)].value as u32,
            WarpOperation::Ballot => ballot(),
            WarpOperation::Any => (ballot() != 0).into(),
            WarpOperation::All => (ballot() == members).into(),
            WarpOperation::Uniform => [0, members].contains(&ballot()).into(),
            WarpOperation::Match => self.lanes_where(members, |offer| offer.value == own.value),
            WarpOperation::Reduce(reduction) => lanes(members.into())
                .map(|member| self.offers[member].value as u32)
                .reduce(|x, y| reduction.combine(x, y))
                .unwrap_or(0),
        }
    }
}
