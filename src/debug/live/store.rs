//! Watching a store, by the versions that the viewer happens to see.

use std::fmt::{self, Debug};
use std::io;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::{Value as Json, json};

use crate::debug::lock;
use crate::debug::reader::{News, RunReader, Summary};
use crate::debug::source::Source;
use crate::debug::ticks::Ticks;
use crate::debug::viewer::{Host, Reading, Server};
use crate::reflect::Registry;
use crate::store::Store;
use crate::time::Timeline;
use crate::world::World;

const MAX_BYTES: usize = 100_000_000;

/// Serves the viewer for a [`Store`], until it is dropped. It only reads, and the writers need not
/// know of it.
///
/// While a page is open it takes a snapshot a few times a second, and keeps the latest 100 MB of
/// those. Their [versions](crate::Snapshot::version) stand for ticks. It is as private as a
/// [`LiveReplay`](crate::LiveReplay), which has every tick and can steer the run.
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

#[derive(Clone)]
struct Samples {
    store: Store,
    registry: Registry,
    seen: Arc<Mutex<Timeline>>,
}

impl LiveStore {
    /// Starts the server, with a clone of the registry. Port 0 stands for any that is free.
    ///
    /// # Errors
    ///
    /// If the port is taken, or the system gives no thread or no random numbers.
    pub fn serve(registry: &Registry, store: &Store, port: u16) -> io::Result<Self> {
        let mut seen = Timeline::new();
        seen.set_weights(registry.weights());
        seen.set_byte_limit(Some(MAX_BYTES));
        let store = store.clone();
        let registry = registry.clone();
        let seen = Arc::new(seen.into());
        Server::private(Samples { store, registry, seen }, port).map(Self)
    }

    /// The address to open in a browser.
    pub fn url(&self) -> &str {
        self.0.url()
    }
}

impl Debug for LiveStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveStore").finish_non_exhaustive()
    }
}

impl Host for Samples {
    fn runs(&self) -> Vec<(usize, String)> {
        vec![(0, "Store".into())]
    }

    fn open(&self, _: usize, _: Reading) -> Result<Source> {
        let mut reader = Box::new(self.clone());
        reader.refresh()?;
        Ok(Source { name: "the store".into(), registry: self.registry.clone(), reader })
    }

    fn state(&self) -> Json {
        json!({"steerable": false, "run": "0", "paused": false, "failed": false})
    }
}

impl RunReader for Samples {
    fn ticks(&self) -> Ticks {
        lock(&self.seen).ticks()
    }

    fn world(&mut self, tick: u64) -> Result<Option<World>> {
        lock(&self.seen).world(tick)
    }

    fn summaries(&self) -> Vec<Summary> {
        lock(&self.seen).summaries()
    }

    fn refresh(&mut self) -> Result<News> {
        let mut seen = lock(&self.seen);
        let latest = self.store.snapshot();
        if seen.at(latest.version()).is_none() {
            seen.record(latest.version(), latest.into());
        }
        Ok(News::MoreTicks)
    }
}
