//! Conversions between `f32` and `f64` that keep the decimal digits, and the payload of a NaN.
//!
//! JSON does not say whether `0.1` was an `f32` or an `f64`. JSON and binary files must hold the
//! same data, so wherever the type is not known, an `f32` is treated as the `f64` that has the same
//! shortest digits.

/// How many more fraction bits an `f64` has than an `f32`.
const EXTRA_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
/// The mask of the fraction bits of an `f32`.
const FRACTION: u32 = (1 << (f32::MANTISSA_DIGITS - 1)) - 1;

/// The `f64` that prints with the same digits as `x`. [`narrow`] restores the exact bits of `x`.
pub fn widen(x: f32) -> f64 {
    if x.is_nan() {
        // A cast may change a NaN's payload.
        let sign = u64::from(x.to_bits() >> 31);
        let fraction = u64::from(x.to_bits() & FRACTION);
        return f64::from_bits(sign << 63 | f64::INFINITY.to_bits() | fraction << EXTRA_BITS);
    }
    let decimal = ryu::Buffer::new().format(x).parse::<f64>().ok();
    // For a very few values, rounding to an `f64` and then to an `f32` does not give `x` back.
    // Those are converted exactly.
    decimal.filter(|&decimal| decimal as f32 == x).unwrap_or(x.into())
}

/// The nearest `f32`. A NaN keeps its sign and the high bits of its payload.
pub fn narrow(x: f64) -> f32 {
    let sign = (x.to_bits() >> 63) as u32;
    let fraction = (x.to_bits() >> EXTRA_BITS) as u32 & FRACTION;
    // With a fraction of zero, these bits would be an infinity.
    if x.is_nan() && fraction != 0 {
        f32::from_bits(sign << 31 | f32::INFINITY.to_bits() | fraction)
    } else {
        x as f32
    }
}
