//! Fixes that keep which lanes and threads meet at a warp operation or a barrier.

use super::Fix;

pub const FIXES: &[Fix] = &[];
