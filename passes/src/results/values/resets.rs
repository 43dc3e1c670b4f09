//! Device variables in a program that resets the device. CUDA then gives them their initial values again, and HIP does not.

use super::{Fixed, Habit};
use waveport_facts::Program;
use waveport_ir::syntax::{Kind, NodeId, Space, TypeId, TypeKind};
use waveport_ir::{FileId, Repair};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    if program.text.has_word("hipDeviceReset") {
        fixed.habits.insert(Habit::ResetsDevice);
    }
    let element =
        |&ty: &TypeId| if let TypeKind::Array(element, _) = syntax[ty].kind { Some(element) } else { None };
    let may_change = |&node: &NodeId| {
        syntax[node].kind == Kind::Variable
            && !std::iter::successors(Some(syntax[node].ty), element).any(|ty| syntax[ty].is_const)
    };
    let declaration = |node: NodeId| syntax[node].declaration.map(|declaration| &syntax[declaration]);
    let has_variable_in =
        |space| syntax.ids().filter(may_change).filter_map(declaration).any(|it| it.space == space);
    let locals = program.device_nodes().iter().copied().filter(may_change);
    let has_static_local = locals.filter_map(declaration).any(|it| it.is_static && it.space == Space::Host);
    let header = if has_static_local || has_variable_in(Space::Device) {
        "waveport/resets_of_kernels.h"
    } else if has_variable_in(Space::Constant) {
        "waveport/resets.h"
    } else {
        return;
    };
    let repairs = vec![(FileId(0), Repair::insert(0, "").needing(header))];
    fixed.contingent.push(([Habit::ResetsDevice].into(), Fixed { repairs, ..Fixed::default() }));
}
