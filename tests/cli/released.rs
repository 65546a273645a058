//! What the first release answered to scripts: exit codes, JSON, tables and routes.
//!
//! `released.jsonl` has a question on each line, with the answer. No line is ever written again.
//! An answer may gain keys, and `"*"` stands for a value that is not promised, such as a size.

use serde_json::{Value, json};

use crate::fixtures::Folder;

const OLDER: &str = r#"{"stillframe": 1, "versions": {"hp": 1}, "resources": {"wind": 1.5}, "entities": [
    {"id": "0v0", "children": ["1v0", "2v0"], "components": {"hp": 3, "name": "=ship"}},
    {"id": "1v0", "components": {"gun": {"aim": [0.5, 1.0], "at": {"$id": "3v0"}}}},
    {"id": "2v0"}, {"id": "3v0"}, {"id": "4v0"}]}"#;
const NEWER: &str = r#"{"stillframe": 1, "versions": {"hp": 2}, "resources": {"wind": 2.5}, "entities": [
    {"id": "0v0", "children": ["2v0", "1v0"], "components": {"hp": 3, "name": "a, \"b\""}},
    {"id": "1v0", "components": {"gun": {"aim": [0.5, 2.0], "at": null}}},
    {"id": "2v0", "guid": "3f1493ea-4669-88c1-8802-5dc7c96d4522"},
    {"id": "4v0", "parent": "2v0"}, {"id": "custom:5"}]}"#;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("older.json", OLDER);
    folder.write("newer.json", NEWER);
    folder.write("empty.json", r#"{"stillframe": 1}"#);
    folder.write("used.json", r#"{"stillframe": 1, "allocator": {"slots": [[0, 0]]}}"#);
    let recording = folder.read("a.rec");
    folder.write("cut.rec", &recording[..recording.len() - 1]);
    folder
}

/// Whether `now` has all that was released.
fn keeps(now: &Value, released: &Value) -> bool {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => {
            released.iter().all(|(key, then)| now.get(key).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(released)) => {
            now.len() == released.len() && now.iter().zip(released).all(|(a, b)| keeps(a, b))
        }
        _ => released == "*" || now == released,
    }
}

#[test]
fn scripts_get_the_released_answers() {
    let folder = folder();
    folder.run("convert a.rec served.rec --from 48 --to 51", 0);
    let server = folder.serve("served.rec");
    for line in include_str!("released.jsonl").lines() {
        let released: Value = serde_json::from_str(line).unwrap();
        let question = released["question"].as_str().unwrap();
        let code = released["code"].as_i64().unwrap_or(0) as i32;
        let answer = match released["kind"].as_str().unwrap() {
            "json" => json!(folder.json(question, code)),
            "text" => json!(folder.run(question, code)),
            "file" => json!(String::from_utf8(folder.read(question)).unwrap()),
            "route" => {
                let response = server.ask(&format!("GET {question}"), "localhost");
                assert!(response.starts_with("HTTP/1.1 200"), "{question}\n{response}");
                let (_, body) = response.split_once("\r\n\r\n").unwrap();
                serde_json::from_str(body).unwrap_or_else(|_| json!(body))
            }
            kind => panic!("no question is of the kind {kind}"),
        };
        assert!(keeps(&answer, &released["answer"]), "released: {line}\nnow: {answer}");
    }
}
