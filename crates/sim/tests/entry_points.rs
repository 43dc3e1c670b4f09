//! The HIP functions, called from Rust as a binding would call them.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use waveport_sim::host::{entry_point, serve};
use waveport_sim::{Config, Target};

#[test]
fn there_is_a_device_once_one_is_served() {
    type GetAttribute = extern "C" fn(&mut c_int, c_int, c_int) -> c_int;
    const WARP_SIZE: c_int = 87;
    const NO_DEVICE: c_int = 100;
    // SAFETY: this is the function's signature in HIP's header.
    let get =
        unsafe { transmute::<*const c_void, GetAttribute>(entry_point("hipDeviceGetAttribute").unwrap()) };
    let mut lanes = 0;
    assert_eq!(get(&mut lanes, WARP_SIZE, 0), NO_DEVICE);
    serve(Config::new(Target::Gfx90a));
    assert_eq!((get(&mut lanes, WARP_SIZE, 0), lanes), (0, 64));
    assert!(entry_point("hipCreateTextureObject").is_none());
}
