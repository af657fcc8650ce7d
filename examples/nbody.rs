//! Lets a cloud of bodies fall together under a tiled kernel, and checks that momentum is kept.

use std::time::Duration;

use clkeep::vector::Float4;
use clkeep::{Buf, Context, In, Local, NDRange, Out, Program, Queue};

const BODIES: usize = 1000;
const TILE: usize = 64;
const STEPS: u32 = 20;

type Step = (In<Float4>, Out<Float4>, Out<Float4>, Local<Float4>, u32, f32);

fn main() -> clkeep::Result<()> {
    let queue = Queue::profiling(&Context::preferred()?)?;
    let program = Program::new(queue.context(), include_str!("nbody.cl"))?;
    let step = program.typed::<Step>("step_bodies")?;

    let body = |k: f32| Float4::new(k.sin(), (2.3 * k).cos(), (0.7 * k).sin(), 1.0 / BODIES as f32);
    let start: Vec<_> = (0..BODIES).map(|k| body(k as f32)).collect();
    let mut bodies = Buf::from_slice(&queue, &start)?;
    let mut moved = Buf::zeros(&queue, BODIES)?;
    let mut velocities = Buf::zeros(&queue, BODIES)?;

    let mut spent = Duration::ZERO;
    for _ in 0..STEPS {
        let args = (&bodies, &mut moved, &mut velocities, Local::new(TILE), BODIES as u32, 0.01);
        // SAFETY: the kernel touches `BODIES` elements of each buffer, and one of the tile a lane.
        let done =
            unsafe { step.launch(queue.with_event(), NDRange::in_groups(BODIES, TILE), args) }?;
        spent += done.duration()?;
        std::mem::swap(&mut bodies, &mut moved);
    }

    let velocities = velocities.to_vec(&queue)?;
    let drift = velocities.iter().map(|v| v[0]).sum::<f32>().abs();
    let motion = velocities.iter().map(|v| v[0].abs()).sum::<f32>();
    println!("{:?} a step on {}", spent / STEPS, queue.device().name());
    assert!(drift < 1e-4 * motion, "momentum drifted by {drift} in {motion}");
    Ok(())
}
