//! Operands: the values at which arithmetic goes wrong, and random ones.

use fastrand::Rng;
use xegen::internals::ir::Scalar;

/// Which floats a rule is answerable for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Floats {
    All,
    /// Those whose products are exact, so that fusing operations changes nothing.
    Exact,
    /// Those far from overflow and underflow.
    Moderate,
}

fn integer(ty: Scalar, random: &mut Rng) -> u64 {
    let power = |bit: u32, random: &mut Rng| (1u64 << (bit % ty.bits())).wrapping_add_signed(random.i64(-1..=1));
    let magnitude = match random.u8(..10) {
        0 | 1 => random.u64(..3),
        2 | 3 => power(random.choice([7, 8, 15, 16, 31, 32, ty.bits() - 1, ty.bits() - 1]).unwrap(), random),
        4 => power(random.u32(..64), random),
        // Counts of shifts.
        5 | 6 => return random.u64(..=u64::from(ty.bits())) & ty.mask(),
        7 => (random.u64(..) & ty.mask()) >> random.u32(..ty.bits()),
        // Close to a tie when it is rounded to a float.
        8 => ((random.u64(..) >> random.choice([52, 39, 10]).unwrap() | 1) << random.u32(..40))
            .wrapping_add_signed(random.i64(-1..=1)),
        _ => random.u64(..),
    };
    ty.mask() & if random.u8(..3) == 0 { magnitude.wrapping_neg() } else { magnitude }
}

fn float(ty: Scalar, floats: Floats, random: &mut Rng) -> u64 {
    let of = |number: f64| ty.float_bits(number);
    let near = |bits: u64, random: &mut Rng| bits.saturating_add_signed(random.i64(-1..=1));
    let infinity = of(f64::INFINITY);
    let smallest_normal = 1 << infinity.trailing_zeros();
    let magnitude = match (floats, random.u8(..10)) {
        (Floats::Moderate, _) => of(0.25 + random.f64() * 8.0),
        (_, 0 | 1) => random.choice([0, of(1.0), infinity, of(f64::NAN)]).unwrap(),
        (Floats::Exact, _) => of(f64::from(random.u8(..32)) / 4.0),
        (_, 2) => random
            .choice([1, smallest_normal - 1, smallest_normal, infinity - 1, random.clone().u64(..smallest_normal)])
            .unwrap(),
        // Around the limits of the integer types and of the narrower floats.
        (_, 3) => near(
            of(2f64
                .powi(random.choice([-1, 0, 7, 8, 15, 16, 23, 31, 32, 52, 63, 64, -14, -24, -25, -126, 128]).unwrap())),
            random,
        )
        .min(infinity),
        (_, 4) => near(of(f64::from(random.u8(..20)) / 2.0), random),
        (_, 5) => near(of(1.0 + f64::from(random.u8(..4)) * 2f64.powi(random.choice([-11, -24]).unwrap())), random),
        (_, 6 | 7) => of((1.0 + random.f64()) * 2f64.powi(random.i32(-8..if ty == Scalar::F16 { 15 } else { 66 }))),
        _ => random.u64(..infinity),
    };
    magnitude & ty.mask() >> 1 | u64::from(random.u8(..3) == 0) << (ty.bits() - 1)
}

pub(super) fn operand(ty: Scalar, floats: Floats, random: &mut Rng) -> u64 {
    match ty {
        Scalar::I1 => random.bool().into(),
        _ if ty.is_float() => float(ty, floats, random),
        _ => integer(ty, random),
    }
}

pub(super) fn constant(ty: Scalar, random: &mut Rng) -> u64 {
    operand(ty, Floats::Exact, random)
}
