//! Whether all the calls of a function, or all the launches of a kernel, are known.

use crate::{Family, Obstacle, Program};
use waveport_ir::FileId;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space};

impl Program<'_> {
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
    pub(crate) fn is_published(&self, declaration: DeclarationId) -> bool {
        let is_own = |node: NodeId| self.place(node).map(|it| it.0 == FileId(0));
        self.syntax[declaration].definition.and_then(is_own) == Some(true)
            && self.declaring(declaration).iter().any(|&it| is_own(it) == Some(false))
    }

    /// Every call of a function, or launch of a kernel, in every build. For a template, those of all its instances.
    pub fn calls_of(&self, function: DeclarationId) -> Result<Vec<NodeId>, Obstacle> {
        let (syntax, declaration, root) = (self.syntax, &self.syntax[function], self.root(function));
        let is_kernel = declaration.space == Space::Kernel;
        let (verb, done) = if is_kernel { ("launch", "launched") } else { ("call", "called") };
        let is_member = self.is_member(root);
        let is_named_like_type =
            self.named(&declaration.name).iter().any(|&it| syntax[it].kind == Kind::Record);
        // The loader calls it before `main`, with the program's arguments.
        let is_initialiser = |&node: &NodeId| {
            let words = self.header(node).map(|span| self.text.expanded(self.text.tokens(&span)));
            words.is_some_and(|it| it.contains("constructor") || it.contains("__constructor__"))
        };
        if declaration.name == "main"
            || self.declaring(root).iter().any(is_initialiser)
            || declaration.name.starts_with("operator")
            || is_member && (is_named_like_type || self.text.has_word("virtual"))
        {
            return Err(format!("may be {done} without being named"));
        }
        if !syntax[root].is_internal {
            if let Some(openness) = self.openness() {
                return Err(format!("is not `static`, and {openness}, so another file may {verb} it"));
            }
            if self.module.tokens.kernels_elsewhere.contains(&declaration.name) {
                return Err(format!("is named in another input, which may {verb} it"));
            }
            if self.is_published(root) {
                return Err(format!("is declared in a header, through which another file may {verb} it"));
            }
        }
        let relatives = if function == root { self.relatives(root).to_vec() } else { vec![function, root] };
        let mut calls = Vec::new();
        for name in relatives.iter().flat_map(|&it| self.uses(it)).map(|&it| self.whole_name(it)) {
            let (callee, call) = self.context(name);
            let is_call = |&it: &NodeId| {
                matches!(syntax[it].kind, Kind::Call { .. } | Kind::Launch)
                    && syntax[it].children.first() == Some(&callee)
                    && !syntax.arguments(it).contains(&callee)
            };
            let call =
                call.filter(is_call).ok_or(format!("has its address taken, so not every {verb} is known"))?;
            calls.extend((!self.is_superseded(name)).then_some(call));
        }
        if self.has_unseen_use(&declaration.name, None) {
            return Err(format!("may be {done} in code that this build leaves out"));
        }
        // A member of a dependent type names no declaration, nor does a function that the arguments' types find later.
        let is_candidate = |&it: &NodeId| syntax[it].declaration.is_some_and(|it| self.root(it) == root);
        let may_mean_it = |&name: &NodeId| {
            self.word_at(name) == declaration.name
                && (is_member || syntax[name].kind == Kind::Name)
                && !syntax[name].children.iter().any(is_candidate)
                && !self.is_superseded(name)
        };
        if self.unresolved.iter().any(may_mean_it) {
            return Err(format!("may be {done} by a template that leaves the name open"));
        }
        calls.sort();
        calls.dedup();
        Ok(calls)
    }
}
