//! What another build of the same text could change: one with other `-D` values, or for another target.
//!
//! clang shows one build. A fact holds of all builds if no word that it rests on stands where clang did not look, and
//! no macro or constant that it rests on has a second definition.

use super::{Definition, Place, is_word};
use crate::library::{Effect, effect};
use crate::{Program, flood};
use waveport_ir::syntax::{DeclarationId, Kind, NodeId, TypeKind};
use waveport_ir::{FileId, Span};

/// Whether a macro of the compiler's differs between host and device, or between targets.
fn names_target(word: &str) -> bool {
    ["__HIP_DEVICE", "WP_CUDA_ARCH", "__CUDA_ARCH", "__gfx", "__GFX", "__AMDGCN", "__HIP_ARCH"]
        .iter()
        .any(|start| word.starts_with(start))
}

impl<'a> Program<'a> {
    /// Whether this very macro may be defined otherwise in another build.
    pub fn is_redefinable(&self, name: &str) -> bool {
        // Every build reads the start of the unit.
        self.is_redefinable_at(name, (FileId(0), 0))
    }

    /// Whether the macro may be defined otherwise in another of the builds that read `site`.
    pub fn is_redefinable_at(&self, name: &str, site: Place) -> bool {
        let text = &self.text;
        if text.defines(name).next().is_none() {
            return text.is_from_outside(name) || names_target(name);
        }
        text.given(name).is_some()
            || text.definitions_differ(name)
            || text.definitions(name).iter().any(|definition| !text.is_read_with(definition.place(), site))
    }

    /// Whether a name also stands in a branch that this build skips, where it could be declared otherwise.
    pub fn has_rival(&self, name: &str) -> bool {
        let mut places =
            self.text.mentions(name).iter().map(|&(file, index)| (file, self.text.start(file, index)));
        places.any(|place| !self.spelled.contains(&place) && self.text.is_conditional(place))
    }

    /// Whether some word is a macro that may expand otherwise.
    pub fn words_vary(&self, words: impl IntoIterator<Item = &'a str>) -> bool {
        self.text.expanded(words).into_iter().any(|word| self.is_redefinable(word))
    }

    pub fn has_branches(&self, span: &Span) -> bool {
        self.text
            .directives_in(span)
            .any(|directive| !matches!(directive.name, "pragma" | "define" | "undef"))
    }

    pub fn text_varies(&self, span: &Span) -> bool {
        self.has_branches(span) || self.words_vary(self.text.tokens(span).filter(|token| is_word(token)))
    }

    /// Whether a macro may make an expression name other things in another build. One that is always a number cannot.
    pub fn names_vary(&self, node: NodeId) -> bool {
        let words = self.text.expanded(self.syntax[node].span.iter().flat_map(|span| self.text.tokens(span)));
        words.into_iter().any(|word| self.is_redefinable(word) && !self.text.is_numeric(word))
    }

    /// Whether a macro or a constant may have one value on the host and another on the device.
    pub fn depends_on_target(&self, word: &'a str) -> bool {
        let next = |word: &'a str| {
            let macros = self.text.definitions(word).iter();
            let mut places: Vec<_> = macros.clone().map(Definition::place).collect();
            let mut words: Vec<_> = macros.flat_map(Definition::free_words).collect();
            for constant in self.named(word).iter().filter_map(|&namesake| self.syntax[namesake].definition) {
                places.extend(self.place(constant));
                words.extend(self.syntax[constant].span.iter().flat_map(|span| self.text.tokens(span)));
            }
            let tested =
                |place| self.text.tested_for(place).unwrap_or_else(|| vec!["__HIP_DEVICE_COMPILE__"]);
            words
                .into_iter()
                .chain(places.into_iter().flat_map(tested))
                .filter(|token| is_word(token))
                .collect::<Vec<_>>()
        };
        flood([word], next).into_iter().any(names_target)
    }

    /// Whether a name may be used in a way that the syntax tree does not show, anywhere or within one span.
    pub fn has_unseen_use(&self, name: &str, within: Option<&Span>) -> bool {
        self.has_unseen(name, within, |_, _| false)
    }

    /// Whether such a use may change a variable. Passing it by value to a kernel, `printf` or the runtime does not.
    pub fn has_unseen_change(&self, name: &str, within: Option<&Span>) -> bool {
        self.has_unseen(name, within, |file, index| {
            let token = |index: usize| self.text.token(file, index);
            let is_launch = |open: usize| open > 3 && (1..=3).all(|back| token(open - back) == ">");
            matches!(token(index.wrapping_sub(1)), "." | "->")
                || matches!(token(index.wrapping_sub(1)), "(" | ",")
                    && matches!(token(index + 1), ")" | ",")
                    && self.text.brackets_around(file, index).next().is_some_and(|open| {
                        is_launch(open)
                            || matches!(
                                effect(token(open.wrapping_sub(1))),
                                Some(Effect::ManagesBuffers | Effect::Prints)
                            )
                    })
        })
    }

    fn has_unseen(
        &self,
        name: &str,
        within: Option<&Span>,
        is_harmless: impl Fn(FileId, usize) -> bool,
    ) -> bool {
        let mentions = |word| {
            let all = self.text.mentions(word).iter();
            all.map(|&(file, index)| (file, index, self.text.start(file, index))).filter(|&(file, _, at)| {
                within.is_none_or(|span| span.file == file && span.range.contains(&at))
            })
        };
        // Another definition of a macro could do anything with a bare argument, but not take a call apart.
        let is_bare_argument = |file, index: usize| {
            self.text.token(file, index + 1) != "<"
                && self.text.calls_around(file, index).next().is_some_and(|token| self.words_vary([token]))
        };
        let is_hidden_in = |macro_name| {
            let mut uses = mentions(macro_name).peekable();
            let is_unseen_in_body = |word| {
                let bodies = self.text.defines(word).filter(|definition| !definition.has_parameter(name));
                bodies
                    .flat_map(Definition::placed_body)
                    .any(|(token, place)| token == name && !self.spelled.contains(&place))
            };
            let expanded = self.text.expanded(uses.peek().map(|_| macro_name));
            let yielding = self.text.macros_yielding(name);
            expanded.intersection(&yielding).any(|&word| self.is_redefinable(word) || is_unseen_in_body(word))
                || uses.any(|(file, _, at)| !self.started.contains(&(file, at)))
        };
        mentions(name).any(|(file, index, at)| {
            !self.spelled.contains(&(file, at)) && !is_harmless(file, index) || is_bare_argument(file, index)
        }) || self.text.macros_yielding(name).into_iter().any(is_hidden_in)
    }

    /// The node that defines a declaration, or else declares it: dynamic shared memory has no definition.
    fn written(&self, declaration: DeclarationId) -> Option<NodeId> {
        self.syntax.definition(declaration).or_else(|| self.declaring(declaration).first().copied())
    }

    /// Whether a name means the same declaration in every build that has it.
    pub fn always_means(&self, name: NodeId, declaration: DeclarationId) -> bool {
        let (Some(used), Some(declared)) =
            (self.place(name), self.written(declaration).and_then(|definition| self.place(definition)))
        else {
            return false;
        };
        self.text.is_read_with(declared, used) && !self.may_be_shadowed(name, &self.syntax[declaration].name)
    }

    /// Whether unseen code in the function around a node seems to declare this name.
    pub fn may_be_shadowed(&self, node: NodeId, name: &str) -> bool {
        let Some(scope) =
            self.outermost_function(node).and_then(|function| self.syntax[function].span.as_ref())
        else {
            return false;
        };
        self.text.mentions(name).iter().any(|&(file, index)| {
            let (at, before) = (self.text.start(file, index), self.text.token(file, index.wrapping_sub(1)));
            file == scope.file
                && scope.range.contains(&at)
                && !self.spelled.contains(&(file, at))
                && (is_word(before) && before != "return"
                    || before == "," && self.text.token(file, index + 1) == "=")
        })
    }

    /// Whether another build may join more tokens to a node, or put another in its place.
    pub fn surroundings_vary(&self, node: NodeId) -> bool {
        let Some(Span { file, range }) = self.syntax[node].span.clone() else { return false };
        let (first, next) = (self.text.index_at((file, range.start)), self.text.index_at((file, range.end)));
        let is_declaration = matches!(
            self.syntax[node].kind,
            Kind::Function | Kind::Variable | Kind::Record | Kind::OtherDeclaration
        );
        let before = if is_declaration { first } else { first.saturating_sub(1) };
        let after = if self.text.token(file, next.wrapping_sub(1)) == "}" { next - 1 } else { next };
        let around = Span { file, range: self.text.start(file, before)..self.text.start(file, after) };
        let neighbours = [before, after]
            .into_iter()
            .filter(|&index| index != first)
            .map(|index| self.text.token(file, index));
        self.has_branches(&around)
            || self.words_vary(neighbours.chain(self.text.calls_around(file, first).next()))
    }

    /// Whether a constant may come from a macro that `-D` or `#if` chooses, directly or through other constants.
    pub fn may_be_given(&self, constant: NodeId) -> bool {
        let syntax = self.syntax;
        let sources = |node: NodeId| {
            let named = syntax.descendants(node).filter(|&part| syntax[part].kind == Kind::Name);
            named.filter_map(|name| syntax[syntax[name].declaration?].definition).filter(|&definition| {
                matches!(syntax[definition].kind, Kind::Variable | Kind::OtherDeclaration)
            })
        };
        let is_chosen = |node: NodeId| {
            let words = syntax[node].span.iter().flat_map(|span| self.text.expansion(span));
            let has_two_values =
                |word: &str| self.text.is_from_outside(word) || self.text.definitions_differ(word);
            words.into_iter().any(|word| has_two_values(word) && self.text.is_numeric(word))
                || node != constant && self.has_rival(syntax.name(node))
        };
        self.text.is_configurable() && flood([constant], sources).into_iter().any(is_chosen)
    }

    /// Whether some code, and all that it names, is the same in every build.
    pub fn is_fixed(&self, expression: NodeId) -> bool {
        if !self.text.is_configurable() {
            return true;
        }
        let mut holds = true;
        flood([(expression, false)], |(root, is_instance_name)| {
            let next = holds.then(|| self.rests_on(root, is_instance_name)).flatten();
            holds = next.is_some();
            next.unwrap_or_default()
        });
        holds
    }

    /// The definitions that a node's value depends on, and the names of the template instances that it is in.
    /// `None` if the node itself may differ.
    fn rests_on(&self, root: NodeId, is_instance_name: bool) -> Option<Vec<(NodeId, bool)>> {
        let (syntax, mut found) = (self.syntax, Vec::new());
        if syntax[root].span.as_ref().is_some_and(|span| self.text_varies(span))
            || self.surroundings_vary(root)
        {
            return None;
        }
        let is_in_instance = self.instance_around(root);
        // Of an instance's name, only the arguments matter.
        for node in syntax.descendants(root).skip(usize::from(is_instance_name)) {
            let (kind, declaration) = (&syntax[node].kind, syntax[node].declaration);
            let is_substituted = declaration
                .map_or(*kind == Kind::Name, |named| syntax[named].kind == Kind::TemplateParameter);
            if let Some(instance) =
                is_in_instance.filter(|_| is_substituted || matches!(kind, Kind::Reference | Kind::SizeOf))
            {
                // A deduced type has no text that could be checked.
                let names = self.names_of_instances(instance).filter(|_| is_substituted)?;
                found.extend(names.into_iter().map(|name| (name, true)));
            }
            let is_followed = |&declaration: &DeclarationId| {
                matches!(kind, Kind::Name | Kind::Member | Kind::Reference)
                    && syntax[declaration].is_users
                    && !is_substituted
                    && syntax[declaration].kind != Kind::Namespace
            };
            if let Some(declaration) = declaration.filter(is_followed) {
                let definition =
                    self.written(declaration).filter(|_| self.always_means(node, declaration))?;
                // An enumerator's value follows from those before it.
                let list =
                    syntax[definition].parent.filter(|&parent| syntax.type_of(parent).kind == TypeKind::Enum);
                found.push((
                    list.filter(|_| syntax[definition].kind == Kind::OtherDeclaration).unwrap_or(definition),
                    false,
                ));
            }
        }
        Some(found)
    }

    /// Wherever the function template of this instance is named, with its arguments. `None` if that is not known.
    pub fn names_of_instances(&self, instance: DeclarationId) -> Option<Vec<NodeId>> {
        let syntax = self.syntax;
        let is_free =
            |node: NodeId| syntax.ancestors(node).all(|outer| syntax[outer].kind == Kind::Namespace);
        let pattern = syntax.definition(self.root(instance)).filter(|&definition| is_free(definition))?;
        let defaults_vary = self.header(pattern).is_none_or(|span| self.text_varies(&span));
        if syntax[instance].kind != Kind::Function
            || defaults_vary
            || self.has_unseen_use(&syntax[instance].name, None)
        {
            return None;
        }
        let names = self.relatives(self.root(instance)).iter().flat_map(|&relative| self.uses(relative));
        Some(names.map(|&name| self.whole_name(name)).collect())
    }

    /// The text of a function from its first word up to its body.
    pub fn header(&self, function: NodeId) -> Option<Span> {
        let mut span = self.syntax[function].span.clone()?;
        let body: Option<Place> = self.syntax.body(function).and_then(|body| self.place(body));
        span.range.end = body.map_or(span.range.end, |place| place.1.max(span.range.start));
        Some(span)
    }
}
