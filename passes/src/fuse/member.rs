//! What a launch and its kernel need in order to be a member of any group, and where their parts are written.

use super::source::Source;
use super::{OWN, Refusal, own_span, refusal};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use waveport_facts::Program;
use waveport_facts::device::{self, Behaviour, Call};
use waveport_facts::host;
use waveport_facts::text::{Dependencies, Side, words_in};
use waveport_ir::flow::{Flow, LaunchQueries};
use waveport_ir::syntax::{Kind, NodeId, Origin, Space, TypeKind};
use waveport_ir::{Cause, Kernel, LaunchId, Span};
use waveport_port::Lexer;

/// What `wp_launch` has room for, less the padding.
const MOST_ARGUMENTS: usize = 64;
const MOST_ARGUMENT_BYTES: u64 = 768;

/// The parts of a launch, in the unit's own file.
pub struct LaunchText {
    /// From its start to the bracket before its arguments.
    pub head: Range<usize>,
    /// The kernel's template arguments, as far as they are given.
    pub template_arguments: Range<usize>,
    /// What stands between the chevrons.
    pub configuration: Range<usize>,
    pub has_arguments: bool,
    /// After its semicolon.
    pub end: usize,
    /// Where, at the top level of the file, everything that it uses has been declared.
    pub definitions_place: usize,
}

/// The parts of a kernel's definition.
pub struct KernelText {
    pub namespaces: Vec<String>,
    pub name: String,
    /// `template <...>`, or empty.
    pub header: Span,
    pub template_parameters: Vec<String>,
    pub parameters: Span,
    pub body: Span,
    /// Where a copy sees the same names, in the unit's own file. For a header's kernel that is outside its namespaces.
    pub copy_place: usize,
    /// Whether its launch deduces or adds something, so that a function with its signature has to take the arguments.
    pub needs_signature: bool,
}

pub struct Written<'a> {
    pub id: LaunchId,
    pub kernel: &'a Kernel,
    pub parameters: Vec<NodeId>,
    /// For each parameter, a node of its type. That is the argument, where clang has not instantiated the template.
    pub typed: Vec<NodeId>,
    pub launch: LaunchText,
    pub definition: KernelText,
    pub reach: Dependencies,
    /// The macros that must have the values under which it was analysed.
    pub settings: BTreeMap<String, String>,
}

pub struct Member<'a> {
    pub written: &'a Written<'a>,
    pub site: &'a host::Site,
    pub block: Option<[u32; 3]>,
    pub is_one_block: bool,
    pub behaviour: Behaviour,
    /// What a parameter of the same name could not stand in for.
    pub asked_indirectly: LaunchQueries,
    /// The values that are known to be the start of an allocation. Empty unless an index is not understood.
    pub starts: BTreeSet<usize>,
}

impl<'a> Written<'a> {
    pub fn read(source: &Source<'a>, id: LaunchId) -> Result<Self, Refusal> {
        let (module, syntax) = (source.module, &source.module.syntax);
        let unknown =
            || refusal(Cause::NotUnderstood, "one of them launches through a pointer, or a library's kernel");
        let kernel = &module[module[id].kernel.ok_or_else(unknown)?];
        let name = &kernel.name;
        let about_text = |what: &str| refusal(Cause::Text, format!("`{name}` {what}"));
        if !kernel.is_defined || kernel.symbol.is_none() {
            return Err(refusal(Cause::NotUnderstood, format!("the code of `{name}` is not in this file")));
        }
        let launch = launch_text(source, id).ok_or_else(|| about_text("is launched by a macro"))?;
        let definition = kernel_text(source, id, kernel).map_err(about_text)?;
        let parameters = host::parameters(source.program, id);
        let typed = |(index, &parameter): (usize, &NodeId)| {
            let argument = module[id].node.and_then(|it| syntax.arguments(it).get(index).copied());
            let is_pattern = kernel.declaration.is_some_and(|it| syntax[it].definition.is_none());
            argument.filter(|_| is_pattern).unwrap_or(parameter)
        };
        let typed: Vec<_> = parameters.iter().enumerate().map(typed).collect();
        let bytes = typed.iter().map(|&it| syntax.type_of(it).bytes.unwrap_or(8).next_multiple_of(8));
        if parameters.len() > MOST_ARGUMENTS || bytes.sum::<u64>() > MOST_ARGUMENT_BYTES {
            return Err(refusal(
                Cause::Limit,
                format!("the arguments of `{name}` are too large to hold back"),
            ));
        }
        let is_frozen = |span: &waveport_ir::Span| {
            module[span.file].frozen.iter().any(|it| it.start < span.range.end && span.range.start < it.end)
        };
        if is_frozen(&kernel.span) || is_frozen(&module[id].span) {
            return Err(about_text("is marked to be left as it is"));
        }
        let types: Vec<_> = typed.iter().map(|&it| syntax.type_of(it).name.as_str()).collect();
        let names = format!("{} {}", &name[name.find('<').unwrap_or(name.len())..], types.join(" "));
        if !can_be_named(source, &names) {
            return Err(about_text(
                "has an argument whose type cannot be named outside its function or class",
            ));
        }

        let code = vec![definition.header.clone(), definition.parameters.clone(), definition.body.clone()];
        let reach = Dependencies::of(source.program, Side::Device, code, &names);
        let end = (OWN, launch.definitions_place);
        let is_in_every_build = source.text.is_read_with((OWN, definition.copy_place), end)
            && (definition.body.file == OWN || source.text.branch_around(definition.body.start()).is_none());
        let settings = match is_in_every_build && definition.copy_place <= launch.definitions_place {
            true => reach.settings(source.program, Side::Device, end),
            false => Err("an `#if` around it".to_owned()),
        };
        let settings =
            settings.map_err(|what| refusal(Cause::Configuration, format!("`{name}` depends on {what}")))?;
        Ok(Self { id, kernel, parameters, typed, launch, definition, reach, settings })
    }
}

impl<'a> Member<'a> {
    pub fn analyse(
        source: &Source<'_>,
        program: &Program<'_>,
        written: &'a Written<'a>,
        site: &'a host::Site,
        flows: &[Flow],
    ) -> Result<Self, Refusal> {
        let (launch, kernel) = (&source.module[written.id], written.kernel);
        let not_understood = |what: &str| {
            refusal(Cause::NotUnderstood, format!("`{}` {what}", kernel.name)).about(kernel.name.clone())
        };
        let flow = flows.iter().find(|it| Some(&it.symbol) == kernel.symbol.as_ref());
        let flow = flow
            .filter(|it| it.parameters == site.arguments.len() && it.parameters == written.parameters.len());
        let flow = flow.ok_or_else(|| not_understood("did not compile, or has a pack of parameters"))?;
        let threads = u32::try_from(site.block.offset).ok().filter(|_| site.block.root.is_none());
        let block = launch.block.value.or(threads.map(|it| [it, 1, 1]));
        let is_one_block = launch.grid.value == Some([1; 3]);
        let behaviour = device::analyse(flow, &Call { arguments: &site.arguments, block, is_one_block })
            .map_err(not_understood)?;
        if let Some(symbol) =
            behaviour.variables.keys().find(|it| waveport_ir::demangled(it).contains(['<', '(', '.']))
        {
            return Err(not_understood(&format!(
                "uses `{}`, which the host cannot name",
                waveport_ir::demangled(symbol)
            )));
        }
        if let Some(name) = addressed_constant(source, &written.reach) {
            return Err(not_understood(&format!(
                "reads `{name}`, which a kernel could change through its address"
            )));
        }
        // A default argument or a member's initialiser is compiled into the kernel, but written outside it.
        let is_out_of_reach = |name: &str| {
            let mut declarations =
                written.reach.declarations.iter().filter_map(|&node| program.syntax[node].span.as_ref());
            let is_qualified = |piece: &Span| {
                let code = source.text.bytes(piece);
                let tokens: Vec<_> = Lexer::new(code)
                    .filter(|token| !token.is_trivia())
                    .map(|token| &code[token.range()])
                    .collect();
                tokens.windows(2).any(|pair| pair == [b"::", name.as_bytes()])
            };
            declarations.any(|span| source.text.tokens(span).any(|word| word == name))
                || written.reach.pieces.iter().any(is_qualified)
        };
        let LaunchQueries { grid_size, block_size, block_index } = flow.asked_by_callees;
        let asked_indirectly = LaunchQueries {
            grid_size: grid_size || is_out_of_reach("gridDim"),
            block_size: block_size || is_out_of_reach("blockDim"),
            block_index: block_index || is_out_of_reach("blockIdx"),
        };
        let needs_starts = behaviour.accesses.iter().any(|it| it.bytes.is_none());
        let arguments =
            launch.node.filter(|_| needs_starts).map_or(&[][..], |it| program.syntax.arguments(it));
        let starts = arguments.iter().zip(&site.arguments).filter(|it| program.starts_its_buffer(*it.0));
        let starts = starts.map(|it| *it.1).collect();
        Ok(Self { written, site, block, is_one_block, behaviour, asked_indirectly, starts })
    }

    pub fn name(&self) -> &'a str {
        &self.written.kernel.name
    }
}

/// A `__constant__` variable whose address the host may ask for. It is constant only during a kernel.
fn addressed_constant<'a>(source: &Source<'a>, reach: &Dependencies) -> Option<&'a str> {
    let syntax = &source.module.syntax;
    // A function that the host hands it to may be in another file.
    let is_handed_on = |node: NodeId| {
        let is_on_host =
            |it: NodeId| syntax[it].declaration.is_some_and(|it| syntax[it].space == Space::Host);
        let user =
            syntax.ancestors(node).find(|&it| matches!(syntax[it].kind, Kind::Call { .. } | Kind::SizeOf));
        let only_copies =
            |it: NodeId| syntax[it].kind == Kind::SizeOf || syntax.name(it).starts_with("hipMemcpy");
        let function = syntax.ancestors(node).filter(|&it| syntax[it].kind == Kind::Function).last();
        function.is_none_or(is_on_host) && !user.is_some_and(only_copies)
    };
    let is_addressed = |it| source.text.has_word("hipGetSymbolAddress") || syntax.uses(it).any(is_handed_on);
    let mut variables = reach.declarations.iter().filter_map(|&it| syntax[it].declaration);
    let found = variables.find(|&it| {
        syntax[it].space == Space::Constant && !syntax[syntax[it].ty].is_const && is_addressed(it)
    });
    found.map(|it| syntax[it].name.as_str())
}

/// The spans of all that stands at the top level of the files.
pub fn roots<'a>(source: &Source<'a>) -> impl Iterator<Item = &'a Span> {
    source
        .module
        .syntax
        .nodes
        .iter()
        .filter(|node| node.parent.is_none())
        .filter_map(|node| node.span.as_ref())
}

fn launch_text(source: &Source<'_>, id: LaunchId) -> Option<LaunchText> {
    let (module, syntax, text) = (source.module, &source.module.syntax, source.text);
    let (node, span) = (module[id].node?, &module[id].span);
    let (tokens, start) = (text.tokens_in(span), |index| text.start(OWN, index));
    let open = text.partner(OWN, tokens.end.checked_sub(1)?)?;
    let is_triple = |first: usize, sign: &str| (first..first + 3).all(|it| text.token(OWN, it) == sign);
    let chevrons = tokens.clone().find(|&it| is_triple(it, "<"))?;
    let head = span.range.start..start(open);
    let is_plain = syntax[node].origin == Origin::Plain
        && chevrons + 6 < open
        && is_triple(open - 3, ">")
        && text.directives_in(&own_span(head.clone())).next().is_none();
    let arguments = (tokens.start..chevrons).find(|&it| text.token(OWN, it) == "<").unwrap_or(chevrons);
    let function = roots(source).find(|root| root.contains(span))?;
    let is_ended = text.token(OWN, tokens.end) == ";"
        && !source.program.has_branches(&own_span(span.range.end..start(tokens.end)));
    (is_plain && is_ended).then(|| LaunchText {
        head,
        template_arguments: start(arguments)..start(chevrons),
        configuration: start(chevrons + 3)..text.end(OWN, open - 4),
        has_arguments: open + 2 < tokens.end,
        end: text.end(OWN, tokens.end),
        definitions_place: text
            .branch_around(function.start())
            .map_or(usize::MAX, |branch| branch.end)
            .min(module[OWN].text.len()),
    })
}

/// Or else why it cannot be copied, in words that follow its name.
fn kernel_text(source: &Source<'_>, id: LaunchId, kernel: &Kernel) -> Result<KernelText, &'static str> {
    const BY_MACRO: &str = "is defined by a macro";
    let (module, syntax) = (source.module, &source.module.syntax);
    let declaration = kernel.declaration.ok_or(BY_MACRO)?;
    let pattern = syntax[declaration].template.unwrap_or(declaration);
    let node = syntax[pattern].definition.ok_or(BY_MACRO)?;
    let name = syntax.name(node);
    let body = syntax
        .body(node)
        .filter(|&it| syntax[it].origin == Origin::Plain)
        .and_then(|it| syntax[it].span.clone());
    let (whole, body) = syntax[node].span.as_ref().zip(body).ok_or(BY_MACRO)?;
    let (text, file, name_span) = (source.text, whole.file, &kernel.name_span);
    if !whole.contains(name_span) {
        return Err("is a specialisation of its template");
    }
    let open = text.tokens_in(name_span).end;
    let close =
        text.partner(file, open).filter(|&it| it > open && !name_span.range.is_empty()).ok_or(BY_MACRO)?;
    if !text.bytes(&body).ends_with(b"}") || text.token(file, open.wrapping_sub(2)) == "::" {
        return Err("is defined by a macro, or outside its namespace");
    }

    let namesakes = source.program.outer_named(name).iter().copied();
    let namesakes: Vec<_> =
        namesakes.filter(|&it| namespaces(source, it) == namespaces(source, node)).collect();
    let is_same = |it: NodeId| {
        syntax[it].declaration.is_some_and(|it| it == pattern || syntax[it].template == Some(pattern))
    };
    if !namesakes.iter().all(|&it| is_same(it))
        || syntax[node].parent.is_some_and(|it| syntax[it].kind != Kind::Namespace)
    {
        return Err("is overloaded, or a member of a class");
    }

    let parts = |kind: Kind| syntax[node].children.iter().copied().filter(move |&it| syntax[it].kind == kind);
    let header_end = match parts(Kind::TemplateParameter).next_back().and_then(|it| syntax[it].span.as_ref())
    {
        Some(last) => {
            let after = text.tokens_in(last).end;
            let is_plain = text.token(file, after) == ">" && text.bytes(whole).starts_with(b"template");
            is_plain.then(|| text.end(file, after)).ok_or(BY_MACRO)?
        }
        None => whole.range.start,
    };
    let header = Span { file, range: whole.range.start..header_end };
    let copy_place = if file == OWN {
        line_end_after(source, whole.range.end)
    } else {
        place_after_include(source, whole)?
    };
    let parameters = Span { file, range: text.end(file, open)..text.start(file, close) };
    let written = module[id].arguments.iter().filter(|it| !it.text.is_empty()).count();
    let needs_signature = kernel.is_templated || written < kernel.parameters.len();
    if needs_signature {
        let has_default = |&it: &NodeId| {
            let code = syntax[it].span.as_ref().filter(|&span| span != whole).map(|span| text.bytes(span));
            code.is_some_and(|code| !code.ends_with(b"}") && code.contains(&b'='))
        };
        let has_pack =
            text.tokens(&Span { file, range: whole.range.start..body.range.start }).any(|it| it == "...");
        if has_pack
            || parts(Kind::Parameter)
                .chain(parts(Kind::TemplateParameter))
                .any(|it| syntax.name(it).is_empty())
        {
            return Err("has a pack of parameters, or one without a name");
        }
        if namesakes.iter().any(has_default) || copy_place > module[id].span.range.start {
            return Err(
                "gets its defaults or its template arguments from a declaration that is not its definition",
            );
        }
    }
    let template_parameters = parts(Kind::TemplateParameter).map(|it| syntax.name(it).to_owned()).collect();
    let (namespaces, name) = (namespaces(source, node), name.to_owned());
    Ok(KernelText {
        namespaces,
        name,
        header,
        template_parameters,
        parameters,
        body,
        copy_place,
        needs_signature,
    })
}

/// Outermost first. An unnamed one is empty, and `extern "C"` is none.
fn namespaces(source: &Source<'_>, node: NodeId) -> Vec<String> {
    let syntax = &source.module.syntax;
    let is_linkage = |it: NodeId| {
        syntax[it].span.as_ref().is_some_and(|span| source.text.bytes(span).starts_with(b"extern"))
    };
    let scopes = syntax.ancestors(node).filter(|&it| syntax[it].kind == Kind::Namespace && !is_linkage(it));
    let mut names: Vec<_> = scopes.map(|it| syntax.name(it).to_owned()).collect();
    names.reverse();
    names
}

/// Past a semicolon and a comment that end the line, if there is nothing else.
pub fn line_end_after(source: &Source<'_>, at: usize) -> usize {
    let rest = &source.module[OWN].text[at..];
    let line = &rest[..rest.iter().position(|it| b"\r\n".contains(it)).unwrap_or(rest.len())];
    let tail = line.strip_prefix(b";").unwrap_or(line).trim_ascii();
    if tail.is_empty() || tail.starts_with(b"//") && !tail.ends_with(b"\\") { at + line.len() } else { at }
}

/// The end of the line that includes a kernel's header, if the rest of that header changes the meaning of none of its words.
fn place_after_include(source: &Source<'_>, kernel: &Span) -> Result<usize, &'static str> {
    const UNREACHABLE: &str = "is in a header where a copy could not be placed beside it";
    let (syntax, text, header) = (&source.module.syntax, source.text, kernel.file);
    let includes: Vec<_> = text.includes_of(OWN, header).collect();
    let &[include] = &includes[..] else { return Err(UNREACHABLE) };
    let at = include.range.end;
    let words = Dependencies::of(source.program, Side::Device, vec![kernel.clone()], "").words;
    let is_nested = roots(source).any(|root| root.file == OWN && root.range.contains(&at));
    let comes_earlier = |other| {
        text.includes_of(other, header).next().is_some()
            && text.includes_of(OWN, other).all(|it| it.range.start < include.range.start)
    };
    let rest = Span { file: header, range: kernel.range.end..usize::MAX };
    let changes_a_word = text.directives_in(&rest).any(|directive| match directive.name {
        "define" | "undef" => directive.operands.first().is_some_and(|&name| words.contains(name)),
        name => name == "include",
    });
    let adds_an_overload = words.iter().map(|word| source.program.outer_named(word)).any(|nodes| {
        let is_new = |&it: &NodeId| {
            syntax[it].declaration.is_some_and(|it| {
                syntax[it].template.is_none() && !matches!(syntax[it].space, Space::Kernel | Space::Host)
            }) && nodes
                .iter()
                .all(|&other| other >= it || syntax[other].declaration != syntax[it].declaration)
        };
        let follows = |&&it: &&NodeId| {
            syntax[it].kind == Kind::Function
                && syntax[it].span.as_ref().is_some_and(|span| rest.contains(span))
        };
        nodes.iter().filter(follows).any(is_new)
    });
    if is_nested || text.file_ids().skip(1).any(comes_earlier) || changes_a_word || adds_an_overload {
        return Err(UNREACHABLE);
    }
    Some(line_end_after(source, at))
        .filter(|&end| text.bytes(&own_span(end..include.line_end)).trim_ascii().is_empty())
        .ok_or(UNREACHABLE)
}

/// Whether these types and template arguments, as clang prints them, mean the same at the end of the file.
fn can_be_named(source: &Source<'_>, names: &str) -> bool {
    let syntax = &source.module.syntax;
    let is_hidden = |word: &str| {
        let is_type = |&it: &NodeId| {
            syntax.name(it) == word
                && matches!(syntax.type_of(it).kind, TypeKind::Record { .. } | TypeKind::Enum)
                && matches!(syntax[it].kind, Kind::Record | Kind::OtherDeclaration)
        };
        syntax.ids().filter(is_type).flat_map(|it| syntax.ancestors(it)).any(|outer| {
            match syntax[outer].kind {
                Kind::Record => syntax[outer].span.as_ref().is_none_or(|span| {
                    source.text.tokens(span).any(|it| matches!(it, "class" | "private" | "protected"))
                }),
                Kind::Function => source.program.outer_named(word).is_empty(),
                _ => false,
            }
        })
    };
    !["type-parameter", "lambda", "unnamed", "anonymous struct", "$", "&", ")("]
        .iter()
        .any(|it| names.contains(it))
        && !words_in(names.as_bytes()).filter(|it| source.text.has_word(it)).any(is_hidden)
}
