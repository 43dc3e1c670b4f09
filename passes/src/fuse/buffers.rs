//! Numbers the buffers of a unit's launches, for the graph's edges.
//!
//! The launches that fusion has analysed show which of their pointers are equal, and what they do with each. Any other
//! launch is taken to read and write whatever its signature allows, in buffers that go by the host's names for them.

use super::member::Member;
use std::collections::BTreeMap;
use waveport_facts::Program;
use waveport_facts::device::Base;
use waveport_ir::syntax::{Kind, NodeId, Syntax, TypeKind};
use waveport_ir::{BufferId, LaunchId, Module, demangled};

#[derive(Clone, Copy, Default)]
pub struct BufferUse {
    pub reads: bool,
    pub writes: bool,
}

#[derive(Default)]
pub struct Buffers {
    /// By [`BufferId`], as the host code has them.
    pub names: Vec<String>,
    /// By [`LaunchId`].
    pub uses: Vec<BTreeMap<BufferId, BufferUse>>,
    /// A base means something only within its block of statements.
    by_base: BTreeMap<(NodeId, Base), BufferId>,
    /// By host function and name, the buffer that last had the name.
    by_name: BTreeMap<(String, String), BufferId>,
}

impl Buffers {
    pub(super) fn of(program: &Program<'_>, members: &BTreeMap<LaunchId, Member>) -> Self {
        let (module, mut buffers) = (program.module, Self::default());
        for id in module.launch_ids() {
            let (function, mut uses) = (&module[id].function, BTreeMap::<_, BufferUse>::new());
            let mut note = |buffer, reads, writes| {
                let all = uses.entry(buffer).or_default();
                (all.reads, all.writes) = (all.reads || reads, all.writes || writes);
            };
            if let Some(member) = members.get(&id) {
                for access in &member.behaviour.accesses {
                    let name = host_name(module, member, &access.base);
                    note(
                        buffers.with_base(function, name, member.block_node, &access.base),
                        access.reads,
                        access.writes,
                    );
                }
            } else {
                for argument in &module[id].arguments {
                    let Some(name) = &argument.buffer else { continue };
                    note(buffers.named(function, name), true, argument.writable);
                }
            }
            buffers.uses.push(uses);
        }
        buffers
    }

    pub(super) fn id(&self, block: NodeId, base: &Base) -> BufferId {
        self.by_base[&(block, base.clone())]
    }

    fn named(&mut self, function: &str, name: &str) -> BufferId {
        *self.by_name.entry((function.to_owned(), name.to_owned())).or_insert_with(|| {
            self.names.push(name.to_owned());
            BufferId(self.names.len() as u32 - 1)
        })
    }

    fn with_base(&mut self, function: &str, name: String, block: NodeId, base: &Base) -> BufferId {
        let (place, name_key) = ((block, base.clone()), (function.to_owned(), name.clone()));
        if let Some(&known) = self.by_base.get(&place) {
            self.by_name.insert(name_key, known);
            return known;
        }
        // A name that stood for another pointer of this block has been assigned to since.
        let is_taken =
            |id: &BufferId| self.by_base.iter().any(|(other, taken)| other.0 == block && taken == id);
        if self.by_name.get(&name_key).is_some_and(is_taken) {
            self.by_name.remove(&name_key);
        }
        let id = self.named(function, &name);
        self.by_base.insert(place, id);
        id
    }
}

fn host_name(module: &Module, member: &Member, base: &Base) -> String {
    let field = match base {
        Base::Variable(symbol) => return demangled(symbol),
        Base::Pointer(field) => field,
    };
    let (syntax, written) = (&module.syntax, &member.written);
    let index = member.site.arguments.iter().position(|&value| value == field.value).unwrap_or_default();
    let name = match module[written.id].arguments.get(index).filter(|argument| !argument.text.is_empty()) {
        Some(cast) if cast.text.starts_with('(') || cast.text.contains("_cast") => {
            cast.buffer.as_ref().unwrap_or(&cast.text)
        }
        Some(argument) => &argument.text,
        None => syntax.name(written.parameters[index]),
    };
    match (syntax.type_of(written.typed[index]).kind, field_at(syntax, written.typed[index], field.offset)) {
        (TypeKind::Record { .. }, Some(field)) => format!("{name}.{field}"),
        (TypeKind::Record { .. }, None) => format!("{name}@{}", field.offset),
        _ => name.to_owned(),
    }
}

/// The definition of the struct that is a node's type.
pub(super) fn record_of(syntax: &Syntax, node: NodeId) -> Option<NodeId> {
    let name = syntax.type_of(node).name.trim_start_matches("const ");
    let is_definition = |&id: &NodeId| syntax[id].kind == Kind::Record && !syntax[id].children.is_empty();
    matches!(syntax.type_of(node).kind, TypeKind::Record { .. }).then_some(())?;
    syntax.ids().filter(is_definition).find(|&record| syntax.type_of(record).name == name)
}

/// The pointer at an offset in a struct, if only pointers and numbers come before it.
fn field_at(syntax: &Syntax, parameter: NodeId, offset: u64) -> Option<&str> {
    let mut end = 0u64;
    for &field in
        syntax[record_of(syntax, parameter)?].children.iter().filter(|&&id| syntax[id].kind == Kind::Field)
    {
        let ty = syntax.type_of(field);
        let is_scalar = !matches!(ty.kind, TypeKind::Record { .. } | TypeKind::Array(..));
        let bytes = ty.bytes.filter(|&bytes| bytes > 0 && is_scalar)?;
        end = end.next_multiple_of(bytes) + bytes;
        if end - bytes == offset {
            return matches!(ty.kind, TypeKind::Pointer(_)).then(|| syntax.name(field));
        }
    }
    None
}
