//! The part of a unit that runs on the device, whichever kernel or unit reaches it.

use crate::{Program, flood};
use waveport_ir::syntax::{Kind, NodeId, Space};

impl Program<'_> {
    /// The functions and lambdas that are marked for the device. A template stands only for what its instances lack.
    pub fn device_entries(&self) -> Vec<NodeId> {
        let syntax = self.syntax;
        let is_marked = |&node: &NodeId| match syntax[node].kind {
            Kind::Function => syntax[node].declaration.is_some_and(|function| {
                matches!(syntax[function].space, Space::Device | Space::HostAndDevice | Space::Kernel)
                    && syntax.body(node).is_some()
            }),
            Kind::Lambda => self.lambda_is_marked(node),
            _ => false,
        };
        syntax.ids().filter(is_marked).collect()
    }

    /// The tree has no attributes of a lambda, so this looks for the word before its body.
    fn lambda_is_marked(&self, lambda: NodeId) -> bool {
        let header = self.header(lambda).filter(|header| !header.range.is_empty());
        let span = header.or_else(|| self.syntax[lambda].span.clone());
        span.is_some_and(|span| self.text.expanded(self.text.tokens(&span)).contains("__device__"))
    }

    /// The definitions of the user's functions that a function names.
    pub fn functions_named_in(&self, function: NodeId) -> impl Iterator<Item = NodeId> {
        let syntax = self.syntax;
        let named = syntax.descendants(function).skip(1).filter_map(|node| syntax[node].declaration);
        let functions = named.filter(|&callee| syntax[callee].kind == Kind::Function);
        functions.filter_map(|callee| syntax.definition(callee))
    }

    /// The nodes of all that may run on the device, in the order of the tree. That includes unmarked `constexpr`
    /// functions which device code calls, and the initialisers of fields.
    pub fn device_nodes(&self) -> Vec<NodeId> {
        let syntax = self.syntax;
        let entries = self.device_entries();
        let is_in_device_class = |&field: &NodeId| {
            syntax[field].kind == Kind::Field
                && entries.iter().any(|&entry| syntax[entry].parent == syntax[field].parent)
        };
        let roots: Vec<_> = syntax.ids().filter(is_in_device_class).chain(entries.iter().copied()).collect();
        let functions = flood(roots, |function| self.functions_named_in(function));
        let mut nodes: Vec<_> =
            functions.into_iter().flat_map(|function| syntax.descendants(function)).collect();
        nodes.sort();
        nodes.dedup();
        nodes.retain(|&node| !self.is_superseded(node));
        nodes
    }
}
