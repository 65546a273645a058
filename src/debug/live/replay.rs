//! [`LiveReplay`], through which a program shows its replay in the viewer and lets it be steered.

use std::fmt::{self, Debug};
use std::io;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::branches::SharedBranches;
use super::steering::ReplayHost;
use crate::debug::viewer::{Api, Server};
use crate::reflect::Registry;
use crate::replay::Replay;
use crate::replay::shared::SharedReplay;

/// Serves the viewer for a running [`Replay`], until this value is dropped. In the viewer a person
/// can pause, step, go to any tick, change a field and resume from there. `I` is the type of the
/// replay's inputs.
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
/// Resuming from an edit or from an earlier tick makes a branch, and [`wait`](Self::wait) then puts
/// *another replay* in your variable. So read the tick and the world from the replay after each
/// call, and keep no simulation state outside it. A branch has the byte limit of the run that it
/// was made from, and its ticks are checked in the same way.
///
/// The run that the program has left is kept, and is put back in your variable when the person
/// resumes it. A file that is [being saved](Replay::start_saving) stays with its run, so a branch
/// is not saved. The file is finished when its run is deleted, or when the `LiveReplay` is dropped
/// while the program is on another run.
///
/// The viewer simulates ticks again on its own threads, while your program runs. A system that
/// prints or plays a sound does so on those threads too.
///
/// # Who can use it
///
/// The server listens on 127.0.0.1, and answers only requests that carry the random token in its
/// [`url`](Self::url). Anyone who has the URL can read and change the world, so keep it out of
/// shared logs.
pub struct LiveReplay<I = ()> {
    branches: Arc<SharedBranches<I>>,
    registry: Registry,
    server: Server,
}

impl<I> LiveReplay<I>
where
    I: Clone + PartialEq + Debug + Serialize + DeserializeOwned + Send + Sync + 'static,
{
    /// Starts the server, with a clone of the registry. Port 0 picks any free port.
    ///
    /// From then on, the replay verifies the ticks that it simulates again by that registry's
    /// fingerprints, as it does after a [save](Replay::save).
    ///
    /// # Errors
    ///
    /// If the port is taken, or the operating system gives no thread or no random numbers.
    pub fn serve(registry: &Registry, replay: &Replay<I>, port: u16) -> io::Result<Self> {
        let mut snapshot = SharedReplay::of(replay);
        snapshot.replay_mut().compare_with(registry);
        let branches = Arc::new(SharedBranches::new(snapshot));
        let api = Api::new(ReplayHost { branches: branches.clone(), registry: registry.clone() });
        Ok(Self { branches, registry: registry.clone(), server: Server::start(api, port)? })
    }

    /// The address to open in a browser.
    pub fn url(&self) -> &str {
        self.server.url()
    }

    /// Publishes the replay to the viewer, and blocks while the run is paused. Call it before each
    /// [`advance`](Replay::advance).
    ///
    /// It copies one pointer for each world that the replay keeps. It never waits for a browser, or
    /// for the server to answer a request.
    pub fn wait(&mut self, replay: &mut Replay<I>) {
        while !self.poll(replay) {
            self.branches.wait_while_paused();
        }
    }

    /// Like [`wait`](Self::wait), but it does not block, for a loop that must go on drawing while
    /// the run is paused. Call it only when a tick is due, and make that tick if it returns `true`:
    /// a `true` uses up the tick that the viewer's *Step* button has allowed.
    #[must_use]
    pub fn poll(&mut self, replay: &mut Replay<I>) -> bool {
        replay.compare_with(&self.registry);
        self.branches.exchange(replay)
    }

    /// Pauses the run at the next [`wait`](Self::wait), as the viewer's *Pause* button does. Use it
    /// as a breakpoint, or to keep a run in view after it has failed or ended.
    pub fn pause(&mut self) {
        self.branches.pause();
    }
}

impl<I> Debug for LiveReplay<I> {
    /// Leaves out the URL, which is a secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveReplay").finish_non_exhaustive()
    }
}
