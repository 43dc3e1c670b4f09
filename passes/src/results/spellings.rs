//! Keeps the text that a macro makes a string of, where the port has edited it.
//!
//! ```text
//! #define SHOW(x) printf(#x " is %d", x)      #define SHOW(x) WP_SPELLED_SHOW(#x, x)
//!                                             #define WP_SPELLED_SHOW(wp_x, x) printf(wp_x " is %d", x)
//! SHOW(warpSize);                             WP_SPELLED_SHOW("warpSize", WP_WARP_SIZE);
//! ```
//!
//! A macro that reports a failure is left alone, since its message is about the port.

use super::Fixed;
use super::token::Token;
use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::Program;
use waveport_facts::text::{Definition, is_word, nesting};
use waveport_ir::{FileId, Repair, Span};
use waveport_port::{Lexer, TokenKind, line_end};

/// Gives what the user wrote where the port has a span.
pub type Originals<'a> = &'a dyn Fn(&Span) -> Vec<u8>;

/// A macro with brackets and one definition.
struct Macro<'p> {
    name: &'p str,
    definition: &'p Definition<'p>,
    /// The rest of the arguments count as one more, `__VA_ARGS__`.
    parameters: Vec<&'p str>,
    uses: Vec<Use<'p>>,
    /// The parameters that it makes strings of, by itself or through other macros.
    spelled: BTreeSet<usize>,
}

struct Use<'p> {
    name: Token<'p>,
    arguments: Vec<Vec<Token<'p>>>,
}

/// This runs after the other fixes, whose repairs count as edits.
pub fn keep(program: &Program<'_>, originals: Originals<'_>, fixed: &mut Fixed) {
    let macros = spelling_macros(program);
    let is_edited = |tokens: &[Token<'_>]| {
        let Some(span) = span_of(tokens) else { return false };
        let is_inside = |(file, repair): &(FileId, Repair)| {
            *file == span.file
                && span.range.start <= repair.range().start
                && repair.range().end <= span.range.end
        };
        originals(&span) != program.text.bytes(&span) || fixed.repairs.iter().any(is_inside)
    };
    // A macro that gets its text as a parameter has to hand it on, and one that hands on an edited text has to get it.
    let (mut split, mut rewritten) = (BTreeSet::new(), BTreeMap::new());
    loop {
        let before = rewritten.len();
        for (used, site) in macros.values().flat_map(|used| used.uses.iter().map(move |site| (used, site))) {
            let mut spelled = used.spelled.iter().filter_map(|&index| site.arguments.get(index));
            let has_parameter = spelled.clone().flatten().any(|token| token.is_parameter());
            let around = macros.values().find(|outer| outer.holds(site.name)).filter(|_| has_parameter);
            let differs = around.is_some_and(|outer| split.contains(outer.name))
                || spelled.any(|tokens| is_edited(tokens));
            if differs && (around.is_some() || !has_parameter) {
                split.extend(around.into_iter().chain([used]).map(|changed| changed.name));
                rewritten.insert((site.name.file, site.name.start()), (used, site));
            }
        }
        if rewritten.len() == before {
            break;
        }
    }
    let definitions = split.into_iter().flat_map(|name| macros[name].split(program));
    let uses = rewritten.into_values().flat_map(|(used, site)| used.pass_texts(site, originals));
    let repairs: Vec<_> = definitions.chain(uses).collect();
    fixed.repairs.extend(repairs);
}

fn spelling_macros<'p>(program: &'p Program<'p>) -> BTreeMap<&'p str, Macro<'p>> {
    let text = &program.text;
    let makes_string = |&name: &&str| text.defines(name).any(|definition| definition.body.contains(&"#"));
    let direct: Vec<_> = text.macro_names().filter(makes_string).collect();
    let names: BTreeSet<_> =
        direct.iter().flat_map(|name| text.macros_yielding(name)).chain(direct.clone()).collect();
    let mut macros: BTreeMap<_, _> =
        names.into_iter().filter_map(|name| Some((name, Macro::read(program, name)?))).collect();
    loop {
        let mut handed_on = Vec::new();
        for (inner, site) in
            macros.values().flat_map(|inner| inner.uses.iter().map(move |site| (inner, site)))
        {
            let Some(outer) = macros.values().find(|outer| outer.holds(site.name)) else { continue };
            let tokens = inner.spelled.iter().filter_map(|&index| site.arguments.get(index)).flatten();
            let indices =
                tokens.filter_map(|token| outer.parameters.iter().position(|&name| name == token.word()));
            handed_on.extend(
                indices.filter(|index| !outer.spelled.contains(index)).map(|index| (outer.name, index)),
            );
        }
        if handed_on.is_empty() {
            return macros;
        }
        for (name, index) in handed_on {
            macros.entry(name).and_modify(|outer| _ = outer.spelled.insert(index));
        }
    }
}

impl<'p> Macro<'p> {
    fn read(program: &'p Program<'p>, name: &'p str) -> Option<Self> {
        let text = &program.text;
        let mut definitions = text.defines(name);
        let definition = definitions.next().filter(|_| definitions.next().is_none())?;
        let (mut parameters, body) = (definition.parameters.clone()?, &definition.body);
        let head = Lexer::new(text.bytes(&definition.span))
            .map(|token| &text.bytes(&definition.span)[token.range()]);
        let head: Vec<_> =
            head.take_while(|&word| word != b")").filter(|word| !word.trim_ascii().is_empty()).collect();
        match head[..] {
            [.., b"," | b"(", b"..."] => parameters.push("__VA_ARGS__"),
            [.., b"..."] => return None,
            _ => {}
        }
        let before_string = body.iter().take_while(|&&word| word != "#");
        let reports_failure = body.iter().any(|word| matches!(*word, "__FILE__" | "__LINE__"))
            || body.contains(&"#") && before_string.clone().any(|word| matches!(*word, "if" | "?"));
        // These take nothing but a literal of their own.
        let needs_literal = body.iter().any(|word| matches!(*word, "_Pragma" | "asm" | "__asm__" | "__asm"));
        if reports_failure || needs_literal {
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
        let uses: Vec<_> =
            in_code.chain(in_bodies).filter_map(|name| Use::read(name, parameters.len())).collect();
        // A macro in an argument would be expanded at another time than now.
        let looks_at_tokens = body.iter().any(|&word| word == "##" || text.is_macro(word));
        let has_macro = |site: &Use<'_>| site.arguments.iter().flatten().any(|token| token.is_macro());
        let is_spelled = |&index: &usize| body.windows(2).any(|pair| pair == ["#", parameters[index]]);
        let spelled = (0..parameters.len()).filter(is_spelled).collect();
        (!looks_at_tokens || !uses.iter().any(has_macro)).then_some(Self {
            name,
            definition,
            parameters,
            uses,
            spelled,
        })
    }

    fn holds(&self, token: Token<'_>) -> bool {
        token.definition.is_some_and(|definition| definition.place() == self.definition.place())
    }

    /// Makes the definition that of a second macro, which takes the strings as arguments, and has the first call it.
    fn split(&self, program: &'p Program<'p>) -> Vec<(FileId, Repair)> {
        let (Span { file, range }, name) = (&self.definition.span, self.name);
        let spelled = || self.spelled.iter().map(|&index| self.parameters[index]);
        let strings: String = spelled().map(|parameter| format!("#{parameter}, ")).collect();
        let (passed, newline) = (self.parameters.join(", "), line_end(&program.module[*file].text));
        let head = passed.replace("__VA_ARGS__", "...");
        let first =
            format!("({head}) WP_SPELLED_{name}({strings}{passed}){newline}#define WP_SPELLED_{name}");
        let texts: String = spelled().map(|parameter| format!("{}, ", text_name(parameter))).collect();
        let signs = Token::in_body(program, self.definition).onwards().filter(|token| token.word() == "#");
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
        repairs.into_iter().chain(replaced).map(|repair| (*file, repair)).collect()
    }

    fn pass_texts(&self, site: &Use<'_>, originals: Originals<'_>) -> [(FileId, Repair); 2] {
        let text =
            |&index: &usize| literals(site.arguments.get(index).map_or(&[], Vec::as_slice), originals) + ", ";
        let (name, open) = (site.name, site.name.next());
        let texts = format!("({}", self.spelled.iter().map(text).collect::<String>());
        [
            Repair::replace(name.start()..name.end(), format!("WP_SPELLED_{}", self.name)),
            Repair::replace(open.start()..open.end(), texts),
        ]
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
