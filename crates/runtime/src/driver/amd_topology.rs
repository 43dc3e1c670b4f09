//! Lists AMD's GPUs without HIP, from the files of Linux's compute driver. It has not yet met a real GPU's.

use super::Opened;
use super::startup::Vendor;
use crate::{DeviceInfo, Error, ErrorKind, Result};
use std::fs;
use std::path::Path;

const VENDOR: Vendor =
    Vendor { name: "AMD", visibility: &["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"], transient: &[] };
const CLASSES: &str = "/sys/class";
const NODES: &str = "kfd/kfd/topology/nodes";

pub fn list() -> Result<Vec<DeviceInfo>> {
    list_under(Path::new(CLASSES))
}

pub fn open(_ordinal: i32) -> Result<Opened> {
    let message = "no AMD GPU can be opened: waveport-runtime was built without its feature `rocm`";
    Err(Error::new(ErrorKind::NoDevice, message))
}

fn list_under(classes: &Path) -> Result<Vec<DeviceInfo>> {
    let nodes = classes.join(NODES);
    if !nodes.is_dir() {
        return Err(
            VENDOR.absent(format_args!("the amdgpu driver is not loaded ({} is missing)", nodes.display()))
        );
    }
    let folders = (0..).map(|number: u32| nodes.join(number.to_string())).take_while(|node| node.is_dir());
    let found = folders.filter_map(|node| describe(classes, &node)).enumerate();
    let found: Vec<_> =
        found.map(|(ordinal, info)| DeviceInfo { id: format!("amd:{ordinal}"), ..info }).collect();
    VENDOR.check_ordinal(0, found.len() as i32).map(|()| found)
}

/// A file of properties has a name and a number on each line.
fn property(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.trim().parse().ok())
}

/// `None` for a CPU's node, and for a GPU that this process may not use.
fn describe(classes: &Path, node: &Path) -> Option<DeviceInfo> {
    let text = fs::read_to_string(node.join("properties")).ok()?;
    let get = |name| property(&text, name);
    let version = get("gfx_target_version").filter(|&version| version > 0)?;
    let architecture = format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100);
    let product = classes.join(format!("drm/renderD{}/device/product_name", get("drm_render_minor")?));
    let name = fs::read_to_string(product).unwrap_or_default().trim().to_owned();
    let bank = |number| fs::read_to_string(node.join(format!("mem_banks/{number}/properties"))).ok();
    Some(DeviceInfo {
        id: String::new(),
        name: if name.is_empty() { format!("AMD {architecture}") } else { name },
        architecture,
        wavefront_size: get("wave_front_size")? as u32,
        compute_units: get("simd_count")?.checked_div(get("simd_per_cu")?)? as u32,
        memory_bytes: (0..).map_while(bank).filter_map(|bank| property(&bank, "size_in_bytes")).sum(),
        // The driver has no files for these, which HIP gives every GPU.
        max_block_threads: 1024,
        max_block: [1024; 3],
        max_grid: [i32::MAX as u32, 65_536, 65_536],
        max_shared_bytes: get("lds_size_in_kb")? as u32 * 1024,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_s_node_is_listed_and_a_cpu_s_is_not() {
        let classes = tempfile::tempdir().unwrap();
        assert!(list_under(classes.path()).unwrap_err().to_string().contains("driver is not loaded"));
        let write = |name: &str, text: &str| {
            let path = classes.path().join(NODES).join(name);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        };
        write("0/properties", "cpu_cores_count 64\nsimd_count 0\ngfx_target_version 0\n");
        assert!(list_under(classes.path()).unwrap_err().to_string().contains("the driver lists none"));
        let gpu = "simd_count 416\nlds_size_in_kb 64\nwave_front_size 64\nsimd_per_cu 4\ngfx_target_version 90010\n";
        write("1/properties", &format!("{gpu}drm_render_minor 128\n"));
        write("1/mem_banks/0/properties", "heap_type 1\nsize_in_bytes 68702699520\n");
        let [info] = &list_under(classes.path()).unwrap()[..] else { panic!("one GPU") };
        assert_eq!([&info.id, &info.name, &info.architecture], ["amd:0", "AMD gfx90a", "gfx90a"]);
        assert_eq!(
            (info.compute_units, info.memory_bytes, info.max_shared_bytes),
            (104, 68_702_699_520, 65_536)
        );
    }
}
