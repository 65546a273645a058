//! Floats without a width.
//!
//! JSON does not say whether `0.1` was an `f32` or an `f64`. So that both forms hold the same data,
//! an `f32` stands for the `f64` with the same shortest digits wherever its type is not known.

/// How many more bits the fraction of an `f64` has.
const EXTRA_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
const FRACTION: u32 = (1 << (f32::MANTISSA_DIGITS - 1)) - 1;

/// The `f64` that prints as `x` does. [`narrow`] gives the bits of `x` back.
pub fn widen(x: f32) -> f64 {
    if x.is_nan() {
        // A cast may change a NaN's payload.
        let sign = u64::from(x.to_bits() >> 31);
        let fraction = u64::from(x.to_bits() & FRACTION);
        return f64::from_bits(sign << 63 | f64::INFINITY.to_bits() | fraction << EXTRA_BITS);
    }
    let decimal = ryu::Buffer::new().format(x).parse::<f64>().ok();
    // Rounding twice goes astray for a very few values, which keep all their digits.
    decimal.filter(|&decimal| decimal as f32 == x).unwrap_or(x.into())
}

/// The nearest `f32`.
pub fn narrow(x: f64) -> f32 {
    let sign = (x.to_bits() >> 63) as u32;
    let fraction = (x.to_bits() >> EXTRA_BITS) as u32 & FRACTION;
    if x.is_nan() && fraction != 0 {
        f32::from_bits(sign << 31 | f32::INFINITY.to_bits() | fraction)
    } else {
        x as f32
    }
}
