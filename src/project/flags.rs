//! The compiler options that can differ from one translation unit to the next.

use crate::Options;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;
use waveport_ir::EditSet;
use waveport_port::FilePort;

/// How the user's own build compiles a unit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Build {
    pub flags: UnitFlags,
    pub include_dirs: Vec<PathBuf>,
    /// Searched first, and only for a name in quotes.
    pub quote_dirs: Vec<PathBuf>,
    /// Headers that are read before the file's own text.
    pub forced_includes: Vec<PathBuf>,
    /// Whether the file is CUDA whatever its ending.
    pub is_cuda: bool,
}

impl Build {
    pub fn of(options: &Options) -> Self {
        let flags = UnitFlags {
            standard: options.standard.clone(),
            defines: options.defines.clone(),
            fmad: options.fmad,
            has_unmarked_aliases: false,
        };
        Self { flags, include_dirs: options.include_dirs.clone(), ..Self::default() }
    }
}

/// The options that reach the compiler. The include path is not among them: the port's layout replaces it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnitFlags {
    pub standard: String,
    /// As `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub fmad: bool,
    /// Whether it reads memory as several types in a way that no repair could mark.
    pub has_unmarked_aliases: bool,
}

impl UnitFlags {
    /// What they stand for in any build of the port.
    pub fn arguments(&self, is_c: bool) -> Vec<String> {
        let standard = (self.standard.contains("++") != is_c).then(|| format!("-std={}", self.standard));
        let contraction = (!self.fmad).then(|| "-ffp-contract=off".to_owned());
        let defines = self.defines.iter().map(|define| format!("-D{define}"));
        let aliasing = self.has_unmarked_aliases.then(|| "-fno-strict-aliasing".to_owned());
        standard.into_iter().chain(aliasing).chain(contraction).chain(defines).collect()
    }

    /// With each macro ported as its `#define` would be, and the support headers that they then need.
    pub fn ported(&self) -> (Self, BTreeSet<&'static str>) {
        let mut headers = BTreeSet::new();
        let defines = self.defines.iter();
        let defines = defines.map(|it| port_define(it, &mut headers).unwrap_or_else(|| it.clone())).collect();
        (Self { defines, ..self.clone() }, headers)
    }
}

fn port_define(define: &str, headers: &mut BTreeSet<&'static str>) -> Option<String> {
    const DIRECTIVE: &str = "#define ";
    // No rule touches the comment, so it still marks the `=` afterwards.
    const EQUALS: &str = " /*=*/ ";
    let text = format!("{DIRECTIVE}{}", define.replacen('=', EQUALS, 1));
    let port = FilePort::find("", text.as_bytes(), &BTreeSet::new());
    let ported = String::from_utf8(EditSet::new(port.edits).ok()?.apply(text.as_bytes()).ok()?).ok()?;
    let ported = ported.strip_prefix(DIRECTIVE).filter(|it| !it.contains('\n'))?;
    headers.extend(port.headers);
    Some(ported.replacen(EQUALS, "=", 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_on_the_command_line_is_ported_as_one_in_a_file_is() {
        let defines = ["A", "B=", "S=cudaStream_t", "F(p)=cudaFree(p)", "N=warpSize", "T=\"cudaFree=1\""];
        let flags = UnitFlags { defines: defines.map(String::from).into(), ..UnitFlags::default() };
        let (ported, headers) = flags.ported();
        assert_eq!(
            ported.defines,
            ["A", "B=", "S=hipStream_t", "F(p)=hipFree(p)", "N=WP_WARP_SIZE", "T=\"cudaFree=1\""]
        );
        assert_eq!(headers, BTreeSet::from(["waveport/warp.h"]));
    }
}
