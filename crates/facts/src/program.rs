//! What holds of a unit's program in every build of it: who can launch a kernel, with which blocks and which
//! buffers, and what code the kernel reaches. All of it comes from the syntax tree and the tokens.

use crate::library::Effect;
use crate::text::{Place, Text};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};
use waveport_ir::Module;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Syntax};

/// Why something cannot be done. It completes a sentence that starts with a kernel's name.
pub type Obstacle = String;

pub struct Program<'a> {
    pub module: &'a Module,
    pub syntax: &'a Syntax,
    pub text: Text<'a>,
    /// These three are by declaration.
    uses: Vec<Vec<NodeId>>,
    declaring: Vec<Vec<NodeId>>,
    relatives: Vec<Vec<DeclarationId>>,
    /// The user's declarations.
    named: FxHashMap<&'a str, Vec<DeclarationId>>,
    /// What is declared outside functions and classes.
    pub(crate) outer: BTreeMap<&'a str, Vec<NodeId>>,
    /// The tokens that clang made a name of, and those at which some node starts.
    pub(crate) spelled: FxHashSet<Place>,
    pub(crate) started: FxHashSet<Place>,
    /// Of the nodes in the instances of templates.
    instantiated: FxHashSet<(Option<Place>, Option<Place>)>,
    /// The names and members whose meaning a template leaves open.
    pub(crate) unresolved: Vec<NodeId>,
    /// These are worked out when they are first asked for.
    pub(crate) device_nodes: OnceLock<Vec<NodeId>>,
    pub(crate) effects: Mutex<FxHashMap<String, Option<Effect>>>,
    pub(crate) may_shuffle: OnceLock<bool>,
}

impl<'a> Program<'a> {
    pub fn of(module: &'a Module) -> Self {
        let (syntax, count) = (&module.syntax, module.syntax.declarations.len());
        let (named, spelled, started, instantiated) = Default::default();
        let (uses, declaring, relatives) =
            (vec![Vec::new(); count], vec![Vec::new(); count], vec![Vec::new(); count]);
        let text = Text::of(module);
        let mut program = Self {
            module,
            syntax,
            text,
            uses,
            declaring,
            relatives,
            named,
            outer: outer_declarations(syntax),
            spelled,
            started,
            instantiated,
            unresolved: Vec::new(),
            device_nodes: OnceLock::new(),
            effects: Mutex::default(),
            may_shuffle: OnceLock::new(),
        };
        for id in (0..count as u32).map(DeclarationId).filter(|&id| syntax[id].is_users) {
            let root = program.root(id);
            program.relatives[root.0 as usize].push(id);
            program.named.entry(&syntax[id].name).or_default().push(id);
        }
        let mut is_in_instance = vec![false; syntax.nodes.len()];
        for id in syntax.ids() {
            let node = &syntax[id];
            is_in_instance[id.0 as usize] =
                program.is_instance(id) || node.parent.is_some_and(|it| is_in_instance[it.0 as usize]);
            if is_in_instance[id.0 as usize] {
                program.instantiated.insert((program.place(id), node.spelled_at));
            }
            program.started.extend(program.place(id));
            program.spelled.extend(node.spelled_at.into_iter().chain(program.axis_after(id).map(|it| it.1)));
            let Some(declaration) = node.declaration else {
                program.unresolved.extend(matches!(node.kind, Kind::Name | Kind::Member).then_some(id));
                continue;
            };
            match node.kind {
                Kind::Name | Kind::Member | Kind::Candidate | Kind::Reference => {
                    program.uses[declaration.0 as usize].push(id)
                }
                Kind::Call { .. } | Kind::Launch => {}
                _ => program.declaring[declaration.0 as usize].push(id),
            }
        }
        program
    }

    pub fn uses(&self, declaration: DeclarationId) -> &[NodeId] {
        &self.uses[declaration.0 as usize]
    }

    /// The nodes that declare or define it.
    pub fn declaring(&self, declaration: DeclarationId) -> &[NodeId] {
        &self.declaring[declaration.0 as usize]
    }

    pub fn named(&self, name: &str) -> &[DeclarationId] {
        self.named.get(name).map_or(&[], Vec::as_slice)
    }

    /// The nodes that declare a name outside functions and classes. An enumerator goes by its whole enumeration.
    pub fn outer_named(&self, name: &str) -> &[NodeId] {
        self.outer.get(name).map_or(&[], Vec::as_slice)
    }

    /// The template that it is an instance of, or else itself.
    pub fn root(&self, declaration: DeclarationId) -> DeclarationId {
        self.syntax.origins(declaration).last().unwrap_or(declaration)
    }

    /// A root, and its instances.
    pub fn relatives(&self, root: DeclarationId) -> &[DeclarationId] {
        &self.relatives[root.0 as usize]
    }

    /// Where a node starts.
    pub fn place(&self, node: NodeId) -> Option<Place> {
        self.syntax[node].span.as_ref().map(|span| (span.file, span.range.start))
    }

    /// For messages: a node's text on one line.
    pub fn spelling(&self, node: NodeId) -> String {
        let text = self.syntax[node].span.as_ref().map_or("", |span| self.text.slice(span.file, &span.range));
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The token that a node's name is, if it is written in the code and outside the brackets of any macro.
    pub fn plain_token(&self, node: NodeId) -> Option<(waveport_ir::FileId, usize)> {
        let place = self.syntax[node].spelled_at?;
        let index = self.text.token_at(place)?;
        (!self.text.is_macro_argument(place)).then_some((place.0, index))
    }

    fn is_instance(&self, node: NodeId) -> bool {
        matches!(self.syntax[node].kind, Kind::Function | Kind::Record)
            && self.syntax[node].declaration.is_some_and(|it| self.syntax[it].template.is_some())
    }

    pub fn instance_around(&self, node: NodeId) -> Option<DeclarationId> {
        self.syntax[self.syntax.ancestors(node).find(|&it| self.is_instance(it))?].declaration
    }

    /// Whether a node stands in a template whose instances each have a copy of it, which says more.
    pub fn is_superseded(&self, node: NodeId) -> bool {
        self.instantiated.contains(&(self.place(node), self.syntax[node].spelled_at))
            && !self.is_instance(node)
            && self.instance_around(node).is_none()
    }

    pub fn outermost_function(&self, node: NodeId) -> Option<NodeId> {
        self.syntax.ancestors(node).filter(|&it| self.syntax[it].kind == Kind::Function).last()
    }

    /// The name that a candidate belongs to, or else the node itself.
    pub fn whole_name(&self, node: NodeId) -> NodeId {
        self.syntax[node].parent.filter(|_| self.syntax[node].kind == Kind::Candidate).unwrap_or(node)
    }

    /// The outermost of the parentheses and implicit conversions around a node, and what holds that.
    pub fn context(&self, mut node: NodeId) -> (NodeId, Option<NodeId>) {
        let syntax = self.syntax;
        while let Some(parent) = syntax[node].parent
            && matches!(syntax[parent].kind, Kind::Implicit | Kind::Parentheses)
            && syntax[parent].children.len() == 1
        {
            node = parent;
        }
        (node, syntax[node].parent)
    }

    /// What a call may call: one function, or the candidates that a template leaves open.
    pub fn callees(&self, call: NodeId) -> Vec<DeclarationId> {
        let syntax = self.syntax;
        let name = syntax[call].children.first().map(|&it| syntax.stripped(it));
        let candidates = name.iter().flat_map(|&it| &syntax[it].children);
        let candidates = candidates.filter(|&&it| syntax[it].kind == Kind::Candidate);
        match syntax[call].declaration {
            Some(callee) => vec![callee],
            None => candidates.filter_map(|&it| syntax[it].declaration).collect(),
        }
    }

    /// The name of the library's function that a node calls, if it can call no other.
    pub fn library_callee(&self, call: NodeId) -> Option<&'a str> {
        let (syntax, callees) = (self.syntax, self.callees(call));
        let is_call = matches!(syntax[call].kind, Kind::Call { .. });
        (is_call && callees.iter().all(|&it| !syntax[it].is_users)).then_some(&syntax[*callees.first()?].name)
    }

    /// For messages.
    pub fn callee_name(&self, call: NodeId) -> &'a str {
        self.callees(call).first().map_or("?", |&it| &self.syntax[it].name)
    }

    pub fn parameters(&self, function: NodeId) -> Vec<NodeId> {
        let children = self.syntax[function].children.iter().copied();
        children.filter(|&it| self.syntax[it].kind == Kind::Parameter).collect()
    }
}

fn outer_declarations(syntax: &Syntax) -> BTreeMap<&str, Vec<NodeId>> {
    let is_outer =
        |node: NodeId| syntax[node].parent.is_none_or(|parent| syntax[parent].kind == Kind::Namespace);
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for id in
        syntax.ids().filter(|&id| syntax[id].kind != Kind::Namespace && syntax[id].declaration.is_some())
    {
        let is_enumeration = |&parent: &NodeId| {
            [id, parent].iter().all(|&node| syntax[node].kind == Kind::OtherDeclaration) && is_outer(parent)
        };
        if let Some(node) = is_outer(id).then_some(id).or(syntax[id].parent.filter(is_enumeration)) {
            found.entry(syntax.name(id)).or_default().push(node);
        }
    }
    found
}

/// As in "`a`, `b` and `c`".
pub fn listed(names: &[&str]) -> String {
    match names {
        [first @ .., last] if !first.is_empty() => format!("`{}` and `{last}`", first.join("`, `")),
        _ => format!("`{}`", names.concat()),
    }
}

/// The starts, and all that `next` leads to from them.
pub fn flood<T: Copy + Eq + std::hash::Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> I,
) -> FxHashSet<T> {
    let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(starts));
    while let Some(item) = pending.pop() {
        if found.insert(item) {
            pending.extend(next(item));
        }
    }
    found
}
