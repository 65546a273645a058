//! A small game under GGRS, a library for rollback netcode. The state that GGRS saves and restores
//! is the `World` itself.
//!
//!     cargo run --example rollback            # both checks pass
//!     cargo run --example rollback -- --bug   # both detect deliberate nondeterminism

mod game;
mod link;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use ggrs::{DesyncDetection, GgrsEvent, GgrsRequest, PlayerType, SessionBuilder, SessionState};
use stillframe::{Fingerprinter, Schedule, World};

const FRAMES: i32 = 1000;
/// How many frames the sync test rolls back.
const CHECK_DISTANCE: usize = 7;

type Failure = Box<dyn std::error::Error>;

struct Config;

impl ggrs::Config for Config {
    type Input = game::Input;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = World;
    type Address = usize;
}

/// One player's copy of the game. This is all the code that connects a world to GGRS.
struct Peer {
    schedule: Schedule<game::Inputs>,
    world: World,
    tick: u64,
    /// Works for any version of the world, so a rollback need not reset it.
    fingerprinter: Fingerprinter,
    /// The fingerprint of each frame, from the last time that the frame was simulated.
    hashes: BTreeMap<i32, u128>,
    rollbacks: usize,
}

impl Peer {
    fn new(bug: bool) -> Result<Self, Failure> {
        let schedule = game::schedule(bug);
        let world = game::first_world()?;
        let fingerprinter = game::registry()?.fingerprinter();
        let hashes = BTreeMap::new();
        Ok(Self { schedule, world, tick: 0, fingerprinter, hashes, rollbacks: 0 })
    }

    fn handle(&mut self, requests: Vec<GgrsRequest<Config>>) -> Result<(), Failure> {
        for request in requests {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let hash = self.fingerprinter.fingerprint(&self.world)?;
                    cell.save(frame, Some(self.world.clone()), Some(hash));
                    self.hashes.insert(frame, hash);
                }
                GgrsRequest::LoadGameState { cell, frame } => {
                    self.world = cell.load().ok_or("GGRS asked for a frame that was not saved")?;
                    self.tick = frame.try_into()?;
                    self.rollbacks += 1;
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    self.tick += 1;
                    let inputs = [inputs[0].0, inputs[1].0];
                    self.world = self.schedule.step(self.tick, &self.world, &inputs)?.world;
                }
            }
        }
        Ok(())
    }
}

/// GGRS rolls back at every frame, and fails if a frame has another fingerprint the second time.
fn sync_test(bug: bool) -> Result<Peer, Failure> {
    let builder = SessionBuilder::<Config>::new().with_check_distance(CHECK_DISTANCE);
    let mut session = builder.start_synctest_session()?;
    let mut peer = Peer::new(bug)?;
    for frame in 0..FRAMES {
        for player in 0..2 {
            session.add_local_input(player, game::press(player, frame))?;
        }
        peer.handle(session.advance_frame()?)?;
    }
    Ok(peer)
}

/// Two peers play over a slow, lossy link. Returns the first peer, if both agree on every frame.
fn play(bug: bool) -> Result<Peer, Failure> {
    let mut sides = Vec::new();
    for (player, link) in link::pair([4, 7]).into_iter().enumerate() {
        let session = SessionBuilder::<Config>::new()
            .with_desync_detection_mode(DesyncDetection::On { interval: 10 })
            .with_disconnect_timeout(Duration::from_secs(60))
            .add_player(PlayerType::Local, player)?
            .add_player(PlayerType::Remote(1 - player), 1 - player)?;
        sides.push((session.start_p2p_session(link)?, Peer::new(bug)?));
    }
    // Play 20 extra frames, so that the last rollbacks happen before the hashes are compared.
    while sides.iter().any(|(session, _)| session.current_frame() < FRAMES + 20) {
        for (player, (session, peer)) in sides.iter_mut().enumerate() {
            if session.current_state() == SessionState::Running {
                session.add_local_input(player, game::press(player, session.current_frame()))?;
                peer.handle(session.advance_frame()?)?;
            } else {
                session.poll_remote_clients();
            }
            for event in session.events() {
                match event {
                    GgrsEvent::DesyncDetected { frame, .. } => {
                        return Err(format!("desync at frame {frame}").into());
                    }
                    GgrsEvent::Disconnected { .. } => return Err("the link broke".into()),
                    _ => {}
                }
            }
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    let (_, second) = sides.remove(1);
    let (_, first) = sides.remove(0);
    match (0..=FRAMES).find(|frame| first.hashes[frame] != second.hashes[frame]) {
        Some(frame) => Err(format!("desync at frame {frame}").into()),
        None => Ok(first),
    }
}

fn main() -> ExitCode {
    let bug = std::env::args().any(|argument| argument == "--bug");
    let mut code = ExitCode::SUCCESS;
    for (check, outcome) in [("Sync test", sync_test(bug)), ("Two peers", play(bug))] {
        match outcome {
            Ok(Peer { rollbacks, hashes, .. }) => {
                let last = hashes[&(FRAMES - 1)];
                println!(
                    "{check}: {FRAMES} frames, {rollbacks} rollbacks, fingerprint {last:032x}"
                );
            }
            Err(error) => {
                println!("{check} failed: {error}");
                code = ExitCode::FAILURE;
            }
        }
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sync_test_passes_and_two_peers_reach_its_hashes() {
        let alone = sync_test(false).unwrap();
        let peer = play(false).unwrap();
        assert!(alone.rollbacks > 900 && peer.rollbacks > 50);
        assert!(alone.world.ids().any(|id| id.generation() > 5), "shots come and go");
        assert!(alone.hashes.range(..FRAMES).eq(peer.hashes.range(..FRAMES)));
    }

    #[test]
    fn every_check_catches_a_planted_nondeterminism() {
        let mismatch = sync_test(true).err().unwrap();
        assert!(matches!(
            mismatch.downcast_ref(),
            Some(ggrs::GgrsError::MismatchedChecksum { .. })
        ));
        assert!(play(true).err().unwrap().to_string().starts_with("desync"));
        for bug in [false, true] {
            let diff = game::schedule(bug).check_replay(
                1,
                &game::first_world().unwrap(),
                &Default::default(),
            );
            assert_eq!(diff.unwrap().is_some(), bug);
        }
    }
}
