//! The paths through a function's statements: whether its end is reached, and where a variable may still be unset.

use crate::Program;
use crate::host::Access;
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, TypeKind};

/// The members and elements that lead to a part of a variable. `None` is an index that is not constant.
type Route = Vec<Option<i64>>;

/// Follows a mark along every path. It starts where a variable is declared, and ends where a part of it is set.
/// With no variable, a statement has the mark if it is reached at all.
struct Walker<'p> {
    program: &'p Program<'p>,
    variable: Option<DeclarationId>,
    part: Route,
    /// Whether the mark reaches a `break` or a `continue` of the innermost loop, or the start of the innermost `switch`.
    at_break: bool,
    at_continue: bool,
    at_switch: bool,
    marked_reads: Vec<NodeId>,
}

impl<'p> Walker<'p> {
    fn new(program: &'p Program<'p>, variable: Option<DeclarationId>, part: Route) -> Self {
        let marked_reads = Vec::new();
        Self { program, variable, part, at_break: false, at_continue: false, at_switch: false, marked_reads }
    }

    fn sequence<'n>(&mut self, nodes: impl IntoIterator<Item = &'n NodeId>, marked: bool) -> bool {
        nodes.into_iter().fold(marked, |marked, &node| self.walk(node, marked))
    }

    /// Whether the mark is there after a node, given whether it is there before.
    fn walk(&mut self, node: NodeId, marked: bool) -> bool {
        let (program, syntax) = (self.program, self.program.syntax);
        let children = &syntax[node].children[..];
        match (&syntax[node].kind, children) {
            (Kind::Variable, _) if syntax[node].declaration == self.variable => true,
            (Kind::Name, _) if self.variable.is_some() && syntax[node].declaration == self.variable => {
                self.visit(node, marked)
            }
            (Kind::SizeOf | Kind::Record | Kind::Function, _) => marked,
            (Kind::Lambda, _) => {
                self.sequence(children, marked);
                marked
            }
            (Kind::If | Kind::Conditional, _) => self.choice(children, marked),
            (Kind::While | Kind::For | Kind::RangeFor | Kind::Do, &[.., _]) => self.repeat(node, marked),
            (Kind::Switch, [head @ .., body]) => self.switch(node, head, *body, marked),
            (Kind::Case, _) => self.sequence(children, marked || self.at_switch),
            (Kind::Label, _) => self.sequence(children, true),
            (Kind::Break, _) => {
                self.at_break |= marked;
                false
            }
            (Kind::Continue, _) => {
                self.at_continue |= marked;
                false
            }
            (Kind::Return | Kind::Goto, _) => {
                self.sequence(children, marked);
                false
            }
            (Kind::Binary(operator), &[left, right]) if operator == "&&" || operator == "||" => {
                let marked = self.walk(left, marked);
                self.walk(right, marked) || marked
            }
            (Kind::Binary(operator), _) if operator == "=" => self.sequence(children.iter().rev(), marked),
            _ => {
                let stops = ["__builtin_trap", "__builtin_unreachable", "wp_trap", "abort", "exit"];
                self.sequence(children, marked)
                    && !program.library_callee(node).is_some_and(|name| stops.contains(&name))
            }
        }
    }

    fn choice(&mut self, children: &[NodeId], marked: bool) -> bool {
        let syntax = self.program.syntax;
        let declarations =
            children.iter().take_while(|&&it| matches!(syntax[it].kind, Kind::Variable | Kind::Declarations));
        let (head, rest) = children.split_at(declarations.count().max(children.len().saturating_sub(3)));
        let marked = self.sequence(head, marked);
        let [test, yes, no @ ..] = rest else { return self.sequence(rest, marked) };
        let (marked, value) = (self.walk(*test, marked), syntax[*test].value);
        let after_yes = self.walk(*yes, marked && value != Some(0));
        self.sequence(no, marked && value.is_none_or(|value| value == 0)) || after_yes
    }

    /// A later trip can only have set more, so the first stands for all.
    fn repeat(&mut self, node: NodeId, marked: bool) -> bool {
        let syntax = self.program.syntax;
        let (kind, children) = (&syntax[node].kind, &syntax[node].children[..]);
        let (body, header) = if *kind == Kind::Do { children.split_first() } else { children.split_last() }
            .unwrap_or((&node, &[]));
        let is_test = |&part: &NodeId| {
            matches!(syntax.type_of(part).kind, TypeKind::Bool | TypeKind::Other)
                && syntax[part].kind != Kind::Declarations
        };
        let test = if header.len() == 3 { Some(1) } else { header.iter().rposition(is_test) };
        let is_endless = *kind != Kind::RangeFor
            && test.is_none_or(|at| syntax[header[at]].value.is_some_and(|value| value != 0));
        let (before, after) = match kind {
            Kind::Do => header.split_at(0),
            Kind::For => header.split_at(test.map_or(header.len().min(1), |at| at + 1)),
            _ => (header, &[][..]),
        };
        let entry = self.sequence(before, marked);
        let outer = (std::mem::take(&mut self.at_break), std::mem::take(&mut self.at_continue));
        let end = self.walk(*body, entry) || self.at_continue;
        let end = self.sequence(after, end);
        let exit = self.at_break || !is_endless && if *kind == Kind::Do { end } else { entry };
        (self.at_break, self.at_continue) = outer;
        exit
    }

    fn switch(&mut self, node: NodeId, head: &[NodeId], body: NodeId, marked: bool) -> bool {
        let syntax = self.program.syntax;
        let entry = self.sequence(head, marked);
        let outer = (std::mem::take(&mut self.at_break), std::mem::replace(&mut self.at_switch, entry));
        let is_default = |case: NodeId| {
            syntax[case].kind == Kind::Case
                && syntax[case].children.len() == 1
                && self.program.switch_of(case) == Some(node)
        };
        let has_default = syntax.descendants(body).any(is_default);
        let exit = self.walk(body, false) || self.at_break || entry && !has_default;
        (self.at_break, self.at_switch) = outer;
        exit
    }

    fn visit(&mut self, name: NodeId, marked: bool) -> bool {
        let (program, syntax) = (self.program, self.program.syntax);
        let may_meet = |(a, b): (&Option<i64>, &Option<i64>)| a.is_none() || b.is_none() || a == b;
        if !program.route(name).iter().zip(&self.part).all(may_meet) {
            return marked;
        }
        // The library sets what it is given. A function of the user's may do so only on some paths.
        let is_set_by = |argument| {
            let user = program.context(argument).1;
            user.is_some_and(|user| {
                syntax[user].kind == Kind::Assembly || program.library_callee(user).is_some()
            })
        };
        match program.access(name) {
            Access::Assigned(_) => false,
            Access::Addressed(address) => marked && !is_set_by(address),
            Access::Escapes => marked && !is_set_by(name),
            Access::Read | Access::Updated(_) => {
                self.marked_reads.extend(marked.then_some(name));
                marked
            }
        }
    }
}

impl Program<'_> {
    /// Whether running a statement may lead to the one after it.
    pub fn may_complete(&self, statement: NodeId) -> bool {
        Walker::new(self, None, Route::new()).walk(statement, true)
    }

    /// The uses of a local variable with no initialiser that may read a part of it which nothing has set.
    ///
    /// An array or a struct that is filled by a loop or through a pointer is left out, unless some function is kept
    /// from being inlined: by the time that the optimiser has taken it apart, no call is left to pass its parts to.
    pub fn unset_reads(&self, definition: NodeId) -> Vec<NodeId> {
        let syntax = self.syntax;
        let (Some(variable), Some(scope)) =
            (syntax[definition].declaration, syntax.ancestors(definition).nth(1))
        else {
            return Vec::new();
        };
        let is_aggregate =
            matches!(syntax.type_of(definition).kind, TypeKind::Array(..) | TypeKind::Record { .. });
        let is_opaque = |&name: &NodeId| match self.access(name) {
            Access::Read => false,
            Access::Assigned(_) | Access::Updated(_) => self.route(name).contains(&None),
            Access::Addressed(_) | Access::Escapes => !self.is_copied(name),
        };
        let keeps_calls = self.text.has_word("__noinline__") || self.text.has_word("noinline");
        if is_aggregate && !keeps_calls && self.uses(variable).iter().any(is_opaque) {
            return Vec::new();
        }
        let mut parts: Vec<_> = self.uses(variable).iter().map(|&name| self.route(name)).collect();
        parts.sort();
        parts.dedup();
        let scope = syntax.ancestors(definition).find(|&it| syntax[it].kind == Kind::Block).unwrap_or(scope);
        let reads_of = |part| {
            let mut walker = Walker::new(self, Some(variable), part);
            walker.walk(scope, false);
            walker.marked_reads
        };
        parts.into_iter().map(reads_of).find(|reads| !reads.is_empty()).unwrap_or_default()
    }

    /// Whether a `goto` or a `switch` may enter a variable's scope after its declaration.
    pub fn is_jumped_over(&self, definition: NodeId) -> bool {
        let syntax = self.syntax;
        let (Some(scope), Some(function)) = (
            syntax.ancestors(definition).find(|&it| syntax[it].kind == Kind::Block),
            syntax.function_around(definition),
        ) else {
            return false;
        };
        let later = || syntax.descendants(scope).filter(|&node| node > definition);
        let last = later().last().unwrap_or(definition);
        let has_outer_goto = syntax
            .descendants(function)
            .any(|it| syntax[it].kind == Kind::Goto && (it < definition || it > last));
        later().any(|node| match syntax[node].kind {
            Kind::Label => has_outer_goto,
            Kind::Case => self.switch_of(node) < Some(definition),
            _ => false,
        })
    }

    fn switch_of(&self, case: NodeId) -> Option<NodeId> {
        self.syntax.ancestors(case).find(|&it| self.syntax[it].kind == Kind::Switch)
    }

    /// Whether a whole object is only read, as the source of a copy.
    fn is_copied(&self, name: NodeId) -> bool {
        let (argument, user) = self.context(name);
        self.syntax.type_of(argument).is_const
            && user.is_some_and(|call| self.syntax.arguments(call).contains(&argument))
    }

    /// It ends at a union, whose members are all one.
    fn route(&self, name: NodeId) -> Route {
        let syntax = self.syntax;
        let (mut route, mut object) = (Route::new(), name);
        while let Some((part, _)) = self.selection(object)
            && !syntax
                .type_of(object)
                .class
                .as_ref()
                .is_some_and(|class| class.is_union && syntax[class.declaration].is_users)
        {
            let field = syntax[part].declaration.map(|field| i64::from(field.0));
            route.push(field.or_else(|| syntax[*syntax[part].children.last()?].value));
            object = part;
        }
        route
    }
}
