//! Builds the IR of a unit from its survey.
#![allow(non_upper_case_globals, reason = "libclang's names, as patterns")]

use super::constants::{dimensions, integer};
use super::ffi::Cursor;
use super::survey::{LaunchSite, Survey, stripped};
use super::syntax::Copier;
use super::{UserFiles, plain_name};
use clang_sys::*;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use waveport_ir::syntax::Syntax;
use waveport_ir::{Extent, Kernel, KernelId, Launch, LaunchArgument, Location, Parameter, Span};

pub fn convert<'a>(survey: &Survey<'a>, files: &mut UserFiles<'a>) -> (Vec<Kernel>, Vec<Launch>, Syntax) {
    // A template stands for itself only until an instance of it is known.
    let instances = survey.launches.iter().filter(|site| !site.is_pattern);
    let instance_places: FxHashSet<_> = instances.map(|site| site.call.extent()).collect();
    let stands = |site: &&LaunchSite<'a>| !site.is_pattern || !instance_places.contains(&site.call.extent());
    let sites: Vec<_> = survey.launches.iter().filter(stands).collect();
    let launched: FxHashSet<_> = sites.iter().filter_map(|site| site.kernel).collect();
    let instantiated: FxHashSet<_> =
        survey.kernels.iter().filter_map(|kernel| kernel.template()).map(Cursor::canonical).collect();
    let is_needed = |kernel: &Cursor<'a>| {
        kernel.kind() != CXCursor_FunctionTemplate
            || launched.contains(kernel)
            || !instantiated.contains(kernel)
    };
    let needed = survey.kernels.iter().copied().filter(is_needed);
    let mut kernels: IndexMap<_, _> =
        needed.filter_map(|it| Some((it, kernel(it, survey, files)?))).collect();
    let id = |site: &LaunchSite<'a>| Some(KernelId(kernels.get_index_of(&site.kernel?)? as u32));
    let launches = sites.iter().filter_map(|site| Some((site.call, launch(site, id(site), survey, files)?)));
    let (calls, mut launches): (Vec<_>, Vec<_>) = launches.unzip();
    let mut copier = Copier::copy(&survey.declarations, files);
    kernels.iter_mut().for_each(|(&cursor, kernel)| kernel.declaration = Some(copier.declaration(cursor)));
    launches
        .iter_mut()
        .zip(calls)
        .for_each(|(launch, call)| launch.node = copier.launches.get(&call).copied());
    (kernels.into_values().collect(), launches, copier.syntax)
}

/// With namespaces, classes and template arguments, and without parameters.
fn qualified_name(function: Cursor<'_>) -> String {
    // libclang prints no template arguments for an instance.
    if function.kind() == CXCursor_FunctionDecl && function.template().is_some() {
        return waveport_ir::demangled(&function.mangled_name());
    }
    let display = function.display_name();
    let mut depth = 0;
    let parameters = display.rfind(|letter| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        letter == '(' && depth == 0
    });
    let scopes = std::iter::successors(function.parent(), |scope| scope.parent());
    let scopes = scopes
        .filter(|scope| scope.is_declaration())
        .map(Cursor::display_name)
        .filter(|name| !name.is_empty());
    scopes.fold(display[..parameters.unwrap_or(display.len())].to_owned(), |name, scope| {
        format!("{scope}::{name}")
    })
}

fn parameters(function: Cursor<'_>) -> Vec<Cursor<'_>> {
    match function.kind() {
        CXCursor_FunctionTemplate => {
            function.children().into_iter().filter(|it| it.kind() == CXCursor_ParmDecl).collect()
        }
        _ => function.arguments(),
    }
}

fn kernel<'a>(cursor: Cursor<'a>, survey: &Survey<'a>, files: &mut UserFiles<'a>) -> Option<Kernel> {
    let is_template = cursor.kind() == CXCursor_FunctionTemplate;
    // An instance has no body of its own until clang instantiates it.
    let definition = cursor.definition().or_else(|| cursor.template()?.definition());
    let written = definition.unwrap_or(cursor);
    let (file, name_start) = written.place()?;
    let (file, name) = (files.id(file)?, cursor.name());
    let is_spelled_out = files.text(file).get(name_start..)?.starts_with(name.as_bytes());
    let name_span =
        Span { file, range: name_start..name_start + if is_spelled_out { name.len() } else { 0 } };
    let parameter = |it: Cursor<'_>| Parameter {
        name: it.name(),
        type_name: plain_name(it.ty().name()),
        is_pointer: it.ty().pointee().is_some(),
        fields: if is_template { Vec::new() } else { super::fields::of(it.ty()) },
    };
    Some(Kernel {
        name: plain_name(qualified_name(cursor)),
        symbol: (!is_template).then(|| cursor.mangled_name()),
        parameters: parameters(cursor.definition().unwrap_or(cursor)).into_iter().map(parameter).collect(),
        span: files.span(written)?,
        location: files.locate(&name_span),
        name_span,
        declaration: None,
        is_defined: definition.is_some(),
        is_templated: is_template || cursor.template().is_some(),
        is_internal: cursor.is_internal(),
        address_escapes: survey.escaped_kernels.contains(&cursor),
        has_launch_bounds: [cursor, written]
            .iter()
            .any(|it| it.signature().contains("amdgpu_flat_work_group_size")),
    })
}

fn launch<'a>(
    site: &LaunchSite<'a>,
    kernel: Option<KernelId>,
    survey: &Survey<'a>,
    files: &mut UserFiles<'a>,
) -> Option<Launch> {
    let span = files.span(site.call)?;
    let configuration = site.configuration.arguments();
    let mut text =
        |index: usize| configuration.get(index).map(|&it| files.source_text(it)).filter(|it| !it.is_empty());
    let [grid, block] = [0, 1].map(|index| {
        Extent::new(
            text(index).unwrap_or_default(),
            configuration.get(index).and_then(|&it| dimensions(it, survey)),
        )
    });
    let shared_bytes = text(2).filter(|bytes| bytes != "0");
    let stream =
        text(3).filter(|stream| !matches!(stream.as_str(), "0" | "NULL" | "nullptr" | "hipStreamDefault"));
    let parameters = site.kernel.map(parameters).unwrap_or_default();
    let argument = |(index, &argument): (usize, &Cursor<'a>)| {
        let pointee = parameters.get(index).unwrap_or(&argument).ty().pointee();
        LaunchArgument {
            text: files.source_text(argument),
            buffer: pointee.and_then(|_| buffer_name(argument)),
            writable: pointee.is_some_and(|pointee| !pointee.is_const()),
        }
    };
    Some(Launch {
        kernel,
        arguments: site.arguments.iter().enumerate().map(argument).collect(),
        function: plain_name(site.function.map(qualified_name).unwrap_or_default()),
        location: files.locate(&span),
        span,
        node: None,
        grid,
        block,
        shared_bytes,
        shared_byte_count: configuration.get(2).and_then(|&it| u64::try_from(integer(it, survey)?).ok()),
        stream,
    })
}

/// The first variable that an expression names, with the members that it selects.
fn buffer_name(expression: Cursor<'_>) -> Option<String> {
    let inner =
        || expression.children().into_iter().filter(|child| child.is_expression()).find_map(buffer_name);
    match expression.kind() {
        CXCursor_DeclRefExpr => Some(expression.name()),
        CXCursor_MemberRefExpr => {
            Some(inner().map_or(expression.name(), |base| format!("{base}.{}", expression.name())))
        }
        _ => inner(),
    }
}

/// The place and size of a call of the runtime that asks for dynamic shared memory.
pub fn shared_memory_request<'a>(
    call: Cursor<'a>,
    survey: &Survey<'a>,
    files: &mut UserFiles<'a>,
) -> Option<(Location, u64)> {
    let size = match call.arguments()[..] {
        [_, attribute, value]
            if stripped(attribute).name() == "hipFuncAttributeMaxDynamicSharedMemorySize" =>
        {
            value
        }
        [_, _, _, _, shared_bytes, _] => shared_bytes,
        _ => return None,
    };
    let bytes = u64::try_from(integer(size, survey)?).ok()?;
    let span = files.span(call)?;
    Some((files.locate(&span), bytes))
}
