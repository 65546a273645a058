//! Random histories of three branches, under real git.
//!
//! Beside the level, each commit has a plain text file for each fact of each entity. Git merges
//! those by itself, so they show what the level must hold after any merge that both get through.

use std::collections::BTreeMap;
use std::fs;

use stillframe::{Draft, EntityId, Format, Keep, Seed, World};

use crate::fixtures::Health;
use crate::git::{Repository, facts, spawn};

const BRANCHES: [&str; 3] = ["main", "left", "right"];
const STEPS: u64 = 30;
const NEEDS_ANOTHER: &str = "one entity needs another that is gone";

/// A few histories in CI, and as many as `GIT_HISTORIES` says otherwise.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("GIT_HISTORIES").map_or(6, |count| count.parse().unwrap())
}

struct Team {
    git: Repository,
    seed: Seed,
    /// How many random numbers have been drawn.
    drawn: u64,
    /// The merges so far, for the message of a failure.
    log: Vec<String>,
}

impl Team {
    fn new(git: Repository, seed: u64) -> Self {
        git.run("mkdir facts", 0);
        let mut team = Self { git, seed: Seed::new(seed), drawn: 0, log: Vec::new() };
        // So many that no revert or pick reaches the commit that has added the level.
        for edits in [6, 1, 1, 1] {
            team.commit(edits);
        }
        team.git.run("git branch left && git branch right", 0);
        team
    }

    fn below(&mut self, bound: usize) -> usize {
        self.drawn += 1;
        (self.seed.at(self.drawn).to_bits() % bound as u64) as usize
    }

    /// Commits some random edits, in the level and in the files of facts.
    fn commit(&mut self, edits: usize) {
        let numbers =
            Vec::from_iter((0..edits).map(|_| [self.below(10), self.below(999), self.below(999)]));
        let mut known = self.known_facts();
        let mut stamp = self.drawn;
        self.git.edit(|draft| {
            for choices in numbers {
                stamp -= 1;
                edit(draft, &mut known, choices, stamp as u32);
            }
        });
        let folder = self.git.folder.0.path().join("facts");
        _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).unwrap();
        for (file, text) in known {
            // The name in the text keeps git from taking one file for another that was renamed.
            fs::write(folder.join(&file), format!("{file}={text}")).unwrap();
        }
        self.git.run("git add -A && git commit -qm edit --allow-empty", 0);
    }

    /// The contents of each file of facts, by names such as `e7.hp`.
    fn known_facts(&self) -> BTreeMap<String, String> {
        let files = fs::read_dir(self.git.folder.0.path().join("facts")).into_iter().flatten();
        let texts = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
        texts
            .map(|text| {
                text.split_once('=').map(|(file, fact)| (file.into(), fact.into())).unwrap()
            })
            .collect()
    }

    /// What [`facts`] must give for the level.
    fn expected(&self) -> Vec<String> {
        let known = self.known_facts();
        let mut all = Vec::new();
        for name in known.keys().filter_map(|file| file.strip_suffix(".hp")) {
            let fact = |kind: &str| &*known[&format!("{name}.{kind}")];
            let link = |word: &str, kind: &str| match fact(kind) {
                "" => String::new(),
                other if known.contains_key(&format!("{other}.hp")) => format!(" {word} {other}"),
                _ => format!(" {word} ?"),
            };
            all.push(format!(
                "{name} {}/{}{}{}",
                fact("hp"),
                fact("max"),
                link("to", "target"),
                link("in", "parent")
            ));
        }
        all.sort();
        all
    }

    /// Does one random thing on a random branch. If that was a merge of any kind which the facts
    /// got through, returns it with the level's conflicts.
    fn step(&mut self) -> Option<Vec<String>> {
        let own = self.below(3);
        let other = BRANCHES[(own + 1 + self.below(2)) % 3];
        self.git.run(&format!("git checkout -q {}", BRANCHES[own]), 0);
        let back = self.below(3);
        let script = match self.below(10) {
            0 => format!("git merge {other}"),
            1 => format!("git rebase {other}"),
            2 => format!("git cherry-pick {other}~{back}"),
            3 => format!("git merge --squash {other} && git commit -qm squash"),
            4 => format!("git revert HEAD~{back}"),
            _ => {
                let edits = 1 + self.below(2);
                self.commit(edits);
                return None;
            }
        };
        self.log.push(format!("on {}: {script}", BRANCHES[own]));
        let (code, _) = self.git.try_run(&script);
        if code == 0 {
            assert_eq!(facts(&self.git.level()), self.expected(), "{:#?}", self.log);
            return Some(Vec::new());
        }
        let unmerged = self.git.run("git diff --name-only --diff-filter=U", 0);
        let open =
            || Vec::from_iter(self.git.level().open_conflicts().map(|open| open.description));
        let mut conflicts = (unmerged == "a.level\n").then(open);
        assert_ne!(conflicts, Some(Vec::new()), "the driver has refused: {:#?}", self.log);
        // The facts may have merged into an entity that needs another which is gone. That is the
        // one way in which a despawn can conflict with an edit of another entity.
        if let Some(conflicts) = &mut conflicts
            && self.expected().iter().any(|fact| fact.contains('?'))
        {
            conflicts.retain(|conflict| !conflict.contains("despawned"));
            if conflicts.is_empty() {
                conflicts.push(NEEDS_ANOTHER.into());
            }
        }
        self.git.run("git rebase --abort; git reset -q --hard", 0);
        conflicts
    }
}

/// Makes one edit in the level and in `known`. `stamp` is a number that no other edit has.
fn edit(
    draft: &mut Draft,
    known: &mut BTreeMap<String, String>,
    [kind, a, b]: [usize; 3],
    stamp: u32,
) {
    let name = |world: &World, id| world.get::<String>(id).unwrap().clone();
    let mut ids = Vec::from_iter(draft.ids());
    ids.sort_by_key(|&id| name(draft, id));
    let mut set =
        |name: &str, fact: &str, text: &str| known.insert(format!("{name}.{fact}"), text.into());
    if kind < 3 || ids.len() < 3 {
        let new_name = format!("e{stamp}");
        let new = spawn(draft, &new_name);
        let parent = ids.get(a % (2 * ids.len() + 1)).copied();
        parent.inspect(|&parent| draft.attach(new, parent, Keep::Local).unwrap());
        let parent = parent.map_or(String::new(), |parent| name(draft, parent));
        for (fact, text) in [("hp", "10"), ("max", "10"), ("target", ""), ("parent", &parent)] {
            set(&new_name, fact, text);
        }
        return;
    }
    let [id, other]: [EntityId; 2] = [a, b].map(|at| ids[at % ids.len()]);
    let [own_name, other_name] = [id, other].map(|id| name(draft, id));
    match kind {
        3 | 4 => {
            draft.get_mut::<Health>(id).unwrap().hp = stamp;
            set(&own_name, "hp", &stamp.to_string());
        }
        5 => {
            draft.get_mut::<Health>(id).unwrap().max = stamp;
            set(&own_name, "max", &stamp.to_string());
        }
        6 | 7 => {
            draft.set(id, other).unwrap();
            set(&own_name, "target", &other_name);
        }
        8 => {
            // The facts do not show the order of children, so that alone is never changed.
            if draft.parent(id) != Some(other) && draft.attach(id, other, Keep::Local).is_ok() {
                set(&own_name, "parent", &other_name);
            }
        }
        _ => {
            let gone = Vec::from_iter(draft.subtree(id).map(|id| name(draft, id)));
            known.retain(|file, _| !gone.iter().any(|name| file.split('.').next() == Some(name)));
            draft.despawn(id).unwrap();
        }
    }
}

/// Plays the histories. Returns how many merges were clean, and the conflicts of all others.
fn play(repository: fn(Format) -> Repository) -> (usize, Vec<String>) {
    let mut clean = 0;
    let mut conflicts = Vec::new();
    for seed in seeds() {
        let format = if seed % 2 == 0 { Format::Json } else { Format::Binary };
        let mut team = Team::new(repository(format), seed);
        for found in (0..STEPS).filter_map(|_| team.step()) {
            clean += usize::from(found.is_empty());
            conflicts
                .extend(found.into_iter().map(|conflict| format!("history {seed}: {conflict}")));
        }
    }
    println!("{clean} merges were clean, and the others had these conflicts: {conflicts:#?}");
    (clean, conflicts)
}

#[test]
fn with_no_setting_no_entity_is_doubled_lost_or_wrongly_edited() {
    let (clean, conflicts) = play(Repository::new);
    assert!(clean >= 5 * seeds().count());
    // Edits to different entities conflict only if they cannot both hold: one entity needs another
    // that is gone, or two are each other's ancestors, or the children of one are in two orders.
    let is_real = |conflict: &&String| {
        [NEEDS_ANOTHER, "cycle", "reordered"].iter().any(|word| conflict.contains(word))
    };
    assert_eq!(Vec::from_iter(conflicts.iter().filter(|conflict| !is_real(conflict))), [""; 0]);
}

#[test]
fn with_counted_ids_a_merge_is_right_or_stops_at_a_conflict() {
    let (clean, conflicts) = play(|format| Repository::new(format).counting_ids());
    assert!(clean >= 2 * seeds().count());
    assert!(conflicts.iter().any(|conflict| conflict.contains("both sides spawned")));
}
