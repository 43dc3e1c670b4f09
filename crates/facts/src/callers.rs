//! Whether all the calls of a function, or all the launches of a kernel, are known.

use crate::{Family, Obstacle, Program, has_warps_apart};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space};
use waveport_ir::{Linkage, OtherUse};

impl Program<'_> {
    /// Every launch that any build can make.
    pub fn all_launches(&self, family: &Family) -> Result<Vec<NodeId>, Obstacle> {
        self.check_one_body(family)?;
        self.check_private(family.root)?;
        self.launches_here(family.root)
    }

    /// Every launch that any build of this unit can make. Other units may make more.
    pub fn launches_here(&self, kernel: DeclarationId) -> Result<Vec<NodeId>, Obstacle> {
        if has_warps_apart(self.syntax, kernel) {
            return Err(
                "gets a wavefront for each warp, so its block is not the one that is written".to_owned()
            );
        }
        let launches = self.calls_here(kernel)?;
        // A captured launch gives its kernel away.
        if ["wp_graphKernelNodeGetParams", "hipGraphKernelNodeGetParams"]
            .iter()
            .any(|it| self.text.has_word(it))
        {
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

    /// What other units may do with a function or a variable of this one.
    pub fn other_use(&self, declaration: DeclarationId) -> Option<OtherUse> {
        let declaration = &self.syntax[self.root(declaration)];
        match &self.module.tokens.linkage {
            _ if declaration.is_internal => None,
            Linkage::Closed(uses) if !self.loads_by_name() => uses.get(&declaration.name).copied(),
            _ => Some(OtherUse::Any),
        }
    }

    /// Fails if another unit may call a function or launch a kernel.
    pub fn check_private(&self, function: DeclarationId) -> Result<(), Obstacle> {
        let verb = if self.syntax[function].space == Space::Kernel { "launch" } else { "call" };
        match (self.other_use(function), &self.module.tokens.linkage) {
            (None, _) => Ok(()),
            _ if self.loads_by_name() => Err("may be loaded by its name".to_owned()),
            (_, Linkage::Closed(_)) => Err(format!("is named in another input, which may {verb} it")),
            (_, Linkage::Open) => {
                Err(format!("is not `static`, so without --whole-program another file may {verb} it"))
            }
        }
    }

    /// Every call of a function, or launch of a kernel, in every build. For a template, those of all its instances.
    pub fn calls_of(&self, function: DeclarationId) -> Result<Vec<NodeId>, Obstacle> {
        let calls = self.calls_here(function)?;
        self.check_private(function).map(|()| calls)
    }

    fn calls_here(&self, function: DeclarationId) -> Result<Vec<NodeId>, Obstacle> {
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
