//! What a launch and its kernel need in order to be a member of any group.

use super::buffers::record_of;
use super::builds::Builds;
use super::places::{KernelText, LaunchText};
use super::source::Source;
use super::{MAIN_FILE, Refusal, refusal};
use std::collections::BTreeSet;
use waveport_facts::device::{self, Behaviour, Call, Rounding};
use waveport_facts::host::{self, Site};
use waveport_facts::text::{Dependencies, Side, words_in};
use waveport_ir::flow::{Flow, LaunchQueries};
use waveport_ir::syntax::{Kind, NodeId, Space, TypeKind};
use waveport_ir::{Cause, KernelId, LaunchId, Span, demangled};
use waveport_port::Lexer;

/// What `wp_launch` has room for, less the padding.
const MOST_ARGUMENTS: usize = 64;
const MOST_ARGUMENT_BYTES: u64 = 768;

/// A launch whose text, and whose kernel's, can be rewritten.
pub struct Written {
    pub id: LaunchId,
    pub kernel: KernelId,
    /// The kernel's, with its namespaces and template arguments.
    pub name: String,
    pub parameters: Vec<NodeId>,
    /// For each parameter, a node of its type. That is the argument, where clang has not instantiated the template.
    pub typed: Vec<NodeId>,
    pub launch: LaunchText,
    pub definition: KernelText,
    pub dependencies: Dependencies,
    pub builds: Builds,
}

/// The same, with what the kernel does in that launch.
pub struct Member {
    pub written: Written,
    pub site: Site,
    /// The block of statements that it stands in.
    pub block_node: NodeId,
    pub block: Option<[u32; 3]>,
    /// A bound on the threads of a block whose shape is not a constant.
    pub most_threads: Option<u32>,
    pub is_one_block: bool,
    pub behaviour: Behaviour,
    pub rounding: Rounding,
    /// What a parameter of the same name could not stand in for.
    pub asked_indirectly: LaunchQueries,
    /// The values that are known to be the start of an allocation. Empty unless an index is not understood.
    pub starts: BTreeSet<usize>,
}

impl Written {
    pub fn read(source: Source<'_>, id: LaunchId) -> Result<Self, Refusal> {
        let (module, syntax, text) = (source.module, source.syntax, source.text);
        let Some(kernel_id) = module[id].kernel else {
            return Err(refusal(
                Cause::NotUnderstood,
                "one of them launches through a pointer, or a library's kernel",
            ));
        };
        let (kernel, name) = (&module[kernel_id], &module[kernel_id].name);
        let about_text = |what: &str| refusal(Cause::Text, format!("`{name}` {what}"));
        if !kernel.is_defined || kernel.symbol.is_none() {
            return Err(refusal(Cause::NotUnderstood, format!("the code of `{name}` is not in this file")));
        }
        if kernel.declaration.is_some_and(|kernel| waveport_facts::has_warps_apart(syntax, kernel)) {
            return Err(about_text("gets a wavefront for each warp"));
        }
        let launch =
            LaunchText::read(source, &module[id]).ok_or_else(|| about_text("is launched by a macro"))?;
        let definition = KernelText::read(source, &module[id], kernel).map_err(about_text)?;
        if !module[definition.body.file].editable {
            return Err(about_text("is in a file that other files may include"));
        }
        let is_frozen = |span: &Span| {
            module[span.file]
                .frozen
                .iter()
                .any(|frozen| frozen.start < span.range.end && span.range.start < frozen.end)
        };
        if is_frozen(&kernel.span) || is_frozen(&module[id].span) {
            return Err(about_text("is marked to be left as it is"));
        }

        let parameters = host::parameters(source.program, id);
        let is_pattern = kernel.declaration.is_some_and(|instance| syntax[instance].definition.is_none());
        let arguments = module[id].node.filter(|_| is_pattern).map_or(&[][..], |node| syntax.arguments(node));
        let typed: Vec<_> =
            (0..parameters.len()).map(|index| *arguments.get(index).unwrap_or(&parameters[index])).collect();
        let bytes = typed.iter().map(|&node| syntax.type_of(node).bytes.unwrap_or(8).next_multiple_of(8));
        if parameters.len() > MOST_ARGUMENTS || bytes.sum::<u64>() > MOST_ARGUMENT_BYTES {
            return Err(refusal(
                Cause::Limit,
                format!("the arguments of `{name}` are too large to hold back"),
            ));
        }
        let types: Vec<_> = typed.iter().map(|&node| syntax.type_of(node).name.as_str()).collect();
        let names = format!("{} {}", &name[name.find('<').unwrap_or(name.len())..], types.join(" "));
        if !can_be_named(source, &names) {
            return Err(about_text(
                "has an argument whose type cannot be named outside its function or class",
            ));
        }
        if typed.iter().any(|&node| runs_code_when_copied(source, node)) {
            return Err(about_text("has an argument with a copy constructor or a destructor"));
        }

        let code = vec![definition.header.clone(), definition.parameters.clone(), definition.body.clone()];
        let (dependencies, end) =
            (Dependencies::of(source.program, Side::Device, code, &names), launch.definitions_place);
        let needed = if end.0 == MAIN_FILE { &dependencies.pieces[..1] } else { &dependencies.pieces };
        if !needed.iter().all(|piece| text.is_before(piece.start(), end)) {
            return Err(about_text("needs code that is defined after the place of a fused kernel"));
        }
        let builds = Builds::of(source.program, &dependencies, Side::Device, end)
            .map_err(|what| refusal(Cause::Configuration, format!("`{name}` depends on {what}")))?;
        Ok(Self {
            id,
            kernel: kernel_id,
            name: name.clone(),
            parameters,
            typed,
            launch,
            definition,
            dependencies,
            builds,
        })
    }
}

impl Member {
    pub fn analyse(
        source: Source<'_>,
        written: Written,
        site: Site,
        block_node: NodeId,
        flows: &[Flow],
    ) -> Result<Self, Refusal> {
        let (program, launch, kernel) =
            (source.program, &source.module[written.id], &source.module[written.kernel]);
        let not_understood = |what: &str| {
            refusal(Cause::NotUnderstood, format!("`{}` {what}", kernel.name)).about(kernel.name.clone())
        };
        let flow = flows.iter().find(|flow| Some(&flow.symbol) == kernel.symbol.as_ref());
        let flow =
            flow.filter(|flow| [site.arguments.len(), written.parameters.len()] == [flow.parameters; 2]);
        let flow = flow.ok_or_else(|| not_understood("did not compile, or has a pack of parameters"))?;
        if flow.launches_kernels() {
            return Err(not_understood("launches other kernels"));
        }
        let threads = u32::try_from(site.block.offset).ok().filter(|_| site.block.root.is_none());
        let block = launch.block.value.or(threads.map(|threads| [threads, 1, 1]));
        let is_one_block = launch.grid.value == Some([1; 3]);
        let behaviour = device::analyse(flow, &Call { arguments: &site.arguments, block, is_one_block })
            .map_err(not_understood)?;
        let mut variables = behaviour.variables.keys().map(|symbol| demangled(symbol));
        if let Some(name) = variables.find(|name| name.contains(['<', '(', '.'])) {
            return Err(not_understood(&format!("uses `{name}`, which the host cannot name")));
        }
        if let Some(name) = addressed_constant(source, &written.dependencies) {
            return Err(not_understood(&format!(
                "reads `{name}`, which a kernel could change through its address"
            )));
        }
        let is_out_of_reach = |name| is_named_beyond_body(source, &written.dependencies, name);
        let LaunchQueries { grid_size, block_size, block_index } = flow.asked_by_callees;
        let asked_indirectly = LaunchQueries {
            grid_size: grid_size || is_out_of_reach("gridDim"),
            block_size: block_size || is_out_of_reach("blockDim"),
            block_index: block_index || is_out_of_reach("blockIdx"),
        };
        let needs_starts = behaviour.accesses.iter().any(|access| access.bytes.is_none());
        let arguments =
            launch.node.filter(|_| needs_starts).map_or(&[][..], |node| source.syntax.arguments(node));
        let starts = arguments
            .iter()
            .zip(&site.arguments)
            .filter(|&(&argument, _)| program.starts_its_buffer(argument));
        let starts = starts.map(|(_, &value)| value).collect();
        let bound = || program.bound(&program.family(written.kernel)?, launch.node.as_slice()).ok();
        let most_threads = block.is_none().then(bound).flatten().map(|bound| bound.threads);
        let rounding = Rounding::of(flow, &site.arguments);
        Ok(Self {
            written,
            site,
            block_node,
            block,
            most_threads,
            is_one_block,
            behaviour,
            rounding,
            asked_indirectly,
            starts,
        })
    }

    pub fn name(&self) -> &str {
        &self.written.name
    }
}

/// Whether a built-in variable is named where no parameter of the body can hide it: with `::`, or in another
/// declaration, such as a default argument or a member's initialiser.
fn is_named_beyond_body(source: Source<'_>, dependencies: &Dependencies, name: &str) -> bool {
    let is_qualified = |piece: &Span| {
        let code = source.text.bytes(piece);
        let tokens: Vec<_> =
            Lexer::new(code).filter(|token| !token.is_trivia()).map(|token| &code[token.range()]).collect();
        tokens.windows(2).any(|pair| pair == [b"::", name.as_bytes()])
    };
    let mut declarations =
        dependencies.declarations.iter().filter_map(|&node| source.syntax[node].span.as_ref());
    declarations.any(|span| source.text.tokens(span).any(|word| word == name))
        || dependencies.pieces.iter().any(is_qualified)
}

/// A kernel hands its parameters on to its body, which must not run such code on the device.
pub fn runs_code_when_copied(source: Source<'_>, value: NodeId) -> bool {
    let syntax = source.syntax;
    let Some(record) = record_of(syntax, value) else { return false };
    syntax[record].children.iter().any(|&part| match syntax[part].kind {
        Kind::Field => runs_code_when_copied(source, part),
        Kind::Function if syntax.body(part).is_some() => {
            let takes_own_type = |parameter: &NodeId| {
                let ty = syntax.type_of(*parameter);
                matches!(ty.kind, TypeKind::Reference(_)) && ty.name.contains(&syntax.type_of(record).name)
            };
            syntax.name(part).starts_with('~')
                || syntax.name(part) == syntax.name(record)
                    && source.program.parameters(part).first().is_some_and(takes_own_type)
        }
        _ => false,
    })
}

/// A `__constant__` variable whose address the host may ask for. It is constant only during a kernel.
fn addressed_constant<'a>(source: Source<'a>, dependencies: &Dependencies) -> Option<&'a str> {
    let syntax = source.syntax;
    // A function that the host hands it to may be in another file.
    let is_handed_on = |node: NodeId| {
        let is_on_host =
            |function: NodeId| syntax[function].declaration.is_some_and(|id| syntax[id].space == Space::Host);
        let user = syntax
            .ancestors(node)
            .find(|&outer| matches!(syntax[outer].kind, Kind::Call { .. } | Kind::SizeOf));
        let only_copies =
            |user: NodeId| syntax[user].kind == Kind::SizeOf || syntax.name(user).starts_with("hipMemcpy");
        source.program.outermost_function(node).is_none_or(is_on_host) && !user.is_some_and(only_copies)
    };
    let mut variables = dependencies.declarations.iter().filter_map(|&node| syntax[node].declaration);
    let found = variables.find(|&variable| {
        syntax[variable].space == Space::Constant
            && !syntax[syntax[variable].ty].is_const
            && (source.text.has_word("hipGetSymbolAddress") || syntax.uses(variable).any(is_handed_on))
    });
    found.map(|variable| syntax[variable].name.as_str())
}

/// Whether these types and template arguments, as clang prints them, mean the same at the top level of the file.
fn can_be_named(source: Source<'_>, names: &str) -> bool {
    const UNNAMED: [&str; 7] = ["type-parameter", "lambda", "unnamed", "anonymous struct", "$", "&", ")("];
    let syntax = source.syntax;
    let is_hidden = |word: &str| {
        let is_type = |&node: &NodeId| {
            matches!(syntax.type_of(node).kind, TypeKind::Record { .. } | TypeKind::Enum)
                && matches!(syntax[node].kind, Kind::Record | Kind::OtherDeclaration)
        };
        let hides = |outer: NodeId| match syntax[outer].kind {
            Kind::Record => syntax[outer].span.as_ref().is_none_or(|span| {
                source.text.tokens(span).any(|token| matches!(token, "class" | "private" | "protected"))
            }),
            Kind::Function => source.program.outer_named(word).is_empty(),
            _ => false,
        };
        let declaring = source.program.named(word).iter().flat_map(|&named| source.program.declaring(named));
        declaring.copied().filter(is_type).flat_map(|node| syntax.ancestors(node)).any(hides)
    };
    !UNNAMED.iter().any(|mark| names.contains(mark))
        && !words_in(names.as_bytes()).filter(|word| source.text.has_word(word)).any(is_hidden)
}
