//! A server and two clients, over links with delay and loss. The second client joins late.
//!
//! The server rolls back for orders that come late, and confirms the older ticks. It sends each
//! client only what that player may see. The game itself uses events and relations.
//!
//!     cargo run --example fog

mod game;
mod link;

use game::{Order, Orders};
use link::Link;
use stillframe::{PatchReceiver, PatchSender, Projection, Registry, Replay, Seed, World};

const TICKS: u64 = 600;
/// The tick at which each player joins.
const JOINS: [u64; 2] = [1, 150];
/// The server takes an order that is up to this many ticks old.
const WINDOW: u64 = 8;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What a client sends in each tick.
struct Report {
    acknowledgement: u64,
    /// Its recent orders, each with its tick. They are repeated, in case a report is lost.
    orders: Vec<(u64, Order)>,
}

/// One player: the server's end, the two links, and the client's end.
struct Connection {
    player: usize,
    projection: Projection,
    sender: PatchSender,
    down: Link<Vec<u8>>,
    up: Link<Report>,
    receiver: PatchReceiver,
}

impl Connection {
    fn new(registry: &Registry, player: usize) -> Self {
        let luck = Seed::new(player as u64);
        Self {
            player,
            projection: Projection::new(),
            sender: PatchSender::new(registry),
            down: Link::new(luck.child(0)),
            up: Link::new(luck.child(1)),
            receiver: PatchReceiver::new(registry),
        }
    }

    /// On the server: takes in the reports. An order for a past tick rolls the game back.
    fn read_reports(&mut self, tick: u64, game: &mut Replay<Orders>) -> Result<()> {
        for report in self.up.receive(tick) {
            self.sender.acknowledge(report.acknowledgement);
            for (ordered_at, order) in report.orders {
                // A confirmed tick has no input any more.
                let Some(&(mut orders)) = game.input(ordered_at) else { continue };
                if orders[self.player] != order {
                    orders[self.player] = order;
                    game.set_input(ordered_at, orders)?;
                }
            }
        }
        Ok(())
    }

    /// On the server: sends what the player may see of `world`, and returns that.
    fn send_view(&mut self, tick: u64, world: &World) -> Result<World> {
        let view = self.projection.update(world, |visible| game::show(world, self.player, visible));
        self.down.send(tick, self.sender.send(&view)?);
        Ok(view)
    }

    /// On the client: applies the patches that have arrived, and reports back.
    fn play(&mut self, tick: u64) -> Result<()> {
        for patch in self.down.receive(tick) {
            self.receiver.receive(&patch)?;
        }
        let recent = tick.saturating_sub(WINDOW).max(JOINS[self.player])..=tick;
        let orders = recent.map(|tick| (tick, scripted_order(self.player, tick))).collect();
        self.up.send(tick, Report { acknowledgement: self.receiver.acknowledgement(), orders });
        Ok(())
    }
}

fn scripted_order(player: usize, tick: u64) -> Order {
    if Seed::new(player as u64).at(tick).below(12) == 0 { Order::Recruit } else { Order::Wait }
}

/// Plays a match. After each tick, `watch` is given the server's world, and each connection with
/// the view that was just sent on it.
fn play(mut watch: impl FnMut(&World, &Connection, World)) -> Result<Replay<Orders>> {
    let registry = game::registry()?;
    let mut game = Replay::new(game::schedule(), World::new());
    let mut connections = Vec::new();
    for tick in 1..=TICKS {
        if JOINS.contains(&tick) {
            connections.push(Connection::new(&registry, connections.len()));
        }
        for connection in &mut connections {
            connection.read_reports(tick, &mut game)?;
        }
        let world = game.advance(Orders::default())?;
        game.confirm(tick.saturating_sub(WINDOW))?;
        for connection in &mut connections {
            let view = connection.send_view(tick, &world)?;
            connection.play(tick)?;
            watch(&world, connection, view);
        }
    }
    Ok(game)
}

fn main() -> Result<()> {
    let mut last_lines = [String::new(), String::new()];
    let game = play(|world, connection, _| {
        let seen = connection.receiver.world().len();
        last_lines[connection.player] =
            format!("Player {} sees {seen} of {} entities", connection.player, world.len());
    })?;
    println!("{}", last_lines.join("\n"));
    println!("The server keeps ticks {} to {}", game.first_tick(), game.last_tick());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::game::{Aim, Fallen, Flag, Health, Soldier};
    use super::*;

    #[test]
    fn each_clients_world_is_the_servers_view_of_it() {
        // The views that were sent to each player, after the empty world.
        let mut views = [vec![World::new()], vec![World::new()]];
        let mut enemies_seen = [0; 2];
        let mut falls_seen = [0; 2];
        let game = play(|world, Connection { player, receiver, .. }, view| {
            views[*player].push(view);
            let number = receiver.count() as usize;
            let seen = receiver.world();
            assert_eq!(seen, &views[*player][number]);
            assert!(views[*player].len() - number < 15, "a loss is soon made good");

            for (soldier, health) in seen.query::<(&Soldier, Option<&Health>)>() {
                assert_eq!(health.is_some(), soldier.player == *player);
                enemies_seen[*player] += usize::from(soldier.player != *player);
            }
            falls_seen[*player] += seen.events::<Fallen>().count();
            assert!(world.query::<&Aim>().all(|aim| world.contains(aim.0)));
            assert_eq!(world.query::<&Flag>().count(), world.query::<&Soldier>().count());
        })
        .unwrap();
        assert!(enemies_seen.iter().chain(&falls_seen).all(|&count| count > 0));
        assert_eq!(game.first_tick(), TICKS - WINDOW);
    }
}
