use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use crate::fixtures::Folder;

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn the_viewer_only_reads_and_only_for_this_machine() {
    let folder = Folder::new();
    let mut server =
        Server(folder.command("view a.rec --json").stdout(Stdio::piped()).spawn().unwrap());
    let line = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = line.split('/').nth(2).unwrap();
    assert!(address.starts_with("127.0.0.1:"));
    for (request, host, status, part) in [
        ("GET /", address, 200, "content-security-policy"),
        ("GET /api/entity?tick=50&entity=custom:1", "localhost", 200, r#""before":"10""#),
        ("GET /api/entity?tick=999&entity=custom:1", address, 400, "no tick 999"),
        ("GET /api/ticks", "localhost.example", 403, "only as"),
        ("POST /api/ticks", address, 405, ""),
        ("GET /../a.rec", address, 404, ""),
    ] {
        let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}")) && response.contains(part),
            "{response}"
        );
    }
}
