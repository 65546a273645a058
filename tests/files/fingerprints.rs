use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use stillframe::FileErrorKind::{Limit, Unregistered, Unsavable};
use stillframe::{Component, Draft, EntityId, Format, Keep, PagedVec, Registry, Value, World};
use twox_hash::XxHash3_128;

use crate::fixtures::{
    Counted, FORMATS, Pos, assert_fails, holding, points, pos, registry, serialized,
};
use crate::golden;

fn of<T: Component + Serialize + DeserializeOwned>(value: T) -> u128 {
    let (registry, world) = holding(value);
    registry.fingerprinter().fingerprint(&world).unwrap()
}

#[track_caller]
fn assert_distinct<T: Component + Serialize + DeserializeOwned>(
    values: impl IntoIterator<Item = T>,
) {
    let mut seen = HashMap::new();
    for value in values {
        assert_eq!(seen.insert(of(value.clone()), value.clone()), None, "beside {value:?}");
    }
}

#[test]
fn values_with_the_same_numbers_in_other_places_differ() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Count(u32),
        Ratio(f32),
        Left { x: u32 },
        Right { y: u32 },
        Pair(u32, f32),
        Swapped(f32, u32),
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Sparse {
        #[serde(skip_serializing_if = "Option::is_none")]
        a: Option<u8>,
        #[serde(skip_serializing_if = "Option::is_none")]
        b: Option<u8>,
    }
    use Untagged::*;

    assert_distinct([(Some(0), None), (None, Some(0)), (None, None), (Some(0), Some(0))]);
    assert_distinct([None, Some(None), Some(Some(()))]);
    assert_distinct(
        [["ab", "c"], ["a", "bc"], ["abc", ""], ["abc", "\0"]].map(|pair| pair.map(String::from)),
    );
    assert_distinct([vec![vec![1], vec![]], vec![vec![], vec![1]], vec![vec![1]], vec![]]);
    assert_distinct([
        Count(0),
        Ratio(0.0),
        Left { x: 0 },
        Right { y: 0 },
        Pair(0, 0.0),
        Swapped(0.0, 0),
    ]);
    assert_distinct([Sparse { a: Some(1), b: None }, Sparse { a: None, b: Some(1) }]);
    assert_distinct([Ok(1), Err(1)]);
    assert_distinct([0.0, -0.0, f32::NAN]);
    assert_distinct([1, 1 << 32, 1 << 64, u128::MAX]);
    assert_distinct([[(1, 2), (3, 4)], [(1, 4), (3, 2)], [(2, 1), (4, 3)]].map(BTreeMap::from));
    assert_distinct((0..400).map(|len| vec![(); len]));
    assert_distinct((0..400).map(|at| Vec::from_iter((0..400).map(|n| (n == at).then_some(())))));
    // A polynomial hash of the variants would take this pattern and its opposite as one.
    assert_distinct([0, 1].map(|odd| {
        Vec::from_iter((0..4096_u32).map(|n| (n.count_ones() % 2 == odd).then_some(())))
    }));
}

#[test]
fn nans_the_order_of_a_map_and_the_kind_of_list_do_not_show() {
    assert_eq!(of((f32::NAN, f64::NAN)), of((-f32::NAN, f64::from_bits(u64::MAX))));
    let entries = || (0..300).map(|n| (n.to_string(), vec![n; n]));
    assert_eq!(of(HashMap::<_, _>::from_iter(entries())), of(BTreeMap::from_iter(entries())));
    let map =
        |a, b, nan| Value::Map([a, b].map(|n| (Value::Unsigned(n), Value::Float(nan))).into());
    assert_eq!(of(map(1, 2, f64::NAN)), of(map(2, 1, -f64::NAN)));
    for len in [0, 1, 127, 128, 129, 256, 4097] {
        let items = || (0..len).map(|n| (n % 3 > 0).then(|| vec![n; n % 200]));
        let nested = PagedVec::from_iter(items().map(|item| item.map(PagedVec::from)));
        assert_eq!(of(nested), of(Vec::from_iter(items())), "{len}");
    }
}

#[test]
fn it_covers_all_that_a_checksum_does() {
    let (world, ids) = points(300);
    let edits: [&dyn Fn(&mut Draft); 8] = [
        &|_| {},
        &|draft| {
            [(0, 1), (1, 0)]
                .into_iter()
                .for_each(|(a, b)| draft.set(ids[a], pos(b as f32)).unwrap());
        },
        &|draft| {
            [(0, 128), (128, 0)]
                .into_iter()
                .for_each(|(a, b)| draft.set(ids[a], pos(b as f32)).unwrap());
        },
        &|draft| _ = draft.spawn(()),
        &|draft| _ = draft.try_spawn(()).map(|id| draft.despawn(id)),
        &|draft| draft.attach(ids[0], ids[1], Keep::Local).unwrap(),
        &|draft| _ = draft.ensure_guid(ids[0]),
        &|draft| draft.set_resource(pos(0.0)),
    ];
    let mut fingerprinter = registry().fingerprinter();
    let all = edits.map(|edit| (fingerprinter.fingerprint(&world.edit(edit)).unwrap(), ()));
    assert_eq!(BTreeMap::from(all).len(), edits.len());
}

#[test]
fn it_survives_a_save_and_ignores_transient_types() {
    let mut registry = golden::registry();
    let [_, world] = golden::worlds();
    registry.register_transient::<u8>().unwrap();
    let expected = registry
        .fingerprinter()
        .fingerprint(&world.edit(|draft| draft.set_resource(1_u8)))
        .unwrap();
    for format in FORMATS {
        let loaded = registry.decode(&registry.encode(&world, format).unwrap()).unwrap();
        assert_eq!(registry.fingerprinter().fingerprint(&loaded).unwrap(), expected);
    }
}

#[test]
fn the_form_for_each_name_narrows_a_desync() {
    let (world, ids) = points(10);
    let world = world.set(ids[0], String::from("ship")).unwrap();
    let mut fingerprinter = registry().fingerprinter();
    let [ours, theirs] = [&world, &world.set(ids[9], pos(0.0)).unwrap()]
        .map(|world| fingerprinter.component_fingerprints(world).unwrap());
    assert!(ours.keys().eq(["name", "pos"]));
    assert!(ours["name"] == theirs["name"] && ours["pos"] != theirs["pos"]);
}

#[test]
fn an_error_names_the_value_and_leaves_the_fingerprinter_right() {
    #[derive(Clone, Debug, PartialEq, Deserialize)]
    struct Picky(u32);
    impl Serialize for Picky {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            assert_ne!(self.0, 14, "planted panic");
            if self.0 == 13 {
                Err(serde::ser::Error::custom("unlucky"))
            } else {
                self.0.serialize(serializer)
            }
        }
    }
    let (registry, _) = holding(Picky(0));
    let mut fingerprinter = registry.fingerprinter();
    let mut draft = Draft::new();
    let ids = draft.spawn_batch(vec![(Picky(0),); 300]);
    fingerprinter.fingerprint(&draft).unwrap();
    draft.set(ids[0], Picky(1)).unwrap();
    let with = |n| draft.snapshot().set(ids[200], Picky(n)).unwrap();
    assert_fails(fingerprinter.fingerprint(&with(13)), Unsavable, &["200v0", "\"it\"", "unlucky"]);
    let panics = std::panic::AssertUnwindSafe(|| fingerprinter.fingerprint(&with(14)));
    assert!(std::panic::catch_unwind(panics).is_err());
    assert_fails(fingerprinter.fingerprint(&points(1).0), Unregistered, &["Pos"]);
    assert_eq!(
        fingerprinter.fingerprint(&draft).unwrap(),
        registry.fingerprinter().fingerprint(&draft).unwrap()
    );

    let untyped =
        Registry::new().decode(&registry.encode(&draft, Format::Binary).unwrap()).unwrap();
    assert_fails(
        fingerprinter.fingerprint(&untyped),
        Unregistered,
        &["0v0", "\"it\"", "without its type"],
    );
    let (mut registry, world) = holding(vec![vec![vec![1]]]);
    registry.limits_mut().depth = 2;
    assert_fails(registry.fingerprinter().fingerprint(&world), Limit, &["depth"]);
}

#[test]
fn an_edit_costs_its_page_or_its_long_value() {
    let mut registry = Registry::new();
    registry.register::<Counted>("cell").unwrap();
    registry.register::<Vec<Counted>>("list").unwrap();
    registry.register::<(u8, PagedVec<Counted>)>("map").unwrap();
    let mut fingerprinter = registry.fingerprinter();
    let mut draft = Draft::new();
    let cells = draft.spawn_batch((0..10_000).map(|n| (Counted(n),)));
    let lists = draft.spawn_batch(vec![(vec![Counted(0); 500],); 100]);
    draft.set_resource((0_u8, PagedVec::from_iter((0..100_000).map(Counted))));
    fingerprinter.fingerprint(&draft).unwrap();

    for round in 1..4 {
        draft.set(cells[5000], Counted(round)).unwrap();
        draft.get_mut::<Vec<Counted>>(lists[50]).unwrap()[0] = Counted(round);
        draft.resource_mut::<(u8, PagedVec<Counted>)>().unwrap().1[77_777] = Counted(round);
        let (found, count) = serialized(|| fingerprinter.fingerprint(&draft).unwrap());
        assert_eq!(count, 128 + 500 + 128);
        let loaded = registry.decode(&registry.encode(&draft, Format::Binary).unwrap()).unwrap();
        assert_eq!(found, registry.fingerprinter().fingerprint(&loaded).unwrap());
    }
}

#[test]
fn a_draft_that_is_rewritten_each_frame_is_not_made_to_copy() {
    let mut fingerprinter = registry().fingerprinter();
    let mut draft = Draft::from(points(20_000).0);
    let copied = Cell::new(0);
    let mut frame = |moves: usize| {
        let moving = || draft.query_mut::<&mut Pos>().take(moves).for_each(|pos| pos.x += 1.0);
        copied.set(allocation_counter::measure(moving).bytes_total);
        let found = fingerprinter.fingerprint(&draft).unwrap();
        let fresh = registry().fingerprinter().fingerprint(&draft).unwrap();
        assert_eq!(found, fresh);
    };
    (0..4).for_each(|_| frame(usize::MAX));
    assert!(copied.get() < 2000, "{copied:?}");
    // Once it calms down the column is held again, and so a mutable query copies a block.
    (0..2).for_each(|_| frame(1));
    assert!((32_000..40_000).contains(&copied.get()), "{copied:?}");
}

/// Worked out from `docs/format.md` alone.
#[test]
fn the_specification_gives_the_same() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Order {
        Halt,
        Follow { who: EntityId, gap: (i8, f64) },
        Say(Option<String>),
        Visit(Vec<u16>),
        Price(BTreeMap<bool, u64>),
    }
    let mix = |shape: u64, n: u64| (shape.rotate_left(26) ^ n).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let all = |first, numbers: &[u64]| numbers.iter().copied().fold(first, mix);
    let name = |text: &str| text.bytes().map(u64::from).fold(text.len() as u64, mix);
    let hash = |words: &[u8], numbers: &[u64]| {
        XxHash3_128::oneshot(
            &[words, &Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes()))]
                .concat(),
        )
    };
    let who = EntityId::custom(9);
    let page = 1 << 25;
    let orders = [
        Order::Halt,
        Order::Follow { who, gap: (-2, f64::NAN) },
        Order::Say(Some("hello".into())),
        Order::Visit(vec![7; 129]),
        Order::Price([(true, 3)].into()),
        Order::Visit(vec![8]),
    ];

    let variant = |text, rest: &[u64]| all(mix(16, name(text)), rest);
    let follow = variant("Follow", &[17, name("who"), 9, name("gap"), all(18, &[4, 8])]);
    let say = variant("Say", &[15, mix(15, mix(10, 5))]);
    let visit = variant("Visit", &[15, mix(19, 3)]);
    let words = [
        &who.to_bits().to_le_bytes()[..],
        &(-2_i32).to_le_bytes(),
        &[0xFF; 8],
        b"hello\0\0\0",
        &[8, 0, 0, 0],
    ];
    let short = hash(
        &words.concat(),
        &[all(0, &[variant("Halt", &[]), follow, say, visit]), page, 0b100111, 0],
    );
    let batches = hash(&[7, 0, 0, 0].repeat(128), &[all(19, &[3; 128]), 0])
        .wrapping_add(hash(&[7, 0, 0, 0], &[mix(19, 3), 1]));
    let list = hash(
        &batches.to_le_bytes(),
        &[variant("Visit", &[15, all(0, &[19, 129])]), page, 1 << 3, 0],
    );
    let entry = hash(&[1, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0], &[mix(2, 6)]);
    let map =
        hash(&entry.to_le_bytes(), &[variant("Price", &[15, all(0, &[20, 1])]), page, 1 << 4, 0]);
    let resource = hash(&[], &[mix(0, variant("Halt", &[])), page - 1, 0, 1 << 63]);
    let sum = [short, list, map, resource].into_iter().fold(0, u128::wrapping_add);
    let expected = hash(&[&b"\x62it"[..], &sum.to_le_bytes()].concat(), &[]);

    let registry = holding(Order::Halt).0;
    let bare = World::new().edit(|draft| _ = draft.spawn_batch([(); 6]));
    let world = bare.edit(|draft| {
        bare.ids().zip(orders).for_each(|(id, order)| draft.set(id, order).unwrap());
        draft.set_resource(Order::Halt);
    });
    let mut fingerprinter = registry.fingerprinter();
    assert_eq!(fingerprinter.component_fingerprints(&world).unwrap()["it"], expected);
    assert_eq!(
        fingerprinter.fingerprint(&world).unwrap(),
        expected.wrapping_add(registry.checksum(&bare).unwrap())
    );
}
