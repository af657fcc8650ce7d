//! Random numbers. The self-test's part `random` compares whole streams with the host's.

mod common;

use clkeep::array::DType::{Bool, Complex64, Float32, Int8, Int32, Opaque, UInt32};
use clkeep::array::{Cipher, Distribution, Error, Generator, Index, Workspace};

#[test]
fn streams_start_with_the_published_answers_and_move_on() {
    common::with_queue(|queue| {
        let workspace = Workspace::new(queue);
        let (on, bits) = (workspace.executor(), Distribution::uniform(0, 1u64 << 32, UInt32)?);
        // Known answers published with Random123 by D. E. Shaw Research.
        for (cipher, answer) in [
            (Cipher::Philox(0), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
            (Cipher::Threefry([0; 3]), [0x9c6ca96a, 0xe17eae66, 0xfc10ecd4, 0x5256a7d8]),
        ] {
            let mut generator = Generator { cipher, counter: 0 };
            let mut skipping = generator.clone();
            let mut draw = || on.to_vec::<u32>(&on.random(&[4], &mut generator, &bits)?);
            assert_eq!(draw()?, answer);
            assert_ne!(draw()?, answer);
            skipping.skip(8, UInt32, &bits);
            assert_eq!(skipping, generator);
        }
        assert_ne!(Generator::seeded(1), Generator::seeded(1 + (1 << 32)));
        Ok(())
    });
}

#[test]
fn views_complex_numbers_and_vectors_get_the_same_numbers() {
    common::with_queue(|queue| {
        let workspace = Workspace::new(queue);
        let (on, normal) = (workspace.executor(), Distribution::normal(5, 2, Float32)?);
        let fill = |array| on.fill_random(array, &mut Generator::seeded(3), &normal);
        let plain = on.zeros(&[6], Float32)?;
        fill(&plain)?;
        let expected = on.to_vec::<f32>(&plain)?;
        let wholes = [on.zeros(&[3], Complex64)?, on.zeros(&[2], Opaque(12))?];
        for whole in &wholes {
            fill(whole)?;
            assert_eq!(on.to_vec::<f32>(&whole.reinterpret(Float32)?)?, expected);
        }
        let pairs = on.zeros(&[6, 2], Float32)?;
        let seconds = pairs.index(&[Index::Ellipsis, Index::At(1)])?;
        fill(&seconds)?;
        let interleaved: Vec<f32> = expected.iter().flat_map(|&value| [0.0, value]).collect();
        assert_eq!(on.to_vec::<f32>(&pairs)?, interleaved);

        let (integers, stretched) = (on.zeros(&[6], Int32)?, plain.broadcast_to(&[2, 6])?);
        assert!(matches!(fill(&integers), Err(Error::Type(_))));
        assert!(matches!(fill(&stretched), Err(Error::Value(_))));
        Ok(())
    });
}

#[test]
fn impossible_distributions_are_refused() {
    assert!(Distribution::uniform(-128, 128, Int8).is_ok());
    for (low, high) in [(0.0, 129.0), (0.25, 0.75), (-129.0, 0.0), (f64::NAN, 1.0)] {
        assert!(matches!(Distribution::uniform(low, high, Int8), Err(Error::Value(_))));
    }
    assert!(matches!(Distribution::uniform(0, 1e39, Float32), Err(Error::Value(_))));
    assert!(matches!(Distribution::uniform(0, 1, Bool), Err(Error::Type(_))));
    assert!(matches!(Distribution::normal(0, 1, Int32), Err(Error::Type(_))));
}
