//! The GPUs that waveport compiles for.

use serde::{Deserialize, Serialize};

/// A GPU architecture. AMD's sort before NVIDIA's.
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
    /// Pascal: the P100.
    #[serde(rename = "sm_60")]
    #[strum(serialize = "sm_60")]
    Sm60,
    /// Pascal: the GTX 10 series.
    #[serde(rename = "sm_61")]
    #[strum(serialize = "sm_61")]
    Sm61,
    /// Volta: the V100.
    #[serde(rename = "sm_70")]
    #[strum(serialize = "sm_70")]
    Sm70,
    /// Turing: the T4 and the RTX 20 series.
    #[serde(rename = "sm_75")]
    #[strum(serialize = "sm_75")]
    Sm75,
    /// Ampere: the A100.
    #[serde(rename = "sm_80")]
    #[strum(serialize = "sm_80")]
    Sm80,
    /// Ampere: the RTX 30 series.
    #[serde(rename = "sm_86")]
    #[strum(serialize = "sm_86")]
    Sm86,
    /// Ampere: Jetson Orin.
    #[serde(rename = "sm_87")]
    #[strum(serialize = "sm_87")]
    Sm87,
    /// Ada: the L40 and the RTX 40 series.
    #[serde(rename = "sm_89")]
    #[strum(serialize = "sm_89")]
    Sm89,
    /// Hopper: the H100 and H200.
    #[serde(rename = "sm_90")]
    #[strum(serialize = "sm_90")]
    Sm90,
    /// Hopper, with the instructions that no later GPU has.
    #[serde(rename = "sm_90a")]
    #[strum(serialize = "sm_90a")]
    Sm90a,
    /// Blackwell: the B200.
    #[serde(rename = "sm_100")]
    #[strum(serialize = "sm_100")]
    Sm100,
    /// The B200, with the instructions that no other GPU has.
    #[serde(rename = "sm_100a")]
    #[strum(serialize = "sm_100a")]
    Sm100a,
    /// Blackwell: the B300.
    #[serde(rename = "sm_103")]
    #[strum(serialize = "sm_103")]
    Sm103,
    /// Blackwell: Jetson Thor.
    #[serde(rename = "sm_110")]
    #[strum(serialize = "sm_110")]
    Sm110,
    /// Blackwell: the RTX 50 series.
    #[serde(rename = "sm_120")]
    #[strum(serialize = "sm_120")]
    Sm120,
    /// The RTX 50 series, with the instructions that no other GPU has.
    #[serde(rename = "sm_120a")]
    #[strum(serialize = "sm_120a")]
    Sm120a,
    /// Blackwell: the GB10.
    #[serde(rename = "sm_121")]
    #[strum(serialize = "sm_121")]
    Sm121,
}

impl Target {
    fn is_rdna(self) -> bool {
        matches!(self, Self::Gfx1100 | Self::Gfx1201)
    }

    /// Whether it is one of NVIDIA's, which get PTX and not a code object.
    pub fn is_nvidia(self) -> bool {
        self.multiprocessor().is_some()
    }

    /// The resident warps and the KiB of shared memory of an NVIDIA multiprocessor.
    fn multiprocessor(self) -> Option<(u32, u32)> {
        use Target::*;
        Some(match self {
            Gfx90a | Gfx942 | Gfx950 | Gfx1100 | Gfx1201 => return None,
            Sm60 => (64, 64),
            Sm61 | Sm70 => (64, 96),
            Sm75 => (32, 64),
            Sm80 => (64, 164),
            Sm87 => (48, 164),
            Sm86 | Sm89 | Sm120 | Sm120a | Sm121 => (48, 100),
            Sm90 | Sm90a | Sm100 | Sm100a | Sm103 => (64, 228),
            Sm110 => (48, 228),
        })
    }

    /// From Ampere on, the driver keeps 1 KiB of shared memory for each block.
    fn reserved_shared_bytes(self) -> u32 {
        if self >= Self::Sm80 { 1024 } else { 0 }
    }

    /// Lanes in a wavefront.
    pub fn wavefront_size(self) -> u32 {
        if self.is_rdna() || self.is_nvidia() { 32 } else { 64 }
    }

    /// The most shared memory (LDS) that a block can have, in bytes.
    pub fn lds_bytes(self) -> u32 {
        match (self, self.multiprocessor()) {
            (Self::Gfx950, _) => 160 * 1024,
            (Self::Sm60 | Self::Sm61, _) => 48 * 1024,
            (_, Some((_, shared_kib))) => shared_kib * 1024 - self.reserved_shared_bytes(),
            (_, None) => 64 * 1024,
        }
    }

    /// Wavefronts resident on each SIMD, for a kernel with these registers, LDS bytes and block size.
    #[doc(hidden)]
    pub fn occupancy(self, vgprs: u32, sgprs: u32, lds_bytes: u32, block_threads: u32) -> u32 {
        const SIMDS: u32 = 4;
        let (pool, granule, most, lds_pool) = match self.multiprocessor() {
            Some((warps, shared_kib)) => (512, 8, warps / SIMDS, shared_kib * 1024),
            // An RDNA workgroup processor is two compute units with their LDS pooled.
            None if self.is_rdna() => (1536, 24, 16, 2 * self.lds_bytes()),
            // A CDNA SIMD has 800 scalar registers. RDNA gives every wavefront its own.
            None => (512, 8, (800 / sgprs.max(1)).min(8), self.lds_bytes()),
        };
        let lds_bytes = lds_bytes.saturating_add(self.reserved_shared_bytes());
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
        assert_eq!(Gfx942.occupancy(10, 0, 0, 256), 8);
        assert_eq!(Gfx942.occupancy(65, 0, 0, 256), 7);
        assert_eq!(Gfx942.occupancy(65, 0, 0, 1024), 4);
        assert_eq!(Gfx942.occupancy(10, 0, 32 * 1024, 256), 2);
        assert_eq!(Gfx950.occupancy(10, 0, 32 * 1024, 256), 5);
        assert_eq!(Gfx1100.occupancy(97, 0, 0, 128), 12);
        assert_eq!([100, 106].map(|sgprs| Gfx942.occupancy(10, sgprs, 0, 256)), [8, 7]);
        assert_eq!(Gfx1100.occupancy(10, 106, 0, 256), 16);
        assert_eq!(Sm90.occupancy(32, 0, 0, 256), 16);
        assert_eq!(Sm90.occupancy(33, 0, 0, 256), 12);
        assert_eq!(Sm86.occupancy(16, 0, 48 * 1024, 256), 4);
    }

    #[test]
    fn nvidia_targets_have_nvcc_s_names() {
        assert_eq!((Sm90a.to_string(), "sm_120".parse()), ("sm_90a".to_owned(), Ok(Sm120)));
        assert_eq!(serde_json::to_string(&[Gfx90a, Sm90]).unwrap(), r#"["gfx90a","sm_90"]"#);
        assert_eq!((Sm90.lds_bytes(), Sm75.lds_bytes()), (227 * 1024, 64 * 1024));
    }
}
