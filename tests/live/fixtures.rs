//! A small program, and a client for its server.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use stillframe::{Draft, EntityId, LiveReplay, Registry, Replay, Schedule};

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register::<i64>("n").unwrap();
    registry
}

/// It adds the input to the one entity's number, and fails where that comes to -1.
pub fn schedule() -> Schedule<i64> {
    Schedule::<i64>::new().system("idle", |_, _| Ok(())).system("add", |draft, tick| {
        let n = draft.query_mut::<&mut i64>().next().unwrap();
        *n += tick.input;
        if *n == -1 { Err("minus one".into()) } else { Ok(()) }
    })
}

pub struct Program {
    pub replay: Replay<i64>,
    pub live: LiveReplay<i64>,
    pub client: Client,
    pub id: EntityId,
}

impl Program {
    /// After 100 ticks that each add 1.
    pub fn new() -> Self {
        let mut draft = Draft::new();
        let id = draft.spawn((0_i64,));
        let replay = Replay::new(schedule(), draft.finish());
        let live = LiveReplay::serve(&registry(), &replay, 0).unwrap();
        let mut program = Self { client: Client::new(live.url()), replay, live, id };
        assert_eq!(program.run(100, 1), 100);
        program
    }

    /// Makes up to so many ticks, and tells how many it was allowed.
    pub fn run(&mut self, most: usize, input: i64) -> usize {
        let Self { replay, live, .. } = self;
        let made =
            (0..most).take_while(|_| live.poll(replay) && replay.advance(input).is_ok()).count();
        let _ = live.poll(replay);
        made
    }

    pub fn last(&mut self) -> (u64, i64) {
        let tick = self.replay.last_tick();
        (tick, *self.replay.at(tick).unwrap().get(self.id).unwrap())
    }
}

#[derive(Clone)]
pub struct Client {
    pub address: String,
    pub token: String,
}

impl Client {
    pub fn new(url: &str) -> Self {
        let parts = Vec::from_iter(url.split('/'));
        Self { address: parts[2].into(), token: parts[3].into() }
    }

    /// The status and the body of the response. `head` is a request line without its version.
    pub fn send(&self, head: &str, headers: &str, body: &str) -> (u16, Vec<u8>) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let mut response = Vec::new();
        let len = body.len();
        let request = format!(
            "{head} HTTP/1.1\r\n{headers}Content-Length: {len}\r\nConnection: close\r\n\r\n{body}"
        );
        // A server that refuses a request may close before it has read all.
        _ = stream.write_all(request.as_bytes());
        _ = stream.read_to_end(&mut response);
        let start = response.windows(4).position(|window| window == b"\r\n\r\n").unwrap() + 4;
        (str::from_utf8(&response[9..12]).unwrap().parse().unwrap(), response.split_off(start))
    }

    pub fn call(&self, method: &str, path: &str, body: &str) -> (u16, Vec<u8>) {
        self.send(&format!("{method} /{}/api/{path}", self.token), "Host: localhost\r\n", body)
    }

    pub fn try_ask(&self, question: &str) -> Result<Value, String> {
        parsed(self.call("GET", question, ""))
    }

    #[track_caller]
    pub fn ask(&self, question: &str) -> Value {
        self.try_ask(question).unwrap()
    }

    pub fn act(&self, action: &str, parameters: Value) -> Result<Value, String> {
        parsed(self.call("POST", action, &parameters.to_string()))
            .map(|answer| answer["run"].clone())
    }

    pub fn edit(&self, run: &str, tick: &str, value: &str) -> Result<Value, String> {
        self.act(
            "edit",
            json!({"run": run, "tick": tick, "entity": "0v0", "component": "n", "value": value}),
        )
    }

    /// The number at a tick of a run, as the page would show it now.
    #[track_caller]
    pub fn n(&self, run: usize, tick: u64) -> i64 {
        self.ask(&format!("run?run={run}"));
        let entity = self.ask(&format!("entity?run={run}&tick={tick}&entity=0v0"));
        entity["components"][0]["fields"][0]["text"].as_str().unwrap().parse().unwrap()
    }

    pub fn run_count(&self) -> usize {
        self.ask("runs")["runs"].as_array().unwrap().len()
    }
}

fn parsed((status, body): (u16, Vec<u8>)) -> Result<Value, String> {
    let text = String::from_utf8(body).unwrap();
    if status == 200 { Ok(serde_json::from_str(&text).unwrap()) } else { Err(text) }
}
