//! The type of a table's column, inferred from the values in the column.

use crate::reflect::cbor::Token;

/// An `f64` represents every integer up to this magnitude exactly.
const MAX_EXACT_IN_F64: u128 = 1 << f64::MANTISSA_DIGITS;

/// The narrowest type that holds all values of a column without loss. Any column may also have
/// nulls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColumnType {
    /// The column has nothing but nulls.
    Null,
    Bool,
    /// Integers from `min` to `max`. The range always includes zero.
    Integer {
        min: i128,
        max: u128,
    },
    F32,
    F64,
    Text,
    /// Entity ids.
    Id,
    Bytes,
    /// JSON text, for lists and maps that are kept in one cell and for columns of mixed types.
    Json,
}

impl ColumnType {
    /// The type of integers from 0 to `max`.
    pub fn up_to(max: u64) -> Self {
        Self::Integer { min: 0, max: max.into() }
    }

    /// The narrowest type for the encoded value that begins with `token`.
    #[inline]
    pub(super) fn of(token: Token) -> Self {
        match token {
            Token::Null => Self::Null,
            Token::Bool(_) => Self::Bool,
            Token::Unsigned(max) => Self::Integer { min: 0, max },
            Token::Negative(min) => Self::Integer { min, max: 0 },
            Token::F32(_) => Self::F32,
            Token::F64(_) => Self::F64,
            Token::Text(_) => Self::Text,
            Token::Id(_) => Self::Id,
            Token::Bytes(_) => Self::Bytes,
            Token::Some | Token::List(_) | Token::Map(_) => Self::Json,
        }
    }

    /// The narrowest type that holds the values of both `self` and `other`.
    #[inline]
    pub(super) fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Null, kind) | (kind, Self::Null) => kind,
            (Self::Integer { min, max }, Self::Integer { min: other_min, max: other_max }) => {
                Self::Integer { min: min.min(other_min), max: max.max(other_max) }
            }
            _ if self == other => self,
            _ if self.fits_f64() && other.fits_f64() => Self::F64,
            _ => Self::Json,
        }
    }

    /// Whether an `f64` represents every value of this type exactly.
    fn fits_f64(self) -> bool {
        match self {
            Self::Integer { min, max } => min.unsigned_abs().max(max) <= MAX_EXACT_IN_F64,
            kind => matches!(kind, Self::F32 | Self::F64),
        }
    }
}
