//! Seeded property tests of the exact port. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or another run.

use super::laws;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Random text from the pieces that the lexer and the rules look at.
fn token_soup() -> impl Strategy<Value = Vec<u8>> {
    const PIECES: &str = "cudaFree|cudaError_t|warpSize|__shfl_sync|cudaGetDeviceProperties|cudaDeviceProp|cuComplex|\
        cudaDeviceGetAttribute|__CUDA_ARCH__|int|struct|enum|namespace|using|template|operator|const|for|a|R|1|'|\"|\
        \\|\\\n|\n|\r\n|\r| | | |/*|*/|//|#|##|\n#define |\n#if |\n#else\n|\n#endif\n|\n#include |\n#pragma unroll |\
        (|)|{|}|[|]|<|>|<< <|>> >|::|->|.|,|;|:|=|*|&|~|é|float2|cub|thrust|__grid_constant__|__maxnreg__|atomicAdd|\
        __device__ | asm(\"not.b32 %0, %0;\" : \"+r\"(|/* waveport: off */|/* waveport: on */";
    let piece = select(PIECES.split('|').map(|it| it.as_bytes().to_vec()).collect::<Vec<_>>());
    prop::collection::vec(prop_oneof![30 => piece, 1 => any::<u8>().prop_map(|byte| vec![byte])], 0..60)
        .prop_map(|pieces| pieces.concat())
}

/// One of `forms`, with each `@` in it replaced by something from `inner`.
fn filled(forms: &'static [&str], inner: impl Strategy<Value = String> + 'static) -> BoxedStrategy<String> {
    let fill = |(form, fillings): (&str, Vec<String>)| {
        fillings.iter().fold(form.to_owned(), |text, filling| text.replacen('@', filling, 1))
    };
    (select(forms), prop::collection::vec(inner, 2)).prop_map(fill).boxed()
}

/// Well-formed CUDA, in which each rule has work to do and names of the user's get in its way.
fn program() -> impl Strategy<Value = String> {
    const LEAVES: &[&str] = &[
        "a",
        "1'000",
        "warpSize",
        "cudaSuccess",
        "p.warpSize",
        "\"cudaFree\"",
        "threadIdx.x",
        "CUDART_VERSION",
    ];
    const EXPRESSIONS: &[&str] = &[
        "@ + @",
        "(@)",
        "cudaFree(@)",
        "__shfl_down_sync(~0u, @, @)",
        "__popc(__ballot_sync(~0u, @))",
        "atomicAdd(&a, @)",
        "__fadd_rd(@, @)",
        "min(@, @)",
        "make_float2(@, @).x",
        "M(@)",
        "cudaGetDeviceProperties(&p, @)",
    ];
    const STATEMENTS: &[&str] = &[
        "a = @;\n",
        "int warpSize = @;\n",
        "cudaDeviceProp p; // cudaFree\n",
        "float2 v = {@, @};\n",
        "cuComplex c = make_cuComplex(@, @);\n",
        "k<< <@, @>> >(a);\n",
        "k<<\n<@, 1>>>(a);\n",
        "a = cuda\\\nFree(@);\n",
        "cub::WarpReduce<int>(t).Sum(@);\n",
        "cooperative_groups::this_thread_block().sync();\n",
        "asm(\"add.s32 %0, %1, 1;\\n\"\n    \"not.b32 %0, %0;\" : \"=r\"(a) : \"r\"(@));\n",
        "asm volatile(\"{ .reg .pred q; setp.ne.s32 q, %1, 0; selp.b32 %0, 1, 2, q; }\" : \"=r\"(a) : \"r\"(@));\n",
        "#pragma unroll\n",
    ];
    const BLOCKS: &[&str] = &[
        "@@",
        "{\n@}\n",
        "for (int i = 0; i < warpSize; ++i) {\n@}\n",
        "#if __CUDA_ARCH__ >= 700\n@#else\n@#endif\n",
        "#ifdef __CUDA_ARCH__\n@#endif\n",
    ];
    const ITEMS: &[&str] = &[
        "__global__ void k(const __grid_constant__ int n) {\n@@}\n",
        "namespace n { struct S { int warpSize; __device__ void f() {\n@} }; }\n",
        "__device__ float2 operator+(float2 a, float2 b) {\n@}\n",
        "#define M(x) \\\n    __shfl_sync(~0u, x, warpSize - 1)\n",
        "#define NOT(x) \\\n    asm(\"not.b32 %0, %0; not.b32 %0, %0;\" \\\n : \"+r\"(x))\n",
        "template <class T> __device__ void g(cudaStream_t s) {\n@}\n",
    ];
    let expression =
        select(LEAVES).prop_map(String::from).prop_recursive(2, 6, 2, |it| filled(EXPRESSIONS, it));
    let block = filled(STATEMENTS, expression).prop_recursive(2, 6, 2, |inner| filled(BLOCKS, inner));
    prop::collection::vec(filled(ITEMS, block), 1..4).prop_map(|items| items.concat())
}

fn ported(text: &str) -> String {
    String::from_utf8(laws::port(text.as_bytes()).0).unwrap()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_lexer_loses_no_byte(text in prop_oneof![token_soup(), any::<Vec<u8>>()]) {
        laws::lexer_loses_no_byte(&text);
    }

    #[test]
    fn edits_never_overlap(text in token_soup()) {
        laws::port(&text);
    }

    #[test]
    fn any_ptx_is_translated_or_refused(ptx in "((add|ld|mov|\\.reg|@|L:|\\.s32|\\.b64|%[0-9]|%%laneid|[-,;{}()\\[\\]1é]) ?){0,12}") {
        laws::ptx_is_translated_or_refused(&ptx);
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, ..seeded() })]

    #[test]
    fn porting_twice_changes_nothing_more(text in program()) {
        // The project adds this line, which tells a port from a CUDA source with a branch for HIP.
        let once = "#include <hip/hip_runtime.h>\n".to_owned() + &ported(&text);
        prop_assert_eq!(ported(&once), once);
    }

    #[test]
    fn line_ends_change_neither_port_nor_findings(text in program(), end in select(&["\r\n", "\r"][..])) {
        let (port, findings) = laws::port(text.as_bytes());
        let expected = String::from_utf8(port).unwrap().replace('\n', end).into_bytes();
        prop_assert_eq!(laws::port(text.replace('\n', end).as_bytes()), (expected, findings));
    }

    #[test]
    fn a_marked_region_keeps_every_byte(before in program(), inside in program(), after in program()) {
        let region = format!("// waveport: off\n{inside}// waveport: on\n");
        let port = ported(&[&before[..], &region, &after].concat());
        prop_assert!(port.contains(&region));
    }
}
