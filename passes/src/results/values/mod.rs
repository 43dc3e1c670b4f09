//! Fixes for code to which nvcc gives a value that clang does not.

use super::Fix;

pub const FIXES: &[Fix] = &[];
