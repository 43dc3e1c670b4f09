//! What waveport tells its user about a place in their code.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Range;

/// The stable name of a kind of finding. `docs/findings.md` describes each.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumMessage,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingId {
    /// An input cannot be read, or is not source text.
    UnreadableInput,
    /// An output cannot be written, or two inputs need the same one.
    UnwritableOutput,
    /// An output was changed by hand, or is not waveport's, and so is kept.
    EditedOutput,
    /// A header's port depends on units that other runs compile.
    SharedHeader,
    /// The compilation database has no command for a unit.
    UnlistedUnit,
    /// The compilation database has commands for a unit that may give different programs.
    SeveralCommands,
    /// A `waveport: off` or `waveport: on` comment has no partner.
    UnmatchedMarker,
    /// A byte may be a backslash or half of a character. Only stored reports hold this finding.
    AmbiguousEncoding,
    /// A CUDA name has no HIP counterpart.
    UnsupportedApi,
    /// A CUDA header has no HIP counterpart.
    UnsupportedHeader,
    /// A macro builds a name or an include that the port cannot see.
    HiddenByMacro,
    /// A name is CUDA's in the port but the program's own in the source.
    AmbiguousName,
    /// A source that includes HIP by itself has a branch for AMD, which the port takes.
    ExistingHipBranch,
    /// Ported code still reaches an operation that spans the whole wavefront.
    WavefrontWidth,
    /// Inline PTX that has no translation, or whose text cannot be seen.
    UntranslatedPtx,
    /// Code for NVIDIA's tensor cores.
    TensorCore,
    /// Code for the tensor memory accelerator.
    BulkCopy,
    /// Code for thread block clusters.
    BlockCluster,
    /// A value that describes the GPU itself, and so differs on AMD.
    MachineValue,
    /// Threads of one wavefront compete for a spin lock.
    SpinLock,
    /// A thread spins until another thread of its wavefront writes.
    WarpWait,
    /// The lanes of a mask meet at `_sync` calls in different branches.
    DivergentSync,
    /// A barrier is named, or waits for a part of a block or of a wavefront.
    PartialBarrier,
    /// A shift may be by the width of its type or more, and cannot be rewritten.
    WideShift,
    /// nvcc gives a value where C++ gives none, and the code cannot be rewritten to keep it.
    UndefinedValue,
    /// The arguments of a host call affect each other, so their order matters.
    ArgumentOrder,
    /// A block needs more shared memory than the target has.
    SharedMemoryLimit,
    /// Device code launches a kernel or calls the runtime.
    DeviceSideLaunch,
    /// The target has no texture units.
    UnsupportedTexture,
    /// A function that should return a value may not.
    MissingReturn,
    /// A block fills at most half of a wavefront.
    SmallBlock,
    /// The port draws other random numbers from the same seed.
    RandomSequence,
    /// An included file was not found.
    MissingHeader,
    /// clang rejects the ported text.
    CompileError,
    /// LLVM cannot generate code.
    CodegenError,
    /// Device code needs a symbol from another file.
    LinkError,
    /// A file takes more time or memory than its limit.
    LimitExceeded,
    /// clang, libclang, LLVM or lld crashed on a file.
    CompilerCrash,
    /// A fault in waveport itself.
    InternalError,
}

impl FindingId {
    /// Whether a comment or an option can allow it. A finding that explains a missing output cannot be.
    pub fn can_be_allowed(self) -> bool {
        use FindingId::*;
        !matches!(
            self,
            UnreadableInput
                | UnwritableOutput
                | EditedOutput
                | DeviceSideLaunch
                | UnsupportedTexture
                | MissingHeader
                | CompileError
                | CodegenError
                | LinkError
                | LimitExceeded
                | CompilerCrash
                | InternalError
        )
    }
}

/// How serious a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    /// The port is missing, does not build or does not keep CUDA's results.
    Error,
    /// The port may be wrong, depending on something that waveport cannot see.
    Warning,
    /// The port is right, but could be better.
    Note,
}

/// A place in one of the user's own files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The path by which the user named the file.
    pub file: String,
    /// Counted from 1. It is 0 when the file as a whole is meant.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// How many characters of the line are meant.
    pub length: usize,
    /// The text of the line.
    pub source_line: String,
}

impl Location {
    #[doc(hidden)]
    pub fn whole_file(file: impl Into<String>) -> Self {
        Self { file: file.into(), line: 0, column: 0, length: 0, source_line: String::new() }
    }

    /// The offset of each line. As for compilers, a line ends with LF, CRLF or CR.
    #[doc(hidden)]
    pub fn line_starts(text: &[u8]) -> impl Iterator<Item = usize> {
        let ends_line = move |&at: &usize| text[at] == b'\n' || text.get(at + 1) != Some(&b'\n');
        std::iter::once(0).chain(memchr::memchr2_iter(b'\n', b'\r', text).filter(ends_line).map(|at| at + 1))
    }

    /// The place of a byte range of `text`, cut to its first line.
    #[doc(hidden)]
    pub fn in_text(file: impl Into<String>, text: &[u8], range: Range<usize>) -> Self {
        let start = range.start.min(text.len());
        let line_start =
            text[..start].iter().rposition(|byte| matches!(byte, b'\n' | b'\r')).map_or(0, |at| at + 1);
        let rest = text[start..].iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count();
        let line_end = start + rest;
        let decode = |range| String::from_utf8_lossy(&text[range]).trim_start_matches('\u{feff}').to_owned();
        Self {
            file: file.into(),
            line: Self::line_starts(&text[..line_start]).count(),
            column: 1 + decode(line_start..start).chars().count(),
            length: decode(start..range.end.clamp(start, line_end)).chars().count(),
            source_line: decode(line_start..line_end),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}:{}", self.file, self.column),
        }
    }
}

/// One message about the user's code. Findings sort by place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Where the cause is.
    #[serde(flatten)]
    pub location: Location,
    /// Its kind.
    pub id: FindingId,
    /// Its grade.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub advice: String,
}

impl Finding {
    #[doc(hidden)]
    pub fn new(
        id: FindingId,
        severity: Severity,
        location: Location,
        message: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        Self { location, id, severity, message: message.into(), advice: advice.into() }
    }

    #[doc(hidden)]
    pub fn error(
        id: FindingId,
        location: Location,
        message: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        Self::new(id, Severity::Error, location, message, advice)
    }

    #[doc(hidden)]
    pub fn internal(file: &str, fault: impl fmt::Display) -> Self {
        let advice = "this is a fault in waveport; please report it with the file";
        Self::error(FindingId::InternalError, Location::whole_file(file), fault.to_string(), advice)
    }

    /// Whether the grade is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_and_stop_at_the_line_end() {
        let text = "first\r\n/* é */ call(\r\n);".as_bytes();
        let location = Location::in_text("a.cu", text, 16..text.len());
        assert_eq!((location.line, location.column, location.length), (2, 9, 5));
        assert_eq!(location.source_line, "/* é */ call(");
    }
}
