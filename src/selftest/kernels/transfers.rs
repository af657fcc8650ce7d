//! The driver's own uploads, downloads, fills and copies.

use crate::array::Scalar;
use crate::selftest::samples::{LENGTHS, LONG, random_bytes};
use crate::selftest::{Outcome, Trial};
use crate::{Buffer, MemFlags, Memory, Placement};

pub fn check(trial: &Trial) -> Outcome {
    for len in LENGTHS.into_iter().chain([LONG]) {
        copies(trial, len)?;
    }
    for size in [1, 2, 4, 8, 16, 32, 64, 128] {
        for count in [1, 3, 257, 4099] {
            fills(trial, size, count)?;
        }
    }
    rectangle(trial)?;
    sub_buffer(trial)
}

fn expect(trial: &Trial, memory: &Memory, expected: &[u8]) -> Outcome {
    let bytes = trial.queue().read_vec::<u8>(memory, 0, memory.size())?;
    if bytes != expected {
        let numbers = |bytes: &[u8]| bytes.iter().map(|&x| Scalar::from(x)).collect::<Vec<_>>();
        trial.compare(&numbers(&bytes), &numbers(expected), 0.0);
    }
    Ok(())
}

fn copies(trial: &Trial, len: usize) -> Outcome {
    let queue = trial.queue();
    trial.case(format!("a new buffer of {} bytes", len + 8));
    let (target, mut expected) = (Buffer::new(queue.context(), len + 8)?, vec![0; len + 8]);
    expect(trial, &target, &expected)?;

    trial.case(format!("an upload of {len} bytes"));
    let data = random_bytes(len);
    queue.write(&target, 5, &data)?;
    expected[5..][..len].copy_from_slice(&data);
    expect(trial, &target, &expected)?;

    trial.case(format!("a copy of {len} bytes"));
    let data = random_bytes(len + 1);
    let source = Buffer::from_slice(queue.context(), &data)?;
    queue.copy(&source, 1, &target, 3, len)?;
    expected[3..][..len].copy_from_slice(&data[1..]);
    expect(trial, &target, &expected)
}

/// Several fills with no event and no wait between them, each from a pattern that is then freed.
fn fills(trial: &Trial, size: usize, count: usize) -> Outcome {
    trial.case(format!("fills with {count} patterns of {size} bytes"));
    let (queue, len) = (trial.queue(), count * size);
    let mut expected = random_bytes(4 * (size + len));
    let target = Buffer::from_slice(queue.context(), &expected)?;
    for start in (size..expected.len()).step_by(size + len) {
        let pattern = random_bytes(size);
        queue.command().fill_bytes(&target, start, len, &pattern)?;
        expected[start..][..len].copy_from_slice(&pattern.repeat(count));
    }
    expect(trial, &target, &expected)
}

fn rectangle(trial: &Trial) -> Outcome {
    trial.case("a copy of 5 by 3 by 2 bytes");
    let queue = trial.queue();
    let (data, mut expected) = (random_bytes(300), random_bytes(300));
    let source = Buffer::from_slice(queue.context(), &data)?;
    let target = Buffer::from_slice(queue.context(), &expected)?;
    let from = Placement::at([1, 2, 0]).with_pitches([11, 66]);
    let to = Placement::at([2, 0, 1]).with_pitches([9, 36]);
    queue.command().copy_rect((&source, from), (&target, to), [5, 3, 2])?;
    for slice in 0..2 {
        for row in 0..3 {
            let (from, to) = (1 + 11 * (2 + row) + 66 * slice, 2 + 9 * row + 36 * (1 + slice));
            expected[to..][..5].copy_from_slice(&data[from..][..5]);
        }
    }
    expect(trial, &target, &expected)
}

fn sub_buffer(trial: &Trial) -> Outcome {
    trial.case("a fill of a sub-buffer");
    let (queue, offset) = (trial.queue(), trial.queue().device().limits().base_alignment);
    let mut expected = random_bytes(offset + 200);
    let parent = Buffer::from_slice(queue.context(), &expected)?;
    let part = parent.sub_buffer(MemFlags::empty(), offset, 101)?;
    queue.fill(&part, 0, 101, 7u8)?;
    expected[offset..][..101].fill(7);
    expect(trial, &parent, &expected)
}
