//! Keeps the port right when it is built with other `-D` options than it was made with.
//!
//! A fix sees only the branches that one build takes. So the unit is read again under each setting of the macros that
//! choose device code, and a setting that cannot be read is refused when the port is built.

use waveport_facts::Program;
use waveport_facts::text::{Setting, Switch};
use waveport_ir::Repair;

/// Each costs a run of libclang.
const MOST_OTHER_BUILDS: usize = 7;

/// The other builds of a unit.
pub enum Builds {
    /// Each of them, with a setting for every switch.
    Few(Vec<Vec<Setting>>),
    /// There are too many to read. These are the settings of the one that was.
    Many(Vec<Setting>),
}

impl Builds {
    pub fn of(program: &Program<'_>) -> Self {
        let switches = program.device_switches();
        let mut builds = vec![Vec::new()];
        for Switch { current, others } in &switches {
            let extended = |build: &Vec<Setting>, setting: &Setting| [build, &[setting.clone()][..]].concat();
            let settings = std::iter::once(current).chain(others);
            builds =
                settings.flat_map(|setting| builds.iter().map(|build| extended(build, setting))).collect();
            if builds.len() > MOST_OTHER_BUILDS + 1 {
                return Self::Many(switches.into_iter().map(|switch| switch.current).collect());
            }
        }
        // The first has every current setting.
        Self::Few(builds.split_off(1))
    }
}

/// Stops any build that differs from this one.
pub fn allow_only(program: &Program<'_>, build: &[Setting], is_included: bool) -> Repair {
    let tests: Vec<_> = build.iter().map(Setting::differs).collect();
    stop_if(program, &tests.join(" || "), is_included)
}

/// Stops this build.
pub fn refuse(program: &Program<'_>, build: &[Setting], is_included: bool) -> Repair {
    let tests: Vec<_> = build.iter().map(Setting::differs).collect();
    stop_if(program, &format!("!({})", tests.join(" || ")), is_included)
}

/// The test stands at the very top, where only the command line has defined macros. That is not so where another
/// file includes this one, and that file has a test of its own.
fn stop_if(program: &Program<'_>, test: &str, is_included: bool) -> Repair {
    let test = if is_included { format!("__INCLUDE_LEVEL__ == 0 && ({test})") } else { test.to_owned() };
    let message =
        "CUDA's results are not assured with these -D options: give them to waveport, and port again";
    Repair::insert(program.text.top(), format!("#if {test}\n#error \"{message}\"\n#endif\n"))
}
