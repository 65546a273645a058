//! Space as numbered cells.
//!
//! A cell's number has a field of bits for each axis, the first axis lowest. So cells that lie in a
//! row have consecutive numbers. The cells of an open axis repeat too, once its field is full: a
//! far outlier then shares a cell with others, and the test of its distance tells them apart.

use std::array;
use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub struct Grid<const N: usize> {
    /// The width of a cell that was asked for.
    pub cell: f64,
    /// Infinite along an open axis.
    size: [f64; N],
    axes: [Axis; N],
}

#[derive(Clone, Copy)]
struct Axis {
    cells: i64,
    cells_per_unit: f64,
    /// The cell that begins at 0. On an open axis that is the middle one.
    origin: i64,
    /// How far rounding can move a point that is taken round the edge.
    slack: f64,
}

/// The cells that a cube touches. Along each axis they are two stretches, where it lies across the
/// edge, or else one stretch twice.
#[derive(Clone, Copy)]
pub struct Block<const N: usize>([[Stretch; 2]; N]);

#[derive(Clone, Copy)]
struct Stretch {
    first: u64,
    last: u64,
}

/// A way from a place, which goes round the edge or not along each axis.
#[derive(Clone, Copy)]
pub struct Way<const N: usize> {
    from: [f64; N],
    /// The size of the space, forward or back, or else 0.
    lap: [f64; N],
}

impl<const N: usize> Way<N> {
    pub const STRAIGHT: Self = Self { from: [0.0; N], lap: [0.0; N] };

    #[inline(always)]
    pub fn to(self, to: [f64; N]) -> [f64; N] {
        array::from_fn(|axis| to[axis] - self.from[axis] - self.lap[axis])
    }
}

impl<const N: usize> Grid<N> {
    const BITS: usize = if N <= 2 { 32 } else { 64 / N };

    pub fn new(cell: f64, size: [f64; N]) -> Self {
        let most = 1 << Self::BITS;
        let axes = size.map(|size| {
            if size.is_infinite() {
                return Axis {
                    cells: most,
                    cells_per_unit: 1.0 / cell,
                    origin: most / 2,
                    slack: 0.0,
                };
            }
            let cells = ((size / cell) as i64).clamp(1, most);
            let cells_per_unit = cells as f64 / size;
            let slack = size * (8.0 * f64::EPSILON);
            if cells_per_unit.is_infinite() {
                return Axis { cells: 1, cells_per_unit: 0.0, origin: 0, slack };
            }
            Axis { cells, cells_per_unit, origin: 0, slack }
        });
        Self { cell, size, axes }
    }

    /// The same point within the size of the space, and with no `-0.0`. `None` unless it is finite.
    #[inline]
    pub fn place(&self, mut point: [f64; N]) -> Option<[f64; N]> {
        for (x, size) in point.iter_mut().zip(self.size) {
            if !x.is_finite() {
                return None;
            }
            if size.is_finite() && !(0.0..size).contains(x) {
                *x = x.rem_euclid(size);
            }
            *x += 0.0;
        }
        Some(point)
    }

    /// The shortest way between two [places](Self::place).
    #[inline]
    pub fn way(&self, from: [f64; N], to: [f64; N]) -> Way<N> {
        let lap = array::from_fn(|axis| {
            let straight = to[axis] - from[axis];
            let size = self.size[axis];
            if straight.abs() > size * 0.5 { size.copysign(straight) } else { 0.0 }
        });
        Way { from, lap }
    }

    /// Whether a block with this radius stays well within half the space around its place. Then
    /// one way leads to all the points of a row.
    #[inline]
    pub fn is_roomy_for(&self, radius: f64) -> bool {
        let is_roomy =
            |axis: &Axis| 2.0 * (radius * axis.cells_per_unit + 1.25) < axis.cells as f64;
        self.axes.iter().zip(self.size).all(|(axis, size)| size.is_infinite() || is_roomy(axis))
    }

    /// The number of the cell of a place.
    #[inline]
    pub fn number(&self, place: [f64; N]) -> u64 {
        Self::join(array::from_fn(|at| {
            let axis = self.axes[at];
            let cell = self.axes[at].cell(place[at]);
            // Rounding can carry a place over the far edge, yet one way must lead to a whole cell.
            axis.wrap(if self.size[at].is_finite() { cell.min(axis.cells - 1) } else { cell })
        }))
    }

    /// The cells of all that can pass for lying within `radius` of a place.
    #[inline]
    pub fn block(&self, place: [f64; N], radius: f64) -> Block<N> {
        Block(array::from_fn(|at| {
            let axis = self.axes[at];
            let reach = radius * (1.0 + 8.0 * f64::EPSILON) + axis.slack;
            let low = axis.cell(place[at] - reach);
            let high = axis.cell(place[at] + reach);
            let first = axis.wrap(low);
            let last = axis.wrap(high);
            let end = axis.cells as u64 - 1;
            if high.abs_diff(low) >= end {
                [Stretch { first: 0, last: end }; 2]
            } else if first <= last {
                [Stretch { first, last }; 2]
            } else {
                [Stretch { first: 0, last }, Stretch { first, last: end }]
            }
        }))
    }

    /// Whether the block of any place with this radius has every cell.
    pub fn is_covered_by(&self, radius: f64) -> bool {
        self.axes.iter().all(|axis| 2.0 * radius * axis.cells_per_unit >= axis.cells as f64)
    }

    /// The coordinates of a cell.
    #[inline]
    pub fn split(number: u64) -> [u64; N] {
        array::from_fn(|axis| number >> (axis * Self::BITS) & ((1 << Self::BITS) - 1))
    }

    #[inline]
    fn join(cell: [u64; N]) -> u64 {
        (0..N).fold(0, |number, axis| number | cell[axis] << (axis * Self::BITS))
    }
}

impl Axis {
    /// It never falls as `x` rises. Without SSE 4.1, `floor` would be a call.
    #[inline]
    fn cell(self, x: f64) -> i64 {
        let cells = x * self.cells_per_unit;
        let whole = cells as i64;
        whole.saturating_sub((whole as f64 > cells).into())
    }

    #[inline]
    fn wrap(self, cell: i64) -> u64 {
        let cell = cell.wrapping_add(self.origin);
        if (0..self.cells).contains(&cell) {
            cell as u64
        } else {
            cell.rem_euclid(self.cells) as u64
        }
    }
}

impl<const N: usize> Block<N> {
    /// The numbers of the first row of its cells from `number` on.
    #[inline]
    pub fn row_from(&self, number: u64) -> Option<RangeInclusive<u64>> {
        let mut cell = Grid::<N>::split(number);
        let is_outside = |&axis: &usize| self.next(axis, cell[axis]) != Some(cell[axis]);
        if let Some(outside) = (0..N).rfind(is_outside) {
            // As in counting: raise the lowest axis that can be, and begin those below it again.
            let raise = |axis: usize| Some((axis, self.next(axis, cell[axis] + 1)?));
            let (raised, to) = (outside..N).find_map(raise)?;
            cell = array::from_fn(|axis| match axis {
                _ if axis < raised => self.0[axis][0].first,
                _ if axis == raised => to,
                _ => cell[axis],
            });
        }
        let first = Grid::join(cell);
        if let Some(x) = cell.first_mut() {
            *x = self.stretch(0, *x)?.last;
        }
        Some(first..=Grid::join(cell))
    }

    /// The lowest of its coordinates along an axis, from `x` on.
    #[inline]
    fn next(&self, axis: usize, x: u64) -> Option<u64> {
        Some(self.stretch(axis, x)?.first.max(x))
    }

    #[inline]
    fn stretch(&self, axis: usize, x: u64) -> Option<Stretch> {
        self.0[axis].into_iter().find(|stretch| x <= stretch.last)
    }
}
