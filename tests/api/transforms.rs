use std::array::from_fn;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use stillframe::{Affine, Draft, EntityId, Error, Keep, Transform, World};

const EIGHTH_TURN: [f32; 4] = [0.0, 0.0, 0.382_683_43, 0.923_879_5];
const PROBES: [[f32; 3]; 4] = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

fn at_x(x: f32) -> Transform {
    Transform::from_translation([x, 0.0, 0.0])
}

fn scaled(scale: [f32; 3]) -> Transform {
    Transform { scale, ..Transform::IDENTITY }
}

/// Carries a point up the hierarchy in `f64`, by quaternion algebra and without any matrix.
fn carry(world: &World, id: EntityId, point: [f32; 3]) -> [f64; 3] {
    let cross = |a: [f64; 3], b: [f64; 3]| -> [f64; 3] {
        from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
    };
    [id].into_iter().chain(world.ancestors(id)).fold(point.map(f64::from), |point, id| {
        let Transform { translation, rotation, scale } = world.local_transform(id).unwrap();
        let [x, y, z, w] = rotation.map(f64::from);
        let v = from_fn(|i| point[i] * f64::from(scale[i]));
        let once = cross([x, y, z], v);
        let twice = cross([x, y, z], once);
        let factor = 2.0 / (x * x + y * y + z * z + w * w);
        from_fn(|i| v[i] + factor * (w * once[i] + twice[i]) + f64::from(translation[i]))
    })
}

#[track_caller]
fn assert_pose(world: &World, id: EntityId, pose: Affine) {
    for probe in PROBES {
        let expected = carry(world, id, probe);
        let found = pose.transform_point(probe);
        let size = expected.iter().fold(10.0, |size, x| x.abs().max(size));
        let is_near = (0..3).all(|i| (expected[i] - f64::from(found[i])).abs() < 2e-4 * size);
        assert!(is_near, "{found:?} is not {expected:?}");
    }
}

/// Transforms that may mirror, with scales that are the same along all axes or not.
fn forest(even: bool) -> impl Strategy<Value = (World, Vec<EntityId>)> {
    let numbers = ([-5.0..5.0_f32, -5.0..5.0, -5.0..5.0], [0.5..2.0_f32, 0.5..2.0, 0.5..2.0]);
    let rotation = [-1.0..1.0_f32, -1.0..1.0, -1.0..1.0, 0.1..1.0];
    let node = (numbers, rotation, any::<[bool; 3]>(), any::<Option<Index>>());
    prop::collection::vec(node, 2..12).prop_map(move |nodes| {
        let mut draft = Draft::new();
        let mut ids = Vec::new();
        for ((translation, size), rotation, mirror, parent) in nodes {
            let scale =
                from_fn(|i| size[if even { 0 } else { i }] * [1.0, -1.0][mirror[i] as usize]);
            let id = draft.spawn((Transform { translation, rotation, scale },));
            if let Some(parent) = parent.filter(|_| !ids.is_empty()) {
                draft.attach(id, *parent.get(&ids), Keep::Local).unwrap();
            }
            ids.push(id);
        }
        (draft.finish(), ids)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn world_transforms_agree_with_f64_and_with_each_other((world, _) in forest(false)) {
        prop_assert_eq!(world.world_transforms().count(), world.len());
        for (id, pose) in world.world_transforms() {
            prop_assert_eq!(world.world_transform(id), Some(pose));
            assert_pose(&world, id, pose);
        }
    }

    #[test]
    fn a_pose_is_kept_or_refused_for_shear(
        (even, (world, ids)) in any::<bool>().prop_flat_map(|even| (Just(even), forest(even))),
        (a, b, edit) in (any::<Index>(), any::<Index>(), 0..4),
    ) {
        let a = *a.get(&ids);
        let b = *b.get(&ids);
        let mut draft = world.draft();
        let result = match edit {
            0 => draft.attach(a, b, Keep::World),
            1 => draft.detach(a, Keep::World),
            2 => draft.despawn_keeping_children(a),
            _ => draft
                .set(a, Transform::IDENTITY)
                .and_then(|()| draft.set_world_transform(a, world.world_transform(a).unwrap())),
        };
        match result {
            Ok(()) => draft.ids().for_each(|id| assert_pose(&draft, id, world.world_transform(id).unwrap())),
            Err(error) => {
                let shear = matches!(error, Error::Shear { .. }) && !even;
                prop_assert!(shear || matches!(error, Error::Cycle { .. }), "{}", error);
                prop_assert_eq!(&*draft, &world);
            }
        }
    }
}

#[test]
fn every_version_has_its_own_world_transforms_at_once() {
    let x = |world: &World, id| world.world_transform(id).unwrap().translation()[0];
    let mut draft = Draft::new();
    let parent = draft.spawn((at_x(10.0),));
    let child = draft.spawn_child(parent, (at_x(1.0),)).unwrap();
    let older = draft.snapshot();
    draft.detach(child, Keep::Local).unwrap();
    assert_eq!((x(&draft, child), x(&older, child)), (1.0, 11.0));
    draft.attach(child, parent, Keep::Local).unwrap();
    assert_eq!((x(&draft, child), x(&older, child)), (11.0, 11.0));
}

#[test]
fn a_pose_that_cannot_be_expressed_is_refused_with_its_cause() {
    let mut draft = Draft::new();
    let turned = Transform { rotation: EIGHTH_TURN, ..Transform::IDENTITY };
    let [id, flat, uneven, tiny] =
        [turned, scaled([1.0, 0.0, 1.0]), scaled([1.0, 2.0, 1.0]), scaled([1e-42; 3])]
            .map(|transform| draft.spawn((transform,)));
    let below_flat = draft.spawn_child(flat, (turned,)).unwrap();
    let before = draft.snapshot();

    let mut attach = |parent| draft.attach(id, parent, Keep::World).unwrap_err();
    assert!(matches!(attach(below_flat), Error::ZeroScale { ancestor, .. } if ancestor == flat));
    assert!(matches!(attach(uneven), Error::Shear { .. }));
    assert!(matches!(attach(tiny), Error::NotFinite { .. }));
    for bad in [at_x(f32::NAN), scaled([f32::INFINITY; 3])] {
        assert!(matches!(draft.set_world_transform(id, bad), Err(Error::NotFinite { .. })));
    }
    assert_eq!(*draft, before);
}

#[test]
fn a_flat_or_mirrored_child_keeps_its_pose_and_its_signs() {
    for code in 0..27 {
        let scale = [code % 3, code / 3 % 3, code / 9].map(|digit| (digit - 1) as f32);
        let mut draft = Draft::new();
        let parent = draft.spawn((Transform { rotation: EIGHTH_TURN, ..at_x(3.0) },));
        let child = draft.spawn((scaled(scale),));
        draft.attach(child, parent, Keep::World).unwrap();
        assert_pose(&draft, child, scaled(scale).into());
        assert_eq!(draft.local_transform(child).unwrap().scale, scale);
    }
}

/// The expected bits come from the same operations in `f32`, done one at a time by numpy.
#[test]
fn a_product_has_the_same_bits_on_every_cpu() {
    let pose = Affine::from(Transform { rotation: EIGHTH_TURN, scale: [0.3; 3], ..at_x(0.1) });
    let point = (pose * pose).transform_point([0.7, 0.9, 1.1]);
    assert_eq!(point.map(f32::to_bits), [0x3d24_b698, 0x3dac_77fa, 0x3dca_c084]);
}

#[test]
fn a_matrix_converts_by_columns_and_inverts() {
    let pose = Affine::from(Transform { scale: [2.0; 3], ..at_x(4.0) });
    assert_eq!(Affine::from(<[[f32; 3]; 4]>::from(pose)), pose);
    assert_eq!(<[[f32; 4]; 4]>::from(pose)[3], [4.0, 0.0, 0.0, 1.0]);
    assert_eq!(pose.transform_vector([1.0; 3]), [2.0; 3]);
    assert_eq!(pose.inverse().unwrap() * pose, Affine::IDENTITY);
    assert_eq!(Affine::from(scaled([0.0; 3])).inverse(), None);
    #[cfg(feature = "mint")]
    {
        assert_eq!(mint::ColumnMatrix4::from(pose).w.x, 4.0);
        assert_eq!(Affine::from(mint::ColumnMatrix3x4::from(pose)), pose);
    }
}

#[test]
fn a_mirror_stays_on_its_axis() {
    for scale in [[-1.0, 1.0, 1.0], [1.0, -1.0, 1.0], [1.0, 1.0, -1.0], [-1.0; 3]] {
        let mut draft = Draft::new();
        let mirror = draft.spawn((scaled(scale),));
        let plain = draft.spawn((Transform::IDENTITY,));
        let [moved, lifted] = [(); 2].map(|()| draft.spawn_child(mirror, ()).unwrap());
        draft.attach(moved, plain, Keep::World).unwrap();
        draft.attach(mirror, plain, Keep::World).unwrap();
        assert_eq!(draft.local_transform(mirror), Some(scaled(scale)));
        draft.despawn_keeping_children(mirror).unwrap();
        assert_eq!([moved, lifted].map(|id| draft.local_transform(id)), [Some(scaled(scale)); 2]);
    }
}

#[test]
fn a_mirror_that_is_set_as_a_world_pose_stays_on_its_axis() {
    let mut draft = Draft::new();
    let id = draft.spawn(());
    for scale in [[1.0, -1.0, 1.0], [1.0; 3], [1.0, 1.0, -1.0]] {
        draft.set_world_transform(id, scaled(scale)).unwrap();
        assert_eq!(draft.local_transform(id), Some(scaled(scale)));
    }
}

#[test]
fn a_mirrored_child_comes_back_from_under_another_mirror_as_it_was() {
    let mut draft = Draft::new();
    let parent = draft.spawn((Transform { rotation: EIGHTH_TURN, ..scaled([-1.0, 1.0, 1.0]) },));
    let child = draft.spawn((scaled([1.0, -1.0, 1.0]),));
    draft.attach(child, parent, Keep::World).unwrap();
    draft.detach(child, Keep::World).unwrap();
    assert_eq!(draft.local_transform(child).unwrap().scale, [1.0, -1.0, 1.0]);
    assert_pose(&draft, child, scaled([1.0, -1.0, 1.0]).into());
}
