//! [`Transform`]: an entity's pose relative to its parent, and its conversion to and from a matrix.
//!
//! Results must not depend on the CPU. So all arithmetic uses glam's scalar types, and only
//! operations that IEEE 754 rounds exactly. glam's SIMD types, including `Quat`, add in an order
//! that varies between CPUs.

use glam::{Affine3, BVec3, DAffine3, DQuat, DVec3, Quat, Vec3};

use crate::error::{Error, Result};
use crate::id::EntityId;

/// Two axes count as sheared if the cosine of the angle between them exceeds this. Errors from
/// rounding to `f32` stay below it, as long as a parent's scales differ by less than a few hundred
/// to one.
const MAX_SHEAR: f64 = 1e-4;

/// An entity's pose relative to its parent. The scale is applied first, then the rotation, and then
/// the translation.
///
/// It is an ordinary component. An entity without one is treated as having
/// [`IDENTITY`](Self::IDENTITY).
///
/// ```
/// use stillframe::{Affine, Transform};
///
/// let twice = Transform { scale: [2.0; 3], ..Transform::from_translation([10.0, 0.0, 0.0]) };
/// assert_eq!(Affine::from(twice).transform_point([1.0, 1.0, 0.0]), [12.0, 2.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
pub struct Transform {
    /// The position, in the parent's space.
    pub translation: [f32; 3],
    /// A quaternion, as `[x, y, z, w]`. It need not be normalised. A quaternion of all zeros means
    /// no rotation.
    pub rotation: [f32; 4],
    /// The factor along each axis. A negative factor mirrors that axis.
    pub scale: [f32; 3],
}

impl Transform {
    /// The transform that changes nothing.
    pub const IDENTITY: Self =
        Self { translation: [0.0; 3], rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] };

    /// A translation, without rotation or scaling.
    pub const fn from_translation(translation: [f32; 3]) -> Self {
        Self { translation, ..Self::IDENTITY }
    }

    /// The transform as an `f32` matrix, for computing world poses.
    #[inline]
    pub(super) fn matrix(&self) -> Affine3 {
        let [x, y, z, w] = self.rotation;
        // Most quaternions are already normalised, to within the rounding of this sum. Using such a
        // one as it is saves a square root and a division.
        let is_unit = (x * x + y * y + z * z + w * w - 1.0).abs() <= 2.0 * f32::EPSILON;
        let rotation =
            if is_unit { Quat::from_array(self.rotation) } else { self.unit_rotation().as_quat() };
        let scale = self.scale.into();
        Affine3::from_scale_rotation_translation(scale, rotation, self.translation.into())
    }

    /// The transform as an `f64` matrix, for calculations whose result is stored as a transform
    /// again.
    pub(super) fn precise_matrix(&self) -> DAffine3 {
        let scale = Vec3::from(self.scale).as_dvec3();
        let translation = Vec3::from(self.translation).as_dvec3();
        DAffine3::from_scale_rotation_translation(scale, self.unit_rotation(), translation)
    }

    /// The rotation as a normalised quaternion. A zero quaternion becomes the identity.
    fn unit_rotation(&self) -> DQuat {
        let rotation = DQuat::from_array(self.rotation.map(f64::from));
        let length = rotation.length();
        if length == 0.0 { DQuat::IDENTITY } else { rotation / length }
    }

    /// For each axis, whether the scale is negative.
    pub(super) fn mirrored_axes(&self) -> BVec3 {
        Vec3::from(self.scale).cmplt(Vec3::ZERO)
    }

    /// Splits `matrix` into a translation, a rotation and a scale, to replace `self` as the
    /// transform of entity `id`. The id is used only in errors. Fails if the matrix has shear, or
    /// is not finite.
    ///
    /// A matrix does not say which axis is mirrored, so the signs of the scale have to be chosen.
    /// They stay as in `self` if possible. Otherwise the axes in `crossed` are flipped: those
    /// mirrored by the ancestors that the entity gains or loses. If that would not help either, the
    /// axis that has turned the most is flipped.
    pub(super) fn decompose(&self, id: EntityId, matrix: DAffine3, crossed: BVec3) -> Result<Self> {
        let columns = [matrix.x_axis, matrix.y_axis, matrix.z_axis];
        let mut scale = DVec3::from(columns.map(DVec3::length));
        if !scale.as_vec3().is_finite() || !matrix.translation.as_vec3().is_finite() {
            return Err(Error::NotFinite { id });
        }
        scale = DVec3::select(self.mirrored_axes(), -scale, scale);

        // The direction of each axis, or `None` where a zero scale has erased it.
        let axes = [0, 1, 2].map(|axis| (scale[axis] != 0.0).then(|| columns[axis] / scale[axis]));
        let is_sheared = |axis: usize| {
            axes[axis].zip(axes[(axis + 1) % 3]).is_some_and(|(a, b)| a.dot(b).abs() > MAX_SHEAR)
        };
        if (0..3).any(is_sheared) {
            return Err(Error::Shear { id });
        }
        let mut axes = complete_axes(axes);
        // A rotation needs right-handed axes. If they are left-handed, flip an odd number of them.
        if axes[0].cross(axes[1]).dot(axes[2]) < 0.0 {
            let is_odd = crossed.bitmask().count_ones() % 2 == 1;
            let turned = self.most_turned_axis(axes);
            let flips = |&axis: &usize| if is_odd { crossed.test(axis) } else { axis == turned };
            for axis in (0..3).filter(flips) {
                axes[axis] = -axes[axis];
                scale[axis] = -scale[axis];
            }
        }
        let translation = matrix.translation.as_vec3().into();
        let rotation = DQuat::from_rotation_axes(axes[0], axes[1], axes[2]).normalize();
        Ok(Self { translation, rotation: rotation.as_quat().into(), scale: scale.as_vec3().into() })
    }

    /// The index of the axis in `axes` that points furthest from where this transform's rotation
    /// would put it.
    fn most_turned_axis(&self, axes: [DVec3; 3]) -> usize {
        let agreement = |&axis: &usize| axes[axis].dot(self.unit_rotation() * DVec3::AXES[axis]);
        (0..3).min_by(|a, b| agreement(a).total_cmp(&agreement(b))).unwrap_or(0)
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// Fills in the directions that a zero scale has erased, so that all three axes are perpendicular.
fn complete_axes(mut axes: [Option<DVec3>; 3]) -> [DVec3; 3] {
    // Bring a known axis to the front. Rotating the array preserves the handedness.
    let known = axes.iter().position(Option::is_some).unwrap_or(0);
    axes.rotate_left(known);
    let a = axes[0].unwrap_or(DVec3::X);
    let b = axes[1].or(axes[2].map(|c| c.cross(a))).unwrap_or(a.any_orthonormal_vector());
    let mut axes = [a, b, axes[2].unwrap_or(a.cross(b))];
    axes.rotate_right(known);
    axes
}
