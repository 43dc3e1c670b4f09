//! Handles on the values, blocks and source places of a module.

use std::ffi::{CStr, c_char};
use std::iter::successors;
use std::marker::PhantomData;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMAttributeFunctionIndex, LLVMFastMathAllowContract};
use inkwell::module::Module;
use inkwell::values::{AnyValue, AsValueRef, InstructionValue};

use crate::{AtomicOp, IntPredicate, Opcode, Shape, Type, ValueKind};

const AMDGPU_KERNEL_CONVENTION: u32 = 91;

/// Evaluates `$query` if the value passes LLVM's class test `$is_a`.
macro_rules! when {
    ($value:expr, $is_a:ident, $query:expr) => {
        // SAFETY: the handle is alive, and the query belongs to the class that was just tested.
        unsafe { if $is_a($value.0).is_null() { None } else { Some($query) } }
    };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'m>(LLVMValueRef, PhantomData<&'m ()>);

fn value<'m>(raw: LLVMValueRef) -> Option<Value<'m>> {
    (!raw.is_null()).then_some(Value(raw, PhantomData))
}

/// # Safety
/// `message` is a string that LLVM allocated for the caller.
pub(super) unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: by this function's contract.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
/// `query` returns null, or a pointer to as many bytes as it stores in its argument.
unsafe fn counted_text<N: Default + TryInto<usize>>(query: impl FnOnce(&mut N) -> *const c_char) -> String {
    let mut length = N::default();
    let start = query(&mut length);
    if start.is_null() {
        return String::new();
    }
    // SAFETY: by this function's contract.
    let bytes = unsafe { std::slice::from_raw_parts(start.cast(), length.try_into().unwrap_or(0)) };
    String::from_utf8_lossy(bytes).into_owned()
}

/// Takes one kind of metadata off an instruction, which inkwell cannot do.
pub fn remove_metadata(instruction: InstructionValue, kind: u32) {
    // SAFETY: the instruction is alive, and a null node means none.
    unsafe { LLVMSetMetadata(instruction.as_value_ref(), kind, std::ptr::null_mut()) }
}

/// Any value.
impl<'m> Value<'m> {
    pub fn of(value: &impl AnyValue<'m>) -> Self {
        Value(value.as_value_ref(), PhantomData)
    }

    pub fn kind(self) -> ValueKind {
        // SAFETY: valid for every live value.
        unsafe { LLVMGetValueKind(self.0) }
    }

    pub fn ty(self) -> Type<'m> {
        // SAFETY: valid for every live value.
        Type(unsafe { LLVMTypeOf(self.0) }, PhantomData)
    }

    pub fn name(self) -> String {
        // SAFETY: valid for every live value.
        unsafe { counted_text(|length| LLVMGetValueName2(self.0, length)) }
    }

    pub fn text(self) -> String {
        // SAFETY: valid for every live value; LLVM hands over the string.
        unsafe { take_message(LLVMPrintValueToString(self.0)) }.trim().to_owned()
    }

    pub fn operands(self) -> Vec<Value<'m>> {
        when!(self, LLVMIsAUser, {
            (0..LLVMGetNumOperands(self.0) as u32).filter_map(|i| value(LLVMGetOperand(self.0, i))).collect()
        })
        .unwrap_or_default()
    }

    pub fn users(self) -> Vec<Value<'m>> {
        let alive = |raw: LLVMUseRef| (!raw.is_null()).then_some(raw);
        // SAFETY: walks the use list of a live value, stopping at its end.
        unsafe {
            successors(alive(LLVMGetFirstUse(self.0)), |&raw| alive(LLVMGetNextUse(raw)))
                .filter_map(|raw| value(LLVMGetUser(raw)))
                .collect()
        }
    }

    /// The opcode of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        when!(self, LLVMIsAInstruction, LLVMGetInstructionOpcode(self.0))
            .or_else(|| when!(self, LLVMIsAConstantExpr, LLVMGetConstOpcode(self.0)))
    }

    /// The alignment of a global or an `alloca`; 0 if none is given.
    pub fn alignment(self) -> u64 {
        when!(self, LLVMIsAGlobalVariable, LLVMGetAlignment(self.0))
            .or_else(|| when!(self, LLVMIsAAllocaInst, LLVMGetAlignment(self.0)))
            .map_or(0, u64::from)
    }

    /// What a global or an `alloca` holds, or what a `getelementptr` steps through.
    pub fn pointee(self) -> Option<Type<'m>> {
        let raw = if self.opcode() == Some(Opcode::LLVMGetElementPtr) {
            when!(self, LLVMIsAUser, LLVMGetGEPSourceElementType(self.0))
        } else {
            when!(self, LLVMIsAGlobalVariable, LLVMGlobalGetValueType(self.0))
                .or_else(|| when!(self, LLVMIsAAllocaInst, LLVMGetAllocatedType(self.0)))
        };
        raw.map(|raw| Type(raw, PhantomData))
    }
}

/// Constants and globals.
impl<'m> Value<'m> {
    pub fn variables(module: &'m Module) -> Vec<Value<'m>> {
        // SAFETY: walks the list of a live module, stopping at its end.
        unsafe {
            successors(value(LLVMGetFirstGlobal(module.as_mut_ptr())), |v| value(LLVMGetNextGlobal(v.0)))
                .collect()
        }
    }

    pub fn initializer(self) -> Option<Value<'m>> {
        when!(self, LLVMIsAGlobalVariable, value(LLVMGetInitializer(self.0)))?
    }

    pub fn is_read_only(self) -> bool {
        when!(self, LLVMIsAGlobalVariable, LLVMIsGlobalConstant(self.0) != 0) == Some(true)
    }

    pub fn is_zero(self) -> bool {
        when!(self, LLVMIsAConstant, LLVMIsNull(self.0) != 0) == Some(true)
    }

    pub fn is_undefined(self) -> bool {
        when!(self, LLVMIsAUndefValue, ()).is_some()
    }

    /// Member `index` of a constant vector, array or struct.
    pub fn element(self, index: u64) -> Option<Value<'m>> {
        when!(self, LLVMIsAConstant, value(LLVMGetAggregateElement(self.0, index as u32)))?
    }

    /// The bits of a scalar integer or floating-point constant.
    pub fn bits(self) -> Option<u128> {
        let Shape::Scalar(scalar) = self.ty().shape() else { return None };
        let integer = when!(self, LLVMIsAConstantFP, {
            let same_width = LLVMIntTypeInContext(LLVMGetTypeContext(self.ty().0), scalar.bits());
            Value(LLVMConstBitCast(self.0, same_width), PhantomData)
        })
        .unwrap_or(self);
        if scalar.bits() <= 64 {
            return when!(integer, LLVMIsAConstantInt, LLVMConstIntGetZExtValue(integer.0).into());
        }
        // The C API has no other way to read more than 64 bits.
        when!(integer, LLVMIsAConstantInt, ())?;
        let signed: i128 = integer.text().rsplit(' ').next()?.parse().ok()?;
        Some(signed as u128 & u128::MAX >> 128u32.checked_sub(scalar.bits())?)
    }

    /// A scalar integer constant, sign-extended.
    pub fn signed(self) -> Option<i64> {
        let Shape::Scalar(scalar) = self.ty().shape() else { return None };
        let unused = 128u32.checked_sub(scalar.bits())?;
        Some(((self.bits()? << unused) as i128 >> unused) as i64)
    }

    pub fn assembly(self) -> Option<(String, String)> {
        when!(self, LLVMIsAInlineAsm, {
            let template = counted_text(|length| LLVMGetInlineAsmAsmString(self.0, length));
            (template, counted_text(|length| LLVMGetInlineAsmConstraintString(self.0, length)))
        })
    }
}

/// Functions.
impl<'m> Value<'m> {
    pub fn functions(module: &'m Module) -> Vec<Value<'m>> {
        // SAFETY: walks the list of a live module, stopping at its end.
        unsafe {
            successors(value(LLVMGetFirstFunction(module.as_mut_ptr())), |f| value(LLVMGetNextFunction(f.0)))
                .collect()
        }
    }

    pub fn is_kernel(self) -> bool {
        when!(self, LLVMIsAFunction, LLVMGetFunctionCallConv(self.0)) == Some(AMDGPU_KERNEL_CONVENTION)
    }

    /// `None` for a declaration.
    pub fn entry(self) -> Option<BasicBlock<'m>> {
        BasicBlock::new(when!(self, LLVMIsAFunction, LLVMGetFirstBasicBlock(self.0))?)
    }

    pub fn blocks(self) -> impl Iterator<Item = BasicBlock<'m>> {
        // SAFETY: walks the list of a live function, stopping at its end.
        successors(self.entry(), |block| BasicBlock::new(unsafe { LLVMGetNextBasicBlock(block.0) }))
    }

    /// Which parameter of its function the value is.
    pub fn parameter_index(self) -> Option<usize> {
        let function = when!(self, LLVMIsAArgument, value(LLVMGetParamParent(self.0)))??;
        function.parameters().iter().position(|&parameter| parameter == self)
    }

    pub fn parameters(self) -> Vec<Value<'m>> {
        when!(self, LLVMIsAFunction, {
            (0..LLVMCountParams(self.0)).filter_map(|i| value(LLVMGetParam(self.0, i))).collect()
        })
        .unwrap_or_default()
    }

    pub fn string_attribute(self, key: &str) -> Option<String> {
        when!(self, LLVMIsAFunction, {
            let (start, length) = (key.as_ptr().cast(), key.len() as u32);
            let found = LLVMGetStringAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, start, length);
            (!found.is_null()).then(|| counted_text(|length| LLVMGetStringAttributeValue(found, length)))
        })?
    }

    /// The type and alignment of a parameter that is passed in memory, `how` being `byref` or `byval`.
    pub fn parameter_in_memory(self, index: usize, how: &str) -> Option<(Type<'m>, u64)> {
        when!(self, LLVMIsAFunction, {
            let find = |name: &str| {
                let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
                Some(LLVMGetEnumAttributeAtIndex(self.0, index as u32 + 1, kind)).filter(|raw| !raw.is_null())
            };
            let passed = find(how).filter(|&raw| LLVMIsTypeAttribute(raw) != 0)?;
            let alignment = find("align").map_or(0, |raw| LLVMGetEnumAttributeValue(raw));
            (Type(LLVMGetTypeAttributeValue(passed), PhantomData), alignment)
        })
    }
}

/// Instructions.
impl<'m> Value<'m> {
    pub fn block(self) -> Option<BasicBlock<'m>> {
        when!(self, LLVMIsAInstruction, BasicBlock(LLVMGetInstructionParent(self.0), PhantomData))
    }

    pub fn callee(self) -> Option<Value<'m>> {
        when!(self, LLVMIsACallInst, value(LLVMGetCalledValue(self.0)))?
    }

    pub fn arguments(self) -> Vec<Value<'m>> {
        let mut operands = self.operands();
        operands.truncate(when!(self, LLVMIsACallInst, LLVMGetNumArgOperands(self.0)).unwrap_or(0) as usize);
        operands
    }

    pub fn condition(self) -> Option<Value<'m>> {
        when!(
            self,
            LLVMIsABranchInst,
            (LLVMIsConditional(self.0) != 0).then(|| value(LLVMGetCondition(self.0)))
        )??
    }

    /// The blocks that a phi names, in the order of its operands.
    pub fn incoming_blocks(self) -> Vec<BasicBlock<'m>> {
        when!(self, LLVMIsAPHINode, {
            (0..LLVMCountIncoming(self.0))
                .filter_map(|i| BasicBlock::new(LLVMGetIncomingBlock(self.0, i)))
                .collect()
        })
        .unwrap_or_default()
    }

    /// What a phi takes when control comes from `from`.
    pub fn incoming(self, from: BasicBlock) -> Option<Value<'m>> {
        self.operands().get(self.incoming_blocks().iter().position(|&block| block == from)?).copied()
    }

    /// The value of a switch that leads to its successor at `index`, from 1 on.
    pub fn case_value(self, index: u32) -> Option<Value<'m>> {
        when!(self, LLVMIsASwitchInst, {
            (1..LLVMGetNumSuccessors(self.0))
                .contains(&index)
                .then(|| value(LLVMGetSwitchCaseValue(self.0, index)))
        })??
    }

    pub fn int_predicate(self) -> Option<IntPredicate> {
        when!(self, LLVMIsAICmpInst, LLVMGetICmpPredicate(self.0))
    }

    /// LLVM's encoding: one bit each for equal, greater, less and unordered.
    pub fn float_predicate(self) -> Option<u32> {
        when!(self, LLVMIsAFCmpInst, LLVMGetFCmpPredicate(self.0) as u32)
    }

    pub fn may_contract(self) -> bool {
        when!(self, LLVMIsAInstruction, {
            LLVMCanValueUseFastMathFlags(self.0) != 0
                && LLVMGetFastMathFlags(self.0) & LLVMFastMathAllowContract != 0
        }) == Some(true)
    }

    pub fn atomic_op(self) -> Option<AtomicOp> {
        when!(self, LLVMIsAAtomicRMWInst, LLVMGetAtomicRMWBinOp(self.0))
    }

    /// Whether a load or store is volatile or atomic.
    pub fn is_synchronising(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMLoad | Opcode::LLVMStore))
            && when!(self, LLVMIsAInstruction, {
                LLVMGetVolatile(self.0) != 0
                    || LLVMGetOrdering(self.0) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
            }) == Some(true)
    }

    /// Whether it is a fence or an atomic write that orders the accesses before it.
    pub fn releases(self) -> bool {
        use LLVMAtomicOrdering::*;
        let ordering = match self.opcode() {
            Some(Opcode::LLVMAtomicCmpXchg) => {
                when!(self, LLVMIsAInstruction, LLVMGetCmpXchgSuccessOrdering(self.0))
            }
            Some(Opcode::LLVMFence | Opcode::LLVMStore | Opcode::LLVMAtomicRMW) => {
                when!(self, LLVMIsAInstruction, LLVMGetOrdering(self.0))
            }
            _ => None,
        };
        matches!(
            ordering,
            Some(
                LLVMAtomicOrderingRelease
                    | LLVMAtomicOrderingAcquireRelease
                    | LLVMAtomicOrderingSequentiallyConsistent
            )
        )
    }

    /// Whether it is a fence or an atomic operation with this `syncscope`.
    pub fn has_scope(self, name: &str) -> bool {
        when!(self, LLVMIsAInstruction, {
            LLVMIsAtomic(self.0) != 0
                && LLVMGetAtomicSyncScopeID(self.0)
                    == LLVMGetSyncScopeID(LLVMGetValueContext(self.0), name.as_ptr().cast(), name.len())
        }) == Some(true)
    }

    /// The path of an `extractvalue` or `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        if !matches!(self.opcode(), Some(Opcode::LLVMExtractValue | Opcode::LLVMInsertValue)) {
            return Vec::new();
        }
        when!(self, LLVMIsAInstruction, {
            std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize).to_vec()
        })
        .unwrap_or_default()
    }

    /// The mask of a `shufflevector`; `None` marks an undefined element.
    pub fn shuffle_mask(self) -> Vec<Option<usize>> {
        when!(self, LLVMIsAShuffleVectorInst, {
            (0..LLVMGetNumMaskElements(self.0)).map(|i| LLVMGetMaskValue(self.0, i).try_into().ok()).collect()
        })
        .unwrap_or_default()
    }

    pub fn debug_location(self) -> Option<DebugLocation<'m>> {
        DebugLocation::new(when!(self, LLVMIsAInstruction, LLVMInstructionGetDebugLoc(self.0))?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BasicBlock<'m>(LLVMBasicBlockRef, PhantomData<&'m ()>);

impl<'m> BasicBlock<'m> {
    fn new(raw: LLVMBasicBlockRef) -> Option<Self> {
        (!raw.is_null()).then_some(BasicBlock(raw, PhantomData))
    }

    pub fn instructions(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: walks the list of a live block, stopping at its end.
        unsafe { successors(value(LLVMGetFirstInstruction(self.0)), |i| value(LLVMGetNextInstruction(i.0))) }
    }

    pub fn phis(self) -> impl Iterator<Item = Value<'m>> {
        self.instructions().take_while(|instruction| instruction.opcode() == Some(Opcode::LLVMPHI))
    }

    /// A branch's first is for true, and a switch's first is its default.
    pub fn successors(self) -> Vec<BasicBlock<'m>> {
        // SAFETY: every block of a whole module ends in a terminator.
        unsafe {
            let last = LLVMGetBasicBlockTerminator(self.0);
            (0..LLVMGetNumSuccessors(last))
                .map(|i| BasicBlock(LLVMGetSuccessor(last, i), PhantomData))
                .collect()
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DebugLocation<'m>(LLVMMetadataRef, PhantomData<&'m ()>);

impl DebugLocation<'_> {
    fn new(raw: LLVMMetadataRef) -> Option<Self> {
        (!raw.is_null()).then_some(DebugLocation(raw, PhantomData))
    }

    pub fn line_and_column(self) -> (u32, u32) {
        // SAFETY: the handle is a live DILocation.
        unsafe { (LLVMDILocationGetLine(self.0), LLVMDILocationGetColumn(self.0)) }
    }

    pub fn inlined_at(self) -> Option<Self> {
        // SAFETY: the handle is a live DILocation.
        Self::new(unsafe { LLVMDILocationGetInlinedAt(self.0) })
    }

    pub fn directory_and_file(self) -> Option<(String, String)> {
        // SAFETY: a DILocation always has a scope; its file is tested before use.
        unsafe {
            let file =
                Some(LLVMDIScopeGetFile(LLVMDILocationGetScope(self.0))).filter(|file| !file.is_null())?;
            let directory = counted_text(|length| LLVMDIFileGetDirectory(file, length));
            Some((directory, counted_text(|length| LLVMDIFileGetFilename(file, length))))
        }
    }
}
