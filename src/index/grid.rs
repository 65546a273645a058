//! Divides the space of a spatial index into numbered cells.
//!
//! An axis is either *open* (infinite) or *wrapping* (its two edges meet).
//!
//! A cell's number has a bit field for each axis, with the first axis in the lowest bits. So a
//! *row* of cells along the first axis has consecutive numbers. Coordinates on an open axis wrap
//! too when they overflow their bit field. A distant outlier then shares a cell with other points,
//! and the distance test of a search tells them apart.

use std::array;
use std::ops::RangeInclusive;

/// Maps positions in `N` dimensions to cell numbers.
#[derive(Clone, Copy)]
pub struct Grid<const N: usize> {
    /// The cell width that the user asked for. A wrapping axis adjusts it to fit whole cells.
    pub cell_width: f64,
    /// The length of each axis, which is infinite for an open one.
    size: [f64; N],
    axes: [Axis; N],
}

/// How one axis is divided into cells.
#[derive(Clone, Copy)]
struct Axis {
    /// The number of cells.
    cells: i64,
    /// The reciprocal of a cell's width.
    cells_per_unit: f64,
    /// The coordinate of the cell that begins at position 0. On an open axis it is the middle one.
    origin: i64,
    /// A bound on the rounding error in a position that is wrapped around the edge.
    slack: f64,
}

/// A *box*: the cells that are touched by the cube around a search, whose side is twice the radius.
/// Each axis has two ascending ranges if the cube crosses the edge there, and otherwise the same
/// range twice.
#[derive(Clone, Copy)]
pub struct CellBox<const N: usize>([[CellRange; 2]; N]);

/// An inclusive range of cell coordinates along one axis.
#[derive(Clone, Copy)]
struct CellRange {
    first: u64,
    last: u64,
}

/// A position to measure offsets from, with the choice of which edges those offsets cross.
#[derive(Clone, Copy)]
pub struct Viewpoint<const N: usize> {
    position: [f64; N],
    /// Plus or minus the size of the space on an axis whose edge is crossed, and otherwise 0.
    wrap: [f64; N],
}

impl<const N: usize> Viewpoint<N> {
    /// At the origin, crossing no edge.
    pub const ZERO: Self = Self { position: [0.0; N], wrap: [0.0; N] };

    /// The vector from this position to `target`, across the chosen edges.
    #[inline(always)]
    pub fn offset_to(self, target: [f64; N]) -> [f64; N] {
        array::from_fn(|axis| target[axis] - self.position[axis] - self.wrap[axis])
    }
}

impl<const N: usize> Grid<N> {
    /// The width of each axis's bit field in a cell number. It is at most 32, so that the number of
    /// cells on an axis fits in an `i64`.
    const BITS: usize = if N <= 2 { 32 } else { 64 / N };

    /// A grid over a space of this `size`. An infinite size makes an axis open.
    pub fn new(cell_width: f64, size: [f64; N]) -> Self {
        let axes = size.map(|size| Axis::new(cell_width, size, 1 << Self::BITS));
        Self { cell_width, size, axes }
    }

    /// Wraps a point into `0..=size` on each wrapping axis, and replaces `-0.0` by `0.0`. Returns
    /// `None` unless the point is finite. The other methods take only normalised positions.
    #[inline]
    pub fn normalise(&self, mut point: [f64; N]) -> Option<[f64; N]> {
        for (x, size) in point.iter_mut().zip(self.size) {
            if !x.is_finite() {
                return None;
            }
            if size.is_finite() && !(0.0..size).contains(x) {
                *x = x.rem_euclid(size);
            }
            // `-0.0 + 0.0` is `0.0`, and all other values are unchanged.
            *x += 0.0;
        }
        Some(point)
    }

    /// The viewpoint at `position` that gives the shortest offset to `target`.
    #[inline]
    pub fn viewpoint(&self, position: [f64; N], target: [f64; N]) -> Viewpoint<N> {
        let wrap = array::from_fn(|axis| {
            let direct = target[axis] - position[axis];
            let size = self.size[axis];
            if direct.abs() > size * 0.5 { size.copysign(direct) } else { 0.0 }
        });
        Viewpoint { position, wrap }
    }

    /// Whether one [`Viewpoint`] serves all the points in a row of a box with this radius. It does
    /// if the box reaches less than halfway around each wrapping axis from its centre.
    #[inline]
    pub fn rows_share_viewpoint(&self, radius: f64) -> bool {
        // A box extends up to one cell past the radius. The extra quarter allows for rounding.
        let fits = |axis: &Axis| 2.0 * (radius * axis.cells_per_unit + 1.25) < axis.cells as f64;
        self.axes.iter().zip(self.size).all(|(axis, size)| size.is_infinite() || fits(axis))
    }

    /// The number of the cell that contains a position.
    #[inline]
    pub fn cell_number(&self, position: [f64; N]) -> u64 {
        Self::number_of(array::from_fn(|index| {
            let axis = self.axes[index];
            let cell = axis.cell(position[index]);
            // Rounding can put a position on the far edge. It must not wrap into the first cell,
            // because all points of a cell are measured from one viewpoint.
            axis.wrap(if self.size[index].is_finite() { cell.min(axis.cells - 1) } else { cell })
        }))
    }

    /// The cells of all points that could test as within `radius` of `centre`, even by rounding.
    #[inline]
    pub fn cells_around(&self, centre: [f64; N], radius: f64) -> CellBox<N> {
        CellBox(array::from_fn(|index| {
            let axis = self.axes[index];
            // Widen the radius by a few rounding errors, so that no point on the rim is missed.
            let reach = radius * (1.0 + 8.0 * f64::EPSILON) + axis.slack;
            let low = axis.cell(centre[index] - reach);
            let high = axis.cell(centre[index] + reach);
            let first = axis.wrap(low);
            let last = axis.wrap(high);
            let end = axis.cells as u64 - 1;
            if high.abs_diff(low) >= end {
                // The cube spans the whole axis.
                [CellRange { first: 0, last: end }; 2]
            } else if first <= last {
                [CellRange { first, last }; 2]
            } else {
                // The cube crosses the edge.
                [CellRange { first: 0, last }, CellRange { first, last: end }]
            }
        }))
    }

    /// Whether a box with this radius contains every cell, wherever its centre is.
    pub fn is_covered_by(&self, radius: f64) -> bool {
        self.axes.iter().all(|axis| 2.0 * radius * axis.cells_per_unit >= axis.cells as f64)
    }

    /// Unpacks a cell's number into its coordinates.
    #[inline]
    pub fn coordinates_of(number: u64) -> [u64; N] {
        array::from_fn(|axis| number >> (axis * Self::BITS) & ((1 << Self::BITS) - 1))
    }

    /// Packs a cell's coordinates into its number.
    #[inline]
    fn number_of(cell: [u64; N]) -> u64 {
        (0..N).fold(0, |number, axis| number | cell[axis] << (axis * Self::BITS))
    }
}

impl Axis {
    /// Divides an axis of length `size` into at most `max_cells` cells.
    fn new(cell_width: f64, size: f64, max_cells: i64) -> Self {
        if size.is_infinite() {
            let cells_per_unit = 1.0 / cell_width;
            return Self { cells: max_cells, cells_per_unit, origin: max_cells / 2, slack: 0.0 };
        }
        let cells = ((size / cell_width) as i64).clamp(1, max_cells);
        let cells_per_unit = cells as f64 / size;
        let slack = size * (8.0 * f64::EPSILON);
        // The size is so tiny that the division overflowed. A single cell will do.
        if cells_per_unit.is_infinite() {
            return Self { cells: 1, cells_per_unit: 0.0, origin: 0, slack };
        }
        Self { cells, cells_per_unit, origin: 0, slack }
    }

    /// The cell that contains `x`, counted from position 0 and not wrapped. It is monotonic in `x`.
    #[inline]
    fn cell(self, x: f64) -> i64 {
        // Round down by hand, because `floor` is a function call without SSE 4.1.
        let cells = x * self.cells_per_unit;
        let truncated = cells as i64;
        truncated.saturating_sub((truncated as f64 > cells).into())
    }

    /// Turns a result of [`cell`](Self::cell) into a coordinate in `0..self.cells`.
    #[inline]
    fn wrap(self, cell: i64) -> u64 {
        let cell = cell.wrapping_add(self.origin);
        // Avoid the division in the common case.
        (if (0..self.cells).contains(&cell) { cell } else { cell.rem_euclid(self.cells) }) as u64
    }
}

impl<const N: usize> CellBox<N> {
    /// Finds the first cell of the box whose number is at least `number`. Returns the numbers from
    /// that cell to the end of its row within the box, or `None` if there is no such cell.
    #[inline]
    pub fn row_from(&self, number: u64) -> Option<RangeInclusive<u64>> {
        let mut cell = Grid::<N>::coordinates_of(number);
        let is_outside = |&axis: &usize| self.next_inside(axis, cell[axis]) != Some(cell[axis]);
        if let Some(outside) = (0..N).rfind(is_outside) {
            // Carry as an odometer does. From the highest axis that is outside the box upwards,
            // advance the first axis that can advance, and reset the axes below it.
            let advance = |axis: usize| Some((axis, self.next_inside(axis, cell[axis] + 1)?));
            let (advanced, coordinate) = (outside..N).find_map(advance)?;
            cell = array::from_fn(|axis| match axis {
                _ if axis < advanced => self.0[axis][0].first,
                _ if axis == advanced => coordinate,
                _ => cell[axis],
            });
        }
        let first = Grid::number_of(cell);
        // Move to the end of the row. There is no first axis if `N` is 0.
        if let Some(x) = cell.first_mut() {
            *x = self.range_from(0, *x)?.last;
        }
        Some(first..=Grid::number_of(cell))
    }

    /// The lowest coordinate on an axis that is inside the box and at least `x`.
    #[inline]
    fn next_inside(&self, axis: usize, x: u64) -> Option<u64> {
        Some(self.range_from(axis, x)?.first.max(x))
    }

    /// The first of the box's ranges on an axis that contains `x` or lies after it.
    #[inline]
    fn range_from(&self, axis: usize, x: u64) -> Option<CellRange> {
        self.0[axis].into_iter().find(|range| x <= range.last)
    }
}
