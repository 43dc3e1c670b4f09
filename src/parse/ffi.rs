//! A safe view of the part of libclang that waveport uses.
//!
//! Every handle borrows the `Unit` that owns it, and libclang's queries accept any cursor or type of a live
//! unit, null ones included. That is the whole safety argument for the calls in this file.
#![allow(unsafe_code, non_upper_case_globals, reason = "the edge to libclang, with its own names")]

use super::progress::PROGRESS;
use crate::toolchain::diagnostics::Diagnostic;
use clang_sys::*;
use std::ffi::{CStr, OsStr, c_void};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::null_mut;
use waveport_clang::{Command, Reading};

/// Calls libclang with handles that the surrounding type keeps alive.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: see the comment of the module that makes the call.
        unsafe { $function($($argument),*) }
    };
}

unsafe extern "C" {
    fn clang_getOffsetOfBase(class: CXCursor, base: CXCursor) -> std::ffi::c_longlong;
    fn clang_visitCXXBaseClasses(class: CXType, visitor: CXFieldVisitor, data: CXClientData) -> u32;
}

fn take_bytes(string: CXString) -> Vec<u8> {
    let pointer = call!(clang_getCString(string));
    // SAFETY: a string that is not null is terminated, and lives until it is disposed of below.
    let bytes = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_bytes().to_vec());
    call!(clang_disposeString(string));
    bytes.unwrap_or_default()
}

fn take(string: CXString) -> String {
    String::from_utf8_lossy(&take_bytes(string)).into_owned()
}

pub struct Unit {
    /// `None` only while it is dropped.
    reading: Option<Reading>,
    raw: CXTranslationUnit,
}

impl Unit {
    /// With `generates_code`, the unit can yield its bitcode too.
    pub fn parse(command: Command<'_>, generates_code: bool) -> Result<Self, Vec<Diagnostic>> {
        let reading = PROGRESS.expand(|| command.read(generates_code, &PROGRESS));
        let reading = reading.map_err(|said| Diagnostic::parse_all(&said))?;
        Ok(Self { raw: reading.unit(), reading: Some(reading) })
    }

    /// `None` if clang fails at it.
    pub fn into_bitcode(mut self) -> Option<Vec<u8>> {
        self.reading.as_mut()?.bitcode()
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor(call!(clang_getTranslationUnitCursor(self.raw)), PhantomData)
    }

    pub fn errors(&self) -> Vec<Diagnostic> {
        self.diagnostics(|severity| severity >= CXDiagnostic_Error)
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.diagnostics(|severity| severity == CXDiagnostic_Warning)
    }

    fn diagnostics(&self, is_wanted: impl Fn(CXDiagnosticSeverity) -> bool) -> Vec<Diagnostic> {
        let place = |diagnostic| {
            let position =
                Position::of(call!(clang_getDiagnosticLocation(diagnostic)), clang_getFileLocation)?;
            Some((position.file.path(), position.line, position.column))
        };
        let convert = |index| {
            let diagnostic = call!(clang_getDiagnostic(self.raw, index));
            let is_wanted = is_wanted(call!(clang_getDiagnosticSeverity(diagnostic)));
            let option = take(call!(clang_getDiagnosticOption(diagnostic, std::ptr::null_mut())));
            let notes = call!(clang_getChildDiagnostics(diagnostic));
            let count = if notes.is_null() { 0 } else { call!(clang_getNumDiagnosticsInSet(notes)) };
            let notes = (0..count).map(|index| call!(clang_getDiagnosticInSet(notes, index)));
            let mut notes: Vec<_> =
                notes.map(|note| (note, take(call!(clang_getDiagnosticSpelling(note))))).collect();
            notes.sort_by_key(|(_, text)| text.starts_with("in file included from"));
            let places = std::iter::once(diagnostic)
                .chain(notes.iter().map(|note| note.0))
                .filter_map(place)
                .collect();
            let notes = notes.into_iter().map(|(_, text)| text).collect();
            let message = take(call!(clang_getDiagnosticSpelling(diagnostic)));
            call!(clang_disposeDiagnostic(diagnostic));
            is_wanted.then_some(Diagnostic { message, notes, option, places })
        };
        (0..call!(clang_getNumDiagnostics(self.raw))).filter_map(convert).collect()
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        self.reading = None;
        call!(clang_disposeTranslationUnit(self.raw));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileHandle<'a>(CXFile, PhantomData<&'a Unit>);

impl FileHandle<'_> {
    pub fn path(self) -> PathBuf {
        OsStr::from_bytes(&take_bytes(call!(clang_getFileName(self.0)))).into()
    }
}

struct Position<'a> {
    file: FileHandle<'a>,
    line: usize,
    column: usize,
}

type Decompose = unsafe extern "C" fn(CXSourceLocation, *mut CXFile, *mut u32, *mut u32, *mut u32);

impl Position<'_> {
    fn of(location: CXSourceLocation, decompose: Decompose) -> Option<Self> {
        let (mut file, mut line, mut column) = (null_mut(), 0, 0);
        call!(decompose(location, &mut file, &mut line, &mut column, null_mut()));
        let [line, column] = [line, column].map(|number| number as usize);
        (!file.is_null()).then_some(Self { file: FileHandle(file, PhantomData), line, column })
    }
}

/// Spares clang the search for the line and the column.
fn place<'a>(location: CXSourceLocation, decompose: Decompose) -> Option<(FileHandle<'a>, usize)> {
    let (mut file, mut offset) = (null_mut(), 0);
    call!(decompose(location, &mut file, null_mut(), null_mut(), &mut offset));
    (!file.is_null()).then_some((FileHandle(file, PhantomData), offset as usize))
}

#[derive(Clone, Copy)]
pub struct Cursor<'a>(CXCursor, PhantomData<&'a Unit>);

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        call!(clang_equalCursors(self.0, other.0)) != 0
    }
}

impl Eq for Cursor<'_> {}

impl Hash for Cursor<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        call!(clang_hashCursor(self.0)).hash(state);
    }
}

impl<'a> Cursor<'a> {
    fn wrap(raw: CXCursor) -> Option<Self> {
        (call!(clang_isInvalid(raw.kind)) == 0).then_some(Self(raw, PhantomData))
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    pub fn is_declaration(self) -> bool {
        call!(clang_isDeclaration(self.0.kind)) != 0
    }

    pub fn is_expression(self) -> bool {
        call!(clang_isExpression(self.0.kind)) != 0
    }

    pub fn is_reference(self) -> bool {
        call!(clang_isReference(self.0.kind)) != 0
    }

    pub fn is_attribute(self) -> bool {
        call!(clang_isAttribute(self.0.kind)) != 0
    }

    /// libclang's own test fails for the second variable of a declaration.
    pub fn is_definition(self) -> bool {
        self.is_declaration() && self.definition() == Some(self)
    }

    /// `==` also compares the declaration that each was reached from.
    pub fn is_same_expression(self, other: Self) -> bool {
        self.is_expression() && other.is_expression() && self.0.data[1] == other.0.data[1]
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn collect(child: CXCursor, _: CXCursor, list: CXClientData) -> CXChildVisitResult {
            // SAFETY: `list` is the vector below, which nothing else touches during the visit.
            unsafe { &mut *list.cast::<Vec<CXCursor>>() }.push(child);
            CXChildVisit_Continue
        }
        let mut list = Vec::<CXCursor>::new();
        call!(clang_visitChildren(self.0, collect, (&raw mut list).cast::<c_void>()));
        list.into_iter().map(|raw| Self(raw, PhantomData)).collect()
    }

    /// The arguments of a call, or the parameters of a function.
    pub fn arguments(self) -> Vec<Self> {
        let count = call!(clang_Cursor_getNumArguments(self.0)).max(0) as u32;
        (0..count).filter_map(|index| Self::wrap(call!(clang_Cursor_getArgument(self.0, index)))).collect()
    }

    /// The candidates of a name that a template leaves unresolved.
    pub fn overloads(self) -> Vec<Self> {
        let count = call!(clang_getNumOverloadedDecls(self.0));
        (0..count).filter_map(|index| Self::wrap(call!(clang_getOverloadedDecl(self.0, index)))).collect()
    }

    pub fn name(self) -> String {
        take(call!(clang_getCursorSpelling(self.0)))
    }

    /// For a function: its name, template arguments and parameter types.
    pub fn display_name(self) -> String {
        PROGRESS.expand(|| take(call!(clang_getCursorDisplayName(self.0))))
    }

    pub fn mangled_name(self) -> String {
        take(call!(clang_Cursor_getMangling(self.0)))
    }

    /// The declaration without its body, with macros expanded.
    pub fn signature(self) -> String {
        let policy = call!(clang_getCursorPrintingPolicy(self.0));
        call!(clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, 1));
        let text = take(call!(clang_getCursorPrettyPrinted(self.0, policy)));
        call!(clang_PrintingPolicy_dispose(policy));
        text
    }

    pub fn referenced(self) -> Option<Self> {
        Self::wrap(call!(clang_getCursorReferenced(self.0)))
    }

    pub fn definition(self) -> Option<Self> {
        Self::wrap(call!(clang_getCursorDefinition(self.0)))
    }

    pub fn canonical(self) -> Self {
        Self(call!(clang_getCanonicalCursor(self.0)), PhantomData)
    }

    pub fn parent(self) -> Option<Self> {
        Self::wrap(call!(clang_getCursorSemanticParent(self.0)))
    }

    /// The template that this is an instance of.
    pub fn template(self) -> Option<Self> {
        Self::wrap(call!(clang_getSpecializedCursorTemplate(self.0)))
    }

    pub fn initialiser(self) -> Option<Self> {
        Self::wrap(call!(clang_Cursor_getVarDeclInitializer(self.0)))
    }

    pub fn is_internal(self) -> bool {
        matches!(call!(clang_getCursorLinkage(self.0)), CXLinkage_Internal | CXLinkage_UniqueExternal)
    }

    pub fn is_local(self) -> bool {
        call!(clang_getCursorLinkage(self.0)) == CXLinkage_NoLinkage
    }

    pub fn has_static_storage(self) -> bool {
        call!(clang_Cursor_hasVarDeclGlobalStorage(self.0)) == 1
    }

    fn evaluated<T>(
        self,
        kind: CXEvalResultKind,
        read: unsafe extern "C" fn(CXEvalResult) -> T,
    ) -> Option<T> {
        let result = call!(clang_Cursor_Evaluate(self.0));
        if result.is_null() {
            return None;
        }
        let value = (call!(clang_EvalResult_getKind(result)) == kind).then(|| call!(read(result)));
        call!(clang_EvalResult_dispose(result));
        value
    }

    pub fn integer_value(self) -> Option<i64> {
        self.evaluated(CXEval_Int, clang_EvalResult_getAsLongLong)
    }

    pub fn float_value(self) -> Option<f64> {
        self.evaluated(CXEval_Float, clang_EvalResult_getAsDouble)
    }

    /// Of a bit-field.
    pub fn bit_width(self) -> Option<u32> {
        u32::try_from(call!(clang_getFieldDeclBitWidth(self.0))).ok()
    }

    /// Of a function.
    pub fn result_type(self) -> Type<'a> {
        Type(call!(clang_getCursorResultType(self.0)), PhantomData)
    }

    pub fn binary_operator(self) -> CXBinaryOperatorKind {
        call!(clang_getCursorBinaryOperatorKind(self.0))
    }

    pub fn binary_operator_spelling(self) -> String {
        take(call!(clang_getBinaryOperatorKindSpelling(self.binary_operator())))
    }

    pub fn unary_operator_spelling(self) -> String {
        let operator = call!(clang_getCursorUnaryOperatorKind(self.0));
        take(call!(clang_getUnaryOperatorKindSpelling(operator)))
    }

    pub fn ty(self) -> Type<'a> {
        Type(call!(clang_getCursorType(self.0)), PhantomData)
    }

    /// The file and offset of its name. Inside a macro, this is the macro's use.
    pub fn place(self) -> Option<(FileHandle<'a>, usize)> {
        place(call!(clang_getCursorLocation(self.0)), clang_getExpansionLocation)
    }

    /// The file and offset at which its name is written, which may be in a macro's definition.
    pub fn spelling_place(self) -> Option<(FileHandle<'a>, usize)> {
        place(call!(clang_getCursorLocation(self.0)), clang_getSpellingLocation)
    }

    /// For its first token: where the outermost macro is used, where it stands in the file, and where it is written.
    pub fn start_places(self) -> [Option<(FileHandle<'a>, usize)>; 3] {
        let extent = call!(clang_getCursorExtent(self.0));
        let start = call!(clang_getRangeStart(extent));
        [clang_getExpansionLocation, clang_getFileLocation, clang_getSpellingLocation]
            .map(|it| place(start, it))
    }

    /// Its bytes. A macro's argument keeps its own place.
    pub fn extent(self) -> Option<(FileHandle<'a>, Range<usize>)> {
        let extent = call!(clang_getCursorExtent(self.0));
        let (file, start) = place(call!(clang_getRangeStart(extent)), clang_getFileLocation)?;
        let (end_file, end) = place(call!(clang_getRangeEnd(extent)), clang_getFileLocation)?;
        Some((file, start..if end_file == file { end.max(start) } else { start }))
    }
}

#[derive(Clone, Copy)]
pub struct Type<'a>(CXType, PhantomData<&'a Unit>);

impl<'a> Type<'a> {
    pub fn name(self) -> String {
        // Each of a chain of aliases may double it.
        PROGRESS.expand(|| take(call!(clang_getTypeSpelling(self.0))))
    }

    pub fn canonical(self) -> Self {
        Self(call!(clang_getCanonicalType(self.0)), PhantomData)
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    /// Equal for equal canonical types.
    pub fn identity(self) -> usize {
        self.0.data[0] as usize
    }

    /// Of a pointer or a reference.
    pub fn target(self) -> Self {
        Self(call!(clang_getPointeeType(self.0)), PhantomData)
    }

    /// Of an array.
    pub fn element(self) -> Self {
        Self(call!(clang_getArrayElementType(self.0)), PhantomData)
    }

    /// Of an array.
    pub fn length(self) -> Option<u64> {
        u64::try_from(call!(clang_getArraySize(self.0))).ok()
    }

    pub fn bytes(self) -> Option<u64> {
        u64::try_from(call!(clang_Type_getSizeOf(self.0))).ok()
    }

    /// Of a class.
    pub fn declaration(self) -> Option<Cursor<'a>> {
        (self.kind() == CXType_Record).then(|| Cursor::wrap(call!(clang_getTypeDeclaration(self.0))))?
    }

    /// The types of a class's bases and fields.
    pub fn parts(self) -> Vec<Self> {
        self.members().into_iter().map(Cursor::ty).collect()
    }

    /// Where one of a class's members starts.
    pub fn offset_in_bits(self, member: Cursor<'a>) -> Option<u64> {
        let bits = match member.kind() == CXCursor_CXXBaseSpecifier {
            true => call!(clang_getOffsetOfBase(self.declaration()?.0, member.0)),
            false => call!(clang_Cursor_getOffsetOfField(member.0)),
        };
        u64::try_from(bits).ok()
    }

    /// A class's bases and fields. Unlike a cursor's children, they are there for a template's instance.
    pub fn members(self) -> Vec<Cursor<'a>> {
        extern "C" fn collect(part: CXCursor, list: CXClientData) -> CXVisitorResult {
            // SAFETY: `list` is the vector below, which nothing else touches during the visit.
            unsafe { &mut *list.cast::<Vec<CXCursor>>() }.push(part);
            CXVisit_Continue
        }
        let mut list = Vec::<CXCursor>::new();
        call!(clang_visitCXXBaseClasses(self.0, collect, (&raw mut list).cast::<c_void>()));
        call!(clang_Type_visitFields(self.0, collect, (&raw mut list).cast::<c_void>()));
        list.into_iter().map(|part| Cursor(part, PhantomData)).collect()
    }

    pub fn is_plain_data(self) -> bool {
        call!(clang_isPODType(self.0)) != 0
    }

    pub fn is_volatile(self) -> bool {
        call!(clang_isVolatileQualifiedType(self.canonical().0)) != 0
    }

    pub fn is_const(self) -> bool {
        call!(clang_isConstQualifiedType(self.canonical().0)) != 0
    }

    pub fn is_reference(self) -> bool {
        matches!(self.canonical().0.kind, CXType_LValueReference | CXType_RValueReference)
    }

    /// Whether it is an integer of 32 bits or more.
    pub fn is_wide_integer(self) -> bool {
        let kind = self.canonical().0.kind;
        matches!(
            kind,
            CXType_Int | CXType_UInt | CXType_Long | CXType_ULong | CXType_LongLong | CXType_ULongLong
        )
    }

    /// What a pointer points to, or what an array holds.
    pub fn pointee(self) -> Option<Self> {
        let canonical = self.canonical().0;
        match canonical.kind {
            CXType_Pointer => Some(self.canonical().target()),
            CXType_ConstantArray | CXType_IncompleteArray => Some(Self(canonical, PhantomData)),
            _ => None,
        }
    }
}
