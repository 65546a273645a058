//! Radius and nearest-neighbour searches in the B-tree of a spatial index.
//!
//! The tree is sorted by the number of each point's grid cell. A *row* of cells along the first
//! axis has consecutive numbers, so its points are consecutive entries.

use std::fmt::{self, Debug};

use super::btree::{BTree, IndexEntry, NODE_LEN};
use super::grid::{CellBox, Grid, Viewpoint};
use crate::id::EntityId;

/// An entry of a spatial index. The key is a cell number, and the value is the entity's position.
pub type Point<const N: usize> = IndexEntry<u64, [f64; N]>;

/// The entities of one world by position, from [`SpatialIndex::of`](crate::SpatialIndex::of). It
/// borrows nothing, so you can use it while editing the draft that it came from. Cloning is O(1).
///
/// A search includes entities that lie exactly on its centre, so a search around an entity finds
/// that entity too. A search around a point that is not finite finds nothing.
///
/// ```
/// use stillframe::SpatialIndex;
///
/// # let mut draft = stillframe::Draft::new();
/// let ids = draft.spawn_batch([([9.0],), ([1.0],), ([4.0],)]);
/// let places = SpatialIndex::new(5.0, |at: &[f64; 1]| *at).of(&draft);
/// assert_eq!(places.within([0.0], 5.0).count(), 2);
/// assert!(places.nearest([10.0], 2).map(|found| found.id).eq([ids[0], ids[2]]));
/// ```
#[derive(Clone)]
pub struct Neighbours<const N: usize> {
    pub(super) grid: Grid<N>,
    pub(super) tree: BTree<u64, [f64; N]>,
}

/// An entity that was found near a point.
///
/// ```
/// use stillframe::SpatialIndex;
///
/// # let mut draft = stillframe::Draft::new();
/// draft.spawn(([3.0, 4.0],));
/// let places = SpatialIndex::new(10.0, |at: &[f64; 2]| *at).of(&draft);
/// let found = places.within([0.0, 0.0], 10.0).next().unwrap();
/// assert_eq!((found.offset, found.distance()), ([3.0, 4.0], 5.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour<const N: usize> {
    /// The entity.
    pub id: EntityId,
    /// The shortest vector from the point to the entity. It may cross the edge of a wrapping space.
    pub offset: [f64; N],
}

impl<const N: usize> Neighbour<N> {
    /// The length of the offset. The result is bit for bit the same on every platform.
    pub fn distance(&self) -> f64 {
        let scale = scale_for(self.offset.iter().fold(0.0, |most, x| x.abs().max(most)));
        squared_length(self.offset, scale).sqrt() / scale
    }
}

impl<const N: usize> Neighbours<N> {
    /// Yields each entity that is at most `radius` from `point`, once. A radius that is negative or
    /// NaN finds nothing. The cost is O(1) for each entity in the surrounding cells, plus O(log n)
    /// for each row of those cells that is not empty.
    ///
    /// Entities come cell by cell, and by id within a cell. That order is the same for equal
    /// worlds, so a sum of floats over the results is deterministic.
    ///
    /// ```
    /// use stillframe::SpatialIndex;
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let ids = draft.spawn_batch([([0.0, 0.0],), ([3.0, 4.0],), ([30.0, 40.0],)]);
    /// let places = SpatialIndex::new(5.0, |at: &[f64; 2]| *at).of(&draft);
    /// let others = places.within([0.0, 0.0], 5.0).filter(|found| found.id != ids[0]);
    /// assert!(others.map(|found| found.id).eq([ids[1]]));
    /// ```
    #[inline]
    pub fn within(&self, point: [f64; N], radius: f64) -> impl Iterator<Item = Neighbour<N>> {
        let scanner = match self.grid.normalise(point) {
            Some(centre) if radius >= 0.0 => Some(RowScanner::new(self, centre, radius)),
            _ => None,
        };
        Within { scanner, hits: Hits::NONE }
    }

    /// The `count` entities that are nearest to `point`, or all if there are fewer, sorted by
    /// distance and then by id. It searches [`within`](Self::within) one cell's width, and doubles
    /// the radius until it has found enough.
    pub fn nearest(&self, point: [f64; N], count: usize) -> impl Iterator<Item = Neighbour<N>> {
        // If the tree has no more than `count` entries, one unbounded search finds them all.
        let wants_all = self.tree.entries_from(self.tree.seek(|_, _| false)).nth(count).is_none();
        let mut radius = if wants_all { f64::INFINITY } else { self.grid.cell_width };
        let mut found = Vec::new();
        while found.len() < count {
            found.clear();
            found.extend(self.within(point, radius).map(|near| (near.distance(), near)));
            if radius.is_infinite() {
                break;
            }
            // Once a search visits every cell anyway, a finite radius saves nothing.
            radius =
                if self.grid.is_covered_by(2.0 * radius) { f64::INFINITY } else { 2.0 * radius };
        }
        // Two squared lengths can have the same rounded root. `within` compares the squares, so
        // break ties by them too. Floats that are not negative sort as their bits do.
        let rank = |&(distance, near): &(f64, Neighbour<N>)| {
            let square = squared_length(near.offset, scale_for(distance));
            (distance.to_bits(), square.to_bits(), near.id)
        };
        if found.len() > count {
            found.select_nth_unstable_by_key(count, rank);
            found.truncate(count);
        }
        found.sort_unstable_by_key(rank);
        found.into_iter().map(|(_, neighbour)| neighbour)
    }
}

/// The iterator of [`Neighbours::within`]. It flattens a scanner's batches by hand, because its
/// `fold`, unlike that of `Flatten`, calls the caller's closure in one place, where it is inlined.
struct Within<'a, const N: usize> {
    /// `None` if the centre or the radius is invalid, so that nothing can be found.
    scanner: Option<RowScanner<'a, N>>,
    /// What is left of the current batch.
    hits: Hits<'a, N>,
}

impl<const N: usize> Iterator for Within<'_, N> {
    type Item = Neighbour<N>;

    #[inline]
    fn next(&mut self) -> Option<Neighbour<N>> {
        if self.hits.bits == 0 {
            self.hits = self.scanner.as_mut()?.next_hits()?;
        }
        self.hits.next()
    }

    #[inline]
    fn fold<B, F: FnMut(B, Neighbour<N>) -> B>(self, mut acc: B, mut f: F) -> B {
        let Self { mut scanner, mut hits } = self;
        loop {
            for neighbour in hits {
                acc = f(acc, neighbour);
            }
            let Some(more) = scanner.as_mut().and_then(RowScanner::next_hits) else { return acc };
            hits = more;
        }
    }
}

/// Tests the points in a box of cells against a radius, row by row. After each row it skips to the
/// first row that could hold the tree's next point, so empty rows cost nothing.
struct RowScanner<'a, const N: usize> {
    neighbours: &'a Neighbours<N>,
    centre: [f64; N],
    /// The factor that lengths are multiplied by before they are squared. See [`scale_for`].
    scale: f64,
    /// The square of the scaled radius.
    max_square: f64,
    /// The cells that the radius may reach.
    cells: CellBox<N>,
    /// How many points of a row may be measured from one [`Viewpoint`], which is the centre
    /// together with a choice of which edges of a wrapping space to cross. It is 1 if the box is so
    /// large that the shortest offsets to the points of one row may cross different edges.
    batch_len: usize,
    /// The points of the current leaf that have not been tested. Empty at the end of the tree.
    rest: &'a [Point<N>],
}

impl<'a, const N: usize> RowScanner<'a, N> {
    /// Starts a search around `centre`, which `Grid::normalise` must have returned.
    #[inline]
    fn new(neighbours: &'a Neighbours<N>, centre: [f64; N], radius: f64) -> Self {
        let cells = neighbours.grid.cells_around(centre, radius);
        let batch_len = if neighbours.grid.rows_share_viewpoint(radius) { NODE_LEN } else { 1 };
        let first = cells.row_from(0).map_or(0, |row| *row.start());
        let rest = neighbours.tree.seek(|&key, _| key < first);
        let scale = scale_for(radius);
        let max_square = squared_length([radius], scale);
        Self { neighbours, centre, scale, max_square, cells, batch_len, rest }
    }

    /// Returns the next batch of points that has at least one within the radius.
    #[inline(never)]
    fn next_hits(&mut self) -> Option<Hits<'a, N>> {
        let Neighbours { grid, tree } = self.neighbours;
        let Self { scale, max_square, .. } = *self;
        loop {
            let mut points = self.rest;
            let (first, last) = self.cells.row_from(points.first()?.key)?.into_inner();
            // Skip to the start of the row. Search from the root only if it is not in this leaf.
            if points[points.len() - 1].key < first {
                points = tree.seek(|&key, _| key < first);
            } else if points[0].key < first {
                points = &points[points.partition_point(|point| point.key < first)..];
            }
            let viewpoint = grid.viewpoint(self.centre, points.first()?.value);
            let batch = &points[..points.len().min(self.batch_len)];
            // Collect the results as bits. A branch on the distance would be mispredicted for a
            // third of the points.
            let mut bits = 0;
            let mut tested = 0;
            for point in batch.iter().take_while(|point| point.key <= last) {
                let square = squared_length(viewpoint.offset_to(point.value), scale);
                bits |= u64::from(square <= max_square) << tested;
                tested += 1;
            }
            self.rest = match &points[tested..] {
                [] => tree.leaf_after(points.last()?),
                rest => rest,
            };
            if bits != 0 {
                return Some(Hits { points, bits, viewpoint });
            }
        }
    }
}

/// A batch of tested points. It yields those that are within the radius.
struct Hits<'a, const N: usize> {
    points: &'a [Point<N>],
    /// Bit `i` is set if `points[i]` is within the radius and has not been yielded yet.
    bits: u64,
    viewpoint: Viewpoint<N>,
}

impl<const N: usize> Hits<'_, N> {
    const NONE: Self = Self { points: &[], bits: 0, viewpoint: Viewpoint::ZERO };
}

impl<const N: usize> Iterator for Hits<'_, N> {
    type Item = Neighbour<N>;

    #[inline]
    fn next(&mut self) -> Option<Neighbour<N>> {
        // With no bit left the index is 64, which is past the end of any leaf.
        let point = self.points.get(self.bits.trailing_zeros() as usize)?;
        // Clear the lowest set bit.
        self.bits &= self.bits - 1;
        Some(Neighbour { id: point.id, offset: self.viewpoint.offset_to(point.value) })
    }
}

/// The squared length of `offset * scale`.
#[inline(always)]
fn squared_length<const N: usize>(offset: [f64; N], scale: f64) -> f64 {
    offset.into_iter().map(|x| (x * scale) * (x * scale)).reduce(|a, b| a + b).unwrap_or(0.0)
}

/// A factor that lets lengths near `length` be squared without overflow or underflow. It is a power
/// of two, so multiplying by it is exact.
#[inline]
fn scale_for(length: f64) -> f64 {
    /// 2⁶⁰⁰, written as a biased exponent.
    const LARGE: f64 = f64::from_bits((1023 + 600) << 52);
    match length {
        ..1e-100 => LARGE,
        1e100.. => 1.0 / LARGE,
        _ => 1.0,
    }
}

impl<const N: usize> Debug for Neighbours<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Neighbours<{N}>")
    }
}
