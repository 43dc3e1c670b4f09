//! The intrinsics that the optimiser makes only now and then.

mod common;

use common::Kernel;
use waveport_sim::Target;

/// Each sets `%v`, with these values at hand: `%ints` is 3, -7, 12, `%floats` the same as floats, `%mask` true, true,
/// false, `%x` is 3, and `%f` is 0.5.
const CASES: [(&str, i32); 14] = [
    ("%v = call i32 @llvm.vector.reduce.add(<3 x i32> %ints)", 8),
    ("%v = call i32 @llvm.vector.reduce.mul(<3 x i32> %ints)", -252),
    ("%v = call i32 @llvm.vector.reduce.smin(<3 x i32> %ints)", -7),
    ("%v = call i32 @llvm.vector.reduce.umax(<3 x i32> %ints)", -7),
    ("%g = call float @llvm.vector.reduce.fmax(<3 x float> %floats)", 1200),
    ("%g = call float @llvm.vector.reduce.fadd(float %f, <3 x float> %floats)", 850),
    ("%v = call i32 @llvm.experimental.vector.extract.last.active(<3 x i32> %ints, <3 x i1> %mask, i32 0)", -7),
    (
        "%w = call <6 x i32> @llvm.vector.interleave2(<3 x i32> %ints, <3 x i32> zeroinitializer)
         %v = extractelement <6 x i32> %w, i32 4",
        12,
    ),
    (
        "%w = call <3 x i32> @llvm.masked.load(ptr addrspace(1) @ints, <3 x i1> %mask, <3 x i32> splat (i32 100))
         %v = call i32 @llvm.vector.reduce.add(<3 x i32> %w)",
        96,
    ),
    ("%v = call i32 @llvm.sshl.sat(i32 %x, i32 30)", i32::MAX),
    ("%v = call i32 @llvm.clmul(i32 %x, i32 %x)", 5),
    ("%g = call float @llvm.tanh(float %f)", 46),
    ("%p = call {float, float} @llvm.sincos(float %f)\n%g = extractvalue {float, float} %p, 1", 87),
    ("%p = call {float, float} @llvm.modf(float %f)\n%g = extractvalue {float, float} %p, 0", 50),
];

/// A case that sets the float `%g` gives a hundred times that.
#[test]
fn each_gives_the_value_of_its_definition() {
    let globals = "@ints = addrspace(1) externally_initialized global <3 x i32> <i32 3, i32 -7, i32 12>";
    let inputs = "%ints = load <3 x i32>, ptr addrspace(1) @ints
        %floats = sitofp <3 x i32> %ints to <3 x float>
        %mask = icmp slt <3 x i32> %ints, splat (i32 10)
        %x = extractelement <3 x i32> %ints, i32 0
        %three = sitofp i32 %x to float
        %f = fdiv float %three, 6.0";
    for (case, expected) in CASES {
        let scaled =
            if case.contains("%g =") { "%h = fmul float %g, 100.0\n%v = fptosi float %h to i32" } else { "" };
        let body = format!("{inputs}\n{case}\n{scaled}\n%result = add i32 %v, 0");
        assert_eq!(
            Kernel::wavefront(Target::Gfx942, &body).with(globals).results()[0] as i32,
            expected,
            "{case}"
        );
    }
}
