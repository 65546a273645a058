use crate::fixtures::Folder;

#[test]
fn the_viewer_only_reads_and_only_for_this_machine() {
    let folder = Folder::new();
    let server = folder.serve("a.rec");
    let address = &*server.address;
    assert!(address.starts_with("127.0.0.1:"));
    for (request, host, status, part) in [
        ("GET /", address, 200, "content-security-policy"),
        ("GET /api/entity?tick=50&entity=custom:1", "localhost", 200, r#""before":"10""#),
        ("GET /api/entity?tick=999&entity=custom:1", address, 400, "no tick 999"),
        ("GET /api/ticks", "localhost.example", 403, "only as"),
        ("POST /api/ticks", address, 405, ""),
        ("GET /../a.rec", address, 404, ""),
    ] {
        let response = server.ask(request, host);
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status}")) && response.contains(part),
            "{response}"
        );
    }
}

#[test]
fn the_viewer_shows_the_new_run_or_the_edited_save() {
    let folder = Folder::new();
    folder.scene("old.json", r#"{"hp": 8}"#);
    folder.scene("new.json", r#"{"hp": 77}"#);
    for (old, new, question, [before, after]) in [
        ("a.rec", "b.rec", "tick=137&entity=custom:1", ["8", "7"]),
        ("old.json", "new.json", "tick=0&entity=0v0", ["8", "77"]),
    ] {
        let server = folder.serve(old);
        let shows = |hp| {
            assert!(server.ask("GET /api/ticks", "localhost").starts_with("HTTP/1.1 200"));
            let answer = server.ask(&format!("GET /api/entity?{question}"), "localhost");
            assert!(answer.contains(&format!(r#""text":"{hp}""#)), "{answer}");
        };
        shows(before);
        folder.write(old, folder.read(new));
        shows(after);
    }
}

#[test]
fn another_user_who_knows_only_the_port_is_refused() {
    let folder = Folder::new();
    let server = folder.serve("a.rec");
    for request in ["GET /", "GET /api/entity?tick=50&entity=custom:1", "GET /0123/api/ticks"] {
        assert!(server.ask_as_it_is(request, "localhost").starts_with("HTTP/1.1 403"));
    }
}

#[test]
fn the_maps_axes_include_a_component_that_one_entity_in_thousands_has() {
    let entity = |index| {
        let components = if index == 4321 { r#"{"rare": 1}"# } else { r#"{"common": 2}"# };
        format!(r#"{{"id": "{index}v0", "components": {components}}}"#)
    };
    let entities = Vec::from_iter((0..5000).map(entity)).join(",");
    let folder = Folder::new();
    let save =
        format!(r#"{{"stillframe": 1, "resources": {{"rare": 3}}, "entities": [{entities}]}}"#);
    folder.write("crowd.json", save);
    let axes = folder.serve("crowd.json").ask("GET /api/axes?tick=0", "localhost");
    assert!(axes.contains(r#""rare""#) && axes.contains(r#""common""#), "{axes}");
}
