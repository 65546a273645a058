use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;
use std::net::Ipv4Addr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stillframe::{Component, EntityId, FileErrorKind, Format, Registry, Slots, Transform, Value};

use crate::fixtures::{FORMATS, assert_fails, holding};

/// The value as it comes back from each format, directly and through a tool without its type.
#[track_caller]
fn returned<T: Component + Serialize + DeserializeOwned>(value: T) -> Vec<T> {
    let (registry, world) = holding(value);
    let tool = Registry::new();
    let mut saves = Vec::from(FORMATS.map(|format| registry.encode(&world, format).unwrap()));
    for (from, to) in [(0, Format::Json), (1, Format::Binary)] {
        saves.push(tool.encode(&tool.decode(&saves[from]).unwrap(), to).unwrap());
    }
    let loaded = saves.iter().map(|bytes| registry.decode(bytes).unwrap());
    loaded.map(|world| world.query::<&T>().next().unwrap().clone()).collect()
}

#[track_caller]
fn assert_returns<T: Component + Serialize + DeserializeOwned>(value: T) {
    assert_eq!(returned(value.clone()), vec![value; 4]);
}

#[track_caller]
fn assert_refused<T: Component + Serialize + DeserializeOwned>(value: T, cause: &str) {
    let (registry, world) = holding(value);
    for format in FORMATS {
        let parts = ["entity 0v0", "component \"it\"", cause];
        assert_fails(registry.encode(&world, format), FileErrorKind::Unsavable, &parts);
    }
}

#[test]
fn floats_come_back_bit_for_bit() {
    // Zeros, infinities, NaNs, the least and the greatest, and one that rounds wrongly via `f64`.
    let special = [0, 1 << 31, 0x7F80_0000, 0xFF80_0000, 0x7FC0_0000, 0xFFC0_0001, 0x7F80_0001];
    let bits = special.into_iter().chain([1, 0x7F7F_FFFF, 0x15AE_43FD]);
    let bits = Vec::from_iter(bits.chain((0..5000_u32).map(|n| n.wrapping_mul(0x9E37_79B9))));
    for back in returned(Vec::from_iter(bits.iter().map(|&pattern| Some(f32::from_bits(pattern)))))
    {
        assert!(back.iter().map(|float| float.unwrap().to_bits()).eq(bits.iter().copied()));
    }
    let bits = Vec::from_iter(
        bits.iter().map(|&pattern| u64::from(pattern) << 32 | u64::from(pattern >> 9)),
    );
    for back in returned(Vec::from_iter(bits.iter().copied().map(f64::from_bits))) {
        assert!(back.iter().map(|float| float.to_bits()).eq(bits.iter().copied()));
    }
    let with_nan: HashMap<_, _> = (0..20_u8).map(|n| (n, f32::NAN)).collect();
    assert!(returned(with_nan).iter().all(|back| back.len() == 20));
}

#[test]
fn what_json_lacks_comes_back() {
    assert_returns([u128::MAX, u64::MAX.into(), 1 << 64]);
    assert_returns([i128::MIN, i64::MIN.into(), -1 << 64, i128::MAX]);
    assert_returns(BTreeMap::from([((1, -2), 'é'), ((3, 4), '\0')]));
    assert_returns(BTreeMap::from([(EntityId::DEAD, ()), (EntityId::custom(1), ())]));
    assert_returns(BTreeMap::from([("$id".to_owned(), "7v0".to_owned())]));
    assert_returns([None, Some(None), Some(Some(None)), Some(Some(Some(())))]);
    assert_returns((CString::new([255, 1]).unwrap(), Ipv4Addr::LOCALHOST));
}

#[test]
fn every_way_of_deriving_comes_back() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Plain {
        Unit,
        One(u8),
        Two(u8, i8),
        Named { at: f32 },
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Id(EntityId),
        Address { at: Ipv4Addr },
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Light { power: f32, on: Option<Option<bool>> },
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Outer {
        #[serde(flatten)]
        flat: BTreeMap<String, Untagged>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        list: Vec<u8>,
    }
    assert_returns([Plain::Unit, Plain::One(1), Plain::Two(2, -3), Plain::Named { at: 0.1 }]);
    assert_returns(Tagged::Light { power: 0.1, on: Some(None) });
    let flat = (0..30).map(|n| (format!("id {n}"), Untagged::Id(EntityId::custom(n))));
    let flat = flat.chain([("home".into(), Untagged::Address { at: Ipv4Addr::LOCALHOST })]);
    assert_returns(Outer { flat: flat.collect(), list: Vec::new() });
}

#[test]
fn a_value_that_would_not_come_back_fails_the_save() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Alike {
        First(u8),
        Second(u16),
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Skips(f32, #[serde(skip)] u8);
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct NoDefault {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        list: Vec<u8>,
    }
    assert_refused(Alike::Second(1), "Second(1) would come back as First(1)");
    assert_refused(Skips(1.0, 7), "would come back as Skips(1.0, 0)");
    assert_refused(Skips(f32::NAN, 7), "would come back as Skips(NaN, 0)");
    assert_refused(NoDefault { list: Vec::new() }, "would not load again: missing field `list`");
}

#[test]
fn slots_come_back_and_a_file_cannot_corrupt_them() {
    let mut slots = Slots::new();
    let [a, b, c] = [1_u8, 2, 3].map(|payload| slots.insert(payload, Transform::IDENTITY));
    slots.set_parent(a, Some(c)).unwrap();
    slots.remove(b);
    assert_returns(slots.clone());

    let (registry, _) = holding(slots);
    for ([first, second], cause) in [
        ([(0, 1), (1, 0)], "would form a cycle"),
        ([(0, 1), (1, 1)], "would form a cycle"),
        ([(0, 1), (1, 5)], "there is no slot 5"),
        ([(0, 1), (0, 1)], "slot 0 is listed twice"),
    ] {
        let slot = |(n, parent)| format!(r#"{{"number": {n}, "parent": {parent}, "payload": 0}}"#);
        let json = format!(
            r#"{{"stillframe": 1, "resources": {{"it": [{}, {}]}}}}"#,
            slot(first),
            slot(second)
        );
        assert_fails(
            registry.decode(json.as_bytes()),
            FileErrorKind::Invalid,
            &["resource \"it\"", cause],
        );
    }
}

#[test]
fn an_untyped_value_is_encoded_as_what_it_stands_for() {
    let typed = BTreeMap::from([("$int".to_owned(), EntityId::custom(5))]);
    let value = Value::Map(vec![(Value::Text("$int".into()), Value::Id(EntityId::custom(5)))]);
    let encode =
        |(registry, world): (Registry, _)| registry.encode(&world, Format::Binary).unwrap();
    assert_eq!(encode(holding(value.clone())), encode(holding(typed)));
    assert_eq!(
        serde_json::from_str::<Value>(&serde_json::to_string(&value).unwrap()).unwrap(),
        value
    );
    let mut compact = Vec::new();
    ciborium::into_writer(&value, &mut compact).unwrap();
    assert_eq!(ciborium::from_reader::<Value, _>(&compact[..]).unwrap(), value);
    assert_returns(value);
}

#[test]
fn an_untyped_value_keeps_to_the_depth_limit() {
    let (registry, world) =
        holding((0..129).fold(Value::Null, |inner, _| Value::List(vec![inner])));
    assert_fails(registry.encode(&world, Format::Binary), FileErrorKind::Limit, &["depth"]);
}

#[test]
fn a_guid_can_be_saved_inside_a_component() {
    assert_returns(stillframe::Uuid::from_u128(7));
}

#[test]
fn a_float_loads_as_serde_json_gives_it_with_arbitrary_precision() {
    let number = |digits| format!(r#"{{"$serde_json::private::Number": "{digits}"}}"#);
    assert_eq!(serde_json::from_str::<Value>(&number("1.5")).unwrap(), Value::Float(1.5));
    assert!(serde_json::from_str::<Value>(&number("1e999")).is_err());
}

/// Checksums depend on this, so no other printer of floats may move it.
#[test]
fn a_single_between_two_shortest_decimals_widens_to_the_even_one() {
    for (quarters, widened) in [(1.0, 1_048_576.2), (3.0, 1_048_576.8)] {
        let (registry, world) = holding(1_048_576.0_f32 + quarters / 4.0);
        let values = registry.inspect_components(&world, world.ids().next().unwrap()).unwrap();
        assert_eq!(values[0].value(), Value::Float(widened));
    }
}
