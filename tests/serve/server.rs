//! Starts a server, and talks to it.

use crate::common::{Sandbox, tree};
use rustix::process::Pid;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use ureq::http::{Request, Response};

pub struct Server {
    pub process: Child,
    /// The first line that it printed.
    pub address: String,
    pub authority: String,
    pub token: String,
    /// Its working folder, with its temporary files in `tmp`.
    pub sandbox: Sandbox,
}

pub struct Reply(Response<Vec<u8>>);

impl Server {
    pub fn start(options: &str) -> Self {
        Self::start_with(options, &[])
    }

    pub fn start_with(options: &str, environment: &[(&str, &str)]) -> Self {
        let (sandbox, mut address) = (Sandbox::with(&[]), String::new());
        std::fs::create_dir(sandbox.path("tmp")).unwrap();
        let mut command = sandbox.command(format!("serve --port 0 {options}").trim());
        command.env("TMPDIR", sandbox.path("tmp")).envs(environment.iter().copied());
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut address).unwrap();
        let address = address.trim_end().to_owned();
        let (authority, token) = address.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { process, authority: authority.to_owned(), token: token.to_owned(), address, sandbox }
    }

    /// With no header but these. One named `Host` replaces the usual one; the connection is to the server all the same.
    pub fn send(&self, method: &str, route: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let request = Request::builder().method(method).uri(format!("http://{}{route}", self.authority));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
        let sent = match method {
            "GET" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body).unwrap()),
        };
        Reply(sent.unwrap().map(|mut body| body.read_to_vec().unwrap()))
    }

    pub fn get(&self, route: &str) -> Reply {
        self.send("GET", route, &[("Authorization", &format!("Bearer {}", self.token))], "")
    }

    pub fn post(&self, route: &str, body: impl ToString) -> Reply {
        self.send("POST", route, &[("Authorization", &format!("Bearer {}", self.token))], &body.to_string())
    }

    /// The processes of its jobs, which all work under its temporary folder.
    pub fn job_processes(&self) -> usize {
        let scratch = self.sandbox.path("tmp").canonicalize().unwrap();
        let folders =
            std::fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.path().join("cwd").read_link().ok());
        folders.filter(|folder| folder.starts_with(&scratch)).count()
    }

    /// The process of its one job.
    pub fn job(&self) -> Pid {
        let stats = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|it| std::fs::read_to_string(it.ok()?.path().join("stat")).ok());
        let parent = |stat: &str| stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok();
        let mut own = stats.filter(|stat| parent(stat) == Some(self.process.id()));
        Pid::from_raw(own.next().unwrap().split(' ').next().unwrap().parse().unwrap()).unwrap()
    }

    pub fn is_idle(&self) -> bool {
        let folders = std::fs::read_dir(self.sandbox.path("tmp")).unwrap().flatten();
        let mut jobs = folders.filter_map(|folder| std::fs::read_dir(folder.path()).ok()).flatten();
        self.job_processes() == 0 && jobs.next().is_none()
    }

    pub fn has_written_nothing(&self) -> bool {
        self.is_idle() && tree(&self.sandbox.path("")).is_empty()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.0.status(), status, "{}", self.text());
        self
    }

    /// Checks that the reply is this refusal, and that it says `words`.
    #[track_caller]
    pub fn expect_refusal(self, status: u16, code: &str, words: &str) -> Self {
        let reply = self.expect(status);
        let refusal = reply.json();
        assert!(refusal["code"] == code && refusal["error"].as_str().unwrap().contains(words), "{refusal}");
        reply
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name).map(|value| value.to_str().unwrap())
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.body()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.bytes()).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(self.bytes()).unwrap()
    }

    /// Server-sent events, without the `[DONE]` that must end them.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        assert_eq!(self.header("content-type"), Some("text/event-stream"));
        let text = self.text();
        let events = text.strip_suffix("data: [DONE]\n\n").unwrap().split_terminator("\n\n");
        events.map(|event| serde_json::from_str(event.strip_prefix("data: ").unwrap()).unwrap()).collect()
    }
}
