//! Each way in which the server says no, and the ends of jobs.

use crate::common::Sandbox;
use crate::server::Server;
use crate::{KERNEL, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use std::io::{Read, Write};
use std::net::TcpStream;

const GUARDED: [(&str, &str); 9] = [
    ("GET", "/"),
    ("GET", "/demo-kernels"),
    ("GET", "/benchmark-report"),
    ("GET", "/no-such-route"),
    ("POST", "/port"),
    ("POST", "/cold-start"),
    ("POST", "/recompile"),
    ("POST", "/export"),
    ("POST", "/aggregate-metric"),
];

/// Sends a request by hand, and leaves the connection open. `rest` is the last headers and the body.
fn open(server: &Server, route: &str, rest: &str) -> TcpStream {
    let Server { authority, token, .. } = server;
    let mut connection = TcpStream::connect(authority).unwrap();
    write!(connection, "POST {route}?token={token} HTTP/1.1\r\nHost: {authority}\r\n{rest}").unwrap();
    connection
}

fn sized(body: impl ToString) -> String {
    let body = body.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

/// A request to verify a program that makes the file `started`, and then never ends. It has first left a
/// process running in a session of its own.
fn endless(server: &Server) -> serde_json::Value {
    let started = server.sandbox.path("started");
    let source = format!(
        "#include <cstdio>\n#include <unistd.h>\nint main() {{
            if (!fork()) {{ setsid(); if (fork()) _exit(0); fclose(fopen({started:?}, \"w\")); sleep(600); _exit(0); }}
            for (;;) pause();
        }}"
    );
    json!({"cuda_code": source, "edited_code": source})
}

/// A request to port a source in which each macro doubles the text of the one before.
fn never_compiles() -> serde_json::Value {
    let doubling: String = (1..60).map(|n| format!("#define M{n} M{0} + M{0}\n", n - 1)).collect();
    json!({"cuda_code": format!("{doubling}#if M59\n#endif\n")})
}

fn start_endless(server: &Server) -> TcpStream {
    let connection = open(server, "/recompile", &sized(endless(server)));
    eventually("the program runs", || std::fs::remove_file(server.sandbox.path("started")).ok());
    assert!(server.job_processes() >= 2);
    connection
}

#[test]
fn every_route_but_health_needs_the_token() {
    let server = Server::start("");
    let token = &server.token;
    for (method, route) in GUARDED {
        let reply = server.send(method, route, &[], "{}").expect_refusal(401, "wrong-token", "Bearer");
        assert_eq!(reply.header("www-authenticate"), Some("Bearer"));
        assert!(!reply.text().contains(token));
        for wrong in ["", &token[1..], &token[..token.len() - 1], &format!("{token}0")] {
            server.send(method, &format!("{route}?token={wrong}"), &[], "{}").expect(401);
            server.send(method, route, &[("Authorization", &format!("Bearer {wrong}"))], "{}").expect(401);
        }
        server
            .send(method, route, &[("Authorization", token), ("Cookie", &format!("token={token}"))], "{}")
            .expect(401);
    }
    let page = server.send("GET", &format!("/?a=1&token={token}"), &[], "").expect(200);
    assert_eq!(
        (page.header("cache-control"), page.header("x-frame-options")),
        (Some("no-store"), Some("DENY"))
    );
    assert!(!page.text().contains("://"), "the page must load nothing from elsewhere");
    assert!(server.has_written_nothing());
}

#[test]
fn another_host_or_origin_is_refused_even_with_the_token() {
    let server = Server::start("");
    let (authority, bearer) = (&server.authority, format!("Bearer {}", server.token));
    let others = [
        authority.replace("127.0.0.1", "localhost"),
        "127.0.0.1".to_owned(),
        format!("{authority}0"),
        "other.test".to_owned(),
    ];
    for (method, route) in GUARDED.into_iter().chain([("GET", "/health"), ("OPTIONS", "/port")]) {
        let send = |name: &str, value: &str| {
            server.send(method, route, &[("Authorization", &bearer), (name, value)], "")
        };
        for other in &others {
            send("Host", other).expect_refusal(403, "wrong-host", authority);
            let reply =
                send("Origin", &format!("http://{other}")).expect_refusal(403, "wrong-origin", authority);
            assert_eq!(reply.header("access-control-allow-origin"), None);
        }
        send("Origin", "null").expect(403);
        send("Origin", &format!("https://{authority}")).expect(403);
    }
    server.send("GET", "/health", &[("Origin", &format!("http://{authority}"))], "").expect(200);
}

#[test]
fn it_listens_on_loopback_alone_and_says_when_the_port_is_taken() {
    let server = Server::start("");
    let port: u16 = server.authority.rsplit(':').next().unwrap().parse().unwrap();
    let sockets = ["tcp", "tcp6"]
        .map(|it| std::fs::read_to_string(format!("/proc/net/{it}")).unwrap_or_default())
        .concat();
    let listening =
        sockets.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()).filter(|it| it[3] == "0A");
    let own: Vec<_> = listening.filter_map(|it| it[1].strip_suffix(&format!(":{port:04X}"))).collect();
    assert_eq!(own, ["0100007F"]);
    let second = Sandbox::with(&[]).run(&format!("serve --port {port}")).expect(2);
    assert!(second.stderr.contains("is in use") && second.stdout.is_empty(), "{}", second.stderr);
}

#[test]
fn a_wrong_request_is_told_what_is_wrong() {
    let server = Server::start("");
    let cases = [
        ("/port", "{".to_owned(), "not the JSON"),
        ("/port", String::new(), "missing field `cuda_code`"),
        ("/cold-start", json!({"cuda_code": 7}).to_string(), "expected a string"),
        ("/cold-start", json!({"cuda_code": " \n"}).to_string(), "`cuda_code` is empty"),
        ("/export", json!({"cuda_code": KERNEL, "edited_code": "\0"}).to_string(), "NUL bytes"),
        ("/port", json!({"cuda_code": KERNEL, "cuda_file": "?"}).to_string(), "not Base64"),
        ("/port", json!({"cuda_code": KERNEL, "arch": "gfx1"}).to_string(), "gfx90a, gfx942"),
        ("/port", json!({"cuda_code": KERNEL, "target": "gfx90a"}).to_string(), "unknown field `target`"),
        ("/recompile", json!({"cuda_code": KERNEL}).to_string(), "`edited_code` is missing"),
        (
            "/recompile",
            json!({"cuda_code": KERNEL, "edited_code": KERNEL, "rtol": -1}).to_string(),
            "negative",
        ),
        ("/aggregate-metric", json!({"kernel_names": ["../x"]}).to_string(), "vector_add"),
    ];
    for (route, body, words) in cases {
        server.post(route, body).expect_refusal(400, "bad-request", words);
    }
    server.get("/benchmark-report?arch=sm_90").expect_refusal(400, "bad-request", "`arch`");
    server.get("/no-such-route").expect_refusal(404, "not-found", "no such route");
    server.get("/port").expect_refusal(405, "wrong-method", "method");
}

#[test]
fn a_body_over_the_limit_is_refused_however_it_is_sent() {
    let large = json!({"cuda_code": "x".repeat(8 << 20)});
    Server::start("").post("/port", large).expect_refusal(413, "body-too-large", "2097152 bytes");

    let server = Server::start("--max-body 100");
    server.post("/port", format!("{:100}", "{}")).expect(400);
    server.post("/port", format!("{:101}", "{}")).expect_refusal(413, "body-too-large", "--max-body");
    let chunks =
        format!("Transfer-Encoding: chunked\r\n\r\n{}0\r\n\r\n", format!("40\r\n{:64}\r\n", "").repeat(2));
    for rest in [&*chunks, "Content-Length: 1000000000\r\n\r\n"] {
        let mut status = [0; 12];
        open(&server, "/export", rest).read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 413");
    }
}

#[test]
fn a_job_is_ended_at_its_time_limit() {
    let server = Server::start("--job-time-limit 1");
    server.post("/recompile", endless(&server)).expect_refusal(504, "time-limit", "1 s");
    let events = server.post("/port", never_compiles()).expect(200).events();
    assert_eq!(json!([events[0]["type"], events[0]["code"]]), json!(["error", "time-limit"]));
    eventually("nothing of the jobs is left", || server.is_idle().then_some(()));
}

#[test]
fn a_job_holds_its_place_until_its_connection_closes_or_the_server_ends() {
    let mut server = Server::start("--max-jobs 1 --job-time-limit 9999");
    let request = json!({"cuda_code": KERNEL});
    let connection = start_endless(&server);
    for route in ["/port", "/cold-start", "/export"] {
        let reply = server.post(route, &request).expect_refusal(429, "too-many-jobs", "--max-jobs");
        assert!(reply.header("retry-after").is_some());
    }
    server.get("/demo-kernels").expect(200);
    drop(connection);
    eventually("nothing of the job is left", || server.is_idle().then_some(()));

    let mut stream = open(&server, "/port", &sized(never_compiles()));
    stream.read_exact(&mut [0; 12]).unwrap();
    eventually("a worker runs", || (server.job_processes() >= 2).then_some(()));
    // Stopped, the job cannot give up at a limit of its own.
    kill_process(server.job(), Signal::STOP).unwrap();
    drop(stream);
    eventually("nothing of the streamed job is left", || server.is_idle().then_some(()));
    server.post("/cold-start", &request).expect(200);
    server.post("/cold-start", &request).expect(200);

    let _connection = start_endless(&server);
    server.process.kill().unwrap();
    eventually("the job has ended with its server", || (server.job_processes() == 0).then_some(()));
}

#[test]
fn a_server_that_is_told_to_stop_leaves_nothing() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let mut server = Server::start("");
        let _connection = start_endless(&server);
        kill_process(Pid::from_child(&server.process), signal).unwrap();
        assert!(server.process.wait().unwrap().success());
        eventually("the job has ended", || (server.job_processes() == 0).then_some(()));
        assert_eq!(std::fs::read_dir(server.sandbox.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn without_a_toolchain_a_job_says_what_to_install() {
    let server = Server::start_with("", &[("WAVEPORT_CLANG", "/no/such/clang")]);
    assert_eq!(server.get("/health").json()["toolchain"][0], json!({"name": "clang", "found": false}));
    server.post("/cold-start", json!({"cuda_code": KERNEL})).expect_refusal(503, "missing-tool", "clang");
}
