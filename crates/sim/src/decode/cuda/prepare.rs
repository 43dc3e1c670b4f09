//! Takes out of unoptimised IR what LLVM may treat as undefined and nvcc does not, so that inlining keeps it.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::builder::{Builder, BuilderError};
use inkwell::module::Module;
use inkwell::types::{BasicType, BasicTypeEnum};
use inkwell::values::{
    BasicMetadataValueEnum, BasicValueEnum, FunctionValue, InstructionOpcode, InstructionValue,
};
use waveport_llvm::{Value, remove_metadata};

use super::arithmetic;
use super::warps::{self, Members};
use crate::decode::load::without_copy_number;

/// They only make the interpreter faster: none changes which threads meet, or reasons from types or from what
/// is undefined.
pub const HARMLESS_PASSES: &str = "globalopt,function(sroa),cgscc(inline,function(sroa,early-cse)),globaldce";

pub fn prepare(module: &Module) -> Result<(), BuilderError> {
    let context = module.get_context();
    let editor = Editor { module, builder: context.create_builder() };
    let promises = ["noundef", "range"].map(|name| context.get_kind_id(name));
    for function in module.get_functions() {
        let instructions = || -> Vec<_> {
            function.get_basic_block_iter().flat_map(|block| block.get_instructions()).collect()
        };
        for instruction in instructions() {
            match instruction.get_opcode() {
                // A `bool` that was never set may be loaded.
                InstructionOpcode::Load => {
                    promises.iter().for_each(|&kind| remove_metadata(instruction, kind))
                }
                InstructionOpcode::Unreachable => editor.return_instead(function, instruction)?,
                _ => match arithmetic::stand_in(Value::of(&instruction)) {
                    Some(name) => editor.call_instead(instruction, name)?,
                    // Signed arithmetic wraps. Other instructions have no such flag.
                    None => drop(instruction.set_no_signed_wrap_flag(false)),
                },
            }
        }
        if let Some(members) = warps::members_of(without_copy_number(&function.get_name().to_string_lossy()))
        {
            editor.name_members(function, &instructions(), members)?;
        }
    }
    Ok(())
}

struct Editor<'a, 'c> {
    module: &'a Module<'c>,
    builder: Builder<'c>,
}

impl<'c> Editor<'_, 'c> {
    /// clang ends a function whose `return` is missing with `unreachable`.
    fn return_instead(
        &self,
        function: FunctionValue<'c>,
        end: InstructionValue<'c>,
    ) -> Result<(), BuilderError> {
        self.builder.position_before(&end);
        let zero = function.get_type().get_return_type().map(BasicTypeEnum::const_zero);
        self.builder.build_return(zero.as_ref().map(|zero| zero as _))?;
        end.erase_from_basic_block();
        Ok(())
    }

    /// LLVM cannot fold the call, as it would the instruction once inlining has made an operand constant.
    fn call_instead(&self, instruction: InstructionValue<'c>, name: &str) -> Result<(), BuilderError> {
        let Ok(result) = BasicTypeEnum::try_from(instruction.get_type()) else { return Ok(()) };
        let operands: Vec<_> =
            instruction.get_operands().flatten().filter_map(|operand| operand.value()).collect();
        let types: Vec<_> = operands.iter().map(|operand| operand.get_type().into()).collect();
        // One declaration serves each pair of types.
        let name = format!("{name} {} {result}", operands[0].get_type());
        let callee = self.module.get_function(&name).unwrap_or_else(|| {
            let callee = self.module.add_function(&name, result.fn_type(&types, false), None);
            // For `memory`, the value 0 means none.
            for attribute in ["memory", "nounwind", "willreturn"].map(Attribute::get_named_enum_kind_id) {
                let attribute = self.module.get_context().create_enum_attribute(attribute, 0);
                callee.add_attribute(AttributeLoc::Function, attribute);
            }
            callee
        });
        self.builder.position_before(&instruction);
        let arguments: Vec<BasicMetadataValueEnum> = operands.into_iter().map(Into::into).collect();
        self.builder.build_call(callee, &arguments, "")?;
        if let Some(call) = instruction.get_previous_instruction() {
            instruction.replace_all_uses_with(&call);
            instruction.erase_from_basic_block();
        }
        Ok(())
    }

    /// The headers have no use for a shuffle's mask, so it is handed to the device on the way in.
    fn name_members(
        &self,
        function: FunctionValue<'c>,
        instructions: &[InstructionValue<'c>],
        members: Members,
    ) -> Result<(), BuilderError> {
        let context = self.module.get_context();
        let word = context.i32_type();
        let announce = |before: &InstructionValue<'c>, name: &str, argument: BasicValueEnum<'c>| {
            let declare =
                || self.module.add_function(name, context.void_type().fn_type(&[word.into()], false), None);
            self.builder.position_before(before);
            self.builder.build_call(
                self.module.get_function(name).unwrap_or_else(declare),
                &[argument.into()],
                "",
            )
        };
        let named = match members {
            // A pointer to the result may come first.
            Members::Mask => function
                .get_param_iter()
                .find(|parameter| parameter.get_type() == word.into())
                .map(|mask| (warps::SET_MEMBERS, mask)),
            Members::Tile(size) => Some((warps::SET_TILE, word.const_int(size.into(), false).into())),
        };
        let body =
            instructions.iter().find(|instruction| instruction.get_opcode() != InstructionOpcode::Alloca);
        let (Some(body), Some((name, argument))) = (body, named) else { return Ok(()) };
        announce(body, name, argument)?;
        for end in
            instructions.iter().filter(|instruction| instruction.get_opcode() == InstructionOpcode::Return)
        {
            announce(end, warps::SET_MEMBERS, word.const_zero().into())?;
        }
        Ok(())
    }
}
