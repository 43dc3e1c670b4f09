//! CUDA's warp operations and block votes, found by the names that the port gives them.

use waveport_ir::demangled;

use crate::code::{Bank, BarrierScope, Exit, Purity, Reg};
use crate::decode::Decoded;
use crate::decode::function::Decoder;
use crate::decode::instruction::Call;
use crate::exec::lanes;
use crate::exec::meeting::{Offer, Reduction, WarpOperation};

/// Each gives the members of the shuffles that follow. With none, they are the lanes that run together.
pub(super) const SET_MEMBERS: &str = "waveport.members";
pub(super) const SET_TILE: &str = "waveport.tile";

/// Where a function whose body shuffles gets the lanes that take part.
pub(super) enum Members {
    Mask,
    Tile(u32),
}

pub(super) fn members_of(symbol: &str) -> Option<Members> {
    let name = demangled(symbol);
    if let Some(tile) = name.strip_prefix("cooperative_groups::wp_groups::thread_block_tile<") {
        let size = tile.split(|letter: char| !letter.is_ascii_digit()).find(|digits| !digits.is_empty())?;
        return tile.contains(">::shfl").then_some(Members::Tile(size.parse().ok()?));
    }
    let name = name.split('<').next()?;
    (name.starts_with("wp_") && name.ends_with("_sync")).then_some(Members::Mask)
}

#[derive(Clone, Copy)]
enum Shuffle {
    Index,
    Up,
    Down,
    Butterfly,
}

impl Shuffle {
    /// The lane that `lane` reads, as PTX defines `shfl.sync`.
    fn source(self, lane: u32, operand: u32, width: u32) -> u32 {
        let (operand, segment_bits) = (operand % 32, 32u32.wrapping_sub(width) % 32);
        let (first, last) = (lane & segment_bits, lane & segment_bits | 31 & !segment_bits);
        let source = match self {
            Shuffle::Index => Some(first | operand & !segment_bits),
            Shuffle::Up => lane.checked_sub(operand).filter(|&source| source >= first),
            Shuffle::Down => Some(lane + operand),
            Shuffle::Butterfly => Some(lane ^ operand),
        };
        source.filter(|&source| source <= last).unwrap_or(lane)
    }
}

enum Provided {
    /// Its arguments are the mask and, unless it only waits, a value.
    Warp(WarpOperation),
    /// A vote that has no mask, among the lanes that run together.
    ActiveVote(WarpOperation),
    SourceLane(Shuffle),
    /// Its result, from the threads for which the predicate holds and all that arrived.
    BlockVote(fn(u32, u32) -> u32),
    /// The answer is no, so that matrices are multiplied by their definition.
    HasMatrixCores,
}

fn provided(symbol: &str) -> Option<Provided> {
    use Provided::*;
    let name = demangled(symbol);
    let reduce = |reduction| Warp(WarpOperation::Reduce(reduction));
    // The last letter of a mangled name is the type of the last parameter.
    let signed = symbol.ends_with('i');
    Some(match name.split('<').next()? {
        "wp_syncwarp" => Warp(WarpOperation::Wait),
        "wp_ballot_sync" => Warp(WarpOperation::Ballot),
        "wp_any_sync" => Warp(WarpOperation::Any),
        "wp_all_sync" => Warp(WarpOperation::All),
        "wp_ballot" => ActiveVote(WarpOperation::Ballot),
        "wp_any" => ActiveVote(WarpOperation::Any),
        "wp_all" => ActiveVote(WarpOperation::All),
        "wp_uni_sync" => Warp(WarpOperation::Uniform),
        "wp_match_any_sync" => Warp(WarpOperation::Match),
        "wp_reduce_add_sync" => reduce(Reduction::Add),
        "wp_reduce_and_sync" => reduce(Reduction::And),
        "wp_reduce_or_sync" => reduce(Reduction::Or),
        "wp_reduce_xor_sync" => reduce(Reduction::Xor),
        "wp_reduce_min_sync" => reduce(Reduction::Min { signed }),
        "wp_reduce_max_sync" => reduce(Reduction::Max { signed }),
        "waveport::detail::source_index" => SourceLane(Shuffle::Index),
        "waveport::detail::source_up" => SourceLane(Shuffle::Up),
        "waveport::detail::source_down" => SourceLane(Shuffle::Down),
        "waveport::detail::source_xor" => SourceLane(Shuffle::Butterfly),
        "waveport::detail::has_matrix_cores" => HasMatrixCores,
        "__syncthreads_count" | "wp_syncthreads_count" => BlockVote(|in_favour, _| in_favour),
        "__syncthreads_and" | "wp_syncthreads_and" => BlockVote(|in_favour, all| (in_favour == all).into()),
        "__syncthreads_or" | "wp_syncthreads_or" => BlockVote(|in_favour, _| (in_favour > 0).into()),
        _ => return None,
    })
}

pub fn is_provided(symbol: &str) -> bool {
    provided(symbol).is_some()
}

impl<'m> Decoder<'_, 'm> {
    pub(super) fn warp_call(&mut self, call: &Call<'m>) -> Decoded<Option<Vec<Reg>>> {
        let provided = provided(&call.name);
        if provided.is_none() && ![SET_MEMBERS, SET_TILE, "llvm.amdgcn.ds.bpermute"].contains(&&*call.name) {
            return Ok(None);
        }
        let arguments =
            call.arguments.iter().map(|&argument| self.reg(argument)).collect::<Decoded<Vec<_>>>()?;
        Ok(Some(match (provided, arguments.as_slice()) {
            (Some(Provided::Warp(operation)), &[members]) => {
                self.meet(operation, [members; 3]);
                Vec::new()
            }
            (Some(Provided::Warp(operation)), &[members, value]) => {
                vec![self.meet(operation, [members, value, value])]
            }
            (Some(Provided::ActiveVote(operation)), &[predicate]) => {
                let members = self.builder.uniform(Purity::Reads, Bank::B32, &[], |m, _| m.exec.into());
                vec![self.meet(operation, [members, predicate, predicate])]
            }
            (Some(Provided::SourceLane(shuffle)), &[operand, width]) => {
                let lane = self.builder.lane_id();
                let source = move |lane: u32, operand: u32, width: u32| shuffle.source(lane, operand, width);
                vec![self.builder.map3([lane, operand, width], source)]
            }
            (Some(Provided::BlockVote(outcome)), &[predicate]) => vec![self.block_vote(predicate, outcome)],
            (Some(Provided::HasMatrixCores), []) => vec![self.builder.constant(Bank::B32, 0)],
            (None, &[address, value]) => {
                let members = self.builder.emit(Purity::Reads, Bank::B32, &[], |m, o| {
                    let named = m.wave.meetings.shuffle_members;
                    *m.regs.half_mut(o.result, 0) =
                        named.map(|mask| if mask == 0 { m.exec as u32 } else { mask });
                    Ok(())
                });
                let source = self.builder.map1(address, |address: u32| address / 4 % 32);
                vec![self.meet(WarpOperation::Shuffle, [members, value, source])]
            }
            (None, &[argument]) => {
                let is_tile = call.name == SET_TILE;
                self.builder.effect(&[argument], move |m, o| {
                    for lane in lanes(m.exec) {
                        let given = m.regs.get(o.args[0], lane) as u32;
                        m.wave.meetings.shuffle_members[lane] = if is_tile {
                            u32::MAX >> (32 - given) << (lane as u32 & !(given - 1))
                        } else {
                            given
                        };
                    }
                    Ok(())
                });
                Vec::new()
            }
            _ => return Err(call.unsupported()),
        }))
    }

    /// Each lane makes its offer, waits for the members of its mask, and gets its answer.
    fn meet(&mut self, operation: WarpOperation, members_value_source: [Reg; 3]) -> Reg {
        self.builder.cross_lane_operations += 1;
        self.builder.effect(&members_value_source, move |m, o| {
            for lane in lanes(m.exec) {
                let [members, value, source] = [0, 1, 2].map(|index| m.regs.get(o.args[index], lane) as u64);
                let (members, source, companions) = (members as u32, source as u8, m.exec as u32);
                let is_unset = m.regs.unset_lanes(o.args[1]) >> lane & 1 == 1;
                m.wave
                    .meetings
                    .offer(lane, Offer { operation, members, value, is_unset, source, companions });
            }
            Ok(())
        });
        self.end_block(Exit::Meet);
        // The sanitizer has to see the meeting even if nothing uses its answer.
        let purity = if self.scope.config.sanitizes { Purity::Effect } else { Purity::Reads };
        self.builder.emit(purity, Bank::B32, &[], |m, o| {
            *m.regs.half_mut(o.result, 0) = m.wave.meetings.answers;
            m.watch_meeting();
            Ok(())
        })
    }

    fn block_vote(&mut self, predicate: Reg, outcome: fn(u32, u32) -> u32) -> Reg {
        self.builder.effect(&[predicate], |m, o| {
            m.block.open_vote.in_favour += m.regs.ballot(o.args[0], m.exec).count_ones();
            m.block.open_vote.threads += m.exec.count_ones();
            Ok(())
        });
        self.end_block(Exit::Barrier(BarrierScope::Block));
        self.builder.uniform(Purity::Reads, Bank::B32, &[], move |m, _| {
            outcome(m.block.last_vote.in_favour, m.block.last_vote.threads).into()
        })
    }
}
