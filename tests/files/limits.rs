//! Arguments and limits at their greatest.

use std::io::{self, Cursor, Write};
use std::sync::mpsc;

use stillframe::FileErrorKind::Limit;
use stillframe::{Format, Recorder, Recording, Value};

use crate::fixtures::{assert_fails, holding, points, registry};

#[test]
fn a_background_queue_may_have_any_length() {
    for queue in [0, 1, 1 << 30, usize::MAX] {
        let recorder = Recorder::new(&registry(), Vec::new()).unwrap();
        let mut recorder = recorder.into_background(queue).unwrap();
        (0..50).for_each(|tick| recorder.record(tick, points(1).0).unwrap());
        let bytes = recorder.finish().unwrap().into_inner();
        assert_eq!(
            Recording::new(&registry(), Cursor::new(bytes)).unwrap().frame_infos().len(),
            50
        );
    }
}

#[test]
fn no_more_ticks_wait_than_the_queue_has_room_for() {
    /// Each flush waits until it is heard.
    struct Slow(mpsc::SyncSender<()>);
    impl Write for Slow {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.send(()).map_err(io::Error::other)
        }
    }
    let (flush, flushes) = mpsc::sync_channel(0);
    let (queue, queued) = mpsc::channel();
    let simulation = std::thread::spawn(move || {
        let mut recorder = Recorder::new(&registry(), Slow(flush))?.into_background(3)?;
        for tick in 0..50 {
            recorder.record(tick, points(1).0)?;
            queue.send(()).unwrap();
        }
        recorder.finish().map(drop)
    });
    let mut handed_over = 0;
    // The first flush is the header's.
    for (flushed, ()) in flushes.iter().enumerate() {
        handed_over += queued.try_iter().count();
        assert!(handed_over <= flushed + 1 + 3, "{handed_over} at {flushed}");
    }
    simulation.join().unwrap().unwrap();
}

#[test]
fn an_untyped_value_may_be_as_deep_as_its_registry_allows() {
    let (mut registry, world) =
        holding((0..300).fold(Value::Null, |inner, _| Value::List(vec![inner])));
    assert_fails(registry.encode(&world, Format::Binary), Limit, &["depth"]);
    registry.limits_mut().depth = 300;
    let bytes = registry.encode(&world, Format::Binary).unwrap();
    assert_eq!(registry.decode(&bytes).unwrap(), world);
    assert_eq!(registry.extract(&registry.embed(&world).unwrap()).unwrap(), world);
    assert_fails(holding(Value::Null).0.decode(&bytes), Limit, &["depth"]);
}
