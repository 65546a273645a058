//! A real git repository with a level in it, and the program that edits that.

use stillframe::{Draft, EntityId, Format, History, Keep, PagedVec, Registry, World};

use crate::fixtures::{Folder, Health};

pub struct Repository {
    pub folder: Folder,
    format: Format,
    /// Whether the level is edited without a `History`, as an old program did.
    counts_ids: bool,
}

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register::<Health>("health").unwrap();
    registry.register::<String>("name").unwrap();
    registry.register::<PagedVec<u16>>("tiles").unwrap();
    registry.register::<Vec<EntityId>>("squad").unwrap();
    registry.set_strict(true);
    registry
}

pub fn named(world: &World, name: &str) -> EntityId {
    world.query::<(EntityId, &String)>().find(|row| row.1 == name).unwrap().0
}

pub fn health<'a>(draft: &'a mut Draft, name: &str) -> &'a mut Health {
    draft.get_mut(named(draft, name)).unwrap()
}

pub fn spawn(draft: &mut Draft, name: &str) -> EntityId {
    draft.spawn((name.to_owned(), Health { hp: 10, max: 10 }))
}

/// Each entity's name, health, target and parent.
pub fn facts(world: &World) -> Vec<String> {
    let name = |id| world.get::<String>(id).map_or("?", String::as_str);
    let facts = world.query::<(EntityId, &Health)>().map(|(id, Health { hp, max })| {
        let target = world.get(id).map_or(String::new(), |&target| format!(" to {}", name(target)));
        let parent =
            world.parent(id).map_or(String::new(), |parent| format!(" in {}", name(parent)));
        format!("{} {hp}/{max}{target}{parent}", name(id))
    });
    let mut facts = Vec::from_iter(facts);
    facts.sort();
    facts
}

impl Repository {
    /// Set up as the manual says. `main` is checked out, and has no level yet.
    pub fn new(format: Format) -> Self {
        let repository =
            Self { folder: Folder(tempfile::tempdir().unwrap()), format, counts_ids: false };
        let (_, set_up) = include_str!("../../docs/editors.md").split_once("```sh\n").unwrap();
        repository.run("git init -q -b main", 0);
        repository.run(set_up.split_once("```").unwrap().0, 0);
        repository.run("git add -A && git commit -qm start", 0);
        repository
    }

    /// With a knight and a door in a room, and a branch `other` there.
    pub fn with_level(format: Format) -> Self {
        Self::new(format).and_a_level()
    }

    /// Like `with_level`, but all ids are counted: the knight is `0v0`, the door `1v0`, the room
    /// `2v0`.
    pub fn with_counted_level(format: Format) -> Self {
        Self::new(format).counting_ids().and_a_level()
    }

    pub fn counting_ids(self) -> Self {
        Self { counts_ids: true, ..self }
    }

    fn and_a_level(self) -> Self {
        self.commit("main", |draft| {
            let [_, door, room] = ["knight", "door", "room"].map(|name| spawn(draft, name));
            draft.attach(door, room, Keep::Local).unwrap();
        });
        self.run("git branch other", 0);
        self
    }

    #[track_caller]
    pub fn run(&self, script: &str, code: i32) -> String {
        let (ended, printed) = self.try_run(script);
        assert_eq!(ended, code, "{script}\n{printed}");
        printed
    }

    pub fn try_run(&self, script: &str) -> (i32, String) {
        let identity = ["AUTHOR", "COMMITTER"]
            .map(|role| format!("GIT_{role}_NAME=test GIT_{role}_EMAIL=test@localhost"))
            .join(" ");
        let (ended, out, err) = self.folder.shell(&format!(
            "export PATH=\"$(dirname \"$0\"):$PATH\" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_EDITOR=true {identity}\n{script}"
        ));
        (ended, out + &err)
    }

    pub fn level(&self) -> World {
        let bytes = self.folder.read("a.level");
        assert_eq!(bytes[0] == b'{', self.format == Format::Json);
        registry().decode(&bytes).unwrap()
    }

    pub fn commit(&self, branch: &str, edit: impl FnOnce(&mut Draft)) {
        self.run(&format!("git checkout -q {branch}"), 0);
        self.edit(edit);
        self.run("git add -A && git commit -qm edit", 0);
    }

    /// Opens the level as an editor would, edits it and saves it.
    pub fn edit(&self, edit: impl FnOnce(&mut Draft)) {
        let exists = self.folder.0.path().join("a.level").exists();
        let mut history = History::new(if exists { self.level() } else { World::new() });
        if self.counts_ids {
            history = history.with_counted_ids();
        }
        history.edit("Edit", edit);
        self.folder.write("a.level", registry().encode(history.current(), self.format).unwrap());
    }
}

pub const FORMATS: [Format; 2] = [Format::Json, Format::Binary];

pub fn add_target(draft: &mut Draft, holder: &str, name: &str) {
    let new = spawn(draft, name);
    draft.set(named(draft, holder), new).unwrap();
}
