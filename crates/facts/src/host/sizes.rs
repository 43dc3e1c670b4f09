//! The values that an integer of the host's may have, each as an expression that can be written at a kernel.
//!
//! A value that another build could change is spelled with the user's own macros and constants, so that it follows
//! them. If that cannot be done, the value is not known.

use super::{Access, Part};
use crate::text::{Place, is_word, nesting};
use crate::{Family, Obstacle, Program};
use std::cell::Cell;
use waveport_ir::Span;
use waveport_ir::syntax::{Kind, NodeId, TypeKind};

const MOST_ALTERNATIVES: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Size {
    /// The value in this build.
    pub value: u32,
    pub text: String,
    /// Whether the text has other values in other builds or instances.
    pub varies: bool,
    /// Whether the true value may be less.
    pub is_limit: bool,
    /// Whether the text needs no parentheses.
    is_atom: bool,
}

impl Size {
    pub fn number(value: u32) -> Self {
        Self { value, text: value.to_string(), varies: false, is_limit: false, is_atom: true }
    }

    /// Any size that a block can have along an axis.
    pub fn any() -> Self {
        Self { is_limit: true, ..Self::number(1024) }
    }

    pub fn grouped(&self) -> Self {
        let text = if self.is_atom { self.text.clone() } else { format!("({})", self.text) };
        Self { text, is_atom: true, ..self.clone() }
    }

    /// The text without parentheses around the whole.
    pub fn bare(&self) -> &str {
        let mut text = self.text.as_str();
        while let Some(inner) =
            text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).filter(|inner| is_balanced(inner))
        {
            text = inner;
        }
        text
    }

    /// Applies an operator. The texts are joined as they are, so the caller groups them first where it must.
    pub fn apply(&self, operator: &str, other: &Self) -> Option<Self> {
        let (a, b) = (self.value, other.value);
        let value = match operator {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" => a.checked_div(b),
            "%" => a.checked_rem(b),
            "<<" => a.checked_mul(1_u32.checked_shl(b)?),
            ">>" => a.checked_shr(b),
            _ => None,
        };
        let value = value.filter(|&value| i32::try_from(value).is_ok())?;
        let (varies, is_limit) = (self.varies || other.varies, self.is_limit || other.is_limit);
        let text = format!("{} {operator} {}", self.text, other.text);
        Some(match text.contains(char::is_alphabetic) {
            true => Self { value, text, varies, is_limit, is_atom: false },
            false => Self { is_limit, ..Self::number(value) },
        })
    }
}

fn is_balanced(text: &str) -> bool {
    text.chars().try_fold(0_u32, |depth, letter| {
        depth.checked_add_signed(i32::from(letter == '(') - i32::from(letter == ')'))
    }) == Some(0)
}

/// A template argument of one launch, and the kernel's name for it.
pub struct Alias {
    pub argument: NodeId,
    pub parameter: String,
}

pub struct Sizer<'p> {
    pub program: &'p Program<'p>,
    /// The kernel's first declaration, where the texts must be valid.
    site: NodeId,
    pub aliases: Vec<Alias>,
    /// Whether an axis of a block that is not known counts as [`Size::any`], so that the other axes are not lost.
    pub(super) is_lenient: bool,
    /// How many more steps may be taken, so that variables which feed each other end.
    fuel: Cell<usize>,
}

pub type Sizes = Result<Vec<Size>, Obstacle>;

/// Joins lists of alternatives, and keeps one of each.
pub fn union<T: PartialEq>(
    parts: impl IntoIterator<Item = Result<Vec<T>, Obstacle>>,
) -> Result<Vec<T>, Obstacle> {
    let mut all = Vec::new();
    for part in parts {
        for item in part? {
            all.extend((!all.contains(&item)).then_some(item));
        }
    }
    (all.len() <= MOST_ALTERNATIVES).then_some(all).ok_or_else(|| "it has too many values".to_owned())
}

impl<'p> Sizer<'p> {
    pub fn new(program: &'p Program<'p>, family: &Family) -> Self {
        let site = program.declaring(family.root).first().copied().unwrap_or(family.definition);
        Self { program, site, aliases: Vec::new(), is_lenient: false, fuel: Cell::new(0) }
    }

    pub fn refuel(&self) -> &Self {
        self.fuel.set(2000);
        self
    }

    pub fn unknown(&self, node: NodeId) -> Obstacle {
        format!("`{}` is not a constant", self.program.spelling(node))
    }

    fn differs(&self, node: NodeId) -> Obstacle {
        format!(
            "`{}` may differ in another build, and cannot be named at the kernel",
            self.program.spelling(node)
        )
    }

    /// Checks that a node has the same parts in every build, and says whether they have texts of their own.
    pub fn take_apart(&self, node: NodeId) -> Result<bool, Obstacle> {
        let (program, syntax) = (self.program, self.program.syntax);
        self.fuel.set(self.fuel.get().checked_sub(1).ok_or_else(|| self.unknown(node))?);
        let Some(span) = &syntax[node].span else { return Err(self.unknown(node)) };
        let parts: Vec<_> =
            syntax[node].children.iter().filter_map(|&child| syntax[child].span.as_ref()).collect();
        let overlap = |a: &Span, b: &Span| a.range.start < b.range.end && b.range.start < a.range.end;
        let are_apart = (1..parts.len())
            .all(|index| parts[..index].iter().all(|earlier| !overlap(earlier, parts[index])));
        let first = program.text.index_at((span.file, span.range.start));
        let own = (first..).zip(program.text.tokens(span)).filter(|&(index, _)| {
            let at = program.text.start(span.file, index);
            !are_apart || !parts.iter().any(|part| part.range.contains(&at))
        });
        if program.words_vary(own.map(|token| token.1)) || program.surroundings_vary(node) {
            return Err(self.differs(node));
        }
        Ok(are_apart)
    }

    pub fn integers(&self, node: NodeId) -> Sizes {
        self.evaluate(node, true)
    }

    /// The macros and constants in a constant expression that another build could change.
    pub fn varying_parts(&self, node: NodeId) -> Sizes {
        let (program, syntax) = (self.program, self.program.syntax);
        match (&syntax[node].kind, &syntax[node].children[..]) {
            _ if program.is_fixed(node) => Ok(Vec::new()),
            (Kind::Binary(_) | Kind::Unary(_) | Kind::Implicit | Kind::Parentheses, parts)
                if self.take_apart(node) == Ok(true) =>
            {
                union(parts.iter().map(|&part| self.varying_parts(part)))
            }
            _ => self.integers(node),
        }
    }

    /// The values of an integer. `has_text` is false inside a macro, where a node's span is not the node's own text.
    pub fn evaluate(&self, node: NodeId, has_text: bool) -> Sizes {
        let (program, syntax) = (self.program, self.program.syntax);
        let value = syntax[node]
            .value
            .and_then(|value| u32::try_from(value).ok())
            .filter(|&value| i32::try_from(value).is_ok());
        if let Some(value) = value {
            if let Some(named) = has_text.then(|| self.named(node, value)).flatten() {
                return Ok(vec![named]);
            }
            // A constant's own definition may still have names that the kernel can use.
            if program.is_fixed(node) {
                let is_variable = syntax[syntax.stripped(node)].kind == Kind::Name;
                let parts = (is_variable || !self.aliases.is_empty())
                    .then(|| self.compound(node, has_text).ok())
                    .flatten();
                return Ok(parts
                    .filter(|sizes| sizes.len() == 1 && sizes[0].value == value)
                    .unwrap_or_else(|| vec![Size::number(value)]));
            }
        }
        self.compound(node, has_text)
            .map_err(|cause| if value.is_some() { self.differs(node) } else { cause })
    }

    fn compound(&self, node: NodeId, has_text: bool) -> Sizes {
        let (program, syntax) = (self.program, self.program.syntax);
        let has_text = self.take_apart(node)? && has_text;
        let part = |node| self.evaluate(node, has_text);
        let grouped = |sizes: Sizes| Ok(sizes?.iter().map(Size::grouped).collect());
        let ty = syntax.type_of(node);
        if !matches!(ty.kind, TypeKind::Integer { .. } | TypeKind::Enum) || ty.bytes < Some(4) {
            return Err(self.unknown(node));
        }
        match (&syntax[node].kind, &syntax[node].children[..]) {
            (Kind::Implicit, &[inner]) => part(inner),
            (Kind::Parentheses, &[inner]) | (Kind::Cast, &[.., inner]) => grouped(part(inner)),
            (Kind::Name, _) => grouped(self.assigned(node)),
            (Kind::Subscript, &[array, index]) => {
                let index =
                    syntax[index].value.filter(|_| program.is_fixed(index)).map(|value| value as usize);
                grouped(self.elements(array, index))
            }
            (Kind::Member, &[object]) => match program.selection(syntax.stripped(object)) {
                Some((_, Part::At(Some(axis)))) => grouped(union([self
                    .shapes(object)
                    .map(|all| all.iter().map(|shape| shape[axis].clone()).collect())])),
                _ => Err(self.unknown(node)),
            },
            (Kind::Binary(operator), &[left, right]) => {
                let (left, right) = (part(left)?, part(right)?);
                let pairs = left.iter().flat_map(|a| right.iter().map(move |b| a.apply(operator, b)));
                union(pairs.map(|pair| {
                    Ok(vec![pair.filter(|size| !size.is_limit).ok_or_else(|| self.unknown(node))?])
                }))
            }
            (Kind::Conditional, &[test, yes, no]) if self.picks_lesser(test, yes, no) => {
                grouped(lesser(part(yes), part(no)))
            }
            (Kind::Conditional, &[_, yes, no]) => grouped(union([part(yes), part(no)])),
            (Kind::Call { .. }, _) => grouped(match (program.library_callee(node), syntax.arguments(node)) {
                (Some("min"), &[a, b]) => lesser(part(a), part(b)),
                (Some("max"), &[a, b]) => union([part(a), part(b)]),
                _ => union(
                    program
                        .returned(node)
                        .ok_or_else(|| self.unknown(node))?
                        .into_iter()
                        .map(|result| self.integers(result)),
                ),
            }),
            _ => Err(self.unknown(node)),
        }
    }

    /// Whether a choice is `a < b ? a : b` or its mirror image, of two variables or constants.
    fn picks_lesser(&self, test: NodeId, yes: NodeId, no: NodeId) -> bool {
        let syntax = self.program.syntax;
        let is_same = |a, b| {
            let (a, b) = (&syntax[syntax.stripped(a)], &syntax[syntax.stripped(b)]);
            (a.value.is_some() || a.kind == Kind::Name)
                && (a.value, a.declaration) == (b.value, b.declaration)
        };
        let test = &syntax[syntax.stripped(test)];
        let (less, more) = match (&test.kind, &test.children[..]) {
            (Kind::Binary(operator), &[a, b]) if operator == "<" || operator == "<=" => (a, b),
            (Kind::Binary(operator), &[a, b]) if operator == ">" || operator == ">=" => (b, a),
            _ => return false,
        };
        let text = |node| self.program.spelling(syntax.stripped(node));
        let agree = |a, b| {
            is_same(a, b) && (text(a) == text(b) || self.program.is_fixed(a) && self.program.is_fixed(b))
        };
        agree(less, yes) && agree(more, no)
    }

    /// The values of a variable that is only ever assigned as a whole.
    fn assigned(&self, name: NodeId) -> Sizes {
        let (program, syntax) = (self.program, self.program.syntax);
        let definition = syntax[name].declaration.and_then(|declaration| syntax[declaration].definition);
        let range = definition
            .and_then(|variable| syntax[variable].parent)
            .filter(|&parent| syntax[parent].kind == Kind::RangeFor);
        let changes = program.changes(name)?;
        let value = |(index, change): (usize, (Part, Access))| match (change, range) {
            (_, Some(range)) if index == 0 => {
                self.elements(*syntax[range].children.get(1).ok_or_else(|| self.unknown(name))?, None)
            }
            ((Part::Whole, Access::Assigned(value)), _) if !self.feeds_itself(name, value) => {
                self.integers(value)
            }
            _ => Err(self.unknown(name)),
        };
        let sizes = union(changes.into_iter().enumerate().map(value))?;
        if sizes.is_empty() { Err(self.unknown(name)) } else { Ok(sizes) }
    }

    pub fn feeds_itself(&self, name: NodeId, value: NodeId) -> bool {
        let syntax = self.program.syntax;
        syntax.descendants(value).any(|node| {
            syntax[node].kind == Kind::Name && syntax[node].declaration == syntax[name].declaration
        })
    }

    /// The values of one element of an array or a list, or of all its elements if the index is not known.
    fn elements(&self, array: NodeId, index: Option<usize>) -> Sizes {
        let (syntax, array) = (self.program.syntax, self.program.syntax.stripped(array));
        let has_text = self.take_apart(array)?;
        let is_wanted = |at: Option<usize>| index.is_none() || at.is_none() || at == index;
        let sizes = match (&syntax[array].kind, syntax.type_of(array).kind) {
            (Kind::List, _) => {
                let wanted =
                    syntax[array].children.iter().enumerate().filter(|element| is_wanted(Some(element.0)));
                union(wanted.map(|element| self.evaluate(*element.1, has_text)))?
            }
            (Kind::Name, TypeKind::Array(..)) => {
                union(self.program.changes(array)?.into_iter().map(|change| match change {
                    (Part::Whole, Access::Assigned(list)) => self.elements(list, index),
                    (Part::At(at), _)
                        if !is_wanted(at) && !matches!(change.1, Access::Addressed(_) | Access::Escapes) =>
                    {
                        Ok(Vec::new())
                    }
                    (Part::At(_), Access::Assigned(value)) if !self.feeds_itself(array, value) => {
                        self.integers(value)
                    }
                    _ => Err(self.unknown(array)),
                }))?
            }
            _ => Vec::new(),
        };
        if sizes.is_empty() { Err(self.unknown(array)) } else { Ok(sizes) }
    }

    /// A constant expression by its own text, if that means the same at the kernel.
    fn named(&self, node: NodeId, value: u32) -> Option<Size> {
        let (program, syntax) = (self.program, self.program.syntax);
        let (span, used) = (syntax[node].span.as_ref()?, program.place(node)?);
        let tokens: Vec<_> = program.text.tokens(span).collect();
        if program.text.is_macro_argument(used)
            || program.surroundings_vary(node)
            || !is_expression(tokens.iter().copied())
        {
            return None;
        }
        let is_alias = |alias: &&Alias| {
            let (own, other) = (syntax.stripped(node), syntax.stripped(alias.argument));
            program.spelling(own) == program.spelling(other)
                && (syntax[own].declaration, syntax[node].value)
                    == (syntax[other].declaration, syntax[alias.argument].value)
                && program.outermost_function(own) == program.outermost_function(other)
        };
        if let Some(alias) = self.aliases.iter().find(is_alias) {
            return Some(Size { text: alias.parameter.clone(), varies: true, ..Size::number(value) });
        }
        let words = program.text.expanded(tokens.iter().copied().filter(|token| is_word(token)));
        let (site, varies) = (program.place(self.site)?, !program.is_fixed(node));
        let is_usable = |&word: &&'p str| {
            self.is_visible(word, site, used)
                && !program.may_be_shadowed(node, word)
                && !(varies && program.depends_on_target(word))
        };
        // What only a conditional launch uses may be undefined in the builds that lack the launch.
        let is_named = !words.is_empty()
            && words.iter().all(is_usable)
            && (!varies || program.text.is_read_with(used, site));
        let is_atom = match tokens[..] {
            [word] => {
                !program.text.is_macro(word)
                    || !varies
                        && program
                            .text
                            .definitions(word)
                            .iter()
                            .all(|definition| matches!(definition.body[..], [only] if !is_word(only)))
            }
            _ => false,
        };
        let text = program.spelling(node);
        (is_named && !text.contains("//") && !text.contains('\\')).then_some(Size {
            value,
            text,
            varies,
            is_limit: false,
            is_atom,
        })
    }

    /// Whether a word is a macro or an integer constant that is settled before both places.
    fn is_visible(&self, word: &str, site: Place, used: Place) -> bool {
        let (program, syntax) = (self.program, self.program.syntax);
        let is_early = |place| program.text.is_before(place, site) && program.text.is_before(place, used);
        if program.text.is_macro(word) {
            let is_sound = |definition: &crate::text::Definition<'_>| {
                is_early(definition.place()) && is_expression(definition.body.iter().copied())
            };
            return program.text.definitions(word).iter().all(is_sound);
        }
        let &[constant] = program.named(word) else {
            return ["sizeof", "int", "unsigned", "float", "double"].contains(&word);
        };
        let Some(definition) = syntax[constant].definition else { return false };
        let is_open = |scope: NodeId| {
            let is_transparent = syntax.type_of(scope).kind == TypeKind::Enum
                && !program.spelling(scope).starts_with("enum class");
            syntax[scope].kind == Kind::OtherDeclaration && is_transparent
                || syntax[scope].kind == Kind::Namespace
                    && program
                        .declaring(syntax[self.site].declaration.unwrap_or(constant))
                        .iter()
                        .all(|&node| syntax.ancestors(node).any(|outer| outer == scope))
        };
        let ty = &syntax[syntax[constant].ty];
        let is_constant = match syntax[constant].kind {
            Kind::Variable => ty.is_const && matches!(ty.kind, TypeKind::Integer { .. }),
            _ => {
                syntax[definition].parent.is_some_and(|parent| syntax.type_of(parent).kind == TypeKind::Enum)
            }
        };
        is_constant
            && program.place(definition).is_some_and(|place| {
                is_early(place) && [place, used].iter().any(|&place| program.text.is_read_with(place, site))
            })
            && syntax.ancestors(definition).all(is_open)
    }
}

/// Whether tokens could be one integer expression, judged by their punctuation.
fn is_expression<'t>(tokens: impl Iterator<Item = &'t str>) -> bool {
    let mut depth = 0;
    let mut is_allowed = |token: &str| {
        depth += nesting(token);
        depth >= 0
            && !matches!(token, ";" | "{" | "[" | "." | "->" | "::" | "#" | "##")
            && (token != "," || depth > 0)
    };
    tokens.into_iter().all(&mut is_allowed) && depth == 0
}

/// A limit on the lesser of two values. Either gives one, so the other need not be known.
fn lesser(a: Sizes, b: Sizes) -> Sizes {
    let largest = |sizes: &[Size]| sizes.iter().map(|size| size.value).max();
    let limit = match (a, b) {
        (Ok(a), Ok(b)) => {
            if largest(&a) < largest(&b) {
                a
            } else {
                b
            }
        }
        (a, b) => a.or(b)?,
    };
    Ok(limit.into_iter().map(|size| Size { is_limit: true, ..size }).collect())
}
