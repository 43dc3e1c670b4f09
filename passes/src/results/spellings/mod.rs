//! Keeps the text that a macro makes a string of, where the port has edited it.
//!
//! ```text
//! #define SHOW(x) printf(#x " is %d", x)      #define SHOW(x) WP_SPELLED_SHOW(#x, x)
//!                                             #define WP_SPELLED_SHOW(wp_x, x) printf(wp_x " is %d", x)
//! SHOW(warpSize);                             WP_SPELLED_SHOW("warpSize", WP_WARP_SIZE);
//! ```
//!
//! An X-macro's uses cannot name one definition. They become `WP_SPELLED(X, ("warpSize"), WP_WARP_SIZE)`, which asks the
//! definition that is in force.
//!
//! A macro that reports a failure is left alone, since its message is about the port.

mod expansions;

use super::Fixed;
use super::token::Token;
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::Program;
use waveport_facts::text::{Definition, is_word, nesting};
use waveport_ir::{FileId, Repair, Span};
use waveport_port::{Lexer, TokenKind, line_end};

/// Gives what the user wrote where the port has a span.
pub type Originals<'a> = &'a dyn Fn(&Span) -> Vec<u8>;

const HEADER: &str = "waveport/spellings.h";

/// One definition of a macro with brackets.
struct Macro<'p> {
    program: &'p Program<'p>,
    name: &'p str,
    definition: &'p Definition<'p>,
    /// The rest of the arguments count as one more, `__VA_ARGS__`.
    parameters: Vec<&'p str>,
    uses: Vec<Use<'p>>,
    /// The parameters that it makes strings of, by itself or through other macros.
    spelled: BTreeSet<usize>,
    /// Whether its uses may mean another definition too. They then pass a string for every argument.
    is_shared: bool,
    /// Whether a second macro between it and its uses would change what their arguments mean.
    is_rigid: bool,
}

/// All that the port changes, by the lexer or by the other fixes.
struct Edits<'a> {
    program: &'a Program<'a>,
    originals: Originals<'a>,
    repairs: &'a [(FileId, Repair)],
}

impl Edits<'_> {
    fn touch(&self, span: &Span) -> bool {
        let is_inside = |(file, repair): &(FileId, Repair)| {
            *file == span.file
                && span.range.start <= repair.range().start
                && repair.range().end <= span.range.end
        };
        (self.originals)(span) != self.program.text.bytes(span) || self.repairs.iter().any(is_inside)
    }
}

struct Use<'p> {
    name: Token<'p>,
    arguments: Vec<Vec<Token<'p>>>,
}

/// This runs after the other fixes, whose repairs count as edits.
pub fn keep(program: &Program<'_>, originals: Originals<'_>, fixed: &mut Fixed) {
    let macros = spelling_macros(program);
    let edits = Edits { program, originals, repairs: &fixed.repairs };
    let is_edited = |tokens: &[Token<'_>]| span_of(tokens).is_some_and(|span| edits.touch(&span));
    // A macro that gets its text as a parameter has to hand it on, and one that hands on an edited text has to get it.
    let (mut split, mut rewritten) = (BTreeSet::new(), BTreeMap::new());
    loop {
        let before = (split.len(), rewritten.len());
        for (index, site) in sites(&macros).filter(|&(index, _)| !macros[index].is_rigid) {
            let mut spelled = macros[index].spelled.iter().filter_map(|&index| site.arguments.get(index));
            let has_parameter = spelled.clone().flatten().any(|token| token.is_parameter());
            let around = macros.iter().position(|outer| outer.holds(site.name)).filter(|_| has_parameter);
            let differs =
                around.is_some_and(|outer| split.contains(&outer)) || spelled.any(|tokens| is_edited(tokens));
            if differs && around.map_or(!has_parameter, |outer| !macros[outer].is_rigid) {
                split.extend(around.into_iter().chain([index]));
                rewritten.insert((site.name.file, site.name.start()), (&macros[index], site));
            }
        }
        if (split.len(), rewritten.len()) == before {
            break;
        }
    }
    let definitions = split.into_iter().flat_map(|index| macros[index].split());
    let uses = rewritten.into_values().flat_map(|(used, site)| used.pass_texts(site, originals));
    let expanded = expansions::keep(program, &macros, &edits);
    let repairs: Vec<_> = definitions.chain(uses).chain(expanded.repairs).collect();
    fixed.repairs.extend(repairs);
    fixed.problems.extend(expanded.problems);
}

/// Each use, with the index of a definition that it may mean.
fn sites<'m, 'p>(macros: &'m [Macro<'p>]) -> impl Iterator<Item = (usize, &'m Use<'p>)> {
    macros.iter().enumerate().flat_map(|(index, used)| used.uses.iter().map(move |site| (index, site)))
}

fn spelling_macros<'p>(program: &'p Program<'p>) -> Vec<Macro<'p>> {
    let text = &program.text;
    let makes_string = |&name: &&str| text.defines(name).any(|definition| definition.body.contains(&"#"));
    let direct: Vec<_> = text.macro_names().filter(makes_string).collect();
    let names: BTreeSet<_> =
        direct.iter().flat_map(|name| text.macros_yielding(name)).chain(direct.clone()).collect();
    let read = |name| text.defines(name).filter_map(move |definition| Macro::read(program, name, definition));
    let mut macros: Vec<_> = names.into_iter().flat_map(read).collect();
    loop {
        for shared in macros.iter_mut().filter(|it| it.is_shared && !it.spelled.is_empty()) {
            shared.spelled.extend(0..shared.parameters.len());
        }
        let mut handed_on = Vec::new();
        for (inner, site) in sites(&macros) {
            let Some(place) = macros.iter().position(|outer| outer.holds(site.name)) else { continue };
            let outer = &macros[place];
            let tokens =
                macros[inner].spelled.iter().filter_map(|&index| site.arguments.get(index)).flatten();
            let indices =
                tokens.filter_map(|token| outer.parameters.iter().position(|&name| name == token.word()));
            // An argument is expanded before it is handed on.
            let is_rigid = macros[inner].is_rigid || outer.arguments().any(|token| token.is_macro());
            let is_news = |index: &usize| !outer.spelled.contains(index) || is_rigid && !outer.is_rigid;
            handed_on.extend(indices.filter(is_news).map(|index| (place, index, is_rigid)));
        }
        if handed_on.is_empty() {
            return macros;
        }
        for (place, index, is_rigid) in handed_on {
            macros[place].spelled.insert(index);
            macros[place].is_rigid |= is_rigid;
        }
    }
}

/// The parameters in other macros' bodies that a mention of a macro becomes, if it is a whole argument.
fn stand_ins<'p>(mention: Token<'p>) -> Vec<Token<'p>> {
    let is_whole =
        matches!(mention.previous().word(), "(" | ",") && matches!(mention.next().word(), ")" | ",");
    let Some((open, position)) = is_whole.then(|| mention.enclosing()).flatten() else { return Vec::new() };
    let in_definition = |list: &'p Definition<'p>| {
        let parameter = list.parameters.as_ref().and_then(|all| all.get(position));
        Token::in_body(mention.program, list).onwards().filter(move |token| Some(&token.word()) == parameter)
    };
    mention.program.text.defines(open.previous().word()).flat_map(in_definition).collect()
}

/// Whether a macro's string says where the program has failed. It then describes the port, which is the program that ran.
fn reports_failure(body: &[&str]) -> bool {
    let mut before_string = body.iter().take_while(|&&word| word != "#");
    let is_conditional = body.contains(&"#") && before_string.any(|word| matches!(*word, "if" | "?"));
    let is_about_failure = |word: &&str| {
        matches!(*word, "stderr" | "cerr" | "exit" | "abort" | "throw" | "assert" | "__trap" | "hipSuccess")
            || word.ends_with("_SUCCESS")
    };
    body.iter().any(|word| matches!(*word, "__FILE__" | "__LINE__"))
        || is_conditional && body.iter().any(is_about_failure)
}

impl<'p> Macro<'p> {
    fn read(program: &'p Program<'p>, name: &'p str, definition: &'p Definition<'p>) -> Option<Self> {
        let text = &program.text;
        let (mut parameters, body) = (definition.parameters.clone()?, &definition.body);
        let head = Lexer::new(text.bytes(&definition.span))
            .map(|token| &text.bytes(&definition.span)[token.range()]);
        let head: Vec<_> =
            head.take_while(|&word| word != b")").filter(|word| !word.trim_ascii().is_empty()).collect();
        let takes_rest = head.last() == Some(&&b"..."[..]);
        let is_variadic = matches!(head[..], [.., b"," | b"(", b"..."]);
        parameters.extend(is_variadic.then_some("__VA_ARGS__"));
        // These take nothing but a literal of their own.
        let needs_literal = body.iter().any(|word| matches!(*word, "_Pragma" | "asm" | "__asm__" | "__asm"));
        if reports_failure(body) || needs_literal {
            return None;
        }

        let in_code = text
            .mentions(name)
            .iter()
            .map(|&(file, index)| Token::in_code(program, file, text.start(file, index)));
        let bodies = text.macros_yielding(name).into_iter().flat_map(|outer| text.defines(outer));
        let in_bodies = bodies
            .flat_map(|outer| Token::in_body(program, outer).onwards())
            .filter(|token| token.word() == name);
        let mut mentions: Vec<_> = in_code.chain(in_bodies).collect();
        let (named, mut seen) = (mentions.len(), BTreeSet::new());
        for next in 0.. {
            let Some(&mention) = mentions.get(next) else { break };
            mentions.extend(stand_ins(mention).into_iter().filter(|it| seen.insert((it.file, it.start()))));
        }
        let is_shared = if takes_rest {
            text.defines(name).count() > 1
        } else {
            text.definitions(name).len() > 1 || mentions.len() > named
        };
        mentions.truncate(if is_shared { usize::MAX } else { named });
        let most = if is_shared { usize::MAX } else { parameters.len() };
        let uses = mentions.into_iter().filter_map(|name| Use::read(name, most));
        let uses: Vec<_> =
            uses.filter(|site| !is_shared || site.arguments.len() == parameters.len()).collect();
        let (spelled, is_rigid) = (BTreeSet::new(), takes_rest && !is_variadic);
        let mut read = Self { program, name, definition, parameters, uses, spelled, is_shared, is_rigid };
        read.spelled = (0..read.parameters.len()).filter(|&index| read.stringifies(index)).collect();
        // A macro in an argument would be expanded at another time than now, and perhaps into several arguments.
        let pastes = text.defines(name).any(|it| it.body.contains(&"##"));
        let has_comma = |token: Token<'_>| {
            text.defines(token.word()).any(|it| it.parameters.is_none() && it.body.contains(&","))
        };
        let is_early = read.arguments().any(|token| token.is_macro() && (pastes || has_comma(token)));
        Some(Self { is_rigid: is_rigid || is_early, ..read })
    }

    /// The tokens of all its uses' arguments.
    fn arguments(&self) -> impl Iterator<Item = Token<'p>> {
        self.uses.iter().flat_map(|site| site.arguments.iter().flatten().copied())
    }

    fn body(&self) -> impl Iterator<Item = Token<'p>> {
        Token::in_body(self.program, self.definition).onwards()
    }

    /// Whether its own body applies `#` to a parameter.
    fn stringifies(&self, index: usize) -> bool {
        self.definition.body.windows(2).any(|pair| pair == ["#", self.parameters[index]])
    }

    fn holds(&self, token: Token<'_>) -> bool {
        token.definition.is_some_and(|definition| definition.place() == self.definition.place())
    }

    /// Makes the definition that of a second macro, which takes the strings as arguments, and has the first call it.
    fn split(&self) -> Vec<(FileId, Repair)> {
        let program = self.program;
        let (Span { file, range }, name) = (&self.definition.span, self.name);
        let spelled = || self.spelled.iter().map(|&index| self.parameters[index]);
        let strings: String = spelled().map(|parameter| format!("#{parameter}, ")).collect();
        let (passed, newline) = (self.parameters.join(", "), line_end(&program.module[*file].text));
        let head = passed.replace("__VA_ARGS__", "...");
        let mark = if self.is_shared {
            format!("#define WP_SPELLS_{name} WP_TAKES_STRINGS{newline}")
        } else {
            String::new()
        };
        let first =
            format!("({head}) WP_SPELLED_{name}({strings}{passed}){newline}{mark}#define WP_SPELLED_{name}");
        let texts: String = spelled().map(|parameter| format!("{}, ", text_name(parameter))).collect();
        let signs = self.body().filter(|token| token.word() == "#");
        let replaced = signs.map(|sign| {
            let gap = if sign.previous().end() == sign.start() && is_word(sign.previous().word()) {
                " "
            } else {
                ""
            };
            Repair::replace(
                sign.start()..sign.next().end(),
                format!("{gap}{}", text_name(sign.next().word())),
            )
        });
        let repairs = [Repair::insert(range.start, first), Repair::insert(range.start + 1, texts)];
        let ends =
            program.text.definitions(name).iter().filter(|it| it.is_undef && self.is_shared).map(|undef| {
                let Span { file, range } = &undef.span;
                let newline = line_end(&program.module[*file].text);
                let lines = format!("{newline}#undef WP_SPELLS_{name}{newline}#undef WP_SPELLED_{name}");
                (*file, Repair::insert(range.start, lines))
            });
        repairs.into_iter().chain(replaced).map(|repair| (*file, repair)).chain(ends).collect()
    }

    fn pass_texts(&self, site: &Use<'_>, originals: Originals<'_>) -> [(FileId, Repair); 2] {
        let text = |&index: &usize| literals(site.arguments.get(index).map_or(&[], Vec::as_slice), originals);
        let (name, open) = (site.name, site.name.next());
        let texts = self.spelled.iter().map(text).collect::<Vec<_>>().join(", ");
        let (whole_name, bracket) = (name.start()..name.end(), open.start()..open.end());
        if self.is_shared {
            [
                Repair::wrap(whole_name, "WP_SPELLED(", "").needing(HEADER),
                Repair::replace(bracket, format!(", ({texts}), ")),
            ]
        } else {
            [
                Repair::replace(whole_name, format!("WP_SPELLED_{}", self.name)),
                Repair::replace(bracket, format!("({texts}, ")),
            ]
        }
        .map(|repair| (name.file, repair))
    }
}

impl<'p> Use<'p> {
    /// The last of `most` arguments takes all that are left.
    fn read(name: Token<'p>, most: usize) -> Option<Self> {
        let close = Some(name.next()).filter(|open| open.word() == "(")?.closing()?.start();
        let (mut arguments, mut depth) = (vec![Vec::new()], 0);
        for token in name.ahead(2).onwards().take_while(|token| token.start() < close) {
            depth += if matches!(token.word(), "(" | ")") { nesting(token.word()) } else { 0 };
            if depth == 0 && token.word() == "," && arguments.len() < most {
                arguments.push(Vec::new());
            } else {
                arguments.last_mut()?.push(token);
            }
        }
        Some(Self { name, arguments })
    }
}

fn text_name(parameter: &str) -> String {
    if parameter == "__VA_ARGS__" { "wp_rest".to_owned() } else { format!("wp_{parameter}_text") }
}

fn span_of(tokens: &[Token<'_>]) -> Option<Span> {
    Some(Span { file: tokens.first()?.file, range: tokens.first()?.start()..tokens.last()?.end() })
}

/// The strings that together spell an argument as the user wrote it.
fn literals(argument: &[Token<'_>], originals: Originals<'_>) -> String {
    let mut pieces = Vec::new();
    for run in argument.chunk_by(|first, second| !first.is_parameter() && !second.is_parameter()) {
        if !pieces.is_empty() && run[0].previous().end() != run[0].start() {
            pieces.push("\" \"".to_owned());
        }
        pieces.push(match span_of(run).filter(|_| !run[0].is_parameter()) {
            Some(span) => quoted(&originals(&span)),
            None => text_name(run[0].word()),
        });
    }
    if pieces.is_empty() { quoted(b"") } else { pieces.join(" ") }
}

/// What `#` makes of some code.
fn quoted(code: &[u8]) -> String {
    let mut text = String::new();
    for token in Lexer::new(code) {
        let word = String::from_utf8_lossy(&code[token.range()]);
        match token.kind {
            TokenKind::Space | TokenKind::Newline | TokenKind::Comment if text.ends_with(' ') => {}
            TokenKind::Space | TokenKind::Newline | TokenKind::Comment => text.push(' '),
            _ => text += &word.replace('\\', "\\\\").replace('"', "\\\""),
        }
    }
    format!("\"{text}\"")
}
