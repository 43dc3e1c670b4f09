//! The builds of the emitted text in which some code is what was analysed. No other build may fuse it.

use std::collections::{BTreeMap, BTreeSet};
use waveport_facts::text::{Dependencies, Place, Setting, Side, is_toolchain_macro, is_word};
use waveport_facts::{Program, flood};

#[derive(Clone, Default, PartialEq)]
pub struct Builds {
    /// The macros that must expand to these numbers, which the launcher checks.
    pub values: BTreeMap<String, String>,
    /// What the command line must say of the macros that choose `#if` branches.
    /// The preprocessor checks these at the top of the unit, since under other branches the fused code may not compile.
    pub switches: BTreeSet<Setting>,
}

impl Builds {
    /// Among those that read `site`. The error names what may differ in a way that cannot be checked.
    pub fn of(program: &Program<'_>, code: &Dependencies, side: Side, site: Place) -> Result<Self, String> {
        let is_everywhere =
            code.pieces.first().is_none_or(|own| program.text.is_read_with(own.start(), site));
        let values = if is_everywhere {
            code.settings(program, side, site)
        } else {
            Err("an `#if` around it".to_owned())
        };
        match values {
            Ok(values) => Ok(Self { values, ..Self::default() }),
            Err(what) if site.0 != super::MAIN_FILE => Err(what),
            Err(what) => Ok(Self { switches: switches(program, code, site).ok_or(what)?, ..Self::default() }),
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.values.extend(other.values.clone());
        self.switches.extend(other.switches.clone());
    }
}

/// The preprocessor is deterministic, so the macros that it starts with decide every branch.
fn switches(program: &Program<'_>, code: &Dependencies, site: Place) -> Option<BTreeSet<Setting>> {
    let text = &program.text;
    let mut is_known = true;
    let mut tested_for = |place: Place| {
        let tested = if text.is_read_with(place, site) { Some(Vec::new()) } else { text.tested_for(place) };
        is_known &= tested.is_some();
        tested.unwrap_or_default()
    };
    let mut tested = BTreeSet::new();
    for piece in &code.pieces {
        tested.extend(tested_for(piece.start()));
        for directive in text.directives_in(piece) {
            match directive.name {
                "include" => return None,
                "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" => {
                    tested.extend(&directive.operands)
                }
                _ => {}
            }
        }
    }
    // A name may be declared otherwise in a branch that this build skips.
    for name in
        code.declarations.iter().map(|&node| program.syntax.name(node)).filter(|name| program.has_rival(name))
    {
        let places = text.mentions(name).iter().map(|&(file, index)| (file, text.start(file, index)));
        tested.extend(places.flat_map(&mut tested_for));
    }
    for word in &code.words {
        tested.extend(text.definitions(word).iter().flat_map(|definition| tested_for(definition.place())));
    }
    tested.extend(text.given_names().filter(|&name| code.words.contains(name)));
    let all = flood(tested, |word| {
        let deciding = text.definitions(word).iter().flat_map(|definition| tested_for(definition.place()));
        deciding.chain(text.expanded([word])).collect::<Vec<_>>()
    });
    let switch = |name: &str| {
        Some(program.setting(name)).filter(|setting| setting.is_comparable() && !is_toolchain_macro(name))
    };
    let names = all.into_iter().filter(|&word| is_word(word) && word != "defined");
    names.map(switch).collect::<Option<_>>().filter(|_| is_known)
}
