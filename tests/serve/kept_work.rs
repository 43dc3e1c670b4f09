//! The local page loses none of the user's work, and says why it cannot go on.

use crate::KERNEL;
use crate::chromium::Chromium;
use crate::common::review::apply;
use crate::common::tree;
use crate::server::Server;

#[tokio::test]
async fn text_outlives_a_reload_a_slip_and_the_server() {
    let server = Server::start("");
    let page = Chromium::open(&server.address).await;
    page.find("#example option + option").await;
    page.click("Port").await;
    assert!(page.text("#outcome").await.starts_with("There is no CUDA yet"));

    page.find("#example").await.select_by_label("vector_add").await.unwrap();
    page.paste("#cuda", "", "// An edit keeps the name.\n").await;
    assert_eq!(page.value("#name").await, "vector_add");
    page.paste("#cuda", &page.value("#cuda").await, KERNEL).await;
    assert_eq!([page.value("#name").await, page.value("#example").await], ["", ""]);

    page.paste("#hip", "", "// by hand").await;
    page.click("Port").await;
    page.client.dismiss_alert().await.unwrap();
    assert_eq!(page.value("#hip").await, "// by hand");
    page.find("#arch").await.select_by_label("gfx90a").await.unwrap();
    page.click("Port").await;
    page.client.accept_alert().await.unwrap();
    page.find("#outcome .success").await;
    let port = page.value("#hip").await;

    page.client.refresh().await.unwrap();
    page.find("#arch option").await;
    let values = [page.value("#cuda").await, page.value("#hip").await, page.value("#arch").await];
    assert_eq!(values, [KERNEL, &port, "gfx90a"]);

    for (text, words) in
        [("Dear reader.", "does not compile as CUDA"), ("int one = 1;", "This code has no kernel")]
    {
        page.paste("#cuda", &page.value("#cuda").await, text).await;
        page.click("Port").await;
        assert!(page.text("#outcome .warning").await.contains(words));
        assert_eq!(page.value("#hip").await, port);
    }
    page.click("Show its port all the same").await;
    assert!(page.value("#hip").await.ends_with("int one = 1;"));

    page.find("#tolerance").await.clear().await.unwrap();
    page.find("#tolerance").await.send_keys("-1").await.unwrap();
    page.click("Recompile and verify").await;
    assert!(
        page.text("#outcome .error").await.ends_with("the tolerance must be a number that is not negative")
    );

    page.client.goto(&format!("{}0", server.address)).await.unwrap();
    assert!(page.text("main .error").await.starts_with("This address does not open the page"));
    page.client.goto(&server.address).await.unwrap();
    page.find("#arch option").await;
    assert_eq!(page.value("#cuda").await, "int one = 1;");

    // Each macro doubles the text of the one before, so the job is still at work when the server goes.
    let doubling: String = (1..60).map(|n| format!("#define M{n} M{0} + M{0}\n", n - 1)).collect();
    page.paste("#cuda", "", &format!("{doubling}#if M59\n#endif\n")).await;
    page.click("Port").await;
    crate::eventually("the job runs", || (server.job_processes() >= 2).then_some(()));
    drop(server);
    assert!(page.text("#outcome .error").await.contains("the server does not answer"));
}

#[tokio::test]
async fn an_opened_file_keeps_its_bytes_through_an_edit_and_the_export() {
    let server = Server::start("");
    let page = Chromium::open(&server.address).await;
    page.find("#arch option").await;
    let saved = b"// Gr\xf6\xdfe\r\n__global__ void twice(float *x) {\r\n    *x *= 2;\n}\r\n";
    page.open_file("old.cu", saved).await;
    page.find("#port[aria-disabled=false]").await;
    page.click("Port").await;
    assert!(page.text(".comparison").await.contains("// Größe"));
    assert!(!page.export("old-port.zip").await.read("migration_report.md").contains("edited by hand"));

    page.paste("#hip", "    *x", "    // Maß\n    *x").await;
    let export = page.export("old-port.zip").await;
    assert_eq!(tree(&export.path("original"))["old.cu"], saved);
    assert!(export.read("migration_report.md").contains("The edit has not been verified"));
    apply(&export, &export.path("original"));
    let port = tree(&export.path("original"))["old.hip"].escape_ascii().to_string();
    assert!(port.contains(r"\r\n// Gr\xf6\xdfe\r\n"), "{port}");
    assert!(port.ends_with(r"{\r\n    // Ma\xdf\r\n    *x *= 2;\n}\r\n"), "{port}");
}
