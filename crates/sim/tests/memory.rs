//! Bounds checks on every path that an access can take, and the device's own interface.

mod common;

use common::{Kernel, POISON};
use waveport_sim::Target::*;
use waveport_sim::{Config, Device, Error, FaultKind, LaunchShape};

/// An index for each shape of access that has a path of its own, and the first thread whose index is 64.
const INDICES: [(&str, u32); 5] = [
    ("%index = add i32 %thread, 1", 63),
    ("%index = mul i32 %thread, 2", 32),
    ("%row = lshr i32 %thread, 4\n%index = add i32 %row, 61", 48),
    ("%column = and i32 %thread, 15\n%index = add i32 %column, 49", 15),
    ("%index = sub i32 64, %thread", 0),
];

#[test]
fn one_element_past_the_end_faults_in_every_space_and_shape() {
    let spaces = [
        ("ptr addrspace(1)", "%out", ""),
        ("ptr addrspace(3)", "@tile", ""),
        (
            "ptr addrspace(5)",
            "%local",
            "%local = alloca [64 x i32], addrspace(5)\ncall void @keep(ptr addrspace(5) %local)",
        ),
    ];
    let globals = "@tile = external addrspace(3) global [64 x i32]
        @escaped = addrspace(1) global ptr addrspace(5) null
        define void @keep(ptr addrspace(5) %p) noinline {
          store volatile ptr addrspace(5) %p, ptr addrspace(1) @escaped
          %read = load volatile i32, ptr addrspace(5) %p
          call void asm sideeffect \"\", \"~{memory}\"()
          ret void
        }";
    for (pointer, base, setup) in spaces {
        for (index, thread) in INDICES {
            for access in
                [format!("%result = load i32, {pointer} %at"), format!("store i32 %thread, {pointer} %at")]
            {
                let after = if setup.is_empty() { "" } else { "call void @keep(ptr addrspace(5) %local)" };
                let body = format!(
                    "{setup}\n{index}\n%at = getelementptr i32, {pointer} {base}, i32 %index\n{access}\n{after}"
                );
                let fault = Kernel::wavefront(Gfx942, &body).with(globals).fault();
                assert_eq!(fault.thread.x, thread, "{body}");
                let offset = match fault.kind {
                    FaultKind::OutOfBounds { access, nearest: Some(buffer) } => {
                        access.address - buffer.address
                    }
                    FaultKind::OutsideLds { access, size: 256 }
                    | FaultKind::OutsideStack { access, size: 256 } => access.address & 0xffff,
                    other => panic!("{other}"),
                };
                assert_eq!(offset, 256, "{body}");
            }
        }
    }
}

#[test]
fn loads_of_every_shape_read_the_right_elements() {
    let shapes: [fn(u32) -> u32; 5] = [|t| t + 1, |t| 2 * t, |t| t / 16 + 61, |t| t % 16 + 49, |t| 64 - t];
    for (ty, space) in [("i8", 1), ("i16", 4), ("i32", 1), ("i64", 4)] {
        let values: Vec<_> = (0..128).map(|value| format!("{ty} {value}")).collect();
        let table = format!(
            "@table = addrspace({space}) externally_initialized global [128 x {ty}] [{}]",
            values.join(", ")
        );
        let widen = [("i32", "bitcast"), ("i64", "trunc")]
            .into_iter()
            .find(|(it, _)| *it == ty)
            .map_or("zext", |(_, cast)| cast);
        for ((index, _), shape) in INDICES.into_iter().zip(shapes) {
            let body = format!(
                "{index}
                %at = getelementptr {ty}, ptr addrspace({space}) @table, i32 %index
                %loaded = load {ty}, ptr addrspace({space}) %at
                %result = {widen} {ty} %loaded to i32"
            );
            let results = Kernel::new(Gfx942, LaunchShape::new(1, 60), &body).with(&table).results();
            assert_eq!(results, (0..60).map(shape).collect::<Vec<_>>(), "{body}");
        }
    }
}

#[test]
fn fresh_memory_is_poison_in_every_block() {
    assert_eq!(Kernel::wavefront(Gfx942, "").results(), [POISON; 64]);
    let body =
        "%result = load volatile i32, ptr addrspace(3) @word\nstore volatile i32 1, ptr addrspace(3) @word";
    let kernel =
        Kernel::new(Gfx942, LaunchShape::new(9, 1), body).with("@word = addrspace(3) global i32 undef");
    assert_eq!(kernel.results(), [POISON; 9]);
}

#[test]
fn dynamic_lds_follows_static_lds_and_ends_where_the_launch_says() {
    let body = "store volatile i8 1, ptr addrspace(3) @small
        %at = getelementptr i32, ptr addrspace(3) @dynamic, i32 %thread
        store volatile i32 0, ptr addrspace(3) %at
        %result = ptrtoint ptr addrspace(3) @dynamic to i32";
    let globals = "@small = addrspace(3) global [3 x i8] undef\n@dynamic = external addrspace(3) global [0 x i32], align 16";
    let mut kernel = Kernel::wavefront(Gfx942, body).with(globals);
    kernel.shape.dynamic_lds_bytes = 256;
    assert_eq!(kernel.results()[0], 16);
    kernel.shape.dynamic_lds_bytes = 255;
    assert_eq!(kernel.fault().thread.x, 63);
}

#[test]
fn a_misaligned_atomic_and_an_unknown_instruction_are_named() {
    let misaligned = "%at = getelementptr i8, ptr addrspace(1) %out, i32 2\n%result = atomicrmw add ptr addrspace(1) %at, i32 1 monotonic";
    assert!(matches!(Kernel::wavefront(Gfx942, misaligned).fault().kind, FaultKind::MisalignedAtomic { .. }));
    let fault = Kernel::wavefront(Gfx942, "call void @llvm.amdgcn.s.sendmsg(i32 1, i32 0)").fault();
    assert_eq!(
        fault.kind.to_string(),
        "the intrinsic `llvm.amdgcn.s.sendmsg` is not implemented by the CPU device"
    );
}

#[test]
fn stats_count_what_active_lanes_do() {
    let body = "%old = load i32, ptr addrspace(1) %mine\n%result = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %old)";
    let (_, device) = Kernel::new(Gfx942, LaunchShape::new(3, 80), body).launch().unwrap();
    let stats = device.stats().kernels["kernel"];
    assert_eq!((device.stats().launches, stats.cross_lane_operations), (1, 6));
    assert_eq!((stats.global_bytes_read, stats.global_bytes_written), (960, 960));
    assert_eq!(stats.lane_utilisation, 80.0 / 128.0);
    assert!(stats.wavefront_instructions > 0 && stats.wavefront_instructions % 6 == 0);
}

#[test]
fn mistakes_of_the_caller_are_errors() {
    let mut device = Device::new(Config::new(Gfx942));
    for image in [&b"\x7fELF"[..], b"BC\xc0\xde\x35\x14\0\0", b"not IR", b"target triple = \"x86_64\""] {
        assert!(matches!(device.load_module(image), Err(Error::InvalidImage(_))));
    }
    let other = "target triple = \"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel void @k() \"target-cpu\"=\"gfx1100\" { ret void }";
    assert!(matches!(device.load_module(other.as_bytes()), Err(Error::WrongArch { .. })));

    let kernel = device
        .load_module(Kernel::wavefront(Gfx942, "").text().as_bytes())
        .unwrap()
        .kernel("kernel")
        .unwrap();
    let error = device.launch(&kernel, LaunchShape::new(1, 1), &[&[0; 4]]).unwrap_err();
    assert_eq!(error.to_string(), "invalid kernel arguments: argument 0 of `kernel` has 8 bytes, not 4");
    assert!(matches!(
        device.launch(&kernel, LaunchShape::new(0, 1), &[&[0; 8]]),
        Err(Error::InvalidShape(_))
    ));
    assert_eq!(device.stats().launches, 0);

    assert!(matches!(device.allocate(u64::MAX), Err(Error::OutOfMemory(_))));
    let buffer = device.allocate(16).unwrap();
    assert!(matches!(device.write(buffer + 8, &[0; 9]), Err(Error::InvalidAccess(_))));
    device.free(buffer).unwrap();
    assert!(matches!(device.free(buffer), Err(Error::InvalidPointer(_))));
    assert!(device.read(buffer, &mut [0]).unwrap_err().to_string().starts_with("use after free"));
}

#[test]
fn the_lanes_of_one_access_may_point_into_different_allocations() {
    let body = "%odd = trunc i32 %thread to i1
        %from = select i1 %odd, ptr addrspace(1) @one, ptr addrspace(1) @two
        %result = load i32, ptr addrspace(1) %from";
    let globals = "@one = addrspace(1) global i32 1\n@two = addrspace(1) global i32 2";
    assert_eq!(Kernel::wavefront(Gfx942, body).with(globals).results(), [2, 1].repeat(32));
}

#[test]
fn the_loads_and_stores_that_rocprim_writes_in_assembly_are_understood() {
    let body = r#"%pair = call i128 asm sideeffect "global_load_dwordx4 $0, $1 off sc1\09\0As_waitcnt vmcnt(0)", "=v,v"(ptr addrspace(1) @from)
        call void asm sideeffect "flat_store_dwordx4 $0, $1 sc1\09\0As_waitcnt vmcnt(0)", "v,v"(ptr addrspace(1) @to, i128 %pair)
        %last = getelementptr i8, ptr addrspace(1) @to, i32 15
        %result = call i32 asm sideeffect "flat_load_sbyte $0, $1 glc\0A\09s_waitcnt($2)", "=v,v,I"(ptr addrspace(1) %last, i32 0)"#;
    let globals = "@from = addrspace(1) global [2 x i64] [i64 1, i64 u0xfe00000000000000], align 16
        @to = addrspace(1) global i128 0, align 16";
    assert_eq!(Kernel::wavefront(Gfx942, body).with(globals).results(), [-2i32 as u32; 64]);
    let other = Kernel::wavefront(Gfx942, r#"%result = call i32 asm "v_mov_b32 $0, 1", "=v"()"#);
    assert!(other.fault().kind.to_string().starts_with("the inline assembly `v_mov_b32 $0, 1` is not"));
}
