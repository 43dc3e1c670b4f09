//! Finds the launches that can run as one, and writes the code that makes them.
//!
//! A group is a run of neighbouring launches in one block of statements. Nothing changes its order, so groups cannot
//! form a cycle. What cannot be shown here is checked at the launch, which falls back on the original kernels.

mod emit;
mod gap;
mod member;
mod partition;
mod pass;
mod plan;
mod source;

pub use emit::HEADER;
pub use partition::fuse;
pub(crate) use pass::PASS;
pub use source::Input;

use member::Member;
use std::collections::BTreeMap;
use waveport_facts::Program;
use waveport_facts::device::Base;
use waveport_ir::flow::Flow;
use waveport_ir::{Cause, Fusion, LaunchId, Module, Obstacle};

/// The unit's own file, which alone gets fused launches.
const OWN: waveport_ir::FileId = waveport_ir::FileId(0);

fn own_span(range: std::ops::Range<usize>) -> waveport_ir::Span {
    waveport_ir::Span { file: OWN, range }
}

pub struct Request<'a> {
    pub module: &'a Module,
    pub program: &'a Program<'a>,
    /// Each of these two is costly, and is called only if some launches may fuse. The unit's own file comes first.
    pub inputs: &'a dyn Fn() -> Option<Vec<Input<'a>>>,
    pub flows: &'a dyn Fn() -> &'a [Flow],
    /// As `NAME` or `NAME=VALUE`.
    pub defines: &'a [String],
    /// The text of [`HEADER`], and of the support headers that it includes.
    pub support_texts: &'a [&'a str],
    pub is_for_nvidia: bool,
    /// The launches that must start a group, and why.
    pub cuts: &'a BTreeMap<LaunchId, String>,
}

#[derive(Default)]
pub struct Fused {
    pub groups: Vec<(Vec<LaunchId>, Fusion)>,
    /// Why a launch stays apart from the one before it.
    pub refusals: BTreeMap<LaunchId, Refusal>,
    /// For each launch whose kernel was analysed.
    pub buffers: BTreeMap<LaunchId, Vec<BufferUse>>,
}

#[derive(Clone)]
pub struct BufferUse {
    pub name: String,
    pub reads: bool,
    pub writes: bool,
}

#[derive(Clone)]
pub struct Refusal {
    pub obstacle: Obstacle,
    /// The host code or the kernel that the later launch depends on, if that is why.
    pub subject: Option<String>,
}

fn refusal(cause: Cause, reason: impl Into<String>) -> Refusal {
    Refusal { obstacle: Obstacle { cause, reason: reason.into() }, subject: None }
}

impl Refusal {
    fn about(self, subject: String) -> Self {
        Self { subject: Some(subject), ..self }
    }
}

/// As the host code has it.
fn buffer_name(module: &Module, member: &Member<'_>, base: &Base) -> Option<String> {
    let field = match base {
        Base::Variable(symbol) => return Some(waveport_ir::demangled(symbol)),
        Base::Pointer(field) => field,
    };
    let (syntax, index) = (&module.syntax, member.site.arguments.iter().position(|&it| it == field.value)?);
    let (launch, parameter) = (&module[member.written.id], member.written.parameters[index]);
    let argument = launch.arguments.get(index).filter(|it| !it.text.is_empty());
    let is_cast = |text: &str| text.starts_with('(') || text.contains("_cast");
    let name =
        argument.map(|it| it.buffer.as_ref().filter(|_| is_cast(&it.text)).unwrap_or(&it.text).as_str());
    let name = name.unwrap_or(syntax.name(parameter));
    let typed = member.written.typed[index];
    Some(match syntax.type_of(typed).kind {
        waveport_ir::syntax::TypeKind::Record { .. } => match field_at(module, typed, field.offset) {
            Some(field) => format!("{name}.{field}"),
            None => format!("{name}@{}", field.offset),
        },
        _ => name.to_owned(),
    })
}

/// The pointer at an offset in a struct, if only pointers and numbers come before it.
fn field_at(module: &Module, parameter: waveport_ir::syntax::NodeId, offset: u64) -> Option<&str> {
    use waveport_ir::syntax::{Kind, TypeKind};
    let syntax = &module.syntax;
    let name = syntax.type_of(parameter).name.trim_start_matches("const ");
    let record = syntax.ids().find(|&it| {
        syntax[it].kind == Kind::Record && syntax.type_of(it).name == name && !syntax[it].children.is_empty()
    })?;
    let mut end = 0u64;
    for &field in syntax[record].children.iter().filter(|&&it| syntax[it].kind == Kind::Field) {
        let ty = syntax.type_of(field);
        let bytes = ty
            .bytes
            .filter(|&it| it > 0 && !matches!(ty.kind, TypeKind::Record { .. } | TypeKind::Array(..)))?;
        end = end.next_multiple_of(bytes) + bytes;
        if end - bytes == offset {
            return matches!(ty.kind, TypeKind::Pointer(_)).then(|| syntax.name(field));
        }
    }
    None
}
