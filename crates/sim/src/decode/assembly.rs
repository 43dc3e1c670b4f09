//! The inline assembly in AMD's own libraries: optimisation barriers, waits, and the loads and stores
//! with cache controls that rocPRIM spells out. Anything else is reported by name.

use waveport_llvm::{Field, Scalar, Value};

use super::aggregate::repack;
use super::function::Decoder;
use super::{Decoded, Unsupported, integer};
use crate::code::{Bank, Purity, Reg};

/// A load or store: its width in bits, and whether a narrow load extends the sign.
fn transfer(mnemonic: &str) -> Option<(bool, u32, bool)> {
    let (space, rest) = mnemonic.split_once('_')?;
    let (verb, size) = rest.split_once('_').filter(|_| matches!(space, "flat" | "global" | "ds"))?;
    let is_load = match verb {
        "load" | "read" => true,
        "store" | "write" => false,
        _ => return None,
    };
    let bits = match size {
        "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 8,
        "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 16,
        "dword" | "b32" => 32,
        "dwordx2" | "b64" => 64,
        "dwordx4" | "b128" => 128,
        _ => return None,
    };
    Some((is_load, bits, matches!(size, "sbyte" | "sshort" | "i8" | "i16")))
}

impl<'m> Decoder<'_, 'm> {
    pub fn inline_assembly(
        &mut self,
        call: Value<'m>,
        template: &str,
        constraints: &str,
    ) -> Decoded<Vec<Reg>> {
        let unsupported = || {
            Unsupported(format!(
                "the inline assembly `{}`",
                template.split_whitespace().collect::<Vec<_>>().join(" ")
            ))
        };
        let statements: Vec<&str> = template
            .lines()
            .map(|line| line.split(';').next().unwrap_or_default().trim())
            .filter(|line| {
                !line.is_empty() && !["s_wait", "s_nop", "s_sleep"].iter().any(|wait| line.starts_with(wait))
            })
            .collect();
        let arguments = call.arguments();

        let [statement] = statements[..] else {
            // With no instructions, each output is the input that is tied to it.
            let outputs = constraints.split(',').filter(|constraint| constraint.starts_with('=')).count();
            let inputs: Vec<&str> = constraints.split(',').skip(outputs).collect();
            let mut regs = Vec::new();
            for output in 0..outputs {
                let tied = inputs
                    .iter()
                    .position(|input| input.parse() == Ok(output))
                    .and_then(|index| arguments.get(index));
                regs.extend(self.regs(*tied.ok_or_else(unsupported)?)?);
            }
            let banks = self.scope.layout.fields(call.ty())?.into_iter().map(|field| Bank::of(field.scalar));
            let is_plain = statements.is_empty() && banks.eq(regs.iter().map(|reg| reg.bank));
            return if is_plain { Ok(regs) } else { Err(unsupported()) };
        };

        let (mnemonic, operands) = statement.split_once(' ').ok_or_else(unsupported)?;
        let (is_load, bits, signed) = transfer(mnemonic)
            .filter(|_| operands.starts_with("$0, $1") && !operands.contains("offset"))
            .ok_or_else(unsupported)?;
        let field = Field { scalar: Scalar::Int(bits), offset: 0 };
        let address = self.address(*arguments.first().ok_or_else(unsupported)?)?;
        let data = if is_load { call } else { *arguments.get(1).ok_or_else(unsupported)? };
        let element_bits = self.scalar(data)?.bits();
        let data_bits = element_bits * self.scope.layout.fields(data.ty())?.len() as u32;
        if data_bits > 128 {
            return Err(unsupported());
        }
        if is_load {
            let loaded = self.load_field(address, field, Purity::Effect, true);
            let loaded = integer::resize(&mut self.builder, loaded, bits, data_bits, signed);
            return repack(&mut self.builder, &[loaded], data_bits, element_bits);
        }
        let regs = self.regs(data)?;
        let value = repack(&mut self.builder, &regs, element_bits, data_bits)?[0];
        let value = integer::resize(&mut self.builder, value, data_bits, bits, false);
        let site = self.site(address, field);
        self.store_field(address.reg, site, value, true);
        Ok(Vec::new())
    }
}
