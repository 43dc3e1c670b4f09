//! Which statements are translated, refused or left alone. tests/recordings checks what translations compute.

use crate::FilePort;
use crate::properties::seeded;
use crate::tests::{findings, ported};
use proptest::prelude::*;
use std::collections::BTreeSet;
use waveport_ir::{EditSet, FindingId, Severity};

fn in_kernel(body: &str) -> String {
    format!("__global__ void k() {{\n{body}\n}}")
}

/// The port of a kernel's body, which a second port must leave as it is.
#[track_caller]
fn body(cuda: &str) -> String {
    let (cuda, port) = (in_kernel(cuda), ported(&in_kernel(cuda)));
    assert_eq!(findings(&cuda), []);
    assert_eq!(ported(&port), port);
    port.lines().skip(1).take(port.lines().count() - 2).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_refused(text: &str, id: FindingId, cause: &str) {
    let port = FilePort::find("test.cu", text.as_bytes(), &BTreeSet::new());
    let [finding] = &port.findings[..] else { panic!("{text}: {:?}", port.findings) };
    assert_eq!((finding.id, finding.severity), (id, Severity::Error), "{text}");
    assert!(finding.message.contains(cause), "{}", finding.message);
    assert_eq!(finding.location.line, text.lines().count() - 1, "{text}");
}

#[track_caller]
fn assert_ptx_refused(ptx: &str, id: FindingId, cause: &str) {
    let text = in_kernel(&format!(r#"asm("{ptx}" : "=r"(d) : "r"(a), "l"(p));"#));
    assert_refused(&text, id, cause);
    assert_eq!(ported(&text), text);
}

#[test]
fn one_instruction_becomes_one_statement() {
    assert_eq!(
        body(r#"asm("xor.b32 %0, %1, %2;" : "=r"(v.x) : "r"(a | b), "r"(warpSize));"#),
        "v.x = uint32_t(a | b) ^ uint32_t(WP_WARP_SIZE);  // xor.b32 %0, %1, %2;"
    );
    assert_eq!(
        body(
            r#"if (c) __asm__ __volatile__("mov.f32 %[to], %[from];" : [to] "=f"(x) : [from] "f"(y + 1)); else f();"#
        ),
        "if (c) x = (y + 1);  /* mov.f32 %[to], %[from]; */ else f();"
    );
}

#[test]
fn operands_with_effects_are_evaluated_once() {
    let port = body(r#"asm("mul.lo.u32 %0, %1, %1;" : "+r"(*p++) : "r"(next()), "r"(unused()));"#);
    assert_eq!(["p++", "next()", "unused()"].map(|effect| port.matches(effect).count()), [1, 1, 1], "{port}");
}

#[test]
fn an_input_is_read_before_a_store_changes_it() {
    let port = body(r#"asm("st.u32 [%0], 0; st.u32 [%0+4], %1;" :: "l"(p), "r"(p[0]));"#);
    assert!(port.find("= p[0];").unwrap() < port.find("wp_ptx::st").unwrap(), "{port}");
}

#[test]
fn a_macro_in_an_operand_may_have_effects_and_operators() {
    let port =
        body("#define NEXT c ? *p++ : 0\nasm(\"set.lt.u32.f32 %0, %1, %1;\" : \"=r\"(d) : \"f\"(NEXT));");
    assert!(port.contains("const auto ptx_1 = NEXT;") && port.contains("ptx_1 < ptx_1"), "{port}");
}

#[test]
fn only_volatile_statements_pin_their_accesses() {
    let load = |qualifier: &str| {
        body(&format!(r#"asm {qualifier}("ld.shared.u32 %0, [%1+4];" : "=r"(d) : "r"(a));"#))
    };
    assert!(load("").starts_with("d = wp_ptx::ld<uint32_t>(wp_ptx::shared(a, 4));"));
    assert!(
        load("volatile").starts_with("d = wp_ptx::ld<uint32_t>(wp_ptx::shared(a, 4), wp_ptx::in_order);")
    );
}

#[test]
fn a_macro_may_stand_for_the_keyword() {
    let aliases = "#ifdef A\n#define ASM __asm__ __volatile__\n#else\n#define ASM asm\n#endif\n";
    assert!(body(&format!(r#"{aliases}ASM("not.b32 %0, %0;" : "+r"(x));"#)).contains("\nx = ~uint32_t(x);"));
}

#[test]
fn a_register_outlives_its_statement_once_in_each_scope() {
    let (open, close) = (r#"asm("{ .reg .pred p;"); asm("mov.pred p, 1;");"#, r#"asm("}");"#);
    let declarations = |text: String| body(&text).matches("bool ptxreg_p").count();
    assert_eq!(declarations(format!("{open} {close} {open} {close}")), 1);
    assert_eq!(declarations(format!("#if A\n{open}\n#else\n{open}\n#endif\n{close}")), 2);
    assert_refused(&in_kernel(&format!("{open}\n{open}")), FindingId::UntranslatedPtx, "hides a register");
}

#[test]
fn a_tied_input_starts_its_output() {
    assert!(
        body(r#"asm("not.b32 %0, %1;" : "=r"(x) : "0"(y));"#)
            .contains("uint32_t ptx_0 = y;\n    ptx_0 = ~ptx_0;")
    );
}

#[test]
fn variables_keep_clear_of_the_operands_names() {
    let port = body(r#"asm("{.reg .b32 t; not.b32 t, %1; not.b32 %0, t;}" : "=r"(ptx_0) : "r"(ptx_t));"#);
    assert!(port.contains("ptxx_t = ~uint32_t(ptx_t);") && port.contains("ptx_0 = ptxx_0;"), "{port}");
}

#[test]
fn comments_inside_a_statement_survive() {
    let port = body("asm(\"not.b32 %0, %0; // inner\\n\" // flips it\n : \"+r\"(x));");
    assert!(port.contains("// flips it\n"), "{port}");
}

#[test]
fn raw_strings_splices_and_crlf_are_read() {
    assert!(body("asm(R\"x(\n not.b32 %0, %0;\n)x\" : \"+r\"(x));").starts_with("x = ~uint32_t(x);"));
    assert!(body("asm(\"not.b32 \\\n%0,\\x20%0\\073\" : \"+r\"(x));").starts_with("x = ~uint32_t(x);"));
    let port = ported("// top\r\n#define F(x) asm(\"not.b32 %0, %0; not.b32 %0, %0;\" : \"+r\"(x))\r\n");
    assert!(port.contains("do { \\\r\n") && !port.replace("\r\n", "").contains('\n'), "{port}");
}

#[test]
fn other_processors_asm_stays() {
    let text = r#"
        int f() asm("other_name");
        #define PAUSE(op) asm volatile(#op ::: "memory")
        void host() {
            asm volatile("rdtsc" : "=a"(lo), "=d"(hi));
            asm("add %1, %0;" : "+r"(x) : "r"(y));
            asm("vadd.f32 s0, s1, s2;");
            asm("" : "+r"(x));
            PAUSE(pause);
        }
        __device__ void amd() { asm("v_mov_b32 %0, 0" : "=v"(x)); asm volatile("" ::: "memory"); }"#;
    assert_eq!((ported(text).as_str(), findings(text)), (text, vec![]));
}

#[test]
fn missing_hardware_is_named() {
    use FindingId::*;
    for (ptx, id) in [
        ("{.reg .pred p; bar.red.popc.u32 %0, 1, 64, p;}", PartialBarrier),
        ("mbarrier.arrive.expect_tx.shared.b64 _, [%1], 32;", BulkCopy),
        ("cp.async.bulk.tensor.1d.shared::cluster.global.tile [%1], [%2, {%1}], [%1];", BulkCopy),
        ("barrier.cluster.arrive;", BlockCluster),
        ("mov.u32 %0, %%cluster_ctarank;", BlockCluster),
        ("ld.shared::cluster.u32 %0, [%1];", BlockCluster),
    ] {
        assert_ptx_refused(ptx, id, "`");
    }
}

#[test]
fn a_tensor_core_form_without_a_translation_is_left_for_a_kernel_to_reach() {
    for ptx in [
        "wgmma.fence.sync.aligned;",
        "mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32 {%0, %0}, {%1}, {%1}, {%1, %1};",
        "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %0}, {%1, %1}, {%1, %1}, {%1, %1}, %1, 0;",
        "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%0, %0}, [%1];",
    ] {
        let text = in_kernel(&format!(r#"asm("{ptx}" : "=r"(d) : "r"(a));"#));
        assert_eq!(findings(&text), [(2, FindingId::TensorCore, Severity::Warning)]);
        assert_eq!(ported(&text), in_kernel(&format!("wp_unsupported_tensor_core();  // {ptx}")));
    }
}

#[test]
fn anything_else_that_is_not_translated_says_why() {
    for (ptx, cause) in [
        ("tex.2d.v4.s32.s32 {%0, %0, %0, %0}, [%2, {%1, %1}];", "has no translation for these coordinates"),
        ("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0}, [%1];", "wrong length"),
        ("mma.sync.aligned.m8n8k16.col.row.s32.s8.s8.s32 {%0, %0}, {%1}, {%1}, {%1, %1};", "not a form"),
        ("mma.sync.aligned.m8n8k16.row.col.s32.s8.f16.s32 {%0, %0}, {%1}, {%1}, {%1, %1};", "not a form"),
        ("add.novel.u32 %0, %1, %1;", "with `.novel`"),
        ("add.u32 %0, %1;", "takes 3 operands"),
        ("add.u32 %0, %1, %7;", "uses %7"),
        ("add.u64 %0, %1, %1;", "wrong size"),
        ("add.u32 %0, %1, %1", "`;` is expected at its end"),
        ("mov.u32 %0, %%dynamic_smem_size;", "`%dynamic_smem_size`"),
        ("ld.global.u32 %0, [table];", "`table`"),
        (".shared .b32 buffer[4];", "`.shared`"),
        ("bra elsewhere;", "not in the same asm statement"),
        ("atom.exch.b128 %0, [%2], %2;", "at most 64 bits"),
        ("vadd.u32.u32.u32.sat %0, %1, %1;", "than the PTX manual"),
        ("vmin.s32.s32.s32 %0.h1, %1, %1, %1;", "than the PTX manual"),
    ] {
        assert_ptx_refused(ptx, FindingId::UntranslatedPtx, cause);
    }
}

#[test]
fn exit_is_a_return_only_in_a_kernels_own_body() {
    assert_eq!(body(r#"asm("exit;");"#), "return;  // exit;");
    assert_refused(
        "__device__ void f() {\nasm(\"exit;\");\n}",
        FindingId::UntranslatedPtx,
        "kernel's own body",
    );
    assert_refused(
        &in_kernel(r#"[&] { asm("exit;"); }();"#),
        FindingId::UntranslatedPtx,
        "kernel's own body",
    );
}

#[test]
fn text_that_macros_leave_open_is_refused() {
    let using = |macros: &str| format!("{macros}\n{}", in_kernel(r#"asm(OP " %0, %0;" : "+r"(x));"#));
    let id = FindingId::UntranslatedPtx;
    assert_refused(&using(""), id, "neither this file nor its headers define");
    assert_refused(&using("#ifndef OP\n#define OP \"not.b32\"\n#endif"), id, "the command line may define");
    assert_refused(
        &using("#if A\n#define OP \"not.b32\"\n#else\n#define OP \"neg.s32\"\n#endif"),
        id,
        "which definition",
    );
    assert_refused(&using("#define OP OP"), id, "`OP`");
    let doubling: String = (0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    assert_refused(&using(&format!("#define M0 \" \"\n{doubling}#define OP M40")), id, "too large");
    let same_meaning = using("#if A\n#define OP \"not.b32\"\n#else\n#define OP \"not\" \".b32\"\n#endif");
    assert!(ported(&same_meaning).contains("x = ~uint32_t(x);"));
}

#[test]
fn a_refusal_is_as_grave_as_its_branch_is_certain() {
    let under =
        |test: &str| findings(&in_kernel(&format!("{test}\nasm(\"bar.red.or.pred p, 1, 64, p;\");\n#endif")));
    let grades = |test| under(test).into_iter().map(|finding| finding.2).collect::<Vec<_>>();
    assert_eq!(grades("#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800"), [Severity::Error]);
    assert_eq!(grades("#ifdef SPLIT"), [Severity::Warning]);
    assert_eq!(grades("#if __CUDA_ARCH__ >= 700\n#else"), []);
    let in_macro = "#define SYNC asm(\"bar.red.or.pred p, 1, 64, p;\")\n";
    assert_eq!(findings(in_macro), [(1, FindingId::PartialBarrier, Severity::Warning)]);
    assert_eq!(
        findings(&format!("{in_macro}void f() {{ SYNC; }}")),
        [(1, FindingId::PartialBarrier, Severity::Error)]
    );
}

#[test]
fn a_value_that_differs_on_amd_is_translated_with_a_warning() {
    let text = in_kernel(r#"asm("mov.u32 %0, %nsmid;" : "=r"(x));"#);
    assert!(ported(&text).contains("x = 1024;"));
    assert_eq!(findings(&text), [(2, FindingId::MachineValue, Severity::Warning)]);
}

#[test]
fn an_expansion_keeps_other_macros_and_is_ported_only_once() {
    let text = "#define SIZE 4\n#define OP(op, x) asm(#op \".b32 %0, %1;\" : \"=r\"(x) : \"r\"(SIZE))\nvoid f() { OP(not, y); }";
    let port = ported(text);
    assert!(port.contains("/* OP(not, y); */ y = ~uint32_t(SIZE);"), "{port}");
    assert_eq!((ported(&port).as_str(), findings(&port)), (port.as_str(), vec![]));
}

fn soup(pieces: &'static str, longest: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces.split('¦').collect::<Vec<_>>()), 0..longest)
        .prop_map(|it| it.concat())
}

fn instruction() -> impl Strategy<Value = String> {
    const OPCODES: &str = "mov add addc mad mul24 dp2a shl bfe lop3 prmt setp set selp slct testp cvt ld st atom red cp cvta \
        fence shfl vote match elect bar bra vadd vset4 vmad vshl fma div";
    const MODIFIERS: &str = ".u32¦.s32¦.b32¦.b64¦.b8¦.b128¦.f32¦.f16x2¦.e4m3x2¦.pred¦.v2¦.lo¦.wide¦.cc¦.sat¦.lt¦.and¦.add¦.sync¦\
        .up¦.all¦.rni¦.wrap¦.pack¦.async.ca¦.shared¦.L2::cache_hint";
    const OPERANDS: &str = "%0¦%1¦%2¦%3¦%0.b1¦%1.h32¦%1.b¦p¦!p¦%0|p¦-%1¦v¦v.y¦_¦7¦-1¦1.5¦0fFF800000¦[%2+4]¦[]¦{%0, %1}¦{}¦%tid.x¦L";
    let choice = |words: Vec<&'static str>| prop::sample::select(words);
    let operands = prop::collection::vec(choice(OPERANDS.split('¦').collect()), 0..6);
    (choice(OPCODES.split_whitespace().collect()), soup(MODIFIERS, 5), operands)
        .prop_map(|(opcode, modifiers, operands)| format!("{opcode}{modifiers} {};", operands.join(", ")))
}

fn assert_edits_apply(text: &str) {
    let edits = FilePort::find("test.cu", text.as_bytes(), &BTreeSet::new()).edits;
    EditSet::new(edits).unwrap().apply(text.as_bytes()).unwrap();
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_instruction_is_translated_or_refused(instruction in instruction()) {
        let text = in_kernel(&format!(
            r#"asm("{{.reg .pred p; .reg .v2 .b32 v; L: {instruction}}}" : "+r"(d) : "r"(a), "l"(p), "n"(4));"#
        ));
        let port = ported(&text);
        prop_assert_eq!(port == text, !findings(&text).is_empty());
        prop_assert!(!port.contains(char::from(1)));
    }

    #[test]
    fn broken_statements_and_macros_do_no_harm(text in soup(
        "asm¦asm(¦ volatile¦\"not.b32 %0, %0;\"¦\"é%\\\"¦\"+r\"(x)¦\"\"¦:¦::¦(¦)¦)¦,¦;¦{¦}¦[¦ A¦ B(¦ x¦#x¦##¦ warpSize¦...¦\\\n¦\n¦\
         \n#define A ¦\n#define B(x) ¦\n#define B(x, ...) ¦\n#undef A\n¦\n#if C\n¦\n#else\n¦\n#endif\n¦__device__ f() {",
        30,
    )) {
        assert_edits_apply(&text);
    }
}
