//! Uses gfx90a's own instruction for `atomicAdd` on a `float` in device memory.
//!
//! clang makes a compare-and-swap loop there, because the instruction flushes denormals. So does CUDA's `atomicAdd` in
//! global memory. The instruction does nothing on fine-grained memory, so the address must come from `cudaMalloc`.
//!
//! ```text
//! atomicAdd(&sums[bin], x);          wp_atomicAddOnDevice(&sums[bin], x);
//! ```
//!
//! On the other targets, and in shared memory, the two functions are the same.

use crate::verdict::{Verdict, for_each_kernel};
use crate::{Cost, Pass, Unit};
use waveport_facts::host::Memory;
use waveport_facts::{Family, Obstacle, Program};
use waveport_ir::syntax::{Kind, NodeId, TypeKind};
use waveport_ir::{Edit, FileId, Group, Lowered, Target};

pub(crate) const PASS: Pass = Pass::new("float-atomics", run, Cost::SAVING);

const SAFE: &str = "atomicAdd";

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    if !unit.targets.contains(&Target::Gfx90a) {
        return Lowered::default();
    }
    for_each_kernel(unit, group, PASS.name, use_instruction)
}

fn use_instruction(program: &Program<'_>, family: &Family) -> Result<Verdict, Obstacle> {
    let syntax = program.syntax;
    if !program.text.has_word(SAFE) {
        return Ok(Verdict::default());
    }
    let is_add =
        |&node: &NodeId| program.library_callee(node) == Some(SAFE) && syntax.arguments(node).len() == 2;
    let adds: Vec<_> = program.reach(family).nodes.into_iter().filter(is_add).collect();
    let (mut edits, mut obstacle) = (Vec::new(), None);
    for &add in &adds {
        // The instances of a template share the text.
        let copies: Vec<_> = adds
            .iter()
            .copied()
            .filter(|&other| syntax[other].spelled_at == syntax[add].spelled_at)
            .collect();
        if copies[0] == add {
            match rewrite(program, family, &copies) {
                Ok(edit) => edits.extend(edit),
                Err(cause) => {
                    obstacle = obstacle
                        .or(Some(format!("keeps a compare-and-swap loop for `atomicAdd` on gfx90a: {cause}")))
                }
            }
        }
    }
    let done = match edits.len() {
        0 => Verdict::default(),
        count => {
            Verdict::did(edits, format!("uses gfx90a's instruction for {count} `atomicAdd` in device memory"))
                .needing(Some("waveport/atomics.h"))
        }
    };
    Ok(done.and(obstacle.map(Verdict::could_not).unwrap_or_default()))
}

/// `None` where there is nothing to gain.
fn rewrite(
    program: &Program<'_>,
    family: &Family,
    copies: &[NodeId],
) -> Result<Option<(FileId, Edit)>, Obstacle> {
    let syntax = program.syntax;
    let addresses: Vec<_> = copies.iter().map(|&copy| syntax.arguments(copy)[0]).collect();
    let types: Vec<_> =
        addresses.iter().flat_map(|&address| element_types(program, family, address)).collect();
    if !types.contains(&"float") {
        return Ok(None);
    }
    let mut memories = Vec::new();
    for &address in &addresses {
        if program.names_vary(address) {
            return Err(format!("`{}` may differ in another build", program.spelling(address)));
        }
        memories.extend(program.buffers(address)?.into_iter().map(|buffer| buffer.memory));
    }
    if memories.iter().all(|&memory| memory == Memory::Shared) {
        return Ok(None);
    }
    if memories.contains(&Memory::Coherent) {
        return Err(format!("`{}` may be managed or pinned memory", program.spelling(addresses[0])));
    }
    if !types.iter().all(|name| ["float", "double"].contains(name)) {
        return Err("other instances add other types there".to_owned());
    }
    program.all_launches(family).map_err(|cause| format!("it {cause}"))?;
    let name = program.plain_token(syntax.stripped(syntax[copies[0]].children[0]));
    let (file, index) = name
        .filter(|&(file, index)| program.text.token(file, index) == SAFE)
        .ok_or("it is written in a macro")?;
    let start = program.text.start(file, index);
    Ok(Some((file, Edit::replace(start..start + SAFE.len(), "wp_atomicAddOnDevice"))))
}

/// In a kernel template without instances in the tree, an element of a parameter has the type that each launch passes.
fn element_types<'a>(program: &Program<'a>, family: &Family, address: NodeId) -> Vec<&'a str> {
    let syntax = program.syntax;
    let pointee = |node: NodeId| match syntax.type_of(node).kind {
        TypeKind::Pointer(it) if syntax[it].kind != TypeKind::Other => Some(syntax[it].name.as_str()),
        _ => None,
    };
    let passed = || {
        let is_simple = |&node: &NodeId| !matches!(syntax[node].kind, Kind::Cast | Kind::Member);
        let name = syntax
            .descendants(address)
            .take_while(is_simple)
            .find(|&node| syntax[node].kind == Kind::Name)?;
        let index = program
            .parameters(family.definition)
            .iter()
            .position(|&parameter| syntax[parameter].declaration == syntax[name].declaration)?;
        Some(
            family
                .launches
                .iter()
                .map(|&launch| {
                    syntax
                        .arguments(launch)
                        .get(index)
                        .and_then(|&argument| pointee(argument))
                        .unwrap_or_default()
                })
                .collect(),
        )
    };
    pointee(address).map(|name| vec![name]).or_else(passed).unwrap_or_default()
}
