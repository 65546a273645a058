//! Entities by their place.

use std::any::type_name;
use std::array;
use std::fmt::{self, Debug};
use std::sync::Arc;

use super::buckets::order_by_bucket;
use super::follower::{Follower, Scheme};
use super::grid::Grid;
use super::neighbours::{Neighbours, Point};
use super::table::Table;
use crate::component::Component;
use crate::id::EntityId;
use crate::world::World;

/// Counting costs a word for each cell, and is quicker than comparing up to so many for each point.
const MAX_CELLS_PER_POINT: u64 = 16;

/// Finds the entities near a point by the position in their `T`, in any world. Space has `N`
/// dimensions, and is open unless you make it [wrap](Self::wrapping).
///
/// It is a cache as a [`ValueIndex`](crate::ValueIndex) is, with [the same
/// costs](crate::ValueIndex#costs). Empty cells take no memory.
///
/// ```
/// use stillframe::{Draft, SpatialIndex};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Position([f64; 2]);
///
/// let index = SpatialIndex::new(10.0, |it: &Position| it.0).wrapping([100.0, 100.0]);
/// let mut draft = Draft::new();
/// let ids = draft.spawn_batch([[98.0, 50.0], [40.0, 50.0]].map(|at| (Position(at),)));
///
/// let neighbours = index.of(&draft);
/// let near = Vec::from_iter(neighbours.within([1.0, 50.0], 10.0));
/// assert_eq!((near.len(), near[0].id, near[0].offset), (1, ids[0], [-3.0, 0.0]));
/// assert!(neighbours.nearest([30.0, 50.0], 5).map(|it| it.id).eq([ids[1], ids[0]]));
/// ```
pub struct SpatialIndex<T, const N: usize>(Arc<Follower<T, Places<T, N>>>);

struct Places<T, const N: usize> {
    grid: Grid<N>,
    position: Arc<Position<T, N>>,
}

type Position<T, const N: usize> = dyn Fn(&T) -> [f64; N] + Send + Sync;

impl<T: Component, const N: usize> SpatialIndex<T, N> {
    /// An index of an open space. `cell` is the width of the cells that it sorts entities into,
    /// and is best near the radius that you ask for most.
    ///
    /// `position` must depend on the value alone. An entity whose position is not finite is
    /// nowhere, and is never found.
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
        assert!(size.iter().all(|&it| it > 0.0), "each size must be above 0, not {size:?}");
        let Places { grid, position } = &self.0.scheme;
        Self::over(Grid::new(grid.cell, size), position.clone())
    }

    /// The entities of `world` by place. It [costs](crate::ValueIndex#costs) what has changed.
    #[track_caller]
    pub fn of(&self, world: &World) -> Neighbours<N> {
        Neighbours { grid: self.0.scheme.grid, table: self.0.table_of(world) }
    }

    fn over(grid: Grid<N>, position: Arc<Position<T, N>>) -> Self {
        Self(Arc::new(Follower::new(Places { grid, position })))
    }
}

impl<T, const N: usize> Scheme<T> for Places<T, N> {
    type Key = u64;
    type Value = [f64; N];

    fn reader(&self) -> impl FnMut(EntityId, &T, &mut Vec<Point<N>>) {
        |id, value, points| {
            if let Some(place) = self.grid.place((self.position)(value)) {
                points.push(Point { key: self.grid.number(place), id, value: place });
            }
        }
    }

    fn table(&self, mut points: Vec<Point<N>>) -> Table<u64, [f64; N]> {
        if let Some(order) = order_by_counting(&points) {
            return Table::from_sorted(order.into_iter().map(|at| points[at as usize].clone()));
        }
        points.sort_by_key(|point| point.key);
        Table::from_sorted(points.into_iter())
    }
}

/// The order of the points by cell, if the box around them has few enough cells.
fn order_by_counting<const N: usize>(points: &[Point<N>]) -> Option<Vec<u32>> {
    let cells = || points.iter().map(|point| Grid::<N>::split(point.key));
    let mut low = [u64::MAX; N];
    let mut high = [0; N];
    for cell in cells() {
        low = array::from_fn(|axis| low[axis].min(cell[axis]));
        high = array::from_fn(|axis| high[axis].max(cell[axis]));
    }
    let widths: [u64; N] = array::from_fn(|axis| high[axis].saturating_sub(low[axis]) + 1);
    let count = widths.into_iter().try_fold(1, u64::checked_mul)?;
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
