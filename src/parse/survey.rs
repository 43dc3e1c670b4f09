//! One walk over the user's part of a unit, which collects the cursors that matter.
#![allow(non_upper_case_globals, reason = "libclang's names, as patterns")]

use super::ffi::{Cursor, FileHandle};
use clang_sys::*;
use indexmap::IndexSet;
use std::collections::HashSet;

pub struct LaunchSite<'a> {
    pub call: Cursor<'a>,
    pub configuration: Cursor<'a>,
    pub arguments: Vec<Cursor<'a>>,
    pub kernel: Option<Cursor<'a>>,
    pub function: Option<Cursor<'a>>,
    /// Whether it stands in a template, and not in an instance of one.
    pub is_pattern: bool,
}

#[derive(Default)]
pub struct Survey<'a> {
    /// The user's declarations at the top of the unit.
    pub declarations: Vec<Cursor<'a>>,
    /// Canonical cursors, in the order of their first mention.
    pub kernels: IndexSet<Cursor<'a>>,
    pub launches: Vec<LaunchSite<'a>>,
    /// Calls of the runtime that may give a kernel's dynamic shared memory.
    pub attribute_calls: Vec<Cursor<'a>>,
    pub escaped_kernels: HashSet<Cursor<'a>>,
    /// Variables that something may write to.
    pub changed_variables: HashSet<Cursor<'a>>,
    /// Uses of HIP's own warp operations, which span the whole wavefront.
    pub wide_operations: Vec<Cursor<'a>>,
    pub declares_warp_size: bool,
    /// Uses of a `warpSize` that the user declares.
    pub own_warp_sizes: Vec<Cursor<'a>>,
}

#[derive(Clone, Copy, Default)]
struct Context<'a> {
    function: Option<Cursor<'a>>,
    is_pattern: bool,
    /// Whether the expression around this one only reads it.
    is_read: bool,
}

struct Walker<'a, F> {
    survey: Survey<'a>,
    is_users_file: F,
}

pub fn survey<'a>(root: Cursor<'a>, is_users_file: impl FnMut(FileHandle<'a>) -> bool) -> Survey<'a> {
    let mut walker = Walker { survey: Survey::default(), is_users_file };
    // The instances of templates come last among these.
    for declaration in root.children() {
        if walker.is_users(declaration) {
            walker.survey.declarations.push(declaration);
            walker.visit(declaration, Context::default());
        }
    }
    walker.survey
}

pub fn is_function(cursor: Cursor<'_>) -> bool {
    matches!(
        cursor.kind(),
        CXCursor_FunctionDecl
            | CXCursor_FunctionTemplate
            | CXCursor_CXXMethod
            | CXCursor_Constructor
            | CXCursor_Destructor
            | CXCursor_ConversionFunction
    )
}

fn is_kernel(cursor: Cursor<'_>) -> bool {
    is_function(cursor) && cursor.children().iter().any(|child| child.kind() == CXCursor_CUDAGlobalAttr)
}

/// Looks through parentheses and implicit conversions.
pub fn stripped(mut cursor: Cursor<'_>) -> Cursor<'_> {
    while let (CXCursor_UnexposedExpr | CXCursor_ParenExpr, &[inner]) =
        (cursor.kind(), &cursor.children()[..])
    {
        cursor = inner;
    }
    cursor
}

/// The declarations that a name may stand for.
fn meanings(name: Cursor<'_>) -> Vec<Cursor<'_>> {
    match name.referenced() {
        Some(set) if set.kind() == CXCursor_OverloadedDeclRef => set.overloads(),
        other => other.into_iter().collect(),
    }
}

fn spans_wavefront(name: &str) -> bool {
    name == "warpSize"
        || ["__shfl", "__ballot", "__any", "__all", "__activemask", "__match_"].iter().any(|prefix| {
            name.strip_prefix(prefix)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('_') || prefix.ends_with('_'))
        })
}

impl<'a, F: FnMut(FileHandle<'a>) -> bool> Walker<'a, F> {
    fn is_users(&mut self, cursor: Cursor<'a>) -> bool {
        cursor.place().is_some_and(|(file, _)| (self.is_users_file)(file))
    }

    fn visit(&mut self, cursor: Cursor<'a>, mut context: Context<'a>) {
        let mut children = cursor.children();
        self.note_warp_size(cursor);
        match cursor.kind() {
            _ if is_function(cursor) => {
                context.function = Some(cursor);
                context.is_pattern |=
                    cursor.kind() == CXCursor_FunctionTemplate || is_in_class_template(cursor);
                if is_kernel(cursor) {
                    self.survey.kernels.insert(cursor.canonical());
                }
            }
            CXCursor_CallExpr if children.get(1).is_some_and(|&second| is_configuration(second)) => {
                let kernel = self.launched_kernel(stripped(children[0]));
                let (configuration, arguments) = (stripped(children[1]), children[2..].to_vec());
                let Context { function, is_pattern, .. } = context;
                self.survey.launches.push(LaunchSite {
                    call: cursor,
                    configuration,
                    arguments,
                    kernel,
                    function,
                    is_pattern,
                });
                children.drain(..usize::from(kernel.is_some()));
            }
            CXCursor_CallExpr if is_sizing_call(&cursor.name()) => {
                self.survey.attribute_calls.push(cursor);
            }
            // libclang does not visit the initialiser of `[&alias = variable]`.
            CXCursor_VariableRef => {
                let bound = cursor
                    .referenced()
                    .and_then(Cursor::initialiser)
                    .filter(|it| it.kind() == CXCursor_DeclRefExpr);
                self.survey.changed_variables.extend(bound.and_then(Cursor::referenced));
            }
            CXCursor_DeclRefExpr => {
                meanings(cursor).into_iter().for_each(|it| self.note_use(cursor, it, context))
            }
            _ => {}
        }
        context.is_read = match cursor.kind() {
            CXCursor_CallExpr => {
                cursor.referenced().is_some_and(|it| it.kind() == CXCursor_Constructor && it.name() == "dim3")
            }
            // An implicit conversion loads the value, unless it adds `const` for a reference.
            CXCursor_UnexposedExpr => children.len() == 1 && (context.is_read || !cursor.ty().is_const()),
            CXCursor_MemberRefExpr | CXCursor_ParenExpr => context.is_read,
            _ => false,
        };
        children.into_iter().for_each(|child| self.visit(child, context));
    }

    fn note_warp_size(&mut self, cursor: Cursor<'a>) {
        let is_use = matches!(cursor.kind(), CXCursor_DeclRefExpr | CXCursor_MemberRefExpr);
        if cursor.is_declaration() {
            self.survey.declares_warp_size |= cursor.name() == "warpSize";
        } else if is_use
            && let Some(meaning) = cursor.referenced().filter(|it| it.name() == "warpSize")
            && self.is_users(meaning)
        {
            self.survey.own_warp_sizes.push(cursor);
        }
    }

    fn launched_kernel(&mut self, callee: Cursor<'a>) -> Option<Cursor<'a>> {
        let &[kernel] = &meanings(callee)[..] else { return None };
        let is_direct = callee.kind() == CXCursor_DeclRefExpr && is_kernel(kernel) && self.is_users(kernel);
        is_direct.then(|| {
            self.survey.kernels.insert(kernel.canonical());
            kernel.canonical()
        })
    }

    fn note_use(&mut self, name: Cursor<'a>, meaning: Cursor<'a>, context: Context<'a>) {
        if !self.is_users(meaning) {
            self.survey.wide_operations.extend(spans_wavefront(&meaning.name()).then_some(name));
        } else if meaning.kind() == CXCursor_VarDecl {
            self.survey.changed_variables.extend((!context.is_read).then_some(meaning));
        } else if is_kernel(meaning) {
            self.survey.kernels.insert(meaning.canonical());
            self.survey.escaped_kernels.insert(meaning.canonical());
        }
    }
}

fn is_sizing_call(name: &str) -> bool {
    ["uncSetAttribute", "aunchKernel", "aunchCooperativeKernel"].iter().any(|end| name.ends_with(end))
        && (name.starts_with("hip") || name.starts_with("wp_"))
}

pub fn is_in_class_template(function: Cursor<'_>) -> bool {
    std::iter::successors(function.parent(), |scope| scope.parent()).any(|scope| {
        matches!(scope.kind(), CXCursor_ClassTemplate | CXCursor_ClassTemplatePartialSpecialization)
    })
}

/// clang gives a launch a second child: the call that takes what stands between the brackets.
pub fn is_configuration(cursor: Cursor<'_>) -> bool {
    let call = stripped(cursor);
    call.kind() == CXCursor_CallExpr
        && call
            .children()
            .first()
            .is_some_and(|&callee| stripped(callee).name() == "__hipPushCallConfiguration")
}
