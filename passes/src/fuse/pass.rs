//! Makes one kernel and one launch of each fused group, and says why neighbouring launches stay apart.
//!
//! ```text
//! scale<<<grid, block>>>(t, x, n);        wp_fusion<2> fusion(launch_scale_add);
//! add<<<grid, block>>>(y, t, bias, n);    fusion.hold(scale, grid, block)(t, x, n);
//!                                         fusion.hold(add, grid, block)(y, t, bias, n);
//!                                         fusion.launch();
//! ```
//!
//! The graph stage has written the edits already, since a group exists only if its text can be written.

use crate::{Cost, FUSE, Pass, Unit};
use waveport_ir::{Cause, FileEdit, FileId, Group, LaunchId, Lowered, Remark};

/// It saves a launch and mostly a trip through memory, which even half the occupancy is worth.
pub(crate) const PASS: Pass = Pass::new(FUSE, run, Cost { worth: 50, grows_lds: true });

fn run(unit: &Unit<'_>, group: &Group) -> Lowered {
    let (module, mut lowered) = (unit.module, Lowered::default());
    let obstacle = group.launches.first().and_then(|first| Some((*first, unit.graph.obstacles.get(first)?)));
    // The loop that measures has its own remark.
    if let Some((launch, obstacle)) = obstacle.filter(|(_, it)| it.cause != Cause::Measured) {
        let named = |id: LaunchId| {
            let name =
                module[id].kernel.map_or("the launch".to_owned(), |it| format!("`{}`", module[it].name));
            format!("{name} (line {})", module[id].location.line)
        };
        let (later, earlier) = (named(launch), named(LaunchId(launch.0 - 1)));
        lowered.remarks.push(Remark::new(
            FUSE,
            false,
            format!("{later} stays apart from {earlier}: {}", obstacle.reason),
        ));
    }
    if let Some(fusion) = &group.fusion {
        lowered.edits =
            fusion.edits.iter().map(|edit| FileEdit { file: FileId(0), edit: edit.clone() }).collect();
        lowered.headers.clone_from(&fusion.headers);
        lowered.remarks.push(Remark::new(FUSE, true, fusion.summary.clone()));
    }
    lowered
}
