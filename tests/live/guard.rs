use std::io::Write;
use std::net::TcpStream;

use stillframe::{LiveReplay, LiveStore, Store};

use crate::fixtures::{Client, Program, registry};

const PARAMETERS: &str =
    "run=0&tick=5&entity=0v0&component=n&value=7&limit=1&most=9&from=0&which=next&where=n=1";
const BODY: &str = r#"{"tick": "5", "entity": "0v0", "component": "n", "value": "7"}"#;

/// The names that a `match` in the source answers to, so that no new route is left out.
fn arms(source: &str) -> Vec<String> {
    let names =
        source.lines().filter_map(|line| line.trim().strip_prefix('"')?.split_once("\" =>"));
    names.map(|(name, _)| format!("api/{name}")).collect()
}

/// Those for reading, and the actions.
fn routes() -> [Vec<String>; 2] {
    let assets = include_str!("../../src/debug/viewer/assets.rs").split_once("assets!(").unwrap().1;
    let assets = assets.split_once(')').unwrap().0.split('"').skip(1).step_by(2);
    let mut reads = Vec::from_iter(assets.chain([""]).map(String::from));
    reads.extend(arms(include_str!("../../src/debug/viewer/api.rs")));
    reads.extend(arms(include_str!("../../src/debug/viewer/server.rs")));
    let actions = arms(include_str!("../../src/debug/live/steering.rs"));
    assert!(
        ["main.js", "api/map", "api/report"].iter().all(|path| reads.contains(&path.to_string()))
    );
    assert!(actions.contains(&"api/edit".into()));
    [reads, actions]
}

#[test]
fn every_route_needs_the_token_this_host_its_own_origin_and_a_small_request() {
    let mut program = Program::new();
    let client = program.client.clone();
    let [reads, actions] = routes();
    let token = format!("/{}", client.token);
    let own = format!("Host: {}\r\n", client.address);
    let other_token = format!("/{}", Program::new().client.token);
    let long = "x".repeat(40_000);
    let origin = |origin| format!("{own}Origin: {origin}\r\n");
    assert!(client.address.starts_with("127.0.0.1:") && client.token.len() == 32);

    for route in reads.iter().chain(&actions).chain([&"missing".into()]) {
        for method in ["GET", "POST", "PUT", "OPTIONS"] {
            for (token, headers, more, body, status) in [
                ("", own.clone(), "", BODY, 403),
                (&token[..32], own.clone(), "", BODY, 403),
                (&other_token, own.clone(), "", BODY, 403),
                (&token, "Host: localhost.example\r\n".into(), "", BODY, 403),
                (&token, String::new(), "", BODY, 403),
                (&token, origin("http://localhost.example"), "", BODY, 403),
                (&token, origin("http://127.0.0.1:1"), "", BODY, 403),
                (&token, origin("null"), "", BODY, 403),
                (&token, own.clone(), &long, BODY, 413),
                (&token, own.clone(), "", &long, 413),
                (&token, format!("{own}More: {long}\r\n"), "", BODY, 413),
            ] {
                let head = format!("{method} {token}/{route}?{PARAMETERS}&more={more}");
                assert_eq!(client.send(&head, &headers, body).0, status, "{head:.200} {headers}");
            }
        }
    }
    assert_eq!((program.run(1, 1), client.run_count()), (1, 1));
}

#[test]
fn nothing_changes_on_a_get() {
    let mut program = Program::new();
    let [reads, actions] = routes();
    let client = program.client.clone();
    let own = format!("Host: {0}\r\nOrigin: http://{0}\r\n", client.address);
    let get =
        |route| client.send(&format!("GET /{}/{route}?{PARAMETERS}", client.token), &own, BODY).0;
    for route in &reads {
        assert_eq!(get(route), if route == "api/parting" { 400 } else { 200 }, "{route}");
    }
    assert!(actions.iter().all(|route| get(route) == 400));
    assert_eq!((program.run(1, 1), program.last(), client.run_count()), (1, (101, 101), 1));
}

#[test]
fn a_store_is_as_private_and_takes_no_action() {
    let live = LiveStore::serve(&registry(), &Store::default(), 0).unwrap();
    let client = Client::new(live.url());
    assert_eq!(client.send("GET /api/runs", "Host: localhost\r\n", "").0, 403);
    assert_eq!(client.call("POST", "pause", "{}").0, 405);
}

#[test]
fn a_stalled_browser_holds_up_neither_the_program_nor_its_end() {
    let mut program = Program::new();
    let Client { address, token } = program.client.clone();
    let _stalled = [
        "GET /",
        "GET /TOKEN/api/report HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "POST /TOKEN/api/pause HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
    ]
    .map(|start| {
        let mut stream = TcpStream::connect(&address).unwrap();
        stream.write_all(start.replace("TOKEN", &token).as_bytes()).unwrap();
        stream
    });
    assert_eq!((program.run(1000, 1), program.client.n(0, 1100)), (1000, 1100));

    let port = address.rsplit_once(':').unwrap().1.parse().unwrap();
    let taken = LiveReplay::serve(&registry(), &program.replay, port).unwrap_err();
    assert!(taken.to_string().contains(&format!("port {port}")));
    drop(program.live);
    LiveReplay::serve(&registry(), &program.replay, port).unwrap();
}

#[test]
fn silent_connections_are_capped_and_keep_nobody_out() {
    use std::io::{ErrorKind, Read};
    use std::net::TcpStream;

    let program = Program::new();
    let connect = |_| TcpStream::connect(&program.client.address).unwrap();
    let silent = Vec::from_iter((0..100).map(connect));
    assert_eq!(program.client.n(0, 50), 50);

    let is_open = |mut stream: &TcpStream| {
        stream.set_nonblocking(true).unwrap();
        stream.read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    };
    assert!(silent.iter().filter(|stream| is_open(stream)).count() <= 32);

    // The last is closed when it has been silent for too long.
    let mut last = silent.last().unwrap();
    last.set_nonblocking(false).unwrap();
    last.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    assert!(last.read_to_end(&mut Vec::new()).is_ok());
}
