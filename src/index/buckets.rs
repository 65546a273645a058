//! A stable counting sort.

/// Returns the indexes of some items, sorted by bucket. `buckets` yields each item's bucket, which
/// must be below `bucket_count`. Items in one bucket keep their order. O(items + buckets).
///
/// The indexes are `u32`s because touching fresh memory can cost more than the sorting does.
pub fn order_by_bucket(
    bucket_count: usize,
    buckets: impl ExactSizeIterator<Item = usize> + Clone,
) -> Vec<u32> {
    let len = u32::try_from(buckets.len()).expect("fewer than 2³² items");
    let mut starts = vec![0; bucket_count];
    let mut order = vec![0; len as usize];
    // Count the items in each bucket, then turn each count into the bucket's start in `order`.
    buckets.clone().for_each(|bucket| starts[bucket] += 1);
    let mut total = 0_u32;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    for (bucket, index) in buckets.zip(0..len) {
        order[starts[bucket] as usize] = index;
        starts[bucket] += 1;
    }
    order
}
