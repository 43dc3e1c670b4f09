//! Turns an optimised LLVM module into [`Program`]s of closures over lane registers.
//!
//! Vectors and aggregates are split into scalars here. An instruction that has no translation becomes an
//! operation that faults with its name, so only a program that reaches it is stopped.

mod address;
mod aggregate;
mod allocate;
mod amdgcn;
mod assembly;
mod atomic;
mod builder;
mod convert;
mod cross_lane;
mod cuda;
mod float;
mod flush;
mod fp8;
mod function;
mod globals;
mod instruction;
mod integer;
mod kernel;
mod library;
mod load;
mod matrix;
mod memory;
mod order;
mod vector;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use inkwell::context::Context;
use waveport_llvm::{DebugLocation, Layout, Unsupported, Value};

use crate::code::{Location, LocationId, Locations, Program};
use crate::memory::{Memory, Region};
use crate::{Config, Error};
use globals::Globals;

type Decoded<T> = Result<T, Unsupported>;

/// Loads a module: its code, and its variables, which are allocated and initialised in `memory`.
pub(crate) fn decode(
    image: &[u8],
    config: &Config,
    memory: &Memory,
) -> Result<(Program, Vec<Arc<Region>>), Error> {
    waveport_llvm::catching_errors(|context| decode_in(context, image, config, memory))
        .map_err(Error::InvalidImage)?
}

fn decode_in(
    context: &Context,
    image: &[u8],
    config: &Config,
    memory: &Memory,
) -> Result<(Program, Vec<Arc<Region>>), Error> {
    let module = load::load(context, image, config)?;
    let layout = Layout::of(&module);
    let defined: Vec<Value> = Value::functions(&module).into_iter().filter(|f| f.entry().is_some()).collect();
    let (globals, variables) = Globals::allocate(&module, &defined, memory)?;

    let mut scope = Scope {
        config,
        layout,
        globals,
        locations: Locations::default(),
        location_ids: HashMap::new(),
        rounds_freely: false,
    };
    let invalid =
        |Unsupported(what)| Error::InvalidImage(format!("{what} is not implemented by the CPU device"));
    let functions =
        defined.iter().map(|&f| function::decode(&mut scope, f)).collect::<Decoded<_>>().map_err(invalid)?;
    let kernels = kernel::describe_all(&scope, &defined);
    Ok((
        Program { functions, kernels, locations: scope.locations, rounds_freely: scope.rounds_freely },
        variables,
    ))
}

/// What the functions of a module share while they are decoded.
struct Scope<'m> {
    config: &'m Config,
    layout: Layout<'m>,
    globals: Globals<'m>,
    locations: Locations,
    location_ids: HashMap<DebugLocation<'m>, u32>,
    rounds_freely: bool,
}

impl<'m> Scope<'m> {
    fn intern(&mut self, location: Option<DebugLocation<'m>>) -> LocationId {
        let location = location?;
        if let Some(&id) = self.location_ids.get(&location) {
            return Some(id);
        }
        let inlined_at = self.intern(location.inlined_at());
        let (line, column) = location.line_and_column();
        let (directory, file) = location.directory_and_file().unwrap_or_default();
        let file = Path::new(&directory).join(file);
        let previous = self.locations.0.last().map(|last| &last.file).filter(|previous| ***previous == *file);
        let file = previous.cloned().unwrap_or_else(|| file.into());
        let id = self.locations.0.len() as u32;
        self.locations.0.push(Location { file, line, column, inlined_at });
        self.location_ids.insert(location, id);
        Some(id)
    }
}

/// The low `bits` bits set.
fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

fn sign_extend(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}
