//! Queues of work, and marks in them.

use crate::driver::Handle;
use crate::{Device, Error, ErrorKind, Result};
use std::time::Duration;

pub(crate) const DEFAULT_STREAM: Handle = 0;

/// A queue of launches that run in order. Two streams from [`Device::stream`] may run side by side; the default stream
/// waits for the others, and they for it.
#[derive(Debug)]
pub struct Stream {
    pub(crate) device: Device,
    pub(crate) handle: Handle,
}

/// A mark in a stream, which is reached when all the work before it is done.
#[derive(Debug)]
pub struct Event {
    device: Device,
    handle: Handle,
}

impl Stream {
    /// Waits for all its work.
    pub fn synchronize(&self) -> Result<()> {
        self.device.driver().synchronize_stream(self.handle)
    }

    /// Marks the end of the work that it has been given so far.
    pub fn record(&self) -> Result<Event> {
        let event = Event { device: self.device.clone(), handle: self.device.driver().create_event()? };
        self.device.driver().record(event.handle, self.handle).map(|()| event)
    }

    /// Holds its later work back until `event` is reached. The host does not wait.
    pub fn wait(&self, event: &Event) -> Result<()> {
        same_device(&self.device, &event.device, "event")?;
        self.device.driver().wait(self.handle, event.handle)
    }
}

impl Event {
    /// Waits until it is reached.
    pub fn synchronize(&self) -> Result<()> {
        self.device.driver().synchronize_event(self.handle)
    }

    /// Waits for both events, and gives the device's time between them: zero if `earlier` was the later.
    ///
    /// On the CPU device this is the interpreter's time, and says nothing about a GPU's.
    pub fn since(&self, earlier: &Event) -> Result<Duration> {
        same_device(&self.device, &earlier.device, "event")?;
        earlier.synchronize()?;
        self.synchronize()?;
        let milliseconds = self.device.driver().elapsed_milliseconds(earlier.handle, self.handle)?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

pub(crate) fn same_device(own: &Device, other: &Device, what: &str) -> Result<()> {
    if own.is(other) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Argument, format!("the {what} is of another device, {}", other.info().id)))
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.handle != DEFAULT_STREAM {
            let _ = self.device.driver().destroy_stream(self.handle);
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let _ = self.device.driver().destroy_event(self.handle);
    }
}
