//! Transfers and mappings as futures, which may be moved, dropped or forgotten at any moment.

use std::pin::Pin;
use std::task::{Context, Waker};

use clkeep::array::{Tensor, Workspace};
use clkeep::{Buf, Event, Status};
use pollster::block_on;

use crate::common::with_queue;
use crate::{allocators, refused};

/// Runs a task on another thread, with the bounds of `tokio::spawn`.
fn spawn<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> T {
    std::thread::spawn(|| block_on(task)).join().unwrap()
}

fn is_pending(future: &mut (impl Future + Unpin)) -> bool {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop())).is_pending()
}

#[test]
fn a_task_that_uploads_maps_and_downloads_can_be_spawned() {
    with_queue(|queue| {
        let gpu = Workspace::new(queue);
        let values = spawn(async move {
            let queue = gpu.queue();
            let mut x = Buf::zeros_in(queue, &gpu, 3)?;
            assert_eq!(x.upload(queue, vec![1, 2, 3])?.await?, [1, 2, 3]);
            let mut tail = x.slice_mut(1..)?.map_mut_async(queue)?.await?;
            tail[1] = x.slice(..1)?.map_async(queue)?.await?[0];
            drop(tail);
            assert_eq!(queue.command().read::<i32>(x.memory(), 8, 1)?.await?, [1]);
            Tensor::from_buf(&gpu, x)?.download()?.await
        });
        assert_eq!(values?, [1, 2, 1]);
        Ok(())
    });
}

#[test]
fn dropping_a_future_leaves_its_command_running() {
    with_queue(|queue| {
        const LEN: usize = 1 << 18;
        for allocator in allocators(&queue)? {
            let mut x = Buf::<u32>::zeros_in(&queue, &*allocator, LEN)?;
            let gate = [Event::user(queue.context())?];
            let mut upload = x.upload(queue.command().after(&gate), vec![7; LEN])?;
            let (mut download, mut map) = (x.download(&queue)?, x.map_mut_async(&queue)?);
            assert!(is_pending(&mut upload) && is_pending(&mut download) && is_pending(&mut map));
            drop((upload, download, map));

            // These would take the place of host memory that was freed too early.
            let bystanders = [vec![1u32; LEN], vec![1; LEN]];
            let mut later = x.download(&queue)?;
            assert!(is_pending(&mut later));
            drop(x);
            gate[0].set_status(Status::Complete)?;
            assert!(spawn(later)?.iter().all(|&word| word == 7));
            assert!(bystanders.concat().iter().all(|&word| word == 1));
        }
        Ok(())
    });
}

#[test]
fn forgetting_a_future_only_leaks() {
    with_queue(|queue| {
        let mut x = Buf::<u32>::zeros(&queue, 4)?;
        std::mem::forget(x.upload(&queue, vec![5; 4])?);
        std::mem::forget(x.download(&queue)?);
        assert_eq!(x.to_vec(&queue)?, [5; 4]);
        std::mem::forget(x.slice_mut(..2)?.map_mut_async(&queue)?);
        refused(x.map(&queue), &["mapped for writing"]);
        Ok(())
    });
}

#[test]
fn a_failed_command_gives_an_error_and_no_data() {
    with_queue(|queue| {
        let x = Buf::from_slice(&queue, &[1u32, 2])?;
        let gate = [Event::user(queue.context())?];
        let download = x.download(queue.command().after(&gate))?;
        let map = x.map_async(queue.command().after(&gate))?;
        drop(gate);
        refused(block_on(download), &["ended in error"]);
        refused(block_on(map), &["ended in error"]);
        Ok(())
    });
}
