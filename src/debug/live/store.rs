//! [`LiveStore`], which shows a store in the viewer by sampling its versions.

use std::fmt::{self, Debug};
use std::io;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::{Value as Json, json};

use crate::debug::viewer::{Access, Api, Host, Server};
use crate::debug::{Refreshed, RunReader, Source, TickSummary, Ticks, lock};
use crate::reflect::Registry;
use crate::store::Store;
use crate::time::Timeline;
use crate::world::World;

/// Bounds the memory that watching adds to a program. The oldest samples are evicted first.
const MAX_SAMPLE_BYTES: usize = 100_000_000;

/// Serves the viewer for a [`Store`], until this value is dropped. It only reads the store, and the
/// writers need not know about it.
///
/// While the viewer is open in a browser, it takes a snapshot a few times a second, and keeps the
/// latest 100 MB of snapshots. The viewer shows their [versions](crate::Snapshot::version) as
/// ticks. Access is restricted as for a [`LiveReplay`](crate::LiveReplay), which is the type to use
/// if you need every tick, or want to steer the run.
///
/// ```
/// use stillframe::{LiveStore, Registry, Store};
///
/// let store = Store::default();
/// let live = LiveStore::serve(&Registry::new(), &store, 0)?;
/// println!("Open {}", live.url());
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct LiveStore(Server);

/// Takes a snapshot of a store at each refresh. It is both the viewer's host and the reader of the
/// host's only run. Its clones share the samples.
#[derive(Clone)]
struct StoreSampler {
    store: Store,
    registry: Registry,
    /// The snapshots, by version.
    samples: Arc<Mutex<Timeline>>,
}

impl LiveStore {
    /// Starts the server, with a clone of the registry. Port 0 picks any free port.
    ///
    /// # Errors
    ///
    /// If the port is taken, or the operating system gives no thread or no random numbers.
    pub fn serve(registry: &Registry, store: &Store, port: u16) -> io::Result<Self> {
        let mut timeline = Timeline::new();
        timeline.set_weights(registry.weights());
        timeline.set_byte_limit(Some(MAX_SAMPLE_BYTES));
        let samples = Arc::new(Mutex::new(timeline));
        let sampler = StoreSampler { store: store.clone(), registry: registry.clone(), samples };
        Server::start(Api::new(sampler), port).map(Self)
    }

    /// The address to open in a browser.
    pub fn url(&self) -> &str {
        self.0.url()
    }
}

impl Debug for LiveStore {
    /// Leaves out the URL, which is a secret.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveStore").finish_non_exhaustive()
    }
}

impl Host for StoreSampler {
    fn runs(&self) -> Vec<(usize, String)> {
        vec![(0, "Store".into())]
    }

    /// There is only one run, and its samples are in memory, so both arguments are ignored.
    fn open(&self, _: usize, _: Access) -> Result<Source> {
        let mut reader = self.clone();
        // Take a sample now, so that the run is never empty.
        reader.refresh()?;
        Ok(Source::new("the store", &self.registry, reader))
    }

    fn program_state(&self) -> Json {
        json!({"steerable": false, "run": "0", "paused": false, "failed": false})
    }
}

impl RunReader for StoreSampler {
    fn ticks(&self) -> Ticks {
        lock(&self.samples).ticks()
    }

    fn world(&mut self, tick: u64) -> Result<Option<World>> {
        lock(&self.samples).world(tick)
    }

    fn summaries(&self) -> Vec<TickSummary> {
        lock(&self.samples).summaries()
    }

    fn refresh(&mut self) -> Result<Refreshed> {
        // Lock before taking the snapshot, so that two readers record versions in ascending order.
        let mut samples = lock(&self.samples);
        let latest = self.store.snapshot();
        if samples.at(latest.version()).is_none() {
            samples.record(latest.version(), latest.into());
        }
        // Even without a new sample here, another reader may have added one.
        Ok(Refreshed::Extended)
    }
}
