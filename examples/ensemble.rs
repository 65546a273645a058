//! An epidemic on a ring of agents, as a study: it is warmed up once, and then run eight times at
//! each of three rates of vaccination.
//!
//!     cargo run --release --features ensemble --example ensemble            # into `results`
//!     cargo run --release --features ensemble --example ensemble -- --help
//!
//! The environment variable `AGENTS` sets the number of agents. The default is 2,000.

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

/// The agents that can infect this agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Contacts([EntityId; 3]);

#[derive(Serialize)]
struct Scenario {
    /// The share of the agents that is vaccinated after the warm-up, from 0 to 1.
    vaccinated: f64,
}

/// What the study measures at each tick.
#[derive(Serialize)]
struct Counts {
    infected: usize,
    immune: usize,
}

/// A random number from 0 to 1. It depends only on the arguments, and not on what other agents do,
/// so the scenarios of one replicate differ only by the effects of vaccination.
fn draw(run: Seed, agent: Seed, purpose: u64) -> f64 {
    run.mix(agent).child(purpose).fraction()
}

fn spread(draft: &mut Draft, tick: &Tick) -> SystemResult {
    let now = draft.resource::<Seed>().ok_or("the world has no seed")?.at(tick.number);
    // Read the contacts from a snapshot, so that an infection travels only one step in a tick.
    let snapshot = draft.snapshot();
    let before = snapshot.view::<Health>();
    for (&agent, health, contacts) in draft.query_mut::<(&Seed, &mut Health, &Contacts)>() {
        // Purpose 0 is for recovery and loss of immunity. Each contact has its own, from 1 on.
        let infects = |(purpose, &contact)| {
            before.get(contact) == Some(&Health::Infected) && draw(now, agent, purpose) < 0.1
        };
        *health = match *health {
            Health::Susceptible if (1..).zip(&contacts.0).any(infects) => Health::Infected,
            Health::Infected if draw(now, agent, 0) < 0.1 => Health::Immune,
            Health::Immune if draw(now, agent, 0) < 0.03 => Health::Susceptible,
            unchanged => unchanged,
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
    let count = |state| world.query::<&Health>().filter(|&&health| health == state).count();
    Counts { infected: count(Health::Infected), immune: count(Health::Immune) }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let agents = std::env::var("AGENTS").map_or(Ok(2000), |text| text.parse::<usize>());
    let agents = agents.map_err(|error| format!("AGENTS: {error}"))?;
    let mut start = Draft::new();
    let health = |n| if n % 200 == 0 { Health::Infected } else { Health::Susceptible };
    let ids = start.spawn_batch((0..agents).map(|n| (health(n), Seed::new(n as u64))));
    for (n, &id) in ids.iter().enumerate() {
        // The two neighbours on the ring, and one distant agent.
        let contacts = [n + 1, n + agents - 1, n * 37 + 11];
        start.set(id, Contacts(contacts.map(|contact| ids[contact % agents])))?;
    }

    let mut registry = Registry::new();
    registry.register::<Health>("health")?;
    registry.register::<Contacts>("contacts")?;
    let schedule = Schedule::new().system("spread", spread);
    let study = Study::new(&registry, "epidemic", schedule, start.finish())
        .warm_up(20)
        .scenarios([0.0, 0.15, 0.3].map(|vaccinated| Scenario { vaccinated }), vaccinate)
        .replicates(8)
        .ticks(200)
        .measure(count);
    Ok(study.main(std::env::args_os()))
}
