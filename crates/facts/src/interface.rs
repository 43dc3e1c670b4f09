//! What a unit offers to the others that it is linked with, and what it asks of them.

use crate::{Family, Program};
use waveport_ir::syntax::{DeclarationId, Kind, Space};
use waveport_ir::{Interface, OtherUse};

impl Program<'_> {
    pub fn interface(&self) -> Interface {
        let syntax = self.syntax;
        let is_main = |&id: &DeclarationId| {
            let definition = syntax[id].definition.filter(|&node| syntax[node].parent.is_none());
            let place = definition.and_then(|node| self.place(node));
            syntax[id].kind == Kind::Function && place.is_some_and(|place| !self.text.is_conditional(place))
        };
        let declarations = (0..syntax.declarations.len() as u32).map(DeclarationId);
        let defined = declarations.filter(|&id| self.is_linked(id) && syntax.definition(id).is_some());
        Interface {
            has_main: self.named("main").iter().any(is_main),
            loads_by_name: self.loads_by_name(),
            defines: defined.map(|id| syntax[id].name.clone()).collect(),
            uses: self
                .text
                .all_words()
                .filter_map(|word| Some((word.to_owned(), self.use_of(word)?)))
                .collect(),
        }
    }

    pub(crate) fn loads_by_name(&self) -> bool {
        Interface::LOADERS.iter().any(|loader| self.text.has_word(loader))
    }

    fn is_linked(&self, id: DeclarationId) -> bool {
        let declaration = &self.syntax[id];
        declaration.is_users
            && !declaration.is_internal
            && (declaration.kind == Kind::Function || declaration.is_static)
    }

    /// What any build may do with another unit's function or variable of this name.
    fn use_of(&self, name: &str) -> Option<OtherUse> {
        if self.has_unseen_use(name, None) || self.unresolved.iter().any(|&node| self.word_at(node) == name) {
            return Some(OtherUse::Any);
        }
        let used = self.named(name).iter().filter(|&&id| self.is_linked(id) && !self.uses(id).is_empty());
        used.map(|&id| {
            self.largest_block(id).map_or(OtherUse::Any, |most_threads| OtherUse::Launch { most_threads })
        })
        .max()
    }

    /// Of a kernel that this unit only launches, in blocks that are the same in every build.
    fn largest_block(&self, kernel: DeclarationId) -> Option<u32> {
        let declaration = &self.syntax[kernel];
        if declaration.space != Space::Kernel || self.syntax.definition(kernel).is_some() {
            return None;
        }
        let family = Family {
            name: declaration.name.clone(),
            root: self.root(kernel),
            definition: *self.declaring(self.root(kernel)).first()?,
            instances: Vec::new(),
            launches: Vec::new(),
            fused: Vec::new(),
            changed_by: Vec::new(),
        };
        let bound = self.bound(&family, &self.launches_here(family.root).ok()?).ok()?;
        (!bound.varies()).then_some(bound.threads)
    }
}
