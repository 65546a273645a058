//! User code that fails in the middle of an edit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use stillframe::{Draft, Entity, EntityId};

use crate::fixtures::{Ledger, Pos, Tracked};

/// Every kind of edit that clones or drops a value.
fn edit(draft: &mut Draft, ids: &[EntityId], ledger: &Arc<Ledger>) {
    draft.query_mut::<&mut Tracked>().take(6).for_each(|value| value.0 += 100);
    draft.set(ids[0], ledger.value(0)).unwrap();
    draft.despawn(ids[1]).unwrap();
    draft.replace(Entity::with_id(ids[2]).set(ledger.value(0))).unwrap();
    draft.remove_all::<(Tracked, Pos)>(ids[3]).unwrap();
    draft.remove::<Tracked>(ids[6]).unwrap();
    draft.get_mut::<Tracked>(ids[7]).unwrap().0 += 100;
    draft.resource_mut::<Tracked>().unwrap().0 += 100;
    draft.set_resource(ledger.value(0));
    draft.spawn_batch((0..3).map(|n| (Pos(0), ledger.value(n), ledger.value(n))));
    draft.retain(|_, id| id < ids[4]);
}

#[test]
fn every_value_is_dropped_once_whichever_clone_or_drop_panics() {
    let mut panics = 0;
    for nth in 1..40 {
        let ledger = Ledger::new();
        let mut draft = Draft::new();
        let ids = draft.spawn_batch((0..8).map(|n| (ledger.value(n), Pos(0))));
        draft.set_resource(ledger.value(9));
        let before = draft.snapshot();

        ledger.panic_at(nth);
        let outcome = catch_unwind(AssertUnwindSafe(|| edit(&mut draft, &ids, &ledger)));
        panics += usize::from(outcome.is_err());
        ledger.panic_at(0);

        assert!(before.query::<&Tracked>().map(|value| value.0).eq(0..8));
        assert_eq!(draft.ids().count(), draft.len());
        draft.retain(|_, _| false);
        assert_eq!(draft.query::<&Tracked>().count() + draft.query::<&Pos>().count(), 0);
        drop((before, draft));
        assert_eq!(ledger.living(), 0);
    }
    assert!((20..39).contains(&panics), "{panics} of the runs reached their planted panic");
}
