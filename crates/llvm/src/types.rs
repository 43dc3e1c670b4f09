//! LLVM types, flattened to the scalars that registers hold.

use std::marker::PhantomData;

use inkwell::llvm_sys::LLVMTypeKind as Kind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMTypeRef;
use inkwell::llvm_sys::target::*;
use inkwell::module::Module;

use crate::{Opcode, Unsupported, Value};

/// A value that one lane holds in one register. Pointers are integers of their address space's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Scalar::Int(bits) => bits,
            Scalar::Half | Scalar::BFloat => 16,
            Scalar::Float => 32,
            Scalar::Double => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }
}

/// One scalar of a vector, array or struct.
#[derive(Clone, Copy)]
pub struct Field {
    pub scalar: Scalar,
    pub offset: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type<'m>(pub(super) LLVMTypeRef, pub(super) PhantomData<&'m ()>);

pub enum Shape<'m> {
    Void,
    Scalar(Scalar),
    Pointer { address_space: u32 },
    Vector(Type<'m>, u64),
    Array(Type<'m>, u64),
    Struct(Vec<Type<'m>>),
    Other,
}

impl<'m> Type<'m> {
    pub fn shape(self) -> Shape<'m> {
        let wrap = |raw| Type(raw, PhantomData);
        let raw = self.0;
        // SAFETY: the type lives as long as its module, and each query is made for the kind it belongs to.
        unsafe {
            match LLVMGetTypeKind(raw) {
                Kind::LLVMVoidTypeKind => Shape::Void,
                Kind::LLVMHalfTypeKind => Shape::Scalar(Scalar::Half),
                Kind::LLVMBFloatTypeKind => Shape::Scalar(Scalar::BFloat),
                Kind::LLVMFloatTypeKind => Shape::Scalar(Scalar::Float),
                Kind::LLVMDoubleTypeKind => Shape::Scalar(Scalar::Double),
                Kind::LLVMIntegerTypeKind => Shape::Scalar(Scalar::Int(LLVMGetIntTypeWidth(raw))),
                Kind::LLVMPointerTypeKind => {
                    Shape::Pointer { address_space: LLVMGetPointerAddressSpace(raw) }
                }
                Kind::LLVMVectorTypeKind => {
                    Shape::Vector(wrap(LLVMGetElementType(raw)), LLVMGetVectorSize(raw).into())
                }
                Kind::LLVMArrayTypeKind => {
                    Shape::Array(wrap(LLVMGetElementType(raw)), LLVMGetArrayLength2(raw))
                }
                Kind::LLVMStructTypeKind => Shape::Struct(
                    (0..LLVMCountStructElementTypes(raw))
                        .map(|i| wrap(LLVMStructGetTypeAtIndex(raw, i)))
                        .collect(),
                ),
                _ => Shape::Other,
            }
        }
    }

    /// The address space of a pointer or a vector of pointers.
    pub fn address_space(self) -> Option<u32> {
        match self.shape() {
            Shape::Pointer { address_space } => Some(address_space),
            Shape::Vector(element, _) => element.address_space(),
            _ => None,
        }
    }

    pub fn is_sized(self) -> bool {
        // SAFETY: valid for every live type.
        unsafe { LLVMTypeIsSized(self.0) != 0 }
    }

    fn text(self) -> String {
        // SAFETY: the type is alive, and LLVM hands over the string.
        unsafe { super::value::take_message(LLVMPrintTypeToString(self.0)) }
    }
}

/// What one index of a `getelementptr` adds to the address.
pub enum Step<'m> {
    Bytes(u64),
    Elements { index: Value<'m>, size: u64 },
}

/// Sizes and offsets under a module's data layout.
#[derive(Clone, Copy)]
pub struct Layout<'m>(LLVMTargetDataRef, PhantomData<&'m ()>);

impl<'m> Layout<'m> {
    pub fn of(module: &'m Module) -> Self {
        // SAFETY: the module owns its data layout and outlives the result.
        Layout(unsafe { LLVMGetModuleDataLayout(module.as_mut_ptr()) }, PhantomData)
    }

    /// The distance between array elements of this type. An opaque type takes no room.
    pub fn size(self, ty: Type) -> u64 {
        // SAFETY: both are alive, and only a sized type is measured.
        unsafe { if ty.is_sized() { LLVMABISizeOfType(self.0, ty.0) } else { 0 } }
    }

    /// The bytes that a store of this type writes.
    pub fn store_size(self, ty: Type) -> u64 {
        // SAFETY: as in `size`.
        unsafe { if ty.is_sized() { LLVMStoreSizeOfType(self.0, ty.0) } else { 0 } }
    }

    pub fn alignment(self, ty: Type) -> u64 {
        // SAFETY: as in `size`.
        unsafe { if ty.is_sized() { LLVMABIAlignmentOfType(self.0, ty.0).into() } else { 1 } }
    }

    /// The type and byte offset of member `index` of a vector, array or struct.
    pub fn member(self, ty: Type<'m>, index: i64) -> Result<(Type<'m>, i64), Unsupported> {
        match ty.shape() {
            Shape::Vector(element, _) | Shape::Array(element, _) => {
                Ok((element, index.wrapping_mul(self.size(element) as i64)))
            }
            Shape::Struct(members) if (index as usize) < members.len() => {
                // SAFETY: `ty` is a struct with a member of that index.
                let offset = unsafe { LLVMOffsetOfElement(self.0, ty.0, index as u32) };
                Ok((members[index as usize], offset as i64))
            }
            _ => Err(Unsupported(format!("member {index} of `{}`", ty.text()))),
        }
    }

    /// The steps of a `getelementptr` from its first operand.
    pub fn steps(self, pointer: Value<'m>) -> Option<Vec<Step<'m>>> {
        let mut ty = pointer.pointee().filter(|_| pointer.opcode() == Some(Opcode::LLVMGetElementPtr))?;
        let mut steps = Vec::new();
        for &index in &pointer.operands()[1..] {
            if steps.is_empty() {
                steps.push(Step::Elements { index, size: self.size(ty) });
            } else if let Shape::Struct(_) = ty.shape() {
                // In a vector of pointers, the member's number is a vector too.
                let (member, offset) =
                    self.member(ty, index.signed().or_else(|| index.element(0)?.signed())?).ok()?;
                ty = member;
                steps.push(Step::Bytes(offset as u64));
            } else {
                ty = self.member(ty, 0).ok()?.0;
                steps.push(Step::Elements { index, size: self.size(ty) });
            }
        }
        Some(steps)
    }

    /// The scalar itself, or the element of a vector.
    pub fn scalar(self, ty: Type) -> Result<Scalar, Unsupported> {
        let scalar = match ty.shape() {
            Shape::Scalar(scalar) => Some(scalar),
            Shape::Pointer { address_space } => {
                // SAFETY: the layout is alive; it has a width for every address space.
                Some(Scalar::Int(8 * unsafe { LLVMPointerSizeForAS(self.0, address_space) }))
            }
            Shape::Vector(element, _) => return self.scalar(element),
            _ => None,
        };
        scalar.filter(|s| s.bits() <= 128).ok_or_else(|| Unsupported(format!("the type `{}`", ty.text())))
    }

    /// Every scalar of the type, in order.
    pub fn fields(self, ty: Type<'m>) -> Result<Vec<Field>, Unsupported> {
        let members = match ty.shape() {
            Shape::Void => 0,
            Shape::Vector(_, count) | Shape::Array(_, count) => count,
            Shape::Struct(members) => members.len() as u64,
            _ => return Ok(vec![Field { scalar: self.scalar(ty)?, offset: 0 }]),
        };
        let mut fields = Vec::new();
        for index in 0..members {
            let (member, offset) = self.member(ty, index as i64)?;
            let inner = self.fields(member)?.into_iter();
            fields.extend(inner.map(|field| Field { offset: field.offset + offset as u64, ..field }));
        }
        Ok(fields)
    }
}
