//! Joins the units' summaries, so that each unit is compiled with what all of them need.

use crate::pipeline::Summary;
use crate::project::{File, Project};
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use waveport_facts::text::words_in;
use waveport_ir::{FileRole, Finding, Interface, Linkage, OtherUse, Repair};
use waveport_passes::results::Habit;

/// By unit. One that clang has not read has none.
pub type Summaries = BTreeMap<usize, Summary>;

/// Adds to each unit's needs those that the habits of the units bring about.
pub fn settle_needs(project: &Project, summaries: &mut Summaries, is_whole_program: bool) {
    let habits: BTreeSet<_> = summaries.values().flat_map(|summary| summary.habits.iter().cloned()).collect();
    // clang has not read the C and C++ files, so they may pass anything to a function that they name.
    let host_words = LazyCell::new(|| {
        let units = project.indices(|file| file.role == FileRole::Host).into_iter();
        units
            .flat_map(|unit| interface_by_words(project, unit).uses)
            .map(|(word, _)| word)
            .collect::<BTreeSet<_>>()
    });
    let is_defined =
        |name: &str| habits.contains(&Habit::Defines(name.to_owned())) || host_words.contains(name);
    let lacks_unit = LazyCell::new(|| {
        !is_defined("main")
            || habits.iter().any(|habit| matches!(habit, Habit::Needs(name) if !is_defined(name)))
    });
    for (&unit, summary) in summaries {
        let build = &project.files[unit].build;
        let may_hold = |habit: &Habit| match habit {
            _ if habits.contains(habit) => true,
            Habit::SharesArgumentsOf(_) if build.is_for_toolkit => true,
            Habit::ResetsDevice => {
                build.is_for_toolkit
                    || build.is_merged
                    || Habit::RESETTING_CALLS.iter().any(|&call| host_words.contains(call))
            }
            Habit::AliasesArgumentsOf(name) | Habit::SharesArgumentsOf(name) => host_words.contains(name),
            // The toolkit compiles no file with strict aliasing.
            Habit::NoneDefines(name) => !build.is_for_toolkit && !is_whole_program && !is_defined(name),
            Habit::IsUnseen => !is_whole_program && (build.is_merged || *lacks_unit),
            Habit::NeedsStack => build.is_for_toolkit || build.is_merged,
            Habit::FillsBoolsOf(class) => {
                host_words.contains(class.as_str())
                    && Habit::FILLING_CALLS.iter().any(|&call| host_words.contains(call))
            }
            Habit::ReadsConstant(_) | Habit::Defines(_) | Habit::Needs(_) => false,
        };
        for (_, needs) in summary.contingent.drain(..).filter(|(causes, _)| causes.iter().any(may_hold)) {
            summary.needs.repairs.extend(needs.repairs);
            summary.needs.findings.extend(needs.findings);
        }
    }
}

/// Spares each unit's later jobs from asking again which headers it reads.
pub fn note_headers(project: &mut Project, summaries: &Summaries) {
    for (&unit, summary) in summaries {
        let facts = &mut project.files[unit].unit;
        facts.fixed_headers.clone_from(&summary.fixed_headers);
        facts.possible_headers.clear();
    }
}

/// For each file, the repairs that any unit asks for.
pub fn repairs(project: &Project, summaries: &Summaries) -> Vec<BTreeSet<Repair>> {
    let mut by_file = vec![BTreeSet::new(); project.files.len()];
    for (file, repair) in summaries.values().flat_map(|summary| &summary.needs.repairs) {
        // HIP that is taken as it is, and a marked region, are the user's own business.
        let File { is_verbatim, frozen, .. } = &project.files[*file];
        if !is_verbatim && !frozen.touches(&repair.range()) {
            by_file[*file].insert(repair.clone());
        }
    }
    by_file
}

/// Makes the repairs a part of the exact port of one file. `repairs` are those of every file.
pub fn repair(project: &mut Project, index: usize, repairs: &[BTreeSet<Repair>]) -> Result<(), Box<Finding>> {
    let file = &project.files[index];
    // A unit includes the support headers of all its files, so that they come before any of the user's macros.
    let is_served = |other: &&File| file.role == FileRole::Device || other.is_fragment;
    let included =
        if file.role == FileRole::Included || file.is_verbatim { Vec::new() } else { project.files_of(file) };
    let served = included.into_iter().filter(is_served).filter_map(|other| project.index_of(&other.output));
    let served = served.chain([index]).flat_map(|other| &repairs[other]);
    let headers: BTreeSet<_> = served.filter_map(|repair| repair.header.clone()).collect();
    if repairs[index].is_empty() && headers.is_empty() {
        return Ok(());
    }
    let file = &mut project.files[index];
    file.flags.has_unmarked_aliases |= headers.contains(waveport_passes::results::NO_STRICT_ALIASING);
    let repaired = file.repair(&repairs[index], headers);
    repaired.map_err(|cause| Box::new(Finding::internal(&file.name, format!("its fixes failed: {cause}"))))
}

/// Tells each unit what the others do with its functions and variables, given that there are no more of them.
pub fn close(project: &mut Project, summaries: &Summaries) {
    let is_unit = |&index: &usize| project.files[index].role != FileRole::Included;
    let unread = (0..project.files.len()).filter(is_unit).filter(|index| !summaries.contains_key(index));
    let by_words: Vec<_> = unread.map(|unit| (unit, interface_by_words(project, unit))).collect();
    let read = summaries.iter().map(|(&unit, summary)| (unit, &summary.interface));
    let interfaces: Vec<_> =
        read.clone().chain(by_words.iter().map(|(unit, interface)| (*unit, interface))).collect();

    let mut users = HashMap::<&str, Vec<_>>::new();
    for &(unit, interface) in &interfaces {
        for (name, &usage) in &interface.uses {
            users.entry(name).or_default().push((unit, interface.has_main, usage));
        }
    }
    for (unit, own) in read {
        // Two units that each have a `main` are never linked together.
        let is_linked = |other: usize, has_main: bool| other != unit && !(has_main && own.has_main);
        if interfaces.iter().any(|&(other, theirs)| theirs.loads_by_name && is_linked(other, theirs.has_main))
        {
            continue;
        }
        let other_use = |name: &String| {
            let linked =
                users.get(name.as_str())?.iter().filter(|&&(other, has_main, _)| is_linked(other, has_main));
            Some((name.clone(), linked.map(|&(.., usage)| usage).max()?))
        };
        project.files[unit].unit.linkage =
            Linkage::Closed(own.defines.iter().filter_map(other_use).collect());
    }
}

/// A unit that clang has not read may do anything with any name that its files hold.
fn interface_by_words(project: &Project, unit: usize) -> Interface {
    let texts: Vec<_> =
        project.files_of(&project.files[unit]).iter().map(|file| file.port().unwrap_or_default()).collect();
    let words: BTreeSet<_> = texts.iter().flat_map(|text| words_in(text)).collect();
    Interface {
        loads_by_name: Interface::LOADERS.iter().any(|loader| words.contains(loader)),
        uses: words.into_iter().map(|word| (word.to_owned(), OtherUse::Any)).collect(),
        ..Interface::default()
    }
}
