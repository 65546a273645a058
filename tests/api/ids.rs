use std::collections::HashMap;

use stillframe::IdPolicy::{Generational, Packed24x8, Salted16x16, Unique};
use stillframe::{Draft, Entity, EntityId, Error, IdPolicy, World};

use crate::fixtures::{Pos, movers, panic_message};

fn draft(policy: IdPolicy) -> Draft {
    World::builder().ids(policy).build().draft()
}

fn ascending_ids() -> [EntityId; 8] {
    [
        EntityId::DEAD,
        Generational.id(0, 0).unwrap(),
        Generational.id(0, (1 << 30) - 1).unwrap(),
        Generational.id(1, 0).unwrap(),
        Generational.id(u32::MAX, 5).unwrap(),
        EntityId::custom(0),
        EntityId::try_custom((1 << 62) - 1).unwrap(),
        Entity::new().id(),
    ]
}

#[test]
fn an_optional_id_is_eight_bytes() {
    assert_eq!(size_of::<Option<EntityId>>(), 8);
}

#[test]
fn ids_order_by_origin_then_index_then_generation() {
    assert!(ascending_ids().is_sorted_by(|a, b| a < b && a.to_bits() < b.to_bits()));
}

#[test]
fn ids_come_back_from_text_and_from_bits() {
    for id in ascending_ids() {
        assert_eq!(id.to_string().parse(), Ok(id));
        assert_eq!(EntityId::from_bits(id.to_bits()), Some(id));
    }
    assert_eq!(Generational.id(7, 2).unwrap().to_string(), "7v2");
}

#[test]
fn what_is_no_id_is_refused() {
    let too_large = ["4294967296v0", "0v1073741824", "custom:4611686018427387904"];
    for text in ["", "7", "v", "-1v0", "custom:", "unique:xyz"].into_iter().chain(too_large) {
        assert!(text.parse::<EntityId>().unwrap_err().to_string().contains(text));
    }
    assert_eq!([0, 1].map(EntityId::from_bits), [None; 2]);
    assert_eq!(EntityId::try_custom(1 << 62), None);
}

#[cfg(feature = "serde")]
#[test]
fn serde_sees_text_or_bits() {
    use serde_test::{Configure, Token, assert_tokens};

    let id = EntityId::custom(9);
    let newtype = Token::NewtypeStruct { name: "StillframeEntityId" };
    assert_tokens(&id.readable(), &[newtype, Token::Str("custom:9")]);
    assert_tokens(&id.compact(), &[newtype, Token::U64(1 << 63 | 9)]);
}

#[test]
fn packed_ids_have_the_documented_bits() {
    for (policy, bits) in [(Packed24x8, 0x0300_0102), (Salted16x16, 0x0003_0102)] {
        let id = policy.id(0x102, 3).unwrap();
        assert_eq!((policy.pack(id), policy.unpack(bits)), (Some(bits), Some(id)));
        assert_eq!(policy.pack(EntityId::custom(1)), None);
        assert_eq!(policy.pack(Generational.id(1 << 24, 0).unwrap()), None);
    }
    assert_eq!([0, 65_534, 65_535].map(|bits| Salted16x16.unpack(bits)), [None; 3]);
    assert_eq!([Generational, Unique].map(|policy| policy.unpack(1)), [None; 2]);
}

#[test]
fn a_stale_id_never_reaches_the_new_occupant() {
    let mut draft = Draft::new();
    let stale = draft.spawn((Pos(1),));
    draft.despawn(stale).unwrap();
    assert!(matches!(draft.despawn(stale), Err(Error::NoSuchEntity { id, .. }) if id == stale));

    let occupant = draft.spawn((Pos(2),));
    assert_eq!((occupant.index(), occupant.generation()), (stale.index(), 1));
    for id in [stale, EntityId::DEAD, Generational.id(0, 2).unwrap(), EntityId::custom(0)] {
        assert_eq!((draft.get::<Pos>(id), draft.entity(id)), (None, None));
        assert_eq!(draft.get_mut::<Pos>(id), None);
        assert_eq!(draft.query_one::<&Pos>(id), None);
        assert!(draft.set(id, Pos(3)).is_err() && draft.despawn(id).is_err());
    }
    assert_eq!(draft.get(occupant), Some(&Pos(2)));
}

#[test]
fn a_reference_resolves_again_when_its_target_is_brought_back() -> Result<(), Error> {
    let mut draft = Draft::new();
    let sword = draft.spawn(("sword",));
    let player = draft.spawn((sword,));
    let kept = draft.snapshot();
    draft.despawn(sword)?;
    let passer_by = draft.spawn(());
    assert!(matches!(draft.insert(kept.entity(sword).unwrap()), Err(Error::IdTaken { .. })));

    draft.despawn(passer_by)?;
    draft.insert(kept.entity(sword).unwrap())?;
    for world in [&kept, &draft] {
        assert_eq!(world.get(*world.get(player).unwrap()), Some(&"sword"));
    }
    draft.despawn(sword)?;
    assert!(draft.spawn(()) > passer_by);
    Ok(())
}

#[test]
fn a_peer_that_mispredicts_and_replays_issues_the_same_ids() {
    let (confirmed, ids) = movers(5);
    let step = |draft: &mut Draft| {
        draft.despawn(ids[3]).unwrap();
        draft.spawn_batch([(Pos(7),), (Pos(8),)]);
    };
    let mispredicted = confirmed.edit(|draft| {
        draft.spawn_batch([(); 3]);
        draft.despawn(ids[1]).unwrap();
    });
    let replayed = confirmed.edit(step);
    let straight = movers(5).0.edit(step);

    assert_ne!(replayed, mispredicted);
    assert!(replayed.entities().eq(straight.entities()));
    assert_eq!(replayed.draft().spawn(()), straight.draft().spawn(()));
}

#[test]
fn an_index_retires_after_its_last_generation() -> Result<(), Error> {
    for (policy, index, last) in [(Generational, 0, (1 << 30) - 1), (Salted16x16, 1, 65_535)] {
        let mut draft = draft(policy);
        let earlier = draft.insert(Entity::with_id(policy.id(index, last - 1).unwrap()))?;
        draft.despawn(earlier)?;
        let id = draft.spawn(());
        assert_eq!(Some(id), policy.id(index, last));
        draft.despawn(id)?;

        assert_eq!(Some(draft.spawn(())), policy.id(index + 1, 0));
        assert!(!draft.contains(id) && !draft.contains(earlier));
    }
    Ok(())
}

#[test]
fn a_full_policy_says_so_and_changes_nothing() {
    let mut draft = draft(Salted16x16);
    let ids = draft.spawn_batch(vec![(); 65_533]);
    let before = draft.snapshot();

    assert!(matches!(draft.try_spawn((Pos(0),)), Err(Error::IdsExhausted { .. })));
    assert!(panic_message(|| draft.spawn(())).contains("Salted16x16 id policy is full"));
    assert_eq!(*draft, before);
    draft.despawn(ids[9]).unwrap();
    assert_eq!(draft.try_spawn(()).ok(), Salted16x16.id(10, 1));
}

#[test]
fn a_packed_id_wraps_but_not_within_its_reuse_distance() {
    let mut draft = draft(Packed24x8);
    let mut issued_at = HashMap::new();
    let mut returns = 0;
    for spawn in 0..270_000 {
        let id = draft.spawn(());
        draft.despawn(id).unwrap();
        if let Some(earlier) = issued_at.insert(Packed24x8.pack(id).unwrap(), spawn) {
            assert!(spawn - earlier >= 256 * 1024);
            returns += 1;
        }
    }
    assert!(returns > 0);
}

#[test]
fn forks_issue_different_ids_only_under_the_unique_policy() {
    for (policy, equal) in [(Generational, true), (Unique, false)] {
        let world = draft(policy).finish();
        assert_eq!(world.draft().spawn(()) == world.draft().spawn(()), equal);
    }
}
