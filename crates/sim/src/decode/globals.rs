//! A module's variables and function addresses.

use std::collections::HashMap;
use std::sync::Arc;

use inkwell::module::Module;
use waveport_llvm::{Layout, Opcode, Shape, Value};

use super::address::{LDS, constant_offset};
use super::builder::Builder;
use super::{Decoded, Unsupported};
use crate::Error;
use crate::code::{Bank, FUNCTION_ADDRESSES, Purity, Reg};
use crate::memory::{Allocation, Memory, MemoryKind, Region};

pub(super) struct Globals<'m> {
    addresses: HashMap<Value<'m>, u64>,
    /// Variables in LDS. Their addresses differ from kernel to kernel.
    pub shared: Vec<Value<'m>>,
}

impl<'m> Globals<'m> {
    pub fn allocate(
        module: &'m Module,
        functions: &[Value<'m>],
        memory: &Memory,
    ) -> Result<(Self, Vec<Arc<Region>>), Error> {
        let layout = Layout::of(module);
        let (shared, mut variables): (Vec<_>, Vec<_>) = Value::variables(module)
            .into_iter()
            .partition(|variable| variable.ty().address_space() == Some(LDS));
        variables
            .retain(|variable| variable.initializer().is_some() && !variable.name().starts_with("llvm."));

        let mut globals =
            Globals { addresses: functions.iter().copied().zip(FUNCTION_ADDRESSES..).collect(), shared };
        let mut regions = Vec::new();
        for &variable in &variables {
            let bytes = variable.pointee().map_or(0, |ty| layout.size(ty));
            let allocation =
                Allocation { name: Some(variable.name()), ..Allocation::new(MemoryKind::Variable, bytes) };
            let region = memory.allocate(allocation, !variable.is_read_only())?;
            globals.addresses.insert(variable, region.allocation.address);
            regions.push(region);
        }
        for (initializer, region) in
            variables.iter().filter_map(|variable| variable.initializer()).zip(&regions)
        {
            globals.initialise(layout, region, region.allocation.address, initializer).map_err(
                |Unsupported(what)| {
                    Error::InvalidImage(format!(
                        "{what}, in the initialiser of {}, is not implemented",
                        region.allocation
                    ))
                },
            )?;
        }
        Ok((globals, regions))
    }

    fn initialise(&self, layout: Layout<'m>, region: &Region, address: u64, value: Value<'m>) -> Decoded<()> {
        if value.is_zero() || value.is_undefined() {
            return Ok(());
        }
        if let Shape::Scalar(_) | Shape::Pointer { .. } = value.ty().shape() {
            let bytes = layout.scalar(value.ty())?.bytes() as usize;
            region.write(address, &self.evaluate(layout, value)?.to_le_bytes()[..bytes]);
            return Ok(());
        }
        for (index, element) in (0..).map_while(|index| value.element(index)).enumerate() {
            let (_, offset) = layout.member(value.ty(), index as i64)?;
            self.initialise(layout, region, address + offset as u64, element)?;
        }
        Ok(())
    }

    fn evaluate(&self, layout: Layout<'m>, value: Value<'m>) -> Decoded<u128> {
        if let Some(bits) = value.bits().or(value.is_zero().then_some(0)) {
            return Ok(bits);
        }
        if let Some(&address) = self.addresses.get(&value) {
            return Ok(address.into());
        }
        let is_wide = |value: Value| layout.scalar(value.ty()).is_ok_and(|scalar| scalar.bits() == 64);
        match (value.opcode(), value.operands().first(), constant_offset(layout, value)) {
            (_, _, Some((base, offset))) => {
                Ok((self.evaluate(layout, base)? as u64).wrapping_add(offset).into())
            }
            (Some(Opcode::LLVMAddrSpaceCast), Some(&pointer), _) if is_wide(pointer) && is_wide(value) => {
                self.evaluate(layout, pointer)
            }
            (Some(Opcode::LLVMPtrToInt | Opcode::LLVMIntToPtr), Some(&operand), _) => {
                self.evaluate(layout, operand)
            }
            // A function that is declared only, such as a pure virtual one, faults when it is called.
            _ if value.kind() == waveport_llvm::ValueKind::LLVMFunctionValueKind => Ok(0),
            _ => Err(Unsupported(format!("`{}`", value.text()))),
        }
    }

    pub fn address_register(&self, global: Value<'m>, builder: &mut Builder) -> Decoded<Reg> {
        if let Some(&address) = self.addresses.get(&global) {
            return Ok(builder.constant(Bank::B64, address.into()));
        }
        let Some(index) = self.shared.iter().position(|&variable| variable == global) else {
            return Err(Unsupported(format!(
                "`{}`, which this file does not define,",
                waveport_ir::demangled(&global.name())
            )));
        };
        Ok(builder
            .uniform(Purity::Pure, Bank::B32, &[], move |m, _| m.launch.kernel.lds_addresses[index].into()))
    }
}
