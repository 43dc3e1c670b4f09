//! Products whose rounded value a program counts on. AMD's back end contracts a product with each sum that uses it. nvcc
//! contracts none if the product has another use too, so there `v - max(v, ...)` is exactly zero for the largest.

use super::Fixed;
use super::operators::{Helpers, Operation, operations};
use super::written::is_same;
use rustc_hash::FxHashSet;
use waveport_facts::host::is_assignment;
use waveport_facts::{Program, flood};
use waveport_ir::FindingId;
use waveport_ir::syntax::{Kind, NodeId, Syntax, TypeKind};

/// A sum with a negated term is a difference too.
const DIFFERENCES: Helpers = &[("-", "fsub"), ("-=", "fsub_assign"), ("+", "fadd"), ("+=", "fadd_assign")];
const PRODUCTS: Helpers = &[("*", "fmul"), ("*=", "fmul_assign")];

/// Parts of the names of the library's functions that return one of their operands, or a whole number next to it.
const CHOOSING: [&str; 11] =
    ["max", "min", "abs", "shfl", "educe", "floor", "ceil", "rint", "round", "trunc", "2int"];

pub fn run(program: &Program<'_>, fixed: &mut Fixed) {
    const MESSAGE: &str = "this needs a product as it was rounded, and its operator cannot be rewritten";
    let syntax = program.syntax;
    let differences = operations(program, DIFFERENCES).filter(|it| {
        let is_sum = it.operator.starts_with('+');
        let cancels = |value, other| cancels(program, value, other, is_sum);
        is_float(syntax, it.node) && (cancels(it.value, it.amount) || cancels(it.amount, it.value))
    });
    let mut split: Vec<_> =
        program.device_nodes().iter().flat_map(|&node| split_products(program, node)).collect();
    split.sort();
    split.dedup();
    let products = split.into_iter().filter_map(|product| Operation::at(program, product, PRODUCTS));
    for operation in differences.chain(products) {
        operation.guard(program, fixed, FindingId::UndefinedValue, MESSAGE);
    }
}

fn is_float(syntax: &Syntax, node: NodeId) -> bool {
    syntax.type_of(node).kind == TypeKind::Float
}

/// Whether `value` is a product, and `other` may be that very product or a whole number next to it. In a sum, it has
/// to be negated too.
fn cancels(program: &Program<'_>, value: NodeId, other: NodeId, is_sum: bool) -> bool {
    let syntax = program.syntax;
    let is_negation = |node: NodeId| without_sign(syntax, node) != syntax.stripped(node);
    if is_sum && !is_negation(other) && !program.sole_value(syntax.stripped(other)).is_some_and(is_negation) {
        return false;
    }
    let own = products_behind(program, value);
    if own.is_empty() {
        return false;
    }
    // Two elements of one array may hold the same product too, but unless one was chosen they are different numbers.
    let onward = |(node, is_chosen): (NodeId, bool)| {
        let operands = if is_choosing_call(program, node) { syntax.arguments(node) } else { &[] };
        let is_chosen = is_chosen || !operands.is_empty() || chooses(syntax, node);
        sources(program, node)
            .into_iter()
            .chain(operands.iter().copied())
            .map(move |source| (source, is_chosen))
    };
    let mut chosen = flood([(other, false)], onward).into_iter().filter(|&(_, is_chosen)| is_chosen);
    chosen.any(|(twin, _)| own.iter().any(|&product| is_same(syntax, product, twin)))
}

fn is_choosing_call(program: &Program<'_>, node: NodeId) -> bool {
    program.library_callee(node).is_some_and(|name| CHOOSING.iter().any(|part| name.contains(part)))
}

/// Whether a node picks one of two values, drops a fraction, or is assigned only if it wins a comparison.
fn chooses(syntax: &Syntax, node: NodeId) -> bool {
    let compares = |test: NodeId| {
        matches!(&syntax[test].kind, Kind::Binary(operator) if operator.starts_with(['<', '>']))
            && syntax[test].children.iter().any(|&side| is_float(syntax, side))
    };
    match &syntax[node].kind {
        Kind::Conditional => true,
        Kind::Binary(operator) if operator == "=" => {
            let branch = syntax.ancestors(node).take(2).find(|&outer| syntax[outer].kind == Kind::If);
            branch.is_some_and(|branch| syntax.descendants(syntax[branch].children[0]).any(compares))
        }
        _ => matches!(syntax.type_of(node).kind, TypeKind::Integer { .. }),
    }
}

/// The products that `fma(a, b, -p)` finds the rounding error of. Any sum that contracts them counts that error twice.
fn split_products(program: &Program<'_>, call: NodeId) -> Vec<NodeId> {
    let syntax = program.syntax;
    let &[a, b, addend] = syntax.arguments(call) else { return Vec::new() };
    if !program.library_callee(call).is_some_and(|name| name.trim_start_matches('_').starts_with("fma")) {
        return Vec::new();
    }
    let factors = [a, b].map(|factor| without_sign(syntax, factor));
    let has_factors = |&product: &NodeId| {
        let own = &syntax[product].children;
        factors.iter().all(|&factor| own.iter().any(|&other| is_same(syntax, factor, other)))
    };
    products_behind(program, addend).into_iter().filter(has_factors).collect()
}

fn without_sign(syntax: &Syntax, value: NodeId) -> NodeId {
    let value = syntax.stripped(value);
    match (&syntax[value].kind, &syntax[value].children[..]) {
        (Kind::Unary(sign), &[operand]) if sign == "-" => operand,
        _ => value,
    }
}

fn products_behind(program: &Program<'_>, value: NodeId) -> Vec<NodeId> {
    let syntax = program.syntax;
    let is_product = |&node: &NodeId| {
        matches!(&syntax[node].kind, Kind::Binary(operator) if operator == "*" || operator == "*=")
            && is_float(syntax, node)
    };
    let reached: FxHashSet<_> = flood([value], |node| sources(program, node));
    reached.into_iter().filter(is_product).collect()
}

/// The expressions whose value a node may hand on without arithmetic. A whole array or object stands for its parts.
fn sources(program: &Program<'_>, node: NodeId) -> Vec<NodeId> {
    let syntax = program.syntax;
    let children = &syntax[node].children[..];
    let results = |function| {
        let returns = syntax.descendants(function).filter(|&it| syntax[it].kind == Kind::Return);
        returns.flat_map(|it| syntax[it].children.iter().copied())
    };
    match &syntax[node].kind {
        Kind::Implicit | Kind::Parentheses | Kind::Cast | Kind::List => children.to_vec(),
        Kind::Unary(operator) if matches!(&operator[..], "-" | "*" | "&") => children.to_vec(),
        Kind::Conditional => children.iter().skip(1).copied().collect(),
        Kind::Subscript => children.iter().take(1).copied().collect(),
        Kind::Binary(operator) if operator == "=" => children.iter().skip(1).copied().collect(),
        Kind::Member => children.iter().copied().chain(stored_in_parts(program, node)).collect(),
        Kind::Name => program
            .values_of(node)
            .into_iter()
            .chain(stored_in_parts(program, node))
            .chain(range_of(syntax, node))
            .collect(),
        Kind::Lambda => results(node).collect(),
        Kind::Call { .. } => {
            let (function, arguments) =
                (syntax[node].declaration.and_then(|it| syntax.definition(it)), syntax.arguments(node));
            // An operator's object comes first. It is a container or a lambda.
            let handed_on = match syntax.name(node) {
                "operator[]" | "operator()" => &arguments[..arguments.len().min(1)],
                _ if function.is_none() && matches!(syntax.type_of(node).kind, TypeKind::Record { .. }) => {
                    arguments
                }
                _ => &[],
            };
            function.into_iter().flat_map(results).chain(handed_on.iter().copied()).collect()
        }
        _ => Vec::new(),
    }
}

/// The assignments to the parts of a variable, or to a field of the program's own classes, and the other names for them.
fn stored_in_parts(program: &Program<'_>, name: NodeId) -> Vec<NodeId> {
    let syntax = program.syntax;
    let whole = |&part: &NodeId| {
        let (inner, outer) = program.context(part);
        outer.filter(|&outer| match syntax[outer].kind {
            Kind::Subscript | Kind::Member | Kind::Unary(_) => syntax[outer].children.first() == Some(&inner),
            _ => syntax.name(outer) == "operator[]" && syntax.arguments(outer).first() == Some(&inner),
        })
    };
    let alias = |variable: NodeId| {
        let may_alias =
            matches!(syntax.type_of(variable).kind, TypeKind::Reference(_) | TypeKind::Pointer(_));
        program.uses(syntax[variable].declaration.filter(|_| may_alias)?).first().copied()
    };
    let store = |&object: &NodeId| {
        let (target, user) = program.context(std::iter::successors(Some(object), whole).last()?);
        let user = user?;
        match &syntax[user].kind {
            Kind::Binary(operator) => {
                (is_assignment(operator) && syntax[user].children.first() == Some(&target)).then_some(user)
            }
            Kind::Variable => alias(user),
            Kind::RangeFor => alias(*syntax[user].children.first()?),
            Kind::Call { .. } => {
                let function = syntax.definition(syntax[user].declaration?)?;
                let position =
                    program.receiver_and_arguments(user, function).1.iter().position(|&it| it == target)?;
                alias(*program.parameters(function).get(position)?)
            }
            _ => None,
        }
    };
    let declared = syntax[name].declaration.filter(|&it| syntax[it].is_users);
    declared.into_iter().flat_map(|it| program.uses(it)).filter_map(store).collect()
}

/// What a loop's variable runs over.
fn range_of(syntax: &Syntax, name: NodeId) -> Option<NodeId> {
    let variable = syntax[syntax[name].declaration?].definition?;
    let cycle = syntax[variable].parent.filter(|&cycle| syntax[cycle].kind == Kind::RangeFor)?;
    syntax[cycle].children.get(1).copied()
}
