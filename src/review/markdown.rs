//! `migration_report.md`: the review as the text of a pull request.

use super::figures::COMPILED;
use super::kernels::KernelReview;
use super::layout::Migration;
use super::times::TimeRow;
use super::totals::Mean;
use super::{FileReview, Review, Tally};
use waveport::Finding;

const KERNEL_METRICS: [(&str, &str); 6] = [
    ("vgprs", "VGPRs"),
    ("sgprs", "SGPRs"),
    ("spills", "Spills"),
    ("lds_bytes", "LDS bytes"),
    ("occupancy", "Occupancy"),
    ("instructions", "Instructions"),
];

pub fn report(review: &Review, migration: &Migration) -> String {
    let mut blocks = vec!["# Migration report".to_owned(), summary(review)];
    blocks.extend(review.notes.iter().map(|note| prose(note)));
    let mut section = |title: &str, lead: &str, table: Option<String>| {
        let parts = table.map(|table| [format!("## {title}"), lead.to_owned(), table]);
        blocks.extend(parts.into_iter().flatten().filter(|part| !part.is_empty()));
    };
    section("Applying it", "", Some(instructions(migration)));
    section(
        "Findings",
        "",
        table(&["Place", "Grade", "Id", "Finding"], review.all_findings().map(finding_row)),
    );
    let head = ["Source", "Port", "Lines", "Changed", "Added", "Errors", "Warnings"];
    section("Files", "", table(&head, review.files.iter().map(file_row)));
    section(
        "Against `--passes none`",
        "Geometric means of after over before, without fused kernels and without pairs that have a zero. These are \
         counts, so none of them is a speed-up.",
        table(
            &["Figure", "Target", "Geometric mean", "Pairs", "Sum", "Source"],
            review.totals.means.iter().map(mean_row),
        ),
    );
    section(
        "Times",
        "Measured by waveport-time, in microseconds, on the builds that it was given. A ratio is over the first build.",
        table(
            &["GPU", "Launch", "Kernels", "Build", "Passes", "Median", "Quartiles", "Ratio", "GB/s"],
            review.times.iter().map(time_row),
        ),
    );
    let head = ["File", "Kernel", "Target"].into_iter().chain(KERNEL_METRICS.map(|it| it.1)).chain(["Looks"]);
    let kernels = review.files.iter().flat_map(|file| file.kernels.iter().map(|it| kernel_row(file, it)));
    let lead = format!(
        "Before → after the passes, {COMPILED}. A fused kernel is set beside the kernels that it replaces: the sum \
         of their instructions, and the worst of the rest. \
         The last column is a guess, from the instructions for each byte that a kernel moves."
    );
    section("Kernels", &lead, table(&head.collect::<Vec<_>>(), kernels));
    section(
        "Launches that did not fuse",
        "",
        table(&["From", "To", "Reason"], review.files.iter().flat_map(unfused)),
    );
    section(
        "What the passes changed",
        "",
        table(&["File", "Pass", "Change"], review.files.iter().flat_map(changes)),
    );
    blocks.join("\n\n") + "\n"
}

fn summary(review: &Review) -> String {
    let (totals, tally) = (&review.totals, review.totals.tally);
    let targets: Vec<_> = review.targets.iter().map(ToString::to_string).collect();
    let counts = [
        ("Files", totals.files),
        ("Lines", tally.lines),
        ("Changed lines", tally.changed_lines),
        ("Added lines", tally.added_lines),
        ("Kernels", totals.kernels),
        ("Launches", tally.launches),
        ("Fused launches", tally.fused_launches),
        ("Errors", tally.errors),
        ("Warnings", tally.warnings),
    ];
    let counts = table(&counts.map(|it| it.0), [counts.map(|it| it.1.to_string()).to_vec()].into_iter());
    let version = env!("CARGO_PKG_VERSION");
    let caution = if tally.errors > 0 { " **It has errors, and is not ready to merge.**" } else { "" };
    let verdict = review.verdict.as_ref().map_or(String::new(), |verdict| match verdict.has_failed {
        true => format!("\n\n**It is not ready to merge.** {}", prose(&verdict.words)),
        false => format!("\n\n{}", prose(&verdict.words)),
    });
    format!(
        "Ported by waveport {version} for {}.{caution}{verdict}\n\n{}",
        targets.join(", "),
        counts.unwrap_or_default()
    )
}

fn instructions(migration: &Migration) -> String {
    let steps = format!(
        "Run `git apply migration.diff` in the folder that `original/` mirrors, as a rule the top of the repository. \
         Build with {} ahead of your own flags.",
        code(&format!("-I {}", migration.include_folder.display()))
    );
    let steps =
        if migration.diff.is_empty() { "The diff is empty: there is nothing to apply." } else { &steps };
    migration
        .warnings
        .iter()
        .fold(steps.to_owned(), |text, it| format!("{text}\n\n**Warning:** {}.", prose(it)))
}

fn finding_row(finding: &Finding) -> Vec<String> {
    let words = format!("{}. Help: {}", prose(&finding.message), prose(&finding.advice));
    vec![
        code(&finding.location.to_string()),
        finding.severity.to_string(),
        code(&finding.id.to_string()),
        words,
    ]
}

fn file_row(file: &FileReview) -> Vec<String> {
    let Tally { lines, changed_lines, added_lines, errors, warnings, .. } = file.tally;
    let counts = [lines, changed_lines, added_lines, errors, warnings];
    [code(&file.source), code(&file.output)].into_iter().chain(counts.map(|it| it.to_string())).collect()
}

fn mean_row(mean: &Mean) -> Vec<String> {
    vec![
        mean.label.to_owned(),
        mean.target.to_string(),
        mean.geometric_mean.map_or("–".to_owned(), |ratio| format!("{ratio:.3}")),
        mean.count.to_string(),
        change(Some(mean.sum_before), Some(mean.sum_after)),
        mean.provenance.to_owned(),
    ]
}

fn time_row(row: &TimeRow) -> Vec<String> {
    vec![
        plain(&row.gpu),
        row.launch.to_string(),
        code(&row.kernels),
        code(&row.build),
        plain(&row.passes),
        format!("{:.1}", row.median),
        format!("{:.1} to {:.1}", row.quartiles[0], row.quartiles[1]),
        format!("{:.2}", row.ratio),
        format!("{:.0}", row.gigabytes_per_second),
    ]
}

fn kernel_row(file: &FileReview, kernel: &KernelReview) -> Vec<String> {
    let (before, after) = (kernel.figures.before.as_ref(), &kernel.figures.after);
    let figures = KERNEL_METRICS.map(|(name, _)| change(before.and_then(|it| it.get(name)), after.get(name)));
    let name = code(&kernel.name) + if kernel.replaces.is_empty() { "" } else { " (fused)" };
    let names = [code(&file.source), name, kernel.target.to_string()];
    names.into_iter().chain(figures).chain([change(kernel.bound_before, kernel.bound_after)]).collect()
}

fn unfused(file: &FileReview) -> Vec<Vec<String>> {
    let Some(graph) = file.detail.as_ref().map(|detail| &detail.graph) else { return Vec::new() };
    let launch = |index: usize| {
        let launch = &graph.launches[index];
        format!("{} at {}", launch.kernel.as_deref().map_or("a kernel".to_owned(), code), code(&launch.place))
    };
    let neighbours = graph.edges.iter().filter(|edge| edge.from + 1 == edge.to);
    neighbours
        .filter_map(|edge| Some(vec![launch(edge.from), launch(edge.to), prose(edge.reason.as_ref()?)]))
        .collect()
}

fn changes(file: &FileReview) -> impl Iterator<Item = Vec<String>> {
    let applied = file.detail.iter().flat_map(|detail| &detail.remarks).filter(|remark| remark.applied);
    applied.map(|remark| vec![code(&file.source), code(&remark.pass), prose(&remark.message)])
}

fn change<T: ToString + PartialEq>(before: Option<T>, after: Option<T>) -> String {
    let shown = |value: &Option<T>| value.as_ref().map_or("–".to_owned(), T::to_string);
    if before == after { shown(&after) } else { format!("{} → {}", shown(&before), shown(&after)) }
}

/// `None` without rows.
fn table(head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Option<String> {
    let rows: String = rows.map(|cells| format!("\n| {} |", cells.join(" | "))).collect();
    (!rows.is_empty()).then(|| format!("| {} |\n|{}{rows}", head.join(" | "), "---|".repeat(head.len())))
}

/// A message, whose backticks mark code.
fn prose(message: &str) -> String {
    if !message.matches('`').count().is_multiple_of(2) || message.contains("``") {
        return plain(message);
    }
    let pieces = message.split('`').enumerate();
    pieces.map(|(index, piece)| if index.is_multiple_of(2) { plain(piece) } else { code(piece) }).collect()
}

/// A code span, unless some renderer could read the text as more than that.
fn code(text: &str) -> String {
    let is_special = |letter: char| letter.is_control() || "`|<>\\[".contains(letter);
    if text.trim().is_empty() || text.contains(is_special) { plain(text) } else { format!("`{text}`") }
}

/// Text that makes no tag, link, emphasis, formula, cell or line of its own.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        match letter {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' | '!' => {
                escaped.extend(['\\', letter])
            }
            '/' if escaped.ends_with(':') => escaped += "\\/",
            '.' if escaped.ends_with("www") => escaped += "\\.",
            _ if letter.is_control() => escaped.push(' '),
            _ => escaped.push(letter),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_words_stay_words() {
        let cases = [
            ("`a_b` is *not* known", r"`a_b` is \*not\* known"),
            ("`k<float>` <img src=x>", "k&lt;float&gt; &lt;img src=x&gt;"),
            ("a`b|c\n# d", r"a\`b\|c \# d"),
            ("`a|b` ![x](https://www.e.test)", r"a\|b \!\[x\](https:\//www\.e.test)"),
        ];
        cases.into_iter().for_each(|(message, wanted)| assert_eq!(prose(message), wanted));
    }
}
