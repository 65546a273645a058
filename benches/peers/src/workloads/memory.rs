//! Bytes asked of the allocator.

use crate::contestants::{Ecs, Ours};
use crate::data::{Body, Position, ten_types_for_each};
use crate::heap::held_by;
use crate::report::{Report, bytes};

const SIZE: usize = 1_000_000;

pub fn run(report: &mut Report) {
    report.row("bytes per entity", SIZE, Some(1.15), bytes, || {
        let each = held_by(|| Ours::one_by_one(SIZE).0) / SIZE as f64;
        vec![("", each), ("payload", size_of::<Body>() as f64)]
    });
    report.row("bytes per kept edit", SIZE, Some(1.0), bytes, || {
        vec![("", kept_edit(false)), ("budget", 4096.0)]
    });
    report.row("bytes per kept edit, 200 types", SIZE, Some(1.0), bytes, || {
        vec![("", kept_edit(true)), ("budget", 8192.0)]
    });
}

fn kept_edit(many_types: bool) -> f64 {
    let (mut world, ids) = Ours::batched(SIZE);
    if many_types {
        macro_rules! add {
            ($value:expr) => {
                world.add(ids[0], $value)
            };
        }
        ten_types_for_each!(add: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
    }
    held_by(|| world.0.snapshot().set(ids[SIZE / 2], Position([0.0; 3])).unwrap())
}
