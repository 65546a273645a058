//! Recording on a thread of its own.

use std::fs::File;
use std::io::{self, Write};
use std::panic::resume_unwind;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use super::Recorder;
use crate::files::error::Result;
use crate::time::Frame;
use crate::world::World;

/// A [`Recorder`] on another thread, from [`Recorder::into_background`]. Handing it a world is
/// O(1).
///
/// The first error stops it, and comes back from a later call or from [`finish`](Self::finish).
/// Dropping it waits for the queue to be written, and panics with an error that no call has
/// returned. If your `Serialize` panics on that thread, the panic goes on in the call that learns of
/// it.
///
/// ```
/// use stillframe::{Recorder, Recording, World};
///
/// # let registry = stillframe::Registry::new();
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("file");
/// let mut recorder = Recorder::create(&registry, &path)?.into_background(16)?;
/// recorder.record(0, World::new())?; // another thread encodes it
/// recorder.finish()?.close()?;
/// assert!(Recording::open(&registry, &path)?.is_closed());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct BackgroundRecorder<W = File> {
    /// `None` once the thread has been joined.
    running: Option<(Queue, Worker<W>)>,
}

/// A bounded channel would allocate all its room at once, which may be any amount.
#[derive(Debug)]
struct Queue {
    frames: Sender<Frame>,
    /// One for each frame that the thread has taken. The lock only makes it `Sync`.
    receipts: Mutex<Receiver<()>>,
    waiting: usize,
    most: usize,
}

impl Queue {
    /// `None` if the thread has stopped.
    fn push(&mut self, frame: Frame) -> Option<()> {
        let receipts = self.receipts.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.frames.send(frame).ok()?;
        self.waiting = self.waiting + 1 - receipts.try_iter().count();
        if self.waiting > self.most {
            receipts.recv().ok()?;
            self.waiting -= 1;
        }
        Some(())
    }
}

type Worker<W> = JoinHandle<Result<Recorder<W>>>;

impl<W: Write + Send + 'static> Recorder<W> {
    /// Moves the encoding and the writing to a new thread. At most `queue` ticks wait for it.
    ///
    /// # Errors
    ///
    /// If the thread cannot be started.
    pub fn into_background(mut self, queue: usize) -> Result<BackgroundRecorder<W>> {
        let (frames, queued) = channel();
        let (taken, receipts) = channel();
        let work = move || {
            let mut frames = queued.into_iter().inspect(|_| _ = taken.send(()));
            frames.try_for_each(|frame| self.record_frame(frame)).map(|()| self)
        };
        let queue = Queue { frames, receipts: receipts.into(), waiting: 0, most: queue };
        let worker = thread::Builder::new().name("stillframe recorder".into()).spawn(work)?;
        Ok(BackgroundRecorder { running: Some((queue, worker)) })
    }
}

impl<W> BackgroundRecorder<W> {
    /// Queues a tick for [`Recorder::record`]. While the queue is full it waits, rather than lose
    /// one.
    ///
    /// # Errors
    ///
    /// That of an earlier tick. Those queued after it are not written.
    pub fn record(&mut self, tick: u64, world: World) -> Result<()> {
        self.record_frame(Frame::new(tick, world))
    }

    /// Like [`record`](Self::record), with a label and stages.
    ///
    /// # Errors
    ///
    /// As [`record`](Self::record).
    pub fn record_frame(&mut self, frame: Frame) -> Result<()> {
        let queued = self.running.as_mut().and_then(|(queue, _)| queue.push(frame));
        queued.map_or_else(|| self.join().map(drop), Ok)
    }

    /// Waits until every tick is written, and gives the recorder back, to go on with or to
    /// [close](Recorder::close).
    ///
    /// # Errors
    ///
    /// That of any tick.
    pub fn finish(mut self) -> Result<Recorder<W>> {
        self.join()
    }

    fn join(&mut self) -> Result<Recorder<W>> {
        let stopped = || io::Error::other("the recorder has stopped after an earlier error");
        let (queue, worker) = self.running.take().ok_or_else(stopped)?;
        drop(queue);
        worker.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl<W> Drop for BackgroundRecorder<W> {
    fn drop(&mut self) {
        let Some((queue, worker)) = self.running.take() else { return };
        drop(queue);
        let ended = worker.join();
        // A second panic would abort the process.
        match ended {
            Ok(Ok(_)) => {}
            Ok(Err(error)) if thread::panicking() => eprintln!("a recording has failed: {error}"),
            Ok(Err(error)) => panic!("a recording has failed: {error}"),
            Err(_) if thread::panicking() => {}
            Err(panic) => resume_unwind(panic),
        }
    }
}
