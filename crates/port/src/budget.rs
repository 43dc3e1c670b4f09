//! Bounds the findings of one file. Each costs a scan of the text and a copy of its line, and nobody reads more.

use waveport_ir::{Finding, Severity};

#[derive(Default)]
pub struct FindingBudget {
    count: usize,
    scanned: usize,
    copied: usize,
    has_error: bool,
}

impl FindingBudget {
    /// Warnings never crowd out the first error, which decides the exit status.
    pub fn admits(&self, severity: Severity) -> bool {
        self.count < 1000 && self.scanned < 1 << 29 && self.copied < 1 << 20
            || severity == Severity::Error && !self.has_error
    }

    /// `offset` is that of the finding in its file.
    pub fn spend(&mut self, finding: Finding, offset: usize) -> Finding {
        self.count += 1;
        self.scanned += offset;
        self.copied += finding.location.source_line.len();
        self.has_error |= finding.is_error();
        finding
    }
}

#[cfg(test)]
mod tests {
    use crate::tests::findings;
    use waveport_ir::Severity;

    #[test]
    fn a_flood_of_warnings_is_cut_short_but_hides_no_error() {
        let warnings = "cudaGraphConditionalHandle h;".repeat(3000);
        let found = findings(&format!("#if A\n{warnings}\n#endif\ncudaGraphConditionalHandle g;"));
        assert!(found.len() < 20);
        assert_eq!(found.last().map(|&(line, _, severity)| (line, severity)), Some((4, Severity::Error)));
    }
}
