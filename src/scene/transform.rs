//! A local pose, and its conversion to and from a matrix.
//!
//! All arithmetic uses glam's scalar types, with operations that IEEE 754 rounds exactly. Its SIMD
//! types, `Quat` among them, add in an order that depends on the CPU.

use glam::{Affine3, BVec3, DAffine3, DQuat, DVec3, Quat, Vec3};

use crate::error::{Error, Result};
use crate::id::EntityId;

/// The cosine between two axes above which they count as sheared. Rounding to `f32` stays below it
/// while a parent's scales differ by less than some hundreds to one.
const MAX_SHEAR: f64 = 1e-4;

/// An entity's pose relative to its parent: first the scale, then the rotation, then the move.
///
/// It is an ordinary component. An entity without one counts as [`IDENTITY`](Self::IDENTITY).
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
    /// The location.
    pub translation: [f32; 3],
    /// A quaternion, as x, y, z, w. Its length is ignored, and one of zero does not rotate.
    pub rotation: [f32; 4],
    /// The factor along each axis. A negative one mirrors.
    pub scale: [f32; 3],
}

impl Transform {
    /// The transform that changes nothing.
    pub const IDENTITY: Self =
        Self { translation: [0.0; 3], rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] };

    /// A move, without rotation or scale.
    pub const fn from_translation(translation: [f32; 3]) -> Self {
        Self { translation, ..Self::IDENTITY }
    }

    #[inline]
    pub(super) fn matrix(&self) -> Affine3 {
        let [x, y, z, w] = self.rotation;
        let is_unit = (x * x + y * y + z * z + w * w - 1.0).abs() <= 2.0 * f32::EPSILON;
        let rotation =
            if is_unit { Quat::from_array(self.rotation) } else { self.unit().as_quat() };
        let scale = self.scale.into();
        let translation = self.translation.into();
        Affine3::from_scale_rotation_translation(scale, rotation, translation)
    }

    pub(super) fn precise_matrix(&self) -> DAffine3 {
        let [scale, translation] = [self.scale, self.translation].map(|v| Vec3::from(v).as_dvec3());
        DAffine3::from_scale_rotation_translation(scale, self.unit(), translation)
    }

    fn unit(&self) -> DQuat {
        let rotation = DQuat::from_array(self.rotation.map(f64::from));
        let length = rotation.length();
        if length == 0.0 { DQuat::IDENTITY } else { rotation / length }
    }

    /// For each axis, whether the scale is negative.
    pub(super) fn mirrors(&self) -> BVec3 {
        Vec3::from(self.scale).cmplt(Vec3::ZERO)
    }

    /// The transform of entity `id` that has this matrix.
    ///
    /// A mirror can be written along any axis. This keeps the signs of the present scale if it can,
    /// or else changes those in `crossed`: the mirrors of the ancestors that come or go.
    pub(super) fn refit(&self, id: EntityId, matrix: DAffine3, crossed: BVec3) -> Result<Self> {
        let columns = [matrix.x_axis, matrix.y_axis, matrix.z_axis];
        let mut scale = DVec3::from(columns.map(DVec3::length));
        if !scale.as_vec3().is_finite() || !matrix.translation.as_vec3().is_finite() {
            return Err(Error::NotFinite { id });
        }
        scale = DVec3::select(self.mirrors(), -scale, scale);

        let axes = [0, 1, 2].map(|at| (scale[at] != 0.0).then(|| columns[at] / scale[at]));
        let is_sheared = |at: usize| {
            axes[at].zip(axes[(at + 1) % 3]).is_some_and(|(a, b)| a.dot(b).abs() > MAX_SHEAR)
        };
        if (0..3).any(is_sheared) {
            return Err(Error::Shear { id });
        }
        let mut axes = complete(axes);
        if axes[0].cross(axes[1]).dot(axes[2]) < 0.0 {
            let is_odd = crossed.bitmask().count_ones() % 2 == 1;
            let turned = self.most_turned(axes);
            for at in (0..3).filter(|&at| if is_odd { crossed.test(at) } else { at == turned }) {
                (axes[at], scale[at]) = (-axes[at], -scale[at]);
            }
        }
        let [translation, scale] = [matrix.translation, scale].map(|it| it.as_vec3().into());
        let rotation = DQuat::from_rotation_axes(axes[0], axes[1], axes[2]).normalize();
        Ok(Self { translation, rotation: rotation.as_quat().into(), scale })
    }

    /// The axis that points furthest from where this transform's rotation puts it.
    fn most_turned(&self, axes: [DVec3; 3]) -> usize {
        let agreement = |&at: &usize| axes[at].dot(self.unit() * DVec3::AXES[at]);
        (0..3).min_by(|a, b| agreement(a).total_cmp(&agreement(b))).unwrap_or(0)
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// Fills in the axes that a scale of zero has erased.
fn complete(mut axes: [Option<DVec3>; 3]) -> [DVec3; 3] {
    let known = axes.iter().position(Option::is_some).unwrap_or(0);
    axes.rotate_left(known);
    let a = axes[0].unwrap_or(DVec3::X);
    let b = axes[1].or(axes[2].map(|c| c.cross(a))).unwrap_or(a.any_orthonormal_vector());
    let mut axes = [a, b, axes[2].unwrap_or(a.cross(b))];
    axes.rotate_right(known);
    axes
}
