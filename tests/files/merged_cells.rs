//! A `PagedVec` merges by cell, and any other list as a whole.

use serde::{Deserialize, Serialize};
use stillframe::{
    Choice, FieldConflict, FieldMergeError, Format, PagedVec, Registry, Value, World,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Map {
    ground: Option<PagedVec<(u8, u8)>>,
    layers: Vec<PagedVec<u32>>,
    route: Vec<u32>,
}

type Edit = fn(&mut Map);

fn map(len: u32) -> Map {
    let layers = [0, 1].map(|layer| PagedVec::from_iter((0..len).map(|_| layer)));
    let ground = Some(PagedVec::from_iter((0..len).map(|_| (0, 0))));
    Map { ground, layers: layers.into(), route: (0..len).map(|at| at / 4).collect() }
}

fn ground(map: &mut Map) -> &mut PagedVec<(u8, u8)> {
    map.ground.as_mut().unwrap()
}

/// Merges two edits of a map with lists of this length. Returns the paths of the conflicts, after
/// checking that a merge without any has both edits.
#[track_caller]
fn conflicts(len: u32, has_types: bool, [ours, theirs]: [Edit; 2]) -> Vec<String> {
    let mut typed = Registry::new();
    typed.register::<Map>("map").unwrap();
    let merger = if has_types { typed.clone() } else { Registry::new() };
    let world = |edits: &[Edit]| {
        let mut map = map(len);
        edits.iter().for_each(|edit| edit(&mut map));
        let world = World::new().edit(|draft| draft.set_resource(map));
        merger.decode(&typed.encode(&world, Format::Binary).unwrap()).unwrap()
    };
    match merger.merge(&world(&[]), &world(&[ours]), &world(&[theirs])) {
        Ok(merged) => {
            assert_eq!(merged, world(&[ours, theirs]));
            Vec::new()
        }
        Err(error) => paths(error),
    }
}

fn paths(error: FieldMergeError) -> Vec<String> {
    Vec::from_iter(error.conflicts().iter().map(|conflict| match conflict {
        FieldConflict::Field { path, .. } => path.clone(),
        other => panic!("{other}"),
    }))
}

const NONE: [&str; 0] = [];

#[test]
fn different_cells_both_land_and_one_cell_is_a_conflict_of_its_own() {
    for (len, has_types) in [(3, true), (40, true), (1000, true), (40, false), (1000, false)] {
        let paint: [Edit; 2] = [|map| ground(map)[0].0 = 1, |map| ground(map)[2].0 = 2];
        assert_eq!(conflicts(len, has_types, paint), NONE);
        let in_layers: [Edit; 2] = [|map| map.layers[1][0] = 7, |map| map.layers[1][1] = 8];
        assert_eq!(conflicts(len, has_types, in_layers), NONE);
        let one_cell: [Edit; 2] = [|map| ground(map)[1].0 = 1, |map| ground(map)[1].1 = 2];
        assert_eq!(conflicts(len, has_types, one_cell), ["ground[1]"]);
    }
}

#[test]
fn one_side_may_change_the_length_unless_that_cuts_off_an_edit() {
    let paint: Edit = |map| map.layers[0][5] = 7;
    assert_eq!(conflicts(200, true, [|map| map.layers[0].push(9), paint]), NONE);
    assert_eq!(conflicts(200, true, [paint, |map| map.layers[0].truncate(6)]), NONE);
    assert_eq!(conflicts(200, true, [paint, |map| map.layers[0].truncate(5)]), ["layers[0]"]);
    let both_push: [Edit; 2] = [|map| map.layers[0].push(8), |map| map.layers[0].push(9)];
    assert_eq!(conflicts(200, true, both_push), ["layers[0]"]);
}

#[test]
fn a_list_whose_items_may_have_moved_stays_one_field() {
    let edit_route: Edit = |map| map.route[30] = 99;
    assert_eq!(conflicts(200, true, [|map| map.route[0] = 7, edit_route]), ["route"]);
    for has_types in [true, false] {
        let shift: Edit = |map| map.route.rotate_left(1);
        assert_eq!(conflicts(200, has_types, [shift, edit_route]), ["route"]);
        assert_eq!(
            conflicts(200, has_types, [|map| map.route.insert(0, 7), edit_route]),
            ["route"]
        );
        let swap: [Edit; 2] = [|map| map.layers.swap(0, 1), |map| map.layers[0][3] = 1];
        assert_eq!(conflicts(200, has_types, swap), ["layers"]);
    }
}

/// Merges three lists of numbers without a type. Returns the result, or the paths of the conflicts.
fn blindly(lists: [&[u32]; 3]) -> Result<Value, Vec<String>> {
    let [base, ours, theirs] = lists.map(|list| {
        let save = format!(r#"{{"stillframe": 1, "resources": {{"list": {list:?}}}}}"#);
        Registry::new().decode(save.as_bytes()).unwrap()
    });
    let merged = Registry::new().merge(&base, &ours, &theirs).map_err(paths)?;
    Ok(Registry::new().resource_field(&merged, "list", "").unwrap())
}

#[test]
fn without_its_type_a_moved_tile_merges_and_an_edit_of_a_moved_item_conflicts() {
    let with = |list: &[u32], cells: &[(usize, u32)]| {
        let mut list = list.to_vec();
        cells.iter().for_each(|&(at, cell)| list[at] = cell);
        list
    };
    let tiles = with(&[0; 100], &[(5, 3), (20, 1), (21, 1)]);
    for moves in [[(5, 0), (6, 3)], [(5, 0), (90, 3)], [(20, 0), (70, 1)]] {
        let [ours, theirs] = [&moves[..], &[(50, 9)]].map(|cells| with(&tiles, cells));
        let expected = format!("{:?}", with(&ours, &[(50, 9)])).parse().unwrap();
        assert_eq!(blindly([&tiles, &ours, &theirs]), Ok(expected));
        assert_eq!(blindly([&tiles, &with(&ours, &[(50, 8)]), &theirs]), Err(vec!["[50]".into()]));
    }

    let items = Vec::from_iter(0..20);
    let shifted = with(&items, &[(18, 19), (19, 77)]);
    for edit in [(19, 55), (18, 55)] {
        let edited = with(&items, &[edit]);
        assert_eq!(blindly([&items, &edited, &shifted]), Err(vec![String::new()]));
    }
}

#[test]
fn without_its_type_an_item_that_both_sides_have_changed_is_not_mixed() {
    let bag = |replaced: &str| {
        let items = (0..20).map(|at| format!(r#"{{"name": {at}, "count": 1}}"#));
        let items = Vec::from_iter(items).join(", ").replace(r#""name": 5, "count": 1"#, replaced);
        let save = format!(r#"{{"stillframe": 1, "resources": {{"bag": [{items}]}}}}"#);
        Registry::new().decode(save.as_bytes()).unwrap()
    };
    let [base, ours, theirs] = [(5, 1), (77, 1), (5, 9)]
        .map(|(name, count)| bag(&format!(r#""name": {name}, "count": {count}"#)));
    let error = Registry::new().merge(&base, &ours, &theirs).unwrap_err();
    assert!(matches!(error.conflicts(), [FieldConflict::Field { path, .. }] if path == "[5]"));
}

#[test]
fn many_conflicts_in_one_map_are_settled_together_or_apart() {
    let mut registry = Registry::new();
    registry.register::<Map>("map").unwrap();
    let painted = |colours: [u32; 4]| {
        let mut map = map(300);
        for (at, colour) in colours.into_iter().enumerate() {
            map.layers[at % 2][at * 70] = colour;
        }
        World::new().edit(|draft| draft.set_resource(map))
    };
    let [base, ours, theirs] = [5, 6, 7].map(|colour| painted([colour; 4]));
    let mut draft = registry.merge_leaving_conflicts(&base, &ours, &theirs).unwrap().draft();
    registry.settle(&mut draft, [1, 3, 4], Choice::Theirs).unwrap();
    registry.settle(&mut draft, [2], Choice::Ours).unwrap();
    assert_eq!(*draft, painted([7, 7, 6, 7]));
}
