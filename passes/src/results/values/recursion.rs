//! Device functions that call themselves, and so need more stack than they do on NVIDIA's GPUs.

use super::Fixed;
use waveport_facts::{Program, flood};
use waveport_ir::syntax::{NodeId, Space};
use waveport_ir::{FileId, Repair};

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    let syntax = program.syntax;
    let is_kernel = |function: NodeId| {
        syntax[function].declaration.is_some_and(|named| syntax[named].space == Space::Kernel)
    };
    // A template that names itself makes new instances, and a kernel that does so makes a launch.
    let may_recur = |&function: &NodeId| !program.is_superseded(function) && !is_kernel(function);
    let callees = |function| program.functions_named_in(function).filter(may_recur);
    let is_recursive = |function| flood(callees(function), callees).contains(&function);
    if program.device_entries().into_iter().filter(may_recur).any(is_recursive) {
        fixed.repairs.push((FileId(0), Repair::insert(0, "").needing("waveport/recursion.h")));
    }
}
