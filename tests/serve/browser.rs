//! The local page and the report, in headless Chromium.

use crate::chromium::Chromium;
use crate::common::review::apply;
use crate::common::{Sandbox, repository};
use crate::server::Server;
use crate::{KERNEL, PROGRAM};
use fantoccini::key::Key;

fn with_control(key: Key) -> String {
    format!("{}{key}", Key::Control)
}

#[tokio::test]
async fn a_user_pastes_ports_edits_recompiles_and_exports() {
    let server = Server::start("");
    let page = Chromium::open(&server.address).await;
    page.find("#arch option").await;
    page.paste("#cuda", "", PROGRAM).await;
    page.find("#arch").await.select_by_label("gfx90a").await.unwrap();
    page.click("Port").await;
    assert!(page.text("#outcome .success").await.starts_with("Ported and compiled"));
    let stages = ["parse", "graph", "lowering", "codegen-and-jit", "build-instruction"];
    assert_eq!(page.texts("#stages .stage").await, stages);
    assert_eq!(page.texts("#stages .pass").await.len(), waveport_passes::PASSES.len());
    assert!(page.value("#hip").await.contains("hipMemcpy(host"));
    assert_eq!(page.texts(".comparison td.code").await[..2], [PROGRAM.lines().next().unwrap(); 2]);
    assert!(page.texts(".comparison del").await.contains(&"cudaMalloc".to_owned()));
    assert!(page.texts(".comparison ins").await.contains(&"hipMalloc".to_owned()));
    assert_eq!(page.text(".card h4").await, "sums gfx90a");
    assert_eq!(page.text(".card .source").await, "counted from compiled code");

    page.paste("#hip", "= value;", "= valu;").await;
    assert!(page.texts("#outcome .success").await.is_empty(), "a verdict must not outlive its text");
    page.press(&with_control(Key::Enter)).await;
    assert!(page.text(".comparison .findings td:last-child").await.contains("error[compile-error]"));

    page.paste("#hip", "= valu;", "= value + 1;").await;
    page.click("Recompile and verify").await;
    page.find("#outcome details").await;
    assert!(page.text("#outcome .error").await.starts_with("The results differ"));
    let report = page.export("kernel-port.zip").await.read("migration_report.md");
    assert!(report.contains("**It is not ready to merge.** Its results differ"), "{report}");

    assert!(!page.shows("#stale").await);
    page.paste("#hip", "= value + 1;", "= value; // </script> edited").await;
    assert!(page.texts("#outcome *").await.is_empty() && page.shows("#stale").await);
    page.click("Recompile and verify").await;
    assert!(page.text("#outcome .success").await.starts_with("Verified"));
    assert_eq!(page.texts("#outcome pre").await, ["</script> 496 1520\n"]);
    assert!(page.texts(".card .source").await.contains(&"counted on the CPU device".to_owned()));

    let export = page.export("kernel-port.zip").await;
    assert!(export.read("migration_report.md").contains("It was verified against the CUDA"));
    assert_eq!(export.read("original/kernel.cu"), PROGRAM);
    apply(&export, &export.path("original"));
    assert_eq!(export.read("original/kernel.hip"), page.value("#hip").await);
    assert!(export.read("port/kernel.hip").contains("// </script> edited"));
    page.assert_contained().await;
}

#[tokio::test]
async fn the_page_takes_examples_and_dropped_files_works_by_keyboard_and_shows_refusals() {
    let server = Server::start("--max-body 4000");
    let page = Chromium::open(&server.address).await;
    page.find("#example option + option").await;
    let back = format!("{}{}", Key::Shift, Key::Tab);
    for keys in [&*back, &back, &back, "launch", &Key::Tab, &Key::Tab, &Key::Tab, &Key::Tab, &Key::Enter] {
        page.press(keys).await;
    }
    page.find("#outcome .success").await;
    assert_eq!(
        page.texts(".graph .name").await[..2],
        ["one kernel: fused_scale_add_bias_rectify", "1. scale"]
    );

    page.find("#arch").await.select_by_label("gfx1100").await.unwrap();
    assert!(page.texts("#outcome *").await.is_empty() && page.shows("#stale").await);
    page.find("#arch").await.select_by_label("gfx942").await.unwrap();
    assert!(!page.shows("#stale").await);

    let colour = async || page.find("body").await.css_value("background-color").await.unwrap();
    let before = colour().await;
    page.find("#theme").await.send_keys(" ").await.unwrap();
    assert_ne!(colour().await, before);

    let drop = "const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([arguments[0]], '<img src=x>.cu'));
        document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));";
    page.run(drop, &[KERNEL]).await;
    page.find("#state:not(:empty)").await;
    assert_eq!([page.value("#cuda").await, page.value("#name").await], [KERNEL, "<img src=x>"]);
    assert!(page.texts("#review *").await.is_empty(), "the figures were the example's");

    page.paste("#cuda", "", &" ".repeat(4000)).await;
    page.press(&with_control(Key::Enter)).await;
    assert!(page.text("#outcome .error").await.contains("over the limit of 4000 bytes"));
    page.assert_contained().await;
}

#[tokio::test]
async fn a_report_shows_findings_and_reasons_in_place_and_draws_one_page_of_many_files() {
    let sandbox = Sandbox::with(&[(
        "k/<img src=x>.cu",
        &format!("{PROGRAM}{}#include <cuda/annotated_ptr>\n", "\n".repeat(99)),
    )]);
    let apart = std::fs::read(repository().join("tests/programs/fusion/keep_neighbour_read.cu")).unwrap();
    sandbox.write("k/apart.cu", apart);
    (1..999).for_each(|n| sandbox.write(&format!("k/h{n}.h"), "cudaError_t f();\n".repeat(n % 200 + 1)));
    sandbox.run("compile k -o out --report r.html").expect(1);
    let page = Chromium::open(&format!("file://{}", sandbox.path("r.html").display())).await;
    assert_eq!(page.text(".totals dd").await, "1,000");
    assert!(
        page.run("return document.querySelectorAll('main *').length", &[]).await.as_u64().unwrap() < 2000
    );

    assert_eq!(page.text("#file h2").await, "k/<img src=x>.cu");
    assert!(page.text("tr:has(+ .findings) td.code").await.contains("cuda/annotated_ptr"));
    assert_eq!(page.text("tr:has(+ .findings) td.line").await, (PROGRAM.lines().count() + 100).to_string());
    let rows = page.texts(".comparison tr").await.len();
    page.find(".fold button").await.send_keys(&Key::Enter).await.unwrap();
    assert!(page.texts(".comparison tr").await.len() > rows);

    let first_file = "[aria-label=files] tbody td";
    page.click("Lines").await;
    assert_eq!(page.text(first_file).await, "k/h199.h");
    page.click("Lines").await;
    assert_eq!(page.text(first_file).await, "k/h200.h");
    page.click("Next").await;
    assert_eq!(page.text(".bar span").await, "21–40 of 1,000");
    page.find("input[type=search]").await.send_keys("APART").await.unwrap();
    assert_eq!(page.texts("[aria-label=files] tbody .link").await, ["k/apart.cu"]);

    page.click("k/apart.cu").await;
    assert_eq!(
        page.text(".graph text.apart").await,
        "not fused: smooth reads t[i - 1], which another block of scale writes"
    );

    page.client.set_window_size(400, 700).await.unwrap();
    page.click("smooth").await;
    assert!(page.text("#wanted").await.contains("__global__ void smooth") && page.shows("#wanted").await);
    let width =
        page.run("return document.querySelector('#wanted .code').clientWidth / innerWidth", &[]).await;
    assert!(width.as_f64().unwrap() > 0.75, "{width}");
    page.client.back().await.unwrap();
    assert!(page.texts("#wanted").await.is_empty() && page.shows("[aria-label=kernels] :focus").await);
    page.assert_contained().await;
}
