//! A headless Chromium that is driven as a user would drive it.

use crate::common::Sandbox;
use crate::common::review::unzipped;
use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

pub struct Chromium {
    pub client: Client,
    _driver: Driver,
    /// Its profile, and its `downloads`.
    pub folder: Sandbox,
}

struct Driver(Child);

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

impl Chromium {
    pub async fn open(address: &str) -> Self {
        let folder = Sandbox::with(&[]);
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").stdout(std::fs::File::create(folder.path("log")).unwrap()).process_group(0);
        command.env("HOME", folder.path("")).env("TMPDIR", folder.path(""));
        let driver = Driver(command.spawn().expect("`make test` installs chromedriver"));
        let port: u16 = crate::eventually("chromedriver listens", || {
            folder.read("log").split_once("successfully on port ")?.1.split_once('.')?.0.parse().ok()
        });
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1400,1000";
        let mut flags: Vec<_> = flags.split(' ').map(String::from).collect();
        flags.push(format!("--user-data-dir={}", folder.path("profile").display()));
        // Chromium does not start its sandbox for root.
        flags.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".to_owned()));
        let options =
            json!({"args": flags, "prefs": {"download.default_directory": folder.path("downloads")}});
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities([("goog:chromeOptions".to_owned(), options)].into_iter().collect());
        let client = builder.connect(&format!("http://127.0.0.1:{port}")).await.unwrap();
        client.goto(address).await.unwrap();
        Self { client, _driver: driver, folder }
    }

    /// Waits for it to appear.
    pub async fn find(&self, selector: &str) -> Element {
        let wait = self.client.wait().at_most(Duration::from_secs(120)).every(Duration::from_millis(50));
        match wait.for_element(Locator::Css(selector)).await {
            Ok(element) => element,
            Err(error) => panic!("{selector}: {error}\n{:?}", self.texts("main").await),
        }
    }

    pub async fn text(&self, selector: &str) -> String {
        self.find(selector).await.text().await.unwrap()
    }

    pub async fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].map((it) => it.textContent)";
        serde_json::from_value(self.run(script, &[selector]).await).unwrap()
    }

    pub async fn value(&self, selector: &str) -> String {
        self.find(selector).await.prop("value").await.unwrap().unwrap()
    }

    pub async fn click(&self, label: &str) {
        let button = self.client.find(Locator::XPath(&format!("//button[. = '{label}']"))).await.unwrap();
        button.click().await.unwrap();
    }

    /// Sends keys to whatever has the focus.
    pub async fn press(&self, keys: &str) {
        self.client.active_element().await.unwrap().send_keys(keys).await.unwrap();
    }

    /// Puts `text` in the place of `old` in an editor, all at once, as pasting does.
    pub async fn paste(&self, selector: &str, old: &str, text: &str) {
        let script = "const [selector, old, text] = arguments, editor = document.querySelector(selector);
            const start = editor.value.indexOf(old);
            editor.focus();
            editor.setSelectionRange(start, start + old.length);
            return start >= 0 && document.execCommand('insertText', false, text);";
        assert_eq!(self.run(script, &[selector, old, text]).await, true);
    }

    /// Chooses a file in the dialog of “Open a file…”.
    pub async fn open_file(&self, name: &str, bytes: &[u8]) {
        self.folder.write(name, bytes);
        self.find("#chooser").await.send_keys(self.folder.path(name).to_str().unwrap()).await.unwrap();
    }

    /// Presses “Download zip”, and unpacks what is saved under this name.
    pub async fn export(&self, name: &str) -> Sandbox {
        self.click("Download zip").await;
        let path = self.folder.path("downloads").join(name);
        let export = unzipped(&crate::eventually("the zip is saved", || std::fs::read(&path).ok()));
        std::fs::remove_file(path).unwrap();
        export
    }

    pub async fn shows(&self, selector: &str) -> bool {
        let script =
            "const { top, right, height } = document.querySelector(arguments[0]).getBoundingClientRect();
            return height > 0 && top >= 0 && top < innerHeight && right <= innerWidth";
        self.run(script, &[selector]).await == true
    }

    pub async fn run(&self, script: &str, arguments: &[&str]) -> Value {
        self.client.execute(script, arguments.iter().map(|it| json!(it)).collect()).await.unwrap()
    }

    /// Checks that no text became markup, and that the page asked nothing of anyone but its server.
    pub async fn assert_contained(&self) {
        let script = "const asked = performance.getEntriesByType('resource').map((it) => it.name);
            return [window.injected ?? 0, document.images.length, asked.filter((it) => !it.startsWith(location.origin))]";
        assert_eq!(self.run(script, &[]).await, json!([0, 0, []]));
    }
}
