//! What the libraries' functions and types do. Neither the syntax tree nor a flow has their code.

mod table;

pub use table::{Effect, GRID_SIZE, converts_address, effect, is_store};

use crate::Program;
use std::sync::PoisonError;
use table::{is_number, lists};
use waveport_ir::flow::{Detail, Operation, Value};
use waveport_ir::syntax::{Kind, NodeId, TypeId, TypeKind};

/// The words of the types whose objects are plain values, and of the classes whose static members are.
const VALUES: &str = "_Bool _Complex _Float16 __bf16 __half __half2 __half2_raw __half_raw __hip_bfloat16 __hip_bfloat162 \
    __hip_bfloat162_raw __hip_bfloat16_raw __int128 __restrict HIP_vector_base HIP_vector_type array auto bool char \
    complex const dim3 double float initializer_list int long nullptr_t numeric_limits pair parameter short signed std \
    thrust tuple type typename unsigned void volatile wp_cuda __hip_builtin_*";

/// These only tell of types, and those are judged where they are named.
const TRAITS: &str =
    "conditional enable_if is_arithmetic is_floating_point is_integral is_same is_signed is_unsigned";

fn is_value(word: &str) -> bool {
    lists(VALUES, word) || word.strip_prefix("wp_").is_some_and(is_number)
}

/// Whether a function works on one thread's own values. Operators and constructors do if their types are plain values.
fn stays_in_thread(name: &str) -> bool {
    use Effect::{Aborts, Computes, Copies, Fills, ReadsObject, UsesArguments};
    let is_operator = name.strip_prefix("operator").is_some_and(|sign| {
        !sign.starts_with(|first: char| first == '_' || first.is_alphanumeric())
            && !lists("*new* *delete*", sign)
    });
    is_operator
        || is_value(name.split('<').next().unwrap_or(name))
        || matches!(effect(name), Some(Computes | UsesArguments | ReadsObject | Copies | Fills | Aborts))
}

/// What a call in a flow does. `None` for any other value, and for a function that is not the libraries'.
pub fn effect_in_flow(value: &Value) -> Option<Effect> {
    match (&value.operation, &value.detail) {
        (Operation::Barrier, _) => Some(Effect::Barrier),
        (Operation::WarpSync(_), _) => Some(Effect::CrossesLanes),
        // The user's own `extern "C"` function may have a name that the table lists for the syntax tree.
        (_, Detail::Call(symbol)) if lists("llvm.* __ockl_* __ocml_* __assert* _ZN8waveport*", symbol) => {
            effect(symbol)
        }
        _ => None,
    }
}

impl Program<'_> {
    /// What a call does, if it can only be of a function of the libraries.
    pub fn effect(&self, call: NodeId) -> Option<Effect> {
        let name = self.library_callee(call)?;
        *self
            .effects
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(name.to_owned())
            .or_insert_with(|| effect(name))
    }

    /// From the text alone, so that other units need no flows.
    pub fn may_shuffle(&self) -> bool {
        let signs =
            ["shfl", "wp_reduce_", "wp_cub::Shuffle", "WarpReduce", "WarpScan", "group_collectives.h"];
        let has_sign =
            |text: &[u8]| signs.iter().any(|sign| memchr::memmem::find(text, sign.as_bytes()).is_some());
        *self.may_shuffle.get_or_init(|| self.module.files.iter().any(|file| has_sign(&file.text)))
    }

    /// Whether a call is an atomic update whose old value is not used, so that no thread can wait on it.
    pub fn is_blind_update(&self, call: NodeId) -> bool {
        self.effect(call) == Some(Effect::CommutingUpdate) && self.is_discarded(call)
    }

    /// Whether a node leaves other threads alone, as a call of `sqrtf` does. The user's own functions are judged by
    /// their bodies, and [`Reach::opaque`](crate::device::Reach::opaque) has the calls whose callee is not known.
    pub fn is_solitary(&self, node: NodeId) -> bool {
        let syntax = self.syntax;
        let is_open = syntax.type_of(node).kind == TypeKind::Other;
        match syntax[node].kind {
            // In a template, an operator on such a type is no call in the tree.
            Kind::Variable | Kind::Parameter | Kind::Field => {
                !is_open || self.is_plain_value(syntax[node].ty)
            }
            Kind::Reference => syntax[node].declaration.is_none_or(|declaration| {
                let is_template = syntax[declaration].kind == Kind::Record && is_open;
                syntax[declaration].is_users
                    || !is_template
                    || is_value(&syntax[declaration].name)
                    || lists(TRAITS, &syntax[declaration].name)
            }),
            Kind::Call { .. } => self.is_solitary_call(node) && !self.is_ptx(node),
            _ => true,
        }
    }

    fn is_solitary_call(&self, call: NodeId) -> bool {
        let syntax = self.syntax;
        let library: Vec<_> =
            self.callees(call).into_iter().filter(|&callee| !syntax[callee].is_users).collect();
        // The object of a member, or the classes that qualify a static one.
        let owners =
            syntax[call].children.iter().take(1).flat_map(|&child| &syntax[syntax.stripped(child)].children);
        let owners = owners.filter(|&&owner| syntax[owner].kind != Kind::Candidate);
        let mut values = syntax.arguments(call).iter().chain(owners).chain([&call]);
        library.is_empty()
            || library.iter().all(|&callee| stays_in_thread(&syntax[callee].name))
                && values.all(|&value| self.is_plain_value(syntax[value].ty))
    }

    /// For messages about a node that is not solitary.
    pub fn use_of_library(&self, node: NodeId) -> String {
        match self.syntax[node].kind {
            Kind::Call { .. } => format!("calls `{}`", self.callee_name(node)),
            _ => format!("uses `{}`", self.syntax.name(node)),
        }
    }

    /// Whether a type names no class of the library's but those that are only data.
    fn is_plain_value(&self, ty: TypeId) -> bool {
        let (syntax, name) = (self.syntax, &self.syntax[ty].name);
        let is_users = |word: &str| {
            let kinds = [Kind::Record, Kind::Namespace, Kind::TemplateParameter, Kind::OtherDeclaration];
            self.named(word).iter().any(|&namesake| kinds.contains(&syntax[namesake].kind))
        };
        // Brackets hold the place of a lambda or an unnamed type, and one such as `<dependent type>` has no name.
        let outside = name.split('(').map(|piece| piece.rsplit(')').next().unwrap_or(piece));
        let words =
            outside.flat_map(|piece| piece.split(|letter: char| letter != '_' && !letter.is_alphanumeric()));
        let mut names = words.filter(|word| word.starts_with(|letter: char| !letter.is_ascii_digit()));
        match syntax[ty].kind {
            TypeKind::Pointer(inner) | TypeKind::Reference(inner) | TypeKind::Array(inner, _) => {
                self.is_plain_value(inner)
            }
            TypeKind::Record { .. } | TypeKind::Other => {
                name.starts_with('<') || names.all(|word| is_value(word) || is_users(word))
            }
            _ => true,
        }
    }

    /// What was inline PTX can name special registers, and order memory.
    fn is_ptx(&self, call: NodeId) -> bool {
        self.syntax[call].span.as_ref().is_some_and(|span| self.text.expansion(span).contains("wp_ptx"))
    }
}
