//! What the times from a GPU hold against the passes.

use serde::{Deserialize, Serialize};
use waveport_passes::FUSE;
use waveport_runtime::timing::{Group, Time, Times, Variant};

/// A smaller loss is not worth acting on, since the next measurement may not show it.
const LEAST_RATIO: f64 = 1.03;

/// A pass that made some kernels slower.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slowdown {
    /// For fusion, the kernel of each launch. For another pass, one kernel.
    pub kernels: Vec<String>,
    pub pass: String,
    pub reason: String,
}

/// A pass counts if it lost in some launch of its kernels, on some GPU, and won in none.
pub fn find<'a>(all: impl Iterator<Item = &'a Times>) -> Vec<Slowdown> {
    let (mut slowdowns, mut wins) = (Vec::new(), Vec::new());
    for (gpu, group) in all.flat_map(|times| times.groups.iter().map(move |group| (&times.gpu, group))) {
        for pass in passes_on_trial(group) {
            let has_it =
                |variant: &Variant| variant.is_fused || variant.passes.iter().any(|name| name == pass);
            let Some((with, without)) = fastest(group, has_it).zip(fastest(group, |it| !has_it(it))) else {
                continue;
            };
            if is_clearly_slower(with, without) {
                let reason = format!(
                    "it took {:.1} µs on {gpu}, and {:.1} µs without `{pass}`",
                    with.median, without.median
                );
                slowdowns.push(Slowdown { kernels: group.kernels.clone(), pass: pass.to_owned(), reason });
            } else if is_clearly_slower(without, with) {
                wins.push((&group.kernels, pass));
            }
        }
    }
    slowdowns.retain(|it| !wins.contains(&(&it.kernels, it.pass.as_str())));
    slowdowns
}

/// Each member of a fused group is timed alone too, which is where the other passes are judged.
fn passes_on_trial(group: &Group) -> Vec<&str> {
    if group.kernels.len() > 1 {
        return vec![FUSE];
    }
    group.variants.iter().flat_map(|variant| &variant.passes).map(String::as_str).collect()
}

fn fastest(group: &Group, counts: impl Fn(&Variant) -> bool) -> Option<Time> {
    let times = group.variants.iter().filter(|variant| counts(variant)).filter_map(|variant| variant.time);
    times.min_by(|one, other| one.median.total_cmp(&other.median))
}

fn is_clearly_slower(one: Time, other: Time) -> bool {
    one.median > LEAST_RATIO * other.median && one.lower_quartile > other.upper_quartile
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    /// Each launch of one kernel has some variants: their passes, their median, and how far their quartiles lie from it.
    fn dropped(launches: &[&[(&[&str], f64, f64)]]) -> Vec<String> {
        let variant = |&(passes, median, spread): &(&[&str], f64, f64)| {
            let time = json!({"median": median, "lower_quartile": median - spread, "upper_quartile": median + spread});
            json!({"build": "b", "passes": passes, "is_fused": false, "time": time})
        };
        let groups = launches.iter().map(|variants| {
            json!({"launch": 1, "kernels": ["k"], "bytes": 4, "variants": Vec::from_iter(variants.iter().map(variant))})
        });
        let times = json!({"version": 1, "gpu": "G", "architecture": "gfx942", "repeats": 9, "groups": Vec::from_iter(groups)});
        let times = serde_json::from_value(times).unwrap();
        super::find([&times].into_iter()).into_iter().map(|slowdown| slowdown.pass).collect()
    }

    #[test]
    fn a_pass_goes_only_for_a_clear_loss_that_is_its_own() {
        assert_eq!(dropped(&[&[(&[], 100.0, 1.0), (&["a", "b"], 110.0, 1.0)]]), ["a", "b"]);
        assert_eq!(dropped(&[&[(&[], 100.0, 1.0), (&["a", "b"], 110.0, 1.0), (&["a"], 90.0, 1.0)]]), ["b"]);
        assert!(dropped(&[&[(&[], 100.0, 0.0), (&["a"], 102.0, 0.0)]]).is_empty());
        assert!(dropped(&[&[(&[], 100.0, 6.0), (&["a"], 110.0, 6.0)]]).is_empty());
        let (lost, won) = (
            [(&[][..], 10.0, 0.0), (&["a"][..], 20.0, 0.0)],
            [(&[][..], 90.0, 0.0), (&["a"][..], 50.0, 0.0)],
        );
        assert!(dropped(&[&lost, &won]).is_empty());
    }
}
