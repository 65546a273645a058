//! The canonical form of an encoded value, which is what checksums hash.
//!
//! It hides the differences that do not count: the payload of a NaN, the width of a float and the
//! order of a map's entries. It cannot be decoded, since the entries of a map are replaced by a
//! hash.

use twox_hash::XxHash3_128;

use super::float::{narrow, widen};
use super::{Decoder, Result, Token};

/// The NaN that stands for all NaNs. Rust does not promise the bits of `f32::NAN`.
const NAN: f32 = f32::from_bits(0x7FC0_0000);

/// The [canonical form](canonicalize) of one well-formed value.
pub fn canonical(value: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    canonicalize(&mut Decoder::new(value, usize::MAX), &mut out).expect("it is well formed");
    out
}

/// Whether two well-formed values have the same canonical form, or are both missing.
pub fn same(a: Option<&[u8]>, b: Option<&[u8]>) -> bool {
    a == b || a.map(canonical) == b.map(canonical)
}

/// Reads the next value from `input`, and appends its canonical form to `out`.
pub fn canonicalize(input: &mut Decoder, out: &mut Vec<u8>) -> Result<()> {
    // An `f64` that has the same shortest digits as an `f32` becomes that `f32`, since a JSON file
    // cannot tell the two apart.
    let token = match input.token()? {
        Token::F32(x) if x.is_nan() => Token::F32(NAN),
        Token::F64(x) if x.is_nan() => Token::F32(NAN),
        Token::F64(x) if widen(narrow(x)) == x => Token::F32(narrow(x)),
        token => token,
    };
    token.write(out);
    match token {
        Token::Some | Token::List(_) => {
            input.nested(|input| (0..token.parts()).try_for_each(|_| canonicalize(input, out)))
        }
        // The sum of the entries' hashes does not depend on their order.
        Token::Map(len) => input.nested(|input| {
            // Each key and its value are written to the end of `out`, hashed, and removed again.
            let start = out.len();
            let mut sum = 0_u128;
            for _ in 0..len {
                canonicalize(input, out)?;
                canonicalize(input, out)?;
                sum = sum.wrapping_add(XxHash3_128::oneshot(&out[start..]));
                out.truncate(start);
            }
            out.extend_from_slice(&sum.to_le_bytes());
            Ok(())
        }),
        _ => Ok(()),
    }
}
