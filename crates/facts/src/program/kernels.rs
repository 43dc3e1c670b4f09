//! A kernel as it is written, which all its instances and launches share, and whether all those launches are known.

use super::{Obstacle, Program};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space};
use waveport_ir::{FileId, KernelId};

pub struct Family {
    /// Without template arguments.
    pub name: String,
    pub root: DeclarationId,
    /// Of the template, if it is one.
    pub definition: NodeId,
    pub instances: Vec<KernelId>,
    /// Those that this build shows.
    pub launches: Vec<NodeId>,
    /// Those of them that are fused with others, and must keep their shape and arguments.
    pub fused: Vec<NodeId>,
    /// The earlier passes that changed it.
    pub changed_by: Vec<String>,
}

impl Program<'_> {
    /// `None` if the unit does not define the kernel.
    pub fn family(&self, kernel: KernelId) -> Option<Family> {
        let module = self.module;
        let root_of = |id: KernelId| module[id].declaration.map(|it| self.root(it));
        let root = root_of(kernel)?;
        let instances: Vec<_> = module.kernel_ids().filter(|&it| root_of(it) == Some(root)).collect();
        let launches =
            module.launches.iter().filter(|it| it.kernel.is_some_and(|it| instances.contains(&it)));
        Some(Family {
            name: self.syntax[root].name.clone(),
            root,
            definition: self.syntax[root].definition?,
            launches: launches.filter_map(|it| it.node).collect(),
            instances,
            fused: Vec::new(),
            changed_by: Vec::new(),
        })
    }

    pub fn is_template(&self, family: &Family) -> bool {
        family.instances.iter().any(|&it| self.module[it].is_templated)
    }

    /// Whether it has launch bounds of its own, in this build or another.
    pub fn may_have_bounds(&self, family: &Family) -> bool {
        let headers = self.declaring(family.root).iter().filter_map(|&it| self.header(it));
        let words = self.text.expanded(headers.flat_map(|span| self.text.tokens(&span).collect::<Vec<_>>()));
        family.instances.iter().any(|&it| self.module[it].has_launch_bounds)
            || ["__launch_bounds__", "WP_LAUNCH_BOUNDS"].iter().any(|it| words.contains(it))
    }

    /// Fails unless the one definition is the code of every instance.
    pub fn check_one_body(&self, family: &Family) -> Result<(), Obstacle> {
        let place = |node: NodeId| self.syntax[node].spelled_at;
        let is_own = |&it: &DeclarationId| {
            self.syntax[it].definition.is_none_or(|it| place(it) == place(family.definition))
        };
        let is_shared = self.relatives(family.root).iter().all(is_own);
        is_shared.then_some(()).ok_or_else(|| "has a specialisation".to_owned())
    }

    /// Every launch that any build can make.
    pub fn all_launches(&self, family: &Family) -> Result<Vec<NodeId>, Obstacle> {
        self.check_one_body(family)?;
        let launches = self.calls_of(family.root)?;
        if ["hipModuleGetFunction", "dlsym"].iter().any(|it| self.text.has_word(it))
            && !self.syntax[family.root].is_internal
        {
            return Err("may be loaded by its name".to_owned());
        }
        // A captured launch gives its kernel away.
        if self.text.has_word("hipGraphKernelNodeGetParams") {
            return Err("may be launched anew from a graph's node".to_owned());
        }
        if !launches.iter().all(|&it| self.syntax[it].kind == Kind::Launch && self.has_sure_arguments(it)) {
            return Err("has a launch that differs in another build".to_owned());
        }
        if launches.is_empty() {
            return Err("is never launched".to_owned());
        }
        Ok(launches)
    }

    /// Why the unit is not a whole program, if it is not.
    pub fn openness(&self) -> Option<&Obstacle> {
        let syntax = self.syntax;
        let find = || {
            let is_main = |&it: &DeclarationId| {
                let definition = syntax[it].definition.filter(|&it| syntax[it].parent.is_none());
                syntax[it].kind == Kind::Function
                    && definition
                        .and_then(|it| self.place(it))
                        .is_some_and(|it| !self.text.is_conditional(it))
            };
            if !self.named("main").iter().any(is_main) {
                let limit = if self.text.has_word("main") { " outside an `#if`" } else { "" };
                return Some(format!("the file has no `main`{limit}"));
            }
            let is_foreign = |&id: &DeclarationId| {
                let (declaration, nodes) = (&syntax[id], self.declaring(self.root(id)));
                let is_linked = match declaration.kind {
                    Kind::Function => !nodes.iter().any(|&it| self.spelling(it).ends_with("delete")),
                    // A constant that holds an address can lead to another file's code.
                    Kind::Variable => {
                        declaration.space != Space::Shared
                            && (!syntax[declaration.ty].is_const || self.holds_pointer(declaration.ty))
                    }
                    _ => false,
                };
                declaration.is_users
                    && !nodes.is_empty()
                    && syntax.definition(id).is_none()
                    && is_linked
                    // A constructor, a destructor or a virtual function is called without being named.
                    && (!self.uses(id).is_empty() || self.is_member(id) || self.has_unseen_use(&declaration.name, None))
            };
            let mut undefined = (0..syntax.declarations.len() as u32)
                .map(DeclarationId)
                .filter(|&it| syntax[it].definition.is_none());
            let foreign = undefined.find(is_foreign).map(|it| syntax[it].name.as_str());
            let foreign = foreign.or(self.text.has_word("dlopen").then_some("dlopen"));
            foreign.map(|name| format!("the program uses `{name}`, which is defined elsewhere"))
        };
        self.openness.get_or_init(find).as_ref()
    }

    /// Whether a header declares what the unit's own file defines. That is for other files, be they inputs or not.
    pub(super) fn is_published(&self, declaration: DeclarationId) -> bool {
        let is_own = |node: NodeId| self.place(node).map(|it| it.0 == FileId(0));
        self.syntax[declaration].definition.and_then(is_own) == Some(true)
            && self.declaring(declaration).iter().any(|&it| is_own(it) == Some(false))
    }

    /// The token that a node's name is, in the code or in a macro.
    pub fn word_at(&self, node: NodeId) -> &str {
        let Some((file, at)) = self.syntax[node].spelled_at else { return "" };
        let rest = self.module[file].text.get(at..).unwrap_or_default();
        let length = rest.iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
        self.text.slice(file, &(at..at + length))
    }

    /// The grid, the block, and the rest of what stands between a launch's brackets.
    pub fn configuration(&self, launch: NodeId) -> &[NodeId] {
        self.syntax[launch].children.get(1).map_or(&[], |&it| self.syntax.arguments(self.syntax.stripped(it)))
    }
}
