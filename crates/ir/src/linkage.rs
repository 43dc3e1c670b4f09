//! What the units of one program know of each other.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The names through which a unit can be linked with others. They have no namespaces, so unrelated ones may meet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    /// Whether it has one in every build.
    pub has_main: bool,
    /// Whether it may look a function up while it runs.
    pub loads_by_name: bool,
    /// Its functions and variables that other units can name.
    pub defines: BTreeSet<String>,
    /// In any build.
    pub uses: BTreeMap<String, OtherUse>,
}

impl Interface {
    /// The functions that look others up by name.
    pub const LOADERS: [&str; 4] = ["hipModuleGetFunction", "wp_moduleGetFunction", "dlsym", "dlopen"];
}

/// What a unit does with a function or a variable of another. Of two uses, the greater covers both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum OtherUse {
    /// It only launches the kernel, in blocks of at most this many threads.
    Launch {
        most_threads: u32,
    },
    Any,
}

/// Who can reach those of a unit's functions and variables that are not `static`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Linkage {
    /// Any object that the unit is linked with.
    #[default]
    Open,
    /// Only the run's other units, which use these of them.
    Closed(BTreeMap<String, OtherUse>),
}
