//! Transfers through pinned memory.

mod common;

use clkeep::Buffer;

#[test]
fn staged_transfers_cross_pieces() {
    common::with_queue(|queue| {
        let data: Vec<u8> = (0..251).collect::<Vec<u8>>().repeat(70_001);
        let buffer = Buffer::new(queue.context(), data.len() + 5)?;
        queue.write_staged(&buffer, 3, &data)?;
        assert!(
            queue.read_vec::<u8>(&buffer, 0, buffer.size())?
                == [&[0; 3], &data[..], &[0; 2]].concat()
        );
        let mut back = vec![0; data.len() - 1];
        queue.read_staged(&buffer, 4, &mut back)?;
        assert!(back == data[1..]);
        assert!(queue.write_staged(&buffer, 6, &data).is_err());
        Ok(())
    });
}
