//! What the run knows of a unit's names beyond its files.

use crate::Linkage;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnitTokens {
    /// The macros of the command line, each as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub linkage: Linkage,
}
