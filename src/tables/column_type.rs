//! The type of a column, as its values show it.

use crate::reflect::cbor::Token;

/// An `f64` holds every integer up to this size exactly.
const EXACT_IN_A_FLOAT: u128 = 1 << f64::MANTISSA_DIGITS;

/// The narrowest type that loses none of a column's values. Any column may also have nulls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColumnType {
    Null,
    Bool,
    /// The range has zero in it.
    Integer {
        least: i128,
        most: u128,
    },
    F32,
    F64,
    Text,
    Id,
    Bytes,
    /// Values that are not spread over columns, or that are of several kinds.
    Json,
}

impl ColumnType {
    pub fn up_to(most: u64) -> Self {
        Self::Integer { least: 0, most: most.into() }
    }

    #[inline]
    pub(super) fn of(token: Token) -> Self {
        match token {
            Token::Null => Self::Null,
            Token::Bool(_) => Self::Bool,
            Token::Unsigned(most) => Self::Integer { least: 0, most },
            Token::Negative(least) => Self::Integer { least, most: 0 },
            Token::F32(_) => Self::F32,
            Token::F64(_) => Self::F64,
            Token::Text(_) => Self::Text,
            Token::Id(_) => Self::Id,
            Token::Bytes(_) => Self::Bytes,
            Token::Some | Token::List(_) | Token::Map(_) => Self::Json,
        }
    }

    /// The kind of a column that has values of both.
    #[inline]
    pub(super) fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Null, kind) | (kind, Self::Null) => kind,
            (Self::Integer { least: a, most: b }, Self::Integer { least: c, most: d }) => {
                Self::Integer { least: a.min(c), most: b.max(d) }
            }
            _ if self == other => self,
            _ if self.fits_f64() && other.fits_f64() => Self::F64,
            _ => Self::Json,
        }
    }

    fn fits_f64(self) -> bool {
        match self {
            Self::Integer { least, most } => least.unsigned_abs().max(most) <= EXACT_IN_A_FLOAT,
            kind => matches!(kind, Self::F32 | Self::F64),
        }
    }
}
