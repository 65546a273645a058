//! [`SpatialIndex`], which finds entities by position. Its searches are in [`super::neighbours`].

use std::any::type_name;
use std::array;
use std::fmt::{self, Debug};
use std::sync::Arc;

use super::btree::BTree;
use super::buckets::order_by_bucket;
use super::cache::{Indexer, TreeCache};
use super::grid::Grid;
use super::neighbours::{Neighbours, Point};
use crate::component::Component;
use crate::id::EntityId;
use crate::world::World;

/// A counting sort needs a counter for each cell. It beats a comparison sort as long as there are
/// at most this many cells for each point.
const MAX_CELLS_PER_POINT: u64 = 16;

/// Finds the entities of any world that are near a point, by the position in their component `T`.
/// Space has `N` dimensions, and is open (infinite) unless you make it [wrap](Self::wrapping).
///
/// Like a [`ValueIndex`](crate::ValueIndex), it is only a cache, and it has [the same
/// costs](crate::ValueIndex#costs). It sorts entities into a grid whose empty cells take no memory.
///
/// ```
/// use stillframe::{Draft, SpatialIndex};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Position([f64; 2]);
///
/// let index = SpatialIndex::new(10.0, |position: &Position| position.0).wrapping([100.0, 100.0]);
/// let mut draft = Draft::new();
/// let ids = draft.spawn_batch([[98.0, 50.0], [40.0, 50.0]].map(|at| (Position(at),)));
///
/// let neighbours = index.of(&draft);
/// let near = Vec::from_iter(neighbours.within([1.0, 50.0], 10.0));
/// assert_eq!((near.len(), near[0].id, near[0].offset), (1, ids[0], [-3.0, 0.0]));
/// assert!(neighbours.nearest([30.0, 50.0], 5).map(|found| found.id).eq([ids[1], ids[0]]));
/// ```
pub struct SpatialIndex<T, const N: usize>(Arc<TreeCache<T, PositionIndexer<T, N>>>);

/// Makes an entry for each component with a finite position. The key is the number of its cell.
struct PositionIndexer<T, const N: usize> {
    grid: Grid<N>,
    position: Arc<Position<T, N>>,
}

/// The user's function, which reads the position from a component.
type Position<T, const N: usize> = dyn Fn(&T) -> [f64; N] + Send + Sync;

impl<T: Component, const N: usize> SpatialIndex<T, N> {
    /// An index of an open space. `cell` is the width of the grid's cells. Choose a width near the
    /// radius that you search with most often.
    ///
    /// `position` must depend on the value alone. An entity whose position is not finite is never
    /// found.
    ///
    /// # Panics
    ///
    /// Unless `cell` is finite and above 0.
    #[track_caller]
    pub fn new(cell: f64, position: impl Fn(&T) -> [f64; N] + Send + Sync + 'static) -> Self {
        assert!(cell > 0.0 && cell.is_finite(), "a cell must be finite and above 0, not {cell}");
        Self::over(Grid::new(cell, [f64::INFINITY; N]), Arc::new(position))
    }

    /// Makes the space repeat after `size` along each axis, so that opposite edges meet. An axis of
    /// infinite size stays open. Positions need not lie between 0 and the size.
    ///
    /// ```
    /// use stillframe::SpatialIndex;
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// draft.spawn(([99.0, 50.0],));
    /// let torus = SpatialIndex::new(5.0, |at: &[f64; 2]| *at).wrapping([100.0, 100.0]);
    /// let found = torus.of(&draft).within([1.0, 50.0], 5.0).next().unwrap();
    /// assert_eq!(found.offset, [-2.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Unless each size is above 0.
    #[must_use]
    #[track_caller]
    pub fn wrapping(self, size: [f64; N]) -> Self {
        assert!(size.iter().all(|&side| side > 0.0), "each size must be above 0, not {size:?}");
        let PositionIndexer { grid, position } = &self.0.indexer;
        Self::over(Grid::new(grid.cell_width, size), position.clone())
    }

    /// The entities of `world` by position. The [cost](crate::ValueIndex#costs) is proportional to
    /// how much `world` differs from a cached one.
    #[track_caller]
    pub fn of(&self, world: &World) -> Neighbours<N> {
        Neighbours { grid: self.0.indexer.grid, tree: self.0.tree_of(world) }
    }

    /// An index over `grid`, with an empty cache.
    fn over(grid: Grid<N>, position: Arc<Position<T, N>>) -> Self {
        Self(Arc::new(TreeCache::new(PositionIndexer { grid, position })))
    }
}

impl<T, const N: usize> Indexer<T> for PositionIndexer<T, N> {
    type Key = u64;
    type Value = [f64; N];

    fn entry_writer(&self) -> impl FnMut(EntityId, &T, &mut Vec<Point<N>>) {
        |id, value, points| {
            if let Some(position) = self.grid.normalise((self.position)(value)) {
                points.push(Point { key: self.grid.cell_number(position), id, value: position });
            }
        }
    }

    fn build_tree(&self, mut points: Vec<Point<N>>) -> BTree<u64, [f64; N]> {
        // Both sorts are stable, so the points of one cell stay in id order.
        if let Some(order) = order_by_counting(&points) {
            return BTree::from_sorted(order.into_iter().map(|at| points[at as usize].clone()));
        }
        points.sort_by_key(|point| point.key);
        BTree::from_sorted(points.into_iter())
    }
}

/// Returns the indexes of the points in the order of their cell numbers, by a counting sort.
/// Returns `None` if their bounding box has too many cells for that to pay off.
fn order_by_counting<const N: usize>(points: &[Point<N>]) -> Option<Vec<u32>> {
    let cells = || points.iter().map(|point| Grid::<N>::coordinates_of(point.key));
    let mut low = [u64::MAX; N];
    let mut high = [0; N];
    for cell in cells() {
        low = array::from_fn(|axis| low[axis].min(cell[axis]));
        high = array::from_fn(|axis| high[axis].max(cell[axis]));
    }
    let widths: [u64; N] = array::from_fn(|axis| high[axis].saturating_sub(low[axis]) + 1);
    let count = widths.into_iter().try_fold(1, u64::checked_mul)?;
    // Number the cells of the bounding box without gaps, in the same order as the grid does.
    let bucket = |cell: [u64; N]| {
        (0..N).rfold(0, |bucket, axis| bucket * widths[axis] + cell[axis] - low[axis]) as usize
    };
    let is_dense = count <= MAX_CELLS_PER_POINT * points.len() as u64;
    is_dense.then(|| order_by_bucket(count as usize, cells().map(bucket)))
}

impl<T, const N: usize> Clone for SpatialIndex<T, N> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T, const N: usize> Debug for SpatialIndex<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpatialIndex<{}, {N}>", type_name::<T>())
    }
}
