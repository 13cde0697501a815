//! Works on several items at once, and takes the results in the items' order.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::Mutex;
use std::sync::mpsc::{self, Sender, SyncSender};

use anyhow::{Context, Result};

/// The most workers by default. More would only wait for the one thread that takes the results.
const MOST_WORKERS: usize = 8;

/// The calling thread does all the taking, and is one of the workers whenever it would have to
/// wait. Only a few results are ever kept, so memory does not grow with the number of items.
pub fn in_order<T: Sync, R: Send>(
    items: &[T],
    workers: Option<NonZero<usize>>,
    work: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(&T, &R),
) -> Result<()> {
    let cores = || std::thread::available_parallelism().map_or(1, |n| n.get().min(MOST_WORKERS));
    let workers = workers.map_or_else(cores, NonZero::get).min(items.len()).min(256);
    let (post, jobs) = mpsc::channel();
    let jobs = Mutex::new(jobs);
    let run = |(item, keep): (&T, SyncSender<_>), maker: Option<Sender<R>>| {
        // After a failure, nobody waits for the result.
        drop(keep.send((work(item), maker)));
    };
    std::thread::scope(|scope| {
        for _ in 1..workers {
            scope.spawn(|| {
                // Results come back to be freed: another thread would contend for our allocator,
                // which can double the time of a scan.
                let (maker, taken) = mpsc::channel();
                while let Some(job) = jobs.lock().ok().and_then(|jobs| jobs.recv().ok()) {
                    taken.try_iter().for_each(drop);
                    run(job, Some(maker.clone()));
                }
            });
        }
        // Dropping this, and `post` with it, ends the other workers.
        let mut posted = items.iter().map_while(move |item| {
            let (keep, promise) = mpsc::sync_channel(1);
            post.send((item, keep)).ok().map(|()| (item, promise))
        });
        let mut waiting: VecDeque<_> = posted.by_ref().take(2 * workers + 8).collect();
        while let Some((item, promise)) = waiting.pop_front() {
            let (result, maker) = loop {
                if let Ok(result) = promise.try_recv() {
                    break result;
                }
                match jobs.try_lock().ok().and_then(|jobs| jobs.try_recv().ok()) {
                    Some(job) => run(job, None),
                    None => break promise.recv().context("a reader stopped")?,
                }
            };
            waiting.extend(posted.next());
            take(item, &result);
            drop(maker.map(|maker| maker.send(result)));
        }
        Ok(())
    })
}

#[test]
fn results_come_in_order_whoever_is_slow() {
    let items: Vec<u64> = (0..100).collect();
    for workers in [1, 2, 7] {
        let slowly = |item: &u64| {
            std::thread::sleep(std::time::Duration::from_micros(item * 7919 % 300));
            item * 2
        };
        let mut taken = Vec::new();
        in_order(&items, NonZero::new(workers), slowly, |_, twice| taken.push(twice / 2)).unwrap();
        assert_eq!(taken, items);
    }
}
