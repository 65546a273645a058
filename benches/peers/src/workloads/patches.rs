//! Patches for players.

use stillframe::{
    Draft, EntityId, PagedVec, PatchReceiver, PatchSender, Projection, Registry, Seed, Visible,
    World,
};

use super::files::{registry, world};
use crate::contestants::{Ecs, Ours};
use crate::data::{Body, Position, Velocity, advance, shuffled};
use crate::race::Entrant;
use crate::report::{Report, bytes};

const SIZE: usize = 100_000;
const CELLS: usize = 1_000_000;

pub fn run(report: &mut Report) {
    // The player sees a twentieth of the entities, chosen at random.
    let servers = || [Server::new(true), Server::new(false)];
    report.time("a player's patch of a twentieth", SIZE, Some(0.15), |_| {
        let send = |server: &mut Server| _ = server.send();
        let named = [Ours::NAME, "the full patch"].into_iter().zip(servers());
        let paced = |(name, server)| Entrant::paced(name, server, Server::tick, send, |_| 0);
        named.map(paced).collect()
    });
    report.row("a player's patch of a twentieth, bytes", SIZE, Some(0.15), bytes, || {
        let [seen, all] = servers().map(|mut server| {
            server.tick();
            server.send() as f64
        });
        vec![("", seen), ("the full patch", all)]
    });
    report.row("a patch of one cell, bytes", CELLS, Some(1.0), bytes, || {
        vec![("", patch_of_one_cell() as f64), ("budget", 2000.0)]
    });
}

struct Server {
    draft: Draft,
    /// What the player sees, in ascending order. `None` for the whole world.
    visible: Option<Vec<EntityId>>,
    projection: Projection,
    sender: PatchSender,
    /// The player's end, and the last patch, which it takes in while no time is measured.
    receiver: PatchReceiver,
    patch: Vec<u8>,
}

impl Server {
    /// A server that has sent its first world.
    fn new(has_fog: bool) -> Self {
        let (world, ids) = world(SIZE);
        let mut visible = shuffled(ids).split_off(SIZE - SIZE / 20);
        visible.sort();
        let mut server = Self {
            draft: world.draft(),
            visible: has_fog.then_some(visible),
            projection: Projection::new(),
            sender: PatchSender::new(&registry()),
            receiver: PatchReceiver::new(&registry()),
            patch: Vec::new(),
        };
        server.send();
        server
    }

    /// Has the player acknowledge the last patch, and moves the world.
    fn tick(&mut self) {
        assert!(self.receiver.receive(&self.patch).unwrap());
        self.sender.acknowledge(self.receiver.acknowledgement());
        self.draft.query_mut::<(&mut Position, &Velocity)>().for_each(|(p, v)| advance(p, v));
    }

    /// Makes a patch, and returns its length.
    fn send(&mut self) -> usize {
        let view = match &self.visible {
            Some(ids) => {
                let show = |visible: &mut Visible| visible.components::<Body>(ids.iter().copied());
                self.projection.update(&self.draft, show)
            }
            None => self.draft.snapshot(),
        };
        self.patch = self.sender.send(&view).unwrap();
        self.patch.len()
    }
}

fn patch_of_one_cell() -> usize {
    let mut registry = Registry::new();
    registry.register::<PagedVec<u8>>("cells").unwrap();
    let cells = PagedVec::from_iter((0..CELLS as u64).map(|n| Seed::new(n).below(20) as u8));
    let before = World::new().edit(|draft| draft.set_resource(cells));
    let after = before.edit(|draft| draft.resource_mut::<PagedVec<u8>>().unwrap()[CELLS / 2] = 99);
    registry.track(&before).unwrap().patch_to(&after).unwrap().len()
}
