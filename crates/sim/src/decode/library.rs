//! The functions of AMD's device library that need the host or the driver: `printf`, `assert`, the
//! heap and the grid's barrier. The device provides them itself; the rest of the library is interpreted.

use waveport_llvm::Value;

use super::Decoded;
use super::function::Decoder;
use super::instruction::Call;
use crate::FaultKind;
use crate::code::{Bank, BarrierScope, Exit, Purity, Reg};
use crate::exec::access::Site;
use crate::exec::printf::Argument;
use crate::exec::{Machine, Trap, lanes};
use crate::memory::{Allocation, MemoryKind};

const PROVIDED: [&str; 7] = [
    "__ockl_printf_begin",
    "__ockl_printf_append_args",
    "__ockl_printf_append_string_n",
    "__assert_fail",
    "__ockl_dm_alloc",
    "__ockl_dm_dealloc",
    "__ockl_grid_sync",
];

pub(super) fn is_provided(name: &str) -> bool {
    PROVIDED.contains(&name)
}

/// Reads up to a terminator.
fn read_string(m: &mut Machine, site: &Site, pointer: Reg, lane: usize) -> Result<Vec<u8>, Box<Trap>> {
    let start = site.address(m, pointer, lane);
    if start == 0 {
        return Ok(b"(null)".to_vec());
    }
    let bytes_read = m.counts.global_bytes_read;
    let mut text = Vec::new();
    loop {
        let mut byte = [0];
        m.read_bytes(site, lane, start + text.len() as u64, &mut byte)?;
        if byte == [0] {
            m.counts.global_bytes_read = bytes_read;
            return Ok(text);
        }
        text.extend(byte);
    }
}

fn append(m: &mut Machine, lane: usize, argument: Argument) {
    m.wave.messages.resize_with(64, Default::default);
    m.wave.messages[lane].0.push_back(argument);
}

impl<'m> Decoder<'_, 'm> {
    pub fn library_call(&mut self, call: &Call<'m>) -> Decoded<Option<Vec<Reg>>> {
        let regs = match (call.name.as_str(), call.arguments.as_slice()) {
            ("__ockl_printf_begin", _) => vec![self.builder.constant(Bank::B64, 0)],
            ("__ockl_printf_append_args", &[_, count, ref words @ .., is_last]) => {
                let count = self.reg(count)?;
                let known = call.immediate(1).map_or(words.len(), |count| count as usize);
                for (position, &word) in words.iter().enumerate().take(known) {
                    let word = self.reg(word)?;
                    self.builder.effect(&[count, word], move |m, o| {
                        for lane in lanes(m.exec) {
                            if m.regs.get(o.args[0], lane) > position as u128 {
                                append(m, lane, Argument::Word(m.regs.get(o.args[1], lane) as u64));
                            }
                        }
                        Ok(())
                    });
                }
                vec![self.print_if(is_last)?]
            }
            ("__ockl_printf_append_string_n", &[_, text, _, is_last]) => {
                let address = self.address(text)?;
                let site = self.byte_site(address);
                self.builder.effect(&[address.reg], move |m, o| {
                    lanes(m.exec).try_for_each(|lane| {
                        read_string(m, &site, o.args[0], lane)
                            .map(|text| append(m, lane, Argument::Text(text)))
                    })
                });
                vec![self.print_if(is_last)?]
            }
            ("__assert_fail", &[condition, ..]) => {
                let address = self.address(condition)?;
                let site = self.byte_site(address);
                self.builder.effect(&[address.reg], move |m, o| {
                    let lane = m.first_lane();
                    let condition =
                        String::from_utf8_lossy(&read_string(m, &site, o.args[0], lane)?).into_owned();
                    Err(Trap::new(lane, FaultKind::Assertion { condition }))
                });
                Vec::new()
            }
            ("__ockl_dm_alloc", &[bytes]) => {
                let bytes = self.reg(bytes)?;
                vec![self.builder.emit(Purity::Effect, Bank::B64, &[bytes], |m, o| {
                    for lane in lanes(m.exec) {
                        let wanted = Allocation::new(MemoryKind::Heap, m.regs.get(o.args[0], lane) as u64);
                        let region =
                            (wanted.bytes > 0).then(|| m.launch.memory.allocate(wanted, true).ok()).flatten();
                        m.regs.set(
                            o.result,
                            lane,
                            region.map_or(0, |region| region.allocation.address.into()),
                        );
                    }
                    m.block.progress.changes += 1;
                    Ok(())
                })]
            }
            ("__ockl_dm_dealloc", &[pointer]) => {
                let pointer = self.reg(pointer)?;
                self.builder.effect(&[pointer], |m, o| {
                    for lane in lanes(m.exec) {
                        let address = m.regs.get(o.args[0], lane) as u64;
                        if address != 0
                            && m.launch
                                .memory
                                .free(address, Vec::new(), |a| a.kind == MemoryKind::Heap)
                                .is_err()
                        {
                            return Err(Trap::new(lane, FaultKind::InvalidFree { address }));
                        }
                    }
                    m.regions.forget_freed(m.launch.memory);
                    Ok(())
                });
                Vec::new()
            }
            ("__ockl_grid_sync", []) => {
                self.end_block(Exit::Barrier(BarrierScope::Grid));
                Vec::new()
            }
            _ => return Ok(None),
        };
        Ok(Some(regs))
    }

    /// Prints the message of each lane that has given its last argument. The result is `printf`'s.
    fn print_if(&mut self, is_last: Value<'m>) -> Decoded<Reg> {
        let is_last = self.reg(is_last)?;
        Ok(self.builder.emit(Purity::Effect, Bank::B64, &[is_last], |m, o| {
            m.regs.fill(o.result, 0);
            for lane in lanes(m.regs.ballot(o.args[0], m.exec)) {
                let text = m.wave.messages.get_mut(lane).map(|message| message.format()).unwrap_or_default();
                m.regs.set(o.result, lane, text.len() as u128);
                m.block.output.extend(text);
            }
            Ok(())
        }))
    }
}
