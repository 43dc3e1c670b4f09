//! The user's files as the lexer sees them: every `#if` branch, and no macro expanded.

use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UnitTokens {
    /// By `FileId`, for every file that some build of the unit may include.
    pub files: Vec<FileTokens>,
    /// The macros that the command line defines.
    pub outside_macros: Vec<String>,
    /// Names of kernels that another input, which is no program of its own, declares or launches.
    pub kernels_elsewhere: Vec<String>,
}

/// Each token is a range of the exact port. Blanks and comments are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileTokens {
    pub code: Vec<Range<usize>>,
    /// Each from its name on, without the `#`. An include guard is left out.
    pub directives: Vec<Vec<Range<usize>>>,
}
