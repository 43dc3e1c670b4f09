//! What the fixes know of a unit's threads. Each part is worked out once, when a fix first asks for it.

use super::contents::Contents;
use super::progress::joins::{self, Join};
use super::progress::waits::{Waits, may_wait};
use super::variation::Variations;
use std::cell::OnceCell;
use waveport_facts::Program;

pub struct Analyses<'a> {
    pub program: &'a Program<'a>,
    contents: OnceCell<Contents<'a>>,
    variations: OnceCell<Variations<'a>>,
    joins: OnceCell<Vec<Join>>,
    waits: OnceCell<Option<Waits<'a>>>,
}

impl<'a> Analyses<'a> {
    pub fn of(program: &'a Program<'a>) -> Self {
        let (contents, variations, joins, waits) = Default::default();
        Self { program, contents, variations, joins, waits }
    }

    pub fn contents(&self) -> &Contents<'a> {
        self.contents.get_or_init(|| Contents::of(self.program))
    }

    /// For the functions in which threads meet.
    pub fn variations(&'a self) -> &'a Variations<'a> {
        self.variations.get_or_init(|| Variations::starting_at(self.contents(), self.contents().functions()))
    }

    pub fn joins(&'a self) -> &'a [Join] {
        self.joins.get_or_init(|| joins::find(self))
    }

    /// `None` if nothing in the unit could be a wait.
    pub fn waits(&'a self) -> Option<&'a Waits<'a>> {
        self.waits.get_or_init(|| may_wait(self.program).then(|| Waits::of(self.contents()))).as_ref()
    }
}
