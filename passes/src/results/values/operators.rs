//! Shifts whose amount may be negative or too large, divisions by what may be zero, and signed products and sums that overflow.

use super::written::{call_around, exact_span, is_generic, is_same, starts_of};
use super::{Fixed, overflow, rotations};
use crate::results::token::Token;
use waveport_facts::Program;
use waveport_facts::values::{Bounder, Bounds};
use waveport_ir::syntax::{Kind, NodeId, Origin, TypeKind};
use waveport_ir::{FileId, FindingId, Repair};

const HEADER: &str = "waveport/operators.h";

/// Operators, each with the end of its helpers' names.
pub(super) type Helpers = &'static [(&'static str, &'static str)];
const SHIFTS: Helpers = &[("<<", "shl"), (">>", "shr"), ("<<=", "shl_assign"), (">>=", "shr_assign")];
const DIVISIONS: Helpers = &[("/", "idiv"), ("%", "imod"), ("/=", "idiv_assign"), ("%=", "imod_assign")];
const PRODUCTS: Helpers = &[("*", "imul"), ("*=", "imul_assign")];
const SUMS: Helpers = &[("+", "iadd"), ("-", "isub")];

/// A factor of this size makes small numbers overflow.
const LEAST_LARGE_FACTOR: u64 = 1 << 16;

pub(super) struct Operation<'p> {
    pub node: NodeId,
    pub operator: &'p str,
    name: &'static str,
    pub value: NodeId,
    pub amount: NodeId,
}

pub fn guard_shifts(program: &Program<'_>, fixed: &mut Fixed) {
    let bounder = Bounder::new(program);
    for mut shift in operations(program, SHIFTS).filter(|shift| !shift.is_safe_shift(program, &bounder)) {
        if rotations::is_half(program, shift.node) {
            shift.name = if shift.operator == "<<" { "shl_wrap" } else { "shr_wrap" };
        }
        let message = "this may shift by the width of the type or more, and its operator cannot be rewritten";
        shift.guard(program, fixed, FindingId::WideShift, message);
    }
    rotations::by_helpers(program, &bounder, fixed);
}

/// The signed products of hashes and generators. nvcc lets them wrap, where clang would take the result for positive.
/// Other products stay, since nvcc too assumes that they fit.
pub fn wrap_products(program: &Program<'_>, fixed: &mut Fixed) {
    const MESSAGE: &str = "this product may overflow, and its operator cannot be rewritten";
    let (syntax, bounder) = (program.syntax, Bounder::new(program));
    let is_signed = |node| syntax.type_of(node).kind == TypeKind::Integer { signed: true };
    for product in operations(program, PRODUCTS).filter(|product| is_signed(product.node)) {
        let (factor, other) = match (syntax[product.value].value, syntax[product.amount].value) {
            (Some(factor), None) => (factor.unsigned_abs(), product.amount),
            (None, Some(factor)) => (factor.unsigned_abs(), product.value),
            (None, None) => {
                if let Some(repairs) = overflow::wrap_of_variables(program, &bounder, product.node) {
                    fixed.repairs.extend(repairs);
                    product.guard(program, fixed, FindingId::UndefinedValue, MESSAGE);
                }
                continue;
            }
            _ => continue,
        };
        if factor < 2 {
            continue;
        }
        let ty = syntax.type_of(product.node);
        // An odd factor scrambles bits. An even one may be a size, and an index that overflows has no result to keep.
        let is_large = factor >= LEAST_LARGE_FACTOR << (4 * (ty.bytes.unwrap_or(4).clamp(4, 8) - 4))
            && (factor % 2 == 1 || !program.becomes_index(product.node));
        // A power of two mostly steps a loop or descends a tree. It packs digits if the result is then taken apart.
        let packs = || {
            product.operator == "*"
                && overflow::shows_sign(program, product.node)
                && !program.becomes_index(product.node)
        };
        let recurs = || {
            (!factor.is_power_of_two() || packs())
                && (product.operator == "*=" || overflow::feeds_itself(program, product.node))
        };
        if (is_large || recurs())
            && !overflow::fits(program, &bounder, product.node)
            && !overflow::is_ruled_out_by_nvcc(program, product.node, other)
        {
            product.guard(program, fixed, FindingId::UndefinedValue, MESSAGE);
        }
    }
}

pub fn wrap_sums(program: &Program<'_>, fixed: &mut Fixed) {
    let sums = overflow::wrapping_sums(program, &Bounder::new(program));
    for sum in sums.into_iter().filter_map(|node| Operation::at(program, node, SUMS)) {
        let message = "this sum may overflow, and its operator cannot be rewritten";
        sum.guard(program, fixed, FindingId::UndefinedValue, message);
    }
}

pub fn guard_divisions(program: &Program<'_>, fixed: &mut Fixed) {
    let (syntax, bounder) = (program.syntax, Bounder::new(program));
    let is_integer = |node| matches!(syntax.type_of(node).kind, TypeKind::Integer { .. });
    for mut division in
        operations(program, DIVISIONS).filter(|it| is_integer(it.node) && is_integer(it.amount))
    {
        let may_be_zero = bounder.bounds(division.amount).is_none_or(|it| it.least <= 0.0 && it.most >= 0.0);
        let is_constant = syntax[division.amount].value.is_some_and(|value| value != 0);
        let splits_index = || {
            !program.comes_from_data(division.amount)
                && program.becomes_index(division.node)
                && !division.allows_for_zero(program)
        };
        if may_be_zero && !is_constant && !splits_index() {
            // nvcc turns a division by a shifted bit into a shift or a mask.
            division.name = match (division.operator, division.is_by_shifted_bit(program)) {
                ("/", true) => "iscale",
                ("/=", true) => "iscale_assign",
                ("%=", true) => "irest_assign",
                ("%", is_masked) if is_masked || division.has_quotient_beside(program) => "irest",
                _ => division.name,
            };
            let message = "this may divide by zero, and its operator cannot be rewritten";
            division.guard(program, fixed, FindingId::UndefinedValue, message);
        }
    }
}

pub(super) fn operations<'p>(
    program: &'p Program<'p>,
    helpers: Helpers,
) -> impl Iterator<Item = Operation<'p>> {
    program.device_nodes().iter().copied().filter_map(move |node| Operation::at(program, node, helpers))
}

impl<'p> Operation<'p> {
    pub fn at(program: &Program<'p>, node: NodeId, helpers: Helpers) -> Option<Self> {
        let syntax = program.syntax;
        let (Kind::Binary(operator), &[value, amount]) = (&syntax[node].kind, &syntax[node].children[..])
        else {
            return None;
        };
        let (_, name) = helpers.iter().copied().find(|(spelling, _)| spelling == operator)?;
        syntax[node].declaration.is_none().then_some(Self { node, operator, name, value, amount })
    }

    pub fn guard(&self, program: &Program<'_>, fixed: &mut Fixed, id: FindingId, message: &str) {
        let mut repairs = self.as_call(program).unwrap_or_else(|| self.as_macro(program));
        if repairs.is_empty() {
            repairs.extend(self.as_guarded_operand(program));
        }
        if repairs.is_empty() {
            let advice = "write the operation out, outside any macro and on a whole variable";
            fixed.refuse(program, self.node, id, message, advice);
        }
        fixed.repairs.extend(repairs.into_iter().map(|(file, repair)| (file, repair.needing(HEADER))));
    }

    fn is_safe_shift(&self, program: &Program<'_>, bounder: &Bounder<'_>) -> bool {
        let syntax = program.syntax;
        let ty = syntax.type_of(self.value);
        let width = 8 * ty.bytes.unwrap_or(4).max(4);
        // A template with no instance yet may still have a constant amount.
        let is_open = ty.kind == TypeKind::Other || program.instance_around(self.node).is_none();
        let is_parameter = |name: NodeId| {
            syntax[name].kind != Kind::Name
                || syntax[name].value.is_some()
                || syntax[name].declaration.is_some_and(|it| syntax[it].kind == Kind::TemplateParameter)
        };
        match bounder.bounds(self.amount) {
            // Both compilers take `x << i % 32` for `x << (i & 31)`, also where `i` is negative.
            _ if rotations::modulus(syntax, self.amount)
                .is_some_and(|by| by.is_power_of_two() && by <= width) =>
            {
                true
            }
            Some(amount) if amount.is_within(Bounds::new(0.0, width as f64 - 1.0)) => true,
            _ if syntax[self.amount].value.is_some() => ty.bytes.is_none(),
            _ => {
                is_open && is_generic(program, self.node) && syntax.descendants(self.amount).all(is_parameter)
            }
        }
    }

    /// Whether an unsigned division is by a power of two that is shifted to the left.
    fn is_by_shifted_bit(&self, program: &Program<'_>) -> bool {
        let syntax = program.syntax;
        let name = syntax.stripped(self.amount);
        let divisor = program.sole_value(name).map_or(name, |value| syntax.stripped(value));
        let is_bit = |node: NodeId| syntax[node].value.is_some_and(|value| value.count_ones() == 1);
        syntax.type_of(self.amount).kind == TypeKind::Integer { signed: false }
            && syntax.type_of(divisor).bytes == syntax.type_of(self.amount).bytes
            && matches!(&syntax[divisor].kind, Kind::Binary(it) if it == "<<")
            && is_bit(syntax[divisor].children[0])
    }

    /// Of a division that gives an index. NVIDIA's -1 for a size of zero lies outside the array, unless the program
    /// steps over a margin, or tests the size before it uses the index.
    fn allows_for_zero(&self, program: &Program<'_>) -> bool {
        let syntax = program.syntax;
        let adds_constant = |node: NodeId| {
            matches!(&syntax[node].kind, Kind::Binary(it) if it == "+")
                && syntax[node]
                    .children
                    .iter()
                    .any(|&term| syntax[syntax.stripped(term)].kind == Kind::Literal)
        };
        let (own, user) = program.context(self.node);
        let has_margin = user.is_some_and(|user| match (&syntax[user].kind, &syntax[user].children[..]) {
            (Kind::Subscript, &[array, index]) if index == own => program
                .values_of(syntax.stripped(array))
                .into_iter()
                .any(|value| adds_constant(syntax.stripped(value))),
            _ => adds_constant(user),
        });
        let tests_for_zero = |&name: &NodeId| {
            let (operand, user) = program.context(name);
            let is_zero = |&other: &NodeId| syntax[other].value == Some(0);
            syntax.type_of(operand).kind == TypeKind::Bool
                || user.is_some_and(|user| {
                    syntax.type_of(user).kind == TypeKind::Bool && syntax[user].children.iter().any(is_zero)
                })
        };
        let size = syntax[syntax.stripped(self.amount)].declaration;
        has_margin
            || size.is_some_and(|size| {
                program
                    .uses(size)
                    .iter()
                    .filter(|&&name| {
                        name > self.node && syntax.function_around(name) == syntax.function_around(self.node)
                    })
                    .any(tests_for_zero)
            })
    }

    /// Whether the block around it divides the same operands.
    fn has_quotient_beside(&self, program: &Program<'_>) -> bool {
        let syntax = program.syntax;
        let block = syntax.ancestors(self.node).find(|&outer| syntax[outer].kind == Kind::Block);
        let nodes = block.into_iter().flat_map(|block| syntax.descendants(block));
        let mut quotients = nodes
            .filter_map(|node| Operation::at(program, node, DIVISIONS))
            .filter(|other| other.operator == "/");
        // The uses of a macro share one text.
        syntax[self.node].origin != Origin::MacroBody
            && quotients.any(|other| {
                is_same(syntax, other.value, self.value) && is_same(syntax, other.amount, self.amount)
            })
    }

    fn is_of_bit_field(&self, program: &Program<'_>) -> bool {
        let syntax = program.syntax;
        syntax[syntax.stripped(self.value)].declaration.is_some_and(|field| syntax[field].bits.is_some())
    }

    /// `wp_shl(a, n)`. A macro's argument may stand among other operators in each of its uses, and so never gets this.
    fn as_call(&self, program: &Program<'_>) -> Option<Vec<(FileId, Repair)>> {
        let syntax = program.syntax;
        let (value, amount) = (exact_span(program, self.value)?, exact_span(program, self.amount)?);
        let (file, between) = (value.file, value.range.end..amount.range.start);
        let gap = program.text.slice(file, &between);
        let operator = Token::in_code(program, file, amount.range.start).operator_before(self.operator)?;
        let is_in_argument = program
            .text
            .calls_around(file, program.text.index_at((file, operator.start)))
            .any(|word| program.text.is_macro(word));
        if amount.file != file || is_in_argument || syntax[self.value].origin == Origin::MacroArgument {
            return None;
        }
        let is_bit_field = self.is_of_bit_field(program);
        let function = match self.name.strip_suffix("_assign").filter(|_| is_bit_field) {
            Some(name) => format!("{} = wp_{name}", super::repeatable(program, self.value)?),
            None => format!("wp_{}", self.name),
        };
        let (open, close) = (
            Token::in_code(program, file, value.range.start).previous(),
            Token::in_code(program, file, amount.range.end),
        );
        let is_bracketed =
            syntax[self.node].parent.is_some_and(|parent| syntax[parent].kind == Kind::Parentheses)
                && (open.word(), close.word()) == ("(", ")")
                && !is_bit_field;
        let whole =
            if is_bracketed { open.start()..close.end() } else { value.range.start..amount.range.end };
        let comma = if gap.trim_matches(' ') == self.operator {
            Repair::replace(between, ", ")
        } else {
            Repair::replace(operator, ",")
        };
        // A narrow unsigned bit-field is promoted to `int`, which a helper's parameter would not be.
        let promotion = is_bit_field.then(|| Repair::wrap(value.range.clone(), "+", ""));
        let repairs = [call_around(program, file, whole, &function), comma].into_iter().chain(promotion);
        Some(repairs.map(|repair| (file, repair)).collect())
    }

    /// `a op WP_GUARDED n`, in a macro that is given the operator.
    fn as_guarded_operand(&self, program: &Program<'_>) -> Option<(FileId, Repair)> {
        let syntax = program.syntax;
        let mut unbracketed = std::iter::successors(Some(self.amount), |&node| {
            (syntax[node].kind == Kind::Implicit).then(|| syntax[node].children.first().copied())?
        });
        let binds_loosely =
            unbracketed.any(|node| matches!(syntax[node].kind, Kind::Binary(_) | Kind::Conditional));
        let follows_parameter =
            |start: Token<'_>| start.definition.is_some() && start.previous().is_parameter();
        let &[start] = &starts_of(program, self.node, self.amount, follows_parameter)[..] else {
            return None;
        };
        (!binds_loosely && !self.name.ends_with("_wrap") && !SUMS.iter().any(|sum| sum.1 == self.name))
            .then(|| (start.file, start.prefixed("WP_GUARDED ")))
    }

    /// `a WP_SHL n`.
    fn as_macro(&self, program: &Program<'_>) -> Vec<(FileId, Repair)> {
        if self.is_of_bit_field(program) && self.operator.ends_with('=') {
            return Vec::new();
        }
        let repair = |start: Token<'_>| {
            let operator = start.operator_before(self.operator)?;
            let text = &program.module[start.file].text;
            let gap = |at: usize| if text.get(at) == Some(&b' ') { "" } else { " " };
            let word = format!(
                "{}WP_{}{}",
                gap(operator.start.wrapping_sub(1)),
                self.name.to_uppercase(),
                gap(operator.end)
            );
            Some((start.file, Repair::replace(operator, word)))
        };
        let mut starts = starts_of(program, self.node, self.amount, |token| repair(token).is_some());
        // An operation in the code itself gets a node of its own, which may ask for the other form.
        let is_another = |start: &Token<'_>| {
            let is_between = program.syntax[self.value]
                .span
                .as_ref()
                .is_some_and(|value| value.range.end <= start.start());
            start.definition.is_none() && !is_between
        };
        if starts.len() > 1 {
            starts.retain(|start| !is_another(start));
        }
        starts.into_iter().filter_map(repair).collect()
    }
}
