//! Pools of stream-ordered memory. Nothing is pooled, so a pool only keeps its settings and counts its bytes.

use std::collections::HashMap;
use std::ffi::c_int;

use super::ffi::{Out, hip_api};
use super::{Runtime, Status};

/// The handle of a device's default pool is this plus its number.
const FIRST_DEFAULT: usize = 0x200;

// These are of `hipMemPoolAttr`. Those before the threshold are policies for reuse.
const RELEASE_THRESHOLD: c_int = 4;
const RESERVED: c_int = 5;
const MOST_RESERVED: c_int = 6;
const USED: c_int = 7;
const MOST_USED: c_int = 8;

#[derive(Default)]
struct Pool {
    policies: HashMap<c_int, c_int>,
    threshold: u64,
    used: u64,
    most_used: u64,
}

#[derive(Default)]
pub(super) struct Pools {
    pools: HashMap<usize, Pool>,
    /// By device, where the program has chosen one.
    chosen: HashMap<u32, usize>,
    /// The pool and the size of each buffer, by its address.
    buffers: HashMap<u64, (usize, u64)>,
}

impl Pools {
    pub fn of_device(&self, device: u32) -> usize {
        self.chosen.get(&device).copied().unwrap_or(FIRST_DEFAULT + device as usize)
    }

    pub fn note_allocation(&mut self, handle: usize, address: u64, bytes: u64) {
        let pool = self.pools.entry(handle).or_default();
        pool.used += bytes;
        pool.most_used = pool.most_used.max(pool.used);
        self.buffers.insert(address, (handle, bytes));
    }

    pub fn note_release(&mut self, address: u64) {
        if let Some((handle, bytes)) = self.buffers.remove(&address) {
            self.pools.entry(handle).or_default().used -= bytes;
        }
    }
}

impl Runtime {
    fn pool(&mut self, handle: usize) -> &mut Pool {
        self.pools.pools.entry(handle).or_default()
    }
}

hip_api! {
    fn hipDeviceGetDefaultMemPool(runtime, pool: Out<usize>, device: c_int) {
        pool.set(FIRST_DEFAULT + runtime.check_device(device)? as usize)
    }

    fn hipDeviceGetMemPool(runtime, pool: Out<usize>, device: c_int) {
        pool.set(runtime.pools.of_device(runtime.check_device(device)?))
    }

    fn hipDeviceSetMemPool(runtime, device: c_int, pool: usize) {
        let device = runtime.check_device(device)?;
        runtime.pools.chosen.insert(device, pool);
        Ok(())
    }

    fn hipMemPoolCreate(runtime, pool: Out<usize>) {
        pool.set(runtime.new_handle())
    }

    fn hipMemPoolDestroy(runtime, pool: usize) {
        runtime.pools.chosen.retain(|_, chosen| *chosen != pool);
        Ok(())
    }

    fn hipMemPoolTrimTo(_) {
        Ok(())
    }

    fn hipMemPoolSetAttribute(runtime, pool: usize, attribute: c_int, value: Out<u8>) {
        let pool = runtime.pool(pool);
        match attribute {
            1..RELEASE_THRESHOLD => drop(pool.policies.insert(attribute, value.cast().as_input().at(0)?)),
            RELEASE_THRESHOLD => pool.threshold = value.cast().as_input().at(0)?,
            MOST_RESERVED | MOST_USED if value.cast::<u64>().as_input().at(0)? == 0 => pool.most_used = pool.used,
            _ => return Err(Status::InvalidValue),
        }
        Ok(())
    }

    fn hipMemPoolGetAttribute(runtime, pool: usize, attribute: c_int, out: Out<u8>) {
        let pool = runtime.pool(pool);
        match attribute {
            1..RELEASE_THRESHOLD => out.cast().set(pool.policies.get(&attribute).copied().unwrap_or(1)),
            RELEASE_THRESHOLD => out.cast().set(pool.threshold),
            RESERVED | USED => out.cast().set(pool.used),
            MOST_RESERVED | MOST_USED => out.cast().set(pool.most_used),
            _ => Err(Status::InvalidValue),
        }
    }
}
