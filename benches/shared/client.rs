//! Asks a viewer's server what its page would.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub struct Client {
    address: String,
    folder: String,
}

impl Client {
    pub fn new(url: &str) -> Self {
        let (address, folder) = url.trim_start_matches("http://").split_once('/').unwrap();
        Self { address: address.into(), folder: folder.into() }
    }

    pub fn get(&self, question: &str) -> Value {
        serde_json::from_str(&self.text(question)).unwrap()
    }

    /// The number of ticks.
    pub fn poll(&self) -> u64 {
        self.get("runs");
        self.get("run")["count"].as_u64().unwrap()
    }

    /// All that the panels show of a tick. Reading the answers is the browser's work.
    pub fn draw(&self, tick: u64) {
        let map = "map?xComponent=position&xField=[0]&yComponent=position&yField=[1]";
        let panels = [
            "moment?",
            "entity?entity=7v0",
            "referrers?entity=7v0",
            "events?",
            "entities?limit=100",
            "axes?",
            map,
        ];
        for question in panels {
            self.text(&format!("{question}&tick={tick}"));
        }
    }

    fn text(&self, question: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let mut response = String::new();
        let request =
            format!("GET /{}api/{question} HTTP/1.0\r\nHost: localhost\r\n\r\n", self.folder);
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.0 200"), "{response}");
        response.split_off(response.find("\r\n\r\n").unwrap())
    }
}
