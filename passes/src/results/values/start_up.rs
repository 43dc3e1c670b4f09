//! Globals that use the unit's kernels or device variables while they are initialised, before hipcc has registered them.

use super::Fixed;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId, Space};
use waveport_ir::{FileId, Repair};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let space = |node: NodeId| syntax[node].declaration.map(|declaration| syntax[declaration].space);
    let calls =
        |node: NodeId| syntax.descendants(node).any(|it| matches!(syntax[it].kind, Kind::Call { .. }));
    let runs_at_start = |&node: &NodeId| match syntax[node].kind {
        Kind::Variable => {
            space(node) == Some(Space::Host) && syntax.function_around(node).is_none() && calls(node)
        }
        Kind::Function => program.text.has_word("constructor") && syntax.name(node) != "main",
        _ => false,
    };
    let needs_registration = |node: NodeId| {
        let is_on_device = matches!(space(node), Some(Space::Kernel | Space::Device | Space::Constant));
        syntax[node].kind == Kind::Launch || syntax[node].kind == Kind::Name && is_on_device
    };
    let early = flood(syntax.ids().filter(runs_at_start), |code| program.functions_named_in(code));
    if early.into_iter().flat_map(|code| syntax.descendants(code)).any(needs_registration) {
        fixed.repairs.push((FileId(0), Repair::insert(0, "").needing("waveport/start_up.h")));
    }
}
