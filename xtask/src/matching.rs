//! Pairs a CUDA name with the HIP name that has the same words and the same kind.

use crate::headers::{Kind, Names};
use std::collections::BTreeMap;

/// Leading words that the two APIs spell differently, in lower case and without underscores.
const SYNONYMS: &[(&str, &str)] = &[
    ("devattr", "deviceattribute"),
    ("devp2pattr", "devicep2pattribute"),
    ("deviceattributemaximum", "deviceattributemax"),
    ("trfiltermode", "filtermode"),
    ("traddressmode", "addressmode"),
    ("ctxsched", "deviceschedule"),
    ("memhostalloc", "hostmalloc"),
    ("memhostregister", "hostregister"),
    ("memhostunregister", "hostunregister"),
    ("memhostget", "hostget"),
    ("mempoolattrreuse", "mempoolreuse"),
    ("memallocgranularity", "memallocationgranularity"),
    ("jit", "jitoption"),
    ("extsem", "externalsemaphore"),
    ("graphnodetypeextsemas", "graphnodetypeextsemaphore"),
    ("thread", "device"),
    ("array3d", "array"),
    ("graphmemattribute", "graphmemattributetype"),
];

/// A name without its vendor, case, underscores or tag suffix.
fn stem(name: &str) -> String {
    let mut stem = name.to_lowercase();
    for suffix in ["_v1", "_v2", "_v3", "_enum", "_st", "_t"] {
        stem.truncate(stem.strip_suffix(suffix).unwrap_or(&stem).len());
    }
    let (maker, stem) = stem.strip_prefix("make_").map_or(("", &*stem), |rest| ("make", rest));
    let vendors = ["cudart_", "cuda", "cu", "hip", "nv", "roc"];
    let rest = vendors.iter().find_map(|vendor| stem.strip_prefix(vendor)).unwrap_or(stem);
    format!("{maker}{}", rest.replace('_', ""))
}

/// Both APIs' names pass through this, so a name that already has HIP's words keeps them.
fn respelled(stem: String) -> String {
    SYNONYMS.iter().fold(stem, |stem, (from, to)| match stem.strip_prefix(from) {
        Some(tail) if !stem.starts_with(to) || from.starts_with(to) => format!("{to}{tail}"),
        _ => stem,
    })
}

pub struct Matcher<'a> {
    by_stem: BTreeMap<String, Vec<(&'a str, &'a Kind)>>,
}

impl<'a> Matcher<'a> {
    pub fn new(hip: &'a Names) -> Self {
        let mut by_stem = BTreeMap::<_, Vec<_>>::new();
        // `HIP_SUCCESS` and `HIP_ERROR_*` are not values of `hipError_t`.
        let is_hip = |name: &str| {
            let is_old_status = name == "HIP_SUCCESS" || name.starts_with("HIP_ERROR_");
            let name = name.trim_start_matches("make_").to_lowercase();
            !is_old_status && (name.starts_with("hip") || name.starts_with("roctx"))
        };
        for (name, kind) in hip.iter().filter(|(name, _)| is_hip(name)) {
            by_stem.entry(respelled(stem(name))).or_default().push((name.as_str(), kind));
        }
        Self { by_stem }
    }

    pub fn counterpart(&self, name: &str, kind: &Kind) -> Option<&'a str> {
        let stem = respelled(stem(name));
        // Where the driver API differs from the runtime API, HIP marks its form with `Drv` or `Module`.
        let is_driver_call = matches!(kind, Kind::Function(_)) && !name.starts_with("cuda");
        let markers: &[&str] = if is_driver_call { &["drv", "module", ""] } else { &[""] };
        markers.iter().find_map(|marker| {
            let candidates = self.by_stem.get(&format!("{marker}{stem}"))?.iter();
            let fitting = candidates.filter(|(_, other)| fits(kind, other));
            fitting.max_by_key(|(other, _)| likeness(name, other)).map(|(other, _)| *other)
        })
    }
}

fn fits(cuda: &Kind, hip: &Kind) -> bool {
    match (cuda, hip) {
        (Kind::Function(ours), Kind::Function(theirs)) => ours.iter().any(|count| theirs.contains(count)),
        _ => cuda == hip,
    }
}

/// Prefers the plain respelling, then the same style of capitals, then a typedef to a tag.
fn likeness(cuda: &str, hip: &str) -> impl Ord {
    let is_upper = |name: &str| {
        !["_st", "_enum", "_v1", "_v2"]
            .iter()
            .fold(name, |name, suffix| name.trim_end_matches(suffix))
            .contains(char::is_lowercase)
    };
    let is_tag = |name: &str| name.ends_with("_st") || name.ends_with("_enum");
    let respelled = cuda.replacen("cuda", "hip", 1) == hip || cuda.replacen("cu", "hip", 1) == hip;
    (
        respelled,
        is_upper(cuda) == is_upper(hip),
        is_tag(cuda) == is_tag(hip),
        hip.ends_with("_t"),
        usize::MAX - hip.len(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_needs_the_same_words_kind_and_parameter_count() {
        let hip = Names::from([
            ("hipGetErrorString".into(), Kind::Function(vec![1])),
            ("hipDrvGetErrorString".into(), Kind::Function(vec![2])),
            ("hipDeviceAttributeWarpSize".into(), Kind::Constant),
        ]);
        let matcher = Matcher::new(&hip);
        let find = |name, kind| matcher.counterpart(name, &kind);
        assert_eq!(find("cudaGetErrorString", Kind::Function(vec![1])), Some("hipGetErrorString"));
        assert_eq!(find("cuGetErrorString", Kind::Function(vec![2])), Some("hipDrvGetErrorString"));
        assert_eq!(find("cudaGetErrorString", Kind::Function(vec![3])), None);
        assert_eq!(find("cudaDevAttrWarpSize", Kind::Constant), Some("hipDeviceAttributeWarpSize"));
        assert_eq!(find("CU_DEVICE_ATTRIBUTE_WARP_SIZE", Kind::Constant), Some("hipDeviceAttributeWarpSize"));
        assert_eq!(find("cudaDevAttrWarpSize", Kind::Type), None);
    }
}
