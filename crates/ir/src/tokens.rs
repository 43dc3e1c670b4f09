//! What the run knows of a unit's names beyond its files.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnitTokens {
    /// The macros of the command line, each as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Names of kernels that another input, which is no program of its own, declares or launches.
    pub kernels_elsewhere: Vec<String>,
}
