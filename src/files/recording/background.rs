//! [`BackgroundRecorder`]: a recorder on its own thread, fed through a bounded queue.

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

/// A [`Recorder`] that encodes and writes on another thread. Create one with
/// [`Recorder::into_background`]. Handing it a world is O(1).
///
/// The first error stops the thread, and is returned by a later call or by
/// [`finish`](Self::finish). Dropping the recorder waits for the queue to be written, and panics if
/// there is an error that no call has returned. If your `Serialize` panics on the thread, the panic
/// resumes in the call that finds the thread stopped.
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
    worker: Option<Worker<W>>,
}

/// The recording thread, and the queue that feeds it.
///
/// The queue is an unbounded channel that is limited by counting. A bounded channel would allocate
/// its whole capacity at once, and the user may ask for any capacity.
#[derive(Debug)]
struct Worker<W> {
    frames: Sender<Frame>,
    /// Gets a message for each frame that the thread takes. The mutex is only there to be `Sync`.
    receipts: Mutex<Receiver<()>>,
    /// How many frames have been sent for which no receipt has been counted.
    waiting: usize,
    capacity: usize,
    thread: JoinHandle<Result<Recorder<W>>>,
}

impl<W> Worker<W> {
    /// Queues a frame, and blocks while the queue is over capacity. Returns `None` if the thread
    /// has stopped.
    fn push(&mut self, frame: Frame) -> Option<()> {
        let receipts = self.receipts.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.frames.send(frame).ok()?;
        self.waiting = self.waiting + 1 - receipts.try_iter().count();
        if self.waiting > self.capacity {
            receipts.recv().ok()?;
            self.waiting -= 1;
        }
        Some(())
    }

    /// Closes the queue, and waits for the thread to write what is left in it.
    fn join(self) -> thread::Result<Result<Recorder<W>>> {
        drop(self.frames);
        self.thread.join()
    }
}

impl<W: Write + Send + 'static> Recorder<W> {
    /// Moves the encoding and the writing to a new thread. At most `queue` ticks wait for it.
    ///
    /// # Errors
    ///
    /// If the thread cannot be started.
    pub fn into_background(mut self, queue: usize) -> Result<BackgroundRecorder<W>> {
        let (frames, queued) = channel();
        let (taken, receipts) = channel();
        let thread =
            thread::Builder::new().name("stillframe recorder".into()).spawn(move || {
                for frame in queued {
                    // This fails only if nobody is counting receipts any more.
                    _ = taken.send(());
                    self.record_frame(frame)?;
                }
                Ok(self)
            })?;
        let receipts = Mutex::new(receipts);
        let worker = Worker { frames, receipts, waiting: 0, capacity: queue, thread };
        Ok(BackgroundRecorder { worker: Some(worker) })
    }
}

impl<W> BackgroundRecorder<W> {
    /// Queues a tick for [`Recorder::record`]. If the queue is full, this blocks rather than lose a
    /// tick.
    ///
    /// # Errors
    ///
    /// If an earlier tick has failed. The ticks that were queued after it are not written.
    pub fn record(&mut self, tick: u64, world: World) -> Result<()> {
        self.record_frame(Frame::new(tick, world))
    }

    /// Like [`record`](Self::record), with a label and stages.
    ///
    /// # Errors
    ///
    /// As [`record`](Self::record).
    pub fn record_frame(&mut self, frame: Frame) -> Result<()> {
        let queued = self.worker.as_mut().and_then(|worker| worker.push(frame));
        // The thread stops early only on an error or a panic, which joining it brings out.
        if queued.is_some() { Ok(()) } else { self.join().map(drop) }
    }

    /// Waits until every tick is written, and gives the recorder back. You can go on recording with
    /// it, or [close](Recorder::close) it.
    ///
    /// # Errors
    ///
    /// If any tick has failed.
    pub fn finish(mut self) -> Result<Recorder<W>> {
        self.join()
    }

    /// Ends the thread, and returns its result or resumes its panic. Fails if it was joined before.
    fn join(&mut self) -> Result<Recorder<W>> {
        let stopped = || io::Error::other("the recorder has stopped after an earlier error");
        self.worker.take().ok_or_else(stopped)?.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl<W> Drop for BackgroundRecorder<W> {
    fn drop(&mut self) {
        let Some(worker) = self.worker.take() else { return };
        // Do not panic while unwinding, since a second panic would abort the process.
        match worker.join() {
            Ok(Ok(_)) => {}
            Ok(Err(error)) if thread::panicking() => eprintln!("a recording has failed: {error}"),
            Ok(Err(error)) => panic!("a recording has failed: {error}"),
            Err(_) if thread::panicking() => {}
            Err(panic) => resume_unwind(panic),
        }
    }
}
