//! The GPUs that waveport compiles for.

use serde::{Deserialize, Serialize};

/// An AMD GPU architecture.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Target {
    /// CDNA 2: the MI200 series.
    Gfx90a,
    /// CDNA 3: the MI300 series.
    #[default]
    Gfx942,
    /// CDNA 4: the MI350 series.
    Gfx950,
    /// RDNA 3.
    Gfx1100,
    /// RDNA 4.
    Gfx1201,
}

impl Target {
    fn is_rdna(self) -> bool {
        matches!(self, Self::Gfx1100 | Self::Gfx1201)
    }

    /// Lanes in a wavefront.
    pub fn wavefront_size(self) -> u32 {
        if self.is_rdna() { 32 } else { 64 }
    }

    /// The most shared memory (LDS) that a block can have, in bytes.
    pub fn lds_bytes(self) -> u32 {
        if self == Self::Gfx950 { 160 * 1024 } else { 64 * 1024 }
    }

    /// Wavefronts resident on each SIMD, for a kernel with these vector registers, LDS bytes and block size.
    #[doc(hidden)]
    pub fn occupancy(self, vgprs: u32, lds_bytes: u32, block_threads: u32) -> u32 {
        const SIMDS: u32 = 4;
        // An RDNA workgroup processor is two compute units with their LDS pooled.
        let (pool, granule, most, lds_pool) =
            if self.is_rdna() { (1536, 24, 16, 2 * self.lds_bytes()) } else { (512, 8, 8, self.lds_bytes()) };
        let by_registers = most.min(pool / vgprs.max(1).next_multiple_of(granule));
        let block_waves = block_threads.max(1).div_ceil(self.wavefront_size());
        let blocks = (by_registers * SIMDS / block_waves).min(lds_pool / lds_bytes.max(1));
        (blocks * block_waves).div_ceil(SIMDS)
    }
}

#[cfg(test)]
mod tests {
    use super::Target::*;

    #[test]
    fn occupancy_is_capped_by_registers_lds_and_block_size() {
        assert_eq!(Gfx942.occupancy(10, 0, 256), 8);
        assert_eq!(Gfx942.occupancy(65, 0, 256), 7);
        assert_eq!(Gfx942.occupancy(65, 0, 1024), 4);
        assert_eq!(Gfx942.occupancy(10, 32 * 1024, 256), 2);
        assert_eq!(Gfx950.occupancy(10, 32 * 1024, 256), 5);
        assert_eq!(Gfx1100.occupancy(97, 0, 128), 12);
    }
}
