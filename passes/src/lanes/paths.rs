//! Which threads reach a place in a function, judged from its statements.

use super::steps::{is_inert, statements};
use waveport_facts::Program;
use waveport_facts::device::{BlockShape, Indices};
use waveport_ir::syntax::{Kind, NodeId, TypeKind};

/// The statement that always evaluates an expression.
pub fn statement_around(program: &Program<'_>, mut node: NodeId) -> Option<NodeId> {
    let syntax = program.syntax;
    loop {
        let parent = syntax[node].parent?;
        match &syntax[parent].kind {
            Kind::Block => return Some(node),
            Kind::If if syntax[parent].children[0] != node => return Some(node),
            Kind::Binary(operator) if operator != "&&" && operator != "||" => {}
            Kind::Implicit | Kind::Parentheses | Kind::Cast | Kind::Call { .. } => {}
            Kind::Variable | Kind::Declarations | Kind::Return => {}
            _ => return None,
        }
        node = parent;
    }
}

/// Whether each thread that passes the barrier goes on to a later node. Outside the barrier's block, it only may.
pub fn runs(
    program: &Program<'_>,
    indices: &Indices<'_>,
    shape: BlockShape,
    barrier: NodeId,
    node: NodeId,
) -> Vec<Option<bool>> {
    let syntax = program.syntax;
    let mut all = vec![Some(true); shape.thread_count()];
    let mut require = |truths: Option<Vec<Option<bool>>>, wanted: bool| {
        for (thread, runs) in all.iter_mut().enumerate() {
            match truths.as_ref().and_then(|truths| truths[thread]) {
                Some(holds) if holds == wanted => {}
                Some(_) => *runs = Some(false),
                None => *runs = runs.filter(|runs| !runs),
            }
        }
    };
    let jumps = |statement| {
        syntax
            .descendants(statement)
            .any(|node| matches!(syntax[node].kind, Kind::Return | Kind::Break | Kind::Continue))
    };
    let mut child = node;
    for parent in syntax.ancestors(node).take_while(|&outer| syntax[outer].kind != Kind::Function) {
        match (&syntax[parent].kind, &syntax[parent].children[..]) {
            (Kind::Block, siblings) => {
                for &earlier in siblings
                    .iter()
                    .filter(|&&statement| barrier < statement && statement < child && jumps(statement))
                {
                    let leaves = match &syntax[earlier].children[..] {
                        [test, then] if syntax[earlier].kind == Kind::If => {
                            matches!(statements(program, then), &[only] if syntax[only].kind == Kind::Return)
                                .then(|| indices.truths(*test, shape))
                        }
                        _ => None,
                    };
                    require(leaves, false);
                }
            }
            (Kind::If, &[test, then, ..]) if test != child => {
                // With a statement before the condition, the parts are one further on.
                let is_plain = syntax.type_of(test).kind == TypeKind::Bool
                    && syntax[parent].children.len() < 4
                    && is_inert(program, test);
                require(is_plain.then(|| indices.truths(test, shape)), then == child)
            }
            (Kind::For | Kind::RangeFor | Kind::While | Kind::Do | Kind::Switch, _) if parent > barrier => {
                require(None, true)
            }
            _ => {}
        }
        if syntax[barrier].parent == Some(parent) {
            return all;
        }
        child = parent;
    }
    require(None, true);
    all
}
