//! A folder with files in it, and running the command there.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde::{Deserialize, Serialize};
use stillframe::{EntityId, GuidPolicy, Recorder, Registry, Schedule, Transform, World};
use tempfile::TempDir;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health {
    pub hp: u32,
    pub max: u32,
}

pub struct Folder(pub TempDir);

impl Folder {
    /// It has `a.rec`, and `b.rec`, which differs from tick 137 on.
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.record("a.rec", 0);
        folder.record("b.rec", 137);
        folder
    }

    fn record(&self, name: &str, extra_hit_at: u64) {
        let mut registry = Registry::new();
        registry.register::<Health>("health").unwrap();
        registry.register::<String>("name").unwrap();
        let knight = EntityId::custom(1);
        let schedule = Schedule::new()
            .keep_stages(true)
            .system("walk", move |draft, tick| {
                Ok(draft
                    .set(knight, Transform::from_translation([tick.number as f32, 0.0, 0.0]))?)
            })
            .system("fight", move |draft, tick| {
                let is_hit = tick.number % 50 == 0 || tick.number == extra_hit_at;
                draft.get_mut::<Health>(knight).unwrap().hp -= u32::from(is_hit);
                Ok(())
            });
        let mut world = World::builder().guids(GuidPolicy::Seeded(1)).build().edit(|draft| {
            draft
                .insert(stillframe::Entity::with_id(knight).set(Health { hp: 10, max: 10 }))
                .unwrap();
            draft.spawn_child(knight, ("sword".to_owned(),)).unwrap();
        });
        let mut recorder = Recorder::create(&registry, self.0.path().join(name)).unwrap();
        for tick in 1..=200 {
            let frame = schedule.step(tick, &world, &()).unwrap();
            world = frame.world.clone();
            recorder.record_frame(frame).unwrap();
        }
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    /// Writes a save whose one entity has these components.
    pub fn scene(&self, name: &str, components: &str) {
        self.write(
            name,
            format!(
                r#"{{"stillframe": 1, "entities": [{{"id": "0v0", "components": {components}}}]}}"#
            ),
        );
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stillframe"));
        command.args(line.split(' ')).current_dir(&self.0).env_remove("CLICOLOR_FORCE");
        command
    }

    /// Runs a line of the shell, in which `stillframe` is the command. Gives the exit code, and
    /// what went to standard output and to standard error.
    #[cfg(unix)]
    pub fn shell(&self, line: &str) -> (i32, String, String) {
        let script = format!("stillframe() {{ \"$0\" \"$@\"; }}; {line}");
        let mut shell = Command::new("bash");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_stillframe")]).current_dir(&self.0);
        let output = shell.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), out, err)
    }

    /// What it prints: to standard error if `code` is that of trouble, and never to both.
    #[track_caller]
    pub fn run(&self, line: &str, code: i32) -> String {
        let output = self.command(line).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{line}\n{out}{err}");
        let (text, other) = if code == 2 { (err, out) } else { (out, err) };
        assert_eq!(other, "");
        text
    }

    #[track_caller]
    pub fn assert_prints(&self, line: &str, code: i32, part: &str) {
        let text = self.run(line, code);
        assert!(text.contains(part), "{line}\n{text}");
    }

    #[track_caller]
    pub fn json(&self, line: &str, code: i32) -> Vec<serde_json::Value> {
        let text = self.run(&format!("{line} --json"), code);
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Starts the viewer on a file.
    pub fn serve(&self, file: &str) -> Server {
        let mut command = self.command(&format!("view {file} --json"));
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let printed: serde_json::Value = serde_json::from_str(&line).unwrap();
        let parts = Vec::from_iter(printed["url"].as_str().unwrap().split('/'));
        Server { process, address: parts[2].into(), token: parts[3].into() }
    }
}

pub struct Server {
    process: Child,
    pub address: String,
    token: String,
}

impl Server {
    /// The whole response to a request such as `GET /`, whose path is relative to the printed one.
    pub fn ask(&self, request: &str, host: &str) -> String {
        self.ask_as_it_is(&request.replacen(" /", &format!(" /{}/", self.token), 1), host)
    }

    pub fn ask_as_it_is(&self, request: &str, host: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let mut response = String::new();
        write!(stream, "{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
