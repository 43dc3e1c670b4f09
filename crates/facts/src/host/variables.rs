//! Which expressions a variable or a parameter may get its value from, in whatever order the program runs.

use crate::library::Effect;
use crate::{Obstacle, Program};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, Space, TypeKind};

/// What is done with a variable, an element or a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// It gets the value of this expression.
    Assigned(NodeId),
    /// This operator, such as `+=` or `++`, changes it.
    Updated(NodeId),
    /// This `&` takes its address.
    Addressed(NodeId),
    /// It is bound to a reference, or not understood.
    Escapes,
}

/// Of an array or a `dim3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// An element, or an axis. `None` may be any.
    At(Option<usize>),
}

/// Whether a binary operator changes its left operand.
pub fn is_assignment(operator: &str) -> bool {
    operator.ends_with('=') && !matches!(operator, "==" | "!=" | "<=" | ">=")
}

impl Program<'_> {
    /// The element or member that is selected of an object, if one is.
    pub fn selection(&self, object: NodeId) -> Option<(NodeId, Part)> {
        let syntax = self.syntax;
        let (inner, parent) = self.context(object);
        let parent = parent?;
        let index = match (&syntax[parent].kind, &syntax[parent].children[..], syntax.type_of(object).kind) {
            (Kind::Subscript, &[array, index], TypeKind::Array(..)) if array == inner => {
                syntax[index].value.filter(|_| self.is_fixed(index)).map(|value| value as usize)
            }
            (Kind::Member, _, TypeKind::Record { .. })
                if syntax[parent]
                    .declaration
                    .is_some_and(|declaration| syntax[declaration].kind == Kind::Field) =>
            {
                ["x", "y", "z"].iter().position(|&axis| axis == syntax.name(parent))
            }
            _ => return None,
        };
        Some((parent, Part::At(index)))
    }

    /// The innermost element or member that is selected of an object, or else the object itself.
    pub fn selected(&self, object: NodeId) -> NodeId {
        std::iter::successors(Some(object), |&whole| Some(self.selection(whole)?.0)).last().unwrap_or(object)
    }

    /// What is done with an object, or with the element or member that is selected of it.
    pub fn access(&self, object: NodeId) -> Access {
        self.direct_access(self.selected(object), 0)
    }

    /// The variable that a name is, if this use of it is likely to give it another value.
    ///
    /// Unlike [`Self::changes`] this proves nothing, since an object may change in its methods. An array's name always
    /// has the same value.
    pub fn variable_changed_at(&self, name: NodeId) -> Option<DeclarationId> {
        let syntax = self.syntax;
        let variable = syntax[name].declaration.filter(|_| syntax[name].kind == Kind::Name)?;
        if !matches!(syntax[variable].kind, Kind::Variable | Kind::Parameter)
            || matches!(syntax.type_of(name).kind, TypeKind::Array(..))
        {
            return None;
        }
        let object = self.selected(name);
        let is_handed_over =
            !matches!(syntax.type_of(object).kind, TypeKind::Record { .. } | TypeKind::Array(..))
                || syntax[object].parent.is_some_and(|call| syntax.arguments(call).contains(&object));
        match self.access(name) {
            Access::Read => None,
            Access::Escapes => is_handed_over.then_some(variable),
            _ => Some(variable),
        }
    }

    /// Whether a variable may be in memory that the host and the device share.
    pub fn is_managed(&self, variable: DeclarationId) -> bool {
        let variable = &self.syntax[variable];
        variable.is_static
            && !self.syntax[variable.ty].is_const
            && (self.text.has_word("__managed__") || variable.space != Space::Host)
    }

    /// Whether a variable's address is taken for more than to receive a new buffer or stream.
    pub fn is_addressed(&self, variable: DeclarationId) -> bool {
        let syntax = self.syntax;
        let only_fills = |address: NodeId| {
            let call = syntax.ancestors(address).find(|&node| matches!(syntax[node].kind, Kind::Call { .. }));
            matches!(
                call.and_then(|call| self.effect(call)),
                Some(Effect::Allocates(_) | Effect::CreatesStream)
            )
        };
        self.uses(variable)
            .iter()
            .any(|&name| matches!(self.access(name), Access::Addressed(address) if !only_fills(address)))
    }

    fn direct_access(&self, object: NodeId, depth: usize) -> Access {
        let syntax = self.syntax;
        let Some(parent) = syntax[object].parent.filter(|_| depth < 16) else { return Access::Escapes };
        let (ty, children) = (syntax.type_of(object), &syntax[parent].children);
        let is_first = children.first() == Some(&object);
        let outward = || self.direct_access(parent, depth + 1);
        let is_scalar = !matches!(ty.kind, TypeKind::Record { .. } | TypeKind::Array(..));
        match &syntax[parent].kind {
            Kind::SizeOf => Access::Read,
            Kind::RangeFor if matches!(syntax.type_of(children[0]).kind, TypeKind::Integer { .. }) => {
                Access::Read
            }
            _ if matches!(ty.kind, TypeKind::Array(..)) => Access::Escapes,
            Kind::Parentheses => outward(),
            // A conversion loads the value, unless it adds `const` for a reference.
            Kind::Implicit if children.len() > 1 => Access::Escapes,
            Kind::Implicit if is_scalar && !syntax.type_of(parent).is_const => Access::Read,
            Kind::Implicit => outward(),
            Kind::Unary(operator) => match operator.as_str() {
                "&" => Access::Addressed(parent),
                "++" | "--" => Access::Updated(parent),
                _ => Access::Read,
            },
            Kind::Binary(operator) => match (operator.as_str(), is_first) {
                ("=", true) => Access::Assigned(children[1]),
                (_, true) if is_assignment(operator) => Access::Updated(parent),
                (",", false) => outward(),
                // In a template, this may be a stream that reads into it.
                (">>", false) => Access::Escapes,
                _ => Access::Read,
            },
            Kind::Conditional if !is_first => match outward() {
                Access::Read => Access::Read,
                _ => Access::Escapes,
            },
            Kind::Cast if syntax.type_of(parent).kind == TypeKind::Void => Access::Read,
            Kind::Conditional | Kind::Subscript | Kind::Launch | Kind::If | Kind::For | Kind::While => {
                Access::Read
            }
            Kind::Member if matches!(ty.kind, TypeKind::Pointer(_)) => Access::Read,
            // A capture. The lambda's body shows what is done with it.
            Kind::Lambda => Access::Read,
            Kind::Variable if !matches!(syntax.type_of(parent).kind, TypeKind::Reference(_)) => {
                let is_binding = syntax.name(parent).is_empty() || syntax.name(parent).starts_with('[');
                if is_binding { Access::Escapes } else { Access::Read }
            }
            // These have no conversion in a template.
            Kind::Return if self.returns_by_value(parent) => Access::Read,
            Kind::Cast if matches!(ty.kind, TypeKind::Pointer(_)) && !self.casts_to_reference(parent) => {
                Access::Read
            }
            Kind::Call { .. } => self.access_as_argument(object, parent, depth),
            _ => Access::Escapes,
        }
    }

    fn returns_by_value(&self, statement: NodeId) -> bool {
        let function = self
            .syntax
            .function_around(statement)
            .filter(|&function| self.syntax[function].kind == Kind::Function);
        let result =
            function.and_then(|around| self.syntax.type_of(around).name.split_once('(')).map(|parts| parts.0);
        result.is_some_and(|result| !["&", "auto", "decltype"].iter().any(|word| result.contains(word)))
    }

    /// The tree has the same type for a value and a reference.
    pub fn casts_to_reference(&self, cast: NodeId) -> bool {
        let operand = self.syntax[cast].children.last().and_then(|&child| self.place(child));
        let Some(mut span) = self.syntax[cast].span.clone() else { return false };
        span.range.end =
            operand.map(|place| place.1).filter(|&start| start > span.range.start).unwrap_or(span.range.end);
        self.text.may_have_token(&span, &["&"])
    }

    fn access_as_argument(&self, object: NodeId, call: NodeId, depth: usize) -> Access {
        let (syntax, arguments) = (self.syntax, self.syntax.arguments(call));
        let Some(index) = arguments.iter().position(|&argument| argument == object) else {
            return Access::Escapes;
        };
        let is_read = match (self.library_callee(call), arguments) {
            (Some("operator="), &[_, value]) if index == 0 => return Access::Assigned(value),
            // What these return is a `const` reference at most.
            (Some("min" | "max" | "dim3" | "__hipPushCallConfiguration" | "printf"), _) => true,
            // The runtime takes numbers and pointers by value.
            (Some(name), _) if name.starts_with("hip") || name.starts_with("atomic") => true,
            // A template leaves these open, and none of their forms changes an integer.
            (Some("operator+" | "operator-" | "operator*" | "load_matrix_sync" | "store_matrix_sync"), _)
                if matches!(syntax.type_of(object).kind, TypeKind::Integer { .. }) =>
            {
                true
            }
            (Some(name), _) => {
                syntax.type_of(object).is_const && !["ref", "cref", "addressof"].contains(&name)
            }
            (None, _) => {
                let only_reads = |&callee: &DeclarationId| {
                    // An operator's object counts among its arguments.
                    let definition =
                        syntax.definition(callee).filter(|_| !syntax[callee].name.starts_with("operator"));
                    let parameter = definition
                        .and_then(|function| syntax[*self.parameters(function).get(index)?].declaration);
                    parameter.is_some_and(|parameter| match syntax[syntax[parameter].ty].kind {
                        TypeKind::Reference(_) => self.uses(parameter).iter().all(|&name| {
                            let part = self.selection(name).map_or(name, |part| part.0);
                            self.direct_access(part, depth + 6) == Access::Read
                        }),
                        _ => !syntax[syntax[parameter].ty].name.ends_with("..."),
                    })
                };
                let callees = self.callees(call);
                !callees.is_empty() && callees.iter().all(only_reads)
            }
        };
        if is_read { Access::Read } else { Access::Escapes }
    }

    pub fn initialiser(&self, variable: NodeId) -> Option<NodeId> {
        let syntax = self.syntax;
        let last = *syntax[variable].children.last()?;
        let is_array = |node: NodeId| matches!(syntax.type_of(node).kind, TypeKind::Array(..));
        let value = syntax.stripped(last);
        let is_string = syntax[value].kind == Kind::Literal && is_array(value);
        let is_bound = is_array(variable) && syntax[value].kind != Kind::List && !is_string;
        let is_type = matches!(syntax[last].kind, Kind::Reference | Kind::Parameter | Kind::Record);
        // `decltype(x) y;` has an expression before its name.
        let follows_name = match (self.place(last), syntax[variable].spelled_at) {
            (Some(start), Some(name)) if self.plain_token(variable).is_some() => start.1 >= name.1,
            _ => true,
        };
        (!is_bound && !is_type && follows_name).then_some(last)
    }

    /// All that changes a variable or a parameter, its initialiser and its arguments included.
    pub fn changes(&self, name: NodeId) -> Result<Vec<(Part, Access)>, Obstacle> {
        let syntax = self.syntax;
        let unknown = || format!("`{}` is not known", self.spelling(name));
        let variable = syntax[name].declaration.ok_or_else(unknown)?;
        let (declaration, definition) = (&syntax[variable], syntax[variable].definition.ok_or_else(unknown)?);
        let (ty, function) = (&syntax[declaration.ty], self.outermost_function(definition));
        let is_const = match ty.kind {
            TypeKind::Array(element, _) => ty.is_const || syntax[element].is_const,
            TypeKind::Reference(target) if declaration.kind == Kind::Parameter && syntax[target].is_const => {
                false
            }
            TypeKind::Reference(_) => return Err(unknown()),
            _ => ty.is_const,
        };
        if !matches!(declaration.kind, Kind::Variable | Kind::Parameter) || ty.is_volatile {
            return Err(unknown());
        }
        let scope = function.and_then(|outer| syntax[outer].span.as_ref());
        if !self.always_means(name, variable)
            || syntax[definition].span.as_ref().is_none_or(|span| self.has_branches(span))
            || !is_const && self.has_unseen_change(&declaration.name, scope)
        {
            return Err(format!("`{}` may differ in another build", declaration.name));
        }
        if !is_const && function.is_none() && self.other_use(variable).is_some() {
            return Err(format!("another file may change `{}`", declaration.name));
        }
        let first = match declaration.kind {
            Kind::Parameter => self.arguments_for(definition)?,
            _ => Vec::from_iter(self.initialiser(definition)),
        };
        let mut changes: Vec<_> =
            first.into_iter().map(|value| (Part::Whole, Access::Assigned(value))).collect();
        for &name in self.uses(variable).iter().filter(|&&name| !is_const && !self.is_superseded(name)) {
            let (object, part) = self.selection(name).unwrap_or((name, Part::Whole));
            let access = self.direct_access(object, 0);
            changes.extend((access != Access::Read).then_some((part, access)));
        }
        Ok(changes)
    }

    /// What each call or launch passes for a parameter.
    fn arguments_for(&self, parameter: NodeId) -> Result<Vec<NodeId>, Obstacle> {
        let syntax = self.syntax;
        let unknown = || format!("`{}` is not known", syntax.name(parameter));
        let function = syntax[parameter].parent.ok_or_else(unknown)?;
        let index =
            self.parameters(function).iter().position(|&other| other == parameter).ok_or_else(unknown)?;
        let (calls, index) = match (&syntax[function].kind, syntax[function].declaration) {
            (Kind::Function, Some(callee)) => {
                let (name, function) = (syntax.name(parameter), syntax.name(function));
                let explain =
                    |cause| format!("`{name}` comes from the callers of `{function}`, which {cause}");
                (self.calls_of(callee).map_err(explain)?, index)
            }
            // The lambda itself is the first argument.
            (Kind::Lambda, _) => (self.calls_of_lambda(function).ok_or_else(unknown)?, index + 1),
            _ => return Err(unknown()),
        };
        let argument = |call: NodeId| {
            let arguments = syntax.arguments(call);
            let is_pack = |&node: &NodeId| syntax[node].kind == Kind::OtherExpression;
            let is_sure = !arguments.iter().take(index).any(is_pack) && self.has_sure_arguments(call);
            match arguments.get(index).filter(|&&argument| syntax[argument].span.is_some()) {
                _ if !is_sure => None,
                Some(&argument) => Some(argument),
                None => self.initialiser(parameter),
            }
        };
        calls.into_iter().map(argument).collect::<Option<_>>().ok_or_else(unknown)
    }

    /// Of one that a local variable holds, and that is only ever called.
    fn calls_of_lambda(&self, lambda: NodeId) -> Option<Vec<NodeId>> {
        let syntax = self.syntax;
        let holder = self.context(lambda).1.filter(|&parent| syntax[parent].kind == Kind::Variable)?;
        let scope = syntax[self.outermost_function(holder)?].span.as_ref();
        let call = |&name: &NodeId| {
            let (object, call) = self.context(name);
            call.filter(|&parent| {
                syntax.name(parent) == "operator()" && syntax.arguments(parent).first() == Some(&object)
            })
        };
        let uses = self
            .uses(syntax[holder].declaration.filter(|_| !self.has_unseen_use(syntax.name(holder), scope))?);
        uses.iter().map(call).collect()
    }

    /// What a call of one of the user's functions may return.
    pub fn returned(&self, call: NodeId) -> Option<Vec<NodeId>> {
        let syntax = self.syntax;
        let callee =
            syntax[call].declaration.filter(|&declaration| syntax[declaration].kind == Kind::Function)?;
        let function = syntax.definition(callee).filter(|_| self.always_means(call, callee))?;
        let span = syntax[function].span.as_ref()?;
        let is_member = syntax[syntax.stripped(*syntax[call].children.first()?)].kind == Kind::Member;
        let may_return = |word| self.words_vary([word]) && self.text.expanded([word]).contains("return");
        if is_member || self.has_branches(span) || self.text.tokens(span).any(may_return) {
            return None;
        }
        let is_own = |&node: &NodeId| {
            syntax[node].kind == Kind::Return && syntax.function_around(node) == Some(function)
        };
        let values: Option<Vec<_>> = syntax
            .descendants(function)
            .filter(is_own)
            .map(|node| syntax[node].children.first().copied())
            .collect();
        values.filter(|returned| !returned.is_empty())
    }

    /// The initialiser of a local variable that nothing changes.
    pub fn only_value(&self, name: NodeId) -> Option<NodeId> {
        let syntax = self.syntax;
        let variable = syntax[name].declaration.filter(|&declaration| {
            syntax[declaration].kind == Kind::Variable && !syntax[declaration].is_static
        })?;
        let definition = syntax[variable].definition?;
        match self.changes(name).ok()?[..] {
            [(Part::Whole, Access::Assigned(value))] if syntax[value].parent == Some(definition) => {
                Some(value)
            }
            _ => None,
        }
    }

    /// Whether every build has the same arguments in the same places.
    pub fn has_sure_arguments(&self, call: NodeId) -> bool {
        self.syntax[call].span.as_ref().is_some_and(|span| {
            let words = self.text.expansion(span);
            let may_shift = |word| {
                self.words_vary([word])
                    && self.text.definitions(word).iter().any(|definition| {
                        let mut depth = 0;
                        definition.body.iter().any(|&token| {
                            depth += crate::text::nesting(token);
                            token == "," && depth == 0
                        })
                    })
            };
            !self.has_branches(span) && !words.into_iter().any(may_shift)
        })
    }
}
