//! [`Affine`]: the matrix that describes a pose in the world, and its conversions.

use std::fmt::{self, Debug};
use std::ops::Mul;

use glam::Affine3;

use super::transform::Transform;

/// An affine transformation as a 3×4 matrix. It is the product of [`Transform`]s, and unlike a
/// `Transform` it can express shear.
///
/// It converts from a `Transform`, and to the columns of a 4×4 matrix. It also converts to and from
/// its own four columns, `[[f32; 3]; 4]`: the x, y and z axes, and the translation. The feature
/// `mint` adds the same conversions for `mint`'s matrices. Equal inputs give bit-identical results
/// on any CPU.
///
/// ```
/// use stillframe::{Affine, Transform};
///
/// let grow = Affine::from(Transform { scale: [2.0; 3], ..Transform::IDENTITY });
/// let shift = Affine::from(Transform::from_translation([1.0, 0.0, 0.0]));
/// assert_eq!((grow * shift).transform_point([0.0, 1.0, 0.0]), [2.0, 2.0, 0.0]);
/// ```
#[derive(Clone, Copy, Default, PartialEq)]
#[must_use]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "[[f32; 3]; 4]", into = "[[f32; 3]; 4]"))]
pub struct Affine(pub(super) Affine3);

impl Affine {
    /// The matrix that changes nothing.
    pub const IDENTITY: Self = Self(Affine3::IDENTITY);

    /// The translation, which is the point that the origin is mapped to.
    #[inline]
    pub fn translation(&self) -> [f32; 3] {
        self.0.translation.into()
    }

    /// Applies the transformation to a point.
    #[inline]
    #[must_use]
    pub fn transform_point(&self, point: [f32; 3]) -> [f32; 3] {
        self.0.transform_point3(point.into()).into()
    }

    /// Applies the transformation to a direction. Unlike
    /// [`transform_point`](Self::transform_point), this ignores the translation.
    #[inline]
    #[must_use]
    pub fn transform_vector(&self, vector: [f32; 3]) -> [f32; 3] {
        self.0.transform_vector3(vector.into()).into()
    }

    /// The matrix that undoes this one. `None` if there is no inverse, or if it is not finite.
    #[must_use]
    pub fn inverse(&self) -> Option<Self> {
        // Invert in `f64`, where the determinant of very small or large scales still fits.
        let matrix = self.0.as_daffine3();
        if !matrix.matrix3.determinant().is_normal() {
            return None;
        }
        let inverse = matrix.inverse().as_affine3();
        inverse.is_finite().then_some(Self(inverse))
    }
}

impl Mul for Affine {
    type Output = Self;

    /// `parent * child` applies `child` first, and then `parent`.
    #[inline]
    fn mul(self, child: Self) -> Self {
        Self(self.0 * child.0)
    }
}

impl Debug for Affine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Affine").field(&self.0.to_cols_array_2d()).finish()
    }
}

impl From<Transform> for Affine {
    #[inline]
    fn from(transform: Transform) -> Self {
        Self(transform.matrix())
    }
}

impl From<[[f32; 3]; 4]> for Affine {
    #[inline]
    fn from(columns: [[f32; 3]; 4]) -> Self {
        Self(Affine3::from_cols_array_2d(&columns))
    }
}

impl From<Affine> for [[f32; 3]; 4] {
    #[inline]
    fn from(affine: Affine) -> Self {
        affine.0.to_cols_array_2d()
    }
}

impl From<Affine> for [[f32; 4]; 4] {
    #[inline]
    fn from(affine: Affine) -> Self {
        let mut columns = affine.0.to_cols_array_2d().map(|[x, y, z]| [x, y, z, 0.0]);
        columns[3][3] = 1.0;
        columns
    }
}

/// Conversions for `mint`, through which other maths crates exchange their types.
#[cfg(feature = "mint")]
mod mint_conversions {
    use mint::{ColumnMatrix3x4, ColumnMatrix4};

    use super::Affine;

    impl From<ColumnMatrix3x4<f32>> for Affine {
        fn from(matrix: ColumnMatrix3x4<f32>) -> Self {
            <[[f32; 3]; 4]>::from(matrix).into()
        }
    }

    impl From<Affine> for ColumnMatrix3x4<f32> {
        fn from(affine: Affine) -> Self {
            <[[f32; 3]; 4]>::from(affine).into()
        }
    }

    impl From<Affine> for ColumnMatrix4<f32> {
        fn from(affine: Affine) -> Self {
            <[[f32; 4]; 4]>::from(affine).into()
        }
    }
}
