//! AMD's and NVIDIA's targets in one run. Each vendor's units are compiled by themselves, since their passes differ.

use super::unit::Outcome;

/// Adds what a unit gave for NVIDIA to what it gave for AMD.
pub fn add(amd: &mut Outcome, nvidia: Outcome) {
    amd.findings.extend(nvidia.findings.into_iter().filter(|finding| !finding.id.can_be_allowed()));
    amd.code_objects.extend(nvidia.code_objects);
    for mut group in nvidia.groups {
        match amd
            .groups
            .iter_mut()
            .find(|own| (&own.kernels, &own.launches) == (&group.kernels, &group.launches))
        {
            Some(same) => same.instructions.extend(group.instructions),
            None => {
                group.name += "-nvidia";
                amd.groups.push(group);
            }
        }
    }
}
