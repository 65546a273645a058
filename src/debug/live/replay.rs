//! The program's end of the live viewer.

use std::fmt::{self, Debug};
use std::io;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::branches::Switchboard;
use super::steering::Steering;
use crate::debug::viewer::Server;
use crate::reflect::Registry;
use crate::replay::Replay;
use crate::replay::shared::SharedReplay;

/// Serves the viewer for a running [`Replay`], until it is dropped. There a person can pause, step,
/// go to any tick, change a field and resume from there.
///
/// ```
/// use stillframe::{LiveReplay, Registry, Replay, Schedule, World};
///
/// let registry = Registry::new();
/// let mut replay = Replay::new(Schedule::new(), World::new());
/// let mut live = LiveReplay::serve(&registry, &replay, 0)?;
/// println!("Open {}", live.url());
/// while replay.last_tick() < 100 {
///     live.wait(&mut replay);
///     _ = replay.advance(())?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Branches
///
/// Resuming from an edit or an earlier tick puts *another replay* in your variable. So take the
/// tick and the world from the replay after each [`wait`](Self::wait), and keep no state beside it.
/// A branch has the same byte limit and check. The run that was left is kept, and comes back when
/// the person returns to it. A file that is [being saved](Replay::start_saving) stays with its run,
/// so a branch has none. It is finished if that run is deleted, or is still away when this is
/// dropped.
///
/// The viewer simulates ticks again on threads of its own, while your program runs. A system that
/// prints or plays a sound does so there too.
///
/// # Who can use it
///
/// It listens on 127.0.0.1, and answers only requests that have the random token in its
/// [`url`](Self::url). Whoever has that can read and change the world, so keep it out of shared
/// logs.
pub struct LiveReplay<I = ()> {
    board: Arc<Switchboard<I>>,
    registry: Registry,
    server: Server,
}

impl<I> LiveReplay<I>
where
    I: Clone + PartialEq + Debug + Serialize + DeserializeOwned + Send + Sync + 'static,
{
    /// Starts the server, with a clone of the registry. Port 0 stands for any that is free.
    ///
    /// The replay then tests its seeks by that registry's fingerprints, as it does after a
    /// [save](Replay::save).
    ///
    /// # Errors
    ///
    /// If the port is taken, or the system gives no thread or no random numbers.
    pub fn serve(registry: &Registry, replay: &Replay<I>, port: u16) -> io::Result<Self> {
        let mut shown = SharedReplay::of(replay);
        shown.replay_mut().compare_with(registry);
        let board = Arc::new(Switchboard::new(shown));
        let steering = Steering { board: board.clone(), registry: registry.clone() };
        Ok(Self { board, registry: registry.clone(), server: Server::private(steering, port)? })
    }

    /// The address to open in a browser.
    pub fn url(&self) -> &str {
        self.server.url()
    }

    /// Call it before each [`advance`](Replay::advance). It shows the viewer the replay as it now
    /// is, and returns at once unless the run is paused. It copies a pointer for each kept world,
    /// and never waits for a browser or for a question to be answered.
    pub fn wait(&mut self, replay: &mut Replay<I>) {
        while !self.poll(replay) {
            self.board.wait_while_paused();
        }
    }

    /// Like [`wait`](Self::wait), for a loop that must go on drawing while the run is paused. Call
    /// it when a tick is due, and make that tick if it returns `true`: that uses up a person's
    /// *Step*.
    #[must_use]
    pub fn poll(&mut self, replay: &mut Replay<I>) -> bool {
        replay.compare_with(&self.registry);
        self.board.exchange(replay)
    }

    /// Pauses as the viewer's button does: a breakpoint, or a way to hold a run that has failed or
    /// ended. It takes effect at the next [`wait`](Self::wait).
    pub fn pause(&mut self) {
        self.board.pause();
    }
}

impl<I> Debug for LiveReplay<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveReplay").finish_non_exhaustive()
    }
}
