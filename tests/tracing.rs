//! The events of the `tracing` feature.

mod common;

use std::fmt::{Debug, Write};
use std::sync::mpsc::{Sender, channel};

use clkeep::Buffer;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// Sends each event as a line.
struct Lines(Sender<String>);

impl Subscriber for Lines {
    fn event(&self, event: &Event<'_>) {
        let mut line = event.metadata().target().to_owned();
        event.record(&mut |name: &Field, value: &dyn Debug| {
            write!(line, " {name}={value:?}").unwrap();
        });
        self.0.send(line).unwrap();
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_buffers_life_is_told() {
    common::with_queue(|queue| {
        let (sender, lines) = channel();
        let _subscribed = tracing::subscriber::set_default(Lines(sender));
        let buffer = Buffer::new(queue.context(), 64)?;
        let id = buffer.id();
        queue.fill(&buffer, 0, 64, 1u8)?;
        drop(buffer);

        let starts = [
            format!("clkeep::object message=made kind=Buffer id={id} bytes=64 site={}", file!()),
            "clkeep::command message=enqueued call=\"clEnqueueFillBuffer\"".into(),
            format!("clkeep::object message=dropped kind=Buffer id={id}"),
        ];
        let lines: Vec<_> = lines.try_iter().collect();
        assert_eq!(lines.len(), starts.len(), "{lines:?}");
        assert!(
            lines.iter().zip(starts).all(|(line, start)| line.starts_with(&start)),
            "{lines:?}"
        );
        Ok(())
    });
}
