//! The formats that the compiler and this crate share. They are not a part of the crate's interface.

pub mod bundle;
pub mod code_object;
#[cfg(feature = "timing")]
pub mod launch_file;
pub(crate) mod manifest;
pub mod ptx;
pub mod wire;

use cpp_demangle::Symbol;
pub(crate) use waveport_ir::demangled;

/// The last parameter of a kernel that `fill-wavefront` has given one: the threads along x of the launch as it was asked for.
pub const THREAD_COUNT: &str = "wp_threads";

/// Whether a kernel's last parameter is the `wp_checked` that marks a fused one.
pub(crate) fn is_fused(symbol: &str) -> bool {
    symbol.ends_with("10wp_checked")
}

/// A kernel's name with its parameters, in a form that is the same for every vendor.
pub fn signature(symbol: &str) -> String {
    let full = Symbol::new(symbol).ok().and_then(|parsed| parsed.demangle().ok());
    compact(&full.filter(|_| symbol.starts_with("_Z")).unwrap_or_else(|| symbol.to_owned()))
}

/// A name from the port, with CUDA's types in place of those that HIP has for them.
pub fn in_cuda_spelling(name: &str) -> String {
    #[rustfmt::skip]
    const ELEMENTS: [(&str, &str); 12] = [
        ("char", "char"), ("unsigned char", "uchar"), ("short", "short"), ("unsigned short", "ushort"),
        ("int", "int"), ("unsigned int", "uint"), ("long", "long"), ("unsigned long", "ulong"),
        ("long long", "longlong"), ("unsigned long long", "ulonglong"), ("float", "float"), ("double", "double"),
    ];
    let mut name = name.replace("__hip_bfloat16", "__nv_bfloat16").replace("wp_nv_", "__nv_");
    if name.contains("HIP_vector_type") || name.contains("wp_") {
        for ((element, short), count) in ELEMENTS.iter().flat_map(|it| (1..=4).map(move |count| (it, count)))
        {
            name = name.replace(&format!("wp_{short}{count}"), &format!("{short}{count}"));
            for count_text in [format!("{count}u"), format!("(unsigned int){count}")] {
                name = name.replace(
                    &format!("HIP_vector_type<{element}, {count_text}>"),
                    &format!("{short}{count}"),
                );
            }
        }
    }
    name
}

/// A kernel's name in a form that is the same for every vendor, however it is spaced.
pub fn compact(name: &str) -> String {
    in_cuda_spelling(name).split_whitespace().collect()
}

/// How well code for `target` suits a GPU: more is better, and `None` is not at all.
pub fn fitness(target: &str, architecture: &str) -> Option<u32> {
    let (Some(target), Some(gpu)) = (target.strip_prefix("sm_"), architecture.strip_prefix("sm_")) else {
        return (target == architecture).then_some(0);
    };
    let digits = target.trim_end_matches(char::is_alphabetic);
    let (version, gpu) = (digits.parse::<u16>().ok()?, gpu.parse::<u16>().ok()?);
    // PTX runs on every later GPU, unless it is for one GPU (`a`) or one family (`f`).
    let runs = match &target[digits.len()..] {
        "" => version <= gpu,
        "f" => version <= gpu && version / 10 == gpu / 10,
        _ => version == gpu,
    };
    runs.then_some(2 * u32::from(version) + u32::from(digits != target))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_ptx_that_runs_is_the_best() {
        let best = |gpu| {
            let offered = ["gfx942", "sm_75", "sm_90a", "sm_90", "sm_120"];
            offered.into_iter().filter_map(|it| Some((fitness(it, gpu)?, it))).max().map(|(_, it)| it)
        };
        let gpus = ["sm_70", "sm_89", "sm_90", "sm_100", "sm_121", "gfx942", "gfx950"];
        let expected =
            [None, Some("sm_75"), Some("sm_90a"), Some("sm_90"), Some("sm_120"), Some("gfx942"), None];
        assert_eq!(gpus.map(best), expected);
    }

    #[test]
    fn an_instance_has_one_name_for_both_vendors() {
        let (hip, cuda) = ("_Z1kI15HIP_vector_typeIfLj4EEEvPT_", "_Z1kI6float4EvPT_");
        assert_eq!([hip, cuda].map(|symbol| compact(&demangled(symbol))), ["k<float4>"; 2]);
        assert_eq!(demangled("f"), "f");
    }
}
