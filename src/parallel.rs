//! Work on each kernel of a program.

use rayon::prelude::*;

use crate::error::Result;

/// On the current thread pool, which is not started for one item. The error is the first, for any number of threads.
pub(crate) fn try_map<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> Result<U> + Send + Sync) -> Result<Vec<U>> {
    match items {
        [only] => Ok(vec![work(only)?]),
        _ => items.par_iter().with_max_len(1).map(work).collect::<Vec<_>>().into_iter().collect(),
    }
}
