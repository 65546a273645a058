//! An epidemic on a ring of agents, as a study: it is warmed up once, and then run eight times at
//! each of three rates of vaccination.
//!
//!     cargo run --release --features ensemble --example ensemble            # into `results`
//!     cargo run --release --features ensemble --example ensemble -- --help
//!
//! The variable `AGENTS` sets another size than 2,000.

use std::error::Error;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use stillframe::{Draft, EntityId, Registry, Schedule, Seed, Study, SystemResult, Tick, World};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Health {
    Susceptible,
    Infected,
    Immune,
    Vaccinated,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Contacts([EntityId; 3]);

#[derive(Serialize)]
struct Scenario {
    vaccinated: f64,
}

#[derive(Serialize)]
struct Counts {
    infected: usize,
    immune: usize,
}

/// From 0 to 1, and the same for one agent in one replicate whatever the others do. So the
/// scenarios differ only by what vaccination causes.
fn draw(run: Seed, agent: Seed, purpose: u64) -> f64 {
    run.mix(agent).child(purpose).fraction()
}

fn spread(draft: &mut Draft, tick: &Tick) -> SystemResult {
    let now = draft.resource::<Seed>().ok_or("the world has no seed")?.at(tick.number);
    let snapshot = draft.snapshot();
    let before = snapshot.view::<Health>();
    for (&agent, health, contacts) in draft.query_mut::<(&Seed, &mut Health, &Contacts)>() {
        let catches =
            |(n, &id)| before.get(id) == Some(&Health::Infected) && draw(now, agent, n) < 0.1;
        *health = match *health {
            Health::Susceptible if (1..).zip(&contacts.0).any(catches) => Health::Infected,
            Health::Infected if draw(now, agent, 0) < 0.1 => Health::Immune,
            Health::Immune if draw(now, agent, 0) < 0.03 => Health::Susceptible,
            same => same,
        };
    }
    Ok(())
}

fn vaccinate(draft: &mut Draft, scenario: &Scenario, run: Seed) -> SystemResult {
    for (&agent, health) in draft.query_mut::<(&Seed, &mut Health)>() {
        if *health != Health::Infected && draw(run, agent, 0) < scenario.vaccinated {
            *health = Health::Vaccinated;
        }
    }
    Ok(())
}

fn count(world: &World) -> Counts {
    let count = |state| world.query::<&Health>().filter(|&&it| it == state).count();
    Counts { infected: count(Health::Infected), immune: count(Health::Immune) }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let agents = std::env::var("AGENTS").map_or(Ok(2000), |text| text.parse::<usize>());
    let agents = agents.map_err(|error| format!("AGENTS: {error}"))?;
    let mut start = Draft::new();
    let health = |n| if n % 200 == 0 { Health::Infected } else { Health::Susceptible };
    let ids = start.spawn_batch((0..agents).map(|n| (health(n), Seed::new(n as u64))));
    for (n, &id) in ids.iter().enumerate() {
        start.set(id, Contacts([n + 1, n + agents - 1, n * 37 + 11].map(|it| ids[it % agents])))?;
    }

    let mut registry = Registry::new();
    registry.register::<Health>("health")?;
    registry.register::<Contacts>("contacts")?;
    let study =
        Study::new(&registry, "epidemic", Schedule::new().system("spread", spread), start.finish())
            .warm_up(20)
            .scenarios([0.0, 0.15, 0.3].map(|vaccinated| Scenario { vaccinated }), vaccinate)
            .replicates(8)
            .ticks(200)
            .measure(count);
    Ok(study.main(std::env::args_os()))
}
