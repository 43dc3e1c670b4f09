//! A kernel as it is written, which all its instances and launches share.

use crate::{Obstacle, Program};
use waveport_ir::KernelId;
use waveport_ir::syntax::{DeclarationId, NodeId, Syntax};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Family {
    /// The kernel's own name, without namespaces or template arguments.
    pub name: String,
    pub root: DeclarationId,
    /// The kernel's definition, which for an instance is the template's.
    pub definition: NodeId,
    pub instances: Vec<KernelId>,
    /// The launches that this build shows.
    pub launches: Vec<NodeId>,
    /// The launches that are fused with others, and so must keep their shape and arguments.
    pub fused: Vec<NodeId>,
    /// The earlier passes that changed the kernel.
    pub changed_by: Vec<String>,
}

/// Whether the fix `warps-apart` has given the kernel twice the threads where a wavefront holds two warps.
pub fn has_warps_apart(syntax: &Syntax, kernel: DeclarationId) -> bool {
    let nodes = syntax.definition(kernel).into_iter().flat_map(|definition| syntax.descendants(definition));
    nodes.map(|node| syntax.name(node)).any(|name| name == "wp_start_apart")
}

impl Program<'_> {
    /// `None` if the unit does not define the kernel.
    pub fn family(&self, kernel: KernelId) -> Option<Family> {
        let module = self.module;
        let root_of = |id: KernelId| module[id].declaration.map(|declaration| self.root(declaration));
        let root = root_of(kernel)?;
        let instances: Vec<_> = module.kernel_ids().filter(|&kernel| root_of(kernel) == Some(root)).collect();
        let launches = module
            .launches
            .iter()
            .filter(|launch| launch.kernel.is_some_and(|kernel| instances.contains(&kernel)));
        Some(Family {
            name: self.syntax[root].name.clone(),
            root,
            definition: self.syntax[root].definition?,
            launches: launches.filter_map(|launch| launch.node).collect(),
            instances,
            fused: Vec::new(),
            changed_by: Vec::new(),
        })
    }

    pub fn is_template(&self, family: &Family) -> bool {
        family.instances.iter().any(|&kernel| self.module[kernel].is_templated)
    }

    /// Whether it has launch bounds of its own, in this build or another.
    pub fn may_have_bounds(&self, family: &Family) -> bool {
        let headers = self.declaring(family.root).iter().filter_map(|&node| self.header(node));
        let words = self.text.expanded(headers.flat_map(|span| self.text.tokens(&span).collect::<Vec<_>>()));
        family.instances.iter().any(|&kernel| self.module[kernel].has_launch_bounds)
            || ["__launch_bounds__", "WP_LAUNCH_BOUNDS"].iter().any(|mark| words.contains(mark))
    }

    /// Fails unless the one definition is the code of every instance.
    pub fn check_one_body(&self, family: &Family) -> Result<(), Obstacle> {
        if self.has_specialisation(family.root) { Err("has a specialisation".to_owned()) } else { Ok(()) }
    }

    /// Whether some instance of a function template has a definition of its own.
    pub fn has_specialisation(&self, root: DeclarationId) -> bool {
        let place = |function: DeclarationId| Some(self.syntax[self.syntax[function].definition?].spelled_at);
        self.relatives(root)
            .iter()
            .filter_map(|&instance| place(instance))
            .any(|own| Some(own) != place(root))
    }

    /// The token that a node's name is, in the code or in a macro.
    pub fn word_at(&self, node: NodeId) -> &str {
        let Some((file, at)) = self.syntax[node].spelled_at else { return "" };
        let rest = self.module[file].text.get(at..).unwrap_or_default();
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        self.text.slice(file, &(at..at + length))
    }

    /// The grid, the block, and the rest of what stands between a launch's brackets.
    pub fn configuration(&self, launch: NodeId) -> &[NodeId] {
        self.syntax[launch]
            .children
            .get(1)
            .map_or(&[], |&child| self.syntax.arguments(self.syntax.stripped(child)))
    }
}
