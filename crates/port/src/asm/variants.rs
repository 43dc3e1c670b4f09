//! An asm statement with `#if`s inside it becomes one translation for each way through them.

use super::Translator;
use super::branches::Taken;
use super::pieces::{Piece, spell};
use super::refusal::Refusal;
use super::site::{Outcome, Site, Surroundings};

/// Each `#if` may double the number of variants.
const MOST_DIRECTIVES: usize = 24;

#[derive(Clone)]
enum Part {
    Code(Piece),
    /// By its index in the file.
    Directive(usize),
}

impl Translator<'_> {
    /// `start` is the index of the statement's first token.
    pub(super) fn translate_variants(
        &mut self,
        site: &Site<'_>,
        start: usize,
        surroundings: &Surroundings<'_>,
    ) -> Option<String> {
        let mut parts: Vec<_> = site.pieces.iter().cloned().map(Part::Code).collect();
        let directives = self.directives_among(start..start + parts.len());
        for index in directives.clone().rev() {
            parts.insert(self.lexed.directives[index].position - start, Part::Directive(index));
        }
        let (taken, setting) =
            (self.branches.at(site.range().start).taken, site.setting(self.source.text, false));
        let mut lines = Vec::new();
        let is_spread = directives.len() <= MOST_DIRECTIVES
            && self.spread(site, &parts, surroundings, taken, &mut lines).is_some();
        if is_spread && lines.iter().any(|(_, is_translation)| *is_translation) {
            let lines: String = lines.into_iter().map(|(line, _)| line + setting.line_end).collect();
            return Some(format!("{{{}{lines}{}}}", setting.line_end, setting.indent));
        }
        if !is_spread
            && !matches!(
                self.translate_site(site, surroundings, None),
                Outcome::Foreign | Outcome::Unreadable { is_ptx: false, .. }
            )
        {
            let refusal =
                Refusal::hidden("the directives inside this asm statement cannot be followed".to_owned());
            self.results.findings.push((site.keyword(), taken, refusal));
        }
        None
    }

    /// Adds the lines for `parts`, each with whether it is a translation. Fails if the `#if`s are not whole.
    fn spread(
        &mut self,
        site: &Site<'_>,
        parts: &[Part],
        surroundings: &Surroundings<'_>,
        taken: Taken,
        lines: &mut Vec<(String, bool)>,
    ) -> Option<()> {
        let marks = self.first_group(parts)?;
        let (Some(&(first, _)), Some(&(last, _))) = (marks.first(), marks.last()) else {
            let code = |part: &Part| if let Part::Code(piece) = part { Some(piece.clone()) } else { None };
            let pieces: Vec<_> = parts.iter().filter_map(code).collect();
            let (variant, mut setting) = (Site::at(&pieces, 0)?, site.setting(self.source.text, false));
            (setting.indent, setting.ends_line) = (setting.indent + "    ", true);
            let outcome = self.translate_site(&variant, surroundings, Some(site.range().start));
            let text = self.accept(outcome, site.keyword(), taken, &setting);
            let is_translation = text.is_some();
            lines.push((
                setting.indent + &text.unwrap_or_else(|| spell(&pieces, |piece| &piece.ported)),
                is_translation,
            ));
            return Some(());
        };
        let mut has_else = false;
        for pair in marks.windows(2) {
            let ((from, index), (to, _)) = (pair[0], pair[1]);
            let directive = &self.lexed.directives[index];
            let tokens = self.lexed.tokens_of(directive);
            has_else |= tokens.word(0) == b"else";
            lines.push((
                format!("#{}", spell(&self.source.pieces(tokens, 0..tokens.len()), |piece| &piece.ported)),
                false,
            ));
            let branch = [&parts[..first], &parts[from + 1..to], &parts[last + 1..]].concat();
            self.spread(
                site,
                &branch,
                surroundings,
                taken.min(self.branches.at(directive.line_end).taken),
                lines,
            )?;
        }
        if !has_else {
            lines.push(("#else".to_owned(), false));
            self.spread(
                site,
                &[&parts[..first], &parts[last + 1..]].concat(),
                surroundings,
                taken.min(Taken::Perhaps),
                lines,
            )?;
        }
        lines.push(("#endif".to_owned(), false));
        Some(())
    }

    /// The first `#if` with its `#else`s and `#endif`: their places among the parts, and in the file.
    fn first_group(&self, parts: &[Part]) -> Option<Vec<(usize, usize)>> {
        let (mut marks, mut depth) = (Vec::new(), 0);
        for (at, part) in parts.iter().enumerate() {
            let &Part::Directive(index) = part else { continue };
            let name = self.lexed.tokens_of(&self.lexed.directives[index]).word(0);
            depth += i32::from(name.starts_with(b"if"));
            if depth == 0 || !(name.starts_with(b"if") || name.starts_with(b"el") || name == b"endif") {
                return None;
            }
            marks.extend((depth == 1).then_some((at, index)));
            depth -= i32::from(name == b"endif");
            if depth == 0 {
                break;
            }
        }
        (depth == 0).then_some(marks)
    }
}
