//! Copies libclang's tree of the user's code into plain data, for the passes.
#![allow(non_upper_case_globals, reason = "libclang's names, as patterns")]

mod repairs;

use super::ffi::{self, Cursor};
use super::survey::{is_configuration, is_function, is_in_class_template};
use super::{UserFiles, plain_name};
use clang_sys::*;
use rustc_hash::FxHashMap;
use waveport_ir::syntax::{
    Class, Declaration, DeclarationId, Kind, Node, NodeId, Origin, Space, Syntax, Type, TypeId, TypeKind,
};

/// Tables of numbers can be most of a file, and tell a pass nothing.
const LONG_LIST: usize = 64;

pub struct Copier<'a, 'b> {
    files: &'b mut UserFiles<'a>,
    pub syntax: Syntax,
    declarations: FxHashMap<Cursor<'a>, DeclarationId>,
    types: FxHashMap<usize, TypeId>,
    pub launches: FxHashMap<Cursor<'a>, NodeId>,
}

impl<'a, 'b> Copier<'a, 'b> {
    pub fn copy(declarations: &[Cursor<'a>], files: &'b mut UserFiles<'a>) -> Self {
        let (syntax, known, types, launches) = Default::default();
        let mut copier = Self { files, syntax, declarations: known, types, launches };
        for &declaration in declarations {
            copier.node(declaration, None);
        }
        copier
    }

    fn node(&mut self, cursor: Cursor<'a>, parent: Option<NodeId>) -> NodeId {
        let mut children = cursor.children();
        let mut kind = kind(cursor, &children);
        let mut helper = None;
        if matches!(kind, Kind::Call { .. })
            && let Some(operation) = repairs::operation(cursor, &children)
        {
            (kind, children, helper) = (operation.kind, operation.operands, Some(operation.helper));
        }
        if kind == Kind::Cast {
            children.retain(|&child| !child.is_reference() || !repairs::names_stand_in(child));
        }
        if kind == Kind::List && children.len() > LONG_LIST && children.iter().all(|&it| is_literal(it)) {
            children.clear();
        }
        // libclang visits no default argument, and puts an operator's name between its operands.
        if matches!(kind, Kind::Call { .. }) {
            let arguments = cursor.arguments();
            children.retain(|child| arguments.iter().all(|it| !it.is_same_expression(*child)));
            children.extend(arguments);
        }
        let named = match kind {
            _ if cursor.is_declaration() => Some(cursor),
            Kind::Name | Kind::Member | Kind::Call { .. } | Kind::Launch | Kind::Reference => {
                cursor.referenced().filter(|it| it.is_declaration())
            }
            _ => helper,
        };
        // The linker may take another unit's definition in place of a weak one, so nothing may rely on it.
        let may_be_replaced =
            children.iter().any(|child| child.kind() == CXCursor_UnexposedAttr) && is_weak(cursor);
        let id = self.add(cursor, kind, named, parent);
        if let Some(declaration) =
            self.syntax[id].declaration.filter(|_| cursor.is_definition() && !may_be_replaced)
        {
            self.syntax.declarations[declaration.0 as usize].definition = Some(id);
        }
        if self.syntax[id].kind == Kind::Launch {
            self.launches.insert(cursor, id);
        }
        for child in children.into_iter().filter(|child| !child.is_attribute()) {
            if child.kind() == CXCursor_OverloadedDeclRef {
                for meaning in child.overloads() {
                    self.add(child, Kind::Candidate, Some(meaning), Some(id));
                }
            } else {
                self.node(child, Some(id));
            }
        }
        if let Some(&operand) = self.syntax[id].children.last()
            && matches!(self.syntax[id].kind, Kind::Cast | Kind::Implicit)
            && self.is_stand_in(id)
        {
            self.syntax.nodes[id.0 as usize].ty = self.syntax[operand].ty;
        }
        self.syntax.nodes[id.0 as usize].value = self.value(cursor, id);
        id
    }

    fn is_stand_in(&self, id: NodeId) -> bool {
        let class = self.syntax.type_of(id).class.as_ref().map(|class| &self.syntax[class.declaration]);
        class.is_some_and(|class| !class.is_users && repairs::STAND_INS.contains(&class.name.as_str()))
    }

    fn add(
        &mut self,
        cursor: Cursor<'a>,
        kind: Kind,
        named: Option<Cursor<'a>>,
        parent: Option<NodeId>,
    ) -> NodeId {
        let start = cursor.start_places();
        let origin = match start {
            [expanded, _, spelled] if expanded == spelled => Origin::Plain,
            [_, placed, spelled] if placed == spelled => Origin::MacroArgument,
            _ => Origin::MacroBody,
        };
        let ty = self.ty(cursor.ty());
        let is_float = self.syntax[ty].kind == TypeKind::Float && matches!(kind, Kind::Literal | Kind::Name);
        let node = Node {
            kind,
            parent,
            children: Vec::new(),
            span: self.files.span(cursor),
            origin,
            spelled_at: cursor.spelling_place().and_then(|(file, at)| Some((self.files.id(file)?, at))),
            starts_at: start[2].and_then(|(file, at)| Some((self.files.id(file)?, at))),
            declaration: named.map(|it| self.declaration(it)),
            ty,
            value: None,
            float_value: is_float.then(|| cursor.float_value()).flatten(),
        };
        let id = NodeId(self.syntax.nodes.len() as u32);
        self.syntax.nodes.push(node);
        if let Some(parent) = parent {
            self.syntax.nodes[parent.0 as usize].children.push(id);
        }
        id
    }

    /// An operator is tried only on a known first operand, or a long sum would take quadratic time.
    fn value(&self, cursor: Cursor<'a>, id: NodeId) -> Option<i64> {
        let (syntax, node) = (&self.syntax, &self.syntax[id]);
        let is_integer =
            matches!(syntax.type_of(id).kind, TypeKind::Bool | TypeKind::Integer { .. } | TypeKind::Enum);
        let is_hopeless = matches!(node.kind, Kind::Binary(_))
            && node.children.first().is_some_and(|&first| {
                syntax[first].value.is_none() && syntax.type_of(first).kind != TypeKind::Float
            });
        (cursor.is_expression() && is_integer && !is_hopeless).then(|| cursor.integer_value())?
    }

    pub fn declaration(&mut self, cursor: Cursor<'a>) -> DeclarationId {
        let cursor = cursor.canonical();
        if let Some(&id) = self.declarations.get(&cursor) {
            return id;
        }
        let is_users = cursor.place().is_some_and(|(file, _)| self.files.file(file).is_some());
        let kind = kind(cursor, &[]);
        let is_static = kind == Kind::Variable && cursor.has_static_storage();
        let is_concrete = cursor.kind() != CXCursor_FunctionTemplate && !is_in_class_template(cursor);
        let has_symbol =
            is_users && is_concrete && (kind == Kind::Function || is_static && !cursor.is_local());
        let has_space = is_users && matches!(kind, Kind::Function | Kind::Variable);
        let declaration = Declaration {
            name: cursor.name(),
            ty: self.ty(cursor.ty()),
            definition: None,
            template: cursor.template().filter(|it| it.canonical() != cursor).map(|it| self.declaration(it)),
            symbol: has_symbol.then(|| cursor.mangled_name()).filter(|it| !it.is_empty()),
            is_users,
            is_internal: cursor.is_internal(),
            is_static,
            space: if has_space { space(cursor.definition().unwrap_or(cursor)) } else { Space::Host },
            result: (kind == Kind::Function).then(|| self.ty(cursor.result_type())),
            bits: cursor.bit_width(),
            kind,
        };
        // A class is named by its own type, so it may have been added since.
        if let Some(&id) = self.declarations.get(&cursor) {
            return id;
        }
        let id = DeclarationId(self.syntax.declarations.len() as u32);
        self.syntax.declarations.push(declaration);
        self.declarations.insert(cursor, id);
        id
    }

    fn ty(&mut self, ty: ffi::Type<'a>) -> TypeId {
        let ty = ty.canonical();
        if let Some(&id) = self.types.get(&ty.identity()) {
            return id;
        }
        let kind = match ty.kind() {
            CXType_Void => TypeKind::Void,
            CXType_Bool => TypeKind::Bool,
            CXType_Char_U..=CXType_UInt128 => TypeKind::Integer { signed: false },
            CXType_Char_S..=CXType_Int128 => TypeKind::Integer { signed: true },
            CXType_Float..=CXType_LongDouble | CXType_Half | CXType_Float16 => TypeKind::Float,
            CXType_Enum => TypeKind::Enum,
            CXType_Pointer => TypeKind::Pointer(self.ty(ty.target())),
            CXType_LValueReference | CXType_RValueReference => TypeKind::Reference(self.ty(ty.target())),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_DependentSizedArray => {
                TypeKind::Array(self.ty(ty.element()), ty.length())
            }
            CXType_Record => TypeKind::Record { is_plain_data: ty.is_plain_data() },
            _ => TypeKind::Other,
        };
        let id = TypeId(self.syntax.types.len() as u32);
        self.syntax.types.push(Type {
            name: plain_name(ty.name()),
            kind,
            is_const: ty.is_const(),
            is_volatile: ty.is_volatile(),
            bytes: (!matches!(kind, TypeKind::Other | TypeKind::Void)).then(|| ty.bytes()).flatten(),
            class: None,
        });
        self.types.insert(ty.identity(), id);
        self.syntax.types[id.0 as usize].class = ty.declaration().map(|class| Class {
            declaration: self.declaration(class),
            is_union: class.kind() == CXCursor_UnionDecl,
            parts: ty.parts().into_iter().map(|part| self.ty(part)).collect(),
        });
        id
    }
}

fn is_literal(cursor: Cursor<'_>) -> bool {
    let children = cursor.children();
    matches!(kind(cursor, &children), Kind::Literal | Kind::List | Kind::Implicit | Kind::Unary(_))
        && children.into_iter().all(is_literal)
}

fn space(declaration: Cursor<'_>) -> Space {
    let children = declaration.children();
    let has = |attribute| children.iter().any(|child| child.kind() == attribute);
    match () {
        _ if has(CXCursor_CUDAGlobalAttr) => Space::Kernel,
        _ if has(CXCursor_CUDASharedAttr) => Space::Shared,
        _ if has(CXCursor_CUDAConstantAttr) => Space::Constant,
        _ if has(CXCursor_CUDADeviceAttr) && has(CXCursor_CUDAHostAttr) => Space::HostAndDevice,
        _ if has(CXCursor_CUDADeviceAttr) => Space::Device,
        _ => Space::Host,
    }
}

fn kind(cursor: Cursor<'_>, children: &[Cursor<'_>]) -> Kind {
    match cursor.kind() {
        _ if is_function(cursor) => Kind::Function,
        CXCursor_ParmDecl => Kind::Parameter,
        CXCursor_VarDecl => Kind::Variable,
        CXCursor_FieldDecl => Kind::Field,
        CXCursor_StructDecl
        | CXCursor_ClassDecl
        | CXCursor_UnionDecl
        | CXCursor_ClassTemplate
        | CXCursor_ClassTemplatePartialSpecialization => Kind::Record,
        CXCursor_Namespace | CXCursor_LinkageSpec => Kind::Namespace,
        CXCursor_TemplateTypeParameter
        | CXCursor_NonTypeTemplateParameter
        | CXCursor_TemplateTemplateParameter => Kind::TemplateParameter,
        _ if cursor.is_declaration() => Kind::OtherDeclaration,

        CXCursor_CompoundStmt => Kind::Block,
        CXCursor_DeclStmt => Kind::Declarations,
        CXCursor_IfStmt => Kind::If,
        CXCursor_ForStmt => Kind::For,
        CXCursor_CXXForRangeStmt => Kind::RangeFor,
        CXCursor_WhileStmt => Kind::While,
        CXCursor_DoStmt => Kind::Do,
        CXCursor_SwitchStmt => Kind::Switch,
        CXCursor_CaseStmt | CXCursor_DefaultStmt => Kind::Case,
        CXCursor_LabelStmt => Kind::Label,
        CXCursor_GotoStmt | CXCursor_IndirectGotoStmt => Kind::Goto,
        CXCursor_BreakStmt => Kind::Break,
        CXCursor_ContinueStmt => Kind::Continue,
        CXCursor_ReturnStmt => Kind::Return,
        CXCursor_NullStmt => Kind::Empty,
        CXCursor_AsmStmt => Kind::Assembly,

        CXCursor_CallExpr if children.get(1).is_some_and(|&it| is_configuration(it)) => Kind::Launch,
        CXCursor_CallExpr => Kind::Call { arguments: cursor.arguments().len() },
        CXCursor_DeclRefExpr => Kind::Name,
        CXCursor_MemberRefExpr => Kind::Member,
        CXCursor_ArraySubscriptExpr => Kind::Subscript,
        CXCursor_UnaryOperator => Kind::Unary(cursor.unary_operator_spelling()),
        CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => {
            Kind::Binary(cursor.binary_operator_spelling())
        }
        CXCursor_ConditionalOperator => Kind::Conditional,
        CXCursor_CStyleCastExpr | CXCursor_CXXStaticCastExpr..=CXCursor_CXXFunctionalCastExpr => Kind::Cast,
        CXCursor_UnexposedExpr => Kind::Implicit,
        CXCursor_ParenExpr => Kind::Parentheses,
        CXCursor_IntegerLiteral..=CXCursor_CharacterLiteral
        | CXCursor_CXXBoolLiteralExpr
        | CXCursor_CXXNullPtrLiteralExpr
        | CXCursor_GNUNullExpr => Kind::Literal,
        CXCursor_UnaryExpr => Kind::SizeOf,
        CXCursor_InitListExpr => Kind::List,
        CXCursor_LambdaExpr => Kind::Lambda,
        CXCursor_CXXThisExpr => Kind::This,
        _ if cursor.is_expression() => Kind::OtherExpression,
        _ if cursor.is_reference() => Kind::Reference,
        _ => Kind::OtherStatement,
    }
}

fn is_weak(declaration: Cursor<'_>) -> bool {
    let spellings = ["((weak))", "::weak]]"];
    [declaration, declaration.canonical()]
        .iter()
        .any(|cursor| spellings.iter().any(|weak| cursor.signature().contains(weak)))
}
